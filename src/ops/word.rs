//! The values that composite operations are written in.
//!
//! A composite is a Rust function generic over a [`Machine`]. On [`Host`] it computes; on the tracer
//! it records its recipe. [`Bits`] and [`Float`] give a machine's words Rust's operators.

use super::function;
use super::primitive::Primitive;

/// Something that can run primitives.
pub trait Machine: Copy {
    type Word: Copy;
    fn constant(bits: u32) -> Bits<Self>;
    fn call<const I: usize, const O: usize, F: Primitive<I, O>>(_: F, arguments: &[Bits<Self>; I]) -> [Bits<Self>; O];

    /// Runs `turn` for each item. Every turn must take the same steps, so that the GPU can make them a loop: only
    /// the constants may differ, and a result may be used only by the next turn, or after the last.
    fn repeat<T>(items: impl Iterator<Item = T>, turn: impl FnMut(T)) {
        items.for_each(turn);
    }
}

/// Runs each operation at once, inlined.
#[derive(Clone, Copy)]
pub struct Host;

impl Machine for Host {
    type Word = u32;

    #[inline(always)]
    fn constant(bits: u32) -> Bits<Self> {
        Bits(bits)
    }

    #[inline(always)]
    fn call<const I: usize, const O: usize, F: Primitive<I, O>>(_: F, arguments: &[Bits<Self>; I]) -> [Bits<Self>; O] {
        let mut words = [0; I];
        for index in 0..I {
            words[index] = arguments[index].0;
        }
        Bits::wrap(F::compute(&words))
    }
}

// Plain loops, because `array::map` is not always inlined, and a call would stop vectorisation.
impl<M: Machine> Bits<M> {
    #[inline(always)]
    pub fn wrap<const N: usize>(words: [M::Word; N]) -> [Self; N] {
        let mut values = [Bits(words[0]); N];
        for index in 0..N {
            values[index] = Bits(words[index]);
        }
        values
    }

    #[inline(always)]
    pub fn unwrap<const N: usize>(values: [Self; N]) -> [M::Word; N] {
        let mut words = [values[0].0; N];
        for index in 0..N {
            words[index] = values[index].0;
        }
        words
    }
}

/// How many rows of a long formula run side by side.
pub const ABREAST: usize = 4;

/// Runs each operation for several rows before the next, which gives a processor independent work
/// while it waits on a long formula's chain of results.
#[derive(Clone, Copy)]
pub struct Abreast;

impl Machine for Abreast {
    type Word = [u32; ABREAST];

    #[inline(always)]
    fn constant(bits: u32) -> Bits<Self> {
        Bits([bits; ABREAST])
    }

    #[inline(always)]
    fn call<const I: usize, const O: usize, F: Primitive<I, O>>(_: F, arguments: &[Bits<Self>; I]) -> [Bits<Self>; O] {
        let mut results = [Self::constant(0); O];
        for row in 0..ABREAST {
            let mut words = [0; I];
            for index in 0..I {
                words[index] = arguments[index].0[row];
            }
            let words = F::compute(&words);
            for index in 0..O {
                results[index].0[row] = words[index];
            }
        }
        results
    }
}

/// A word read as a wrapping unsigned integer, or as a `bool` that is 0 or 1.
#[derive(Clone, Copy)]
pub struct Bits<M: Machine>(pub M::Word);

/// A word read as a binary32.
#[derive(Clone, Copy)]
pub struct Float<M: Machine>(Bits<M>);

/// The sign bit of a float.
pub const SIGN: u32 = 0x8000_0000;
/// How many bits of a float lie below its exponent.
pub const FRACTION_BITS: u32 = 23;
/// Those bits.
pub const FRACTION: u32 = (1 << FRACTION_BITS) - 1;

impl<M: Machine> From<u32> for Bits<M> {
    #[inline(always)]
    fn from(value: u32) -> Self {
        M::constant(value)
    }
}

impl<M: Machine> From<f32> for Float<M> {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Float(M::constant(value.to_bits()))
    }
}

/// Defines methods of one argument, which may be a Rust constant, that each call one primitive.
macro_rules! methods {
    ($($method:ident -> $result:ident: $op:ident,)*) => {$(
        #[inline(always)]
        pub fn $method(self, other: impl Into<Self>) -> $result<M> {
            $result::from_bits(M::call(function::$op, &[self.bits(), other.into().bits()])[0])
        }
    )*};
}

