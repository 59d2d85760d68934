//! Philox blocks for a tile of rows.

use crate::interp::prefetch::Prefetcher;
use crate::interp::simd::vectorised;
use crate::interp::tile::{CHUNK, Column, Frame, Tile};
use crate::philox::{MULTIPLIERS, ROUNDS, next_key, uniform};
use fearless_simd::prelude::*;
use std::ops::Range;

/// A way to hold one word of each of several blocks.
///
/// Words 0 and 2 of a block are in the lanes' own order. Words 1 and 3 are in the order in which
/// [`Lanes::multiply`] gives high words, and the two orders change places with each round.
trait Lanes: Copy {
    type Word: Copy;
    /// How many blocks a `Word` serves.
    const BLOCKS: usize;
    /// How many groups of that many are in flight, to hide the latency of multiplying.
    const CHAINS: usize;

    fn splat(self, word: u32) -> Self::Word;
    fn load(self, words: &[u32]) -> Self::Word;
    fn store(self, word: Self::Word, words: &mut [u32]);
    /// Numbers from `first`, placed so that [`Lanes::store_blocks`] writes their blocks in order.
    fn numbered(self, first: u32) -> Self::Word;
    fn store_blocks(self, blocks: [Self::Word; 4], words: &mut [u32]);
    fn xor(self, left: Self::Word, right: Self::Word) -> Self::Word;
    /// The high and the low word of the product.
    fn multiply(self, word: Self::Word, factor: u32) -> [Self::Word; 2];

    /// Changes from either order to the other.
    #[inline(always)]
    fn reordered(self, word: Self::Word) -> Self::Word {
        word
    }
}

const MOST_CHAINS: usize = 4;

/// Each word is the low half of a 64-bit lane, as [`crate::philox::round`] has it. Even and odd rows
/// have a vector each, so no word ever moves between lanes.
#[derive(Clone, Copy)]
struct Wide<S>(S);

const LOW: u64 = 0xffff_ffff;

impl<S: Simd> Wide<S> {
    /// The low halves of `low` and `high`, side by side in each lane.
    #[inline(always)]
    fn joined(low: S::u64s, high: S::u64s) -> S::u64s {
        (low & LOW) | (high << 32)
    }
}

impl<S: Simd> Lanes for Wide<S> {
    type Word = [S::u64s; 2];
    const BLOCKS: usize = S::u32s::LEN;
    const CHAINS: usize = 2;

    #[inline(always)]
    fn splat(self, word: u32) -> Self::Word {
        [S::u64s::splat(self.0, word.into()); 2]
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> Self::Word {
        let both: S::u64s = S::u32s::from_slice(self.0, words).bitcast();
        [both, both >> 32]
    }

    #[inline(always)]
    fn store(self, [even, odd]: Self::Word, words: &mut [u32]) {
        Self::joined(even, odd).bitcast::<S::u32s>().store_slice(words);
    }

    #[inline(always)]
    fn numbered(self, first: u32) -> Self::Word {
        let early = S::u64s::from_fn(self.0, |lane| lane as u64) + u64::from(first);
        [early, early + S::u64s::LEN as u64]
    }

    #[inline(always)]
    fn store_blocks(self, [a, b, c, d]: [Self::Word; 4], words: &mut [u32]) {
        for half in 0..2 {
            let (early, late) = Self::joined(a[half], b[half]).interleave(Self::joined(c[half], d[half]));
            early.bitcast::<S::u32s>().store_slice(&mut words[2 * half * Self::BLOCKS..][..Self::BLOCKS]);
            late.bitcast::<S::u32s>().store_slice(&mut words[(2 * half + 1) * Self::BLOCKS..][..Self::BLOCKS]);
        }
    }

    #[inline(always)]
    fn xor(self, left: Self::Word, right: Self::Word) -> Self::Word {
        [left[0] ^ right[0], left[1] ^ right[1]]
    }

    #[inline(always)]
    fn multiply(self, [even, odd]: Self::Word, factor: u32) -> [Self::Word; 2] {
        let products = [(even & LOW) * u64::from(factor), (odd & LOW) * u64::from(factor)];
        [[products[0] >> 32, products[1] >> 32], products]
    }
}

#[cfg(target_arch = "x86_64")]
mod packed {
    use super::*;
    use crate::interp::avx2::{high_products, swap_middles, transpose_halves};
    use fearless_simd::{Avx2, u32x8};

