// Integer operations on one word, and on two with the low word first.

const SIGN = 0x80000000u;

// Hides a literal from the front end, which would fold it, and refuse some of what it folds.
fn word(x: u32) -> u32 {
  return x;
}

fn signed_of(x: u32) -> i32 {
  return bitcast<i32>(x);
}

fn negate_if(x: u32, negative: bool) -> u32 {
  return select(x, 0u - x, negative);
}

fn magnitude(x: u32) -> u32 {
  return negate_if(x, x >= SIGN);
}

fn multiply_wide(a: u32, b: u32) -> vec2u {
  let low = (a & 0xffffu) * (b & 0xffffu);
  let left = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
  let right = (a & 0xffffu) * (b >> 16u) + (left & 0xffffu);
  return vec2u(a * b, (a >> 16u) * (b >> 16u) + (left >> 16u) + (right >> 16u));
}

// No driver is asked to divide by zero, or to divide a negative number.
fn unsigned_divide(a: u32, b: u32) -> u32 {
  return select(a / max(b, 1u), 0u, b == 0u);
}

fn unsigned_remainder(a: u32, b: u32) -> u32 {
  return a % max(b, 1u);
}

fn signed_divide(a: u32, b: u32) -> u32 {
  return negate_if(unsigned_divide(magnitude(a), magnitude(b)), (a ^ b) >= SIGN);
}

fn signed_remainder(a: u32, b: u32) -> u32 {
  return negate_if(unsigned_remainder(magnitude(a), magnitude(b)), a >= SIGN);
}

fn rotate_left(x: u32, count: u32) -> u32 {
  return (x << (count & 31u)) | (x >> ((0u - count) & 31u));
}

fn multiply_overflows(a: u32, b: u32) -> u32 {
  let product = multiply_wide(a, b);
  let high = product.y - select(0u, b, a >= SIGN) - select(0u, a, b >= SIGN);
  return u32(high != 0u - (product.x >> 31u));
}

// Shifts right by at most 31, and sets the lowest bit if any bit is lost.
fn shift_sticky(x: u32, count: u32) -> u32 {
  let kept = x >> count;
  return kept | u32((kept << count) != x);
}

// The bits that a left shift by at most 31 pushes out.
fn shifted_out(x: u32, count: u32) -> u32 {
  return (x >> 1u) >> (31u - count);
}

fn wide_is_zero(x: vec2u) -> bool {
  return (x.x | x.y) == 0u;
}

fn wide_less(a: vec2u, b: vec2u) -> bool {
  return select(a.y < b.y, a.x < b.x, a.y == b.y);
}

fn wide_add(a: vec2u, b: vec2u) -> vec2u {
  let low = a.x + b.x;
  return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn wide_subtract(a: vec2u, b: vec2u) -> vec2u {
  return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn wide_negate_if(x: vec2u, negative: bool) -> vec2u {
  return select(x, wide_subtract(vec2u(), x), negative);
}

fn wide_magnitude(x: vec2u) -> vec2u {
  return wide_negate_if(x, x.y >= SIGN);
}

// The count is at most 63, as for the two below.
fn wide_left(x: vec2u, count: u32) -> vec2u {
  let part = count & 31u;
  return select(vec2u(x.x << part, (x.y << part) | shifted_out(x.x, part)), vec2u(0u, x.x << part), count > 31u);
}

fn wide_right(x: vec2u, count: u32) -> vec2u {
  let part = count & 31u;
  let low = (x.x >> part) | ((x.y << 1u) << (31u - part));
  return select(vec2u(low, x.y >> part), vec2u(x.y >> part, 0u), count > 31u);
}

fn wide_sticky(x: vec2u, count: u32) -> vec2u {
  let kept = wide_right(x, count);
  return vec2u(kept.x | u32(any(wide_left(kept, count) != x)), kept.y);
}

fn wide_leading_zeros(x: vec2u) -> u32 {
  return countLeadingZeros(select(x.y, x.x, x.y == 0u)) + select(0u, 32u, x.y == 0u);
}

// The low two words of the product.
fn wide_multiply(a: vec2u, b: vec2u) -> vec2u {
  return multiply_wide(a.x, b.x) + vec2u(0u, a.x * b.y + a.y * b.x);
}

// A quotient or a root that may be too low, and what it leaves over.
struct Partial {
  result: vec2u,
  rest: vec2u,
}

// Raises the result by one, if the rest covers the `cost`.
fn partial_raise(x: Partial, cost: vec2u) -> Partial {
  let fits = !wide_less(x.rest, cost);
  return Partial(wide_add(x.result, vec2u(u32(fits), 0u)), select(x.rest, wide_subtract(x.rest, cost), fits));
}

// The unsigned quotient, then the remainder. Both are 0 for a zero divisor. Each turn divides the
// leading digits, rounding down, which leaves at most 1 and a 2^14th of the quotient still to find.
fn wide_divide(a: vec2u, b: vec2u) -> vec4u {
  let zeros = wide_leading_zeros(b | vec2u(1u, 0u));
  let leading = (wide_left(b, zeros).y >> 16u) + 1u;
  var x = Partial(vec2u(), a);
  for (var turn = 0u; turn < 5u; turn++) {
    let spare = wide_leading_zeros(x.rest | vec2u(1u, 0u));
    let digits = wide_left(x.rest, spare).y / leading;
    let shift = i32(zeros) - i32(spare) - 16;
    let part = wide_left(vec2u(digits >> u32(clamp(-shift, 0, 31)), 0u), u32(max(shift, 0)));
    x = Partial(wide_add(x.result, part), wide_subtract(x.rest, wide_multiply(part, b)));
  }
  x = partial_raise(x, b);
  return select(vec4u(x.result, x.rest), vec4u(), wide_is_zero(b));
}

fn long_divide(a: vec2u, b: vec2u) -> vec2u {
  return wide_negate_if(wide_divide(wide_magnitude(a), wide_magnitude(b)).xy, (a.y ^ b.y) >= SIGN);
}

fn long_remainder(a: vec2u, b: vec2u) -> vec2u {
  return wide_negate_if(wide_divide(wide_magnitude(a), wide_magnitude(b)).zw, a.y >= SIGN);
}

fn philox_round(counter: vec4u, key: vec2u) -> vec4u {
  let first = multiply_wide(0xd2511f53u, counter.x);
  let second = multiply_wide(0xcd9e8d57u, counter.z);
  return vec4u(second.y ^ counter.y ^ key.x, second.x, first.y ^ counter.w ^ key.y, first.x);
}

fn philox_five_rounds(counter: vec4u, key: vec2u, bump: vec2u) -> vec4u {
  let two = philox_round(philox_round(counter, key), key + bump);
  return philox_round(philox_round(philox_round(two, key + 2u * bump), key + 3u * bump), key + 4u * bump);
}

fn philox(counter: vec4u, key: vec2u) -> vec4u {
  let bump = vec2u(word(0x9e3779b9u), word(0xbb67ae85u));
  return philox_five_rounds(philox_five_rounds(counter, key, bump), key + 5u * bump, bump);
}

fn word_of(block: vec4u, index: u32) -> u32 {
  let pair = select(block.xy, block.zw, (index & 2u) != 0u);
  return select(pair.x, pair.y, (index & 1u) != 0u);
}
