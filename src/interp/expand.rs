//! Writes out the recipes of the operations that have no SIMD kernel of their own.

use crate::ir::{Block, Draft, Inst, Value, Values};
use crate::ops::{Op, Property, Step};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// The routine with no operation that is [`Property::Expanded`].
pub fn expand(routine: &Draft) -> Cow<'_, Draft> {
    let is_expanded = |inst: &Inst| matches!(inst, Inst::Apply { op, .. } if op.is(Property::Expanded));
    if !routine.body.iter().any(|inst| inst.any(&is_expanded)) {
        return Cow::Borrowed(routine);
    }
    let mut routine = routine.clone();
    let mut expander = Expander { values: routine.values, constants: FxHashMap::default(), preamble: Vec::new() };
    expander.block(&mut routine.body);
    routine.body.splice(..0, expander.preamble);
    routine.values = expander.values;
    Cow::Owned(routine)
}

struct Expander {
    values: u32,
    constants: FxHashMap<u32, Value>,
    preamble: Block,
}

impl Expander {
    fn block(&mut self, block: &mut Block) {
        for mut inst in std::mem::take(block) {
            match inst {
                Inst::Apply { op, arguments, outs } if op.is(Property::Expanded) => {
                    self.apply(op, &arguments, &outs, block)
                }
                _ => {
                    inst.body_mut().into_iter().for_each(|body| self.block(body));
                    block.push(inst);
                }
            }
        }
    }

    /// Each of a recipe's outputs is the result of a step, and no two are the same.
    fn apply(&mut self, op: Op, arguments: &[Value], outs: &[Value], block: &mut Block) {
        let recipe = op.recipe().expect("an expanded operation has a recipe");
        let (mut slots, mut steps) = (arguments.to_vec(), Vec::new());
        let mut computed = FxHashMap::<(Op, Values), Values>::default();
        for step in recipe.steps {
            let (op, arguments, only_if) = match step {
                Step::Apply { op, arguments, only_if } => (op, arguments, only_if),
                Step::Constant(word) => {
                    slots.push(self.constant(word));
                    continue;
                }
            };
            let arguments: Values = arguments.into_iter().map(|slot| slots[slot]).collect();
            let output = |index| recipe.outputs.iter().position(|&slot| slot == slots.len() + index);
            let outputs: Vec<_> = (0..op.outputs()).map(output).collect();
            if let Some(results) = computed.get(&(op, arguments.clone()))
                && outputs.iter().all(Option::is_none)
            {
                slots.extend(results);
                continue;
            }
            let results: Values =
                outputs.into_iter().map(|output| output.map_or_else(|| self.fresh(), |place| outs[place])).collect();
            slots.extend(&results);
            let inst = Inst::Apply { op, arguments: arguments.clone(), outs: results.clone() };
            match only_if {
                Some(slot) => steps.push(Inst::When { condition: slots[slot], body: vec![inst] }),
                None => {
                    computed.insert((op, arguments), results);
                    steps.push(inst);
                }
            }
        }
        debug_assert!(recipe.outputs.iter().map(|&slot| &slots[slot]).eq(outs), "{op:?}");
        self.block(&mut steps);
        block.append(&mut steps);
    }

    fn constant(&mut self, word: u32) -> Value {
        self.constants.get(&word).copied().unwrap_or_else(|| {
            let out = self.fresh();
            self.preamble.push(Inst::Constant { word, out });
            self.constants.insert(word, out);
            out
        })
    }

    fn fresh(&mut self) -> Value {
        self.values += 1;
        Value(self.values - 1)
    }
}
