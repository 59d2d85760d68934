//! How the command words an error, and the status with which it then exits.

use super::output::note;
use super::signals;
use lusine_interp::{BackendError, Error};
use std::path::PathBuf;

/// The library's name for each kind of text that it is given, with the option that gives one.
pub const OPTIONS: [(&str, &str); 6] = [
    ("setting", "--set"),
    ("assertion", "--assert"),
    ("until", "--until"),
    ("recording", "--record"),
    ("export", "--save"),
    ("vary", "--vary"),
];

/// Why the command did not finish.
pub enum Failure {
    Error(Error),
    /// The user has been told why, and this is the exit status.
    Told(u8),
    /// A signal ended the run after this step, once its checkpoint, if it takes one, had been written.
    Signal {
        signal: u8,
        step: u32,
        checkpoint: Option<PathBuf>,
    },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Error(error)
    }
}

impl Failure {
    /// Tells the user, and gives the exit status.
    pub fn report(self) -> u8 {
        match self {
            Failure::Told(status) => status,
            Failure::Error(error) => {
                show(&error);
                match error {
                    Error::Fault(_) | Error::Cancelled { .. } => 1,
                    Error::Program(_)
                    | Error::Input(_)
                    | Error::Data { .. }
                    | Error::Backend(BackendError::Limit(_)) => 2,
                    Error::Difference(_) => 3,
                    Error::Backend(BackendError::Device(_)) => 4,
                }
            }
            Failure::Signal { signal, step, checkpoint: Some(path) } => {
                let path = lusine_interp::printable(&path.to_string_lossy());
                note(format!("interrupted after step {step}; go on with --resume {path}"));
                128 | signal
            }
            Failure::Signal { signal, step, checkpoint: None } => {
                note(format!("interrupted after step {step}"));
                signals::die_of(signal);
                128 | signal
            }
        }
    }
}

/// Writes an error to standard error, with the command's options as the names of the user's texts.
pub fn show(error: &Error) {
    note(error.clone().with_names(&OPTIONS).render(true));
}
