//! Builds statements.

use super::tree::{Binary, Expr, ExprKind, Number, Statement, StatementKind};
use super::{Builder, Pair, Parts, Rule};
use crate::source::{Diagnostic, Span};

impl Builder<'_> {
    pub(super) fn block(&self, pair: Pair) -> Vec<Statement> {
        Parts::of(pair).filter_map(|statement| self.statement(statement)).collect()
    }

    /// What an `if` or a loop controls, with or without braces.
    fn body(&self, pair: Pair) -> Vec<Statement> {
        match pair.clone().into_inner().next() {
            Some(block) if block.as_rule() == Rule::block => self.block(block),
            _ => self.statement(pair).into_iter().collect(),
        }
    }

    fn statement(&self, pair: Pair) -> Option<Statement> {
        if pair.as_rule() == Rule::broken_statement {
            self.broken(&pair, Rule::statement);
            return None;
        }
        let pair = Parts::of(pair).first();
        let whole = self.span(&pair);
        let span = Span { end: whole.start + pair.as_str().trim_end().len() as u32, ..whole };
        let kind = self.nested(&self.statement_depth, span, || match pair.as_rule() {
            Rule::block => StatementKind::Block(self.block(pair)),
            Rule::branch => self.branch(Parts::of(pair)),
            Rule::for_loop => self.for_loop(Parts::of(pair)),
            Rule::while_loop => {
                let (condition, body) = self.guarded(pair);
                StatementKind::While(condition, body)
            }
            Rule::jump => self.jump(Parts::of(pair)),
            Rule::define => self.define(Parts::of(pair)),
            Rule::simple => self.simple(pair).kind,
            _ => StatementKind::Block(Vec::new()),
        })?;
        Some(Statement { kind, span })
    }

    /// A condition and what it controls.
    fn guarded(&self, pair: Pair) -> (Expr, Vec<Statement>) {
        let mut parts = Parts::of(pair);
        (self.expression(parts.first()), self.body(parts.first()))
    }

    fn branch(&self, mut parts: Parts) -> StatementKind {
        let arms = std::iter::from_fn(|| parts.optional(Rule::arm)).map(|arm| self.guarded(arm)).collect();
        StatementKind::If(arms, parts.next().map(|otherwise| self.body(otherwise)).unwrap_or_default())
    }

    fn for_loop(&self, mut parts: Parts) -> StatementKind {
        StatementKind::For {
            counter: self.name(parts.first()),
            start: self.expression(parts.first()),
            end: self.expression(parts.first()),
            body: self.body(parts.first()),
        }
    }

    fn jump(&self, mut parts: Parts) -> StatementKind {
        let word = parts.first().as_str();
        let value = parts.next().map(|value| self.expression(value));
        if word == "return" {
            return StatementKind::Return(value);
        }
        if let Some(value) = value {
            let diagnostic = Diagnostic::new(value.span, format!("expected `;` after `{word}`"));
            self.report(diagnostic.hint("it acts on the innermost loop, and takes no label or value"));
        }
        if word == "break" { StatementKind::Break } else { StatementKind::Continue }
    }

    /// C's `float x = 0.0;` is a `var`, and a local `const` is a `let`.
    fn define(&self, mut parts: Parts) -> StatementKind {
        let mutable = parts.optional(Rule::define_word).is_none_or(|word| word.as_str() == "var");
        let (name, ty) = self.binding(&mut parts);
        StatementKind::Define { name, mutable, ty, value: parts.next().map(|value| self.expression(value)) }
    }

    /// An assignment, an increment or a call.
    pub(super) fn simple(&self, pair: Pair) -> Statement {
        let start = self.span(&pair);
        let mut parts = Parts::of(pair);
        let before = parts.optional(Rule::increment);
        let target = self.expression(parts.first());
        let Some(sign) = before.or_else(|| parts.next()) else {
            return Statement { span: target.span, kind: StatementKind::Expression(target) };
        };
        let one = || Expr { kind: ExprKind::Number(Number::Whole(1)), span: self.span(&sign), depth: 0 };
        let value = parts.next().map_or_else(one, |value| self.expression(value));
        let span = Span { end: value.span.end.max(target.span.end), ..start };
        // Without its last character, `+=` or `++` is the operator, and `=` is nothing.
        let operator = Binary::from_symbol(&sign.as_str()[..sign.as_str().len() - 1]);
        Statement { kind: StatementKind::Assign { target, operator, value }, span }
    }
}
