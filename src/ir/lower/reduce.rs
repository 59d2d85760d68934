//! Reductions and `prefix`, in terms of the IR's exact sums and least keys.

use super::Lowerer;
use super::arithmetic::{SIGN, overflow_words};
use super::column::Column;
use super::extremes::Term;
use super::faults::Piece::Text;
use crate::check::program::{Binary, Expr, Reduction, TableId, Unary};
use crate::check::types::Scalar;
use crate::ir::Reduction::{Least, Sum};
use crate::ir::build::Emit;
use crate::ir::{Inst, Number, Plane, Value, Values};
use crate::ops::Op;
use crate::source::Span;
use smallvec::SmallVec;

/// How a sum reads a type's words.
pub(super) fn number_of(scalar: Scalar) -> Number {
    match scalar {
        Scalar::Bool | Scalar::Integer => Number::Integer,
        Scalar::Long => Number::Long,
        Scalar::Bits => Number::Bits,
        Scalar::Float => Number::Float,
        Scalar::Half => Number::Half,
        Scalar::Double => Number::Double,
    }
}

impl Lowerer<'_> {
    pub(super) fn reduce(&mut self, reduction: Reduction, column: &Expr, filters: &[Expr], call: &Expr) -> Values {
        let table = self.table_of(column.rows.expect("only a column is reduced"));
        let counts = matches!(reduction, Reduction::Count | Reduction::Mean);
        // `count` takes any type, and has no components to reduce.
        let scalar = match column.ty.component().unwrap_or(Scalar::Integer) {
            Scalar::Half if reduction == Reduction::Mean => Scalar::Float,
            scalar => scalar,
        };
        let components = if reduction == Reduction::Count { 0 } else { column.ty.words() / scalar.words() };
        let traps = self.settings.tools.trap.is_some() && call.scalar().is_floating();
        let (each, (results, term)) = self.detached_rows(table, |lowerer, row| {
            let keep = lowerer.kept(filters);
            let words = lowerer.value_where(keep, column);
            let terms = words.chunks(scalar.words()).take(components);
            let accumulate = |x| {
                let excuse = traps.then(|| lowerer.find_excuse(scalar, x, keep)).flatten();
                lowerer.accumulate(reduction, scalar, x, row, keep).into_iter().chain(excuse)
            };
            let mut results: Values = terms.flat_map(accumulate).collect();
            if counts && !filters.is_empty() {
                results.push(lowerer.count_kept(keep));
            }
            (results, Term { words, keep })
        });
        if let Some(search) = self.search_in_turns(reduction, scalar, &each, term) {
            return SmallVec::from([self.search(&search, each, results)]);
        }
        let mut results = self.builder.place(each.into(), results);
        let count =
            if counts && !filters.is_empty() { results.pop() } else { None }.unwrap_or_else(|| self.count(table));
        self.builder.assume(count, 0, self.layout(table).capacity as i32);
        if components == 0 {
            return SmallVec::from([count]);
        }
        let conclude = |raw: &[Value]| {
            let (raw, excuse) = raw.split_at(raw.len() - usize::from(traps && scalar.is_floating()));
            let result = self.conclude(reduction, scalar, raw, count, call);
            self.trap_reduction(call.scalar(), &result, excuse.first().copied(), call.span);
            result
        };
        results.chunks(results.len() / components).flat_map(conclude).collect()
    }

    /// Whether every filter holds in the current row.
    pub(super) fn kept<'e>(&mut self, filters: impl IntoIterator<Item = &'e Expr>) -> Value {
        let always = self.builder.constant(1);
        filters.into_iter().fold(always, |keep, filter| self.and_then(keep, |lowerer| lowerer.value(filter)[0]))
    }

    /// Evaluates `expr` only if `keep` holds. Otherwise its words are arbitrary.
    pub(super) fn value_where(&mut self, keep: Value, expr: &Expr) -> Values {
        self.when(keep, |lowerer| lowerer.value(expr)).unwrap_or_else(|| self.zeros(expr.ty.words()))
    }

    /// Makes the open `Each` count the rows where `keep` holds.
    pub(super) fn count_kept(&mut self, keep: Value) -> Value {
        let always = self.builder.constant(1);
        self.builder.reduce(Sum(Number::Bits), &[keep], always)[0]
    }

    /// Whether a condition holds, in every row if it is a column.
    pub(super) fn holds_everywhere(&mut self, condition: &Expr) -> Value {
        match condition.rows {
            Some(_) => self.reduce(Reduction::All, condition, &[], condition)[0],
            None => self.value(condition)[0],
        }
    }

    fn accumulate(&mut self, reduction: Reduction, scalar: Scalar, x: &[Value], row: Value, keep: Value) -> Values {
        let key = match reduction {
            Reduction::Sum | Reduction::Mean | Reduction::Count => {
                return self.builder.reduce(Sum(number_of(scalar)), x, keep);
            }
            Reduction::All => x.into(),
            Reduction::Any => SmallVec::from([self.builder.not(x[0])]),
            Reduction::Min | Reduction::Max => self.extreme_key(reduction == Reduction::Min, scalar, x),
            Reduction::ArgMin | Reduction::ArgMax => {
                self.extreme_key(reduction == Reduction::ArgMin, scalar, x).into_iter().chain([row]).collect()
            }
        };
        self.builder.reduce(Least, &key, keep)
    }

    fn conclude(&mut self, reduction: Reduction, scalar: Scalar, raw: &[Value], count: Value, call: &Expr) -> Values {
        match reduction {
            Reduction::Sum | Reduction::Count => self.total(scalar, raw, call.span),
            Reduction::Mean => {
                let wide = if call.scalar() == Scalar::Double { Scalar::Double } else { Scalar::Float };
                let total = self.total(scalar, raw, call.span);
                let total = self.convert(scalar, wide, &total, call.span);
                let count = self.convert(Scalar::Integer, wide, &[count], call.span);
                let mean = self.floating(Binary::Divide, wide, &total, &count);
                self.rounded(call.scalar(), mean)
            }
            Reduction::All => SmallVec::from([self.builder.with(Op::Ne, raw[0], 0)]),
            Reduction::Any => SmallVec::from([self.builder.with(Op::Eq, raw[0], 0)]),
            Reduction::Min | Reduction::Max => self.extreme_value(reduction == Reduction::Min, scalar, raw),
            Reduction::ArgMin | Reduction::ArgMax => raw[raw.len() - 1..].into(),
        }
    }

    fn total(&mut self, scalar: Scalar, raw: &[Value], span: Span) -> Values {
        let (total, overflowed) = raw.split_at(scalar.words());
        if let &[failed] = overflowed {
            let (end, hint) = overflow_words(scalar);
            self.check(failed, span, &[Text("integer overflow: the sum"), Text(end)], hint);
        }
        total.into()
    }

    /// Unsigned words, the most significant first, that order as the values do, with -0 before +0 and NaN last.
    pub(super) fn sort_key(&mut self, scalar: Scalar, x: &[Value]) -> Values {
        if matches!(scalar, Scalar::Float | Scalar::Half) {
            return self.builder.apply(Op::FloatKey, x);
        }
        let mut key = self.canonical_scalar(scalar, x);
        key.reverse();
        let negative = self.builder.with(Op::ShrSigned, key[0], 31);
        self.flip(scalar, key, negative)
    }

    /// Turns a value's words into its key, or back, by flipping the bits in which they differ. `negative` is all ones
    /// for a negative value.
    fn flip(&mut self, scalar: Scalar, mut words: Values, negative: Value) -> Values {
        if scalar.is_floating() {
            let top = self.builder.with(Op::Or, negative, SIGN);
            words
                .iter_mut()
                .zip([top, negative])
                .for_each(|(word, mask)| *word = self.builder.op(Op::Xor, [*word, mask]));
        } else if matches!(scalar, Scalar::Integer | Scalar::Long) {
            words[0] = self.builder.with(Op::Xor, words[0], SIGN);
        }
        words
    }

    /// Undoes [`Self::sort_key`].
    pub(super) fn value_of_key(&mut self, scalar: Scalar, key: Values) -> Values {
        let positive = self.builder.with(Op::ShrSigned, key[0], 31);
        let negative = self.complement(&[positive])[0];
        self.flip(scalar, key, negative).into_iter().rev().collect()
    }

    /// A key that is least for the extreme value. NaN must win either way, so the smallest float is
    /// found as the largest of the negated ones.
    pub(super) fn extreme_key(&mut self, is_min: bool, scalar: Scalar, x: &[Value]) -> Values {
        let negates = is_min && scalar.is_floating();
        let x = if negates { self.unary(Unary::Negate, scalar, x, Span::default()) } else { x.into() };
        let key = self.sort_key(scalar, &x);
        if is_min && !negates { key } else { self.complement(&key) }
    }

    /// Undoes [`Self::extreme_key`].
    pub(super) fn extreme_value(&mut self, is_min: bool, scalar: Scalar, least: &[Value]) -> Values {
        let negates = is_min && scalar.is_floating();
        let key = if is_min && !negates { least.into() } else { self.complement(least) };
        let mut x = self.value_of_key(scalar, key);
        if scalar == Scalar::Bool {
            return SmallVec::from([self.builder.with(Op::And, x[0], 1)]);
        }
        if scalar.is_floating() {
            let lowest = self.builder.constants(&[f32::NEG_INFINITY.to_bits()]);
            let lowest = self.convert(Scalar::Float, scalar, &lowest, Span::default());
            let no_rows = self.builder.with(Op::Eq, least[0], u32::MAX);
            x = self.builder.select(no_rows, &lowest, &x);
        }
        if negates { self.unary(Unary::Negate, scalar, &x, Span::default()) } else { x }
    }

    pub(super) fn prefix(&mut self, expr: &Expr, span: Span) -> Values {
        // The column's rows are the current row's own table, so it draws once for each, and not for each pair.
        let column = self.at(None, |lowerer| lowerer.column(expr, false));
        let (scalar, row) = (expr.scalar(), self.current_row());
        let scan = |lowerer: &mut Self| match scalar.is_floating() {
            true => lowerer.running_sum(&column, scalar),
            false => lowerer.scan(&column, scalar).concat(),
        };
        let raw = match self.once(&column.free_values(), scan) {
            Some(sums) if scalar.is_floating() => sums.into_iter().map(|plane| self.builder.load(plane, row)).collect(),
            Some(sums) => self.scanned(scalar, sums.as_chunks().0, row, span),
            // The column differs from one outer row or turn to the next, so each sums for itself.
            None => self.for_rows(column.table, |lowerer, before| {
                let (x, keep) =
                    (lowerer.read_column(&column, before), lowerer.builder.op(Op::LtUnsigned, [before, row]));
                lowerer.builder.reduce(Sum(number_of(scalar)), &x, keep)
            }),
        };
        self.trap_prefix(&column, scalar, row, &raw, span);
        self.total(scalar, &raw, span)
    }

    /// The planes of a floating column's prefix.
    fn running_sum(&mut self, column: &Column, scalar: Scalar) -> Vec<Plane> {
        let [terms, sums] = [(); 2].map(|()| self.table_scratch(column.table, scalar.words()));
        self.for_rows(column.table, |lowerer, row| {
            let words = lowerer.read_column(column, row);
            terms.iter().zip(words).for_each(|(plane, word)| lowerer.builder.write(*plane, word));
            Values::new()
        });
        let (rows, number) = (self.count(column.table), number_of(scalar));
        self.builder.command(Inst::RunningSum { number, rows, terms, sums: sums.clone() });
        sums
    }

    /// Scans each word of a column. The IR scans unsigned words, so 2^31 is added to the signed top word, and
    /// [`Self::scanned`] takes it off again.
    fn scan(&mut self, column: &Column, scalar: Scalar) -> Vec<[Plane; 2]> {
        let inputs = self.table_scratch(column.table, scalar.words());
        self.for_rows(column.table, |lowerer, row| {
            let mut words = lowerer.read_column(column, row);
            words[scalar.words() - 1] = lowerer.builder.with(Op::Xor, words[scalar.words() - 1], SIGN);
            inputs.iter().zip(words).for_each(|(plane, word)| lowerer.builder.write(*plane, word));
            Values::new()
        });
        let scan = |input| {
            let (rows, sums) = (self.count(column.table), self.table_scratch(column.table, 2));
            self.builder.command(Inst::Scan { rows, input, low: sums[0], high: Some(sums[1]) });
            [sums[0], sums[1]]
        };
        inputs.into_iter().map(scan).collect()
    }

    /// A row's prefix from the results of [`Self::scan`], then whether it overflows.
    fn scanned(&mut self, scalar: Scalar, sums: &[[Plane; 2]], row: Value, span: Span) -> Values {
        let sums: Vec<_> = sums.iter().map(|planes| planes.map(|plane| self.builder.load(plane, row))).collect();
        let raised = [self.builder.with(Op::Shl, row, 31), self.builder.with(Op::ShrUnsigned, row, 1)];
        let mut top = self.pair(Op::LongSub, &sums[sums.len() - 1], &raised);
        let mut raw = Values::new();
        if scalar == Scalar::Long {
            let carry = self.convert(Scalar::Bits, Scalar::Long, &sums[0][1..], span);
            top = self.pair(Op::LongAdd, &top, &carry);
            raw.push(sums[0][0]);
        }
        let extended = self.builder.with(Op::ShrSigned, top[0], 31);
        raw.push(top[0]);
        if scalar != Scalar::Bits {
            raw.push(self.builder.op(Op::Ne, [extended, top[1]]));
        }
        raw
    }

    /// New scratch planes with room for a table's rows.
    pub(super) fn table_scratch(&mut self, table: TableId, planes: usize) -> Vec<Plane> {
        (0..planes).map(|_| self.scratch(self.layout(table).capacity)).collect()
    }
}