    /// Words fill their vectors, which takes an eighth fewer instructions than [`Wide`], and half the registers.
    impl Lanes for Avx2 {
        type Word = u32x8<Avx2>;
        const BLOCKS: usize = 8;
        const CHAINS: usize = 4;

        #[inline(always)]
        fn splat(self, word: u32) -> Self::Word {
            u32x8::splat(self, word)
        }

        #[inline(always)]
        fn load(self, words: &[u32]) -> Self::Word {
            u32x8::from_slice(self, words)
        }

        #[inline(always)]
        fn store(self, word: Self::Word, words: &mut [u32]) {
            word.store_slice(words);
        }

        #[inline(always)]
        fn numbered(self, first: u32) -> Self::Word {
            u32x8::load_array(self, [0, 2, 4, 6, 1, 3, 5, 7]) + first
        }

        #[inline(always)]
        fn store_blocks(self, blocks: [Self::Word; 4], words: &mut [u32]) {
            let pairs = transpose_halves(self, blocks);
            for place in 0..4 {
                pairs[place].store_slice(&mut words[8 * place..][..8]);
            }
        }

        #[inline(always)]
        fn xor(self, left: Self::Word, right: Self::Word) -> Self::Word {
            left ^ right
        }

        #[inline(always)]
        fn multiply(self, word: Self::Word, factor: u32) -> [Self::Word; 2] {
            [high_products(self, word, factor), word * factor]
        }

        #[inline(always)]
        fn reordered(self, word: Self::Word) -> Self::Word {
            swap_middles(self, word)
        }
    }
}

/// As `vectorised!`, with `$lanes` as the level's best [`Lanes`].
macro_rules! with_lanes {
    ($isa:expr, $lanes:ident => $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            crate::interp::simd::Isa::Avx2(token) => vectorised!(@run token, $lanes, $body),
            isa => vectorised!(isa, simd => {
                let $lanes = Wide(simd);
                $body
            }),
        }
    };
}

/// Turns the first [`Lanes::CHAINS`] groups of counters into their blocks.
#[inline(always)]
fn rounds<L: Lanes>(lanes: L, chains: &mut [[L::Word; 4]; MOST_CHAINS], mut key: [u32; 2]) {
    // Written out, so that words which are the same in every row are worked on outside the loop.
    macro_rules! repeat {
        ($($round:literal)*) => {
            const { assert!([$($round),*].len() == ROUNDS) };
            $(
                let _ = $round;
                for [a, b, c, d] in &mut chains[..L::CHAINS] {
                    let (first, second) = (lanes.multiply(*a, MULTIPLIERS[0]), lanes.multiply(*c, MULTIPLIERS[1]));
                    *a = lanes.xor(second[0], lanes.xor(*b, lanes.splat(key[0])));
                    *c = lanes.xor(first[0], lanes.xor(*d, lanes.splat(key[1])));
                    (*b, *d) = (second[1], first[1]);
                }
                key = next_key(key);
            )*
            let _ = key;
        };
    }
    repeat!(1 2 3 4 5 6 7 8 9 10);
}

/// Writes the words of a stream's `blocks` in order, and perhaps those of a few blocks more.
/// With `UNIFORM`, it writes the uniform of each.
pub fn consecutive<const UNIFORM: bool>(
    frame: &Frame,
    prefetcher: &Prefetcher,
    [seed, step, key, part]: [u32; 4],
    blocks: Range<u32>,
    words: &mut [u32],
) {
    #[inline(always)]
    fn kernel<L: Lanes, const UNIFORM: bool>(
        lanes: L,
        prefetcher: &Prefetcher,
        [mut next, step, part]: [u32; 3],
        key: [u32; 2],
        count: usize,
        words: &mut [u32],
    ) {
        let group = L::CHAINS * L::BLOCKS;
        for words in words[..4 * count.next_multiple_of(group)].chunks_exact_mut(4 * group) {
            prefetcher.advance();
            let mut chains = [[lanes.splat(0), lanes.splat(0), lanes.splat(step), lanes.splat(part)]; MOST_CHAINS];
            for chain in &mut chains[..L::CHAINS] {
                chain[0] = lanes.numbered(next);
                next += L::BLOCKS as u32;
            }
            rounds(lanes, &mut chains, key);
            for chain in 0..L::CHAINS {
                lanes.store_blocks(chains[chain], &mut words[4 * L::BLOCKS * chain..][..4 * L::BLOCKS]);
            }
            if UNIFORM {
                for word in words {
                    *word = uniform(*word).to_bits();
                }
            }
        }
    }
    with_lanes!(frame.isa, lanes => kernel::<_, UNIFORM>(lanes, prefetcher, [blocks.start, step, part], [seed, key], blocks.len(), words));
}

