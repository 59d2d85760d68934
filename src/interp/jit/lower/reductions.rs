//! An `Each` inside another: the outer rows lie across the lanes, and take the inner rows one at a time.
//!
//! A sum of real numbers must be the exact sum, rounded once. A kernel adds with rounding, and keeps a bound on its
//! error. If everything within that bound rounds the same way, that is the answer. Otherwise the row is *in doubt*,
//! and the walker sums it exactly.

use super::Lowerer;
use super::reals::{Doubles, SIGN, canonical, rearranged};
use crate::interp::jit::graph::Code::*;
use crate::interp::jit::graph::Wide;
use crate::ir::{Each, Effect, Number, Reduction};

/// A sum of up to this many floats often ties between two results, so it also keeps what shows it to be exact.
const SHORT_SUM: u32 = 1024;
/// The error bound holds for this many terms at most.
const LONGEST_SUM: u32 = 1 << 22;

impl<'b> Lowerer<'_, 'b> {
    /// Sets the results, and gives a mask of the rows that are in doubt.
    pub(super) fn each(&mut self, each: &Each) -> Wide<'b> {
        let (builder, rows) = (self.builder, self.value(each.rows));
        let reductions = || {
            each.effects.iter().filter_map(|effect| match effect {
                Effect::Reduce { reduction, arguments, keep, outs } => Some((*reduction, arguments, *keep, outs)),
                _ => None,
            })
        };
        let start =
            |reduction, words| empty_total(reduction, words).into_iter().map(|word| builder.word(word)).collect();
        let empty: Vec<Vec<Wide>> = reductions().map(|(reduction, terms, ..)| start(reduction, terms.len())).collect();
        let (has_rows, diverges) = (!rows.equals(0), self.varies(each.rows));
        let entering = if diverges { self.active & has_rows } else { self.active };
        let totals = self.only_for(if diverges { entering } else { has_rows }, entering, |this| {
            builder.open_loop();
            let row = builder.carry(builder.word(0), false);
            let carry = |total: &Vec<Wide>| total.iter().map(|&word| builder.carry(word, true)).collect();
            let mut totals: Vec<Vec<Wide>> = empty.iter().map(carry).collect();
            let is_taking = if diverges { row.is_less(rows) } else { builder.always(true) };
            this.active = entering & is_taking;
            this.values.insert(each.row, row.assume_at_most(each.capacity.saturating_sub(1)));
            this.block(&each.body);
            this.test_checks();
            for ((reduction, arguments, keep, _), total) in reductions().zip(&mut totals) {
                let (kept, nothing) =
                    (this.mask(keep) & is_taking, if reduction == Reduction::Least { u32::MAX } else { 0 });
                let term: Vec<Wide> = arguments.iter().map(|&word| kept.choose(this.value(word), nothing)).collect();
                let next = add(reduction, total, &term);
                total.iter().zip(&next).for_each(|(&current, &next)| builder.hand_on(current, next));
                *total = next;
            }
            builder.hand_on(row, row + 1);
            builder.close_loop((row + 1).is_less(rows) & if diverges { entering } else { builder.always(true) });
            totals
        });
        let mut is_doubtful = builder.always(false);
        for (((reduction, _, _, outs), total), empty) in reductions().zip(totals).zip(empty) {
            let (words, doubt) = finish(reduction, &total, rows, each.capacity <= SHORT_SUM);
            let of_no_rows = if reduction == Reduction::Least { empty[0] } else { builder.word(0) };
            self.values
                .extend(outs.iter().copied().zip(words.into_iter().map(|word| has_rows.choose(word, of_no_rows))));
            is_doubtful = is_doubtful | (doubt & has_rows);
        }
        is_doubtful
    }
}

/// The vectors of a total of no terms, each of `words` words.
fn empty_total(reduction: Reduction, words: usize) -> Vec<u32> {
    match reduction {
        Reduction::Least => vec![u32::MAX; words],
        Reduction::Sum(Number::Bits) => vec![0],
        // One more word takes the carries.
        Reduction::Sum(Number::Integer | Number::Long) => vec![0; words + 1],
        // The sum in `double`s, the sum of the magnitudes, and the least magnitude that is not 0, less one bit.
        Reduction::Sum(Number::Float | Number::Half) => vec![0, 0, 0, u32::MAX],
        // The sum, the sum of what its additions lost, and the sum of the magnitudes of what those lost.
        Reduction::Sum(Number::Double) => vec![0; 6],
    }
}

/// The `double`s in two of a total's vectors.
fn pair<'b>(total: &[Wide<'b>], number: usize) -> Doubles<'b> {
    Doubles([total[2 * number], total[2 * number + 1]])
}

