//! What is known about each value of a routine: above all, whether it can differ from row to row.

use crate::ir::{Draft, Inst, Plane, Value};

pub struct Analysis {
    values: Vec<Known>,
    /// How many planes come before the routine's scratch planes.
    state_planes: usize,
}

#[derive(Clone, Copy, Default)]
struct Known {
    /// The `Each`es among whose active rows it may differ.
    varies: Depths,
    /// What it also depends on outside the `When` that defines it, where skipped rows hold arbitrary words.
    skipped: Depths,
    constant: Option<u32>,
    /// How many `Each`es it is defined in.
    depth: u32,
    is_row: bool,
    is_read: bool,
    /// Whether the `When` that defines it has been passed, and whether it is read after that.
    is_past_when: bool,
    escapes: bool,
}

/// A bit for each depth of `Each`. A pass has depth 1, and the deepest ones share the last bit.
type Depths = u64;

fn only(depth: u32) -> Depths {
    1 << depth.min(Depths::BITS - 1)
}

/// Every depth from 1 to this one.
fn down_to(depth: u32) -> Depths {
    (only(depth) | (only(depth) - 1)) & !1
}

impl Analysis {
    pub fn new(routine: &Draft, state_planes: usize) -> Analysis {
        let mut analysis = Analysis { values: vec![Known::default(); routine.values as usize], state_planes };
        // What is learnt at the end of a loop, or after a `When`, bears on the code before it.
        while analysis.learn(&routine.body, 0) {}
        analysis
    }

    /// Whether a value may differ among the active rows of the `Each` at this depth.
    pub fn varies(&self, value: Value, depth: u32) -> bool {
        self.values[value.index()].varies & only(depth) != 0
    }

    pub fn constant(&self, value: Value) -> Option<u32> {
        self.values[value.index()].constant
    }

    /// Whether it is defined outside every `Each`.
    pub fn is_single(&self, value: Value) -> bool {
        self.values[value.index()].depth == 0
    }

    pub fn is_row(&self, value: Value) -> bool {
        self.values[value.index()].is_row
    }

    pub fn is_read(&self, value: Value) -> bool {
        self.values[value.index()].is_read
    }

    /// Whether it is read outside the `When` that defines it.
    pub fn escapes(&self, value: Value) -> bool {
        self.values[value.index()].escapes
    }

    /// A plane's number: the state's come first, then the scratch planes.
    pub fn plane(&self, plane: Plane) -> usize {
        match plane {
            Plane::State(number) => number as usize,
            Plane::Scratch(number) => self.state_planes + number as usize,
        }
    }

    /// Says whether it learnt something about a value that it had already passed.
    fn learn(&mut self, block: &[Inst], depth: u32) -> bool {
        let mut is_news = false;
        for inst in block {
            let mut varies = 0;
            match inst {
                Inst::When { condition, body } => {
                    let skipped = self.read(*condition, &mut is_news);
                    is_news |= self.learn(body, depth);
                    inst.outs(&mut |out| {
                        let known = &mut self.values[out.index()];
                        (known.skipped, known.is_past_when) = (known.skipped | skipped, true);
                    });
                    continue;
                }
                Inst::Loop(repeat) => {
                    for word in &repeat.carried {
                        let first = self.read(word.first, &mut is_news);
                        self.define(word.current, first, depth);
                    }
                    is_news |= self.learn(&repeat.body, depth);
                    let again = self.read(repeat.again, &mut is_news);
                    for word in repeat.carried.iter().rev() {
                        let next = self.read(word.next, &mut is_news);
                        is_news |= self.define(word.current, next, depth);
                        self.define(word.out, self.values[word.current.index()].varies | again, depth);
                    }
                    continue;
                }
                Inst::Each(each) => {
                    self.define(each.row, only(depth + 1), depth + 1);
                    self.values[each.row.index()].is_row = true;
                    is_news |= self.learn(&each.body, depth + 1);
                    inst.uses(&mut |value| _ = self.read(value, &mut is_news));
                    varies = down_to(depth);
                }
                &Inst::Constant { word, out } => self.values[out.index()].constant = Some(word),
                // Each row has its own array, whatever it starts with.
                Inst::Array { .. } => varies = down_to(depth),
                _ => {}
            }
            inst.uses(&mut |value| varies |= self.read(value, &mut is_news));
            inst.outs(&mut |out| _ = self.define(out, varies & down_to(depth), depth));
        }
        is_news
    }

    /// Says whether that is news.
    fn define(&mut self, value: Value, varies: Depths, depth: u32) -> bool {
        let known = &mut self.values[value.index()];
        let is_news = varies & !known.varies != 0;
        *known = Known { varies: known.varies | varies, skipped: 0, is_past_when: false, depth, ..*known };
        is_news
    }

    fn read(&mut self, value: Value, is_news: &mut bool) -> Depths {
        let known = &mut self.values[value.index()];
        *is_news |= known.skipped & !known.varies != 0;
        (known.varies, known.is_read) = (known.varies | known.skipped, true);
        known.escapes |= known.is_past_when;
        known.varies
    }
}
