//! Structs, constants, records, tables and lattices, and the statements that first fill them.

use super::build::{binary, convert, integer, library, part, row, with_number};
use super::{Generator, Role, Source};
use crate::tree::{Action, Boundary, Expr, Kind, Rows, Shape, Statement, Table};
use crate::value::{BITS, FLOAT, INTEGER, Scalar, Struct, Type, Value};
use std::rc::Rc;

impl Generator {
    pub(super) fn declare_state(&mut self) {
        let (ty, value) = (self.numeric_type(), self.numeric_scalar());
        let first = self.literal(&ty);
        let first = self.constant(first);
        let operator = if ty.component().is_some_and(Scalar::is_floating) { "*" } else { "^" };
        let derived = binary(first.clone(), operator, self.literal(&ty));
        for expr in [first, self.constant(derived)] {
            self.scope.push(Source { expr, role: Role::Fixed });
        }
        let record = self.declare_struct(&[Type::Scalar(value)], 3);
        let value = self.dice.value(&record);
        self.declare_table(record, Shape::Record { host: false, value }, 1);
        for _ in 0..self.dice.pick(&[1, 2, 2, 3]).min(self.size.div_ceil(2)) {
            let ty = self.row_type();
            let (shape, capacity) = if self.dice.chance(30) { self.lattice() } else { self.table(&ty) };
            self.declare_table(ty, shape, capacity);
        }
    }

    /// A struct with the `first` fields, and up to `more`.
    fn declare_struct(&mut self, first: &[Type], more: usize) -> Type {
        let mut types = first.to_vec();
        types.extend((0..self.dice.below(more + 1)).map(|_| self.any_type()));
        let fields = types.into_iter().map(|ty| (ty.clone(), self.dice.chance(40).then(|| self.dice.value(&ty))));
        let declared = Rc::new(Struct { id: self.program.structs.len(), fields: fields.collect() });
        self.program.structs.push(declared.clone());
        Type::Struct(declared)
    }

    fn row_type(&mut self) -> Type {
        match self.dice.below(20) {
            0 => self.declare_struct(&[], 0),
            1..4 => self.program.tables[self.program.tables.len() - 1].ty.clone(),
            _ => {
                let first = [Type::Scalar(self.scalars[0]), self.numeric_type()];
                self.declare_struct(&first, 2)
            }
        }
    }

    fn declare_table(&mut self, ty: Type, shape: Shape, capacity: usize) -> Expr {
        let id = self.program.tables.len();
        let rows = (!matches!(shape, Shape::Record { .. })).then_some(Rows::Table(id));
        let role = if matches!(shape, Shape::Record { host: true, .. }) { Role::Fixed } else { Role::Assignable };
        let expr = Expr::leaf(Kind::State(id), ty.clone(), rows);
        self.scope.push(Source { expr: expr.clone(), role });
        self.program.tables.push(Table { ty, shape });
        self.capacities.push(capacity);
        expr
    }

    /// Only a table that declares a capacity gains or loses rows.
    fn table(&mut self, ty: &Type) -> (Shape, usize) {
        let is_listed = self.dice.chance(20);
        let length = if is_listed { self.dice.below(6) } else { self.dice.row_count() };
        let capacity = self.dice.chance(45).then(|| length + self.dice.row_count().min(2049));
        let shape = match is_listed {
            true => Shape::Listed { rows: (0..length).map(|_| self.dice.value(ty)).collect(), capacity },
            false => {
                let last = self.program.tables.len() - 1;
                let is_full = matches!(self.program.tables[last].shape, Shape::Counted { capacity: None, .. });
                if is_full && self.dice.chance(25) {
                    let rows = self.count(Rows::Table(last));
                    return (Shape::Counted { rows, capacity: None }, self.capacities[last]);
                }
                Shape::Counted { rows: self.size_setting(length as i64), capacity }
            }
        };
        (shape, capacity.unwrap_or(length))
    }

