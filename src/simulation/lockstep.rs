//! Compares two backends after each step, and finds the statement at which they part.

use super::Model;
use super::history::History;
use super::runner::{Event, Runner};
use crate::backend::{BackendError, Outcome, Part, Prepared};
use crate::check::program::Expr;
use crate::check::types::Type;
use crate::data::Datum;
use crate::error::Error;
use crate::ir::lower::Lowering;
use crate::ir::lower::tools::{Pause, PausePoint, Tools, WHOLE_STEP};
use crate::source::{Diagnostic, Span};

type Pair<'a> = [&'a mut Runner; 2];

/// The first place at which two states differ.
struct Mismatch {
    plane: u32,
    row: Option<u32>,
    /// The column and the row, in words.
    place: String,
    /// Each backend's value, in decimal and in hexadecimal.
    values: [String; 2],
}

/// Checks that two backends agree after `event`. If they do not, they are left as they were before it.
pub(super) fn compare(
    model: &Model,
    mut pair: Pair,
    outcomes: &[Outcome],
    history: &History,
    event: &Event,
) -> Result<(), Error> {
    let faulted = [0, 1].map(|side| matches!(outcomes[side], Outcome::Faulted { .. }));
    let mismatch = if faulted == [false; 2] { mismatch(model, &mut pair)? } else { None };
    if faulted == [true; 2] || (mismatch.is_none() && outcomes[0] == outcomes[1]) {
        return Ok(());
    }
    pair.iter_mut().try_for_each(|runner| history.replay(model, runner))?;
    let step = event.steps().start;
    let names = pair.each_ref().map(|runner| runner.backend.describe());
    let (diagnostic, row) = match mismatch {
        Some(mismatch) => {
            let (span, mismatch) = Search::new(model, pair, event)?.blame(mismatch)?;
            (difference(span, step, &names, &mismatch), mismatch.row)
        }
        None => {
            let fault = model.find_fault(pair[0].backend.as_mut(), event.job(model), step)?;
            let fault = fault.and_then(|fault| fault.report.diagnostics.into_iter().next());
            let only = &names[usize::from(faulted[1] || outcomes[0] == Outcome::Finished)];
            let verb = if faulted == [false; 2] { "finds that `until` holds" } else { "faults" };
            let message = format!("the backends differ in step {step}: only {only} {verb}");
            let span = fault.as_ref().map_or(Span::default(), |fault| fault.span);
            let hints = fault.into_iter().map(|fault| fault.message).collect();
            (Diagnostic { hints, ..Diagnostic::new(span, message) }, None)
        }
    };
    Err(Error::Difference(model.report(diagnostic).at(step, row)))
}

/// Checks that two backends gave the same planes for an expression.
pub(super) fn compare_answers(
    model: &Model,
    runners: &[Runner],
    expr: &Expr,
    answers: [&Vec<Vec<u32>>; 2],
    step: u32,
) -> Result<(), Error> {
    let planes = answers.map(|planes| planes.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let Some(mismatch) = first_difference("this value", &expr.ty, planes) else { return Ok(()) };
    let names = [0, 1].map(|side| runners[side].backend.describe());
    Err(Error::Difference(model.report(difference(expr.span, step, &names, &mismatch)).at(step, mismatch.row)))
}

fn difference(span: Span, step: u32, names: &[String; 2], mismatch: &Mismatch) -> Diagnostic {
    let message = format!("the backends differ in step {step} at {}", mismatch.place);
    let sides = mismatch.values.iter().zip(names).map(|(value, name)| format!("{value} on {name}"));
    Diagnostic { hints: sides.collect(), ..Diagnostic::new(span, message) }
        .hint("no program should do this: please report it, with the output of `lusine-interp adapters --test`")
}

fn mismatch(model: &Model, [first, second]: &mut Pair) -> Result<Option<Mismatch>, BackendError> {
    let parts = model.all_parts();
    let states = [first.backend.read(&parts)?, second.backend.read(&parts)?];
    for (table, layout) in model.tree().tables.iter().zip(&model.layout.tables) {
        let counts = states.each_ref().map(|state| layout.count.map_or(layout.rows, |plane| state[plane as usize][0]));
        if let Some(plane) = layout.count.filter(|_| counts[0] != counts[1]) {
            let values = counts.map(|count| format!("{count} ({count:#010x})"));
            return Ok(Some(Mismatch { plane, row: None, place: format!("the row count of {}", table.name), values }));
        }
        let rows = counts[0] as usize;
        let planes =
            states.each_ref().map(|state| layout.planes.clone().map(|plane| &state[plane as usize][..rows]).collect());
        if let Some(mismatch) = first_difference(&table.name, &table.ty, planes) {
            return Ok(Some(Mismatch { plane: layout.planes.start + mismatch.plane, ..mismatch }));
        }
    }
    Ok(None)
}

fn first_difference(name: &str, ty: &Type, planes: [Vec<&[u32]>; 2]) -> Option<Mismatch> {
    let word = planes[0].iter().zip(&planes[1]).position(|(first, second)| first != second)?;
    let row = planes[0][word].iter().zip(planes[1][word]).position(|(first, second)| first != second)?;
    let mut end = 0;
    let (path, scalar) = ty.leaves().into_iter().find(|(_, scalar)| {
        end += scalar.words();
        word < end
    })?;
    let values = planes.map(|planes| {
        let words: Vec<_> = planes[end - scalar.words()..end].iter().map(|plane| plane[row]).collect();
        let hex: String = words.iter().rev().map(|word| format!("{word:08x}")).collect();
        format!("{} (0x{hex})", Datum::new(scalar, &words))
    });
    Some(Mismatch { plane: word as u32, row: Some(row as u32), place: format!("{name}{path}, row {row}"), values })
}

/// Runs one step again and again on both backends, for a different number of statements each time.
struct Search<'a> {
    model: &'a Model,
    pair: Pair<'a>,
    routines: [Prepared; 2],
    points: Vec<PausePoint>,
    before: Vec<Vec<u32>>,
    step: u32,
}

