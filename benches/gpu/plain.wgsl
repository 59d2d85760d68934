// The benchmark's jobs as anyone would write them, with no care for exactness.

@group(0) @binding(0) var<storage, read_write> data: array<f32>;

// Inputs lie below this, and outputs from it on.
const OUTPUT = 1u << 24u;
const THREADS = 1u << 18u;

var<workgroup> partial: array<f32, 256>;

// Leaves each workgroup's total.
fn total(id: u32, value: f32) {
  let own = id % 256u;
  partial[own] = value;
  for (var half_width = 128u; half_width > 0u; half_width /= 2u) {
    workgroupBarrier();
    if own < half_width {
      partial[own] += partial[own + half_width];
    }
  }
  if own == 0u {
    data[OUTPUT + id / 256u] = partial[0];
  }
}

// The row of a thread that takes `turns` rows.
fn row_of(id: u32, turn: u32, turns: u32) -> u32 {
  return (id / 256u * turns + turn) * 256u + id % 256u;
}

fn multiply_high(a: u32, b: u32) -> u32 {
  let left = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let right = (a & 0xffffu) * (b >> 16u) + (left & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (left >> 16u) + (right >> 16u);
}

fn uniforms(index: u32, stream: u32) -> vec4f {
  var c = vec4u(index, 0u, bitcast<u32>(data[2u * OUTPUT - 1u]), 0u);
  var key = vec2u(1u, stream);
  for (var turn = 0u; turn < 10u; turn++) {
    let high = vec2u(multiply_high(0xcd9e8d57u, c.z), multiply_high(0xd2511f53u, c.x)) ^ c.yw ^ key;
    c = vec4u(high.x, 0xcd9e8d57u * c.z, high.y, 0xd2511f53u * c.x);
    key += vec2u(0x9e3779b9u, 0xbb67ae85u);
  }
  return vec4f(c >> vec4u(8u)) / 16777216.0;
}

@compute @workgroup_size(256)
fn fill(@builtin(global_invocation_id) id: vec3u) {
  for (var row = id.x; row < OUTPUT; row += THREADS) {
    data[row] = f32((row * 2654435761u) >> 8u) / 16777216.0;
  }
}

@compute @workgroup_size(256)
fn heat(@builtin(global_invocation_id) id: vec3u) {
  let line = id.x & ~2047u;
  let across = data[line + (id.x + 1u) % 2048u] + data[line + (id.x - 1u) % 2048u];
  let along = data[(id.x + 2048u) % 4194304u] + data[(id.x - 2048u) % 4194304u];
  data[OUTPUT + id.x] = data[id.x] + 0.2 * (across + along - 4.0 * data[id.x]);
}

@compute @workgroup_size(256)
fn ink(@builtin(global_invocation_id) id: vec3u) {
  var squares = 0.0;
  for (var turn = 0u; turn < 16u; turn++) {
    let row = row_of(id.x, turn, 16u);
    let u = uniforms(row, 7u);
    let jump = 0.01 * sqrt(-2.0 * log(1.0 - u.x)) * vec2f(cos(6.2831853 * u.y), sin(6.2831853 * u.y));
    let at = vec2f(data[row], data[row + 4194304u]) + jump;
    data[row] = at.x;
    data[row + 4194304u] = at.y;
    squares += dot(at, at);
  }
  total(id.x, squares);
}

// Uses all four words of each Philox block.
@compute @workgroup_size(256)
fn pi(@builtin(global_invocation_id) id: vec3u) {
  var hits = 0.0;
  for (var turn = 0u; turn < 16u; turn++) {
    let x = uniforms(row_of(id.x, turn, 16u), 1u);
    let y = uniforms(row_of(id.x, turn, 16u), 2u);
    hits += dot(vec4f(x * x + y * y < vec4f(1.0)), vec4f(1.0));
  }
  total(id.x, hits);
}

fn place(body: u32) -> vec3f {
  return vec3f(data[body], data[body + 4096u], data[body + 8192u]);
}

@compute @workgroup_size(256)
fn nbody(@builtin(global_invocation_id) id: vec3u) {
  let at = place(id.x);
  var pull = vec3f();
  for (var other = 0u; other < 4096u; other++) {
    let apart = place(other) - at;
    let squared = dot(apart, apart) + 0.01;
    pull += apart * (1.0 / (squared * sqrt(squared)));
  }
  for (var axis = 0u; axis < 3u; axis++) {
    data[OUTPUT + 4096u * axis + id.x] += pull[axis];
  }
}

@compute @workgroup_size(256)
fn sum(@builtin(global_invocation_id) id: vec3u) {
  var own = 0.0;
  for (var turn = 0u; turn < 64u; turn++) {
    own += data[row_of(id.x, turn, 64u)];
  }
  total(id.x, own);
}
