//! How far a run has come, and how long it has left.

use anstyle::{AnsiColor, Style};
use lusine_interp::MAX_STEP;
use lusine_interp::panels::{Colours, Screen};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// The speed is that of about this much of the recent past, since steps may grow dearer or cheaper.
const MEMORY: Duration = Duration::from_secs(10);
/// Looks that come faster than this are not all remembered.
const SPACING: Duration = Duration::from_millis(50);

pub struct Progress {
    /// How many steps the run takes, or [`MAX_STEP`] if nobody knows.
    steps: u32,
    /// Times, with the step that had been reached: the first, the latest, and some in the last [`MEMORY`].
    first: Option<(Instant, u32)>,
    latest: (Instant, u32),
    recent: VecDeque<(Instant, u32)>,
}

impl Progress {
    pub fn new(steps: u32) -> Self {
        Self { steps, first: None, latest: (Instant::now(), 0), recent: VecDeque::new() }
    }

    pub fn note(&mut self, step: u32, now: Instant) {
        self.first.get_or_insert((now, step));
        if self.recent.back().is_none_or(|(time, _)| now - *time > SPACING) {
            self.recent.push_back((now, step));
        }
        while self.recent.len() > 2 && now - self.recent[1].0 > MEMORY {
            self.recent.pop_front();
        }
        self.latest = (now, step);
    }

    pub fn is_over(&self) -> bool {
        self.latest.1 - self.first.unwrap_or(self.latest).1 >= self.steps
    }

    /// A bar and figures, of which the last are dropped if the screen is narrow.
    pub fn line(&self, screen: Screen) -> String {
        let ((now, step), (started, first)) = (self.latest, self.first.unwrap_or(self.latest));
        let (then, earlier) = self.recent.front().copied().unwrap_or(self.latest);
        let speed = (step > earlier).then(|| f64::from(step - earlier) / (now - then).as_secs_f64());
        let rate = speed.map(|speed| format!("{speed:.*} steps/s", if speed < 10.0 { 2 } else { 0 }));
        if self.steps == MAX_STEP {
            let so_far = format!("{} so far", span((now - started).as_secs_f64()));
            return fitted([Some(format!("step {step}")), Some(so_far), rate], screen.columns);
        }

        let (last, done) = (first + self.steps, f64::from(step - first) / f64::from(self.steps.max(1)));
        let left = speed.map(|speed| format!("{} left", span(f64::from(last - step) / speed)));
        let length = (screen.columns / 4).min(40);
        let filled = (done * length as f64) as usize;
        let [ahead, behind] = match screen.colours {
            Colours::None => [Style::new(); 2],
            _ => [Style::new().dimmed(), AnsiColor::Cyan.on_default()],
        };
        let figures =
            [Some(format!("{:3.0}%", (done * 100.0).floor())), left, Some(format!("step {step} of {last}")), rate];
        let figures = fitted(figures, (screen.columns - length).saturating_sub(1));
        format!("{behind}{}{behind:#}{ahead}{}{ahead:#} {figures}", "█".repeat(filled), "░".repeat(length - filled))
    }
}

/// As many of the parts as fit, from the first.
fn fitted(parts: impl IntoIterator<Item = Option<String>>, columns: usize) -> String {
    let mut text = String::new();
    for part in parts.into_iter().flatten() {
        let longer = if text.is_empty() { part } else { format!("{text}  {part}") };
        if longer.len() > columns {
            break;
        }
        text = longer;
    }
    text
}

/// A length of time, in words.
pub fn span(seconds: f64) -> String {
    match seconds.ceil() as u64 {
        whole @ ..60 => format!("{whole} s"),
        whole @ ..3600 => format!("{} min {:02} s", whole / 60, whole % 60),
        whole => format!("{} h {:02} min", whole / 3600, whole / 60 % 60),
    }
}
