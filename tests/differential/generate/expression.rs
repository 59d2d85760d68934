//! Expressions of a wanted type, and the forms that every type has.

use super::build::{binary, choose, integer, library, not, part, row, step, with_number};
use super::{Generator, Role, Source};
use crate::tree::{Expr, Kind, Rows, Takes};
use crate::value::{BOOL, INTEGER, Scalar, Type};

/// The most expressions in a routine, calls written out, past which it makes no more calls.
const MOST_SIZE: usize = 200;

/// Where an expression stands: what it may be a column of, and how much deeper it may go.
#[derive(Clone, Copy)]
pub struct Slot {
    pub rows: Option<Rows>,
    pub depth: usize,
}

impl Slot {
    pub fn single(depth: usize) -> Slot {
        Slot { rows: None, depth }
    }

    pub fn over(rows: Rows, depth: usize) -> Slot {
        Slot { rows: Some(rows), depth }
    }

    pub fn deeper(self) -> Slot {
        Slot { depth: self.depth.saturating_sub(1), ..self }
    }
}

impl Generator {
    /// An expression that is single, or a column of the slot's table.
    pub(super) fn expr(&mut self, ty: &Type, slot: Slot) -> Expr {
        self.routine.size += 1;
        let made = (0..4 * slot.depth.min(1)).find_map(|tries| match tries {
            2 => self.operation(ty, slot.deeper()),
            _ => self.attempt(ty, slot.deeper()),
        });
        let Some(expr) = made else { return self.leaf(ty, slot.rows) };
        if self.place.limited.is_none()
            && !expr.operands.is_empty()
            && !expr.draws(&self.program)
            && self.dice.chance(30)
        {
            self.scope.push(Source { expr: expr.clone(), role: Role::Repeat });
        }
        expr
    }

    /// A column, never a single value.
    pub(super) fn column(&mut self, ty: &Type, rows: Rows, depth: usize) -> Expr {
        let expr = self.expr(ty, Slot::over(rows, depth));
        if expr.rows.is_some() {
            return expr;
        }
        let column = self.part_of_source(ty, Some(rows), |source| source.expr.rows.is_some());
        column.unwrap_or_else(|| {
            let test = with_number(with_number(row(rows), "%", self.dice.between(2, 7)), "==", 1);
            if *ty == BOOL { test } else { choose(test, self.leaf(ty, None), expr) }
        })
    }

    /// One random form, with its operands in `slot`, if that form is possible here.
    fn attempt(&mut self, ty: &Type, slot: Slot) -> Option<Expr> {
        match self.dice.below(100) {
            0..4 => Some(self.leaf(ty, slot.rows)),
            4..7 => self.prefix(ty, slot),
            7..12 => Some(choose(self.expr(&BOOL, slot), self.expr(ty, slot), self.expr(ty, slot))),
            12..15 => Some(self.seldom_evaluated(ty, slot)),
            15..23 => self.repeat(ty, slot),
            23..35 => self.call(Some(ty), slot),
            35..43 => self.gather(ty, slot),
            43..52 => self.neighbour(ty, slot),
            52..61 => self.reduction(ty, slot.depth),
            61..64 => self.limited_reduction(ty, slot),
            64..70 => self.assemble(ty, slot),
            70..76 => self.random(ty, slot),
            _ => self.operation(ty, slot).or_else(|| self.assemble(ty, slot)),
        }
    }

    /// A name or a part of one, or else a literal.
    pub(super) fn leaf(&mut self, ty: &Type, rows: Option<Rows>) -> Expr {
        let roll = self.dice.below(100);
        let mut found = match roll {
            0..12 => None,
            12..22 => self.layout(ty, rows),
            22..50 => self.part_of_source(ty, rows, |source| matches!(source.expr.kind, Kind::Local(_))),
            _ => None,
        };
        if roll >= 12 {
            found = found.or_else(|| self.part_of_source(ty, rows, |source| roll > 85 || source.expr.rows == rows));
            found = found.or_else(|| self.converted_source(ty, rows));
        }
        found.unwrap_or_else(|| self.literal(ty))
    }

    pub(super) fn literal(&mut self, ty: &Type) -> Expr {
        let literal = Expr::literal(ty, self.dice.value(ty));
        // An array's list can only be an initialiser.
        if matches!(ty, Type::Array(..)) { self.constant(literal) } else { literal }
    }

    /// Declares a constant, and gives its name.
    pub(super) fn constant(&mut self, value: Expr) -> Expr {
        let name = Expr::leaf(Kind::Constant(self.program.constants.len()), value.ty.clone(), None);
        self.program.constants.push(value);
        name
    }

