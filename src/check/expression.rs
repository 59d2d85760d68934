//! Gives an expression its type and its table.
//!
//! `need` is the type that an expression's place calls for. It only guides literals and lists; `typed` enforces it.

use super::advice;
use super::checker::{Checker, Failure, Outcome, error};
use super::literal::{self, Flexible};
use super::names::Value;
use super::program::{Binary, Expr, ExprKind, Item, Rows};
use super::random::draw_advice;
use super::state::Form;
use super::types::{Scalar, Type};
use crate::source::Span;
use crate::syntax::tree::{self, Name, Path};

impl Checker {
    pub(super) fn expression(&mut self, syntax: &tree::Expr, need: Option<&Type>) -> Outcome<Expr> {
        let span = syntax.span;
        if self.is_setting
            && let Some(value) = need.and_then(|need| self.printed_value(syntax, need))
        {
            return value;
        }
        if let Some((number, negative)) = literal::signed_number(syntax) {
            return literal::number(number, negative, need, span);
        }
        self.descend(span, |checker| match &syntax.kind {
            tree::ExprKind::Number(_) => unreachable!("a number is a signed number"),
            tree::ExprKind::Length(..) => Err(error(span, "a unit is allowed only in a lattice's `spacing`")
                .hint("version 1 has no other units; write the plain number, and use `spacing(g)` for metres")),
            tree::ExprKind::Bool(value) => Ok(literal::word(u32::from(*value), Type::BOOL, span)),
            tree::ExprKind::String(_) => Err(error(span, "a string is not a value")
                .hint("strings exist only at compile time; `fnv1a(\"text\")` turns one into `bits`")),
            tree::ExprKind::Path(path) => checker.path(path, need),
            tree::ExprKind::Group(inner) => checker.expression(inner, need),
            tree::ExprKind::List(items) => match need {
                Some(ty) => checker.list(ty, items, span),
                None => Err(error(span, "nothing here says what type this list has")
                    .hint("put the type in front, as in `vector<float, 2> { 1.0, 2.0 }`")),
            },
            tree::ExprKind::Call(callee, items) => checker.call(callee, items, span),
            tree::ExprKind::Build(ty, items) => checker.resolve_type(ty).and_then(|ty| checker.list(&ty, items, span)),
            tree::ExprKind::Member(whole, name) => {
                checker.expression(whole, None).and_then(|whole| checker.member(whole, name))
            }
            tree::ExprKind::Index(whole, index) => checker.indexed(whole, index, span),
            tree::ExprKind::Sign(sign, operand) => checker.signed(*sign, operand, need, span),
            tree::ExprKind::Chain(first, links) => checker.chain(first, links, need),
            tree::ExprKind::Choose(parts) => checker.choice(parts, need, span),
            tree::ExprKind::Where(value, filter) => {
                checker.typed(filter, &Type::BOOL).and_then(|filter| checker.limited(value, filter, need))
            }
        })
    }

    /// An expression that must have this type.
    pub(super) fn typed(&mut self, syntax: &tree::Expr, ty: &Type) -> Outcome<Expr> {
        let value = self.expression(syntax, Some(ty))?;
        if value.ty == *ty { Ok(value) } else { Err(mismatch(syntax, &value.ty, ty)) }
    }

    /// As [`Checker::typed`], for a place, described as `what`, that cannot take a column.
    pub(super) fn single_typed(&mut self, syntax: &tree::Expr, ty: &Type, what: &str) -> Outcome<Expr> {
        let value = self.typed(syntax, ty)?;
        self.single(value, what)
    }

    /// Checks expressions that should agree. Those with a type of their own go first, and the literals follow them.
    pub(super) fn agreeing(&mut self, all: &[&tree::Expr], need: Option<&Type>) -> Outcome<Vec<Expr>> {
        let flexible: Vec<_> = all.iter().map(|syntax| Flexible::of(syntax)).collect();
        let fixed = self.each(all.iter().zip(&flexible), |checker, (syntax, flexible)| {
            flexible.is_none().then(|| checker.expression(syntax, need)).transpose()
        })?;
        let widest = fixed.iter().flatten().map(|value| &value.ty).max_by_key(|ty| ty.components()).cloned();
        let decimal = flexible.contains(&Some(Flexible::Decimal));
        let usable = need.filter(|need| !decimal || need.component().is_some_and(Scalar::is_floating));
        let need = widest.or(usable.cloned()).or(decimal.then_some(Type::FLOAT));
        self.each(all.iter().zip(fixed), |checker, (syntax, value)| {
            value.map_or_else(|| checker.expression(syntax, need.as_ref()), Ok)
        })
    }

