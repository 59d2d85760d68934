//! Runs a routine's outermost code, step after step.

use super::batch::{Batch, Pace, Results};
use super::code::{Program, Single, SingleLoop};
use super::combine;
use super::jit::Generator;
use super::memory::{Spares, Words};
use super::pass::PassState;
use super::planes::Planes;
use super::simd::Isa;
use super::sweeps::Waiting;
use super::threads::Threads;
use super::tile::Column;
use super::walk::Walker;
use crate::backend::{BackendError, FailedCheck, Interrupt, Outcome};
use crate::ir::{Number, Value};
use std::ops::Range;

/// Everything that a run works on.
pub struct Machine<'a> {
    pub threads: &'a Threads,
    pub planes: &'a mut [Words],
    pub spares: &'a mut Spares,
    pub workspace: &'a mut Workspace,
    pub interrupt: &'a Interrupt<'a>,
    pub step: u32,
    /// The sweeps that have been reached and not yet run.
    pub waiting: Vec<Waiting<'a>>,
}

/// The working memory of one routine.
pub struct Workspace {
    /// Runs single code, and its share of each pass.
    pub walker: Walker,
    /// For the other threads, made when a pass first needs them.
    pub helpers: Vec<Walker>,
    pub passes: Vec<PassState>,
    pub values: usize,
}

impl Workspace {
    pub fn new(program: &Program, isa: Isa, generator: Option<Generator>) -> Workspace {
        let mut walker = Walker::new(isa, generator, program.values);
        program.constants.iter().for_each(|&(value, word)| walker[value] = Column::word(word));
        let passes = std::iter::repeat_with(PassState::default).take(program.passes).collect();
        Workspace { walker, helpers: Vec::new(), passes, values: program.values }
    }
}

/// Why a step ended early.
pub enum Halt {
    Stopped,
    Interrupted,
    Failed(Box<FailedCheck>),
    Error(Box<BackendError>),
}

impl From<BackendError> for Halt {
    fn from(error: BackendError) -> Halt {
        Halt::Error(Box::new(error))
    }
}

impl<'a> Machine<'a> {
    /// Runs `steps` on this thread until one of them needs the pool, and the rest from inside it.
    pub fn run(&mut self, program: &'a Program, mut steps: Range<u32>) -> Result<Outcome, BackendError> {
        let threads = self.threads;
        threads.take_used();
        match self.run_while(program, &mut steps, || !threads.take_used())? {
            Outcome::Finished if !steps.is_empty() => threads.enter(|| self.run_while(program, &mut steps, || true))?,
            outcome => Ok(outcome),
        }
    }

    fn run_while(
        &mut self,
        program: &'a Program,
        steps: &mut Range<u32>,
        goes_on: impl Fn() -> bool,
    ) -> Result<Outcome, BackendError> {
        let mut pace = Pace::default();
        while goes_on() && steps.start < steps.end {
            let is_interrupted = self.interrupt.is_requested();
            match self.batch(program.source.as_deref(), steps.start, [steps.end - steps.start; 2], &mut pace) {
                Batch::Done(count, _) => steps.start += count,
                Batch::Walk(count, trial) => {
                    for _ in 0..count {
                        (self.step, steps.start) = (steps.start, steps.start + 1);
                        let walked = self.walk_step(program, is_interrupted || steps.start == steps.end);
                        // A sweep that was waiting came first, so its fault does too.
                        if let Err(halt) = walked.or_else(|halt| self.run_waiting().and(Err(halt))) {
                            return self.outcome(halt);
                        }
                    }
                    trial.into_iter().for_each(|trial| trial.conclude(&[], self.planes));
                }
            }
            let is_whole =
                is_interrupted || program.needed_in_every_step == program.body.len() && self.waiting.is_empty();
            if is_whole && self.interrupt.is_requested() && steps.start < steps.end {
                return Ok(Outcome::Interrupted { step: steps.start, is_midway: false });
            }
        }
        Ok(Outcome::Finished)
    }

    /// Only the last step of a run leaves the state complete.
    fn walk_step(&mut self, program: &'a Program, is_last: bool) -> Result<(), Halt> {
        program.steps.iter().for_each(|&value| self.workspace.walker[value] = Column::word(self.step));
        if !is_last {
            return self.block(&program.body[..program.needed_in_every_step]);
        }
        self.block(&program.body)?;
        self.run_waiting()
    }

    fn outcome(&self, halt: Halt) -> Result<Outcome, BackendError> {
        let step = self.step;
        Ok(match halt {
            Halt::Interrupted => Outcome::Interrupted { step, is_midway: true },
            Halt::Stopped => Outcome::Stopped { step },
            Halt::Failed(check) => Outcome::Faulted { step, check: Some(*check) },
            Halt::Error(error) => return Err(*error),
        })
    }

    fn word(&self, value: Value) -> u32 {
        self.workspace.walker.word(value)
    }

