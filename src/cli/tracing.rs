//! `--trace` and `--verify`.

use super::output::note;
use lusine_interp::{Error, Simulation, Trace, TraceFile, TraceReader, TraceWriter, Tracer};
use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::ops::RangeInclusive;
use std::path::Path;

pub struct Tracing {
    pub tracer: Tracer,
    pub file: Option<TraceFile>,
    pub expected: Option<Expected>,
}

impl Tracing {
    pub fn look(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let trace = self.tracer.collect(simulation)?;
        let written = self.file.as_mut().map_or(Ok(()), |file| file.add(&trace));
        if let Some(Expected { name, reader, steps, .. }) = &mut self.expected {
            let last = (trace.first_step + trace.steps.len() as u32).saturating_sub(1);
            let expected = reader.steps(trace.first_step, last)?;
            self.tracer.verify(simulation, &trace, &expected, *steps.start(), name)?;
        }
        written
    }

    pub fn end(&mut self, simulation: &Simulation, has_failed: bool) -> Result<(), Error> {
        self.file.iter_mut().try_for_each(TraceFile::finish)?;
        let Some(Expected { name, steps, first_step, .. }) = self.expected.as_ref().filter(|_| !has_failed) else {
            return Ok(());
        };
        let (first, last) = (*steps.start().max(first_step), simulation.steps_done().min(*steps.end()));
        let has = format!("steps {} to {}", steps.start(), steps.end());
        if first > last {
            return Err(Error::Input(format!("nothing was verified: {name} has {has}, and the run has none of those")));
        }
        note(format!("note: steps {first} to {last} match the trace, which has {has}"));
        Ok(())
    }
}

/// The trace that a run is checked against.
pub struct Expected {
    name: String,
    reader: TraceReader,
    pub steps: RangeInclusive<u32>,
    /// The step from which the run started.
    first_step: u32,
    /// That of the trace's run, if its program used one.
    pub seed: Option<u64>,
}

impl Expected {
    /// Reads the trace through once, so that anything wrong with it shows before the run.
    pub fn open(path: &Path, tracer: &Tracer, first_step: u32) -> Result<Self, Error> {
        let name = path.display().to_string();
        let copy = if path.is_file() { None } else { Some(copy_of_pipe(path)?) };
        let open = || match &copy {
            None => TraceReader::open(path),
            Some(copy) => {
                let rewound = copy.try_clone().and_then(|mut file| file.rewind().map(|()| file));
                TraceReader::of_file(path, rewound.map_err(no_copy)?)
            }
        };
        let mut reader = open()?;
        let (first, first_digests) = reader.next_step()?.expect("a trace with no steps is an error");
        let (mut last, first_digests) = (first, first_digests.to_vec());
        let mut changes = vec![false; first_digests.len()];
        while let Some((step, digests)) = reader.next_step()? {
            (0..changes.len()).for_each(|column| changes[column] |= digests[column] != first_digests[column]);
            last = step;
        }
        compare_columns(tracer, reader.columns(), &changes, &name)?;
        if !reader.is_complete() {
            note(format!("note: the trace is cut short after step {last}"));
        }
        let seed = reader.columns().iter().position(|column| column == Tracer::SEED).map(|place| first_digests[place]);
        Ok(Self { name, reader: open()?, steps: first..=last, first_step, seed })
    }
}

/// `changes` says of each of the trace's `columns` whether its digest ever changes.
fn compare_columns(tracer: &Tracer, columns: &[String], changes: &[bool], name: &str) -> Result<(), Error> {
    let (shared, added): (Vec<_>, Vec<_>) = tracer.names().cloned().partition(|column| columns.contains(column));
    let shares_a_change = columns.iter().zip(changes).any(|(column, changes)| *changes && shared.contains(column));
    if shared.is_empty() || (changes.contains(&true) && !shares_a_change) {
        return Err(Error::Input(format!(
            "the trace {name} is of another program: this one has none of the columns that change in it"
        )));
    }
    let gone = columns.iter().filter(|column| !shared.contains(column));
    let gone = gone.map(|column| column.escape_debug().to_string()).collect();
    for (columns, place) in [(added, "the trace"), (gone, "the program")] {
        if !columns.is_empty() {
            note(format!("note: not checked, since {place} lacks them: {}", columns.join(", ")));
        }
    }
    Ok(())
}

/// A pipe can be read only once, so its trace goes to a temporary file.
fn copy_of_pipe(path: &Path) -> Result<File, Error> {
    let (mut reader, copy) = (TraceReader::open(path)?, tempfile::tempfile().map_err(no_copy)?);
    let mut writer = TraceWriter::new(BufWriter::new(&copy));
    let columns = reader.columns().to_vec();
    let mut batch = Trace { columns, first_step: 0, steps: Vec::new() };
    while let Some((step, digests)) = reader.next_step()? {
        if batch.steps.len() == Tracer::PATIENCE as usize {
            writer.write(&batch).map_err(no_copy)?;
            batch.steps.clear();
        }
        batch.first_step = step - batch.steps.len() as u32;
        batch.steps.push(digests.to_vec());
    }
    writer.write(&batch).map_err(no_copy)?;
    if reader.is_complete() {
        writer.finish().map_err(no_copy)?;
    }
    drop(writer);
    Ok(copy)
}

fn no_copy(error: io::Error) -> Error {
    Error::Input(format!("cannot keep the trace in a temporary file: {error}; set TMPDIR to another folder"))
}
