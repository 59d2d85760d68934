//! The value of an expression in one row.

use super::library::library;
use super::random::fnv1a;
use super::reduce::{FloatingSum, reduce};
use super::scalar::{binary, by_component, convert, fit, real, unary, whole};
use super::statement::Flow;
use super::statistics::search;
use super::{Column, Fault, Frame, Held, Model, Trouble};
use crate::tree::{Boundary, Expr, Kind, Shape, Takes};
use crate::value::{Type, Value};
use std::rc::Rc;

impl<'a> Model<'a> {
    pub(super) fn value(&self, frame: &mut Frame<'a>, expr: &'a Expr, row: usize) -> Result<Value, Fault> {
        let Expr { kind, ty, operands, .. } = expr;
        Ok(match kind {
            Kind::Literal(value) => value.clone(),
            Kind::Constant(constant) => self.constants[*constant].clone(),
            Kind::Local(local) => frame.local(*local).at(row),
            Kind::State(table) => self.rows(*table)[if expr.rows.is_some() { row } else { 0 }].clone(),
            Kind::Hash(text) => Value::Bits(fnv1a(text)),
            Kind::Random { .. } => self.draw(frame, expr, row)?,
            Kind::Step => Value::Integer(self.step as i32),
            Kind::Pi => Value::Float(std::f32::consts::PI),
            Kind::Layout(name, rows) => self.layout(name, frame.table(*rows), row),
            Kind::Choose => {
                let arm = if self.value(frame, &operands[0], row)?.holds() { 1 } else { 2 };
                self.value(frame, &operands[arm], row)?
            }
            Kind::Binary(operator @ ("&&" | "||")) => match self.value(frame, &operands[0], row)? {
                left if left.holds() == (*operator == "||") => left,
                _ => self.value(frame, &operands[1], row)?,
            },
            Kind::Gather | Kind::Neighbour => self.gather(frame, expr, row)?,
            Kind::Where => {
                frame.filters.push(&operands[1]);
                let value = self.value(frame, &operands[0], row)?;
                frame.filters.pop();
                value
            }
            Kind::Reduce(name) => self.once(frame, expr, |frame| self.reduction(frame, name, operands, row))?.at(0),
            Kind::Search => {
                let held =
                    self.once(frame, &operands[0], |frame| frame.beside(|frame| self.hold(frame, &operands[0])))?;
                let Held::Column(column) = held else { unreachable!("search takes a column") };
                search(&column.values, &self.value(frame, &operands[1], row)?)?
            }
            Kind::Prefix => {
                let total = self.once(frame, expr, |frame| self.prefix(frame, &operands[0]))?.at(row);
                total.parts().first().ok_or(Trouble::Overflow)?.clone()
            }
            Kind::Call(..) if expr.rows.is_none() => {
                self.once(frame, expr, |frame| self.call(frame, expr, row).map(Held::Single))?.at(0)
            }
            Kind::Call(..) => self.call(frame, expr, row)?,
            _ => {
                let values: Result<Vec<_>, _> = operands.iter().map(|each| self.value(frame, each, row)).collect();
                combine(kind, ty, &values?)?
            }
        })
    }

    /// A value, or a column's value in every row.
    pub(super) fn hold(&self, frame: &mut Frame<'a>, expr: &'a Expr) -> Result<Held, Fault> {
        let Some(rows) = expr.rows else { return self.value(frame, expr, 0).map(Held::Single) };
        let values: Result<_, _> = (0..self.count(frame, expr.rows)).map(|row| self.value(frame, expr, row)).collect();
        let outside = self.outside(frame, expr).unwrap_or_else(|| expr.ty.zero());
        Ok(Held::Column(Rc::new(Column { table: frame.table(rows), values: values?, outside })))
    }

    /// What a field reads as past an open edge. A computed column has no default.
    fn outside(&self, frame: &Frame, column: &Expr) -> Option<Value> {
        match &column.kind {
            Kind::State(_) => Some(column.ty.default_value()),
            Kind::Local(local) => match frame.local(*local) {
                Held::Column(column) => Some(column.outside.clone()),
                Held::Single(_) => None,
            },
            Kind::Part(_) | Kind::Swizzle(_) => {
                combine(&column.kind, &column.ty, &[self.outside(frame, &column.operands[0])?]).ok()
            }
            _ => None,
        }
    }

