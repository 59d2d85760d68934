//! The effects of an `Each`: writes, and the totals behind reductions and scatters.

use super::code::Code;
use crate::ir::{Each, Effect, Number, Reduction, Scatter, ScatterOp};
use std::ops::Range;

/// Totals in the work buffer: `copies` of them, `stride` words apart, each with a sum for every target.
#[derive(Clone, Debug)]
pub struct Accumulator {
    pub address: u32,
    pub stride: u32,
    pub copies: u32,
    pub targets: Range<u32>,
}

impl Accumulator {
    pub fn end(&self) -> u32 {
        self.address + self.stride * self.copies
    }

    /// The address of the copy that a thread adds to.
    fn own_copy(&self) -> String {
        format!("{}u + (thread % {}u) * {}u", self.address, self.copies, self.stride)
    }
}

pub const SUM_SIZES: [u32; 5] = [1, 2, 3, 10, 67];

/// The words that hold the exact sum of 2^31 terms. One more holds its flags.
pub fn sum_words(number: Number) -> u32 {
    match number {
        Number::Bits => 1,
        Number::Integer => 2,
        Number::Long => 3,
        Number::Float | Number::Half => 10,
        Number::Double => 67,
    }
}

/// The call that makes a term of a number's words.
pub fn term(number: Number, words: &[String], subtract: bool) -> String {
    let kind = if number == Number::Half { "float".into() } else { format!("{number:?}").to_lowercase() };
    match words {
        [word] => format!("{kind}_term({word}, {subtract})"),
        _ => format!("{kind}_term(vec2u({}), {subtract})", words.join(", ")),
    }
}

/// The call that rounds a sum.
pub fn result(number: Number, sum: &str) -> String {
    format!("{}_result(&{sum})", format!("{number:?}").to_lowercase())
}

