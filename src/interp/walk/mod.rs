//! Runs nodes for one tile of rows.

mod apply;
mod chain;
mod control;
mod divide;
mod load;
mod nested;
mod philox;
mod ramp;
mod random;
mod stencil;
mod tabulate;

pub use apply::has_shortcuts;
pub use stencil::Stencil;

use super::Observer;
use super::code::{Each, Node};
use super::memory::Words;
use super::prefetch::Prefetcher;
use super::simd::Isa;
use super::tile::{Column, Frame};
use crate::backend::FailedCheck;
use crate::ir::{Site, Value};
use std::ops::{Deref, DerefMut, Index, IndexMut, Range};
use std::ptr::NonNull;

/// One thread's values, and the rows that it is running. No other thread uses its cache lines.
#[repr(align(128))]
pub struct Walker {
    columns: Columns,
    pub frame: Frame,
    /// Whether no other thread writes the chunks that this one's rows lie in.
    pub owns_chunks: bool,
    /// While [`Walker::tile_into`] runs, where the tile's rows go in each plane that the pass writes.
    destinations: Vec<NonNull<u32>>,
    pub prefetcher: Prefetcher,
    /// Whether a failure must be the first in row order. Otherwise any will do.
    explaining: bool,
    pub observer: Option<Observer>,
    /// The check at which the observer asked for the run to end.
    last_observed: Option<FailedCheck>,
    draws: random::Memory,
}

// SAFETY: tiles count their owners without atomics, but all the owners of a tile are in one walker.
unsafe impl Send for Walker {}

/// A column for each value, between margins that keep other threads' data out of their cache lines.
struct Columns(Vec<Column>);

impl Columns {
    const MARGIN: usize = 128 / size_of::<Column>();

    fn new(values: usize) -> Columns {
        Columns(vec![Column::default(); values + 2 * Self::MARGIN])
    }
}

impl Deref for Columns {
    type Target = [Column];

    #[inline(always)]
    fn deref(&self) -> &[Column] {
        // SAFETY: `new` made it longer than a margin, and its length never changes.
        unsafe { self.0.get_unchecked(Self::MARGIN..) }
    }
}

impl DerefMut for Columns {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Column] {
        // SAFETY: as in `deref`.
        unsafe { self.0.get_unchecked_mut(Self::MARGIN..) }
    }
}

/// Ends early if a check fails.
pub type Walk = Result<(), Box<FailedCheck>>;

impl Index<Value> for Walker {
    type Output = Column;

    #[inline]
    fn index(&self, value: Value) -> &Column {
        &self.columns[value.index()]
    }
}

impl IndexMut<Value> for Walker {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Column {
        &mut self.columns[value.index()]
    }
}

impl Walker {
    /// A walker for single code: its tile has one row.
    pub fn new(isa: Isa, values: usize) -> Walker {
        Walker {
            columns: Columns::new(values),
            frame: Frame::new(isa, 1),
            owns_chunks: true,
            destinations: Vec::new(),
            prefetcher: Prefetcher::default(),
            explaining: false,
            observer: None,
            last_observed: None,
            draws: random::Memory::default(),
        }
    }

    /// The word of a value in single code.
    #[inline]
    pub fn word(&self, value: Value) -> u32 {
        self[value].at(0)
    }

    pub fn block(&mut self, nodes: &[Node], planes: &[Words]) -> Walk {
        for node in nodes {
            match node {
                Node::Apply(apply) => self.apply(apply),
                Node::Pick { index, options, out } => self[*out] = self.pick(*index, options),
                Node::Neighbour { row, stencil, out } => self[*out] = stencil.rows(&self.frame, &self[*row]),
                Node::Load { plane, row, out } => self[*out] = self.load(&planes[*plane], &self[*row]),
                Node::LoadNeighbour { plane, row, stencil, outside, out } => {
                    self[*out] = self.load_neighbour(&planes[*plane], &self[*row], stencil, *outside);
                }
                Node::Check { failed, site, operands } => self.check(*failed, *site, operands)?,
                Node::Screened(screened) if self.passes_screen(&screened.quick) => {}
                Node::Screened(screened) => self.block(&screened.plain, planes)?,
                Node::Tabulated(tabulated) => self.tabulated(tabulated, planes)?,
                Node::When(when) => self.when(when, planes)?,
                Node::Loop(repeat) => self.repeat(repeat, planes)?,
                Node::Each(each) => self.nested(each, planes)?,
                Node::Release(values) => self.release(values),
            }
        }
        Ok(())
    }

