//! The live display, from the real binary in a pseudo-terminal, as a terminal emulator shows it.
#![cfg(unix)]

use crate::support::binary::Folder;
use crate::support::terminal::Terminal;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;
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

fn command(folder: &Folder, arguments: &[&str], variables: &[(&str, &str)]) -> Command {
    let mut command = folder.command(arguments);
    command.envs(variables.iter().copied());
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
            assert!(!run(&[("TERM", "dumb")]).contains('\x1b'));
            let in_ci = run(&[("TERM", "dumb"), ("CI", "true")]);
            return assert!(in_ci.contains("\x1b[32m") && !in_ci.contains(" left"), "{in_ci}");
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
