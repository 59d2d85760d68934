//! A run's panels as one page, with what it takes to repeat the run.

use super::widget::record_fields;
use super::{Content, Detail, Kind, Panels, Quantity, Widget, html};
use crate::source::printable;
use crate::{Data, Error, Model, Simulation, with_standard_floats};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

/// What a report says of a run besides its panels. It is made before the run, which may fault in `init`.
#[derive(Clone, Debug)]
pub struct RunReport {
    /// Names and values that are listed after the version and the backend, such as the command line. The seed is
    /// already among them, if the program uses one.
    pub facts: Vec<(String, String)>,
    /// The name and the text of the program, then of each file that it imports.
    sources: Vec<(String, String)>,
    /// Each `host` value of a record, as it was at load.
    settings: Vec<(Quantity, Data)>,
}

impl RunReport {
    pub fn new(model: &Model) -> Self {
        let source = |source| (model.sources.name(source).to_owned(), model.sources.contents(source).to_owned());
        let settings = record_fields(model).into_iter().filter(|field| field.host);
        Self {
            facts: model.seed().map(|seed| ("seed".to_owned(), seed.to_string())).into_iter().collect(),
            sources: (0..model.sources.count()).map(source).collect(),
            settings: settings.map(|field| (field.widget.quantity, field.initial)).collect(),
        }
    }

    /// The page. `run` is the simulation and its widgets, unless it failed to start, and `failure` is
    /// what ended it early. What cannot be read, as from a device that has failed, is left out with the reason.
    pub fn html(&self, run: Option<(&mut Simulation, &[Widget])>, failure: Option<&Error>) -> String {
        with_standard_floats(|| self.assemble(run, failure))
    }

    fn assemble(&self, run: Option<(&mut Simulation, &[Widget])>, failure: Option<&Error>) -> String {
        let mut facts = vec![("version".to_owned(), format!("lusine-interp {}", env!("CARGO_PKG_VERSION")))];
        let mut settings: Vec<_> =
            self.settings.iter().map(|(setting, data)| (&setting.name, data.to_json())).collect();
        let (mut widgets, mut contents, mut step) = (&[][..], Vec::new(), None);
        if let Some((simulation, described)) = run {
            facts.push(("backend".to_owned(), simulation.describe()));
            for ((setting, _), (_, text)) in self.settings.iter().zip(&mut settings) {
                if let Ok(data) = simulation.evaluate(&setting.query) {
                    *text = data.to_json();
                }
            }
            (widgets, step) = (described, Some(simulation.steps_done()));
            contents = match Panels::read(simulation, widgets, Detail::PAGE) {
                Ok(panels) => widgets.iter().zip(&panels.contents).map(for_viewer).collect(),
                Err(error) => vec![json!({ "problem": error.to_string() }); widgets.len()],
            };
        }
        facts.extend(self.facts.iter().cloned());
        let path = std::path::Path::new(&self.sources[0].0);
        let title = printable(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy());
        let data = json!({
            "title": title, "step": step, "failure": failure.map(Error::to_string), "facts": facts,
            "settings": settings, "sources": self.sources, "widgets": widgets, "contents": contents,
        });
        html::page(&title, &data, include_str!("../../web/report.js"))
    }
}

/// A widget's `Content`, as `web/viewer.js` takes it.
fn for_viewer((widget, content): (&Widget, &Content)) -> Value {
    match content {
        Content::Value(data) => {
            let (scalar, components) = (widget.quantity.scalar, 0..widget.quantity.components);
            let values = components.map(|component| data.datum(scalar, component * scalar.words(), 0).to_string());
            json!({ "values": values.collect::<Vec<_>>() })
        }
        Content::Pairs(pairs) => json!(pairs),
        Content::Density(density) => json!(density),
        Content::Picture(picture) => {
            let note = match widget.kind {
                Kind::Image { extent: [width, height] } if [width, height] != picture.extent => {
                    Some(format!("{width} × {height}, sampled"))
                }
                _ => None,
            };
            match picture.png().map(|file| format!("data:image/png;base64,{}", BASE64_STANDARD.encode(file))) {
                Ok(png) => json!({ "png": png, "range": picture.range, "note": note }),
                Err(problem) => json!({ "problem": problem }),
            }
        }
        Content::Problem(problem) => json!({ "problem": problem }),
    }
}
