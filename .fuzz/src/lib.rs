//! What the fuzz targets share. An error is a right answer to any input; a panic is not.

mod brief;

pub use brief::MAX_TURNS;

use brief::Brief;
use lusine_interp::{Error, Model, Program, Setup, Simulation};
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;
use tempfile::NamedTempFile;

/// A program with state of every kind.
static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    Program::from_text("checkpoint.lus", include_str!("../../tests/fixtures/checkpoint.lus")).expect("it compiles")
});

/// A temporary file that holds `bytes`.
pub fn file(suffix: &str, bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::with_suffix(suffix).expect("there is a temporary folder");
    file.write_all(bytes).expect("it has room");
    file
}

/// Loads a file into each kind of state in turn.
pub fn load(path: &Path) {
    for name in ["walkers", "walkers.at", "events", "grid", "tally"] {
        start(&Setup { loads: vec![(name.to_owned(), path.to_owned())], ..Setup::default() });
    }
}

/// Resumes from a file.
pub fn resume(path: &Path) {
    start(&Setup { resume: Some(path.to_owned()), ..Setup::default() });
}

fn start(setup: &Setup) {
    render(Model::load(&PROGRAM, setup).and_then(run));
}

/// Runs `init` and a step on the CPU, if that is brief.
pub fn run(model: Model) -> Result<(), Error> {
    Simulation::start(model, |planes| Ok(vec![Box::new(Brief::new(planes)?)]))?.step(1).map(drop)
}

/// Lays out any error as a user would see it.
pub fn render(outcome: Result<(), Error>) {
    if let Err(error) = outcome {
        assert!(error.render(false).contains("error"), "{error:?}");
    }
}
