//! Checks, before a run, that each output can be written and would overwrite nothing else of the run's, and locks it.

use super::series::{STEP, Series};
use lusine_interp::{Error, Model, OutputLock, check_writable};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// The files that one command reads and writes, by their true names. The outputs are locked until it is dropped.
#[derive(Default)]
pub struct Paths {
    inputs: Vec<PathBuf>,
    /// Each with the option that writes it.
    outputs: Vec<(PathBuf, String)>,
    /// Each with its name as the user wrote it.
    series: Vec<(PathBuf, Series)>,
    locks: Vec<OutputLock>,
}

impl Paths {
    /// Starts with the files that a model was made from.
    pub fn of(model: &Model) -> Self {
        let mut paths = Self::default();
        model.input_files().iter().for_each(|path| paths.input(path));
        paths
    }

    /// Notes a file that is read. Inputs come before any output.
    pub fn input(&mut self, path: &Path) {
        self.inputs.extend(path.canonicalize());
    }

    /// Lets `output` replace `input`, if they are one file and nothing else reads it. Says whether they are one.
    pub fn allow_replacing(&mut self, input: &Path, output: &Path) -> bool {
        let shared = input.canonicalize().ok().filter(|file| output.canonicalize().is_ok_and(|output| output == *file));
        if let Some(place) = self.inputs.iter().position(|file| Some(file) == shared.as_ref()) {
            self.inputs.remove(place);
        }
        shared.is_some()
    }

    /// Notes and locks a file that `option` writes, unless it cannot be written or is already in use.
    pub fn output(&mut self, path: &Path, option: &str) -> Result<(), Error> {
        if let Some(file) = self.check(path, option, None)? {
            self.locks.push(OutputLock::take(path)?);
            self.outputs.push((file, option.to_owned()));
        }
        Ok(())
    }

    /// As [`Self::output`], for a file that holds long work. One that exists is refused, with `advice`.
    pub fn new_output(&mut self, path: &Path, option: &str, advice: &str) -> Result<(), Error> {
        self.output(path, option)?;
        if has_data(path) {
            let name = path.display();
            return Err(Error::Input(format!(
                "{option} would overwrite {name}, which exists already; {advice}, or add --overwrite to replace it"
            )));
        }
        Ok(())
    }

    /// Notes and locks the files that `--save` writes at each of `steps` that is a multiple of `every`.
    /// Series come after all other outputs.
    pub fn series(&mut self, pattern: &Path, steps: RangeInclusive<u32>, every: u32) -> Result<(), Error> {
        let first = steps.start().checked_next_multiple_of(every).unwrap_or(*steps.start());
        self.check_step(pattern, first)?;
        let true_pattern = true_pattern(pattern);
        let series = Series::new(&true_pattern, steps.clone(), every);
        let files = self.inputs.iter().chain(self.outputs.iter().map(|(file, _)| file));
        if let Some(step) = files.filter_map(|file| series.step_of(file)).min() {
            self.check_step(pattern, step)?;
        }
        // The files from before a checkpoint are the run's too.
        let series = Series::new(&true_pattern, 1..=*steps.end(), every);
        if let Some(step) = self.series.iter().find_map(|(_, other)| series.clash(other)) {
            return Err(clash("--save", &at_step(pattern, step), "--save also writes"));
        }
        // The lock is on the pattern, in the folder of the first file.
        let name = pattern.file_name().unwrap_or_default();
        self.locks.push(OutputLock::take(&at_step(pattern, first).with_file_name(name))?);
        self.series.push((pattern.to_owned(), series));
        Ok(())
    }

    /// Checks the file that a series has for one step.
    pub fn check_step(&self, pattern: &Path, step: u32) -> Result<(), Error> {
        self.check(&at_step(pattern, step), "--save", Some(pattern)).map(drop)
    }

    pub fn has_outputs(&self) -> bool {
        !self.locks.is_empty()
    }

    /// Gives the true name of an output that may be written, or `None` for a device or a pipe.
    fn check(&self, path: &Path, option: &str, own_series: Option<&Path>) -> Result<Option<PathBuf>, Error> {
        let refuse = |why| Err(Error::Input(format!("{option} cannot write {}: {why}", path.display())));
        if path.to_string_lossy().contains(STEP) {
            return refuse("only --save fills in {step}");
        }
        let Some(file) = check_writable(path)? else { return Ok(None) };
        let mut other_series = self.series.iter().filter(|(pattern, _)| Some(&**pattern) != own_series);
        if let Some((_, other)) = self.outputs.iter().find(|(output, _)| *output == file) {
            Err(clash(option, path, &format!("{other} also writes")))
        } else if other_series.any(|(_, series)| series.step_of(&file).is_some()) {
            Err(clash(option, path, "--save also writes"))
        } else if self.inputs.contains(&file) {
            Err(clash(option, path, "is an input of this run"))
        } else if file.extension().is_some_and(|extension| extension == "lus") {
            refuse("that is the name of a program")
        } else {
            Ok(Some(file))
        }
    }
}

/// Whether there is a file with something in it.
pub fn has_data(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
}

fn clash(option: &str, path: &Path, which: &str) -> Error {
    Error::Input(format!("{option} would overwrite {}, which {which}; choose another name", path.display()))
}

fn at_step(pattern: &Path, step: u32) -> PathBuf {
    pattern.to_string_lossy().replace(STEP, &step.to_string()).into()
}

/// A pattern with the true name of its last folder before any `{step}`.
fn true_pattern(pattern: &Path) -> PathBuf {
    let resolve = |folder: &Path| {
        let rest = pattern.strip_prefix(folder).ok()?;
        Some(Path::new(".").join(folder).canonicalize().ok()?.join(rest))
    };
    let mut folders = pattern.ancestors().filter(|folder| !folder.to_string_lossy().contains(STEP));
    folders.find_map(resolve).unwrap_or_else(|| pattern.to_owned())
}
