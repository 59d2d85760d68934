//! Numbers the draws of each stream, as docs/language-random.md describes.
//!
//! Each draw, and each call of something that draws, is given its place within the body that holds it. Lowering adds
//! up the places along a chain of calls. So a place depends on the text alone, and not on what is folded or unrolled.

use super::checker::{Checker, Outcome, error};
use super::program::{DrawPlace, DrawPlaces};
use crate::source::Span;
use std::collections::BTreeMap;

/// The host's own expressions draw as if in this statement, so they share no number with the program.
const HOST_STATEMENT: u32 = 1 << 31;

/// For each stream, by the hash of its name: how many draws a function makes, or how many statements of a procedure draw.
pub(super) type DrawCounts = BTreeMap<u32, u32>;

/// The draws of the body being checked.
#[derive(Clone, Default)]
pub(super) struct Draws {
    /// The statement being checked. The condition of an `if` or a `while` counts as one.
    pub statement: Span,
    /// Whether the body is an expression or a statement of the host's.
    pub is_host: bool,
    /// By source and position, so that they are in the order of the text, and one that is checked twice counts once.
    calls: BTreeMap<(u32, u32), DrawingCall>,
}

#[derive(Clone)]
struct DrawingCall {
    statement: Span,
    is_procedure: bool,
    counts: DrawCounts,
    places: DrawPlaces,
}

impl Checker {
    /// Notes a call that draws. Its places are filled in by [`Draws::number`].
    pub(super) fn add_draws(&mut self, counts: DrawCounts, is_procedure: bool, span: Span) -> Outcome<DrawPlaces> {
        let draws = &mut self.body.draws;
        if self.body.signature.is_none() && (!draws.is_host || self.is_setting) {
            return Err(error(span, "only a statement can draw from `random`").hint(
                "constants, sizes, defaults and initial values are the same for every seed; draw in `void init()`",
            ));
        }
        // A procedure's statements come after any draws in its arguments.
        let position = if is_procedure { span.end - 1 } else { span.start };
        let call = DrawingCall { statement: draws.statement, is_procedure, counts, places: DrawPlaces::default() };
        Ok(draws.calls.entry((span.source, position)).or_insert(call).places.clone())
    }
}

impl Draws {
    /// Whether anything that has been checked within `span` draws.
    pub fn any_within(&self, span: Span) -> bool {
        self.calls.range((span.source, span.start)..(span.source, span.end)).next().is_some()
    }

    /// Gives every call its places, and counts them. All the draws of a function belong to one statement.
    pub fn number(&self, in_procedure: bool) -> DrawCounts {
        let first = DrawPlace { statement: if self.is_host { HOST_STATEMENT } else { 0 }, draw: 0 };
        // For each stream: the next place, and the statement that has begun to draw it, if one has.
        let mut streams: BTreeMap<u32, (DrawPlace, Option<Span>)> = BTreeMap::new();
        for call in self.calls.values() {
            let mut places = BTreeMap::new();
            for (&stream, &count) in &call.counts {
                let (next, begun) = streams.entry(stream).or_insert((first, None));
                if begun.take_if(|begun| in_procedure && (call.is_procedure || *begun != call.statement)).is_some() {
                    *next = DrawPlace { statement: next.statement.saturating_add(1), draw: 0 };
                }
                places.insert(stream, *next);
                if call.is_procedure {
                    next.statement = next.statement.saturating_add(count);
                } else {
                    (next.draw, *begun) = (next.draw.saturating_add(count), Some(call.statement));
                }
            }
            call.places.get_or_init(|| places);
        }
        let count = |(next, begun): (DrawPlace, Option<Span>)| match in_procedure {
            true => next.statement.saturating_add(begun.is_some().into()),
            false => next.draw,
        };
        streams.into_iter().map(|(stream, end)| (stream, count(end))).collect()
    }
}
