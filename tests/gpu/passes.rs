//! Sums, scatters, scans, sorts and long loops as bare IR, against answers worked out here.

use crate::support::{CRAMPED, PLAIN, Sketch, WORST, random};
use lusine_interp::ir::{Effect, Inst, Number, Plane, Reduction, Scatter, ScatterOp, Site, Value, Values};
use lusine_interp::ops::Op;

fn reduce(sketch: &mut Sketch, reduction: Reduction, arguments: &[Value], outs: &Values) -> Effect {
    Effect::Reduce { reduction, arguments: arguments.into(), keep: sketch.constant(1), outs: outs.clone() }
}

/// The results of a reduction over planes with these words.
fn reduced(reduction: Reduction, planes: &[Vec<u32>], outs: usize) -> Vec<u32> {
    let mut sketch = Sketch::default();
    let outs: Values = (0..outs).map(|_| sketch.value()).collect();
    sketch.each(planes[0].len() as u32, |sketch, row| {
        let planes: Vec<Plane> = planes.iter().map(|words| sketch.plane(words.clone())).collect();
        let arguments: Vec<Value> = planes.iter().map(|&plane| sketch.load(plane, row)).collect();
        vec![reduce(sketch, reduction, &arguments, &outs)]
    });
    sketch.keep(&outs);
    let [plain, cramped] = [&PLAIN, &CRAMPED].map(|device| sketch.run(device, 2).pop().unwrap());
    assert_eq!(plain, cramped);
    plain
}

/// Finite numbers of every size that cancel in pairs, around `rest`.
fn hidden_among_pairs<T: Copy>(rest: &[T], pairs: u32, number: impl Fn([u32; 4], bool) -> T) -> Vec<T> {
    let side = |negative| (0..pairs).map(move |index| (random(1, index), negative));
    let make = |(words, negative)| number(words, negative);
    side(false).map(make).chain(rest.iter().copied()).chain(side(true).rev().map(make)).collect()
}

#[test]
fn float_sums_are_exact_and_rounded_once() {
    let (tiny, tie) = (f32::from_bits(1), f32::EPSILON / 2.0);
    let cases: [(&[f32], f32); 7] = [
        (&[-0.0], 0.0),
        (&[-tiny, -tiny], -2.0 * tiny),
        (&[1.0, tie], 1.0),
        (&[-1.0, -tie, -tiny], -1.0 - f32::EPSILON),
        (&[f32::MAX, f32::MAX], f32::INFINITY),
        (&[f32::NEG_INFINITY, f32::MAX], f32::NEG_INFINITY),
        (&[f32::INFINITY, f32::NEG_INFINITY], f32::from_bits(0x7fc0_0000)),
    ];
    for (pairs, (rest, total)) in [3, 20_000].into_iter().flat_map(|pairs| cases.map(|case| (pairs, case))) {
        let rest: Vec<u32> = rest.iter().map(|float| float.to_bits()).collect();
        let terms =
            hidden_among_pairs(&rest, pairs, |words, negative| (words[0] % 0x7f80_0000) | u32::from(negative) << 31);
        assert_eq!(reduced(Reduction::Sum(Number::Float), &[terms], 1), [total.to_bits()], "{rest:x?}");
    }
}

#[test]
fn sums_of_ordinary_products_are_exact_and_rounded_once() {
    let (least, most) = (2f32.powi(-63), 2f32.powi(63).next_down());
    let cases: [(&[f32], f32); 5] = [
        (&[-0.0], 0.0),
        (&[least, -least.next_up()], -least * f32::EPSILON),
        (&[-1.0, -f32::EPSILON / 2.0, -least], -1.0 - f32::EPSILON),
        (&[-most; 512], -512.0 * most),
        (&[1.0, f32::EPSILON / 2.0, f32::from_bits(1)], 1.0 + f32::EPSILON),
    ];
    for (rest, total) in cases {
        let rest: Vec<u32> = rest.iter().map(|float| float.to_bits()).collect();
        let terms = hidden_among_pairs(&rest, 1000, |words, negative| {
            ((64 << 23) + words[0] % (126 << 23)) | u32::from(negative) << 31
        });
        let (mut sketch, rows) = (Sketch::default(), terms.len() as u32);
        let (plane, totals) = (sketch.plane(terms), sketch.plane(vec![0; 9]));
        let sum = |sketch: &mut Sketch| {
            let outs: Values = [sketch.value()][..].into();
            sketch.each(rows, |sketch, row| {
                let word = sketch.load(plane, row);
                let term = sketch.apply_with(Op::FloatMul, word, 1f32.to_bits());
                vec![reduce(sketch, Reduction::Sum(Number::Float), &[term], &outs)]
            });
            outs[0]
        };
        sketch.each(9, |sketch, _| vec![Effect::Write { plane: totals, value: sum(sketch) }]);
        let whole = sum(&mut sketch);
        sketch.keep(&[whole]);
        assert_eq!(sketch.run(&WORST, 2)[1..].concat(), [total.to_bits(); 10], "{rest:x?}");
    }
}

