//! Builds existing IR again, in another place or with other values, so that it is simplified anew.

use super::{Builder, Emit};
use crate::ir::{Each, Effect, Inst, Loop, Reduction, Scatter, Shift, Value, Values};
use crate::ops::Op;
use rustc_hash::FxHashMap;

/// Copies instructions into a [`Builder`].
///
/// The methods that copy code give a `bool`: whether a collected check failed in it.
pub struct Copier<'a> {
    builder: &'a mut Builder,
    checks: Checks,
    /// A value that is not here stands for itself.
    copies: FxHashMap<Value, Value>,
    arrange: fn(&[Inst]) -> Vec<Vec<&Inst>>,
}

/// What becomes of the checks in copied code.
#[derive(Clone, Copy, PartialEq)]
pub enum Checks {
    Keep,
    /// They have been made already.
    Drop,
    /// They raise a flag instead of a fault.
    Collect,
}

impl Emit for Copier<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.builder
    }
}

impl<'a> Copier<'a> {
    pub fn new(builder: &'a mut Builder, checks: Checks) -> Self {
        let arrange: fn(&[Inst]) -> Vec<Vec<&Inst>> = |block| block.iter().map(|inst| vec![inst]).collect();
        Self { builder, checks, copies: FxHashMap::default(), arrange }
    }

    /// Copies each block in the order that `arrange` gives. The `Each`s of one group become one.
    pub fn arranged(self, arrange: fn(&[Inst]) -> Vec<Vec<&Inst>>) -> Self {
        Self { arrange, ..self }
    }

    pub fn replace(&mut self, old: &[Value], new: &[Value]) {
        self.copies.extend(old.iter().copied().zip(new.iter().copied()));
    }

    pub fn values(&self, values: &[Value]) -> Values {
        values.iter().map(|value| self.value(*value)).collect()
    }

    pub fn value(&self, value: Value) -> Value {
        *self.copies.get(&value).unwrap_or(&value)
    }

    fn shift(&self, shift: &Shift) -> Shift {
        Shift { offset: shift.offset.map(|offset| self.value(offset)), ..*shift }
    }

    pub fn block(&mut self, block: &[Inst]) -> Value {
        let mut failed = self.builder.constant(0);
        for group in (self.arrange)(block) {
            if let Some(raised) = self.group(&group) {
                failed = self.builder.op(Op::Or, [failed, raised]);
            }
        }
        failed
    }

    /// Copies a block so that it runs only if `condition`, a value of the copy, holds.
    pub fn guarded(&mut self, condition: Value, block: &[Inst]) -> Value {
        let failed = self.when(condition, |copier| copier.block(block)).unwrap_or_else(|| self.skip(block));
        self.builder.op(Op::And, [condition, failed])
    }

    /// Stands in for a block that never runs.
    pub fn skip(&mut self, block: &[Inst]) -> Value {
        let zero = self.builder.constant(0);
        block.iter().for_each(|inst| inst.outs(&mut |out| self.replace(&[out], &[zero])));
        zero
    }

    fn group(&mut self, group: &[&Inst]) -> Option<Value> {
        match group[0] {
            Inst::When { condition, body } => Some(self.guarded(self.value(*condition), body)),
            Inst::Loop(repeat) => self.repeat(group[0], repeat),
            Inst::Each(first) => self.pass(first, group),
            Inst::Check { failed, site, operands } => {
                let failed = self.value(*failed);
                match self.checks {
                    Checks::Keep => self.builder.check_lazily(failed, *site, self.values(operands).to_vec()),
                    Checks::Drop if !site.is_observed() => self.builder.assume_checked(failed),
                    Checks::Drop | Checks::Collect => {}
                }
                (self.checks == Checks::Collect).then_some(failed)
            }
            inst => {
                self.plain(inst);
                None
            }
        }
    }

    fn plain(&mut self, inst: &Inst) {
        let (out, copy) = match inst {
            Inst::Constant { word, out } => (out, self.builder.constant(*word)),
            Inst::Step { out } => (out, self.builder.step()),
            Inst::Pick { index, options, out } => {
                (out, self.builder.pick(self.value(*index), self.values(options).to_vec()))
            }
            Inst::Neighbour { row, shift, out } => (out, self.builder.neighbour(self.value(*row), self.shift(shift))),
            Inst::LoadNeighbour { plane, row, shift, outside, out } => {
                (out, self.builder.load_neighbour(*plane, self.value(*row), self.shift(shift), *outside))
            }
            Inst::Array { words, is_variable, out } => {
                (out, self.builder.array(self.values(words).to_vec(), *is_variable))
            }
            Inst::LoadElement { array, index, out } => {
                (out, self.builder.load_element(self.value(*array), self.value(*index)))
            }
            Inst::StoreElement { array, index, value } => {
                return self.builder.store_element(self.value(*array), self.value(*index), self.value(*value));
            }
            // In a fused pass, some of the planes may now have words that are not yet written.
            Inst::LoadIndexed { planes, index, row, out } => {
                let row = self.value(*row);
                let options = planes.iter().map(|plane| self.builder.load(*plane, row)).collect();
                (out, self.builder.pick(self.value(*index), options))
            }
            Inst::StoreIndexed { planes, index, row, value } => {
                let [index, row, value] = [index, row, value].map(|value| self.value(*value));
                return self.builder.command(Inst::StoreIndexed { planes: planes.clone(), index, row, value });
            }
            Inst::Load { plane, row, out } => (out, self.builder.load(*plane, self.value(*row))),
            Inst::Apply { op, arguments, outs } => {
                let copies = self.builder.apply(*op, &self.values(arguments));
                return self.replace(outs, &copies);
            }
            Inst::Store { plane, row, value } => {
                return self.builder.store(*plane, self.value(*row), self.value(*value));
            }
            _ => {
                let mut command = inst.clone();
                if let Inst::Stop { condition: value }
                | Inst::Scan { rows: value, .. }
                | Inst::RunningSum { rows: value, .. }
                | Inst::Order { rows: value, .. } = &mut command
                {
                    *value = self.value(*value);
                }
                return self.builder.command(command);
            }
        };
        self.copies.insert(*out, copy);
    }

