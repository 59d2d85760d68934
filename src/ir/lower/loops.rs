//! `for` and `while`.

use super::Lowerer;
use super::faults::Piece::{Shown, Text};
use super::scope::{Binding, FLAGS, LOOPING, RESULT, RUNNING, UNRETURNED, assigned};
use super::tools::NoteKind;
use crate::check::program::{Expr, LocalId, Statement};
use crate::check::types::Scalar;
use crate::ir::build::Emit;
use crate::ir::{Inst, Loop, SHORT_ARRAY, Value, Values};
use crate::ops::Op;
use crate::source::Span;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A `for` with constant bounds is unrolled if it has at most this many turns and values in all.
const UNROLL_TURNS: usize = 16;
const UNROLL_VALUES: usize = 400;

/// If its counter indexes a short array, unrolling removes most of its code. It may then have as many turns as the
/// array has elements, with this many values in all, and this many operations that are not part of the indexing.
const UNROLL_INDEXING_VALUES: usize = 16_384;
const UNROLL_INDEXING_OPERATIONS: usize = 1024;

/// The limit on a `while` of the standard library, which `--max-turns` does not change.
const STDLIB_TURNS: u32 = 1_000_000;

impl Lowerer<'_> {
    /// Gives a loop flags of its own. `body` takes the variables that outlast a turn.
    pub(super) fn around_loop(&mut self, statement: &Statement, body: impl FnOnce(&mut Self, &[LocalId])) {
        let mut variables = self.variables(std::slice::from_ref(statement));
        variables.retain(|local| ![RUNNING, LOOPING].contains(local));
        let (outer, returns) = (self.scope.save(&FLAGS), variables.contains(&RESULT));
        if returns && !self.scope.locals.contains_key(&RESULT) {
            let zeros = self.zeros(self.scope.result_words.unwrap_or(0));
            self.scope.bind(RESULT, Binding::Single(zeros));
        }
        // From the second turn on, words that were loaded before the loop may no longer be in their array.
        for local in assigned(std::slice::from_ref(statement), &mut 0) {
            if let Some(array) = self.scope.array(local) {
                self.builder.touch_array(array);
            }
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
        let repeat = self.detached_loop(&first, !self.scope.is_function() || self.is_noting(), |lowerer, current| {
            lowerer.unpack(variables, current);
            lowerer.set_flags(&FLAGS, 1);
            let again = turn(lowerer, current[0]);
            let next = lowerer.builder.with(Op::Add, current[0], 1);
            (lowerer.carried(next, variables), again)
        });
        self.scope.restore(variables, before);
        repeat
    }

    fn turn(&mut self, counter: Value, first: Value, body: &[Statement]) {
        let block = |lowerer: &mut Self| lowerer.in_turn(counter, first, |lowerer| lowerer.block(body));
        self.noted(Span::default(), block, |_, ()| (NoteKind::Turn, SmallVec::from([counter])));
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

    pub(super) fn count_up(
        &mut self,
        counter: LocalId,
        [start, end]: [Value; 2],
        body: &[Statement],
        variables: &[LocalId],
    ) {
        let enters = self.builder.op(Op::LtSigned, [start, end]);
        self.branch(enters, variables, &mut |lowerer, enters| {
            if !enters {
                return;
            }
            let (size, mut breaks) = (lowerer.builder.size(), false);
            let mut repeat = lowerer.turns(start, variables, |lowerer, current| {
                lowerer.builder.assume(current, lowerer.builder.bounds(start).0, lowerer.builder.bounds(end).1 - 1);
                lowerer.builder.assume_counts_from(current, start);
                lowerer.scope.bind(counter, Binding::Single(SmallVec::from([current])));
                lowerer.turn(current, start, body);
                let (next, looping) = (lowerer.builder.with(Op::Add, current, 1), lowerer.flag(LOOPING));
                let remains = lowerer.builder.op(Op::LtSigned, [next, end]);
                breaks = lowerer.builder.as_constant(looping) != Some(1);
                lowerer.builder.op(Op::And, [looping, remains])
            });
            let bounds = lowerer.builder.as_constant(start).zip(lowerer.builder.as_constant(end));
            let turns = bounds.map(|(start, end)| end.wrapping_sub(start));
            let values = lowerer.builder.size() - size;
            match turns.filter(|turns| lowerer.is_worth_unrolling(&repeat, *turns as usize, values)) {
                Some(turns) => lowerer.unroll(counter, start, turns, body, variables),
                None => {
                    (repeat.turns, repeat.most_turns) = if breaks { (None, turns) } else { (turns, None) };
                    let outs = lowerer.builder.add_loop(repeat);
                    lowerer.unpack(variables, &outs);
                }
            }
        });
    }

    /// `values` is how many values one turn made.
    fn is_worth_unrolling(&self, repeat: &Loop, turns: usize, values: usize) -> bool {
        if turns > SHORT_ARRAY || repeat.body.iter().any(|inst| inst.any(&|inst| matches!(inst, Inst::Loop(_)))) {
            return false;
        }
        if turns <= UNROLL_TURNS && turns * values <= UNROLL_VALUES {
            return true;
        }
        // These values become constants when the loop is unrolled.
        let mut fixed = FxHashSet::from_iter([repeat.carried[0].current]);
        let (mut indexes, mut operations) = (false, 0);
        let mut visit = |inst: &Inst| {
            let mut folds = matches!(inst, Inst::Apply { .. } | Inst::Pick { .. });
            inst.uses(&mut |value| folds &= fixed.contains(&value) || self.builder.as_constant(value).is_some());
            match inst {
                Inst::Pick { index, .. } if fixed.contains(index) => indexes |= !folds,
                Inst::Apply { op: Op::Select, arguments, .. } if fixed.contains(&arguments[0]) => {}
                Inst::Apply { op, .. } if !folds => operations += op.cost() as usize,
                _ => {}
            }
            if folds {
                inst.outs(&mut |out| fixed.extend([out]));
            }
        };
        repeat.body.iter().for_each(|inst| inst.walk(&mut visit));
        indexes && turns * values <= UNROLL_INDEXING_VALUES && turns * operations <= UNROLL_INDEXING_OPERATIONS
    }

    fn unroll(&mut self, counter: LocalId, start: Value, turns: u32, body: &[Statement], variables: &[LocalId]) {
        let variables = [variables, &[LOOPING]].concat();
        self.set_flags(&FLAGS, 1);
        for turn in 0..turns {
            let current = self.builder.with(Op::Add, start, turn);
            self.scope.bind(counter, Binding::Single(SmallVec::from([current])));
            self.branch(self.flag(LOOPING), &variables, &mut |lowerer, looping| {
                if looping {
                    lowerer.set_flags(&FLAGS, 1);
                    lowerer.turn(current, start, body);
                }
            });
        }
    }

    pub(super) fn repeat_while(&mut self, condition: &Expr, body: &[Statement], variables: &[LocalId]) {
        let zero = self.builder.constant(0);
        // The condition draws as part of the turn that it would begin.
        let holds = |lowerer: &mut Self, turn| lowerer.in_turn(turn, zero, |lowerer| lowerer.value(condition)[0]);
        let enters = holds(self, zero);
        self.branch(enters, variables, &mut |lowerer, enters| {
            if !enters {
                return;
            }
            let repeat = lowerer.turns(zero, variables, |lowerer, turn| {
                let allowed = lowerer.limit_turns(turn, condition.span);
                lowerer.turn(turn, zero, body);
                let next = lowerer.builder.with(Op::Add, turn, 1);
                let again = lowerer.and_then(lowerer.flag(LOOPING), |lowerer| holds(lowerer, next));
                // A named column is copied without its checks, so the limit must end the loop as well as fault.
                lowerer.builder.op(Op::And, [allowed, again])
            });
            let outs = lowerer.builder.add_loop(repeat);
            lowerer.unpack(variables, &outs);
        });
    }

    /// Faults if a function's `while` has had all its turns, and says whether this one is allowed.
    fn limit_turns(&mut self, turn: Value, span: Span) -> Value {
        if !self.scope.is_function() {
            return self.builder.constant(1);
        }
        let limit =
            self.builder.constant(if self.stdlib_caller.is_some() { STDLIB_TURNS } else { self.settings.max_turns });
        let failed = self.builder.op(Op::Eq, [turn, limit]);
        let message = [Text("the while loop is still going after "), Shown(Scalar::Bits, &[limit]), Text(" turns")];
        self.check(failed, span, &message, "if it does end, raise the limit with --max-turns");
        self.builder.not(failed)
    }
}
