//! Traces: a digest of each column after each step, to check a run on one machine against another.
//! `docs/debugging.md` gives the format.

use super::digest::{columns, digest};
use crate::check::program::{Expr, ExprKind};
use crate::check::types::Type;
use crate::source::{Diagnostic, Span};
use crate::{Data, Error, Model, Probe, Query, Simulation};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

const FORMAT: &str = "lusine-trace";
const VERSION: u32 = 1;

/// Collects a simulation's digests.
pub struct Tracer {
    columns: Vec<(String, Span)>,
    query: Query,
    probe: Probe,
    /// The last step that has been collected.
    step: Option<u32>,
}

/// The digests of consecutive steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    pub columns: Vec<String>,
    pub first_step: u32,
    /// For each step, a digest for each column.
    pub steps: Vec<Vec<u64>>,
}

impl Tracer {
    /// The most steps that may run between two calls of [`Tracer::collect`].
    pub const PATIENCE: u32 = 1024;

    /// Makes every step of a model leave its digests.
    pub fn new(model: &mut Model) -> Self {
        let columns = columns(model.tree());
        let parts = columns.iter().enumerate().map(|(index, (_, column))| (2 * index, digest(column))).collect();
        let query = Query(Expr::words(&[]).derive(ExprKind::Build(parts), Type::raw(2 * columns.len())));
        let probe = model.probe(&query, 1, Self::PATIENCE).expect("digests are single values");
        Self {
            columns: columns.into_iter().map(|(name, column)| (name, column.span)).collect(),
            query,
            probe,
            step: None,
        }
    }

    /// The digests of the steps since the last call. The first call gives those of the current step.
    pub fn collect(&mut self, simulation: &mut Simulation) -> Result<Trace, Error> {
        let (first_step, data) = match self.step.replace(simulation.steps_done()) {
            Some(step) => (step + 1, simulation.samples(&[self.probe], step)?.remove(0).values),
            None => (simulation.steps_done(), simulation.evaluate(&self.query)?),
        };
        let Data { rows, planes, .. } = data;
        let step =
            |row| planes.chunks(2).map(|words| u64::from(words[0][row]) << 32 | u64::from(words[1][row])).collect();
        Ok(Trace {
            columns: self.names().cloned().collect(),
            first_step,
            steps: (0..rows.unwrap_or(1)).map(step).collect(),
        })
    }

    /// The columns, in the order declared.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|(name, _)| name)
    }

    /// Checks collected digests against `expected`, in the steps and columns that both have.
    /// Messages call the expected trace `name`.
    pub fn verify(&self, simulation: &Simulation, actual: &Trace, expected: &Trace, name: &str) -> Result<(), Error> {
        let places: Vec<_> = self.names().map(|name| expected.columns.iter().position(|other| other == name)).collect();
        for (step, digests) in (actual.first_step..).zip(&actual.steps) {
            let Some(wanted) = step.checked_sub(expected.first_step).and_then(|line| expected.steps.get(line as usize))
            else {
                continue;
            };
            let mut wrong = (0..places.len())
                .filter(|column| places[*column].is_some_and(|place| wanted[place] != digests[*column]));
            if let Some((column, span)) = wrong.next().map(|column| &self.columns[column]) {
                let mut diagnostic =
                    Diagnostic::new(*span, format!("the run differs from {name} at step {step}, in {column}"));
                let others: Vec<_> = wrong.map(|column| self.columns[column].0.as_str()).collect();
                diagnostic
                    .hints
                    .extend((!others.is_empty()).then(|| format!("it also differs in {}", others.join(", "))));
                let hint = if step == actual.first_step && step == expected.first_step {
                    "the runs start from different states: give this one the same --set, --size and --load"
                } else {
                    "`lusine-interp debug` can `step` there, and `explain` a row of the column"
                };
                return Err(Error::Difference(simulation.model.report(diagnostic.hint(hint))));
            }
        }
        Ok(())
    }
}

