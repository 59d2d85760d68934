//! A recipe as IR, with its repeats as loops. A driver compiles each use of a `double` operation afresh, so a loop
//! is much quicker to compile than its turns written out.

use crate::gpu::compile::Leaves;
use crate::ir::{Block, Carried, Inst, Loop, Value};
use crate::ops::{Op, Recipe, Step};
use std::collections::BTreeMap;

/// The instructions and constants of `op`'s recipe, where each slot is the value of the same number.
pub fn instructions(op: Op, recipe: &Recipe) -> (Block, Leaves) {
    let (mut leaves, mut values) = (Leaves::default(), op.inputs() as u32..);
    let mut steps = Vec::new();
    for step in &recipe.steps {
        let mut fresh = values.by_ref().map(Value);
        steps.push(match step {
            &Step::Constant(word) => {
                leaves.constants.extend(fresh.next().map(|value| (value, word)));
                None
            }
            Step::Apply { op, arguments, only_if } => {
                let arguments = arguments.iter().map(|&slot| Value(slot as u32)).collect();
                let inst = Inst::Apply { op: *op, arguments, outs: fresh.take(op.outputs()).collect() };
                Some(match *only_if {
                    Some(slot) => Inst::When { condition: Value(slot as u32), body: vec![inst] },
                    None => inst,
                })
            }
        });
    }
    let mut roller = Roller { leaves, values: values.start };
    for repeat in &recipe.repeats {
        let taken: Block = steps[repeat.steps.clone()].iter_mut().filter_map(Option::take).collect();
        let turns: Vec<_> = taken.chunks(taken.len() / repeat.turns).collect();
        steps[repeat.steps.start] = Some(Inst::Loop(Box::new(roller.roll(&turns))));
    }
    (steps.into_iter().flatten().collect(), roller.leaves)
}

struct Roller {
    leaves: Leaves,
    values: u32,
}

impl Roller {
    /// The first turn becomes the body. What each of its arguments is in the other turns shows whether that is
    /// fixed, a constant that differs, or a result of the turn before.
    fn roll(&mut self, turns: &[&[Inst]]) -> Loop {
        let results = |turn: &[Inst]| turn.iter().flat_map(|inst| parts(inst).2).copied().collect::<Vec<_>>();
        let (first_results, last_results) = (results(turns[0]), results(turns[turns.len() - 1]));
        let (counter, mut body, mut carried) = (self.fresh(), Vec::new(), BTreeMap::new());
        for (index, inst) in turns[0].iter().enumerate() {
            let (op, arguments, outs) = parts(inst);
            let argument = |(place, &first): (usize, &Value)| {
                let options: Vec<_> = turns.iter().map(|turn| parts(&turn[index]).1[place]).collect();
                if let Ok(result) = first_results.binary_search(&options[1]) {
                    let (next, out) = (options[1], last_results[result]);
                    return carried.entry(next).or_insert(Carried { current: self.fresh(), first, next, out }).current;
                }
                let word = |value| self.leaves.constants.get(value);
                if options.iter().all(|option| word(option) == word(&first)) {
                    return first;
                }
                let out = self.fresh();
                body.push(Inst::Pick { index: counter, options, out });
                out
            };
            let arguments = arguments.iter().enumerate().map(argument).collect();
            body.push(Inst::Apply { op, arguments, outs: outs.into() });
        }
        let [first, one, count] = [0, 1, turns.len() as u32].map(|word| self.constant(word));
        let [next, again, out] = [(); 3].map(|()| self.fresh());
        for (op, arguments, result) in [(Op::Add, [counter, one], next), (Op::LtUnsigned, [next, count], again)] {
            body.push(Inst::Apply { op, arguments: arguments[..].into(), outs: [result][..].into() });
        }
        let carried = carried.into_values().chain([Carried { current: counter, first, next, out }]).collect();
        Loop { carried, body, again, turns: Some(turns.len() as u32), most_turns: None }
    }

    fn constant(&mut self, word: u32) -> Value {
        let value = self.fresh();
        self.leaves.constants.insert(value, word);
        value
    }

    fn fresh(&mut self) -> Value {
        self.values += 1;
        Value(self.values - 1)
    }
}

fn parts(inst: &Inst) -> (Op, &[Value], &[Value]) {
    let Inst::Apply { op, arguments, outs } = inst else { unreachable!("a repeat has only plain steps") };
    (*op, arguments, outs)
}
