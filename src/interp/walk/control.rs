//! Branches and loops whose rows may go different ways.
//!
//! Rows that drop out stay in the tile, inactive. When few enough are left, they are packed into a
//! shorter tile, and their results are unpacked afterwards.

use super::{Walk, Walker};
use crate::interp::code::{Cost, Loop, Move, When};
use crate::interp::planes::Planes;
use crate::interp::tile::{CHUNK, Column, Frame};
use crate::ir::{Carried, Value};
use smallvec::SmallVec;

impl Walker {
    #[inline(never)]
    pub(super) fn when(&mut self, node: &When, planes: &Planes) -> Walk {
        if self[node.condition].same().is_some_and(|word| word != 0) {
            return self.block(&node.body, planes);
        }
        let taken = self.frame.keeping(&self[node.condition]);
        if node.shares_verdict && (taken.count == 0 || taken.count == self.frame.count) {
            self[node.condition] = Column::word(u32::from(taken.count > 0));
        }
        if taken.count == 0 {
            self.release(&node.outs);
            return Ok(());
        }
        let outer = std::mem::replace(&mut self.frame, taken);
        if self.is_worth_packing(node.cost, &node.free, node.outs.len()) {
            self.packed(&node.free, |walker| walker.block(&node.body, planes))?;
            for &out in &node.outs {
                self[out] = taken.unpack(None, &self[out]);
            }
        } else {
            self.block(&node.body, planes)?;
        }
        self.frame = outer;
        Ok(())
    }

    #[inline(never)]
    pub(super) fn repeat(&mut self, node: &Loop, planes: &Planes) -> Walk {
        for word in &node.carried {
            self[word.current] = self[word.first].clone();
        }
        let outer = self.frame;
        self.turns(node, planes)?;
        self.frame = outer;
        Ok(())
    }

    /// Runs turns until every active row has left the loop, and sets the loop's results.
    fn turns(&mut self, node: &Loop, planes: &Planes) -> Walk {
        let entered = self.frame.count;
        loop {
            self.block(&node.body, planes)?;
            if self[node.again].same().is_some_and(|word| word != 0) {
                self.hand_on(&node.handover, &node.spent);
                continue;
            }
            let staying = self.frame.keeping(&self[node.again]);
            let some_leave = staying.count < self.frame.count;
            if some_leave {
                self.keep_results(&node.results, &self.frame.without(&staying), self.frame.count < entered);
            }
            if staying.count == 0 {
                self.release(&node.spent);
                return Ok(());
            }
            self.frame = staying;
            self.hand_on(&node.handover, &node.spent);
            // The rows that stay are likely to run more than one turn.
            let cost = Cost { dense: 2.0 * node.cost.dense, packed: 2.0 * node.cost.packed, ..node.cost };
            if some_leave && self.is_worth_packing(cost, &node.state, node.results.len()) {
                return self.packed_turns(node, planes);
            }
        }
    }

    /// Notes the results of the rows that are `leaving`, beside any that left `earlier`.
    fn keep_results(&mut self, results: &[Carried], leaving: &Frame, earlier: bool) {
        for word in results {
            let kept = std::mem::take(&mut self[word.out]);
            self[word.out] = if earlier { leaving.blend(kept, &self[word.next]) } else { self[word.next].clone() };
        }
    }

    fn packed_turns(&mut self, node: &Loop, planes: &Planes) -> Walk {
        let earlier: SmallVec<Column, 8> =
            node.results.iter().map(|word| std::mem::take(&mut self[word.out])).collect();
        self.packed(&node.state, |walker| walker.turns(node, planes))?;
        for (word, earlier) in node.results.iter().zip(earlier) {
            self[word.out] = self.frame.unpack(Some(earlier), &self[word.out]);
        }
        node.carried.iter().for_each(|word| self[word.current] = Column::default());
        Ok(())
    }

    /// Starts the next turn of a loop.
    #[inline]
    pub fn hand_on(&mut self, handover: &[Move], spent: &[Value]) {
        handover.iter().for_each(|step| self[step.to] = self[step.from].clone());
        self.release(spent);
    }

    fn is_worth_packing(&self, cost: Cost, free: &[Value], results: usize) -> bool {
        // What moving a column costs for each row, and what starting a node costs, in rows.
        const MOVE: f32 = 2.5;
        const MOVE_EVERY_OTHER: f32 = 1.0;
        const START: usize = 4 * CHUNK;
        let (rows, packed) = (self.frame.padded(), self.frame.count.next_multiple_of(CHUNK));
        let saved = cost.dense * rows as f32 - cost.packed * packed as f32;
        saved > 0.0 && {
            let moved = free.iter().filter(|&&value| self[value].same().is_none()).count() + results;
            let each = if self.frame.alternation().is_some() { MOVE_EVERY_OTHER } else { MOVE };
            saved > each * (moved * (rows + START)) as f32
        }
    }

    /// Runs `body` on a tile of only the active rows, in which `free` are the values that it reads.
    fn packed(&mut self, free: &[Value], body: impl FnOnce(&mut Walker) -> Walk) -> Walk {
        let outer = self.frame;
        let pack = |&value: &Value| {
            let packed = outer.pack(&self[value]);
            std::mem::replace(&mut self[value], packed)
        };
        let originals: SmallVec<Column, 16> = free.iter().map(pack).collect();
        self.frame = outer.packed();
        body(self)?;
        self.frame = outer;
        free.iter().zip(originals).for_each(|(&value, original)| self[value] = original);
        Ok(())
    }
}