    /// Calls a function for one row, or a procedure, whose result is an empty list.
    pub(super) fn call(&self, frame: &mut Frame<'a>, call: &'a Expr, row: usize) -> Result<Value, Fault> {
        let Kind::Call(function, places) = &call.kind else { unreachable!("not a call") };
        let function = &self.program.functions[*function];
        let mut callee = Frame {
            is_function: function.result.is_some(),
            evaluation: self.called(frame, call, row),
            ..Frame::default()
        };
        for parameter in &function.parameters {
            callee.locals.extend(parameter.default.clone().map(|value| (parameter.local, Held::Single(value))));
        }
        for ((place, _), argument) in places.iter().zip(&call.operands) {
            let parameter = &function.parameters[*place];
            let held = match parameter.takes {
                Takes::Single => Held::Single(self.value(frame, argument, row)?),
                _ => self.once(frame, argument, |frame| frame.within(row, |frame| self.hold(frame, argument)))?,
            };
            callee.locals.push((parameter.local, held));
        }
        Ok(match self.block(&mut callee, &function.body)? {
            Flow::Return(Some(value)) => value,
            _ => Value::List(Rc::new([])),
        })
    }

    fn reduction(&self, frame: &mut Frame<'a>, name: &str, operands: &'a [Expr], outer: usize) -> Result<Held, Fault> {
        let (column, mut kept) = (&operands[0], vec![]);
        frame.within(outer, |frame| {
            for row in 0..self.count(frame, column.rows) {
                if self.is_kept(frame, row)? {
                    kept.push((row, self.value(frame, column, row)?));
                }
            }
            Ok::<_, Fault>(())
        })?;
        let argument = operands.get(1).map(|argument| self.value(frame, argument, outer)).transpose()?;
        Ok(Held::Single(reduce(name, &column.ty, &kept, argument.as_ref())?))
    }

    /// Whether every filter in force holds. Reductions in a filter are limited by the filters around it.
    fn is_kept(&self, frame: &mut Frame<'a>, row: usize) -> Result<bool, Fault> {
        let filters = std::mem::take(&mut frame.filters);
        let mut is_kept = true;
        for filter in filters {
            is_kept = is_kept && self.value(frame, filter, row)?.holds();
            frame.filters.push(filter);
        }
        Ok(is_kept)
    }

    /// Each row's total in a list, which is empty if it does not fit: that faults only in a row that uses it.
    fn prefix(&self, frame: &mut Frame<'a>, column: &'a Expr) -> Result<Held, Fault> {
        let Held::Column(terms) = self.hold(frame, column)? else { unreachable!("prefix takes a column") };
        let (mut total, mut floating, mut values) = (0, FloatingSum::new(), vec![]);
        for term in &terms.values {
            if term.scalar().is_floating() {
                values.push([floating.rounded(term.scalar())].into_iter().collect());
                floating.add(real(term));
            } else {
                values.push(fit(term.scalar(), total).into_iter().collect());
                total += whole(term);
            }
        }
        Ok(Held::Column(Rc::new(Column { table: terms.table, values, outside: column.ty.zero() })))
    }

    fn gather(&self, frame: &mut Frame<'a>, expr: &'a Expr, row: usize) -> Result<Value, Fault> {
        let column = &expr.operands[0];
        let table = frame.table(column.rows.expect("only a column is gathered"));
        let mut index = self.value(frame, &expr.operands[1], row)?;
        if matches!(expr.kind, Kind::Neighbour) {
            let rest = expr.operands[2..].iter().map(|offset| self.value(frame, offset, row));
            let offsets = std::iter::once(Ok(index)).chain(rest).collect::<Result<Value, _>>()?;
            let cell = self.layout("cell", table, row);
            let sums = cell.parts().iter().zip(offsets.parts()).map(|(at, offset)| binary("+", at, offset));
            index = sums.collect::<Result<_, _>>()?;
        }
        match self.locate(table, &index)? {
            Some(row) => frame.beside(|frame| self.value(frame, column, row)),
            None => Ok(self.outside(frame, column).unwrap_or_else(|| column.ty.zero())),
        }
    }

