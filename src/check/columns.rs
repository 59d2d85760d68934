//! Which table each column belongs to, and the functions of whole columns: reductions, `where` and lattices.

use super::advice::counted;
use super::checker::{Checker, Failure, Outcome, error};
use super::program::{Binary, Builtin, Expr, ExprKind, Link, Reduction, Rows};
use super::state::Form;
use super::types::{Scalar, Type};
use crate::source::Span;
use crate::syntax::tree;

/// A `where` around the expression being checked.
#[derive(Clone)]
pub(super) struct Filter {
    condition: Expr,
    /// Whether it limits reductions. If not, it picks the rows that a statement assigns to, and only watches them.
    limits: bool,
    /// Whether a reduction has been seen that is over its table, or that a caller could make so.
    pub reduced: bool,
    /// A reduction over its table that has no `where` of its own.
    pub bare: Option<Span>,
    /// The latest reduction that it limits, if it draws.
    latest: Option<Span>,
}

impl Checker {
    /// The table of an expression that combines two others row by row.
    pub(super) fn join(&mut self, left: (Option<Rows>, Span), right: (Option<Rows>, Span)) -> Outcome<Option<Rows>> {
        let (Some(first), Some(second)) = (left.0, right.0) else { return Ok(left.0.or(right.0)) };
        self.share(first, second, right.1).map_err(|[first, second]| {
            error(right.1, format!("a column of `{first}` cannot be combined with a column of `{second}`"))
                .label(left.1, format!("this has a value for each row of `{first}`"))
                .hint("reduce one of them, as in `sum(...)`, or pick its rows by index, as in `t.x[i]`")
        })?;
        Ok(Some(if let Rows::Table(_) = second { second } else { first }))
    }

