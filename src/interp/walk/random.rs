//! Philox for a whole tile, and the sharing of its blocks between draws.

use super::{Walker, ramp};
use crate::interp::code::Apply;
use crate::interp::simd::vectorised;
use crate::interp::tile::{CHUNK, Column, Form, Formula, Frame, Ramp, TILE, Tile};
use crate::ops::function;
use crate::philox::{MULTIPLIERS, ROUNDS, next_key};
use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use smallvec::SmallVec;

/// The blocks that a walker made lately. Four consecutive indices share a block, whether they are
/// drawn by neighbouring rows, by different nodes or in different turns of a loop.
#[derive(Default)]
pub struct Memory {
    stretch: Stretch,
    /// The most recently used is first.
    blocks: SmallVec<[Blocks; REMEMBERED]>,
}

const REMEMBERED: usize = 4;

/// Consecutive words of one stream.
#[derive(Default)]
struct Stretch {
    /// The seed, step, key and part.
    stream: [u32; 4],
    blocks: std::ops::Range<u32>,
    words: Vec<u32>,
}

/// A block for each row of a tile.
struct Blocks {
    rows: usize,
    key: [u32; 2],
    counter: [Column; 4],
    words: [Column; 4],
}

impl Walker {
    /// Sets the results of a `Philox` node, unless its key varies.
    pub(super) fn philox(&mut self, node: &Apply) -> bool {
        let input = |place: usize| &self[node.inputs[place]];
        let (Some(seed), Some(key)) = (input(4).same(), input(5).same()) else { return false };
        let words = blocks(&self.frame, [0, 1, 2, 3].map(input), [seed, key], node.used < 4);
        node.outs.iter().zip(words).for_each(|(&out, column)| self[out] = column);
        true
    }

    /// The result of a `Draw` node, unless its key varies.
    pub(super) fn draw(&mut self, node: &Apply) -> Option<Column> {
        let [seed, step, key, index, part] = [0, 1, 2, 3, 4].map(|place| &self.columns[node.inputs[place].index()]);
        let (frame, seed, key) = (&self.frame, seed.same()?, key.same()?);
        let index = &frame.simplified(index);
        if let (Some(step), Some(part)) = (step.same(), part.same())
            && let Some(words) = self.draws.stretch.words_at(frame, [seed, step, key, part], index)
        {
            return Some(words);
        }
        let counter = [block_numbers(frame, index), Column::word(0), step.clone(), part.clone()];
        let [x, y, z, w] = self.draws.blocks(frame, counter, [seed, key]);
        Some(match index.form() {
            Form::Same(first) => [x, y, z, w][first as usize % 4].clone(),
            Form::Ramp(Ramp { first, stride }) if stride % 4 == 0 => [x, y, z, w][first as usize % 4].clone(),
            _ => frame.apply::<5, 1, ChooseWord>([index, x, y, z, w])[0].clone(),
        })
    }
}

/// The block that each index is in.
fn block_numbers(frame: &Frame, index: &Column) -> Column {
    match index.form() {
        Form::Same(index) => Column::word(index / 4),
        Form::Ramp(ramp) if ramp.stride % 4 == 0 && ramp::bounds(ramp, frame.rows).is_some() => {
            Column::ramp(ramp.first / 4, (ramp.stride as i32 / 4) as u32, frame.rows)
        }
        _ => frame.apply::<2, 1, function::ShrUnsigned>([index, &Column::word(2)])[0].clone(),
    }
}

struct ChooseWord;

impl Formula<5, 1> for ChooseWord {
    #[inline(always)]
    fn of([index, x, y, z, w]: [u32; 5]) -> [u32; 1] {
        let (low, high) = if index & 1 == 0 { (x, z) } else { (y, w) };
        [if index & 2 == 0 { low } else { high }]
    }
}

impl Memory {
    fn blocks(&mut self, frame: &Frame, counter: [Column; 4], key: [u32; 2]) -> &[Column; 4] {
        let is_known = |known: &Blocks| {
            (known.rows, known.key) == (frame.rows, key)
                && known.counter.iter().zip(&counter).rev().all(|(known, asked)| are_equal(frame, known, asked))
        };
        match self.blocks.iter().position(is_known) {
            Some(place) => self.blocks[..=place].rotate_right(1),
            None => {
                self.blocks.truncate(REMEMBERED - 1);
                let words = blocks(frame, counter.each_ref(), key, false);
                let counter = counter.map(|column| frame.detached(column));
                self.blocks.insert(0, Blocks { rows: frame.rows, key, counter, words });
            }
        }
        &self.blocks[0].words
    }
}

