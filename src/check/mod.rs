//! Names, types, and which table each column belongs to.

mod advice;
mod assign;
mod calls;
mod checker;
mod columns;
mod construct;
mod draws;
mod expression;
mod files;
mod flow;
mod fold;
mod host;
mod library;
mod literal;
mod loading;
mod names;
mod operators;
mod printed;
pub mod program;
mod random;
mod state;
mod statement;
mod statistics;
mod stdlib;
mod synthetic;
mod tree_size;
mod type_names;
pub mod types;
pub(crate) mod usage;
mod widgets;

pub(crate) use advice::counted;

pub use files::{Imports, read_source};
pub(crate) use loading::is_host;

use crate::source::{Diagnostic, Sources, Span};
use crate::syntax::{parse_expression, parse_setting, parse_statement};
use checker::{Checker, Outcome};
use program::{Assign, Expr, FunctionId, Program, Statement, StatementKind};
use std::path::Path;
use std::sync::Arc;
use types::Type;

/// A program that breaks no rule, with its names kept so that the host's expressions can be checked against it.
#[derive(Clone)]
pub struct Checked {
    program: Arc<Program>,
    checker: Arc<Checker>,
}

impl Checked {
    /// Checks the text `root`, which was read from `path`, and adds the files that it imports to `sources`.
    /// Without a path, imports are relative to the working directory.
    pub fn new(sources: &mut Sources, root: u32, path: Option<&Path>) -> Result<Checked, Vec<Diagnostic>> {
        Self::with_imports(sources, root, path, &mut Imports::default())
    }

    /// As [`Checked::new`]. A file is read only if `imports` lacks it, and is then added there.
    pub fn with_imports(
        sources: &mut Sources,
        root: u32,
        path: Option<&Path>,
        imports: &mut Imports,
    ) -> Result<Checked, Vec<Diagnostic>> {
        let mut checker = Checker::new(&files::load(sources, root, path, imports)?);
        let program = checker.program()?;
        Ok(Checked { program: Arc::new(program), checker: Arc::new(checker) })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// A whole text as one expression in the program's global scope. It may be a column.
    pub fn expression(&self, sources: &Sources, source: u32) -> Result<Expr, Vec<Diagnostic>> {
        let syntax = parse_expression(sources, source)?;
        self.in_scope(|checker| checker.expression(&syntax, None))
    }

    /// As [`Checked::expression`], among the locals that a procedure has before one of its statements.
    pub fn expression_within(
        &self,
        sources: &Sources,
        source: u32,
        procedure: FunctionId,
        before: Span,
    ) -> Result<Expr, Vec<Diagnostic>> {
        let syntax = parse_expression(sources, source)?;
        self.in_scope(|checker| checker.expression_within(procedure, before, syntax))
    }

    /// Every text that the program gives to `fnv1a`, with its hash.
    pub fn hashed_texts(&self) -> impl Iterator<Item = (u32, &str)> {
        self.checker.hashes.iter().map(|(hash, (text, _))| (*hash, text.as_str()))
    }

    /// As [`Checked::expression`], for a `bool`.
    pub fn condition(&self, sources: &Sources, source: u32) -> Result<Expr, Vec<Diagnostic>> {
        let syntax = parse_expression(sources, source)?;
        self.in_scope(|checker| checker.typed(&syntax, &Type::BOOL))
    }

    /// Text such as `settings.seed=7`: the target is `host` state, and the value reads no state.
    pub fn setting(&self, sources: &Sources, source: u32) -> Result<Assign, Vec<Diagnostic>> {
        let assign =
            parse_setting(sources, source).and_then(|syntax| self.in_scope(|checker| checker.setting(&syntax)));
        assign
            .map_err(|errors| errors.into_iter().map(|error| error.hint(host::settings_hint(&self.program))).collect())
    }

    /// One assignment, with or without its semicolon, that may write any state, `host` or not.
    pub fn statement(&self, sources: &Sources, source: u32) -> Result<Statement, Vec<Diagnostic>> {
        let syntax = parse_statement(sources, source)?;
        let assign = self.in_scope(|checker| checker.host_assignment(&syntax))?;
        Ok(Statement { kind: StatementKind::Assign(assign), span: syntax.span })
    }

    fn in_scope<T>(&self, check: impl FnOnce(&mut Checker) -> Outcome<T>) -> Result<T, Vec<Diagnostic>> {
        let mut checker = Checker::clone(&self.checker);
        checker.body.draws.is_host = true;
        let outcome = check(&mut checker);
        checker.body.draws.number(false);
        checker.finish(outcome)
    }
}