#[test]
fn a_half_sum_is_not_rounded_to_a_float_first() {
    let terms = [2048.0, 1.0, 2f32.powi(-24)].map(f32::to_bits).to_vec();
    assert_eq!(reduced(Reduction::Sum(Number::Half), &[terms], 1), [2050f32.to_bits()]);
}

#[test]
fn double_sums_are_exact_and_rounded_once() {
    let (tiny, tie) = (f64::from_bits(1), f64::EPSILON / 2.0);
    let cases: [(&[f64], f64); 4] = [
        (&[-tiny], -tiny),
        (&[1.0, tie], 1.0),
        (&[1.0, tie, tiny], 1.0 + f64::EPSILON),
        (&[f64::NEG_INFINITY, 0.1], f64::NEG_INFINITY),
    ];
    for (rest, total) in cases {
        let terms = hidden_among_pairs(rest, 3000, |[low, high, ..], negative| {
            f64::from_bits(u64::from((high % 0x7ff0_0000) | u32::from(negative) << 31) << 32 | u64::from(low))
        });
        let planes = [0, 32].map(|shift| terms.iter().map(|term| (term.to_bits() >> shift) as u32).collect());
        let expected = [0, 32].map(|shift| (total.to_bits() >> shift) as u32);
        assert_eq!(reduced(Reduction::Sum(Number::Double), &planes, 2), expected, "{rest:?}");
    }
}

#[test]
fn integer_sums_say_whether_the_total_fits() {
    let mut terms = [vec![i32::MAX as u32; 20_000], vec![-i32::MAX as u32; 20_001]].concat();
    assert_eq!(reduced(Reduction::Sum(Number::Integer), &[terms.clone()], 2), [-i32::MAX as u32, 0]);
    terms.push(-2i32 as u32);
    assert_eq!(reduced(Reduction::Sum(Number::Integer), &[terms.clone()], 2), [i32::MAX as u32, 1]);
    assert_eq!(reduced(Reduction::Sum(Number::Long), &[vec![0; terms.len()], terms], 3), [0, i32::MAX as u32, 1]);
}

#[test]
fn least_compares_first_word_first() {
    let keys: Vec<[u32; 3]> =
        (0..70_001).map(|row| random(2, row)).map(|[a, b, c, _]| [a % 5 + 1, b % 50, c]).collect();
    let planes = [0, 1, 2].map(|word| keys.iter().map(|key| key[word]).collect());
    assert_eq!(reduced(Reduction::Least, &planes, 3), keys.iter().min().unwrap());
}

#[test]
fn scatters_are_exact_into_few_targets_and_many() {
    for targets in [1, 7, 40_000] {
        let terms: Vec<(u32, i32)> =
            (0..30_000).map(|row| random(3, row)).map(|[a, b, ..]| (a % (targets + 1), b as i32 >> 8)).collect();
        let mut totals = vec![None; targets as usize + 1];
        terms.iter().for_each(|&(target, term)| *totals[target as usize].get_or_insert(0) -= i64::from(term));
        let expected =
            totals[..targets as usize].iter().map(|total| total.map_or(-0.0, |total| total as f32).to_bits());

        let mut sketch = Sketch::default();
        let planes = [sketch.plane(vec![0x8000_0000; targets as usize])][..].into();
        let keys = sketch.plane(terms.iter().map(|term| term.0).collect());
        let weights = sketch.plane(terms.iter().map(|term| (term.1 as f32).to_bits()).collect());
        sketch.each(terms.len() as u32, |sketch, row| {
            let (arguments, keep) = ([sketch.load(weights, row)][..].into(), sketch.constant(1));
            let (number, row) = (Number::Float, sketch.load(keys, row));
            vec![Effect::Scatter(Scatter {
                number,
                planes,
                row,
                arguments,
                op: ScatterOp::Subtract,
                keep,
                site: Site(0),
            })]
        });
        for device in [&PLAIN, &CRAMPED] {
            assert!(sketch.run(device, 1)[0].iter().copied().eq(expected.clone()), "{targets} targets");
        }
    }
}

