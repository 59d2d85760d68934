//! Draws pixels: two to a character in colour, or else as characters of more or less ink.

use super::chart::square;
use super::line::Line;
use super::plot::{Plot, ends};
use super::{Colours, DIM, Room};
use crate::panels::Density;
use crate::panels::picture::{Picture, Pixel, mapped};
use anstyle::{Color, RgbColor, Style};
use std::ops::Range;

/// From the darkest pixel to the brightest.
const INK: [char; 10] = [' ', '.', ':', '-', '=', '+', '*', '#', '%', '@'];

/// A lattice of fewer cells a side than this is enlarged, if there is room.
const SMALLEST: f64 = 16.0;

/// A picture of a lattice of this extent, over a key to its colours if it has one.
pub fn image(picture: &Picture, extent: [u32; 2], room: Room) -> Vec<Line> {
    let [width, height] = extent.map(f64::from);
    let lines = room.lines - usize::from(picture.range.is_some());
    let fit = (room.columns as f64 / width).min(2.0 * lines as f64 / height);
    let scale = if fit < 1.0 { fit } else { fit.min(SMALLEST / width.max(height)).floor().max(1.0) };
    let [columns, lines] = [width * scale, height * scale / 2.0].map(|length| (length.round() as usize).max(1));
    let cells = cells(picture, [columns, lines], room.colours);
    let key = picture.range.map(|range| {
        let ramp = Picture {
            extent: [256, 1],
            pixels: (0..256).map(|at| mapped(f64::from(at) / 255.0)).collect(),
            range: None,
        };
        let ([low, high], ramp) = (ends(range), Line::of_cells(self::cells(&ramp, [INK.len(), 1], room.colours)));
        Line::of(&format!("{low} "), DIM).then(ramp).then(Line::of(&format!(" {high}"), DIM))
    });
    cells.chunks(columns).map(|cells| Line::of_cells(cells.iter().copied())).chain(key).collect()
}

/// The square root of each count goes through the colour map, so that thin regions still show.
pub fn density(density: &Density, room: Room) -> Vec<Line> {
    let most = f64::from(density.counts.iter().copied().fold(1, u32::max));
    let counts = density.counts.chunks(density.side).rev().flatten();
    let pixels = counts.map(|count| mapped((f64::from(*count) / most).sqrt())).collect();
    let picture = Picture { extent: [density.side as u32; 2], pixels, range: None };
    let mut plot = Plot::new(density.bounds, square(room));
    plot.cells = cells(&picture, [plot.columns, plot.lines], room.colours);
    plot.framed(density.bounds[0], &density.note)
}

fn cells(picture: &Picture, [columns, lines]: [usize; 2], colours: Colours) -> Vec<(char, Style)> {
    let [width, height] = picture.extent.map(|length| length as usize);
    let colour = |rgb| match colours {
        Colours::Rgb => Color::Rgb(rgb),
        _ => Color::Ansi256(anstyle_lossy::rgb_to_xterm(rgb)),
    };
    let cell = |index: usize| {
        let (across, line) = (share(index % columns, columns, width), index / columns);
        if colours == Colours::None {
            return (ink(average(picture, across, share(line, lines, height))), Style::new());
        }
        let [top, bottom] =
            [0, 1].map(|half| average(picture, across.clone(), share(2 * line + half, 2 * lines, height)));
        ('▀', colour(top).on(colour(bottom)))
    };
    (0..columns * lines).map(cell).collect()
}

/// The pixels, at least one, that fall to one of `parts` parts of a side.
fn share(part: usize, parts: usize, length: usize) -> Range<usize> {
    let start = part * length / parts;
    start..((part + 1) * length / parts).max(start + 1)
}

/// The mean colour of a box of pixels, seen against black.
fn average(picture: &Picture, across: Range<usize>, down: Range<usize>) -> RgbColor {
    let line = |y: usize| &picture.pixels[y * picture.extent[0] as usize..][across.clone()];
    let add = |sums: [usize; 3], pixel: &Pixel| {
        std::array::from_fn(|channel| sums[channel] + usize::from(pixel[channel]) * usize::from(pixel[3]))
    };
    let weight = 255 * across.len() * down.len();
    let [red, green, blue] = down.flat_map(line).fold([0; 3], add).map(|sum| ((sum + weight / 2) / weight) as u8);
    RgbColor(red, green, blue)
}

/// The ends of the colour map, whose brightness runs from about 20 to 220, get the ends of [`INK`].
fn ink(RgbColor(red, green, blue): RgbColor) -> char {
    let brightness = 0.2126 * f64::from(red) + 0.7152 * f64::from(green) + 0.0722 * f64::from(blue);
    INK[(((brightness - 20.0) / 200.0 * INK.len() as f64) as usize).min(INK.len() - 1)]
}
