//! The forms that a value takes over the rows of a tile.

use super::{TILE, Tile};
use std::ops::Deref;

/// A word for each row of a tile. Its [`Form`] is found at run time, once a tile, so the same nodes
/// serve single code, loops whose rows agree, and rows that have been picked out.
#[derive(Clone)]
pub struct Column(Held);

#[derive(Clone)]
enum Held {
    Same(u32),
    Ramp(Ramp),
    Tile(Tile),
}

/// How a [`Column`] holds its words.
#[derive(Clone, Copy)]
pub enum Form<'a> {
    /// Every row has this word.
    Same(u32),
    Ramp(Ramp),
    /// A word for each row that a tile can have.
    Stored(&'a [u32]),
}

/// Words in arithmetic progression, wrapping: the numbers of rows.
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
        Column(Held::Same(word))
    }

    /// `first`, `first + stride` and so on, in its simplest form for a tile of `rows` rows.
    #[inline(always)]
    pub fn ramp(first: u32, stride: u32, rows: usize) -> Column {
        if rows == 1 || stride == 0 { Column::word(first) } else { Column(Held::Ramp(Ramp { first, stride })) }
    }

    #[inline(always)]
    pub fn form(&self) -> Form<'_> {
        match &self.0 {
            Held::Same(word) => Form::Same(*word),
            Held::Ramp(ramp) => Form::Ramp(*ramp),
            Held::Tile(tile) => Form::Stored(&tile[..TILE]),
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
        if let Held::Same(word) = self.0 { Some(word) } else { None }
    }

    /// The tile that holds the words, if one does.
    #[inline(always)]
    pub fn tile(&self) -> Option<&Tile> {
        if let Held::Tile(tile) = &self.0 { Some(tile) } else { None }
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
        Column(Held::Tile(tile))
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
