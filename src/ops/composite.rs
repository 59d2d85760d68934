//! Makes each operation that is written over the primitives into a [`Function`] with a recipe.

use super::trace::Tracer;
use super::word::{Bits, Host};
use super::{Function, Op, Recipe, function, long, random};

/// Each line reads `Name[input words] = output words`.
macro_rules! composites {
    ($($name:ident[$($word:pat),*] = $results:expr;)*) => {$(
        impl Function<{ Op::$name.inputs() }, { Op::$name.outputs() }> for function::$name {
            const OP: Op = Op::$name;

            #[inline(always)]
            fn apply(arguments: [u32; Op::$name.inputs()]) -> [u32; Op::$name.outputs()] {
                let [$($word),*] = Host::wrap(arguments);
                Host::unwrap($results)
            }

            fn recipe() -> Option<Recipe> {
                Some(Tracer::record(|[$($word),*]: [Bits<Tracer>; Op::$name.inputs()]| $results))
            }
        }
    )*};
}

composites! {
    LongAdd[a, b, c, d] = long::add([a, b], [c, d]);
    LongSub[a, b, c, d] = long::sub([a, b], [c, d]);
    LongMul[a, b, c, d] = long::mul([a, b], [c, d]);
    LongAddOverflows[a, b, c, d] = [long::add_overflows([a, b], [c, d])];
    LongSubOverflows[a, b, c, d] = [long::sub_overflows([a, b], [c, d])];
    LongMulOverflows[a, b, c, d] = [long::mul_overflows([a, b], [c, d])];
    LongLt[a, b, c, d] = [long::lt([a, b], [c, d])];
    LongShl[low, high, count] = long::shl([low, high], count);
    LongShr[low, high, count] = long::shr([low, high], count);

    Draw[seed, step, key, index, part] = [random::draw([seed, step, key, index, part])];
    Uniform[drawn] = [((drawn >> 8).signed_to_float() * (1.0 / 16_777_216.0)).bits()];
    Threefry2x32[a, b, c, d] = random::threefry2x32([a, b], [c, d]);
    Threefry4x32[a, b, c, d, e, f, g, h] = random::threefry4x32([a, b, c, d], [e, f, g, h]);
    Pcg[input] = [random::pcg(input)];
    XorwowSeed[seed] = random::xorwow_seed(seed);
    XorwowNext[x, y, z, w, v, d] = random::xorwow_next([x, y, z, w, v, d]);
    XorwowValue[_, _, _, _, v, d] = [v + d];
}

/// Provisional: the host's maths, with no recipes and no promise about the bits.
macro_rules! provisional {
    ($($name:ident[$($word:ident),*] = [$($result:expr),*];)*) => {$(
        impl Function<{ Op::$name.inputs() }, { Op::$name.outputs() }> for function::$name {
            const OP: Op = Op::$name;
            fn apply(arguments: [u32; Op::$name.inputs()]) -> [u32; Op::$name.outputs()] {
                let [$($word),*] = arguments.map(f32::from_bits);
                [$(f32::to_bits($result)),*]
            }
        }
    )*};
}

fn exponential(drawn: f32) -> f32 {
    0.0 - ((drawn.to_bits() as f32 + 0.5) / 4_294_967_296.0).ln()
}

fn angle(drawn: f32) -> f32 {
    crate::philox::uniform(drawn.to_bits()) * std::f32::consts::TAU
}

provisional! {
    Log[x] = [x.ln()]; Log2[x] = [x.log2()]; Log1p[x] = [x.ln_1p()]; Exp[x] = [x.exp()]; Exp2[x] = [x.exp2()];
    Expm1[x] = [x.exp_m1()]; Sin[x] = [x.sin()]; Cos[x] = [x.cos()]; Tan[x] = [x.tan()]; Asin[x] = [x.asin()];
    Acos[x] = [x.acos()]; Atan[x] = [x.atan()]; Tanh[x] = [x.tanh()]; Erf[x] = [(x * 1.2).tanh()];
    Atan2[y, x] = [y.atan2(x)]; Pow[x, y] = [x.powf(y)]; Exponential[x] = [exponential(x)];
    Normals[a, b] = [(2.0 * exponential(a)).sqrt() * angle(b).cos(), (2.0 * exponential(a)).sqrt() * angle(b).sin()];
}
