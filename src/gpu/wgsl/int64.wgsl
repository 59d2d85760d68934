// For devices with 64-bit integers.

fn multiply_wide(a: u32, b: u32) -> vec2u {
  let product = u64(a) * u64(b);
  return vec2u(u32(product), u32(product >> 32u));
}
