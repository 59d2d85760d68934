//! What statements do. Each works out all that it writes before it writes anything.

use super::expression::element;
use super::reduce::sum;
use super::scalar::{binary, by_component, sort_order, whole};
use super::{Fault, Frame, Held, MAX_TURNS, Model, Trouble};
use crate::tree::{Action, Expr, Kind, Rows, Statement};
use crate::value::Value;
use std::cmp::Ordering;
use std::collections::BTreeMap;

/// Where control goes after a statement.
pub(super) enum Flow {
    Next,
    Break,
    Continue,
    Return(Option<Value>),
}

/// What an assignment's target is in one row of the statement.
struct Place {
    root: Root,
    /// The parts to take in turn. Only the last step may name several.
    path: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Root {
    Local(usize),
    Row(usize, usize),
    /// Past an open edge of this lattice.
    Outside(usize),
}

impl<'a> Model<'a> {
    pub(super) fn block(&self, frame: &mut Frame<'a>, block: &'a [Statement]) -> Result<Flow, Fault> {
        let locals = frame.locals.len();
        let mut flow = Flow::Next;
        for statement in block {
            frame.shared.clear();
            flow = self
                .statement(frame, statement)
                .map_err(|fault| Fault { statement: fault.statement.or(Some(statement.id)), ..fault })?;
            if !matches!(flow, Flow::Next) {
                break;
            }
        }
        frame.locals.truncate(locals);
        Ok(flow)
    }

    fn statement(&self, frame: &mut Frame<'a>, statement: &'a Statement) -> Result<Flow, Fault> {
        let Statement { action, operands, blocks, .. } = statement;
        frame.evaluation.has_row =
            statement.rows().is_some() && *action != Action::Call || matches!(action, Action::Erase(_));
        match *action {
            Action::Let(local) | Action::Var(local) => {
                let held = self.hold(frame, &operands[0])?;
                frame.locals.push((local, held));
            }
            Action::Assign(operator) if is_scatter(statement) => {
                self.scatter(frame, statement, operator.expect("a scatter has an operator"))?
            }
            Action::Assign(operator) => self.assign(frame, statement, operator)?,
            Action::If => {
                for (arm, block) in blocks.iter().enumerate() {
                    if self.passes(frame, operands.get(arm), 0)? {
                        return self.block(frame, block);
                    }
                }
            }
            Action::For(counter) => return self.for_loop(frame, counter, statement),
            Action::While => return self.while_loop(frame, statement),
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
            Action::Return => {
                return Ok(Flow::Return(operands.first().map(|value| self.value(frame, value, 0)).transpose()?));
            }
            Action::Call => drop(self.call(frame, &operands[0], 0)?),
            Action::Insert(table) => self.insert(frame, table, statement)?,
            Action::Erase(table) => self.erase(frame, table, statement)?,
            Action::Sort(table) => self.sort(frame, table, operands)?,
            Action::Assert => {
                for row in 0..self.count(frame, operands[0].rows) {
                    if !self.value(frame, &operands[0], row)?.holds() {
                        return Err(Trouble::Assert.into());
                    }
                }
            }
        }
        Ok(Flow::Next)
    }

    /// Whether a condition holds, or there is none.
    fn passes(&self, frame: &mut Frame<'a>, condition: Option<&'a Expr>, row: usize) -> Result<bool, Fault> {
        condition.map_or(Ok(true), |condition| Ok(self.value(frame, condition, row)?.holds()))
    }

    fn for_loop(&self, frame: &mut Frame<'a>, counter: usize, statement: &'a Statement) -> Result<Flow, Fault> {
        let start = whole(&self.value(frame, &statement.operands[0], 0)?);
        let end = whole(&self.value(frame, &statement.operands[1], 0)?);
        if end - start > 1000 {
            return Err(Trouble::Endless.into());
        }
        for turn in start..end {
            frame.locals.push((counter, Held::Single(Value::Integer(turn as i32))));
            let flow = frame.in_turn((turn - start) as u32, |frame| self.block(frame, &statement.blocks[0]))?;
            frame.locals.pop();
            match flow {
                Flow::Break => break,
                Flow::Return(_) => return Ok(flow),
                Flow::Next | Flow::Continue => {}
            }
        }
        Ok(Flow::Next)
    }

    fn while_loop(&self, frame: &mut Frame<'a>, statement: &'a Statement) -> Result<Flow, Fault> {
        for turns in 0.. {
            frame.shared.clear();
            frame.evaluation.has_row = false;
            if !frame.in_turn(turns, |frame| self.passes(frame, statement.operands.first(), 0))? {
                break;
            }
            if turns == MAX_TURNS {
                return Err(if frame.is_function { Trouble::Turns } else { Trouble::Endless }.into());
            }
            match frame.in_turn(turns, |frame| self.block(frame, &statement.blocks[0]))? {
                Flow::Break => break,
                flow @ Flow::Return(_) => return Ok(flow),
                Flow::Next | Flow::Continue => {}
            }
        }
        Ok(Flow::Next)
    }

    fn assign(&self, frame: &mut Frame<'a>, statement: &'a Statement, operator: Option<&str>) -> Result<(), Fault> {
        let mut writes = vec![];
        for row in 0..self.count(frame, statement.rows()) {
            if self.passes(frame, statement.filter.as_ref(), row)? {
                let place = self.place(frame, &statement.operands[0], row)?;
                let mut value = self.value(frame, &statement.operands[1], row)?;
                if let Some(operator) = operator {
                    value = by_component(&[self.read(frame, &place), value], |two| binary(operator, &two[0], &two[1]))?;
                }
                writes.push((place, value));
            }
        }
        writes.into_iter().for_each(|(place, value)| self.write(frame, &place, value));
        Ok(())
    }

