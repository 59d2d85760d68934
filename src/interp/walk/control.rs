//! Branches and loops whose rows may go different ways.
//!
//! Rows that drop out stay in the tile, inactive. When few enough are left, they are packed into a
//! shorter tile, and their results are unpacked afterwards.

use super::{Columns, Walk, Walker};
use crate::interp::code::{Loop, When};
use crate::interp::jit::cost::Cost;
use crate::interp::planes::Planes;
use crate::interp::tile::{CHUNK, Column, Frame};
use crate::ir::Value;
use smallvec::SmallVec;

/// How the active rows stand after some turns of a loop.
pub struct Turned {
    /// What each row handed on from its last turn. For a row that has left, only results are sure to be here.
    pub words: Columns,
    /// The rows that go on.
    pub staying: Frame,
}

impl Walker {
    #[inline(never)]
    pub(super) fn when(&mut self, node: &When, planes: &Planes) -> Walk {
        if self[node.condition].same().is_some_and(|word| word != 0) {
            return self.block(&node.body, planes);
        }
        let taken = self.frame.keeping(&self[node.condition]);
        if taken.count == 0 {
            self.release(&node.outs);
            return Ok(());
        }
        let outer = std::mem::replace(&mut self.frame, taken);
        if self.is_worth_packing(node.cost, &node.free, node.outs.len()) {
            self.packed(&node.free, |walker| walker.block(&node.body, planes))?;
            node.outs.iter().for_each(|&out| self[out] = taken.unpack(None, &self[out]));
        } else {
            self.block(&node.body, planes)?;
        }
        // The IR leaves the other rows' words arbitrary. A kernel makes them 0, so they must be here to compare.
        if self.is_judging {
            node.outs.iter().for_each(|&out| self[out] = taken.filled(&self[out], 0).into());
        }
        self.frame = outer;
        Ok(())
    }

    #[inline(never)]
    pub(super) fn repeat(&mut self, node: &Loop, planes: &Planes) -> Walk {
        node.carried.iter().for_each(|word| self[word.current] = self[word.first].clone());
        let outer = self.frame;
        let results = self.finish_loop(node, 1, planes)?;
        for (word, mut result) in node.carried.iter().zip(results) {
            if node.source.as_ref().is_some_and(|source| !source.varies(word.out)) {
                result = Column::word(result.at(outer.first_active()));
            }
            (self[word.out], self[word.current]) = (result, Column::default());
        }
        self.frame = outer;
        Ok(())
    }

    /// Runs turns until every active row has left the loop, and gives the loop's results.
    ///
    /// A kernel takes `turns` turns at a time. That number is kept near where half the rows leave, so that few lanes
    /// are idle and rows are seldom packed.
    fn finish_loop(&mut self, node: &Loop, mut turns: u32, planes: &Planes) -> Walk<Columns> {
        let mut results = Columns::new();
        loop {
            let (Turned { words, staying }, is_generated) = match self.generated_turns(node, turns, planes) {
                Some(turned) => (turned?, true),
                None => (self.walk_turns(node, 1, planes)?, false),
            };
            let some_leave = staying.count < self.frame.count;
            if some_leave {
                results = keep_results(node, results, &words, |kept, word| self.frame.blend(kept, word));
            }
            if staying.count == 0 {
                return Ok(results);
            }
            turns = match 4 * staying.count / self.frame.count {
                _ if !is_generated => 1,
                0 => turns.div_ceil(2),
                1 | 2 => turns,
                _ => turns.saturating_mul(if some_leave { 2 } else { 8 }).min(1 << 20),
            };
            self.frame = staying;
            for (word, column) in node.carried.iter().zip(words) {
                let is_shared = node.source.as_ref().is_some_and(|source| !source.varies(word.current));
                self[word.current] = if is_shared { Column::word(column.at(staying.first_active())) } else { column };
            }
            // The rows that stay are likely to run more than once.
            let (cost, kept) = (node.cost.times(2.0 * turns as f32, false), node.is_result.iter().filter(|is| **is));
            if some_leave && self.is_worth_packing(cost, &node.state, kept.count()) {
                let later = self.packed(&node.state, |walker| walker.finish_loop(node, turns, planes))?;
                return Ok(keep_results(node, results, &later, |kept, word| staying.unpack(Some(kept), word)));
            }
        }
    }

    /// Runs at most `turns` turns.
    pub(super) fn walk_turns(&mut self, node: &Loop, turns: u32, planes: &Planes) -> Walk<Turned> {
        let (entered, mut words) = (self.frame, Columns::new());
        for turn in 1..=turns {
            self.block(&node.body, planes)?;
            let nexts: Columns = node.carried.iter().map(|word| self[word.next].clone()).collect();
            let frame = self.frame;
            self.frame = frame.keeping(&self[node.again]);
            self.release(&node.spent);
            if turn < turns {
                node.carried.iter().zip(&nexts).for_each(|(word, next)| self[word.current] = next.clone());
            }
            words = match frame.count == entered.count {
                true => nexts,
                false => words.into_iter().zip(&nexts).map(|(earlier, next)| frame.blend(earlier, next)).collect(),
            };
            if self.frame.count == 0 {
                break;
            }
        }
        Ok(Turned { words, staying: std::mem::replace(&mut self.frame, entered) })
    }

    fn is_worth_packing(&self, cost: Cost, free: &[Value], results: usize) -> bool {
        // What moving a column costs for each row, and what starting on one costs, in rows.
        const MOVE: f32 = 10.0;
        const START: usize = 2 * CHUNK;
        // Kernels pass over a chunk that has no active row.
        let (rows, packed) = (self.frame.active.chunks() * CHUNK, self.frame.count.next_multiple_of(CHUNK));
        let saved = cost.dense * rows as f32 - cost.packed * packed as f32;
        saved > 0.0 && {
            let moved = free.iter().filter(|&&value| self[value].same().is_none()).count() + results;
            saved > MOVE * (moved * (rows + START)) as f32
        }
    }

    /// Runs `body` on a tile of only the active rows, in which `free` are the values that it reads.
    fn packed<R>(&mut self, free: &[Value], body: impl FnOnce(&mut Walker) -> Walk<R>) -> Walk<R> {
        let outer = self.frame;
        let pack = |&value: &Value| {
            let packed = outer.pack(&self[value]);
            std::mem::replace(&mut self[value], packed)
        };
        let originals: SmallVec<Column, 16> = free.iter().map(pack).collect();
        self.frame = outer.packed();
        let result = body(self)?;
        self.frame = outer;
        free.iter().zip(originals).for_each(|(&value, original)| self[value] = original);
        Ok(result)
    }
}

/// Merges the words of some rows into a loop's `earlier` results, if there are any yet.
fn keep_results(node: &Loop, earlier: Columns, words: &[Column], merge: impl Fn(Column, &Column) -> Column) -> Columns {
    let mut earlier = earlier.into_iter();
    let keep = |(word, &is_result): (&Column, &bool)| match earlier.next() {
        _ if !is_result => Column::default(),
        Some(kept) => merge(kept, word),
        None => word.clone(),
    };
    words.iter().zip(&node.is_result).map(keep).collect()
}
