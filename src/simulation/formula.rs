//! Constants, sizes and initial values. Each is lowered once, and worked out again with each run's settings.

use super::Model;
use super::cache::Cache;
use super::explain::describe;
use crate::backend::{Backend, Code, Outcome};
use crate::check::program::{Expr, TableId};
use crate::check::usage::Usage;
use crate::error::Error;
use crate::interp::{Cpu, CpuOptions};
use crate::ir::Plane;
use crate::ir::lower::{FaultSite, Job, Lowering};
use crate::stack::with_deep_stack;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, PoisonError, RwLock};

/// The formulas of one program, by the address and the length of a list of expressions in its tree.
#[derive(Default)]
pub(super) struct Formulas(RwLock<FxHashMap<(usize, usize), Arc<List>>>);

/// The formulas for one list of expressions.
struct List {
    /// The records, tables and lattices that they mention.
    tables: Vec<TableId>,
    /// Lowering builds in the sizes of those tables, and the limit on a loop's turns.
    by_sizes: Cache<Vec<u32>, Arc<[Formula]>, 16>,
}

enum Formula {
    Known(Vec<u32>),
    Computed { code: Box<Code>, sites: Vec<FaultSite>, inputs: Vec<Input> },
}

/// A plane of one word that a formula reads.
struct Input {
    plane: u32,
    table: TableId,
    /// Which word of a record it is, or `None` for the number of a table's rows.
    word: Option<usize>,
}

impl Formulas {
    /// Whether no run of the program has been loaded yet.
    pub fn is_empty(&self) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    fn list(&self, model: &Model, values: &[Expr]) -> Arc<List> {
        let key = (values.as_ptr().addr(), values.len());
        if let Some(list) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return list.clone();
        }
        let tables = Usage::of(model.tree(), values, None).tables.into_iter().collect();
        let mut lists = self.0.write().unwrap_or_else(PoisonError::into_inner);
        lists.entry(key).or_insert_with(|| Arc::new(List { tables, by_sizes: Cache::default() })).clone()
    }
}

impl Model {
    /// The words of a constant, a size or an initial value, which must be borrowed from the program's own tree.
    pub(crate) fn work_out(&self, value: &Expr) -> Result<Vec<u32>, Error> {
        Ok(self.work_out_all(std::slice::from_ref(value))?.swap_remove(0))
    }

    /// As [`Model::work_out`], for several values.
    pub(super) fn work_out_all(&self, values: &[Expr]) -> Result<Vec<Vec<u32>>, Error> {
        let list = self.program.0.formulas.list(self, values);
        let mut sizes = vec![self.max_turns];
        for layout in list.tables.iter().map(|table| &self.layout.tables[*table]) {
            sizes.extend([layout.rows, layout.capacity].into_iter().chain(layout.extent));
        }
        let lower = |value| self.formula(Job::Evaluate(value), &list.tables);
        let formulas = list.by_sizes.get_or_make(sizes, || with_deep_stack(|| values.iter().map(lower).collect())?)?;
        formulas.iter().map(|formula| self.calculate(formula)).collect()
    }

    /// The words of a value that the host has written. It is not kept.
    pub(super) fn work_out_once(&self, job: Job) -> Result<Vec<u32>, Error> {
        with_deep_stack(|| self.calculate(&self.formula(job, &[])?))?
    }

    fn formula(&self, job: Job, tables: &[TableId]) -> Result<Formula, Error> {
        let lowered = self.lower(Lowering { explain: true, ..self.lowering() }, job)?;
        if let Some(words) = lowered.folded {
            return Ok(Formula::Known(words));
        }
        let (mut read, mut inputs) = (FxHashSet::default(), Vec::new());
        for inst in &lowered.routine.body {
            inst.walk(&mut |inst| inst.reads(&mut |plane| _ = read.insert(plane)));
        }
        for &table in tables {
            let layout = &self.layout.tables[table];
            let words = layout.planes.clone().zip((0..).map(Some)).chain(layout.count.map(|plane| (plane, None)));
            let words = words.filter(|(plane, _)| read.contains(&Plane::State(*plane)));
            inputs.extend(words.map(|(plane, word)| Input { plane, table, word }));
        }
        Ok(Formula::Computed { code: Box::new(Code::new(lowered.routine)), sites: lowered.sites, inputs })
    }

    /// A fault here is an error in the program.
    fn calculate(&self, formula: &Formula) -> Result<Vec<u32>, Error> {
        let (code, sites, inputs) = match formula {
            Formula::Known(words) => return Ok(words.clone()),
            Formula::Computed { code, sites, inputs } => (code, sites, inputs),
        };
        let planes = inputs.iter().map(|input| input.plane as usize + 1).max().unwrap_or(0);
        let mut cpu = Cpu::new(&vec![1; planes], &CpuOptions::default())?;
        for Input { plane, table, word } in inputs {
            let layout = &self.layout.tables[*table];
            cpu.fill(*plane, word.map_or(layout.rows, |word| layout.default[word]))?;
        }
        let routine = cpu.prepare_shared(code)?;
        match cpu.run(routine, 0..1)? {
            Outcome::Faulted { check: Some(check), .. } => Err(self.sizing_error(describe(sites, &check))),
            _ => Ok(cpu.outputs(routine)?[1..].concat()),
        }
    }
}
