// Shorter code for ordinary floats, which are zero or in [2^-63, 2^63) in magnitude.

fn ordinary_divide(a: u32, b: u32) -> u32 {
  let n = (a & FRACTION) | HIDDEN;
  let d = (b & FRACTION) | HIDDEN;
  let q = quotient(select(n, n + n, n < d), d);
  let exponent = (a & INFINITE) - (b & INFINITE) + select(126u * HIDDEN, 125u * HIDDEN, n < d);
  let size = select(exponent + q.x + u32(q.y + q.y > d), 0u, float_size(a) == 0u);
  return ((a ^ b) & SIGN) | select(size, select(INFINITE, NOT_A_NUMBER, size == 0u), float_size(b) == 0u);
}

fn ordinary_sqrt(a: u32) -> u32 {
  let m = (a & FRACTION) | HIDDEN;
  let r = root(select(m + m, m, (a & HIDDEN) != 0u));
  let rounded = (((a + 125u * HIDDEN) >> 1u) & INFINITE) + r.x + u32(r.y > r.x);
  return select(select(rounded, NOT_A_NUMBER, a >= SIGN), a, float_size(a) == 0u);
}

// Adds to a sum that has only ordinary terms. It takes just the first six words, in units of 2^-86.
fn ordinary_sum_add(sum: ptr<function, Sum_10>, x: u32) {
  let digits = signed_of(select(negate_if((x & FRACTION) | HIDDEN, signed_of(x) < 0), 0u, float_size(x) == 0u));
  let place = (x >> 23u) - 64u;
  let low = bitcast<u32>(digits) << (place & 31u);
  let high = bitcast<u32>(digits >> min(32u - (place & 31u), 31u));
  let fill = select(0u, 0xffffffffu, digits < 0);
  let near = select(vec3u(low, high, fill), vec3u(0u, low, high), (place & 32u) != 0u);
  let far = (place & 64u) != 0u;
  let w0 = add_with_carry((*sum)[0], select(near.x, 0u, far), 0u);
  let w1 = add_with_carry((*sum)[1], select(near.y, 0u, far), w0.y);
  let w2 = add_with_carry((*sum)[2], select(near.z, near.x, far), w1.y);
  let w3 = add_with_carry((*sum)[3], select(fill, near.y, far), w2.y);
  let w4 = add_with_carry((*sum)[4], select(fill, near.z, far), w3.y);
  (*sum)[0] = w0.x;
  (*sum)[1] = w1.x;
  (*sum)[2] = w2.x;
  (*sum)[3] = w3.x;
  (*sum)[4] = w4.x;
  (*sum)[5] += fill + w4.y;
}

// Makes such a sum one in units of 2^-149.
fn ordinary_sum_widen(sum: ptr<function, Sum_10>) {
  let w = *sum;
  let fill = 0u - (w[5] >> 31u);
  let low = (vec4u(0u, w[0], w[1], w[2]) >> vec4u(1u)) | (vec4u(w[0], w[1], w[2], w[3]) << vec4u(31u));
  let high = (vec3u(w[3], w[4], w[5]) >> vec3u(1u)) | (vec3u(w[4], w[5], fill) << vec3u(31u));
  *sum = Sum_10(0u, low.x, low.y, low.z, low.w, high.x, high.y, high.z, fill, fill, 0u);
}
