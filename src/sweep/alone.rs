//! Makes one run of a sweep as a simulation of its own.

use super::engine::{Point, Sweep, blame, texts};
use super::results::{Batch, RunFault, describe_run};
use super::schema::{NO_ROW, Recorded};
use crate::error::Error;
use crate::simulation::{Ended, Engine, Simulation, next_batch};
use std::time::Instant;

/// Is called between steps, at least ten times a second if steps are short. An error ends the work.
pub(super) type Tick<'a> = dyn FnMut() -> Result<(), Error> + 'a;

impl Sweep {
    /// Adds the next run to a batch. It is a run of `point`.
    pub(super) fn run_alone(
        &self,
        point: &Point,
        engine: &Engine,
        batch: &mut Batch,
        tick: &mut Tick,
    ) -> Result<(), Error> {
        let (run, uses_seed) = (batch.runs.end, self.start.program.tree().uses_seed);
        let seed = self.start.grid.seed_of(run);
        match self.simulate(point, seed, engine, &mut batch.planes, tick) {
            Ok(()) => batch.end_run(seed, &point.words),
            Err(ref error @ Error::Fault(_)) if let Some(place) = error.place() => batch.fail_run(RunFault {
                run,
                seed,
                settings: texts(&point.assignments),
                step: error.step().unwrap_or_default(),
                row: error.row(),
                file: place.file.to_owned(),
                line: place.line,
                column: place.column,
                message: error.to_string(),
                uses_seed,
            }),
            Err(error @ Error::Difference(_)) => {
                return Err(blame(error, &describe_run(run, &texts(&point.assignments), uses_seed.then_some(seed))));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn simulate(
        &self,
        point: &Point,
        seed: u64,
        engine: &Engine,
        planes: &mut [Vec<u32>],
        tick: &mut Tick,
    ) -> Result<(), Error> {
        let mut model = point.model.clone();
        model.seed = seed;
        let probes = self.add_probes(&mut model);
        let mut simulation = Simulation::start(model, |planes| engine.backends(planes))?;
        let (every, last) = (self.start.every, self.start.last_step);
        let (mut pace, mut ended) = (1, Ended::AllSteps);
        while ended == Ended::AllSteps && simulation.steps_done() < last {
            tick()?;
            let (before, started) = (simulation.steps_done(), Instant::now());
            let patience =
                every.map_or(u32::MAX, |every| probes.as_ref().map_or(every, |(_, steps)| *steps) - before % every);
            let steps = pace.min(patience).min(last - before);
            ended = simulation.step(steps)?;
            if steps == pace {
                pace = next_batch(pace, started.elapsed());
            }
            if every.is_none_or(|every| simulation.steps_done() / every == before / every) {
                continue;
            }
            let Some((probes, _)) = &probes else {
                self.add_rows(&mut simulation, planes)?;
                continue;
            };
            let samples = simulation.samples(probes, before)?;
            planes[self.schema.step_plane()].extend(&samples[0].steps);
            let words = self
                .recorded
                .iter()
                .zip(&samples)
                .flat_map(|(recorded, samples)| recorded.words.iter().map(|word| &samples.values.planes[*word]));
            planes[self.schema.value_plane()..].iter_mut().zip(words).for_each(|(plane, words)| plane.extend(words));
        }
        if every.is_none() { self.add_rows(&mut simulation, planes) } else { Ok(()) }
    }

    /// Keeps the single values of a step at which the recorded table is empty. `single` gives a query's word.
    pub(super) fn add_no_row(&self, planes: &mut [Vec<u32>], step: u32, single: impl Fn(usize, usize) -> u32) {
        if !Recorded::has_single(&self.recorded) {
            return;
        }
        let mut row = vec![step, NO_ROW];
        for (query, recorded) in self.recorded.iter().enumerate() {
            let blank = recorded.query.is_column().then(|| recorded.blank());
            row.extend(
                recorded.words.iter().map(|&word| blank.as_ref().map_or_else(|| single(query, word), |it| it[word])),
            );
        }
        planes[self.schema.step_plane()..].iter_mut().zip(row).for_each(|(plane, word)| plane.push(word));
    }

    /// Adds the rows for the step that a run has come to. A single value is repeated beside each row of a column.
    fn add_rows(&self, simulation: &mut Simulation, planes: &mut [Vec<u32>]) -> Result<(), Error> {
        let values = self.recorded.iter().map(|recorded| simulation.evaluate(&recorded.query));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let (rows, steps) = (values.iter().find_map(|data| data.rows).unwrap_or(1), self.schema.step_plane());
        if rows == 0 {
            self.add_no_row(planes, simulation.steps_done(), |query, word| values[query].planes[word][0]);
            return Ok(());
        }
        planes[steps].extend(std::iter::repeat_n(simulation.steps_done(), rows));
        if self.schema.has_row {
            planes[steps + 1].extend(0..rows as u32);
        }
        let mut planes = planes[self.schema.value_plane()..].iter_mut();
        for (recorded, data) in self.recorded.iter().zip(&values) {
            for (word, plane) in recorded.words.iter().zip(&mut planes) {
                match data.rows {
                    Some(_) => plane.extend(&data.planes[*word]),
                    None => plane.extend(std::iter::repeat_n(data.planes[*word][0], rows)),
                }
            }
        }
        Ok(())
    }
}
