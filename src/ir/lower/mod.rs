//! Turns a checked program into IR, inlining every call and splitting every value into words.

mod arithmetic;
mod assign;
mod builtin;
mod column;
mod control;
mod convert;
mod expression;
mod faults;
mod index;
mod probe;
mod reduce;
mod resize;
mod state;

pub use faults::{FaultSite, Phrase};
pub use probe::Ring;

use super::build::{Builder, Emit};
use super::layout::Layout;
use super::plan::plan;
use super::prune::prune;
use super::{Inst, Plane, Routine, Value, Values};
use crate::check::program::{Assign, Expr, FunctionId, Program, Statement, TableId};
use crate::check::types::Type;
use crate::source::{Diagnostic, Span};
use control::Scope;

/// The most operations that a routine may have after inlining.
pub const MAX_OPERATIONS: usize = 1_000_000;

/// A loaded program, and how to lower it.
#[derive(Clone, Copy)]
pub struct Lowering<'a> {
    pub program: &'a Program,
    pub layout: &'a Layout,
    /// How many turns a function's `while` may take.
    pub max_turns: u32,
    /// Keeps statements apart and checks in order, with their operands, so that a fault can be explained.
    pub explain: bool,
    pub pause: Option<Pause>,
}

/// State planes of one word, through which the host runs a routine for some statements only.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    /// How many more statements may run. The routine stops before a statement when this is 0.
    pub fuel: u32,
    /// The place in [`Lowered::statements`] of the last statement that ran.
    pub last: u32,
}