    /// The row at a row number or at coordinates, or `None` past an open edge.
    pub(super) fn locate(&self, table: usize, index: &Value) -> Result<Option<usize>, Trouble> {
        let axes = self.axes(table);
        if axes.len() != index.parts().len() {
            return element(index, self.rows(table).len()).map(Some);
        }
        let mut row = 0;
        for (&(size, boundary), coordinate) in axes.iter().zip(index.parts()).rev() {
            let (size, coordinate) = (size as i128, whole(coordinate));
            row = row * size
                + match boundary {
                    Boundary::Periodic => coordinate.rem_euclid(size),
                    Boundary::Wall => coordinate.clamp(0, size - 1),
                    Boundary::Open if (0..size).contains(&coordinate) => coordinate,
                    Boundary::Open => return Ok(None),
                };
        }
        Ok(Some(row as usize))
    }

    /// As [`shared`], unless it draws, for then each row has its own.
    fn once(
        &self,
        frame: &mut Frame<'a>,
        expr: &Expr,
        work: impl FnOnce(&mut Frame<'a>) -> Result<Held, Fault>,
    ) -> Result<Held, Fault> {
        let draws = frame.filters.iter().copied().chain([expr]).any(|expr| expr.draws(self.program));
        if draws { work(frame) } else { shared(frame, expr, work) }
    }

    fn axes(&self, table: usize) -> &[(usize, Boundary)] {
        match &self.program.tables[table].shape {
            Shape::Lattice { axes, .. } => axes,
            _ => &[],
        }
    }

    fn layout(&self, name: &str, table: usize, row: usize) -> Value {
        match (name, &self.program.tables[table].shape) {
            ("spacing", Shape::Lattice { millimetres, .. }) => {
                Value::Float(millimetres.unwrap_or(1000) as f32 / 1000.0)
            }
            ("cell" | "size", Shape::Lattice { axes, .. }) => {
                let mut rest = row;
                let numbers = axes.iter().map(|(size, _)| {
                    let coordinate = rest % size;
                    rest /= size;
                    Value::Integer(if name == "cell" { coordinate } else { *size } as i32)
                });
                let numbers: Value = numbers.collect();
                if axes.len() == 1 { numbers.parts()[0].clone() } else { numbers }
            }
            _ => Value::Integer(row as i32),
        }
    }
}

/// Works out something that does not depend on the row in hand, the first time that a row needs it.
fn shared<'a>(
    frame: &mut Frame<'a>,
    expr: &Expr,
    work: impl FnOnce(&mut Frame<'a>) -> Result<Held, Fault>,
) -> Result<Held, Fault> {
    if let Some(held) = frame.shared.get(&std::ptr::from_ref(expr)) {
        return Ok(held.clone());
    }
    let held = work(frame)?;
    frame.shared.insert(expr, held.clone());
    Ok(held)
}

/// The result of an expression that needs nothing but all its operands' values.
fn combine(kind: &Kind, ty: &Type, values: &[Value]) -> Result<Value, Trouble> {
    let parts = values.first().map_or(&[][..], Value::parts);
    match (kind, ty) {
        (Kind::Struct(fields), _) => {
            let mut parts = ty.default_value().parts().to_vec();
            fields.iter().zip(values).for_each(|(field, value)| parts[*field] = value.clone());
            Ok(parts.into_iter().collect())
        }
        (Kind::Vector, Type::Vector(_, length)) => {
            Ok(values.iter().flat_map(Value::parts).cycle().take(*length).cloned().collect())
        }
        (Kind::Part(part), _) => Ok(parts[*part].clone()),
        (Kind::Swizzle(components), _) => Ok(components.iter().map(|component| parts[*component].clone()).collect()),
        (Kind::Element, _) => Ok(parts[element(&values[1], parts.len())?].clone()),
        (Kind::Convert, Type::Scalar(to) | Type::Vector(to, _)) => by_component(values, |each| convert(*to, &each[0])),
        (Kind::Unary(operator), _) => by_component(values, |each| unary(operator, &each[0])),
        (Kind::Binary(operator), _) => by_component(values, |each| binary(operator, &each[0], &each[1])),
        (Kind::Library(name), _) => library(name, values),
        _ => unreachable!("the generator made an expression of the wrong type"),
    }
}

/// A place in a list of `length` things.
pub(super) fn element(index: &Value, length: usize) -> Result<usize, Trouble> {
    usize::try_from(whole(index)).ok().filter(|index| *index < length).ok_or(Trouble::Index)
}