fn are_equal(frame: &Frame, left: &Column, right: &Column) -> bool {
    match (left.form(), right.form()) {
        (Form::Same(left), Form::Same(right)) => left == right,
        (Form::Ramp(left), Form::Ramp(right)) => left == right,
        (Form::Stored(left), Form::Stored(right)) => {
            left.as_ptr() == right.as_ptr() || left[..frame.rows] == right[..frame.rows]
        }
        _ => false,
    }
}

impl Stretch {
    /// The stream's words at `index`, if they lie so close together that rows share blocks.
    fn words_at(&mut self, frame: &Frame, stream: [u32; 4], index: &Column) -> Option<Column> {
        let (low, high) = match index.form() {
            Form::Same(_) => return None,
            Form::Ramp(ramp) => ramp::bounds(ramp, frame.rows)?,
            Form::Stored(indices) => frame.bounds(indices),
        };
        if (high - low) as usize > 3 * frame.rows {
            return None;
        }
        let (blocks, mut tile) = (low / 4..high / 4 + 1, Tile::new());
        if let Form::Ramp(Ramp { stride: 1, .. }) = index.form()
            && low % 4 == 0
        {
            consecutive(frame, stream, blocks, &mut tile);
            return Some(tile.into());
        }
        if stream != self.stream || blocks.start < self.blocks.start || blocks.end > self.blocks.end {
            self.words.resize(5 * TILE, 0);
            consecutive(frame, stream, blocks.clone(), &mut self.words);
            (self.stream, self.blocks) = (stream, blocks);
        }
        let start = 4 * self.blocks.start;
        let (words, out) = (&self.words[(low - start) as usize..], &mut tile[..frame.padded()]);
        match index.form() {
            Form::Ramp(Ramp { stride: 1, .. }) => out.copy_from_slice(&words[..out.len()]),
            Form::Ramp(Ramp { stride: 2, .. }) => vectorised!(frame.isa, simd => {
                for (out, both) in out.as_chunks_mut().0.iter_mut().zip(words.as_chunks::<32>().0) {
                    u32x16::from_slice(simd, &both[..16]).unzip_low(u32x16::from_slice(simd, &both[16..])).store_array(out);
                }
            }),
            _ => {
                return Some(
                    frame.look_up(&self.words, &frame.apply::<2, 1, function::Sub>([index, &Column::word(start)])[0]),
                );
            }
        }
        Some(tile.into())
    }
}

/// How many vectors of blocks are in flight, to hide the latency of multiplying.
const CHAINS: usize = 4;

/// The four words of some blocks, each in the low half of a lane as [`crate::philox::round`] has it.
type State<S> = [<S as Simd>::u64s; 4];

const LOW: u64 = 0xffff_ffff;

#[inline(always)]
fn rounds<S: Simd>(mut chains: [State<S>; CHAINS], mut key: [u32; 2]) -> [State<S>; CHAINS] {
    // Written out, so that words which are the same in every row are worked on outside the loop.
    macro_rules! repeat {
        ($($round:literal)*) => {
            const { assert!([$($round),*].len() == ROUNDS) };
            $(
                let _ = $round;
                for [a, b, c, d] in &mut chains {
                    let first = (*a & LOW) * u64::from(MULTIPLIERS[0]);
                    let second = (*c & LOW) * u64::from(MULTIPLIERS[1]);
                    *a = (second >> 32) ^ (*b ^ u64::from(key[0]));
                    *c = (first >> 32) ^ (*d ^ u64::from(key[1]));
                    (*b, *d) = (second, first);
                }
                key = next_key(key);
            )*
            let _ = key;
        };
    }
    repeat!(1 2 3 4 5 6 7 8 9 10);
    chains
}

/// The low halves of `low` and `high`, side by side in each lane.
#[inline(always)]
fn joined<S: Simd>(low: S::u64s, high: S::u64s) -> S::u64s {
    (low & LOW) | (high << 32)
}

