//! Checks, before a run, that each output can be written and would overwrite nothing else of the run's.

use lusine_interp::{Error, Model, check_writable};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The files that one command reads and writes, by their true names.
#[derive(Clone, Default)]
pub struct Paths {
    inputs: Vec<PathBuf>,
    /// Each with the option that writes it.
    outputs: Vec<(PathBuf, String)>,
}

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

    /// Lets `output` replace `input`, if they are one file and nothing else reads it.
    pub fn allow_replacing(&mut self, input: &Path, output: &Path) {
        let shared = input.canonicalize().ok().filter(|file| output.canonicalize().is_ok_and(|output| output == *file));
        if let Some(place) = self.inputs.iter().position(|file| Some(file) == shared.as_ref()) {
            self.inputs.remove(place);
        }
    }

    /// Notes a file that `option` writes, unless it cannot be written or is already in use.
    pub fn output(&mut self, path: &Path, option: &str) -> Result<(), Error> {
        let file = self.check(path, option)?;
        self.outputs.extend(file.map(|file| (file, option.to_owned())));
        Ok(())
    }

    /// Checks an output as [`Self::output`] does, and gives its true name instead of noting it.
    pub fn check(&self, path: &Path, option: &str) -> Result<Option<PathBuf>, Error> {
        let refuse = |why| Err(Error::Input(format!("{option} cannot write {}: {why}", path.display())));
        if path.to_string_lossy().contains("{step}") {
            return refuse("only --save fills in {step}");
        }
        let Some(file) = check_writable(path)? else { return Ok(None) };
        let clash = match self.outputs.iter().find(|(output, _)| *output == file) {
            Some((_, other)) => format!("{other} also writes"),
            None if self.inputs.contains(&file) => "is an input of this run".to_owned(),
            None if file.extension().is_some_and(|extension| extension == "lus") => {
                return refuse("that is the name of a program");
            }
            None => return Ok(Some(file)),
        };
        Err(Error::Input(format!("{option} would overwrite {}, which {clash}; choose another name", path.display())))
    }

    /// Every number that can be read in the name of one of the files.
    pub fn numbers(&self) -> BTreeSet<u32> {
        let files = self.inputs.iter().chain(self.outputs.iter().map(|(file, _)| file));
        let mut numbers = BTreeSet::new();
        for name in files.filter_map(|file| file.file_name()?.to_str()) {
            for digits in name.split(|character: char| !character.is_ascii_digit()) {
                let stretches = (0..digits.len()).flat_map(|start| (start..digits.len()).map(move |last| start..=last));
                numbers.extend(stretches.filter_map(|stretch| digits[stretch].parse::<u32>().ok()));
            }
        }
        numbers
    }
}
