//! Philox, and draws that share its blocks.

use super::Lowerer;
use super::integers::products;
use crate::interp::jit::graph::Code::*;
use crate::interp::jit::graph::Wide;
use crate::ir::Value;
use crate::philox::{KEY_INCREMENTS, MULTIPLIERS, ROUNDS};

/// How many words a block has.
const BLOCK: usize = 4;

/// Takes the counter and the key. Only as many copies run in lockstep as have room in the registers.
pub fn philox<'b>(arguments: &[Wide<'b>]) -> [Wide<'b>; BLOCK] {
    let builder = arguments[0].builder;
    let abreast = (usize::from(builder.target.registers()) / 7).min(builder.copies);
    let batch = |start: usize| {
        let source = |copy: usize| (start + copy % abreast).min(builder.copies - 1);
        let [a, b, c, d, low, high] = std::array::from_fn(|place| arguments[place].rearranged(source));
        rounds([a, b, c, d], [low, high], abreast)
    };
    let batches: Vec<_> = (0..builder.copies).step_by(abreast).map(batch).collect();
    std::array::from_fn(|word| builder.join(|copy| batches[copy / abreast][word]))
}

/// `abreast` is how many of the copies differ.
fn rounds<'b>(mut state: [Wide<'b>; BLOCK], key: [Wide<'b>; 2], abreast: usize) -> [Wide<'b>; BLOCK] {
    let builder = key[0].builder;
    let keys = (0..ROUNDS as u32).map(|round| [0, 1].map(|n| key[n] + KEY_INCREMENTS[n].wrapping_mul(round)));
    if !builder.target.has(MulEven) {
        for key in keys {
            let [first, second] = [0, 1].map(|n| products(state[2 * n], builder.word(MULTIPLIERS[n])));
            let word = |unzip, halves: [Wide<'b>; 2]| halves[0].with(unzip, halves[1]);
            let mixed = |product, n: usize| word(Odds, product) ^ (state[2 * n + 1] ^ key[n]);
            state = [mixed(second, 0), word(Evens, second), mixed(first, 1), word(Evens, first)];
        }
        return state;
    }
    if abreast >= 4 || !builder.target.has(Logic(0)) {
        // The high words come with the middle lanes of each quad exchanged. They are left so: two words of the state
        // are always in one order, and two in the other. This takes half the registers, but each round is a longer wait.
        let exchanged = |word: Wide<'b>, is: bool| if is && !word.is_uniform() { word.map(SwapMiddles) } else { word };
        state = std::array::from_fn(|word| exchanged(state[word], word % 2 == 1));
        for (round, key) in keys.enumerate() {
            let high = |n: usize| {
                let word = state[2 * n];
                word.with(MulEven, MULTIPLIERS[n]).with(Odds, word.map(OddToEven).with(MulEven, MULTIPLIERS[n]))
            };
            let mixed = |n: usize| high(1 - n) ^ (state[2 * n + 1] ^ exchanged(key[n], round % 2 == 0));
            state = [mixed(0), state[2] * MULTIPLIERS[1], mixed(1), state[0] * MULTIPLIERS[0]];
        }
        return std::array::from_fn(|word| exchanged(state[word], word % 2 == 1));
    }
    // Each word is held in an even lane, beside a lane that means nothing. That is how the multiplier takes it.
    let spread = |word: Wide<'b>, zip| if word.is_uniform() { word } else { word.with(zip, word) };
    let mut halves = [ZipLow, ZipHigh].map(|zip| (state.map(|word| spread(word, zip)), zip));
    for key in keys {
        for (state, zip) in &mut halves {
            let [first, second] = [0, 1].map(|n| state[2 * n].with(MulEven, MULTIPLIERS[n]));
            let mixed =
                |product: Wide<'b>, n: usize| product.map(OddToEven) ^ (state[2 * n + 1] ^ spread(key[n], *zip));
            *state = [mixed(second, 0), second, mixed(first, 1), first];
        }
    }
    std::array::from_fn(|word| halves[0].0[word].with(Evens, halves[1].0[word]))
}

impl<'b> Lowerer<'_, 'b> {
    /// Takes the values of a `Draw`'s arguments, and their words.
    pub(super) fn draw(&mut self, values: &[Value], words: &[Wide<'b>]) -> Wide<'b> {
        let (builder, index) = (self.builder, words[3]);
        let is_one_stream_a_row = [0, 1, 2, 4].iter().all(|&place| words[place].outlasts_turn());
        if is_one_stream_a_row
            && !index.outlasts_turn()
            && builder.is_directly_in_loop()
            && values.iter().any(|&value| self.varies(value))
        {
            return draw_remembering(words);
        }
        let is_one_stream = [0, 1, 2, 4].iter().all(|&place| !self.varies(values[place]));
        if !is_one_stream || !self.varies(values[3]) || self.own_row.is_none() || index.low_zeros() > 0 {
            return draw_each(words);
        }
        self.interface.prefers_copies = BLOCK;
        let first = index.rearranged(|_| 0).map(First);
        if builder.copies < BLOCK {
            return draw_each(words);
        }
        if self.own_row == Some(values[3]) {
            return draw_consecutive(words, first);
        }
        // Indices such as a table's ids are often consecutive too, but that shows only as the kernel runs.
        let is_stray = !index.equals((first & !3) + builder.places()) & self.active;
        let strays = builder.anywhere(is_stray);
        let apart = builder.if_any(strays, || draw_each(words));
        let together = builder.if_any(!strays, || draw_consecutive(words, first));
        strays.choose(apart, together)
    }
}

/// Makes a block for each row. Draws whose indices are known to lie in the same block share it.
fn draw_each<'b>(words: &[Wide<'b>]) -> Wide<'b> {
    let (&[seed, step, key, index, part], zero) = (words, words[0].builder.word(0)) else {
        unreachable!("five arguments")
    };
    let (mut rounded, mut low) = (index, index);
    if let Some([base, offset]) = index.parts(Add)
        && let Some(offset) = offset.as_word()
    {
        let apart = (1 << base.low_zeros().min(2)) - 1;
        (rounded, low) = (base + (offset & !apart), if apart == 3 { zero + offset } else { index });
    }
    word_of_block(philox(&[rounded >> 2, zero, step, part, seed, key]), low)
}

