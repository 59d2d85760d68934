//! Reads a trace a step at a time, so that memory does not grow with its length.

use super::trace::{END, FORMAT, Trace, VERSION};
use crate::{Error, MAX_STEP};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// A file that is not a trace may be vast or endless, so lines have a limit, and the first must come soon.
const START_BYTES: u64 = 4096;
const LINE_BYTES: usize = 1 << 24;

/// An open trace.
pub struct TraceReader {
    path: PathBuf,
    lines: Lines,
    columns: Vec<String>,
    /// The last step that was read, and its digests.
    step: Option<u32>,
    digests: Vec<u64>,
    is_complete: bool,
}

impl TraceReader {
    /// Reads up to the first step.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::of_file(path, File::open(path).map_err(|error| unreadable(path, error))?)
    }

    /// As [`Self::open`], from a file that is open already. Messages call it `path`.
    pub fn of_file(path: &Path, file: File) -> Result<Self, Error> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        Self::of_bytes(path, Box::new(text))
    }

    pub(super) fn of_bytes(path: &Path, input: Box<dyn Read>) -> Result<Self, Error> {
        let mut lines = Lines { input: BufReader::new(input), line: Vec::new(), number: 0, bytes: 0, is_ended: false };
        let columns = read_header(&mut lines).map_err(|error| unreadable(path, error))?;
        Ok(Self { path: path.to_owned(), lines, columns, step: None, digests: Vec::new(), is_complete: false })
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Whether its last line has been read. The trace of a run that was killed has none.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The next step, with a digest for each column. A trace that was cut short is read as far as it goes.
    pub fn next_step(&mut self) -> Result<Option<(u32, &[u64])>, Error> {
        let step = self.read_step().map_err(|error| unreadable(&self.path, error))?;
        Ok(step.map(|step| (step, &self.digests[..])))
    }

    /// Reads on to step `last`, and gives the steps from `first` on.
    pub fn steps(&mut self, first: u32, last: u32) -> Result<Trace, Error> {
        let mut trace = Trace { columns: self.columns.clone(), first_step: first, steps: Vec::new() };
        // A trace that starts late is one step ahead until the run gets there.
        let mut step = self.step;
        loop {
            if let Some(step) = step.filter(|step| (first..=last).contains(step)) {
                if trace.steps.is_empty() {
                    trace.first_step = step;
                }
                trace.steps.push(self.digests.clone());
            }
            if step >= Some(last) {
                return Ok(trace);
            }
            step = self.next_step()?.map(|(step, _)| step);
            if step.is_none() {
                return Ok(trace);
            }
        }
    }

    /// The bytes up to the end of the last line that was read.
    pub(super) fn position(&self) -> u64 {
        self.lines.bytes
    }

    fn read_step(&mut self) -> io::Result<Option<u32>> {
        while self.lines.advance(u64::MAX)? {
            let line = self.lines.line.trim_ascii();
            if line == END.as_bytes() && !self.is_complete {
                self.is_complete = true;
            } else if self.lines.is_ended || self.is_complete {
                self.step = parse_step(line, self.step, &mut self.digests)
                    .filter(|_| self.digests.len() == self.columns.len() && !self.is_complete);
                let (number, count) = (self.lines.number, self.columns.len());
                let damaged =
                    || io::Error::other(format!("line {number} is not the next step and its {count} digests"));
                return self.step.map(Some).ok_or_else(damaged);
            }
        }
        self.step.map(|_| None).ok_or_else(|| io::Error::other("it has no steps"))
    }
}

impl Trace {
    /// Reads a whole trace into memory, and says whether it is complete.
    pub fn read(path: &Path) -> Result<(Trace, bool), Error> {
        let mut reader = TraceReader::open(path)?;
        Ok((reader.steps(0, u32::MAX)?, reader.is_complete))
    }
}

fn unreadable(path: &Path, why: io::Error) -> Error {
    Error::Input(format!("cannot read the trace {}: {why}", path.display()))
}

/// Gives the columns' names.
fn read_header(lines: &mut Lines) -> io::Result<Vec<String>> {
    let mut words = |most_bytes| {
        lines.advance(most_bytes)?;
        let text = String::from_utf8_lossy(&lines.line).replace('\u{feff}', "");
        io::Result::Ok(text.split_whitespace().map(str::to_owned).collect::<Vec<_>>())
    };
    let why = match &words(START_BYTES)?[..] {
        [format, version] if format == FORMAT && version.parse() == Ok(VERSION) => {
            return Ok(words(u64::MAX)?.into_iter().skip(1).collect());
        }
        [format, version] if format == FORMAT => {
            format!("it has format {version}, and this release reads format {VERSION}")
        }
        _ => format!("it does not start with `{FORMAT}`; write one with --trace"),
    };
    Err(io::Error::other(why))
}

/// Gives the step of a line that follows step `previous`, and updates that step's `digests`.
fn parse_step(line: &[u8], previous: Option<u32>, digests: &mut Vec<u64>) -> Option<u32> {
    let mut words = str::from_utf8(line).ok()?.split_ascii_whitespace();
    let step = words.next()?.parse().ok().filter(|step| *step <= MAX_STEP)?;
    let mut count = 0;
    for word in words {
        if word != "=" {
            let digest = u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 16)?;
            if previous.is_none() {
                digests.push(digest);
            }
            *digests.get_mut(count)? = digest;
        }
        count += 1;
    }
    (count == digests.len() && previous.is_none_or(|previous| step == previous + 1)).then_some(step)
}

/// The lines that are not blank, with any kind of line end.
struct Lines {
    input: BufReader<Box<dyn Read>>,
    line: Vec<u8>,
    /// Counted from 1.
    number: u64,
    /// How many have been read.
    bytes: u64,
    /// Whether the line has a line end. One that was cut short does not.
    is_ended: bool,
}

impl Lines {
    /// Reads the next line, unless the input ends first or about `most_bytes` have been read in all.
    fn advance(&mut self, most_bytes: u64) -> io::Result<bool> {
        self.line.clear();
        self.is_ended = false;
        self.number += 1;
        while self.bytes < most_bytes
            && let buffer @ [_, ..] = self.input.fill_buf()?
        {
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.map_or(buffer.len(), |end| end + 1);
            self.line.extend(&buffer[..length]);
            self.consume(length);
            if self.line.len() > LINE_BYTES {
                return Err(io::Error::other(format!("line {} is too long", self.number)));
            }
            if end.is_some() {
                if self.line.ends_with(b"\r") && self.input.fill_buf()?.starts_with(b"\n") {
                    self.consume(1);
                }
                if !self.line.trim_ascii().is_empty() {
                    self.is_ended = true;
                    break;
                }
                self.line.clear();
                self.number += 1;
            }
        }
        Ok(!self.line.trim_ascii().is_empty())
    }

    fn consume(&mut self, length: usize) {
        self.input.consume(length);
        self.bytes += length as u64;
    }
}
