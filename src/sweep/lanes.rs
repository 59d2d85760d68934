//! Makes many runs of a sweep at once, a run to a lane.

use super::alone::Tick;
use super::engine::{Point, Sweep};
use super::results::Batch;
use crate::backend_error::BackendError;
use crate::error::Error;
use crate::interp::{CpuOptions, Jit};
use crate::ir::lanes::Status;
use crate::simulation::{Engine, LaneGroup, LaneSample, MAX_STEP, next_batch};
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Instant;

/// The fewest runs that are worth a pass on a CPU, and the most that one has, which fill a tile.
const CPU_LANES: [u64; 2] = [32, 2048];
#[cfg(feature = "gpu")]
const GPU_LANES: [u64; 2] = [2, 1 << 16];
/// A pass is narrowed until its samples should fit in this many words.
const SAMPLE_WORDS: u64 = 1 << 21;
/// Where `until` ends the runs, they are taken to have at most this many samples.
const GUESSED_SAMPLES: u32 = 1024;
/// They are also taken to have at most this many steps.
const GUESSED_STEPS: u32 = 100;
/// Lanes that will take this many steps in all are sure to repay generated code, so the CPU does not wait to see.
const STEPS_FOR_CODE: u64 = 1 << 19;
/// If the samples come to this many words even so, the runs that have not ended are made alone.
const MOST_SAMPLE_WORDS: usize = 1 << 25;

/// What the lanes of one pass gave.
pub(super) struct Finished {
    /// Each with the step that it is of. The one sample of a sweep without `every` is of each lane's last.
    samples: Vec<(Option<u32>, LaneSample)>,
    /// The last sample, if it only says how each lane ended.
    ending: Option<LaneSample>,
    /// Whether the lanes that were still running had steps left.
    was_cut_short: bool,
}

impl Sweep {
    /// Whether its runs would share a pass, if all had the sizes of the first and were given to one thread.
    pub fn fits_lanes(&self) -> Result<bool, Error> {
        let point = self.point(0)?;
        let lanes = self.most_lanes(&point).min(self.runs());
        Ok(lanes > 0 && self.lane_group(&point, lanes)?.is_some_and(|group| self.is_worth_a_pass(&group, lanes)))
    }

    /// How many of the runs that it has made so far shared a pass with others.
    pub fn runs_in_lanes(&self) -> u64 {
        self.lane_runs.load(Ordering::Relaxed)
    }

    /// The fewest and the most runs that one pass may have. The backends are compared run by run, so both have none.
    pub(super) fn lane_limits(&self) -> Option<[u64; 2]> {
        match self.start.setup.engine {
            Engine::Cpu(_) => Some(CPU_LANES),
            #[cfg(feature = "gpu")]
            Engine::Gpu(_) => Some(GPU_LANES),
            #[cfg(feature = "gpu")]
            Engine::Both(..) => None,
        }
    }

    /// The most runs of `point` that one pass should have, for their samples to fit in memory.
    pub(super) fn most_lanes(&self, point: &Point) -> u64 {
        let Some([least, most]) = self.lane_limits() else { return 0 };
        let samples = self.start.every.map_or(1, |every| (self.start.last_step - self.first_step) / every + 1);
        let samples = if self.start.setup.until.is_some() { samples.min(GUESSED_SAMPLES) } else { samples };
        let words = self.recorded.iter().map(|recorded| {
            let rows = recorded.query.table_of_rows().map_or(1, |table| point.model.layout.tables[table].capacity);
            1 + recorded.query.ty().words() as u64 * u64::from(rows)
        });
        let words =
            u64::from(samples).saturating_mul(2 + words.sum::<u64>()).saturating_add(point.model.state_words() as u64);
        match SAMPLE_WORDS / words {
            _ if words > MOST_SAMPLE_WORDS as u64 / (2 * least) => 0,
            fitting => 1 << fitting.clamp(least, most).ilog2(),
        }
    }

    /// An empty group for `runs` runs like those of `point`, unless they do not fit in lanes.
    pub(super) fn lane_group(&self, point: &Point, runs: u64) -> Result<Option<LaneGroup>, Error> {
        let queries: Vec<_> = self.recorded.iter().map(|recorded| recorded.query.clone()).collect();
        LaneGroup::new(&point.model, &queries, runs.next_power_of_two() as u32)
    }

    /// Whether `lanes` runs like those of a group should share a pass.
    pub(super) fn is_worth_a_pass(&self, group: &LaneGroup, lanes: u64) -> bool {
        let has_enough = self.lane_limits().is_some_and(|[least, _]| 2 * lanes >= least);
        let is_on_cpu = matches!(self.start.setup.engine, Engine::Cpu(_));
        let (cost, steps) = (group.cost(), self.guess_steps());
        has_enough && if is_on_cpu { cost.favours_lanes(lanes, steps) } else { cost.repays_shader(self.runs(), steps) }
    }

