// How a dispatch learns what to do, and tells the host what happened. The numbers are those of plan.rs.

struct Params {
  zero: u32,
  ticket: u32,
  step: u32,
  flags: u32,
  first_row: u32,
  end_row: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> work: array<atomic<u32>>;

// A zero that no driver can see.
var<private> hidden_zero: u32;

// `small` is below 2^20, and comes from `work`. A uniform alone is not enough, as Mesa may compile a
// shader again with the values of its uniforms.
fn hide_zero(small: u32) {
  hidden_zero = params.zero | (small >> 20u);
}

// Takes a word of `work`, and leaves zero.
fn take(address: u32) -> u32 {
  let x = atomicLoad(&work[address]);
  atomicStore(&work[address], 0u);
  return x;
}

// Counts this dispatch, and says whether it is to run.
fn begin(thread: u32) -> bool {
  if thread == 0u {
    atomicAdd(&work[STATUS_DISPATCHES], 1u);
  }
  let halted = atomicLoad(&work[STATUS_HALTED]);
  hide_zero(halted);
  return (halted == 0u) | (halted == params.ticket);
}

fn flagged(flag: u32) -> bool {
  return (params.flags & flag) != 0u;
}

// Whether the dispatch before this replay may have left rows for it.
fn replay_is_needed() -> bool {
  return flagged(FLAG_RECOVERING) | (atomicLoad(&work[STATUS_DEFERRED]) == params.ticket - 1u);
}

// Leaves a thread's rows, from `turn` on, to the replay. Gives the reason to halt, if there is one.
fn defer_rows(mark: u32, turn: u32) -> u32 {
  atomicStore(&work[mark], turn + 1u);
  atomicStore(&work[STATUS_DEFERRED], params.ticket);
  return select(HALT_SUSPECT, 0u, flagged(FLAG_REPLAY_FOLLOWS));
}

// A driver that has cut a loop short lets every later loop run once. This one needs two turns.
fn loops_were_cut() -> bool {
  var x = hidden_zero;
  loop {
    x = 3u * x + 1u;
    if x > 3u {
      break;
    }
  }
  return x != 4u;
}

// Ends an invocation. With any reason to halt, all later dispatches do nothing.
fn finish(reasons: u32, failed: u32) {
  let every = reasons | select(0u, HALT_FAULT, failed != 0u) | select(0u, HALT_CAPPED, loops_were_cut());
  if every != 0u {
    atomicOr(&work[STATUS_REASONS], every);
    atomicStore(&work[STATUS_HALTED], params.ticket);
  }
}

fn lesser(a: vec3u, b: vec3u) -> vec3u {
  return select(b, a, select(a.x < b.x, wide_less(a.zy, b.zy), a.x == b.x));
}

// Takes the least of `count` keys in `work`. They are kept complemented, so that zero stands for none.
fn least_take(address: u32, stride: u32, count: u32) -> vec3u {
  var least = ~vec3u();
  for (var index = 0u; index < count; index++) {
    let at = address + index * stride;
    least = lesser(least, ~vec3u(take(at), take(at + 1u), take(at + 2u)));
  }
  return least;
}

// Lowers a key that no other thread touches.
fn least_give(address: u32, key: vec3u) {
  let kept = ~lesser(key, least_take(address, 0u, 1u));
  atomicStore(&work[address], kept.x);
  atomicStore(&work[address + 1u], kept.y);
  atomicStore(&work[address + 2u], kept.z);
}