impl<M: Machine> Bits<M> {
    methods! {
        mul_high -> Bits: MulHigh, shr_signed -> Bits: ShrSigned, rotl -> Bits: Rotl,
        eq -> Bits: Eq, ne -> Bits: Ne, lt -> Bits: LtUnsigned, lt_signed -> Bits: LtSigned,
        min -> Bits: MinUnsigned, max -> Bits: MaxUnsigned,
        min_signed -> Bits: MinSigned, max_signed -> Bits: MaxSigned,
    }

    #[inline(always)]
    fn from_bits(bits: Self) -> Self {
        bits
    }

    #[inline(always)]
    fn bits(self) -> Self {
        self
    }

    /// `yes` if this is not 0, else `no`.
    #[inline(always)]
    pub fn select(self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        M::call(function::Select, &[self, yes.into(), no.into()])[0]
    }

    /// As [`Bits::select`], between floats.
    #[inline(always)]
    pub fn choose(self, yes: impl Into<Float<M>>, no: impl Into<Float<M>>) -> Float<M> {
        Float(self.select(yes.into().0, no.into().0))
    }

    /// The float with these bits.
    #[inline(always)]
    pub fn as_float(self) -> Float<M> {
        Float(self)
    }

    /// The float nearest to this, read as signed.
    #[inline(always)]
    pub fn signed_to_float(self) -> Float<M> {
        Float(M::call(function::SignedToFloat, &[self])[0])
    }

    /// The float nearest to this, read as unsigned.
    #[inline(always)]
    pub fn unsigned_to_float(self) -> Float<M> {
        Float(M::call(function::UnsignedToFloat, &[self])[0])
    }
}

impl<M: Machine> Float<M> {
    #[inline(always)]
    fn from_bits(bits: Bits<M>) -> Self {
        Float(bits)
    }

    #[inline(always)]
    pub fn bits(self) -> Bits<M> {
        self.0
    }

    /// The bits of the absolute value, which order as the magnitudes do, with NaNs last.
    #[inline(always)]
    pub fn magnitude(self) -> Bits<M> {
        self.0 & !SIGN
    }

    /// Whether the magnitude is less than the positive `limit`. A NaN's is not.
    #[inline(always)]
    pub fn is_below(self, limit: f32) -> Bits<M> {
        self.magnitude().lt_signed(limit.to_bits())
    }

    /// Whether the magnitude is more than the positive `limit`. A NaN's is.
    #[inline(always)]
    pub fn is_above(self, limit: f32) -> Bits<M> {
        M::constant(limit.to_bits()).lt_signed(self.magnitude())
    }

    #[inline(always)]
    pub fn is_nan(self) -> Bits<M> {
        self.is_above(f32::INFINITY)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Float(self.magnitude())
    }

    /// See [`Op::FloatKey`](super::Op::FloatKey).
    #[inline(always)]
    pub fn key(self) -> Bits<M> {
        let word = self.is_nan().select(0x7fc0_0000, self.0);
        word ^ (word.shr_signed(31) | SIGN)
    }

    /// This, negated if the top bit of `sign` is set.
    #[inline(always)]
    pub fn flip(self, sign: Bits<M>) -> Self {
        Float(self.0 ^ (sign & SIGN))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Float(M::call(function::FloatSqrt, &[self.0])[0])
    }
}

/// Defines binary operators, with a Rust constant allowed on either side.
macro_rules! operators {
    ($type:ident, $constant:ty: $($trait:ident $method:ident $op:ident,)*) => {$(
        impl<M: Machine, Other: Into<Self>> std::ops::$trait<Other> for $type<M> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                Self::from_bits(M::call(function::$op, &[self.bits(), other.into().bits()])[0])
            }
        }

        impl<M: Machine> std::ops::$trait<$type<M>> for $constant {
            type Output = $type<M>;

            #[inline(always)]
            fn $method(self, other: $type<M>) -> $type<M> {
                $type::from(self).$method(other)
            }
        }
    )*};
}

operators! { Bits, u32:
    Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
    Shl shl Shl, Shr shr ShrUnsigned,
}
operators! { Float, f32: Add add FloatAdd, Sub sub FloatSub, Mul mul FloatMul, Div div FloatDiv, }

impl<M: Machine> std::ops::Neg for Float<M> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Float(M::call(function::FloatNeg, &[self.0])[0])
    }
}
