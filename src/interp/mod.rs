//! The CPU backend: a tree-walking interpreter whose every step handles a tile of rows.
//!
//! `compile` turns a routine into a tree of nodes, and notes where values die. `single` runs the outermost code, and
//! `pass` deals the tiles of each pass to threads. `walk` runs the nodes for one tile, on the columns and SIMD loops
//! of `tile`. Where nodes run often, `jit` generates a kernel that does their work. `combine` has everything that
//! joins rows: exact sums, scatters, scans and sorts.

mod batch;
mod code;
mod combine;
mod compile;
mod expand;
mod jit;
mod memory;
mod pass;
mod planes;
mod prefetch;
mod simd;
mod single;
mod sweeps;
#[cfg(test)]
mod tests;
mod threads;
mod tile;
mod walk;

pub use jit::{Jit, rejected_kernels};
pub use simd::SimdLevel;

use crate::backend::{Backend, BackendError, Code, Filler, Interrupt, Outcome, Part, Prepared};
use crate::float_mode::with_standard_floats;
use crate::ir::{Routine, Site};
use jit::Generator;
use memory::{Spares, Words};
use simd::Isa;
use single::Machine;
use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use threads::Threads;

/// Runs routines on this machine's cores.
pub struct Cpu {
    level: SimdLevel,
    isa: Isa,
    generator: Option<Generator>,
    threads: Threads,
    planes: Vec<Words>,
    spares: Spares,
    routines: Vec<Option<Box<Loaded>>>,
}

/// How to use the machine. Results do not depend on any of it.
#[derive(Clone, Debug, Default)]
pub struct CpuOptions {
    /// One for each core, if not given.
    pub threads: Option<usize>,
    /// The fastest available, if not given.
    pub simd: Option<SimdLevel>,
    /// When to generate machine code.
    pub jit: Jit,
    /// For tests: divides even small jobs among the threads, however quick they prove to be.
    #[doc(hidden)]
    pub always_share: bool,
}

/// Takes the operands of each observed check, a row at a time. If it breaks, the check fails.
pub type Observer = Box<dyn FnMut(Site, &[u32]) -> ControlFlow<()> + Send>;

/// A compiled routine, with all that it keeps from run to run.
struct Loaded {
    program: Arc<code::Program>,
    scratch: Vec<Words>,
    outputs: usize,
    workspace: single::Workspace,
}

impl Cpu {
    /// A backend whose state planes have these lengths.
    pub fn new(plane_lengths: &[u32], options: &CpuOptions) -> Result<Cpu, BackendError> {
        let fastest = || SimdLevel::ALL.into_iter().rfind(|level| Isa::new(*level).is_some());
        let level = options.simd.or_else(fastest).unwrap_or(SimdLevel::Baseline);
        let isa = Isa::new(level).ok_or_else(|| {
            let names: Vec<String> = SimdLevel::available().iter().map(SimdLevel::to_string).collect();
            BackendError::Limit(format!("this processor lacks {level}; it has {}", names.join(", ")))
        })?;
        Ok(Cpu {
            level,
            isa,
            generator: Generator::new(options.jit, level),
            threads: Threads::new(options.threads, options.always_share),
            planes: Words::all_zeroed(plane_lengths, "the program's state")?,
            spares: Spares::default(),
            routines: Vec::new(),
        })
    }

    /// Gives a routine an observer. It sees every row only on a backend of one thread.
    pub fn observe(&mut self, routine: Prepared, observer: Observer) {
        self.loaded(routine).workspace.walker.observer = Some(observer);
    }

    fn loaded(&mut self, routine: Prepared) -> &mut Loaded {
        self.routines[routine.0].as_mut().expect("the routine is not finished")
    }

    fn compile(&self, routine: &Routine) -> code::Program {
        with_standard_floats(|| compile::compile(&expand::expand(routine), self.planes.len()))
    }

