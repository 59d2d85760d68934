//! Rewrites code so that what it keeps in planes is kept in values.

use super::{Lanes, MOST_ROWS, MOST_VALUES, MOST_WORDS};
use crate::ir::build::{Builder, Emit};
use crate::ir::{Inst, Loop, Plane, Routine, Shift, Value, Values};
use crate::ops::Op;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// The places, in [`Rewriter::words`], of the flags that say whether a check has failed and a `Stop` has held.
pub(super) const FAILED: usize = 0;
const STOPPED: usize = 1;

pub(super) struct Rewriter<'a> {
    pub builder: Builder,
    lanes: &'a Lanes,
    /// What the lane has now: the two flags, and then each row of each of its own planes.
    pub words: Vec<Value>,
    /// Where each of those planes is in `words`.
    places: FxHashMap<Plane, Range<usize>>,
    /// What stands for each value of the original.
    copies: FxHashMap<Value, Value>,
    step: Value,
    /// Whether it has met something that lanes cannot do, or not in a routine of reasonable size.
    pub has_given_up: bool,
}

impl Emit for Rewriter<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl<'a> Rewriter<'a> {
    pub fn new(lanes: &'a Lanes) -> Self {
        let mut builder = Builder::new(false);
        let (zero, places, copies) = (builder.constant(0), FxHashMap::default(), FxHashMap::default());
        Self { builder, lanes, words: vec![zero; 2], places, copies, step: zero, has_given_up: false }
    }

    pub fn finish(mut self) -> Option<Builder> {
        self.can_go_on().then_some(self.builder)
    }

    pub fn can_go_on(&mut self) -> bool {
        self.has_given_up |= self.builder.size() > MOST_VALUES;
        !self.has_given_up
    }

    pub fn failed(&self) -> Value {
        self.words[FAILED]
    }

    pub fn stopped(&self) -> Value {
        self.words[STOPPED]
    }

    /// Makes the lane fail if `condition` is not 0.
    pub fn fail_if(&mut self, condition: Value) {
        let holds = self.builder.with(Op::Ne, condition, 0);
        self.words[FAILED] = self.builder.op(Op::Or, [self.failed(), holds]);
    }

    pub fn read_state(&mut self, lane: Value) {
        for (plane, rows) in (0..).zip(&self.lanes.own).filter_map(|(plane, rows)| Some((plane, rows.clone()?))) {
            self.places.insert(Plane::State(plane), self.words.len()..self.words.len() + rows.len());
            self.words.extend(rows.map(|row| self.builder.load(Plane::State(row), lane)));
        }
    }

    /// Writes back the words that may have changed.
    pub fn write_state(&mut self) {
        let planes = self.lanes.own.iter().flatten().cloned().flatten();
        planes.zip(&self.words[STOPPED + 1..]).for_each(|(plane, word)| self.builder.write(Plane::State(plane), *word));
    }

    /// Runs a routine if `condition` holds, and gives each row of each of its outputs.
    pub fn routine(&mut self, routine: &Routine, condition: Value, step: Value) -> Vec<Value> {
        let (state, zero) = (self.words.len(), self.builder.constant(0));
        // A `Stop` only raises a flag, so nothing may follow it.
        let mut early = routine.body.iter().rev().skip_while(|inst| matches!(inst, Inst::Stop { .. }));
        self.has_given_up |= early.any(|inst| inst.any(&|inst| matches!(inst, Inst::Stop { .. })))
            || routine.scratch.iter().any(|length| *length > MOST_ROWS)
            || routine.scratch.iter().sum::<u32>() > MOST_WORDS;
        if self.has_given_up {
            return Vec::new();
        }
        for (plane, length) in (0..).zip(&routine.scratch) {
            self.places.insert(Plane::Scratch(plane), self.words.len()..self.words.len() + *length as usize);
            self.words.extend(std::iter::repeat_n(zero, *length as usize));
        }
        self.step = step;
        self.copies.clear();
        self.guarded(condition, &routine.body);
        let mut scratch = self.words.split_off(state);
        scratch.truncate(routine.scratch[..routine.outputs as usize].iter().sum::<u32>() as usize);
        scratch
    }

