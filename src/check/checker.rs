//! The checker's state, and how it works out each declaration the first time that it is needed.
//!
//! Declarations come in any order, so one that is asked for while it is being worked out is part of a cycle.

use super::calls::{CheckedFunction, Signature};
use super::columns::Filter;
use super::draws::Draws;
use super::files::File;
use super::flow::Flow;
use super::host::Inspection;
use super::names::{Locals, Scope};
use super::program::{Constant, Function, Item, Program, Rows, Table, TableId, TableKind, Widget};
use super::state::{CheckedConstant, StateType};
use super::type_names::Structs;
use super::types::Type;
use crate::source::{Diagnostic, Span};
use crate::syntax::limits;
use crate::syntax::tree::{self, Name};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

#[derive(Clone, Default)]
pub(super) struct Checker {
    /// The names of each file. The program's own is first.
    pub scopes: Vec<Scope>,
    pub types: Vec<Entry<tree::Type, Type>>,
    pub constants: Vec<Entry<tree::Constant, CheckedConstant>>,
    /// What statements need to know of each table. Its initial values, in `tables`, may call functions that read it.
    pub state_types: Vec<Entry<tree::State, StateType>>,
    pub tables: Vec<Entry<tree::State, Arc<Table>>>,
    pub signatures: Vec<Entry<tree::Function, Arc<Signature>>>,
    pub functions: Vec<Entry<tree::Function, Arc<CheckedFunction>>>,
    /// Each `lusine.version` and each list of widgets, with its file.
    pub versions: Vec<(usize, Arc<tree::State>)>,
    pub panels: Vec<Arc<tree::State>>,
    pub structs: Structs,
    pub load_order: Vec<Item>,
    /// The tables that gain or lose rows.
    pub resized: FxHashSet<TableId>,
    pub uses_argmin: bool,
    /// Each text given to `fnv1a`, by its hash.
    pub hashes: FxHashMap<u32, (String, Span)>,
    pub body: Body,
    pub inspection: Option<Inspection>,
    /// Whether it is checking a `--set`.
    pub is_setting: bool,
    /// Whether it checks the standard library rather than a program.
    pub is_stdlib: bool,
    /// The standard library's checker, once the program has called into that.
    pub stdlib: Option<Box<Checker>>,
    /// The declarations being worked out, outermost first.
    working: Vec<Name>,
    depth: usize,
    errors: Vec<Diagnostic>,
}

/// What is known inside the declaration being checked.
#[derive(Clone, Default)]
pub(super) struct Body {
    pub file: usize,
    /// `None` outside a function or a procedure.
    pub signature: Option<Arc<Signature>>,
    pub locals: Locals,
    /// The `where`s around the expression being checked, outermost first.
    pub filters: Vec<Filter>,
    /// Pairs that must be one table, which only a caller can check, and where each is combined.
    pub shared: Vec<(Rows, Rows, Span)>,
    pub flow: Flow,
    pub draws: Draws,
    /// The argument of the latest `is_finite`.
    pub tested_for_finite: Span,
    /// Whether it draws from `random` or reads the seed, itself or through its calls.
    pub uses_seed: bool,
    /// The longest chain of calls that starts here.
    pub call_depth: usize,
}

/// A declaration, and how far the checker has got with it.
pub(super) struct Entry<Syntax, T> {
    pub file: usize,
    pub name: Name,
    pub syntax: Arc<Syntax>,
    progress: Progress<T>,
}

#[derive(Clone)]
enum Progress<T> {
    Waiting,
    /// With its place in [`Checker::working`].
    Working(usize),
    Failed,
    Done(T),
}

impl<Syntax, T> Entry<Syntax, T> {
    pub fn new(file: usize, name: &Name, syntax: &Arc<Syntax>) -> Self {
        Self { file, name: name.clone(), syntax: syntax.clone(), progress: Progress::Waiting }
    }

    /// Lets it be worked out again.
    pub fn reopen(&mut self) {
        self.progress = Progress::Waiting;
    }

    pub fn done(&self) -> Option<&T> {
        if let Progress::Done(value) = &self.progress { Some(value) } else { None }
    }
}

impl<Syntax, T: Clone> Clone for Entry<Syntax, T> {
    fn clone(&self) -> Self {
        Self { progress: self.progress.clone(), ..Self::new(self.file, &self.name, &self.syntax) }
    }
}

pub(super) type Outcome<T> = Result<T, Failure>;

/// Why something could not be checked.
pub(super) struct Failure(Option<Box<Diagnostic>>);

/// It depends on something whose error has been reported, so there is nothing more to say.
pub(super) const REPORTED: Failure = Failure(None);

pub(super) fn error(span: Span, message: impl Into<String>) -> Failure {
    Diagnostic::new(span, message).into()
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Some(Box::new(diagnostic)))
    }
}

impl Failure {
    pub fn hint(self, text: impl Into<String>) -> Self {
        Self(self.0.map(|diagnostic| Box::new(diagnostic.hint(text))))
    }

    pub fn maybe_hint(self, text: Option<impl Into<String>>) -> Self {
        text.into_iter().fold(self, Self::hint)
    }

    pub fn label(self, span: Span, text: impl Into<String>) -> Self {
        Self(self.0.map(|diagnostic| Box::new(diagnostic.label(span, text))))
    }
}

impl Checker {
    pub fn new(files: &[File]) -> Self {
        let mut checker = Self::default();
        checker.declare(files);
        checker
    }

    /// Checks every declaration, whether or not it is used.
    pub fn program(&mut self) -> Result<Program, Vec<Diagnostic>> {
        let outcome = self.assemble();
        self.finish(outcome)
    }

