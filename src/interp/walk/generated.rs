//! Runs kernels in place of nodes.
//!
//! The first time that a kernel runs, its nodes are walked too, and it is used again only if the results agree. A
//! kernel only notices that some check has failed. Then its nodes are walked, and they say which.

use super::call::Counts;
use super::control::Turned;
use super::nested::Results;
use super::{Columns, Walk, Walker};
use crate::interp::code::{Each, Loop, Node, Pass, Region};
use crate::interp::jit::{Buffer, Kernel, Memory, Output, Shape, Source, Variant};
use crate::interp::planes::Planes;
use crate::interp::tile::{CHUNK, Column, Frame, Mask, TILE, Tile};
use crate::ir::Value;
use smallvec::SmallVec;

/// How many turns of a loop are compared. The second shows that the first hands its words on.
pub const JUDGED_TURNS: u32 = 2;

impl Walker {
    /// The kernel for this tile, unless it is to be walked.
    pub fn kernel<'s>(&self, source: &'s Source, planes: &Planes) -> Option<&'s Kernel> {
        let generator = self.generator.filter(|_| !self.is_explaining && !self.is_judging)?;
        let is_consecutive = self.first_row(source).is_some();
        let variant = Variant { is_consecutive, is_masked: self.frame.count < self.frame.rows };
        source.kernel(generator, variant, self.frame.rows, &|plane| planes.window(plane).words.len())
    }

    /// Does some walking whose results are to be compared with a kernel's.
    fn judging<R>(&mut self, walk: impl FnOnce(&mut Self) -> R) -> R {
        self.is_judging = true;
        let result = walk(self);
        self.is_judging = false;
        result
    }

    #[inline(never)]
    pub(super) fn region(&mut self, region: &Region, planes: &Planes) -> Walk {
        let source = &region.source;
        let kernel = source.has_work_for_rows().then(|| self.kernel(source, planes)).flatten();
        let Some((kernel, called)) =
            kernel.and_then(|kernel| Some((kernel, self.call_plainly(source, kernel, 0, planes)?)))
        else {
            return self.block(&region.body, planes);
        };
        if !kernel.is_trusted() {
            let walked = self.judging(|walker| walker.block(&region.body, planes));
            let agrees = |results: &Columns| {
                values(source).zip(results).all(|(value, result)| agree(&self.frame, &self[value], result))
            };
            match (&called, &walked) {
                (Ok(results), Ok(())) => kernel.judge(agrees(results)),
                (Err(_), Err(_)) => {}
                _ => kernel.judge(false),
            }
            return walked;
        }
        let Ok(results) = called else { return self.block(&region.body, planes) };
        for (value, result) in values(source).zip(results) {
            self[value] =
                if source.varies(value) { result } else { Column::word(result.at(self.frame.first_active())) };
        }
        Ok(())
    }

    /// Runs the last region of a pass for a whole tile, and has its kernel store the pass's writes in `destinations`.
    /// The first of those are rows of the planes `in_place`. Gives how many rows it did, which may be none.
    pub fn write_region(
        &mut self,
        region: &Region,
        planes: &Planes,
        in_place: &[usize],
        destinations: &mut [&mut [u32]],
    ) -> usize {
        let source @ Source { shape: Shape::Block { outs, .. }, .. } = &region.source else { return 0 };
        let rows = destinations[0].len();
        let is_ready = |kernel: &&Kernel| kernel.is_trusted() && rows.is_multiple_of(kernel.group());
        let Some(kernel) = self.first_row(source).and_then(|_| self.kernel_if_made(source)).filter(is_ready) else {
            return 0;
        };
        let mut destinations: SmallVec<_, 8> = destinations.iter_mut().map(|words| Some(&mut **words)).collect();
        let lend = |buffer: &Buffer| match *buffer {
            Buffer::Result(number) => destinations[number.checked_sub(outs.len())?].take().map(Memory::Write),
            Buffer::Rows(plane) => {
                match kernel.interface().results[outs.len() + in_place.binary_search(&plane).ok()?] {
                    Output::Buffer(written) => Some(Memory::SameAs(written)),
                    Output::Argument(_) => unreachable!("a write has a word for each row"),
                }
            }
            _ => None,
        };
        let Some((results, done)) = self.call(source, kernel, Counts { rows, turns: 0, first_step: 0 }, planes, lend)
        else {
            return 0;
        };
        drop(destinations);
        let done = done.err().unwrap_or(rows);
        if done > 0 {
            outs.iter().zip(results).for_each(|(&out, result)| self[out] = result);
        }
        done
    }

    /// If a pass only writes, and is one region, does several tiles from row `start` in one call. That saves much of
    /// the time of a light stencil. Gives how many of the rows of `destinations` it did, which may be none.
    pub fn write_span(
        &mut self,
        pass: &Pass,
        start: usize,
        planes: &Planes,
        in_place: &[usize],
        destinations: &mut [&mut [u32]],
    ) -> usize {
        const SPAN: usize = 8 * TILE;
        let (Some(0), [Node::Region(region), ..]) = (pass.writer, &pass.each.body[..]) else { return 0 };
        let rows = destinations[0].len().min(SPAN) / CHUNK * CHUNK;
        if rows <= TILE || !(pass.each.reductions.is_empty() && pass.scatters.is_empty() && pass.places.is_empty()) {
            return 0;
        }
        self.start_tile(&pass.each, start as u32..(start + TILE) as u32);
        let mut destinations: SmallVec<_, 8> = destinations.iter_mut().map(|words| &mut words[..rows]).collect();
        self.write_region(region, planes, in_place, &mut destinations)
    }

    /// The kernel for a whole tile of consecutive rows, if there is one yet.
    fn kernel_if_made<'s>(&self, source: &'s Source) -> Option<&'s Kernel> {
        source.kernel_if_made(self.generator?.target, Variant { is_consecutive: true, is_masked: false })
    }

    /// Runs at most `turns` turns of a loop. `None` if it is to be walked.
    pub(super) fn generated_turns(&mut self, node: &Loop, turns: u32, planes: &Planes) -> Option<Walk<Turned>> {
        let source = node.source.as_ref()?;
        let kernel = self.kernel(source, planes)?;
        let turns = if kernel.is_trusted() { turns } else { JUDGED_TURNS };
        let called = self.call_plainly(source, kernel, turns, planes)?.map(|mut words| {
            let staying = self.frame.keeping(&words.pop().expect("the last result says which rows go on"));
            Turned { words, staying }
        });
        let turned = match called {
            Ok(turned) if kernel.is_trusted() => Ok(turned),
            Err(_) if kernel.is_trusted() => self.walk_turns(node, turns, planes),
            _ => {
                let walked = self.judging(|walker| walker.walk_turns(node, turns, planes));
                match (&called, &walked) {
                    (Ok(generated), Ok(walked)) => kernel.judge(self.turns_agree(node, generated, walked)),
                    (Err(_), Err(_)) => {}
                    _ => kernel.judge(false),
                }
                walked
            }
        };
        Some(turned)
    }

    fn turns_agree(&self, node: &Loop, generated: &Turned, walked: &Turned) -> bool {
        let mut words = generated.words.iter().zip(&walked.words).zip(&node.is_result);
        generated.staying.active == walked.staying.active
            && words.all(|((left, right), &is_result)| {
                agree(if is_result { &self.frame } else { &walked.staying }, left, right)
            })
    }

    /// The results of an inner `Each`, and the rows that are still to be done. `None` if it is all to be walked.
    pub(super) fn generated_reductions(&mut self, each: &Each, planes: &Planes) -> Option<(Results, Mask)> {
        let source = each.source.as_ref().filter(|_| self.suits_outer_rows(each))?;
        let kernel = self.kernel(source, planes)?;
        let mut columns = self.call_plainly(source, kernel, 0, planes)?.ok()?;
        let doubtful = self.frame.keeping(&columns.pop().expect("the last result says which rows are in doubt"));
        if !kernel.is_trusted() {
            // Each row is a long piece of work for the walker, so a group of them is enough.
            let judged = self.frame.without(&doubtful).first_active_rows(CHUNK);
            let mut walked: Results = each.outs().map(|_| Tile::new()).collect();
            let outcome = self.judging(|walker| walker.reduce_for_each(each, &judged.active, &mut walked, planes));
            let mut pairs = walked.into_iter().zip(&columns);
            let agrees = outcome.is_ok() && pairs.all(|(walked, generated)| agree(&judged, &walked.into(), generated));
            if judged.count > 0 {
                kernel.judge(agrees);
            }
            if !agrees {
                return None;
            }
        }
        Some((columns.into_iter().map(|column| self.frame.writable(column)).collect(), doubtful.active))
    }

    /// Whether an inner `Each` is quicker with the outer rows across the lanes than with its own.
    fn suits_outer_rows(&self, each: &Each) -> bool {
        /// What it costs to start on an outer row and to finish its totals, in rows of an instruction.
        const START: f32 = 30_000.0;
        let work = self[each.rows].same().unwrap_or(each.capacity) as f32 * each.cost.dense;
        let lanes = (self.frame.active.chunks() * CHUNK).min(self.frame.rows.next_multiple_of(CHUNK / 4));
        lanes as f32 * work <= self.frame.count as f32 * (1.5 * work + START)
    }
}

/// The values of a region's results.
fn values(source: &Source) -> impl Iterator<Item = Value> {
    let Shape::Block { outs, writes } = &source.shape else { unreachable!("a region is a block") };
    outs.iter().chain(writes).copied()
}

/// Whether two columns have the same words in the active rows.
fn agree(frame: &Frame, left: &Column, right: &Column) -> bool {
    frame.active.lanes().all(|lane| words_agree(left.at(lane), right.at(lane)))
}

/// An operation that gives a NaN may give any NaN.
pub fn words_agree(left: u32, right: u32) -> bool {
    left == right || f32::from_bits(left).is_nan() && f32::from_bits(right).is_nan()
}
