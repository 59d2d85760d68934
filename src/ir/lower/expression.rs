//! Expressions, each lowered to the words of its value at the current row.

use super::Lowerer;
use super::arithmetic::Operand;
use super::budget::WORDS_A_STEP;
use super::scope::Binding;
use super::tools::NoteKind;
use crate::check::program::{Argument, Binary, Call, Callee, Expr, ExprKind, FunctionId, Link, LocalId, TableKind};
use crate::check::types::Type;
use crate::ir::build::Emit;
use crate::ir::{Value, Values};
use smallvec::SmallVec;

impl Lowerer<'_> {
    /// Gives zeros once the routine has passed a limit.
    pub(super) fn value(&mut self, expr: &Expr) -> Values {
        let words = expr.ty.words();
        self.builder.add_steps(1 + words / WORDS_A_STEP);
        self.within_limits(expr.span, |lowerer| lowerer.noted_value(expr)).unwrap_or_else(|| self.zeros(words))
    }

    fn noted_value(&mut self, expr: &Expr) -> Values {
        match *expr.kind {
            ExprKind::Literal(_) => self.compute(expr),
            _ => self.shared_by_rows(expr).unwrap_or_else(|| {
                self.noted(
                    expr.span,
                    |lowerer| lowerer.compute(expr),
                    |lowerer, words| (lowerer.value_note(expr), words.clone()),
                )
            }),
        }
    }

    fn compute(&mut self, expr: &Expr) -> Values {
        match &*expr.kind {
            ExprKind::Literal(words) => self.builder.constants(words),
            ExprKind::Constant(constant) => self.builder.constants(&self.settings.layout.constants[*constant]),
            ExprKind::Local(local) => self.local(*local),
            ExprKind::State(table) => self.record(*table),
            ExprKind::Build(parts) => self.build(&expr.ty, parts),
            ExprKind::Words(..) | ExprKind::Element(..) if let Some(words) = self.long_array_part(expr) => words,
            ExprKind::Words(whole, words) => self.words(whole, words),
            ExprKind::Element(whole, index) => {
                let (words, Type::Array(_, length) | Type::Vector(_, length)) = (self.value(whole), &whole.ty) else {
                    unreachable!("only arrays and vectors have elements")
                };
                let index = self.element_index(index, *length, expr.span);
                self.element(&words, index, *length)
            }
            ExprKind::Gather(column, index) => self.gather(column, index, expr.span),
            ExprKind::Convert(from) => {
                let operand = self.operand(from);
                let convert = |x| {
                    let result = self.convert(operand.scalar, expr.scalar(), x, expr.span);
                    self.trap_call(operand.scalar, &[x], expr.scalar(), &result, expr.span);
                    result
                };
                operand.components().flat_map(convert).collect()
            }
            ExprKind::Unary(operator, operand) => {
                let operand = self.operand(operand);
                operand.components().flat_map(|x| self.unary(*operator, operand.scalar, x, expr.span)).collect()
            }
            ExprKind::Chain(first, links) => {
                let mut left = self.operand(first);
                for (index, link) in links.iter().enumerate() {
                    left = self.link(&left, link);
                    if index + 1 < links.len() {
                        self.note(link.span, NoteKind::Value(link.ty.clone()), &left.words);
                    }
                }
                left.words
            }
            ExprKind::Choose(condition, then, otherwise) => {
                let condition = self.value(condition)[0];
                self.choose(condition, |lowerer| lowerer.value(then), |lowerer| lowerer.value(otherwise))
            }
            ExprKind::Builtin(builtin, arguments) => self.builtin(*builtin, arguments, expr),
            ExprKind::Call(call) => match &call.callee {
                Callee::Own(id) => self.call(*id, call).unwrap_or_else(|| self.zeros(expr.ty.words())),
                Callee::Stdlib { function, components } => self.stdlib_call(function, *components, call, expr),
            },
            ExprKind::Reduce { reduction, column, filters } => self.reduce(*reduction, column, filters, expr),
            ExprKind::Statistic { statistic, column, argument, filters } => {
                self.statistic(*statistic, (column, filters), argument.as_ref(), expr)
            }
            ExprKind::Search(column, sought) => self.rows_below(column, sought),
            ExprKind::Prefix(column) => self.prefix(column, expr.span),
            ExprKind::Row(_) => SmallVec::from([self.current_row()]),
            ExprKind::Cell(rows) => self.cell(self.table_of(*rows), self.current_row()),
            ExprKind::Size(rows) => {
                self.builder.constants(&self.layout(self.table_of(*rows)).extent[..expr.ty.words()])
            }
            ExprKind::Spacing(rows) => {
                let TableKind::Lattice { spacing, .. } = self.table(self.table_of(*rows)).kind else {
                    unreachable!("only a lattice has a spacing")
                };
                self.builder.constants(&[spacing.to_bits()])
            }
            ExprKind::Stream(stream) => self.stream(stream, expr.span),
            ExprKind::Seed => self.seed(),
            ExprKind::Step if self.loading => self.zeros(1),
            ExprKind::Step => SmallVec::from([self.builder.step()]),
        }
    }

    pub(super) fn local(&mut self, local: LocalId) -> Values {
        match self.scope.binding(local).clone() {
            Binding::Single(words) => words,
            Binding::Array { array, length } => self.variable_words(array, 0..length),
            Binding::Column(column) => self.read_column(&column, self.current_row()),
        }
    }

    pub(super) fn operand(&mut self, expr: &Expr) -> Operand {
        Operand { scalar: expr.scalar(), words: self.value(expr) }
    }

    pub(super) fn zeros(&mut self, words: usize) -> Values {
        smallvec::from_elem(self.builder.constant(0), words)
    }

    /// Evaluates only the arm that `condition` chooses.
    pub(super) fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let then = self.when(condition, then);
        if let Some(words) = then.as_ref().filter(|_| self.builder.truth(condition) == Some(true)) {
            return words.clone();
        }
        let opposite = self.builder.not(condition);
        match (then, self.when(opposite, otherwise)) {
            (Some(then), Some(otherwise)) => self.builder.select(condition, &then, &otherwise),
            (then, otherwise) => then.or(otherwise).expect("a condition holds or does not"),
        }
    }

    /// Whether `first` holds and then `second` does, which is evaluated only where `first` holds.
    pub(super) fn and_then(&mut self, first: Value, second: impl FnOnce(&mut Self) -> Value) -> Value {
        self.choose(first, |lowerer| SmallVec::from([second(lowerer)]), |lowerer| lowerer.zeros(1))[0]
    }

    fn build(&mut self, ty: &Type, parts: &[(usize, Expr)]) -> Values {
        let mut words = self.zeros(ty.words());
        for (start, part) in parts {
            let part = self.value(part);
            words[*start..*start + part.len()].copy_from_slice(&part);
        }
        words
    }

    fn words(&mut self, whole: &Expr, words: &[usize]) -> Values {
        if let ExprKind::State(table) = *whole.kind {
            return self.state(table, words.iter().copied());
        }
        let whole = self.value(whole);
        words.iter().map(|word| whole[*word]).collect()
    }

    fn link(&mut self, left: &Operand, link: &Link) -> Operand {
        let right = |lowerer: &mut Self| lowerer.value(&link.operand);
        let words = match link.operator {
            Binary::And => SmallVec::from([self.and_then(left.words[0], |lowerer| right(lowerer)[0])]),
            Binary::Or => self.choose(left.words[0], |lowerer| lowerer.builder.constants(&[1]), right),
            operator => {
                let right = self.operand(&link.operand);
                self.binary(operator, left, &right, link.span)
            }
        };
        Operand { scalar: link.ty.component().expect("an operator gives a scalar or a vector"), words }
    }

    /// Inlines a call. A procedure gives nothing, and nor may a function once the routine has passed a limit.
    pub(super) fn call(&mut self, id: FunctionId, call: &Call) -> Option<Values> {
        let arguments = self.arguments(call, self.settings.program.functions[id].result.is_none());
        self.starting_at(call.draws.as_ref(), |lowerer| lowerer.inline(id, arguments))
    }

    /// Evaluates the arguments of a call.
    pub(super) fn arguments(&mut self, call: &Call, is_procedure: bool) -> Vec<(LocalId, Binding)> {
        self.budget.visits += 1;
        let bind = |argument: &Argument| {
            let binding = match argument.whole {
                true => Binding::Column(self.column(&argument.value, is_procedure)),
                false => Binding::Single(self.value(&argument.value)),
            };
            (argument.parameter, binding)
        };
        call.arguments.iter().map(bind).collect()
    }
}
