//! Statements that have no blocks.

use super::build::{binary, integer, not, part, row, with_number};
use super::expression::Slot;
use super::{Generator, Place, Role};
use crate::tree::{Action, Expr, Kind, Rows, Shape, Statement};
use crate::value::{BOOL, Scalar, Type};

impl Generator {
    /// One random statement, if its form is possible here.
    pub(super) fn plain_statement(&mut self) -> Option<Statement> {
        let depth = self.dice.pick(&[1, 2, 2, 2, 3]);
        if self.routine.result.is_some() {
            return match self.dice.below(20) {
                0..5 => self.define(depth),
                5 => self.assertion(),
                _ => self.assign_single(depth),
            };
        }
        match self.dice.below(100) {
            0..11 => self.define(depth),
            11..14 => self.assertion(),
            14..27 => self.assign_single(depth),
            27..59 => self.assign_column(depth),
            59..64 => self.assign_row(depth),
            64..73 => self.scatter(depth),
            73..81 => self.insert(depth),
            81..87 => self.erase(),
            87..91 => self.sort(),
            _ => self.call_procedure(),
        }
    }

    fn define(&mut self, depth: usize) -> Option<Statement> {
        let ty = self.any_type();
        let column_chance = if self.routine.result.is_none() || self.routine.whole.is_some() { 55 } else { 10 };
        let value = match self.dice.chance(column_chance).then(|| self.any_rows()) {
            Some(rows) => self.pass_over(rows, |inner| inner.column(&ty, rows, depth - 1))?,
            None => self.expr(&ty, Slot::single(depth)),
        };
        let is_var = value.rows.is_none() && self.dice.chance(50);
        let local = self.declare_local(&ty, value.rows, if is_var { Role::Assignable } else { Role::Fixed }).0;
        Some(self.simple(if is_var { Action::Var(local) } else { Action::Let(local) }, vec![value]))
    }

    fn assertion(&mut self) -> Option<Statement> {
        let rows = self.dice.chance(if self.routine.result.is_none() { 70 } else { 10 }).then(|| self.any_rows());
        let test = match rows {
            Some(rows) => self.pass_over(rows, |inner| inner.column(&BOOL, rows, 1))?,
            None => self.expr(&BOOL, Slot::single(1)),
        };
        let condition = if self.is_risky() { test } else { binary(test, "||", not(self.seldom(rows))) };
        Some(self.simple(Action::Assert, vec![condition]))
    }

    /// A random part of `whole`. `is_fixed` rules out indexing, which a column and a scatter cannot have.
    fn target_in(&mut self, whole: Expr, is_fixed: bool) -> Expr {
        let length = whole.ty.parts().len();
        let descends = match whole.ty {
            Type::Struct(_) => length > 0 && self.dice.chance(88),
            Type::Array(..) => !is_fixed && self.dice.chance(80),
            Type::Vector(scalar, _) if self.dice.chance(15) => {
                let mut components: Vec<_> = (0..length).collect();
                self.dice.shuffle(&mut components);
                components.truncate(2 + self.dice.below(length - 1));
                let ty = Type::Vector(scalar, components.len());
                return Expr::new(Kind::Swizzle(components), ty, vec![whole]);
            }
            _ => length > 0 && self.dice.chance(35),
        };
        if !descends {
            return whole;
        }
        let way = self.dice.below(length);
        let inner = if is_fixed { part(whole, way) } else { self.step_into(whole, way, None) };
        self.target_in(inner, is_fixed)
    }

    fn assignment(&mut self, target: Expr, slot: Slot) -> Statement {
        let scalar = target.ty.component().filter(|scalar| *scalar != Scalar::Bool && self.dice.chance(45));
        let Some(scalar) = scalar else {
            let value = self.expr(&target.ty, slot);
            return self.simple(Action::Assign(None), vec![target, value]);
        };
        let operator = match scalar.is_signed_whole() && !self.is_risky() {
            true => self.dice.pick(&["+", "-", "+", "-", "/"]),
            false => self.dice.pick(&["+", "+", "-", "*", "/", "min", "max"]),
        };
        let ty = if self.dice.chance(25) { Type::Scalar(scalar) } else { target.ty.clone() };
        let mut value = self.small(&ty, 15, slot);
        if operator == "/" && !scalar.is_floating() && !self.is_risky() {
            value = with_number(value, "|", 1);
        }
        self.simple(Action::Assign(Some(operator)), vec![target, value])
    }