    /// A part of type `ty` of some name in scope that passes `test`.
    pub(super) fn part_of_source(
        &mut self,
        ty: &Type,
        rows: Option<Rows>,
        test: impl Fn(&Source) -> bool,
    ) -> Option<Expr> {
        let usable = self.scope.iter().filter(|source| {
            let Source { expr, role } = source;
            matches!(role, Role::Fixed | Role::Assignable)
                && (expr.rows.is_none() || expr.rows == rows)
                && has_part(&expr.ty, ty, expr.rows.is_some())
                && test(source)
        });
        let mut expr = self.dice.pick_any(usable)?.expr.clone();
        while expr.ty != *ty {
            if let (Type::Vector(_, length), Type::Vector(_, wanted)) = (&expr.ty, ty) {
                let components = (0..*wanted).map(|_| self.dice.below(*length)).collect();
                return Some(Expr::new(Kind::Swizzle(components), ty.clone(), vec![expr]));
            }
            let parts = expr.ty.parts();
            let ways = (0..parts.len()).filter(|way| has_part(&parts[*way], ty, expr.rows.is_some()));
            let way = self.dice.pick_any(ways)?;
            expr = self.step_into(expr, way, rows);
        }
        Some(expr)
    }

    /// Part `way` of `whole`, or for an array and some vectors an element that is worked out.
    pub(super) fn step_into(&mut self, whole: Expr, way: usize, rows: Option<Rows>) -> Expr {
        let parts = whole.ty.parts();
        let is_indexed = match whole.ty {
            Type::Array(..) => true,
            Type::Vector(..) => whole.rows.is_none() && self.dice.chance(25),
            _ => false,
        };
        if !is_indexed {
            return part(whole, way);
        }
        let index = match self.dice.chance(50) {
            true => integer(way as i64),
            false => self.index_below(integer(parts.len() as i64), Slot { rows, depth: 0 }),
        };
        Expr::new(Kind::Element, parts[way].clone(), vec![whole, index])
    }

    /// An `integer` from 0 to below `length`, unless the program takes a risk.
    pub(super) fn index_below(&mut self, length: Expr, slot: Slot) -> Expr {
        let index = self.expr(&INTEGER, slot);
        match self.is_risky() {
            true if self.dice.chance(50) => index,
            true => library("mod", &INTEGER, vec![index, with_number(length, "+", 1)]),
            false => library("mod", &INTEGER, vec![index, length]),
        }
    }

    /// An earlier expression again. What it reads may have been written in between.
    fn repeat(&mut self, ty: &Type, slot: Slot) -> Option<Expr> {
        let is_free = self.place.limited.is_none() && self.place.hidden.is_none() && self.routine.result.is_none();
        let is_light = |expr: &Expr| {
            !expr.contains(&mut |inner| matches!(inner.kind, Kind::Reduce(_) | Kind::Prefix | Kind::Search))
        };
        let usable = self.scope.iter().filter(|Source { expr, role }| {
            *role == Role::Repeat
                && expr.ty == *ty
                && (expr.rows.is_none() || expr.rows == slot.rows)
                && (is_free || (is_light(expr) && !expr.contains(&mut |inner| matches!(inner.kind, Kind::Call(..)))))
        });
        Some(self.dice.pick_any(usable)?.expr.clone())
    }

    /// An expression that is likely to fault, where few rows or none evaluate it.
    fn seldom_evaluated(&mut self, ty: &Type, slot: Slot) -> Expr {
        let condition = self.seldom(slot.rows);
        let rows = slot.rows.filter(|_| self.dice.chance(60));
        let risky = self.recklessly(|generator| generator.expr(ty, Slot { rows, depth: slot.depth + 1 }));
        match self.dice.below(4) {
            0 if *ty == BOOL => binary(condition, "&&", risky),
            1 if *ty == BOOL => binary(not(condition), "||", risky),
            2 => choose(not(condition), self.expr(ty, slot), risky),
            _ => choose(condition, risky, self.expr(ty, slot)),
        }
    }

