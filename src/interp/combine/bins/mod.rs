//! Exact running sums for a range of a scatter's targets, at eight bytes a target in most programs.

mod greatest;
mod layers;
mod real;
mod whole;

use crate::backend::BackendError;
use crate::interp::prefetch::{LEAST_SHARE, Prefetcher};
use crate::interp::simd::Isa;
use crate::ir::{Number, ScatterOp};
use bytemuck::Pod;
use greatest::GreatestBins;
use real::RealBins;
use whole::WholeBins;

/// How many terms are added before any is checked.
pub const BATCH: usize = 256;

/// What a scatter does with its terms.
#[derive(Clone, Copy)]
pub struct Kind {
    pub isa: Isa,
    pub number: Number,
    pub op: ScatterOp,
}

impl Kind {
    fn subtracts(self) -> bool {
        self.op == ScatterOp::Subtract
    }
}

/// The sum of the terms for each of some targets. It takes no memory until it has a term.
pub struct Bins {
    sums: Sums,
    is_used: bool,
    /// Running out of memory is reported when the sums are finished.
    error: Option<BackendError>,
}

enum Sums {
    Whole(WholeBins),
    Real(RealBins),
    Greatest(GreatestBins),
}

impl Bins {
    pub fn new(kind: Kind, targets: usize) -> Bins {
        let sums = match kind.number {
            _ if kind.op == ScatterOp::Greatest => Sums::Greatest(GreatestBins::new(targets)),
            Number::Integer | Number::Bits | Number::Long => Sums::Whole(WholeBins::new(kind, targets)),
            Number::Float | Number::Half | Number::Double => Sums::Real(RealBins::new(kind, targets)),
        };
        Bins { sums, is_used: false, error: None }
    }

    pub fn is_used(&self) -> bool {
        self.is_used
    }

    /// Adds a term to each of `targets`, and drops those whose targets are out of range. `words` has a slice for each
    /// word of the number.
    pub fn add(&mut self, targets: &[u32], words: &[&[u32]], prefetcher: &Prefetcher) {
        let added = match &mut self.sums {
            Sums::Whole(bins) => bins.add(targets, words, prefetcher),
            Sums::Real(bins) => bins.add(targets, words, prefetcher),
            Sums::Greatest(bins) => bins.add(targets, words[0], Some(prefetcher)),
        };
        self.note(added);
    }

    /// Adds whole chunks of one-word terms, a tile at most, to one target.
    pub fn add_to_one(&mut self, target: u32, words: &[u32]) {
        let added = match &mut self.sums {
            Sums::Whole(bins) => bins.add_to_one(target, words),
            Sums::Real(bins) => bins.add_to_one(target, words),
            Sums::Greatest(bins) => bins.add_to_one(target, words),
        };
        self.note(added);
    }

    fn note(&mut self, added: Result<(), BackendError>) {
        self.is_used = true;
        if let Err(error) = added {
            self.error = Some(error);
        }
    }

    /// Whether there are sums to take. The bins then count as empty.
    fn take(&mut self) -> Result<bool, BackendError> {
        let was_used = std::mem::take(&mut self.is_used);
        self.error.take().map_or(Ok(was_used), Err)
    }

    /// Takes in the sums of other bins for the same targets, and leaves those empty.
    pub fn absorb(&mut self, other: &mut Bins) -> Result<(), BackendError> {
        if !other.take()? {
            return Ok(());
        }
        self.is_used = true;
        match (&mut self.sums, &mut other.sums) {
            (Sums::Whole(own), Sums::Whole(other)) => own.absorb(other),
            (Sums::Real(own), Sums::Real(other)) => own.absorb(other),
            (Sums::Greatest(own), Sums::Greatest(other)) => own.absorb(other),
            _ => unreachable!("the bins are of one scatter"),
        }
    }

    /// Adds the sums to the targets' words, a slice for each word of the number, and leaves the bins empty. Returns the
    /// lowest target whose total does not fit.
    pub fn finish(&mut self, planes: &mut [&mut [u32]]) -> Result<Option<usize>, BackendError> {
        if !self.take()? {
            return Ok(None);
        }
        match &mut self.sums {
            Sums::Whole(bins) => Ok(bins.finish(planes)),
            Sums::Real(bins) => bins.finish(planes).map(|()| None),
            Sums::Greatest(bins) => {
                bins.finish(planes[0]);
                Ok(None)
            }
        }
    }
}

/// Calls `add` with each target's sum, or with `None` if it is out of range, and with the term and its place.
///
/// Memory would idle through so long a loop, so it prefetches as it goes.
#[inline(always)]
fn for_each_term<Sum, Term: Pod>(
    sums: &mut [Sum],
    targets: &[u32],
    terms: &[Term],
    prefetcher: Option<&Prefetcher>,
    mut add: impl FnMut(Option<&mut Sum>, Term, usize),
) {
    const UNROLLED: usize = 16;
    let mut add = |target: u32, term: Term, place: usize| match sums.get_mut(target as usize) {
        Some(sum) => add(Some(sum), term, place),
        None => {
            std::hint::cold_path();
            add(None, term, place)
        }
    };
    let ((target_groups, _), (term_groups, _)) = (targets.as_chunks::<UNROLLED>(), terms.as_chunks::<UNROLLED>());
    for (group, (targets, terms)) in target_groups.iter().zip(term_groups).enumerate() {
        if let Some(prefetcher) = prefetcher
            && group % (LEAST_SHARE / UNROLLED) == 0
        {
            prefetcher.advance();
        }
        for place in 0..UNROLLED {
            add(targets[place], terms[place], group * UNROLLED + place);
        }
    }
    for place in target_groups.len() * UNROLLED..targets.len() {
        add(targets[place], terms[place], place);
    }
}
