//! Formulas made of several operations. Each operation still rounds for itself.

use crate::interp::tile::Formula;
use crate::ops::function::{self, FloatAdd, FloatMul, FloatSqrt};
use std::marker::PhantomData;

/// A function of two words that needs no second try.
pub trait Simple: Formula<2, 1> {
    #[inline(always)]
    fn word(left: u32, right: u32) -> u32 {
        Self::of([left, right])[0]
    }
}

impl<F: Formula<2, 1>> Simple for F {}

/// `F` with its arguments exchanged.
pub struct Flipped<F>(PhantomData<F>);

impl<F: Simple> Formula<2, 1> for Flipped<F> {
    #[inline(always)]
    fn of([a, b]: [u32; 2]) -> [u32; 1] {
        [F::word(b, a)]
    }
}

/// `(a F b) G c`
pub struct Pair<F, G>(PhantomData<(F, G)>);

impl<F: Simple, G: Simple> Formula<3, 1> for Pair<F, G> {
    #[inline(always)]
    fn of([a, b, c]: [u32; 3]) -> [u32; 1] {
        [G::word(F::word(a, b), c)]
    }
}

/// `((a F b) G c) H d`
pub struct Chain<F, G, H>(PhantomData<(F, G, H)>);

impl<F: Simple, G: Simple, H: Simple> Formula<4, 1> for Chain<F, G, H> {
    #[inline(always)]
    fn of([a, b, c, d]: [u32; 4]) -> [u32; 1] {
        [H::word(G::word(F::word(a, b), c), d)]
    }
}

/// `(a F b) H (c G d)`
pub struct Tree<F, G, H>(PhantomData<(F, G, H)>);

impl<F: Simple, G: Simple, H: Simple> Formula<4, 1> for Tree<F, G, H> {
    #[inline(always)]
    fn of([a, b, c, d]: [u32; 4]) -> [u32; 1] {
        [H::word(F::word(a, b), G::word(c, d))]
    }
}

/// `a F b ? chosen : other`
pub struct Choice<F>(PhantomData<F>);

impl<F: Simple> Formula<4, 1> for Choice<F> {
    #[inline(always)]
    fn of([a, b, chosen, other]: [u32; 4]) -> [u32; 1] {
        function::Select::of([F::word(a, b), chosen, other])
    }
}

/// `G` of the result of `F`.
pub struct Then<F, G>(PhantomData<(F, G)>);

impl<const I: usize, F: Formula<I, 1>, G: Formula<1, 1>> Formula<I, 1> for Then<F, G> {
    #[inline(always)]
    fn of(arguments: [u32; I]) -> [u32; 1] {
        G::of(F::of(arguments))
    }
}

/// `F`, with any NaN made the canonical one.
pub type Canonical<F> = Then<F, function::FloatCanonical>;

/// `a F sqrt(b)`
pub struct WithRoot<F>(PhantomData<F>);

impl<F: Simple> Formula<2, 1> for WithRoot<F> {
    #[inline(always)]
    fn of([a, b]: [u32; 2]) -> [u32; 1] {
        [F::word(a, FloatSqrt::of([b])[0])]
    }
}

/// The dot product of two 3-vectors whose components alternate.
pub struct Dot;

impl Formula<6, 1> for Dot {
    #[inline(always)]
    fn of([a, b, c, d, e, f]: [u32; 6]) -> [u32; 1] {
        [FloatAdd::word(FloatAdd::word(FloatMul::word(a, b), FloatMul::word(c, d)), FloatMul::word(e, f))]
    }
}

/// The sum of two or three squares, which reads each component once.
pub struct Squares;

impl Formula<2, 1> for Squares {
    #[inline(always)]
    fn of([x, y]: [u32; 2]) -> [u32; 1] {
        [FloatAdd::word(FloatMul::word(x, x), FloatMul::word(y, y))]
    }
}

impl Formula<3, 1> for Squares {
    #[inline(always)]
    fn of([x, y, z]: [u32; 3]) -> [u32; 1] {
        Dot::of([x, x, y, y, z, z])
    }
}

/// `squares F other`
pub struct SquaresThen<F>(PhantomData<F>);

impl<F: Simple> Formula<3, 1> for SquaresThen<F> {
    #[inline(always)]
    fn of([x, y, other]: [u32; 3]) -> [u32; 1] {
        [F::word(Squares::of([x, y])[0], other)]
    }
}

impl<F: Simple> Formula<4, 1> for SquaresThen<F> {
    #[inline(always)]
    fn of([x, y, z, other]: [u32; 4]) -> [u32; 1] {
        [F::word(Squares::of([x, y, z])[0], other)]
    }
}

/// `U(a) F b`
pub struct Converted<U, F>(PhantomData<(U, F)>);

impl<U: Formula<1, 1>, F: Simple> Formula<2, 1> for Converted<U, F> {
    #[inline(always)]
    fn of([a, b]: [u32; 2]) -> [u32; 1] {
        [F::word(U::of([a])[0], b)]
    }
}
