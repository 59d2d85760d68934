//! Expressions that look across a table's rows: gathers, neighbours, reductions and prefixes.

use super::build::{binary, choose, integer, library, part, row, step, with_number};
use super::expression::{Slot, numbers};
use super::{Generator, Place, Whole};
use crate::tree::{Expr, Kind, Rows, Shape};
use crate::value::{BITS, BOOL, FLOAT, INTEGER, Scalar, Type, Value};

impl Generator {
    /// The table that `rows` is, or that callers pass for it.
    fn table_of(&self, rows: Rows) -> usize {
        match rows {
            Rows::Table(table) => table,
            Rows::Parameter(_) => self.routine.whole.expect("the routine takes whole columns").table,
        }
    }

    pub(super) fn capacity(&self, rows: Rows) -> usize {
        self.capacities[self.table_of(rows)]
    }

    /// The sizes of a lattice's axes. A table has none.
    pub(super) fn sizes(&self, rows: Rows) -> Vec<usize> {
        let is_visible = matches!(rows, Rows::Table(_)) || self.routine.whole.is_some_and(|whole| whole.is_lattice);
        match &self.program.tables[self.table_of(rows)].shape {
            Shape::Lattice { axes, .. } if is_visible => axes.iter().map(|(size, _)| *size).collect(),
            _ => vec![],
        }
    }

    /// Any table or lattice, but most often the first, so that statements meet.
    pub(super) fn any_rows(&mut self) -> Rows {
        if let Some(whole) = self.routine.whole.filter(|_| self.dice.chance(80)) {
            return whole.rows;
        }
        let is_table = |table: &usize| !matches!(self.program.tables[*table].shape, Shape::Record { .. });
        let tables: Vec<_> = (0..self.program.tables.len()).filter(is_table).collect();
        Rows::Table(if self.dice.chance(35) { tables[0] } else { self.dice.pick(&tables) })
    }

    /// The table whose columns a call from here gives to `wanted`.
    pub(super) fn passed_rows(&mut self, wanted: Whole) -> Rows {
        let own = self.routine.whole.filter(|own| own.table == wanted.table && own.is_lattice >= wanted.is_lattice);
        let other = self.any_rows();
        let suits = !wanted.is_lattice && self.capacity(other) <= self.capacities[wanted.table];
        own.map_or(if suits { other } else { Rows::Table(wanted.table) }, |own| own.rows)
    }

    /// Runs `make` for something that is evaluated in every row of a table, unless that is too much work.
    pub(super) fn pass_over<T>(&mut self, rows: Rows, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let place = self.repeated(self.capacity(rows).max(8))?;
        Some(self.at(place, make))
    }

    /// Runs `make` for a column that is worked out once, however many rows of a procedure's statement use it.
    fn side_pass<T>(&mut self, rows: Rows, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let repeats = if self.routine.result.is_none() { 1 } else { self.place.repeats };
        self.at(Place { repeats, ..self.place }, |inner| inner.pass_over(rows, make))
    }

    /// A leaf that tells where or when it is evaluated.
    pub(super) fn layout(&mut self, ty: &Type, rows: Option<Rows>) -> Option<Expr> {
        let of = rows.unwrap_or_else(|| self.any_rows());
        let dimensions = self.sizes(of).len();
        let about = |name| Expr::new(Kind::Layout(name, of), ty.clone(), vec![]);
        let mut options = vec![];
        if dimensions > 0 && *ty == numbers(Scalar::Integer, dimensions) {
            options.push(about("size"));
        }
        if dimensions > 0 && rows.is_some() && ty.component() == Some(Scalar::Integer) {
            let cell = Expr::new(Kind::Layout("cell", of), numbers(Scalar::Integer, dimensions), vec![]);
            if cell.ty == *ty {
                options.extend([cell.clone(), cell]);
            } else if ty.is_scalar() {
                options.extend((0..dimensions).map(|axis| part(cell.clone(), axis)));
            }
        }
        match *ty {
            INTEGER => options.extend([step(), rows.map_or_else(step, row), rows.map_or_else(step, row)]),
            FLOAT if dimensions > 0 => options.push(about("spacing")),
            FLOAT if self.dice.chance(20) => options.push(Expr::leaf(Kind::Pi, FLOAT, None)),
            BITS => options.push(Expr::leaf(Kind::Hash(self.dice.pick(&["jostle", "", "größe"])), BITS, None)),
            _ => {}
        }
        self.dice.pick_any(options)
    }

    pub(super) fn count(&self, rows: Rows) -> Expr {
        let column = match rows {
            Rows::Table(table) => Expr::leaf(Kind::State(table), self.program.tables[table].ty.clone(), Some(rows)),
            Rows::Parameter(_) => row(rows),
        };
        Expr::new(Kind::Reduce("count"), INTEGER, vec![column])
    }

