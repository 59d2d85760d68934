//! A line of styled text that knows how wide it is.

use super::Colours;
use crate::source::printable;
use anstyle::Style;
use std::fmt::Write;
use unicode_width::UnicodeWidthStr;

/// Runs of text, none of which can steer a terminal.
#[derive(Clone, Default)]
pub struct Line {
    runs: Vec<(String, Style)>,
}

impl Line {
    pub fn of(text: &str, style: Style) -> Self {
        Self { runs: vec![(printable(text), style)] }
    }

    pub fn blank(columns: usize) -> Self {
        Self::of(&" ".repeat(columns), Style::new())
    }

    /// Makes one run of neighbours that have the same style.
    pub fn of_cells(cells: impl IntoIterator<Item = (char, Style)>) -> Self {
        let mut runs: Vec<(String, Style)> = Vec::new();
        for (character, style) in cells {
            match runs.last_mut().filter(|run| run.1 == style) {
                Some(run) => run.0.push(character),
                None => runs.push((character.to_string(), style)),
            }
        }
        Self { runs }
    }

    pub fn then(mut self, rest: Line) -> Self {
        self.runs.extend(rest.runs);
        self
    }

    pub fn width(&self) -> usize {
        self.runs.iter().map(|(text, _)| text.width()).sum()
    }

    /// The column at which its last run starts.
    pub fn last_start(&self) -> usize {
        self.width() - self.runs.last().map_or(0, |(text, _)| text.width())
    }

    pub fn padded(self, columns: usize) -> Self {
        let missing = columns.saturating_sub(self.width());
        self.then(Self::blank(missing))
    }

    /// It in at most `columns`, ending in `…` if text was lost.
    pub fn clipped(&self, columns: usize) -> Self {
        let mut line = self.clone().trimmed();
        if line.width() <= columns {
            return line;
        }
        let mut room = columns.saturating_sub(1);
        let fits = |(text, _): &&(String, Style)| room.checked_sub(text.width()).inspect(|left| room = *left).is_some();
        let whole = line.runs.iter().take_while(fits).count();
        line.runs.truncate(whole + 1);
        let text = &mut line.runs[whole].0;
        let ends = text.char_indices().map(|(end, _)| end);
        text.truncate(ends.take_while(|end| text[..*end].width() <= room).last().unwrap_or(0));
        if columns > 0 {
            text.push('…');
        }
        line
    }

    pub fn text(&self, colours: Colours) -> String {
        let mut text = String::new();
        for (run, style) in self.clone().trimmed().runs {
            let style = if colours == Colours::None { Style::new() } else { style };
            write!(text, "{style}{run}{style:#}").expect("a string takes any text");
        }
        text
    }

    fn trimmed(mut self) -> Self {
        while let Some((text, _)) = self.runs.last_mut() {
            text.truncate(text.trim_end_matches(' ').len());
            if !text.is_empty() {
                break;
            }
            self.runs.pop();
        }
        self
    }
}

/// Blocks of lines side by side, with their tops level.
pub fn beside(blocks: Vec<Vec<Line>>, gap: usize) -> Vec<Line> {
    let mut lines = vec![Line::default(); blocks.iter().map(Vec::len).max().unwrap_or(0)];
    let mut start = 0;
    for block in blocks {
        let width = block.iter().map(Line::width).max().unwrap_or(0);
        for (line, part) in lines.iter_mut().zip(block) {
            *line = std::mem::take(line).padded(start).then(part);
        }
        start += width + gap;
    }
    lines
}