    fn guess_steps(&self) -> u32 {
        let steps = self.start.last_step - self.first_step;
        if self.start.setup.until.is_some() { steps.min(GUESSED_STEPS) } else { steps }
    }

    /// Adds to a group as many of some runs as suit it, from the first, which is of `point`. Gives the run that it
    /// stopped before.
    pub(super) fn fill(&self, group: &mut LaneGroup, point: &Point, runs: Range<u64>) -> Result<u64, Error> {
        let (grid, mut next) = (&self.start.grid, runs.start);
        while next < runs.end {
            let later = (next > runs.start).then(|| self.point(grid.point_of(next)));
            // A point that cannot be loaded is reported once the runs before it are done.
            let Ok(later) = later.transpose() else { break };
            let end = grid.end_of_point(next).min(runs.end);
            let seeds: Vec<_> = (next..end).map(|run| grid.seed_of(run)).collect();
            if !group.add(&later.as_ref().unwrap_or(point).model, &seeds)? {
                break;
            }
            next = end;
        }
        Ok(next)
    }

    /// Runs a group to its end. Gives `None` if it is past a limit of the backend.
    pub(super) fn run_lanes(
        &self,
        group: LaneGroup,
        engine: &Engine,
        tick: &mut Tick,
    ) -> Result<Option<Finished>, Error> {
        let most_samples = MOST_SAMPLE_WORDS / group.sample_words();
        let is_long = group.runs() as u64 * u64::from(self.guess_steps()) >= STEPS_FOR_CODE;
        let engine = match engine {
            Engine::Cpu(options) if is_long && options.jit == Jit::Auto => {
                Engine::Cpu(CpuOptions { jit: Jit::On, ..options.clone() })
            }
            _ => engine.clone(),
        };
        let mut runs = match group.start(&engine) {
            Err(BackendError::Limit(_)) => return Ok(None),
            started => started?,
        };
        let (every, last) = (self.start.every, self.start.last_step);
        let (mut step, mut pace, mut samples, mut ended) = (self.first_step, 1, Vec::new(), None);
        while ended.is_none() && step < last && samples.len() < most_samples {
            tick()?;
            let steps = pace.min(every.map_or(u32::MAX, |every| every - step % every)).min(last - step);
            let started = Instant::now();
            ended = runs.step(step + 1..step + 1 + steps)?;
            if steps == pace {
                pace = next_batch(pace, started.elapsed());
            }
            step = ended.unwrap_or(step + steps);
            if every.is_some_and(|every| step.is_multiple_of(every)) {
                samples.push((Some(step), runs.sample(step)?));
            }
        }
        let ending = every.map(|_| runs.sample(MAX_STEP)).transpose()?;
        if ending.is_none() {
            samples.push((None, runs.sample(0)?));
        }
        Ok(Some(Finished { samples, ending, was_cut_short: step < last }))
    }

    /// Adds the next run to a batch from its lane. It adds nothing, and says so, if the run must be made alone.
    pub(super) fn add_lane(&self, finished: &Finished, lane: usize, settings: &[u32], batch: &mut Batch) -> bool {
        match finished.ending.as_ref().unwrap_or_else(|| &finished.samples[0].1).status(lane) {
            Status::Failed => return false,
            Status::Running if finished.was_cut_short => return false,
            Status::Running | Status::Stopped => {}
        }
        let column = self.recorded.iter().position(|recorded| recorded.query.is_column());
        let reached =
            finished.samples.iter().take_while(|(step, sample)| step.is_none_or(|step| step == sample.step(lane)));
        for (_, sample) in reached {
            let rows = column.map_or(1, |column| sample.rows(column, lane));
            if rows == 0 {
                self.add_no_row(&mut batch.planes, sample.step(lane), |query, word| sample.word(query, word, 0, lane));
            }
            let (keys, values) =
                batch.planes[self.schema.step_plane()..].split_at_mut(1 + usize::from(self.schema.has_row));
            for row in 0..rows {
                keys.iter_mut().zip([sample.step(lane), row as u32]).for_each(|(plane, word)| plane.push(word));
                let mut planes = values.iter_mut();
                for (query, recorded) in self.recorded.iter().enumerate() {
                    let row = if recorded.query.is_column() { row } else { 0 };
                    let words = recorded.words.iter().map(|word| sample.word(query, *word, row, lane));
                    words.zip(&mut planes).for_each(|(word, plane)| plane.push(word));
                }
            }
        }
        batch.end_run(self.start.grid.seed_of(batch.runs.end), settings);
        self.lane_runs.fetch_add(1, Ordering::Relaxed);
        true
    }
}