    fn scatter(&self, frame: &mut Frame<'a>, statement: &'a Statement, operator: &str) -> Result<(), Fault> {
        let mut targets = BTreeMap::new();
        for row in 0..self.count(frame, statement.rows()) {
            if self.passes(frame, statement.filter.as_ref(), row)? {
                let place = self.place(frame, &statement.operands[0], row)?;
                let term = self.value(frame, &statement.operands[1], row)?;
                if let Root::Row(..) = place.root {
                    let old = self.read(frame, &place);
                    targets.entry(place.root).or_insert((place, vec![old])).1.push(term);
                }
            }
        }
        for (place, terms) in targets.into_values() {
            let total = by_component(&terms, |terms| match operator {
                "min" | "max" => terms.iter().try_fold(terms[0].clone(), |best, term| binary(operator, &best, term)),
                _ => sum(
                    terms[0].scalar(),
                    terms.iter().enumerate().map(|(nth, term)| (term, operator == "-" && nth > 0)),
                ),
            })?;
            self.write(frame, &place, total);
        }
        Ok(())
    }

    fn insert(&self, frame: &mut Frame<'a>, table: usize, statement: &'a Statement) -> Result<(), Fault> {
        let mut added = vec![];
        for row in 0..self.count(frame, statement.rows()) {
            if self.passes(frame, statement.filter.as_ref(), row)? {
                added.push(self.value(frame, &statement.operands[0], row)?);
            }
        }
        if self.rows(table).len() + added.len() > self.capacities[table] {
            return Err(Trouble::Full.into());
        }
        self.tables[table].borrow_mut().extend(added);
        Ok(())
    }

    fn erase(&self, frame: &mut Frame<'a>, table: usize, statement: &'a Statement) -> Result<(), Fault> {
        let mut kept = vec![];
        for row in 0..self.count(frame, Some(Rows::Table(table))) {
            if !self.passes(frame, statement.filter.as_ref(), row)? {
                kept.push(self.rows(table)[row].clone());
            }
        }
        self.tables[table].replace(kept);
        Ok(())
    }

    fn sort(&self, frame: &mut Frame<'a>, table: usize, keys: &'a [Expr]) -> Result<(), Fault> {
        let key = |row| keys.iter().map(|key| self.value(frame, key, row)).collect::<Result<Vec<_>, _>>();
        let count = self.rows(table).len();
        let keys = (0..count).map(key).collect::<Result<Vec<_>, _>>()?;
        let mut rows: Vec<_> = self.tables[table].take().into_iter().enumerate().collect();
        rows.sort_by(|(left, _), (right, _)| {
            keys[*left].iter().zip(&keys[*right]).fold(Ordering::Equal, |order, (a, b)| order.then(sort_order(a, b)))
        });
        self.tables[table].replace(rows.into_iter().map(|(_, value)| value).collect());
        Ok(())
    }

    fn place(&self, frame: &mut Frame<'a>, target: &'a Expr, row: usize) -> Result<Place, Fault> {
        let mut place = match target.kind {
            Kind::Local(local) => return Ok(Place { root: Root::Local(local), path: vec![] }),
            Kind::State(table) => {
                return Ok(Place { root: Root::Row(table, if target.rows.is_some() { row } else { 0 }), path: vec![] });
            }
            _ => self.place(frame, &target.operands[0], row)?,
        };
        match (&target.kind, place.root) {
            (Kind::Part(part), _) => place.path.push(vec![*part]),
            (Kind::Swizzle(components), _) => place.path.push(components.clone()),
            (Kind::Element, _) => {
                let index = self.value(frame, &target.operands[1], row)?;
                place.path.push(vec![element(&index, target.operands[0].ty.parts().len())?]);
            }
            (Kind::Gather, Root::Row(table, _)) => {
                let index = self.value(frame, &target.operands[1], row)?;
                place.root = self.locate(table, &index)?.map_or(Root::Outside(table), |row| Root::Row(table, row));
            }
            _ => unreachable!("the generator made a target that cannot be assigned"),
        }
        Ok(place)
    }

    fn read_root(&self, frame: &Frame, root: Root) -> Value {
        match root {
            Root::Local(local) => frame.local(local).at(0),
            Root::Row(table, row) => self.rows(table)[row].clone(),
            Root::Outside(table) => self.program.tables[table].ty.default_value(),
        }
    }

    fn read(&self, frame: &Frame, place: &Place) -> Value {
        place.path.iter().fold(self.read_root(frame, place.root), |value, step| match step[..] {
            [part] => value.parts()[part].clone(),
            _ => step.iter().map(|part| value.parts()[*part].clone()).collect(),
        })
    }

    fn write(&self, frame: &mut Frame, place: &Place, value: Value) {
        let value = replaced(&self.read_root(frame, place.root), &place.path, value);
        match place.root {
            Root::Local(local) => {
                let place = frame.place(local);
                frame.locals[place].1 = Held::Single(value);
            }
            Root::Row(table, row) => self.tables[table].borrow_mut()[row] = value,
            Root::Outside(_) => {}
        }
    }
}

fn is_scatter(statement: &Statement) -> bool {
    statement.rows().is_some() && statement.operands[0].picks_a_row()
}

/// `old`, with `new` at the end of `path`.
fn replaced(old: &Value, path: &[Vec<usize>], new: Value) -> Value {
    let Some((step, rest)) = path.split_first() else { return new };
    let mut parts = old.parts().to_vec();
    match step[..] {
        [part] => parts[part] = replaced(&parts[part], rest, new),
        _ => step.iter().zip(new.parts()).for_each(|(part, new)| parts[*part] = new.clone()),
    }
    parts.into_iter().collect()
}
