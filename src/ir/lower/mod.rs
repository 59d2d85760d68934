//! Turns a checked program into IR, inlining every call and splitting every value into words.

mod arithmetic;
mod arrays;
mod assign;
mod budget;
mod builtin;
mod column;
mod control;
mod convert;
mod expression;
mod extreme_scatter;
mod extremes;
mod faults;
mod index;
mod loops;
mod random;
mod rank;
mod reduce;
mod resize;
mod scope;
mod state;
mod statistics;
mod stdlib;
pub mod tools;

pub use faults::{FaultSite, Phrase};

use super::build::{Builder, Emit};
use super::layout::Layout;
use super::plan::plan;
use super::prune::prune;
use super::{Inst, Plane, Routine, Value, Values};
use crate::check::program::{Assign, Expr, FunctionId, Program, Statement, TableId};
use crate::check::types::Type;
use crate::source::{Diagnostic, Span};
use budget::Budget;
use random::Evaluation;
use scope::Scope;
use tools::{Note, PausePoint, Ring, ToolState, Tools, WHOLE_STEP};

/// A loaded program, and how to lower it.
#[derive(Clone, Copy)]
pub struct Lowering<'a> {
    pub program: &'a Program,
    pub layout: &'a Layout,
    /// How many turns a function's `while` may take.
    pub max_turns: u32,
    /// Keeps statements apart and checks in order, with their operands, so that a fault can be explained.
    pub explain: bool,
    pub tools: Tools<'a>,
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
    /// Where it can pause.
    pub points: Vec<PausePoint>,
    /// What the entries of its log are about.
    pub notes: Vec<Note>,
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
            evaluation: Evaluation::default(),
            stdlib_caller: None,
            loading: matches!(job, Job::Load(_) | Job::Set(..)),
            scratch: Vec::new(),
            outputs: 0,
            sites: Vec::new(),
            tools: ToolState::default(),
            budget: Budget::default(),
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
    evaluation: Evaluation,
    /// The program's call of the standard library, while that is being inlined.
    stdlib_caller: Option<Span>,
    /// Whether records and row counts have their initial values.
    loading: bool,
    scratch: Vec<u32>,
    outputs: u32,
    sites: Vec<FaultSite>,
    tools: ToolState,
    budget: Budget,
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
        self.open_log();
        self.settings.tools.trap.take_if(|_| !matches!(job, Job::Init | Job::Step { .. }));
        if let Some((_, expr)) = self.settings.tools.pause.and_then(|pause| pause.inspect) {
            self.reserve_outputs(&expr.ty);
        }
        match job {
            Job::Init => self.entry(program.init),
            Job::Step { assertions, rings, until } => {
                self.entry(program.main);
                assertions.iter().for_each(|condition| self.assert(condition, None, None, condition.span));
                rings.iter().for_each(|ring| self.sample(ring));
                if let Some(until) = until {
                    let condition = self.holds_everywhere(until);
                    self.builder.command(Inst::Stop { condition });
                }
            }
            Job::Execute(statement) => self.execute(statement),
            Job::Evaluate(expr) | Job::Load(expr) => {
                self.reserve_outputs(&expr.ty);
                return self.evaluate(expr);
            }
            Job::Set(record, assign) => {
                self.reserve_outputs(&program.tables[record].ty);
                let old = self.record(record);
                let words = self.assigned(assign, &old, assign.value.span);
                return Some(self.output_single(&program.tables[record].ty, words));
            }
        }
        None
    }

    fn entry(&mut self, procedure: Option<FunctionId>) {
        self.set_started(0);
        if let Some(procedure) = procedure {
            self.inline(procedure, Vec::new());
        }
        self.set_started(WHOLE_STEP);
        // Assertions, samples and stop conditions come next. They are not the program's code, so no tool watches them.
        (self.settings.tools.trap, self.settings.tools.draws) = (None, false);
    }

    /// Writes the value of `expr` to the output planes, and gives its words if it is single.
    fn evaluate(&mut self, expr: &Expr) -> Option<Values> {
        let Some(table) = expr.rows.map(|rows| self.table_of(rows)) else {
            let words = self.value(expr);
            return Some(self.output_single(&expr.ty, words));
        };
        let capacity = self.layout(table).capacity;
        self.scratch[1..self.outputs as usize].iter_mut().for_each(|length| *length = capacity.max(*length));
        let (zero, rows) = (self.builder.constant(0), self.count(table));
        self.builder.store(Plane::Scratch(0), zero, rows);
        self.for_rows(table, |lowerer, _| {
            let words = lowerer.value(expr);
            let words = lowerer.canonical(&expr.ty, words);
            (1..).zip(words).for_each(|(plane, word)| lowerer.builder.write(Plane::Scratch(plane), word));
            Values::new()
        });
        None
    }

    /// Makes the first scratch planes the outputs for a value of type `ty`.
    fn reserve_outputs(&mut self, ty: &Type) {
        self.scratch = vec![1; 1 + ty.words()];
        self.outputs = self.scratch.len() as u32;
    }

    fn output_single(&mut self, ty: &Type, words: Values) -> Values {
        let words = self.canonical(ty, words);
        if self.folded(&words).is_none() {
            let [zero, one] = [0, 1].map(|word| self.builder.constant(word));
            (0..)
                .zip([one].iter().chain(&words))
                .for_each(|(plane, word)| self.builder.store(Plane::Scratch(plane), zero, *word));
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

    fn finish(self, single: Option<Values>) -> Result<Lowered, Diagnostic> {
        if let Some(diagnostic) = self.budget.exceeded {
            return Err(diagnostic);
        }
        let folded = single.and_then(|words| self.folded(&words));
        let mut routine = self.builder.finish(self.scratch, self.outputs);
        if self.settings.explain {
            faults::name_rows(&mut routine.body, &mut Vec::new());
            routine = prune(routine);
        } else if folded.is_none() {
            tools::drop_implied_traps(&mut routine.body, &self.tools.quick_traps);
            routine = plan(routine);
        }
        super::arrays::move_to_planes(&mut routine);
        super::scratch::share_planes(&mut routine);
        let routine = routine.validate(&self.settings.layout.planes).map_err(|invalid| {
            Diagnostic::new(Span::default(), invalid.to_string())
                .hint("this is a bug in Lusine; please report it with the program")
        })?;
        Ok(Lowered { routine, sites: self.sites, points: self.tools.points, notes: self.tools.notes, folded })
    }
}
