//! The memory that holds a tile's columns.

use super::{CHUNK, TILE};
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// Room for a word of each row, with arbitrary contents at first. Clones share it.
///
/// A dropped tile is the next that its thread takes, so the few in use stay in the cache.
#[derive(Clone)]
pub struct Tile(Arc<Buffer>);

/// The words past [`TILE`] let a kernel overshoot, and keep buffers off each other's cache sets.
#[derive(Clone)]
#[repr(align(64))]
struct Buffer([u32; TILE + 5 * CHUNK]);

thread_local! {
    static FREE: RefCell<Vec<Arc<Buffer>>> = const { RefCell::new(Vec::new()) };
}

impl Tile {
    pub fn new() -> Tile {
        Tile(FREE.with_borrow_mut(Vec::pop).unwrap_or_else(|| Arc::new(Buffer([0; _]))))
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Drop for Tile {
    fn drop(&mut self) {
        if !self.is_shared() {
            // A thread that is ending has no list any more, and then the buffer is simply freed.
            let _ = FREE.try_with(|free| free.borrow_mut().push(self.0.clone()));
        }
    }
}

impl Deref for Tile {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        &self.0.0
    }
}

impl DerefMut for Tile {
    /// A shared tile is copied first, so that its other owners see no change.
    #[inline]
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut Arc::make_mut(&mut self.0).0
    }
}
