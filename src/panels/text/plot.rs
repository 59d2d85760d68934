//! A grid of characters between two labelled axes.

use super::line::Line;
use super::{DIM, Room};
use crate::panels::picture::fraction;
use anstyle::Style;

/// The bit of each dot of a braille character, by its line and its column.
const DOTS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
const BRAILLE: u32 = 0x2800;

pub struct Plot {
    pub columns: usize,
    pub lines: usize,
    /// The range of x, and that of y.
    pub bounds: [[f64; 2]; 2],
    /// Line by line, from the top.
    pub cells: Vec<(char, Style)>,
}

/// How a point is marked.
#[derive(Clone, Copy)]
pub enum Pen {
    /// A braille dot, of which a character has two by four.
    Dot(Style),
    /// A whole character, by which lines can be told apart without colour.
    Mark(char),
}

impl Plot {
    /// An empty plot that, with its axes, fills the room.
    pub fn new(bounds: [[f64; 2]; 2], room: Room) -> Self {
        let columns = room.columns.saturating_sub(margin(bounds[1]) + 1).max(1);
        let lines = room.lines.saturating_sub(2).max(2);
        Self { columns, lines, bounds, cells: vec![(' ', Style::new()); columns * lines] }
    }

    /// The dot, from the top left, at which a point lies, if it is finite.
    pub fn dot(&self, x: f64, y: f64) -> Option<[f64; 2]> {
        let [across, up] = [fraction(x, self.bounds[0]), fraction(y, self.bounds[1])];
        let dot = [across * (2 * self.columns - 1) as f64, (1.0 - up) * (4 * self.lines - 1) as f64];
        dot.iter().all(|at| at.is_finite()).then_some(dot)
    }

    pub fn stroke(&mut self, from: [f64; 2], to: [f64; 2], pen: Pen) {
        let steps = (to[0] - from[0]).abs().max((to[1] - from[1]).abs()).ceil().max(1.0);
        for step in 0..=steps as usize {
            let [x, y] =
                [0, 1].map(|axis| (from[axis] + (to[axis] - from[axis]) * step as f64 / steps).round() as usize);
            let cell = &mut self.cells[(y / 4).min(self.lines - 1) * self.columns + (x / 2).min(self.columns - 1)];
            *cell = match pen {
                Pen::Mark(mark) => (mark, Style::new()),
                Pen::Dot(style) => {
                    let earlier = if cell.0 == ' ' { BRAILLE } else { cell.0.into() };
                    (char::from_u32(earlier | DOTS[y % 4][x % 2]).unwrap_or(' '), style)
                }
            };
        }
    }

    /// It with the ends of y at its left, and under it those of x, with `caption` between them.
    pub fn framed(&self, x_ends: [f64; 2], caption: &str) -> Vec<Line> {
        let ([low, high], margin) = (ends(self.bounds[1]), margin(self.bounds[1]));
        let line = |(index, cells): (usize, &[(char, Style)])| {
            let (label, axis) = match index {
                0 => (high.as_str(), '┤'),
                _ if index == self.lines - 1 => (low.as_str(), '┤'),
                _ => ("", '│'),
            };
            Line::of(&format!("{label:>margin$}{axis}"), DIM).then(Line::of_cells(cells.iter().copied()))
        };
        let [left, right] = ends(x_ends);
        let between = self.columns.saturating_sub(left.len() + right.len()).max(1);
        let caption = Line::of(caption, DIM).clipped(between.saturating_sub(2));
        let caption = Line::blank((between - caption.width()) / 2).then(caption).padded(between);
        let axis = Line::of(&format!("{:margin$}└{}", "", "─".repeat(self.columns)), DIM);
        let labels = Line::blank(margin + 1).then(Line::of(&left, DIM)).then(caption).then(Line::of(&right, DIM));
        self.cells.chunks(self.columns).enumerate().map(line).chain([axis, labels]).collect()
    }
}

/// The columns that the labels of y take. A least width keeps a live chart from jumping about.
fn margin(range: [f64; 2]) -> usize {
    ends(range).iter().map(String::len).fold(6, usize::max)
}

/// The ends of a range, with enough digits to show how far apart they are.
pub fn ends([low, high]: [f64; 2]) -> [String; 2] {
    let closeness = if low < high { (low.abs().max(high.abs()) / (high - low)).log10() } else { 0.0 };
    [low, high].map(|end| brief(end, 3 + (closeness as usize).min(13)))
}

/// A number to this many significant digits, or in full if it is whole and not vast.
pub fn brief(number: f64, digits: usize) -> String {
    let rounded = format!("{number:.*e}", digits - 1).parse().unwrap_or(number);
    match number.abs() {
        size if size.is_nan() => "nan".to_owned(),
        size if size < 1e10 && size.fract() == 0.0 => (number + 0.0).to_string(),
        1e-3..1e7 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}
