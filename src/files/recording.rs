//! Adds an expression's value to a file every few steps.

use super::columns::{self, Column};
use super::numpy::ArrayEncoder;
use super::{CHUNK_WORDS, Format, cannot, csv, refuse, write_atomically};
use crate::check::program::Rows;
use crate::error::Error;
use crate::simulation::{Ended, Model, Probe, Query, Simulation};
use crc32fast::Hasher;
use serde::{Deserialize, Serialize};
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

/// The most samples of a single value that wait on the backend.
const SLOTS: usize = 4096;
/// The most cells in a line of CSV.
const MOST_CELLS: usize = 1 << 20;

/// A `.csv` file that gains a line, or an `.npy` file that gains a slice, after every few steps.
///
/// Make one before the simulation starts, and run with [`Simulation::step_recording`]. In a resumed
/// run it carries on the file that [`Simulation::checkpoint`] was told of.
pub struct Recording {
    path: PathBuf,
    format: Format,
    query: Query,
    columns: Vec<Column>,
    /// Those of one value of the query.
    axes: Vec<usize>,
    /// A single value is sampled on the backend, which keeps this many samples.
    probe: Option<(Probe, u32)>,
    /// `None` until the first update.
    file: Option<File>,
    /// The last step that has been dealt with.
    step: u32,
    written: Mark,
}

/// How far a recording has got.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mark {
    expression: String,
    extension: String,
    every: u32,
    entries: usize,
    /// The bytes that follow the header.
    bytes: u64,
    /// The CRC-32 of the header of an empty file, and then of those bytes.
    checksum: u32,
}

impl Recording {
    /// Records after each step whose number is a multiple of `every`. The file is not yet touched.
    pub fn new(model: &mut Model, expression: &str, path: impl Into<PathBuf>, every: u32) -> Result<Self, Error> {
        let path = path.into();
        let format = Format::of(&path, "record to", &[Format::Csv, Format::Npy])?;
        let query = model.query("--record", expression)?;
        let (ty, axes) = (&query.0.ty, model.axes(&query));
        let columns = if format == Format::Csv { columns::scalars(ty) } else { columns::arrays(ty) };
        let problem = match query.0.rows {
            _ if every == 0 => Some("the interval must be at least 1 step"),
            _ if columns.is_empty() => Some("it has no fields"),
            Some(Rows::Table(id)) if model.layout.tables[id].count.is_some() => {
                Some("its table gains or loses rows; use --save with {step} in the file's name")
            }
            _ if format == Format::Csv && columns.len() * axes.iter().product::<usize>() > MOST_CELLS => {
                Some("it is too large for a line of CSV; record it to an .npy file")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return Err(Error::Input(format!("cannot record `{expression}`: {problem}")));
        }
        let slots = (CHUNK_WORDS / ty.words()).clamp(1, SLOTS) as u32;
        let probe = model.probe(&query, every, slots).map(|probe| (probe, slots));
        let (expression, extension) = (expression.trim().to_owned(), format.extension().to_owned());
        let written = Mark { expression, extension, every, entries: 0, bytes: 0, checksum: 0 };
        let mut recording = Self { path, format, query, columns, axes, probe, file: None, step: 0, written };
        recording.written.checksum = crc32fast::hash(&recording.header(0));
        Ok(recording)
    }

    /// The most steps that may follow step `step` before the next [`Self::update`].
    pub fn patience(&self, step: u32) -> u32 {
        let (every, slots) = (self.written.every, self.probe.map_or(1, |(_, slots)| slots));
        every.saturating_mul(slots) - step % every
    }

    /// Writes the values of the steps since the last update. The first opens the file, and comes before any step.
    pub fn update(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let updated = if self.file.is_some() { self.catch_up(simulation) } else { self.open(simulation) };
        self.step = simulation.steps_done();
        updated.map_err(|error| cannot("record to", &self.path, error))
    }

    /// Makes all that it has so far last, and says how much that is.
    pub(super) fn mark(&mut self, simulation: &mut Simulation) -> Result<Mark, Error> {
        self.update(simulation)?;
        let synced = self.file.iter().filter(|_| self.path.is_file()).try_for_each(File::sync_data);
        synced.map(|()| self.written.clone()).map_err(|error| cannot("record to", &self.path, error))
    }

    fn open(&mut self, simulation: &mut Simulation) -> io::Result<()> {
        let own = (&self.written.expression, &self.written.extension);
        let resumed = simulation.model.resumed.as_ref();
        let mark =
            resumed.and_then(|run| run.recordings.iter().find(|mark| (&mark.expression, &mark.extension) == own));
        if let Some(mark) = mark.filter(|_| self.path.is_file()) {
            return self.carry_on(mark);
        }
        if let Some(step) = resumed.map(|run| run.step) {
            if self.path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
                let expression = &self.written.expression;
                return refuse(format!(
                    "it has data, and the checkpoint knows no recording of `{expression}`; \
                     spell the expression as before, remove the file, or choose another name"
                ));
            }
            let why = if mark.is_some() { "the file is new" } else { "the checkpoint has no such recording" };
            simulation.model.notes.push(format!("{} starts after step {step}, as {why}", self.path.display()));
        }
        if self.path.is_file() {
            // Replacing it spares any other name that the same file has.
            write_atomically(&self.path, |_| Ok(())).map_err(io::Error::other)?;
        }
        let header = self.header(0);
        self.file.insert(File::create(&self.path)?).write_all(&header)
    }