    fn path(&mut self, path: &Path, need: Option<&Type>) -> Outcome<Expr> {
        if let Some(instance) = self.scope().instance.filter(|_| path.is(&["N"])) {
            return Ok(literal::integer(instance.length as i32, path.span()));
        }
        let (value, fields) = self.find_value(path)?;
        let span = path.0[0].span.to(path.0[path.0.len() - fields.len() - 1].span);
        let whole = match value {
            Value::Pi => literal::pi(need, span)?,
            Value::Local(id) => {
                let (ty, rows) = self.body.locals.all[id].shape()?;
                self.use_local(id, rows, span)?;
                Expr::new(ExprKind::Local(id), ty, rows, span)
            }
            // A program's list of constants does not have the library's, so each use of one is its value.
            Value::Item(Item::Constant(id)) if self.is_stdlib => self.constant(id, span)?.value,
            Value::Item(Item::Constant(id)) => {
                Expr::new(ExprKind::Constant(id), self.constant(id, span)?.value.ty, None, span)
            }
            Value::Item(Item::Table(id)) => {
                let state = self.state_type(id, span)?;
                Expr::new(ExprKind::State(id), state.row, (state.form != Form::Record).then_some(Rows::Table(id)), span)
            }
        };
        fields.iter().try_fold(whole, |whole, name| self.member(whole, name))
    }

    fn member(&self, whole: Expr, name: &Name) -> Outcome<Expr> {
        let hint = || whole.rows.and_then(|_| advice::translated(&name.text, advice::FIELDS));
        let Part { ty, words, .. } = self.part(&whole.ty, name).map_err(|failure| failure.maybe_hint(hint()))?;
        let (rows, span) = (whole.rows, whole.span.to(name.span));
        Ok(Expr::new(ExprKind::Words(whole, words), ty, rows, span))
    }

    /// The field, component or swizzle of a type that `.name` picks.
    pub(super) fn part(&self, whole: &Type, name: &Name) -> Outcome<Part> {
        match whole {
            Type::Struct(declared) => {
                let field = &declared.fields[self.field_place(declared, name)?];
                let words = (field.offset..field.offset + field.ty.words()).collect();
                Ok(Part { ty: field.ty.clone(), words, host: field.host })
            }
            Type::Vector(scalar, length) => {
                let places = |letters: &str| name.text.chars().map(|letter| letters[..*length].find(letter)).collect();
                let picked: Option<Vec<usize>> = Option::or(places("xyzw"), places("rgba"));
                let picked = picked.filter(|picked| picked.len() <= 4).ok_or_else(|| {
                    error(name.span, format!("`{whole}` has no component `{}`", name.text)).hint(format!(
                        "pick up to four of {}",
                        advice::listed("xyzw"[..*length].chars().map(String::from))
                    ))
                })?;
                let words = picked.iter().flat_map(|place| place * scalar.words()..(place + 1) * scalar.words());
                Ok(Part { ty: Type::with_components(*scalar, picked.len()), words: words.collect(), host: false })
            }
            _ => Err(error(name.span, format!("`{whole}` has no field `{}`", name.text))),
        }
    }

    fn indexed(&mut self, whole: &tree::Expr, index: &tree::Expr, span: Span) -> Outcome<Expr> {
        let whole = self.expression(whole, None)?;
        if let Some(rows) = whole.rows {
            let index = self.row_index(rows, index)?;
            let (ty, rows) = (whole.ty.clone(), index.rows);
            return Ok(Expr::new(ExprKind::Gather(whole, index), ty, rows, span));
        }
        let (ty, _) = element_of(&whole.ty, whole.span)?;
        let index = self.index(index, None)?;
        let rows = index.rows;
        Ok(Expr::new(ExprKind::Element(whole, index), ty, rows, span))
    }

    /// A row's number, or a cell's coordinates.
    pub(super) fn row_index(&mut self, rows: Rows, syntax: &tree::Expr) -> Outcome<Expr> {
        self.index(syntax, self.dimensions(rows))
    }

