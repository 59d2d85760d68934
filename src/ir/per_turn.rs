//! Computes a reduction once for each turn of a loop, where every row of a pass would compute it for itself.
//!
//! A reduction that depends on a loop's turn cannot leave that loop, though it may be the same for every row. So the
//! pass is preceded by its *outline*: a copy, as single code, of just those parts that do not depend on the row. The
//! outline stores each turn's results in scratch planes, and the rows load them. It also stores whether the reduction
//! would have faulted, since no row may reach that turn.

use super::build::{Builder, Checks, Copier, Emit};
use super::varying::varying_values;
use super::{Block, Carried, Draft, Each, Effect, Inst, Loop, Plane, Site, Value, Values};
use crate::ops::Op;
use rustc_hash::FxHashSet;

/// The turns that are stored of a loop whose length is not known. In later turns each row reduces for itself.
const STORED_TURNS: u32 = 4096;

/// The most results that are stored for one reduction, over all the loops around it.
const MOST_SLOTS: u32 = 1 << 24;

pub(super) fn share_reductions(draft: &mut Draft) {
    let mut body = std::mem::take(&mut draft.body);
    add_outlines(&mut body, draft);
    draft.body.append(&mut body);
}

/// New constants go to the body of `draft`.
fn add_outlines(block: &mut Block, draft: &mut Draft) {
    for mut inst in std::mem::take(block) {
        if let Inst::Each(pass) = &mut inst {
            if let Some(varying) = worth_outlining(pass) {
                let mut builder = Builder::after(draft.values as usize);
                let mut outliner = Outliner { varying, scratch: &mut draft.scratch };
                let turn = Turn { slot: None, slots: 1, is_stored: None, spare_turns: pass.capacity };
                outliner.block(&mut Copier::new(&mut builder, Checks::Collect), &mut pass.body, turn);
                draft.values = builder.size() as u32;
                let (constants, outline) = builder.into_blocks();
                draft.body.extend(constants);
                block.extend(outline);
            }
        } else if let Some(body) = inst.body_mut() {
            add_outlines(body, draft);
        }
        block.push(inst);
    }
}

/// The values that the outline of a pass cannot have, if it would have a reduction in a loop.
fn worth_outlining(pass: &Each) -> Option<FxHashSet<Value>> {
    let (mut reduces_in_loop, mut is_observed, mut unknown) = (false, false, Vec::new());
    let mut visit = |inst: &Inst| match inst {
        Inst::Loop(repeat) => {
            reduces_in_loop |= inst.any(&|inst| matches!(inst, Inst::Each(_)));
            // The outline may cut such a loop short, so it does not know what the loop leaves.
            if repeat.turns.is_none() {
                inst.outs(&mut |out| unknown.push(out));
            }
        }
        Inst::Check { site, .. } => is_observed |= site.is_observed(),
        _ => {}
    };
    pass.body.iter().for_each(|inst| inst.walk(&mut visit));
    (reduces_in_loop && !is_observed && pass.capacity > 1).then(|| varying_values(pass, unknown))
}

struct Outliner<'a> {
    varying: FxHashSet<Value>,
    scratch: &'a mut Vec<u32>,
}

/// Which turn the loops around some code are in.
#[derive(Clone, Copy)]
struct Turn {
    /// A number for that combination of turns, or `None` outside any loop.
    slot: Option<Slot>,
    /// How many slots there are.
    slots: u32,
    /// Whether the outline reaches this turn, unless it always does.
    is_stored: Option<Value>,
    /// How many turns the outline may take that no row needs. With at most one for each row, it is never much slower.
    spare_turns: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    in_pass: Value,
    in_outline: Value,
}

