//! The model's own generators and hashes, from their published descriptions.

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
pub fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let first = 0xd251_1f53 * u64::from(counter[0]);
        let second = 0xcd9e_8d57 * u64::from(counter[2]);
        let high = |product: u64| (product >> 32) as u32;
        counter = [high(second) ^ counter[1] ^ key[0], second as u32, high(first) ^ counter[3] ^ key[1], first as u32];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    counter
}

/// Threefry with 20 rounds on two or four words, from the same paper.
pub fn threefry(counter: &[u32], key: &[u32]) -> Vec<u32> {
    const ROTATIONS_OF_TWO: [u32; 8] = [13, 15, 26, 6, 17, 29, 16, 24];
    const ROTATIONS_OF_FOUR: [[u32; 2]; 8] =
        [[10, 26], [11, 21], [13, 27], [23, 5], [6, 20], [17, 11], [25, 10], [18, 20]];
    let parity = key.iter().fold(0x1bd1_1bda, |parity, word| parity ^ word);
    let schedule = [key, &[parity]].concat();
    let mut words = counter.to_vec();
    let inject = |words: &mut [u32], injection: usize| {
        for (place, word) in words.iter_mut().enumerate() {
            let count = if place == key.len() - 1 { injection as u32 } else { 0 };
            *word = word.wrapping_add(schedule[(injection + place) % schedule.len()]).wrapping_add(count);
        }
    };
    let mix = |words: &mut [u32], first: usize, second: usize, rotation: u32| {
        words[first] = words[first].wrapping_add(words[second]);
        words[second] = words[second].rotate_left(rotation) ^ words[first];
    };
    inject(&mut words, 0);
    for round in 0..20 {
        if words.len() == 2 {
            mix(&mut words, 0, 1, ROTATIONS_OF_TWO[round % 8]);
        } else {
            let partners = if round % 2 == 0 { [1, 3] } else { [3, 1] };
            mix(&mut words, 0, partners[0], ROTATIONS_OF_FOUR[round % 8][0]);
            mix(&mut words, 2, partners[1], ROTATIONS_OF_FOUR[round % 8][1]);
        }
        if round % 4 == 3 {
            inject(&mut words, round / 4 + 1);
        }
    }
    words
}

/// One step of O'Neill's 32-bit PCG, with the RXS-M-XS output.
pub fn pcg(word: u32) -> u32 {
    let state = word.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let mixed = ((state >> ((state >> 28) + 4)) ^ state).wrapping_mul(277_803_737);
    (mixed >> 22) ^ mixed
}

/// One step of Marsaglia's xorwow (2003).
pub fn xorwow_next([x, y, z, w, v, d]: [u32; 6]) -> [u32; 6] {
    let mixed = x ^ (x >> 2);
    [y, z, w, v, (v ^ (v << 4)) ^ (mixed ^ (mixed << 1)), d.wrapping_add(362_437)]
}

pub fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The Philox and Threefry numbers are Random123's known answers for all-zero inputs.
#[test]
fn the_models_generators_give_known_answers() {
    assert_eq!(philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    assert_eq!(threefry(&[0; 2], &[0; 2]), [0x6b20_0159, 0x99ba_4efe]);
    assert_eq!(threefry(&[0; 4], &[0; 4]), [0x9c6c_a96a, 0xe17e_ae66, 0xfc10_ecd4, 0x5256_a7d8]);
    assert_eq!(pcg(0), 129_708_002);
}