/// Runs an instruction over scratch planes, the first of which start as `inputs`, and gives them all.
fn through_scratch(inputs: &[Vec<u32>], outputs: usize, inst: impl Fn(Value, &[Plane]) -> Inst) -> [Vec<Vec<u32>>; 2] {
    let (mut sketch, rows) = (Sketch::default(), inputs[0].len() as u32);
    let state: Vec<Plane> =
        (0..inputs.len() + outputs).map(|i| sketch.plane(inputs[i.min(inputs.len() - 1)].clone())).collect();
    let scratch: Vec<Plane> = state.iter().map(|_| sketch.scratch(rows + 5)).collect();
    let copy = |sketch: &mut Sketch, from: &[Plane], to: &[Plane]| {
        sketch.each(rows, |sketch, row| {
            from.iter().zip(to).map(|(&from, &plane)| Effect::Write { plane, value: sketch.load(from, row) }).collect()
        });
    };
    copy(&mut sketch, &state, &scratch);
    let count = sketch.constant(rows);
    sketch.push(inst(count, &scratch));
    copy(&mut sketch, &scratch, &state);
    [&PLAIN, &CRAMPED].map(|device| sketch.run(device, 1))
}

#[test]
fn a_scan_carries_into_its_high_word() {
    for rows in [1, 33, 1025, 20_001] {
        let terms: Vec<u32> = (0..rows).map(|row| random(4, row)[0]).collect();
        let scan =
            |rows, planes: &[Plane]| Inst::Scan { rows, input: planes[0], low: planes[1], high: Some(planes[2]) };
        for state in through_scratch(std::slice::from_ref(&terms), 2, scan) {
            let mut total = 0;
            for (row, &term) in terms.iter().enumerate() {
                assert_eq!(u64::from(state[2][row]) << 32 | u64::from(state[1][row]), total, "row {row}");
                total += u64::from(term);
            }
        }
    }
}

#[test]
fn an_order_is_stable() {
    for (rows, masks) in [(1, [!0; 2]), (130, [0x9010_0211; 2]), (600, [0; 2]), (16_000, [0x9000_0201, 0x0010_0011])] {
        let keys = [0, 1]
            .map(|word| (0..rows).map(|row| random(5, row)[word] & masks[word] | 0x0404_0404).collect::<Vec<u32>>());
        let mut expected: Vec<u32> = (0..rows).collect();
        expected.sort_by_key(|&row| (keys[0][row as usize], keys[1][row as usize]));
        let order = |rows, planes: &[Plane]| Inst::Order { rows, keys: planes[..2].to_vec(), order: planes[2] };
        for state in through_scratch(&keys, 1, order) {
            assert!(state[2] == expected, "{rows} rows");
        }
    }
}

/// Each of 100 rows counts, in floats, up to 70,000 more than its number.
pub fn long_count() -> (Sketch, Vec<u32>) {
    let mut sketch = Sketch::default();
    let expected: Vec<u32> = (70_000..70_100).map(|end| (end as f32).to_bits()).collect();
    let plane = sketch.plane(expected.iter().map(|end| end - 1).collect());
    sketch.each(100, |sketch, row| {
        // A subnormal start makes the odd rows suspect.
        let (end, first) = (sketch.load(plane, row), sketch.apply_with(Op::And, row, 1));
        let value = sketch.repeat(first, |sketch, count| {
            let next = sketch.apply_with(Op::FloatAdd, count, 1f32.to_bits());
            (next, sketch.apply(Op::FloatLt, &[next, end]))
        });
        vec![Effect::Write { plane, value }]
    });
    (sketch, expected)
}

#[test]
fn loops_run_past_any_cap() {
    let (sketch, expected) = long_count();
    assert_eq!(sketch.run(&PLAIN, 2)[0], expected);
}

#[test]
fn each_outer_row_sums_a_long_inner_table() {
    for (outer, inner) in [(20, 200_000), (130, 70_000)] {
        let mut sketch = Sketch::default();
        let plane = sketch.plane(vec![0; outer as usize]);
        sketch.each(outer, |sketch, row| {
            let outs: Values = [sketch.value()][..].into();
            sketch.each(inner, |sketch, other| {
                let whole = sketch.apply(Op::Add, &[row, other]);
                let term = sketch.apply(Op::UnsignedToFloat, &[whole]);
                vec![reduce(sketch, Reduction::Sum(Number::Float), &[term], &outs)]
            });
            vec![Effect::Write { plane, value: outs[0] }]
        });
        let total = |row: u32| ((row..row + inner).map(u64::from).sum::<u64>() as f32).to_bits();
        assert_eq!(sketch.run(&PLAIN, 1)[0], (0..outer).map(total).collect::<Vec<_>>());
    }
}
