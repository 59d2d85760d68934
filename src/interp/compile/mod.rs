//! Turns a routine into the nodes that the interpreter walks.
//!
//! Blocks are compiled from their last instruction to their first. By then every reader of a value
//! has been seen, so one sweep finds where values die and drops what fusing has made unneeded.

mod cost;
mod facts;
mod fuse;
mod rows;
mod screen;
mod shapes;
mod table;

use super::code::{Pass, Place, Program, Scatter, Single, Write};
use super::tile::INNER_TILE;
use crate::ir::{self, Draft, Effect, Inst, Plane, Value};
use facts::Facts;

/// `state_planes` is how many planes come before the routine's scratch planes.
pub fn compile(routine: &Draft, state_planes: usize) -> Program {
    let values = routine.values as usize;
    let program = Program { body: Vec::new(), values, constants: Vec::new(), steps: Vec::new(), passes: 0 };
    let mut compiler = Compiler { facts: Facts::new(routine), needed: vec![false; values], state_planes, program };
    let body = compiler.singles(&routine.body);
    Program { body, ..compiler.program }
}

struct Compiler<'a> {
    facts: Facts<'a>,
    /// Whether some code already compiled reads each value.
    needed: Vec<bool>,
    state_planes: usize,
    program: Program,
}

impl<'a> Compiler<'a> {
    fn plane(&self, plane: Plane) -> usize {
        match plane {
            Plane::State(number) => number as usize,
            Plane::Scratch(number) => self.state_planes + number as usize,
        }
    }

    fn need(&mut self, value: Value) {
        self.needed[value.index()] = true;
    }

    fn singles(&mut self, block: &'a [Inst]) -> Vec<Single> {
        let mut singles = Vec::new();
        for inst in block.iter().rev() {
            if let Some(single) = self.single(inst) {
                singles.push(single);
            } else if let Some(node) = self.node(inst) {
                node.reads(&mut |value| self.need(value));
                match singles.last_mut() {
                    Some(Single::Nodes(nodes)) => nodes.push(node),
                    _ => singles.push(Single::Nodes(vec![node])),
                }
            }
        }
        for single in &mut singles {
            if let Single::Nodes(nodes) = single {
                nodes.reverse();
            }
        }
        singles.reverse();
        singles
    }

    /// Compiles an instruction that may change planes. Any other is left to be a node.
    fn single(&mut self, inst: &'a Inst) -> Option<Single> {
        if inst.body().is_none()
            && !matches!(
                inst,
                Inst::Store { .. }
                    | Inst::StoreIndexed { .. }
                    | Inst::Stop { .. }
                    | Inst::Scan { .. }
                    | Inst::Order { .. }
            )
        {
            return None;
        }
        inst.uses(&mut |value| self.need(value));
        Some(match inst {
            &Inst::Store { plane, row, value } => Single::Store { plane: self.plane(plane), row, value },
            &Inst::StoreIndexed { ref planes, index, row, value } => Single::StoreIndexed {
                planes: planes.iter().map(|&plane| self.plane(plane)).collect(),
                index,
                row,
                value,
            },
            &Inst::Stop { condition } => Single::Stop { condition },
            Inst::When { condition, body } => Single::When { condition: *condition, body: self.singles(body) },
            Inst::Loop(repeat) => Single::Loop {
                carried: repeat.carried.clone(),
                handover: self.handover(&repeat.carried),
                body: self.singles(&repeat.body),
                again: repeat.again,
            },
            Inst::Each(each) => Single::Pass(Box::new(self.pass(each))),
            &Inst::Scan { rows, input, low, high } => Single::Scan {
                rows,
                input: self.plane(input),
                low: self.plane(low),
                high: high.map(|high| self.plane(high)),
            },
            Inst::Order { rows, keys, order } => Single::Order {
                rows: *rows,
                keys: keys.iter().map(|&key| self.plane(key)).collect(),
                order: self.plane(*order),
            },
            _ => return None,
        })
    }

    fn pass(&mut self, each: &'a ir::Each) -> Pass {
        let gathered = each.gathered();
        let (mut writes, mut places, mut scatters, mut read) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for effect in &each.effects {
            match effect {
                &Effect::Write { plane, value } => {
                    writes.push(Write { plane: self.plane(plane), value, gathered: gathered.contains(&plane) })
                }
                &Effect::Place { plane, row, value, keep } => {
                    places.push(Place { plane: self.plane(plane), row, value, keep })
                }
                Effect::Scatter(scatter) => scatters.push(self.scatter(scatter)),
                Effect::Reduce { .. } => continue,
            }
            effect.uses(&mut |value| read.push(value));
        }
        writes.sort_by_key(|write| (write.gathered, write.plane));
        let is_long_each = |inst: &Inst| matches!(inst, Inst::Each(inner) if inner.capacity as usize >= INNER_TILE / 4);
        let mut compiled = self.each(each, read);
        compiled.cost += cost::of_effects(each);
        self.program.passes += 1;
        Pass {
            number: self.program.passes - 1,
            each: compiled,
            has_long_inner_rows: each.body.iter().any(|inst| inst.any(&is_long_each)),
            streams: self.streams(each),
            scatters,
            places,
            in_place: writes.iter().filter(|write| !write.gathered).map(|write| write.plane).collect(),
            writes,
        }
    }

    fn streams(&self, each: &ir::Each) -> Vec<(usize, usize)> {
        let mut leads = std::collections::BTreeMap::new();
        for inst in &each.body {
            inst.walk(&mut |inst| {
                let (plane, lead) = match *inst {
                    Inst::Load { plane, row, .. } if row == each.row => (plane, 0),
                    Inst::LoadNeighbour { plane, row, shift, .. } if row == each.row => {
                        let offset = shift.offset.map(|offset| self.facts.constant(offset).unwrap_or(1));
                        (plane, shift.fixed(offset).rows().max(0))
                    }
                    _ => return,
                };
                let furthest = leads.entry(self.plane(plane)).or_insert(0);
                *furthest = (lead as usize).max(*furthest);
            });
        }
        leads.into_iter().collect()
    }

    fn scatter(&self, scatter: &ir::Scatter) -> Scatter {
        let &ir::Scatter { number, ref planes, row, ref arguments, subtract, keep, site } = scatter;
        let planes = planes.iter().map(|&plane| self.plane(plane)).collect();
        Scatter { number, planes, row, arguments: arguments.clone(), subtract, keep, site }
    }
}
