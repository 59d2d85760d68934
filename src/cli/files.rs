//! `--save`, `--record` and checkpoints.

use super::output::note;
use super::paths::Paths;
use super::signals::Signals;
use super::watch::{Watcher, all_of};
use clap::{Args, value_parser};
use lusine_interp::{Error, Export, MAX_STEP, Model, Recording, Simulation};
use std::ops::RangeInclusive;
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "Data out, and checkpoints")]
pub struct FileOptions {
    /// Save a table, column or record to .csv, .npy or .npz, or a lattice's column to .png. With {step} in the
    /// file's name, save one every few steps
    #[arg(long = "save", value_name = "NAME=FILE", value_parser = name_and_file, allow_hyphen_values = true)]
    saves: Vec<(String, PathBuf)>,
    /// Add a line to a .csv file, or a slice to an .npy file, every few steps
    #[arg(long = "record", value_name = "EXPR=FILE", value_parser = name_and_file, allow_hyphen_values = true)]
    records: Vec<(String, PathBuf)>,
    /// The steps between those records and saves
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    every: u32,
    /// Write all state to this file at the end, and on Ctrl-C or SIGTERM
    #[arg(long, value_name = "FILE.npz")]
    pub checkpoint: Option<PathBuf>,
    /// Also write the checkpoint every N steps
    #[arg(long, value_name = "N", requires = "checkpoint", value_parser = value_parser!(u32).range(1..))]
    checkpoint_every: Option<u32>,
    /// Start from a checkpoint instead of init, and run --steps more
    #[arg(long, value_name = "FILE.npz")]
    pub resume: Option<PathBuf>,
}

/// Writes a run's data files.
pub struct Files {
    saves: Vec<Export>,
    recordings: Vec<Recording>,
    every: u32,
    checkpoint: Option<PathBuf>,
    signals: Option<Signals>,
    checkpoint_every: Option<u32>,
    /// The step of the last checkpoint written.
    checkpointed: Option<u32>,
    first_step: u32,
    /// The files that a series of saves must spare.
    paths: Paths,
}

impl FileOptions {
    /// Checks every expression and path, for a run of `steps`. The other options' outputs are in `paths` already.
    pub fn prepare(&self, model: &mut Model, mut paths: Paths, steps: u32) -> Result<Files, Error> {
        if let Some(path) = &self.checkpoint {
            self.resume.iter().for_each(|resumed| paths.allow_replacing(resumed, path));
            paths.output(path, "--checkpoint")?;
        }
        let mut recordings = Vec::new();
        for (expression, path) in &self.records {
            recordings.push(Recording::new(model, expression, path, self.every)?);
            paths.output(path, "--record")?;
        }
        let saves = self.saves.iter().map(|(name, path)| Export::new(model, name, path));
        let saves = saves.collect::<Result<Vec<_>, _>>()?;
        let (series, single): (Vec<_>, Vec<_>) = saves.iter().partition(|save| save.is_series());
        single.iter().try_for_each(|save| paths.output(&save.path(0), "--save"))?;
        let (first_step, mut with_series) = (model.first_step(), paths.clone());
        let steps = first_step + 1..=first_step.saturating_add(steps).min(MAX_STEP);
        series.iter().try_for_each(|save| self.check_series(save, &steps, &mut with_series))?;
        if self.every != 1 && series.is_empty() && recordings.is_empty() {
            note("note: --every does nothing without --record, or {step} in the name of a --save");
        }
        if !series.is_empty() && steps.end() / self.every == first_step / self.every {
            note(format!(
                "note: nothing is saved with {{step}}, as no step of this run is a multiple of {}",
                self.every
            ));
        }
        let checkpoint = self.checkpoint.clone();
        let Self { every, checkpoint_every, .. } = *self;
        Ok(Files {
            saves,
            recordings,
            every,
            checkpoint,
            signals: None,
            checkpoint_every,
            checkpointed: None,
            first_step,
            paths,
        })
    }

    /// Checks the first file of a series, and any that could have the name of another of the run's.
    fn check_series(&self, save: &Export, steps: &RangeInclusive<u32>, paths: &mut Paths) -> Result<(), Error> {
        let mut suspects = paths.numbers();
        suspects.retain(|step| steps.contains(step) && step.is_multiple_of(self.every));
        suspects.extend(steps.start().checked_next_multiple_of(self.every));
        suspects.into_iter().try_for_each(|step| paths.output(&save.path(step), "--save"))
    }
}

impl Files {
    /// From now on, or else from the first look, Ctrl-C and SIGTERM wait for the checkpoint.
    pub fn catch_signals(&mut self) -> Result<(), Error> {
        if self.checkpoint.is_some() && self.signals.is_none() {
            self.signals = Some(Signals::catch()?);
        }
        Ok(())
    }

    fn write_checkpoint(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let step = Some(simulation.steps_done());
        if let Some(path) = self.checkpoint.as_ref().filter(|_| self.checkpointed != step) {
            simulation.checkpoint(path, &mut self.recordings)?;
            self.checkpointed = step;
        }
        Ok(())
    }
}

impl Watcher for Files {
    fn patience(&self, step: u32) -> u32 {
        let series = self.saves.iter().any(Export::is_series).then_some(self.every);
        let periods = series.into_iter().chain(self.checkpoint_every).map(|period| period - step % period);
        periods.chain(self.recordings.iter().map(|recording| recording.patience(step))).fold(u32::MAX, u32::min)
    }

    fn look(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.catch_signals()?;
        let (step, first_step) = (simulation.steps_done(), self.first_step);
        let is_due = |period: u32| step > first_step && step.is_multiple_of(period);
        self.recordings.iter_mut().try_for_each(|recording| recording.update(simulation))?;
        simulation.take_notes().iter().for_each(|text| note(format!("note: {text}")));
        for save in self.saves.iter().filter(|save| save.is_series() && is_due(self.every)) {
            self.paths.check(&save.path(step), "--save")?;
            save.write(simulation)?;
        }
        if self.checkpoint_every.is_some_and(is_due) {
            self.write_checkpoint(simulation)?;
        }
        if let Some(signal) = self.signals.as_ref().and_then(Signals::caught) {
            self.write_checkpoint(simulation)?;
            return Err(Error::Interrupted { signal, step, checkpoint: self.checkpoint.clone() });
        }
        Ok(())
    }

    fn end(&mut self, simulation: &mut Simulation, failure: Option<&Error>) -> Result<(), Error> {
        if failure.is_some() {
            return Ok(());
        }
        let checkpointed = self.write_checkpoint(simulation);
        self.signals.iter().for_each(Signals::release);
        checkpointed.and(all_of(self.saves.iter().filter(|save| !save.is_series()).map(|save| save.write(simulation))))
    }
}

/// Splits at the first `=` that is no part of the expression before it.
pub fn name_and_file(text: &str) -> Result<(String, PathBuf), String> {
    let (mut depth, mut in_string) = (0, false);
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        match character {
            '"' => in_string = !in_string,
            _ if in_string => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            '=' if depth > 0 || before.ends_with(['=', '!', '<', '>']) || after.starts_with('=') => {}
            '=' if !before.trim().is_empty() && !after.is_empty() => return Ok((before.to_owned(), after.into())),
            _ => {}
        }
    }
    Err("write a name, `=` and a file, as in drops=drops.csv".to_owned())
}