impl Outliner<'_> {
    /// Copies to the outline what it can of a block, and makes the block load the reductions that the outline stores.
    fn block(&mut self, outline: &mut Copier, block: &mut Block, turn: Turn) {
        for mut inst in std::mem::take(block) {
            let is_shared = match &inst {
                Inst::When { condition, .. } => !self.varying.contains(condition),
                Inst::Loop(_) | Inst::Check { .. } => false,
                Inst::Array { out, .. } => !self.varying.contains(out),
                _ => inst.free_values().iter().all(|value| !self.varying.contains(value)),
            };
            match &mut inst {
                Inst::When { condition, body } if is_shared => {
                    let condition = outline.value(*condition);
                    if outline.when(condition, |outline| self.block(outline, body, turn)).is_none() {
                        outline.skip(body);
                    }
                }
                Inst::When { body, .. } => self.block(outline, body, turn),
                Inst::Loop(repeat) => self.repeat(outline, repeat, turn),
                Inst::Each(inner) if !is_shared => self.block(outline, &mut inner.body, turn),
                Inst::Each(_) if let Some(slot) = turn.slot.filter(|_| turn.slots <= MOST_SLOTS) => {
                    self.reduction(outline, inst, slot, turn, block);
                    continue;
                }
                _ if is_shared => _ = outline.block(std::slice::from_ref(&inst)),
                _ => {}
            }
            block.push(inst);
        }
    }

    fn repeat(&mut self, outline: &mut Copier, repeat: &mut Loop, outer: Turn) {
        let (turns, spare_turns) = match repeat.turns {
            Some(turns) => (turns, outer.spare_turns),
            None if !self.varying.contains(&repeat.again) => (STORED_TURNS, outer.spare_turns),
            None => (STORED_TURNS.min(outer.spare_turns), outer.spare_turns.div_ceil(STORED_TURNS)),
        };
        let shared: Vec<Carried> =
            repeat.carried.iter().copied().filter(|word| !self.varying.contains(&word.current)).collect();
        let (conditions, zero) = (self.shared_conditions(repeat), outline.builder().constant(0));
        let first: Values = [zero].into_iter().chain(shared.iter().map(|word| outline.value(word.first))).collect();

        // Each row counts its turns, to find its slot.
        let (mut start, builder) = (Block::new(), outline.builder());
        let [current, out] = [builder.fresh(), builder.fresh()];
        let [one, limit] = [1, turns].map(|word| builder.constant(word));
        let mut apply = |op, a, b| push_apply(builder, &mut start, op, &[a, b]);
        let next = apply(Op::Add, current, one);
        let in_pass = outer.slot.map_or(current, |slot| {
            let earlier = apply(Op::Mul, slot.in_pass, limit);
            apply(Op::Add, earlier, current)
        });
        let mut is_stored = outer.is_stored;
        if repeat.turns.is_none() {
            let is_early = apply(Op::LtUnsigned, current, limit);
            is_stored = Some(is_stored.map_or(is_early, |outer| apply(Op::And, outer, is_early)));
        }

        let copy = outline.detached_loop(&first, true, |outline, words| {
            outline.replace(&shared.iter().map(|word| word.current).collect::<Values>(), &words[1..]);
            let earlier = outline.builder().with(Op::Mul, outer.slot.map_or(zero, |slot| slot.in_outline), turns);
            let slot = Some(Slot { in_pass, in_outline: outline.builder().op(Op::Add, [earlier, words[0]]) });
            let slots = outer.slots.saturating_mul(turns);
            self.block(outline, &mut repeat.body, Turn { slot, slots, is_stored, spare_turns });
            let taken = outline.builder().with(Op::Add, words[0], 1);
            let mut again = outline.builder().with(Op::LtUnsigned, taken, turns);
            for condition in outline.values(&conditions) {
                again = outline.builder().op(Op::Select, [condition, again, zero]);
            }
            ([taken].into_iter().chain(shared.iter().map(|word| outline.value(word.next))).collect(), again)
        });
        let outs = outline.builder().add_loop(Loop { turns: repeat.turns, ..copy });
        outline.replace(&shared.iter().map(|word| word.out).collect::<Values>(), &outs[1..]);
        repeat.body.splice(..0, start);
        repeat.carried.push(Carried { current, first: zero, next, out });
    }

    /// The conditions that all rows share, and that must hold for any of them to go round again.
    fn shared_conditions(&self, repeat: &Loop) -> Values {
        let mut wanted = vec![repeat.again];
        for inst in repeat.body.iter().rev() {
            if let Inst::Apply { op: Op::And, arguments, outs } = inst
                && wanted.contains(&outs[0])
            {
                wanted.extend(arguments);
            }
        }
        wanted.into_iter().filter(|value| !self.varying.contains(value)).collect()
    }

    /// Stores the results of a reduction in the outline, and adds to `block` the code that loads them.
    fn reduction(&mut self, outline: &mut Copier, mut inst: Inst, slot: Slot, turn: Turn, block: &mut Block) {
        let (mut outs, failed) = (Values::new(), outline.block(std::slice::from_ref(&inst)));
        inst.outs(&mut |out| outs.push(out));
        let (results, builder) = (outline.values(&outs), outline.builder());
        let mut share = |builder: &mut Builder, block: &mut Block, result, out| {
            let plane = Plane::Scratch(self.scratch.len() as u32);
            self.scratch.push(turn.slots);
            builder.store(plane, slot.in_outline, result);
            block.push(Inst::Load { plane, row: slot.in_pass, out });
        };
        if builder.as_constant(failed) != Some(0) {
            let loaded = builder.fresh();
            share(builder, block, failed, loaded);
            let failed = turn.is_stored.map_or(loaded, |stored| push_apply(builder, block, Op::And, &[stored, loaded]));
            block.push(Inst::Check { failed, site: Site(0), operands: Vec::new() });
        }
        let Some(is_stored) = turn.is_stored else {
            return results.into_iter().zip(outs).for_each(|(result, out)| share(builder, block, result, out));
        };
        let (Inst::Each(each), mut own) = (&mut inst, Values::new()) else { unreachable!("a reduction is an Each") };
        for effect in &mut each.effects {
            if let Effect::Reduce { outs, .. } = effect {
                outs.fill_with(|| builder.fresh());
                own.extend(outs.iter().copied());
            }
        }
        let one = builder.constant(1);
        let is_late = push_apply(builder, block, Op::Xor, &[is_stored, one]);
        block.push(Inst::When { condition: is_late, body: vec![inst] });
        for ((result, out), own) in results.into_iter().zip(outs).zip(own) {
            let loaded = builder.fresh();
            share(builder, block, result, loaded);
            block.push(Inst::Apply {
                op: Op::Select,
                arguments: [is_stored, loaded, own][..].into(),
                outs: [out][..].into(),
            });
        }
    }
}

/// Adds an operation to a block of the pass, which the builder does not hold.
fn push_apply(builder: &mut Builder, block: &mut Block, op: Op, arguments: &[Value]) -> Value {
    let out = builder.fresh();
    block.push(Inst::Apply { op, arguments: arguments.into(), outs: [out][..].into() });
    out
}
