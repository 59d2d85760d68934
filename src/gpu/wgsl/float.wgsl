// Binary32 in integer code. Nothing here branches, which keeps it quick to compile.

const INFINITE = 0x7f800000u;
const NOT_A_NUMBER = 0x7fc00000u;
const ONE = 0x3f800000u;
const HIDDEN = 0x800000u;
const FRACTION = 0x7fffffu;

// The number `digits * 2^(exponent - 150)`.
struct Unpacked {
  exponent: i32,
  digits: u32,
}

fn float_size(x: u32) -> u32 {
  return x & 0x7fffffffu;
}

fn float_is_nan(x: u32) -> bool {
  return float_size(x) > INFINITE;
}

fn float_unordered(a: u32, b: u32) -> bool {
  return max(float_size(a), float_size(b)) > INFINITE;
}

fn float_unpack(size: u32) -> Unpacked {
  let exponent = max(size >> 23u, 1u);
  return Unpacked(i32(exponent), size - ((exponent - 1u) << 23u));
}

// Puts the leading digit at bit 23.
fn float_normalise(size: u32) -> Unpacked {
  let x = float_unpack(size);
  let shift = countLeadingZeros(x.digits | 1u) - 8u;
  return Unpacked(x.exponent - i32(shift), x.digits << shift);
}

// Drops 1 to 25 low bits, to nearest even.
fn shift_rounding(x: u32, count: u32) -> u32 {
  return (x + (1u << (count - 1u)) - 1u + ((x >> count) & 1u)) >> count;
}

// The float nearest `digits * 2^(exponent - 157)`, where bit 30 leads and bit 0 is sticky.
fn float_round(exponent: i32, digits: u32) -> u32 {
  let aligned = shift_sticky(digits, u32(clamp(1 - exponent, 0, 31)));
  return min((u32(clamp(exponent, 1, 255) - 1) << 23u) + shift_rounding(aligned, 7u), INFINITE);
}

// As `float_round`, to binary16. Rounding to odd first makes the second rounding the only one that counts.
fn half_round(exponent: i32, digits: u32) -> u32 {
  return float_to_half((u32(clamp(exponent, 1, 254) - 1) << 23u) + shift_sticky(digits, 7u));
}

fn soft_add(a: u32, b: u32) -> u32 {
  let big = max(float_size(a), float_size(b));
  let x = float_unpack(big);
  let y = float_unpack(min(float_size(a), float_size(b)));
  let aligned = shift_sticky(y.digits << 6u, u32(min(x.exponent - y.exponent, 31)));
  let total = (x.digits << 6u) + negate_if(aligned, (a ^ b) >= SIGN);
  let shift = countLeadingZeros(total | 1u) - 1u;
  return finish_add(a, b, big, float_round(x.exponent + 1 - i32(shift), total << shift), total == 0u);
}

// Gives a sum of this `size` its sign, and its special cases. `big` is the size of the larger operand.
fn finish_add(a: u32, b: u32, big: u32, size: u32, cancels: bool) -> u32 {
  let leader = select(b, a, float_size(a) == big);
  let special = select(leader, NOT_A_NUMBER, (a ^ b) == SIGN);
  return select(select((leader & SIGN) | size, a & b & SIGN, cancels), special, big >= INFINITE);
}

fn soft_subtract(a: u32, b: u32) -> u32 {
  return soft_add(a, b ^ SIGN);
}

fn soft_multiply(a: u32, b: u32) -> u32 {
  let big = max(float_size(a), float_size(b));
  let small = min(float_size(a), float_size(b));
  // If the larger is subnormal too, the product is far below the least float.
  let x = float_unpack(big);
  let y = float_normalise(small);
  let product = multiply_wide(x.digits << 7u, y.digits << 8u);
  let shift = 1u - (product.y >> 30u);
  let digits = (product.y << shift) | u32(product.x != 0u);
  let rounded = float_round(x.exponent + y.exponent - 126 - i32(shift), digits);
  return finish_multiply(a, b, big, small, rounded);
}

// Gives a product of this `size` its sign, and its special cases. `big` and `small` are the operands' sizes.
fn finish_multiply(a: u32, b: u32, big: u32, small: u32, size: u32) -> u32 {
  let special = select(big, NOT_A_NUMBER, small == 0u);
  return ((a ^ b) & SIGN) | select(select(size, 0u, small == 0u), special, big >= INFINITE);
}

// The quotient of `n * 2^23` by `d`, and the remainder, for `d` of 24 bits and `n` from `d` to below `2 d`.
fn quotient(n: u32, d: u32) -> vec2u {
  let high = (n << 7u) / d;
  let second = ((n << 7u) - high * d) << 8u;
  let middle = second / d;
  let third = (second - middle * d) << 8u;
  let low = third / d;
  return vec2u((high << 16u) | (middle << 8u) | low, third - low * d);
}

