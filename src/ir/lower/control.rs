//! Statements and control flow.
//!
//! The IR has no jumps. `return`, `break` and `continue` clear flags instead, which are variables like
//! any other, and what follows them runs only while [`RUNNING`] holds.

use super::Lowerer;
use super::column::Column;
use super::faults::Piece::{Shown, Text};
use crate::check::program::{Access, Expr, FunctionId, LocalId, Statement, StatementKind, TableId, Target};
use crate::check::types::Scalar;
use crate::ir::build::Emit;
use crate::ir::{Inst, Loop, Plane, Value, Values};
use crate::ops::Op;
use crate::source::Span;
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use std::collections::BTreeSet;
use std::rc::Rc;

/// Cleared by `return`, `break` and `continue`.
const RUNNING: LocalId = LocalId::MAX;
/// Cleared by `return` and `break`.
const LOOPING: LocalId = LocalId::MAX - 1;
/// Cleared by `return`.
const UNRETURNED: LocalId = LocalId::MAX - 2;
const RESULT: LocalId = LocalId::MAX - 3;
const FLAGS: [LocalId; 3] = [RUNNING, LOOPING, UNRETURNED];

/// A `for` with constant bounds is unrolled if it has at most this many turns and values in all.
const UNROLL_TURNS: usize = 16;
const UNROLL_VALUES: usize = 400;

/// The locals of one inlined call.
#[derive(Default)]
pub(super) struct Scope {
    locals: FxHashMap<LocalId, Binding>,
    /// The words of the result, or `None` in a procedure.
    result_words: Option<usize>,
}

#[derive(Clone)]
pub(super) enum Binding {
    Single(Values),
    Column(Rc<Column>),
}

impl Scope {
    pub fn bind(&mut self, local: LocalId, binding: Binding) {
        self.locals.insert(local, binding);
    }

    pub fn binding(&self, local: LocalId) -> &Binding {
        &self.locals[&local]
    }

    pub fn single(&self, local: LocalId) -> &Values {
        let Binding::Single(words) = self.binding(local) else { unreachable!("a `var` is never a column") };
        words
    }

    pub fn column(&self, local: LocalId) -> &Rc<Column> {
        let Binding::Column(column) = self.binding(local) else { unreachable!("the checker found a column here") };
        column
    }

    /// Only the result can be unset: before any `return`.
    fn save(&self, variables: &[LocalId]) -> Vec<Option<Values>> {
        variables.iter().map(|local| self.locals.contains_key(local).then(|| self.single(*local).clone())).collect()
    }

    fn restore(&mut self, variables: &[LocalId], saved: Vec<Option<Values>>) {
        for (local, words) in variables.iter().zip(saved) {
            match words {
                Some(words) => self.bind(*local, Binding::Single(words)),
                None => drop(self.locals.remove(local)),
            }
        }
    }
}

