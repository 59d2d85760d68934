//! `--audit-draws`: finds a random word that is drawn twice.
//!
//! The run is repeated on the CPU with every draw reported. The first pass keeps only which words are
//! taken. If it meets one again, a second pass finds where that word was first drawn.

use crate::backend::{Backend, Outcome};

use crate::ir::lower::Lowering;
use crate::ir::lower::tools::Tools;
use crate::simulation::{Event, describe_moment};
use crate::source::{Diagnostic, Span};
use crate::{CpuOptions, Error, Fault, Model, Simulation};
use rustc_hash::FxHashMap;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::{Arc, Mutex};

/// The audit stops once it remembers this many Philox blocks, which take about 350 MB at most.
pub const AUDIT_BLOCKS: usize = 14_000_000;

/// What an audit that found no reuse covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Audit {
    /// Calls of `draw` and `draws`, outside the streams allowed.
    pub draws: u64,
    /// The last step that it looked at.
    pub step: u32,
    /// Whether it reached [`AUDIT_BLOCKS`] during that step.
    pub is_full: bool,
}

/// Some words of one Philox block.
#[derive(Clone, Copy, PartialEq)]
struct Draw {
    /// The seed, the key, the step and the part.
    sequence: [u32; 4],
    block: u32,
    /// A bit for each word.
    words: u32,
}

/// Where a pass was when it stopped.
struct Sighting {
    step: u32,
    span: Span,
    rows: Vec<(String, u32)>,
}

#[derive(Default)]
struct Ledger {
    sequences: FxHashMap<[u32; 4], u32>,
    /// The words taken from each block of each sequence.
    blocks: FxHashMap<[u32; 2], u8>,
    draws: u64,
    repeated: Option<Draw>,
}

impl Ledger {
    fn enter(&mut self, draw: Draw) -> ControlFlow<()> {
        // A sequence takes twice the memory of a block.
        if self.blocks.len() + 2 * self.sequences.len() >= AUDIT_BLOCKS {
            return Break(());
        }
        let next = self.sequences.len() as u32;
        let taken = self.blocks.entry([*self.sequences.entry(draw.sequence).or_insert(next), draw.block]).or_default();
        let words = draw.words & u32::from(*taken);
        *taken |= draw.words as u8;
        self.draws += 1;
        self.repeated = (words != 0).then_some(Draw { words: 1 << (words.trailing_zeros() & 3), ..draw });
        if words == 0 { Continue(()) } else { Break(()) }
    }
}

/// See [`Simulation::audit_draws`].
pub fn audit_draws(simulation: &mut Simulation, steps: u32, allowed: &[String]) -> Result<Audit, Error> {
    let allowed: Vec<_> = allowed.iter().map(|name| stream_key(&simulation.model, name)).collect::<Result<_, _>>()?;
    let ledger = Arc::new(Mutex::new(Ledger::default()));
    let (shared, lock) = (ledger.clone(), "nothing panics while it holds the ledger");
    let enter = move |draw: Draw| {
        if allowed.contains(&draw.sequence[1]) { Continue(()) } else { shared.lock().expect(lock).enter(draw) }
    };
    let (step, second) = pass_over_draws(simulation, steps, enter)?;
    let Ledger { draws, repeated, .. } = std::mem::take(&mut *ledger.lock().expect(lock));
    let is_full = second.is_some();
    let Some((second, word)) = second.zip(repeated) else { return Ok(Audit { draws, step, is_full }) };
    let find = move |draw: Draw| {
        if (Draw { words: draw.words & word.words, ..draw }) == word { Break(()) } else { Continue(()) }
    };
    let first = pass_over_draws(simulation, steps, find)?.1.expect("a run draws the same words again");
    Err(Error::Fault(Fault {
        step,
        report: simulation.model.report(reuse(&simulation.model, word, &first, &second)),
        rows: second.rows,
    }))
}

