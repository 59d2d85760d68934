//! Rewrites the work that a lane does over the rows of its own tables.

use super::words::{FAILED, Rewriter};
use super::{MOST_ROWS, MOST_SHARED_ROWS};
use crate::ir::build::Emit;
use crate::ir::{Each, Effect, Inst, Loop, Number, Plane, Reduction, Scatter, ScatterOp, Value, Values};
use crate::ops::Op;

/// A pass is unrolled if that gives at most this many instructions. Its indices are then constants, and cost nothing.
const MOST_UNROLLED: usize = 1024;

/// What one row gives to a reduction.
struct Term {
    words: Values,
    /// It is 0 or 1.
    keep: Value,
}

impl Rewriter<'_> {
    pub fn pass(&mut self, inst: &Inst, each: &Each) {
        let (rows, mut size) = (self.value(each.rows), 0);
        inst.walk(&mut |_| size += 1);
        let is_unrolled = each.capacity <= MOST_ROWS && each.capacity as usize * size <= MOST_UNROLLED;
        if !is_unrolled && each.effects.iter().all(|effect| matches!(effect, Effect::Reduce { .. })) {
            return self.reducing_pass(each, rows);
        } else if each.capacity > MOST_ROWS {
            self.has_given_up = true;
            return;
        }
        // Every row reads the planes as they were, so the effects come after all the rows.
        let mut operands = Vec::new();
        each.effects.iter().for_each(|effect| effect.uses(&mut |value| operands.push(value)));
        let results =
            if is_unrolled { self.unrolled(each, rows, &operands) } else { self.looped(each, rows, &operands) };
        let column = |value: Value| {
            let place = operands.iter().position(|operand| *operand == value).expect("an effect uses it");
            results.iter().map(move |row| row[place])
        };
        for effect in &each.effects {
            let mut terms = |arguments: &[Value], keep: Value| -> Vec<Term> {
                let mut columns: Vec<_> = arguments.iter().map(|argument| column(*argument)).collect();
                let term = |keep| {
                    let words = columns.iter_mut().filter_map(Iterator::next).collect();
                    Term { words, keep: self.builder.with(Op::Ne, keep, 0) }
                };
                column(keep).map(term).collect()
            };
            match *effect {
                Effect::Write { plane, value } => {
                    self.place(plane).zip(column(value)).for_each(|(place, word)| self.words[place] = word);
                }
                Effect::Place { plane, row, value, keep } => {
                    for Term { words, keep } in terms(&[row, value], keep) {
                        self.store(plane, words[0], words[1], keep);
                    }
                }
                Effect::Reduce { reduction, ref arguments, keep, ref outs } => {
                    let terms = terms(arguments, keep);
                    let results = self.combine(reduction, arguments.len(), &terms);
                    self.replace(outs, &results);
                }
                Effect::Scatter(ref scatter) => {
                    let terms = terms(&scatter.arguments, scatter.keep);
                    self.scatter(scatter, terms, &column(scatter.row).collect::<Vec<_>>());
                }
            }
            if !self.can_go_on() {
                return;
            }
        }
    }

    /// Runs a pass's body for one row, if the table has that row, and gives what its effects use, or else zeros.
    fn row(&mut self, each: &Each, row: Value, rows: Value, operands: &[Value]) -> Values {
        self.replace(&[each.row], &[row]);
        let is_present = self.builder.op(Op::LtUnsigned, [row, rows]);
        self.guarded(is_present, &each.body);
        let zero = self.builder.constant(0);
        self.builder.select(is_present, &self.values(operands), &vec![zero; operands.len()])
    }

    fn unrolled(&mut self, each: &Each, rows: Value, operands: &[Value]) -> Vec<Values> {
        let row = |row| {
            let row = self.builder.constant(row);
            self.row(each, row, rows, operands)
        };
        (0..each.capacity).map(row).collect()
    }

    /// As [`Self::unrolled`], with one copy of the body. The loop carries the row, the flag, and every row's results.
    fn looped(&mut self, each: &Each, rows: Value, operands: &[Value]) -> Vec<Values> {
        let (zero, width) = (self.builder.constant(0), operands.len());
        let mut first = vec![zero; 2 + each.capacity as usize * width];
        first[1] = self.failed();
        let repeat = self.detached_loop(&first, false, |rewriter, current| {
            let row = current[0];
            rewriter.builder.assume_counts_from(row, zero);
            rewriter.builder.assume(row, 0, each.capacity as i32 - 1);
            rewriter.words[FAILED] = current[1];
            let results = rewriter.row(each, row, rows, operands);
            let mut next = Values::from([rewriter.builder.with(Op::Add, row, 1), rewriter.failed()]);
            for (number, earlier) in (0..).zip(current[2..].chunks(width)) {
                let is_row = rewriter.builder.with(Op::Eq, row, number);
                next.extend(rewriter.builder.select(is_row, &results, earlier));
            }
            let again = rewriter.builder.with(Op::LtUnsigned, next[0], each.capacity);
            (next, again)
        });
        let outs = self.builder.add_loop(Loop { turns: Some(each.capacity), ..repeat });
        self.words[FAILED] = outs[1];
        outs[2..].chunks(width).map(Values::from).collect()
    }

    /// A pass that only reduces can stay an `Each`, inside the lane's.
    fn reducing_pass(&mut self, each: &Each, rows: Value) {
        self.has_given_up |= each.capacity > MOST_SHARED_ROWS;
        // After a failed check, the count may be any word.
        let (rows, before) = (self.builder.with(Op::MinUnsigned, rows, each.capacity), self.failed());
        let mut originals = Vec::new();
        let outs = self.each(rows, each.capacity, |rewriter, row| {
            rewriter.replace(&[each.row], &[row]);
            rewriter.block(&each.body);
            let mut outs = Values::new();
            for effect in &each.effects {
                let Effect::Reduce { reduction, arguments, keep, outs: own } = effect else { continue };
                outs.extend(rewriter.builder.reduce(*reduction, &rewriter.values(arguments), rewriter.value(*keep)));
                originals.extend(own.iter().copied());
            }
            if rewriter.failed() != before {
                let zero = rewriter.builder.constant(0);
                outs.extend(rewriter.builder.reduce(Reduction::Least, &[zero], rewriter.failed()));
            }
            outs
        });
        self.replace(&originals, &outs);
        self.words[FAILED] = before;
        if let Some(least) = outs.get(originals.len()) {
            let some_row_failed = self.builder.with(Op::Eq, *least, 0);
            self.fail_if(some_row_failed);
        }
    }

    /// The results of a reduction over terms of `width` words.
    fn combine(&mut self, reduction: Reduction, width: usize, terms: &[Term]) -> Values {
        let builder = &mut self.builder;
        let [zero, highest] = [0, u32::MAX].map(|word| builder.constant(word));
        let terms: Vec<_> = terms.iter().filter(|term| builder.as_constant(term.keep) != Some(0)).collect();
        match (reduction, width) {
            (Reduction::Sum(number @ (Number::Integer | Number::Bits)), _) => {
                let mut total = Values::from([zero, zero]);
                for term in terms {
                    let low = builder.op(Op::Select, [term.keep, term.words[0], zero]);
                    let high = builder.with(Op::ShrSigned, low, 31);
                    total = builder.apply(Op::LongAdd, &[total[0], total[1], low, high]);
                }
                let sign = builder.with(Op::ShrSigned, total[0], 31);
                let overflows = (number == Number::Integer).then(|| builder.op(Op::Ne, [total[1], sign]));
                [total[0]].into_iter().chain(overflows).collect()
            }
            (Reduction::Least, 1) => {
                let lesser = |least, term: &&Term| {
                    let lesser = builder.op(Op::MinUnsigned, [least, term.words[0]]);
                    builder.op(Op::Select, [term.keep, lesser, least])
                };
                Values::from([terms.iter().fold(highest, lesser)])
            }
            _ => {
                let rows = builder.constant(terms.len() as u32);
                builder.each(rows, terms.len() as u32, |builder, row| {
                    let mut pick = |word: &dyn Fn(&Term) -> Value| match terms.is_empty() {
                        true => zero,
                        false => builder.pick(row, terms.iter().map(|term| word(term)).collect()),
                    };
                    let arguments: Values = (0..width).map(|word| pick(&|term| term.words[word])).collect();
                    let keep = pick(&|term| term.keep);
                    builder.reduce(reduction, &arguments, keep)
                })
            }
        }
    }

    /// `targets` has the row that each of `terms` goes to.
    fn scatter(&mut self, scatter: &Scatter, mut terms: Vec<Term>, targets: &[Value]) {
        let (number, width) = (scatter.number, scatter.number.words());
        let is_whole = matches!(number, Number::Integer | Number::Long | Number::Bits);
        let ([zero, one], places) = ([0, 1].map(|word| self.builder.constant(word)), scatter.planes.iter());
        let places: Vec<_> = places.map(|plane| self.place(*plane)).collect();
        // The greatest word has the least complement. The negative of a whole number is its complement plus one, and
        // that one is added to the total, since the negative of the lowest number does not fit.
        let flips = |word: usize| match scatter.op {
            ScatterOp::Add => 0,
            _ if is_whole => u32::MAX,
            _ => u32::from(word + 1 == width) << 31,
        };
        for (word, value) in terms.iter_mut().flat_map(|term| term.words.iter_mut().enumerate()) {
            *value = self.builder.with(Op::Xor, *value, flips(word));
        }
        for target in 0..places[0].len() {
            let old: Values = places.iter().map(|place| self.words[place.start + target]).collect();
            let (mut own, mut count) = (Vec::new(), zero);
            for (term, row) in terms.iter().zip(targets) {
                let is_target = self.builder.with(Op::Eq, *row, target as u32);
                let keep = self.builder.op(Op::And, [term.keep, is_target]);
                count = self.builder.op(Op::Add, [count, keep]);
                own.push(Term { words: term.words.clone(), keep });
            }
            let is_touched = self.builder.with(Op::Ne, count, 0);
            let new = if scatter.op == ScatterOp::Greatest {
                let least = self.combine(Reduction::Least, 1, &own)[0];
                let greatest = self.builder.with(Op::Xor, least, u32::MAX);
                Values::from([self.builder.op(Op::MaxUnsigned, [old[0], greatest])])
            } else {
                own.push(Term { words: old.clone(), keep: one });
                if is_whole && scatter.op == ScatterOp::Subtract {
                    own.push(Term { words: [count, zero][..width].into(), keep: one });
                }
                let total = self.combine(Reduction::Sum(number), width, &own);
                total.get(width).into_iter().for_each(|overflows| self.fail_if(*overflows));
                match number {
                    _ if is_whole => total,
                    Number::Double => self.builder.apply(Op::DoubleCanonical, &total),
                    _ => self.builder.apply(Op::FloatCanonical, &total),
                }
            };
            let new = self.builder.select(is_touched, &new, &old);
            places.iter().zip(new).for_each(|(place, word)| self.words[place.start + target] = word);
            if !self.can_go_on() {
                return;
            }
        }
    }

    /// The sums past the table's last row are not read, so this and [`Self::running_sum`] need not know where that is.
    pub fn scan(&mut self, input: Plane, low: Plane, high: Option<Plane>) {
        let zero = self.builder.constant(0);
        let mut total = Values::from([zero, zero]);
        for (row, place) in self.place(input).enumerate() {
            for (plane, word) in [low].into_iter().chain(high).zip(&total) {
                let place = self.place(plane).start + row;
                self.words[place] = *word;
            }
            total = self.builder.apply(Op::LongAdd, &[total[0], total[1], self.words[place], zero]);
        }
    }

    pub fn running_sum(&mut self, number: Number, planes: &[Plane], sums: &[Plane]) {
        let (mut terms, keep) = (Vec::new(), self.builder.constant(1));
        for row in 0..self.place(planes[0]).len() {
            let total = self.combine(Reduction::Sum(number), number.words(), &terms);
            for (plane, word) in sums.iter().zip(total) {
                let place = self.place(*plane).start + row;
                self.words[place] = word;
            }
            terms.push(Term {
                words: planes.iter().map(|plane| self.words[self.place(*plane).start + row]).collect(),
                keep,
            });
        }
    }

    /// Each row goes to the place that is the number of rows which sort before it.
    pub fn order(&mut self, rows: Value, keys: &[Plane], order: Plane) {
        let keys: Vec<_> = keys.iter().map(|key| self.words[self.place(*key)].to_vec()).collect();
        let numbers = self.builder.constants(&Vec::from_iter(0..keys[0].len() as u32));
        let present: Vec<_> = numbers.iter().map(|row| self.builder.op(Op::LtUnsigned, [*row, rows])).collect();
        for row in 0..present.len() {
            let mut place = numbers[0];
            for other in (0..present.len()).filter(|other| *other != row) {
                let mut is_before = self.builder.constant(u32::from(other < row));
                for key in keys.iter().rev() {
                    let [is_equal, is_less] =
                        [Op::Eq, Op::LtUnsigned].map(|op| self.builder.op(op, [key[other], key[row]]));
                    is_before = self.builder.op(Op::Select, [is_equal, is_before, is_less]);
                }
                let counts = self.builder.op(Op::And, [present[other], is_before]);
                place = self.builder.op(Op::Add, [place, counts]);
            }
            self.store(order, place, numbers[row], present[row]);
            if !self.can_go_on() {
                return;
            }
        }
    }
}
