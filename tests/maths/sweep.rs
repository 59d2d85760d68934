//! The opt-in measurement of every one-argument function at all 2^32 floats.
//!
//! `SWEEP=Sin,Cos` picks functions, and `SWEEP_STRIDE=61` takes every 61st block of floats.

use std::{array, env};

use fearless_simd::{Level, dispatch};
use lusine_interp::ops::{Function, Op, Visitor};

use crate::ulp::{PROMISES, distance, error, is_bounded};

/// How many consecutive floats are measured at once. They share an exponent, so they are evenly spaced.
const BLOCK: usize = 256;

#[test]
#[ignore = "takes minutes"]
fn every_float_is_within_its_bound() {
    let stride = env::var("SWEEP_STRIDE").map_or(1, |text| text.parse().expect("SWEEP_STRIDE is a number"));
    let chosen =
        |op: Op| env::var("SWEEP").map_or(true, |names| names.split(',').any(|name| name == format!("{op:?}")));
    let mut failures = Vec::new();
    for (op, function, bound) in PROMISES.into_iter().filter(|promise| chosen(promise.0)) {
        let worst = op.visit(Sweep { oracle: Oracle { op, function, turns: None }, stride });
        let Worst { distance, error, near, magnitude } = worst;
        println!("{op:?}: distance {distance}, error {error:.3} ULP near {near:e}");
        if distance > bound || (is_bounded(op) && magnitude > 1.0) {
            failures.push(op);
        }
    }
    assert_eq!(failures, []);
}

#[derive(Default)]
struct Worst {
    distance: u32,
    error: f32,
    near: f32,
    magnitude: f32,
}

struct Sweep {
    oracle: Oracle,
    stride: usize,
}

impl Visitor for Sweep {
    type Output = Worst;

    fn visit<const I: usize, const O: usize, F: Function<I, O>>(mut self) -> Worst {
        let mut worst = Worst::default();
        if const { I == 1 && O == 1 } {
            for first in (0..=u32::MAX).step_by(BLOCK * self.stride) {
                dispatch!(Level::new(), _ => self.measure::<I, O, F>(first, &mut worst));
            }
        }
        worst
    }
}

impl Sweep {
    #[inline(always)]
    fn measure<const I: usize, const O: usize, F: Function<I, O>>(&mut self, first: u32, worst: &mut Worst) {
        let (mut exact, mut results) = ([0.0; BLOCK], [0.0; BLOCK]);
        self.oracle.fill(first, &mut exact);
        for (offset, result) in results.iter_mut().enumerate() {
            *result = f32::from_bits(F::apply([first + offset as u32; I])[0]);
        }
        // Floats that are not negative order as their bits do, and maxima of integers vectorise.
        let (mut farthest, mut largest_error, mut largest) = (0, 0, 0);
        for (&result, &exact) in results.iter().zip(&exact) {
            farthest = distance(result, exact).max(farthest);
            largest_error = error(result, exact).to_bits().max(largest_error);
            largest = result.abs().to_bits().max(largest);
        }
        worst.distance = worst.distance.max(farthest);
        worst.magnitude = worst.magnitude.max(f32::from_bits(largest));
        if f32::from_bits(largest_error) > worst.error {
            (worst.error, worst.near) = (f32::from_bits(largest_error), f32::from_bits(first));
        }
    }
}

/// Binary64 values for a block, from a few calls of the slow function where that loses nothing.
struct Oracle {
    op: Op,
    function: fn(f64) -> f64,
    /// A spacing of floats, and the sine and cosine of each multiple of it.
    turns: Option<(f64, [(f64, f64); BLOCK])>,
}

impl Oracle {
    #[inline(always)]
    fn fill(&mut self, first: u32, exact: &mut [f64; BLOCK]) {
        let argument = |offset: usize| f64::from(f32::from_bits(first + offset as u32));
        // Samples that all fall on poles would look like a constant.
        let has_poles = self.op == Op::Lgamma && argument(0) < 0.0;
        if matches!(self.op, Op::Sin | Op::Cos | Op::Tan) && (1.0..f64::INFINITY).contains(&argument(0).abs()) {
            self.add_angles(argument(0), argument(1) - argument(0), exact);
        } else if has_poles
            || !interpolate([0, 60, 120, 180, 240].map(|offset| (self.function)(argument(offset))), exact)
        {
            *exact = array::from_fn(|offset| (self.function)(argument(offset)));
        }
    }

    #[inline(always)]
    fn add_angles(&mut self, start: f64, spacing: f64, exact: &mut [f64; BLOCK]) {
        self.turns.take_if(|(known, _)| *known != spacing);
        let (_, turns) =
            self.turns.get_or_insert_with(|| (spacing, array::from_fn(|offset| (offset as f64 * spacing).sin_cos())));
        let (start_sin, start_cos) = start.sin_cos();
        for (value, &(turn_sin, turn_cos)) in exact.iter_mut().zip(turns.iter()) {
            let (sin, cos) = (start_sin * turn_cos + start_cos * turn_sin, start_cos * turn_cos - start_sin * turn_sin);
            *value = match self.op {
                Op::Sin => sin,
                Op::Cos => cos,
                _ => sin / cos,
            };
        }
    }
}

/// Fills `exact` from the cubic through the first four samples, if it meets the fifth to 40 bits.
#[inline(always)]
fn interpolate(samples: [f64; 5], exact: &mut [f64; BLOCK]) -> bool {
    let [a, b, c, d, e] = samples;
    if samples.iter().all(|&sample| sample == a) || samples.iter().all(|sample| sample.is_nan()) {
        exact.fill(a);
        return true;
    }
    let (first, second, third) = (b - a, (c - b) - (b - a), (d - a) - 3.0 * (c - b));
    let cubic = |t: f64| a + t * (first + (t - 1.0) * (second / 2.0 + (t - 2.0) * (third / 6.0)));
    for (offset, value) in exact.iter_mut().enumerate() {
        *value = cubic(offset as f64 * (1.0 / 60.0));
    }
    (cubic(4.0) - e).abs() < a.abs().min(e.abs()) * 1e-12 && a.is_sign_negative() == e.is_sign_negative()
}
