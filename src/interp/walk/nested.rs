//! An `Each` inside another, with either the inner or the outer rows across the tile.

use super::{Walk, Walker};
use crate::backend::FailedCheck;
use crate::interp::code::{Each, Reduce};
use crate::interp::combine::{LaneTotals, Total};
use crate::interp::planes::Planes;
use crate::interp::tile::{Column, Frame, INNER_TILE, Mask, Tile};
use crate::ir::Value;
use crate::ops::function;
use smallvec::SmallVec;

/// The results of all of an `Each`'s reductions, a tile for each word.
type Results = SmallVec<Tile, 4>;

/// How many outer rows take an inner tile in turn, while its columns are in the nearest cache.
const TAKING_TURNS: usize = 16;

impl Walker {
    #[inline(never)]
    pub(super) fn nested(&mut self, each: &Each, planes: &Planes) -> Walk {
        let outs = || each.reductions.iter().flat_map(|reduce| &reduce.outs);
        let mut results: Results = outs().map(|_| Tile::new()).collect();
        let unsettled = match self[each.rows].same() {
            Some(rows) if self.suits_outer_rows(each, rows) => {
                self.across_outer_rows(each, rows, &mut results, planes)?
            }
            _ => self.frame.active,
        };
        if !unsettled.is_empty() {
            self.across_inner_rows(each, &unsettled, &mut results, planes)?;
        }
        for (&out, tile) in outs().zip(results) {
            self[out] = if self.frame.rows == 1 { Column::word(tile[0]) } else { tile.into() };
        }
        Ok(())
    }

    /// Either way, a tile's length spreads the cost of starting a node. But totals kept for each
    /// outer row live in memory, and those over inner rows in registers.
    fn suits_outer_rows(&self, each: &Each, rows: u32) -> bool {
        (rows as usize) < self.frame.count.min(INNER_TILE / 4)
            && each.reductions.iter().all(|reduce| LaneTotals::can_keep(reduce.reduction))
    }

    /// Takes the inner rows one at a time. Returns the outer rows whose sums it could not round.
    fn across_outer_rows(
        &mut self,
        each: &Each,
        rows: u32,
        results: &mut [Tile],
        planes: &Planes,
    ) -> Result<Mask, Box<FailedCheck>> {
        let start = |reduce: &Reduce| LaneTotals::new(&self.frame, reduce.reduction, reduce.arguments.len());
        let mut totals: SmallVec<LaneTotals, 4> = each.reductions.iter().map(start).collect();
        for row in 0..rows {
            self[each.row] = Column::word(row);
            self.block(&each.body, planes)?;
            for (reduce, totals) in each.reductions.iter().zip(&mut totals) {
                self.with_terms(reduce, |terms| totals.add(&self.frame, terms, &self[reduce.keep]));
            }
            self.release(&each.spent);
        }
        let (mut unsettled, mut results) = (Mask::NONE, results);
        for (reduce, totals) in each.reductions.iter().zip(totals) {
            let own;
            (own, results) = results.split_at_mut(reduce.outs.len());
            totals.finish(&self.frame, rows, own, &mut unsettled);
        }
        Ok(unsettled)
    }

    /// Takes the outer rows in `lanes` one at a time.
    fn across_inner_rows(&mut self, each: &Each, lanes: &Mask, results: &mut [Tile], planes: &Planes) -> Walk {
        let (outer, row_counts) = (self.frame, self[each.rows].clone());
        let originals: SmallVec<Column, 8> = each.free.iter().map(|&value| self[value].clone()).collect();
        let is_long = row_counts.same().is_some_and(|rows| rows as usize > INNER_TILE);
        let group_length = if is_long { TAKING_TURNS.min(outer.count) } else { 1 };
        let mut group: SmallVec<_, 1> = (0..group_length).map(|_| (0, Total::for_each(&each.reductions))).collect();
        let mut lanes = lanes.lanes();
        loop {
            let length = group.iter_mut().zip(&mut lanes).map(|((lane, _), next)| *lane = next).count();
            if length == 0 {
                break;
            }
            self.run_inner_rows(each, row_counts.at(group[0].0), &originals, &mut group[..length], planes)?;
            for (lane, totals) in &mut group[..length] {
                let mut results = results.iter_mut();
                for total in totals {
                    total.finish().into_iter().zip(&mut results).for_each(|(word, tile)| tile[*lane] = word);
                }
            }
        }
        self.frame = outer;
        each.free.iter().zip(originals).for_each(|(&value, original)| self[value] = original);
        Ok(())
    }

    /// Runs `rows` inner rows for each outer row in `group`, whose free values are in `outer`.
    fn run_inner_rows(
        &mut self,
        each: &Each,
        rows: u32,
        outer: &[Column],
        group: &mut [(usize, SmallVec<Total, 4>)],
        planes: &Planes,
    ) -> Walk {
        for start in (0..rows).step_by(INNER_TILE) {
            let tile = start..rows.min(start + INNER_TILE as u32);
            for (lane, totals) in &mut *group {
                each.free.iter().zip(outer).for_each(|(&value, column)| self[value] = Column::word(column.at(*lane)));
                if let Err(check) = self.tile(each, tile.clone(), planes) {
                    return Err(if self.explaining { self.first_failure(each, tile, planes) } else { check });
                }
                self.reduce(&each.reductions, totals);
                self.release(&each.spent);
            }
        }
        Ok(())
    }

    /// Adds the tile's rows to `totals`.
    #[inline]
    pub fn reduce(&self, reductions: &[Reduce], totals: &mut [Total]) {
        for (reduce, total) in reductions.iter().zip(totals) {
            self.prefetcher.advance();
            self.with_kept(reduce.keep, |kept| {
                if !reduce
                    .factor
                    .is_some_and(|factor| total.add_products(kept, &self[reduce.arguments[0]], &self[factor]))
                {
                    self.with_terms(reduce, |terms| total.add(kept, terms));
                }
            });
        }
    }

    /// Hands `add` the words of each row's term.
    #[inline]
    fn with_terms(&self, reduce: &Reduce, add: impl FnOnce(&[&Column])) {
        let first = &self[reduce.arguments[0]];
        match reduce.factor {
            Some(factor) => add(&self.frame.apply::<2, 1, function::FloatMul>([first, &self[factor]]).each_ref()),
            None if reduce.arguments.len() == 1 => add(&[first]),
            None => add(&self.columns(&reduce.arguments)),
        }
    }

    /// Hands `effect` the rows whose `keep` is not 0, if there are any.
    #[inline]
    pub fn with_kept(&self, keep: Value, effect: impl FnOnce(&Frame)) {
        match self[keep].same() {
            Some(0) => {}
            Some(_) => effect(&self.frame),
            None => {
                let kept = self.frame.keeping(&self[keep]);
                if kept.count > 0 {
                    effect(&kept);
                }
            }
        }
    }

    #[inline]
    pub fn columns(&self, values: &[Value]) -> SmallVec<&Column, 3> {
        values.iter().map(|&value| &self[value]).collect()
    }
}
