// Binary32 for any operands, from native operations on operands that are scaled to be ordinary.
// These take fewer steps than the integer code, and no shift by a varying count.

const TWO = 0x40000000u;
// Added to the bits of a normal float, this multiplies it by 2^64.
const RAISE = 0x20000000u;
// The least normal float, raised.
const RAISED_NORMAL = 0x20800000u;

// A magnitude times 2^64, as if the exponent had one more bit.
fn raised(size: u32) -> u32 {
  return select(size + RAISE, native_subtract((size & FRACTION) | RAISED_NORMAL, RAISED_NORMAL), size < HIDDEN);
}

// Tiny operands are raised, and their sum is exact if it is subnormal. Others are quartered, and one
// that would then be subnormal is too small to matter.
fn scaled_add(a: u32, b: u32) -> u32 {
  let big = max(float_size(a), float_size(b));
  let small = min(float_size(a), float_size(b));
  let tiny = big < RAISE;
  let x = select(big - 2u * HIDDEN, raised(big), tiny);
  let y = select(select(small - 2u * HIDDEN, 0u, small < 3u * HIDDEN), raised(small), tiny);
  let total = native_add(x, y | ((a ^ b) & SIGN));
  let lowered = select(total - RAISE, native_add(total, RAISED_NORMAL) - RAISED_NORMAL, total < RAISED_NORMAL);
  return finish_add(a, b, big, select(min(total + 2u * HIDDEN, INFINITE), lowered, tiny), total == 0u);
}

fn scaled_subtract(a: u32, b: u32) -> u32 {
  return scaled_add(a, b ^ SIGN);
}

// Multiplies the significands. A subnormal result is rounded again by adding the least normal float, as
// scaled. If that meets a tie, the error of the first rounding breaks it.
fn scaled_multiply(a: u32, b: u32) -> u32 {
  let big = max(float_size(a), float_size(b));
  let small = min(float_size(a), float_size(b));
  let y = raised(small);
  // If the larger is below 2^-87, the product is far below the least float.
  let exponents = signed_of(max(big & INFINITE, 40u * HIDDEN) - ONE) + signed_of((y & ~FRACTION) - ONE - RAISE);
  let scale = clamp(exponents, -152 * i32(HIDDEN), 128 * i32(HIDDEN));
  let product = native_multiply((big & FRACTION) | ONE, (y & FRACTION) | ONE);
  let least_normal = u32(max(i32(HIDDEN) - scale, i32(ONE)));
  let total = native_add(product, least_normal);
  let lost = native_subtract(product, native_subtract(total, least_normal));
  let exact = ((big & FRACTION) | HIDDEN) * ((y & FRACTION) | HIDDEN);
  let error = exact - product * select(HIDDEN, 2u * HIDDEN, product >= TWO);
  let nudge = select(0, clamp(signed_of(error), -1, 1), lost == ((least_normal - 24u * HIDDEN) | (error & SIGN)));
  let subnormal = total - least_normal + bitcast<u32>(nudge);
  let rounded = select(min(product + bitcast<u32>(scale), INFINITE), subnormal, product < least_normal);
  return finish_multiply(a, b, big, small, rounded);
}

// The float nearest `x - 2^16 bias`. Each half of `x` becomes the low digits of a float, so that only
// the last sum rounds.
fn halves_to_float(x: u32, bias: u32) -> u32 {
  return native_add(native_subtract((x >> 16u) | 0x53000000u, 0x53000080u + bias), (x & 0xffffu) | 0x4b000000u);
}

fn unsigned_to_float(x: u32) -> u32 {
  return halves_to_float(x, 0u);
}

fn signed_to_float(x: u32) -> u32 {
  return halves_to_float(x ^ SIGN, 0x8000u);
}
