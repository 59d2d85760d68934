// The only native floating-point operations, and their guards.

// Twice the largest operand of this invocation, and one less than twice the smallest that is not zero.
var<private> largest_operand: u32 = 0u;
var<private> smallest_operand: u32 = 0xffffffffu;

// The barrier. The driver cannot know that `hidden_zero` is zero, so it can neither see a constant
// nor fuse or reorder across this. It must be OR: two XORs in a row cancel.
fn opaque(x: u32) -> f32 {
  return bitcast<f32>(x | hidden_zero);
}

fn native_add(a: u32, b: u32) -> u32 {
  return bitcast<u32>(opaque(a) + opaque(b));
}

fn native_subtract(a: u32, b: u32) -> u32 {
  return bitcast<u32>(opaque(a) - opaque(b));
}

fn native_multiply(a: u32, b: u32) -> u32 {
  return bitcast<u32>(opaque(a) * opaque(b));
}

fn native_divide(a: u32, b: u32) -> u32 {
  return bitcast<u32>(opaque(a) / opaque(b));
}

fn native_sqrt(a: u32) -> u32 {
  return bitcast<u32>(sqrt(opaque(a)));
}

// Notes a value that must be ordinary: zero, or in [2^-63, 2^63) in magnitude.
fn watch(x: u32) {
  largest_operand = max(largest_operand, x + x);
  smallest_operand = min(smallest_operand, x + x - 1u);
}

// Whether some value was not. No sum or product of ordinary floats can overflow, underflow or be NaN.
fn suspect() -> bool {
  return (largest_operand >= 0xbe000000u) | (smallest_operand < 0x3fffffffu);
}

// The bits of a float from 2^23 to 2^24, less this, are its value.
const WHOLE_BIAS = 0x4a800000u;

// The float of a whole number of 24 bits, or of an even one of 25, times 2^23.
fn scaled_up(n: u32) -> u32 {
  return select(n + 0x56000000u, (n >> 1u) + 0x56800000u, n >= 0x1000000u);
}

fn quotient_estimate(n: u32, d: u32) -> u32 {
  return native_divide(scaled_up(n), d + WHOLE_BIAS) - WHOLE_BIAS;
}

fn root_estimate(m: u32) -> u32 {
  return native_sqrt(scaled_up(m)) - WHOLE_BIAS;
}

// Raises a result by `rise`, if its remainder covers the `cost`.
fn raise(x: vec2u, rise: u32, cost: u32) -> vec2u {
  return select(x, vec2u(x.x + rise, x.y - cost), x.y >= cost);
}

// Starts below the estimate, where the remainder fits one word, and finds the last four bits exactly.
fn quotient(n: u32, d: u32) -> vec2u {
  let low = quotient_estimate(n, d) - 8u;
  return raise(raise(raise(raise(vec2u(low, n * HIDDEN - low * d), 8u, 8u * d), 4u, 4u * d), 2u, 2u * d), 1u, d);
}

fn raise_root(x: vec2u, rise: u32) -> vec2u {
  return raise(x, rise, rise * (2u * x.x + rise));
}

// As `quotient`, with five bits.
fn root(m: u32) -> vec2u {
  let low = root_estimate(m) - 16u;
  let start = vec2u(low, m * HIDDEN - low * low);
  return raise_root(raise_root(raise_root(raise_root(raise_root(start, 16u), 8u), 4u), 2u), 1u);
}
