// Binary64 in integer code, with the low word first.

const DOUBLE_INFINITE = vec2u(0u, 0x7ff00000u);
const DOUBLE_NAN = vec2u(0u, 0x7ff80000u);

// The number `digits * 2^(exponent - 1085)`. Once normalised, bit 62 leads, unless all are zero.
struct Long {
  exponent: i32,
  digits: vec2u,
}

fn double_size(x: vec2u) -> vec2u {
  return vec2u(x.x, x.y & 0x7fffffffu);
}

fn double_signed(size: vec2u, signed_word: u32) -> vec2u {
  return vec2u(size.x, size.y | (signed_word & SIGN));
}

fn double_is_zero(x: vec2u) -> bool {
  return wide_is_zero(double_size(x));
}

fn double_is_special(x: vec2u) -> bool {
  return (x.y & 0x7ff00000u) == 0x7ff00000u;
}

fn double_is_nan(x: vec2u) -> bool {
  return wide_less(DOUBLE_INFINITE, double_size(x));
}

fn double_unordered(a: vec2u, b: vec2u) -> bool {
  return double_is_nan(a) | double_is_nan(b);
}

fn double_unpack(x: vec2u) -> Long {
  let size = double_size(x);
  let exponent = max(size.y >> 20u, 1u);
  return Long(i32(exponent), wide_left(vec2u(size.x, size.y - ((exponent - 1u) << 20u)), 10u));
}

fn long_normalise(x: Long) -> Long {
  let zeros = wide_leading_zeros(x.digits | vec2u(1u, 0u));
  let digits = select(wide_left(x.digits, (zeros - 1u) & 63u), wide_sticky(x.digits, 1u), zeros == 0u);
  return Long(x.exponent + 1 - i32(zeros), digits);
}

fn double_normalise(x: vec2u) -> Long {
  return long_normalise(double_unpack(x));
}

// The double nearest a normalised number whose bit 0 is sticky.
fn long_round(x: Long) -> vec2u {
  let aligned = wide_sticky(x.digits, u32(clamp(1 - x.exponent, 0, 63)));
  let digits = wide_right(wide_add(aligned, vec2u(511u + ((aligned.x >> 10u) & 1u), 0u)), 10u);
  let size = vec2u(digits.x, digits.y + (u32(clamp(x.exponent, 1, 2047) - 1) << 20u));
  return select(select(size, DOUBLE_INFINITE, size.y >= 0x7ff00000u), vec2u(), wide_is_zero(x.digits));
}

fn long_round_to_float(x: Long) -> u32 {
  return select(float_round(x.exponent - 896, x.digits.y | u32(x.digits.x != 0u)), 0u, x.digits.y == 0u);
}

fn long_round_to_half(x: Long) -> u32 {
  return select(half_round(x.exponent - 896, x.digits.y | u32(x.digits.x != 0u)), 0u, x.digits.y == 0u);
}

fn double_add(a: vec2u, b: vec2u) -> vec2u {
  let swapped = wide_less(double_size(a), double_size(b));
  let leader = select(a, b, swapped);
  let x = double_unpack(leader);
  let y = double_unpack(select(b, a, swapped));
  let aligned = wide_sticky(y.digits, u32(min(x.exponent - y.exponent, 63)));
  let total = wide_add(x.digits, wide_negate_if(aligned, (a.y ^ b.y) >= SIGN));
  let size = long_round(long_normalise(Long(x.exponent, total)));
  let finite = double_signed(size, select(leader.y, a.y & b.y, wide_is_zero(total)));
  return select(finite, select(leader, DOUBLE_NAN, all((a ^ b) == vec2u(0u, SIGN))), double_is_special(leader));
}

// The result of a product or quotient, given whether an operand makes it zero, or infinite.
fn double_finish(a: vec2u, b: vec2u, x: Long, vanishes: bool, explodes: bool) -> vec2u {
  let size = select(select(long_round(long_normalise(x)), vec2u(), vanishes), DOUBLE_INFINITE, explodes);
  return select(double_signed(size, a.y ^ b.y), DOUBLE_NAN, (vanishes & explodes) | double_unordered(a, b));
}

fn double_multiply(a: vec2u, b: vec2u) -> vec2u {
  let x = double_normalise(a);
  let y = double_normalise(b);
  let low = multiply_wide(x.digits.x, y.digits.x);
  let crossed = wide_add(multiply_wide(x.digits.x, y.digits.y), multiply_wide(x.digits.y, y.digits.x));
  let middle = wide_add(crossed, vec2u(low.y, 0u));
  let high = wide_add(multiply_wide(x.digits.y, y.digits.y), vec2u(middle.y, 0u));
  let product = Long(x.exponent + y.exponent - 1021, high | vec2u(u32((low.x | middle.x) != 0u), 0u));
  let vanishes = double_is_zero(a) | double_is_zero(b);
  return double_finish(a, b, product, vanishes, double_is_special(a) | double_is_special(b));
}

