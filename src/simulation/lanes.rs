//! Many small runs on one backend, a run to a lane. [`crate::ir::lanes`] makes their code.
//!
//! This path only notices that a run has faulted. To learn why, make that run alone.

use super::routines::{Compiled, Routines};
use super::{Engine, Model, Query};
use crate::backend::{Backend, BackendError, Code, Outcome, Prepared};
use crate::error::Error;
use crate::interp::{Cpu, CpuOptions};
use crate::ir::lanes::{Cost, Lanes, Status};
use crate::stack::with_deep_stack;
use std::ops::Range;
use std::sync::Arc;

/// The routines of a model, rewritten for lanes.
pub(crate) struct LaneCode {
    lanes: Lanes,
    init: Code,
    step: Code,
    queries: Code,
    answers: Vec<Answer>,
    cost: Cost,
}

/// Where the value of a query is.
enum Answer {
    Known(Vec<u32>),
    /// The output that has the number of rows. Each word follows, with an output for each row of `capacity`.
    Outputs {
        count: usize,
        capacity: usize,
    },
}

/// Runs that have not started yet.
pub(crate) struct LaneGroup {
    code: Arc<LaneCode>,
    routines: Arc<Routines>,
    /// The first words of each state plane.
    planes: Vec<Vec<u32>>,
    runs: usize,
    has_init: bool,
}

/// Runs that are under way.
pub(crate) struct LaneRuns {
    code: Arc<LaneCode>,
    backend: Box<dyn Backend>,
    step: Prepared,
    queries: Prepared,
}

/// The values that the queries had in each lane.
pub(crate) struct LaneSample {
    code: Arc<LaneCode>,
    outputs: Vec<Vec<u32>>,
}

impl LaneGroup {
    /// An empty group with room for `capacity` runs like those of `model`, unless they do not fit in lanes.
    pub fn new(model: &Model, queries: &[Query], capacity: u32) -> Result<Option<Self>, Error> {
        let routines = Routines::of(model)?;
        let key = (queries.iter().map(|query| query.details.serial).collect(), capacity);
        let code = routines
            .lanes
            .get_or_make(key, || with_deep_stack(|| LaneCode::new(model, &routines, queries, capacity))?)?;
        let group = |code: Arc<LaneCode>| {
            let planes = vec![Vec::new(); code.lanes.planes.len()];
            Self { code, routines, planes, runs: 0, has_init: model.resumed.is_none() }
        };
        Ok(code.map(group))
    }

    pub fn cost(&self) -> Cost {
        self.code.cost
    }

    /// How many runs it has.
    pub fn runs(&self) -> usize {
        self.runs
    }

    /// How many words a [`LaneSample`] has.
    pub fn sample_words(&self) -> usize {
        self.code.queries.routine.outputs as usize * self.code.lanes.capacity as usize
    }

    /// Whether runs of `model` have the same code as the group's.
    pub fn suits(&self, model: &Model) -> Result<bool, Error> {
        Ok(Arc::ptr_eq(&self.routines, &Routines::of(model)?))
    }

    /// Adds a run of `model` for each seed. It adds none, and says so, if their code or their shared tables differ
    /// from those of the others.
    pub fn add(&mut self, model: &Model, seeds: &[u64]) -> Result<bool, Error> {
        if !self.suits(model)? {
            return Ok(false);
        }
        let mut cpu = Cpu::new(&model.layout.planes, &CpuOptions { threads: Some(1), ..CpuOptions::default() })?;
        model.reset(&mut cpu, true)?;
        for setting in &model.settings {
            let routine = cpu.prepare_shared(&self.routines.assignment(model, setting)?.code)?;
            if cpu.run(routine, model.first_step()..model.first_step() + 1)? != Outcome::Finished {
                return Ok(false);
            }
        }
        let (state, lanes) = (cpu.read(&model.all_parts())?, &self.code.lanes);
        let mut compared = state.iter().zip(&self.planes).zip(&lanes.own);
        if self.runs > 0 && compared.any(|((words, shared), own)| own.is_none() && **words != **shared) {
            return Ok(false);
        }
        let runs = self.runs + seeds.len();
        for ((plane, words), own) in (0..).zip(&state).zip(&lanes.own) {
            match own.clone() {
                None if self.runs == 0 => self.planes[plane as usize] = words.to_vec(),
                None => {}
                Some(rows) if model.layout.seed.contains(&plane) => {
                    let shift = 32 * (plane - model.layout.seed.start);
                    self.planes[rows.start as usize].extend(seeds.iter().map(|seed| (seed >> shift) as u32));
                }
                Some(rows) => rows.zip(&**words).for_each(|(row, word)| self.planes[row as usize].resize(runs, *word)),
            }
        }
        self.planes[lanes.steps as usize].resize(runs, model.first_step());
        self.planes[lanes.count as usize] = vec![runs as u32];
        self.runs = runs;
        Ok(true)
    }

