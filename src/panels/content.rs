//! Reads what each widget holds, cut down to what can be seen.

use super::picture::{Picture, finite_range, fraction};
use super::{Kind, Widget};
use crate::{Data, Error, Probe, Simulation, with_standard_floats};
use serde::Serialize;

/// Widgets, and what they held at one step.
#[derive(Clone, Debug)]
pub struct Panels<'a> {
    pub widgets: &'a [Widget],
    /// One for each widget.
    pub contents: Vec<Content>,
}

/// What one widget holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Value(Data),
    /// A series' samples, oldest first; bars; or points that are few enough to draw one by one.
    Pairs(Pairs),
    Density(Density),
    Picture(Picture),
    /// Working out the quantity faulted, with this message.
    Problem(String),
}

/// Numbers, and the places along the x axis at which they are drawn.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pairs {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// What a reader should know of how they were picked. It may be empty.
    pub note: String,
}

/// Points, counted in a square of bins.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Density {
    /// `side` lines of `side` bins, from the bottom.
    pub counts: Vec<u32>,
    pub side: usize,
    /// The range of x, and that of y.
    pub bounds: [[f64; 2]; 2],
    pub note: String,
}

/// How much of a big column is looked at. It bounds the cost of points and images, whatever their size.
#[derive(Clone, Copy, Debug)]
pub struct Detail {
    /// The most pixels along an image's side. A larger lattice is sampled at even intervals.
    pub pixels: u32,
    /// The most points that are drawn one by one.
    pub dots: usize,
    /// The most points that are counted into a density. More are sampled evenly.
    pub points: usize,
    /// The most bars. Past it, each is the tallest of a run of rows.
    pub bars: usize,
}

impl Detail {
    /// Enough for a terminal.
    pub const TEXT: Self = Self { pixels: 192, dots: 600, points: 1 << 16, bars: 1000 };
    /// Enough for a page.
    pub const PAGE: Self = Self { pixels: 768, dots: 20_000, points: 1 << 19, bars: 1000 };
}

impl<'a> Panels<'a> {
    /// Reads the widgets that [`super::describe`] gave for this simulation's model.
    pub fn read(simulation: &mut Simulation, widgets: &'a [Widget], detail: Detail) -> Result<Self, Error> {
        let content = |widget| match with_standard_floats(|| read(simulation, widget, detail)) {
            Err(Error::Fault(fault)) => Ok(Content::Problem(fault.report.diagnostics[0].message.clone())),
            other => other,
        };
        Ok(Self { widgets, contents: widgets.iter().map(content).collect::<Result<_, _>>()? })
    }
}

fn read(simulation: &mut Simulation, widget: &Widget, detail: Detail) -> Result<Content, Error> {
    let query = &widget.quantity.query;
    Ok(match &widget.kind {
        Kind::Value => Content::Value(simulation.evaluate(query)?),
        Kind::Series { probes, .. } => Content::Pairs(series(simulation, probes)?),
        Kind::Bars => {
            let against = widget.against.as_ref().map(|against| simulation.evaluate(&against.query)).transpose()?;
            Content::Pairs(bars(&simulation.evaluate(query)?, against.as_ref(), detail.bars))
        }
        Kind::Points => {
            let (rows, sample) = simulation.evaluate_rows(query, |rows| scattered(rows, detail.points))?;
            points(&sample, rows, detail)
        }
        Kind::Image { extent } => {
            let [width, height] = extent.map(|length| length as usize);
            let longest = width.max(height).max(detail.pixels as usize);
            // A thin lattice keeps some of its lines, and so not its shape.
            let [across, down] = [width, height]
                .map(|length| (length * detail.pixels as usize / longest).max(length.min(detail.pixels as usize / 8)));
            let line = |y| (0..across).map(move |x| y * width + (2 * x + 1) * width / (2 * across));
            let cells = |_| (0..down).flat_map(|y| line((2 * y + 1) * height / (2 * down))).collect();
            let (_, sample) = simulation.evaluate_rows(query, cells)?;
            Picture::new(&sample, [across as u32, down as u32]).map_or_else(Content::Problem, Content::Picture)
        }
    })
}

