//! A run in the background, to which a test sends signals.
#![cfg(unix)]

use super::binary::{Folder, Run};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// It is killed if the test ends first.
pub struct Process(Option<Child>);

impl Process {
    /// Starts `program.lus` with options that have no spaces in them.
    pub fn start(folder: &Folder, options: &str) -> Self {
        Self::start_after("true", folder, options)
    }

    /// As [`Self::start`], after a shell command such as `ulimit`.
    pub fn start_after(setup: &str, folder: &Folder, options: &str) -> Self {
        Self::start_command(setup, folder, &format!("program.lus {options}"))
    }

    /// As [`Self::start_after`], for any arguments.
    pub fn start_command(setup: &str, folder: &Folder, arguments: &str) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{setup} && exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_lusine-interp")]);
        shell.current_dir(folder.path("")).args(arguments.split_whitespace());
        Self(Some(shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    /// Waits until a file has more than `bytes` bytes.
    pub fn until_written(mut self, folder: &Folder, file: &str, bytes: u64) -> Self {
        let started = Instant::now();
        while !folder.path(file).metadata().is_ok_and(|found| found.len() > bytes) {
            assert!(started.elapsed() < Duration::from_secs(60), "{file} was not written");
            if self.0.as_mut().unwrap().try_wait().unwrap().is_some() {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        self
    }

    pub fn signal(mut self, signal: i32) -> Self {
        let child = self.0.as_mut().unwrap();
        if child.try_wait().unwrap().is_none() {
            // SAFETY: it takes any numbers. The child has not been waited for, so the id is still its own.
            assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
        }
        self
    }

    pub fn end(mut self) -> Run {
        Run::from(self.0.take().unwrap().wait_with_output().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
