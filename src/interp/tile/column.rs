//! The forms that a value takes over the rows of a tile.

use super::{CHUNK, TILE};
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::rc::Rc;

/// A word for each row of a tile. The form is found at run time, once a tile, so the same nodes
/// serve single code, loops whose rows agree, and rows that have been picked out.
#[derive(Clone)]
pub enum Column {
    /// Every row has this word.
    Same(u32),
    Ramp(Ramp),
    Stored(Stored),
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

impl Default for Column {
    fn default() -> Column {
        Column::Same(0)
    }
}

impl Column {
    /// `first`, `first + stride` and so on, in its simplest form for a tile of `rows` rows.
    pub fn ramp(first: u32, stride: u32, rows: usize) -> Column {
        if stride == 0 || rows == 1 { Column::Same(first) } else { Column::Ramp(Ramp { first, stride }) }
    }

    /// The word of one row.
    #[inline]
    pub fn at(&self, lane: usize) -> u32 {
        match self {
            Column::Same(word) => *word,
            Column::Ramp(ramp) => ramp.at(lane),
            Column::Stored(stored) => stored[lane],
        }
    }

    /// The word of every row, if they are known to be the same.
    #[inline]
    pub fn same(&self) -> Option<u32> {
        match self {
            Column::Same(word) => Some(*word),
            _ => None,
        }
    }
}

impl From<Tile> for Column {
    #[inline]
    fn from(tile: Tile) -> Column {
        Column::Stored(tile.into())
    }
}

/// Words in memory: a shared [`Tile`], or part of a plane. There is a whole number of chunks.
#[derive(Clone)]
pub struct Stored {
    start: NonNull<u32>,
    length: u32,
    tile: Option<Tile>,
}

impl Stored {
    /// `rows` words of a plane, read in place.
    ///
    /// # Safety
    /// `rows` words from `start`, rounded up to whole chunks, must stay valid for as long as the
    /// result is read, and no other thread may write them.
    #[inline]
    pub unsafe fn in_place(start: NonNull<u32>, rows: usize) -> Stored {
        Stored { start, length: rows.next_multiple_of(CHUNK) as u32, tile: None }
    }

    #[inline]
    pub fn start(&self) -> NonNull<u32> {
        self.start
    }

    pub fn is_in_place(&self) -> bool {
        self.tile.is_none()
    }

    /// The first `length` words in a tile, copied only if they lie in a plane.
    pub fn into_shared_tile(self, length: usize) -> Tile {
        self.tile.clone().unwrap_or_else(|| self.into_tile(length))
    }

    /// The first `length` words in a tile that can be written, copied only if they are shared.
    pub fn into_tile(self, length: usize) -> Tile {
        match self.tile {
            Some(tile) if tile.is_unique() => tile,
            _ => {
                let mut copy = Tile::new();
                copy[..length].copy_from_slice(&self[..length]);
                copy
            }
        }
    }
}

impl From<Tile> for Stored {
    #[inline]
    fn from(tile: Tile) -> Stored {
        Stored { start: tile.start(), length: TILE as u32, tile: Some(tile) }
    }
}

impl Deref for Stored {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        // SAFETY: either `tile` keeps the words alive, or the caller of `in_place` vouched for them.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.length as usize) }
    }
}

/// Room for a word of each row, with arbitrary contents at first. A dropped tile is the next that
/// its thread takes, so the few in use stay in cache, and its memory lasts as long as the thread.
#[derive(Clone)]
pub struct Tile(Option<Rc<Buffer>>);

/// The words past [`TILE`] let a kernel overshoot, and keep buffers off each other's cache sets.
#[repr(align(64))]
struct Buffer([u32; TILE + 5 * CHUNK]);

thread_local! {
    static FREE: RefCell<Vec<Rc<Buffer>>> = const { RefCell::new(Vec::new()) };
}

impl Tile {
    #[inline]
    pub fn new() -> Tile {
        #[cold]
        fn allocate() -> Rc<Buffer> {
            Rc::new(Buffer([0; _]))
        }
        Tile(Some(FREE.with_borrow_mut(Vec::pop).unwrap_or_else(allocate)))
    }

    /// The first word. It may be written while the tile is not shared.
    #[inline]
    pub fn start(&self) -> NonNull<u32> {
        NonNull::new(Rc::as_ptr(self.buffer()).cast_mut().cast()).expect("an allocation is not null")
    }

    #[inline]
    fn buffer(&self) -> &Rc<Buffer> {
        self.0.as_ref().expect("a tile has its buffer until it is dropped")
    }

    #[inline]
    fn is_unique(&self) -> bool {
        Rc::strong_count(self.buffer()) == 1
    }
}

impl Deref for Tile {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &self.buffer().0
    }
}

impl DerefMut for Tile {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut self.0.as_mut().and_then(Rc::get_mut).expect("only an unshared tile is written").0
    }
}

impl Drop for Tile {
    #[inline]
    fn drop(&mut self) {
        if let Some(buffer) = self.0.take().filter(|buffer| Rc::strong_count(buffer) == 1) {
            FREE.with_borrow_mut(|free| free.push(buffer));
        }
    }
}
