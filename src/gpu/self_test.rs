//! Checks what the fast path assumes of a driver beyond what WGSL promises.

use super::compile::Target;
use super::plan::Span;
use super::shader::{WORKGROUP, link};
use super::transfer::Queue;
use crate::backend::BackendError;
use crate::ops::Op;
use serde::Serialize;
use std::fmt::{self, Display, Formatter};

/// The self-test as plain data. Its shader is bound like a plan's, with zeros as its parameters and
/// `words` as its work buffer, and is dispatched once.
#[derive(Clone, Debug, Serialize)]
pub struct SelfTest {
    pub source: String,
    pub workgroups: u32,
    pub words: Vec<u32>,
    /// Each case is this many of the words.
    pub case_words: usize,
    /// Native floats may be used only if all of these hold.
    pub probes: Vec<Probe>,
    /// The word that counts a loop's turns. The driver has a cap if that word changes.
    pub turns_word: usize,
}

/// What one word of each case must be afterwards.
#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    pub name: &'static str,
    pub word: usize,
    pub expected: Vec<u32>,
}

/// What the self-test found.
#[derive(Clone, Debug)]
pub struct SelfTestReport {
    /// The names of the probes that failed.
    pub failed: Vec<&'static str>,
    /// The number of turns after which the driver silently ends loops.
    pub loop_cap: Option<u32>,
}

impl SelfTestReport {
    pub fn floats_are_sound(&self) -> bool {
        self.failed.is_empty()
    }
}

impl Display for SelfTestReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.floats_are_sound() {
            write!(f, "floats: native (rounding, signed zeros, fusion, reordering and estimates all pass)")?;
        } else {
            write!(f, "floats: integer code (failed: {})", self.failed.join(", "))?;
        }
        match self.loop_cap {
            Some(cap) => write!(f, "\nloops: capped at {cap} turns, so long ones are suspended and resumed"),
            None => write!(f, "\nloops: no cap below {LONG_LOOP} turns"),
        }
    }
}

const CASES: u32 = 2048;
const CASE_WORDS: usize = 16;
const LONG_LOOP: u32 = 300_000;

/// An answer's name, and how it follows from the operands. self_test.wgsl has them in the same order.
type Answer = (&'static str, fn(f32, f32, f32) -> u32);
const ANSWERS: [Answer; 12] = [
    ("rounding", |a, b, _| (a + b).to_bits()),
    ("rounding", |a, b, _| (a - b).to_bits()),
    ("rounding", |a, b, _| (a * b).to_bits()),
    ("fusion", |a, b, c| (a * c + b).to_bits()),
    ("reordering", |a, _, c| ((a + c) - c).to_bits()),
    ("reordering", |a, b, c| (c * a + c * b).to_bits()),
    ("reordering", |a, _, _| (a * 0.1 * 3.0).to_bits()),
    ("reordering", |a, _, _| (a + 0.1 + 3.0).to_bits()),
    ("signed zeros", |a, b, _| (0.0 - a * 0.0).to_bits() ^ ((b + 0.0).to_bits() >> 1)),
    ("signed zeros", |_, _, c| (c * 0.0).to_bits()),
    ("division estimate", |_, _, _| 1),
    ("square root estimate", |_, _, _| 1),
];

impl SelfTest {
    pub fn new(target: &Target) -> Self {
        let cases: Vec<[f32; 3]> = (0..CASES).map(operands).collect();
        let probe = |(index, (name, answer)): (usize, Answer)| Probe {
            name,
            word: 3 + index,
            expected: cases.iter().map(|&[a, b, c]| answer(a, b, c)).collect(),
        };
        let mut words: Vec<u32> = cases.iter().flat_map(|case| case_words(case.map(f32::to_bits))).collect();
        let turns_word = CASE_WORDS - 1;
        words[turns_word] = LONG_LOOP;
        Self {
            source: link(include_str!("wgsl/self_test.wgsl"), &Target { native: true, ..target.clone() }),
            workgroups: CASES / WORKGROUP,
            words,
            case_words: CASE_WORDS,
            probes: ANSWERS.into_iter().enumerate().map(probe).collect(),
            turns_word,
        }
    }

    /// Judges the words that the shader left.
    pub fn judge(&self, words: &[u32]) -> SelfTestReport {
        let holds = |probe: &Probe| words.iter().skip(probe.word).step_by(self.case_words).eq(&probe.expected);
        let mut failed: Vec<_> = self.probes.iter().filter(|probe| !holds(probe)).map(|probe| probe.name).collect();
        failed.dedup();
        let turns = words[self.turns_word];
        SelfTestReport { failed, loop_cap: (turns != LONG_LOOP).then_some(turns) }
    }
}

pub(super) fn run(queue: &Queue, target: &Target) -> Result<SelfTestReport, BackendError> {
    let test = SelfTest::new(target);
    queue.guarded(|| {
        let length = test.words.len() as u32;
        let (buffers, params) = ([queue.storage(length)], queue.params(1));
        queue.write(&buffers[0], 0, &test.words)?;
        let layout = queue.layout(1);
        let (pipeline, group) = (queue.pipeline(&test.source, &layout), queue.group(&layout, &params, &[&buffers[0]]));
        let mut encoder = queue.encoder();
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[0]);
        pass.dispatch_workgroups(test.workgroups, 1, 1);
        drop(pass);
        Ok(test.judge(&queue.read_after(encoder, &buffers, &[Span { buffer: 0, start: 0, length }])?))
    })
}

/// Floats for which every answer is zero or normal. Most have few digits and lie close together, so that
/// ties and cancellation are common; some are zeros, and some are very small or very large.
fn operands(case: u32) -> [f32; 3] {
    let random = Op::Philox.apply(&[case, 0, 0, 0, 0, 0]);
    let float = |index: usize| {
        let (word, style) = (random[index], random[3] >> (8 * index));
        let exponent = match (case % 16, index) {
            (1, 0 | 1) => [64, 189][(style & 1) as usize],
            (3, 0) | (5, 1) => [10, 244][(style & 1) as usize],
            _ => 120 + (word >> 23) % 16,
        };
        let fraction = word & 0x7f_ffff & [!0, !0x7ff, !0xfff, !0x7f_fff0][(style >> 1) as usize % 4];
        let size = if (style >> 3) % 16 == 0 { 0 } else { exponent << 23 | fraction };
        f32::from_bits(word & 0x8000_0000 | size)
    };
    let [a, b, c] = [0, 1, 2].map(float);
    [a, if case % 32 == 2 { a.copysign(b) } else { b }, c]
}

/// A case's operands, and the exact quotient and root that the estimates are compared with.
fn case_words([a, b, c]: [u32; 3]) -> [u32; CASE_WORDS] {
    let digits = |word: u32| u64::from(word & 0x7f_ffff | 0x80_0000);
    let mut words = [0; CASE_WORDS];
    words[..3].copy_from_slice(&[a, b, c]);
    words[13] = ((digits(a) << (23 + u32::from(digits(a) < digits(b)))) / digits(b)) as u32;
    words[14] = (digits(c) << (23 + (c >> 23 & 1))).isqrt() as u32;
    words
}
