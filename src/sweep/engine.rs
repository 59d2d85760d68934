//! A sweep that has been checked, and is ready to run.

use super::grid::Grid;
use super::results::{Batch, describe_run};
use super::schema::{Recorded, Schema};
use super::{Results, Seeds, Shard, Vary, schedule};
use crate::check::types::Scalar;
use crate::error::Error;
use crate::files::open_inputs;
use crate::float_mode::with_standard_floats;
use crate::simulation::{Assignment, CHUNK_WORDS, Canceller, Inputs, MAX_STEP, Model, Probe, Program, Setup, Variable};
use crate::source::printable;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;

const DEFAULT_STEPS: u32 = 100;
/// This many points are loaded before any run, so that a setting which the program refuses is found at once.
const POINTS_CHECKED: u64 = 256;
/// The most samples of a value that wait on the backend.
const MOST_SLOTS: usize = 1024;

/// What a sweep varies and records. The rest comes from a [`Setup`].
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Without them, each setting has one run, with the seed that it would have alone.
    pub seeds: Option<Seeds>,
    /// The runs are the product of these and the seeds. The first changes slowest, and the seed fastest.
    pub vary: Vec<Vary>,
    /// How many steps each run takes. The default is 100, or no limit if there is a [`Setup::until`].
    pub steps: Option<u32>,
    /// In place of `steps`, the last step, counted from the start and not from a checkpoint.
    pub to_step: Option<u32>,
    /// Expressions. Without any, each field of a record that is not `host` is recorded.
    pub record: Vec<String>,
    /// Records after each step whose number is a multiple of this, and not just after a run's last.
    pub every: Option<u32>,
}

/// Runs that are numbered from 0. Each has the bits of that run made alone, wherever and with whatever others it runs.
pub struct Sweep {
    pub(super) start: Start,
    pub(super) schema: Schema,
    pub(super) recorded: Vec<Recorded>,
    /// The step after which each run starts.
    pub(super) first_step: u32,
    /// See [`Sweep::runs_in_lanes`].
    pub(super) lane_runs: AtomicU64,
    columns: Vec<(String, Scalar)>,
    variables: Vec<Variable>,
    notes: Vec<String>,
    input_files: Vec<PathBuf>,
}

/// All that decides a sweep's table.
pub(super) struct Start {
    pub program: Program,
    /// It has a canceller and no seed.
    pub setup: Setup,
    /// What its files and arrays hold. They are opened once, for all the runs.
    pub inputs: Inputs,
    pub grid: Grid,
    pub record: Vec<String>,
    pub every: Option<u32>,
    pub last_step: u32,
}

/// The program, loaded with the settings of one point.
pub(super) struct Point {
    pub index: u64,
    /// Those of the varied settings.
    pub words: Vec<u32>,
    pub assignments: Vec<Assignment>,
    pub model: Model,
}

impl Sweep {
    /// Checks the plan and opens the set-up's data. It runs nothing.
    pub fn new(program: &Program, setup: &Setup, plan: &Plan) -> Result<Self, Error> {
        with_standard_floats(|| {
            let mut notes = Vec::new();
            let axes = plan.vary.iter().map(|vary| vary.axis(program, &mut notes)).collect::<Result<_, _>>()?;
            let mut grid = Grid::new(axes, (0..1).into())?;
            let (variables, mut setup) = (variables(program, &grid)?, setup.clone());
            check_not_set(&variables, &setup.all_assignments(program)?)?;
            let settings = [setup.all_assignments(program)?, assignments(&variables, &grid.words(0))].concat();
            let statements: Vec<_> = settings.iter().map(Assignment::statement).collect();
            let mut inputs = open_inputs(program.tree(), &setup, &statements)?;
            notes.append(&mut inputs.notes);
            grid = Grid::new(grid.axes, choose_seeds(program, &setup, plan, &inputs)?)?;
            let last_step = plan.last_step(&setup, inputs.resumed.as_ref().map_or(0, |resumed| resumed.step))?;
            (setup.seed, setup.data) = (None, Vec::new());
            let (program, record, every) = (program.clone(), plan.record.clone(), plan.every);
            let mut sweep = Self::assemble(Start { program, setup, inputs, grid, record, every, last_step })?;

            let points = sweep.start.grid.points();
            let mut first = sweep.point(0)?.model;
            for index in (1..points.min(POINTS_CHECKED)).chain((points > POINTS_CHECKED).then(|| points - 1)) {
                sweep.point(index)?;
            }
            first.check_loaded()?;
            let recorded_table = sweep.recorded.iter().find_map(|recorded| recorded.query.table_of_rows());
            if let Some(table) = recorded_table.filter(|table| first.layout.tables[*table].count.is_some()) {
                let kept = if sweep.schema.singles.is_empty() { "no rows" } else { "only a `row` of -1" };
                notes.push(format!("at a step when `{}` is empty, a run has {kept}", first.tree().tables[table].name));
            }
            if every.is_some_and(|every| last_step / every == sweep.first_step / every) {
                notes.push("the table has no rows, as no step of these runs is a multiple of --every".to_owned());
            }
            sweep.notes = notes.iter().map(|note| printable(note)).chain(first.take_notes()).collect();
            let files = plan.vary.iter().filter_map(|vary| if let Vary::File(path) = vary { Some(path) } else { None });
            sweep.input_files = first.input_files().iter().chain(files).cloned().collect();
            Ok(sweep)
        })
    }

