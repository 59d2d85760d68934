//! Checks, before a run, that each output can be written and would overwrite nothing else of the run's.

use lusine_interp::{Error, Model, check_writable};
use std::path::{Path, PathBuf};

/// The files that one command reads and writes, by their true names.
#[derive(Default)]
pub struct Paths {
    inputs: Vec<PathBuf>,
    /// Each with the option that writes it.
    outputs: Vec<(PathBuf, String)>,
}

#[allow(dead_code, reason = "no option writes a file yet")]
impl Paths {
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts with the files that a model was made from.
    pub fn of(model: &Model) -> Self {
        let mut paths = Self::new();
        model.input_files().iter().for_each(|path| paths.input(path));
        paths
    }

    /// Notes a file that is read. Inputs come before any output.
    pub fn input(&mut self, path: &Path) {
        self.inputs.extend(path.canonicalize());
    }

    /// Notes a file that `option` writes, unless it cannot be written or is already in use.
    pub fn output(&mut self, path: &Path, option: &str) -> Result<(), Error> {
        let Some(file) = check_writable(path)? else { return Ok(()) };
        let clash = match self.outputs.iter().find(|(output, _)| *output == file) {
            Some((_, other)) => format!("{other} also writes"),
            None if self.inputs.contains(&file) => "is an input of this run".to_owned(),
            None => {
                self.outputs.push((file, option.to_owned()));
                return Ok(());
            }
        };
        Err(Error::Input(format!("{option} would overwrite {}, which {clash}; choose another name", path.display())))
    }
}