fn add<'b>(reduction: Reduction, total: &[Wide<'b>], term: &[Wide<'b>]) -> Vec<Wide<'b>> {
    let never = term[0].builder.always(false);
    match reduction {
        Reduction::Least if term.len() == 1 => vec![total[0].with(MinUnsigned, term[0])],
        Reduction::Least => {
            let words = || term.iter().zip(total);
            let is_less = words().rfold(never, |later, (&new, &old)| new.is_below(old) | (new.equals(old) & later));
            words().map(|(&new, &old)| is_less.choose(new, old)).collect()
        }
        Reduction::Sum(Number::Bits) => vec![total[0] + term[0]],
        Reduction::Sum(Number::Integer | Number::Long) => {
            let (extension, mut carry) = (term[term.len() - 1].map(ShrSignedBy(31)), never);
            let add_word = |(&old, &new): (&Wide<'b>, &Wide<'b>)| {
                let sum = old + new + carry.truth();
                carry = sum.is_below(old) | (sum.equals(old) & carry);
                sum
            };
            total.iter().zip(term.iter().chain([&extension])).map(add_word).collect()
        }
        Reduction::Sum(Number::Float | Number::Half) => {
            let (Doubles([first, second]), size) =
                (pair(total, 0).with(DoubleAdd, Doubles::widened(term[0])), term[0] & !SIGN);
            vec![first, second, total[2].with(FloatAdd, size), total[3].with(MinUnsigned, size - 1)]
        }
        Reduction::Sum(Number::Double) => {
            let (high, lost) = two_sum(pair(total, 0), Doubles::of_words(term[0], term[1]));
            let (low, lost) = two_sum(pair(total, 1), lost);
            [high.0, low.0, pair(total, 2).with(DoubleAdd, lost.abs()).0].concat()
        }
    }
}

/// The rounded sum of two numbers, and what the rounding lost (Knuth).
fn two_sum<'b>(a: Doubles<'b>, b: Doubles<'b>) -> (Doubles<'b>, Doubles<'b>) {
    let sum = a.with(DoubleAdd, b);
    let b_part = sum.with(DoubleSub, a);
    (sum, a.with(DoubleSub, sum.with(DoubleSub, b_part)).with(DoubleAdd, b.with(DoubleSub, b_part)))
}

/// The words of the result, and a mask of the rows that are in doubt.
fn finish<'b>(reduction: Reduction, total: &[Wide<'b>], rows: Wide<'b>, is_short: bool) -> (Vec<Wide<'b>>, Wide<'b>) {
    let (never, number) = (rows.builder.always(false), |number| Doubles::splat(rows, number));
    match reduction {
        Reduction::Least | Reduction::Sum(Number::Bits) => (total.to_vec(), never),
        Reduction::Sum(Number::Integer | Number::Long) => {
            let (&carries, words) = total.split_last().expect("a total has words");
            let overflows = !carries.equals(words[words.len() - 1].map(ShrSignedBy(31)));
            ([words, &[overflows.truth()]].concat(), never)
        }
        Reduction::Sum(Number::Double) => {
            let (high, low, lost) = (pair(total, 0), pair(total, 1), pair(total, 2));
            // The bound must outlast the rounding of `low` plus or minus itself.
            let error =
                lost.with(DoubleMul, number(4.0)).with(DoubleAdd, low.abs().with(DoubleMul, number(2f64.powi(-50))));
            let [below, above] = [DoubleSub, DoubleAdd].map(|code| high.with(DoubleAdd, low.with(code, error)));
            let is_settled = lost.compare(DoubleEqual, number(0.0)) | below.compare(DoubleEqual, above);
            (high.with(DoubleAdd, low).canonical_words().to_vec(), !is_settled)
        }
        Reduction::Sum(kind) => {
            // The terms were widened as they lay, so the rows are put in order only now.
            let round = |sum: Doubles<'b>| {
                canonical(rearranged(if kind == Number::Half { sum.to_halves() } else { sum.to_floats() }, false))
            };
            let (sum, sizes, least) = (pair(total, 0), total[2], total[3]);
            // Each addition is off by at most 2^-53 of the sum of the magnitudes. This is four times that.
            let terms = Doubles::widened(rows.map(SignedToFloat)).with(DoubleMul, number(2f64.powi(-51)));
            let error = Doubles::widened(sizes).with(DoubleMul, terms);
            let rounds_alike = round(sum.with(DoubleSub, error)).equals(round(sum.with(DoubleAdd, error)));
            // No addition rounds while the sum is within 53 bits of the last place of the least term.
            let exponents = (sizes >> 23) - (least >> 23);
            let is_exact = if is_short { exponents.is_less(28) & (sizes >> 23).is_less(255) } else { never };
            (vec![round(sum)], !((rounds_alike | is_exact) & rows.is_less(LONGEST_SUM)))
        }
    }
}
