//! Runs nodes for one tile of rows.

mod array;
mod call;
mod control;
mod generated;
mod load;
mod nested;
mod stencil;

pub use call::Counts;
pub use generated::{JUDGED_TURNS, words_agree};

use super::Observer;
use super::code::{Each, Node, Write};
use super::jit::Generator;
use super::planes::Planes;
use super::simd::Isa;
use super::tile::{Column, Frame, Operation, Tile};
use crate::backend::FailedCheck;
use crate::ir::{Site, Value};
use smallvec::SmallVec;
use std::ops::{Index, IndexMut, Range};

/// One thread's values, and the rows that it is running. No other thread uses its cache lines.
#[repr(align(128))]
pub struct Walker {
    columns: Vec<Column>,
    pub frame: Frame,
    /// `None` if everything is walked.
    pub generator: Option<Generator>,
    /// Whether its results are to be compared with a kernel's.
    is_judging: bool,
    /// Whether a failure must be the first in row order. Otherwise any will do.
    is_explaining: bool,
    pub observer: Option<Observer>,
    /// The check at which the observer asked for the run to end.
    last_observed: Option<FailedCheck>,
    arrays: array::Arrays,
}

/// This many unused columns follow a walker's own, to keep the next thread's out of their cache lines.
const MARGIN: usize = 128 / size_of::<Column>();

/// Ends early if a check fails.
pub type Walk<T = ()> = Result<T, Box<FailedCheck>>;

pub type Columns = SmallVec<Column, 8>;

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
    pub fn new(isa: Isa, generator: Option<Generator>, values: usize) -> Walker {
        Walker {
            columns: vec![Column::default(); values + MARGIN],
            frame: Frame::new(isa, 1),
            generator,
            is_judging: false,
            is_explaining: false,
            observer: None,
            last_observed: None,
            arrays: array::Arrays::default(),
        }
    }

    /// The word of a value in single code.
    #[inline]
    pub fn word(&self, value: Value) -> u32 {
        self[value].at(0)
    }

    pub fn block(&mut self, nodes: &[Node], planes: &Planes) -> Walk {
        for node in nodes {
            match node {
                Node::Apply { operation, inputs, outs } => self.apply(*operation, inputs, outs),
                Node::Pick { index, options, out } => self[*out] = self.pick(*index, options),
                Node::LookUp { index, table, out } => self[*out] = self.look_up(*index, table),
                Node::Array { words, out } => self.make_array(words, *out),
                Node::LoadElement { array, index, out } => self[*out] = self.load_element(*array, *index),
                Node::StoreElement { array, index, value } => self.store_element(*array, *index, *value),
                Node::LoadIndexed { planes: choices, index, row, out } => {
                    self[*out] = self.load_indexed(planes, choices, *index, *row);
                }
                Node::Neighbour { row, shift, out } => self[*out] = self.neighbours(&self[*row], shift),
                Node::Load { plane, row, out } => self[*out] = self.load(planes.window(*plane), &self[*row]),
                Node::LoadNeighbour { plane, row, shift, outside, out } => {
                    self[*out] = self.load_neighbour(planes.window(*plane), &self[*row], shift, *outside);
                }
                Node::Check { failed, site, operands } => self.check(*failed, *site, operands)?,
                Node::Region(region) => self.region(region, planes)?,
                Node::When(when) => self.when(when, planes)?,
                Node::Loop(repeat) => self.repeat(repeat, planes)?,
                Node::Each(each) => self.nested(each, planes)?,
                Node::Release(values) => self.release(values),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn apply(&mut self, operation: Operation, inputs: &[Value], outs: &[Value]) {
        if !(operation.shared)(&mut self.columns, inputs, outs) {
            self.apply_to_rows(operation, inputs, outs);
        }
    }

    /// Applies an operation whose arguments differ from row to row.
    #[inline(never)]
    fn apply_to_rows(&mut self, operation: Operation, inputs: &[Value], outs: &[Value]) {
        let mut results: SmallVec<Tile, 4> = outs.iter().map(|_| Tile::new()).collect();
        self.frame.apply(operation, &self.columns(inputs), &mut results);
        outs.iter().zip(results).for_each(|(&out, tile)| self[out] = tile.into());
    }

    #[inline]
    pub fn start_tile(&mut self, each: &Each, rows: Range<u32>) {
        if (self.frame.rows, self.frame.count) != (rows.len(), rows.len()) {
            self.frame = Frame::new(self.frame.isa, rows.len());
        }
        self[each.row] = Column::ramp(rows.start, 1, rows.len());
    }

    /// Starts a tile of `rows`, and runs the body of `each` for it.
    #[inline]
    pub fn tile(&mut self, each: &Each, rows: Range<u32>, planes: &Planes) -> Walk {
        self.start_tile(each, rows);
        self.block(&each.body, planes)
    }

    /// The check that fails first when the rows of a tile that failed are taken in order. Pieces of
    /// doubling length are run again, so a row near either end is found quickly.
    pub fn first_failure(&mut self, each: &Each, mut rows: Range<u32>, planes: &Planes) -> Box<FailedCheck> {
        let is_explaining = std::mem::replace(&mut self.is_explaining, true);
        let mut length = 1;
        loop {
            assert!(!rows.is_empty(), "a tile that failed fails again");
            let piece = rows.start..rows.end.min(rows.start + length);
            match self.tile(each, piece.clone(), planes) {
                Ok(()) => (rows.start, length) = (piece.end, length * 2),
                Err(_) if piece.len() > 1 => (rows, length) = (piece, 1),
                Err(check) => {
                    self.is_explaining = is_explaining;
                    return check;
                }
            }
        }
    }

    /// Copies the tile's words for each of a pass's writes.
    pub fn store_writes(&self, writes: &[Write], destinations: &mut [&mut [u32]]) {
        for (write, words) in writes.iter().zip(destinations) {
            words.copy_from_slice(&self.frame.stored(&self[write.value])[..self.frame.rows]);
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
        if let Some(observer) = self.observer.as_mut().filter(|_| !self.is_explaining && self.last_observed.is_none()) {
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
        let lane = failing.first_active();
        Err(Box::new(FailedCheck { site, operands: operands.iter().map(|&value| self[value].at(lane)).collect() }))
    }
}
