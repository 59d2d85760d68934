//! Means of whole numbers, variances and quantiles, in `double` arithmetic over exact sums. The formulas are part of
//! the language: docs/language-statistics.md gives them.

use super::Lowerer;
use super::column::Column;
use super::faults::Piece::{Shown, Text};
use crate::check::program::Binary::{Add, Divide, Multiply, Subtract};
use crate::check::program::{Binary, Expr, Statistic};
use crate::check::types::Scalar::{self, Bits, Double, Integer, Long};
use crate::ir::Reduction::{Least, Sum};
use crate::ir::{Number, Value, Values};
use crate::ops::Op;
use crate::source::Span;
use smallvec::SmallVec;

/// One component of the rows that a statistic is taken over.
pub(super) struct Sample<'c> {
    /// The words of each row's value. If it `is_filtered`, a last word says whether the row is kept.
    pub column: &'c Column,
    pub is_filtered: bool,
    pub scalar: Scalar,
    pub component: usize,
}

impl Lowerer<'_> {
    pub(super) fn statistic(
        &mut self,
        statistic: Statistic,
        (expr, filters): (&Expr, &[Expr]),
        argument: Option<&Expr>,
        call: &Expr,
    ) -> Values {
        let table = self.table_of(expr.rows.expect("only a column has statistics"));
        let (scalar, is_filtered, span) = (expr.scalar(), !filters.is_empty(), call.span);
        let mut column = self.column_of(table, 0, |lowerer, _| {
            let keep = lowerer.kept(filters);
            lowerer.value_where(keep, expr).into_iter().chain(is_filtered.then_some(keep)).collect()
        });
        if statistic != Statistic::Mean {
            column = self.kept_if_costly(column);
        }
        let argument = argument.map(|argument| self.operand(argument));
        let component = |index: usize| {
            let sample = Sample { column: &column, is_filtered, scalar, component: index % expr.ty.components() };
            let argument = argument.as_ref().map(|argument| argument.component(index));
            let survey = self.for_sample(&sample, |lowerer, x, keep| {
                let count = is_filtered.then(|| lowerer.count_kept(keep));
                count.into_iter().chain(lowerer.find_excuse(scalar, x, keep)).collect()
            });
            let count = if is_filtered { survey[0] } else { self.count(table) };
            let result = match statistic {
                Statistic::Mean => self.whole_mean(&sample, count),
                Statistic::Variance => self.variance(&sample, count, argument),
                Statistic::Std => {
                    let variance = self.variance(&sample, count, argument);
                    self.builder.apply(Op::DoubleSqrt, &variance)
                }
                Statistic::Median | Statistic::Quantile => self.quantile(&sample, count, argument, span),
            };
            let result = self.convert(Double, call.scalar(), &result, span);
            self.trap_reduction(call.scalar(), &result, survey.get(usize::from(is_filtered)).copied(), span);
            result
        };
        (0..call.ty.components()).flat_map(component).collect()
    }

    /// A row's value, and whether it is kept.
    pub(super) fn sample_at(&mut self, sample: &Sample, row: Value) -> (Values, Value) {
        let (words, size) = (self.read_column(sample.column, row), sample.scalar.words());
        let keep = if sample.is_filtered { words[words.len() - 1] } else { self.builder.constant(1) };
        (words[sample.component * size..][..size].into(), keep)
    }

    /// Adds an `Each` whose `body` takes a row's value and whether it is kept, and gives reductions' results.
    pub(super) fn for_sample(
        &mut self,
        sample: &Sample,
        body: impl FnOnce(&mut Self, &[Value], Value) -> Values,
    ) -> Values {
        self.for_rows(sample.column.table, |lowerer, row| {
            let (x, keep) = lowerer.sample_at(sample, row);
            body(lowerer, &x, keep)
        })
    }

    fn whole_mean(&mut self, sample: &Sample, count: Value) -> Values {
        // Each word is summed by itself as a `long`, which has room for any number of rows.
        let sums = self.for_sample(sample, |lowerer, x, keep| {
            let types = if sample.scalar == Long { &[Bits, Integer][..] } else { &[sample.scalar] };
            let sum = |(word, &scalar): (&Value, &Scalar)| {
                let term = lowerer.convert(scalar, Long, &[*word], Span::default());
                lowerer.builder.reduce(Sum(Number::Long), &term, keep).into_iter().take(2)
            };
            x.iter().zip(types).flat_map(sum).collect()
        });
        let total = match sums[..] {
            [low, carry, upper_low, upper_high] => {
                let zero = self.builder.constant(0);
                let upper = self.builder.apply(Op::LongAdd, &[upper_low, upper_high, carry, zero]);
                self.wide_to_double([low, upper[0], upper[1]])
            }
            _ => self.widen(Long, &sums),
        };
        let count = self.widen(Integer, &[count]);
        self.double(&total, Divide, &count)
    }

    /// The `double` nearest to a signed number of three words, as the sum of two parts that are each exact.
    fn wide_to_double(&mut self, [low, middle, high]: [Value; 3]) -> Values {
        let [below, above] = [0x1f_ffff, !0x1f_ffff].map(|mask| self.builder.with(Op::And, middle, mask));
        let [lower, upper] = [[low, below], [above, high]].map(|words| self.widen(Long, &words));
        let word = self.number(Double, 1 << 32);
        let upper = self.double(&upper, Multiply, &word);
        self.double(&upper, Add, &lower)
    }

    /// The corrected two-pass formula: the deviations' own sum makes up for the rounding of the mean.
    fn variance(&mut self, sample: &Sample, count: Value, ddof: Option<&[Value]>) -> Values {
        let (scalar, count, zero) = (sample.scalar, self.widen(Integer, &[count]), self.zeros(2));
        let range = (scalar.words() == 2).then(|| [true, false].map(|is_min| self.sample_extreme(sample, is_min)));
        let value = |lowerer: &mut Self, x: &[Value]| match &range {
            // A `double` could not tell close `long`s apart, but their differences are exact.
            Some([least, _]) if scalar == Long => {
                let excess = lowerer.pair(Op::LongSub, x, least);
                lowerer.wide_to_double([excess[0], excess[1], zero[0]])
            }
            _ => lowerer.widen(scalar, x),
        };
        let total = self.for_sample(sample, |lowerer, x, keep| {
            let x = value(lowerer, x);
            lowerer.builder.reduce(Sum(Number::Double), &x, keep)
        });
        let mut mean = self.double(&total, Divide, &count);
        if let (Some([least, greatest]), Double) = (&range, scalar) {
            // Equal values then have no deviations, even where the square of a rounding error would overflow.
            mean = self.pair(Op::DoubleMax, &mean, least);
            mean = self.pair(Op::DoubleMin, &mean, greatest);
        }
        let sums = self.for_sample(sample, |lowerer, x, keep| {
            let x = value(lowerer, x);
            let deviation = lowerer.double(&x, Subtract, &mean);
            let square = lowerer.double(&deviation, Multiply, &deviation);
            [deviation, square]
                .iter()
                .flat_map(|term| lowerer.builder.reduce(Sum(Number::Double), term, keep))
                .collect()
        });
        let (deviations, squares) = sums.split_at(2);
        let offset = self.double(deviations, Divide, &count);
        let correction = self.double(deviations, Multiply, &offset);
        let corrected = self.double(squares, Subtract, &correction);
        let corrected = self.pair(Op::DoubleMax, &corrected, &zero);
        let is_not_finite = self.is_not_finite(Double, squares);
        let squares = self.builder.select(is_not_finite, squares, &corrected);
        let ddof = self.widen(Integer, ddof.unwrap_or(&zero[..1]));
        let freedom = self.double(&count, Subtract, &ddof);
        let freedom = self.pair(Op::DoubleMax, &freedom, &zero);
        self.double(&squares, Divide, &freedom)
    }

    fn sample_extreme(&mut self, sample: &Sample, is_min: bool) -> Values {
        let key = self.for_sample(sample, |lowerer, x, keep| {
            let key = lowerer.extreme_key(is_min, sample.scalar, x);
            lowerer.builder.reduce(Least, &key, keep)
        });
        self.extreme_value(is_min, sample.scalar, &key)
    }

    /// The median, if there is no `share`.
    fn quantile(&mut self, sample: &Sample, count: Value, share: Option<&[Value]>, span: Span) -> Values {
        let [zero, one, half, nan] = [0.0, 1.0, 0.5, f64::NAN].map(|number| self.double_constant(number));
        if let Some(share) = share {
            let sides = [self.less_equal(Double, &zero, share), self.less_equal(Double, share, &one)];
            let inside = self.builder.op(Op::And, sides);
            let failed = self.builder.not(inside);
            let message = [Text("quantile needs a q from 0 to 1, not "), Shown(Double, share)];
            self.check(failed, span, &message, "q is a fraction, so the 90th percentile has q = 0.9");
        }
        let nans = self.for_sample(sample, |lowerer, x, keep| {
            let is_nan = lowerer.scalar_binary(Binary::NotEqual, sample.scalar, x, x, span)[0];
            let keep = if sample.scalar.is_floating() { lowerer.builder.op(Op::And, [keep, is_nan]) } else { zero[0] };
            SmallVec::from([lowerer.count_kept(keep)])
        })[0];
        let last = self.builder.with(Op::Sub, count, 1);
        let last = self.widen(Integer, &[last]);
        let position = self.double(&last, Multiply, share.unwrap_or(&half));
        let rank = self.builder.apply(Op::DoubleToLong, &position)[0];
        let whole = self.widen(Integer, &[rank]);
        let fraction = self.double(&position, Subtract, &whole);
        let [a, b] = self.ranked_pair(sample, rank).map(|x| self.widen(sample.scalar, &x));
        let between = self.interpolate([&a, &b], &fraction, share.is_none());
        let tests = [self.equal(Double, &fraction, &zero), self.equal(Double, &a, &b)];
        let is_first = self.builder.op(Op::Or, tests);
        let result = self.builder.select(is_first, &a, &between);
        let tests = [self.builder.with(Op::Eq, count, 0), self.builder.with(Op::Ne, nans, 0)];
        let undefined = self.builder.op(Op::Or, tests);
        self.builder.select(undefined, &nan, &result)
    }

    /// NumPy's formulas, which start from the nearer end. Where those overflow, the ends are weighted instead.
    fn interpolate(&mut self, [a, b]: [&[Value]; 2], fraction: &[Value], is_median: bool) -> Values {
        let [half, one] = [0.5, 1.0].map(|number| self.double_constant(number));
        let rest = self.double(&one, Subtract, fraction);
        let usual = if is_median {
            let sum = self.double(a, Add, b);
            self.double(&sum, Multiply, &half)
        } else {
            let (is_lower, gap) = (self.less(Double, fraction, &half), self.double(b, Subtract, a));
            let back = self.double(fraction, Subtract, &one);
            let (start, share) = (self.builder.select(is_lower, a, b), self.builder.select(is_lower, fraction, &back));
            let change = self.double(&gap, Multiply, &share);
            self.double(&start, Add, &change)
        };
        let [a, b] = [(a, &rest[..]), (b, fraction)].map(|(end, weight)| self.double(end, Multiply, weight));
        let (weighted, overflows) = (self.double(&a, Add, &b), self.is_not_finite(Double, &usual));
        self.builder.select(overflows, &weighted, &usual)
    }

    fn widen(&mut self, scalar: Scalar, x: &[Value]) -> Values {
        self.convert(scalar, Double, x, Span::default())
    }

    fn double(&mut self, a: &[Value], operator: Binary, b: &[Value]) -> Values {
        self.floating(operator, Double, a, b)
    }

    fn double_constant(&mut self, number: f64) -> Values {
        self.builder.constants(&[number.to_bits() as u32, (number.to_bits() >> 32) as u32])
    }
}