    /// Makes the working memory for a routine that has been compiled to `program`.
    fn load(&mut self, routine: &Routine, program: Arc<code::Program>) -> Result<Prepared, BackendError> {
        let workspace = single::Workspace::new(&program, self.isa, self.generator);
        let scratch = Words::all_zeroed(&routine.scratch, "the working space beside the state")?;
        let place = self.routines.iter().position(Option::is_none).unwrap_or_else(|| {
            self.routines.push(None);
            self.routines.len() - 1
        });
        self.routines[place] =
            Some(Box::new(Loaded { program, scratch, outputs: routine.outputs as usize, workspace }));
        Ok(Prepared(place))
    }
}

impl Backend for Cpu {
    fn describe(&self) -> String {
        let threads = self.threads.count();
        format!("CPU, {threads} thread{}, {}", if threads == 1 { "" } else { "s" }, self.level)
    }

    fn fill(&mut self, plane: u32, word: u32) -> Result<(), BackendError> {
        self.planes[plane as usize].fill(word);
        Ok(())
    }

    fn write(&mut self, plane: u32, start: u32, words: &[u32]) -> Result<(), BackendError> {
        self.planes[plane as usize][start as usize..][..words.len()].copy_from_slice(words);
        Ok(())
    }

    fn write_with(&mut self, planes: &[u32], rows: Range<u32>, fill: &Filler) -> Result<(), BackendError> {
        let mut taken: Vec<_> = planes.iter().map(|plane| std::mem::take(&mut self.planes[*plane as usize])).collect();
        let rows = rows.start as usize..rows.end as usize;
        fill(&mut taken.iter_mut().map(|words| &mut words[rows.clone()]).collect::<Vec<_>>());
        planes.iter().zip(taken).for_each(|(plane, words)| self.planes[*plane as usize] = words);
        Ok(())
    }

    fn read(&mut self, parts: &[Part]) -> Result<Vec<Cow<'_, [u32]>>, BackendError> {
        let words = |part: &Part| &self.planes[part.plane as usize][part.rows.start as usize..part.rows.end as usize];
        Ok(parts.iter().map(|part| Cow::Borrowed(words(part))).collect())
    }

    fn prepare(&mut self, routine: &Routine) -> Result<Prepared, BackendError> {
        self.load(routine, Arc::new(self.compile(routine)))
    }

    fn prepare_shared(&mut self, code: &Code) -> Result<Prepared, BackendError> {
        self.load(&code.routine, code.compiled(|_| true, || Ok(self.compile(&code.routine)))?)
    }

    fn run(&mut self, routine: Prepared, steps: Range<u32>) -> Result<Outcome, BackendError> {
        self.run_until(routine, steps, &Interrupt::never())
    }

    fn run_until(
        &mut self,
        routine: Prepared,
        steps: Range<u32>,
        interrupt: &Interrupt,
    ) -> Result<Outcome, BackendError> {
        self.threads.forget_pool();
        let loaded = self.routines[routine.0].as_mut().expect("the routine is not finished");
        let state_planes = self.planes.len();
        self.planes.append(&mut loaded.scratch);
        let mut machine = Machine {
            threads: &self.threads,
            planes: &mut self.planes,
            spares: &mut self.spares,
            workspace: &mut loaded.workspace,
            interrupt,
            step: steps.start,
            waiting: Vec::new(),
        };
        let outcome = with_standard_floats(|| machine.run(&loaded.program, steps));
        drop(machine);
        loaded.scratch.extend(self.planes.drain(state_planes..));
        outcome
    }

    fn outputs(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError> {
        let loaded = self.loaded(routine);
        loaded.scratch[..loaded.outputs].iter().map(|plane| copy(plane)).collect()
    }

    fn finish(&mut self, routine: Prepared) -> Result<Vec<Vec<u32>>, BackendError> {
        let loaded = self.routines[routine.0].take().expect("the routine is not finished");
        // Each plane is freed as soon as it has been copied.
        loaded.scratch.into_iter().take(loaded.outputs).map(|plane| copy(&plane)).collect()
    }

    /// Few enough to stay in the fastest cache.
    fn transfer_words(&self) -> usize {
        1 << 12
    }
}

fn copy(plane: &[u32]) -> Result<Vec<u32>, BackendError> {
    let mut words = Vec::new();
    words.try_reserve_exact(plane.len()).map_err(|error| BackendError::Limit(error.to_string()))?;
    words.extend_from_slice(plane);
    Ok(words)
}