    /// Assigns to a `var` or, in a procedure, a record.
    fn assign_single(&mut self, depth: usize) -> Option<Statement> {
        let is_procedure = self.routine.result.is_none();
        let roots = self.scope.iter().filter(|source| {
            source.role == Role::Assignable
                && source.expr.rows.is_none()
                && (is_procedure || matches!(source.expr.kind, Kind::Local(_)))
        });
        let root = self.dice.pick_any(roots)?.expr.clone();
        let target = self.target_in(root, false);
        let reduction = match self.dice.below(if is_procedure { 4 } else { 20 }) {
            0 => self.reduction(&target.ty, depth - 1),
            1 => self.limited_reduction(&target.ty, Slot::single(depth - 1)),
            _ => None,
        };
        Some(match reduction {
            Some(value) => self.simple(Action::Assign(None), vec![target, value]),
            None => self.assignment(target, Slot::single(depth)),
        })
    }

    /// Any table or lattice by its own name, as its column of whole rows.
    fn any_table(&mut self) -> Option<(usize, Expr)> {
        let table = (0..8).find_map(|_| if let Rows::Table(table) = self.any_rows() { Some(table) } else { None })?;
        Some((table, Expr::leaf(Kind::State(table), self.program.tables[table].ty.clone(), Some(Rows::Table(table)))))
    }

    /// Runs `make` for a statement over `rows`, and gives `percent` of such statements a filter.
    fn filtered(
        &mut self,
        rows: Rows,
        percent: usize,
        make: impl FnOnce(&mut Self) -> Option<Statement>,
    ) -> Option<Statement> {
        self.pass_over(rows, |inner| {
            if !inner.dice.chance(percent) {
                return make(inner);
            }
            let place = Place { hidden: Some(rows), ..inner.place };
            let (filter, mut statement) = match inner.dice.chance(15) {
                true => {
                    let filter = binary(inner.seldom(Some(rows)), "&&", with_number(row(rows), ">=", 0));
                    (filter, inner.at(place, |inner| inner.recklessly(make))?)
                }
                false => (inner.column(&BOOL, rows, 2), inner.at(place, make)?),
            };
            statement.filter = Some(match statement.filter {
                Some(guard) => binary(filter, "&&", guard),
                None => filter,
            });
            Some(statement)
        })?
    }

    fn assign_column(&mut self, depth: usize) -> Option<Statement> {
        let (table, whole) = self.any_table()?;
        let (rows, target) = (Rows::Table(table), self.target_in(whole, true));
        self.filtered(rows, 30, |inner| Some(inner.assignment(target, Slot::over(rows, depth))))
    }

    /// A part of the row at `index`, written `t[i].x` or `t.x[i]`.
    fn target_at(&mut self, whole: Expr, index: Expr, is_scatter: bool) -> Expr {
        let pick = |column: Expr| Expr::new(Kind::Gather, column.ty.clone(), vec![column, index]);
        if self.dice.chance(30) { self.target_in(pick(whole), is_scatter) } else { pick(self.target_in(whole, true)) }
    }

    fn assign_row(&mut self, depth: usize) -> Option<Statement> {
        let (table, whole) = self.any_table()?;
        let (index, guard) = self.index_into(Rows::Table(table), Slot::single(1))?;
        let target = self.target_at(whole, index, false);
        let statement = self.assignment(target, Slot::single(depth));
        Some(self.guarded(guard, statement))
    }

