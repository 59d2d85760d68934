//! Hints: the nearest known name, and what Lusine calls the things of other languages.

use super::types::{Scalar, Type};

/// Names from elsewhere, separated by spaces, with what to write instead.
type Foreign = &'static [(&'static str, &'static str)];

pub(super) const TYPES: Foreign = &[
    ("int i32 int32_t short size_t", "write `integer`"),
    ("uint u32 uint32_t unsigned", "write `bits`"),
    ("i64 int64_t u64 uint64_t", "write `long`"),
    ("f32 real", "write `float`"),
    ("f64", "write `double`"),
    ("f16", "write `half`"),
    ("boolean", "write `bool`"),
    ("mut", "a value that changes is declared with `var`"),
    ("auto", "write `let` or `var`, with no type"),
    ("vec2 vec2f float2", "write `vector<float, 2>`, or name it once with `using vec2 = vector<float, 2>;`"),
    ("vec3 vec3f float3", "write `vector<float, 3>`, or name it once with `using vec3 = vector<float, 3>;`"),
    ("vec4 vec4f float4", "write `vector<float, 4>`, or name it once with `using vec4 = vector<float, 4>;`"),
    ("ivec2 vec2i int2", "write `vector<integer, 2>`"),
    ("ivec3 vec3i int3", "write `vector<integer, 3>`"),
    ("ivec4 vec4i int4", "write `vector<integer, 4>`"),
    ("uvec2 uvec3 uvec4 vec2u vec3u vec4u uint2 uint3 uint4", "write `vector<bits, N>`, for N of 2 to 4"),
    ("fn def func function", "a function starts with its result's type, and a procedure with `void`"),
    ("goto", "there are no jumps; use `break`, `continue` or `return`"),
    ("enable requires", "leave this out; every type and function is always there"),
    ("atomic", "a plain field will do: `bins.n[t.key] += 1;` adds up every row's part exactly"),
    ("mat2 mat3 mat4 mat2x2 mat3x3 mat4x4", "a matrix is an array of vectors: `array<vector<float, 3>, 3>`"),
    ("string str char", "strings exist only at compile time, so no value has such a type"),
];

pub(super) const VALUES: Foreign = &[
    ("True TRUE", "write `true`"),
    ("False FALSE", "write `false`"),
    ("pi PI M_PI π math np", "write `lusine.pi` for pi; functions such as `sqrt` have no prefix"),
    ("step", "the number of the step is `lusine.step()`"),
    ("inf INFINITY nan NAN", "make an infinity with `1.0 / 0.0`, and a NaN with `0.0 / 0.0`"),
    ("None NULL null nullptr", "every value has a type and is always present; mark a missing one with a `bool`"),
    ("pass", "an empty body is `{ }`"),
    ("FLT_MAX INT_MAX INT_MIN", "write the number, such as `3.4028235e38` or `2147483647`, and name it with `const`"),
    ("static_cast float integer int double", "a conversion is written `float(x)`"),
    ("bitcast reinterpret_cast", "write `float_bits(x)` or `bits_float(x)`"),
    ("discard", "leave rows as they are with `where`, or remove them with `erase(t) where condition;`"),
    ("_", "a value that is not needed can be named with `let`"),
];

