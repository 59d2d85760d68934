//! Runs the binary in a pseudo-terminal, and shows its output as a terminal emulator would.

use std::fs::File;
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::ptr::null_mut;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};
use vt100::Color;

/// The binary, with a pseudo-terminal of its own.
pub struct Terminal {
    pub child: Child,
    pub keyboard: File,
    output: Receiver<Vec<u8>>,
    pub emulator: vt100::Parser,
    pub bytes: Vec<u8>,
}

impl Terminal {
    /// Standard output is piped if `piped`, and else also goes to the terminal.
    pub fn start(mut command: Command, [lines, columns]: [u16; 2], piped: bool) -> Self {
        let (mut near, mut far) = (0, 0);
        let mut size = libc::winsize { ws_row: lines, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the pointers are null or to live values, and the two descriptors are new and ours alone.
        let [near, far] = unsafe {
            assert_eq!(libc::openpty(&mut near, &mut far, null_mut(), null_mut(), &raw mut size), 0);
            [near, far].map(|descriptor| OwnedFd::from_raw_fd(descriptor).try_clone().unwrap())
        };
        command
            .stdout(if piped { Stdio::piped() } else { far.try_clone().unwrap().into() })
            .stdin(far.try_clone().unwrap())
            .stderr(far);
        // SAFETY: both calls are safe between fork and exec. They make Ctrl-C reach the child.
        unsafe {
            command.pre_exec(|| match libc::setsid() < 0 || libc::ioctl(2, libc::TIOCSCTTY as _, 0) < 0 {
                true => Err(std::io::Error::last_os_error()),
                false => Ok(()),
            });
        }
        let (child, keyboard, (sender, output)) = (command.spawn().unwrap(), File::from(near), channel());
        let mut screen = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 1 << 16];
            while let Ok(length @ 1..) = screen.read(&mut bytes) {
                let _ = sender.send(bytes[..length].to_vec());
            }
        });
        let emulator = vt100::Parser::new(lines.try_into().unwrap(), columns.try_into().unwrap(), 1000);
        Self { child, keyboard, output, emulator, bytes: Vec::new() }
    }

    /// Shows output until the screen's text satisfies `ready`, or the binary has closed the terminal.
    pub fn until(&mut self, ready: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !ready(&self.text()) {
            match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(bytes) if Instant::now() < deadline => {
                    self.emulator.process(&bytes);
                    self.bytes.extend(bytes);
                }
                Err(RecvTimeoutError::Disconnected) => break,
                _ => panic!("still waiting, with:\n{}", self.text()),
            }
        }
        self.text()
    }

    /// Shows the output that comes before a silence of this length.
    pub fn listen(&mut self, silence: Duration) {
        assert_eq!(self.child.try_wait().unwrap(), None, "it has ended, with:\n{}", self.text());
        while let Ok(bytes) = self.output.recv_timeout(silence) {
            self.emulator.process(&bytes);
        }
    }

    pub fn text(&self) -> String {
        self.emulator.screen().contents()
    }

    pub fn end(&mut self) -> ExitStatus {
        self.until(|_| false);
        self.child.wait().unwrap()
    }

    /// The colour of the last cell that holds `text`.
    pub fn colour_of(&self, text: &str) -> Color {
        let (screen, (lines, columns)) = (self.emulator.screen(), self.emulator.screen().size());
        let mut cells =
            (0..lines.get()).flat_map(|line| (0..columns.get()).filter_map(move |column| screen.cell(line, column)));
        cells
            .rfind(|cell| cell.contents() == text)
            .unwrap_or_else(|| panic!("no {text} in:\n{}", self.text()))
            .fgcolor()
    }

    pub fn has_scrolled(&mut self) -> bool {
        self.emulator.screen_mut().set_scrollback(1);
        self.emulator.screen().scrollback() > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
