//! Every operation and its properties. Nothing follows from their order.

use super::Visitor;

/// What an operation works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Words, as whole numbers or as bits.
    Word,
    Float,
    Long,
    Double,
    /// It turns one type of number into another.
    Conversion,
    /// It makes random words, or a sample from them.
    Random,
}

/// Something that is true of some operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// Its two arguments can change places.
    Commutes,
    /// It gives 0 or 1.
    Test,
    /// Running it for every row costs less than a branch. Float arithmetic is never cheap: on operands that the branch
    /// would have kept from it, it could send a GPU's row down the slow path.
    Cheap,
    /// It gives no NaN but the one that [`Op::FloatCanonical`] does.
    Canonical,
    /// It is a long chain of dependent steps, so the CPU interleaves those of several rows.
    Chain,
    /// It has no SIMD kernel, so the CPU runs the steps of its recipe.
    Expanded,
}

/// A maths function of the language, which takes `float`s, `half`s or `double`s.
#[derive(Clone, Copy, Debug)]
pub struct MathsFunction {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub for_floats: Op,
    pub for_doubles: Op,
}

macro_rules! operations {
    ($(
        $(#[$doc:meta])*
        $name:ident: $inputs:literal -> $outputs:literal, $kind:ident, $cost:literal, [$($property:ident),*]
        $(, $function:ident($($parameter:ident),*) with $double:ident)?;
    )*) => {
        /// An operation on words.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op { $($(#[$doc])* $name,)* }

        /// Each operation as a type that implements [`Function`](super::Function).
        pub mod function { $(pub struct $name;)* }

        impl MathsFunction {
            pub const ALL: &[MathsFunction] = &[$($(MathsFunction {
                name: stringify!($function),
                parameters: &[$(stringify!($parameter)),*],
                for_floats: Op::$name,
                for_doubles: Op::$double,
            },)?)*];
        }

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

            pub const fn kind(self) -> Kind {
                match self { $(Op::$name => Kind::$kind,)* }
            }

            /// Roughly how many additions take as long on a CPU.
            pub const fn cost(self) -> u32 {
                match self { $(Op::$name => $cost,)* }
            }

            pub const fn is(self, property: Property) -> bool {
                let properties: u32 = match self { $(Op::$name => 0 $(| 1 << Property::$property as u32)*,)* };
                properties >> property as u32 & 1 == 1
            }

            /// Hands the operation's [`Function`](super::Function) to `visitor`.
            #[inline(always)]
            pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self { $(Op::$name => visitor.visit::<$inputs, $outputs, function::$name>(),)* }
            }
        }
    };
}

impl Op {
    /// Whether it is arithmetic on `double`s that has a SIMD kernel.
    pub const fn takes_doubles(self) -> bool {
        matches!(self.kind(), Kind::Double) && !self.is(Property::Expanded)
    }

    /// The operation that does for `double`s what this maths function does for `float`s.
    pub fn for_doubles(self) -> Option<Op> {
        MathsFunction::ALL.iter().find(|function| function.for_floats == self).map(|function| function.for_doubles)
    }
}

