//! The effects of an `Each` that is being built.

use crate::ir::{Effect, Plane, Reduction, Value, Values};
use rustc_hash::FxHashMap;

/// Effects in order, indexed so that adding one does not search the rest.
#[derive(Default)]
pub(super) struct Effects {
    /// `None` for a write that a later one has replaced.
    list: Vec<Option<Effect>>,
    /// The place in `list` of each plane's write.
    writes: FxHashMap<Plane, usize>,
    /// The results of each reduction, by its kind, its arguments and its `keep`.
    reductions: FxHashMap<(Reduction, Values, Value), Values>,
}

impl Effects {
    pub fn push(&mut self, effect: Effect) {
        match &effect {
            Effect::Write { plane, .. } => self.writes.extend([(*plane, self.list.len())]),
            Effect::Reduce { reduction, arguments, keep, outs } => {
                self.reductions.extend([((*reduction, arguments.clone(), *keep), outs.clone())])
            }
            Effect::Place { .. } | Effect::Scatter(_) => {}
        }
        self.list.push(Some(effect));
    }

    pub fn remove_write(&mut self, plane: Plane) {
        if let Some(place) = self.writes.remove(&plane) {
            self.list[place] = None;
        }
    }

    pub fn results_of(&self, reduction: Reduction, arguments: &[Value], keep: Value) -> Option<Values> {
        self.reductions.get(&(reduction, arguments.into(), keep)).cloned()
    }

    pub fn into_vec(self) -> Vec<Effect> {
        self.list.into_iter().flatten().collect()
    }
}
