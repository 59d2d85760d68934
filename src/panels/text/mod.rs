//! Lays panels out as text.

mod chart;
mod line;
mod plot;
mod shade;

use super::{Content, Kind, Panels, Widget};
use crate::source::printable;
use crate::{Data, Scalar, Type, with_standard_floats};
use anstyle::{AnsiColor, Style};
use line::{Line, beside};
use unicode_width::UnicodeWidthStr;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// The columns between things that stand side by side.
const GAP: usize = 3;
/// The fewest columns in which a figure is drawn.
const NARROWEST: usize = 22;

/// Where text is shown.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub columns: usize,
    /// The lines that the panels should fit in. With none, they follow one another down the page.
    pub lines: Option<usize>,
    pub colours: Colours,
}

/// The colours that a screen has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colours {
    /// The text has no escape sequences at all.
    None,
    Ansi256,
    Rgb,
}

impl Screen {
    /// A file or a pipe.
    pub const PLAIN: Self = Self { columns: 80, lines: None, colours: Colours::None };
}

/// A widget other than a value, or the series of one chart.
type Figure<'a> = Vec<(&'a Widget, &'a Content)>;

/// The room that one figure has.
#[derive(Clone, Copy)]
struct Room {
    columns: usize,
    lines: usize,
    colours: Colours,
}

impl Panels<'_> {
    /// Everything, even if that takes more lines than the screen has.
    pub fn text(&self, screen: Screen) -> String {
        with_standard_floats(|| self.draw_all(screen))
    }

    fn draw_all(&self, screen: Screen) -> String {
        let (values, figures) = (self.values(usize::MAX), self.figures());
        let parts = match screen.lines {
            None => {
                let room = Room { columns: screen.columns.max(NARROWEST), lines: 16, colours: screen.colours };
                values.into_iter().chain(figures.iter().map(|figure| draw(figure, room))).collect()
            }
            // The values come last, where they are not scrolled away.
            Some(lines) => {
                let values = flow(values, screen.columns);
                let figures = grid(&figures, screen, lines.saturating_sub(height(&values)), 12);
                [figures, values].concat()
            }
        };
        stacked(parts).iter().map(|line| line.text(screen.colours) + "\n").collect()
    }

    /// As much as fits the screen, as lines: figures are left out before values are.
    pub fn frame(&self, screen: Screen) -> Vec<String> {
        with_standard_floats(|| self.draw_within(screen))
    }

    fn draw_within(&self, screen: Screen) -> Vec<String> {
        let lines = screen.lines.unwrap_or(usize::MAX);
        let (values, mut figures) = (flow(self.values(screen.columns), screen.columns), self.figures());
        let spare = lines.saturating_sub(height(&values));
        figures.truncate(((screen.columns + GAP) / (NARROWEST + GAP)).saturating_mul(spare / 7));
        let all = stacked([grid(&figures, screen, spare, 6), values].concat());
        all.iter().take(lines).map(|line| line.clipped(screen.columns).text(screen.colours)).collect()
    }

    fn entries(&self, values: bool) -> impl Iterator<Item = (&Widget, &Content)> {
        self.widgets.iter().zip(&self.contents).filter(move |(widget, _)| matches!(widget.kind, Kind::Value) == values)
    }

    /// A block for each panel that has values. Labels take at most two thirds of `columns`.
    fn values(&self, columns: usize) -> Vec<Vec<Line>> {
        let label = |widget: &Widget| Line::of(&widget.label, Style::new()).clipped(columns / 3 * 2);
        let widest = self.entries(true).map(|(widget, _)| label(widget).width()).max().unwrap_or(0);
        let line = |&(widget, content): &(&Widget, &Content)| {
            Line::blank(2).then(label(widget).padded(widest + 2)).then(match content {
                Content::Value(data) => value(data),
                other => problem(other),
            })
        };
        let block = |members: Figure| {
            let heading = Some(&members[0].0.panel).filter(|panel| !panel.is_empty());
            heading.map(|panel| Line::of(panel, BOLD)).into_iter().chain(members.iter().map(line)).collect()
        };
        group(self.entries(true), |one, other| one.panel == other.panel).into_iter().map(block).collect()
    }

    fn figures(&self) -> Vec<Figure<'_>> {
        group(self.entries(false), |one, other| match (&one.kind, &other.kind) {
            (Kind::Series { chart, .. }, Kind::Series { chart: same, .. }) => chart == same && one.panel == other.panel,
            _ => false,
        })
    }
}

