//! Runs a sweep into files: its table, its summary and its report.

use super::bands::Bands;
use super::journal::Journal;
use super::receipt::{Receipt, Source};
use super::results::Batch;
use super::summary::Summariser;
use super::table::FORMATS;
use super::{RunFault, Shard, Sweep, schedule};
use crate::error::Error;
use crate::files::{Format, TableWriter, cannot, write_atomically, write_file};
use crate::float_mode::with_standard_floats;
use std::cell::RefCell;
use std::io::{self, Write};
use std::path::PathBuf;

/// The files that a sweep writes. The caller locks them, with [`OutputLock`](crate::OutputLock).
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    /// The long table, as `.csv`, `.csv.gz` or `.parquet`.
    pub table: Option<PathBuf>,
    /// See [`Results::summary`](super::Results::summary). It takes the same formats.
    pub summary: Option<PathBuf>,
    /// See [`Results::report`](super::Results::report).
    pub report: Option<PathBuf>,
    /// Whether a table that exists, or the unfinished work of another sweep, may be replaced.
    pub overwrite: bool,
    /// The command line, for the report to show.
    pub command: Option<String>,
    /// The start of a command that makes one run alone. It is kept with the faults, and given back with each.
    pub repeat: String,
}

/// What happens while a sweep is written.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// An earlier process had done this many runs, which are not made again.
    CarriedOn(u64),
    /// The table is there already, so no run is made.
    AlreadyDone,
    /// This many runs are done.
    Progress(u64),
    /// A run faulted, now or in an earlier process.
    Fault { fault: &'a RunFault, repeat: &'a str },
}

/// How many runs a table stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    pub runs: u64,
    pub faulted: u64,
}

impl Sweep {
    /// Makes the runs of a shard, or of [`Shard::WHOLE`], and writes the outputs, in memory that does not grow with the
    /// number of runs. If it is cancelled or killed, the same call carries on from [`Outputs::journal`].
    pub fn write(&self, shard: Shard, outputs: &Outputs, mut watch: impl FnMut(Event)) -> Result<Tally, Error> {
        let path = outputs.journal().ok_or_else(|| Error::Input("the sweep has no file to write".to_owned()))?;
        if shard != Shard::WHOLE && (outputs.summary.is_some() || outputs.report.is_some()) {
            let why = "a shard has only some of the seeds; give --summary and --report to --merge";
            return Err(Error::Input(why.to_owned()));
        }
        let (runs, mut receipt) = (shard.runs(self.runs()), Receipt::new(self.identity()?, shard, self.schema.clone()));
        if let Some(tally) = outputs.finish_again(&receipt, &mut watch)? {
            Journal::remove(&path, &receipt.identity, &runs);
            return Ok(tally);
        }
        let journal = Journal::open(path.clone(), &self.schema, &receipt.identity, runs.clone(), outputs.overwrite)?;
        let mut journal = journal.ok_or_else(|| {
            Error::Input(format!(
                "{} has the unfinished work of another sweep, whose program, data or options differ; finish that \
                 one, choose another name, or add --overwrite to replace it",
                path.display()
            ))
        })?;

        let watch = RefCell::new(watch);
        let mut note_faults = |batch: &Batch| {
            receipt.add_faults(batch.faults.len() as u64, &batch.faults, &outputs.repeat);
            batch.faults.iter().for_each(|fault| watch.borrow_mut()(Event::Fault { fault, repeat: &outputs.repeat }));
            Ok(())
        };
        journal.recover(&mut |batch| note_faults(&batch))?;
        let (rest, earlier) = (journal.done.end..runs.end, journal.done.end - runs.start);
        if earlier > 0 {
            watch.borrow_mut()(Event::CarriedOn(earlier));
        }
        let keep = &mut |batch| journal.add(&batch).and_then(|()| note_faults(&batch));
        let made = schedule::run(self, rest, keep, &mut |done| watch.borrow_mut()(Event::Progress(earlier + done)));
        let written =
            made.and_then(|()| outputs.write(&receipt, &|rows| journal.read(&mut |batch| rows(&batch.planes))));
        // A sweep with a setting that the program refuses can never be finished.
        if matches!(written, Ok(_) | Err(Error::Program(_))) || journal.done.is_empty() {
            drop(journal);
            Journal::remove(&path, &receipt.identity, &runs);
        }
        written
    }

