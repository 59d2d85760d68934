//! Random passes that mix every kind of node, and whose results are fully specified.

use super::{Builder, Dice};
use crate::ir::{Carried, Draft, Edge, Effect, Inst, Loop, Number, Plane, Reduction, Shift, Site, Value, Values};
use crate::ops::Op;

/// The planes that a pass reads and writes. One more takes its reductions.
const PLANES: u32 = 5;

/// A routine of one pass, and planes to run it on.
pub fn generate(seed: u32) -> (Draft, Vec<Vec<u32>>) {
    let mut dice = Dice(seed.wrapping_mul(0x0101_0107));
    let extents = [[1, 1, 1], [7, 3, 2], [16, 5, 3], [300, 1, 1], [40, 9, 4], [1100, 3, 1], [2048, 2, 1], [64, 33, 1]];
    let extent = dice.pick(&extents);
    let rows = extent.iter().product();
    let mut planes: Vec<Vec<u32>> = (0..PLANES).map(|_| (0..rows).map(|_| word(&mut dice)).collect()).collect();
    planes.push(vec![0; 8]);
    let mut generator =
        Generator { builder: Builder::default(), dice, extent, rows, visible: Vec::new(), row: Value(0) };
    generator.pass();
    (generator.builder.finish(), planes)
}

fn word(dice: &mut Dice) -> u32 {
    match dice.below(8) {
        0..3 => dice.below(9),
        3 => dice.word(),
        _ => (dice.word() as i32 as f32 / 1e8).to_bits(),
    }
}

struct Generator {
    builder: Builder,
    dice: Dice,
    extent: [u32; 3],
    rows: u32,
    visible: Vec<Value>,
    /// The pass's row.
    row: Value,
}

impl Generator {
    fn pass(&mut self) {
        let step = self.builder.push(|out| Inst::Step { out });
        self.visible = vec![step, self.builder.constant(3)];
        let outs = self.each(self.rows, 2, |this, row| {
            this.row = row;
            this.block(2, 16);
            let written: Vec<u32> = (0..PLANES).filter(|_| this.dice.below(4) > 0).collect();
            written
                .into_iter()
                .map(|plane| Effect::Write { plane: Plane::State(plane), value: this.operand() })
                .collect()
        });
        outs.iter().zip(0..).for_each(|(&out, place)| self.builder.store(PLANES, place, out));
    }

    /// Adds an `Each` with `reductions` beside the effects that `build` gives, and returns their results.
    fn each(&mut self, rows: u32, reductions: u32, build: impl FnOnce(&mut Self, Value) -> Vec<Effect>) -> Values {
        let (outer, visible) = (std::mem::take(&mut self.builder.block), self.visible.len());
        let (count, row) = (self.builder.constant(rows), self.builder.value());
        self.visible.push(row);
        let mut effects = build(self, row);
        effects.extend((0..reductions).map(|_| self.reduction()));
        let body = std::mem::replace(&mut self.builder.block, outer);
        self.visible.truncate(visible);
        let each = Inst::Each(Box::new(crate::ir::Each { rows: count, capacity: rows, row, body, effects }));
        let mut outs = Values::new();
        each.outs(&mut |out| outs.push(out));
        self.builder.block.push(each);
        outs
    }

    fn reduction(&mut self) -> Effect {
        let (reduction, words, outs) = self.dice.pick(&[
            (Reduction::Sum(Number::Integer), 1, 2),
            (Reduction::Sum(Number::Bits), 1, 1),
            (Reduction::Sum(Number::Long), 2, 3),
            (Reduction::Sum(Number::Float), 1, 1),
            (Reduction::Sum(Number::Float), 1, 1),
            (Reduction::Least, 1, 1),
            (Reduction::Least, 2, 2),
            (Reduction::Least, 3, 3),
        ]);
        let is_float = reduction == Reduction::Sum(Number::Float);
        let arguments = (0..words).map(|_| if is_float { self.float_tree(1) } else { self.operand() }).collect();
        let keep = if self.dice.below(2) == 0 { self.condition() } else { self.builder.constant(1) };
        Effect::Reduce { reduction, arguments, keep, outs: (0..outs).map(|_| self.builder.value()).collect() }
    }

    fn block(&mut self, depth: u32, length: u32) {
        for _ in 0..1 + self.dice.below(length) {
            let value = match self.dice.below(if depth > 0 { 20 } else { 16 }) {
                0..4 => self.integer(),
                4..7 => self.float(),
                7..10 => self.load(),
                10..12 => self.draw(),
                12 if self.dice.below(2) == 0 => self.element(),
                12 => self.pick(),
                13..15 => {
                    let arguments = [self.condition(), self.operand(), self.operand()];
                    self.builder.apply(Op::Select, &arguments)
                }
                15 => self.check(),
                16..18 => self.when(depth - 1),
                18 => self.repeat(depth - 1),
                _ => self.nested(depth - 1),
            };
            self.visible.push(value);
        }
    }

