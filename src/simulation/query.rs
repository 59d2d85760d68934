//! Reads the state, and expressions of it.

use super::{Model, Simulation};
use crate::backend::{Outcome, Part};
use crate::check::Checked;
use crate::check::program::{Expr, ExprKind, TableId};
use crate::conform::lockstep;
use crate::data::Data;
use crate::error::Error;
use crate::ir::lower::Job;

/// An expression that has been checked against a program, to be evaluated at any step.
#[derive(Clone, Debug)]
pub struct Query(pub(crate) Expr);

impl Model {
    /// Checks an expression. Messages call it `name`.
    pub fn query(&mut self, name: &str, text: &str) -> Result<Query, Error> {
        self.parse(name, text, Checked::expression).map(Query)
    }
}

impl Simulation {
    /// The value of an expression, such as `drops.at` or `mean(drops.at.x)`.
    pub fn read(&mut self, expression: &str) -> Result<Data, Error> {
        let query = self.model.query("expression", expression)?;
        self.evaluate(&query)
    }

    /// The value that a query of this simulation's model has now.
    pub fn evaluate(&mut self, query: &Query) -> Result<Data, Error> {
        self.view(query)?.into_data()
    }

    /// How many rows a table has now.
    pub(crate) fn row_count(&mut self, table: TableId) -> Result<u32, Error> {
        let layout = &self.model.layout.tables[table];
        let Some(plane) = layout.count else { return Ok(layout.rows) };
        Ok(self.backend().read(&[Part { plane, rows: 0..1 }])?[0][0])
    }

    pub(super) fn compute(&mut self, expr: &Expr) -> Result<Data, Error> {
        let job = Job::Evaluate(expr);
        let lowered = self.model.lower(self.model.lowering(), job)?;
        if let Some(words) = lowered.folded {
            return Ok(Data::single(&expr.ty, &words));
        }
        let mut answers = Vec::new();
        for index in 0..self.runners.len() {
            let (Outcome::Finished, outputs) = self.runners[index].run_once(&lowered.routine, self.step)? else {
                let fault = self.find_fault(job)?;
                return Err(self.fault(fault, self.step));
            };
            answers.push(Data::from_outputs(expr, outputs));
        }
        if let [first, second] = &answers[..] {
            lockstep::compare_answers(&self.model, &self.runners, expr, [&first.planes, &second.planes], self.step)?;
        }
        Ok(answers.swap_remove(0))
    }
}

/// The table and the words of its rows that an expression names, if it computes nothing.
pub(crate) fn stored(expr: &Expr) -> Option<(TableId, Vec<usize>)> {
    match &*expr.kind {
        ExprKind::State(table) => Some((*table, (0..expr.ty.words()).collect())),
        ExprKind::Words(whole, words) => {
            stored(whole).map(|(table, all)| (table, words.iter().map(|word| all[*word]).collect()))
        }
        _ => None,
    }
}
