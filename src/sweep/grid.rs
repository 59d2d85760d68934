//! Numbers the runs of a sweep. A *point* is one value for each varied setting, and has a run for each seed.

use super::Seeds;
use super::progression::Progression;
use crate::error::Error;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::str::FromStr;

/// The most runs that a sweep may have, which is the largest `long`.
const MOST_RUNS: u64 = i64::MAX as u64;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grid {
    /// The first changes slowest.
    pub axes: Vec<Axis>,
    pub seeds: Seeds,
}

/// Some settings that change together.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Axis {
    pub names: Vec<String>,
    pub values: Values,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Values {
    /// Rows of `width` words, which are those of each setting in turn.
    Listed {
        width: usize,
        words: Vec<u32>,
    },
    Range(Progression),
}

impl Axis {
    pub fn count(&self) -> u64 {
        match &self.values {
            Values::Listed { width, words } => (words.len() / width.max(&1)) as u64,
            Values::Range(range) => range.count,
        }
    }
}

impl Grid {
    pub fn new(axes: Vec<Axis>, seeds: Seeds) -> Result<Self, Error> {
        let runs = axes.iter().map(Axis::count).try_fold(seeds.count(), u64::checked_mul);
        if runs.is_none_or(|runs| runs > MOST_RUNS) {
            return Err(Error::Input(format!("a sweep has at most {MOST_RUNS} runs")));
        }
        Ok(Self { axes, seeds })
    }

    pub fn points(&self) -> u64 {
        self.axes.iter().map(Axis::count).product()
    }

    pub fn point_of(&self, run: u64) -> u64 {
        run / self.seeds.count()
    }

    pub fn seed_of(&self, run: u64) -> u64 {
        self.seeds.get(run % self.seeds.count())
    }

    /// The first run of the point after that of `run`.
    pub fn end_of_point(&self, run: u64) -> u64 {
        (self.point_of(run) + 1) * self.seeds.count()
    }

    /// The words of each varied setting at a point.
    pub fn words(&self, point: u64) -> Vec<u32> {
        let (mut all, mut stride) = (Vec::new(), self.points());
        for axis in &self.axes {
            stride /= axis.count();
            let index = point / stride % axis.count();
            match &axis.values {
                Values::Listed { width, words } => all.extend(&words[index as usize * width..][..*width]),
                Values::Range(range) => range.add_value(index, &mut all),
            }
        }
        all
    }
}

/// One of some nearly equal shares of a sweep, as in `3/50`. The first is `0/50`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub(super) index: u32,
    pub(super) count: u32,
}

impl Shard {
    /// All the runs.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// `None` unless `index` is below `count`.
    pub fn new(index: u32, count: u32) -> Option<Self> {
        (index < count).then_some(Self { index, count })
    }

    /// Its runs, in a sweep of `total` runs.
    pub fn runs(self, total: u64) -> Range<u64> {
        let start = |index: u32| (u128::from(total) * u128::from(index) / u128::from(self.count.max(1))) as u64;
        start(self.index)..start(self.index.saturating_add(1))
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()));
        let (index, count) =
            numbers.filter(|(_, count)| *count > 0).ok_or("write which shard of how many, as in 3/50")?;
        Self::new(index, count)
            .ok_or_else(|| format!("shards are counted from 0, so the last is {}/{count}", count - 1))
    }
}
