//! Known answers for the generators of random words.

use lusine_interp::ops::Op;
use lusine_interp::philox::philox4x32;

use crate::inputs::random_words;

/// From `tests/kat_vectors` of D. E. Shaw Research's Random123. Its inputs are all zeros, all ones,
/// and digits of π.
#[test]
fn random123_known_answers() {
    const PI: [u32; 8] =
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89];
    let check = |op: Op, answers: [&[u32]; 3]| {
        for (input, answer) in [[0; 8], [u32::MAX; 8], PI].iter().zip(answers) {
            assert_eq!(&op.apply(&input[..op.inputs()])[..], answer, "{op:?}");
        }
    };
    check(
        Op::Philox,
        [
            &[0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
            &[0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
            &[0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
        ],
    );
    check(Op::Threefry2x32, [&[0x6b200159, 0x99ba4efe], &[0x1cb996fc, 0xbb002be7], &[0xc4923a9c, 0x483df7a0]]);
    check(
        Op::Threefry4x32,
        [
            &[0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8],
            &[0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732],
            &[0x59cd1dbb, 0xb8879579, 0x86b5d00c, 0xac8b6d84],
        ],
    );
}

#[test]
fn draw_gives_the_ten_thousandth_value_that_cpp26_requires() {
    assert_eq!(Op::Draw.apply(&[20_111_115, 0, 0, 9_999, 0])[0], 1_955_073_260);
}

#[test]
fn draw_picks_a_word_of_its_block() {
    for [seed, step, key, index] in random_words(100) {
        let part = seed ^ step;
        let block = philox4x32([index >> 2, 0, step, part], [seed, key]);
        assert_eq!(Op::Draw.apply(&[seed, step, key, index, part])[0], block[index as usize & 3]);
    }
}

#[test]
fn pcg_of_zero() {
    assert_eq!(Op::Pcg.apply(&[0])[0], 129_708_002);
}

fn xorwow_values<const N: usize>(state: &[u32]) -> [u32; N] {
    let mut state = state.to_vec();
    [(); N].map(|()| {
        state = Op::XorwowNext.apply(&state).to_vec();
        Op::XorwowValue.apply(&state)[0]
    })
}

/// The values come from a separate model, in Python's integers, of Marsaglia's recurrence and cuRAND's seeding.
#[test]
fn xorwow_sequences() {
    let marsaglia = [123_456_789, 362_436_069, 521_288_629, 88_675_123, 5_783_321, 6_615_241];
    assert_eq!(xorwow_values(&marsaglia), [246875399, 3690007200, 1264581005, 3906711041, 1866187943, 2481925219]);
    assert_eq!(
        xorwow_values(&Op::XorwowSeed.apply(&[1234])),
        [624778773, 1867875844, 3739671282, 1954919316, 3681184389, 2501467243]
    );
}
