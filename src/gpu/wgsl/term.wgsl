// The terms of exact sums, and their rounded totals.

// A sum's flags. A NaN sets both infinities.
const TOUCHED = 1u;
const PLUS_INFINITY = 2u;
const MINUS_INFINITY = 4u;

// The magnitude `words * 2^(32 at)`, in the sum's units.
struct Term {
  at: u32,
  words: vec3u,
  negative: bool,
  flags: u32,
}

struct Total {
  size: Long,
  sign_bit: u32,
  flags: u32,
}

fn bits_term(x: u32, subtract: bool) -> Term {
  return Term(0u, vec3u(x, 0u, 0u), subtract, 0u);
}

fn integer_term(x: u32, subtract: bool) -> Term {
  return Term(0u, vec3u(magnitude(x), 0u, 0u), (x >= SIGN) != subtract, 0u);
}

fn long_term(x: vec2u, subtract: bool) -> Term {
  return Term(0u, vec3u(wide_magnitude(x), 0u), (x.y >= SIGN) != subtract, 0u);
}

fn term_flags(special: bool, nan: bool, negative: bool) -> u32 {
  let infinity = select(PLUS_INFINITY, MINUS_INFINITY, negative);
  return TOUCHED | select(select(0u, infinity, special), PLUS_INFINITY | MINUS_INFINITY, nan);
}

// In units of 2^-149. The digits of an infinity or a NaN are added too, and never looked at.
fn float_term(x: u32, subtract: bool) -> Term {
  let number = float_unpack(float_size(x));
  let place = u32(number.exponent - 1);
  let negative = (x >= SIGN) != subtract;
  let words = vec3u(number.digits << (place & 31u), shifted_out(number.digits, place & 31u), 0u);
  return Term(place >> 5u, words, negative, term_flags(float_size(x) >= INFINITE, float_is_nan(x), negative));
}

// In units of 2^-1074.
fn double_term(x: vec2u, subtract: bool) -> Term {
  let number = double_unpack(x);
  let digits = wide_right(number.digits, 10u);
  let place = u32(number.exponent - 1);
  let negative = (x.y >= SIGN) != subtract;
  let words = vec3u(wide_left(digits, place & 31u), shifted_out(digits.y, place & 31u));
  return Term(place >> 5u, words, negative, term_flags(double_is_special(x), double_is_nan(x), negative));
}

// The sum, then the carry. SwiftShader compares much faster than it shifts.
fn add_with_carry(a: u32, b: u32, carry: u32) -> vec2u {
  let sum = a + b + carry;
  return vec2u(sum, u32(signed_of((a & b) | ((a | b) & ~sum)) < 0));
}

// Whether changing a word carries or borrows.
fn passes_on(old: u32, change: u32, negative: bool) -> bool {
  return select(~old, old, negative) < change;
}

// Whoever makes a word wrap passes the carry on, so the order of threads cannot matter.
fn add_to_work(address: u32, x: u32, carry: u32, negative: bool) -> u32 {
  let change = x + carry;
  var old = 0u;
  if change != 0u {
    old = atomicAdd(&work[address], negate_if(change, negative));
  }
  return u32((change < carry) | passes_on(old, change, negative));
}

fn flag_in_work(address: u32, flags: u32) {
  if (flags & ~atomicLoad(&work[address])) != 0u {
    atomicOr(&work[address], flags);
  }
}

// Most words lose, and those need no atomic write.
fn raise_in_work(address: u32, x: u32) {
  if x > atomicLoad(&work[address]) {
    atomicMax(&work[address], x);
  }
}

// The greatest of `old` and of `copies` words that it takes from `work`.
fn greatest_take(old: u32, address: u32, stride: u32, copies: u32) -> u32 {
  var greatest = old;
  for (var copy = 0u; copy < copies; copy++) {
    greatest = max(greatest, take(address + copy * stride));
  }
  return greatest;
}

fn sum_add_1(sum: ptr<function, Sum_1>, term: Term) {
  (*sum)[0] += negate_if(term.words.x, term.negative);
}

