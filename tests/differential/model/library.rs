//! The library's functions.

use super::random::{pcg, philox, threefry, xorwow_next};
use super::scalar::{binary, by_component, extreme, fit, floating, is_nan, real, rounded, through_float, whole};
use super::{Answer, Trouble};
use crate::value::{Scalar, Value};
use lusine_interp::ops::Op;
use std::cmp::Ordering;

/// The result of the function spelled `name`.
pub fn library(name: &str, arguments: &[Value]) -> Answer {
    let name = name.rsplit('.').next().unwrap_or(name);
    let words = || arguments.iter().flat_map(Value::words).collect::<Vec<_>>();
    let word = |place: usize| words().get(place).copied().unwrap_or(0);
    let draws = |index: u32| philox([index, 0, word(1), word(4)], [word(0), word(2)]);
    let list = |words: &[u32]| words.iter().map(|word| Value::Bits(*word)).collect();
    let first = &arguments[0];
    Ok(match name {
        "any" => Value::Bool(first.parts().iter().any(Value::holds)),
        "all" => Value::Bool(first.parts().iter().all(Value::holds)),
        "dot" => dot(first, &arguments[1])?,
        "cross" => cross(first.parts(), arguments[1].parts())?,
        "length" => library("sqrt", &[dot(first, first)?])?,
        "normalize" => {
            let length = library("length", arguments)?;
            first.parts().iter().map(|component| floating("/", component, &length)).collect()
        }
        "draws" => list(&draws(word(3))),
        "draw" => Value::Bits(draws(word(3) >> 2)[word(3) as usize & 3]),
        "normals" => own_bits(Op::Normals, &words()).into_iter().map(float).collect(),
        "normal" => float(own_bits(Op::Normals, &words())[0]),
        "philox4x32" => list(&philox([0, 1, 2, 3].map(word), [4, 5].map(word))),
        "threefry2x32" | "threefry4x32" => list(&threefry(&first.words(), &arguments[1].words())),
        "xorwow_seed" => list(&own_bits(Op::XorwowSeed, &words())),
        "xorwow_next" => list(&xorwow_next([0, 1, 2, 3, 4, 5].map(word))),
        "xorwow_value" => Value::Bits(word(4).wrapping_add(word(5))),
        _ => by_component(arguments, |components| scalar_function(name, components))?,
    })
}

fn scalar_function(name: &str, arguments: &[Value]) -> Answer {
    let first = &arguments[0];
    let scalar = first.scalar();
    let word = |place: usize| arguments[place].words()[0];
    let high_product = || ((u64::from(word(0)) * u64::from(word(1))) >> 32) as u32;
    Ok(match name {
        "abs" if scalar.is_floating() => rounded(scalar, real(first).abs()),
        "abs" => fit(scalar, whole(first).abs())?,
        "min" => extreme(Ordering::Less, first, &arguments[1]).clone(),
        "max" => extreme(Ordering::Greater, first, &arguments[1]).clone(),
        "clamp" => extreme(Ordering::Less, extreme(Ordering::Greater, first, &arguments[1]), &arguments[2]).clone(),
        "sign" if is_nan(first) => first.clone(),
        "sign" if scalar.is_floating() => scalar.number(i64::from(real(first) > 0.0) - i64::from(real(first) < 0.0)),
        "sign" => scalar.number(whole(first).signum() as i64),
        "mix" => {
            let rest = floating("-", &scalar.number(1), &arguments[2]);
            floating("+", &floating("*", first, &rest), &floating("*", &arguments[1], &arguments[2]))
        }
        "mod" if scalar == Scalar::Double => Value::Double(exact_mod(real(first), real(&arguments[1]))),
        "mod" if scalar.is_floating() => floating_mod(first, &arguments[1]),
        "mod" => binary("mod", first, &arguments[1])?,
        "floor" => rounded(scalar, real(first).floor()),
        "ceil" => rounded(scalar, real(first).ceil()),
        "trunc" => rounded(scalar, real(first).trunc()),
        "round" => rounded(scalar, real(first).round_ties_even()),
        "sqrt" => through_float(scalar, real(first).sqrt()),
        "is_nan" => Value::Bool(is_nan(first)),
        "is_finite" => Value::Bool(real(first).is_finite()),
        "float_bits" => Value::Bits(word(0)),
        "bits_float" => float(word(0)),
        "mulhi" => Value::Bits(high_product()),
        "rotl" => Value::Bits(word(0).rotate_left(word(1))),
        "pcg" => Value::Bits(pcg(word(0))),
        "uniform" => Value::Float((word(0) >> 8) as f32 / 16_777_216.0),
        "below" if whole(&arguments[1]) < 1 => return Err(Trouble::EmptyRange),
        "below" => Value::Integer(high_product() as i32),
        "exponential" => {
            let uniform = (word(0) as f32 + 0.5) / 4_294_967_296.0;
            Value::Float(0.0 - f32::from_bits(own_bits(Op::Log, &[uniform.to_bits()])[0]))
        }
        _ if scalar == Scalar::Double => {
            let op = maths_function(name).for_doubles().expect("every maths function takes doubles");
            let words = own_bits(op, &arguments.iter().flat_map(Value::words).collect::<Vec<_>>());
            Value::Double(f64::from_bits(u64::from(words[1]) << 32 | u64::from(words[0])))
        }
        _ => {
            let words: Vec<_> = (0..arguments.len()).map(word).collect();
            rounded(scalar, f32::from_bits(own_bits(maths_function(name), &words)[0]).into())
        }
    })
}

