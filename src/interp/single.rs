//! Runs a routine's outermost code, step after step.

use super::code::{Move, Program, Single};
use super::combine;
use super::memory::{Spares, Words};
use super::pass::PassState;
use super::planes::Planes;
use super::simd::Isa;
use super::threads::Threads;
use super::tile::Column;
use super::walk::Walker;
use crate::backend::{BackendError, FailedCheck, Interrupt, Outcome};
use crate::ir::{Carried, Value};
use std::ops::Range;

/// Everything that a run works on.
pub struct Machine<'a> {
    pub threads: &'a Threads,
    pub planes: &'a mut [Words],
    pub spares: &'a mut Spares,
    pub workspace: &'a mut Workspace,
    pub interrupt: &'a Interrupt<'a>,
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
    pub fn new(program: &Program, isa: Isa) -> Workspace {
        let mut walker = Walker::new(isa, program.values);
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

impl Machine<'_> {
    /// Runs `steps` on this thread until one of them needs the pool, and the rest from inside it.
    pub fn run(&mut self, program: &Program, mut steps: Range<u32>) -> Result<Outcome, BackendError> {
        let threads = self.threads;
        threads.take_used();
        match self.run_while(program, &mut steps, || !threads.take_used())? {
            Outcome::Finished if !steps.is_empty() => threads.enter(|| self.run_while(program, &mut steps, || true))?,
            outcome => Ok(outcome),
        }
    }

    fn run_while(
        &mut self,
        program: &Program,
        steps: &mut Range<u32>,
        goes_on: impl Fn() -> bool,
    ) -> Result<Outcome, BackendError> {
        while goes_on()
            && let Some(step) = steps.next()
        {
            program.steps.iter().for_each(|&value| self.workspace.walker[value] = Column::word(step));
            match self.block(&program.body) {
                Ok(()) if self.interrupt.is_requested() && steps.start < steps.end => {
                    return Ok(Outcome::Interrupted { step: steps.start, is_midway: false });
                }
                Ok(()) => {}
                Err(Halt::Interrupted) => return Ok(Outcome::Interrupted { step, is_midway: true }),
                Err(Halt::Stopped) => return Ok(Outcome::Stopped { step }),
                Err(Halt::Failed(check)) => return Ok(Outcome::Faulted { step, check: Some(*check) }),
                Err(Halt::Error(error)) => return Err(*error),
            }
        }
        Ok(Outcome::Finished)
    }

    fn word(&self, value: Value) -> u32 {
        self.workspace.walker.word(value)
    }

    fn block(&mut self, block: &[Single]) -> Result<(), Halt> {
        for single in block {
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
                Single::Loop { carried, handover, body, again } => self.repeat(carried, handover, body, *again)?,
                Single::Pass(_) if self.interrupt.is_overdue() => return Err(Halt::Interrupted),
                Single::Pass(pass) => self.pass(pass)?,
                Single::Scan { rows, input, low, high } => self.scan(self.word(*rows) as usize, *input, *low, *high)?,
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

    fn repeat(&mut self, carried: &[Carried], handover: &[Move], body: &[Single], again: Value) -> Result<(), Halt> {
        carried.iter().for_each(|word| self.workspace.walker[word.current] = Column::word(self.word(word.first)));
        self.block(body)?;
        while self.word(again) != 0 {
            if self.interrupt.is_overdue() {
                return Err(Halt::Interrupted);
            }
            self.workspace.walker.hand_on(handover, &[]);
            self.block(body)?;
        }
        carried.iter().for_each(|word| self.workspace.walker[word.out] = Column::word(self.word(word.next)));
        Ok(())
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
