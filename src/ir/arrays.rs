//! Moves the arrays of single code into scratch planes, where every thread and every dispatch can reach them.

use super::{Block, Draft, Each, Effect, Inst, Plane, SHORT_ARRAY, Value};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

pub(super) fn move_to_planes(routine: &mut Draft) {
    let body = std::mem::take(&mut routine.body);
    let mut mover = Mover { routine, planes: FxHashMap::default(), constants: FxHashMap::default() };
    let mut body = mover.block(body, true);
    mover.routine.body.append(&mut body);
}

/// The word to fill a new array with before storing the others, if one is common enough for that to pay.
pub fn commonest(words: &[Value]) -> Option<Value> {
    let mut counts = FxHashMap::<Value, usize>::default();
    words.iter().for_each(|word| *counts.entry(*word).or_default() += 1);
    let (word, count) = counts.into_iter().max_by_key(|&(word, count)| (count, Reverse(word)))?;
    (count > SHORT_ARRAY / 2).then_some(word)
}

struct Mover<'a> {
    /// Its body holds only the new constants until the end.
    routine: &'a mut Draft,
    planes: FxHashMap<Value, Plane>,
    constants: FxHashMap<u32, Value>,
}

impl Mover<'_> {
    fn block(&mut self, block: Block, is_single: bool) -> Block {
        let mut moved = Block::with_capacity(block.len());
        for mut inst in block {
            match inst {
                Inst::Array { words, out, .. } if is_single => self.declare(&words, out, &mut moved),
                Inst::LoadElement { array, index, out } if let Some(&plane) = self.planes.get(&array) => {
                    moved.push(Inst::Load { plane, row: index, out });
                }
                Inst::StoreElement { array, index, value } if let Some(&plane) = self.planes.get(&array) => {
                    moved.push(Inst::Store { plane, row: index, value });
                }
                _ => {
                    let stays_single = is_single && !matches!(inst, Inst::Each(_));
                    if let Some(body) = inst.body_mut() {
                        *body = self.block(std::mem::take(body), stays_single);
                    }
                    moved.push(inst);
                }
            }
        }
        moved
    }

    fn declare(&mut self, words: &[Value], array: Value, block: &mut Block) {
        let (plane, capacity) = (Plane::Scratch(self.routine.scratch.len() as u32), words.len() as u32);
        self.routine.scratch.push(capacity);
        self.planes.insert(array, plane);
        let filler = commonest(words);
        if let Some(value) = filler {
            let (rows, row, effects) = (self.constant(capacity), self.value(), vec![Effect::Write { plane, value }]);
            block.push(Each { rows, capacity, row, body: Block::new(), effects }.into());
        }
        for (row, &value) in (0..).zip(words).filter(|(_, word)| Some(**word) != filler) {
            block.push(Inst::Store { plane, row: self.constant(row), value });
        }
    }

    fn value(&mut self) -> Value {
        self.routine.values += 1;
        Value(self.routine.values - 1)
    }

    fn constant(&mut self, word: u32) -> Value {
        if let Some(&value) = self.constants.get(&word) {
            return value;
        }
        let out = self.value();
        self.routine.body.push(Inst::Constant { word, out });
        self.constants.insert(word, out);
        out
    }
}