impl Code<'_> {
    /// Starts a thread's own total for each reduction, and gives a name for every effect.
    pub fn start_totals(&mut self, effects: &[Effect]) -> Vec<String> {
        let start = |effect: &Effect| match effect {
            Effect::Reduce { reduction: Reduction::Least, .. } => {
                let total = self.lasting("vec3u".into(), 3);
                self.line(format!("{total} = ~vec3u();"));
                total
            }
            Effect::Reduce { reduction: Reduction::Sum(number), .. } => {
                self.lasting(format!("Sum_{}", sum_words(*number)), sum_words(*number) + 1)
            }
            _ => String::new(),
        };
        effects.iter().map(start).collect()
    }

    /// Empties the sums of an `Each` that a thread may run more than once.
    pub fn clear_totals(&mut self, effects: &[Effect], totals: &[String]) {
        for (effect, total) in effects.iter().zip(totals) {
            if let Effect::Reduce { reduction: Reduction::Sum(number), .. } = effect {
                self.line(format!("sum_clear_{}(&{total});", sum_words(*number)));
            }
        }
    }

    /// Checks the terms of the float sums that can then be kept in fewer words.
    pub fn check_terms(&mut self, effects: &[Effect], totals: &[String]) {
        for (effect, total) in effects.iter().zip(totals) {
            if let Effect::Reduce { reduction: Reduction::Sum(Number::Float), arguments, .. } = effect
                && self.go_ordinary(arguments)
            {
                self.ordinary_totals.insert(total.clone());
            }
        }
    }

    /// Widens a sum that was kept in fewer words, after its last term.
    fn end_total(&mut self, total: &str) {
        if self.ordinary_totals.contains(total) {
            self.line(format!("ordinary_sum_widen(&{total});"));
        }
    }

    /// Does one row's effects. Only a pass has `accumulators`.
    pub fn effects(&mut self, each: &Each, totals: &[String], accumulators: &[Option<Accumulator>]) {
        for (index, (effect, total)) in each.effects.iter().zip(totals).enumerate() {
            let keep = match effect {
                Effect::Write { plane, value } => {
                    self.store(*plane, each.row, *value);
                    continue;
                }
                Effect::Place { keep, .. } | Effect::Reduce { keep, .. } | Effect::Scatter(Scatter { keep, .. }) => {
                    *keep
                }
            };
            let keep = self.name(keep);
            self.braces(format!("if {keep} != 0u"), |code| match effect {
                Effect::Write { .. } => {}
                Effect::Place { plane, row, value, .. } => code.store(*plane, *row, *value),
                Effect::Reduce { arguments, .. } if code.ordinary_totals.contains(total) => {
                    let term = code.name(arguments[0]);
                    code.line(format!("ordinary_sum_add(&{total}, {term});"));
                }
                Effect::Reduce { reduction: Reduction::Sum(number), arguments, .. } => {
                    let term = term(*number, &code.names(arguments), false);
                    code.line(format!("sum_add_{}(&{total}, {term});", sum_words(*number)));
                }
                Effect::Reduce { reduction: Reduction::Least, arguments, .. } => {
                    let mut key = code.names(arguments);
                    key.resize(3, "0xffffffffu".into());
                    code.line(format!("{total} = lesser({total}, vec3u({}));", key.join(", ")));
                }
                Effect::Scatter(scatter) => {
                    code.scatter(scatter, accumulators[index].as_ref().expect("a scatter has an accumulator"));
                }
            });
        }
    }

    fn scatter(&mut self, scatter: &Scatter, sums: &Accumulator) {
        let Range { start, end } = sums.targets;
        let (index, words) = (format!("({} - {start}u)", self.name(scatter.row)), sum_words(scatter.number));
        let arguments = self.names(&scatter.arguments);
        let address = format!("{} + {index} * {}u", sums.own_copy(), words + 1);
        let call = match scatter.op {
            ScatterOp::Greatest => format!("raise_in_work({address}, {})", arguments[0]),
            op => format!(
                "sum_scatter_{words}({address}, {})",
                term(scatter.number, &arguments, op == ScatterOp::Subtract)
            ),
        };
        self.line(format!("if {index} < {}u {{ {call}; }}", end - start));
    }

    /// Defines the results of reductions from their totals.
    pub fn round_totals(&mut self, effects: &[Effect], totals: &[String]) {
        for (effect, total) in effects.iter().zip(totals) {
            match effect {
                Effect::Reduce { reduction: Reduction::Sum(number), outs, .. } => {
                    self.end_total(total);
                    self.define_all(outs, result(*number, total));
                }
                Effect::Reduce { reduction: Reduction::Least, outs, .. } => {
                    self.define_all(outs, format!("{total}.{}", &"xyz"[..outs.len()]));
                }
                _ => {}
            }
        }
    }

    /// Adds a thread's totals to the pass's.
    pub fn give_totals(&mut self, effects: &[Effect], totals: &[String], accumulators: &[Option<Accumulator>]) {
        for ((effect, total), accumulator) in effects.iter().zip(totals).zip(accumulators) {
            match (effect, accumulator) {
                (Effect::Reduce { reduction: Reduction::Sum(number), .. }, Some(sums)) => {
                    self.end_total(total);
                    self.line(format!("sum_give_{}({}, &{total});", sum_words(*number), sums.own_copy()));
                }
                (Effect::Reduce { .. }, Some(keys)) => {
                    self.line(format!("least_give({}u + thread * {}u, {total});", keys.address, keys.stride));
                }
                _ => {}
            }
        }
    }

    /// Defines the results of an earlier pass's reduction.
    pub fn collect(&mut self, effect: &Effect, accumulator: &Accumulator) {
        let Accumulator { address, stride, copies, .. } = accumulator;
        let (total, place) = (self.fresh("total"), format!("{address}u, {stride}u, {copies}u"));
        if let Effect::Reduce { reduction: Reduction::Sum(number), .. } = effect {
            self.line(format!("var {total}: Sum_{};", sum_words(*number)));
            self.line(format!("sum_take_{}(&{total}, {place});", sum_words(*number)));
        } else {
            self.line(format!("let {total} = least_take({place});"));
        }
        self.round_totals(std::slice::from_ref(effect), &[total]);
    }
}
