//! Computed indices. A long array is read from memory, so that an index costs the same at any length.

use super::info::{Origin, ValueInfo};
use super::{Builder, Key, Kind};
use crate::ir::{Inst, SHORT_ARRAY, Value};
use crate::ops::Op;

impl Builder {
    /// `options[index]`, by the cheapest instruction that gives it.
    pub fn pick(&mut self, index: Value, options: Vec<Value>) -> Value {
        if let Some(index) = self.as_constant(index) {
            return *options.get(index as usize).unwrap_or(&options[0]);
        }
        if options.iter().all(|option| *option == options[0]) {
            return options[0];
        }
        if options.len() <= SHORT_ARRAY || options.iter().all(|option| self.as_constant(*option).is_some()) {
            let (operands, key) = ([&[index], options.as_slice()].concat(), Key::Pick(index, options.clone()));
            return self.share(key, &operands, 1, |outs| Inst::Pick { index, options, out: outs[0] })[0];
        }
        self.steps += options.len();
        self.pick_from_planes(index, &options).or_else(|| self.pick_from_variable(index, &options)).unwrap_or_else(
            || {
                let array = self.array(options, false);
                self.load_element(array, index)
            },
        )
    }

    /// Loads the option anew, if all were loaded from one row of planes that have not changed since.
    fn pick_from_planes(&mut self, index: Value, options: &[Value]) -> Option<Value> {
        let Origin::Load(_, row) = self.origin(options[0]) else { return None };
        let mut planes = Vec::new();
        for &option in options {
            let Origin::Load(plane, _) = self.origin(option) else { return None };
            if self.load(plane, row) != option {
                return None;
            }
            planes.push(plane);
        }
        let version = planes.iter().map(|plane| self.version(*plane)).max()?;
        let key = Key::LoadIndexed(planes.clone(), index, row, version);
        Some(self.share(key, &[index, row], 1, |outs| Inst::LoadIndexed { planes, index, row, out: outs[0] })[0])
    }

    /// Loads the option anew, if they are evenly spaced words of a variable array that has not changed since.
    fn pick_from_variable(&mut self, index: Value, options: &[Value]) -> Option<Value> {
        let [Origin::Element { array, place: first, .. }, Origin::Element { place: second, .. }] =
            [self.origin(options[0]), self.origin(options[1])]
        else {
            return None;
        };
        let (stride, version) = (second.checked_sub(first)?, self.array_version(array));
        let is_in_place = |(&option, number): (&Value, u32)| {
            self.origin(option) == Origin::Element { array, place: first + number * stride, version }
        };
        if !(options.iter().zip(0..).all(is_in_place) && self.can_index(array, index)) {
            return None;
        }
        let offset = self.with(Op::Mul, index, stride);
        let place = self.with(Op::Add, offset, first);
        Some(self.load_element(array, place))
    }

    /// A new array. A variable one stays where it is asked for, and any other is shared and hoisted.
    pub fn array(&mut self, words: Vec<Value>, is_variable: bool) -> Value {
        let array = if is_variable {
            self.steps += words.len();
            let out = self.define(ValueInfo::unknown(self.frames.len() - 1));
            self.top().body.push(Inst::Array { words, is_variable, out });
            out
        } else {
            let make = |outs: crate::ir::Values| Inst::Array { words: words.clone(), is_variable, out: outs[0] };
            self.share(Key::Array(words.clone()), &words, 1, make)[0]
        };
        self.info[array].origin = Origin::Array { is_variable };
        array
    }

    /// Whether a variable array can be loaded at `index` without an `Each` coming between it and the load.
    pub fn can_index(&self, array: Value, index: Value) -> bool {
        self.depth(&[index]) <= self.variable_depth(array)
    }

    /// Where the code that makes an array has folded away, `array` is some other value, and the result is 0.
    pub fn load_element(&mut self, array: Value, index: Value) -> Value {
        let Origin::Array { is_variable } = self.origin(array) else { return self.constant(0) };
        let version = self.array_version(array);
        let key = Key::LoadElement(array, index, version);
        let out = self.share(key, &[array, index], 1, |outs| Inst::LoadElement { array, index, out: outs[0] })[0];
        if is_variable && let Some(place) = self.as_constant(index) {
            self.info[out].origin = Origin::Element { array, place, version };
        }
        out
    }

    pub fn store_element(&mut self, array: Value, index: Value, value: Value) {
        if matches!(self.origin(array), Origin::Array { .. }) {
            self.top().body.push(Inst::StoreElement { array, index, value });
            self.touch_array(array);
        }
    }

    /// Says that what has been loaded from an array may be out of date.
    pub fn touch_array(&mut self, array: Value) {
        self.clock += 1;
        self.stored.insert(array, self.clock);
    }

    fn array_version(&self, array: Value) -> u32 {
        self.stored.get(&array).copied().unwrap_or(0)
    }

    /// The outermost frame in which a variable array is sure to hold what it does now. A later turn of any loop may
    /// store to it, so code that uses it leaves no loop. It does leave an `Each`, which cannot store to it.
    pub(super) fn variable_depth(&self, array: Value) -> usize {
        let mut inner = self.info[array].depth + 1..self.frames.len();
        inner.find(|&index| matches!(self.frames[index].kind, Kind::Each { .. })).unwrap_or(self.frames.len()) - 1
    }
}