/// Writes the words of a stream's `blocks` in order, and perhaps those of a few blocks more.
fn consecutive(frame: &Frame, [seed, step, key, part]: [u32; 4], blocks: std::ops::Range<u32>, words: &mut [u32]) {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, counter: [u32; 4], key: [u32; 2], count: usize, words: &mut [u32]) {
        let lanes = S::u64s::LEN;
        let mut next = [S::u64s::from_fn(simd, |lane| lane as u64) + u64::from(counter[0]); 4];
        for word in 1..4 {
            next[word] = S::u64s::splat(simd, counter[word].into());
        }
        for words in words[..4 * count.next_multiple_of(CHAINS * lanes)].chunks_exact_mut(4 * CHAINS * lanes) {
            let mut chains = [next; CHAINS];
            for chain in &mut chains {
                chain[0] = next[0];
                next[0] += lanes as u64;
            }
            for (place, [a, b, c, d]) in rounds::<S>(chains, key).into_iter().enumerate() {
                let (early, late) = joined::<S>(a, b).interleave(joined::<S>(c, d));
                early.bitcast::<S::u32s>().store_slice(&mut words[4 * lanes * place..][..2 * lanes]);
                late.bitcast::<S::u32s>().store_slice(&mut words[4 * lanes * place + 2 * lanes..][..2 * lanes]);
            }
        }
    }
    vectorised!(frame.isa, simd => kernel(simd, [blocks.start, 0, step, part], [seed, key], blocks.len(), words));
}

/// A block for each row. With `first_two`, the last two words are left out.
fn blocks(frame: &Frame, counter: [&Column; 4], key: [u32; 2], first_two: bool) -> [Column; 4] {
    let only_first_varies = counter[1..].iter().all(|word| word.same().is_some());
    match (only_first_varies, first_two) {
        (true, true) => blocks_of::<1, 2>(frame, counter, key),
        (true, false) => blocks_of::<1, 4>(frame, counter, key),
        (false, _) => blocks_of::<4, 4>(frame, counter, key),
    }
}

/// The first `OUTPUTS` words of the blocks of counters in which only the first `VARYING` words vary.
fn blocks_of<const VARYING: usize, const OUTPUTS: usize>(
    frame: &Frame,
    counter: [&Column; 4],
    key: [u32; 2],
) -> [Column; 4] {
    let stored: [_; VARYING] = std::array::from_fn(|word| frame.stored(counter[word]));
    let mut tiles: [Tile; OUTPUTS] = std::array::from_fn(|_| Tile::new());
    let inputs = stored.each_ref().map(|words| &words[..frame.padded()]);
    let outputs = tiles.each_mut().map(|words| &mut words[..frame.padded()]);
    let same = counter.map(|word| word.at(0));
    vectorised!(frame.isa, simd => block_kernel(simd, inputs, same, key, outputs));
    let mut tiles = tiles.into_iter();
    std::array::from_fn(|_| tiles.next().map(Column::from).unwrap_or_default())
}

/// Even and odd rows make separate chains, so no word ever moves between lanes.
#[inline(always)]
fn block_kernel<S: Simd, const VARYING: usize, const OUTPUTS: usize>(
    simd: S,
    inputs: [&[u32]; VARYING],
    same: [u32; 4],
    key: [u32; 2],
    mut outputs: [&mut [u32]; OUTPUTS],
) {
    let lanes = S::u32s::LEN;
    let mut counter = [S::u64s::splat(simd, 0); 4];
    for word in VARYING..4 {
        counter[word] = S::u64s::splat(simd, same[word].into());
    }
    // Within a chunk every index is a constant. A bounds check would split the chains apart.
    for chunk in 0..inputs[0].len() / CHUNK {
        let inputs = inputs.map(|words| &words.as_chunks::<CHUNK>().0[chunk]);
        let outputs = outputs.each_mut().map(|words| &mut words.as_chunks_mut::<CHUNK>().0[chunk]);
        for group in 0..CHUNK / (CHAINS / 2 * lanes) {
            let start = |pair: usize| (group * CHAINS / 2 + pair) * lanes;
            let mut chains = [counter; CHAINS];
            for pair in 0..CHAINS / 2 {
                for word in 0..VARYING {
                    let both: S::u64s = S::u32s::from_slice(simd, &inputs[word][start(pair)..][..lanes]).bitcast();
                    (chains[2 * pair][word], chains[2 * pair + 1][word]) = (both, both >> 32);
                }
            }
            let chains = rounds::<S>(chains, key);
            for pair in 0..CHAINS / 2 {
                for word in 0..OUTPUTS {
                    let both = joined::<S>(chains[2 * pair][word], chains[2 * pair + 1][word]);
                    both.bitcast::<S::u32s>().store_slice(&mut outputs[word][start(pair)..][..lanes]);
                }
            }
        }
    }
}
