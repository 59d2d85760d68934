//! The live display, from the real binary in a pseudo-terminal, as a terminal emulator shows it.
#![cfg(unix)]

#[path = "common/binary.rs"]
mod binary;

use binary::Folder;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::ptr::null_mut;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};
use vt100::Color;

const PROGRAM: &str = r#"
struct cell { float level; vector<float, 3> colour; };
lattice<cell, 2> grid(size = { 100, 60 });
struct { integer step; bool yes = true; bool no; } tally;
void main()
{
  tally.step = lusine.step();
  grid.level = sin(float(row(grid) + tally.step));
  grid.colour = vector<float, 3>(1.0, 0.0, 0.0);
}
output table<lusine.widget> panels = {
  lusine.series { panel = "waves", chart = "a wave", quantity = grid.level[0], label = "幅の広い文字のとても長い名前、幅の広い文字" },
  lusine.bars { panel = "waves", quantity = grid.level, label = "levels" },
  lusine.value { panel = "tally", quantity = tally.step, label = "reached" },
  lusine.value { panel = "tally", quantity = tally.yes, label = "yes" },
  lusine.value { panel = "tally", quantity = tally.no, label = "no" },
};"#;

const ENDLESS: [&str; 3] = ["program.lus", "--steps", "2000000000"];

/// The binary, with a pseudo-terminal of its own.
struct Terminal {
    child: Child,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    bytes: Vec<u8>,
}

