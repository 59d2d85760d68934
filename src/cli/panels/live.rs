//! Redraws the panels and a progress bar on standard error while a long run goes.
//!
//! It never hides the cursor or changes a terminal's modes, so even a kill leaves nothing to put right.

use super::progress::Progress;
use crate::cli::panels::screen;
use crate::cli::watch::Watcher;
use anstream::AutoStream;
use anstream::adapter::strip_str;
use lusine_interp::panels::{Detail, Panels, Screen, Widget};
use lusine_interp::{Error, Simulation};
use std::io::{IsTerminal, Write, stderr};
use std::rc::Rc;
use std::time::{Duration, Instant};
use unicode_width::UnicodeWidthStr;

/// A run that is over sooner than this shows nothing until it ends.
const DELAY: Duration = Duration::from_millis(250);
/// The least time between two drawings.
const INTERVAL: Duration = Duration::from_millis(80);
/// After the panels are read and drawn, the run gets this many times as long to itself.
const RUN_SHARE: u32 = 60;

pub struct Live {
    widgets: Rc<[Widget]>,
    progress: Progress,
    /// The lines above the cursor that it drew. The last is the progress bar.
    shown: Vec<String>,
    /// The room that they were drawn for.
    size: (usize, Option<usize>),
    next_bar: Instant,
    next_panels: Instant,
}

impl Live {
    /// `None` unless standard error is a terminal that can move its cursor.
    pub fn new(widgets: Rc<[Widget]>, steps: u32) -> Option<Self> {
        let first = Instant::now() + DELAY;
        (stderr().is_terminal() && anstyle_query::term_supports_color()).then(|| Self {
            widgets,
            progress: Progress::new(steps),
            shown: Vec::new(),
            size: (0, None),
            next_bar: first,
            next_panels: first,
        })
    }

    /// Replaces all but the first `kept` of the lines shown. Each is overwritten in place, which does not flicker.
    fn draw(&mut self, kept: usize, lines: Vec<String>, screen: Screen) {
        // A terminal that has been made narrower has wrapped the old lines.
        let height = |line: String| strip_str(&line).map(str::width).sum::<usize>().div_ceil(screen.columns).max(1);
        let up: usize = self.shown.drain(kept..).map(height).sum();
        let mut text = if up > 0 { format!("\r\x1b[{up}A") } else { String::new() };
        if self.size != (screen.columns, screen.lines) {
            text += "\x1b[J";
        }
        text.extend(lines.iter().map(|line| format!("{line}\x1b[K\n")));
        // If the terminal has gone there is nobody to tell.
        let _ = AutoStream::always_ansi(stderr()).write_all((text + "\x1b[J").as_bytes());
        self.shown.extend(lines);
        self.size = (screen.columns, screen.lines);
    }
}

fn terminal() -> Screen {
    screen(&stderr(), terminal_size::terminal_size_of(stderr()))
}

impl Watcher for Live {
    fn look(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let now = Instant::now();
        self.progress.note(simulation.steps_done(), now);
        if now < self.next_bar || self.progress.is_over() {
            return Ok(());
        }
        let screen = terminal();
        // Erasing to the end of a full line would take its last character too.
        let inner =
            Screen { columns: screen.columns - 1, lines: screen.lines.map(|lines| lines.saturating_sub(1)), ..screen };
        let bar = self.progress.line(inner);
        if now < self.next_panels && self.size == (screen.columns, screen.lines) {
            self.draw(self.shown.len() - 1, vec![bar], screen);
        } else {
            let mut lines = Panels::read(simulation, &self.widgets, Detail::TEXT)?.frame(inner);
            if !lines.is_empty() {
                lines.push(String::new());
            }
            lines.push(bar);
            self.draw(0, lines, screen);
            self.next_panels = Instant::now() + now.elapsed() * RUN_SHARE;
        }
        self.next_bar = now + INTERVAL;
        Ok(())
    }

    fn end(&mut self, _simulation: &mut Simulation, _failure: Option<&Error>) -> Result<(), Error> {
        if !self.shown.is_empty() {
            // On Ctrl-C a terminal drops output that it has not yet shown, perhaps in the middle of a colour.
            if self.shown.iter().any(|line| line.contains('\x1b')) {
                let _ = write!(AutoStream::always_ansi(stderr()), "{}", anstyle::Reset);
            }
            self.draw(0, Vec::new(), terminal());
        }
        Ok(())
    }
}
