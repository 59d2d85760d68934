//! Prefix sums.

use super::split;
use crate::backend::BackendError;
use crate::interp::threads::Threads;

/// Writes, for each word of `input`, the 64-bit sum of the words before it.
pub fn scan(threads: &Threads, input: &[u32], low: &mut [u32], high: Option<&mut [u32]>) -> Result<(), BackendError> {
    let length = threads.part_length(input.len());
    let mut highs = high.map(|high| high.chunks_mut(length));
    let part = |(input, low)| Part { input, low, high: highs.as_mut().and_then(Iterator::next), sum: 0 };
    let mut parts: Vec<Part> = input.chunks(length).zip(low.chunks_mut(length)).map(part).collect();
    if parts.len() > 1 {
        threads.share(&mut parts, |part| part.sum = part.input.iter().map(|&word| u64::from(word)).sum())?;
        parts.iter_mut().fold(0, |before, part| before + std::mem::replace(&mut part.sum, before));
    }
    threads.share(&mut parts, Part::write)
}

/// One thread's rows.
struct Part<'a> {
    input: &'a [u32],
    low: &'a mut [u32],
    high: Option<&'a mut [u32]>,
    /// First the sum of its own words, then that of all the parts before it.
    sum: u64,
}

impl Part<'_> {
    fn write(&mut self) {
        let (mut sum, rows) = (self.sum, self.low.iter_mut().zip(self.input));
        match &mut self.high {
            Some(high) => {
                for ((low, &word), high) in rows.zip(high.iter_mut()) {
                    [*low, *high] = split(sum);
                    sum += u64::from(word);
                }
            }
            None => {
                for (low, &word) in rows {
                    *low = sum as u32;
                    sum += u64::from(word);
                }
            }
        }
    }
}