    /// What stands for a value of the original. Code that was given up on has left none.
    pub fn value(&self, value: Value) -> Value {
        self.copies.get(&value).copied().unwrap_or(self.step)
    }

    pub fn values(&self, values: &[Value]) -> Values {
        values.iter().map(|value| self.value(*value)).collect()
    }

    pub fn replace(&mut self, old: &[Value], new: &[Value]) {
        self.copies.extend(old.iter().copied().zip(new.iter().copied()));
    }

    /// Where a plane that the lane has its own copy of is in `words`.
    pub fn place(&self, plane: Plane) -> Range<usize> {
        self.places[&plane].clone()
    }

    pub fn block(&mut self, block: &[Inst]) {
        for inst in block {
            if self.can_go_on() {
                self.inst(inst);
            }
        }
    }

    /// Runs a block if `condition`, a value of the copy, is not 0.
    pub fn guarded(&mut self, condition: Value, block: &[Inst]) {
        let before = self.words.clone();
        if self.when(condition, |rewriter| rewriter.block(block)).is_none() {
            let zero = self.builder.constant(0);
            block.iter().for_each(|inst| inst.outs(&mut |out| self.replace(&[out], &[zero])));
        }
        for (word, old) in self.words.iter_mut().zip(before).filter(|(word, old)| **word != *old) {
            *word = self.builder.op(Op::Select, [condition, *word, old]);
        }
    }

    fn inst(&mut self, inst: &Inst) {
        let (out, copy) = match *inst {
            Inst::Constant { word, out } => (out, self.builder.constant(word)),
            Inst::Step { out } => (out, self.step),
            Inst::Pick { index, ref options, out } => {
                (out, self.pick(self.value(index), self.values(options).to_vec()))
            }
            Inst::Array { ref words, is_variable, out } => {
                (out, self.builder.array(self.values(words).to_vec(), is_variable))
            }
            Inst::LoadElement { array, index, out } => {
                (out, self.builder.load_element(self.value(array), self.value(index)))
            }
            Inst::Load { plane, row, out } => (out, self.load(plane, self.value(row))),
            Inst::LoadIndexed { ref planes, index, row, out } => {
                let options = planes.iter().map(|plane| self.load(*plane, self.value(row))).collect();
                (out, self.pick(self.value(index), options))
            }
            Inst::Neighbour { row, ref shift, out } => (out, self.neighbour(None, row, shift, 0)),
            Inst::LoadNeighbour { plane, row, ref shift, outside, out } => {
                (out, self.neighbour(Some(plane), row, shift, outside))
            }
            Inst::Apply { op, ref arguments, ref outs } => {
                let copies = self.builder.apply(op, &self.values(arguments));
                return self.replace(outs, &copies);
            }
            Inst::StoreElement { array, index, value } => {
                return self.builder.store_element(self.value(array), self.value(index), self.value(value));
            }
            Inst::Store { plane, row, value } => {
                let always = self.builder.constant(1);
                return self.store(plane, self.value(row), self.value(value), always);
            }
            Inst::StoreIndexed { ref planes, index, row, value } => {
                return (0..).zip(planes).for_each(|(number, plane)| {
                    let is_chosen = self.builder.with(Op::Eq, self.value(index), number);
                    self.store(*plane, self.value(row), self.value(value), is_chosen);
                });
            }
            Inst::Check { failed, .. } => return self.fail_if(self.value(failed)),
            Inst::Stop { condition } => {
                self.words[STOPPED] = self.value(condition);
                return;
            }
            Inst::When { condition, ref body } => return self.guarded(self.value(condition), body),
            Inst::Loop(ref repeat) => return self.repeat(inst, repeat),
            Inst::Each(ref each) => return self.pass(inst, each),
            Inst::Scan { input, low, high, .. } => return self.scan(input, low, high),
            Inst::RunningSum { number, ref terms, ref sums, .. } => return self.running_sum(number, terms, sums),
            Inst::Order { rows, ref keys, order } => return self.order(self.value(rows), keys, order),
        };
        self.copies.insert(out, copy);
    }

