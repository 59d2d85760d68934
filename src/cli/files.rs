//! `--save`, `--record` and checkpoints, and keeping a trace in step with those.

use super::output::note;
use super::paths::{Paths, has_data};
use super::tracing::Tracing;
use super::watch::{Watcher, all_of};
use clap::{Args, value_parser};
use lusine_interp::{Backlogs, Error, Export, Model, Reach, Recording, Simulation, TraceFile, Tracer};
use std::path::{Path, PathBuf};

/// A checkpoint has an empty backlog of this name if a save with `{step}` failed at its step.
const SAVES_BACKLOG: &str = "saves";

#[derive(Args)]
#[command(next_help_heading = "Data out, and checkpoints")]
pub struct FileOptions {
    #[arg(help = format!(
        "Save a table, column or record to {}; a picture is of a lattice's column. With {{step}} in the file's name, \
         save one every few steps",
        Export::endings()
    ))]
    #[arg(long = "save", value_name = "NAME=FILE", value_parser = name_and_file, allow_hyphen_values = true)]
    saves: Vec<(String, PathBuf)>,
    /// Add a line to a .csv file, or a slice to an .npy file, every few steps
    #[arg(long = "record", value_name = "EXPR=FILE", value_parser = name_and_file, allow_hyphen_values = true)]
    records: Vec<(String, PathBuf)>,
    /// The steps between those records and saves
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    every: u32,
    /// Write all state to this file at the end, on Ctrl-C, SIGTERM or SIGHUP, and if another output fails
    #[arg(long, value_name = "FILE.npz")]
    pub checkpoint: Option<PathBuf>,
    /// Also write the checkpoint every N steps
    #[arg(long, value_name = "N", requires = "checkpoint", value_parser = value_parser!(u32).range(1..))]
    checkpoint_every: Option<u32>,
    /// Start from a checkpoint instead of init, and run --steps more
    #[arg(long, value_name = "FILE.npz")]
    resume: Option<PathBuf>,
    /// Resume if this checkpoint exists, and otherwise start afresh, so that one command can be repeated
    #[arg(long, value_name = "FILE.npz", conflicts_with = "resume")]
    pub resume_if_exists: Option<PathBuf>,
    /// Replace a checkpoint that exists, and on resuming cut recordings and the trace back to the checkpoint
    #[arg(long)]
    overwrite: bool,
}

/// Writes a run's data files.
pub struct Files {
    saves: Vec<Export>,
    /// The saves with `{step}`, each with its name.
    series: Vec<(Export, PathBuf)>,
    /// Whether one of those is missing for the current step.
    owes_saves: bool,
    recordings: Vec<Recording>,
    tracing: Option<Tracing>,
    every: u32,
    checkpoint: Option<PathBuf>,
    checkpoint_every: Option<u32>,
    /// The step of the last checkpoint written.
    checkpointed: Option<u32>,
    first_step: u32,
    /// It holds the locks, and knows the files that a series must spare.
    pub paths: Paths,
}

impl FileOptions {
    /// The checkpoint from which the run starts, if any.
    pub fn resume(&self) -> Option<PathBuf> {
        // If the system cannot tell whether it exists, opening it reports why. To start afresh could lose the run.
        let existing = self.resume_if_exists.as_ref().filter(|path| path.try_exists().unwrap_or(true));
        self.resume.as_ref().or(existing).cloned()
    }

    /// Checks and locks every output of a run, and changes none of them.
    pub fn prepare(&self, model: &mut Model, mut paths: Paths, run: Plan) -> Result<Files, Error> {
        let Plan { resumed, last, may_stop_sooner, mut tracing, trace } = run;
        if let Some(path) = &self.checkpoint {
            let is_resumed = resumed.is_some_and(|resumed| paths.allow_replacing(resumed, path));
            if is_resumed || self.overwrite {
                paths.output(path, "--checkpoint")?;
            } else {
                paths.new_output(path, "--checkpoint", &format!("go on with --resume {}", path.display()))?;
            }
        }
        trace.iter().try_for_each(|path| paths.output(path, "--trace"))?;
        let mut recordings = Vec::new();
        for (expression, path) in &self.records {
            recordings.push(Recording::new(model, expression, path, self.every)?);
            paths.output(path, "--record")?;
        }
        let (mut saves, mut series) = (Vec::new(), Vec::new());
        for (name, path) in &self.saves {
            let save = Export::new(model, name, path)?;
            if save.is_series() {
                series.push((save, path.clone()));
            } else {
                paths.output(path, "--save")?;
                saves.push(save);
            }
        }
        let first_step = model.first_step();
        series.iter().try_for_each(|(_, name)| paths.series(name, first_step + 1..=last, self.every))?;

        let reach = match (self.overwrite, may_stop_sooner) {
            (true, _) => Reach::Overwrite,
            (false, true) => Reach::AtMost(last),
            (false, false) => Reach::Step(last),
        };
        recordings.iter_mut().try_for_each(|recording| recording.check(model, reach))?;
        if let Some((tracing, path)) = tracing.as_mut().zip(trace) {
            tracing.file = Some(TraceFile::new(model, path, reach)?);
        }

        let Self { every, checkpoint_every, .. } = *self;
        if every != 1 && series.is_empty() && recordings.is_empty() {
            note("note: --every does nothing without --record, or {step} in the name of a --save");
        }
        if !series.is_empty() && last / every == first_step / every {
            note(format!("note: nothing is saved with {{step}}, as no step of this run is a multiple of {every}"));
        }
        if self.resume_if_exists.is_some() && self.checkpoint.is_none() {
            note("note: without --checkpoint, a repeat of this command starts from the same step again");
        }
        Ok(Files {
            saves,
            series,
            owes_saves: model.backlog(SAVES_BACKLOG).is_some(),
            recordings,
            tracing,
            every,
            checkpoint: self.checkpoint.clone(),
            checkpoint_every,
            checkpointed: None,
            first_step,
            paths,
        })
    }
}

