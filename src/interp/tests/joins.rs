//! Sums, scatters, scans and sorts, on the values that defeat simple methods.

use super::{Builder, Dice, assert_agrees, big};
use crate::backend::{Backend, Outcome};
use crate::interp::{Cpu, CpuOptions};
use crate::ir::{Draft, Effect, Inst, Number, Plane, Reduction, Scatter, Site, Value, Values};

const NUMBERS: [Number; 6] = [Number::Integer, Number::Long, Number::Bits, Number::Float, Number::Half, Number::Double];

fn words_of(number: Number) -> u32 {
    if matches!(number, Number::Long | Number::Double) { 2 } else { 1 }
}

fn encode(number: Number, value: f64) -> [u32; 2] {
    match number {
        Number::Double => [value.to_bits() as u32, (value.to_bits() >> 32) as u32],
        Number::Half => [half::f16::from_f64(value).to_f32().to_bits(), 0],
        _ => [(value as f32).to_bits(), 0],
    }
}

/// The low and the high words of `rows` terms. Many cancel, so that the smallest ones matter.
fn terms(number: Number, rows: u32, dice: &mut Dice) -> [Vec<u32>; 2] {
    let (least, range) = match number {
        Number::Double => (-1074, 2098),
        Number::Half => (-24, 40),
        _ => (-149, 277),
    };
    let spread = dice.pick(&[1, 18, 24, 30, 42, 52, 60, range]).min(range);
    let lowest = least + dice.pick(&[0, range - spread, (range - spread) / 2]) as i32;
    let (shift, mut last) = (dice.pick(&[0, 20, 20]), 0.0f64);
    let is_coarse = dice.below(2) == 0;
    let term = |_| {
        if matches!(number, Number::Integer | Number::Long | Number::Bits) {
            return [dice.word(), dice.word()].map(|word| (word as i32 >> shift) as u32);
        }
        let (power, fraction) = (lowest + dice.below(spread) as i32, f64::from(dice.word()) / 4_294_967_311.0);
        let fraction = if is_coarse { (fraction * 8.0).floor() / 8.0 } else { fraction };
        let fresh = dice.pick(&[1.0, 1.0 + fraction, -1.0 - fraction, -0.0])
            * 2f64.powi(power / 2)
            * 2f64.powi(power - power / 2);
        last = if dice.below(2) == 0 { -last } else { fresh };
        encode(number, last)
    };
    let (low, high) = (0..rows).map(term).map(|[low, high]| (low, high)).unzip();
    [low, high]
}

/// Sums the terms in planes 0 and 1 at `first + row * stride`.
fn sum(builder: &mut Builder, number: Number, rows: u32, first: Value, stride: u32) -> Values {
    let flags = u32::from(matches!(number, Number::Integer | Number::Long));
    let outs: Values = (0..words_of(number) + flags).map(|_| builder.value()).collect();
    builder.each(rows, |builder, row| {
        let scaled = builder.with_word(crate::ops::Op::Mul, row, stride);
        let row = builder.apply(crate::ops::Op::Add, &[first, scaled]);
        let arguments = (0..words_of(number)).map(|plane| builder.load(plane, row)).collect();
        vec![Effect::Reduce {
            reduction: Reduction::Sum(number),
            arguments,
            keep: builder.constant(1),
            outs: outs.clone(),
        }]
    });
    outs
}

fn assert_sum_agrees(number: Number, [low, high]: [Vec<u32>; 2], name: &str) {
    let mut builder = Builder::default();
    let first = builder.constant(0);
    let outs = sum(&mut builder, number, low.len() as u32, first, 1);
    outs.iter().zip(0..).for_each(|(&out, row)| builder.store(2, row, out));
    assert_agrees(&builder.finish(), &[low, high, vec![0; 3]], name);
}

