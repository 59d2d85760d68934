//! Checks assignments: what may be written, and how an index and a `where` are read.

use super::checker::{Checker, Failure, Outcome, error};
use super::expression::{element_of, literal_advice, mismatch};
use super::loading::is_host;
use super::names::{Role, Value};
use super::operators::operate;
use super::program::{Access, Assign, Binary, Expr, Item, LocalId, Rows, TableId, Target};
use super::random::draw_advice;
use super::state::Form;
use super::types::Type;
use crate::source::Span;
use crate::syntax::tree::{self, ExprKind, Name};

/// Who assigns, which decides what may be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writer {
    /// Anything but `host` state.
    Program,
    /// Only `host` state.
    Setting,
    /// Any state.
    Debugger,
}

/// The left side of an assignment. Its target is never a scatter, and a row's index may still be a column.
struct Place {
    target: Target,
    path: Vec<Access>,
    ty: Type,
    /// Whether it lies within a `host` record or field.
    host: bool,
    span: Span,
}

impl Checker {
    pub(super) fn assignment(
        &mut self,
        target: &tree::Expr,
        operator: Option<Binary>,
        value: &tree::Expr,
        writer: Writer,
    ) -> Outcome<Assign> {
        let place = Place { span: target.span, ..self.place(target)? };
        self.check_writer(&place, writer)?;
        let (value, filter) = match &value.kind {
            ExprKind::Where(value, filter) => self.filtered_value(&place, operator, value, filter)?,
            _ => (self.assigned_value(&place, operator, value)?, None),
        };
        let value = place.accept(operator, value)?;
        let target = match place.target {
            Target::Column(table) => {
                for part in [&value].into_iter().chain(&filter) {
                    self.join((Some(Rows::Table(table)), place.span), (part.rows, part.span))?;
                }
                place.target
            }
            Target::Row(table, ref index) => match self.common_rows([index, &value].into_iter().chain(&filter))? {
                Some(rows) => place.scatter(table, index, rows, operator)?,
                None => place.target,
            },
            Target::Local(_) => self.single(value.clone(), "a variable").map(|_| place.target)?,
            _ => self.single(value.clone(), "what is assigned to a record").map(|_| place.target)?,
        };
        Ok(Assign { target, path: place.path, ty: place.ty, operator, value, filter })
    }

    /// The target and the operator of `r.top max= x;`, which the grammar takes for the declaration of a variable `max`.
    pub(super) fn extreme_target(&mut self, ty: &tree::Type, name: &Name) -> Option<(tree::Expr, Binary)> {
        let (tree::TypeKind::Named(path), operator) = (&ty.kind, Binary::from_symbol(&name.text)?) else { return None };
        let is_value = self.find_type(path).is_none() && self.find_value(path).is_ok();
        is_value.then(|| (tree::Expr { kind: ExprKind::Path(path.clone()), span: ty.span, depth: 0 }, operator))
    }