    /// An `integer`, or a vector of them if there are `dimensions`. As in C, any whole type will do.
    pub(super) fn index(&mut self, syntax: &tree::Expr, dimensions: Option<usize>) -> Outcome<Expr> {
        let wanted = Type::with_components(Scalar::Integer, dimensions.unwrap_or(1));
        let index = self.expression(syntax, Some(&wanted))?;
        match index.ty {
            _ if index.ty == wanted || index.ty == Type::INTEGER => Ok(index),
            Type::Scalar(scalar) if scalar.is_whole() => super::construct::convert(index, Scalar::Integer, syntax.span),
            Type::Scalar(Scalar::Bool) if index.rows.is_some() => {
                Err(error(syntax.span, "expected `integer`, found `bool`")
                    .hint("an index is not a mask; write `t.x = value where condition;` or `sum(t.x) where condition`"))
            }
            Type::Scalar(_) => Err(mismatch(syntax, &index.ty, &Type::INTEGER)),
            _ => Err(mismatch(syntax, &index.ty, &wanted)),
        }
    }

    fn choice(&mut self, [condition, yes, no]: &[tree::Expr; 3], need: Option<&Type>, span: Span) -> Outcome<Expr> {
        let condition = self.typed(condition, &Type::BOOL)?;
        let arms = self.agreeing(&[yes, no], need)?;
        let (yes, no) = (&arms[0], &arms[1]);
        if yes.ty != no.ty {
            return Err(error(no.span, format!("the arms of `?:` have different types, `{}` and `{}`", yes.ty, no.ty))
                .label(yes.span, format!("this is `{}`", yes.ty))
                .maybe_hint(advice::for_conversion(&no.ty, &yes.ty)));
        }
        let rows = self.common_rows([&condition, yes, no])?;
        Ok(Expr::new(ExprKind::Choose(condition, yes.clone(), no.clone()), yes.ty.clone(), rows, span))
    }
}

/// Some of the words of a value.
pub(super) struct Part {
    pub ty: Type,
    pub words: Vec<usize>,
    pub host: bool,
}

/// The type of the elements of an array or a vector, and how many there are.
pub(super) fn element_of(whole: &Type, span: Span) -> Outcome<(Type, usize)> {
    match whole {
        Type::Array(element, length) => Ok((Type::clone(element), *length)),
        Type::Vector(scalar, length) => Ok((Type::Scalar(*scalar), *length)),
        _ => Err(error(span, format!("a single `{whole}` cannot be indexed"))
            .hint("`[...]` picks a row of a column, or an element of an array or a vector")),
    }
}

/// The text of an expression that must be a string.
pub(super) fn string(syntax: &tree::Expr) -> Outcome<&str> {
    match &syntax.ungrouped().kind {
        tree::ExprKind::String(text) => Ok(text),
        _ => Err(error(syntax.span, "expected a string, in double quotes")),
    }
}

/// The error for an expression of the wrong type.
pub(super) fn mismatch(syntax: &tree::Expr, found: &Type, wanted: &Type) -> Failure {
    let failure = error(syntax.span, format!("expected `{wanted}`, found `{found}`"));
    let hint = literal_advice(syntax, found, wanted).or_else(|| draw_advice(syntax, found, wanted));
    failure.maybe_hint(hint.or_else(|| advice::for_conversion(found, wanted)))
}

/// Why an expression of literals did not take the type wanted.
pub(super) fn literal_advice(syntax: &tree::Expr, found: &Type, wanted: &Type) -> Option<String> {
    let (found, wanted) = (found.component()?, wanted.component().filter(|wanted| *wanted != Scalar::Bool)?);
    let name = wanted.name();
    match &syntax.ungrouped().kind {
        _ if found == wanted => None,
        _ if literal::signed_number(syntax).is_some() => Some(if found.is_floating() && wanted.is_whole() {
            "a number with a point or an exponent is never whole; write its digits alone".to_owned()
        } else {
            format!("this number does not fit in `{name}`; `{name}(...)` converts it anyway")
        }),
        tree::ExprKind::Chain(first, links) if found == Scalar::Integer => {
            let whole = |operand| Flexible::of(operand) == Some(Flexible::Whole);
            (whole(first) && whole(&links[0].1)).then(|| match links[0].0 {
                Binary::Divide if wanted.is_floating() => WHOLE_DIVISION.to_owned(),
                _ => format!("an operation on two whole numbers gives an `integer`; write the first as `{name}(...)`"),
            })
        }
        _ => None,
    }
}

pub(super) const WHOLE_DIVISION: &str =
    "dividing two whole numbers gives an `integer`, with no remainder; for a fraction, write as in `4.0 / 9.0`";
