//! Makes each operation that is written over the primitives into a [`Function`] with a recipe.

use super::maths::{distribution, exp, inverse, log, pow, sigmoid, trig};
use super::rare::{Flag, Take};
use super::trace::Tracer;
use super::word::{ABREAST, Abreast, Bits, Host};
use super::{Function, Op, Property, Recipe, function, long, random};

/// Each line reads `Name[input words] = output words`.
macro_rules! composites {
    ($($name:ident[$($word:pat),*] = $results:expr;)*) => {$(
        impl Function<{ Op::$name.inputs() }, { Op::$name.outputs() }> for function::$name {
            const OP: Op = Op::$name;

            #[inline(always)]
            fn apply(arguments: [u32; Op::$name.inputs()]) -> [u32; Op::$name.outputs()] {
                let [$($word),*] = Bits::<Host>::wrap(arguments);
                Bits::<Host>::unwrap($results)
            }

            const IS_LONG: bool = Op::$name.is(Property::Chain);

            #[inline(always)]
            fn abreast(arguments: [[u32; ABREAST]; Op::$name.inputs()]) -> [[u32; ABREAST]; Op::$name.outputs()] {
                let [$($word),*] = Bits::<Abreast>::wrap(arguments);
                Bits::<Abreast>::unwrap($results)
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

    FloatKey[x] = [x.as_float().key()];

    Log[x] = [log::log(x.as_float()).bits()];
    Log2[x] = [log::log2(x.as_float()).bits()];
    Log1p[x] = [log::log1p(x.as_float()).bits()];
    Exp[x] = [exp::exp(x.as_float()).bits()];
    Exp2[x] = [exp::exp2(x.as_float()).bits()];
    Expm1[x] = [exp::expm1(x.as_float()).bits()];
    Asin[x] = [inverse::asin(x.as_float()).bits()];
    Acos[x] = [inverse::acos(x.as_float()).bits()];
    Atan[x] = [inverse::atan(x.as_float()).bits()];
    Tanh[x] = [sigmoid::tanh(x.as_float()).bits()];
    Erf[x] = [sigmoid::erf(x.as_float()).bits()];
    Atan2[y, x] = [inverse::atan2(y.as_float(), x.as_float()).bits()];
    Pow[x, y] = [pow::pow(x.as_float(), y.as_float()).bits()];
    ReduceAngle[angle] = trig::reduce_large(angle);

    Draw[seed, step, key, index, part] = [random::draw([seed, step, key, index, part])];
    Uniform[drawn] = [distribution::uniform(drawn).bits()];
    Normals[first, second] = distribution::normals(first, second);
    Exponential[drawn] = [distribution::exponential(drawn).bits()];
    Threefry2x32[a, b, c, d] = random::threefry2x32([a, b], [c, d]);
    Threefry4x32[a, b, c, d, e, f, g, h] = random::threefry4x32([a, b, c, d], [e, f, g, h]);
    Pcg[input] = [random::pcg(input)];
    XorwowSeed[seed] = random::xorwow_seed(seed);
    XorwowNext[x, y, z, w, v, d] = random::xorwow_next([x, y, z, w, v, d]);
    XorwowValue[_, _, _, _, v, d] = [v + d];
}

/// Each line names a function of one float and a [`Rare`](super::rare::Rare).
macro_rules! composites_with_rare_paths {
    ($($name:ident = $function:path;)*) => {$(
        impl Function<1, 1> for function::$name {
            const OP: Op = Op::$name;

            #[inline(always)]
            fn apply([x]: [u32; 1]) -> [u32; 1] {
                [$function(Bits::<Host>(x).as_float(), &mut Take).bits().0]
            }

            #[inline(always)]
            fn common([x]: [u32; 1]) -> ([u32; 1], bool) {
                let mut flag = Flag(false);
                let result = $function(Bits::<Host>(x).as_float(), &mut flag);
                ([result.bits().0], flag.0)
            }

            fn recipe() -> Option<Recipe> {
                Some(Tracer::record(|[x]| [$function(x.as_float(), &mut Tracer).bits()]))
            }
        }
    )*};
}

composites_with_rare_paths! {
    Sin = trig::sin;
    Cos = trig::cos;
    Tan = trig::tan;
}