// Each line gives the words in and out, the kind, the cost and the properties. A maths function ends with its name and
// parameters in the language, and its operation for `double`s.
operations! {
    /// Wraps, as `Sub` and `Mul` do.
    Add: 2 -> 1, Word, 1, [Commutes, Cheap];
    Sub: 2 -> 1, Word, 1, [Cheap];
    Mul: 2 -> 1, Word, 1, [Commutes, Cheap];
    /// The high word of the unsigned product.
    MulHigh: 2 -> 1, Word, 3, [Commutes];
    /// Truncates. A zero divisor gives 0, as for the three below, and `MIN / -1` wraps.
    DivSigned: 2 -> 1, Word, 8, [];
    RemSigned: 2 -> 1, Word, 8, [];
    DivUnsigned: 2 -> 1, Word, 8, [];
    RemUnsigned: 2 -> 1, Word, 8, [];
    And: 2 -> 1, Word, 1, [Commutes, Cheap];
    Or: 2 -> 1, Word, 1, [Commutes, Cheap];
    Xor: 2 -> 1, Word, 1, [Commutes, Cheap];
    /// The count is taken modulo 32, as for the three below.
    Shl: 2 -> 1, Word, 1, [Cheap];
    ShrSigned: 2 -> 1, Word, 1, [Cheap];
    ShrUnsigned: 2 -> 1, Word, 1, [Cheap];
    Rotl: 2 -> 1, Word, 1, [];
    Eq: 2 -> 1, Word, 1, [Commutes, Test, Cheap];
    Ne: 2 -> 1, Word, 1, [Commutes, Test, Cheap];
    LtSigned: 2 -> 1, Word, 1, [Test, Cheap];
    LeSigned: 2 -> 1, Word, 1, [Test, Cheap];
    LtUnsigned: 2 -> 1, Word, 1, [Test, Cheap];
    LeUnsigned: 2 -> 1, Word, 1, [Test, Cheap];
    MinSigned: 2 -> 1, Word, 1, [Cheap];
    MaxSigned: 2 -> 1, Word, 1, [Cheap];
    MinUnsigned: 2 -> 1, Word, 1, [];
    MaxUnsigned: 2 -> 1, Word, 1, [];
    /// The second word if the first is not 0, else the third.
    Select: 3 -> 1, Word, 1, [Cheap];
    /// Whether the signed result does not fit.
    AddOverflows: 2 -> 1, Word, 1, [Test, Cheap];
    SubOverflows: 2 -> 1, Word, 1, [Test, Cheap];
    MulOverflows: 2 -> 1, Word, 3, [Test];

    FloatAdd: 2 -> 1, Float, 1, [Commutes];
    FloatSub: 2 -> 1, Float, 1, [];
    FloatMul: 2 -> 1, Float, 1, [Commutes];
    FloatDiv: 2 -> 1, Float, 3, [];
    FloatSqrt: 1 -> 1, Float, 3, [];
    FloatNeg: 1 -> 1, Float, 1, [Cheap];
    FloatAbs: 1 -> 1, Float, 1, [Cheap];
    /// NaN if either is NaN, and -0 is below +0.
    FloatMin: 2 -> 1, Float, 1, [];
    FloatMax: 2 -> 1, Float, 1, [];
    FloatEq: 2 -> 1, Float, 1, [Test, Cheap];
    FloatLt: 2 -> 1, Float, 1, [Test, Cheap];
    FloatLe: 2 -> 1, Float, 1, [Test, Cheap];
    Floor: 1 -> 1, Float, 1, [], floor(x) with DoubleFloor;
    Ceil: 1 -> 1, Float, 1, [], ceil(x) with DoubleCeil;
    Trunc: 1 -> 1, Float, 1, [], trunc(x) with DoubleTrunc;
    /// Ties go to even.
    Round: 1 -> 1, Float, 1, [], round(x) with DoubleRound;
    /// Turns any NaN into `0x7fc00000`.
    FloatCanonical: 1 -> 1, Float, 1, [Canonical];
    /// An unsigned word that orders as the float does, with -0 below +0 and any NaN last.
    FloatKey: 1 -> 1, Float, 1, [];
    SignedToFloat: 1 -> 1, Conversion, 1, [Canonical];
    UnsignedToFloat: 1 -> 1, Conversion, 1, [Canonical];
    /// Truncates. NaN, and a value that does not fit, give `i32::MIN`.
    FloatToSigned: 1 -> 1, Conversion, 1, [];
    /// Rounds to the nearest binary16.
    FloatToHalf: 1 -> 1, Conversion, 3, [];

    LongAdd: 4 -> 2, Long, 2, [];
    LongSub: 4 -> 2, Long, 2, [];
    LongMul: 4 -> 2, Long, 2, [];
    /// As `DivSigned` and `RemSigned`.
    LongDiv: 4 -> 2, Long, 160, [];
    LongRem: 4 -> 2, Long, 160, [];
    LongAddOverflows: 4 -> 1, Long, 2, [];
    LongSubOverflows: 4 -> 1, Long, 2, [];
    LongMulOverflows: 4 -> 1, Long, 2, [];
    LongLt: 4 -> 1, Long, 2, [Test];
    /// The count is one word, taken modulo 64. `LongShr` keeps the sign.
    LongShl: 3 -> 2, Long, 2, [];
    LongShr: 3 -> 2, Long, 2, [];
    LongToFloat: 2 -> 1, Conversion, 1, [Canonical];
    LongToDouble: 2 -> 2, Conversion, 2, [];

    DoubleAdd: 4 -> 2, Double, 2, [];
    DoubleSub: 4 -> 2, Double, 2, [];
    DoubleMul: 4 -> 2, Double, 2, [];
    DoubleDiv: 4 -> 2, Double, 8, [];
    DoubleSqrt: 2 -> 2, Double, 8, [];
    DoubleMin: 4 -> 2, Double, 2, [];
    DoubleMax: 4 -> 2, Double, 2, [];
    DoubleEq: 4 -> 1, Double, 2, [Test];
    DoubleLt: 4 -> 1, Double, 2, [Test];
    DoubleLe: 4 -> 1, Double, 2, [Test];
    DoubleCanonical: 2 -> 2, Double, 2, [];
    FloatToDouble: 1 -> 2, Conversion, 2, [];
    DoubleToFloat: 2 -> 1, Conversion, 1, [];
    DoubleToHalf: 2 -> 1, Conversion, 1, [];
    /// Truncates. NaN, and a value that does not fit, give `i64::MIN`.
    DoubleToLong: 2 -> 2, Conversion, 2, [];

    Log: 1 -> 1, Float, 12, [Chain], log(x) with DoubleLog;
    Log2: 1 -> 1, Float, 12, [Chain], log2(x) with DoubleLog2;
    Log1p: 1 -> 1, Float, 12, [Chain], log1p(x) with DoubleLog1p;
    Exp: 1 -> 1, Float, 12, [Chain], exp(x) with DoubleExp;
    Exp2: 1 -> 1, Float, 12, [Chain], exp2(x) with DoubleExp2;
    Expm1: 1 -> 1, Float, 12, [Chain], expm1(x) with DoubleExpm1;
    Sin: 1 -> 1, Float, 24, [], sin(x) with DoubleSin;
    Cos: 1 -> 1, Float, 24, [], cos(x) with DoubleCos;
    Tan: 1 -> 1, Float, 24, [], tan(x) with DoubleTan;
    Asin: 1 -> 1, Float, 12, [Chain], asin(x) with DoubleAsin;
    Acos: 1 -> 1, Float, 12, [Chain], acos(x) with DoubleAcos;
    Atan: 1 -> 1, Float, 12, [Chain], atan(x) with DoubleAtan;
    Tanh: 1 -> 1, Float, 12, [Chain], tanh(x) with DoubleTanh;
    Erf: 1 -> 1, Float, 12, [Chain], erf(x) with DoubleErf;
    Atan2: 2 -> 1, Float, 24, [Chain], atan2(y, x) with DoubleAtan2;
    Pow: 2 -> 1, Float, 48, [Chain], pow(x, y) with DoublePow;
    /// The slow path of `Sin`, `Cos` and `Tan`: for the magnitude of a large angle, its offset from the
    /// nearest quarter turn, and that turn's number modulo 4.
    ReduceAngle: 1 -> 2, Float, 2, [];

    /// Philox4x32-10 of four counter words and two key words.
    Philox: 6 -> 4, Random, 24, [];
    /// `lusine.error.draw` of seed, step, key, index and part.
    Draw: 5 -> 1, Random, 24, [];
    Uniform: 1 -> 1, Random, 1, [Canonical];
    Normals: 2 -> 2, Random, 24, [Canonical, Chain];
    Exponential: 1 -> 1, Random, 12, [Canonical, Chain];
    /// Takes the counter, then the key.
    Threefry2x32: 4 -> 2, Random, 24, [];
    Threefry4x32: 8 -> 4, Random, 48, [];
    Pcg: 1 -> 1, Random, 3, [];
    /// The state is the words x, y, z, w, v and d.
    XorwowSeed: 1 -> 6, Random, 6, [];
    XorwowNext: 6 -> 6, Random, 6, [];
    XorwowValue: 6 -> 1, Random, 2, [];

    Log10: 1 -> 1, Float, 100, [Expanded], log10(x) with DoubleLog10;
    Sinh: 1 -> 1, Float, 100, [Expanded], sinh(x) with DoubleSinh;
    Cosh: 1 -> 1, Float, 100, [Expanded], cosh(x) with DoubleCosh;
    Cbrt: 1 -> 1, Float, 100, [Expanded], cbrt(x) with DoubleCbrt;
    Erfc: 1 -> 1, Float, 100, [Expanded], erfc(x) with DoubleErfc;
    NormalCdf: 1 -> 1, Float, 100, [Expanded], normal_cdf(x) with DoubleNormalCdf;
    NormalQuantile: 1 -> 1, Float, 100, [Expanded], normal_quantile(p) with DoubleNormalQuantile;
    Lgamma: 1 -> 1, Float, 100, [Expanded], lgamma(x) with DoubleLgamma;
    Hypot: 2 -> 1, Float, 100, [Expanded], hypot(x, y) with DoubleHypot;
    /// The slow path of `Lgamma`, for a negative number.
    LgammaPoles: 1 -> 1, Float, 100, [Expanded];
    DoubleFloor: 2 -> 2, Double, 4, [Expanded];
    DoubleCeil: 2 -> 2, Double, 4, [Expanded];
    DoubleTrunc: 2 -> 2, Double, 4, [Expanded];
    DoubleRound: 2 -> 2, Double, 4, [Expanded];
    DoubleLog: 2 -> 2, Double, 100, [Expanded];
    DoubleLog2: 2 -> 2, Double, 100, [Expanded];
    DoubleLog10: 2 -> 2, Double, 100, [Expanded];
    DoubleLog1p: 2 -> 2, Double, 100, [Expanded];
    DoubleExp: 2 -> 2, Double, 100, [Expanded];
    DoubleExp2: 2 -> 2, Double, 100, [Expanded];
    DoubleExpm1: 2 -> 2, Double, 100, [Expanded];
    DoubleSin: 2 -> 2, Double, 100, [Expanded];
    DoubleCos: 2 -> 2, Double, 100, [Expanded];
    DoubleTan: 2 -> 2, Double, 100, [Expanded];
    DoubleAsin: 2 -> 2, Double, 100, [Expanded];
    DoubleAcos: 2 -> 2, Double, 100, [Expanded];
    DoubleAtan: 2 -> 2, Double, 100, [Expanded];
    DoubleSinh: 2 -> 2, Double, 100, [Expanded];
    DoubleCosh: 2 -> 2, Double, 100, [Expanded];
    DoubleTanh: 2 -> 2, Double, 100, [Expanded];
    DoubleCbrt: 2 -> 2, Double, 100, [Expanded];
    DoubleErf: 2 -> 2, Double, 100, [Expanded];
    DoubleErfc: 2 -> 2, Double, 100, [Expanded];
    DoubleNormalCdf: 2 -> 2, Double, 100, [Expanded];
    DoubleNormalQuantile: 2 -> 2, Double, 100, [Expanded];
    DoubleLgamma: 2 -> 2, Double, 100, [Expanded];
    DoubleAtan2: 4 -> 2, Double, 100, [Expanded];
    DoublePow: 4 -> 2, Double, 100, [Expanded];
    DoubleHypot: 4 -> 2, Double, 100, [Expanded];
    DoubleMod: 4 -> 2, Double, 100, [Expanded];
    /// The slow paths of `DoubleLgamma`, of `DoubleMod`, and of `DoubleSin` and its kin.
    DoubleLgammaPoles: 2 -> 2, Double, 100, [Expanded];
    DoubleLongRemainder: 5 -> 2, Double, 100, [Expanded];
    DoubleReduceAngle: 2 -> 5, Double, 100, [Expanded];
}
