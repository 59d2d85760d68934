//! Expressions that the product builds for itself, with no text behind them.

use super::program::{Binary, Builtin, Expr, ExprKind, Link, Program, Reduction, Rows, TableId, TableKind};
use super::types::{Scalar, Type};
use crate::source::Span;
use std::sync::Arc;

impl Expr {
    /// A record's value, or a table's column of whole rows.
    pub fn state(program: &Program, id: TableId) -> Expr {
        let table = &program.tables[id];
        let rows = (!matches!(table.kind, TableKind::Record)).then_some(Rows::Table(id));
        Expr::new(ExprKind::State(id), table.ty.clone(), rows, table.span)
    }

    /// A single array of `bits`.
    pub fn words(words: &[u32]) -> Expr {
        Expr::new(ExprKind::Literal(words.to_vec()), Type::raw(words.len()), None, Span::default())
    }

    /// An expression with this one's rows and place.
    pub fn derive(&self, kind: ExprKind, ty: Type) -> Expr {
        Expr::new(kind, ty, self.rows, self.span)
    }

    /// Some of its words, read as `ty`.
    pub fn part(&self, words: impl IntoIterator<Item = usize>, ty: Type) -> Expr {
        let kind = match &*self.kind {
            ExprKind::Words(whole, all) => {
                ExprKind::Words(whole.clone(), words.into_iter().map(|word| all[word]).collect())
            }
            _ => ExprKind::Words(self.clone(), words.into_iter().collect()),
        };
        self.derive(kind, ty)
    }

    /// The reduction of a column to a value of its own type. A single value stays as it is.
    pub fn reduced(self, reduction: Reduction) -> Expr {
        let reduce = || ExprKind::Reduce { reduction, column: self.clone(), filters: Vec::new() };
        if self.rows.is_some() { Expr { rows: None, ..self.derive(reduce(), self.ty.clone()) } } else { self }
    }

    /// Whether one of two single `bool`s holds.
    pub fn or(self, other: Expr) -> Expr {
        self.then(Binary::Or, other, Type::BOOL)
    }

    /// Whether a single vector of `bits` is anything but `words`.
    pub fn differs_from(self, words: &[u32]) -> Expr {
        let other = Expr { ty: self.ty.clone(), ..Expr::words(words) };
        let components = self.then(Binary::NotEqual, other, Type::Vector(Scalar::Bool, words.len()));
        components.derive(ExprKind::Builtin(Builtin::AnyComponent, vec![(0, components.clone())]), Type::BOOL)
    }

    fn then(self, operator: Binary, operand: Expr, ty: Type) -> Expr {
        let link = Link { operator, operand, ty: ty.clone(), span: self.span };
        self.derive(ExprKind::Chain(self.clone(), vec![link]), ty)
    }
}

impl Type {
    /// Words with no meaning.
    pub fn raw(words: usize) -> Type {
        Type::Array(Arc::new(Type::Scalar(Scalar::Bits)), words)
    }
}
