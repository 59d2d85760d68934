//! Lets the host stop a routine between two statements.

use crate::check::program::{Access, Expr, FunctionId, Statement, StatementKind, TableId};
use crate::ir::build::Emit;
use crate::ir::layout::Layout;
use crate::ir::lower::Lowerer;
use crate::ir::{Inst, Plane, Value};
use crate::ops::Op;
use crate::source::Span;

/// As a count of statements: all that the step has.
pub const WHOLE_STEP: u32 = u32::MAX;

/// Where a routine may stop. Only the statements of procedures count.
#[derive(Clone, Copy)]
pub struct Pause<'a> {
    pub planes: PausePlanes,
    pub breakpoints: &'a [Span],
    /// The host's own statements, each to run once that many of the program's have.
    pub edits: &'a [(u32, Statement)],
    /// Evaluated on stopping before this statement, among its locals. The outputs are those of `Job::Evaluate`.
    pub inspect: Option<(Span, &'a Expr)>,
}

/// State planes of one word, through which the host steers a routine that can pause.
#[derive(Clone, Copy, Debug)]
pub struct PausePlanes {
    /// The routine stops once this many statements have run.
    pub limit: u32,
    /// Breakpoints stop it once this many have.
    pub armed: u32,
    /// How many statements have started, or [`WHOLE_STEP`] after the last.
    pub started: u32,
    /// The [`PausePoint`] of the last that started.
    pub last: u32,
    /// The [`PausePoint`] at which it stopped.
    pub next: u32,
    /// One more than the last step that wrote the [`super::Subject`].
    pub wrote: u32,
}

/// A statement before which a routine can stop.
#[derive(Clone, Debug)]
pub struct PausePoint {
    pub span: Span,
    pub procedure: FunctionId,
    /// The state planes that it writes.
    pub writes: Vec<u32>,
    /// The statements of the functions that it calls.
    pub calls: Vec<Span>,
}

impl PausePlanes {
    pub fn new(layout: &mut Layout) -> Self {
        let [limit, armed, started, last, next, wrote] = std::array::from_fn(|_| layout.add_planes(1, 1).start);
        Self { limit, armed, started, last, next, wrote }
    }
}

impl Pause<'_> {
    /// Stops at the limit only.
    pub fn new(planes: PausePlanes) -> Self {
        Self { planes, breakpoints: &[], edits: &[], inspect: None }
    }
}

impl Lowerer<'_> {
    /// Sets how many statements have started.
    pub fn set_started(&mut self, count: u32) {
        if let Some(pause) = self.settings.tools.pause {
            let count = self.builder.constant(count);
            self.set_word(pause.planes.started, count);
        }
    }

    pub fn pause_before(&mut self, statement: &Statement) {
        let (span, Some(pause)) = (statement.span, self.settings.tools.pause) else { return };
        let Some(procedure) = self.scope.procedure() else {
            return self.tools.points.last_mut().into_iter().for_each(|point| point.calls.push(span));
        };
        if matches!(statement.kind, StatementKind::Block(_)) {
            return;
        }
        let (planes, started) = (pause.planes, self.word(pause.planes.started));
        for (count, edit) in pause.edits {
            let due = self.builder.with(Op::Eq, started, *count);
            self.when(due, |lowerer| lowerer.perform(edit));
        }
        let limit = self.word(planes.limit);
        let mut condition = self.builder.op(Op::Eq, [started, limit]);
        if pause.breakpoints.contains(&span) {
            let armed = self.word(planes.armed);
            let is_armed = self.builder.op(Op::LeUnsigned, [armed, started]);
            condition = self.builder.op(Op::Or, [condition, is_armed]);
        }
        if let Some((_, expr)) = pause.inspect.filter(|(before, _)| *before == span) {
            self.when(condition, |lowerer| lowerer.evaluate(expr));
        }
        let (point, started) =
            (self.builder.constant(self.tools.points.len() as u32), self.builder.with(Op::Add, started, 1));
        self.set_word(planes.next, point);
        self.builder.command(Inst::Stop { condition });
        self.set_word(planes.started, started);
        self.set_word(planes.last, point);
        self.tools.points.push(PausePoint { span, procedure, writes: Vec::new(), calls: Vec::new() });
    }

    /// Records what the current statement writes.
    pub fn record_write(&mut self, table: TableId, path: &[Access]) {
        if self.settings.tools.pause.is_some() {
            let layout = self.layout(table);
            let words = self.reached(table, path).into_iter().map(|word| layout.planes.start + word as u32);
            let planes = words.chain(layout.count.filter(|_| path.is_empty()));
            if let Some(point) = self.tools.points.last_mut() {
                point.writes.extend(planes);
            }
        }
    }

    pub(super) fn word(&mut self, plane: u32) -> Value {
        let zero = self.builder.constant(0);
        self.builder.load(Plane::State(plane), zero)
    }

    pub(super) fn set_word(&mut self, plane: u32, value: Value) {
        let zero = self.builder.constant(0);
        self.builder.store(Plane::State(plane), zero, value);
    }
}
