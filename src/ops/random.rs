//! Generators of random words, other than Philox itself.

use super::function;
use super::word::{Bits, Machine};

/// Word `index` of the Philox stream that the other four arguments name.
#[inline(always)]
pub fn draw<M: Machine>([seed, step, key, index, part]: [Bits<M>; 5]) -> Bits<M> {
    let [x, y, z, w] = M::call(function::Philox, &[index >> 2, M::constant(0), step, part, seed, key]);
    let odd = index & 1;
    (index & 2).select(odd.select(w, z), odd.select(y, x))
}

/// With all the key's words, this makes the extra word of Threefry's key schedule.
const THREEFRY_PARITY: u32 = 0x1bd1_1bda;

/// Runs `$body` for each of Threefry's five groups of four rounds. A loop this large might not be
/// unrolled, and then the loop over rows around it would not vectorise.
macro_rules! for_each_group {
    (|$group:ident| $body:block) => { for_each_group!($group $body 0 1 2 3 4) };
    ($group:ident $body:block $($value:literal)*) => {$({
        let $group: usize = $value;
        $body
    })*};
}

/// Threefry2x32-20 (Salmon, Moraes, Dror and Shaw, 2011).
#[inline(always)]
pub fn threefry2x32<M: Machine>(counter: [Bits<M>; 2], key: [Bits<M>; 2]) -> [Bits<M>; 2] {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let schedule = [key[0], key[1], key[0] ^ key[1] ^ THREEFRY_PARITY];
    let (mut a, mut b) = (counter[0] + key[0], counter[1] + key[1]);
    for_each_group!(|group| {
        for rotation in ROTATIONS[group % 2] {
            (a, b) = mix(a, b, rotation);
        }
        a = a + schedule[(group + 1) % 3];
        b = b + schedule[(group + 2) % 3] + (group as u32 + 1);
    });
    [a, b]
}

/// Threefry4x32-20.
#[inline(always)]
pub fn threefry4x32<M: Machine>(counter: [Bits<M>; 4], key: [Bits<M>; 4]) -> [Bits<M>; 4] {
    const ROTATIONS: [[(u32, u32); 4]; 2] =
        [[(10, 26), (11, 21), (13, 27), (23, 5)], [(6, 20), (17, 11), (25, 10), (18, 20)]];
    let schedule = [key[0], key[1], key[2], key[3], key[0] ^ key[1] ^ key[2] ^ key[3] ^ THREEFRY_PARITY];
    let [mut a, mut b, mut c, mut d] =
        [counter[0] + key[0], counter[1] + key[1], counter[2] + key[2], counter[3] + key[3]];
    for_each_group!(|group| {
        for (first, second) in ROTATIONS[group % 2] {
            // `b` and `d` change places after each round.
            ((a, d), (c, b)) = (mix(a, b, first), mix(c, d, second));
        }
        a = a + schedule[(group + 1) % 5];
        b = b + schedule[(group + 2) % 5];
        c = c + schedule[(group + 3) % 5];
        d = d + schedule[(group + 4) % 5] + (group as u32 + 1);
    });
    [a, b, c, d]
}

#[inline(always)]
fn mix<M: Machine>(a: Bits<M>, b: Bits<M>, rotation: u32) -> (Bits<M>, Bits<M>) {
    let sum = a + b;
    (sum, b.rotl(rotation) ^ sum)
}

/// One step of O'Neill's 32-bit PCG from the state `input`, through its RXS-M-XS output function.
#[inline(always)]
pub fn pcg<M: Machine>(input: Bits<M>) -> Bits<M> {
    let state = input * 747_796_405 + 2_891_336_453;
    let word = ((state >> ((state >> 28) + 4)) ^ state) * 277_803_737;
    (word >> 22) ^ word
}

/// The state that cuRAND's `curand_init(seed, 0, 0)` gives: Marsaglia's, with the seed mixed in.
#[inline(always)]
pub fn xorwow_seed<M: Machine>(seed: Bits<M>) -> [Bits<M>; 6] {
    // cuRAND's seed has 64 bits, and this is what a high word of zero scrambles to.
    const HIGH: u32 = 0xf7dc_efdd_u32.wrapping_mul(2_591_861_531);
    let low = (seed ^ 0xaad2_6b49) * 1_099_087_573;
    [
        low + 123_456_789,
        low ^ 362_436_069,
        M::constant(HIGH.wrapping_add(521_288_629)),
        M::constant(HIGH ^ 88_675_123),
        low + 5_783_321,
        low + HIGH.wrapping_add(6_615_241),
    ]
}

/// One step of Marsaglia's xorwow (2003).
#[inline(always)]
pub fn xorwow_next<M: Machine>([x, y, z, w, v, d]: [Bits<M>; 6]) -> [Bits<M>; 6] {
    let t = x ^ (x >> 2);
    [y, z, w, v, v ^ (v << 4) ^ t ^ (t << 1), d + 362_437]
}
