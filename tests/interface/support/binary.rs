//! Drives the real binary.

use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::TempDir;

/// These change what is printed, so no test inherits them from the shell that runs it.
const DISPLAY_VARIABLES: [&str; 8] =
    ["XDG_RUNTIME_DIR", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "COLORTERM", "CI", "COLUMNS", "LINES"];

/// An empty folder in which the binary runs.
pub struct Folder(TempDir);

/// What a run left.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder that holds `program.lus`.
    pub fn with_program(text: &str) -> Self {
        let folder = Self::new();
        folder.write("program.lus", text);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lusine-interp"));
        command.current_dir(self.0.path()).args(arguments).env("TERM", "xterm-256color");
        for name in DISPLAY_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs `program.lus`.
    pub fn run_program(&self, options: &[&str]) -> Run {
        self.run(&[&["program.lus"], options].concat())
    }

    /// Runs `program.lus` with options that have no spaces in them.
    pub fn run_line(&self, options: &str) -> Run {
        self.run_program(&options.split_whitespace().collect::<Vec<_>>())
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// The standard output of a run that succeeded.
    #[track_caller]
    pub fn output(&self) -> &str {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        &self.stdout
    }

    /// Asserts the exit status, and that standard error has each of `texts`.
    #[track_caller]
    pub fn ends(&self, code: i32, texts: &[&str]) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        for text in texts {
            assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        }
        self
    }
}