#[test]
fn sums_round_once() {
    let (tiny, infinity) = (f64::from_bits(1), f64::INFINITY);
    let half_ulp = |number| {
        0.5f64.powi(if number == Number::Half {
            11
        } else if number == Number::Float {
            24
        } else {
            53
        })
    };
    for (number, least, greatest) in [
        (Number::Half, 0.5f64.powi(24), 65504.0),
        (Number::Float, 0.5f64.powi(149), f32::MAX.into()),
        (Number::Double, tiny, f64::MAX),
    ] {
        let tie = half_ulp(number);
        let cases: [(&[f64], f64); 12] = [
            (&[], 0.0),
            (&[-0.0, -0.0], 0.0),
            (&[1.0, tie], 1.0),
            (&[1.0, tie, least], 1.0 + 2.0 * tie),
            (&[1.0, tie, tie, tie], 1.0 + 4.0 * tie),
            (&[1.0, tie, tie, tie, -least], 1.0 + 2.0 * tie),
            (&[greatest, least, greatest, -greatest, -greatest], least),
            (&[greatest, greatest, -greatest], greatest),
            (&[-greatest, -greatest], -infinity),
            (&[infinity, -greatest, -greatest], infinity),
            (&[infinity, 1.0, -infinity], f64::NAN),
            (&[1.0, -f64::NAN], f64::NAN),
        ];
        for (terms, total) in cases {
            let words: Vec<_> = terms.iter().map(|&term| (false, encode(number, term))).collect();
            assert_eq!(big::sum(number, &words), encode(number, total)[..words_of(number) as usize], "{terms:?}");
            let planes = [0, 1].map(|word| words.iter().map(|(_, words)| words[word]).collect());
            assert_sum_agrees(number, planes, &format!("{number:?} {terms:?}"));
        }
    }
}

#[test]
fn sums_match_long_arithmetic() {
    let mut dice = Dice(2);
    for (case, number) in NUMBERS.into_iter().cycle().take(360).enumerate() {
        let rows = if case < 6 { 400_000 } else { dice.pick(&[3, 64, 2048, 2500]) };
        assert_sum_agrees(number, terms(number, rows, &mut dice), &format!("{number:?} case {case}"));
    }
}

#[test]
fn a_sum_for_each_row_matches_long_arithmetic() {
    let mut dice = Dice(3);
    for (case, number) in NUMBERS.into_iter().cycle().take(90).enumerate() {
        let (outer, inner) = dice.pick(&[(2100, 2), (700, 9), (5, 1500)]);
        let [low, high] = terms(number, outer + inner, &mut dice);
        let mut builder = Builder::default();
        builder.each(outer, |builder, row| {
            let outs = sum(builder, number, inner, row, 1);
            outs.iter().zip(2..).map(|(&value, plane)| Effect::Write { plane: Plane::State(plane), value }).collect()
        });
        let planes = [vec![low, high], vec![vec![0; outer as usize]; 3]].concat();
        assert_agrees(&builder.finish(), &planes, &format!("{number:?} case {case}"));
    }
}

#[test]
fn scatters_match_long_arithmetic() {
    let (mut dice, mut overflowed) = (Dice(4), 0);
    // The rows, the targets, and how many of those are hit. Some rows miss them all.
    let few = [(5, 3, 4), (3000, 1, 1), (3000, 40, 41), (2000, 900, 900)];
    let many = [(90_000, 30, 30), (150_000, 300_000, 2), (90_000, 300_000, 2000), (900, 300_000, 300_001)];
    let shapes = few.into_iter().cycle().take(24).chain(many);
    for (case, ((rows, targets, hit), number)) in
        shapes.flat_map(|shape| NUMBERS.map(|number| (shape, number))).enumerate()
    {
        let mut planes = [terms(number, rows, &mut dice), terms(number, targets, &mut dice)].concat();
        planes.push((0..rows).map(|_| dice.below(hit) * (targets / hit).max(1)).collect());
        planes.push((0..rows).map(|_| dice.below(8)).collect());
        let mut builder = Builder::default();
        builder.each(rows, |builder, row| {
            vec![Effect::Scatter(Scatter {
                number,
                planes: (2..2 + words_of(number)).map(Plane::State).collect(),
                row: builder.load(4, row),
                arguments: (0..words_of(number)).map(|plane| builder.load(plane, row)).collect(),
                op: dice.pick(&[crate::ir::ScatterOp::Add, crate::ir::ScatterOp::Subtract]),
                keep: if dice.below(2) == 0 { builder.load(5, row) } else { builder.constant(1) },
                site: Site(7),
            })]
        });
        let outcome = assert_agrees(&builder.finish(), &planes, &format!("{number:?} case {case}"));
        overflowed += u32::from(outcome != Outcome::Finished);
    }
    assert!(overflowed > 5);
}