    /// As [`Sweep::write`], for the table alone, as CSV, as the runs end. `repeat` is as in [`Outputs`].
    pub fn print(
        &self,
        shard: Shard,
        out: &mut dyn Write,
        repeat: &str,
        watch: impl FnMut(Event),
    ) -> io::Result<Tally> {
        let (runs, watch, mut faulted) = (shard.runs(self.runs()), RefCell::new(watch), 0);
        let (mut writer, mut unwritten) = (TableWriter::new(Format::Csv, self.schema.columns(), out)?, None);
        let print = &mut |batch: Batch| {
            faulted += batch.faults.len() as u64;
            batch.faults.iter().for_each(|fault| watch.borrow_mut()(Event::Fault { fault, repeat }));
            unwritten = writer.write_all(&batch.planes).err();
            if unwritten.is_some() { Err(Error::Cancelled { step: 0 }) } else { Ok(()) }
        };
        let made = schedule::run(self, runs.clone(), print, &mut |done| watch.borrow_mut()(Event::Progress(done)));
        made.map_err(|error| unwritten.unwrap_or_else(|| io::Error::other(error)))?;
        Ok(Tally { runs: runs.end - runs.start, faulted })
    }
}

impl Outputs {
    /// The file that has the results until the sweep ends. It is named after the first output.
    pub fn journal(&self) -> Option<PathBuf> {
        Some(self.table.as_ref().or(self.summary.as_ref()).or(self.report.as_ref())?.with_added_extension("partial"))
    }

    /// The file beside a CSV table that says what sweep it is of.
    pub fn receipt(&self) -> Option<PathBuf> {
        Receipt::beside(self.table.as_ref()?)
    }

    /// If the table for `wanted` has been written already, writes the other outputs from it. Refuses any other file
    /// that is in the table's way.
    pub(super) fn finish_again(&self, wanted: &Receipt, watch: &mut dyn FnMut(Event)) -> Result<Option<Tally>, Error> {
        self.table.iter().chain(&self.summary).try_for_each(|path| Format::to_save(path, &FORMATS).map(drop))?;
        let has_data = |path: &&PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        let Some(path) = self.table.as_ref().filter(has_data).filter(|_| !self.overwrite) else { return Ok(None) };
        let refusal = |why| {
            let name = path.display();
            Error::Input(format!(
                "{name} exists already, and {why}; choose another name, or add --overwrite to replace it"
            ))
        };
        let found =
            Receipt::read(path).ok().flatten().ok_or_else(|| refusal("is not known to be this sweep's table"))?;
        if found.identity != wanted.identity {
            return Err(refusal("is the table of another sweep, whose program, data or options differ"));
        } else if found.shard != wanted.shard {
            return Err(refusal("has another share of the runs"));
        }
        found.read_table(path, &mut |_| Ok(())).map_err(|_| refusal("has been changed since this sweep wrote it"))?;
        watch(Event::AlreadyDone);
        found.faults.iter().for_each(|fault| watch(Event::Fault { fault, repeat: &found.repeat }));
        Self { table: None, ..self.clone() }.write(&found, &|rows| found.read_table(path, rows)).map(Some)
    }

    pub(super) fn write(&self, receipt: &Receipt, source: &Source) -> Result<Tally, Error> {
        with_standard_floats(|| {
            self.table.iter().try_for_each(|path| receipt.write_table(path, source))?;
            let (schema, runs) = (&receipt.schema, receipt.shard.runs(receipt.schema.runs));
            let (tally, mut bands) =
                (Tally { runs: runs.end - runs.start, faulted: receipt.faulted }, Bands::new(schema));
            let mut draw = |planes: &[Vec<u32>]| {
                self.report.iter().for_each(|_| bands.add(planes));
                Ok(())
            };
            if let Some(path) = &self.summary {
                let format = Format::to_save(path, &FORMATS)?;
                write_file(path, |out| {
                    let mut writer = TableWriter::new(format, Summariser::columns(schema), out)?;
                    let add = &mut |planes: &[Vec<u32>]| {
                        writer
                            .write_all(planes)
                            .map_err(|error| cannot("write", path, error))
                            .and_then(|()| draw(planes))
                    };
                    Summariser::run(schema, source, add).map_err(io::Error::other)?;
                    writer.finish()
                })?;
            } else if self.report.is_some() {
                Summariser::run(schema, source, &mut draw)?;
            }
            if let Some(path) = &self.report {
                let page = bands.html(tally.runs, tally.faulted, &receipt.faults, self.command.as_deref());
                write_atomically(path, |out| out.write_all(page.as_bytes()))?;
            }
            Ok(tally)
        })
    }
}
