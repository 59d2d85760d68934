//! The methods of [`Model`] and [`Simulation`] that are built on the engine by the layers above it.
//!
//! The engine knows nothing of files, pages or the debugger. Each method here only hands over to its own layer.

use crate::debug::{self, Audit};
use crate::error::Error;
#[cfg(feature = "files")]
use crate::files::{self, Backlogs, Export, Recording};
#[cfg(feature = "files")]
use crate::simulation::Ended;
use crate::simulation::{Model, Program, Setup, Simulation};
#[cfg(feature = "files")]
use std::path::Path;

impl Model {
    /// Applies the host's data and settings, and works out constants, sizes and initial values.
    pub fn load(program: &Program, setup: &Setup) -> Result<Self, Error> {
        let model = Self::blank(program, setup)?;
        let inputs = cfg_select! {
            feature = "files" => crate::with_standard_floats(|| files::open_inputs(model.tree(), setup, &model.setting_statements()))?,
            _ => crate::simulation::Inputs::none(setup)?,
        };
        model.with_inputs(setup, inputs)
    }

    /// One self-contained HTML page that runs this model in a browser, with the bits of any other backend.
    ///
    /// `setup` is the one that the model was loaded with. After a fault the page shows a command line
    /// that explains it, in which the arguments in `program` name the program.
    ///
    /// ```
    /// use lusine_interp::{Model, Program, Setup};
    ///
    /// let program = Program::from_text("count.lus", "struct { integer n; } r; void main() { r.n += 1; }")?;
    /// let setup = Setup::default();
    /// let html = Model::load(&program, &setup)?.into_page(&setup, &["count.lus"])?;
    /// assert!(html.starts_with("<!doctype html>"));
    /// # Ok::<(), lusine_interp::Error>(())
    /// ```
    #[cfg(feature = "gpu")]
    pub fn into_page(self, setup: &Setup, program: &[&str]) -> Result<String, Error> {
        crate::with_standard_floats(|| crate::page::write(self, setup, program))
    }
}

impl Simulation {
    /// Loads a program and runs its `init`.
    pub fn new(program: &Program, setup: &Setup) -> Result<Self, Error> {
        Self::start(Model::load(program, setup)?, |planes| setup.engine.backends(planes))
    }

    /// Checks that `init` and the next `steps` steps draw no word twice, and leaves the state as it is.
    /// Each of `allowed` is the text of a stream's `fnv1a` key, or the key as a number.
    pub fn audit_draws(&mut self, steps: u32, allowed: &[String]) -> Result<Audit, Error> {
        debug::audit_draws(self, steps, allowed)
    }

    /// The name of each field of the state that holds a NaN in some row.
    pub fn columns_with_nan(&mut self) -> Result<Vec<String>, Error> {
        debug::columns_with_nan(self)
    }
}

#[cfg(feature = "files")]
impl Simulation {
    /// Saves a table, a column, a record or any expression, replacing the file atomically.
    ///
    /// The name ends in `.csv`, `.csv.gz`, `.npy`, `.npz`, `.parquet` or, for a column of a 2-D lattice, `.png`.
    /// A `{step}` in it becomes the number of the last step.
    pub fn save(&mut self, expression: &str, path: impl AsRef<Path>) -> Result<(), Error> {
        Export::new(&mut self.model, expression, path.as_ref())?.write(self)
    }

    /// Runs `count` more steps as [`Self::step`] does, and keeps some recordings up to date, even if a step faults.
    pub fn step_recording(&mut self, count: u32, recordings: &mut [Recording]) -> Result<Ended, Error> {
        files::step_recording(self, count, recordings)
    }

    /// Writes all the state to an `.npz` file for [`Setup::resume`]. The file is replaced atomically.
    ///
    /// The `recordings` are first brought up to date on the disk, so that a resumed run can carry them on.
    /// A later fault is explained by replaying from here.
    pub fn checkpoint(&mut self, path: impl AsRef<Path>, recordings: &mut [Recording]) -> Result<(), Error> {
        self.checkpoint_with(path.as_ref(), recordings, Backlogs::new())
    }

    /// As [`Self::checkpoint`], with the backlogs of other files than the recordings.
    pub fn checkpoint_with(
        &mut self,
        path: &Path,
        recordings: &mut [Recording],
        backlogs: Backlogs,
    ) -> Result<(), Error> {
        crate::with_standard_floats(|| files::checkpoint(self, path, recordings, backlogs))
    }
}
