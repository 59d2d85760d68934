//! Arithmetic on row numbers, done once for a whole tile.
//!
//! This is what keeps an index such as `row + 1` readable in place, settles its bounds and overflow
//! checks from the tile's two ends, and finds a tile's cells with two divisions.

use crate::interp::tile::{Column, Form, Kernel, Operand, Ramp};
use crate::ops::Op;

/// The result of a binary operation over `rows` rows, if it is a ramp or the same in all of them.
pub fn apply(op: Op, kernel: Kernel, left: &Column, right: &Column, rows: usize) -> Option<Column> {
    let (left, right) = (as_ramp(left)?, as_ramp(right)?);
    let at = |lane: usize| {
        let mut results = [0];
        (kernel.single)(&[Operand::word(left.at(lane)), Operand::word(right.at(lane))], &mut results);
        results[0]
    };
    let linear = || Some(Column::ramp(at(0), at(1).wrapping_sub(at(0)), rows));
    let (ramp, word) = match op {
        Op::Add | Op::Sub => return linear(),
        Op::Mul if left.stride == 0 || right.stride == 0 => return linear(),
        Op::Shl if right.stride == 0 => return linear(),
        _ if right.stride == 0 => (left, right.first),
        _ if left.stride == 0 => (right, left.first),
        _ => return None,
    };
    let (low, high) = bounds(ramp, rows)?;
    let ends_agree = || Some(at(0)).filter(|&first| first == at(rows - 1)).map(Column::word);
    match op {
        Op::LtSigned | Op::LeSigned | Op::LtUnsigned | Op::LeUnsigned => ends_agree(),
        Op::DivSigned | Op::DivUnsigned | Op::ShrSigned | Op::ShrUnsigned if right.stride == 0 => ends_agree(),
        Op::AddOverflows | Op::SubOverflows | Op::MulOverflows => ends_agree().filter(|ends| ends.same() == Some(0)),
        Op::Eq | Op::Ne if !(low..=high).contains(&word) => ends_agree(),
        Op::MinSigned | Op::MaxSigned | Op::MinUnsigned | Op::MaxUnsigned if word <= low || word >= high => linear(),
        Op::RemSigned | Op::RemUnsigned if right.stride == 0 && word as i32 > 0 && low / word == high / word => {
            linear()
        }
        Op::And if word.wrapping_add(1).is_power_of_two() && low & !word == high & !word => linear(),
        _ => None,
    }
}

fn as_ramp(column: &Column) -> Option<Ramp> {
    match column.form() {
        Form::Same(word) => Some(Ramp { first: word, stride: 0 }),
        Form::Ramp(ramp) => Some(ramp),
        Form::Stored(_) => None,
    }
}

/// The least and greatest words, if all lie in `0..2^31`. Then the ramp is monotonic whether it is
/// read as signed or unsigned.
pub fn bounds(ramp: Ramp, rows: usize) -> Option<(u32, u32)> {
    let first = i64::from(ramp.first);
    let last = first + i64::from(ramp.stride as i32) * (rows as i64 - 1);
    let (low, high) = (first.min(last), first.max(last));
    (low >= 0 && high <= i64::from(i32::MAX)).then_some((low as u32, high as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_form_is_right_in_every_row() {
        let firsts = [0, 1, 5, 8, 100, 0x7fff_fff8, 0x7fff_ffff, 0x8000_0000, -9i32 as u32, u32::MAX];
        let strides = [0, 1, 2, u32::MAX, 0x4000_0000];
        let ramps: Vec<Ramp> = firsts.iter().flat_map(|&first| strides.map(|stride| Ramp { first, stride })).collect();
        let mut closed = 0;
        for &op in Op::ALL.iter().filter(|op| op.inputs() == 2) {
            for (left, right, rows) in ramps.iter().flat_map(|a| ramps.iter().flat_map(move |b| [(a, b, 2), (a, b, 9)]))
            {
                let [a, b] = [left, right].map(|ramp| Column::ramp(ramp.first, ramp.stride, rows));
                let Some(result) = apply(op, Kernel::of(op), &a, &b, rows) else { continue };
                closed += 1;
                for lane in 0..rows {
                    assert_eq!(result.at(lane), op.apply(&[a.at(lane), b.at(lane)])[0], "{op:?} {left:?} {right:?}");
                }
            }
        }
        assert!(closed > 10_000);
    }
}