    fn can_reduce(&self, rows: Rows) -> bool {
        self.place.limited.is_none_or(|limited| limited == rows) && self.place.hidden != Some(rows)
    }

    /// How many rows a table has, if that can be written here. It is a literal if it never changes.
    fn length(&mut self, rows: Rows) -> Option<Expr> {
        let is_fixed = match &self.program.tables[self.table_of(rows)].shape {
            Shape::Listed { capacity, .. } | Shape::Counted { capacity, .. } => capacity.is_none(),
            _ => true,
        };
        let capacity = self.capacity(rows) as i64;
        if is_fixed && capacity > 0 && matches!(rows, Rows::Table(_)) {
            return Some(integer(capacity));
        }
        (self.can_reduce(rows) && self.place.limited.is_none()).then(|| self.count(rows))
    }

    /// A row number or coordinates in `rows`, and the condition under which it is inside.
    pub(super) fn index_into(&mut self, rows: Rows, slot: Slot) -> Option<(Expr, Option<Expr>)> {
        let dimensions = self.sizes(rows).len();
        if dimensions == 1 || (dimensions > 1 && self.dice.chance(80)) {
            let ty = numbers(Scalar::Integer, dimensions);
            let own = slot.rows.filter(|own| self.sizes(*own).len() == dimensions && self.dice.chance(40));
            let coordinates = match own.map(|own| Expr::new(Kind::Layout("cell", own), ty.clone(), vec![])) {
                Some(cell) => binary(cell, self.dice.pick(&["+", "-"]), self.small(&ty, 15, Slot::single(0))),
                None => self.expr(&ty, slot),
            };
            return Some((coordinates, None));
        }
        let length = self.length(rows)?;
        let is_counted = !matches!(length.kind, Kind::Literal(_)) && !self.is_risky();
        let guard = is_counted.then(|| with_number(length.clone(), ">", 0));
        Some(match (slot.rows, self.dice.below(10)) {
            (Some(own), 0..3) => {
                let moved = with_number(row(own), "+", self.dice.pick(&[1, -1, 16, 64, -1024]));
                (library("mod", &INTEGER, vec![moved, length]), guard)
            }
            (Some(own), 3) if own == rows => (binary(with_number(length, "-", 1), "-", row(own)), None),
            (Some(own), 4) if own == rows => (row(own), None),
            (_, 5) => (with_number(length, "-", 1), guard),
            (_, 6) => {
                let index = self.expr(&INTEGER, Slot { depth: 0, ..slot });
                let inside = binary(with_number(index.clone(), ">=", 0), "&&", binary(index.clone(), "<", length));
                (index, Some(inside))
            }
            _ => (self.index_below(length, slot), guard),
        })
    }

    pub(super) fn gather(&mut self, ty: &Type, slot: Slot) -> Option<Expr> {
        let from = slot.rows.filter(|_| self.dice.chance(50)).unwrap_or_else(|| self.any_rows());
        let column = self.gathered_column(ty, from, slot.depth)?;
        let (index, guard) = self.index_into(from, slot)?;
        let gather = Expr::new(Kind::Gather, ty.clone(), vec![column, index]);
        Some(match guard {
            Some(guard) => choose(guard, gather, self.leaf(ty, slot.rows)),
            None => gather,
        })
    }

    /// A field or a `let`, and now and then a computed column.
    fn gathered_column(&mut self, ty: &Type, rows: Rows, depth: usize) -> Option<Expr> {
        match self.dice.chance(25) {
            true => self.side_pass(rows, |inner| inner.column(ty, rows, depth.min(1))),
            false => self.part_of_source(ty, Some(rows), |source| source.expr.rows.is_some()),
        }
    }

    pub(super) fn neighbour(&mut self, ty: &Type, slot: Slot) -> Option<Expr> {
        let rows = slot.rows.filter(|rows| !self.sizes(*rows).is_empty())?;
        let mut operands = vec![self.gathered_column(ty, rows, slot.depth)?];
        for size in self.sizes(rows).into_iter().map(|size| size as i64) {
            operands.push(match self.dice.below(10) {
                0 => self.small(&INTEGER, 4, slot),
                1 => integer(self.dice.pick(&[size, -size, size - 1, 1 - size, 2 * size + 1, -size - 1])),
                _ => integer(self.dice.pick(&[0, 0, 1, 1, -1, -1, 2, -3])),
            });
        }
        Some(Expr::new(Kind::Neighbour, ty.clone(), operands))
    }