/// What a routine is to do.
#[derive(Clone, Copy)]
pub enum Job<'a> {
    Init,
    /// Runs `main`, faults unless every assertion holds, takes samples, and stops if `until` holds.
    Step {
        assertions: &'a [Expr],
        rings: &'a [Ring],
        until: Option<&'a Expr>,
    },
    Execute(&'a Statement),
    /// The outputs are the number of rows, then a plane for each word. A single value has one row.
    Evaluate(&'a Expr),
    /// As `Evaluate`, before there is any state.
    Load(&'a Expr),
    /// As `Load`, for the words of a record after an assignment to it.
    Set(TableId, &'a Assign),
}

/// A routine, and what its numbers mean in the program.
pub struct Lowered {
    pub routine: Routine,
    /// One for each [`super::Site`], if it was lowered to explain a fault.
    pub sites: Vec<FaultSite>,
    /// The procedure statements, each with the state planes that it writes, if it can pause.
    pub statements: Vec<(Span, Vec<u32>)>,
    /// The single value asked for, if folding found it without a run.
    pub folded: Option<Vec<u32>>,
}

impl Lowering<'_> {
    pub fn lower(self, job: Job) -> Result<Lowered, Diagnostic> {
        let mut lowerer = Lowerer {
            settings: self,
            builder: Builder::new(self.explain),
            scope: Scope::default(),
            row: None,
            within: Vec::new(),
            loading: matches!(job, Job::Load(_) | Job::Set(..)),
            scratch: Vec::new(),
            outputs: 0,
            sites: Vec::new(),
            statements: Vec::new(),
            visits: 0,
            overgrown: None,
        };
        let single = lowerer.job(job);
        lowerer.finish(single)
    }
}

struct Lowerer<'a> {
    settings: Lowering<'a>,
    builder: Builder,
    scope: Scope,
    /// The row at which columns are being read.
    row: Option<Value>,
    /// The table of each open `Each`, outermost first.
    within: Vec<TableId>,
    /// Whether records and row counts have their initial values.
    loading: bool,
    scratch: Vec<u32>,
    outputs: u32,
    sites: Vec<FaultSite>,
    statements: Vec<(Span, Vec<u32>)>,
    /// Calls and statements lowered so far. They take time even if they fold away.
    visits: usize,
    /// Where the routine passed [`MAX_OPERATIONS`].
    overgrown: Option<Span>,
}

impl Emit for Lowerer<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl Lowerer<'_> {
    /// Gives the words of the single value that the job asks for, if it does.
    fn job(&mut self, job: Job) -> Option<Values> {
        let program = self.settings.program;
        match job {
            Job::Init => self.entry(program.init),
            Job::Step { assertions, rings, until } => {
                self.entry(program.main);
                assertions.iter().for_each(|condition| self.assert(condition, None, condition.span));
                rings.iter().for_each(|ring| self.sample(ring));
                if let Some(until) = until {
                    let condition = self.holds_everywhere(until);
                    self.builder.command(Inst::Stop { condition });
                }
            }
            Job::Execute(statement) => self.execute(statement),
            Job::Evaluate(expr) | Job::Load(expr) => return self.evaluate(expr),
            Job::Set(record, assign) => {
                let outputs = self.output_planes(program.tables[record].ty.words(), 1);
                let old = self.record(record);
                let words = self.assigned(assign, &old, assign.value.span);
                return Some(self.output_single(&outputs, &program.tables[record].ty, words));
            }
        }
        None
    }

    fn entry(&mut self, procedure: Option<FunctionId>) {
        if let Some(procedure) = procedure {
            self.inline(procedure, Vec::new());
        }
    }

    fn evaluate(&mut self, expr: &Expr) -> Option<Values> {
        let Some(table) = expr.rows.map(|rows| self.table_of(rows)) else {
            let outputs = self.output_planes(expr.ty.words(), 1);
            let words = self.value(expr);
            return Some(self.output_single(&outputs, &expr.ty, words));
        };
        let outputs = self.output_planes(expr.ty.words(), self.layout(table).capacity);
        let (zero, rows) = (self.builder.constant(0), self.count(table));
        self.builder.store(outputs[0], zero, rows);
        self.for_rows(table, |lowerer, _| {
            let words = lowerer.value(expr);
            let words = lowerer.canonical(&expr.ty, words);
            outputs[1..].iter().zip(words).for_each(|(plane, word)| lowerer.builder.write(*plane, word));
            Values::new()
        });
        None
    }

    fn output_planes(&mut self, words: usize, capacity: u32) -> Vec<Plane> {
        self.outputs = 1 + words as u32;
        (0..=words).map(|index| self.scratch(if index == 0 { 1 } else { capacity })).collect()
    }

    fn output_single(&mut self, planes: &[Plane], ty: &Type, words: Values) -> Values {
        let words = self.canonical(ty, words);
        if self.folded(&words).is_none() {
            let [zero, one] = [0, 1].map(|word| self.builder.constant(word));
            planes
                .iter()
                .zip([one].iter().chain(&words))
                .for_each(|(plane, word)| self.builder.store(*plane, zero, *word));
        }
        words
    }

    fn folded(&self, words: &[Value]) -> Option<Vec<u32>> {
        self.builder.is_empty().then(|| words.iter().map(|word| self.builder.as_constant(*word)).collect())?
    }

    fn scratch(&mut self, length: u32) -> Plane {
        self.scratch.push(length);
        Plane::Scratch(self.scratch.len() as u32 - 1)
    }

    /// Counts a call or a statement, and says whether the routine is still within its limit.
    fn has_room(&mut self, span: Span) -> bool {
        self.visits += 1;
        if self.visits.max(self.builder.size()) > MAX_OPERATIONS {
            self.overgrown.get_or_insert(span);
        }
        self.overgrown.is_none()
    }

    fn finish(self, single: Option<Values>) -> Result<Lowered, Diagnostic> {
        if let Some(span) = self.overgrown {
            let message = format!("the program has more than {MAX_OPERATIONS} operations once its calls are inlined");
            return Err(
                Diagnostic::new(span, message).hint("each call copies its function: put repeated calls in a loop")
            );
        }
        let folded = single.and_then(|words| self.folded(&words));
        let mut routine = self.builder.finish(self.scratch, self.outputs);
        if self.settings.explain {
            faults::name_rows(&mut routine.body, &mut Vec::new());
            routine = prune(routine);
        } else if folded.is_none() {
            routine = plan(routine);
        }
        Ok(Lowered { routine, sites: self.sites, statements: self.statements, folded })
    }
}
