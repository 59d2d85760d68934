//! Draws series, bars and dots in characters.

use super::line::Line;
use super::plot::{Pen, Plot, brief};
use super::{Colours, DIM, Figure, Room};
use crate::panels::content::drawable;
use crate::panels::picture::{finite_range, fraction};
use crate::panels::{Content, Pairs, Widget};
use anstyle::{AnsiColor, Style};

/// Red and green come last, since they also mean that a check fails or holds.
const COLOURS: [AnsiColor; 6] =
    [AnsiColor::Cyan, AnsiColor::Yellow, AnsiColor::Magenta, AnsiColor::BrightBlue, AnsiColor::Green, AnsiColor::Red];
const MARKS: [char; 6] = ['*', '.', '+', 'o', 'x', '#'];
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The most lines that a chart takes, however much room there is.
const TALLEST: usize = 16;

/// The series of one chart, over a legend with the latest value of each.
pub fn series(figure: &Figure, room: Room) -> Vec<Line> {
    let series = figure.iter().filter_map(|&(widget, content)| match content {
        Content::Pairs(pairs) => Some((widget, pairs)),
        _ => None,
    });
    let series: Vec<_> = series.collect();
    if series.iter().all(|(_, samples)| samples.y.is_empty()) {
        return vec![Line::of("no steps yet", DIM)];
    }
    let pen = |place: usize| match room.colours {
        Colours::None if series.len() > 1 => Pen::Mark(MARKS[place % MARKS.len()]),
        _ => Pen::Dot(COLOURS[place % COLOURS.len()].on_default()),
    };
    let keys = series.iter().enumerate().map(|(place, (widget, samples))| key(widget, samples, pen(place)));
    let mut legend = wrapped(keys, room.columns);
    if room.lines < legend.len() + 5 {
        legend.truncate(room.lines.saturating_sub(5).max(1));
    }

    let x = finite_range(series.iter().flat_map(|(_, samples)| samples.x.iter().copied()));
    let y = finite_range(series.iter().flat_map(|(_, samples)| samples.y.iter().copied()));
    let lines = (room.lines - legend.len()).min(TALLEST);
    let mut plot = Plot::new([drawable(x), drawable(y)], Room { lines, ..room });
    for (place, (_, samples)) in series.iter().enumerate().rev() {
        let start = sweep_start(&samples.x);
        let mut last = None;
        for index in (start..samples.x.len()).chain(0..start) {
            let dot = plot.dot(samples.x[index], samples.y[index]);
            dot.into_iter().for_each(|dot| plot.stroke(last.unwrap_or(dot), dot, pen(place)));
            last = dot;
        }
    }
    [plot.framed(x.unwrap_or(plot.bounds[0]), x_name(series[0].0, "step")), legend].concat()
}

/// Where a line starts: at the oldest sample, unless x only rises but for one jump back.
fn sweep_start(x: &[f64]) -> usize {
    let mut falls = (0..x.len()).filter(|index| x[*index] < x[(index + x.len() - 1) % x.len()]);
    falls.next().filter(|_| falls.next().is_none()).unwrap_or(0)
}

fn key(widget: &Widget, samples: &Pairs, pen: Pen) -> Line {
    let sample = match pen {
        Pen::Dot(style) => Line::of("━ ", style),
        Pen::Mark(mark) => Line::of(&format!("{mark} "), Style::new()),
    };
    let latest = samples.y.last().map_or(String::new(), |latest| format!(" {}", brief(*latest, 5)));
    sample.then(Line::of(&widget.label, Style::new())).then(Line::of(&latest, DIM))
}

fn wrapped(items: impl Iterator<Item = Line>, columns: usize) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| line.width() + 2 + item.width() <= columns) {
            Some(line) => *line = std::mem::take(line).then(Line::blank(2)).then(item),
            None => lines.push(item),
        }
    }
    lines
}

fn x_name<'a>(widget: &'a Widget, otherwise: &'a str) -> &'a str {
    widget.against.as_ref().map_or(otherwise, |against| &against.name)
}

/// Bars from zero. Where several fall in one column, the tallest shows.
pub fn bars(widget: &Widget, bars: &Pairs, room: Room) -> Vec<Line> {
    let finite = bars.x.iter().copied().zip(bars.y.iter().copied()).filter(|(x, y)| x.is_finite() && y.is_finite());
    let mut finite: Vec<_> = finite.collect();
    finite.sort_by(|one, other| one.0.total_cmp(&other.0));
    let Some(x) = finite_range(finite.iter().map(|bar| bar.0)) else { return vec![Line::of("no bars", DIM)] };
    let y = finite_range(finite.iter().map(|bar| bar.1).chain([0.0])).filter(|range| *range != [0.0; 2]);
    let mut plot = Plot::new([x, drawable(y)], Room { lines: room.lines.min(TALLEST), ..room });

    // Every bar is as wide as the closest two are apart, in whole columns.
    let gaps = finite.windows(2).map(|pair| fraction(pair[1].0, x) - fraction(pair[0].0, x)).filter(|gap| *gap > 0.0);
    let slots = gaps.reduce(f64::min).map_or(1.0, |gap| gap.recip().round() + 1.0).min(plot.columns as f64) as usize;
    let pitch = (plot.columns / slots).min(12);
    plot.columns = slots * pitch;
    let mut heights = vec![0.0_f64; slots];
    for (at, height) in finite {
        let slot = &mut heights[(fraction(at, x) * (slots - 1) as f64).round() as usize];
        *slot = if height.abs() > slot.abs() { height } else { *slot };
    }

    // Zero lies between two lines, and each side of it is stretched to fill its own.
    let [low, high] = plot.bounds[1];
    let below = ((fraction(0.0, [low, high]) * plot.lines as f64).round() as usize).max(usize::from(low < 0.0));
    let below = below.min(plot.lines - usize::from(high > 0.0));
    let above = plot.lines - below;
    let cell = |line: usize, column: usize| match heights[column / pitch] {
        _ if pitch > 2 && column % pitch == pitch - 1 => ' ',
        height if line < above => {
            EIGHTHS[((8.0 * (height / high * above as f64 - (above - 1 - line) as f64)).round() as usize).min(8)]
        }
        height => {
            [' ', '▀', '█'][((2.0 * (height / low * below as f64 - (line - above) as f64)).round() as usize).min(2)]
        }
    };
    let cells = (0..plot.lines * plot.columns).map(|index| cell(index / plot.columns, index % plot.columns));
    plot.cells = cells.map(|character| (character, COLOURS[0].on_default())).collect();
    plot.framed(x, x_name(widget, "row"))
}

pub fn dots(points: &Pairs, room: Room) -> Vec<Line> {
    let bounds = [&points.x, &points.y].map(|numbers| drawable(finite_range(numbers.iter().copied())));
    let mut plot = Plot::new(bounds, square(room));
    for (x, y) in points.x.iter().zip(&points.y) {
        plot.dot(*x, *y).into_iter().for_each(|dot| plot.stroke(dot, dot, Pen::Dot(COLOURS[0].on_default())));
    }
    plot.framed(bounds[0], &points.note)
}

/// The part of a room in which a plot comes out about square, a character being twice as high as it is wide.
pub fn square(room: Room) -> Room {
    Room { columns: room.columns.min(2 * room.lines + 3), lines: room.lines.min(room.columns / 2 - 1), ..room }
}
