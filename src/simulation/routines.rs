//! The routines that runs of one program share, if they have the same sizes and the same tools.

use super::cache::Cache;
use super::lanes::LaneCode;
use super::{Assignment, Model, Query};
use crate::backend::Code;
use crate::check::program::{Boundary, TableKind};
use crate::error::Error;
use crate::ir::lower::tools::Tools;
use crate::ir::lower::{Job, Lowering};
use std::sync::Arc;

/// Each is lowered when a run first needs it.
#[derive(Default)]
pub(super) struct Routines {
    compiled: Cache<Key, Arc<Compiled>, 128>,
    /// By the serial numbers of the queries, and the number of lanes. It is `None` if they do not fit in lanes.
    pub lanes: Cache<(Vec<u64>, u32), Option<Arc<LaneCode>>, 8>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Init,
    Step {
        has_quick_trap: bool,
    },
    /// The serial number of a query or an assignment.
    Handle(u64),
}

pub(super) struct Compiled {
    pub code: Code,
    /// The value of a query, if it is known without a run.
    pub folded: Option<Vec<u32>>,
}

impl Routines {
    /// Those for a model that is about to start.
    pub fn of(model: &Model) -> Result<Arc<Self>, Error> {
        model.program.0.routines.get_or_make(built_in(model), || Ok(Arc::default()))
    }

    pub fn init(&self, model: &Model) -> Result<Arc<Compiled>, Error> {
        self.get(Key::Init, model, model.lowering(), Job::Init)
    }

    pub fn step(&self, model: &Model, has_quick_trap: bool) -> Result<Arc<Compiled>, Error> {
        let lowering = model.lowering();
        let lowering = Lowering { tools: Tools { has_quick_trap, ..lowering.tools }, ..lowering };
        self.get(Key::Step { has_quick_trap }, model, lowering, model.step_job())
    }

    pub fn query(&self, model: &Model, query: &Query) -> Result<Arc<Compiled>, Error> {
        self.get(Key::Handle(query.details.serial), model, model.lowering(), Job::Evaluate(&query.expr))
    }

    pub fn assignment(&self, model: &Model, assignment: &Assignment) -> Result<Arc<Compiled>, Error> {
        self.get(Key::Handle(assignment.0.serial), model, model.lowering(), Job::Execute(assignment.statement()))
    }

    fn get(&self, key: Key, model: &Model, lowering: Lowering, job: Job) -> Result<Arc<Compiled>, Error> {
        self.compiled.get_or_make(key, || {
            let lowered = model.lower(lowering, job)?;
            Ok(Arc::new(Compiled { code: Code::new(lowered.routine), folded: lowered.folded }))
        })
    }
}

/// Everything that lowering builds into a routine, apart from the program itself.
fn built_in(model: &Model) -> Vec<u64> {
    let trap = model.trap.map_or(0, |trap| 1 + trap as u64);
    let mut key = vec![model.max_turns.into(), trap, model.assertions.len() as u64, model.until.is_some().into()];
    for (table, layout) in model.tree().tables.iter().zip(&model.layout.tables) {
        key.extend([layout.rows, layout.capacity].into_iter().chain(layout.extent).map(u64::from));
        // What lies past an open edge is a constant in the code.
        if matches!(&table.kind, TableKind::Lattice { boundaries, .. } if boundaries.contains(&Boundary::Open)) {
            key.extend(layout.default.iter().copied().map(u64::from));
        }
    }
    key.extend(model.step_queries.iter().map(|query| query.details.serial));
    key.extend(model.rings.iter().flat_map(|ring| [ring.every, ring.slots].map(u64::from)));
    key
}
