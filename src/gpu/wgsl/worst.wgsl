// The native primitives as badly as WGSL allows, short of what the self-test refuses.

fn scramble(x: u32) -> u32 {
  let mixed = (x ^ (x >> 15u)) * 0x2c1b3c6du + 0x297a2d39u;
  return mixed ^ (mixed >> 13u);
}

fn flushed(x: u32) -> u32 {
  return select(x, 0u, (float_size(x) != 0u) & (float_size(x) < HIDDEN));
}

// Flushes a subnormal result, and gives any word at all once an infinity or a NaN is involved.
fn spoiled(a: u32, b: u32, result: u32) -> u32 {
  let largest = max(max(float_size(a), float_size(b)), float_size(result));
  return select(flushed(result), scramble(a + 3u * b), largest >= INFINITE);
}

fn native_add(a: u32, b: u32) -> u32 {
  return spoiled(a, b, bitcast<u32>(opaque(flushed(a)) + opaque(flushed(b))));
}

fn native_subtract(a: u32, b: u32) -> u32 {
  return spoiled(a, b, bitcast<u32>(opaque(flushed(a)) - opaque(flushed(b))));
}

fn native_multiply(a: u32, b: u32) -> u32 {
  return spoiled(a, b, bitcast<u32>(opaque(flushed(a)) * opaque(flushed(b))));
}

// Division may be off by 2.5 ULP.
fn native_divide(a: u32, b: u32) -> u32 {
  let error = negate_if(3u, scramble(a + 3u * b) >= SIGN);
  return spoiled(a, b, bitcast<u32>(opaque(flushed(a)) / opaque(flushed(b))) + error);
}

// A square root may be such a reciprocal of an inverse root that is off by 2 ULP, which can be 4 of the result's.
fn native_sqrt(a: u32) -> u32 {
  return spoiled(a, a, bitcast<u32>(sqrt(opaque(flushed(a)))) + negate_if(7u, scramble(a) >= SIGN));
}