fn exact_mod(dividend: f64, divisor: f64) -> f64 {
    let rest = if divisor > 0.0 && divisor.is_finite() { dividend.rem_euclid(divisor).abs() } else { f64::NAN };
    if rest == divisor { 0.0 } else { rest }
}

fn floating_mod(dividend: &Value, divisor: &Value) -> Value {
    let scalar = dividend.scalar();
    if is_nan(divisor) || real(divisor) <= 0.0 {
        return rounded(scalar, f64::NAN);
    }
    let quotient = rounded(scalar, real(&floating("/", dividend, divisor)).floor());
    let mut rest = floating("-", dividend, &floating("*", divisor, &quotient));
    if real(&rest) < 0.0 {
        rest = floating("+", &rest, divisor);
    }
    if real(&rest).is_finite() && !(0.0..real(divisor)).contains(&real(&rest)) { scalar.number(0) } else { rest }
}

fn dot(left: &Value, right: &Value) -> Answer {
    let mut products = left.parts().iter().zip(right.parts()).map(|(left, right)| binary("*", left, right));
    let first = products.next().expect("a vector has components")?;
    products.try_fold(first, |total, product| binary("+", &total, &product?))
}

fn cross(left: &[Value], right: &[Value]) -> Answer {
    let product = |first: usize, second: usize| binary("*", &left[first], &right[second]);
    [(1, 2), (2, 0), (0, 1)].into_iter().map(|(i, j)| binary("-", &product(i, j)?, &product(j, i)?)).collect()
}

fn float(word: u32) -> Value {
    Value::Float(f32::from_bits(word))
}

/// The one place where the model calls the product. The language leaves the bits of the maths
/// functions, of `normals` and of xorwow's seeding to the project, so there is nothing else to go by.
pub fn own_bits(op: Op, arguments: &[u32]) -> Vec<u32> {
    op.apply(arguments).to_vec()
}

fn maths_function(name: &str) -> Op {
    match name {
        "log" => Op::Log,
        "log2" => Op::Log2,
        "log1p" => Op::Log1p,
        "exp" => Op::Exp,
        "exp2" => Op::Exp2,
        "expm1" => Op::Expm1,
        "sin" => Op::Sin,
        "cos" => Op::Cos,
        "tan" => Op::Tan,
        "asin" => Op::Asin,
        "acos" => Op::Acos,
        "atan" => Op::Atan,
        "tanh" => Op::Tanh,
        "erf" => Op::Erf,
        "log10" => Op::Log10,
        "sinh" => Op::Sinh,
        "cosh" => Op::Cosh,
        "cbrt" => Op::Cbrt,
        "erfc" => Op::Erfc,
        "normal_cdf" => Op::NormalCdf,
        "normal_quantile" => Op::NormalQuantile,
        "lgamma" => Op::Lgamma,
        "hypot" => Op::Hypot,
        "atan2" => Op::Atan2,
        "pow" => Op::Pow,
        _ => unreachable!("the model has no function {name}"),
    }
}
