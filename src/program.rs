//! A program that has passed its checks.

use crate::check::{Checked, read_source};
use crate::error::{Error, Report};
use crate::source::Sources;
use crate::stack::with_deep_stack;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A checked Lusine program, from which any number of [`crate::Simulation`]s can be made.
#[derive(Clone)]
pub struct Program {
    pub(crate) sources: Sources,
    pub(crate) checked: Arc<Checked>,
    /// The files that were read.
    pub(crate) files: Vec<PathBuf>,
}

impl Program {
    /// Compiles a file, and those that it imports.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = read_source(path).map_err(|why| Error::Input(format!("cannot read {}: {why}", path.display())))?;
        let mut program = Self::compile(&path.to_string_lossy(), &text, Some(path))?;
        program.files.push(path.to_owned());
        Ok(program)
    }

    /// Compiles a text. Messages call it `name`, and it imports files as if it were the file `name`.
    pub fn from_text(name: &str, text: &str) -> Result<Self, Error> {
        Self::compile(name, text, Some(Path::new(name)))
    }

    fn compile(name: &str, text: &str, path: Option<&Path>) -> Result<Self, Error> {
        let mut sources = Sources::default();
        let root = sources.add(name, text);
        match with_deep_stack(|| Checked::new(&mut sources, root, path))? {
            Ok(checked) => {
                let imports = sources.names().skip(1).map(PathBuf::from).collect();
                Ok(Self { sources, checked: Arc::new(checked), files: imports })
            }
            Err(diagnostics) => Err(Error::Program(Report::new(&sources, diagnostics))),
        }
    }
}
