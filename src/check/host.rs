//! Checks the assignments and expressions that come from the host rather than from the program.

use super::advice;
use super::assign::Writer;
use super::checker::{Checker, Outcome, REPORTED, error};
use super::loading::Reader;
use super::program::{Access, Assign, Expr, FunctionId, Program, Target};
use super::types::Type;
use crate::source::Span;
use crate::syntax::tree::{self, StatementKind};
use std::sync::Arc;

/// An expression to check among the locals that are in scope before a statement.
#[derive(Clone)]
pub(super) struct Inspection {
    before: Span,
    syntax: Arc<tree::Expr>,
    checked: Option<Expr>,
}

impl Checker {
    /// Checks a procedure again, and `syntax` on the way.
    pub(super) fn expression_within(
        &mut self,
        procedure: FunctionId,
        before: Span,
        syntax: tree::Expr,
    ) -> Outcome<Expr> {
        self.inspection = Some(Inspection { before, syntax: Arc::new(syntax), checked: None });
        self.functions[procedure].reopen();
        self.function(procedure, before)?;
        self.inspection.take().and_then(|inspection| inspection.checked).ok_or(REPORTED)
    }

    pub(super) fn inspect_before(&mut self, statement: Span) {
        if let Some(inspection) = self.inspection.take_if(|inspection| inspection.before == statement) {
            let checked = self.expression(&inspection.syntax, None);
            self.inspection = Some(Inspection { checked: self.report(checked).ok(), ..inspection });
        }
    }

    /// An assignment to any state.
    pub(super) fn host_assignment(&mut self, syntax: &tree::Statement) -> Outcome<Assign> {
        self.assignment_by(syntax, Writer::Debugger)
    }

    /// An assignment of a constant to `host` state.
    pub(super) fn setting(&mut self, syntax: &tree::Statement) -> Outcome<Assign> {
        self.is_setting = true;
        let assign = self.assignment_by(syntax, Writer::Setting)?;
        if assign.operator.is_some() {
            return Err(error(syntax.span, "a setting is given with a plain `=`"));
        }
        let row = if let Target::Row(_, index) = &assign.target { Some(index) } else { None };
        let indices = assign.path.iter().filter_map(Access::index);
        self.check_reads(indices.chain(row).chain(&assign.filter).chain([&assign.value]), Reader::Setting)?;
        Ok(assign)
    }

    fn assignment_by(&mut self, syntax: &tree::Statement, writer: Writer) -> Outcome<Assign> {
        match &syntax.kind {
            StatementKind::Assign { target, operator, value } => self.assignment(target, *operator, value, writer),
            _ => Err(error(syntax.span, "expected an assignment").hint("write `name.field=value`")),
        }
    }
}

/// Lists what the host may set.
pub(super) fn settings_hint(program: &Program) -> String {
    /// A longer list is no help, and nested structs could make it vast.
    const MOST: usize = 40;
    let mut names = Vec::new();
    let mut pending: Vec<_> =
        program.tables.iter().rev().map(|table| (table.name.clone(), &table.ty, table.host)).collect();
    while let Some((name, ty, host)) = pending.pop().filter(|_| names.len() < MOST) {
        match ty {
            Type::Struct(declared) => pending.extend(
                declared
                    .fields
                    .iter()
                    .rev()
                    .map(|field| (format!("{name}.{}", field.name), &field.ty, host || field.host)),
            ),
            _ if host => names.push(name),
            _ => {}
        }
    }
    match names.len() {
        0 => "this program has no `host` settings".to_owned(),
        MOST => format!("the host settings include {}", advice::listed(names.iter())),
        _ => format!("the host settings are {}", advice::listed(names.iter())),
    }
}
