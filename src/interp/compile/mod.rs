//! Turns a routine into the nodes that the interpreter walks, and marks the parts that can become kernels.
//!
//! Blocks are compiled from their last instruction to their first. By then every reader of a value
//! has been seen, so one sweep finds where values die.

mod regions;
mod rows;
mod sweep;

use super::code::{Each, Node, Pass, Place, Program, Scatter, Single, SingleLoop, Write};
use super::jit::{Analysis, Shape, Source, can_generate, cost};
use super::tile::INNER_TILE;
use crate::ir::{self, Draft, Effect, Inst, Plane, Value};
use std::collections::BTreeSet;
use std::sync::Arc;

/// `state_planes` is how many planes come before the routine's scratch planes.
pub fn compile(routine: &Draft, state_planes: usize) -> Program {
    let values = routine.values as usize;
    let program = Program { values, ..Program::default() };
    let analysis = Arc::new(Analysis::new(routine, state_planes));
    let mut compiler = Compiler { analysis, needed: vec![false; values], program };
    let body = compiler.singles(&routine.body);
    let source = compiler.single_source(&routine.body, Shape::Steps { steps: compiler.program.steps.clone() });
    Program {
        needed_in_every_step: compiler.needed_in_every_step(&routine.body, &body),
        body,
        source,
        ..compiler.program
    }
}

struct Compiler {
    analysis: Arc<Analysis>,
    /// Whether some code already compiled reads each value.
    needed: Vec<bool>,
    program: Program,
}

impl Compiler {
    fn plane(&self, plane: Plane) -> usize {
        self.analysis.plane(plane)
    }

    fn planes(&self, planes: &[Plane]) -> Vec<usize> {
        planes.iter().map(|&plane| self.plane(plane)).collect()
    }

    fn need(&mut self, value: Value) {
        self.needed[value.index()] = true;
    }

    /// `None` unless the instructions are single code that a kernel can hold.
    fn single_source(&self, insts: &[Inst], shape: Shape) -> Option<Box<Source>> {
        let is_walked = |inst: &Inst| matches!(inst, Inst::Each(_)) || !can_generate(inst);
        let is_generated = !insts.iter().any(|inst| inst.any(&is_walked));
        is_generated.then(|| Box::new(Source::new(insts, shape, None, &self.analysis)))
    }

