//! Adds an expression's value to a file every few steps.

use super::columns::{self, Column};
use super::numpy::{ArrayEncoder, Dtype};
use super::{Backlogs, CHUNK_WORDS, Earlier, Format, GrowingFile, Handover, Reach, cannot, csv, refuse};
use crate::check::program::Rows;
use crate::error::Error;
use crate::simulation::{Ended, MAX_STEP, Mark, Model, Probe, Query, Simulation};
use crc32fast::Hasher;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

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
    /// `None` until it has been checked.
    start: Option<Start>,
    /// `None` until the first update.
    file: Option<GrowingFile>,
    /// The last step that has been dealt with.
    step: u32,
    written: Mark,
}

enum Start {
    New,
    CarryOn(Earlier, Handover, Reach),
}

impl Recording {
    /// Records after each step whose number is a multiple of `every`. The file is not yet touched.
    pub fn new(model: &mut Model, expression: &str, path: impl Into<PathBuf>, every: u32) -> Result<Self, Error> {
        let path = path.into();
        let format = Format::of(&path, "record to", &[Format::Csv, Format::Npy])?;
        let query = model.query("recording", expression)?;
        let (ty, axes) = (&query.expr.ty, model.axes(&query));
        let columns = if format == Format::Csv { columns::scalars(ty) } else { columns::arrays(ty) };
        let problem = match query.expr.rows {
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
        let mut recording =
            Self { path, format, query, columns, axes, probe, start: None, file: None, step: 0, written };
        recording.written.checksum = crc32fast::hash(&recording.header(0));
        Ok(recording)
    }

    /// The most steps that may follow step `step` before the next [`Self::update`].
    pub fn patience(&self, step: u32) -> u32 {
        let (every, slots) = (self.written.every, self.probe.map_or(1, |(_, slots)| slots));
        every.saturating_mul(slots) - step % every
    }

    /// Makes sure, without touching the file, that a resumed run which goes as far as `reach` can carry it on.
    ///
    /// Otherwise the first update does this, for a run that may stop at any step.
    pub fn check(&mut self, model: &mut Model, reach: Reach) -> Result<(), Error> {
        self.start = Some(self.find_start(model, reach).map_err(|error| cannot("record to", &self.path, error))?);
        Ok(())
    }

    /// Writes the values of the steps since the last update. The first opens the file, and comes before any step.
    pub fn update(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        if self.start.is_none() {
            self.check(&mut simulation.model, Reach::AtMost(MAX_STEP))?;
        }
        let updated =
            if self.file.is_some() { crate::with_standard_floats(|| self.catch_up(simulation)) } else { self.open() };
        self.step = simulation.steps_done();
        updated.map_err(|error| cannot("record to", &self.path, error))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it has been found to start a new file.
    pub fn is_new(&self) -> bool {
        matches!(self.start, Some(Start::New))
    }

    /// Whether a write has failed, so that only a checkpoint can keep the latest values.
    pub fn has_backlog(&self) -> bool {
        self.file.as_ref().is_some_and(GrowingFile::has_backlog)
    }

    /// The step at which the file ends, if that is an earlier run's and this one has not got there.
    pub fn last_earlier_step(&self) -> Option<u32> {
        self.file.as_ref()?.last_earlier_step()
    }

    /// Makes all that it has so far last, and says how much that is. It is a checkpoint's recording number `index`.
    pub(super) fn mark(
        &mut self,
        simulation: &mut Simulation,
        index: usize,
        backlogs: &mut Backlogs,
    ) -> Result<Mark, Error> {
        self.update(simulation)?;
        let backlog = self.file().sync().map_err(|error| cannot("record to", &self.path, error))?;
        backlogs.extend(backlog.map(|bytes| (backlog_name(index), bytes)));
        Ok(self.written.clone())
    }

    fn file(&mut self) -> &mut GrowingFile {
        self.file.as_mut().expect("it is open")
    }

    fn find_start(&mut self, model: &mut Model, reach: Reach) -> io::Result<Start> {
        let Some(resumed) = &model.resumed else { return Ok(Start::New) };
        let (step, own) = (resumed.step, (&self.written.expression, &self.written.extension));
        let marks = resumed.recordings.iter().enumerate();
        let marks: Vec<_> = marks.filter(|(_, mark)| (&mark.expression, &mark.extension) == own).collect();
        if !marks.is_empty() && self.path.is_file() {
            // One expression may go to several files, which need not have got equally far.
            for (index, mark) in marks {
                let earlier = Earlier::new(&self.path, model.backlog(&backlog_name(index)))?;
                if let Some(handover) = self.find_handover(&earlier, mark, step)? {
                    handover.check(reach)?;
                    self.written = Mark { every: self.written.every, ..mark.clone() };
                    return Ok(Start::CarryOn(earlier, handover, reach));
                }
            }
            return refuse(
                "it is not the recording that the checkpoint was taken with; remove it, or choose another name",
            );
        }
        if self.has_data()? {
            let expression = &self.written.expression;
            return refuse(format!(
                "it has data, and the checkpoint knows no recording of `{expression}`; \
                 spell the expression as before, remove the file, or choose another name"
            ));
        }
        let why = if marks.is_empty() { "the checkpoint has no such recording" } else { "the file is new" };
        model.notes.push(format!("{} starts after step {step}, as {why}", self.path.display()));
        Ok(Start::New)
    }

    /// Whether the file has anything but this recording's header.
    fn has_data(&self) -> io::Result<bool> {
        let length = self.path.metadata().ok().filter(|found| found.is_file()).map_or(0, |found| found.len());
        let header = self.header(0);
        Ok(length > 0 && (length != header.len() as u64 || std::fs::read(&self.path)? != header))
    }

    /// Gives `None` unless the file starts as it did at the checkpoint, which was taken at `step`.
    fn find_handover(&self, earlier: &Earlier, mark: &Mark, step: u32) -> io::Result<Option<Handover>> {
        let every = mark.every;
        if self.format == Format::Npy && every != self.written.every {
            return refuse(format!("it has a slice every {every} steps, so resume with --every {every}"));
        }
        let (mut input, header) = (BufReader::with_capacity(4 * CHUNK_WORDS, earlier.read()?), self.header(0));
        let mut position = io::copy(&mut input.by_ref().take(header.len() as u64), &mut io::sink())?;
        let (mut kept, mut hasher) = (input.by_ref().take(mark.bytes), Hasher::new());
        hasher.update(&header);
        while let bytes @ [_, ..] = kept.fill_buf()? {
            let length = bytes.len();
            hasher.update(bytes);
            kept.consume(length);
        }
        if position < header.len() as u64 || kept.limit() > 0 || hasher.finalize() != mark.checksum {
            return Ok(None);
        }
        position += mark.bytes;
        let mut handover = Handover { position, end: position, last_step: step };
        if self.format == Format::Npy {
            let slices = io::copy(&mut input, &mut io::sink())?.checked_div(self.slice_bytes()).unwrap_or(0);
            handover.end += slices * self.slice_bytes();
            let last = (u64::from(step / every) + slices).saturating_mul(every.into());
            handover.last_step = last.min(MAX_STEP.into()) as u32;
        } else {
            let mut line = Vec::new();
            while input.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                if let Some(step) = line.split(|byte| *byte == b',').next().and_then(parse_step) {
                    handover.last_step = handover.last_step.max(step);
                }
                handover.end += line.len() as u64;
                line.clear();
            }
        }
        Ok(Some(handover))
    }

    fn open(&mut self) -> io::Result<()> {
        if let Some(Start::CarryOn(earlier, handover, reach)) = &self.start {
            self.file = Some(GrowingFile::carry_on(earlier, handover, *reach)?);
            return self.count_slices();
        }
        self.file = Some(GrowingFile::create(&self.path, &self.header(0))?);
        Ok(())
    }

    fn catch_up(&mut self, simulation: &mut Simulation) -> io::Result<()> {
        let (step, every) = (simulation.steps_done(), self.written.every);
        let due = (step / every).saturating_sub(self.step / every) as usize;
        match self.probe {
            _ if step < self.step => return refuse("the simulation has gone back"),
            _ if due == 0 => return self.file().cut_passed(step),
            Some((probe, slots)) if due <= slots as usize => self.add_samples(simulation, probe)?,
            None if due == 1 && step.is_multiple_of(every) => self.add_column(simulation)?,
            _ => return refuse("steps have passed unrecorded; run them with `step_recording`"),
        }
        self.written.entries += due;
        let committed = self.file().commit().and_then(|()| self.file().cut_passed(step));
        committed.and(self.count_slices())
    }

    /// Brings an `.npy` file's header up to date. That follows the data, so that the file is whole at every moment.
    fn count_slices(&mut self) -> io::Result<()> {
        if self.format != Format::Npy {
            return Ok(());
        }
        let bytes = self.file().length() - self.header(0).len() as u64;
        let slices = bytes.checked_div(self.slice_bytes()).map_or(self.written.entries, |slices| slices as usize);
        let header = self.header(slices);
        self.file().overwrite_start(&header)
    }

    fn slice_bytes(&self) -> u64 {
        let row: usize = self.columns.iter().map(|column| column.starts.len() * Dtype::of(column.scalar).size).sum();
        row as u64 * self.axes.iter().product::<usize>() as u64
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
        self.file().append(bytes)?;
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

fn backlog_name(index: usize) -> String {
    format!("recording.{index}")
}

fn parse_step(cell: &[u8]) -> Option<u32> {
    str::from_utf8(cell).ok()?.parse().ok()
}

/// See [`Simulation::step_recording`].
pub fn step_recording(
    simulation: &mut Simulation,
    mut count: u32,
    recordings: &mut [Recording],
) -> Result<Ended, Error> {
    let mut ended = Ok(Ended::AllSteps);
    loop {
        // One that fails must not keep the others from these steps.
        let updates: Vec<_> = recordings.iter_mut().map(|recording| recording.update(simulation)).collect();
        updates.into_iter().collect::<Result<(), _>>()?;
        if count == 0 || !matches!(ended, Ok(Ended::AllSteps)) {
            return ended;
        }
        let batch =
            recordings.iter().map(|recording| recording.patience(simulation.steps_done())).fold(count, u32::min);
        (ended, count) = (simulation.step(batch), count - batch);
    }
}