    pub(super) fn common_rows<'a>(&mut self, values: impl IntoIterator<Item = &'a Expr>) -> Outcome<Option<Rows>> {
        let mut common = (None, Span::default());
        for value in values.into_iter().filter(|value| value.rows.is_some()) {
            common = (self.join(common, (value.rows, value.span))?, value.span);
        }
        Ok(common.0)
    }

    /// Requires two columns to be of one table, or gives the names of their different tables. For a parameter, the
    /// requirement is kept for callers to check.
    pub(super) fn share(&mut self, first: Rows, second: Rows, span: Span) -> Result<(), [String; 2]> {
        match (self.representative(first), self.representative(second)) {
            (first, second) if first == second => {}
            (parameter @ Rows::Parameter(_), other) | (other, parameter @ Rows::Parameter(_)) => {
                self.body.shared.push((parameter, other, span));
            }
            (first, second) => return Err([self.rows_name(first), self.rows_name(second)]),
        }
        Ok(())
    }

    /// One name for all the columns that are so far required to share a table. Each entry of `shared` leads from a
    /// parameter to something that was a representative at the time, so one pass finds it.
    fn representative(&self, rows: Rows) -> Rows {
        self.body.shared.iter().fold(rows, |rows, (from, to, _)| if rows == *from { *to } else { rows })
    }

    pub(super) fn same_table(&self, first: Option<Rows>, second: Option<Rows>) -> bool {
        first.zip(second).is_some_and(|(first, second)| self.representative(first) == self.representative(second))
    }

    pub(super) fn rows_name(&self, rows: Rows) -> String {
        match rows {
            Rows::Table(id) => self.tables[id].name.text.clone(),
            Rows::Parameter(id) => self.body.locals.all[id].name.text.clone(),
        }
    }

    /// `None` unless these are the cells of a lattice.
    pub(super) fn dimensions(&self, rows: Rows) -> Option<usize> {
        let form = match rows {
            Rows::Table(id) => self.known_state_type(id).form,
            Rows::Parameter(id) => self.body.signature.as_ref()?.parameters[id].form,
        };
        if let Form::Lattice(dimensions) = form { Some(dimensions) } else { None }
    }

    /// "a single `float`", or "a column of `float` from `drops`".
    pub(super) fn described(&self, value: &Expr) -> String {
        match value.rows {
            Some(rows) => format!("a column of `{}` from `{}`", value.ty, self.rows_name(rows)),
            None => format!("a single `{}`", value.ty),
        }
    }

    /// Refuses a column in a place described as `what`.
    pub(super) fn single(&self, value: Expr, what: &str) -> Outcome<Expr> {
        let hint = if value.ty == Type::BOOL {
            "reduce it with `any(...)` or `all(...)`; to act row by row, use `where` or `?:`"
        } else if value.ty.component() == Some(Scalar::Bool) {
            "combine its components and then its rows, as in `all(all(...))`"
        } else {
            "reduce it, as in `sum(...)`, or pick one row, as in `t.x[0]`"
        };
        self.single_or(value, what, hint)
    }

    pub(super) fn single_or(&self, value: Expr, what: &str, hint: &str) -> Outcome<Expr> {
        let Some(rows) = value.rows else { return Ok(value) };
        let message = format!("{what} must be a single value, but this is a column of `{}`", self.rows_name(rows));
        Err(error(value.span, message).hint(hint))
    }

    /// The table of something that `function` needs to be a column.
    pub(super) fn column_rows(&self, value: &Expr, function: &str) -> Outcome<Rows> {
        value.rows.ok_or_else(|| {
            let hint = match value.ty {
                Type::Vector(..) => "it works over a table's rows; combine a vector's components as `v.x + v.y`",
                Type::Array(..) => "it works over a table's rows; go through an array with `for (i in 0..n)`",
                _ => "a column has a value for each row of a table, as `t.x` does",
            };
            error(value.span, format!("`{function}` needs a column, but this is {}", self.described(value))).hint(hint)
        })
    }

    /// Checks `value` with a `where` around it, and reports what that saw.
    pub(super) fn filtered<T>(
        &mut self,
        condition: &Expr,
        limits: bool,
        check: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<(T, Filter)> {
        self.body.filters.push(Filter {
            condition: condition.clone(),
            limits,
            reduced: false,
            bare: None,
            latest: None,
        });
        let outcome = check(self);
        let filter = self.body.filters.pop().expect("pushed above");
        Ok((outcome?, filter))
    }

    /// `value where condition`, which limits each reduction in `value`.
    pub(super) fn limited(&mut self, value: &tree::Expr, condition: Expr, need: Option<&Type>) -> Outcome<Expr> {
        // A draw is made for each row of the reduction, so it need not be a column.
        if condition.rows.is_none() && !self.body.draws.any_within(condition.span) {
            return Err(error(
                condition.span,
                "the condition of this `where` must be a column, but it is a single value",
            )
            .hint("for one condition, use `if` or `?:`"));
        }
        match self.filtered(&condition, true, |checker| checker.expression(value, need))? {
            (value, Filter { reduced: true, .. }) => Ok(value),
            _ => Err(error(condition.span, "this `where` has no reduction to limit")
                .label(value.span, "there is no reduction here")
                .hint("write `sum(t.x) where t.ok` to limit a reduction, or `t.x = value where t.ok;` to assign to some rows")),
        }
    }

    /// The condition of a `where` that would limit a reduction of this column.
    pub(super) fn limit_on(&self, column: &Expr) -> Option<&Expr> {
        let limits = |filter: &&Filter| {
            filter.limits && (filter.condition.rows.is_none() || self.same_table(filter.condition.rows, column.rows))
        };
        self.body.filters.iter().find(limits).map(|filter| &filter.condition)
    }

    /// A `where` cannot reach into a function, so it may not seem to.
    pub(super) fn check_handed_over(&self, column: &Expr) -> Outcome<()> {
        match self.limit_on(column) {
            Some(condition) => Err(error(
                column.span,
                "`where` cannot limit a column that is handed to a `table<>` parameter",
            )
            .label(condition.span, "the function would see every row, not just these")
            .hint(
                "pass the condition as another `table<bool>` and use `where` inside, or put the call in a `let` first",
            )),
            None => Ok(()),
        }
    }

    pub(super) fn reduce(&mut self, reduction: Reduction, name: &str, column: Expr, span: Span) -> Outcome<Expr> {
        if let (Reduction::Any | Reduction::All, Type::Vector(Scalar::Bool, _)) = (reduction, &column.ty) {
            let builtin = if reduction == Reduction::Any { Builtin::AnyComponent } else { Builtin::AllComponents };
            let rows = column.rows;
            return Ok(Expr::new(ExprKind::Builtin(builtin, vec![(0, column)]), Type::BOOL, rows, span));
        }
        let rows = self.column_rows(&column, name)?;
        let ty = reduced_type(reduction, name, &column)?;
        self.uses_argmin |= matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        let filters = self.filters_over(rows, span)?;
        if reduction == Reduction::Count && column.ty == Type::BOOL && filters.is_empty() {
            return Err(error(span, "`count` counts every row, whether it is true or false")
                .hint("to count the rows where a condition holds, write `count(t) where condition`"));
        }
        Ok(Expr::new(ExprKind::Reduce { reduction, column, filters }, ty, None, span))
    }

    /// The conditions that limit a reduction over `rows`, outermost first.
    pub(super) fn filters_over(&mut self, rows: Rows, span: Span) -> Outcome<Vec<Expr>> {
        let limiting = self.body.filters.iter().filter(|filter| filter.limits);
        let conditions: Vec<Expr> = limiting.map(|filter| filter.condition.clone()).collect();
        for condition in &conditions {
            let Some(other) = condition.rows else { continue };
            self.share(rows, other, condition.span).map_err(|[reduced, filtered]| {
                error(condition.span, format!("this `where` is a column of `{filtered}`, but it limits a reduction over `{reduced}`"))
                    .label(span, format!("this is over `{reduced}`"))
                    .hint("`where` limits every reduction before it; bound it with parentheses, as in `(sum(t.x) where t.ok)`")
            })?;
        }
        for place in 0..self.body.filters.len() {
            let filter = &mut self.body.filters[place];
            if filter.limits && self.body.draws.any_within(filter.condition.span) {
                if let Some(inner) = filter.latest.replace(span).filter(|inner| span.start < inner.start) {
                    return Err(error(
                        filter.condition.span,
                        "this `where` would draw again for a reduction within another",
                    )
                    .label(inner, "this one")
                    .hint("choose the rows once, as in `let chosen = random.chance(\"name\", p, who = row(t));`"));
                }
                filter.reduced = true;
            }
            let Some(other) = filter.condition.rows else { continue };
            let same = self.same_table(Some(rows), Some(other));
            let filter = &mut self.body.filters[place];
            filter.reduced |= same || matches!((rows, other), (Rows::Parameter(_), _) | (_, Rows::Parameter(_)));
            filter.bare = filter.bare.or((same && conditions.is_empty()).then_some(span));
        }
        Ok(conditions)
    }

    pub(super) fn prefix(&self, column: Expr, span: Span) -> Outcome<Expr> {
        let rows = self.column_rows(&column, "prefix")?;
        let ty = column.ty.clone();
        if !matches!(ty, Type::Scalar(scalar) if !matches!(scalar, Scalar::Bool | Scalar::Bits)) {
            let hint = matches!(ty, Type::Scalar(_)).then_some("convert it with `integer(...)` or `long(...)`");
            return Err(wrong_column("prefix", "`integer`, `long` or floating scalars", &column).maybe_hint(hint));
        }
        Ok(Expr::new(ExprKind::Prefix(column), ty, Some(rows), span))
    }

    /// The lattice of something that `function` needs to be a lattice's column, and the type of its coordinates.
    pub(super) fn lattice_of(&self, value: &Expr, function: &str) -> Outcome<(Rows, Type)> {
        let lattice =
            value.rows.and_then(|rows| Some((rows, Type::with_components(Scalar::Integer, self.dimensions(rows)?))));
        lattice.ok_or_else(|| {
            let hint = match value.rows {
                Some(Rows::Parameter(_)) => Some("declare the parameter as `lattice<T, D>`"),
                Some(Rows::Table(_)) => Some("a table has `row(t)` and `count(t)`, and `t.x[i]` picks a row"),
                None => None,
            };
            error(value.span, format!("`{function}` needs a lattice, but this is {}", self.described(value)))
                .maybe_hint(hint)
        })
    }

    /// `neighbour(column, offsets)`, with an `integer` for each axis or one vector of them.
    pub(super) fn neighbour(&mut self, column: &tree::Expr, offsets: &[&tree::Expr], span: Span) -> Outcome<Expr> {
        let column = self.expression(column, None)?;
        let (rows, ty) = self.lattice_of(&column, "neighbour")?;
        let miscounted = || {
            let needed = counted(ty.components(), "offset");
            error(span, format!("`neighbour` needs {needed} on this lattice, but has {}", offsets.len()))
                .hint("give one for each axis")
        };
        let offset = match offsets {
            [only] => match self.index(only, Some(ty.components()))? {
                offset if offset.ty == ty => offset,
                _ => return Err(miscounted()),
            },
            _ if offsets.len() == ty.components() => {
                let parts = self.each(offsets, |checker, offset| checker.index(offset, None))?;
                self.in_sequence(ty.clone(), parts, span)?
            }
            _ => return Err(miscounted()),
        };
        let joined = self.join((Some(rows), column.span), (offset.rows, offset.span))?;
        let cell = Expr::new(ExprKind::Cell(rows), ty.clone(), Some(rows), span);
        let link = Link { operator: Binary::Add, operand: offset, ty: ty.clone(), span };
        let index = Expr::new(ExprKind::Chain(cell, vec![link]), ty, joined, span);
        let ty = column.ty.clone();
        Ok(Expr::new(ExprKind::Gather(column, index), ty, joined, span))
    }
}

