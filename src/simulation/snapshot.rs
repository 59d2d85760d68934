//! Copies of the whole state, to come back to.

use super::{Event, Simulation};
use crate::error::Error;
use std::borrow::Cow;
use std::sync::Arc;

/// A simulation's state after some step. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Snapshot {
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
    /// A copy of the state.
    pub fn snapshot(&mut self) -> Result<Snapshot, Error> {
        let planes = self.runners[0].backend.read(&self.model.all_parts())?;
        Ok(Snapshot { step: self.step, planes: Arc::new(planes.into_iter().map(Cow::into_owned).collect()) })
    }

    /// Goes to a snapshot of this simulation, or of another made from the same program and set-up.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        if !snapshot.planes.iter().map(|plane| plane.len() as u32).eq(self.model.layout.planes.iter().copied()) {
            return Err(Error::Input("the snapshot is of another program, or of other sizes".to_owned()));
        }
        self.history.clear();
        self.perform(Event::Restore(snapshot.clone())).map(drop)
    }
}