impl Lowerer<'_> {
    /// Lowers a function's or a procedure's body, and gives what it returns.
    pub(super) fn inline(&mut self, function: FunctionId, arguments: Vec<(LocalId, Binding)>) -> Option<Values> {
        let function = &self.settings.program.functions[function];
        let result_words = function.result.as_ref().map(|ty| ty.words());
        let caller =
            std::mem::replace(&mut self.scope, Scope { locals: arguments.into_iter().collect(), result_words });
        self.set_flags(&FLAGS, 1);
        self.at(None, |lowerer| lowerer.block(&function.body));
        std::mem::replace(&mut self.scope, caller).save(&[RESULT]).pop().flatten()
    }

    /// Lowers a statement that is in no function.
    pub(super) fn execute(&mut self, statement: &Statement) {
        self.set_flags(&FLAGS, 1);
        self.statement(statement);
    }

    fn flag(&self, flag: LocalId) -> Value {
        self.scope.single(flag)[0]
    }

    fn set_flags(&mut self, flags: &[LocalId], word: u32) {
        let value = self.builder.constants(&[word]);
        flags.iter().for_each(|flag| self.scope.bind(*flag, Binding::Single(value.clone())));
    }

    fn block(&mut self, statements: &[Statement]) {
        for run in statements.split_inclusive(|statement| assigned(std::slice::from_ref(statement)).contains(&RUNNING))
        {
            let variables = assigned(run);
            let flags: Vec<_> = FLAGS.into_iter().filter(|flag| variables.contains(flag)).collect();
            self.branch(self.flag(RUNNING), &variables, &mut |lowerer, running| {
                if running {
                    lowerer.set_flags(&flags, 1);
                    run.iter().for_each(|statement| lowerer.statement(statement));
                }
            });
        }
    }

    /// Lowers `arm` for each outcome of `condition`, and merges the `variables` that it may assign.
    fn branch(&mut self, condition: Value, variables: &[LocalId], arm: &mut dyn FnMut(&mut Self, bool)) {
        if let Some(holds) = self.builder.truth(condition) {
            return arm(self, holds);
        }
        let before = self.scope.save(variables);
        self.when(condition, |lowerer| arm(lowerer, true));
        let then = self.scope.save(variables);
        self.scope.restore(variables, before);
        let opposite = self.builder.not(condition);
        self.when(opposite, |lowerer| arm(lowerer, false));
        let merge = |arms| match arms {
            (Some::<Values>(then), Some::<Values>(otherwise)) => {
                Some(self.builder.select(condition, &then, &otherwise))
            }
            (then, otherwise) => then.or(otherwise),
        };
        let merged = then.into_iter().zip(self.scope.save(variables)).map(merge).collect();
        self.scope.restore(variables, merged);
    }

    pub(super) fn statement(&mut self, statement: &Statement) {
        let span = statement.span;
        let has_room = self.has_room(span);
        self.pause_before(statement);
        match &statement.kind {
            // Later statements may read it even when the routine is given up.
            StatementKind::Define(local, value) => {
                let binding = match value.rows {
                    Some(_) => Binding::Column(self.column(value, self.scope.result_words.is_none())),
                    None => Binding::Single(self.value(value)),
                };
                self.scope.bind(*local, binding);
            }
            _ if !has_room => {}
            StatementKind::Assign(assign) => self.assign(assign, span),
            StatementKind::If(arms, otherwise) => {
                self.arms(arms, otherwise, &assigned(std::slice::from_ref(statement)))
            }
            StatementKind::For { counter, start, end, body } => {
                let bounds = [self.value(start)[0], self.value(end)[0]];
                self.around_loop(statement, |lowerer, variables| lowerer.count_up(*counter, bounds, body, variables));
            }
            StatementKind::While(condition, body) => {
                self.around_loop(statement, |lowerer, variables| lowerer.repeat_while(condition, body, variables));
            }
            StatementKind::Block(body) => self.block(body),
            StatementKind::Continue => self.set_flags(&[RUNNING], 0),
            StatementKind::Break => self.set_flags(&[RUNNING, LOOPING], 0),
            StatementKind::Return(value) => {
                let words = value.as_ref().map(|value| self.value(value)).unwrap_or_default();
                self.scope.bind(RESULT, Binding::Single(words));
                self.set_flags(&FLAGS, 0);
            }
            StatementKind::Call(call) => drop(self.call(call, span)),
            StatementKind::Insert { table, value, filter } => self.insert(*table, value, filter.as_ref(), span),
            StatementKind::Erase { table, filter } => self.erase(*table, filter.as_ref()),
            StatementKind::Sort { table, key } => self.sort(*table, key),
            StatementKind::Assert { condition, message } => self.assert(condition, message.as_deref(), span),
        }
    }

    /// Lowers an `if` and its `else if`s side by side, so that a long chain does not nest.
    fn arms(&mut self, arms: &[(Expr, Vec<Statement>)], otherwise: &[Statement], variables: &[LocalId]) {
        if let [(condition, then)] = arms {
            let condition = self.value(condition)[0];
            return self.branch(condition, variables, &mut |lowerer, holds| {
                lowerer.block(if holds { then } else { otherwise })
            });
        }
        let mut undecided = self.builder.constant(1);
        for (condition, body) in
            arms.iter().map(|(condition, body)| (Some(condition), &body[..])).chain([(None, otherwise)])
        {
            let taken = self.and_then(undecided, |lowerer| lowerer.kept(condition));
            self.branch(taken, variables, &mut |lowerer, taken| {
                if taken {
                    // An earlier arm may have cleared them, but not in the rows that take this one.
                    let flags: Vec<_> = FLAGS.into_iter().filter(|flag| variables.contains(flag)).collect();
                    lowerer.set_flags(&flags, 1);
                    lowerer.block(body);
                }
            });
            undecided = self.builder.op(Op::Xor, [undecided, taken]);
        }
    }

    /// Gives a loop flags of its own. `body` takes the variables that outlast a turn.
    fn around_loop(&mut self, statement: &Statement, body: impl FnOnce(&mut Self, &[LocalId])) {
        let mut variables = assigned(std::slice::from_ref(statement));
        variables.retain(|local| ![RUNNING, LOOPING].contains(local));
        let (outer, returns) = (self.scope.save(&FLAGS), variables.contains(&RESULT));
        if returns && !self.scope.locals.contains_key(&RESULT) {
            let zeros = self.zeros(self.scope.result_words.unwrap_or(0));
            self.scope.bind(RESULT, Binding::Single(zeros));
        }
        self.set_flags(&FLAGS, 1);
        body(self, &variables);
        let flags = if returns { vec![Some(self.scope.single(UNRETURNED).clone()); FLAGS.len()] } else { outer };
        self.scope.restore(&FLAGS, flags);
    }

    /// Builds a loop that carries a counter and `variables`. `turn` takes the counter, and says whether to go again.
    fn turns(&mut self, start: Value, variables: &[LocalId], turn: impl FnOnce(&mut Self, Value) -> Value) -> Loop {
        let before = self.scope.save(variables);
        let first = self.carried(start, variables);
        let repeat = self.detached_loop(&first, self.scope.result_words.is_none(), |lowerer, current| {
            lowerer.unpack(variables, current);
            lowerer.set_flags(&FLAGS, 1);
            let again = turn(lowerer, current[0]);
            let next = lowerer.builder.with(Op::Add, current[0], 1);
            (lowerer.carried(next, variables), again)
        });
        self.scope.restore(variables, before);
        repeat
    }

    fn carried(&self, counter: Value, variables: &[LocalId]) -> Values {
        [counter].into_iter().chain(self.scope.save(variables).into_iter().flatten().flatten()).collect()
    }

    /// Undoes [`Self::carried`].
    fn unpack(&mut self, variables: &[LocalId], carried: &[Value]) {
        let mut words = carried[1..].iter().copied();
        for local in variables {
            let length = self.scope.single(*local).len();
            self.scope.bind(*local, Binding::Single(words.by_ref().take(length).collect()));
        }
    }

    fn count_up(&mut self, counter: LocalId, [start, end]: [Value; 2], body: &[Statement], variables: &[LocalId]) {
        let enters = self.builder.op(Op::LtSigned, [start, end]);
        self.branch(enters, variables, &mut |lowerer, enters| {
            if !enters {
                return;
            }
            let (size, mut breaks) = (lowerer.builder.size(), false);
            let mut repeat = lowerer.turns(start, variables, |lowerer, current| {
                lowerer.builder.assume(current, lowerer.builder.bounds(start).0, lowerer.builder.bounds(end).1 - 1);
                lowerer.scope.bind(counter, Binding::Single(smallvec![current]));
                lowerer.block(body);
                let (next, looping) = (lowerer.builder.with(Op::Add, current, 1), lowerer.flag(LOOPING));
                let remains = lowerer.builder.op(Op::LtSigned, [next, end]);
                breaks = lowerer.builder.as_constant(looping) != Some(1);
                lowerer.builder.op(Op::And, [looping, remains])
            });
            let bounds = lowerer.builder.as_constant(start).zip(lowerer.builder.as_constant(end));
            let turns = bounds.map(|(start, end)| end.wrapping_sub(start));
            let small =
                |turns: &u32| *turns as usize <= UNROLL_TURNS.min(UNROLL_VALUES / (lowerer.builder.size() - size));
            match turns
                .filter(small)
                .filter(|_| !repeat.body.iter().any(|inst| inst.any(&|inst| matches!(inst, Inst::Loop(_)))))
            {
                Some(turns) => lowerer.unroll(counter, start, turns, body, variables),
                None => {
                    repeat.turns = turns.filter(|_| !breaks);
                    let outs = lowerer.builder.add_loop(repeat);
                    lowerer.unpack(variables, &outs);
                }
            }
        });
    }

    fn unroll(&mut self, counter: LocalId, start: Value, turns: u32, body: &[Statement], variables: &[LocalId]) {
        let variables = [variables, &[LOOPING]].concat();
        self.set_flags(&FLAGS, 1);
        for turn in 0..turns {
            let current = self.builder.with(Op::Add, start, turn);
            self.scope.bind(counter, Binding::Single(smallvec![current]));
            self.branch(self.flag(LOOPING), &variables, &mut |lowerer, looping| {
                if looping {
                    lowerer.set_flags(&FLAGS, 1);
                    lowerer.block(body);
                }
            });
        }
    }

    fn repeat_while(&mut self, condition: &Expr, body: &[Statement], variables: &[LocalId]) {
        let (enters, zero) = (self.value(condition)[0], self.builder.constant(0));
        self.branch(enters, variables, &mut |lowerer, enters| {
            if !enters {
                return;
            }
            let repeat = lowerer.turns(zero, variables, |lowerer, turn| {
                let allowed = lowerer.limit_turns(turn, condition.span);
                lowerer.block(body);
                let again = lowerer.and_then(lowerer.flag(LOOPING), |lowerer| lowerer.value(condition)[0]);
                // A copy of this loop without its checks must end too.
                lowerer.builder.op(Op::And, [allowed, again])
            });
            let outs = lowerer.builder.add_loop(repeat);
            lowerer.unpack(variables, &outs);
        });
    }

    /// Faults if a function's `while` has had all its turns, and says whether this one is allowed.
    fn limit_turns(&mut self, turn: Value, span: Span) -> Value {
        if self.scope.result_words.is_none() {
            return self.builder.constant(1);
        }
        let limit = self.builder.constant(self.settings.max_turns);
        let failed = self.builder.op(Op::Eq, [turn, limit]);
        let message = [Text("the while loop is still going after "), Shown(Scalar::Bits, &[limit]), Text(" turns")];
        self.check(failed, span, &message, "if it does end, raise the limit with --max-turns");
        self.builder.not(failed)
    }

    /// Lets the host stop the routine before a procedure's statement, if it asked to.
    fn pause_before(&mut self, statement: &Statement) {
        use StatementKind::*;
        let acts = matches!(
            statement.kind,
            Define(..) | Assign(_) | Insert { .. } | Erase { .. } | Sort { .. } | Assert { .. }
        );
        let Some(pause) = self.settings.pause.filter(|_| acts && self.scope.result_words.is_none()) else { return };
        let [zero, number] = [0, self.statements.len() as u32].map(|word| self.builder.constant(word));
        let fuel = self.builder.load(Plane::State(pause.fuel), zero);
        let (condition, left) = (self.builder.with(Op::Eq, fuel, 0), self.builder.with(Op::Sub, fuel, 1));
        self.builder.command(Inst::Stop { condition });
        self.builder.store(Plane::State(pause.fuel), zero, left);
        self.builder.store(Plane::State(pause.last), zero, number);
        self.statements.push((statement.span, Vec::new()));
    }

    /// Records what the current statement writes.
    pub(super) fn note_write(&mut self, table: TableId, path: &[Access]) {
        if self.settings.pause.is_some() {
            let layout = self.layout(table);
            let words = self.reached(table, path).into_iter().map(|word| layout.planes.start + word as u32);
            let planes = words.chain(layout.count.filter(|_| path.is_empty())).collect();
            self.statements.last_mut().expect("a write is in a statement").1 = planes;
        }
    }
}

/// The variables from outside, flags included, that these statements may assign.
fn assigned(statements: &[Statement]) -> Vec<LocalId> {
    let mut variables = BTreeSet::new();
    for statement in statements.iter().rev() {
        match &statement.kind {
            StatementKind::Define(local, _) => drop(variables.remove(local)),
            StatementKind::Assign(assign) => {
                if let Target::Local(local) = assign.target {
                    variables.insert(local);
                }
            }
            StatementKind::If(arms, otherwise) => {
                variables.extend(arms.iter().map(|(_, body)| body).chain([otherwise]).flat_map(|body| assigned(body)));
            }
            StatementKind::For { body, .. } | StatementKind::While(_, body) => {
                let inner = assigned(body);
                let returns = inner.contains(&RESULT);
                variables.extend(inner.into_iter().filter(|local| returns || !FLAGS.contains(local)));
            }
            StatementKind::Block(body) => variables.extend(assigned(body)),
            StatementKind::Continue => variables.extend([RUNNING]),
            StatementKind::Break => variables.extend([RUNNING, LOOPING]),
            StatementKind::Return(_) => variables.extend([RUNNING, LOOPING, UNRETURNED, RESULT]),
            _ => {}
        }
    }
    variables.into_iter().collect()
}