    fn collects(&self, inst: &Inst) -> bool {
        self.checks == Checks::Collect && inst.has_checks()
    }

    fn repeat(&mut self, inst: &Inst, repeat: &Loop) -> Option<Value> {
        let collects = self.collects(inst);
        let mut first: Values = repeat.carried.iter().map(|word| self.value(word.first)).collect();
        if collects {
            first.push(self.builder.constant(0));
        }
        let mut copy = self.detached_loop(&first, inst.has_writes(), |copier, current| {
            copier.copies.extend(repeat.carried.iter().map(|word| word.current).zip(current.iter().copied()));
            if copier.counts_turns(repeat) {
                copier.builder.assume_counts_from(current[0], first[0]);
            }
            let failed = copier.block(&repeat.body);
            let mut next: Values = repeat.carried.iter().map(|word| copier.value(word.next)).collect();
            if collects {
                next.push(failed);
            }
            let (again, sound) = (copier.value(repeat.again), copier.builder.not(failed));
            (next, if collects { copier.builder.op(Op::And, [sound, again]) } else { again })
        });
        copy.turns = repeat.turns.filter(|_| !collects);
        copy.most_turns = repeat.most_turns;
        let outs = self.builder.add_loop(copy);
        self.copies.extend(repeat.carried.iter().map(|word| word.out).zip(outs.iter().copied()));
        outs.get(repeat.carried.len()).copied()
    }

    /// Whether the loop's first carried word goes up by a constant in each turn.
    fn counts_turns(&self, repeat: &Loop) -> bool {
        let Some(word) = repeat.carried.first() else { return false };
        repeat.body.iter().any(|inst| {
            matches!(inst, Inst::Apply { op: Op::Add, arguments, outs }
                if outs[0] == word.next && arguments[0] == word.current && self.is_constant(arguments[1]))
        })
    }

    fn is_constant(&self, original: Value) -> bool {
        self.copies.get(&original).is_some_and(|copy| self.builder.as_constant(*copy).is_some())
    }

    fn pass(&mut self, first: &Each, group: &[&Inst]) -> Option<Value> {
        let collects = group.iter().any(|inst| self.collects(inst));
        let mut originals = Vec::new();
        let outs = self.each(self.value(first.rows), first.capacity, |copier, row| {
            let (mut outs, zero) = (Values::new(), copier.builder.constant(0));
            let mut failed = zero;
            for inst in group {
                let Inst::Each(each) = inst else { unreachable!("only passes are grouped") };
                copier.copies.insert(each.row, row);
                let raised = copier.block(&each.body);
                failed = copier.builder.op(Op::Or, [failed, raised]);
                each.effects.iter().for_each(|effect| outs.extend(copier.effect(effect)));
                inst.outs(&mut |out| originals.push(out));
            }
            if collects {
                outs.extend(copier.builder.reduce(Reduction::Least, &[zero], failed));
            }
            outs
        });
        self.replace(&originals, &outs);
        outs.get(originals.len()).map(|least| self.builder.with(Op::Eq, *least, 0))
    }

    fn effect(&mut self, effect: &Effect) -> Values {
        match effect {
            Effect::Reduce { reduction, arguments, keep, .. } => {
                return self.builder.reduce(*reduction, &self.values(arguments), self.value(*keep));
            }
            Effect::Write { plane, value } => self.builder.write(*plane, self.value(*value)),
            Effect::Place { plane, row, value, keep } => {
                let [row, value, keep] = [row, value, keep].map(|value| self.value(*value));
                self.builder.effect(Effect::Place { plane: *plane, row, value, keep });
            }
            Effect::Scatter(scatter) => {
                let (row, keep, arguments) = (self.value(scatter.row), self.value(scatter.keep), &scatter.arguments);
                let copy = Scatter { row, keep, arguments: self.values(arguments), ..scatter.clone() };
                self.builder.effect(Effect::Scatter(copy));
            }
        }
        Values::new()
    }
}