// Adds 14 bits to a quotient by 53 bits. The result stays less than 3 too low.
fn quotient_step(x: Partial, divisor: vec2u) -> Partial {
  let digit = vec2u(wide_right(x.rest, 23u).x / ((divisor.y >> 5u) + 1u), 0u);
  let rest = wide_subtract(wide_left(x.rest, 14u), wide_multiply(digit, divisor));
  return Partial(wide_add(wide_left(x.result, 14u), digit), rest);
}

fn double_divide(a: vec2u, b: vec2u) -> vec2u {
  let x = double_normalise(a);
  let y = double_normalise(b);
  let divisor = wide_right(y.digits, 10u);
  var q = Partial(vec2u(), wide_right(x.digits, 10u));
  for (var turn = 0u; turn < 4u; turn++) {
    q = quotient_step(q, divisor);
  }
  q = partial_raise(partial_raise(q, divisor), divisor);
  let ratio = Long(x.exponent - y.exponent + 1029, q.result | vec2u(u32(!wide_is_zero(q.rest)), 0u));
  let vanishes = double_is_zero(a) | double_is_special(b);
  return double_finish(a, b, ratio, vanishes, double_is_special(a) | double_is_zero(b));
}

// Starts from a float's root, and adds ten bits in each turn. The result ends less than 2 too low.
fn double_sqrt(a: vec2u) -> vec2u {
  let x = double_normalise(a);
  let doubled = u32(x.exponent + 1023);
  let square = wide_right(x.digits | vec2u(0u, 0x40000000u), 10u - (doubled & 1u));
  let first = root(wide_right(square, 29u).x & ~1u).x;
  var r = Partial(vec2u(8u * first, 0u), wide_subtract(square, multiply_wide(8u * first, 8u * first)));
  for (var turn = 0u; turn < 3u; turn++) {
    let digit = vec2u(wide_right(r.rest, 2u + 10u * turn).x / ((first >> 8u) + 2u), 0u);
    let cost = wide_multiply(digit, wide_add(wide_left(r.result, 11u), digit));
    r = Partial(wide_add(wide_left(r.result, 10u), digit), wide_subtract(wide_left(r.rest, 20u), cost));
  }
  r = partial_raise(r, wide_left(r.result, 1u) | vec2u(1u, 0u));
  let digits = wide_left(r.result, 6u) | vec2u(u32(!wide_is_zero(r.rest)), 0u);
  let rounded = long_round(Long(i32(doubled >> 1u), digits));
  let own_root = double_is_zero(a) | all(a == DOUBLE_INFINITE);
  return select(select(rounded, DOUBLE_NAN, wide_less(DOUBLE_INFINITE, a)), a, own_root);
}

// Orders doubles as unsigned numbers, with -0 below +0.
fn double_rank(x: vec2u) -> vec2u {
  return select(x | vec2u(0u, SIGN), ~x, x.y >= SIGN);
}

fn double_min(a: vec2u, b: vec2u) -> vec2u {
  return select(select(b, a, wide_less(double_rank(a), double_rank(b))), DOUBLE_NAN, double_unordered(a, b));
}

fn double_max(a: vec2u, b: vec2u) -> vec2u {
  return select(select(a, b, wide_less(double_rank(a), double_rank(b))), DOUBLE_NAN, double_unordered(a, b));
}

fn double_equal(a: vec2u, b: vec2u) -> u32 {
  return u32((all(a == b) & !double_is_nan(a)) | double_is_zero(a | b));
}

fn double_less(a: vec2u, b: vec2u) -> u32 {
  return u32(wide_less(double_rank(a), double_rank(b)) & !double_unordered(a, b) & !double_is_zero(a | b));
}

fn double_canonical(x: vec2u) -> vec2u {
  return select(x, DOUBLE_NAN, double_is_nan(x));
}

fn float_to_double(x: u32) -> vec2u {
  let normal = float_normalise(float_size(x));
  let exponent = select(u32(normal.exponent + 896), 2047u, float_size(x) >= INFINITE);
  let size = vec2u(normal.digits << 29u, (exponent << 20u) | ((normal.digits & FRACTION) >> 3u));
  return double_signed(select(size, vec2u(), float_size(x) == 0u), x);
}

fn double_to_float(x: vec2u) -> u32 {
  return select((x.y & SIGN) | long_round_to_float(double_unpack(x)), NOT_A_NUMBER, double_is_nan(x));
}

fn double_to_half(x: vec2u) -> u32 {
  return select((x.y & SIGN) | long_round_to_half(double_unpack(x)), NOT_A_NUMBER, double_is_nan(x));
}

fn double_to_long(x: vec2u) -> vec2u {
  let number = double_unpack(x);
  let whole = wide_right(number.digits, u32(clamp(1085 - number.exponent, 0, 63)));
  return select(wide_negate_if(whole, x.y >= SIGN), vec2u(0u, SIGN), number.exponent > 1085);
}

fn long_to_float(x: vec2u) -> u32 {
  return (x.y & SIGN) | long_round_to_float(long_normalise(Long(1085, wide_magnitude(x))));
}

fn long_to_double(x: vec2u) -> vec2u {
  return double_signed(long_round(long_normalise(Long(1085, wide_magnitude(x)))), x.y);
}