/// A block for each row. With `first_two`, the last two words are left out.
pub fn blocks(
    frame: &Frame,
    prefetcher: &Prefetcher,
    counter: [&Column; 4],
    key: [u32; 2],
    first_two: bool,
) -> [Column; 4] {
    let only_first_varies = counter[1..].iter().all(|word| word.same().is_some());
    match (only_first_varies, first_two) {
        (true, true) => blocks_of::<1, 2>(frame, prefetcher, counter, key),
        (true, false) => blocks_of::<1, 4>(frame, prefetcher, counter, key),
        (false, _) => blocks_of::<4, 4>(frame, prefetcher, counter, key),
    }
}

/// The first `OUTPUTS` words of the blocks of counters in which only the first `VARYING` words vary.
fn blocks_of<const VARYING: usize, const OUTPUTS: usize>(
    frame: &Frame,
    prefetcher: &Prefetcher,
    counter: [&Column; 4],
    key: [u32; 2],
) -> [Column; 4] {
    let stored: [_; VARYING] = std::array::from_fn(|word| frame.stored(counter[word]));
    let mut tiles: [Tile; OUTPUTS] = std::array::from_fn(|_| Tile::new());
    let inputs = stored.each_ref().map(|words| &words[..frame.padded()]);
    let outputs = tiles.each_mut().map(|words| &mut words[..frame.padded()]);
    let same = counter.map(|word| word.at(0));
    with_lanes!(frame.isa, lanes => block_kernel(lanes, prefetcher, inputs, same, key, outputs));
    let mut tiles = tiles.into_iter();
    std::array::from_fn(|_| tiles.next().map(Column::from).unwrap_or_default())
}

#[inline(always)]
fn block_kernel<L: Lanes, const VARYING: usize, const OUTPUTS: usize>(
    lanes: L,
    prefetcher: &Prefetcher,
    inputs: [&[u32]; VARYING],
    same: [u32; 4],
    key: [u32; 2],
    mut outputs: [&mut [u32]; OUTPUTS],
) {
    let counter = [lanes.splat(same[0]), lanes.splat(same[1]), lanes.splat(same[2]), lanes.splat(same[3])];
    // Within a chunk every index is a constant. A bounds check would split the chains apart.
    for chunk in 0..inputs[0].len() / CHUNK {
        prefetcher.advance();
        let inputs = inputs.map(|words| &words.as_chunks::<CHUNK>().0[chunk]);
        let outputs = outputs.each_mut().map(|words| &mut words.as_chunks_mut::<CHUNK>().0[chunk]);
        for group in 0..CHUNK / (L::CHAINS * L::BLOCKS) {
            let start = |chain: usize| (group * L::CHAINS + chain) * L::BLOCKS;
            let mut chains = [counter; MOST_CHAINS];
            for chain in 0..L::CHAINS {
                for word in 0..VARYING {
                    let loaded = lanes.load(&inputs[word][start(chain)..][..L::BLOCKS]);
                    chains[chain][word] = if word % 2 == 0 { loaded } else { lanes.reordered(loaded) };
                }
            }
            rounds(lanes, &mut chains, key);
            for chain in 0..L::CHAINS {
                for word in 0..OUTPUTS {
                    let result = if word % 2 == 0 { chains[chain][word] } else { lanes.reordered(chains[chain][word]) };
                    lanes.store(result, &mut outputs[word][start(chain)..][..L::BLOCKS]);
                }
            }
        }
    }
}
