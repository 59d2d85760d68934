//! Follows a value from step to step, at no cost to the host while the steps run.

use super::{Model, Query};
use crate::data::Data;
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
    /// `slots` samples. Gives `None` for a column, for a query of another program, or if either number is 0.
    pub fn probe(&mut self, query: &Query, every: u32, slots: u32) -> Option<Probe> {
        if query.is_column() || every == 0 || slots == 0 || query.details.program != self.program.0.fingerprint {
            return None;
        }
        let (value, planes) = (self.add_to_step(query), self.layout.add_planes(query.ty().words(), slots));
        self.rings.push(Ring { value, every, slots, planes });
        Some(Probe(self.rings.len() - 1))
    }

    /// Where a probe's samples are kept.
    pub(crate) fn ring(&self, probe: Probe) -> &Ring {
        &self.rings[probe.0]
    }
}