fn sum_add_2(sum: ptr<function, Sum_2>, term: Term) {
  let total = wide_add(vec2u((*sum)[0], (*sum)[1]), wide_negate_if(term.words.xy, term.negative));
  (*sum)[0] = total.x;
  (*sum)[1] = total.y;
}

// Adds one word of a float's term, complemented if the term is negative.
fn add_float_word(before: vec2u, old: u32, index: u32, term: Term) -> vec2u {
  let x = select(select(0u, term.words.y, term.at + 1u == index), term.words.x, term.at == index);
  return add_with_carry(old, x ^ (0u - u32(term.negative)), before.y);
}

// With no loop and no computed index, a sum of floats stays in registers.
fn sum_add_10(sum: ptr<function, Sum_10>, term: Term) {
  let w0 = add_float_word(vec2u(0u, u32(term.negative)), (*sum)[0], 0u, term);
  let w1 = add_float_word(w0, (*sum)[1], 1u, term);
  let w2 = add_float_word(w1, (*sum)[2], 2u, term);
  let w3 = add_float_word(w2, (*sum)[3], 3u, term);
  let w4 = add_float_word(w3, (*sum)[4], 4u, term);
  let w5 = add_float_word(w4, (*sum)[5], 5u, term);
  let w6 = add_float_word(w5, (*sum)[6], 6u, term);
  let w7 = add_float_word(w6, (*sum)[7], 7u, term);
  let w8 = add_float_word(w7, (*sum)[8], 8u, term);
  let w9 = (*sum)[9] + w8.y - u32(term.negative);
  *sum = Sum_10(w0.x, w1.x, w2.x, w3.x, w4.x, w5.x, w6.x, w7.x, w8.x, w9, (*sum)[10] | term.flags);
}

// `leading` is three words, the highest first and worth `2^unit`, then a word that is sticky.
fn total_of(leading: vec4u, unit: i32, negative: bool, flags: u32) -> Total {
  let shift = countLeadingZeros(leading.x | 1u);
  let lost = u32(((leading.z << shift) | leading.w) != 0u);
  let digits = wide_left(leading.yx, shift) | vec2u(shifted_out(leading.z, shift) | lost, 0u);
  return Total(Long(unit + 1054 - i32(shift), wide_sticky(digits, 1u)), select(0u, SIGN, negative), flags);
}

// The high word of a total, given that of its finite part and that of infinity.
fn total_word(total: Total, finite: u32, infinite: u32, nan: u32) -> u32 {
  let plus = (total.flags & PLUS_INFINITY) != 0u;
  let minus = (total.flags & MINUS_INFINITY) != 0u;
  return select(select(total.sign_bit | finite, infinite, plus), select(SIGN | infinite, nan, plus), minus);
}

// Each of these gives a sum's words. Those for integers end with whether the total does not fit.
fn bits_result(sum: ptr<function, Sum_1>) -> u32 {
  return (*sum)[0];
}

fn integer_result(sum: ptr<function, Sum_2>) -> vec2u {
  return vec2u((*sum)[0], u32((*sum)[1] != 0u - ((*sum)[0] >> 31u)));
}

fn long_result(sum: ptr<function, Sum_3>) -> vec3u {
  return vec3u((*sum)[0], (*sum)[1], u32((*sum)[2] != 0u - ((*sum)[1] >> 31u)));
}

fn float_result(sum: ptr<function, Sum_10>) -> u32 {
  let total = sum_total_10(sum, -149);
  return total_word(total, long_round_to_float(total.size), INFINITE, NOT_A_NUMBER);
}

fn half_result(sum: ptr<function, Sum_10>) -> u32 {
  let total = sum_total_10(sum, -149);
  return total_word(total, long_round_to_half(total.size), INFINITE, NOT_A_NUMBER);
}

fn double_result(sum: ptr<function, Sum_67>) -> vec2u {
  let total = sum_total_67(sum, -1074);
  let finite = long_round(total.size);
  return vec2u(select(finite.x, 0u, total.flags > TOUCHED), total_word(total, finite.y, DOUBLE_INFINITE.y, DOUBLE_NAN.y));
}