impl Trace {
    /// Reads a trace, and says whether it is complete. One whose run was killed is read as far as it goes.
    pub fn read(path: &Path) -> Result<(Trace, bool), Error> {
        let text = read_text(path).map_err(|error| error.to_string());
        text.and_then(|text| Self::parse(&text))
            .map_err(|why| Error::Input(format!("cannot read the trace {}: {why}", path.display())))
    }

    /// The last step that it has.
    pub fn last_step(&self) -> u32 {
        self.first_step + (self.steps.len() as u32).saturating_sub(1)
    }

    /// The columns whose digests are not the same in every step.
    pub fn changing_columns(&self) -> Vec<&String> {
        let changes = |place: usize| self.steps.iter().any(|digests| digests[place] != self.steps[0][place]);
        self.columns.iter().enumerate().filter(|(place, _)| changes(*place)).map(|(_, name)| name).collect()
    }

    /// Its steps before those of `later`, if that starts from one of its states.
    pub fn before(mut self, later: &Trace) -> Option<Trace> {
        let kept = later.first_step.checked_sub(self.first_step)? as usize;
        let joins = self.columns == later.columns && self.steps.get(kept)? == later.steps.first()?;
        self.steps.truncate(kept);
        joins.then_some(self)
    }

    fn parse(text: &str) -> Result<(Trace, bool), String> {
        let lines = text.split('\n').flat_map(|line| line.trim_end().split('\r'));
        let mut lines: Vec<_> = (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty()).collect();
        let is_complete = lines.pop_if(|(_, line)| line.trim() == "end").is_some();
        lines.pop_if(|_| !is_complete && !text.ends_with(['\n', '\r']));
        let mut lines = lines.into_iter().map(|(number, line)| (number, line.split_whitespace()));
        match lines.next().map(|(_, words)| words.collect::<Vec<_>>()).as_deref() {
            Some([FORMAT, version]) if version.parse() == Ok(VERSION) => {}
            Some([FORMAT, version]) => {
                return Err(format!("it has format {version}, and this release reads format {VERSION}"));
            }
            _ => return Err(format!("it does not start with `{FORMAT}`; write one with --trace")),
        }
        let columns = lines.next().map(|(_, words)| words.skip(1).map(str::to_owned).collect()).unwrap_or_default();
        let mut trace = Trace { columns, first_step: 0, steps: Vec::new() };
        for (number, words) in lines {
            trace
                .push(words)
                .ok_or_else(|| format!("line {number} is not the next step and its {} digests", trace.columns.len()))?;
        }
        if trace.steps.is_empty() { Err("it has no steps".to_owned()) } else { Ok((trace, is_complete)) }
    }

    fn push<'a>(&mut self, mut words: impl Iterator<Item = &'a str>) -> Option<()> {
        let step = words.next()?.parse().ok().filter(|step| *step <= crate::MAX_STEP)?;
        if self.steps.is_empty() {
            self.first_step = step;
        }
        let digest = |(column, word): (usize, &str)| match word {
            "=" => self.steps.last()?.get(column).copied(),
            _ => u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 16),
        };
        let digests: Vec<_> = words.enumerate().map(digest).collect::<Option<_>>()?;
        (digests.len() == self.columns.len() && step == self.first_step + self.steps.len() as u32)
            .then(|| self.steps.push(digests))
    }
}

/// Reads only the start of a file that is not a trace, since it may be vast or endless.
fn read_text(path: &Path) -> io::Result<String> {
    const START_BYTES: u64 = 4096;
    let mut input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?);
    let mut bytes = Vec::new();
    input.by_ref().take(START_BYTES).read_to_end(&mut bytes)?;
    if bytes.trim_ascii_start().starts_with(FORMAT.as_bytes()) {
        input.read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Writes a trace as its steps come.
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
            self.last = Some(digests.clone());
        }
        self.out.flush()
    }

    /// Marks the trace as complete.
    pub fn finish(&mut self) -> io::Result<()> {
        writeln!(self.out, "end").and_then(|()| self.out.flush())
    }
}