fn group<'a>(
    entries: impl Iterator<Item = (&'a Widget, &'a Content)>,
    together: impl Fn(&Widget, &Widget) -> bool,
) -> Vec<Figure<'a>> {
    let mut groups: Vec<Figure> = Vec::new();
    for entry in entries {
        match groups.iter_mut().find(|group| together(group[0].0, entry.0)) {
            Some(group) => group.push(entry),
            None => groups.push(vec![entry]),
        }
    }
    groups
}

fn value(data: &Data) -> Line {
    match data.ty {
        Type::Scalar(Scalar::Bool) if data.planes[0][0] != 0 => Line::of("✓ true", AnsiColor::Green.on_default()),
        Type::Scalar(Scalar::Bool) => Line::of("✗ false", AnsiColor::Red.on_default()),
        Type::Scalar(scalar) => Line::of(&data.datum(scalar, 0, 0).to_string(), Style::new()),
        _ => Line::of(&data.to_json(), Style::new()),
    }
}

fn problem(content: &Content) -> Line {
    let why = if let Content::Problem(why) = content { why } else { "it is not what the widget draws" };
    Line::of(&format!("cannot be shown: {why}"), AnsiColor::Red.on_default())
}

/// A figure under its title.
fn draw(figure: &Figure, room: Room) -> Vec<Line> {
    let (widget, content) = figure[0];
    let inner = Room { lines: room.lines - 1, ..room };
    let (name, body) = match (&widget.kind, content) {
        (Kind::Series { chart, .. }, _) => (chart, chart::series(figure, inner)),
        (Kind::Bars, Content::Pairs(bars)) => (&widget.label, chart::bars(widget, bars, inner)),
        (_, Content::Pairs(points)) => (&widget.label, chart::dots(points, inner)),
        (_, Content::Density(density)) => (&widget.label, shade::density(density, inner)),
        (Kind::Image { extent }, Content::Picture(picture)) => (&widget.label, shade::image(picture, *extent, inner)),
        _ => (&widget.label, vec![problem(content)]),
    };
    let panel = format!("{}: ", printable(&widget.panel));
    let is_named = !widget.panel.is_empty() && widget.panel != *name && panel.width() + name.width() <= room.columns;
    let title = Line::of(if is_named { &panel } else { "" }, BOLD).then(Line::of(name, BOLD));
    [title].into_iter().chain(body).map(|line| line.clipped(room.columns)).collect()
}

/// Rows of figures, as large as they can be in `lines`, but each at least `least` lines high.
fn grid(figures: &[Figure], screen: Screen, lines: usize, least: usize) -> Vec<Vec<Line>> {
    let room = |across: usize| Room {
        columns: ((screen.columns + GAP) / across).saturating_sub(GAP).clamp(NARROWEST, 110),
        lines: (lines / figures.len().div_ceil(across)).saturating_sub(1).min(34),
        colours: screen.colours,
    };
    let most = ((screen.columns + GAP) / (NARROWEST + GAP)).max(1).min(figures.len());
    let size = |across: &usize| (room(*across).lines.min(least), room(*across).columns.min(3 * room(*across).lines));
    let Some(across) = (1..=most).max_by_key(size) else { return Vec::new() };
    let room = Room { lines: room(across).lines.max(least), ..room(across) };
    figures.chunks(across).map(|row| beside(row.iter().map(|figure| draw(figure, room)).collect(), GAP)).collect()
}

/// Puts blocks side by side, as many to a row as fit.
fn flow(blocks: Vec<Vec<Line>>, columns: usize) -> Vec<Vec<Line>> {
    // Room for a value to grow, so that the blocks of a live display do not jump about.
    const VALUE_COLUMNS: usize = 12;
    let width = |line: &Line| line.width().max(line.last_start() + VALUE_COLUMNS);
    let (mut rows, mut used) = (Vec::<Vec<Vec<Line>>>::new(), 0);
    for block in blocks {
        let widest = block.iter().map(width).max().unwrap_or(0);
        let block = block.into_iter().map(|line| line.padded(widest)).collect();
        match rows.last_mut().filter(|_| used + widest <= columns) {
            Some(row) => row.push(block),
            None => {
                rows.push(vec![block]);
                used = 0;
            }
        }
        used += widest + 1;
    }
    rows.into_iter().map(|row| beside(row, 1)).collect()
}

/// The lines that [`stacked`] makes of some blocks.
fn height(blocks: &[Vec<Line>]) -> usize {
    blocks.iter().map(|block| block.len() + 1).sum::<usize>().saturating_sub(1)
}

fn stacked(blocks: Vec<Vec<Line>>) -> Vec<Line> {
    blocks.join(&Line::default())
}