    pub(super) fn assemble(mut start: Start) -> Result<Self, Error> {
        start.setup.canceller.get_or_insert_default();
        let variables = variables(&start.program, &start.grid)?;
        let (mut schema, recorded) = Schema::new(&start.program, &variables, &start.record)?;
        schema.seeds = start.grid.seeds.count();
        schema.runs = start.grid.points() * schema.seeds;
        schema.has_many_steps = start.every.is_some() || start.setup.until.is_some();
        let first_step = start.inputs.resumed.as_ref().map_or(0, |resumed| resumed.step);
        let (columns, notes, input_files) = (schema.columns(), Vec::new(), Vec::new());
        Ok(Self {
            start,
            schema,
            recorded,
            first_step,
            lane_runs: AtomicU64::new(0),
            columns,
            variables,
            notes,
            input_files,
        })
    }

    /// How many runs it has.
    pub fn runs(&self) -> u64 {
        self.schema.runs
    }

    /// The name and the type of each column of its table.
    pub fn columns(&self) -> &[(String, Scalar)] {
        &self.columns
    }

    /// Takes the remarks that a user should see and has not yet, such as that a file lacked a column.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    /// The files that it was made from.
    pub fn input_files(&self) -> &[PathBuf] {
        &self.input_files
    }

    /// What stops its runs: [`Setup::canceller`], or else one of its own.
    pub fn canceller(&self) -> Canceller {
        self.start.setup.canceller.clone().unwrap_or_default()
    }

    /// Splits the runs among some workers, with several ranges for each, so that none is left waiting for long.
    pub fn batches(&self, workers: usize) -> Vec<Range<u64>> {
        const EACH: u64 = 8;
        let count = (workers.clamp(1, 1 << 20) as u64 * EACH).min(self.runs()) as u32;
        (0..count).map(|index| Shard { index, count }.runs(self.runs())).collect()
    }

    /// Makes some of the runs. One that faults is listed in [`Results::faults`], and does not stop the rest.
    ///
    /// `progress` is told how many runs are done, about ten times a second, on the thread that called.
    pub fn run(&self, runs: Range<u64>, mut progress: impl FnMut(u64)) -> Result<Results, Error> {
        let mut all = Batch::new(&self.schema, runs.start);
        let add = &mut |batch| {
            all.append(batch);
            Ok(())
        };
        schedule::run(self, runs, add, &mut progress)?;
        Ok(Results::new(&self.schema, all))
    }

    /// Loads the program with the settings of a point.
    pub(super) fn point(&self, index: u64) -> Result<Point, Error> {
        let Start { program, setup, inputs, grid, .. } = &self.start;
        let words = grid.words(index);
        let assignments = assignments(&self.variables, &words);
        let mut setup = setup.clone();
        setup.assignments.extend(assignments.iter().cloned());
        match Model::blank(program, &setup).and_then(|model| model.with_inputs(&setup, inputs.clone())) {
            Ok(model) => Ok(Point { index, words, assignments, model }),
            Err(error) if assignments.is_empty() => Err(error),
            Err(error) => Err(blame(error, &describe_run(index * self.schema.seeds, &texts(&assignments), None))),
        }
    }

