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
mod trace;
mod word;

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

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident: $inputs:literal -> $outputs:literal,)*) => {
        /// An operation on words.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op { $($(#[$doc])* $name,)* }

        /// Each operation as a type that implements [`Function`].
        pub mod function { $(pub struct $name;)* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$name,)*];

            /// How many words it takes.
            pub const fn inputs(self) -> usize {
                match self { $(Op::$name => $inputs,)* }
            }

            /// How many words it gives.
            pub const fn outputs(self) -> usize {
                match self { $(Op::$name => $outputs,)* }
            }

            /// Hands the operation's [`Function`] to `visitor`.
            #[inline(always)]
            pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self { $(Op::$name => visitor.visit::<$inputs, $outputs, function::$name>(),)* }
            }
        }
    };
}

operations! {
    /// Wraps, as `Sub` and `Mul` do.
    Add: 2 -> 1, Sub: 2 -> 1, Mul: 2 -> 1,
    /// The high word of the unsigned product.
    MulHigh: 2 -> 1,
    /// Truncates. A zero divisor gives 0, as for the three below, and `MIN / -1` wraps.
    DivSigned: 2 -> 1, RemSigned: 2 -> 1, DivUnsigned: 2 -> 1, RemUnsigned: 2 -> 1,
    And: 2 -> 1, Or: 2 -> 1, Xor: 2 -> 1,
    /// The count is taken modulo 32, as for the three below.
    Shl: 2 -> 1, ShrSigned: 2 -> 1, ShrUnsigned: 2 -> 1, Rotl: 2 -> 1,
    Eq: 2 -> 1, Ne: 2 -> 1, LtSigned: 2 -> 1, LeSigned: 2 -> 1, LtUnsigned: 2 -> 1, LeUnsigned: 2 -> 1,
    MinSigned: 2 -> 1, MaxSigned: 2 -> 1, MinUnsigned: 2 -> 1, MaxUnsigned: 2 -> 1,
    /// The second word if the first is not 0, else the third.
    Select: 3 -> 1,
    /// Whether the signed result does not fit.
    AddOverflows: 2 -> 1, SubOverflows: 2 -> 1, MulOverflows: 2 -> 1,

    FloatAdd: 2 -> 1, FloatSub: 2 -> 1, FloatMul: 2 -> 1, FloatDiv: 2 -> 1, FloatSqrt: 1 -> 1,
    FloatNeg: 1 -> 1, FloatAbs: 1 -> 1,
    /// NaN if either is NaN, and -0 is below +0.
    FloatMin: 2 -> 1, FloatMax: 2 -> 1,
    FloatEq: 2 -> 1, FloatLt: 2 -> 1, FloatLe: 2 -> 1,
    Floor: 1 -> 1, Ceil: 1 -> 1, Trunc: 1 -> 1,
    /// Ties go to even.
    Round: 1 -> 1,
    /// Turns any NaN into `0x7fc00000`.
    FloatCanonical: 1 -> 1,
    /// An unsigned word that orders as the float does, with -0 below +0 and any NaN last.
    FloatKey: 1 -> 1,
    SignedToFloat: 1 -> 1, UnsignedToFloat: 1 -> 1,
    /// Truncates. NaN, and a value that does not fit, give `i32::MIN`.
    FloatToSigned: 1 -> 1,
    /// Rounds to the nearest binary16.
    FloatToHalf: 1 -> 1,

    LongAdd: 4 -> 2, LongSub: 4 -> 2, LongMul: 4 -> 2,
    /// As `DivSigned` and `RemSigned`.
    LongDiv: 4 -> 2, LongRem: 4 -> 2,
    LongAddOverflows: 4 -> 1, LongSubOverflows: 4 -> 1, LongMulOverflows: 4 -> 1,
    LongLt: 4 -> 1,
    /// The count is one word, taken modulo 64. `LongShr` keeps the sign.
    LongShl: 3 -> 2, LongShr: 3 -> 2,
    LongToFloat: 2 -> 1, LongToDouble: 2 -> 2,

    DoubleAdd: 4 -> 2, DoubleSub: 4 -> 2, DoubleMul: 4 -> 2, DoubleDiv: 4 -> 2, DoubleSqrt: 2 -> 2,
    DoubleMin: 4 -> 2, DoubleMax: 4 -> 2,
    DoubleEq: 4 -> 1, DoubleLt: 4 -> 1, DoubleLe: 4 -> 1,
    DoubleCanonical: 2 -> 2,
    FloatToDouble: 1 -> 2, DoubleToFloat: 2 -> 1, DoubleToHalf: 2 -> 1,
    /// Truncates. NaN, and a value that does not fit, give `i64::MIN`.
    DoubleToLong: 2 -> 2,

    Log: 1 -> 1, Log2: 1 -> 1, Log1p: 1 -> 1, Exp: 1 -> 1, Exp2: 1 -> 1, Expm1: 1 -> 1,
    Sin: 1 -> 1, Cos: 1 -> 1, Tan: 1 -> 1, Asin: 1 -> 1, Acos: 1 -> 1, Atan: 1 -> 1,
    Tanh: 1 -> 1, Erf: 1 -> 1, Atan2: 2 -> 1, Pow: 2 -> 1,
    /// The slow path of `Sin`, `Cos` and `Tan`: for the magnitude of a large angle, its offset from the
    /// nearest quarter turn, and that turn's number modulo 4.
    ReduceAngle: 1 -> 2,

    /// Philox4x32-10 of four counter words and two key words.
    Philox: 6 -> 4,
    /// `lusine.error.draw` of seed, step, key, index and part.
    Draw: 5 -> 1,
    Uniform: 1 -> 1, Normals: 2 -> 2, Exponential: 1 -> 1,
    /// Takes the counter, then the key.
    Threefry2x32: 4 -> 2, Threefry4x32: 8 -> 4,
    Pcg: 1 -> 1,
    /// The state is the words x, y, z, w, v and d.
    XorwowSeed: 1 -> 6, XorwowNext: 6 -> 6, XorwowValue: 6 -> 1,

    Log10: 1 -> 1, Sinh: 1 -> 1, Cosh: 1 -> 1, Cbrt: 1 -> 1, Erfc: 1 -> 1, NormalCdf: 1 -> 1, NormalQuantile: 1 -> 1,
    Lgamma: 1 -> 1, Hypot: 2 -> 1,
    /// The slow path of `Lgamma`, for a negative number.
    LgammaPoles: 1 -> 1,
    DoubleFloor: 2 -> 2, DoubleCeil: 2 -> 2, DoubleTrunc: 2 -> 2, DoubleRound: 2 -> 2, DoubleLog: 2 -> 2,
    DoubleLog2: 2 -> 2, DoubleLog10: 2 -> 2, DoubleLog1p: 2 -> 2, DoubleExp: 2 -> 2, DoubleExp2: 2 -> 2,
    DoubleExpm1: 2 -> 2, DoubleSin: 2 -> 2, DoubleCos: 2 -> 2, DoubleTan: 2 -> 2, DoubleAsin: 2 -> 2,
    DoubleAcos: 2 -> 2, DoubleAtan: 2 -> 2, DoubleSinh: 2 -> 2, DoubleCosh: 2 -> 2, DoubleTanh: 2 -> 2,
    DoubleCbrt: 2 -> 2, DoubleErf: 2 -> 2, DoubleErfc: 2 -> 2, DoubleNormalCdf: 2 -> 2, DoubleNormalQuantile: 2 -> 2,
    DoubleLgamma: 2 -> 2,
    DoubleAtan2: 4 -> 2, DoublePow: 4 -> 2, DoubleHypot: 4 -> 2, DoubleMod: 4 -> 2,
    /// The slow paths of `DoubleLgamma`, of `DoubleMod`, and of `DoubleSin` and its kin.
    DoubleLgammaPoles: 2 -> 2, DoubleLongRemainder: 5 -> 2, DoubleReduceAngle: 2 -> 5,
}

impl Op {
    /// Whether its arguments are `double`s.
    pub const fn takes_doubles(self) -> bool {
        use Op::*;
        matches!(self, DoubleAdd | DoubleSub | DoubleMul | DoubleDiv | DoubleSqrt | DoubleMin | DoubleMax)
            || matches!(self, DoubleEq | DoubleLt | DoubleLe | DoubleCanonical)
    }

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
