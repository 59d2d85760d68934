//! The IR as its documentation reads: one row and one instruction at a time.

use super::big;
use crate::backend::{FailedCheck, Outcome};
use crate::ir::{Draft, Each, Effect, Inst, Loop, Number, Plane, Reduction, Scatter, Shift, Value};
use std::collections::BTreeMap;

/// Runs steps `0..steps` of a routine that has no scratch planes.
pub fn run(routine: &Draft, planes: &mut [Vec<u32>], steps: u32) -> Outcome {
    let mut model = Model { words: vec![0; routine.values as usize], arrays: BTreeMap::new(), planes, step: 0 };
    for step in 0..steps {
        model.step = step;
        if let Err(check) = model.block(&routine.body) {
            return Outcome::Faulted { step, check: Some(check) };
        }
    }
    Outcome::Finished
}

struct Model<'a> {
    words: Vec<u32>,
    arrays: BTreeMap<Value, Vec<u32>>,
    planes: &'a mut [Vec<u32>],
    step: u32,
}

impl Model<'_> {
    fn get(&self, value: &Value) -> u32 {
        self.words[value.index()]
    }

    fn get_all(&self, values: &[Value]) -> Vec<u32> {
        values.iter().map(|value| self.get(value)).collect()
    }

    fn set(&mut self, values: &[Value], words: &[u32]) {
        values.iter().zip(words).for_each(|(value, &word)| self.words[value.index()] = word);
    }

    fn plane(&mut self, plane: &Plane) -> &mut [u32] {
        let Plane::State(number) = plane else { panic!("the model has no scratch planes") };
        &mut self.planes[*number as usize]
    }

    fn neighbour(&self, row: &Value, shift: &Shift) -> Option<u32> {
        shift.fixed(shift.offset.map(|offset| self.get(&offset))).neighbour(self.get(row))
    }

    fn block(&mut self, block: &[Inst]) -> Result<(), FailedCheck> {
        for inst in block {
            match inst {
                Inst::Constant { word, out } => self.set(&[*out], &[*word]),
                Inst::Step { out } => self.set(&[*out], &[self.step]),
                Inst::Apply { op, arguments, outs } => self.set(outs, &op.apply(&self.get_all(arguments))),
                Inst::Pick { index, options, out } => {
                    self.set(&[*out], &[self.get(&options[self.get(index) as usize])])
                }
                Inst::Array { words, out, .. } => drop(self.arrays.insert(*out, self.get_all(words))),
                Inst::LoadElement { array, index, out } => {
                    self.set(&[*out], &[self.arrays[array][self.get(index) as usize]]);
                }
                Inst::StoreElement { array, index, value } => {
                    let (index, word) = (self.get(index) as usize, self.get(value));
                    self.arrays.get_mut(array).unwrap()[index] = word;
                }
                Inst::Neighbour { row, shift, out } => self.set(&[*out], &[self.neighbour(row, shift).unwrap()]),
                Inst::LoadNeighbour { plane, row, shift, outside, out } => {
                    let neighbour = self.neighbour(row, shift);
                    self.words[out.index()] = neighbour.map_or(*outside, |row| self.plane(plane)[row as usize]);
                }
                Inst::LoadIndexed { planes, index, row, out } => {
                    let (plane, row) = (&planes[self.get(index) as usize], self.get(row) as usize);
                    self.words[out.index()] = self.plane(plane)[row];
                }
                Inst::Load { plane, row, out } => {
                    let row = self.get(row) as usize;
                    self.words[out.index()] = self.plane(plane)[row];
                }
                Inst::Store { plane, row, value } => {
                    let (row, word) = (self.get(row) as usize, self.get(value));
                    self.plane(plane)[row] = word;
                }
                Inst::Check { failed, site, operands } if self.get(failed) != 0 => {
                    return Err(FailedCheck { site: *site, operands: self.get_all(operands) });
                }
                Inst::When { condition, body } if self.get(condition) != 0 => self.block(body)?,
                Inst::Check { .. } | Inst::When { .. } => {}
                Inst::Loop(repeat) => self.repeat(repeat)?,
                Inst::Each(each) => self.each(each)?,
                Inst::StoreIndexed { .. }
                | Inst::Stop { .. }
                | Inst::Scan { .. }
                | Inst::RunningSum { .. }
                | Inst::Order { .. } => {
                    panic!("the model has no {inst:?}")
                }
            }
        }
        Ok(())
    }

    fn repeat(&mut self, repeat: &Loop) -> Result<(), FailedCheck> {
        let mut handed: Vec<u32> = repeat.carried.iter().map(|word| self.get(&word.first)).collect();
        loop {
            repeat.carried.iter().zip(&handed).for_each(|(word, &handed)| self.set(&[word.current], &[handed]));
            self.block(&repeat.body)?;
            handed = repeat.carried.iter().map(|word| self.get(&word.next)).collect();
            if self.get(&repeat.again) == 0 {
                repeat.carried.iter().zip(&handed).for_each(|(word, &handed)| self.set(&[word.out], &[handed]));
                return Ok(());
            }
        }
    }

    fn each(&mut self, each: &Each) -> Result<(), FailedCheck> {
        // For each effect and row, the words that `Effect::uses` lists.
        let mut noted = vec![Vec::new(); each.effects.len()];
        for row in 0..self.get(&each.rows) {
            self.set(&[each.row], &[row]);
            self.block(&each.body)?;
            for (effect, noted) in each.effects.iter().zip(&mut noted) {
                let mut words = Vec::new();
                effect.uses(&mut |value| words.push(self.get(&value)));
                noted.push(words);
            }
        }
        each.effects.iter().zip(noted).try_for_each(|(effect, rows)| self.effect(effect, &rows))
    }

    fn effect(&mut self, effect: &Effect, rows: &[Vec<u32>]) -> Result<(), FailedCheck> {
        let kept = rows.iter().filter_map(|words| words.split_last()).filter(|(keep, _)| **keep != 0).map(|row| row.1);
        match effect {
            Effect::Write { plane, .. } => {
                self.plane(plane).iter_mut().zip(rows).for_each(|(word, row)| *word = row[0])
            }
            Effect::Place { plane, .. } => kept.for_each(|words| self.plane(plane)[words[0] as usize] = words[1]),
            Effect::Reduce { reduction: Reduction::Least, outs, .. } => {
                self.set(outs, kept.min().unwrap_or(&[u32::MAX; 3]))
            }
            Effect::Reduce { reduction: Reduction::Sum(number), outs, .. } => {
                self.set(outs, &big::sum(*number, &kept.map(|words| (false, pair(words))).collect::<Vec<_>>()));
            }
            Effect::Scatter(scatter) => return self.scatter(scatter, kept),
        }
        Ok(())
    }

    fn scatter<'r>(&mut self, scatter: &Scatter, rows: impl Iterator<Item = &'r [u32]>) -> Result<(), FailedCheck> {
        let mut targets = BTreeMap::<u32, Vec<_>>::new();
        for (&target, words) in rows.filter_map(<[u32]>::split_last) {
            targets.entry(target).or_default().push((scatter.op == crate::ir::ScatterOp::Subtract, pair(words)));
        }
        targets.retain(|&target, _| (target as usize) < self.plane(&scatter.planes[0]).len());
        for (target, mut terms) in targets {
            let old: Vec<u32> = scatter.planes.iter().map(|plane| self.plane(plane)[target as usize]).collect();
            terms.push((false, pair(&old)));
            let words = big::sum(scatter.number, &terms);
            if matches!(scatter.number, Number::Integer | Number::Long) && words.last() == Some(&1) {
                return Err(FailedCheck { site: scatter.site, operands: vec![target] });
            }
            scatter.planes.iter().zip(words).for_each(|(plane, word)| self.plane(plane)[target as usize] = word);
        }
        Ok(())
    }
}

fn pair(words: &[u32]) -> [u32; 2] {
    [words[0], words[words.len() - 1]]
}