    /// A size, as a literal, a constant or a `host` setting.
    fn size_setting(&mut self, size: i64) -> Expr {
        match self.dice.below(10) {
            0 => self.constant(integer(size)),
            1 => {
                let ty = self.declare_struct(&[INTEGER], 0);
                let value = std::iter::once(Value::Integer(size as i32)).collect();
                part(self.declare_table(ty, Shape::Record { host: true, value }, 1), 0)
            }
            _ => integer(size),
        }
    }

    fn lattice(&mut self) -> (Shape, usize) {
        let sizes = match self.dice.below(10) {
            0..3 => vec![self.dice.row_count().max(1)],
            3..8 => vec![self.dice.pick(&[1, 2, 5, 15, 16, 17, 33, 64, 65, 257]), self.dice.pick(&[1, 2, 3, 4, 7, 16])],
            _ => (0..3).map(|_| self.dice.pick(&[1, 2, 3, 4, 5, 8, 17])).collect(),
        };
        let boundaries = [Boundary::Periodic, Boundary::Wall, Boundary::Open];
        let shared = self.dice.chance(60).then(|| self.dice.pick(&boundaries));
        let axes = sizes.iter().map(|size| (*size, shared.unwrap_or_else(|| self.dice.pick(&boundaries)))).collect();
        let millimetres = self.dice.pick(&[None, Some(1), Some(250)]);
        (Shape::Lattice { axes, millimetres }, sizes.iter().product())
    }

    /// Statements that give the rows of a table or a lattice different values.
    pub(super) fn fill(&mut self, table: usize) -> Vec<Statement> {
        let Table { ty, shape } = self.program.tables[table].clone();
        if matches!(shape, Shape::Record { .. } | Shape::Listed { .. }) || ty.parts().is_empty() {
            return vec![];
        }
        let rows = Rows::Table(table);
        let whole = Expr::leaf(Kind::State(table), ty.clone(), Some(rows));
        let hash = |salt: i64| {
            let counter = with_number(convert(Scalar::Bits, row(rows)), "+", salt);
            library("lusine.random.pcg", &BITS, vec![counter])
        };
        let length = self.dice.pick(&[3, 5, 8]);
        let list = self.literal(&Type::Array(Rc::new(ty.clone()), length));
        let index = library("lusine.error.below", &INTEGER, vec![hash(0), integer(length as i64)]);
        let mut assignments = vec![vec![whole.clone(), Expr::new(Kind::Element, ty.clone(), vec![list, index])]];
        for (field, ty) in ty.parts().iter().enumerate().filter(|(_, ty)| ty.is_scalar()) {
            let word = hash(self.dice.between(1, 1 << 30));
            if let Some(value) = self.dice.chance(50).then(|| self.spread(ty, word, rows)) {
                assignments.push(vec![part(whole.clone(), field), value]);
            }
        }
        assignments.into_iter().map(|operands| self.simple(Action::Assign(None), operands)).collect()
    }

    /// A scalar that takes many values as `word` does.
    fn spread(&mut self, ty: &Type, word: Expr, rows: Rows) -> Expr {
        let is_wild = self.dice.chance(self.dice.wildness);
        match ty.component() {
            Some(scalar) if scalar.is_floating() && is_wild => {
                convert(scalar, library("bits_float", &FLOAT, vec![word]))
            }
            Some(scalar) if scalar.is_floating() => {
                let uniform = convert(scalar, library("lusine.error.uniform", &FLOAT, vec![word]));
                binary(binary(uniform, "*", self.literal(ty)), "-", self.leaf(ty, Some(rows)))
            }
            Some(scalar @ (Scalar::Integer | Scalar::Long)) => {
                let shift = if is_wild { 0 } else { self.dice.pick(&[12, 22, 28]) };
                convert(scalar, with_number(convert(Scalar::Integer, word), ">>", shift))
            }
            Some(Scalar::Bool) => with_number(word, "<", 1 << 30),
            _ => word,
        }
    }
}