fn float_divide(a: u32, b: u32) -> u32 {
  let x = float_normalise(float_size(a));
  let y = float_normalise(float_size(b));
  let d = y.digits | HIDDEN;
  let below = u32((x.digits | HIDDEN) < d);
  let q = quotient((x.digits | HIDDEN) << below, d);
  // The exact quotient never ends in just a half, so any remainder is sticky.
  let digits = (q.x << 7u) | select(0u, 64u, 2u * q.y > d) | u32(q.y != 0u);
  var size = float_round(x.exponent - y.exponent + 127 - i32(below), digits);
  let vanishes = (float_size(a) == 0u) | (float_size(b) == INFINITE);
  let explodes = (float_size(b) == 0u) | (float_size(a) == INFINITE);
  size = select(select(size, 0u, vanishes), INFINITE, explodes);
  return select(((a ^ b) & SIGN) | size, NOT_A_NUMBER, (vanishes & explodes) | float_unordered(a, b));
}

// The square root of `m * 2^23`, rounded down, and the remainder, for `m` of 24 or 25 bits.
fn root(m: u32) -> vec2u {
  var result = 0u;
  var rest = 0u;
  var coming = m << 7u;
  for (var turn = 0u; turn < 24u; turn++) {
    rest = (rest << 2u) | (coming >> 30u);
    coming <<= 2u;
    let trial = (result << 2u) | 1u;
    result = (result << 1u) | u32(rest >= trial);
    rest -= select(0u, trial, rest >= trial);
  }
  return vec2u(result, rest);
}

fn float_sqrt(a: u32) -> u32 {
  let x = float_normalise(float_size(a));
  let doubled = u32(x.exponent + 125);
  let r = root((x.digits | HIDDEN) << (doubled & 1u));
  let rounded = ((doubled >> 1u) << 23u) + r.x + u32(r.y > r.x);
  return select(select(rounded, NOT_A_NUMBER, a > INFINITE), a, (float_size(a) == 0u) | (a == INFINITE));
}

// Orders floats as integers, with -0 below +0.
fn float_rank(x: u32) -> i32 {
  return signed_of(x ^ (bitcast<u32>(signed_of(x) >> 31u) >> 1u));
}

// Orders floats as integers, with the zeros equal.
fn float_level(x: u32) -> i32 {
  return signed_of(negate_if(float_size(x), x >= SIGN));
}

fn float_min(a: u32, b: u32) -> u32 {
  return select(select(b, a, float_rank(a) < float_rank(b)), NOT_A_NUMBER, float_unordered(a, b));
}

fn float_max(a: u32, b: u32) -> u32 {
  return select(select(a, b, float_rank(a) < float_rank(b)), NOT_A_NUMBER, float_unordered(a, b));
}

fn float_equal(a: u32, b: u32) -> u32 {
  return u32(((a == b) & !float_is_nan(a)) | (float_size(a | b) == 0u));
}

fn float_less(a: u32, b: u32) -> u32 {
  return u32((float_level(a) < float_level(b)) & !float_unordered(a, b));
}

fn float_at_most(a: u32, b: u32) -> u32 {
  return u32((float_level(a) <= float_level(b)) & !float_unordered(a, b));
}

// The bits below the point, of a float of at least 1.
fn fraction_mask(x: u32) -> u32 {
  return FRACTION >> (clamp(float_size(x) >> 23u, 127u, 150u) - 127u);
}

// Rounds to a whole number, towards zero or `away` from it.
fn float_whole(x: u32, away: bool) -> u32 {
  let mask = fraction_mask(x);
  let small = (x & SIGN) | select(0u, ONE, away & (float_size(x) != 0u));
  return select((x + select(0u, mask, away)) & ~mask, small, float_size(x) < ONE);
}

fn float_nearest_whole(x: u32) -> u32 {
  let mask = fraction_mask(x);
  let odd = u32((mask != 0u) & ((x & (mask + 1u)) != 0u));
  let small = (x & SIGN) | select(0u, ONE, float_size(x) > 0x3f000000u);
  return select((x + (mask >> 1u) + odd) & ~mask, small, float_size(x) < ONE);
}

fn unsigned_to_float(x: u32) -> u32 {
  let shift = countLeadingZeros(x | 1u);
  return select(((157u - shift) << 23u) + shift_rounding(shift_sticky(x << shift, 1u), 7u), 0u, x == 0u);
}

fn signed_to_float(x: u32) -> u32 {
  return (x & SIGN) | unsigned_to_float(magnitude(x));
}

fn float_to_signed(x: u32) -> u32 {
  let exponent = float_size(x) >> 23u;
  let whole = (((x & FRACTION) | HIDDEN) << 7u) >> min(157u - exponent, 31u);
  return select(negate_if(whole, x >= SIGN), SIGN, exponent > 157u);
}

fn float_to_half(x: u32) -> u32 {
  let size = float_size(x);
  let dropped = 126u - clamp(size >> 23u, 101u, 113u);
  let digits = shift_rounding((size & FRACTION) | HIDDEN, dropped) << dropped;
  let finite = select((size & INFINITE) - HIDDEN + digits, 0u, digits == 0u);
  // 65520 is the least float that rounds to infinity.
  return (x & SIGN) | select(finite, max(size, INFINITE), size >= 0x477ff000u);
}