    /// Makes a model sample the recorded values as it steps, if they are wanted at several steps and are all single.
    /// Also says how many steps may pass before the samples are read.
    pub(super) fn add_probes(&self, model: &mut Model) -> Option<(Vec<Probe>, u32)> {
        let every = self.start.every.filter(|_| !self.schema.has_row)?;
        let slots = (CHUNK_WORDS / self.schema.planes()).clamp(1, MOST_SLOTS) as u32;
        let probes = self.recorded.iter().map(|recorded| model.probe(&recorded.query, every, slots));
        Some((probes.collect::<Option<_>>()?, every.saturating_mul(slots)))
    }
}

impl Plan {
    fn last_step(&self, setup: &Setup, first: u32) -> Result<u32, Error> {
        let last = match (self.steps, self.to_step) {
            _ if self.every == Some(0) => return Err(Error::Input("`every` must be at least 1 step".to_owned())),
            (Some(_), Some(_)) => return Err(Error::Input("give `steps` or `to_step`, not both".to_owned())),
            (None, Some(last)) => last.max(first),
            (None, None) if setup.until.is_some() => MAX_STEP,
            (steps, None) => first.saturating_add(steps.unwrap_or(DEFAULT_STEPS)),
        };
        if last > MAX_STEP { Err(Error::Input(format!("a run has at most {MAX_STEP} steps"))) } else { Ok(last) }
    }
}

fn choose_seeds(program: &Program, setup: &Setup, plan: &Plan, inputs: &Inputs) -> Result<Seeds, Error> {
    let seeds = match (&plan.seeds, setup.seed) {
        (Some(_), Some(_)) => return Err(Error::Input("give one seed or several, not both".to_owned())),
        (Some(seeds), None) => seeds.clone(),
        (None, Some(seed)) => Seeds::from_iter([seed]),
        (None, None) => return Ok(Seeds::from_iter([inputs.resumed.as_ref().and_then(|it| it.seed).unwrap_or(0)])),
    };
    if !program.tree().uses_seed {
        return Err(Error::Input(
            "seeds would change nothing, since this program uses neither `random` nor `lusine.seed()`; \
             if it has a `host` seed of its own, vary that, as in --vary settings.seed=0:199:1"
                .to_owned(),
        ));
    }
    seeds.check().map(|()| seeds)
}

/// Refuses a setting that a varied one would overwrite.
fn check_not_set(variables: &[Variable], settings: &[Assignment]) -> Result<(), Error> {
    for name in settings.iter().filter_map(|setting| Some(setting.text().split_once('=')?.0.trim())) {
        let covers = |variable: &Variable| {
            name.strip_prefix(&variable.name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        if variables.iter().any(covers) {
            return Err(Error::Input(format!("`{name}` is both set and varied; leave one out")));
        }
    }
    Ok(())
}

fn variables(program: &Program, grid: &Grid) -> Result<Vec<Variable>, Error> {
    grid.axes.iter().flat_map(|axis| &axis.names).map(|name| Variable::new(program, name)).collect()
}

fn assignments(variables: &[Variable], mut words: &[u32]) -> Vec<Assignment> {
    let assign =
        |variable: &Variable| variable.to(words.split_off(..variable.ty().words()).expect("each has its words"));
    variables.iter().map(assign).collect()
}

pub(super) fn texts(assignments: &[Assignment]) -> Vec<String> {
    assignments.iter().map(|assignment| assignment.text().to_owned()).collect()
}

/// Adds to an error which run met it.
pub(super) fn blame(mut error: Error, run: &str) -> Error {
    match &mut error {
        Error::Program(report) | Error::Difference(report) => {
            report.diagnostics.iter_mut().take(1).for_each(|first| first.hints.push(format!("this is in {run}")));
        }
        Error::Input(message) | Error::Data { message, .. } => *message += &format!(" (in {run})"),
        _ => {}
    }
    error
}
