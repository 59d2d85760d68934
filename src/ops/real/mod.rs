//! The maths functions of a `double`, and those of a `float` that share their formulas. As in `maths`, their bits
//! are part of the language.
//!
//! They are too many and too long to compile as SIMD kernels, so every backend runs their recipes; see
//! [`Expanded`](super::Property::Expanded). Each formula also runs directly on one value, to fold constants.

mod exp;
mod gamma;
mod log;
mod normal;
mod number;
mod roots;
mod tables;
mod trig;
mod whole;

use super::rare::Take;
use super::trace::Tracer;
use super::word::{Bits, Host};
use super::{Function, Op, Recipe, function};
use number::{Double, Single};

/// Each line reads `Name[input words] = output words`, and may use the [`Rare`](super::rare::Rare) that is named first.
macro_rules! expanded {
    ($rare:ident; $($name:ident[$($word:ident),*] = $results:expr;)*) => {$(
        #[allow(unused_variables)]
        impl Function<{ Op::$name.inputs() }, { Op::$name.outputs() }> for function::$name {
            const OP: Op = Op::$name;

            #[inline(never)]
            fn apply(arguments: [u32; Op::$name.inputs()]) -> [u32; Op::$name.outputs()] {
                let ([$($word),*], $rare) = (Bits::<Host>::wrap(arguments), &mut Take);
                Bits::<Host>::unwrap($results)
            }

            fn recipe() -> Option<Recipe> {
                let $rare = &mut Tracer;
                Some(Tracer::record(|[$($word),*]: [Bits<Tracer>; Op::$name.inputs()]| $results))
            }
        }
    )*};
}

expanded! { rare;
    Log10[x] = Single::new(x).log10().words();
    Sinh[x] = Single::new(x).sinh().words();
    Cosh[x] = Single::new(x).cosh().words();
    Cbrt[x] = Single::new(x).cbrt().words();
    Erfc[x] = Single::new(x).erfc().words();
    NormalCdf[x] = Single::new(x).normal_cdf().words();
    NormalQuantile[x] = Single::new(x).normal_quantile().words();
    Lgamma[x] = Single::new(x).lgamma(rare).words();
    Hypot[x, y] = Single::new(x).hypot(Single::new(y)).words();
    LgammaPoles[x] = Single::new(x).lgamma_poles().words();

    DoubleFloor[a, b] = Double::new([a, b]).floor().words();
    DoubleCeil[a, b] = Double::new([a, b]).ceil().words();
    DoubleTrunc[a, b] = Double::new([a, b]).trunc().words();
    DoubleRound[a, b] = Double::new([a, b]).round().words();
    DoubleLog[a, b] = Double::new([a, b]).log().words();
    DoubleLog2[a, b] = Double::new([a, b]).log2().words();
    DoubleLog10[a, b] = Double::new([a, b]).log10().words();
    DoubleLog1p[a, b] = Double::new([a, b]).log1p().words();
    DoubleExp[a, b] = Double::new([a, b]).exp().words();
    DoubleExp2[a, b] = Double::new([a, b]).exp2().words();
    DoubleExpm1[a, b] = Double::new([a, b]).expm1().words();
    DoubleSin[a, b] = Double::new([a, b]).sin(rare).words();
    DoubleCos[a, b] = Double::new([a, b]).cos(rare).words();
    DoubleTan[a, b] = Double::new([a, b]).tan(rare).words();
    DoubleAsin[a, b] = Double::new([a, b]).asin().words();
    DoubleAcos[a, b] = Double::new([a, b]).acos().words();
    DoubleAtan[a, b] = Double::new([a, b]).atan().words();
    DoubleSinh[a, b] = Double::new([a, b]).sinh().words();
    DoubleCosh[a, b] = Double::new([a, b]).cosh().words();
    DoubleTanh[a, b] = Double::new([a, b]).tanh().words();
    DoubleCbrt[a, b] = Double::new([a, b]).cbrt().words();
    DoubleErf[a, b] = Double::new([a, b]).erf().words();
    DoubleErfc[a, b] = Double::new([a, b]).erfc().words();
    DoubleNormalCdf[a, b] = Double::new([a, b]).normal_cdf().words();
    DoubleNormalQuantile[a, b] = Double::new([a, b]).normal_quantile().words();
    DoubleLgamma[a, b] = Double::new([a, b]).lgamma(rare).words();
    DoubleLgammaPoles[a, b] = Double::new([a, b]).lgamma_poles().words();
    DoubleAtan2[a, b, c, d] = Double::new([a, b]).atan2(Double::new([c, d])).words();
    DoublePow[a, b, c, d] = Double::new([a, b]).pow(Double::new([c, d])).words();
    DoubleHypot[a, b, c, d] = Double::new([a, b]).hypot(Double::new([c, d])).words();
    DoubleMod[a, b, c, d] = Double::new([a, b]).modulo(Double::new([c, d]), rare).words();
    DoubleLongRemainder[a, b, c, d, shift] = Double::new([a, b]).long_remainder(Double::new([c, d]), shift).words();
    DoubleReduceAngle[a, b] = Double::new([a, b]).reduce_large();
}