/// Copies `inputs` to the first scratch planes, runs `inst` on their rows, and gives all three planes.
fn run_on_scratch(inputs: &[Vec<u32>], threads: usize, inst: impl FnOnce(Value) -> Inst) -> Vec<Vec<u32>> {
    let rows = inputs[0].len() as u32;
    let mut builder = Builder::default();
    builder.each(rows, |builder, row| {
        let copy = |plane| Effect::Write { plane: Plane::Scratch(plane), value: builder.load(plane, row) };
        (0..inputs.len() as u32).map(copy).collect()
    });
    let inst = inst(builder.constant(rows));
    builder.block.push(inst);
    let mut cpu = Cpu::new(&[rows; 2], &CpuOptions { threads: Some(threads), ..CpuOptions::default() }).unwrap();
    inputs.iter().zip(0..).for_each(|(words, plane)| cpu.write(plane, 0, words).unwrap());
    let prepared = cpu
        .prepare(&Draft { scratch: vec![rows; 3], outputs: 3, ..builder.finish() }.validate(&[rows; 2]).unwrap())
        .unwrap();
    assert_eq!(cpu.run(prepared, 0..2).unwrap(), Outcome::Finished);
    cpu.finish(prepared).unwrap()
}

#[test]
fn a_scan_carries_into_its_high_word() {
    let mut dice = Dice(5);
    for (rows, threads) in [(0, 1), (1, 1), (1000, 3), (100_001, 1), (100_001, 3)] {
        let input: Vec<u32> = (0..rows).map(|_| dice.word()).collect();
        let [first, low, high] = [0, 1, 2].map(Plane::Scratch);
        let planes = run_on_scratch(std::slice::from_ref(&input), threads, |rows| Inst::Scan {
            rows,
            input: first,
            low,
            high: Some(high),
        });
        let mut sum = 0;
        for (row, &word) in input.iter().enumerate() {
            assert_eq!(u64::from(planes[1][row]) | u64::from(planes[2][row]) << 32, sum);
            sum += u64::from(word);
        }
    }
}

#[test]
fn an_order_is_stable() {
    let mut dice = Dice(6);
    for (rows, threads) in [(0, 1), (200, 1), (3000, 3), (100_001, 1), (100_001, 3)] {
        for masks in [&[u32::MAX][..], &[0], &[0x00f0_0ff0], &[0x8000_0003, 0x3ff], &[0, 1]] {
            let keys: Vec<Vec<u32>> =
                masks.iter().map(|mask| (0..rows).map(|_| dice.word() & mask).collect()).collect();
            let key_planes = (0..keys.len() as u32).map(Plane::Scratch).collect();
            let planes =
                run_on_scratch(&keys, threads, |rows| Inst::Order { rows, keys: key_planes, order: Plane::Scratch(2) });
            let mut expected: Vec<u32> = (0..rows).collect();
            expected.sort_by_key(|&row| (keys[0][row as usize], keys[keys.len() - 1][row as usize]));
            assert!(planes[2] == expected, "{rows} rows, {masks:x?}");
        }
    }
}
