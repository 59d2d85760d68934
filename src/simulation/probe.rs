//! Follows a value from step to step, at no cost to the host while the steps run.

use super::{Model, Query, Simulation};
use crate::backend::Part;
use crate::data::Data;
use crate::error::Error;
use crate::ir::lower::tools::Ring;

/// A single value that every step, or every few, leaves a sample of.
#[derive(Clone, Copy, Debug)]
pub struct Probe(usize);

/// The samples of a [`Probe`], oldest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    pub steps: Vec<u32>,
    /// A row for each step.
    pub values: Data,
}

impl Model {
    /// Samples a query after each step whose number is a multiple of `every`, and keeps the latest
    /// `slots` samples. Gives `None` for a column, or if either number is 0.
    pub fn probe(&mut self, Query(value): &Query, every: u32, slots: u32) -> Option<Probe> {
        (value.rows.is_none() && every > 0 && slots > 0).then(|| {
            let planes = self.layout.add_planes(value.ty.words(), slots);
            self.rings.push(Ring { value: value.clone(), every, slots, planes });
            Probe(self.rings.len() - 1)
        })
    }

    /// Where a probe's samples are kept.
    pub(crate) fn ring(&self, probe: Probe) -> &Ring {
        &self.rings[probe.0]
    }
}

impl Simulation {
    /// The samples that each probe still holds of the steps after `after`.
    pub fn samples(&mut self, probes: &[Probe], after: u32) -> Result<Vec<Samples>, Error> {
        let rings = || probes.iter().map(|probe| &self.model.rings[probe.0]);
        let parts = rings().flat_map(|ring| ring.planes.clone().map(|plane| Part { plane, rows: 0..ring.slots }));
        let (after, last) = (after.max(self.model.first_step()), self.step);
        let mut planes = self.runners[0].backend.read(&parts.collect::<Vec<_>>())?.into_iter();
        let samples = |ring: &Ring| {
            let newest = last / ring.every;
            let numbers = (after / ring.every).max(newest.saturating_sub(ring.slots)) + 1..=newest;
            let in_order =
                |plane: &[u32]| numbers.clone().map(|number| plane[(number % ring.slots) as usize]).collect();
            let planes = planes.by_ref().take(ring.planes.len()).map(|plane| in_order(&plane)).collect();
            let steps: Vec<_> = numbers.map(|number| number * ring.every).collect();
            Samples { values: Data { ty: ring.value.ty.clone(), rows: Some(steps.len()), planes }, steps }
        };
        Ok(rings().map(samples).collect())
    }
}