    /// A visible value, more likely a recent one.
    fn operand(&mut self) -> Value {
        match self.dice.below(8) {
            0 => self.builder.constant(word(&mut self.dice)),
            1 => self.row,
            2..5 => self.dice.pick(&self.visible),
            _ => self.dice.pick(&self.visible[self.visible.len().saturating_sub(3)..]),
        }
    }

    fn below(&mut self, limit: u32) -> Value {
        let operand = self.operand();
        self.builder.with_word(Op::RemUnsigned, operand, limit)
    }

    /// True in most rows, in few, or in a run of them.
    fn condition(&mut self) -> Value {
        let limit = self.dice.pick(&[2, 5, 40]);
        let remainder = self.below(limit);
        match self.dice.below(5) {
            0 => remainder,
            1 => self.builder.with_word(Op::LtSigned, self.row, self.dice.below(self.rows)),
            _ => self.builder.with_word(Op::Eq, remainder, 1),
        }
    }

    fn integer(&mut self) -> Value {
        use Op::*;
        let op = self.dice.pick(&[
            Add,
            Add,
            Sub,
            Mul,
            DivSigned,
            RemSigned,
            DivUnsigned,
            And,
            Or,
            Xor,
            Shl,
            MinSigned,
            AddOverflows,
        ]);
        let arguments = [self.operand(), self.operand()];
        self.builder.apply(op, &arguments)
    }

    fn float(&mut self) -> Value {
        let value = if self.dice.below(3) == 0 { self.chain() } else { self.float_tree(3) };
        self.builder.apply(Op::FloatCanonical, &[value])
    }

    /// Arithmetic in which each operation takes the result of the one before, on either side.
    fn chain(&mut self) -> Value {
        let first = self.float_tree(0);
        (0..4 + self.dice.below(16)).fold(first, |value, _| {
            let factors = [0; 2].map(|_| if self.dice.below(3) == 0 { self.load() } else { self.operand() });
            let term = if self.dice.below(3) == 0 { self.builder.apply(Op::FloatMul, &factors) } else { factors[0] };
            let op =
                self.dice.pick(&[Op::FloatAdd, Op::FloatAdd, Op::FloatSub, Op::FloatSub, Op::FloatMul, Op::FloatDiv]);
            self.builder.apply(op, &self.dice.pick(&[[value, term], [term, value]]))
        })
    }

    /// A sum of products, which are often squares.
    fn dot(&mut self) -> Value {
        let (length, squares) = (2 + self.dice.below(2), self.dice.below(2) == 0);
        let mut sum = None;
        for _ in 0..length {
            let left = self.operand();
            let right = if squares { left } else { self.operand() };
            let product = self.builder.apply(Op::FloatMul, &[left, right]);
            sum = Some(sum.map_or(product, |sum| self.builder.apply(Op::FloatAdd, &[sum, product])));
        }
        sum.unwrap()
    }

    fn float_tree(&mut self, depth: u32) -> Value {
        use Op::*;
        match self.dice.below(8) {
            0 => return self.dot(),
            1 => {
                let whole = self.operand();
                return self.builder.apply(self.dice.pick(&[Uniform, SignedToFloat]), &[whole]);
            }
            _ => {}
        }
        let op =
            self.dice.pick(&[FloatAdd, FloatAdd, FloatSub, FloatSub, FloatMul, FloatMul, FloatDiv, FloatSqrt, Exp]);
        let argument =
            |_| if depth > 0 && self.dice.below(2) == 0 { self.float_tree(depth - 1) } else { self.operand() };
        let arguments: Values = (0..op.inputs()).map(argument).collect();
        self.builder.apply(op, &arguments)
    }

    fn load(&mut self) -> Value {
        let row = match self.dice.below(8) {
            0 => self.below(self.rows),
            1 => {
                let shift = self.shift().closed();
                self.builder.push(|out| Inst::Neighbour { row: self.row, shift, out })
            }
            2..4 => {
                let (plane, shift) = (Plane::State(self.dice.below(2)), self.shift());
                return self.builder.push(|out| Inst::LoadNeighbour { plane, row: self.row, shift, outside: 7, out });
            }
            4 => {
                let (planes, index) = ((0..PLANES).map(Plane::State).collect(), self.below(PLANES));
                return self.builder.push(|out| Inst::LoadIndexed { planes, index, row: self.row, out });
            }
            _ => self.row,
        };
        // The last planes are only read in place.
        self.builder.load(self.dice.below(if row == self.row { PLANES } else { 2 }), row)
    }