fn series(simulation: &mut Simulation, probes: &[Probe]) -> Result<Pairs, Error> {
    let samples = simulation.samples(probes, 0)?;
    let x = match samples.get(1) {
        Some(against) => numbers(&against.values, 0),
        None => samples[0].steps.iter().copied().map(f64::from).collect(),
    };
    Ok(Pairs { x, y: numbers(&samples[0].values, 0), note: String::new() })
}

fn bars(heights: &Data, against: Option<&Data>, most: usize) -> Pairs {
    let rows = heights.rows.unwrap_or(0);
    let run = rows.div_ceil(most.max(1)).max(1);
    let bar = |first: usize| {
        let others = (first + 1..rows.min(first + run)).map(|row| number(heights, 0, row));
        let taller = |best: f64, height: f64| if height.abs() > best.abs() || best.is_nan() { height } else { best };
        (
            against.map_or(first as f64, |against| number(against, 0, first)),
            others.fold(number(heights, 0, first), taller),
        )
    };
    let (x, y) = (0..rows).step_by(run).map(bar).unzip();
    Pairs { x, y, note: if run > 1 { format!("the tallest of each {run} rows") } else { String::new() } }
}

/// One row from each of `most` equal runs. Its place in the run varies, so that a pattern in the rows makes no stripes.
fn scattered(rows: usize, most: usize) -> Vec<usize> {
    const GOLDEN_TURN: u32 = 0x9e37_79b9;
    if rows <= most {
        return (0..rows).collect();
    }
    let start = |run: usize| (run as u64 * rows as u64 / most as u64) as usize;
    let within = |run: usize, length: usize| (u64::from((run as u32).wrapping_mul(GOLDEN_TURN)) * length as u64) >> 32;
    (0..most).map(|run| start(run) + within(run, start(run + 1) - start(run)) as usize).collect()
}

fn points(sample: &Data, rows: usize, detail: Detail) -> Content {
    let (x, y) = (numbers(sample, 0), numbers(sample, 1));
    let finite = || x.iter().zip(&y).map(|(x, y)| [*x, *y]).filter(|point| point.iter().all(|at| at.is_finite()));
    let mut note = if x.len() < rows { format!("{} of {rows} points", x.len()) } else { format!("{rows} points") };
    if let lost @ 1.. = x.len() - finite().count() {
        note += &format!(", {lost} not finite");
    }
    if x.len() <= detail.dots {
        return Content::Pairs(Pairs { x, y, note });
    }
    let bounds = [0, 1].map(|axis| drawable(finite_range(finite().map(|point| point[axis]))));
    let side = (x.len().isqrt() / 3).clamp(24, 192);
    let mut counts = vec![0; side * side];
    for point in finite() {
        let [x, y] = [0, 1].map(|axis| ((fraction(point[axis], bounds[axis]) * side as f64) as usize).min(side - 1));
        counts[y * side + x] += 1;
    }
    Content::Density(Density { counts, side, bounds, note })
}

/// A range that an axis can show: 0 to 1 if there is none, and widened if it is one number.
pub(super) fn drawable(range: Option<[f64; 2]>) -> [f64; 2] {
    match range {
        None => [0.0, 1.0],
        Some([0.0, 0.0]) => [-1.0, 1.0],
        Some([low, high]) if low == high => [low - low.abs() / 10.0, high + high.abs() / 10.0],
        Some(range) => range,
    }
}

fn number(data: &Data, component: usize, row: usize) -> f64 {
    let scalar = data.ty.component().expect("a widget's column is of scalars or vectors");
    data.datum(scalar, component * scalar.words(), row).to_f64()
}

fn numbers(data: &Data, component: usize) -> Vec<f64> {
    (0..data.rows.unwrap_or(1)).map(|row| number(data, component, row)).collect()
}
