//! Draws for a whole tile, and the sharing of Philox blocks between them.

use super::philox::{blocks, consecutive};
use super::{Walker, ramp};
use crate::interp::code::Apply;
use crate::interp::prefetch::Prefetcher;
use crate::interp::simd::vectorised;
use crate::interp::tile::{Column, Form, Formula, Frame, Ramp, TILE, Tile};
use crate::ops::function;
use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use smallvec::SmallVec;

/// The blocks that a walker made lately. Four consecutive indices share a block, whether they are
/// drawn by neighbouring rows, by different nodes or in different turns of a loop.
#[derive(Default)]
pub struct Memory {
    stretch: Stretch,
    /// The most recently used is first.
    blocks: SmallVec<Blocks, REMEMBERED>,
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
        let words = blocks(&self.frame, &self.prefetcher, [0, 1, 2, 3].map(input), [seed, key], node.used < 4);
        node.outs.iter().zip(words).for_each(|(&out, column)| self[out] = column);
        true
    }

    /// The result of a `Draw` node, or its `Uniform`, unless its key varies.
    pub(super) fn draw(&mut self, node: &Apply, as_uniform: bool) -> Option<Column> {
        let input = |place: usize| &self.columns[node.inputs[place].index()];
        let (frame, seed, step, key, part) = (&self.frame, input(0).same()?, input(1), input(2).same()?, input(4));
        let index = &frame.simplified(input(3));
        let finish = |words: Column| match as_uniform {
            true => frame.apply::<1, 1, function::Uniform>([&words])[0].clone(),
            false => words,
        };
        if let (Some(step), Some(part)) = (step.same(), part.same()) {
            let stream = [seed, step, key, part];
            if let Some(words) = whole_blocks(frame, &self.prefetcher, stream, index, as_uniform) {
                return Some(words);
            }
            if let Some(words) = self.draws.stretch.words_at(frame, &self.prefetcher, stream, index) {
                return Some(finish(words));
            }
        }
        let counter = [block_numbers(frame, index), Column::word(0), step.clone(), part.clone()];
        let [x, y, z, w] = self.draws.blocks(frame, &self.prefetcher, counter, [seed, key]);
        Some(finish(match index.form() {
            Form::Same(first) => [x, y, z, w][first as usize % 4].clone(),
            Form::Ramp(Ramp { first, stride }) if stride % 4 == 0 => [x, y, z, w][first as usize % 4].clone(),
            _ => frame.apply::<5, 1, ChooseWord>([index, x, y, z, w])[0].clone(),
        }))
    }
}

/// A stream's words at `index`, if those are consecutive from the start of a block.
fn whole_blocks(
    frame: &Frame,
    prefetcher: &Prefetcher,
    stream: [u32; 4],
    index: &Column,
    as_uniform: bool,
) -> Option<Column> {
    let Form::Ramp(ramp @ Ramp { stride: 1, .. }) = index.form() else { return None };
    let (low, high) = ramp::bounds(ramp, frame.rows).filter(|(low, _)| low % 4 == 0)?;
    let (write, mut tile) = (if as_uniform { consecutive::<true> } else { consecutive::<false> }, Tile::new());
    write(frame, prefetcher, stream, low / 4..high / 4 + 1, &mut tile);
    Some(tile.into())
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
    fn blocks(&mut self, frame: &Frame, prefetcher: &Prefetcher, counter: [Column; 4], key: [u32; 2]) -> &[Column; 4] {
        let is_known = |known: &Blocks| {
            (known.rows, known.key) == (frame.rows, key)
                && known.counter.iter().zip(&counter).rev().all(|(known, asked)| are_equal(frame, known, asked))
        };
        match self.blocks.iter().position(is_known) {
            Some(place) => self.blocks[..=place].rotate_right(1),
            None => {
                self.blocks.truncate(REMEMBERED - 1);
                let words = blocks(frame, prefetcher, counter.each_ref(), key, false);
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
    fn words_at(&mut self, frame: &Frame, prefetcher: &Prefetcher, stream: [u32; 4], index: &Column) -> Option<Column> {
        let (low, high) = match index.form() {
            Form::Same(_) => return None,
            Form::Ramp(ramp) => ramp::bounds(ramp, frame.rows)?,
            Form::Stored(indices) => frame.bounds(indices),
        };
        if (high - low) as usize > 3 * frame.rows {
            return None;
        }
        let (blocks, mut tile) = (low / 4..high / 4 + 1, Tile::new());
        if stream != self.stream || blocks.start < self.blocks.start || blocks.end > self.blocks.end {
            self.words.resize(5 * TILE, 0);
            consecutive::<false>(frame, prefetcher, stream, blocks.clone(), &mut self.words);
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
