//! A program whose sizes and initial state are fixed, ready for any backend.

use super::inputs::{Feed, Inputs, Origins, Resumed};
use super::{Assignment, Canceller, Program, Query, Setup};
use crate::backend::{Backend, Part};
use crate::check::Checked;
use crate::check::program::{self as tree, Access, Expr};
use crate::error::{Error, Report};
use crate::float_mode::with_standard_floats;
use crate::ir::layout::Layout;
use crate::ir::lower::tools::{PausePlanes, Ring, Tools, Trap};
use crate::ir::lower::{Job, Lowered, Lowering};
use crate::source::{Diagnostic, Sources, printable};
use crate::stack::with_deep_stack;
use std::path::PathBuf;
use std::sync::Arc;

/// A loaded program: everything about a simulation that needs no backend.
#[derive(Clone)]
pub struct Model {
    pub(super) program: Program,
    /// The program's texts, and those of the host's that are part of a step or of loading.
    pub(crate) sources: Sources,
    pub(crate) checked: Arc<Checked>,
    pub(crate) layout: Layout,
    /// The state planes that do not start as their default throughout, each with its first words.
    pub(super) listed: Vec<(u32, Vec<u32>)>,
    /// What files write over that.
    pub(super) feeds: Vec<Feed>,
    /// The tables whose first rows came from a file.
    pub(crate) loaded: Vec<tree::TableId>,
    pub(crate) seed: u64,
    pub(crate) resumed: Option<Resumed>,
    /// Where the `host` values came from, for a checkpoint to keep.
    pub(crate) origins: Origins,
    pub(crate) notes: Vec<String>,
    /// The host's settings. Loading takes out those of records, and the rest run before `init`.
    pub(super) settings: Vec<Assignment>,
    pub(crate) pause: PausePlanes,
    pub(crate) trap: Option<Trap>,
    pub(super) rings: Vec<Ring>,
    pub(crate) assertions: Vec<Expr>,
    pub(super) until: Option<Expr>,
    /// The handles that the assertions, `until` and the rings were made from, in that order.
    pub(super) step_queries: Vec<Query>,
    pub(super) max_turns: u32,
    pub(super) canceller: Canceller,
    input_files: Vec<PathBuf>,
}

/// What [`Model::emit`] prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// The planned IR, which both backends run.
    Ir,
    /// The GPU's shaders.
    #[cfg(feature = "gpu")]
    Wgsl,
}

impl Model {
    /// A model with the host's texts checked, and nothing laid out yet.
    pub(crate) fn blank(program: &Program, setup: &Setup) -> Result<Self, Error> {
        let mut layout = Layout::default();
        let pause = PausePlanes::new(&mut layout);
        layout.seed = layout.add_planes(2, 1);
        let mut model = Self {
            program: program.clone(),
            sources: program.0.sources.clone(),
            checked: program.0.checked.clone(),
            layout,
            listed: Vec::new(),
            feeds: Vec::new(),
            loaded: Vec::new(),
            seed: 0,
            resumed: None,
            origins: Origins::default(),
            notes: Vec::new(),
            settings: Vec::new(),
            pause,
            trap: setup.trap,
            rings: Vec::new(),
            assertions: Vec::new(),
            until: None,
            max_turns: setup.max_turns,
            step_queries: Vec::new(),
            canceller: setup.canceller.clone().unwrap_or_default(),
            input_files: program.0.files.clone(),
        };
        for setting in setup.all_assignments(program)? {
            program.check_owns(setting.0.program, "assignment")?;
            model.sources.include(&setting.0.sources);
            model.settings.push(setting);
        }
        for text in &setup.assertions {
            let condition = model.add_to_step(&program.condition("assertion", text)?);
            model.assertions.push(condition);
        }
        if let Some(text) = &setup.until {
            model.until = Some(model.add_to_step(&program.condition("until", text)?));
        }
        Ok(model)
    }

    /// The host's settings that have not been applied yet.
    pub(crate) fn setting_statements(&self) -> Vec<&tree::Statement> {
        self.settings.iter().map(Assignment::statement).collect()
    }

