//! The memory that holds a tile's computed columns.

use super::{CHUNK, TILE};
use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// Room for a word of each row, with arbitrary contents at first. Clones share it.
///
/// A dropped tile is the next that its thread takes, so the few in use stay in cache. Its memory
/// lasts as long as that thread. This is an `Rc` with a pool, cut down to a few instructions.
pub struct Tile(NonNull<Buffer>);

#[repr(C, align(64))]
struct Buffer {
    /// Those past [`TILE`] let a kernel overshoot, and keep buffers off each other's cache sets.
    words: [u32; TILE + 5 * CHUNK],
    owners: Cell<usize>,
    next_free: Cell<Option<NonNull<Buffer>>>,
}

thread_local! {
    static FREE: Cell<Option<NonNull<Buffer>>> = const { Cell::new(None) };
    /// Apart from `FREE`, whose every use would otherwise have to see whether it is registered.
    static SWEEPER: Sweeper = const { Sweeper };
}

/// Frees a thread's buffers when it ends.
struct Sweeper;

impl Drop for Sweeper {
    fn drop(&mut self) {
        while let Some(buffer) = FREE.get() {
            // SAFETY: it came from a `Box`, and a free buffer has no owner.
            FREE.set(unsafe { Box::from_raw(buffer.as_ptr()) }.next_free.get());
        }
    }
}

impl Tile {
    #[inline(always)]
    pub fn new() -> Tile {
        let Some(buffer) = FREE.get() else { return Tile::allocate() };
        let tile = Tile(buffer);
        FREE.set(tile.next_free().get());
        tile
    }

    #[cold]
    fn allocate() -> Tile {
        SWEEPER.with(|_| ());
        Tile(NonNull::from(Box::leak(Box::new(Buffer { words: [0; _], owners: 1.into(), next_free: None.into() }))))
    }

    /// The first word. It may be written while the tile is not shared.
    #[inline(always)]
    pub fn start(&self) -> NonNull<u32> {
        self.0.cast()
    }

    /// Takes back a tile that was forgotten.
    ///
    /// # Safety
    /// `start` is that tile's, and it is taken back only once.
    #[inline(always)]
    pub unsafe fn from_start(start: NonNull<u32>) -> Tile {
        Tile(start.cast())
    }

    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.owners().get() > 1
    }

    #[inline(always)]
    fn owners(&self) -> &Cell<usize> {
        // SAFETY: a buffer is allocated for as long as it has an owner.
        unsafe { &(*self.0.as_ptr()).owners }
    }

    #[inline(always)]
    fn next_free(&self) -> &Cell<Option<NonNull<Buffer>>> {
        // SAFETY: as in `owners`.
        unsafe { &(*self.0.as_ptr()).next_free }
    }
}

impl Clone for Tile {
    #[inline(always)]
    fn clone(&self) -> Tile {
        self.owners().set(self.owners().get() + 1);
        Tile(self.0)
    }
}

impl Drop for Tile {
    /// A free buffer keeps a count of one, ready for its next owner.
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_shared() {
            self.owners().set(self.owners().get() - 1);
        } else {
            self.next_free().set(FREE.replace(Some(self.0)));
        }
    }
}

impl Deref for Tile {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        // SAFETY: as in `owners`, and the words are written only through an unshared tile.
        unsafe { &(*self.0.as_ptr()).words }
    }
}

impl DerefMut for Tile {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u32] {
        assert!(!self.is_shared(), "only an unshared tile is written");
        // SAFETY: this is the only owner, and it is borrowed exclusively.
        unsafe { &mut (*self.0.as_ptr()).words }
    }
}
