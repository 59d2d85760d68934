//! Faults at the operation that makes a NaN or an infinity.

use crate::check::program::{Binary, TableId};
use crate::check::types::Scalar;
use crate::ir::lower::Lowerer;
use crate::ir::lower::column::Column;
use crate::ir::lower::faults::Piece::{self, Shown, Text};
use crate::ir::{Block, Effect, Inst, Number, Plane, Reduction, Scatter, ScatterOp, Site, Value, Values};
use crate::ops::Op;
use crate::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

/// The value that stops a run where it is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// A NaN, from operands of which none is one.
    Nan,
    /// An infinity, from finite operands.
    Infinity,
}

const HINT: &str = "`lusine-interp debug` takes --trap too, and stops before this statement";

impl Lowerer<'_> {
    pub fn trap_operator(&mut self, operator: Binary, scalar: Scalar, [a, b, result]: [&[Value]; 3], span: Span) {
        let sign = match operator {
            Binary::Add => " + ",
            Binary::Subtract => " - ",
            Binary::Multiply => " * ",
            _ => " / ",
        };
        let message =
            [Text("trap: "), Shown(scalar, a), Text(sign), Shown(scalar, b), Text(" makes "), Shown(scalar, result)];
        self.trap(scalar, result, span, &message, |lowerer| lowerer.excuses(scalar, &[a, b]));
    }

    /// For a function or a conversion whose arguments have type `from`.
    pub fn trap_call(&mut self, from: Scalar, arguments: &[&[Value]], to: Scalar, result: &[Value], span: Span) {
        let mut message = vec![Text("trap: this makes "), Shown(to, result)];
        for (index, argument) in arguments.iter().enumerate() {
            message.extend([Text(if index == 0 { " from " } else { " and " }), Shown(from, argument)]);
        }
        self.trap(to, result, span, &message, |lowerer| lowerer.excuses(from, arguments));
    }

    /// Makes the open `Each` look for an *excuse*: a term that is already NaN or infinite, so that the reduction is
    /// not to blame for its result. Gives 0 if there is one.
    pub fn find_excuse(&mut self, scalar: Scalar, term: &[Value], keep: Value) -> Option<Value> {
        self.settings.tools.trap.filter(|_| scalar.is_floating())?;
        let (excuses, zero) = (self.excuses(scalar, &[term]), self.builder.constant(0));
        let keep = self.builder.op(Op::And, [keep, excuses]);
        Some(self.builder.reduce(Reduction::Least, &[zero], keep)[0])
    }

    pub fn trap_reduction(&mut self, scalar: Scalar, result: &[Value], found: Option<Value>, span: Span) {
        let why = " from its rows: there may be none, their sum may overflow, or they may hold both infinities";
        let message = [Text("trap: this reduction makes "), Shown(scalar, result), Text(why)];
        self.trap(scalar, result, span, &message, |lowerer| match found {
            Some(found) => lowerer.builder.with(Op::Eq, found, 0),
            None => lowerer.builder.constant(0),
        });
    }

    /// For the `prefix` of `column` at `row`. A term excuses the rows after it.
    pub fn trap_prefix(&mut self, column: &Column, scalar: Scalar, row: Value, total: &[Value], span: Span) {
        let message = [Text("trap: the rows above this one add up to "), Shown(scalar, total)];
        self.trap(scalar, total, span, &message, |lowerer| {
            let first = lowerer.for_rows(column.table, |lowerer, other| {
                let term = lowerer.read_column(column, other);
                let excuses = lowerer.excuses(scalar, &[&term]);
                lowerer.builder.reduce(Reduction::Least, &[other], excuses)
            })[0];
            lowerer.builder.op(Op::LtUnsigned, [first, row])
        });
    }

    /// Before a scatter to `planes`: for each component, a plane that is not 0 where the target has an excuse.
    pub fn excused_targets(&mut self, table: TableId, scalar: Scalar, planes: &[Plane]) -> Vec<Plane> {
        if self.settings.tools.trap.is_none() || !scalar.is_floating() {
            return Vec::new();
        }
        let excused = self.table_scratch(table, planes.len() / scalar.words());
        self.for_targets(table, scalar, planes, &excused, |lowerer, old, excused, _| {
            let excuses = lowerer.excuses(scalar, &[old]);
            lowerer.builder.write(excused, excuses);
        });
        excused
    }

    /// Marks the target of each contribution that is already NaN or infinite, so that the scatter is not blamed.
    pub fn scatter_excuse(&mut self, scatter: &Scatter, scalar: Scalar, excused: Plane) {
        let arguments = [self.excuses(scalar, &[&scatter.arguments])][..].into();
        let planes = [excused][..].into();
        self.builder.effect(Effect::Scatter(Scatter {
            number: Number::Bits,
            planes,
            arguments,
            op: ScatterOp::Add,
            ..*scatter
        }));
    }

    pub fn trap_targets(&mut self, table: TableId, scalar: Scalar, planes: &[Plane], excused: &[Plane], span: Span) {
        self.for_targets(table, scalar, planes, excused, |lowerer, total, excused, row| {
            let message = [Text("trap: the contributions to one row add up to "), Shown(scalar, total)];
            lowerer.trap(scalar, total, span, &message, |lowerer| {
                let excuses = lowerer.builder.load(excused, row);
                lowerer.builder.with(Op::Ne, excuses, 0)
            });
        });
    }

    fn for_targets(
        &mut self,
        table: TableId,
        scalar: Scalar,
        planes: &[Plane],
        excused: &[Plane],
        visit: impl Fn(&mut Self, &[Value], Plane, Value),
    ) {
        for (planes, excused) in planes.chunks(scalar.words()).zip(excused) {
            self.for_rows(table, |lowerer, row| {
                let words: Values = planes.iter().map(|plane| lowerer.builder.load(*plane, row)).collect();
                visit(lowerer, &words, *excused, row);
                Values::new()
            });
        }
    }

    fn trap(
        &mut self,
        scalar: Scalar,
        result: &[Value],
        span: Span,
        message: &[Piece],
        excused: impl FnOnce(&mut Self) -> Value,
    ) {
        let Some(trap) = self.settings.tools.trap.filter(|_| scalar.is_floating()) else { return };
        if self.settings.tools.has_quick_trap && scalar != Scalar::Double {
            let failed = self.is_not_finite(scalar, result);
            self.tools.quick_traps.insert(failed, result[0]);
            return self.builder.check(failed, Site(0), Vec::new());
        }
        let is_number = self.equal(scalar, result, result);
        let made = match trap {
            Trap::Nan => self.builder.not(is_number),
            Trap::Infinity => {
                let is_not_finite = self.is_not_finite(scalar, result);
                self.builder.op(Op::And, [is_number, is_not_finite])
            }
        };
        let excused = excused(self);
        let unexcused = self.builder.not(excused);
        let failed = self.builder.op(Op::And, [made, unexcused]);
        self.check(failed, span, message, HINT);
    }

    /// Whether a result merely passes on what one of its operands already was.
    fn excuses(&mut self, scalar: Scalar, operands: &[&[Value]]) -> Value {
        let none = self.builder.constant(0);
        operands.iter().filter(|_| scalar.is_floating()).fold(none, |any, operand| {
            let this = match self.settings.tools.trap {
                Some(Trap::Nan) => self.scalar_binary(Binary::NotEqual, scalar, operand, operand, Span::default())[0],
                _ => self.is_not_finite(scalar, operand),
            };
            self.builder.op(Op::Or, [any, this])
        })
    }
}

/// Drops the quick trap of a value if a later one in its block must fail whenever it does: `+`, `-`, `*`
/// and a division's numerator pass on any value that is not finite.
pub fn drop_implied_traps(block: &mut Block, quick_traps: &FxHashMap<Value, Value>) {
    let mut tested = FxHashSet::default();
    block.reverse();
    block.retain_mut(|inst| {
        match inst {
            Inst::Check { failed, .. } => return quick_traps.get(failed).is_none_or(|value| tested.insert(*value)),
            Inst::Apply { op, arguments, outs } if tested.contains(&outs[0]) => match op {
                Op::FloatAdd | Op::FloatSub | Op::FloatMul => tested.extend(arguments.iter().copied()),
                Op::FloatDiv | Op::FloatSqrt | Op::FloatNeg | Op::FloatAbs => tested.extend([arguments[0]]),
                _ => {}
            },
            _ => inst.body_mut().into_iter().for_each(|body| drop_implied_traps(body, quick_traps)),
        }
        true
    });
    block.reverse();
}
