//! The places and conditions at which the debugger stops.

use super::show::show;
use super::timeline::Timeline;
use crate::check::program::{Expr, Reduction};
use crate::conform::digest::digest;
use crate::ir::lower::tools::{Pause, Tools};
use crate::ir::lower::{Job, Lowering};
use crate::source::Span;
use crate::{Error, Model};

/// Numbered from 1. A deleted one leaves its number unused.
#[derive(Default)]
pub struct Breakpoints(Vec<Option<(String, Breakpoint)>>);

pub enum Breakpoint {
    /// Before any of these statements.
    Line(Vec<Span>),
    /// After a step at which a single `bool` holds.
    If(Expr),
    /// After a step that changes a value.
    Watch { value: Expr, seen: Seen },
}

/// A watched value, as it last was.
pub struct Seen {
    digest: Vec<u32>,
    pub shown: String,
}

impl Seen {
    pub fn of(timeline: &mut Timeline, value: &Expr) -> Result<Self, Error> {
        let shown = show(&timeline.evaluate(value.clone())?);
        Ok(Self { digest: timeline.evaluate(digest(value))?.planes.concat(), shown })
    }
}

impl Breakpoint {
    /// The first line from `line` on that a statement starts on. In a function, it stands for the
    /// statements of procedures that call it. Also gives a description.
    pub fn at_line(model: &Model, line: usize) -> Result<(String, Self), Error> {
        let lowering = Lowering {
            explain: true,
            tools: Tools { pause: Some(Pause::new(model.pause)), ..Tools::default() },
            ..model.lowering()
        };
        let mut points = model.lower(lowering, Job::Init)?.points;
        points.extend(model.lower(lowering, model.step_job())?.points);
        let line_of = |span: &Span| (span.source == 0).then(|| model.sources.line_and_column(*span).0);
        let starts = points.iter().flat_map(|point| point.calls.iter().chain([&point.span]));
        let covers = |span: &&Span| line_of(&Span { start: span.end, ..**span }).is_some_and(|last| last >= line);
        let Some(found) = starts.filter(covers).min_by_key(|span| (span.end, span.start)).and_then(line_of) else {
            return Err(Error::Input(format!("no statement that runs is on line {line} or after it")));
        };
        let on = |span: &Span| line_of(span) == Some(found);
        let own = points.iter().find(|point| on(&point.span)).map(|point| point.span);
        let callers = points.iter().filter(|point| point.calls.iter().any(on)).map(|point| point.span);
        Ok(match own {
            Some(span) => (format!("line {found}"), Breakpoint::Line(vec![span])),
            None => (
                format!("line {found}, before each statement that calls its function"),
                Breakpoint::Line(callers.collect()),
            ),
        })
    }

    /// A column's condition holds if it does in any row.
    pub fn when(condition: Expr) -> Self {
        Breakpoint::If(condition.reduced(Reduction::Any))
    }
}

impl Breakpoints {
    /// Gives its number.
    pub fn add(&mut self, description: String, breakpoint: Breakpoint) -> usize {
        self.0.push(Some((description, breakpoint)));
        self.0.len()
    }

    /// Deletes one or all, and says whether there was such a one.
    pub fn delete(&mut self, number: Option<usize>) -> bool {
        let chosen = (1..).zip(&mut self.0).filter(|(own, _)| number.is_none_or(|number| number == *own));
        chosen.filter_map(|(_, entry)| entry.take()).count() > 0
    }

    pub fn all(&self) -> impl Iterator<Item = (usize, &String, &Breakpoint)> {
        (1..).zip(&self.0).filter_map(|(number, entry)| {
            entry.as_ref().map(|(description, breakpoint)| (number, description, breakpoint))
        })
    }

    pub fn statements(&self) -> Vec<Span> {
        self.all()
            .flat_map(
                |(.., breakpoint)| if let Breakpoint::Line(spans) = breakpoint { spans.clone() } else { Vec::new() },
            )
            .collect()
    }

    /// Whether any of them stops the run after a step.
    pub fn condition(&self) -> Option<Expr> {
        let condition = |(.., breakpoint): (usize, &String, &Breakpoint)| match breakpoint {
            Breakpoint::Line(_) => None,
            Breakpoint::If(condition) => Some(condition.clone()),
            Breakpoint::Watch { value, seen } => Some(digest(value).differs_from(&seen.digest)),
        };
        self.all().filter_map(condition).reduce(Expr::or)
    }

    /// Says which watched values have changed, and if the run `was_stopped`, which of the others apply here.
    pub fn report(&mut self, timeline: &mut Timeline, was_stopped: bool) -> String {
        let mut text = String::new();
        for (number, entry) in (1..).zip(&mut self.0) {
            let Some((description, breakpoint)) = entry else { continue };
            let applies = match breakpoint {
                Breakpoint::Line(spans) => timeline.next.as_ref().is_some_and(|next| spans.contains(&next.span)),
                Breakpoint::If(condition) => {
                    timeline.next.is_none()
                        && timeline.evaluate(condition.clone()).is_ok_and(|holds| holds.planes[0][0] != 0)
                }
                Breakpoint::Watch { value, seen } => {
                    if let Some(now) = Seen::of(timeline, value).ok().filter(|now| now.digest != seen.digest) {
                        text += &format!("watch {number}: {description}\nwas {}\nnow {}\n", seen.shown, now.shown);
                        *seen = now;
                    }
                    false
                }
            };
            if applies && was_stopped {
                text += &format!("breakpoint {number}: {description}\n");
            }
        }
        text
    }
}
