//! Traces: a digest of each column after each step, to check a run on one machine against another.
//! `docs/debugging.md` gives the format.

use super::digest::{columns, digest};
use crate::check::program::{Expr, ExprKind};
use crate::check::types::Type;
use crate::source::{Diagnostic, Span};
use crate::{Data, Error, Model, Probe, Query, Simulation};

pub(super) const FORMAT: &str = "lusine-trace";
pub(super) const VERSION: u32 = 1;
/// The last line of a complete trace.
pub(super) const END: &str = "end";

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

    /// The first column in the trace of a program that uses the seed. It holds the seed itself.
    pub const SEED: &str = "lusine.seed";

    /// Makes every step of a model leave its digests.
    pub fn new(model: &mut Model) -> Self {
        let digested = |(name, column): (String, Expr)| (name, digest(&column));
        let mut columns: Vec<_> = columns(model.tree()).into_iter().map(digested).collect();
        if model.seed().is_some() {
            // A digest's high word comes first.
            let seed = Expr::new(ExprKind::Seed, Type::raw(2), None, Span::default());
            columns.insert(0, (Self::SEED.to_owned(), seed.part([1, 0], Type::raw(2))));
        }
        let parts = columns.iter().enumerate().map(|(index, (_, digest))| (2 * index, digest.clone())).collect();
        let query = model.query_of(Expr::words(&[]).derive(ExprKind::Build(parts), Type::raw(2 * columns.len())));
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
    /// That is a part of a trace which starts at step `start`, and which messages call `name`.
    pub fn verify(
        &self,
        simulation: &Simulation,
        actual: &Trace,
        expected: &Trace,
        start: u32,
        name: &str,
    ) -> Result<(), Error> {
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
                if !others.is_empty() {
                    diagnostic.hints.push(format!("it also differs in {}", others.join(", ")));
                }
                if let Some(place) = places[0].filter(|_| column == Self::SEED) {
                    let (theirs, ours) = (wanted[place], digests[0]);
                    diagnostic.hints.push(format!("the trace has --seed {theirs}, and this run has {ours}"));
                }
                let hint = if step == actual.first_step && step == start {
                    "the runs start from different states: give this one the same --seed, --set, --size and --load"
                } else {
                    "`lusine-interp debug` can `step` there, and `explain` a row of the column"
                };
                return Err(Error::Difference(simulation.model.report(diagnostic.hint(hint)).at(step, None)));
            }
        }
        Ok(())
    }
}
