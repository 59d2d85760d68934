//! What some runs of a sweep gave.

use super::bands::Bands;
use super::schema::Schema;
use super::summary::Summariser;
use super::table::{Table, append};
use crate::error::Error;
use crate::simulation::{damaged, pack, unpack};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};
use std::ops::Range;

/// The rows of a range of runs, and the faults of those that have none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Results {
    schema: Schema,
    runs: Range<u64>,
    table: Table,
    faults: Vec<RunFault>,
}

/// A run that faulted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunFault {
    pub run: u64,
    pub seed: u64,
    /// The varied settings, each as in `p.r0=2.0`.
    pub settings: Vec<String>,
    /// As in [`Error::step`], [`Error::row`] and [`Error::place`].
    pub step: u32,
    pub row: Option<u32>,
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// What the run would have said alone.
    pub message: String,
    /// Whether the program has any use for the seed.
    pub uses_seed: bool,
}

/// As [`Results`], while a sweep is under way.
#[derive(Serialize, Deserialize)]
pub(super) struct Batch {
    pub runs: Range<u64>,
    #[serde(skip)]
    pub planes: Vec<Vec<u32>>,
    pub faults: Vec<RunFault>,
}

impl Results {
    pub(super) fn new(schema: &Schema, batch: Batch) -> Self {
        let table = Table { columns: schema.columns(), planes: batch.planes };
        Self { schema: schema.clone(), runs: batch.runs, table, faults: batch.faults }
    }

    /// The numbers of its runs.
    pub fn runs(&self) -> Range<u64> {
        self.runs.clone()
    }

    /// The long table, in the order of runs, steps and rows.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// In the order of their runs.
    pub fn faults(&self) -> &[RunFault] {
        &self.faults
    }

    /// The first fault in full, and which other runs faulted, if any did.
    pub fn fault_message(&self) -> Option<String> {
        const MOST_LISTED: usize = 10;
        let (first, count) = (self.faults.first()?, self.faults.len());
        let mut text = format!("{}\n\n{count} of {} runs faulted:", first.message, self.runs.end - self.runs.start);
        text.extend(self.faults.iter().take(MOST_LISTED).map(|fault| format!("\n  {fault}")));
        Some(if count > MOST_LISTED { format!("{text}\n  and {} more", count - MOST_LISTED) } else { text })
    }

    /// For each setting, step and row: how many `runs` have it, and over those each value's `_mean`, its sample
    /// deviation `_std`, and its quantiles `_q05`, `_q50` and `_q95`.
    pub fn summary(&self) -> Result<Table, Error> {
        let mut summary = Table::new(Summariser::columns(&self.schema));
        let add = &mut |planes: &[Vec<u32>]| {
            append(&mut summary.planes, planes.to_vec());
            Ok(())
        };
        Summariser::run(&self.schema, |rows| rows(&self.table.planes), add)?;
        Ok(summary)
    }

    /// One self-contained HTML page that draws the summary as bands.
    pub fn report(&self) -> Result<String, Error> {
        let mut bands = Bands::new(&self.schema);
        bands.add(&self.summary()?.planes);
        Ok(bands.html(self.runs.end - self.runs.start, self.faults.len() as u64, &self.faults, None))
    }

    /// Joins the results of neighbouring ranges of one sweep, which may come in any order.
    pub fn join(parts: impl IntoIterator<Item = Self>) -> Result<Self, Error> {
        let mut parts: Vec<_> = parts.into_iter().collect();
        parts.sort_by_key(|part| (part.runs.start, part.runs.end));
        let mut parts = parts.into_iter();
        let mut all = parts.next().ok_or_else(|| Error::Input("there are no results to join".to_owned()))?;
        for part in parts {
            let (end, start) = (all.runs.end, part.runs.start);
            if part.schema != all.schema {
                return Err(Error::Input("cannot join the results of different sweeps".to_owned()));
            } else if start != end {
                let problem = if start > end { "is missing" } else { "is there twice" };
                return Err(Error::Input(format!("cannot join the results: run {} {problem}", start.min(end))));
            }
            all.runs.end = part.runs.end;
            append(&mut all.table.planes, part.table.planes);
            all.faults.extend(part.faults);
        }
        Ok(all)
    }

    /// As bytes that only this release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = Batch { runs: self.runs(), planes: Vec::new(), faults: self.faults.clone() };
        pack("sweep's results", &(&self.schema, header), &self.table.planes)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let ((schema, batch), words) = unpack::<(Schema, Batch)>("sweep's results", bytes)?;
        let planes = split_planes(words, schema.planes()).ok_or_else(|| damaged("sweep's results"))?;
        Ok(Self::new(&schema, Batch { planes, ..batch }))
    }
}

impl Display for RunFault {
    /// Says which run it is, as in `run 7, with p.r0=2.0 and seed 3`.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&describe_run(self.run, &self.settings, self.uses_seed.then_some(self.seed)))
    }
}

pub(super) fn describe_run(run: u64, settings: &[String], seed: Option<u64>) -> String {
    let parts: Vec<_> = settings.iter().cloned().chain(seed.map(|seed| format!("seed {seed}"))).collect();
    match &parts[..] {
        [] => format!("run {run}"),
        [only] => format!("run {run}, with {only}"),
        [others @ .., last] => format!("run {run}, with {} and {last}", others.join(", ")),
    }
}

impl Batch {
    /// No runs yet. The first will be `run`.
    pub fn new(schema: &Schema, run: u64) -> Self {
        Self { runs: run..run, planes: vec![Vec::new(); schema.planes()], faults: Vec::new() }
    }

    /// About how much memory it takes.
    pub fn words(&self) -> usize {
        const FAULT_WORDS: usize = 256;
        const PLANE_WORDS: usize = 16;
        self.planes.len() * (self.planes[0].len() + PLANE_WORDS) + self.faults.len() * FAULT_WORDS
    }

    /// Adds the runs that come next.
    pub fn append(&mut self, next: Batch) {
        self.runs.end = next.runs.end;
        append(&mut self.planes, next.planes);
        self.faults.extend(next.faults);
    }

    /// Ends the next run, whose steps, rows and values have been added, by giving those rows their first columns.
    pub fn end_run(&mut self, seed: u64, settings: &[u32]) {
        let (run, rows) = (self.runs.end, self.planes.last().map_or(0, Vec::len));
        let first = [run, run >> 32, seed, seed >> 32].map(|word| word as u32);
        self.planes.iter_mut().zip(first.iter().chain(settings)).for_each(|(plane, word)| plane.resize(rows, *word));
        self.runs.end += 1;
    }

    /// Ends the next run with a fault, and drops what it has added.
    pub fn fail_run(&mut self, fault: RunFault) {
        self.without_next_run().faults.push(fault);
        self.runs.end += 1;
    }

    /// Drops what a run that has not ended has added.
    pub fn without_next_run(&mut self) -> &mut Self {
        let rows = self.planes[0].len();
        self.planes.iter_mut().for_each(|plane| plane.truncate(rows));
        self
    }
}

/// Splits bytes into `count` planes of one length.
pub(super) fn split_planes(bytes: &[u8], count: usize) -> Option<Vec<Vec<u32>>> {
    let length = bytes.len() / count;
    let plane = |index: usize| to_words(&bytes[index * length..][..length]);
    bytes.len().is_multiple_of(4 * count).then(|| (0..count).map(plane).collect())
}

pub(super) fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}
