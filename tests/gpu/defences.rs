//! Each defence is needed, and a device that misbehaves is caught.

use crate::operations::first_difference;
use crate::passes::long_count;
use crate::support::{PLAIN, Sketch, WORST, open, random};
use lusine_interp::backend::{BackendError, Outcome};
use lusine_interp::gpu::{Device, Gpu, GpuOptions};
use lusine_interp::ir::{Effect, Inst, Site};
use lusine_interp::ops::Op;

/// A device with parts of the library replaced, whose self-test is ignored.
pub fn sabotaged(replacements: &str, worst_legal: bool) -> Device {
    open(GpuOptions { replacements: replacements.into(), worst_legal, ignore_self_test: true, ..Default::default() })
}

const NO_BARRIER: &str = "fn opaque(x: u32) -> f32 { return bitcast<f32>(x); }";

/// Whether `a * b + a * c`, `(a * 0.1) * 3` and `c * 0` come out as written.
fn keeps_the_order_of_operations(device: &Device) -> bool {
    const ROWS: u32 = 1 << 12;
    let mut sketch = Sketch::default();
    let operand = |row, index: usize| (random(0, row)[index] as i32 >> 8) as f32;
    let planes = [0, 1, 2].map(|index| sketch.plane((0..ROWS).map(|row| operand(row, index).to_bits()).collect()));
    sketch.each(ROWS, |sketch, row| {
        let [a, b, c] = planes.map(|plane| sketch.load(plane, row));
        let products = [b, c].map(|other| sketch.apply(Op::FloatMul, &[a, other]));
        let tenth = sketch.apply_with(Op::FloatMul, a, 0.1f32.to_bits());
        let (sum, zero) = (sketch.apply(Op::FloatAdd, &products), sketch.apply_with(Op::FloatMul, c, 0));
        let values = [sum, sketch.apply_with(Op::FloatMul, tenth, 3f32.to_bits()), zero];
        planes.iter().zip(values).map(|(&plane, value)| Effect::Write { plane, value }).collect()
    });
    let state = sketch.run(device, 1);
    (0..ROWS).all(|row| {
        let [a, b, c] = [0, 1, 2].map(|index| operand(row, index));
        state.iter().map(|plane| plane[row as usize]).eq([a * b + a * c, a * 0.1 * 3.0, c * 0.0].map(f32::to_bits))
    })
}

#[test]
fn without_the_barrier_the_driver_rewrites_and_the_self_test_says_so() {
    assert!(keeps_the_order_of_operations(&PLAIN));
    let bare = sabotaged(NO_BARRIER, false);
    assert!(!keeps_the_order_of_operations(&bare));
    assert!(!bare.self_test().floats_are_sound());
}

#[test]
fn without_the_replay_a_legal_device_is_wrong() {
    let device = sabotaged("fn suspect() -> bool { return false; }", true);
    for op in [Op::FloatAdd, Op::FloatSub, Op::FloatMul] {
        assert!(first_difference(&device, op).is_some(), "{op:?}");
    }
}

#[test]
fn without_the_fix_up_a_legal_device_is_wrong() {
    let unfixed = "fn quotient(n: u32, d: u32) -> vec2u { return vec2u(quotient_estimate(n, d), 0u); }\n\
                   fn root(m: u32) -> vec2u { return vec2u(root_estimate(m), 0u); }";
    let device = sabotaged(unfixed, true);
    for op in [Op::FloatDiv, Op::FloatSqrt] {
        assert!(first_difference(&device, op).is_some(), "{op:?}");
    }
}

#[test]
fn a_device_that_fails_the_self_test_gets_soft_float_and_a_note() {
    let flaws = [
        // Truncates, rounds ties away from zero, loses -0, and divides or takes roots badly.
        ("rounding", "fn native_add(a: u32, b: u32) -> u32 { return truncated_sum(a, b); }"),
        ("rounding", "fn native_add(a: u32, b: u32) -> u32 { return sum_with_ties_away(a, b); }"),
        ("signed zeros", "fn native_multiply(a: u32, b: u32) -> u32 { return soft_add(soft_multiply(a, b), 0u); }"),
        (
            "division estimate",
            "fn native_divide(a: u32, b: u32) -> u32 { return bitcast<u32>(opaque(a) / opaque(b)) + 9u; }",
        ),
        ("square root estimate", "fn native_sqrt(a: u32) -> u32 { return bitcast<u32>(sqrt(opaque(a))) - 17u; }"),
    ];
    for (probe, flaw) in flaws {
        let replacements = format!("{}\n{flaw}", include_str!("misrounding.wgsl"));
        let device = open(GpuOptions { replacements, ..Default::default() });
        assert!(device.self_test().failed.contains(&probe), "{flaw}: {}", device.self_test());
        assert!(device.notes().iter().any(|note| note.contains("failed the self-test") && note.contains(probe)));
        for op in [Op::FloatAdd, Op::FloatMul, Op::FloatDiv, Op::FloatSqrt] {
            assert_eq!(first_difference(&device, op), None);
        }
    }
}

