//! Rewrites single instructions until every pass can run as one shader.
//!
//! Afterwards there is no `Scan` or `Order`, no pass writes a plane that it gathers, and a pass's
//! scatters fit the work buffer together unless there is just one. A pass with no float arithmetic may
//! now hold a `Store`, to a row that no other touches.

use super::bind::{Bindings, Views};
use super::builder::Builder;
use super::kernel::scatter_room;
use crate::gpu::shader::sum_words;
use crate::ir::{Block, Each, Effect, Inst, Plane, SHORT_ARRAY, Value};
use crate::ops::Op;
use rustc_hash::{FxHashMap, FxHashSet};

/// A pass of at most this many rows, over an inner table of at least `LONG_INNER`, would leave a GPU idle.
const FEW_OUTER: u32 = 128;
const LONG_INNER: u32 = 1 << 14;

impl Builder<'_> {
    /// Pushes instructions with the same effect as a single one.
    pub fn expand(&mut self, mut inst: Inst) {
        match inst {
            Inst::Scan { rows, input, low, high } => {
                let sums: Vec<Plane> = [low].into_iter().chain(high).collect();
                self.expand_built(|builder| builder.scan(rows, &[input], &sums));
            }
            Inst::Order { rows, keys, order } => self.expand_built(|builder| builder.order(rows, &keys, order)),
            Inst::Each(each) => self.expand_pass(*each),
            Inst::When { ref mut body, .. } => {
                self.expand_in_place(body);
                self.push(inst);
            }
            Inst::Loop(ref mut repeat) => {
                self.expand_in_place(&mut repeat.body);
                self.push(inst);
            }
            _ => self.push(inst),
        }
    }

    /// Puts each long list of constants in a plane, which the routine begins by filling.
    pub fn store_long_tables(&mut self, body: &mut Block) {
        let mut tables = FxHashMap::default();
        let (stores, ()) = self.nested(|builder| builder.load_from_tables(body, &mut tables));
        body.splice(..0, stores);
    }

    fn load_from_tables(&mut self, block: &mut Block, tables: &mut FxHashMap<Vec<Value>, Plane>) {
        for inst in block {
            if let Inst::Pick { index, options, out } = inst
                && options.len() > SHORT_ARRAY
            {
                let plane = *tables.entry(options.clone()).or_insert_with(|| {
                    let plane = self.layout.add_scratch(options.len() as u32);
                    for (row, &value) in (0..).zip(options.iter()) {
                        let row = self.constant(row);
                        self.push(Inst::Store { plane, row, value });
                    }
                    plane
                });
                *inst = Inst::Load { plane, row: *index, out: *out };
            } else if let Some(body) = inst.body_mut() {
                self.load_from_tables(body, tables);
            }
        }
    }

    fn expand_in_place(&mut self, body: &mut Block) {
        (*body, ()) = self.nested(|builder| body.drain(..).for_each(|inst| builder.expand(inst)));
    }

    fn expand_built(&mut self, build: impl FnOnce(&mut Self)) {
        self.nested(build).0.into_iter().for_each(|inst| self.expand(inst));
    }

    fn expand_pass(&mut self, each: Each) {
        let long_inner = |inst: &Inst| matches!(inst, Inst::Each(inner) if inner.capacity >= LONG_INNER);
        let holds = |test: fn(&Inst) -> bool| each.body.iter().any(|inst| inst.any(&test));
        // An array lasts only as long as its shader, so it could not pass from one inner pass to the next.
        let is_array = |inst: &Inst| matches!(inst, Inst::Array { .. });
        if (1..=FEW_OUTER).contains(&each.capacity) && holds(long_inner) && !holds(is_array) {
            return self.expand_built(|builder| builder.row_by_row(each));
        }
        let gathered = each.gathered();
        let crowded = self.scatters_are_crowded(&each);
        let must_wait = |effect: &Effect| match effect {
            Effect::Write { plane, .. } => gathered.contains(plane),
            Effect::Scatter(_) => crowded,
            _ => false,
        };
        let (each, later) = self.postpone(each, must_wait);
        if self.binds(&each) {
            self.push(Inst::Each(Box::new(each)));
        } else {
            self.split(each);
        }
        later.into_iter().for_each(|inst| self.push(inst));
    }

    fn scatters_are_crowded(&self, each: &Each) -> bool {
        let words = |effect: &Effect| match effect {
            Effect::Scatter(scatter) => {
                u64::from(self.layout.length(scatter.planes[0])) * u64::from(sum_words(scatter.number) + 1)
            }
            _ => 0,
        };
        each.effects.iter().map(words).sum::<u64>() > scatter_room(self.target).into()
    }

    pub fn binds(&self, each: &Each) -> bool {
        Bindings::new(&Views::of_pass(each, &self.layout), &self.layout, self.target).is_ok()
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
        let (later, ()) = self.nested(|builder| {
            groups.filter(|group| !group.is_empty()).for_each(|group| builder.do_effects(&each, group, &operands));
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

    /// Pushes a pass over the rows of `each` that does effects whose operands are in planes.
    fn do_effects(&mut self, each: &Each, mut effects: Vec<Effect>, operands: &[(Value, Plane)]) {
        let planes: FxHashMap<Value, Plane> = operands.iter().copied().collect();
        self.each(each.rows, each.capacity, |builder, row| {
            for value in effects.iter_mut().flat_map(operands_mut) {
                *value = planes.get(value).map_or(*value, |&plane| builder.load(plane, row));
            }
            effects
        });
    }

    /// Takes the rows one at a time as single code, which makes each inner `Each` a pass.
    fn row_by_row(&mut self, mut each: Each) {
        let operands = self.operand_planes(&each.effects, &each);
        self.repeat(each.capacity, &[], |builder, turn, _| {
            let (row, zero) = (each.row, builder.constant(0));
            builder.push(Inst::Apply { op: Op::Add, arguments: [turn, zero][..].into(), outs: [row][..].into() });
            let present = builder.apply(Op::LtUnsigned, &[row, each.rows]);
            builder.when(present, |builder| {
                each.body.drain(..).for_each(|inst| builder.push(inst));
                operands.iter().for_each(|&(value, plane)| builder.push(Inst::Store { plane, row, value }));
            });
            Vec::new()
        });
        let effects = std::mem::take(&mut each.effects);
        self.do_effects(&each, effects, &operands);
    }

    /// Shares a pass's effects among passes that each need fewer bindings.
    fn split(&mut self, each: Each) {
        let mut read = FxHashSet::default();
        each.body.iter().for_each(|inst| inst.walk(&mut |inst| inst.reads(&mut |plane| _ = read.insert(plane))));
        let (each, later) = self.postpone(each, |effect| effect.planes().iter().any(|plane| read.contains(plane)));
        self.halve(each);
        later.into_iter().for_each(|inst| self.push(inst));
    }

    fn halve(&mut self, mut each: Each) {
        let mut needed = FxHashSet::default();
        each.effects.iter().for_each(|effect| effect.uses(&mut |value| _ = needed.insert(value)));
        prune(&mut each.body, &mut needed);
        if each.effects.len() < 2 || self.binds(&each) {
            return self.push(Inst::Each(Box::new(each)));
        }
        let effects = each.effects.split_off(each.effects.len() / 2);
        let second = Each { effects, ..each.clone() };
        self.halve(each);
        self.halve(second);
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

/// Drops the instructions that have no effect and define nothing `needed`.
fn prune(block: &mut Block, needed: &mut FxHashSet<Value>) {
    block.reverse();
    block.retain_mut(|inst| {
        if let Inst::When { condition, body } = inst {
            prune(body, needed);
            needed.extend((!body.is_empty()).then_some(*condition));
            return !body.is_empty();
        }
        let mut kept =
            inst.any(&|inst| matches!(inst, Inst::Check { .. } | Inst::Store { .. } | Inst::StoreElement { .. }));
        inst.outs(&mut |value| kept |= needed.contains(&value));
        if kept {
            needed.extend(inst.free_values());
        }
        kept
    });
    block.reverse();
}
