//! Turns a 2-D lattice's column into pixels.

use crate::{Data, Type, with_standard_floats};
use std::sync::LazyLock;

/// Red, green, blue and opacity.
pub type Pixel = [u8; 4];

/// What a cell that is NaN is drawn as: magenta, which the colour map does not have.
const NAN: Pixel = [255, 0, 255, 255];

/// Viridis, from its dark end to its bright one.
pub(super) static COLOUR_MAP: LazyLock<[Pixel; 256]> = LazyLock::new(|| {
    std::array::from_fn(|level| {
        let colour = colorous::VIRIDIS.eval_rational(level, 256);
        [colour.r, colour.g, colour.b, 255]
    })
});

/// A lattice's column as a PNG file with a pixel a cell. See [`Picture::new`].
pub fn png(data: &Data, extent: [u32; 2]) -> Result<Vec<u8>, String> {
    Picture::new(data, extent)?.png()
}

/// Lines of pixels, from the top.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub extent: [u32; 2],
    pub pixels: Vec<Pixel>,
    /// The numbers at the ends of the colour map, if the cells are scalars and any is finite.
    pub range: Option<[f64; 2]>,
}

impl Picture {
    /// Cell (0, 0) is at the top left, and y points down. Scalars go through the colour map, from the
    /// least finite one to the greatest. A vector is red, green, blue and perhaps opacity, each from
    /// 0 to 1, or from 0 to 255 if it is of whole numbers.
    pub fn new(data: &Data, extent: [u32; 2]) -> Result<Self, String> {
        with_standard_floats(|| Self::paint(data, extent))
    }

    fn paint(data: &Data, extent: [u32; 2]) -> Result<Self, String> {
        let cells = extent[0] as usize * extent[1] as usize;
        let (Type::Scalar(scalar) | Type::Vector(scalar, 3 | 4)) = data.ty else {
            return Err(format!("a picture is drawn from numbers, 3-vectors or 4-vectors, not from `{}`", data.ty));
        };
        if data.rows != Some(cells) || cells == 0 {
            return Err(format!("a picture of {} x {} needs a value for each cell", extent[0], extent[1]));
        }
        let number = |component: usize, cell| data.datum(scalar, component * scalar.words(), cell).to_f64();
        if data.ty.components() == 1 {
            let range = finite_range((0..cells).map(|cell| number(0, cell)));
            let pixels = (0..cells).map(|cell| mapped(fraction(number(0, cell), range.unwrap_or([0.0; 2])))).collect();
            return Ok(Self { extent, pixels, range });
        }
        let scale = if scalar.is_whole() { 1.0 } else { 255.0 };
        let pixel = |cell| {
            let channel = |index| if index < data.ty.components() { number(index, cell) * scale } else { 255.0 };
            let channels: [f64; 4] = std::array::from_fn(channel);
            if channels.iter().any(|level| level.is_nan()) { NAN } else { channels.map(|level| (level + 0.5) as u8) }
        };
        Ok(Self { extent, pixels: (0..cells).map(pixel).collect(), range: None })
    }

    /// It as a PNG file, which has opacity only if some pixel needs it.
    pub fn png(&self) -> Result<Vec<u8>, String> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.extent[0], self.extent[1]);
        let opaque = self.pixels.iter().all(|pixel| pixel[3] == 255);
        encoder.set_color(if opaque { png::ColorType::Rgb } else { png::ColorType::Rgba });
        encoder.set_compression(png::Compression::Fast);
        let bytes: Vec<u8> = self.pixels.iter().flat_map(|pixel| &pixel[..4 - usize::from(opaque)]).copied().collect();
        let written =
            encoder.write_header().and_then(|mut writer| writer.write_image_data(&bytes).and(writer.finish()));
        written.map(|()| file).map_err(|error| error.to_string())
    }
}

/// The colour that lies this far, from 0 to 1, along the colour map.
pub(super) fn mapped(fraction: f64) -> Pixel {
    if fraction.is_nan() { NAN } else { COLOUR_MAP[usize::from((fraction * 255.0 + 0.5) as u8)] }
}

/// How far a number lies from one end of a range to the other; halfway, if the range is just that number.
pub(super) fn fraction(number: f64, [low, high]: [f64; 2]) -> f64 {
    // Halving first keeps the widest range of doubles from overflowing.
    if number == low && low == high { 0.5 } else { (number / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) }
}

/// The least and the greatest of the numbers that are finite.
pub(super) fn finite_range(numbers: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let widen = |[low, high]: [f64; 2], number: f64| [low.min(number), high.max(number)];
    let range = numbers.into_iter().filter(|number| number.is_finite()).fold([f64::INFINITY, f64::NEG_INFINITY], widen);
    (range[0] <= range[1]).then_some(range)
}