    /// Runs `make` with every operation free to fault. What it makes is not repeated elsewhere.
    pub(super) fn recklessly<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let usual = (self.risk, self.dice.wildness, self.scope.len());
        (self.risk, self.dice.wildness) = (100, 50);
        let made = make(self);
        (self.risk, self.dice.wildness) = (usual.0, usual.1);
        self.scope.truncate(usual.2);
        made
    }

    /// A condition that holds never, or in one step or row, though a compiler cannot tell.
    pub(super) fn seldom(&mut self, rows: Option<Rows>) -> Expr {
        let when = if self.risk > 0 { self.dice.between(1, 4) } else { 9 };
        let at_step = with_number(step(), "==", when);
        let Some(rows) = rows.filter(|_| self.dice.chance(60)) else { return at_step };
        let last = self.capacity(rows) as i64 - 1;
        let at_row = with_number(row(rows), "==", self.dice.pick(&[0, last, last / 2, last + 1]));
        binary(at_row, "&&", at_step)
    }

    /// A struct from its fields, or a vector from its components.
    fn assemble(&mut self, ty: &Type, slot: Slot) -> Option<Expr> {
        match *ty {
            Type::Struct(ref declared) => {
                let mut fields: Vec<_> = (0..declared.fields.len()).filter(|_| self.dice.chance(70)).collect();
                if self.dice.chance(30) {
                    self.dice.shuffle(&mut fields);
                }
                let values = fields.iter().map(|field| self.expr(&declared.fields[*field].0, slot)).collect();
                Some(Expr::new(Kind::Struct(fields), ty.clone(), values))
            }
            Type::Vector(scalar, length) => {
                let lengths = match self.dice.below(6) {
                    0 => vec![1],
                    1 | 2 if length > 2 => self.dice.pick(&[vec![2, length - 2], vec![1, length - 1]]),
                    _ => vec![1; length],
                };
                let parts = lengths.into_iter().map(|length| self.expr(&numbers(scalar, length), slot)).collect();
                Some(Expr::new(Kind::Vector, ty.clone(), parts))
            }
            Type::Scalar(scalar) => {
                let length = 2 + self.dice.below(3);
                let (vector, way) = (self.operation(&Type::Vector(scalar, length), slot)?, self.dice.below(length));
                Some(self.step_into(vector, way, slot.rows))
            }
            _ => None,
        }
    }

    /// A call of a function that gives `result`, or of a procedure.
    pub(super) fn call(&mut self, result: Option<&Type>, slot: Slot) -> Option<Expr> {
        let candidates = (0..self.summaries.len()).filter(|id| self.can_call(*id, result));
        let id = self.dice.pick_any(candidates.collect::<Vec<_>>())?;
        let summary = self.summaries[id].clone();
        let whole_rows = summary.whole.map(|whole| self.passed_rows(whole));
        if whole_rows.is_some() && (whole_rows == self.place.limited || whole_rows == self.place.hidden) {
            return None;
        }
        self.routine.size += summary.size;
        self.routine.draws |= summary.draws;
        let drawing_repeats = self.place.drawing_repeats.saturating_mul(summary.drawing_repeats);
        self.routine.drawing_repeats = self.routine.drawing_repeats.max(drawing_repeats);
        self.routine.repeats = self.routine.repeats.max(self.place.repeats * summary.repeats);
        let parameters = self.program.functions[id].parameters.clone();
        let places = self.argument_places(&parameters.iter().map(|each| each.default.is_some()).collect::<Vec<_>>());
        let (mut operands, mut rows) = (vec![], None);
        for parameter in places.iter().map(|(place, _)| &parameters[*place]) {
            operands.push(match whole_rows.filter(|_| parameter.takes != Takes::Single) {
                Some(whole) => self.pass_over(whole, |inner| inner.column(&parameter.ty, whole, slot.depth.min(1)))?,
                None => self.expr(&parameter.ty, slot),
            });
            rows = rows.or(operands.last()?.rows.filter(|_| parameter.takes == Takes::Single));
        }
        Some(Expr { kind: Kind::Call(id, places), ty: result.cloned().unwrap_or(BOOL), rows, operands })
    }

    fn can_call(&self, id: usize, result: Option<&Type>) -> bool {
        let summary = &self.summaries[id];
        summary.result.as_ref() == result
            && self.repeated(summary.repeats).is_some()
            && (!summary.draws || self.can_draw(summary.drawing_repeats))
            && self.routine.size + summary.size <= MOST_SIZE
            && !(summary.moves_rows && self.routine.keeps_rows)
    }

    /// For each argument of a call, its parameter and whether it is named.
    fn argument_places(&mut self, has_default: &[bool]) -> Vec<(usize, bool)> {
        let mut given: Vec<_> = (0..has_default.len()).filter(|at| !has_default[*at] || self.dice.chance(50)).collect();
        if self.dice.chance(30) {
            self.dice.shuffle(&mut given);
        }
        let is_first_unfilled = |nth: usize| (0..given[nth]).all(|earlier| given[..nth].contains(&earlier));
        (0..given.len()).map(|nth| (given[nth], !is_first_unfilled(nth) || self.dice.chance(15))).collect()
    }
}

/// A vector, or for a length of 1 a scalar.
pub fn numbers(scalar: Scalar, length: usize) -> Type {
    if length == 1 { Type::Scalar(scalar) } else { Type::Vector(scalar, length) }
}

/// Whether `wanted` can be taken out of `whole`. Indexing a column picks a row, so its arrays are closed.
fn has_part(whole: &Type, wanted: &Type, is_column: bool) -> bool {
    match (whole, wanted) {
        _ if whole == wanted => true,
        (Type::Vector(scalar, _), Type::Vector(other, _)) => scalar == other,
        (Type::Array(..), _) if is_column => false,
        _ => whole.parts().iter().any(|part| has_part(part, wanted, is_column)),
    }
}
