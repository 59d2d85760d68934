//! The forms that a value takes over the rows of a tile.

use super::{CHUNK, TILE, Tile};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

/// A word for each row of a tile. Its [`Form`] is found at run time, once a tile, so the same nodes
/// serve single code, loops whose rows agree, and rows that have been picked out.
///
/// It is two plain fields, not an enum, so that it travels in registers.
pub struct Column {
    /// The words, if they are in memory.
    start: Option<NonNull<u32>>,
    /// With `start`, [`OWNS_TILE`] or else how many words there are. Without, a [`Ramp`].
    detail: u64,
}

const OWNS_TILE: u64 = u64::MAX;

#[repr(align(64))]
struct Parities([u32; TILE]);

/// 0, 1, 0, ... and 1, 0, 1, ...: the two colours of a chequerboard's line.
static PARITIES: [Parities; 2] = {
    let (mut both, mut lane) = ([Parities([0; TILE]), Parities([0; TILE])], 0);
    while lane < TILE {
        both[1 - lane % 2].0[lane] = 1;
        lane += 1;
    }
    both
};

/// How a [`Column`] holds its words.
#[derive(Clone, Copy)]
pub enum Form<'a> {
    /// Every row has this word.
    Same(u32),
    Ramp(Ramp),
    /// A whole number of chunks, in a tile or in a plane.
    Stored(&'a [u32]),
}

/// Words in arithmetic progression, wrapping: row numbers, and what is computed from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ramp {
    pub first: u32,
    pub stride: u32,
}

impl Ramp {
    #[inline(always)]
    pub fn at(self, lane: usize) -> u32 {
        self.first.wrapping_add(self.stride.wrapping_mul(lane as u32))
    }
}

impl Column {
    /// The same word in every row.
    #[inline(always)]
    pub const fn word(word: u32) -> Column {
        Column { start: None, detail: word as u64 }
    }

    /// `first`, `first + stride` and so on, in its simplest form for a tile of `rows` rows.
    #[inline(always)]
    pub fn ramp(first: u32, stride: u32, rows: usize) -> Column {
        Column { start: None, detail: u64::from(first) | u64::from(if rows == 1 { 0 } else { stride }) << 32 }
    }

    /// The lowest bit of `first`, then the other bit, and so on by turns.
    pub fn parities(first: u32) -> Column {
        // SAFETY: the words cover a whole tile, last for ever, and are never written.
        unsafe { Column::in_place(NonNull::from(&PARITIES[first as usize % 2].0).cast(), TILE) }
    }

    /// Whether the column is known to be [`Column::parities`].
    #[inline(always)]
    pub fn is_parities(&self) -> bool {
        self.start.is_some_and(|start| PARITIES.iter().any(|words| start.as_ptr().cast_const() == words.0.as_ptr()))
    }

    /// `rows` words of a plane, read in place.
    ///
    /// # Safety
    /// `rows` words from `start`, rounded up to whole chunks, must stay valid for as long as the
    /// result is read, and no other thread may write them.
    #[inline(always)]
    pub unsafe fn in_place(start: NonNull<u32>, rows: usize) -> Column {
        Column { start: Some(start), detail: rows.next_multiple_of(CHUNK) as u64 }
    }

    #[inline(always)]
    pub fn form(&self) -> Form<'_> {
        match (self.start, (self.detail >> 32) as u32) {
            (None, 0) => Form::Same(self.detail as u32),
            (None, stride) => Form::Ramp(Ramp { first: self.detail as u32, stride }),
            (Some(start), _) => {
                // SAFETY: either the column owns the tile, or the caller of `in_place` vouched for the words.
                Form::Stored(unsafe {
                    std::slice::from_raw_parts(start.as_ptr(), self.detail.min(TILE as u64) as usize)
                })
            }
        }
    }

    /// The word of one row.
    #[inline(always)]
    pub fn at(&self, lane: usize) -> u32 {
        match self.form() {
            Form::Same(word) => word,
            Form::Ramp(ramp) => ramp.at(lane),
            Form::Stored(words) => words[lane],
        }
    }

    /// The word of every row, if they are known to be the same.
    #[inline(always)]
    pub fn same(&self) -> Option<u32> {
        (self.start.is_none() && self.detail >> 32 == 0).then_some(self.detail as u32)
    }

    /// Where the words are, if they are in memory.
    #[inline(always)]
    pub fn start(&self) -> Option<NonNull<u32>> {
        self.start
    }

    #[inline(always)]
    pub fn is_in_place(&self) -> bool {
        self.start.is_some() && self.detail != OWNS_TILE
    }

    /// The tile that the column owns, if it owns one.
    #[inline(always)]
    pub fn tile(&self) -> Option<ManuallyDrop<Tile>> {
        // SAFETY: the tile was forgotten when the column was made, and only `drop` drops it.
        self.start
            .filter(|_| self.detail == OWNS_TILE)
            .map(|start| ManuallyDrop::new(unsafe { Tile::from_start(start) }))
    }
}

impl Default for Column {
    #[inline(always)]
    fn default() -> Column {
        Column::word(0)
    }
}

impl From<Tile> for Column {
    #[inline(always)]
    fn from(tile: Tile) -> Column {
        Column { start: Some(ManuallyDrop::new(tile).start()), detail: OWNS_TILE }
    }
}

impl Clone for Column {
    #[inline(always)]
    fn clone(&self) -> Column {
        std::mem::forget(self.tile().map(|tile| Tile::clone(&tile)));
        Column { start: self.start, detail: self.detail }
    }
}

impl Drop for Column {
    #[inline(always)]
    fn drop(&mut self) {
        drop(self.tile().map(ManuallyDrop::into_inner));
    }
}

/// A column whose words are in memory.
pub struct Stored(pub(super) Column);

impl From<Stored> for Column {
    #[inline(always)]
    fn from(stored: Stored) -> Column {
        stored.0
    }
}

impl Deref for Stored {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        match self.0.form() {
            Form::Stored(words) => words,
            _ => &[],
        }
    }
}