    /// Runs `init` in each lane, on the engine's first backend.
    pub fn start(self, engine: &Engine) -> Result<LaneRuns, BackendError> {
        let (code, mut backend) = (self.code.clone(), engine.backends(&self.code.lanes.planes)?.swap_remove(0));
        let mut filled = (0..).zip(&self.planes).filter(|(_, words)| words.iter().any(|word| *word != 0));
        filled.try_for_each(|(plane, words)| backend.write(plane, 0, words))?;
        if self.has_init {
            let init = backend.prepare_shared(&code.init)?;
            run(backend.as_mut(), init, 0..1)?;
        }
        let (step, queries) = (backend.prepare_shared(&code.step)?, backend.prepare_shared(&code.queries)?);
        Ok(LaneRuns { code, backend, step, queries })
    }
}

impl LaneCode {
    fn new(model: &Model, routines: &Routines, queries: &[Query], capacity: u32) -> Result<Option<Arc<Self>>, Error> {
        let (init, step) = (routines.init(model)?, routines.step(model, false)?);
        let routines_of_queries = queries.iter().map(|query| routines.query(model, query));
        let Some(lanes) = Lanes::new(&model.layout.planes, &[&init.code.routine, &step.code.routine], capacity) else {
            return Ok(None);
        };
        let (queries, mut end) = (routines_of_queries.collect::<Result<Vec<_>, _>>()?, Lanes::FIRST_OUTPUTS);
        let answer = |query: &Arc<Compiled>| {
            let (count, lengths) = (end, &query.code.routine.scratch[..query.code.routine.outputs as usize]);
            end += lengths.iter().sum::<u32>() as usize;
            let outputs = Answer::Outputs { count, capacity: lengths.get(1).map_or(0, |length| *length as usize) };
            query.folded.clone().map_or(outputs, Answer::Known)
        };
        let answers = queries.iter().map(answer).collect();
        let rewrite = || {
            let queries =
                lanes.rewrite_queries(&queries.iter().map(|query| &query.code.routine).collect::<Vec<_>>())?;
            Some([lanes.rewrite(&init.code.routine)?, lanes.rewrite(&step.code.routine)?, queries].map(Code::new))
        };
        let alone = &step.code.routine;
        Ok(rewrite().map(|[init, step, queries]| {
            let cost = Cost::new(alone, &step.routine);
            Arc::new(Self { lanes, init, step, queries, answers, cost })
        }))
    }
}

impl LaneRuns {
    /// Takes some steps in each lane that is running. If none is left, gives the step in which the last one ended.
    pub fn step(&mut self, steps: Range<u32>) -> Result<Option<u32>, BackendError> {
        run(self.backend.as_mut(), self.step, steps)
    }

    /// Evaluates the queries in the lanes that have run step `step`.
    pub fn sample(&mut self, step: u32) -> Result<LaneSample, BackendError> {
        run(self.backend.as_mut(), self.queries, step..step + 1)?;
        Ok(LaneSample { code: self.code.clone(), outputs: self.backend.outputs(self.queries)? })
    }
}

fn run(backend: &mut dyn Backend, routine: Prepared, steps: Range<u32>) -> Result<Option<u32>, BackendError> {
    match backend.run(routine, steps)? {
        Outcome::Finished => Ok(None),
        Outcome::Stopped { step } => Ok(Some(step)),
        _ => Err(BackendError::Device(format!("{} reported a fault in code that has no checks", backend.describe()))),
    }
}

impl LaneSample {
    pub fn status(&self, lane: usize) -> Status {
        [Status::Running, Status::Stopped, Status::Failed][self.outputs[0][lane].min(2) as usize]
    }

    /// The last step that a lane had run.
    pub fn step(&self, lane: usize) -> u32 {
        self.outputs[1][lane]
    }

    /// How many rows a query has. A single value has one.
    pub fn rows(&self, query: usize, lane: usize) -> usize {
        match self.code.answers[query] {
            Answer::Known(_) => 1,
            Answer::Outputs { count, capacity } => capacity.min(self.outputs[count][lane] as usize),
        }
    }

    /// One word of one row of a query.
    pub fn word(&self, query: usize, word: usize, row: usize, lane: usize) -> u32 {
        match self.code.answers[query] {
            Answer::Known(ref words) => words[word],
            Answer::Outputs { count, capacity } => self.outputs[count + 1 + word * capacity + row][lane],
        }
    }
}
