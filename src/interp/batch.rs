//! Runs single code in kernels: many steps, or many turns of a loop, at a time.
//!
//! Such a kernel stores to planes as it goes, so the planes that it may change are copied first. If it meets a
//! fault or a `Stop`, they are put back, and the walker does the batch and finds where it ends.

use super::jit::{Buffer, Kernel, Memory, Source};
use super::memory::Words;
use super::planes::Planes;
use super::single::Machine;
use super::tile::Tile;
use super::walk::{Counts, JUDGED_TURNS, words_agree};
use smallvec::SmallVec;
use std::time::{Duration, Instant};

/// A batch grows until it takes this long. The run can be interrupted between batches.
const LONG_BATCH: Duration = Duration::from_millis(1);
/// How many words can be copied while the walker does one instruction, and while a kernel is called.
const WORDS_AN_INSTRUCTION: f32 = 20.0;
const WORDS_A_CALL: usize = 2000;
/// No kernel is used for code that stores to more words than this.
const MOST_WORDS: usize = 1 << 24;

pub type Results = SmallVec<u32, 8>;

/// What became of the next steps or turns.
pub enum Batch<'k> {
    /// A kernel did this many, or fewer if its loop ended.
    Done(u32, Results),
    /// The walker must do this many, and then give its results to the trial if there is one.
    Walk(u32, Option<Trial<'k>>),
}

/// What a kernel that is not yet trusted gave.
pub struct Trial<'k> {
    source: &'k Source,
    kernel: &'k Kernel,
    /// `None` if it ended early.
    results: Option<Results>,
    planes: Vec<u32>,
}

/// The length of the next batch, which starts short.
#[derive(Default)]
pub struct Pace(u32);

impl Machine<'_> {
    /// Starts on at most `most` steps or turns. There are likely to be `expected` more.
    #[inline]
    pub fn batch<'k>(
        &mut self,
        source: Option<&'k Source>,
        first_step: u32,
        [most, expected]: [u32; 2],
        pace: &mut Pace,
    ) -> Batch<'k> {
        let walker = &self.workspace.walker;
        let Some(source) = source else { return Batch::Walk(1, None) };
        let Some(kernel) = walker.kernel(source, &Planes::whole(self.planes)) else { return Batch::Walk(1, None) };
        let words: usize = source.stored_planes.iter().map(|&plane| self.planes[plane].len()).sum();
        let least = ((words + WORDS_A_CALL) as f32 / (source.cost * WORDS_AN_INSTRUCTION)) as u32;
        let is_eager = walker.generator.is_some_and(|generator| generator.is_eager);
        if words > MOST_WORDS || expected <= least && !is_eager {
            return Batch::Walk(1, None);
        }
        pace.0 = pace.0.max(least).max(JUDGED_TURNS);
        let (is_trusted, before) = (kernel.is_trusted(), copy(source, self.planes));
        let turns = most.min(if is_trusted { pace.0 } else { JUDGED_TURNS });
        let started = Instant::now();
        match self.call(source, kernel, Counts { rows: 1, turns, first_step }) {
            Some(results) if is_trusted => {
                pace.0 = if started.elapsed() < LONG_BATCH { pace.0.saturating_mul(4).min(1 << 30) } else { pace.0 };
                Batch::Done(turns, results)
            }
            results => {
                let trial = (!is_trusted).then(|| Trial { source, kernel, results, planes: copy(source, self.planes) });
                let mut before = &before[..];
                for &plane in &source.stored_planes {
                    let words = &mut self.planes[plane];
                    let old = before.split_off(..words.len()).expect("the copy has every word");
                    words.copy_from_slice(old);
                }
                Batch::Walk(turns, trial)
            }
        }
    }

    /// `None` if the kernel ends early.
    fn call(&mut self, source: &Source, kernel: &Kernel, counts: Counts) -> Option<Results> {
        let mut stored: SmallVec<Words, 8> =
            source.stored_planes.iter().map(|&plane| std::mem::take(&mut self.planes[plane])).collect();
        let mut loans: SmallVec<_, 8> = stored.iter_mut().map(|words| Some(&mut words[..])).collect();
        let lend = |buffer: &Buffer| {
            let Buffer::Plane(plane) = buffer else { return None };
            let words = loans[source.stored_planes.binary_search(plane).ok()?].take()?;
            Some(if words.is_empty() { Memory::Tile(Tile::new()) } else { Memory::Write(words) })
        };
        let called = self.workspace.walker.call(source, kernel, counts, &Planes::whole(self.planes), lend);
        drop(loans);
        source.stored_planes.iter().zip(stored).for_each(|(&plane, words)| self.planes[plane] = words);
        let (columns, done) = called?;
        done.is_ok().then(|| columns.iter().map(|column| column.at(0)).collect())
    }
}

/// The words of the planes that some code may change, one plane after another.
fn copy(source: &Source, planes: &[Words]) -> Vec<u32> {
    source.stored_planes.iter().map(|&plane| &planes[plane][..]).collect::<SmallVec<_, 8>>().concat()
}

impl Trial<'_> {
    /// Takes what the walker gave for the same batch, which did not end early.
    pub fn conclude(self, walked: &[u32], planes: &[Words]) {
        // A kernel also ends early at a very long loop, and then there is nothing to compare.
        let Some(results) = self.results else { return };
        let agree =
            |left: &[u32], right: &[u32]| left.iter().zip(right).all(|(&left, &right)| words_agree(left, right));
        self.kernel.judge(agree(&results, walked) && agree(&self.planes, &copy(self.source, planes)));
    }
}
