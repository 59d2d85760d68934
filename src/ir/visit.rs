//! Questions about what instructions use, define and contain.

use super::{Block, Each, Effect, Inst, Plane, Value};
use rustc_hash::FxHashSet;

impl Inst {
    /// The block nested directly in this instruction.
    pub fn body(&self) -> Option<&Block> {
        match self {
            Inst::When { body, .. } => Some(body),
            Inst::Loop(repeat) => Some(&repeat.body),
            Inst::Each(each) => Some(&each.body),
            _ => None,
        }
    }

    /// As [`Inst::body`], to change it.
    pub fn body_mut(&mut self) -> Option<&mut Block> {
        match self {
            Inst::When { body, .. } => Some(body),
            Inst::Loop(repeat) => Some(&mut repeat.body),
            Inst::Each(each) => Some(&mut each.body),
            _ => None,
        }
    }

    /// Visits this instruction, then every instruction nested in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Inst)) {
        visit(self);
        for inst in self.body().into_iter().flatten() {
            inst.walk(visit);
        }
    }

    /// Whether `test` holds for this instruction or for one nested in it.
    pub fn any(&self, test: &impl Fn(&Inst) -> bool) -> bool {
        test(self) || self.body().is_some_and(|body| body.iter().any(|inst| inst.any(test)))
    }

    /// Whether it, or an instruction nested in it, is a check.
    pub fn has_checks(&self) -> bool {
        self.any(&|inst| matches!(inst, Inst::Check { .. }))
    }

    /// Whether it, or an instruction nested in it, writes a plane or can stop the run.
    pub fn has_writes(&self) -> bool {
        self.any(&|inst| {
            let mut writes = matches!(inst, Inst::Stop { .. });
            inst.writes(&mut |_| writes = true);
            writes
        })
    }

    /// Visits the values that the instruction itself reads, apart from those its body reads.
    pub fn uses(&self, visit: &mut impl FnMut(Value)) {
        match self {
            Inst::Constant { .. } | Inst::Step { .. } => {}
            Inst::Apply { arguments, .. } => arguments.iter().copied().for_each(visit),
            Inst::Pick { index: first, options: rest, .. } | Inst::Check { failed: first, operands: rest, .. } => {
                visit(*first);
                rest.iter().copied().for_each(visit);
            }
            Inst::Array { words, .. } => words.iter().copied().for_each(visit),
            Inst::LoadElement { array, index, .. } => [*array, *index].into_iter().for_each(visit),
            Inst::StoreElement { array, index, value } => [*array, *index, *value].into_iter().for_each(visit),
            Inst::Neighbour { row, shift, .. } | Inst::LoadNeighbour { row, shift, .. } => {
                visit(*row);
                shift.offset.into_iter().for_each(visit);
            }
            Inst::Load { row, .. } => visit(*row),
            Inst::LoadIndexed { index, row, .. } => [*index, *row].into_iter().for_each(visit),
            Inst::StoreIndexed { index, row, value, .. } => [*index, *row, *value].into_iter().for_each(visit),
            Inst::Store { row, value, .. } => [*row, *value].into_iter().for_each(visit),
            Inst::Stop { condition } | Inst::When { condition, .. } => visit(*condition),
            Inst::Loop(repeat) => {
                visit(repeat.again);
                repeat.carried.iter().flat_map(|word| [word.first, word.next]).for_each(visit);
            }
            Inst::Each(each) => {
                visit(each.rows);
                each.effects.iter().for_each(|effect| effect.uses(visit));
            }
            Inst::Scan { rows, .. } | Inst::RunningSum { rows, .. } | Inst::Order { rows, .. } => visit(*rows),
        }
    }

    /// Visits the values that the instruction makes visible to those after it.
    pub fn outs(&self, visit: &mut impl FnMut(Value)) {
        match self {
            Inst::Constant { out, .. }
            | Inst::Step { out }
            | Inst::Pick { out, .. }
            | Inst::Array { out, .. }
            | Inst::LoadElement { out, .. }
            | Inst::Neighbour { out, .. }
            | Inst::LoadNeighbour { out, .. }
            | Inst::LoadIndexed { out, .. }
            | Inst::Load { out, .. } => visit(*out),
            Inst::Apply { outs, .. } => outs.iter().copied().for_each(visit),
            Inst::When { body, .. } => body.iter().for_each(|inst| inst.outs(visit)),
            Inst::Loop(repeat) => repeat.carried.iter().map(|word| word.out).for_each(visit),
            Inst::Each(each) => {
                for effect in &each.effects {
                    if let Effect::Reduce { outs, .. } = effect {
                        outs.iter().copied().for_each(&mut *visit);
                    }
                }
            }
            Inst::Store { .. }
            | Inst::StoreElement { .. }
            | Inst::StoreIndexed { .. }
            | Inst::Check { .. }
            | Inst::Stop { .. }
            | Inst::Scan { .. }
            | Inst::RunningSum { .. }
            | Inst::Order { .. } => {}
        }
    }

    /// The values from outside that the instruction or its body reads, each once.
    pub fn free_values(&self) -> Vec<Value> {
        let mut seen = FxHashSet::default();
        self.walk(&mut |inst| {
            match inst {
                Inst::When { .. } => return,
                Inst::Loop(repeat) => seen.extend(repeat.carried.iter().map(|word| word.current)),
                Inst::Each(each) => seen.extend([each.row]),
                _ => {}
            }
            inst.outs(&mut |value| seen.extend([value]));
        });
        let mut free = Vec::new();
        self.walk(&mut |inst| inst.uses(&mut |value| free.push(value)));
        free.retain(|value| seen.insert(*value));
        free
    }

    /// Visits the planes that the instruction itself writes.
    pub fn writes(&self, visit: &mut impl FnMut(Plane)) {
        match self {
            Inst::Store { plane, .. } => visit(*plane),
            Inst::StoreIndexed { planes, .. } => planes.iter().copied().for_each(visit),
            Inst::Each(each) => each.effects.iter().flat_map(Effect::planes).copied().for_each(visit),
            Inst::Scan { low, high, .. } => high.iter().chain([low]).copied().for_each(visit),
            Inst::RunningSum { sums, .. } => sums.iter().copied().for_each(visit),
            Inst::Order { keys, order, .. } => keys.iter().chain([order]).copied().for_each(visit),
            _ => {}
        }
    }

    /// Visits the planes that the instruction itself reads.
    pub fn reads(&self, visit: &mut impl FnMut(Plane)) {
        match self {
            Inst::Load { plane, .. } | Inst::LoadNeighbour { plane, .. } | Inst::Scan { input: plane, .. } => {
                visit(*plane)
            }
            Inst::LoadIndexed { planes, .. }
            | Inst::RunningSum { terms: planes, .. }
            | Inst::Order { keys: planes, .. } => planes.iter().copied().for_each(visit),
            _ => {}
        }
    }

    /// Visits every mention of a plane in the instruction or in one nested in it, to change it.
    pub fn for_each_plane_mut(&mut self, visit: &mut impl FnMut(&mut Plane)) {
        match self {
            Inst::Load { plane, .. } | Inst::LoadNeighbour { plane, .. } | Inst::Store { plane, .. } => visit(plane),
            Inst::LoadIndexed { planes, .. } | Inst::StoreIndexed { planes, .. } => {
                planes.iter_mut().for_each(&mut *visit)
            }
            Inst::Scan { input, low, high, .. } => [input, low].into_iter().chain(high).for_each(&mut *visit),
            Inst::RunningSum { terms, sums, .. } => terms.iter_mut().chain(sums).for_each(&mut *visit),
            Inst::Order { keys, order, .. } => keys.iter_mut().chain([order]).for_each(&mut *visit),
            Inst::Each(each) => {
                for effect in &mut each.effects {
                    match effect {
                        Effect::Write { plane, .. } | Effect::Place { plane, .. } => visit(plane),
                        Effect::Scatter(scatter) => scatter.planes.iter_mut().for_each(&mut *visit),
                        Effect::Reduce { .. } => {}
                    }
                }
            }
            _ => {}
        }
        self.body_mut().into_iter().flatten().for_each(|inst| inst.for_each_plane_mut(visit));
    }

    /// Whether it is a load that reads its planes at `row` and nowhere else.
    pub fn loads_at(&self, row: Value) -> bool {
        matches!(self, Inst::Load { row: loaded, .. } | Inst::LoadIndexed { row: loaded, .. } if *loaded == row)
    }
}