    /// Checks that the file starts as it did at the checkpoint, and cuts off what came after.
    fn carry_on(&mut self, mark: &Mark) -> io::Result<()> {
        if self.format == Format::Npy && mark.every != self.written.every {
            return refuse(format!("it has a slice every {0} steps, so resume with --every {0}", mark.every));
        }
        let (mut file, header) =
            (OpenOptions::new().read(true).write(true).open(&self.path)?, self.header(mark.entries));
        file.seek(SeekFrom::Start(header.len() as u64))?;
        let mut kept = BufReader::with_capacity(4 * CHUNK_WORDS, (&file).take(mark.bytes));
        let mut hasher = Hasher::new_with_initial(self.written.checksum);
        while let bytes @ [_, ..] = kept.fill_buf()? {
            let length = bytes.len();
            hasher.update(bytes);
            kept.consume(length);
        }
        if kept.into_inner().limit() > 0 || hasher.finalize() != mark.checksum {
            return refuse(
                "it is not the recording that the checkpoint was taken with; remove it, or choose another name",
            );
        }
        overwrite_start(&mut file, &header)?;
        file.set_len(header.len() as u64 + mark.bytes)?;
        file.seek(SeekFrom::End(0))?;
        (self.file, self.written) = (Some(file), Mark { every: self.written.every, ..mark.clone() });
        Ok(())
    }

    fn catch_up(&mut self, simulation: &mut Simulation) -> io::Result<()> {
        let (step, every) = (simulation.steps_done(), self.written.every);
        let due = (step / every).saturating_sub(self.step / every) as usize;
        match self.probe {
            _ if step < self.step => return refuse("the simulation has gone back"),
            _ if due == 0 => return Ok(()),
            Some((probe, slots)) if due <= slots as usize => self.add_samples(simulation, probe)?,
            None if due == 1 && step.is_multiple_of(every) => self.add_column(simulation)?,
            _ => return refuse("steps have passed unrecorded; run them with `step_recording`"),
        }
        self.written.entries += due;
        if self.format == Format::Npy {
            // The header follows the data, so that the file is whole at every moment.
            let (header, file) = (self.header(self.written.entries), self.file.as_mut().expect("it is open"));
            overwrite_start(file, &header)?;
            file.seek(SeekFrom::End(0))?;
        }
        Ok(())
    }

    fn add_samples(&mut self, simulation: &mut Simulation, probe: Probe) -> io::Result<()> {
        let samples = simulation.samples(&[probe], self.step).map_err(io::Error::other)?.swap_remove(0);
        let (planes, mut bytes): (Vec<_>, _) = (samples.values.planes.iter().map(Vec::as_slice).collect(), Vec::new());
        if self.format == Format::Npy {
            ArrayEncoder(&self.columns).encode(&planes, samples.steps.len(), &mut bytes);
        } else {
            for (row, step) in samples.steps.iter().enumerate() {
                self.write_line(*step, &planes, row..row + 1, &mut bytes);
            }
        }
        self.append(&bytes)
    }

    fn add_column(&mut self, simulation: &mut Simulation) -> io::Result<()> {
        let (step, columns, mut bytes) = (simulation.steps_done(), self.columns.clone(), Vec::new());
        let mut view = simulation.view(&self.query).map_err(io::Error::other)?;
        if self.format == Format::Npy {
            return view.chunks(&columns, |planes, rows| {
                ArrayEncoder(&columns).encode(planes, rows, &mut bytes);
                self.append(&bytes)
            });
        }
        let data = view.into_data().map_err(io::Error::other)?;
        let planes: Vec<_> = data.planes.iter().map(Vec::as_slice).collect();
        self.write_line(step, &planes, 0..planes[0].len(), &mut bytes);
        self.append(&bytes)
    }

    fn write_line(&self, step: u32, planes: &[&[u32]], rows: std::ops::Range<usize>, text: &mut Vec<u8>) {
        text.extend(step.format_into(&mut core::fmt::NumBuffer::new()).as_bytes());
        text.push(b',');
        rows.for_each(|row| csv::write_cells(&self.columns, planes, row, text));
        *text.last_mut().expect("there is a comma") = b'\n';
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.as_mut().expect("it is open").write_all(bytes)?;
        let mut hasher = Hasher::new_with_initial(self.written.checksum);
        hasher.update(bytes);
        (self.written.checksum, self.written.bytes) = (hasher.finalize(), self.written.bytes + bytes.len() as u64);
        Ok(())
    }

    fn header(&self, entries: usize) -> Vec<u8> {
        if self.format == Format::Npy {
            return ArrayEncoder(&self.columns).header(&[&[entries], &self.axes[..]].concat());
        }
        let expression = &self.written.expression;
        let row = |row| if self.axes.is_empty() { expression.clone() } else { format!("{expression}[{row}]") };
        let rows = (0..self.axes.iter().product::<usize>()).map(row);
        let names = rows.flat_map(|row| self.columns.iter().map(move |column| column.name(&row)));
        csv::header_line(std::iter::once("step".to_owned()).chain(names)).into_bytes()
    }
}

fn overwrite_start(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    file.rewind().and_then(|()| file.write_all(bytes))
}

impl Simulation {
    /// Runs `count` more steps as [`Self::step`] does, and keeps some recordings up to date, even if a step faults.
    pub fn step_recording(&mut self, mut count: u32, recordings: &mut [Recording]) -> Result<Ended, Error> {
        let mut ended = Ok(Ended::AllSteps);
        loop {
            recordings.iter_mut().try_for_each(|recording| recording.update(self))?;
            if count == 0 || !matches!(ended, Ok(Ended::AllSteps)) {
                return ended;
            }
            let batch = recordings.iter().map(|recording| recording.patience(self.steps_done())).fold(count, u32::min);
            (ended, count) = (self.step(batch), count - batch);
        }
    }
}
