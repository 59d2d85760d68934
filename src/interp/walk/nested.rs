//! An `Each` inside another. The walker takes the outer rows one at a time, with the inner rows across the tile.

use super::{Columns, Walk, Walker};
use crate::interp::code::{Each, Reduce};
use crate::interp::combine::Total;
use crate::interp::planes::Planes;
use crate::interp::tile::{Column, Frame, INNER_TILE, Mask, Tile};
use crate::ir::Value;
use smallvec::SmallVec;

/// The results of all of an `Each`'s reductions, a tile for each word.
pub type Results = SmallVec<Tile, 4>;

impl Each {
    pub fn outs(&self) -> impl Iterator<Item = Value> {
        self.reductions.iter().flat_map(|reduce| &reduce.outs).copied()
    }
}

impl Walker {
    #[inline(never)]
    pub(super) fn nested(&mut self, each: &Each, planes: &Planes) -> Walk {
        let (mut results, undone) = match self.generated_reductions(each, planes) {
            Some(generated) => generated,
            None => (each.outs().map(|_| Tile::new()).collect(), self.frame.active),
        };
        self.reduce_for_each(each, &undone, &mut results, planes)?;
        for (out, tile) in each.outs().zip(results) {
            self[out] = if self.frame.rows == 1 { Column::word(tile[0]) } else { tile.into() };
        }
        Ok(())
    }

    /// Sets the results of the outer rows in `lanes`.
    pub(super) fn reduce_for_each(&mut self, each: &Each, lanes: &Mask, results: &mut [Tile], planes: &Planes) -> Walk {
        let (outer, row_counts) = (self.frame, self[each.rows].clone());
        let originals: Columns = each.free.iter().map(|&value| self[value].clone()).collect();
        let mut totals = Total::for_each(&each.reductions);
        let done = lanes.lanes().try_for_each(|lane| {
            each.free.iter().zip(&originals).for_each(|(&value, column)| self[value] = Column::word(column.at(lane)));
            self.inner_rows(each, row_counts.at(lane), &mut totals, planes)?;
            let words = totals.iter_mut().flat_map(Total::finish);
            words.zip(&mut *results).for_each(|(word, tile)| tile[lane] = word);
            Ok(())
        });
        self.frame = outer;
        each.free.iter().zip(originals).for_each(|(&value, original)| self[value] = original);
        done
    }

    /// Adds `rows` inner rows to `totals`.
    fn inner_rows(&mut self, each: &Each, rows: u32, totals: &mut [Total], planes: &Planes) -> Walk {
        for start in (0..rows).step_by(INNER_TILE) {
            let tile = start..rows.min(start + INNER_TILE as u32);
            if let Err(check) = self.tile(each, tile.clone(), planes) {
                return Err(if self.is_explaining { self.first_failure(each, tile, planes) } else { check });
            }
            self.reduce(&each.reductions, totals);
            self.release(&each.spent);
        }
        Ok(())
    }

    /// Adds the tile's rows to `totals`.
    #[inline]
    pub fn reduce(&self, reductions: &[Reduce], totals: &mut [Total]) {
        for (reduce, total) in reductions.iter().zip(totals) {
            self.with_kept(reduce.keep, |kept| total.add(kept, &self.columns(&reduce.arguments)));
        }
    }

    /// Hands `effect` the rows whose `keep` is not 0, if there are any.
    #[inline]
    pub fn with_kept(&self, keep: Value, effect: impl FnOnce(&Frame)) {
        if self[keep].same().is_some_and(|word| word != 0) {
            return effect(&self.frame);
        }
        let kept = self.frame.keeping(&self[keep]);
        if kept.count > 0 {
            effect(&kept);
        }
    }

    #[inline]
    pub fn columns(&self, values: &[Value]) -> SmallVec<&Column, 4> {
        values.iter().map(|&value| &self[value]).collect()
    }
}
