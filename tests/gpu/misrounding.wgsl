// Sums that round in other ways than to nearest even, which WGSL allows.

// What rounding left out of a sum, exactly.
fn left_out(a: u32, b: u32) -> u32 {
  let leader = select(b, a, float_size(a) > float_size(b));
  return soft_subtract(a ^ b ^ leader, soft_subtract(soft_add(a, b), leader));
}

fn truncated_sum(a: u32, b: u32) -> u32 {
  let nearest = soft_add(a, b);
  return nearest - u32((float_size(left_out(a, b)) != 0u) & ((left_out(a, b) ^ nearest) >= SIGN));
}

fn sum_with_ties_away(a: u32, b: u32) -> u32 {
  let nearest = soft_add(a, b);
  let gap = soft_subtract(nearest + 1u, nearest);
  return nearest + u32(soft_add(left_out(a, b), left_out(a, b)) == gap);
}
