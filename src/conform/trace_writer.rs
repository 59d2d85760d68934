//! Writes a trace as its steps come, and carries one on in a resumed run.

use super::trace::{END, FORMAT, Trace, VERSION};
use super::trace_reader::TraceReader;
use crate::files::{Backlogs, Earlier, GrowingFile, Handover, Reach, cannot};
use crate::{Error, Model};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// What a checkpoint calls a trace's backlog.
const BACKLOG: &str = "trace";

/// Turns steps into a trace's text.
pub struct TraceWriter<W> {
    out: W,
    last: Option<Vec<u64>>,
}

impl<W: Write> TraceWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, last: None }
    }

    /// Adds the steps that follow those written so far.
    pub fn write(&mut self, trace: &Trace) -> io::Result<()> {
        if self.last.is_none() && !trace.steps.is_empty() {
            let names: String = trace.columns.iter().map(|name| format!(" {name}")).collect();
            writeln!(self.out, "{FORMAT} {VERSION}\nstep{names}")?;
        }
        for (step, digests) in (trace.first_step..).zip(&trace.steps) {
            write!(self.out, "{step}")?;
            for (column, digest) in digests.iter().enumerate() {
                match &self.last {
                    Some(last) if last[column] == *digest => write!(self.out, " =")?,
                    _ => write!(self.out, " {digest:016x}")?,
                }
            }
            writeln!(self.out)?;
            self.last.get_or_insert_default().clone_from(digests);
        }
        self.out.flush()
    }

    /// Marks the trace as complete.
    pub fn finish(&mut self) -> io::Result<()> {
        writeln!(self.out, "{END}").and_then(|()| self.out.flush())
    }
}

/// The file to which a run's trace goes.
pub struct TraceFile {
    path: PathBuf,
    reach: Reach,
    /// The trace to carry on, with the step of the checkpoint as it has that.
    earlier: Option<(Earlier, Handover, Trace)>,
    text: TraceWriter<Vec<u8>>,
    /// `None` until the first step is added.
    file: Option<GrowingFile>,
}

impl TraceFile {
    /// If the model resumes a checkpoint, reads what the file has. The file is not yet touched.
    pub fn new(model: &Model, path: &Path, reach: Reach) -> Result<Self, Error> {
        let text = TraceWriter::new(Vec::new());
        let mut file = Self { path: path.to_owned(), reach, earlier: None, text, file: None };
        if model.resumed.is_some() && path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
            let found = file.find_step(model.first_step(), model.backlog(BACKLOG));
            file.earlier = Some(found.map_err(|error| cannot("carry on the trace", path, error))?);
        }
        Ok(file)
    }

    fn find_step(&self, step: u32, backlog: Option<&[u8]>) -> io::Result<(Earlier, Handover, Trace)> {
        let earlier = Earlier::new(&self.path, backlog)?;
        let mut reader = TraceReader::of_bytes(&self.path, Box::new(earlier.read()?)).map_err(io::Error::other)?;
        let state = reader.steps(step, step).map_err(io::Error::other)?;
        if state.steps.is_empty() {
            return Err(lacks_state(step));
        }
        let mut handover = Handover { position: reader.position(), end: reader.position(), last_step: step };
        while self.reach != Reach::Overwrite
            && let Some((step, _)) = reader.next_step().map_err(io::Error::other)?
        {
            (handover.end, handover.last_step) = (reader.position(), step);
        }
        handover.check(self.reach).map(|()| (earlier, handover, state))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it starts a new file.
    pub fn is_new(&self) -> bool {
        self.earlier.is_none()
    }

    /// Adds what a [`super::trace::Tracer`] has collected.
    pub fn add(&mut self, trace: &Trace) -> Result<(), Error> {
        self.text.out.clear();
        self.text.write(trace).expect("memory takes any text");
        let text = &self.text.out;
        let (verb, opened) = match (&mut self.file, &self.earlier) {
            (Some(file), _) => {
                let added = file.append(text).and_then(|()| file.commit());
                return added.map_err(|error| cannot("write", &self.path, error));
            }
            (None, None) => ("write", GrowingFile::create(&self.path, text)),
            (None, Some((earlier, handover, state))) if state == trace => {
                ("carry on the trace", GrowingFile::carry_on(earlier, handover, self.reach))
            }
            (None, Some(_)) => ("carry on the trace", Err(lacks_state(trace.first_step))),
        };
        self.file = Some(opened.map_err(|error| cannot(verb, &self.path, error))?);
        Ok(())
    }

    /// Whether a write has failed, so that only a checkpoint can keep the latest steps.
    pub fn has_backlog(&self) -> bool {
        self.file.as_ref().is_some_and(GrowingFile::has_backlog)
    }

    /// The step at which the file ends, if that is an earlier run's and this one has not got there.
    pub fn last_earlier_step(&self) -> Option<u32> {
        self.file.as_ref()?.last_earlier_step()
    }

    /// Flushes it to the disk before a checkpoint, and adds any backlog to that checkpoint's.
    pub fn sync(&self, backlogs: &mut Backlogs) -> Result<(), Error> {
        let synced = self.file.as_ref().map_or(Ok(None), GrowingFile::sync);
        let backlog = synced.map_err(|error| cannot("write", &self.path, error))?;
        backlogs.extend(backlog.map(|bytes| (BACKLOG.to_owned(), bytes)));
        Ok(())
    }

    /// Marks the trace as complete, unless it lacks steps.
    pub fn finish(&mut self) -> Result<(), Error> {
        let Some(mut file) = self.file.take().filter(|file| !file.has_backlog()) else { return Ok(()) };
        let ended = file.skip_to_end().and_then(|()| file.append(format!("{END}\n").as_bytes()));
        ended.and_then(|()| file.commit()).map_err(|error| cannot("write", &self.path, error))
    }
}

fn lacks_state(step: u32) -> io::Error {
    io::Error::other(format!("it does not have this run's state at step {step}; remove it, or choose another name"))
}