/// Runs on a copy of the state until `see` breaks, and gives the last step begun.
fn pass_over_draws(
    simulation: &mut Simulation,
    steps: u32,
    see: impl Fn(Draw) -> ControlFlow<()> + Clone + Send + 'static,
) -> Result<(u32, Option<Sighting>), Error> {
    let (mut cpu, has_init) = simulation.copy_before_init(&CpuOptions { threads: Some(1), ..CpuOptions::default() })?;
    let (model, mut last) = (&simulation.model, simulation.step);
    let lowering = Lowering { explain: true, tools: Tools { draws: true, ..Tools::default() }, ..model.lowering() };
    let ahead = Event::Steps(simulation.step + 1..(simulation.step + 1).saturating_add(steps).min(crate::MAX_STEP + 1));
    for event in has_init.then_some(Event::Init).into_iter().chain([ahead]) {
        let (lowered, see) = (model.lower(lowering, event.job(model))?, see.clone());
        let routine = cpu.prepare(&lowered.routine)?;
        cpu.observe(routine, Box::new(move |_, operands| see(Draw::from(operands))));
        let (step, check) = match cpu.run(routine, event.steps())? {
            Outcome::Finished => {
                last = event.steps().end - 1;
                continue;
            }
            Outcome::Faulted { step, check: Some(check) } if check.site.is_observed() => (step, check),
            Outcome::Faulted { step, .. } | Outcome::Stopped { step } | Outcome::Interrupted { step, .. } => {
                return Ok((step, None));
            }
        };
        let site = &lowered.sites[check.site.index()];
        return Ok((step, Some(Sighting { step, span: site.span, rows: model.rows_of(site, &check) })));
    }
    Ok((last, None))
}

impl From<&[u32]> for Draw {
    fn from(operands: &[u32]) -> Self {
        let &[.., seed, key, step, part, block, words] = operands else {
            unreachable!("a draw is reported in six words")
        };
        Draw { sequence: [seed, key, step, part], block, words }
    }
}

/// The text whose `fnv1a` is `key`, in quotes, or else the number.
pub(super) fn stream_name(model: &Model, key: u32) -> String {
    model.checked.hashed_texts().find(|(hash, _)| *hash == key).map_or(key.to_string(), |(_, text)| format!("{text:?}"))
}

fn stream_key(model: &Model, name: &str) -> Result<u32, Error> {
    let named = model.checked.hashed_texts().find(|(_, text)| *text == name).map(|(hash, _)| hash);
    let number = || name.strip_prefix("0x").map_or(name.parse(), |digits| u32::from_str_radix(digits, 16)).ok();
    named.or_else(number).ok_or_else(|| {
        let mut names: Vec<_> = model.checked.hashed_texts().map(|(_, text)| format!("{text:?}")).collect();
        names.sort();
        Error::Input(format!(
            "the program has no stream {name:?}; give a key as a number, or a text that it gives to fnv1a: {}",
            names.join(", ")
        ))
    })
}

fn reuse(model: &Model, word: Draw, first: &Sighting, second: &Sighting) -> Diagnostic {
    let place = |sighting: &Sighting| describe_moment(sighting.step == 0, sighting.step, &sighting.rows);
    let [seed, key, step, part] = word.sequence;
    let (stream, number) = (stream_name(model, key), word.words.trailing_zeros());
    let message = format!("a random word is drawn twice: in {}, and again in {}", place(first), place(second));
    let advice = match (first.span == second.span, first.step == second.step, first.rows == second.rows) {
        (_, false, false) => {
            "another row got this word in another step, so each row repeats its neighbour's luck, shifted in time. \
             Never add counters together: give the step to `step`, the row to `index`, and a loop's counter to `part`"
        }
        (_, false, true) => "every step gets the same word here: pass `step = bits(lusine.step())`",
        (true, true, true) => {
            "one row gets the same word twice in one step, in two turns of a loop or two calls: \
             pass the loop's counter as `part`, or give each call its own `key`"
        }
        (true, true, false) => "two rows get the same word: give each its own `index`, and a loop's counter to `part`",
        (false, true, _) => {
            "two draws share a stream: give each its own `key`, or draw once and keep the result in a `let`"
        }
    };
    let diagnostic = Diagnostic::new(second.span, message);
    let diagnostic =
        if first.span == second.span { diagnostic } else { diagnostic.label(first.span, "first drawn here") };
    diagnostic
        .hint(format!(
            "it is word {number} of block {} of stream {stream}, with seed {seed}, step {step} and part {part}",
            word.block
        ))
        .hint(advice)
        .hint(format!("if it is drawn again on purpose, add --allow-reuse {stream}"))
}
