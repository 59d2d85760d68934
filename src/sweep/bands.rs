//! Draws a sweep's summary as a page, with a chart for each recorded value and a band for each setting.

use super::RunFault;
use super::schema::{NO_ROW, Schema};
use super::statistics::NAMES;
use super::summary::Summariser;
use crate::columns::Column;
use crate::data::Datum;
use crate::panels::html;
use crate::source::printable;
use serde::Serialize;
use serde_json::json;

/// More than this would make the page slow and its charts unreadable. The summary's file has everything.
const MOST_BANDS: usize = 12;
const MOST_CHARTS: usize = 32;
const MOST_PLACES: usize = 1000;
const MOST_FAULTS: usize = 10;

pub(super) struct Bands<'a> {
    schema: &'a Schema,
    /// Those of the summary.
    columns: Vec<Column>,
    /// The column along the x axis. The settings before it label a band.
    x: usize,
    bands: Vec<Band>,
    has_more: bool,
}

#[derive(Serialize)]
struct Band {
    label: String,
    /// Where a column is drawn, the step at which it is.
    step: Option<u32>,
    /// For each place along the axis: x, and then each value's statistics.
    places: Vec<Vec<f64>>,
    /// One in this many places is kept.
    stride: usize,
    #[serde(skip)]
    seen: usize,
}

impl<'a> Bands<'a> {
    /// The x axis is the row if there is one, or else the step. If there is only one step, it is the last setting.
    pub fn new(schema: &'a Schema) -> Self {
        let step = schema.settings.len();
        let x = match () {
            () if schema.has_row => step + 1,
            () if schema.has_many_steps => step,
            () => step.saturating_sub(1),
        };
        Self {
            schema,
            columns: Column::side_by_side(Summariser::columns(schema)),
            x,
            bands: Vec::new(),
            has_more: false,
        }
    }

    /// Takes some rows of the summary.
    pub fn add(&mut self, planes: &[Vec<u32>]) {
        let (settings, first_value) = (self.schema.settings.len(), self.schema.keys().len() + 1);
        let is_drawn = |row: &usize| !self.schema.has_row || planes[self.columns[self.x].starts[0]][*row] != NO_ROW;
        for row in (0..planes[0].len()).filter(is_drawn).collect::<Vec<_>>() {
            let datum = |Column { scalar, starts, .. }: &Column| {
                Datum::new(*scalar, &[planes[starts[0]][row], planes[starts[0] + scalar.words() - 1][row]])
            };
            let labels = self.columns[..self.x.min(settings)].iter().map(|it| format!("{} = {}", it.path, datum(it)));
            let label = labels.collect::<Vec<_>>().join(", ");
            let step = self.schema.has_row.then(|| planes[self.columns[settings].starts[0]][row]);
            let new = |label| Band { label, step, places: Vec::new(), stride: 1, seen: 0 };
            let band = match self.bands.iter().position(|band| band.label == label) {
                Some(place) if self.bands[place].step == step => &mut self.bands[place],
                Some(place) => {
                    self.bands[place] = new(label);
                    &mut self.bands[place]
                }
                None if self.bands.len() < MOST_BANDS => self.bands.push_mut(new(label)),
                None => {
                    self.has_more = true;
                    continue;
                }
            };
            let values = self.columns[first_value..].iter().take(MOST_CHARTS * NAMES.len());
            band.add(|| {
                [&self.columns[self.x]].into_iter().chain(values).map(|column| datum(column).to_f64()).collect()
            });
        }
    }

    /// The page, for `runs` runs of which `faulted` faulted. `faults` are the first of those.
    pub fn html(&self, runs: u64, faulted: u64, faults: &[RunFault], command: Option<&str>) -> String {
        let charts: Vec<_> = self.schema.values.iter().take(MOST_CHARTS).map(|(name, _)| name).collect();
        let mut notes = Vec::new();
        if self.has_more {
            notes.push(format!("Only the first {MOST_BANDS} settings are drawn."));
        }
        notes.extend(
            (charts.len() < self.schema.values.len())
                .then(|| format!("Only the first {MOST_CHARTS} values are drawn.")),
        );
        let mut facts = vec![("version", format!("lusine-interp {}", env!("CARGO_PKG_VERSION")))];
        facts.extend(command.map(|command| ("command", command.to_owned())));
        let faults: Vec<_> =
            faults.iter().take(MOST_FAULTS).map(|fault| format!("In {fault}:\n{}", fault.message)).collect();
        let title = printable(&self.schema.title);
        let data = json!({
            "title": title, "runs": runs, "seeds": self.schema.seeds, "faulted": faulted, "faults": faults, "facts": facts,
            "notes": notes, "x": self.columns[self.x].path, "charts": charts, "bands": self.bands,
        });
        html::page(&title, &data, include_str!("../../web/sweep.js"))
    }
}

impl Band {
    fn add(&mut self, place: impl FnOnce() -> Vec<f64>) {
        if self.places.len() == MOST_PLACES && self.seen.is_multiple_of(self.stride) {
            self.places = std::mem::take(&mut self.places).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
        if self.seen.is_multiple_of(self.stride) {
            self.places.push(place());
        }
        self.seen += 1;
    }
}
