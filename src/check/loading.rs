//! Checks what is read by the expressions that are worked out before a program runs.

use super::checker::{Checker, Failure, Outcome, REPORTED, error};
use super::program::{Access, Call, Callee, Expr, ExprKind, Reduction, Rows, Statement, StatementKind, TableId};
use super::state::Form;
use super::types::Type;
use crate::source::Span;
use rustc_hash::FxHashSet;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    Constant,
    /// A value given by the host.
    Setting,
    /// A size or an initial value, which may read `host` records and the sizes of tables.
    Initialiser,
}

impl Checker {
    /// Checks that `values`, and the functions they call, read no more than they may, and works out those tables first.
    pub(super) fn check_reads<'a>(
        &mut self,
        values: impl IntoIterator<Item = &'a Expr>,
        reader: Reader,
    ) -> Outcome<()> {
        let mut search = Search { checker: self, pending: Vec::new(), seen: FxHashSet::default(), reads: Vec::new() };
        let mut needed = Vec::new();
        for value in values {
            search.run(value)?;
            for (table, span) in search.reads.drain(..) {
                match table.filter(|_| reader == Reader::Initialiser) {
                    Some(table) => needed.push((table, span)),
                    None => return Err(forbidden(reader, value.span, span)),
                }
            }
        }
        needed.into_iter().try_for_each(|(table, span)| self.table(table, span).map(drop))
    }
}

fn forbidden(reader: Reader, value: Span, read: Span) -> Failure {
    let (message, hint) = match reader {
        Reader::Constant => ("a constant cannot read state", "make it a function, or a record with an initial value"),
        Reader::Setting => ("a setting's value cannot read state", "give a number, or an expression of constants"),
        Reader::Initialiser => (
            "a size or an initial value cannot read state that is not `host`",
            "it may use constants, `host` records, and `count` or `size` of a table; do the rest in `void init()`",
        ),
    };
    if read.source == value.source && value.start <= read.start && read.end <= value.end {
        error(read, message).hint(hint)
    } else {
        error(value, message).label(read, "it is read here").hint(hint)
    }
}

/// Visits each expression that a value leads to, once.
struct Search<'a> {
    checker: &'a Checker,
    pending: Vec<Expr>,
    /// The addresses of the shared expressions and the functions visited.
    seen: FxHashSet<usize>,
    /// Each read of state, with its table if it is known at load.
    reads: Vec<(Option<TableId>, Span)>,
}

impl Search<'_> {
    fn run(&mut self, value: &Expr) -> Outcome<()> {
        self.pending.push(value.clone());
        while let Some(value) = self.pending.pop() {
            // The tree holds one reference and `value` another, so more means that it is shared.
            if Arc::strong_count(&value.kind) <= 2 || self.seen.insert(Arc::as_ptr(&value.kind) as usize) {
                self.visit(&value)?;
            }
        }
        Ok(())
    }

    fn push<'a>(&mut self, values: impl IntoIterator<Item = &'a Expr>) {
        self.pending.extend(values.into_iter().cloned());
    }

    fn visit(&mut self, value: &Expr) -> Outcome<()> {
        if let Some((table, words)) = stored(value) {
            let state = self.checker.known_state_type(table);
            let host = state.host || words.iter().all(|&word| is_host(&state.row, word));
            self.reads.push(((host && state.form == Form::Record).then_some(table), value.span));
            return Ok(());
        }
        match value.kind.as_ref() {
            ExprKind::Size(Rows::Table(table)) | ExprKind::Spacing(Rows::Table(table)) => {
                self.reads.push((Some(*table), value.span))
            }
            ExprKind::Row(_)
            | ExprKind::Cell(_)
            | ExprKind::Size(_)
            | ExprKind::Spacing(_)
            | ExprKind::Step
            | ExprKind::Seed => {
                self.reads.push((None, value.span));
            }
            ExprKind::Reduce { reduction: Reduction::Count, column, filters } if filters.is_empty() => {
                match stored(column) {
                    Some((table, _)) => self.reads.push((Some(table), value.span)),
                    None => self.push([column]),
                }
            }
            kind => {
                if let ExprKind::Call(call) = kind {
                    self.function(call)?;
                }
                kind.operands(&mut |operand| self.push([operand]));
            }
        }
        Ok(())
    }

    fn function(&mut self, call: &Call) -> Outcome<()> {
        let Callee::Own(id) = call.callee else { return Ok(()) };
        let checked = self.checker.functions[id].done().ok_or(REPORTED)?;
        if self.seen.insert(Arc::as_ptr(checked) as usize) {
            self.block(&checked.function.body);
        }
        Ok(())
    }

    /// The statements of a function, which writes only its own `var`s.
    fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Define(_, value) | StatementKind::Assert { condition: value, .. } => self.push([value]),
                StatementKind::Return(value) => self.push(value),
                StatementKind::Assign(assign) => {
                    self.push(assign.path.iter().filter_map(Access::index).chain([&assign.value]))
                }
                StatementKind::If(arms, otherwise) => {
                    self.push(arms.iter().map(|(condition, _)| condition));
                    arms.iter().map(|(_, body)| body).chain([otherwise]).for_each(|body| self.block(body));
                }
                StatementKind::For { start, end, body, .. } => {
                    self.push([start, end]);
                    self.block(body);
                }
                StatementKind::While(condition, body) => {
                    self.push([condition]);
                    self.block(body);
                }
                StatementKind::Block(body) => self.block(body),
                _ => {}
            }
        }
    }
}

/// The table and the words of its row, if an expression is just state or a part of it.
pub(super) fn stored(value: &Expr) -> Option<(TableId, Vec<usize>)> {
    match value.kind.as_ref() {
        ExprKind::State(table) => Some((*table, (0..value.ty.words()).collect())),
        ExprKind::Words(whole, words) => {
            stored(whole).map(|(table, all)| (table, words.iter().map(|&word| all[word]).collect()))
        }
        _ => None,
    }
}

/// Whether one word of a value lies in a `host` field.
pub(crate) fn is_host(ty: &Type, word: usize) -> bool {
    match ty {
        Type::Scalar(_) | Type::Vector(..) => false,
        Type::Array(element, _) => is_host(element, word % element.words()),
        Type::Struct(declared) => {
            let field = &declared.fields[declared.fields.partition_point(|field| field.offset <= word) - 1];
            field.host || is_host(&field.ty, word - field.offset)
        }
    }
}
