//! What each operation does to one value.
//!
//! Every operation maps 32-bit words to 32-bit words, and is pure and total: faults are separate
//! tests in the IR. A `bool` is 0 or 1. A `half` is held as the `float` of the same value. A `long`
//! or a `double` is two words, the low one first.
//!
//! An operation that gives a NaN may give any NaN, and no operation but the bitwise ones can tell
//! two NaNs apart. The IR applies [`Op::FloatCanonical`] wherever a program could.
//!
//! A *primitive* exists twice, here and in WGSL. Every other operation is written once, generically
//! over the primitives, and reaches the GPU as its [`Recipe`].

mod composite;
mod long;
mod maths;
mod primitive;
mod random;
mod rare;
mod real;
mod table;
mod trace;
mod word;

pub use table::{Kind, MathsFunction, Op, Property, function};
pub use word::ABREAST;

use smallvec::SmallVec;
use std::ops::Range;

/// An operation's meaning as a type, so that a loop over rows can inline it.
pub trait Function<const INPUTS: usize, const OUTPUTS: usize> {
    const OP: Op;

    /// Whether it is a long chain of dependent steps, which has a quicker [`Function::abreast`].
    const IS_LONG: bool = false;

    /// The results for any arguments.
    fn apply(arguments: [u32; INPUTS]) -> [u32; OUTPUTS];

    /// A branch-free form that vectorises. The flag marks the rare arguments for which its results
    /// are wrong, and [`Function::apply`] is needed.
    #[inline(always)]
    fn common(arguments: [u32; INPUTS]) -> ([u32; OUTPUTS], bool) {
        (Self::apply(arguments), false)
    }

    /// As `apply` for several rows, whose steps it interleaves. It is needed only if `IS_LONG`.
    fn abreast(_: [[u32; ABREAST]; INPUTS]) -> [[u32; ABREAST]; OUTPUTS] {
        unreachable!("{:?} is not long", Self::OP)
    }

    /// The operation in terms of simpler ones, or `None` for a primitive.
    fn recipe() -> Option<Recipe> {
        None
    }
}

/// Receives the [`Function`] of an operation from [`Op::visit`].
pub trait Visitor {
    type Output;
    fn visit<const I: usize, const O: usize, F: Function<I, O>>(self) -> Self::Output;
}

/// An operation spelled out in simpler ones. Slots number the inputs, then each step's results.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub steps: Vec<Step>,
    pub outputs: Vec<usize>,
    /// The stretches of `steps` that a backend may run as loops, in order.
    pub repeats: Vec<Repeat>,
}

/// Steps that fall into two or more `turns`, which are alike but for their constants. None has an `only_if`.
#[derive(Clone, Debug)]
pub struct Repeat {
    pub steps: Range<usize>,
    pub turns: usize,
}

/// One line of a [`Recipe`].
#[derive(Clone, Debug)]
pub enum Step {
    Constant(u32),
    /// `op` may have a recipe of its own. Where the slot `only_if` is 0, the results are not used.
    Apply {
        op: Op,
        arguments: Vec<usize>,
        only_if: Option<usize>,
    },
}

impl Op {
    /// The results for one row. There must be [`Op::inputs`] arguments.
    pub fn apply(self, arguments: &[u32]) -> SmallVec<u32, 6> {
        struct Apply<'a>(&'a [u32]);
        impl Visitor for Apply<'_> {
            type Output = SmallVec<u32, 6>;
            fn visit<const I: usize, const O: usize, F: Function<I, O>>(self) -> Self::Output {
                SmallVec::from(&F::apply(self.0.try_into().expect("one argument for each input")))
            }
        }
        self.visit(Apply(arguments))
    }

    /// The operation in terms of simpler ones, or `None` for a primitive. Each call traces it afresh.
    pub fn recipe(self) -> Option<Recipe> {
        struct Trace;
        impl Visitor for Trace {
            type Output = Option<Recipe>;
            fn visit<const I: usize, const O: usize, F: Function<I, O>>(self) -> Self::Output {
                F::recipe()
            }
        }
        self.visit(Trace)
    }
}