impl<'a> Search<'a> {
    fn new(model: &'a Model, pair: Pair<'a>, event: &Event) -> Result<Self, Error> {
        let tools = Tools { pause: Some(Pause::new(model.pause)), ..Tools::default() };
        let lowered = model.lower(Lowering { tools, ..model.lowering() }, event.job(model))?;
        let routines = [pair[0].backend.prepare(&lowered.routine)?, pair[1].backend.prepare(&lowered.routine)?];
        let before = pair[0].backend.read(&model.all_parts())?.into_iter().map(|plane| plane.into_owned()).collect();
        Ok(Self { model, pair, routines, points: lowered.points, before, step: event.steps().start })
    }

    /// Finds a statement before which the backends agree and after which they do not. If they agree
    /// throughout when statements run one by one, it is the last that writes the column.
    fn blame(mut self, whole_step: Mismatch) -> Result<(Span, Mismatch), Error> {
        let writer = self.points.iter().rfind(|point| point.writes.contains(&whole_step.plane));
        let mut blamed = (writer.map_or(Span::default(), |point| point.span), whole_step);
        let (mut agrees, mut differs) = (0u32, None);
        while differs != Some(agrees + 1) {
            let limit = differs.map_or(agrees.saturating_mul(2).max(1), |differs| u32::midpoint(agrees, differs));
            match self.attempt(limit)? {
                (_, Some(mismatch)) => (differs, blamed) = (Some(limit), (self.last_statement()?, mismatch)),
                (true, None) if differs.is_none() => break,
                (_, None) => agrees = limit,
            }
        }
        self.restore()?;
        self.pair
            .iter_mut()
            .zip(self.routines)
            .try_for_each(|(runner, routine)| runner.backend.finish(routine).map(drop))?;
        Ok(blamed)
    }

    /// Runs `limit` statements. Says whether that was the whole step, and where the backends then differ.
    fn attempt(&mut self, limit: u32) -> Result<(bool, Option<Mismatch>), BackendError> {
        self.restore()?;
        for (runner, routine) in self.pair.iter_mut().zip(self.routines) {
            runner.backend.fill(self.model.pause.limit, limit)?;
            runner.backend.run(routine, self.step..self.step + 1)?;
        }
        Ok((self.word(self.model.pause.started)? == WHOLE_STEP, mismatch(self.model, &mut self.pair)?))
    }

    fn restore(&mut self) -> Result<(), BackendError> {
        self.pair.iter_mut().try_for_each(|runner| runner.load(&self.before))
    }

    fn last_statement(&mut self) -> Result<Span, BackendError> {
        let last = self.word(self.model.pause.last)?;
        Ok(self.points[last as usize].span)
    }

    fn word(&mut self, plane: u32) -> Result<u32, BackendError> {
        Ok(self.pair[0].backend.read(&[Part { plane, rows: 0..1 }])?[0][0])
    }
}
