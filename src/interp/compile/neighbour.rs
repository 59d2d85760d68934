//! Finds the instructions that together read a plane at a fixed offset from each row.

use super::facts::Facts;
use crate::ir::{Inst, Plane, Shift, Value};
use crate::ops::Op;

pub struct Load {
    pub plane: Plane,
    pub row: Value,
    pub shift: Shift,
    /// What it gives wherever an edge stops the shift, if that is not the word of the cell that it comes to.
    pub outside: Option<u32>,
}

/// The load that gives `value`, if one does.
pub fn load(facts: &Facts, value: Value) -> Option<Load> {
    let arguments = |op, value| match facts.definition(value)? {
        Inst::Apply { op: found, arguments, .. } if *found == op => Some(&arguments[..]),
        _ => None,
    };
    let Some(&[inside, loaded, outside]) = arguments(Op::Select, value) else { return Some(plain(facts, value)?.0) };
    let (load, neighbour) = plain(facts, loaded).filter(|_| facts.is_absorbed(loaded, value))?;
    let &[held, free] = arguments(Op::Eq, inside)? else { return None };
    let &[row, distance] = arguments(Op::Add, free)? else { return None };
    ((held, row, facts.constant(distance)?) == (neighbour, load.row, load.shift.rows() as u32))
        .then_some(Load { outside: Some(facts.constant(outside)?), ..load })
}

/// A `Load` of the row that a `Neighbour` gives, and that row.
fn plain(facts: &Facts, value: Value) -> Option<(Load, Value)> {
    let &Inst::Load { plane, row: neighbour, .. } = facts.definition(value)? else { return None };
    let &Inst::Neighbour { row, shift, .. } = facts.definition(neighbour)? else { return None };
    facts.is_row(row).then_some((Load { plane, row, shift, outside: None }, neighbour))
}
