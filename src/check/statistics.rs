//! The functions of a whole column that take more than one look at it: statistics, and `search`.

use super::checker::{Checker, Outcome, error};
use super::columns::wrong_column;
use super::construct::convert;
use super::expression::mismatch;
use super::library::broadcast;
use super::program::{Expr, ExprKind, Statistic};
use super::types::{Scalar, Type};
use crate::source::Span;
use crate::syntax::tree;

impl Checker {
    /// `argument` is the `ddof` or the `q`.
    pub(super) fn statistic(
        &mut self,
        statistic: Statistic,
        name: &str,
        column: Expr,
        argument: Option<&tree::Expr>,
        span: Span,
    ) -> Outcome<Expr> {
        let rows = self.column_rows(&column, name)?;
        let scalar = match column.ty.component() {
            None => return Err(wrong_column(name, "numbers", &column).hint("pick one field, as in `t.x`")),
            Some(Scalar::Bool) => {
                return Err(wrong_column(name, "numbers", &column).hint("`integer(...)` turns a `bool` into 0 or 1"));
            }
            Some(scalar) if scalar.is_floating() => scalar,
            Some(_) => Scalar::Double,
        };
        let argument = argument.map(|syntax| match statistic {
            Statistic::Quantile => self.share_of_rows(syntax),
            _ => self.typed(syntax, &Type::INTEGER),
        });
        let argument = argument.transpose()?;
        let ty = Type::with_components(scalar, broadcast(name, [&column].into_iter().chain(&argument))?);
        let (filters, result_rows) = (self.filters_over(rows, span)?, argument.as_ref().and_then(|value| value.rows));
        Ok(Expr::new(ExprKind::Statistic { statistic, column, argument, filters }, ty, result_rows, span))
    }

    /// The `q` of a quantile, as a `double`, so that a literal such as 0.1 keeps all its digits.
    fn share_of_rows(&mut self, syntax: &tree::Expr) -> Outcome<Expr> {
        let share = self.expression(syntax, Some(&Type::Scalar(Scalar::Double)))?;
        if !share.ty.component().is_some_and(Scalar::is_floating) {
            return Err(error(share.span, format!("`q` must be a `float` or a `double`, not `{}`", share.ty))
                .hint("it is a fraction from 0 to 1, so the 90th percentile has `q = 0.9`"));
        }
        convert(share, Scalar::Double, syntax.span)
    }

    pub(super) fn search(&mut self, column: Expr, syntax: &tree::Expr, span: Span) -> Outcome<Expr> {
        self.column_rows(&column, "search")?;
        self.check_handed_over(&column)?;
        if !matches!(column.ty, Type::Scalar(scalar) if scalar != Scalar::Bool) {
            return Err(wrong_column("search", "scalar numbers", &column));
        }
        let sought = self.expression(syntax, Some(&column.ty))?;
        if sought.ty.component() != Some(column.scalar()) {
            return Err(mismatch(syntax, &sought.ty, &Type::with_components(column.scalar(), sought.ty.components())));
        }
        let (ty, rows) = (Type::with_components(Scalar::Integer, sought.ty.components()), sought.rows);
        Ok(Expr::new(ExprKind::Search(column, sought), ty, rows, span))
    }
}
