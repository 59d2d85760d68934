//! Rewrites single instructions until every pass can run as one shader.
//!
//! Afterwards there is no `Scan`, `RunningSum`, `Order` or `Array`, no pass writes a plane that it gathers, and a
//! pass's scatters fit the work buffer together unless there is just one. A pass may now hold a `Store`, to a
//! row that no other row of its dispatch touches.

use super::bind::{Bindings, Views};
use super::expander::Expander;
use super::kernel::scatter_room;
use crate::gpu::shader::sum_words;
use crate::ir::build::{Checks, Copier, Emit};
use crate::ir::{Block, Each, Effect, Inst, Plane, Value, Values, prune_pass};
use crate::ops::Op;
use rustc_hash::{FxHashMap, FxHashSet};

/// A pass of at most this many rows, over an inner table of at least `LONG_INNER`, would leave a GPU idle.
const FEW_OUTER: u32 = 128;
const LONG_INNER: u32 = 1 << 14;

impl Expander<'_> {
    /// Adds to `block` instructions with the same effect as a single one.
    pub fn expand(&mut self, mut inst: Inst, block: &mut Block) {
        self.lending_planes(|expander| match inst {
            Inst::Scan { rows, input, low, high } => {
                let sums: Vec<Plane> = [low].into_iter().chain(high).collect();
                expander.expand_built(block, |expander| expander.scan(rows, &[input], &sums));
            }
            Inst::RunningSum { number, rows, terms, sums } => {
                expander.expand_built(block, |expander| expander.running_sum(number, rows, &terms, &sums));
            }
            Inst::Order { rows, keys, order } => {
                expander.expand_built(block, |expander| expander.order(rows, &keys, order))
            }
            Inst::Each(each) => expander.expand_pass(*each, block),
            _ => {
                if let Some(body) = inst.body_mut() {
                    std::mem::take(body).into_iter().for_each(|inst| expander.expand(inst, body));
                }
                block.push(inst);
            }
        });
    }

    fn expand_built(&mut self, block: &mut Block, build: impl FnOnce(&mut Self)) {
        self.built(build).0.into_iter().for_each(|inst| self.expand(inst, block));
    }

    fn expand_pass(&mut self, mut each: Each, block: &mut Block) {
        let long_inner = |inst: &Inst| matches!(inst, Inst::Each(inner) if inner.capacity >= LONG_INNER);
        let holds = |test: fn(&Inst) -> bool| each.body.iter().any(|inst| inst.any(&test));
        // Arrays are given memory only as part of a pass.
        let is_array = |inst: &Inst| matches!(inst, Inst::Array { .. });
        if (1..=FEW_OUTER).contains(&each.capacity) && holds(long_inner) && !holds(is_array) {
            return self.expand_built(block, |expander| expander.row_by_row(each));
        }
        self.move_arrays(&mut each);
        let gathered = each.gathered();
        let crowded = self.scatters_are_crowded(&each);
        let must_wait = |effect: &Effect| match effect {
            Effect::Write { plane, .. } => gathered.contains(plane),
            Effect::Scatter(_) => crowded,
            _ => false,
        };
        let (each, later) = self.postpone(each, must_wait);
        if self.binds(&each) {
            block.push(each.into());
        } else {
            self.split(each, block);
        }
        block.extend(later);
    }

    fn scatters_are_crowded(&self, each: &Each) -> bool {
        let words = |effect: &Effect| match effect {
            Effect::Scatter(scatter) => {
                u64::from(self.buffers.length(scatter.planes[0])) * u64::from(sum_words(scatter.number) + 1)
            }
            _ => 0,
        };
        each.effects.iter().map(words).sum::<u64>() > scatter_room(self.target).into()
    }

    pub fn binds(&self, each: &Each) -> bool {
        Bindings::new(&Views::of_pass(each, &self.buffers), &self.buffers, self.target).is_ok()
    }

    /// Replaces the chosen effects by writes of their operands, and gives the passes that then do them.
    fn postpone(&mut self, mut each: Each, chosen: impl Fn(&Effect) -> bool) -> (Each, Block) {
        let (postponed, kept): (Vec<Effect>, Vec<Effect>) = each.effects.drain(..).partition(chosen);
        each.effects = kept;
        let operands = self.operand_planes(&postponed, &each);
        each.effects.extend(operands.iter().map(|&(value, plane)| Effect::Write { plane, value }));
        let (scatters, others): (Vec<Effect>, Vec<Effect>) =
            postponed.into_iter().partition(|effect| matches!(effect, Effect::Scatter(_)));
        let groups = scatters.into_iter().map(|scatter| vec![scatter]).chain([others]);
        let (later, ()) = self.built(|expander| {
            groups.filter(|group| !group.is_empty()).for_each(|group| expander.do_effects(&each, group, &operands));
        });
        (each, later)
    }

    /// A plane for each operand of the effects, other than the constants.
    fn operand_planes(&mut self, effects: &[Effect], each: &Each) -> Vec<(Value, Plane)> {
        let mut values = Vec::new();
        effects.iter().for_each(|effect| effect.uses(&mut |value| values.push(value)));
        values.retain(|&value| !self.leaves.contains(value));
        values.sort_unstable();
        values.dedup();
        values.into_iter().map(|value| (value, self.borrow_plane(each.capacity))).collect()
    }

    /// Builds a pass over the rows of `each` that does effects whose operands are in planes.
    fn do_effects(&mut self, each: &Each, mut effects: Vec<Effect>, operands: &[(Value, Plane)]) {
        let planes: FxHashMap<Value, Plane> = operands.iter().copied().collect();
        self.each(each.rows, each.capacity, |expander, row| {
            for value in effects.iter_mut().flat_map(operands_mut) {
                *value = planes.get(value).map_or(*value, |&plane| expander.builder.load(plane, row));
            }
            effects.into_iter().for_each(|effect| expander.builder.effect(effect));
            Values::new()
        });
    }

    /// Takes the rows one at a time as single code, which makes each inner `Each` a pass.
    fn row_by_row(&mut self, mut each: Each) {
        let operands = self.operand_planes(&each.effects, &each);
        self.counted_loop(each.capacity, &[], |expander, row, _| {
            let is_present = expander.builder.op(Op::LtUnsigned, [row, each.rows]);
            let mut copier = Copier::new(&mut expander.builder, Checks::Keep);
            copier.replace(&[each.row], &[row]);
            copier.when(is_present, |copier| {
                copier.block(&each.body);
                for &(value, plane) in &operands {
                    let value = copier.value(value);
                    copier.builder().store(plane, row, value);
                }
            });
            Values::new()
        });
        let effects = std::mem::take(&mut each.effects);
        self.do_effects(&each, effects, &operands);
    }

    /// Shares a pass's effects among passes that each need fewer bindings.
    fn split(&mut self, each: Each, block: &mut Block) {
        let mut read = FxHashSet::default();
        each.body.iter().for_each(|inst| inst.walk(&mut |inst| inst.reads(&mut |plane| _ = read.insert(plane))));
        let (each, later) = self.postpone(each, |effect| effect.planes().iter().any(|plane| read.contains(plane)));
        self.halve(each, block);
        block.extend(later);
    }

    fn halve(&mut self, each: Each, block: &mut Block) {
        let Some(mut each) = prune_pass(each, self.builder.size()) else { return };
        if each.effects.len() < 2 || self.binds(&each) {
            return block.push(each.into());
        }
        let effects = each.effects.split_off(each.effects.len() / 2);
        let second = Each { effects, ..each.clone() };
        self.halve(each, block);
        self.halve(second, block);
    }
}

fn operands_mut(effect: &mut Effect) -> Vec<&mut Value> {
    match effect {
        Effect::Write { value, .. } => vec![value],
        Effect::Place { row, value, keep, .. } => vec![row, value, keep],
        Effect::Reduce { arguments, keep, .. } => arguments.iter_mut().chain([keep]).collect(),
        Effect::Scatter(scatter) => scatter.arguments.iter_mut().chain([&mut scatter.row, &mut scatter.keep]).collect(),
    }
}
