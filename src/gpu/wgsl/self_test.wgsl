// Tries the native primitives as generated code uses them. self_test.rs has the cases and the answers.

// `work` holds three operands for each case, then room for its answers.
const CASE_WORDS = 16u;

fn within(estimate: u32, exact: u32, margin: u32) -> u32 {
  return u32(magnitude(estimate - exact) <= margin);
}

// Counts the turns of a loop that no compiler can shorten.
fn turns_taken(wanted: u32) -> u32 {
  var turns = 0u;
  var x = hidden_zero;
  while (turns < wanted) & (x != 1u) {
    x = x * 1664525u + 1013904222u;
    turns++;
  }
  return turns;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let at = id.x * CASE_WORDS;
  hide_zero(atomicLoad(&work[at + 15u]));
  let a = atomicLoad(&work[at]);
  let b = atomicLoad(&work[at + 1u]);
  let c = atomicLoad(&work[at + 2u]);
  atomicStore(&work[at + 3u], native_add(a, b));
  atomicStore(&work[at + 4u], native_subtract(a, b));
  atomicStore(&work[at + 5u], native_multiply(a, b));
  atomicStore(&work[at + 6u], native_add(native_multiply(a, c), b));
  atomicStore(&work[at + 7u], native_subtract(native_add(a, c), c));
  atomicStore(&work[at + 8u], native_add(native_multiply(c, a), native_multiply(c, b)));
  atomicStore(&work[at + 9u], native_multiply(native_multiply(a, 0x3dcccccdu), 0x40400000u));
  atomicStore(&work[at + 10u], native_add(native_add(a, 0x3dcccccdu), 0x40400000u));
  atomicStore(&work[at + 11u], native_subtract(0u, native_multiply(a, 0u)) ^ (native_add(b, 0u) >> 1u));
  atomicStore(&work[at + 12u], native_multiply(c, 0u));
  let d = (b & FRACTION) | HIDDEN;
  let n = ((a & FRACTION) | HIDDEN) << u32(((a & FRACTION) | HIDDEN) < d);
  let m = ((c & FRACTION) | HIDDEN) << ((c >> 23u) & 1u);
  atomicStore(&work[at + 13u], within(quotient_estimate(n, d), atomicLoad(&work[at + 13u]), 5u));
  atomicStore(&work[at + 14u], within(root_estimate(m), atomicLoad(&work[at + 14u]), 10u));
  atomicStore(&work[at + 15u], turns_taken(atomicLoad(&work[at + 15u])));
}
