//! Copies of the whole state, to come back to.

use super::history::{History, SMALL_STATE, copy};
use super::inputs::{Feed, Source};
use super::program::Fingerprint;
use super::{Engine, Simulation, bytes};
use crate::check::program::Table;
use crate::error::Error;
use std::sync::Arc;

/// A simulation's state after some step. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Snapshot {
    program: Fingerprint,
    /// The extent of each table, which the lengths of the planes do not show.
    extents: Arc<[[u32; 3]]>,
    seed: u64,
    pub(crate) step: u32,
    /// Every state plane.
    pub(crate) planes: Arc<Vec<Vec<u32>>>,
}

impl Snapshot {
    /// The step after which it was taken.
    pub fn step(&self) -> u32 {
        self.step
    }
}

impl Simulation {
    /// A copy of the state. The simulation shares it, and replays from there to explain a later fault.
    pub fn snapshot(&mut self) -> Result<Snapshot, Error> {
        let planes = Arc::new(copy(self.runners[0].backend.as_mut(), &self.model.all_parts(), Vec::new())?);
        self.history = History::starting_at(planes.clone(), Vec::new());
        let extents = self.model.layout.tables.iter().map(|table| table.extent).collect();
        Ok(Snapshot {
            program: self.model.program.0.fingerprint,
            extents,
            seed: self.model.seed,
            step: self.step,
            planes,
        })
    }

    /// Goes to a snapshot of this simulation, or of another with the same program, sizes and probes. The seed is
    /// part of the state.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        self.model.program.check_owns(snapshot.program, "snapshot")?;
        let layout = &self.model.layout;
        if !snapshot.planes.iter().map(|plane| plane.len() as u32).eq(layout.planes.iter().copied())
            || !layout.tables.iter().map(|table| &table.extent).eq(snapshot.extents.iter())
        {
            return Err(Error::Input("the snapshot is of a run with other sizes, probes or recordings".to_owned()));
        }
        self.runners.iter_mut().try_for_each(|runner| runner.load(&snapshot.planes))?;
        self.history = History::starting_at(snapshot.planes.clone(), Vec::new());
        (self.step, self.model.seed, self.is_fresh) = (snapshot.step, snapshot.seed, false);
        Ok(())
    }

    /// The run as bytes, with its program, state, seed, assertions, `until` and trap, but not its probes.
    /// Only this release reads them, so use a checkpoint for a file that must last.
    pub fn to_bytes(&mut self) -> Result<Vec<u8>, Error> {
        bytes::encode_run(self)
    }

    /// Goes on, on any engine, with a run from [`Simulation::to_bytes`]. It reads no file.
    pub fn from_bytes(bytes: &[u8], engine: &Engine) -> Result<Self, Error> {
        bytes::decode_run(bytes, engine)
    }

    /// Makes a later replay start from the present state. A small state is copied. For a large one, `saved` may give
    /// a source for each table that holds its rows as they are now; if it does not, nothing changes.
    pub(crate) fn shorten_history(
        &mut self,
        saved: impl FnOnce(&[Table]) -> Option<Vec<Arc<dyn Source>>>,
    ) -> Result<(), Error> {
        if self.model.state_words() <= SMALL_STATE {
            return self.snapshot().map(drop);
        }
        let Some(sources) = saved(&self.model.tree().tables) else { return Ok(()) };
        let (mut others, mut feeds) = (self.model.all_parts(), Vec::new());
        for (table, source) in self.model.layout.tables.iter().zip(sources) {
            table.planes.clone().for_each(|plane| others[plane as usize].rows = 0..0);
            feeds.push(Feed { first_plane: table.planes.start, source });
        }
        self.history = History::starting_at(Arc::new(copy(self.backend(), &others, Vec::new())?), feeds);
        Ok(())
    }
}
