//! Rewrites the routines of one small run so that one pass does them for many runs, a run to a row.
//!
//! Each run is a *lane*. Every word of its state gets a plane with a row for each lane, and within the pass that word
//! is an ordinary value. `words` rewrites single code in those terms, and `passes` rewrites the passes over the run's
//! own tables. A table that no routine writes stays as it is, and all the lanes share it.
//!
//! A lane that faults or stops only changes its own [`Status`], and takes no further part.

mod cost;
mod passes;
mod words;

pub use cost::Cost;

use super::build::Emit;
use super::{Inst, Plane, Reduction, Routine, Value, Values};
use crate::ops::Op;
use std::ops::Range;
use words::Rewriter;

/// The most rows in a plane that each lane has its own copy of. Indexing one costs an operation for each row.
const MOST_ROWS: u32 = 64;
/// The most words in a lane's state, or in its scratch planes.
const MOST_WORDS: u32 = 1024;
/// The most rows in a plane that the lanes share. A run with more fills a pass by itself.
const MOST_SHARED_ROWS: u32 = 4096;
/// The most values in a rewritten routine. A larger one would take too long to compile.
const MOST_VALUES: usize = 1 << 15;

/// How a lane's run stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Running,
    /// Its `Stop` has held.
    Stopped,
    /// A check has failed, so its state means nothing.
    Failed,
}

/// The state planes of many runs.
pub struct Lanes {
    pub capacity: u32,
    /// The length of each plane. Those of one run come first, and are empty unless the lanes share them.
    pub planes: Vec<u32>,
    /// For each of a run's planes that is not shared, the plane that holds each of its rows for all the lanes.
    pub own: Vec<Option<Range<u32>>>,
    /// The plane whose one word says how many lanes are in use.
    pub count: u32,
    /// The plane that has the last step that each lane ran.
    pub steps: u32,
    statuses: u32,
}

impl Lanes {
    /// The outputs of [`Self::rewrite_queries`] start with each lane's [`Status`] and its last step.
    pub const FIRST_OUTPUTS: usize = 2;

    /// Lanes for runs whose planes have the lengths in `state`, and which `routines` change. `None` if that state is
    /// too large.
    pub fn new(state: &[u32], routines: &[&Routine], capacity: u32) -> Option<Self> {
        let mut is_own: Vec<_> = state.iter().map(|length| *length <= 1).collect();
        let mut note = |plane| {
            if let Plane::State(plane) = plane {
                is_own[plane as usize] = true
            }
        };
        routines
            .iter()
            .flat_map(|routine| &routine.body)
            .for_each(|inst| inst.walk(&mut |inst| inst.writes(&mut note)));
        let planes = || state.iter().copied().zip(is_own.iter().copied());
        let words: u64 = planes().filter(|(_, is_own)| *is_own).map(|(length, _)| u64::from(length)).sum();
        let fits = |(length, is_own)| length <= if is_own { MOST_ROWS } else { MOST_SHARED_ROWS };
        if words > MOST_WORDS.into() || !planes().all(fits) {
            return None;
        }
        let (count, mut end) = (state.len() as u32, state.len() as u32 + 3);
        let place = |(length, is_own): (u32, bool)| {
            is_own.then(|| {
                end += length;
                end - length..end
            })
        };
        let own = planes().map(place).collect();
        let mut planes: Vec<_> = planes().map(|(length, is_own)| if is_own { 0 } else { length }).chain([1]).collect();
        planes.resize(end as usize, capacity);
        Some(Self { capacity, planes, own, count, steps: count + 1, statuses: count + 2 })
    }

    /// `init` or a step, for each lane that is running. It stops when none is. `None` if it cannot be rewritten.
    pub fn rewrite(&self, routine: &Routine) -> Option<Routine> {
        let mut rewriter = Rewriter::new(self);
        let least_status = self.for_lanes(&mut rewriter, |rewriter, [status, last_step]| {
            let (step, is_running) =
                (rewriter.builder.step(), rewriter.builder.with(Op::Eq, status, Status::Running as u32));
            rewriter.routine(routine, is_running, step);
            rewriter.write_state();
            let last_step = rewriter.builder.op(Op::Select, [is_running, step, last_step]);
            rewriter.builder.write(Plane::State(self.steps), last_step);
            let (status, always) = (self.write_status(rewriter, status), rewriter.builder.constant(1));
            rewriter.builder.reduce(Reduction::Least, &[status], always)
        });
        let condition = rewriter.builder.with(Op::Ne, least_status[0], Status::Running as u32);
        rewriter.builder.command(Inst::Stop { condition });
        self.finish(rewriter, 0)
    }

    /// Evaluates queries in each lane that has got as far as the routine's step, and has not failed. After the
    /// [first outputs](Self::FIRST_OUTPUTS) there is one for each row of each output of each query.
    pub fn rewrite_queries(&self, queries: &[&Routine]) -> Option<Routine> {
        let (mut rewriter, mut outputs) = (Rewriter::new(self), Vec::new());
        self.for_lanes(&mut rewriter, |rewriter, [status, last_step]| {
            let builder = &mut rewriter.builder;
            let (step, is_sound) = (builder.step(), builder.with(Op::Ne, status, Status::Failed as u32));
            let has_reached = builder.op(Op::LeUnsigned, [step, last_step]);
            let is_due = builder.op(Op::And, [is_sound, has_reached]);
            let values: Vec<_> = queries.iter().flat_map(|query| rewriter.routine(query, is_due, last_step)).collect();
            outputs = [&[self.write_status(rewriter, status), last_step], &values[..]].concat();
            (0..).zip(&outputs).for_each(|(plane, word)| rewriter.builder.write(Plane::Scratch(plane), *word));
            Values::new()
        });
        self.finish(rewriter, outputs.len())
    }

    /// Builds the pass. `body` takes a lane's status and last step.
    fn for_lanes(&self, rewriter: &mut Rewriter, body: impl FnOnce(&mut Rewriter, [Value; 2]) -> Values) -> Values {
        let zero = rewriter.builder.constant(0);
        let count = rewriter.builder.load(Plane::State(self.count), zero);
        rewriter.each(count, self.capacity, |rewriter, lane| {
            rewriter.read_state(lane);
            let control = [self.statuses, self.steps].map(|plane| rewriter.builder.load(Plane::State(plane), lane));
            body(rewriter, control)
        })
    }

    fn write_status(&self, rewriter: &mut Rewriter, mut status: Value) -> Value {
        for (flag, new) in [(rewriter.stopped(), Status::Stopped), (rewriter.failed(), Status::Failed)] {
            let new = rewriter.builder.constant(new as u32);
            status = rewriter.builder.op(Op::Select, [flag, new, status]);
        }
        rewriter.builder.write(Plane::State(self.statuses), status);
        status
    }

    fn finish(&self, rewriter: Rewriter, outputs: usize) -> Option<Routine> {
        let builder = rewriter.finish()?;
        let mut draft = super::prune::prune(builder.finish(vec![self.capacity; outputs], outputs as u32));
        // Code that is the same for every lane has left the pass, and may have taken arrays with it.
        super::arrays::move_to_planes(&mut draft);
        draft.validate(&self.planes).inspect_err(|invalid| debug_assert!(false, "{invalid}")).ok()
    }
}