#[test]
fn a_capped_loop_gives_an_error_and_never_a_short_count() {
    let (device, (sketch, expected)) = (sabotaged("", false), long_count());
    match (device.self_test().loop_cap, sketch.try_run(&device, 1)) {
        (None, Ok((_, state))) => assert_eq!(state[0], expected),
        (Some(cap), Err(BackendError::Device(message))) => assert!(message.contains(&cap.to_string()), "{message}"),
        (cap, result) => panic!("with a cap of {cap:?}: {:?}", result.map(|(outcome, _)| outcome)),
    }
}

/// Adds 1 to each of many rows.
fn counters() -> Sketch {
    let mut sketch = Sketch::default();
    let plane = sketch.plane(vec![0; 10_000]);
    sketch.each(10_000, |sketch, row| {
        let old = sketch.load(plane, row);
        vec![Effect::Write { plane, value: sketch.apply_with(Op::Add, old, 1) }]
    });
    sketch
}

#[test]
fn a_dropped_submission_is_an_error() {
    // The first two are the self-test's and the run's, and the third is the read's.
    for number in 1..=3 {
        let device = Device::open(&GpuOptions { drop_submission: Some(number), ..Default::default() });
        let error = device.and_then(|device| counters().try_run(&device, 3)).expect_err("an error");
        assert!(matches!(&error, BackendError::Device(message) if message.contains("dropped a submission")), "{error}");
    }
}

#[test]
fn a_lost_device_is_an_error() {
    let device = open(GpuOptions::default());
    device.wgpu().destroy();
    assert!(matches!(counters().try_run(&device, 1), Err(BackendError::Device(_))));
}

#[test]
fn more_state_than_the_device_can_hold_is_past_a_limit() {
    let error = Gpu::new(&PLAIN, &[i32::MAX as u32; 500]).unwrap_err();
    assert!(matches!(&error, BackendError::Limit(message) if message.contains("4294968 MB")), "{error}");
    assert_eq!(counters().run(&PLAIN, 1)[0], [1; 10_000]);
}

#[test]
fn a_shader_that_is_refused_is_an_error() {
    let device = sabotaged("fn finish(reasons: u32, failed: u32) { nonsense(); }", false);
    assert!(matches!(counters().try_run(&device, 1), Err(BackendError::Device(_))));
}

#[test]
fn an_unknown_adapter_is_refused_with_the_known_ones() {
    let error = Device::open(&GpuOptions { adapter: Some("abacus".into()), ..Default::default() }).unwrap_err();
    assert!(error.to_string().contains(&PLAIN.summary().name), "{error}");
}

#[test]
fn a_suspect_row_neither_faults_nor_loops_for_ever() {
    // A device that flushes never gets away from the least subnormal by doubling it.
    let mut sketch = Sketch::default();
    let plane = sketch.plane(vec![1; 1000]);
    sketch.each(1000, |sketch, row| {
        let (first, one) = (sketch.load(plane, row), sketch.constant(1f32.to_bits()));
        let value = sketch.repeat(first, |sketch, size| {
            let next = sketch.apply(Op::FloatAdd, &[size, size]);
            (next, sketch.apply(Op::FloatLt, &[next, one]))
        });
        let failed = sketch.apply(Op::Ne, &[value, one]);
        sketch.push(Inst::Check { failed, site: Site(0), operands: Vec::new() });
        vec![Effect::Write { plane, value }]
    });
    assert_eq!(sketch.run(&WORST, 1)[0], [1f32.to_bits(); 1000]);
    assert_eq!(sketch.try_run(&WORST, 5).unwrap().0, Outcome::Faulted { step: 2, check: None });
}
