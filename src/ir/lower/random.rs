//! The keys and counters of the draws from `random`. docs/language-random.md gives the layout, which never changes.

use super::Lowerer;
use super::tools::NoteKind;
use crate::check::program::{DrawPlace, DrawPlaces, Expr, Stream};
use crate::check::types::{Scalar, Type};
use crate::ir::{Value, Values};
use crate::ops::Op;
use crate::source::Span;
use std::collections::BTreeMap;

/// What tells one evaluation of a draw from another, besides the row that columns are being read at.
#[derive(Default)]
pub(super) struct Evaluation {
    /// For each stream, the place at which the body being inlined starts.
    starts: BTreeMap<u32, DrawPlace>,
    /// The rows for which the calls and the reductions around this code are made, outermost first.
    rows: Vec<Value>,
    /// For each loop around this code, outermost first: its counter, and what that is in the first turn.
    turns: Vec<[Value; 2]>,
}

impl Lowerer<'_> {
    /// The words of the standard library's `stream`: a key, who it is for, and a turn.
    pub(super) fn stream(&mut self, stream: &Stream, span: Span) -> Values {
        let zero = self.builder.constant(0);
        let mut rows: Vec<_> = self.evaluation.rows.iter().copied().chain(self.row).collect();
        let depth = rows.len();
        let (who, shown) = match &stream.who {
            Some(who) => {
                rows.clear();
                let words = self.value(who);
                (self.who_words(who, &words), words)
            }
            None => ([(); 2].map(|()| rows.pop().unwrap_or(zero)), Values::new()),
        };
        let turns = self.evaluation.turns.clone();
        let turns: Vec<_> = turns.into_iter().map(|turn| self.builder.op(Op::Sub, turn)).collect();
        let (turn, outer_turns) = turns.split_last().unwrap_or((&zero, &[]));

        let place = self.draw_place(stream.name, &stream.places);
        let [name, statement, draw] =
            [stream.name, place.statement, place.draw].map(|word| self.builder.constant(word));
        let (seed, step) = (self.seed(), self.builder.step());
        let mut key = self.builder.apply(Op::Philox, &[name, step, statement, draw, seed[0], seed[1]]);
        // The counter has room for two rows and one turn. Any others go into the key.
        for &outer in outer_turns.iter().chain(&rows) {
            key = self.builder.apply(Op::Philox, &[outer, zero, zero, zero, key[0], key[1]]);
        }

        if self.is_noting() {
            let (ty, shown) = match &stream.who {
                Some(who) => (Some(who.ty.clone()), &shown[..]),
                None => (None, &who[..depth.min(1)]),
            };
            let kind = NoteKind::Stream { name: stream.name, place, who: ty, turns: turns.len() };
            self.note(span, kind, &[&seed[..], &turns, shown].concat());
        }
        Values::from(&[key[0], key[1], who[0], who[1], *turn][..])
    }

    fn draw_place(&self, name: u32, places: &DrawPlaces) -> DrawPlace {
        let own = places.get().expect("the checker numbers every draw")[&name];
        let start = self.evaluation.starts.get(&name).copied().unwrap_or_default();
        DrawPlace { statement: start.statement.wrapping_add(own.statement), draw: start.draw.wrapping_add(own.draw) }
    }

    /// The two words for a `who` that the program gives. Equal numbers have equal words, whatever their types.
    fn who_words(&mut self, who: &Expr, words: &[Value]) -> [Value; 2] {
        match who.ty {
            Type::Scalar(scalar) => {
                let long = self.convert(scalar, Scalar::Long, words, who.span);
                [long[0], long[1]]
            }
            // Two `long`s do not fit, so they are hashed unless each would fit in an `integer`.
            Type::Vector(Scalar::Long, _) => {
                let excess = [0, 2].map(|low| {
                    let sign = self.builder.with(Op::ShrSigned, words[low], 31);
                    self.builder.op(Op::Xor, [sign, words[low + 1]])
                });
                let (excess, zero) = (self.builder.op(Op::Or, excess), self.builder.constant(0));
                let fits = self.builder.op(Op::Eq, [excess, zero]);
                let hash = self.builder.apply(Op::Philox, &[words, &[zero, zero]].concat());
                let chosen = self.builder.select(fits, &[words[0], words[2]], &hash);
                [chosen[0], chosen[1]]
            }
            _ => [words[0], words[1]],
        }
    }

    /// Lowers the body of a call, whose draws start at these `places` of the caller's.
    pub(super) fn starting_at<R>(&mut self, places: Option<&DrawPlaces>, body: impl FnOnce(&mut Self) -> R) -> R {
        let Some(places) = places else { return body(self) };
        let names = places.get().into_iter().flat_map(BTreeMap::keys);
        let starts = names.map(|&name| (name, self.draw_place(name, places))).collect();
        let outer = std::mem::replace(&mut self.evaluation.starts, starts);
        let result = body(self);
        self.evaluation.starts = outer;
        result
    }

    /// As [`Self::at`], for a call or a pass that is made for the current row, and so draws for that row too.
    pub(super) fn nested_at<R>(&mut self, row: Option<Value>, body: impl FnOnce(&mut Self) -> R) -> R {
        let depth = self.evaluation.rows.len();
        self.evaluation.rows.extend(self.row);
        let result = self.at(row, body);
        self.evaluation.rows.truncate(depth);
        result
    }

    /// Lowers part of one turn of a loop, whose `counter` started at `first`.
    pub(super) fn in_turn<R>(&mut self, counter: Value, first: Value, body: impl FnOnce(&mut Self) -> R) -> R {
        self.evaluation.turns.push([counter, first]);
        let result = body(self);
        self.evaluation.turns.pop();
        result
    }
}