/// What the other options say of a run.
pub struct Plan<'a> {
    pub resumed: Option<&'a Path>,
    pub last: u32,
    pub may_stop_sooner: bool,
    pub tracing: Option<Tracing>,
    pub trace: Option<&'a Path>,
}

impl Files {
    fn trace(&self) -> Option<&TraceFile> {
        self.tracing.as_ref()?.file.as_ref()
    }

    fn write_checkpoint(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let step = Some(simulation.steps_done());
        let Some(path) = self.checkpoint.as_ref().filter(|_| self.checkpointed != step) else { return Ok(()) };
        let mut backlogs = Backlogs::new();
        self.trace().map_or(Ok(()), |trace| trace.sync(&mut backlogs))?;
        if self.owes_saves {
            backlogs.insert(SAVES_BACKLOG.to_owned(), Vec::new());
        }
        simulation.checkpoint_with(path, &mut self.recordings, backlogs)?;
        self.checkpointed = step;
        Ok(())
    }

    fn write_series(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let step = simulation.steps_done();
        let write =
            |(save, name): &(Export, PathBuf)| self.paths.check_step(name, step).and_then(|()| save.write(simulation));
        let written = all_of(self.series.iter().map(write));
        self.owes_saves = written.is_err();
        written
    }

    /// Whether a recording or the trace has just been started, which a checkpoint on the disk knows nothing of.
    fn outdates_checkpoint(&self) -> bool {
        let starts_file = self.recordings.iter().any(Recording::is_new) || self.trace().is_some_and(TraceFile::is_new);
        starts_file && self.checkpoint.as_deref().is_some_and(has_data)
    }

    fn has_backlog(&self) -> bool {
        self.owes_saves
            || self.recordings.iter().any(Recording::has_backlog)
            || self.trace().is_some_and(TraceFile::has_backlog)
    }

    fn note_earlier_steps(&self) {
        let recordings =
            self.recordings.iter().map(|recording| Some(recording.path()).zip(recording.last_earlier_step()));
        let trace = self.trace().and_then(|trace| Some(trace.path()).zip(trace.last_earlier_step()));
        for (path, step) in recordings.chain([trace]).flatten() {
            note(format!("note: {} still goes on to step {step}, as an earlier run left it", path.display()));
        }
    }
}

impl Watcher for Files {
    fn patience(&self, step: u32) -> u32 {
        let series = (!self.series.is_empty()).then_some(self.every);
        let periods = series.into_iter().chain(self.checkpoint_every).map(|period| period - step % period);
        let recordings = self.recordings.iter().map(|recording| recording.patience(step));
        let mut most = if self.tracing.is_some() { Tracer::PATIENCE } else { u32::MAX };
        if self.checkpoint.is_some() && (self.trace().is_some() || !self.recordings.is_empty()) {
            // A batch that cannot be written goes in the checkpoint, so it stays small beside the file that had no room.
            most = most.min(step / 4 + 8);
        }
        periods.chain(recordings).fold(most, u32::min)
    }

    fn look(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let step = simulation.steps_done();
        let is_first = step == self.first_step;
        let is_due = |period: u32| !is_first && step.is_multiple_of(period);
        let traced = self.tracing.as_mut().map_or(Ok(()), |tracing| tracing.look(simulation));
        if is_first && traced.is_err() {
            // The trace may be of another run, which could not be seen sooner. The other files are still untouched.
            self.owes_saves = false;
            return traced;
        }
        simulation.take_notes().iter().for_each(|text| note(format!("note: {text}")));
        let recorded = all_of(self.recordings.iter_mut().map(|recording| recording.update(simulation)));
        let saved = if is_due(self.every) || self.owes_saves { self.write_series(simulation) } else { Ok(()) };
        all_of([traced, recorded, saved])?;
        if self.checkpoint_every.is_some_and(is_due) || (is_first && self.outdates_checkpoint()) {
            self.write_checkpoint(simulation)?;
        }
        Ok(())
    }

    fn end(&mut self, simulation: &mut Simulation, failure: Option<&Error>) -> Result<(), Error> {
        let keeps_state = match failure {
            None | Some(Error::Cancelled { .. }) => true,
            Some(Error::Input(_)) => self.has_backlog(),
            Some(_) => false,
        };
        let checkpointed = if keeps_state { self.write_checkpoint(simulation) } else { Ok(()) };
        if let (Some(Error::Input(_)), Some(path)) = (failure, &self.checkpoint)
            && keeps_state
            && checkpointed.is_ok()
        {
            let (step, name) = (simulation.steps_done(), path.display());
            note(format!(
                "note: the checkpoint has step {step}, and what could not be written; go on with --resume {name}"
            ));
        }
        self.note_earlier_steps();
        let traced = self.tracing.as_mut().map_or(Ok(()), |tracing| tracing.end(simulation, failure.is_some()));
        let saves = self.saves.iter().filter(|_| failure.is_none()).map(|save| save.write(simulation));
        all_of([checkpointed, traced].into_iter().chain(saves))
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