impl Terminal {
    /// Standard output is piped if `piped`, and else also goes to the terminal.
    fn start(mut command: Command, [lines, columns]: [u16; 2], piped: bool) -> Self {
        let (mut near, mut far) = (0, 0);
        let mut size = libc::winsize { ws_row: lines, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the pointers are null or to live values, and the two descriptors are new and ours alone.
        let [near, far] = unsafe {
            assert_eq!(libc::openpty(&mut near, &mut far, null_mut(), null_mut(), &raw mut size), 0);
            [near, far].map(|descriptor| OwnedFd::from_raw_fd(descriptor).try_clone().unwrap())
        };
        command.stdout(if piped { Stdio::piped() } else { far.try_clone().unwrap().into() }).stderr(far);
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
    fn until(&mut self, ready: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + Duration::from_secs(120);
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

    fn text(&self) -> String {
        self.emulator.screen().contents()
    }

    fn end(&mut self) -> ExitStatus {
        self.until(|_| false);
        self.child.wait().unwrap()
    }

    /// The colour of the last cell that holds `text`.
    fn colour_of(&self, text: &str) -> Color {
        let (screen, (lines, columns)) = (self.emulator.screen(), self.emulator.screen().size());
        let mut cells =
            (0..lines.get()).flat_map(|line| (0..columns.get()).filter_map(move |column| screen.cell(line, column)));
        cells
            .rfind(|cell| cell.contents() == text)
            .unwrap_or_else(|| panic!("no {text} in:\n{}", self.text()))
            .fgcolor()
    }

    fn has_scrolled(&mut self) -> bool {
        self.emulator.screen_mut().set_scrollback(1);
        self.emulator.screen().scrollback() > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn command(folder: &Folder, arguments: &[&str], variables: &[(&str, &str)]) -> Command {
    let mut command = folder.command(arguments);
    for name in ["NO_COLOR", "CLICOLOR", "COLORTERM"] {
        command.env_remove(name);
    }
    command.env("TERM", "xterm-256color").envs(variables.iter().copied());
    command
}

fn reached(text: &str) -> Option<u32> {
    text.split_once("reached")?.1.split_whitespace().next()?.parse().ok()
}

#[test]
fn a_long_run_redraws_its_panels_in_place_with_the_time_left() {
    let folder = Folder::with_program(PROGRAM);
    let mut terminal = Terminal::start(command(&folder, &ENDLESS, &[("COLORTERM", "truecolor")]), [40, 100], true);
    let first = reached(&terminal.until(|text| text.contains(" left"))).unwrap();
    let text = terminal.until(|text| reached(text) > Some(first) && text.contains(" left"));
    for part in ["waves: a wave", "waves: levels", "grid: colour", "of 2000000000", "steps/s"] {
        assert_eq!(text.matches(part).count(), 1, "{part} in:\n{text}");
    }
    assert!(text.contains(|character| ('⠁'..='⣿').contains(&character)));
    assert_eq!(["✓", "✗"].map(|mark| terminal.colour_of(mark)), [Color::Idx(2), Color::Idx(1)]);
    assert!(String::from_utf8_lossy(&terminal.bytes).contains("38;2;255;0;0m"));
    assert!(!terminal.has_scrolled());
}

#[test]
fn the_display_fits_any_terminal() {
    let folder = Folder::with_program(PROGRAM);
    for size in [[24, 80], [12, 30], [60, 200], [5, 16], [3, 10]] {
        let mut terminal = Terminal::start(command(&folder, &ENDLESS, &[]), size, true);
        let text = terminal.until(|text| text.contains("0%"));
        assert_eq!(text.contains("✗ false"), size[0] >= 12, "{size:?}:\n{text}");
        assert_eq!(text.contains("a wave"), size[0] >= 24, "{size:?}:\n{text}");
        assert!((0..size[0]).all(|line| !terminal.emulator.screen().row_wrapped(line)), "{size:?}:\n{text}");
        assert!(!terminal.has_scrolled(), "{size:?}:\n{text}");
    }
}

#[test]
fn ctrl_c_leaves_a_clean_terminal_and_a_report() {
    let folder = Folder::with_program(PROGRAM);
    let arguments = [&ENDLESS[..], &["--report", "run.html"]].concat();
    let mut terminal = Terminal::start(command(&folder, &arguments, &[]), [24, 80], true);
    terminal.until(|text| text.contains(" left"));
    terminal.keyboard.write_all(b"\x03").unwrap();
    assert_eq!(terminal.end().signal(), Some(libc::SIGINT));
    let (text, screen) = (terminal.text(), terminal.emulator.screen());
    assert!(!text.contains("reached") && !text.contains(" left") && text.contains("step"), "{text}");
    assert!(!screen.hide_cursor() && !screen.alternate_screen() && screen.cursor_position().1 == 0);
    assert_eq!([screen.fgcolor(), screen.bgcolor()], [Color::Default; 2]);
    assert!(std::fs::read_to_string(folder.path("run.html")).unwrap().contains("\"failure\":\""));
}

#[test]
fn no_color_keeps_the_display_and_drops_its_colours() {
    let folder = Folder::with_program(PROGRAM);
    let mut terminal = Terminal::start(command(&folder, &ENDLESS, &[("NO_COLOR", "1")]), [40, 100], true);
    assert!(terminal.until(|text| text.contains(" left")).contains("✓ true"));
    let sent = String::from_utf8_lossy(&terminal.bytes);
    let mut commands = sent.split("\x1b[").skip(1).filter_map(|rest| rest.chars().find(char::is_ascii_alphabetic));
    assert!(commands.all(|command| "AJK".contains(command)), "{sent}");
}

#[test]
fn print_shows_only_the_progress_and_until_has_no_time_left() {
    let folder = Folder::with_program(PROGRAM);
    let arguments = ["program.lus", "--until", "false", "--print", "tally"];
    let text =
        Terminal::start(command(&folder, &arguments, &[]), [24, 80], true).until(|text| text.contains("steps/s"));
    assert!(text.trim_end().lines().count() == 1 && text.contains("so far") && !text.contains("left"), "{text}");
}

/// Doubles the run until it is long enough to have had a live display.
#[test]
fn the_results_replace_the_display_and_a_dumb_terminal_has_none() {
    let folder = Folder::with_program(PROGRAM);
    for steps in (12..30).map(|power| (1 << power).to_string()) {
        let run = |variables| {
            let mut terminal =
                Terminal::start(command(&folder, &["program.lus", "--steps", &steps], variables), [40, 100], false);
            assert!(terminal.end().success());
            let text = terminal.text();
            assert!(text.matches("reached").count() == 1 && !text.contains(" left"), "{text}");
            assert_eq!(reached(&text), steps.parse().ok());
            String::from_utf8(std::mem::take(&mut terminal.bytes)).unwrap()
        };
        if run(&[]).contains(" left") {
            return assert!(!run(&[("TERM", "dumb")]).contains('\x1b'));
        }
    }
    panic!("no run had a live display");
}

#[test]
fn ctrl_c_does_not_wait_for_a_step_that_never_ends() {
    let folder = Folder::with_program("struct { bits n; } r; void main() { while (true) { r.n += 1; } }");
    let mut terminal = Terminal::start(command(&folder, &["program.lus"], &[]), [24, 80], true);
    std::thread::sleep(Duration::from_secs(1));
    terminal.keyboard.write_all(b"\x03").unwrap();
    assert_eq!(terminal.end().signal(), Some(libc::SIGINT));
}