    fn scatter(&mut self, depth: usize) -> Option<Statement> {
        let ((table, whole), rows) = (self.any_table()?, self.any_rows());
        let mut single_guard = None;
        let statement = self.filtered(rows, 35, |inner| {
            let (index, guard) = inner.index_into(Rows::Table(table), Slot::over(rows, 1))?;
            let target = inner.target_at(whole, index, true);
            let scalar = target.ty.component().filter(|scalar| *scalar != Scalar::Bool)?;
            let ty = if inner.dice.chance(20) { Type::Scalar(scalar) } else { target.ty.clone() };
            let value = match target.rows.is_some() && inner.dice.chance(25) {
                true => inner.small(&ty, 12, Slot::single(0)),
                false => inner.terms(&ty, rows, depth - 1),
            };
            let action = Action::Assign(Some(inner.dice.pick(&["+", "+", "-", "min", "max"])));
            let mut statement = inner.simple(action, vec![target, value]);
            match guard {
                Some(guard) if guard.rows.is_some() && inner.place.hidden.is_none() => return None,
                Some(guard) if guard.rows.is_some() => statement.filter = Some(guard),
                guard => single_guard = guard,
            }
            Some(statement)
        })?;
        Some(self.guarded(single_guard, statement))
    }

    /// A table whose rows a statement here may reorder or, if it `resizes`, add and remove.
    fn movable_table(&mut self, resizes: bool) -> Option<usize> {
        let tables = self.program.tables.iter().enumerate().filter(|(_, table)| match table.shape {
            Shape::Listed { capacity, .. } | Shape::Counted { capacity, .. } => capacity.is_some() || !resizes,
            _ => false,
        });
        self.dice.pick_any(tables.map(|(id, _)| id)).filter(|_| !self.routine.keeps_rows)
    }

    fn note_moved(&mut self, table: Option<usize>) {
        self.routine.moves_rows = true;
        self.forget_columns(table);
    }

    fn insert(&mut self, depth: usize) -> Option<Statement> {
        let table = self.movable_table(true)?;
        let ty = self.program.tables[table].ty.clone();
        let room = binary(integer(self.capacities[table] as i64), "-", self.count(Rows::Table(table)));
        let (is_safe, rows) = (!self.is_risky(), self.any_rows());
        let statement = if self.dice.chance(30) {
            let value = self.expr(&ty, Slot::single(depth));
            let statement = self.simple(Action::Insert(table), vec![value]);
            self.guarded(is_safe.then(|| with_number(room, ">", 0)), statement)
        } else {
            let mut statement = self.filtered(rows, 75, |inner| {
                let value = inner.column(&ty, rows, depth);
                Some(inner.simple(Action::Insert(table), vec![value]))
            })?;
            match statement.filter.take() {
                Some(filter) if is_safe => {
                    Statement { filter: Some(binary(filter, "&&", binary(row(rows), "<", room))), ..statement }
                }
                filter => self
                    .guarded(is_safe.then(|| binary(self.count(rows), "<=", room)), Statement { filter, ..statement }),
            }
        };
        self.note_moved(Some(table));
        Some(statement)
    }

    fn erase(&mut self) -> Option<Statement> {
        let table = self.movable_table(true)?;
        let rows = Rows::Table(table);
        let mut filter = self.pass_over(rows, |inner| inner.column(&BOOL, rows, 2))?;
        if self.dice.chance(60) {
            filter = binary(filter, "&&", with_number(with_number(row(rows), "%", 3), "==", 1));
        }
        self.note_moved(Some(table));
        Some(Statement { filter: self.dice.chance(95).then_some(filter), ..self.simple(Action::Erase(table), vec![]) })
    }

    fn sort(&mut self) -> Option<Statement> {
        let table = self.movable_table(false)?;
        let (rows, ty) = (Rows::Table(table), Type::Scalar(self.numeric_scalar()));
        if self.dice.chance(25) {
            let key = self.shuffle_key(rows);
            self.note_moved(Some(table));
            return Some(self.simple(Action::Sort(table), vec![key]));
        }
        let key = self.pass_over(rows, |inner| inner.column(&ty, rows, 1))?;
        let mut keys = vec![key];
        while keys[0].rows.is_some() && keys.len() < 4 && self.dice.chance(40) {
            let ty = Type::Scalar(self.numeric_scalar());
            keys.push(self.pass_over(rows, |inner| inner.column(&ty, rows, 1))?);
        }
        self.note_moved(Some(table));
        Some(self.simple(Action::Sort(table), keys))
    }

    fn call_procedure(&mut self) -> Option<Statement> {
        let call = self.call(None, Slot::single(1))?;
        if matches!(call.kind, Kind::Call(procedure, _) if self.summaries[procedure].moves_rows) {
            self.note_moved(None);
        }
        Some(self.simple(Action::Call, vec![call]))
    }
}