    /// Starts a tile of `rows`, and runs the body of `each` for it.
    #[inline]
    pub fn tile(&mut self, each: &Each, rows: Range<u32>, planes: &[Words]) -> Walk {
        if (self.frame.rows, self.frame.count) != (rows.len(), rows.len()) {
            self.frame = Frame::new(self.frame.isa, rows.len());
        }
        self[each.row] = Column::ramp(rows.start, 1, rows.len());
        self.block(&each.body, planes)
    }

    /// As [`Walker::tile`] for a pass, whose nodes may leave what it writes in the planes that are its `destinations`.
    ///
    /// # Safety
    /// Each of those must have the rows, and they must be this thread's to write.
    pub unsafe fn tile_into(
        &mut self,
        each: &Each,
        rows: Range<u32>,
        planes: &[Words],
        destinations: &[&Words],
    ) -> Walk {
        if self.owns_chunks {
            // SAFETY: the plane has the row.
            self.destinations
                .extend(destinations.iter().map(|plane| unsafe { plane.start().add(rows.start as usize) }));
        }
        let walk = self.tile(each, rows, planes);
        self.destinations.clear();
        walk
    }

    /// The check that fails first when the rows of a tile that failed are taken in order. Pieces of
    /// doubling length are run again, so a row near either end is found quickly.
    pub fn first_failure(&mut self, each: &Each, mut rows: Range<u32>, planes: &[Words]) -> Box<FailedCheck> {
        let explaining = std::mem::replace(&mut self.explaining, true);
        let mut length = 1;
        loop {
            assert!(!rows.is_empty(), "a tile that failed fails again");
            let piece = rows.start..rows.end.min(rows.start + length);
            match self.tile(each, piece.clone(), planes) {
                Ok(()) => (rows.start, length) = (piece.end, length * 2),
                Err(_) if piece.len() > 1 => (rows, length) = (piece, 1),
                Err(check) => {
                    self.explaining = explaining;
                    return check;
                }
            }
        }
    }

    #[inline]
    pub fn release(&mut self, values: &[Value]) {
        for &value in values {
            self[value] = Column::default();
        }
    }

    /// Shows the observer each of some rows, unless they are being run again. Fails once it has had enough.
    #[cold]
    fn observe(&mut self, site: Site, operands: &[Value], rows: &Frame) -> Walk {
        if let Some(observer) = self.observer.as_mut().filter(|_| !self.explaining && self.last_observed.is_none()) {
            let mut words = Vec::new();
            let is_enough = rows.active.lanes().any(|lane| {
                words.clear();
                words.extend(operands.iter().map(|value| self.columns[value.index()].at(lane)));
                observer(site, &words).is_break()
            });
            self.last_observed = is_enough.then_some(FailedCheck { site, operands: words });
        }
        self.last_observed.clone().map_or(Ok(()), |check| Err(Box::new(check)))
    }

    #[inline]
    fn check(&mut self, failed: Value, site: Site, operands: &[Value]) -> Walk {
        if self[failed].same() == Some(0) {
            return Ok(());
        }
        let failing = self.frame.keeping(&self[failed]);
        if failing.count == 0 {
            return Ok(());
        }
        if site.is_observed() {
            return self.observe(site, operands, &failing);
        }
        let lane = failing.active.lanes().next().unwrap_or(0);
        Err(Box::new(FailedCheck { site, operands: operands.iter().map(|&value| self[value].at(lane)).collect() }))
    }
}
