//! Prefix sums of floating numbers, each exact and then rounded once.

use super::exact::ExactSum;
use super::join;
use super::tile_sum::{sum_doubles, sum_floats};
use crate::backend::BackendError;
use crate::interp::simd::Isa;
use crate::interp::threads::Threads;
use crate::interp::tile::{CHUNK, TILE};
use crate::ir::Number;

/// Writes, for each term, the sum of those before it. There is a slice for each word of `number`.
pub fn running_sum(
    threads: &Threads,
    isa: Isa,
    number: Number,
    terms: &[&[u32]],
    sums: Vec<&mut [u32]>,
) -> Result<(), BackendError> {
    let (rows, length) = (terms[0].len(), threads.part_length(terms[0].len()).next_multiple_of(CHUNK));
    let mut sums: Vec<_> = sums.into_iter().map(|plane| plane.chunks_mut(length)).collect();
    let part = |start: usize| Part {
        terms: terms.iter().map(|plane| &plane[start..rows.min(start + length)]).collect(),
        sums: sums.iter_mut().filter_map(Iterator::next).collect(),
        total: ExactSum::default(),
    };
    let mut parts: Vec<Part> = (0..rows).step_by(length).map(part).collect();
    if let [earlier @ .., _] = &mut parts[..]
        && !earlier.is_empty()
    {
        threads.share(earlier, |part| part.add_up(isa))?;
        let mut before = ExactSum::default();
        for part in &mut parts {
            let own = std::mem::replace(&mut part.total, before.clone());
            before.absorb(own);
        }
    }
    threads.share(&mut parts, |part| part.write(number))
}

/// One thread's rows. All but the last are whole chunks.
struct Part<'a> {
    terms: Vec<&'a [u32]>,
    sums: Vec<&'a mut [u32]>,
    /// First the sum of its own terms, then that of all the parts before it.
    total: ExactSum,
}

impl Part<'_> {
    fn add_up(&mut self, isa: Isa) {
        let mut add = |part| self.total.add(part);
        match self.terms[..] {
            [low, high] => {
                low.chunks(TILE).zip(high.chunks(TILE)).for_each(|(low, high)| sum_doubles(isa, low, high, &mut add))
            }
            _ => self.terms[0].chunks(TILE).for_each(|words| sum_floats(isa, words, &mut add)),
        }
    }

    fn write(&mut self, number: Number) {
        let total = std::mem::take(&mut self.total);
        match (&self.terms[..], &mut self.sums[..]) {
            ([low, high], [low_sums, high_sums]) => {
                let terms = low.iter().zip(*high).map(|(&low, &high)| f64::from_bits(join(low, high)));
                let places = low_sums.iter_mut().zip(&mut **high_sums);
                total.run(Number::Double, terms.zip(places), |(low, high), words| [*low, *high] = words);
            }
            (terms, sums) => {
                let rows = terms[0].iter().map(|&word| f64::from(f32::from_bits(word))).zip(&mut *sums[0]);
                total.run(number, rows, |sum, [word, _]| *sum = word);
            }
        }
    }
}
