// An exact sum: a two's complement number of WORDS_N words, lowest first, then a word of flags.
// There is a copy of this file for each size, with the size in place of the N in every name.

alias Sum_N = array<u32, WORDS_N + 1u>;

// Sums go by pointer, as each copy of a long one is slow to compile.
fn sum_clear_N(sum: ptr<function, Sum_N>) {
  for (var index = 0u; index <= WORDS_N; index++) {
    (*sum)[index] = 0u;
  }
}

fn sum_add_N(sum: ptr<function, Sum_N>, term: Term) {
  var coming = term.words;
  var carry = 0u;
  for (var index = term.at; (index < WORDS_N) & ((coming.x | coming.y | coming.z | carry) != 0u); index++) {
    let change = coming.x + carry;
    let old = (*sum)[index];
    (*sum)[index] = old + negate_if(change, term.negative);
    carry = u32((change < carry) | passes_on(old, change, term.negative));
    coming = vec3u(coming.yz, 0u);
  }
  (*sum)[WORDS_N] |= term.flags;
}

// Adds a term to a sum in `work`.
fn sum_scatter_N(address: u32, term: Term) {
  var coming = term.words;
  var carry = 0u;
  for (var index = term.at; (index < WORDS_N) & ((coming.x | coming.y | coming.z | carry) != 0u); index++) {
    carry = add_to_work(address + index, coming.x, carry, term.negative);
    coming = vec3u(coming.yz, 0u);
  }
  flag_in_work(address + WORDS_N, term.flags);
}

// Adds a thread's sum to one in `work`, by magnitude, so that few words are touched.
fn sum_give_N(address: u32, sum: ptr<function, Sum_N>) {
  let negative = (*sum)[WORDS_N - 1u] >= SIGN;
  var negating = u32(negative);
  var carry = 0u;
  for (var index = 0u; index < WORDS_N; index++) {
    let x = ((*sum)[index] ^ (0u - u32(negative))) + negating;
    negating &= u32(x == 0u);
    carry = add_to_work(address + index, x, carry, negative);
  }
  flag_in_work(address + WORDS_N, (*sum)[WORDS_N]);
}

// Takes `copies` sums from `work`, and adds them to `sum`.
fn sum_take_N(sum: ptr<function, Sum_N>, address: u32, stride: u32, copies: u32) {
  for (var copy = 0u; copy < copies; copy++) {
    let start = address + copy * stride;
    var carry = 0u;
    for (var index = 0u; index < WORDS_N; index++) {
      let added = add_with_carry((*sum)[index], take(start + index), carry);
      (*sum)[index] = added.x;
      carry = added.y;
    }
    (*sum)[WORDS_N] |= take(start + WORDS_N);
  }
}

// The sum's leading digits, where its lowest bit is worth `2^unit`.
fn sum_total_N(sum: ptr<function, Sum_N>, unit: i32) -> Total {
  let negative = (*sum)[WORDS_N - 1u] >= SIGN;
  var negating = u32(negative);
  // Three words, the highest first, then all the lower ones together.
  var recent = vec4u();
  var leading = vec4u();
  var top = 0u;
  for (var index = 0u; index < WORDS_N; index++) {
    let x = ((*sum)[index] ^ (0u - u32(negative))) + negating;
    negating &= u32(x == 0u);
    recent = vec4u(x, recent.xy, recent.z | recent.w);
    leading = select(leading, recent, x != 0u);
    top = select(top, index, x != 0u);
  }
  return total_of(leading, unit + 32 * i32(top), negative, (*sum)[WORDS_N]);
}