fn reduced_type(reduction: Reduction, name: &str, column: &Expr) -> Outcome<Type> {
    let scalar = column.ty.component();
    let numeric = scalar.is_some_and(|scalar| scalar != Scalar::Bool);
    let (suits, wanted, ty) = match reduction {
        Reduction::Count => return Ok(Type::INTEGER),
        Reduction::Sum | Reduction::Mean | Reduction::Min | Reduction::Max => (numeric, "numbers", column.ty.clone()),
        Reduction::ArgMin | Reduction::ArgMax => {
            (numeric && column.ty.components() == 1, "scalar numbers", Type::INTEGER)
        }
        Reduction::Any | Reduction::All => (column.ty == Type::BOOL, "`bool`", Type::BOOL),
    };
    let hint = match (reduction, scalar) {
        _ if suits => return Ok(ty),
        (_, None) => "pick one field, as in `t.x`",
        (Reduction::Any | Reduction::All, _) => "compare it with something, as in `x != 0`",
        (Reduction::Sum, _) => "to count the rows where it holds, write `count(t) where condition`",
        (_, Some(Scalar::Bool)) => "use `any` or `all`, or convert it with `integer(...)`",
        _ => "pick one component, as in `t.at.x`",
    };
    Err(wrong_column(name, wanted, column).hint(hint))
}

pub(super) fn wrong_column(function: &str, wanted: &str, column: &Expr) -> Failure {
    error(column.span, format!("`{function}` needs a column of {wanted}, not of `{}`", column.ty))
}
