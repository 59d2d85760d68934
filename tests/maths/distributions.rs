//! `uniform`, `exponential` and `normals` against their definitions.

use std::f64::consts::TAU;

use lusine_interp::ops::Op;
use lusine_interp::philox::uniform;

use crate::inputs::{call, edge_words, random_words};
use crate::ulp::error;

fn draws() -> impl Iterator<Item = u32> {
    edge_words().into_iter().chain(random_words(25_000).flat_map(|[a, b, c, _]| [a, b >> (c % 32), !(b >> (c % 32))]))
}

fn log_u(drawn: u32) -> f32 {
    call(Op::Log, [(drawn as f32 + 0.5) / 4_294_967_296.0])
}

#[test]
fn uniform_is_the_top_24_bits() {
    for drawn in draws() {
        assert_eq!(f64::from(uniform(drawn)), f64::from(drawn >> 8) / 16_777_216.0);
        assert_eq!(Op::Uniform.apply(&[drawn])[0], uniform(drawn).to_bits());
    }
}

#[test]
fn exponential_and_radius_have_the_bits_of_log() {
    for drawn in draws() {
        assert_eq!(Op::Exponential.apply(&[drawn])[0], (0.0 - log_u(drawn)).to_bits());
        let radius = (0.0 - 2.0 * log_u(drawn)).sqrt();
        assert!(radius.is_finite());
        assert_eq!(Op::Normals.apply(&[drawn, 0])[..], [radius.to_bits(), 0]);
    }
}

#[test]
fn normals_point_at_the_drawn_angle() {
    // A radius that is a power of two multiplies exactly, and leaves the cosine and sine to be seen.
    let near = ((-2f64).exp() * 4_294_967_296.0) as u32;
    let first = (near - 256..near + 256).find(|&drawn| log_u(drawn) == -2.0).expect("some draw has radius 2");
    let mut worst = 0f32;
    for step in 0..1 << 22 {
        let second = step << 8 | step & 0xff;
        let [x, y] = [0, 1].map(|index| f32::from_bits(Op::Normals.apply(&[first, second])[index]) / 2.0);
        // Sines of both angles, so that the oracle's zero is exact.
        let turns = f64::from(uniform(second));
        worst = worst.max(error(x, ((0.25 - turns) * TAU).sin())).max(error(y, (turns * TAU).sin()));
        if step % 1009 == 0 {
            for (quarters, expected) in [(1, [-y, x]), (2, [-x, -y]), (3, [y, -x])] {
                let turned = Op::Normals.apply(&[first, second + (quarters << 30)]);
                assert_eq!([0, 1].map(|index| f32::from_bits(turned[index]) / 2.0), expected);
            }
        }
    }
    println!("cosine and sine of turns: error {worst:.3} ULP");
    assert!(worst < 2.0, "{worst}");
}
