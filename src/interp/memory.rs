//! Large arrays of words, whose allocation may fail.

use super::tile::CHUNK;
use crate::backend::BackendError;
use bytemuck::Pod;
use memmap2::MmapMut;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

/// An array of words that starts as zeros. It is aligned to a cache line, and followed by a spare
/// [`CHUNK`] so that kernels can read and write whole chunks at its end.
pub struct Words {
    start: NonNull<u32>,
    length: usize,
    _memory: Memory,
}

/// Owns what [`Words::start`] points into.
enum Memory {
    Heap { _lines: Vec<Line> },
    Mapped { _pages: MmapMut },
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "reached through a pointer")] [u32; 16]);

/// From this many bytes on, an array is mapped, so that pages never written cost nothing.
const MAPPED_BYTES: usize = 1 << 16;

// SAFETY: `Words` owns its memory as a `Vec` does, and writes it only through `&mut self`.
unsafe impl Send for Words {}
// SAFETY: as above.
unsafe impl Sync for Words {}

impl Words {
    pub fn zeroed(length: usize) -> Result<Words, BackendError> {
        let bytes = length.saturating_add(CHUNK).saturating_mul(size_of::<u32>());
        if bytes < MAPPED_BYTES {
            let mut lines = vec![Line([0; 16]); bytes.div_ceil(size_of::<Line>())];
            let start = NonNull::from(lines.as_mut_slice()).cast();
            return Ok(Words { start, length, _memory: Memory::Heap { _lines: lines } });
        }
        // Arrays that all began on a page would have each row in the same cache set.
        static MAPPED: AtomicUsize = AtomicUsize::new(0);
        let offset = MAPPED.fetch_add(1, Ordering::Relaxed) * 23 % 64 * size_of::<Line>();
        let mut pages = MmapMut::map_anon(bytes.saturating_add(offset)).map_err(|_| {
            BackendError::Limit(format!("not enough memory for another {} MiB", bytes.div_ceil(1 << 20)))
        })?;
        // Only a hint: large pages fault in faster and spare the TLB.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        let start = NonNull::from(&mut pages[offset..]).cast();
        Ok(Words { start, length, _memory: Memory::Mapped { _pages: pages } })
    }

    /// An array of each of these lengths. A message says that they are for `what`.
    pub fn all_zeroed(lengths: &[u32], what: &str) -> Result<Vec<Words>, BackendError> {
        lengths.iter().map(|&length| Words::zeroed(length as usize)).collect::<Result<_, _>>().map_err(|_| {
            let bytes = lengths.iter().map(|&length| u64::from(length)).sum::<u64>() * size_of::<u32>() as u64;
            BackendError::Limit(format!("not enough memory for {what}, which takes {} MiB", bytes.div_ceil(1 << 20)))
        })
    }

    /// The words as wider elements.
    pub fn cast_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(self)
    }
}

impl Default for Words {
    /// A stand-in for an array that is out on loan. Unlike any other, it has no spare chunk.
    fn default() -> Words {
        Words { start: NonNull::<Line>::dangling().cast(), length: 0, _memory: Memory::Heap { _lines: Vec::new() } }
    }
}

impl std::ops::Deref for Words {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        // SAFETY: `start` points to `length` initialised words that `self` owns.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }
}

impl std::ops::DerefMut for Words {
    fn deref_mut(&mut self) -> &mut [u32] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }
}

/// Arrays with arbitrary contents that passes borrow in turn.
#[derive(Default)]
pub struct Spares(Vec<Words>);

impl Spares {
    pub fn take(&mut self, length: usize) -> Result<Words, BackendError> {
        match self.0.iter().rposition(|spare| spare.len() == length) {
            Some(place) => Ok(self.0.remove(place)),
            None => Words::zeroed(length),
        }
    }

    pub fn give(&mut self, spare: Words) {
        self.0.push(spare);
    }
}
