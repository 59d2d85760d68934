//! Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) on the host, and the uniform made from a draw.

pub const ROUNDS: usize = 10;
/// What a round multiplies words 0 and 2 by.
pub const MULTIPLIERS: [u32; 2] = [0xd251_1f53, 0xcd9e_8d57];
/// What the key gains after each round.
pub const KEY_INCREMENTS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// The four random words of one counter under one key.
#[inline(always)]
pub fn philox4x32(counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    let mut state = [counter[0].into(), counter[1].into(), counter[2].into(), counter[3].into()];
    for _ in 0..ROUNDS {
        state = round(state, key);
        key = next_key(key);
    }
    [state[0] as u32, state[1] as u32, state[2] as u32, state[3] as u32]
}

/// One round. Each word is the low half of a `u64` whose high half means nothing: that is the form
/// which SIMD widening multiplies take, so a loop over rows never has to pack or unpack.
#[inline(always)]
pub fn round(state: [u64; 4], key: [u32; 2]) -> [u64; 4] {
    let first = (state[0] & 0xffff_ffff) * u64::from(MULTIPLIERS[0]);
    let second = (state[2] & 0xffff_ffff) * u64::from(MULTIPLIERS[1]);
    [(second >> 32) ^ state[1] ^ u64::from(key[0]), second, (first >> 32) ^ state[3] ^ u64::from(key[1]), first]
}

/// The key of the round after the one that used `key`.
#[inline(always)]
pub fn next_key(key: [u32; 2]) -> [u32; 2] {
    [key[0].wrapping_add(KEY_INCREMENTS[0]), key[1].wrapping_add(KEY_INCREMENTS[1])]
}

/// `lusine.error.uniform`: the top 24 bits of a draw as an exact fraction in [0, 1).
#[inline(always)]
pub fn uniform(drawn: u32) -> f32 {
    (drawn >> 8) as i32 as f32 / (1 << 24) as f32
}