    /// Lays out a blank model, with the data that it starts from.
    pub(crate) fn with_inputs(mut self, setup: &Setup, inputs: Inputs) -> Result<Self, Error> {
        let Inputs { tables: given, resumed, notes } = inputs;
        (self.resumed, self.notes) = (resumed, notes);
        self.choose_seed(setup)?;
        self.notes.extend(missing_entries(self.tree()));
        self.input_files.extend(setup.loads.iter().map(|(_, path)| path).chain(&setup.resume).cloned());
        // Starting a thread with a deep stack takes longer than a whole later load, which has little left to lower.
        if self.program.0.formulas.is_empty() {
            with_deep_stack(|| self.lay_out(setup, given))??;
        } else {
            with_standard_floats(|| self.lay_out(setup, given))?;
        }
        Ok(self)
    }

    /// The program that it was made from.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// As [`Program::query`]. Messages call the text `name`.
    pub fn query(&self, name: &'static str, text: &str) -> Result<Query, Error> {
        self.program.named_query(name, text)
    }

    /// A handle on an expression whose spans are all in [`Model::sources`].
    pub(crate) fn query_of(&self, expr: Expr) -> Query {
        Query::new(self.program.0.fingerprint, expr, self.sources.clone())
    }

    /// Notes that every step evaluates a query, and gives its expression.
    pub(super) fn add_to_step(&mut self, query: &Query) -> Expr {
        self.sources.include(&query.details.sources);
        self.step_queries.push(query.clone());
        query.expr.clone()
    }

    /// The files that it was made from: the program's, and any that were loaded.
    pub fn input_files(&self) -> &[PathBuf] {
        &self.input_files
    }

    /// The step after which a run of it starts: 0, or that of its checkpoint.
    pub fn first_step(&self) -> u32 {
        self.resumed.as_ref().map_or(0, |resumed| resumed.step)
    }

    /// One of the [`Backlogs`](super::Backlogs) of the checkpoint that it resumes.
    pub fn backlog(&self, name: &str) -> Option<&[u8]> {
        self.resumed.as_ref()?.backlogs.get(name).map(Vec::as_slice)
    }

    /// Takes the remarks that a user should see and has not yet, such as that a file lacked a column.
    pub fn take_notes(&mut self) -> Vec<String> {
        self.notes.drain(..).map(|note| printable(&note)).collect()
    }

    /// Compiles `init` and a step, and reads its files, as a run would, so that all errors show.
    pub fn compile(&self) -> Result<(), Error> {
        with_standard_floats(|| self.feeds.iter().try_for_each(|feed| feed.source.pour(&mut |_, _, _| Ok(()))))?;
        [Job::Init, self.step_job()].into_iter().try_for_each(|job| self.lower(self.lowering(), job).map(drop))
    }

    /// The code of `init` and of a step, as text.
    pub fn emit(&self, listing: Listing) -> Result<String, Error> {
        let mut text = String::new();
        for (table, layout) in self.tree().tables.iter().zip(&self.layout.tables) {
            let columns = table.ty.leaves().into_iter().flat_map(|(path, scalar)| vec![path; scalar.words()]);
            let count = layout.count.map(|plane| (plane, " (rows)".to_owned()));
            for (plane, path) in layout.planes.clone().zip(columns).chain(count) {
                text += &format!("// state{plane}: {}{path}\n", table.name);
            }
        }
        for (name, job) in [("init", Job::Init), ("main", self.step_job())] {
            let routine = self.lower(self.lowering(), job)?.routine;
            text += &format!("\n// {name}\n");
            text += &match listing {
                Listing::Ir => with_standard_floats(|| routine.to_string()),
                #[cfg(feature = "gpu")]
                Listing::Wgsl => crate::gpu::emit(&routine, &self.layout.planes)?,
            };
        }
        Ok(text)
    }

    pub(crate) fn tree(&self) -> &tree::Program {
        self.checked.program()
    }