    pub(super) fn reduction(&mut self, ty: &Type, depth: usize) -> Option<Expr> {
        let rows = self.place.limited.unwrap_or_else(|| self.any_rows());
        let scalar = ty.component().filter(|_| self.can_reduce(rows))?;
        if scalar.is_floating() && self.dice.chance(30) {
            return self.statistic(ty, rows, depth);
        }
        let name = self.dice.pick(match *ty {
            BOOL => &["any", "all"][..],
            Type::Vector(Scalar::Bool, _) => return None,
            INTEGER => &["sum", "sum", "min", "max", "argmin", "argmax", "count"],
            _ if scalar.is_floating() => &["sum", "sum", "mean", "min", "max"],
            _ => &["sum", "min", "max"],
        });
        let column = self.side_pass(rows, |inner| match name {
            "argmin" | "argmax" | "count" => {
                let ty = Type::Scalar(inner.numeric_scalar());
                inner.column(&ty, rows, depth)
            }
            "sum" => inner.terms(ty, rows, depth),
            _ => inner.column(ty, rows, depth),
        })?;
        Some(Expr::new(Kind::Reduce(name), ty.clone(), vec![column]))
    }

    /// A `double` may be the statistic of whole numbers.
    fn statistic(&mut self, ty: &Type, rows: Rows, depth: usize) -> Option<Expr> {
        let name = self.dice.pick(&["mean", "variance", "std", "median", "quantile"]);
        let of = match ty.component()? {
            Scalar::Double => {
                self.dice.pick(&[Scalar::Double, Scalar::Double, Scalar::Integer, Scalar::Long, Scalar::Bits])
            }
            scalar => scalar,
        };
        let of = numbers(of, ty.parts().len().max(1));
        let mut operands = vec![self.side_pass(rows, |inner| inner.column(&of, rows, depth))?];
        if name == "quantile" {
            let share = Value::Double(self.dice.pick(&[0.0, 0.01, 0.3, 0.5, 0.75, 1.0]));
            operands.push(Expr::literal(&Type::Scalar(Scalar::Double), share));
        } else if matches!(name, "variance" | "std") && self.dice.chance(40) {
            operands.push(integer(self.dice.pick(&[1, 1, 3])));
        }
        Some(Expr::new(Kind::Reduce(name), ty.clone(), operands))
    }

    /// The column is seldom sorted, but the result is defined all the same.
    fn search(&mut self, slot: Slot) -> Option<Expr> {
        let (rows, ty) = (self.any_rows(), Type::Scalar(self.numeric_scalar()));
        let column = self.side_pass(rows, |inner| inner.column(&ty, rows, slot.depth.min(1)))?;
        Some(Expr::new(Kind::Search, INTEGER, vec![column, self.expr(&ty, Slot { depth: 0, ..slot })]))
    }

    /// A column whose sum fits, unless the program takes a risk.
    pub(super) fn terms(&mut self, ty: &Type, rows: Rows, depth: usize) -> Expr {
        let column = self.column(ty, rows, depth);
        self.narrow(column, if ty.component() == Some(Scalar::Long) { 46 } else { 12 })
    }

    /// `E where P`, with at least one reduction in E.
    pub(super) fn limited_reduction(&mut self, ty: &Type, slot: Slot) -> Option<Expr> {
        let rows = self.place.limited.unwrap_or_else(|| self.any_rows());
        let hidden = self.place.hidden.filter(|hidden| *hidden != rows);
        let limited = self.at(Place { limited: Some(rows), hidden, ..self.place }, |inner| {
            let reduction = inner.reduction(ty, slot.depth)?;
            Some(match inner.dice.below(5) {
                0 => choose(inner.expr(&BOOL, slot), reduction, inner.expr(ty, slot)),
                1 if ty.component()?.is_floating() => binary(inner.expr(ty, slot), "-", reduction),
                _ => reduction,
            })
        })?;
        // A filter that draws cannot limit one reduction within another, nor reach any outer filter's reductions.
        let is_reduction = |expr: &Expr| matches!(expr.kind, Kind::Reduce(_));
        let is_flat = is_reduction(&limited)
            && !limited.operands.iter().any(|operand| operand.contains(&mut |inner| is_reduction(inner)));
        let drawing_repeats =
            if is_flat && self.place.limited.is_none() { self.place.drawing_repeats } else { usize::MAX };
        let outer = std::mem::replace(&mut self.place.drawing_repeats, drawing_repeats);
        let filter = self.side_pass(rows, |inner| inner.column(&BOOL, rows, slot.depth.max(1)));
        self.place.drawing_repeats = outer;
        let filter = filter?;
        Some(Expr::new(Kind::Where, ty.clone(), vec![limited, filter]))
    }

    pub(super) fn prefix(&mut self, ty: &Type, slot: Slot) -> Option<Expr> {
        if *ty == INTEGER && self.place.limited.is_none() && self.dice.chance(40) {
            return self.search(slot);
        }
        let rows = slot
            .rows
            .filter(|_| matches!(ty, Type::Scalar(scalar) if !matches!(scalar, Scalar::Bool | Scalar::Bits)))?;
        let column = self.side_pass(rows, |inner| inner.terms(ty, rows, slot.depth))?;
        Some(Expr::new(Kind::Prefix, ty.clone(), vec![column]))
    }
}
