//! Where a page finds what each widget draws.

use super::routine::Routine;
use super::state::Rows;
use crate::ir::lower::Job;
use crate::panels::{Kind, Widget};
use crate::simulation::stored;
use crate::{Error, Model, Probe, Query};
use serde::Serialize;

#[derive(Serialize)]
pub struct LiveWidget {
    #[serde(flatten)]
    widget: Widget,
    /// That of the quantity, then that of `against` if there is one.
    sources: Vec<Source>,
}

/// The planes of a quantity, one for each word.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Source {
    Stored {
        planes: Vec<u32>,
        rows: Rows,
    },
    /// The sample of step `n` is in row `n % slots`.
    Sampled {
        planes: Vec<u32>,
        slots: u32,
    },
    Computed {
        routine: Box<Routine>,
    },
    Constant {
        words: Vec<u32>,
    },
}

impl LiveWidget {
    pub fn of(model: &Model, widget: Widget) -> Result<Self, Error> {
        let sources = if let Kind::Series { probes, .. } = &widget.kind {
            probes.iter().map(|&probe| Source::sampled(model, probe)).collect()
        } else {
            let quantities = [&widget.quantity].into_iter().chain(&widget.against);
            quantities.map(|quantity| Source::of(model, &quantity.query)).collect::<Result<_, _>>()?
        };
        Ok(Self { widget, sources })
    }
}

impl Source {
    fn sampled(model: &Model, probe: Probe) -> Self {
        let ring = model.ring(probe);
        Source::Sampled { planes: ring.planes.clone().collect(), slots: ring.slots }
    }

    fn of(model: &Model, query: &Query) -> Result<Self, Error> {
        let expr = &query.expr;
        if let Some((table, words)) = stored(expr) {
            let first = model.layout.tables[table].planes.start;
            let planes = words.iter().map(|&word| first + word as u32).collect();
            return Ok(Source::Stored { planes, rows: Rows::of(model, table) });
        }
        let lowered = model.lower(model.lowering(), Job::Evaluate(expr))?;
        Ok(match lowered.folded {
            Some(words) => Source::Constant { words },
            None => Source::Computed { routine: Box::new(Routine::compile(model, &lowered.routine)?) },
        })
    }
}
