//! A stable, parallel radix sort of row numbers.

use crate::backend::BackendError;
use crate::interp::memory::Words;
use crate::interp::threads::Threads;
use std::slice::IterMut;

/// Up to this many rows, comparing is quicker than counting.
const FEW_ROWS: usize = 256;
const MOST_DIGIT_BITS: u32 = 11;

/// Writes to `order` the rows below `rows`, sorted by `keys`, the most significant first.
///
/// All the arrays have one length. `keys` and `spares` are left with arbitrary words.
pub fn order(
    threads: &Threads,
    rows: usize,
    keys: &mut [Words],
    order: &mut Words,
    spares: &mut [Words; 2],
) -> Result<(), BackendError> {
    order[..rows].iter_mut().zip(0..).for_each(|(place, row)| *place = row);
    if rows <= FEW_ROWS {
        order[..rows].sort_by_key(|&row| [keys.first(), keys.last()].map(|key| key.map(|key| key[row as usize])));
        return Ok(());
    }
    let length = threads.part_length(rows);
    for (done, key) in keys.iter_mut().rev().enumerate() {
        if done > 0 {
            let mut parts: Vec<_> = spares[0][..rows].chunks_mut(length).zip(order.chunks(length)).collect();
            threads.share(&mut parts, |(moved, order)| {
                moved.iter_mut().zip(*order).for_each(|(moved, &row)| *moved = key[row as usize]);
            })?;
            std::mem::swap(key, &mut spares[0]);
        }
        for digit in digits(&key[..rows]) {
            let [sorted_key, sorted_order] = spares;
            sort_by_digit(threads, digit, [&key[..rows], &order[..rows]], [sorted_key, sorted_order])?;
            std::mem::swap(key, sorted_key);
            std::mem::swap(order, sorted_order);
        }
    }
    Ok(())
}

/// Some consecutive bits of a key.
#[derive(Clone, Copy)]
struct Digit {
    shift: u32,
    bits: u32,
}

impl Digit {
    #[inline]
    fn of(self, key: u32) -> usize {
        (key >> self.shift) as usize & ((1 << self.bits) - 1)
    }
}

/// As few digits as cover the bits in which the keys differ, the least significant first.
fn digits(keys: &[u32]) -> Vec<Digit> {
    let differing = keys.iter().fold(0, |differing, key| differing | (key ^ keys[0]));
    if differing == 0 {
        return Vec::new();
    }
    let (lowest, end) = (differing.trailing_zeros(), u32::BITS - differing.leading_zeros());
    let bits = (end - lowest).div_ceil((end - lowest).div_ceil(MOST_DIGIT_BITS));
    (lowest..end).step_by(bits as usize).map(|shift| Digit { shift, bits }).collect()
}

/// One thread's rows, and for each value of the digit, the places that they go to.
struct Part<'a> {
    keys: &'a [u32],
    order: &'a [u32],
    counts: Vec<u32>,
    places: Vec<std::iter::Zip<IterMut<'a, u32>, IterMut<'a, u32>>>,
}

fn sort_by_digit(
    threads: &Threads,
    digit: Digit,
    [keys, order]: [&[u32]; 2],
    mut sorted: [&mut [u32]; 2],
) -> Result<(), BackendError> {
    let length = threads.part_length(keys.len());
    let part = |(keys, order)| Part { keys, order, counts: vec![0; 1 << digit.bits], places: Vec::new() };
    let mut parts: Vec<Part> = keys.chunks(length).zip(order.chunks(length)).map(part).collect();
    threads.share(&mut parts, |part| part.keys.iter().for_each(|&key| part.counts[digit.of(key)] += 1))?;
    for value in 0..1 << digit.bits {
        for part in &mut parts {
            let count = part.counts[value] as usize;
            let [keys, order] = sorted.each_mut().map(|rest| rest.split_off_mut(..count).unwrap_or_default());
            part.places.push(keys.iter_mut().zip(order));
        }
    }
    threads.share(&mut parts, |part| {
        for (&key, &row) in part.keys.iter().zip(part.order) {
            if let Some((key_place, row_place)) = part.places[digit.of(key)].next() {
                (*key_place, *row_place) = (key, row);
            }
        }
    })
}