    fn shift(&mut self) -> Shift {
        let offset = [0; 3].map(|_| self.builder.constant(self.dice.pick(&[0, 0, 0, 1, -1, 3, -20]) as u32));
        let edges = [0; 3].map(|_| self.dice.pick(&[Edge::Wrap, Edge::Clamp, Edge::Open]));
        Shift { extent: self.extent, offset, edges }
    }

    /// An element of a new array, after a store that only some rows make.
    fn element(&mut self) -> Value {
        let words = (0..3).map(|_| self.operand()).collect();
        let array = self.builder.push(|out| Inst::Array { words, is_variable: true, out });
        let (condition, index, value) = (self.condition(), self.below(3), self.operand());
        self.builder.block.push(Inst::When { condition, body: vec![Inst::StoreElement { array, index, value }] });
        let index = self.below(3);
        self.builder.push(|out| Inst::LoadElement { array, index, out })
    }

    fn draw(&mut self) -> Value {
        let scaled = self.builder.with_word(Op::Mul, self.row, self.dice.pick(&[0, 1, 1, 2, 3, 4, 64]));
        let offset = self.below(6);
        let near = self.builder.apply(Op::Add, &[scaled, offset]);
        let [seed, step, key, part] =
            [0; 4].map(|_| if self.dice.below(6) == 0 { self.operand() } else { self.visible[0] });
        let index = self.dice.pick(&[scaled, near, near]);
        if self.dice.below(3) > 0 {
            let word = self.builder.apply(Op::Draw, &[seed, step, key, index, part]);
            return if self.dice.below(2) == 0 { self.builder.apply(Op::Uniform, &[word]) } else { word };
        }
        let words = self.builder.apply_all(Op::Philox, &[index, self.visible[1], step, part, seed, key]);
        self.dice.pick(&words)
    }

    fn pick(&mut self) -> Value {
        let (count, constant) = (self.dice.pick(&[1, 3, 16, 20]), self.dice.below(2) == 0);
        let options = (0..count)
            .map(|_| if constant { self.builder.constant(self.dice.word()) } else { self.operand() })
            .collect();
        let index = self.below(count);
        self.builder.push(|out| Inst::Pick { index, options, out })
    }

    /// A check that seldom fails, on a sum whose overflow is tested as lowering does it.
    fn check(&mut self) -> Value {
        let (random, bound) = (self.operand(), self.builder.constant(0x7fff_0000 + self.dice.pick(&[0, 0x20, 0x400])));
        let random = self.builder.apply(Op::Pcg, &[random]);
        let small = self.builder.with_word(Op::ShrUnsigned, random, 16);
        let failed = self.builder.apply(Op::AddOverflows, &[small, bound]);
        let operands = if self.dice.below(2) == 0 { vec![self.row, small] } else { Vec::new() };
        self.builder.block.push(Inst::Check { failed, site: Site(failed.0), operands });
        self.builder.apply(Op::Add, &[small, bound])
    }

    fn when(&mut self, depth: u32) -> Value {
        let condition = self.condition();
        let (outer, visible) = (std::mem::take(&mut self.builder.block), self.visible.len());
        self.block(depth, 6);
        let result = self.operand();
        self.visible.truncate(visible);
        let body = std::mem::replace(&mut self.builder.block, outer);
        self.builder.block.push(Inst::When { condition, body });
        let other = self.operand();
        self.builder.apply(Op::Select, &[condition, result, other])
    }

    fn repeat(&mut self, depth: u32) -> Value {
        let firsts = [self.builder.constant(0), self.operand(), self.operand()];
        let currents = firsts.map(|_| self.builder.value());
        let (outer, visible) = (std::mem::take(&mut self.builder.block), self.visible.len());
        self.visible.extend(currents);
        self.block(depth, 6);
        let nexts = [self.builder.with_word(Op::Add, currents[0], 1), self.operand(), self.operand()];
        let limit = self.below(6);
        let again = self.builder.apply(Op::LtUnsigned, &[currents[0], limit]);
        self.visible.truncate(visible);
        let body = std::mem::replace(&mut self.builder.block, outer);
        let carry = |word: usize| Carried {
            current: currents[word],
            first: firsts[word],
            next: nexts[word],
            out: self.builder.value(),
        };
        let carried: Vec<Carried> = (0..3).map(carry).collect();
        self.visible.extend([carried[0].out, carried[1].out]);
        let last = carried[2].out;
        self.builder.block.push(Inst::Loop(Box::new(Loop { carried, body, again, turns: None, most_turns: None })));
        last
    }

    fn nested(&mut self, depth: u32) -> Value {
        let long = self.rows < 50 && self.dice.below(2) == 0;
        let rows = if long { 1100 } else { self.dice.pick(&[0, 1, 5]) };
        let outs = self.each(rows, 2, |this, _| {
            this.block(if long { 0 } else { depth }, 4);
            Vec::new()
        });
        self.visible.extend(&outs);
        outs[0]
    }
}