    pub(crate) fn step_job(&self) -> Job<'_> {
        Job::Step { assertions: &self.assertions, rings: &self.rings, until: self.until.as_ref() }
    }

    pub(crate) fn lowering(&self) -> Lowering<'_> {
        Lowering {
            program: self.tree(),
            layout: &self.layout,
            max_turns: self.max_turns,
            explain: false,
            tools: Tools { trap: self.trap, ..Tools::default() },
        }
    }

    pub(crate) fn lower(&self, lowering: Lowering, job: Job) -> Result<Lowered, Error> {
        with_deep_stack(|| lowering.lower(job))?.map_err(|diagnostic| self.error(diagnostic))
    }

    pub(crate) fn report(&self, diagnostic: Diagnostic) -> Report {
        Report::new(&self.sources, vec![diagnostic])
    }

    pub(crate) fn error(&self, diagnostic: Diagnostic) -> Error {
        Error::Program(self.report(diagnostic))
    }

    /// Checks a text from the host in the program's scope, and keeps it among the sources. Messages call it `name`.
    pub(crate) fn parse<T: Send>(
        &mut self,
        name: &str,
        text: &str,
        check: impl FnOnce(&Checked, &Sources, u32) -> Result<T, Vec<Diagnostic>> + Send,
    ) -> Result<T, Error> {
        let (checked, sources) = self.program.check(name, text, check)?;
        self.sources.include(&sources);
        Ok(checked)
    }

    /// The words of a row that an assignment writes.
    pub(super) fn words_written<'a>(&self, assignment: &'a Assignment) -> Result<&'a [usize], Error> {
        if let Some(words) = assignment.0.words.get() {
            return Ok(words);
        }
        let mut words: Vec<_> = (0..self.tree().tables[assignment.table()].ty.words()).collect();
        for access in &assignment.assign().path {
            words = match access {
                Access::Words(places) => places.iter().filter_map(|&place| words.get(place).copied()).collect(),
                Access::Element { index, length } => {
                    // An index that is out of range is reported when the assignment runs.
                    let (index, size) = (self.work_out_once(Job::Load(index))?[0] as usize, words.len() / length);
                    words.into_iter().skip(index * size).take(size).collect()
                }
            };
        }
        Ok(assignment.0.words.get_or_init(|| words))
    }

    /// What an assignment to a record writes to each of those words. It reads no state, so every run gets the same.
    pub(super) fn values_written<'a>(&self, assignment: &'a Assignment) -> Result<&'a [u32], Error> {
        if let Some(values) = assignment.0.values.get() {
            return Ok(values);
        }
        let record = self.work_out_once(Job::Set(assignment.table(), assignment.assign()))?;
        let values = self.words_written(assignment)?.iter().map(|word| record[*word]).collect();
        Ok(assignment.0.values.get_or_init(|| values))
    }

    /// How many words the state has.
    pub(crate) fn state_words(&self) -> usize {
        self.layout.planes.iter().map(|length| *length as usize).sum()
    }

    /// Gives a backend the state that comes before `init`. A new one, which is all zeros, needs less.
    pub(super) fn reset(&self, backend: &mut dyn Backend, is_new: bool) -> Result<(), Error> {
        for table in &self.layout.tables {
            let words = table.planes.clone().zip(table.default.iter().copied());
            for (plane, word) in words.chain(table.count.map(|plane| (plane, table.rows))) {
                if word != 0 || !is_new {
                    backend.fill(plane, word)?;
                }
            }
        }
        for (plane, word) in self.layout.seed.clone().zip([self.seed as u32, (self.seed >> 32) as u32]) {
            backend.fill(plane, word)?;
        }
        self.listed.iter().try_for_each(|(plane, words)| backend.write(*plane, 0, words))?;
        self.feeds.iter().try_for_each(|feed| feed.write(backend))
    }

    /// Every state plane, whole.
    pub(crate) fn all_parts(&self) -> Vec<Part> {
        (0..).zip(&self.layout.planes).map(|(plane, length)| Part { plane, rows: 0..*length }).collect()
    }
}

/// Notes on an `init` or a `main` that seems to have been meant, and is not there.
fn missing_entries(program: &tree::Program) -> Vec<String> {
    let misspelt = program.functions.iter().find(|function| function.name.eq_ignore_ascii_case("init"));
    let init = misspelt.filter(|_| program.init.is_none()).filter(|function| function.name != "init");
    let init = init.map(|function| format!("`{}` is not run at the start; name it `init` for that", function.name));
    let has_procedure = program.functions.iter().any(|function| function.result.is_none() && function.name != "init");
    let is_idle = program.main.is_none() && has_procedure && !program.tables.is_empty();
    let mut notes = Vec::from_iter(init);
    if is_idle {
        notes.push("there is no `void main()`, so a step does nothing".to_owned());
    }
    notes
}
