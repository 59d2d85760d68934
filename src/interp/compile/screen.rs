//! Screens a tile for a check that seldom fails, without storing the check's condition.

use super::facts::Facts;
use crate::interp::tile::{Formula, Kernel};
use crate::ir::{Inst, Value};
use crate::ops::{Function, Op, function};
use std::marker::PhantomData;

/// One kernel that can stand for the instructions around a check, as long as it flags no row.
pub struct Screen {
    pub kernel: Kernel,
    pub inputs: [Value; 2],
    /// The result of the arithmetic that the check guards, if the kernel does that too.
    pub out: Option<Value>,
    /// How many instructions it stands for.
    pub length: usize,
}

/// The screen for the last of `block`, if that is a test, its check, and perhaps the arithmetic.
pub fn find(facts: &Facts, block: &[&Inst]) -> Option<Screen> {
    let (guarded, block) = match block.split_last()? {
        (Inst::Apply { op: op @ (Op::Add | Op::Sub | Op::Mul), arguments, outs }, rest) => {
            (Some((*op, [arguments[0], arguments[1]], outs[0])), rest)
        }
        _ => (None, block),
    };
    let (Inst::Check { failed, operands, .. }, block) = block.split_last()? else { return None };
    let (mut test, mut inputs) = last_binary(facts, block, *failed).filter(|_| operands.is_empty())?;
    let mut length = 2;
    // An overflow is rare even in the rows that a condition excuses.
    if test == Op::And
        && let Some((inner @ (Op::AddOverflows | Op::SubOverflows | Op::MulOverflows), arguments)) =
            last_binary(facts, &block[..block.len() - 1], inputs[1])
    {
        (test, inputs, length) = (inner, arguments, 3);
    }
    let Some((op, [left, right], out)) = guarded else {
        return Some(Screen { kernel: test_alone(test)?, inputs, out: None, length });
    };
    let (same, swapped) = ([left, right] == inputs, [right, left] == inputs);
    let negated = left == inputs[0]
        && facts.constant(right).is_some_and(|word| facts.constant(inputs[1]) == Some(word.wrapping_neg()));
    let kernel = match (test, op) {
        (Op::AddOverflows, Op::Add) if same || swapped => {
            Kernel::new::<2, 1, Guarded<function::Add, function::AddOverflows>>()
        }
        (Op::SubOverflows, Op::Sub) if same => Kernel::new::<2, 1, Guarded<function::Sub, function::SubOverflows>>(),
        (Op::SubOverflows, Op::Add) if negated => Kernel::new::<2, 1, Guarded<function::Sub, function::SubOverflows>>(),
        (Op::MulOverflows, Op::Mul) if same || swapped => {
            Kernel::new::<2, 1, Guarded<function::Mul, MulNearsOverflow>>()
        }
        _ => return None,
    };
    Some(Screen { kernel, inputs, out: Some(out), length: length + 1 })
}

/// The last instruction of `block`, if it is a binary operation that gives `value` to one reader.
fn last_binary(facts: &Facts, block: &[&Inst], value: Value) -> Option<(Op, [Value; 2])> {
    let Inst::Apply { op, arguments, outs } = block.last()? else { return None };
    let arguments = arguments[..].try_into().ok()?;
    (outs[..] == [value] && facts.is_read_once(value) && facts.level(value) > 0).then_some((*op, arguments))
}

fn test_alone(test: Op) -> Option<Kernel> {
    Some(match test {
        Op::AddOverflows => Kernel::new::<2, 0, Test<function::AddOverflows>>(),
        Op::SubOverflows => Kernel::new::<2, 0, Test<function::SubOverflows>>(),
        Op::MulOverflows => Kernel::new::<2, 0, Test<MulNearsOverflow>>(),
        Op::LeUnsigned => Kernel::new::<2, 0, Test<function::LeUnsigned>>(),
        Op::Eq => Kernel::new::<2, 0, Test<function::Eq>>(),
        Op::And => Kernel::new::<2, 0, Test<function::And>>(),
        _ => return None,
    })
}

/// True of every product that overflows, and of few others, at a third of the exact test's cost.
struct MulNearsOverflow;

impl Formula<2, 1> for MulNearsOverflow {
    #[inline(always)]
    fn of([a, b]: [u32; 2]) -> [u32; 1] {
        [u32::from((a as i32 as f32 * b as i32 as f32).abs() > 2.147e9)]
    }
}

struct Test<T>(PhantomData<T>);

impl<T: Formula<2, 1>> Formula<2, 0> for Test<T> {
    const STOPS_AT_FLAG: bool = true;

    fn of(_: [u32; 2]) -> [u32; 0] {
        []
    }

    #[inline(always)]
    fn branch_free(arguments: [u32; 2]) -> ([u32; 0], bool) {
        ([], T::of(arguments) != [0])
    }
}

struct Guarded<F, T>(PhantomData<(F, T)>);

impl<F: Function<2, 1>, T: Formula<2, 1>> Formula<2, 1> for Guarded<F, T> {
    const STOPS_AT_FLAG: bool = true;

    #[inline(always)]
    fn of(arguments: [u32; 2]) -> [u32; 1] {
        F::apply(arguments)
    }

    #[inline(always)]
    fn branch_free(arguments: [u32; 2]) -> ([u32; 1], bool) {
        (F::apply(arguments), T::of(arguments)[0] != 0)
    }
}
