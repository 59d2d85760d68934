//! Asks for the next tile's words a few at a time, while this tile's are scattered.
//!
//! A scatter is a long loop that leaves memory idle. Asking for a whole tile at once is little better, because the
//! requests then hold up this tile's reads.

use std::cell::Cell;
use std::ops::Range;

/// Passes that move fewer words than this find them in cache anyway.
const CACHED_WORDS: usize = 1 << 18;
const LINE_WORDS: usize = 16;
/// The fewest rows that are asked for at one chance.
pub const LEAST_SHARE: usize = 4 * LINE_WORDS;

/// The rows of the next tile that have not been asked for yet.
#[derive(Default)]
pub struct Prefetcher {
    /// The address of the word that row 0 needs, in each plane that the pass goes through in order.
    streams: Vec<usize>,
    next: Cell<usize>,
    end: usize,
    /// How many rows to ask for at each chance.
    share: usize,
    /// How many chances there have been since the tile began.
    chances: Cell<usize>,
}

impl Prefetcher {
    /// Starts a pass over `rows` rows, given the address of the word that row 0 needs in each plane.
    pub fn start_pass(&mut self, rows: usize, streams: &[usize]) {
        self.streams.clear();
        if rows * streams.len() > CACHED_WORDS {
            self.streams.extend(streams);
        }
        (self.next, self.end) = (0.into(), 0);
    }

    /// Starts a tile, and spreads the rows of the `next` over as many chances as the last one had.
    #[inline]
    pub fn start_tile(&mut self, next: Range<usize>) {
        if !self.streams.is_empty() {
            self.share = next.len().div_ceil(self.chances.take().max(1)).next_multiple_of(LEAST_SHARE);
            (self.next, self.end) = (next.start.into(), next.end);
        }
    }

    /// Offers a chance to ask for more.
    #[inline(always)]
    pub fn advance(&self) {
        self.chances.set(self.chances.get() + 1);
        if self.next.get() < self.end {
            self.fetch(self.share);
        }
    }

    #[inline(never)]
    fn fetch(&self, rows: usize) {
        let rows = self.next.get()..self.end.min(self.next.get() + rows);
        self.next.set(rows.end);
        for stream in &self.streams {
            for line in 0..rows.len().div_ceil(LINE_WORDS) {
                fetch_line(stream + (rows.start + line * LINE_WORDS) * size_of::<u32>());
            }
        }
    }
}

#[inline(always)]
fn fetch_line(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and is harmless at any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(std::ptr::without_provenance(_address));
    }
}
