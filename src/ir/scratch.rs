//! Lets scratch planes that are never live at once share their memory.

use super::{Draft, Inst, Plane};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The first and last of some single instructions, counted in order. A pass counts as one.
type Interval = (usize, usize);

/// Renumbers the scratch planes, so that each takes the place of an earlier one of its length that is finished with.
pub(super) fn share_planes(draft: &mut Draft) {
    let mut lives = Lives { touched: vec![None; draft.scratch.len()], loops: Vec::new(), open: None, time: 0 };
    lives.block(&draft.body);
    let outputs = draft.outputs as usize;
    let mut planes: Vec<_> =
        (outputs..draft.scratch.len()).filter_map(|plane| Some((lives.of(plane)?, plane))).collect();
    planes.sort_unstable();

    let (mut lengths, mut numbers) = (draft.scratch[..outputs].to_vec(), Vec::from_iter(0..draft.scratch.len() as u32));
    // For each length, the new planes, with the one that is free soonest on top.
    let mut busy = FxHashMap::<u32, BinaryHeap<Reverse<(usize, u32)>>>::default();
    for ((first, last), plane) in planes {
        let busy = busy.entry(draft.scratch[plane]).or_default();
        numbers[plane] = match busy.peek() {
            Some(&Reverse((end, number))) if end < first => {
                busy.pop();
                number
            }
            _ => {
                lengths.push(draft.scratch[plane]);
                lengths.len() as u32 - 1
            }
        };
        busy.push(Reverse((last, numbers[plane])));
    }
    draft.scratch = lengths;
    for inst in &mut draft.body {
        inst.for_each_plane_mut(&mut |plane| {
            if let Plane::Scratch(number) = plane {
                *number = numbers[*number as usize];
            }
        });
    }
}

struct Lives {
    /// The first and the last use of each scratch plane.
    touched: Vec<Option<[Use; 2]>>,
    /// Each single loop, with the loop around it.
    loops: Vec<(Interval, Option<usize>)>,
    /// The innermost loop that is open.
    open: Option<usize>,
    time: usize,
}

#[derive(Clone, Copy)]
struct Use {
    time: usize,
    in_loop: Option<usize>,
}

impl Lives {
    fn block(&mut self, block: &[Inst]) {
        for inst in block {
            self.time += 1;
            match inst {
                Inst::When { body, .. } => self.block(body),
                Inst::Loop(repeat) => {
                    let (number, outer) = (self.loops.len(), self.open);
                    self.loops.push(((self.time, self.time), outer));
                    self.open = Some(number);
                    self.block(&repeat.body);
                    (self.loops[number].0.1, self.open) = (self.time, outer);
                }
                _ => inst.walk(&mut |inst| {
                    inst.reads(&mut |plane| self.touch(plane));
                    inst.writes(&mut |plane| self.touch(plane));
                }),
            }
        }
    }

    fn touch(&mut self, plane: Plane) {
        if let Plane::Scratch(number) = plane {
            let now = Use { time: self.time, in_loop: self.open };
            self.touched[number as usize].get_or_insert([now; 2])[1] = now;
        }
    }

    /// A plane that is used both inside and outside a loop is live all through that loop. One that is used only
    /// inside carries nothing from turn to turn, since lowering makes a plane where the code that fills it is.
    fn of(&self, plane: usize) -> Option<Interval> {
        let uses = self.touched[plane]?;
        let (used, mut live) = (uses.map(|at| at.time), (uses[0].time, uses[1].time));
        for at in uses {
            for number in std::iter::successors(at.in_loop, |&number| self.loops[number].1) {
                let (start, end) = self.loops[number].0;
                if used[0] < start || used[1] > end {
                    live = (live.0.min(start), live.1.max(end));
                }
            }
        }
        Some(live)
    }
}
