//! What it takes to bring a backend back to the last good state, after a step that faulted or was cancelled.
//!
//! A run is deterministic, so a copy of an earlier state and a list of what has happened since are enough.

use super::Model;
use super::inputs::Feed;
use super::runner::{Event, Runner};
use crate::backend::{Backend, BackendError, Interrupt, Outcome, Part};
use crate::error::Error;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::time::Duration;

/// A state of at most this many words is copied whenever this much running would otherwise have to be repeated.
/// A larger one is not, as the copy would double the memory that the run needs.
pub(super) const SMALL_STATE: usize = 1 << 21;
const MOST_TIME: Duration = Duration::from_millis(250);

/// The entries may take as many words as the state, or this many if that is more.
const LEAST_ROOM: usize = 1 << 12;

/// About how many words an entry takes for each plane that it writes, beside the words written.
const PLANE_WORDS: usize = 32;
/// About how many words an assignment takes.
const ASSIGNMENT_WORDS: usize = 256;

#[derive(Default)]
pub(super) struct History {
    /// `None` stands for the state that the model has before `init`.
    base: Option<Base>,
    entries: Vec<Entry>,
    /// How many words the entries take.
    words: usize,
    /// The planes that the host has written since the last entry, each with its number of rows. They are copied only
    /// when code is about to run, so a write itself costs nothing here.
    written: FxHashMap<u32, u32>,
    /// About how long a replay would take.
    pub time: Duration,
}

/// A state to start from: the first words of each plane, and then the rows that files hold.
struct Base {
    planes: Arc<Vec<Vec<u32>>>,
    feeds: Vec<Feed>,
}

enum Entry {
    Run(Event),
    Write(Vec<(u32, Vec<u32>)>),
}

impl History {
    /// A history that starts from the present state, which `planes` and `feeds` hold between them.
    pub fn starting_at(planes: Arc<Vec<Vec<u32>>>, feeds: Vec<Feed>) -> Self {
        Self { base: Some(Base { planes, feeds }), ..Self::default() }
    }

    /// Notes that the host has written the first `rows` words of a plane.
    pub fn note_write(&mut self, plane: u32, rows: u32) {
        self.written.insert(plane, rows);
    }

    /// Adds the part of an event that comes before step `end`.
    pub fn add(&mut self, event: &Event, end: u32) {
        match (event, self.entries.last_mut()) {
            _ if end == event.steps().start => {}
            (Event::Steps(_), Some(Entry::Run(Event::Steps(earlier)))) => earlier.end = end,
            (Event::Steps(steps), _) => self.entries.push(Entry::Run(Event::Steps(steps.start..end))),
            (Event::Init | Event::Edit(..), _) => {
                self.words += ASSIGNMENT_WORDS;
                self.entries.push(Entry::Run(event.clone()));
            }
        }
    }

    /// Takes in what the host has written. It must be called before any code changes the state.
    pub fn catch_up(&mut self, model: &Model, backend: &mut dyn Backend) -> Result<(), BackendError> {
        if self.written.is_empty() && self.words <= LEAST_ROOM && self.time <= MOST_TIME {
            return Ok(());
        }
        let state = model.state_words();
        let words = self.words + self.written.values().map(|rows| *rows as usize + PLANE_WORDS).sum::<usize>();
        if words > state.max(LEAST_ROOM) || (state <= SMALL_STATE && self.time > MOST_TIME) {
            // The old history is no use any more, and its memory may be needed for the copy.
            self.entries = Vec::new();
            let spare = self.base.take().and_then(|base| Arc::into_inner(base.planes)).unwrap_or_default();
            // If the copy fails, these make the next call try again.
            self.words = usize::MAX / 2;
            *self = Self::starting_at(Arc::new(copy(backend, &model.all_parts(), spare)?), Vec::new());
        } else if !self.written.is_empty() {
            let parts: Vec<_> =
                self.written.iter().map(|(plane, rows)| Part { plane: *plane, rows: 0..*rows }).collect();
            let planes = copy(backend, &parts, Vec::new())?;
            self.entries.push(Entry::Write(parts.iter().map(|part| part.plane).zip(planes).collect()));
            self.written.clear();
            self.words = words;
        }
        Ok(())
    }

    /// Brings a backend to the state after the last entry.
    pub fn replay(&self, model: &Model, runner: &mut Runner) -> Result<(), Error> {
        match &self.base {
            None => model.reset(runner.backend.as_mut(), false)?,
            Some(Base { planes, feeds }) => {
                runner.load(planes)?;
                feeds.iter().try_for_each(|feed| feed.write(runner.backend.as_mut()))?;
            }
        }
        for entry in &self.entries {
            match entry {
                Entry::Run(event) => repeat(model, runner, event.clone())?,
                Entry::Write(planes) => {
                    planes.iter().try_for_each(|(plane, words)| runner.backend.write(*plane, 0, words))?
                }
            }
        }
        Ok(())
    }
}

/// Runs an event that is known to succeed, going on past any step at which `until` holds.
fn repeat(model: &Model, runner: &mut Runner, mut event: Event) -> Result<(), Error> {
    loop {
        match runner.run(model, &event, &Interrupt::never())? {
            Outcome::Stopped { step } if step + 1 < event.steps().end => {
                event = Event::Steps(step + 1..event.steps().end)
            }
            Outcome::Faulted { step, .. } => return Err(runner.unreliable(step, "when it was run again")),
            _ => return Ok(()),
        }
    }
}

/// Copies parts of the state, into the memory of `planes` where that will do.
pub(super) fn copy(
    backend: &mut dyn Backend,
    parts: &[Part],
    mut planes: Vec<Vec<u32>>,
) -> Result<Vec<Vec<u32>>, BackendError> {
    planes.resize(parts.len(), Vec::new());
    for (plane, words) in planes.iter_mut().zip(backend.read(parts)?) {
        match words {
            std::borrow::Cow::Owned(words) => *plane = words,
            std::borrow::Cow::Borrowed(words) => {
                plane.clear();
                let lacking = |_| BackendError::Limit("not enough memory for a copy of the state".to_owned());
                plane.try_reserve_exact(words.len()).map_err(lacking)?;
                plane.extend_from_slice(words);
            }
        }
    }
    Ok(planes)
}