/// For a loop that goes through a stream. Each row keeps its block, which is likely to serve four turns.
fn draw_remembering<'b>(words: &[Wide<'b>]) -> Wide<'b> {
    let (builder, block) = (words[0].builder, words[3] >> 2);
    // No block has this number, so the first turn makes one.
    let [known, kept @ ..] = [u32::MAX; 1 + BLOCK].map(|word| builder.carry(builder.word(word), true));
    let is_new = !block.equals(known);
    let made = builder.if_any(is_new, || philox(&[block, builder.word(0), words[1], words[4], words[0], words[2]]));
    let next: [Wide; BLOCK] = std::array::from_fn(|word| is_new.choose(made[word], kept[word]));
    builder.hand_on(known, block);
    kept.into_iter().zip(next).for_each(|(current, next)| builder.hand_on(current, next));
    word_of_block(next, words[3])
}

/// The word that the lowest two bits of `low` name.
fn word_of_block<'b>([x, y, z, w]: [Wide<'b>; BLOCK], low: Wide<'b>) -> Wide<'b> {
    let is_odd = (low & 1).is_not_zero();
    (low & 2).is_not_zero().choose(is_odd.choose(w, z), is_odd.choose(y, x))
}

/// For indices that go up by one from `first`, which starts a block. One vector of blocks serves four copies.
fn draw_consecutive<'b>(words: &[Wide<'b>], first: Wide<'b>) -> Wide<'b> {
    let (builder, lanes) = (first.builder, first.builder.target.lanes());
    // With the blocks in this order, transposing each quad of the four words puts the rows in theirs.
    let blocks = builder.constant(|copy, lane| (copy / BLOCK * lanes + lane % 4 * (lanes / 4) + lane / 4) as u32);
    let [x, y, z, w] = rounds(
        [(first >> 2) + blocks, builder.word(0), words[1], words[4]],
        [words[0], words[2]],
        builder.copies / BLOCK,
    );
    let quarter = |outer, inner| x.with(inner, y).with(outer, z.with(inner, w));
    let quarters = [quarter(Evens, Evens), quarter(Evens, Odds), quarter(Odds, Evens), quarter(Odds, Odds)];
    builder.join(|copy| quarters[copy % BLOCK])
}