pub(super) const FUNCTIONS: Foreign = &[
    ("print printf println puts", "a program does not print; keep the value in a record, and run with `--print`"),
    (
        "rand random randn randint srand default_rng",
        "name what the draw is for, as in `random.uniform(\"start\")` or `random.normal(\"jostle\")`; --seed gives the seed",
    ),
    ("len sizeof arrayLength", "write `count(t)` for a table's rows, or `length(v)` for a vector's length"),
    ("range", "a loop is written `for (i in 0..n)`"),
    ("ln logf", "write `log`"),
    ("exp10", "write `pow(10.0, x)`"),
    ("gamma tgamma", "the gamma function of a positive `x` is `exp(lgamma(x))`; a draw is `random.gamma`"),
    ("gammaln loggamma", "write `lgamma`"),
    ("factorial", "write `exp(lgamma(n + 1.0))`"),
    ("beta", "the beta function is `exp(lgamma(a) + lgamma(b) - lgamma(a + b))`; a draw is `random.beta`"),
    ("ndtr pnorm normcdf", "write `normal_cdf`"),
    ("ndtri qnorm norminv probit", "write `normal_quantile`"),
    ("erfinv", "write `normal_quantile((x + 1.0) / 2.0) / sqrt(2.0)`"),
    ("asinh arcsinh", "write `log(x + hypot(x, 1.0))` for a positive `x`"),
    ("acosh arccosh", "write `log(x + sqrt(x * x - 1.0))`"),
    ("atanh arctanh", "write `0.5 * (log1p(x) - log1p(-x))`"),
    ("modf", "the whole part is `trunc(x)`, and the fraction is `x - trunc(x)`"),
    ("log_normal", "write `random.lognormal`"),
    (
        "nanmean nansum nanmin nanmax nanmedian nanstd",
        "leave NaNs out with `where`, as in `mean(t.x) where !is_nan(t.x)`",
    ),
    ("argsort", "keep `row(t)` in a field, and then `sort(t, t.x);`"),
    ("sqr square", "write `x * x`"),
    ("fabs fabsf", "write `abs`"),
    ("fmod fmodf", "write `mod`, which takes the sign of its second argument"),
    ("fmin fminf", "write `min`"),
    ("fmax fmaxf", "write `max`"),
    ("avg average", "write `mean`"),
    ("lerp", "write `mix(a, b, t)`"),
    ("select", "write `condition ? a : b`"),
    ("fract", "write `x - floor(x)`"),
    ("distance", "write `length(a - b)`"),
    ("norm", "write `length(v)`"),
    ("rsqrt inverseSqrt", "write `1.0 / sqrt(x)`"),
    ("fma", "nothing is fused; write `a * b + c`"),
    ("bitcast", "write `float_bits(x)` or `bits_float(x)`"),
    ("neighbor", "write `neighbour`"),
    ("append push push_back", "write `insert(t, row);`"),
    ("copysign", "write `y < 0.0 ? -abs(x) : abs(x)`"),
    ("saturate clip", "write `clamp(x, low, high)`"),
    ("step", "the number of the step is `lusine.step()`; for a threshold, write `x < edge ? 0.0 : 1.0`"),
    ("smoothstep", "write `t * t * (3.0 - 2.0 * t)`, where `t` is `clamp((x - low) / (high - low), 0.0, 1.0)`"),
    ("radians degrees", "multiply or divide by `lusine.pi / 180.0`"),
    ("stddev stdev sd", "write `std`"),
    ("percentile quartile", "write `quantile(x, q)`, with `q` from 0 to 1"),
    ("searchsorted bisect bisect_left lower_bound", "write `search(column, x)`"),
    ("lexsort", "write `sort(t, a, b);`, with the most significant key first"),
    ("cumsum", "write `prefix(t.n) + t.n`"),
    ("array", "give its type and length: `array<float, 2> { 1.0, 2.0 }`"),
    ("atomicAdd", "write `bins.n[t.key] += 1;`, which adds up every row's part exactly"),
    (
        "exit abort",
        "`return;` ends a procedure, `assert(false, \"why\");` the run, and `--until` ends it on a condition",
    ),
];

/// For what follows `random.`.
pub(super) const DRAWS: Foreign = &[
    ("random rand", "write `random.uniform`"),
    ("randn gauss gaussian standard_normal normalvariate", "write `random.normal`"),
    ("randint integers integer randrange", "write `random.below`"),
    ("bernoulli", "write `random.chance`"),
    (
        "choice choices",
        "`random.pick` chooses a row by a column of weights, and `random.categorical` an element of an array",
    ),
    ("standard_t t", "write `random.student_t`"),
    ("shuffle permutation", "write `shuffle(t, \"name\");`"),
    ("seed default_rng", "the seed is the run's: give it with --seed"),
];

/// For a field that a column lacks.
pub(super) const FIELDS: Foreign =
    &[("length size shape len count", "a table has `count(t)` rows, and a lattice has `size(g)`")];

