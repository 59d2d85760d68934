//! Screens a tile for a check that seldom fails, without storing the check's condition.

use super::facts::Facts;
use crate::interp::code::MOST_SCREENED;
use crate::interp::tile::{Formula, Kernel};
use crate::ir::{Inst, Value};
use crate::ops::{Function, Op, function};
use std::marker::PhantomData;

/// One kernel that can stand for the instructions around some checks, as long as it flags no row.
pub struct Screen<'a> {
    pub kernel: Kernel,
    pub inputs: Vec<Value>,
    /// The result of the arithmetic that the checks guard, if the kernel does that too.
    pub out: Option<Value>,
    /// The instructions that it stands for.
    pub insts: Vec<&'a Inst>,
}

/// Takes a screen's instructions off the end of `block`. One screen serves a whole sum or product of a few terms.
/// Its partial results are not computed, so code that is already compiled must not have `needed` them.
pub fn take<'a>(facts: &Facts, needed: &[bool], block: &mut Vec<&'a Inst>) -> Option<Screen<'a>> {
    let Guard { test, inputs, out, length } = find(facts, block)?;
    let (mut inputs, mut kernel) = (inputs.to_vec(), kernel(test, 2, out.is_some())?);
    let mut insts = block.split_off(block.len() - length);
    while out.is_some()
        && let Some(longer) = self::kernel(test, inputs.len() + 1, true)
        && let Some(last) =
            block.iter().rposition(|inst| !matches!(inst, Inst::Load { .. } | Inst::LoadNeighbour { .. }))
        && let Some(earlier) = find(facts, &block[..=last]).filter(|earlier| earlier.test == test)
        && let Some(place) = inputs[..2].iter().position(|&input| Some(input) == earlier.out)
        && facts.reads(inputs[place]) == 2
        && !needed[inputs[place].index()]
    {
        // The first two inputs are joined first, and their order does not matter.
        inputs.remove(place);
        inputs.splice(..0, earlier.inputs);
        insts.splice(..0, block.drain(last + 1 - earlier.length..=last));
        kernel = longer;
    }
    Some(Screen { kernel, inputs, out, insts })
}

/// A test, its check, and perhaps the arithmetic that they guard.
struct Guard {
    test: Op,
    inputs: [Value; 2],
    out: Option<Value>,
    /// How many instructions they are.
    length: usize,
}

/// The guard that ends `block`.
fn find(facts: &Facts, block: &[&Inst]) -> Option<Guard> {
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
    let Some((op, [left, right], out)) = guarded else { return Some(Guard { test, inputs, out: None, length }) };
    let (same, swapped) = ([left, right] == inputs, [right, left] == inputs);
    let negated = left == inputs[0]
        && facts.constant(right).is_some_and(|word| facts.constant(inputs[1]) == Some(word.wrapping_neg()));
    let is_guarded = match (test, op) {
        (Op::AddOverflows, Op::Add) | (Op::MulOverflows, Op::Mul) => same || swapped,
        (Op::SubOverflows, Op::Sub) => same,
        (Op::SubOverflows, Op::Add) => negated,
        _ => false,
    };
    is_guarded.then_some(Guard { test, inputs, out: Some(out), length: length + 1 })
}

/// The last instruction of `block`, if it is a binary operation that gives `value` to one reader.
fn last_binary(facts: &Facts, block: &[&Inst], value: Value) -> Option<(Op, [Value; 2])> {
    let Inst::Apply { op, arguments, outs } = block.last()? else { return None };
    let arguments = arguments[..].try_into().ok()?;
    (outs[..] == [value] && facts.is_read_once(value) && facts.level(value) > 0).then_some((*op, arguments))
}

/// The kernel that makes a test on so many inputs, and perhaps `computes` what it guards.
fn kernel(test: Op, inputs: usize, computes: bool) -> Option<Kernel> {
    type Sum = Guarded<function::Add, function::AddOverflows>;
    type Product = Guarded<function::Mul, MulNearsOverflow>;
    Some(match (test, inputs, computes) {
        (Op::AddOverflows, 2, true) => Kernel::new::<2, 1, Sum>(),
        (Op::AddOverflows, 3, true) => Kernel::new::<3, 1, Sum>(),
        (Op::AddOverflows, MOST_SCREENED, true) => Kernel::new::<MOST_SCREENED, 1, Sum>(),
        (Op::SubOverflows, 2, true) => Kernel::new::<2, 1, Guarded<function::Sub, function::SubOverflows>>(),
        (Op::MulOverflows, 2, true) => Kernel::new::<2, 1, Product>(),
        (Op::MulOverflows, 3, true) => Kernel::new::<3, 1, Product>(),
        (Op::AddOverflows, 2, false) => Kernel::new::<2, 0, Test<function::AddOverflows>>(),
        (Op::SubOverflows, 2, false) => Kernel::new::<2, 0, Test<function::SubOverflows>>(),
        (Op::MulOverflows, 2, false) => Kernel::new::<2, 0, Test<MulNearsOverflow>>(),
        (Op::LeUnsigned, 2, false) => Kernel::new::<2, 0, Test<function::LeUnsigned>>(),
        (Op::Eq, 2, false) => Kernel::new::<2, 0, Test<function::Eq>>(),
        (Op::And, 2, false) => Kernel::new::<2, 0, Test<function::And>>(),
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

/// Joins its arguments by `F` from left to right, and makes the test `T` each time.
struct Guarded<F, T>(PhantomData<(F, T)>);

impl<const I: usize, F: Function<2, 1>, T: Formula<2, 1>> Formula<I, 1> for Guarded<F, T> {
    const STOPS_AT_FLAG: bool = true;

    #[inline(always)]
    fn of(arguments: [u32; I]) -> [u32; 1] {
        Self::branch_free(arguments).0
    }

    #[inline(always)]
    fn branch_free(arguments: [u32; I]) -> ([u32; 1], bool) {
        let (mut total, mut flags) = (arguments[0], 0);
        for &argument in &arguments[1..] {
            flags |= T::of([total, argument])[0];
            [total] = F::apply([total, argument]);
        }
        ([total], flags != 0)
    }
}
