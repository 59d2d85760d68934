//! The seed of a run.

use super::{MAX_SEED, Model, Setup};
use crate::error::Error;

impl Model {
    /// The run's seed, if the program uses one.
    pub fn seed(&self) -> Option<u64> {
        self.tree().uses_seed.then_some(self.seed)
    }

    /// Gives the run another seed, as [`Setup::seed`] would have.
    pub fn set_seed(&mut self, seed: u64) -> Result<(), Error> {
        if seed > MAX_SEED {
            return Err(Error::Input(format!("a seed is from 0 to {MAX_SEED}, not {seed}")));
        }
        if !self.tree().uses_seed {
            return Err(Error::Input(
                "--seed would change nothing, since this program uses neither `random` nor `lusine.seed()`; \
                 if it has a `host` seed of its own, give that with --set"
                    .to_owned(),
            ));
        }
        self.seed = seed;
        Ok(())
    }

    /// A resumed run keeps its checkpoint's seed. Another seed makes it a branch, with the same past and a new future.
    pub(super) fn choose_seed(&mut self, setup: &Setup) -> Result<(), Error> {
        let kept = self.resumed.as_ref().and_then(|resumed| resumed.seed);
        self.seed = kept.unwrap_or(0);
        setup.seed.map_or(Ok(()), |given| self.set_seed(given))?;
        let (given, Some(kept)) = (self.seed, kept.filter(|kept| *kept != self.seed)) else { return Ok(()) };
        if setup.is_rerun {
            return Err(Error::Input(format!(
                "the checkpoint is of a run with --seed {kept}, not {given}; give each seed a checkpoint of its own"
            )));
        }
        self.notes.push(format!("the checkpoint's run had --seed {kept}, and this one goes on with --seed {given}"));
        Ok(())
    }
}