impl Each {
    /// The planes that some row loads at a row other than its own. If the `Each` also writes one of
    /// them, a backend must keep the old words apart from the new.
    pub fn gathered(&self) -> FxHashSet<Plane> {
        let mut planes = FxHashSet::default();
        for inst in &self.body {
            inst.walk(&mut |inst| {
                if !inst.loads_at(self.row) {
                    inst.reads(&mut |plane| planes.extend([plane]));
                }
            });
        }
        planes
    }
}

impl Effect {
    /// Visits the values that the effect reads.
    pub fn uses(&self, visit: &mut impl FnMut(Value)) {
        match self {
            Effect::Write { value, .. } => visit(*value),
            Effect::Place { row, value, keep, .. } => [*row, *value, *keep].into_iter().for_each(visit),
            Effect::Reduce { arguments, keep, .. } => arguments.iter().chain([keep]).copied().for_each(visit),
            Effect::Scatter(scatter) => {
                scatter.arguments.iter().chain([&scatter.row, &scatter.keep]).copied().for_each(visit);
            }
        }
    }

    /// The planes that the effect writes.
    pub fn planes(&self) -> &[Plane] {
        match self {
            Effect::Write { plane, .. } | Effect::Place { plane, .. } => std::slice::from_ref(plane),
            Effect::Reduce { .. } => &[],
            Effect::Scatter(scatter) => &scatter.planes,
        }
    }
}
