//! Asks for the next tile's words while this tile is worked on.
//!
//! A walker reads each column in a short burst and then leaves memory idle, which is a pattern that
//! the processor's own prefetchers follow poorly.

use super::memory::Words;
use smallvec::SmallVec;
use std::ops::Range;

/// Passes that move fewer words than this find them in cache anyway.
const CACHED_WORDS: usize = 1 << 18;
const LINE_WORDS: usize = 16;

/// The planes that a pass goes through in order, each with how far ahead of the row it reaches.
pub struct Streams<'a>(SmallVec<[(&'a Words, usize); 8]>);

impl<'a> Streams<'a> {
    pub fn new(rows: usize, streams: impl Iterator<Item = (&'a Words, usize)> + Clone) -> Streams<'a> {
        let is_large = rows > super::tile::TILE && rows * streams.clone().count() > CACHED_WORDS;
        Streams(if is_large { streams.collect() } else { SmallVec::new() })
    }

    #[inline]
    pub fn fetch(&self, rows: Range<usize>) {
        for &(plane, lead) in &self.0 {
            let (mut row, end) = (rows.start + lead, plane.len().min(rows.end + lead));
            while row < end {
                fetch_line(plane.start().as_ptr().wrapping_add(row));
                row += LINE_WORDS;
            }
        }
    }
}

#[inline(always)]
fn fetch_line(_word: *const u32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and is harmless at any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_word.cast());
    }
}
