//! The seeds of a sweep.

use crate::error::Error;
use crate::simulation::MAX_SEED;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::str::FromStr;

/// Some seeds in order. Make them from a range, from an iterator, or from a text such as `0..200` or `3,7,10..20`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seeds {
    /// Each range, with the number of seeds before it. No range is empty or starts where the one before ends.
    ranges: Vec<(u64, Range<u64>)>,
}

impl Seeds {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.ranges.last().map_or(0, |(before, range)| before.saturating_add(range.end - range.start))
    }

    /// The seed at a place below [`Self::count`].
    pub(super) fn get(&self, place: u64) -> u64 {
        let (before, range) = &self.ranges[self.ranges.partition_point(|(before, _)| *before <= place) - 1];
        range.start + (place - before)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        match self.ranges.iter().map(|(_, range)| range.end - 1).max() {
            None => Err(Error::Input("there are no seeds".to_owned())),
            Some(seed) if seed > MAX_SEED => Err(Error::Input(format!("a seed is from 0 to {MAX_SEED}, not {seed}"))),
            Some(_) => Ok(()),
        }
    }

    fn add(&mut self, range: Range<u64>) {
        match self.ranges.last_mut() {
            _ if range.is_empty() => {}
            Some((_, last)) if last.end == range.start => last.end = range.end,
            _ => self.ranges.push((self.count(), range)),
        }
    }
}

impl From<Range<u64>> for Seeds {
    fn from(range: Range<u64>) -> Self {
        let mut seeds = Self::default();
        seeds.add(range);
        seeds
    }
}

impl FromIterator<u64> for Seeds {
    fn from_iter<I: IntoIterator<Item = u64>>(all: I) -> Self {
        let mut seeds = Self::default();
        // The largest `u64` is no seed, and neither is the one before it.
        all.into_iter().map(|seed| seed.min(u64::MAX - 1)).for_each(|seed| seeds.add(seed..seed + 1));
        seeds
    }
}

impl FromStr for Seeds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| {
            let number = text.trim().replace('_', "").parse::<u64>().ok().filter(|number| *number <= MAX_SEED + 1);
            number.ok_or_else(|| {
                format!("write a range such as 0..200, or a list such as 3,7, of seeds from 0 to {MAX_SEED}")
            })
        };
        let mut seeds = Self::default();
        for part in text.split(',') {
            let range = match part.split_once("..") {
                Some((first, end)) if let Some(last) = end.strip_prefix('=') => number(first)?..number(last)? + 1,
                Some((first, end)) => number(first)?..number(end)?,
                None => number(part)?..number(part)? + 1,
            };
            if range.is_empty() {
                return Err(format!("{} has no seeds, as a range rises and leaves out its end", part.trim()));
            }
            seeds.add(range);
        }
        Ok(seeds)
    }
}