    fn assigned_value<'a>(
        &mut self,
        place: &Place,
        operator: Option<Binary>,
        syntax: &'a tree::Expr,
    ) -> Outcome<Written<'a>> {
        let value = match operator {
            Some(operator) => self.right_operand(operator, &place.ty, syntax)?,
            None => self.expression(syntax, Some(&place.ty))?,
        };
        Ok((value, syntax))
    }

    /// `value where filter`, in which the filter either picks the rows that are written or limits the reductions.
    fn filtered_value<'a>(
        &mut self,
        place: &Place,
        operator: Option<Binary>,
        syntax: &'a tree::Expr,
        filter: &tree::Expr,
    ) -> Outcome<(Written<'a>, Option<Expr>)> {
        let filter = self.typed(filter, &Type::BOOL)?;
        let written_rows = match &place.target {
            Target::Column(table) => Some(Rows::Table(*table)),
            Target::Row(_, index) => index.rows,
            _ => None,
        };
        let may_scatter = matches!(place.target, Target::Row(..)) && scatters(operator);
        let may_pick_rows = written_rows.is_some() || may_scatter && filter.rows.is_some();
        if may_pick_rows {
            let (value, seen) =
                self.filtered(&filter, false, |checker| checker.assigned_value(place, operator, syntax))?;
            let rows = written_rows.or(value.0.rows);
            if self.same_table(rows, filter.rows) || !seen.reduced {
                return match seen.bare {
                    Some(reduction) => Err(ambiguous(reduction, &filter)),
                    None => Ok((value, Some(filter))),
                };
            }
        }
        Ok(((self.limited(syntax, filter, Some(&place.ty))?, syntax), None))
    }

    fn place(&mut self, syntax: &tree::Expr) -> Outcome<Place> {
        match &syntax.kind {
            ExprKind::Group(inner) => self.place(inner),
            ExprKind::Path(path) => {
                let (value, fields) = self.find_value(path)?;
                let whole = self.whole_place(value, syntax.span)?;
                fields.iter().try_fold(whole, |place, name| self.field_of(place, name))
            }
            ExprKind::Member(whole, name) => self.place(whole).and_then(|place| self.field_of(place, name)),
            ExprKind::Index(whole, index) => {
                let mut place = self.place(whole)?;
                if let Target::Column(table) = place.target {
                    place.target = Target::Row(table, self.row_index(Rows::Table(table), index)?);
                    return Ok(place);
                }
                let (ty, length) = element_of(&place.ty, whole.span)?;
                let index = self.index(index, None)?;
                let index = self.single_or(
                    index,
                    "the index of an element assigned",
                    "only a table's rows can be scattered to",
                )?;
                place.path.push(match self.fold(&index).map(|word| word as usize).filter(|known| *known < length) {
                    Some(known) => Access::Words((known * ty.words()..(known + 1) * ty.words()).collect()),
                    None => Access::Element { index, length },
                });
                Ok(Place { ty, ..place })
            }
            _ => Err(error(syntax.span, "this cannot be assigned to")
                .hint("the left side must be a `var` or state, or a part of one")),
        }
    }

    fn whole_place(&mut self, value: Value, span: Span) -> Outcome<Place> {
        let (target, ty, host) = match value {
            Value::Local(id) => (Target::Local(id), self.variable_type(id, span)?, false),
            Value::Item(Item::Table(id)) => {
                self.only_in_procedure("assign to state", span)?;
                let state = self.state_type(id, span)?;
                (
                    if state.form == Form::Record { Target::Record(id) } else { Target::Column(id) },
                    state.row,
                    state.host,
                )
            }
            Value::Item(Item::Constant(_)) | Value::Pi => {
                return Err(error(span, "a constant cannot be assigned to")
                    .hint("without `const` it is state, which can change"));
            }
        };
        Ok(Place { target, path: Vec::new(), ty, host, span })
    }

    fn variable_type(&self, id: LocalId, span: Span) -> Outcome<Type> {
        let local = &self.body.locals.all[id];
        let (ty, rows) = local.shape()?;
        let (role, hint) = match (local.role, rows) {
            (Role::Var, _) => return Ok(ty),
            (Role::Parameter, Some(_)) => {
                ("a parameter", "it is a copy of a column; assign to the table by its own name")
            }
            (Role::Parameter, None) => ("a parameter", "copy it into a `var` first"),
            (Role::Let, Some(_)) => ("a `let`", "it is a copy of a column; assign to the table, or make another `let`"),
            (Role::Let, None) => ("a `let`", "declare it with `var`"),
            (Role::Counter, _) => ("a loop's counter", "use `while` for a loop with uneven steps"),
        };
        Err(error(span, format!("`{}` is {role}, so it cannot be assigned to", local.name.text))
            .label(local.name.span, "declared here")
            .hint(hint))
    }

    fn field_of(&self, mut place: Place, name: &Name) -> Outcome<Place> {
        let part = self.part(&place.ty, name)?;
        let repeats = |(at, word): (usize, &usize)| part.words[..at].contains(word);
        if matches!(place.ty, Type::Vector(..)) && part.words.iter().enumerate().any(repeats) {
            return Err(error(
                name.span,
                format!("`{}` names a component twice, so it cannot be assigned to", name.text),
            ));
        }
        place.path.push(Access::Words(part.words));
        Ok(Place { ty: part.ty, host: place.host || part.host, ..place })
    }

    fn check_writer(&self, place: &Place, writer: Writer) -> Outcome<()> {
        let mut host_words = (0..place.ty.words()).map(|word| is_host(&place.ty, word));
        match writer {
            _ if matches!(place.target, Target::Local(_)) => Ok(()),
            Writer::Program if place.host => Err(error(place.span, "this is `host` state, so statements only read it")
                .hint("initialisers and `--set` write it; remove `host` to let the program change it")),
            Writer::Program if host_words.any(|host| host) => {
                Err(error(place.span, "this has a `host` field, which statements only read")
                    .hint("assign to its other fields one by one"))
            }
            Writer::Setting if !place.host && !host_words.all(|host| host) => {
                Err(error(place.span, "this is not `host` state, so it cannot be set"))
            }
            _ => Ok(()),
        }
    }
}

/// A checked value with its syntax, which an error may need.
type Written<'a> = (Expr, &'a tree::Expr);

impl Place {
    /// Checks that a value, or the result of the operator, has this place's type.
    fn accept(&self, operator: Option<Binary>, (value, syntax): Written) -> Outcome<Expr> {
        // An operator would advise converting a draw, where it is the parameters that should change.
        if value.ty.component() != self.ty.component() && draw_advice(syntax, &value.ty, &self.ty).is_some() {
            return Err(mismatch(syntax, &value.ty, &self.ty));
        }
        let result = match operator {
            Some(operator) => operate(operator, (&self.ty, self.span), &value)
                .map_err(|failure| failure.maybe_hint(literal_advice(syntax, &value.ty, &self.ty)))?,
            None => value.ty.clone(),
        };
        if result == self.ty { Ok(value) } else { Err(mismatch(syntax, &value.ty, &self.ty)) }
    }

    fn scatter(&self, table: TableId, index: &Expr, rows: Rows, operator: Option<Binary>) -> Outcome<Target> {
        if !scatters(operator) {
            return Err(error(
                self.span,
                "many rows could write this one, so only `+=`, `-=`, `min=` and `max=` are allowed",
            )
            .hint(
                "with `=`, the index and the value must be single; or turn it round into a gather, `t.x = u.x[t.i];`",
            ));
        }
        match self.path.iter().find_map(Access::index) {
            Some(element) => {
                Err(error(element.span, "a scatter can pick an element only by a constant index that is in range"))
            }
            None => Ok(Target::Scatter { table, index: index.clone(), rows }),
        }
    }
}

/// Whether an operator gives one result for any order of the rows that write a target.
fn scatters(operator: Option<Binary>) -> bool {
    matches!(operator, Some(Binary::Add | Binary::Subtract | Binary::Min | Binary::Max))
}

fn ambiguous(reduction: Span, filter: &Expr) -> Failure {
    error(reduction, "it is ambiguous whether `where` limits this reduction")
        .label(filter.span, "this picks the rows that are written")
        .hint("work the reduction out first with `let`, with or without a `where` of its own")
}