    fn block(&mut self, block: &'a [Single]) -> Result<(), Halt> {
        for single in block {
            match single {
                Single::Scan { .. }
                | Single::RunningSum { .. }
                | Single::Order { .. }
                | Single::Loop(SingleLoop { source: Some(_), .. }) => self.run_waiting()?,
                Single::Nodes(nodes) => self.settle_for(nodes)?,
                Single::Store { plane, .. } => self.settle(*plane)?,
                Single::StoreIndexed { planes, .. } => planes.iter().try_for_each(|&plane| self.settle(plane))?,
                _ => {}
            }
            match single {
                Single::Nodes(nodes) => {
                    self.workspace.walker.block(nodes, &Planes::whole(self.planes)).map_err(Halt::Failed)?
                }
                Single::Store { plane, row, value } => self.store(*plane, *row, *value),
                Single::StoreIndexed { planes, index, row, value } => {
                    if let Some(&plane) = planes.get(self.word(*index) as usize) {
                        self.store(plane, *row, *value);
                    }
                }
                Single::Stop { condition } if self.word(*condition) != 0 => return Err(Halt::Stopped),
                Single::When { condition, body } if self.word(*condition) != 0 => self.block(body)?,
                Single::Stop { .. } | Single::When { .. } => {}
                Single::Loop(repeat) => self.repeat(repeat)?,
                Single::Pass(_) if self.interrupt.is_overdue() => return Err(Halt::Interrupted),
                Single::Pass(pass) => self.pass_or_wait(pass)?,
                Single::Scan { rows, input, low, high } => self.scan(self.word(*rows) as usize, *input, *low, *high)?,
                Single::RunningSum { number, rows, terms, sums } => {
                    self.running_sum(*number, self.word(*rows) as usize, terms, sums)?
                }
                Single::Order { rows, keys, order } => self.order(self.word(*rows) as usize, keys, *order)?,
            }
        }
        Ok(())
    }

    fn store(&mut self, plane: usize, row: Value, value: Value) {
        let (row, value) = (self.word(row), self.word(value));
        if let Some(word) = self.planes[plane].get_mut(row as usize) {
            *word = value;
        }
    }

    fn repeat(&mut self, node: &'a SingleLoop) -> Result<(), Halt> {
        let mut words: Results = node.carried.iter().map(|word| self.word(word.first)).collect();
        let (mut pace, mut turns) = (Pace::default(), 0u32);
        loop {
            self.hand_on(node, &words);
            // A loop is taken to last as long again as it has so far.
            let count;
            (count, words) = match self.batch(node.source.as_deref(), 0, [u32::MAX, turns], &mut pace) {
                Batch::Done(count, results) => (count, results),
                Batch::Walk(count, trial) => {
                    let results = self.walk_turns(node, count)?;
                    trial.into_iter().for_each(|trial| trial.conclude(&results, self.planes));
                    (count, results)
                }
            };
            if words.pop() == Some(0) {
                node.carried
                    .iter()
                    .zip(words)
                    .for_each(|(word, last)| self.workspace.walker[word.out] = Column::word(last));
                return Ok(());
            }
            if self.interrupt.is_overdue() {
                return Err(Halt::Interrupted);
            }
            turns = turns.saturating_add(count);
        }
    }

    fn hand_on(&mut self, node: &SingleLoop, words: &[u32]) {
        node.carried
            .iter()
            .zip(words)
            .for_each(|(word, &next)| self.workspace.walker[word.current] = Column::word(next));
    }

    /// Walks at most `turns` turns. Gives the words that the last hands on, and then whether the loop goes on.
    fn walk_turns(&mut self, node: &'a SingleLoop, mut turns: u32) -> Result<Results, Halt> {
        loop {
            self.block(&node.body)?;
            let goes_on = self.word(node.again) != 0;
            let results: Results =
                node.carried.iter().map(|word| self.word(word.next)).chain([goes_on.into()]).collect();
            turns -= 1;
            if turns == 0 || !goes_on {
                return Ok(results);
            }
            self.hand_on(node, &results);
        }
    }

    fn scan(&mut self, rows: usize, input: usize, low: usize, high: Option<usize>) -> Result<(), BackendError> {
        let mut high_words = high.map(|high| std::mem::take(&mut self.planes[high]));
        let [input, low] = self.planes.get_disjoint_mut([input, low]).expect("a scan's planes are distinct");
        let high_rows = high_words.as_mut().map(|words| &mut words[..rows]);
        let done = combine::scan(self.threads, &input[..rows], &mut low[..rows], high_rows);
        if let Some((high, words)) = high.zip(high_words) {
            self.planes[high] = words;
        }
        done
    }

    fn running_sum(
        &mut self,
        number: Number,
        rows: usize,
        terms: &[usize],
        sums: &[usize],
    ) -> Result<(), BackendError> {
        let mut taken: Vec<Words> = sums.iter().map(|&plane| std::mem::take(&mut self.planes[plane])).collect();
        let terms: Vec<_> = terms.iter().map(|&plane| &self.planes[plane][..rows]).collect();
        let results = taken.iter_mut().map(|words| &mut words[..rows]).collect();
        let done = combine::running_sum(self.threads, self.workspace.walker.frame.isa, number, &terms, results);
        sums.iter().zip(taken).for_each(|(&plane, words)| self.planes[plane] = words);
        done
    }

    fn order(&mut self, rows: usize, keys: &[usize], order: usize) -> Result<(), BackendError> {
        let length = self.planes[order].len();
        let mut spares = [self.spares.take(length)?, self.spares.take(length)?];
        let mut key_words: Vec<Words> = keys.iter().map(|&key| std::mem::take(&mut self.planes[key])).collect();
        let done = combine::order(self.threads, rows, &mut key_words, &mut self.planes[order], &mut spares);
        keys.iter().zip(key_words).for_each(|(&key, words)| self.planes[key] = words);
        spares.into_iter().for_each(|spare| self.spares.give(spare));
        done
    }
}