    /// Keeps an index below `length`. A lane that has failed goes on to the end of the step, and this makes even its
    /// words the same on every path of a backend, which the CPU relies on when it checks its generated code.
    fn clamped(&mut self, index: Value, length: usize) -> Value {
        let (last, (low, high)) = (length.saturating_sub(1) as u32, self.builder.bounds(index));
        if low >= 0 && high as u32 <= last { index } else { self.builder.with(Op::MinUnsigned, index, last) }
    }

    fn pick(&mut self, index: Value, options: Vec<Value>) -> Value {
        let index = self.clamped(index, options.len());
        self.builder.pick(index, options)
    }

    fn load(&mut self, plane: Plane, row: Value) -> Value {
        match self.places.get(&plane) {
            None => {
                let (Plane::State(index) | Plane::Scratch(index)) = plane;
                let row = self.clamped(row, self.lanes.planes[index as usize] as usize);
                self.builder.load(plane, row)
            }
            Some(place) if place.is_empty() => self.builder.constant(0),
            Some(place) => self.pick(row, self.words[place.clone()].to_vec()),
        }
    }

    /// Stores a word if `condition`, which is 0 or 1, holds.
    pub fn store(&mut self, plane: Plane, row: Value, value: Value, condition: Value) {
        for (number, place) in (0..).zip(self.place(plane)) {
            let is_row = self.builder.with(Op::Eq, row, number);
            let is_stored = self.builder.op(Op::And, [is_row, condition]);
            self.words[place] = self.builder.op(Op::Select, [is_stored, value, self.words[place]]);
        }
    }

    /// The word that a cell's neighbour has in `plane`, or without a plane the neighbour's row.
    fn neighbour(&mut self, plane: Option<Plane>, row: Value, shift: &Shift, outside: u32) -> Value {
        let cells: u32 = shift.extent.iter().product();
        let offset = shift.offset.map(|offset| self.builder.as_constant(self.value(offset)));
        let ([Some(x), Some(y), Some(z)], 1..=MOST_ROWS) = (offset, cells) else {
            self.has_given_up = true;
            return self.step;
        };
        let shift = shift.fixed([x, y, z]);
        let option = |cell| match shift.neighbour(cell).map(|row| self.builder.constant(row)) {
            Some(row) => plane.map_or(row, |plane| self.load(plane, row)),
            None => self.builder.constant(outside),
        };
        let options = (0..cells).map(option).collect();
        self.pick(self.value(row), options)
    }

    /// The loop also carries the words that it may change, and ends once the lane has failed. Before that, a check
    /// may have been all that kept it short.
    fn repeat(&mut self, inst: &Inst, repeat: &Loop) {
        let mut changed = BTreeSet::from_iter(inst.has_checks().then_some(FAILED));
        inst.walk(&mut |inst| {
            inst.writes(&mut |plane| changed.extend(self.place(plane)));
            // A scatter can fault too.
            if matches!(inst, Inst::Each(_)) {
                changed.insert(FAILED);
            }
        });
        let own = repeat.carried.len();
        let mut first: Vec<_> = repeat.carried.iter().map(|word| self.value(word.first)).collect();
        first.extend(changed.iter().map(|place| self.words[*place]));
        let copy = self.detached_loop(&first, false, |rewriter, current| {
            rewriter.copies.extend(repeat.carried.iter().map(|word| word.current).zip(current.iter().copied()));
            rewriter.set_words(&changed, &current[own..]);
            rewriter.block(&repeat.body);
            let mut next: Values = repeat.carried.iter().map(|word| rewriter.value(word.next)).collect();
            next.extend(changed.iter().map(|place| rewriter.words[*place]));
            let (mut again, failed) = (rewriter.value(repeat.again), rewriter.failed());
            if repeat.turns.is_none() {
                let (goes_on, is_sound) = (rewriter.builder.with(Op::Ne, again, 0), rewriter.builder.not(failed));
                again = rewriter.builder.op(Op::And, [goes_on, is_sound]);
            }
            (next, again)
        });
        let outs = self.builder.add_loop(Loop { turns: repeat.turns, ..copy });
        self.copies.extend(repeat.carried.iter().map(|word| word.out).zip(outs.iter().copied()));
        self.set_words(&changed, &outs[own..]);
    }

    fn set_words(&mut self, places: &BTreeSet<usize>, words: &[Value]) {
        places.iter().zip(words).for_each(|(place, word)| self.words[*place] = *word);
    }
}