/// A hint for an unknown name: what it is called here, else the known name that is most like it.
pub(super) fn for_name(
    name: &str,
    foreign: Foreign,
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> Option<String> {
    translated(name, foreign).or_else(|| did_you_mean(name, known))
}

/// What to write for a name from another language.
pub(super) fn translated(name: &str, foreign: Foreign) -> Option<String> {
    let translation = foreign.iter().find(|(names, _)| names.split(' ').any(|other| other == name));
    translation.map(|(_, advice)| (*advice).to_owned())
}

/// A name that lacks only its prefix, or has the wrong one, counts as very near.
pub(super) fn did_you_mean(name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    /// Comparing costs the product of the lengths, and nobody mistypes a longer name.
    const LONGEST: usize = 100;
    let last = |path: &str| path.rsplit('.').next().unwrap_or(path).to_owned();
    let allowed = (last(name).chars().count() + 1) / 3;
    let distance = |other: &str| {
        let edits = strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
        if edits <= allowed { Some(2 * edits) } else { (last(name) == last(other)).then_some(1) }
    };
    let candidates = known.into_iter().filter(|other| name.len().max(other.as_ref().len()) <= LONGEST);
    let scored = candidates.filter_map(|other| Some((distance(other.as_ref())?, other.as_ref().to_owned())));
    scored.min().map(|(_, nearest)| format!("did you mean `{nearest}`?"))
}

/// Whether `written` is a slip of the fingers for the last word of `known`. Being close is not enough, because
/// functions with close names, such as `asin` and `asinh`, often mean different things.
pub(super) fn is_slip(written: &str, known: &str) -> bool {
    let (written, known) = (written.to_lowercase(), known.rsplit('.').next().unwrap_or(known));
    let letters = |word: &str| word.chars().collect::<std::collections::BTreeSet<_>>();
    let ends = |word: &str| (word.chars().next(), word.chars().last());
    match written.len().abs_diff(known.len()) {
        2.. => false,
        // C's names for floats end in `f`.
        _ if written == known || written.strip_suffix('f') == Some(known) => true,
        // A prefix or a suffix makes another function, as in `atanh`.
        _ if written.starts_with(known) || written.ends_with(known) => false,
        _ if strsim::osa_distance(&written, known) > 1 => false,
        _ if known.len() >= 7 && !known.contains('_') => true,
        // Numbered functions, such as `exp1` and `expm1`, differ by very little.
        _ if written.len() < known.len() && written.contains(|letter: char| letter.is_ascii_digit()) => false,
        // Two letters are swapped, or one is repeated or left out.
        _ => letters(&written) == letters(known) || (written.len() < known.len() && ends(&written) == ends(known)),
    }
}

/// The nearest of a few choices, else all of them.
pub(super) fn for_choice<'a>(name: &str, plural: &str, choices: impl Iterator<Item = &'a str> + Clone) -> String {
    did_you_mean(name, choices.clone()).unwrap_or_else(|| match listed(choices) {
        list if list.is_empty() => format!("there are no {plural}"),
        list => format!("the {plural} are {list}"),
    })
}

/// "`a`, `b` and `c`".
pub(super) fn listed(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let mut quoted: Vec<String> = names.map(|name| format!("`{}`", name.as_ref())).collect();
    let last = quoted.pop().unwrap_or_default();
    if quoted.is_empty() { last } else { format!("{} and {last}", quoted.join(", ")) }
}

/// "1 value", "2 values".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) const ARRAY_COLUMN: &str = "`a[i]` is an array's element, but brackets after a column choose a row; \
                                       to reach an element in every row, pass the column to a function";

/// How to get a value of the type `wanted` from one of the type `found`.
pub(super) fn for_conversion(found: &Type, wanted: &Type) -> Option<String> {
    if matches!(found, Type::Array(element, _) if **element == *wanted)
        || matches!(wanted, Type::Array(element, _) if **element == *found)
    {
        return Some(ARRAY_COLUMN.to_owned());
    }
    let (from, to) = (found.component()?, wanted.component()?);
    Some(match (found.components(), wanted.components()) {
        (1, 1) if to == Scalar::Bool => "compare it with something, as in `x != 0`".to_owned(),
        (1, 1) if to == Scalar::Bits && from.is_floating() => "convert it with `bits(long(...))`".to_owned(),
        (_, 1) if from == Scalar::Bool && found != &Type::BOOL => {
            "combine its components with `any(...)` or `all(...)`".to_owned()
        }
        (1, 2..) => format!("`{wanted}(x)` gives every component the same value"),
        (have, want) if have == want && (from, to) == (Scalar::Float, Scalar::Double) => {
            format!("nothing converts by itself; write `{wanted}(...)`, around the operands if every digit matters")
        }
        (have, want) if have == want => format!("nothing converts by itself; write `{wanted}(...)`"),
        _ => "pick components with `.x`, `.xy` and the like".to_owned(),
    })
}