    fn singles(&mut self, block: &[Inst]) -> Vec<Single> {
        let mut singles = Vec::new();
        for inst in block.iter().rev() {
            if let Some(single) = self.single(inst) {
                inst.uses(&mut |value| self.need(value));
                singles.push(single);
            } else if let Some(node) = self.plain_node(inst) {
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
    fn single(&mut self, inst: &Inst) -> Option<Single> {
        Some(match *inst {
            Inst::Store { plane, row, value } => Single::Store { plane: self.plane(plane), row, value },
            Inst::StoreIndexed { ref planes, index, row, value } => {
                Single::StoreIndexed { planes: self.planes(planes), index, row, value }
            }
            Inst::Stop { condition } => Single::Stop { condition },
            Inst::When { condition, ref body } => Single::When { condition, body: self.singles(body) },
            Inst::Loop(ref repeat) => {
                inst.uses(&mut |value| self.need(value));
                Single::Loop(SingleLoop {
                    carried: repeat.carried.clone(),
                    body: self.singles(&repeat.body),
                    again: repeat.again,
                    source: self.single_source(std::slice::from_ref(inst), Shape::Turns),
                })
            }
            Inst::Each(ref each) => Single::Pass(Box::new(self.pass(each))),
            Inst::Scan { rows, input, low, high } => Single::Scan {
                rows,
                input: self.plane(input),
                low: self.plane(low),
                high: high.map(|high| self.plane(high)),
            },
            Inst::RunningSum { number, rows, ref terms, ref sums } => {
                Single::RunningSum { number, rows, terms: self.planes(terms), sums: self.planes(sums) }
            }
            Inst::Order { rows, ref keys, order } => {
                Single::Order { rows, keys: self.planes(keys), order: self.plane(order) }
            }
            _ => return None,
        })
    }

    fn pass(&mut self, each: &ir::Each) -> Pass {
        let gathered = each.gathered();
        let (mut writes, mut places, mut scatters) = (Vec::new(), Vec::new(), Vec::new());
        for effect in &each.effects {
            match *effect {
                Effect::Write { plane, value } => {
                    writes.push(Write { plane: self.plane(plane), value, gathered: gathered.contains(&plane) })
                }
                Effect::Place { plane, row, value, keep } => {
                    places.push(Place { plane: self.plane(plane), row, value, keep })
                }
                Effect::Scatter(ref scatter) => scatters.push(self.scatter(scatter)),
                Effect::Reduce { .. } => {}
            }
        }
        writes.sort_by_key(|write| (write.gathered, write.plane));
        let is_long_each = |inst: &Inst| matches!(inst, Inst::Each(inner) if inner.capacity as usize >= INNER_TILE / 4);
        let written: Vec<Value> = writes.iter().map(|write| write.value).collect();
        let stored_scatters = self.stored_scatters(each);
        let compiled = if stored_scatters.is_some() {
            let mut rest = each.clone();
            rest.effects.retain(|effect| !matches!(effect, Effect::Scatter(_)));
            Each { cost: cost::of_row(each, &self.analysis, 1), ..self.each(&rest, 1, true, &written) }
        } else {
            self.each(each, 1, true, &written)
        };
        let last = compiled.body.iter().rposition(|node| !matches!(node, Node::Release(_)));
        self.program.passes += 1;
        let pass = Pass {
            sweep: None,
            number: self.program.passes - 1,
            writer: last.filter(|&last| matches!(compiled.body[last], Node::Region(_)) && !writes.is_empty()),
            each: compiled,
            has_long_inner_rows: each.body.iter().any(|inst| inst.any(&is_long_each)),
            streams: if scatters.is_empty() { Vec::new() } else { self.streams(each) },
            scatters,
            stored_scatters,
            places,
            in_place: writes.iter().filter(|write| !write.gathered).map(|write| write.plane).collect(),
            writes,
        };
        Pass { sweep: self.sweep(each, &pass), ..pass }
    }

    fn stored_scatters(&self, each: &ir::Each) -> Option<Vec<Vec<usize>>> {
        let is_changed = |plane| {
            let changes = |effect: &Effect| !matches!(effect, Effect::Scatter(_)) && effect.planes().contains(&plane);
            each.effects.iter().any(changes)
        };
        let plane_of = |&value: &Value| {
            each.body.iter().find_map(|inst| match *inst {
                Inst::Load { plane, row, out } if out == value && row == each.row && !is_changed(plane) => {
                    Some(self.plane(plane))
                }
                _ => None,
            })
        };
        let mut stored = Vec::new();
        for effect in &each.effects {
            if let Effect::Scatter(scatter) = effect {
                self.analysis.constant(scatter.keep).filter(|&keep| keep != 0)?;
                stored.push([&scatter.row].into_iter().chain(&scatter.arguments).map(plane_of).collect::<Option<_>>()?);
            }
        }
        (!stored.is_empty()).then_some(stored)
    }

    fn streams(&self, each: &ir::Each) -> Vec<usize> {
        let mut planes = BTreeSet::new();
        for inst in &each.body {
            inst.walk(&mut |inst| match *inst {
                Inst::Load { plane, row, .. } if row == each.row => planes.extend([self.plane(plane)]),
                _ => {}
            });
        }
        planes.into_iter().collect()
    }

    fn scatter(&self, scatter: &ir::Scatter) -> Scatter {
        let &ir::Scatter { number, ref planes, row, ref arguments, op, keep, site } = scatter;
        Scatter { number, planes: self.planes(planes), row, arguments: arguments.clone(), op, keep, site }
    }
}