    fn assemble(&mut self) -> Outcome<Program> {
        // A program for another version would only give misleading errors.
        self.each(self.versions.clone(), |checker, (file, version)| checker.version(file, &version))?;
        let nowhere = Span::default();
        let types = self.each(0..self.types.len(), |checker, id| checker.declared_type(id, nowhere));
        let constants = self.each(0..self.constants.len(), |checker, id| checker.constant(id, nowhere));
        let tables = self.each(0..self.tables.len(), |checker, id| checker.table(id, nowhere));
        let functions = self.each(0..self.functions.len(), |checker, id| checker.function(id, nowhere));
        let widgets = self.each(self.panels.clone(), |checker, panel| checker.widgets(&panel));
        let entries = self.each(["init", "main"], Self::entry_point)?;
        types?;
        let functions = functions?;
        let mut tables: Vec<Table> = tables?.iter().map(|table| Table::clone(table)).collect();
        for &id in &self.resized {
            if let TableKind::Rows { resizes, .. } = &mut tables[id].kind {
                *resizes = true;
            }
        }
        let named = self.constants.iter().zip(constants?);
        Ok(Program {
            constants: named
                .map(|(entry, known)| Constant { name: entry.name.text.clone(), value: known.value })
                .collect(),
            tables,
            functions: functions.iter().map(|checked| Function::clone(&checked.function)).collect(),
            init: entries[0],
            main: entries[1],
            uses_argmin: self.uses_argmin,
            widgets: widgets?.into_iter().flatten().collect::<Vec<Widget>>(),
            uses_seed: entries.iter().flatten().any(|&id| functions[id].uses_seed),
            load_order: self.load_order.clone(),
        })
    }

    /// The result, or every error so far in the order of the text.
    pub fn finish<T>(&mut self, outcome: Outcome<T>) -> Result<T, Vec<Diagnostic>> {
        let outcome = self.report(outcome);
        self.errors.sort_by_key(|error| (error.span.source, error.span.start));
        outcome.ok().filter(|_| self.errors.is_empty()).ok_or_else(|| std::mem::take(&mut self.errors))
    }

    /// Records any error, so that checking can carry on.
    pub fn report<T>(&mut self, outcome: Outcome<T>) -> Outcome<T> {
        outcome.map_err(|failure| self.record(failure))
    }

    pub fn record(&mut self, Failure(diagnostic): Failure) -> Failure {
        let fresh = |diagnostic: &Diagnostic| self.errors.iter().all(|error| error.span != diagnostic.span);
        let diagnostic = diagnostic.filter(|diagnostic| self.errors.len() < limits::ERRORS && fresh(diagnostic));
        self.errors.extend(diagnostic.map(|diagnostic| *diagnostic));
        REPORTED
    }

    pub fn record_all(&mut self, errors: Vec<Diagnostic>) -> Failure {
        errors.into_iter().for_each(|error| drop(self.record(error.into())));
        REPORTED
    }

    /// Checks every item, even after one has failed.
    pub fn each<Input, T>(
        &mut self,
        items: impl IntoIterator<Item = Input>,
        mut check: impl FnMut(&mut Self, Input) -> Outcome<T>,
    ) -> Outcome<Vec<T>> {
        let mut all = Ok(Vec::new());
        for item in items {
            match (check(self, item), &mut all) {
                (Ok(value), Ok(values)) => values.push(value),
                (Ok(_), Err(_)) => {}
                (Err(failure), _) => all = Err(self.record(failure)),
            }
        }
        all
    }

    /// Goes one level further in. Every recursion of the checker passes through here, which bounds its stack.
    pub fn descend<T>(&mut self, span: Span, check: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.errors.len() >= limits::ERRORS {
            return Err(REPORTED);
        }
        if self.depth >= limits::DEPENDENCY_DEPTH {
            return Err(error(span, "too long a chain of declarations depends on this one")
                .hint("put each declaration before those that use it"));
        }
        self.depth += 1;
        let outcome = check(self);
        self.depth -= 1;
        outcome
    }

    /// The result of `work` on a declaration, which is done only once. `cycle` says what is wrong with one that
    /// needs itself at `used`.
    pub fn demand<Syntax, T: Clone>(
        &mut self,
        entries: fn(&mut Self) -> &mut Vec<Entry<Syntax, T>>,
        id: usize,
        (used, cycle): (Span, &str),
        work: impl FnOnce(&mut Self, &Syntax) -> Outcome<T>,
    ) -> Outcome<T> {
        let place = self.working.len();
        let entry = &mut entries(self)[id];
        match entry.progress {
            Progress::Done(ref value) => return Ok(value.clone()),
            Progress::Failed => return Err(REPORTED),
            Progress::Working(start) => return Err(self.cycle(start, used, cycle)),
            Progress::Waiting => entry.progress = Progress::Working(place),
        }
        let (file, name, syntax) = (entry.file, entry.name.clone(), entry.syntax.clone());
        let span = name.span;
        self.working.push(name);
        let outcome = self.in_file(file, |checker| checker.descend(span, |checker| work(checker, &syntax)));
        self.working.pop();
        entries(self)[id].progress = outcome.as_ref().map_or(Progress::Failed, |value| Progress::Done(value.clone()));
        self.report(outcome)
    }

    /// Checks something in a file's global scope.
    pub fn in_file<T>(&mut self, file: usize, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.body, Body { file, ..Body::default() });
        let result = check(self);
        self.body = outer;
        result
    }

    fn cycle(&self, start: usize, used: Span, problem: &str) -> Failure {
        let name = &self.working[start].text;
        let mut chain: Vec<&str> = self.working[start..].iter().map(|name| name.text.as_str()).collect();
        chain.dedup();
        let hint = (chain.len() > 1).then(|| format!("the cycle is {} -> {name}", chain.join(" -> ")));
        error(used, format!("`{name}` {problem}")).maybe_hint(hint)
    }
}
