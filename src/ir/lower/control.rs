//! Calls, statements and branches.

use super::Lowerer;
use super::arrays::find_long_variables;
use super::scope::{Binding, FLAGS, LOOPING, RESULT, RUNNING, Scope, assigned};
use super::tools::NoteKind;
use crate::check::program::{Callee, Expr, Function, FunctionId, LocalId, Statement, StatementKind};
use crate::ir::build::Emit;
use crate::ir::{Value, Values};
use crate::ops::Op;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

impl Lowerer<'_> {
    /// Lowers a function's or a procedure's body, and gives what it returns.
    pub(super) fn inline(&mut self, id: FunctionId, arguments: Vec<(LocalId, Binding)>) -> Option<Values> {
        self.inline_body(&self.settings.program.functions[id], Some(id), arguments)
    }

    /// As [`Self::inline`]. A function of the standard library has no `id`.
    pub(super) fn inline_body(
        &mut self,
        function: &Function,
        id: Option<FunctionId>,
        arguments: Vec<(LocalId, Binding)>,
    ) -> Option<Values> {
        let result_words = function.result.as_ref().map(|ty| ty.words());
        let mut in_memory = FxHashSet::default();
        find_long_variables(&function.body, &mut in_memory);
        let is_hoisted = !in_memory.is_empty() && self.can_hoist_call(&arguments);
        let scope = Scope { locals: arguments.into_iter().collect(), function: id, result_words, in_memory };
        let body = |lowerer: &mut Self| {
            let caller = std::mem::replace(&mut lowerer.scope, scope);
            lowerer.set_flags(&FLAGS, 1);
            lowerer.nested_at(None, |lowerer| lowerer.block(&function.body));
            std::mem::replace(&mut lowerer.scope, caller).save(&[RESULT]).pop().flatten()
        };
        match result_words {
            Some(words) if is_hoisted => Some(self.hoisted_call(words, body)),
            _ => body(self),
        }
    }

    /// Lowers a statement that is in no function.
    pub(super) fn execute(&mut self, statement: &Statement) {
        self.set_flags(&FLAGS, 1);
        self.statement(statement);
    }

    pub(super) fn flag(&self, flag: LocalId) -> Value {
        self.scope.single(flag)[0]
    }

    pub(super) fn set_flags(&mut self, flags: &[LocalId], word: u32) {
        let value = self.builder.constants(&[word]);
        flags.iter().for_each(|flag| self.scope.bind(*flag, Binding::Single(value.clone())));
    }

    /// The variables from outside, flags included, that these statements may assign, other than those in memory.
    pub(super) fn variables(&mut self, statements: &[Statement]) -> Vec<LocalId> {
        let mut visited = 1;
        let mut variables = assigned(statements, &mut visited);
        variables.retain(|local| !self.scope.in_memory.contains(local));
        self.builder.add_steps(visited);
        variables
    }

    pub(super) fn block(&mut self, statements: &[Statement]) {
        let may_leave = |statement: &Statement| assigned(std::slice::from_ref(statement), &mut 0).contains(&RUNNING);
        for run in statements.split_inclusive(may_leave) {
            let variables = self.variables(run);
            let flags: Vec<_> = FLAGS.into_iter().filter(|flag| variables.contains(flag)).collect();
            self.branch(self.flag(RUNNING), &variables, &mut |lowerer, running| {
                if running {
                    lowerer.set_flags(&flags, 1);
                    run.iter().for_each(|statement| lowerer.statement(statement));
                }
            });
        }
    }

    /// Lowers `arm` for each outcome of `condition`, and merges the `variables` that it may assign.
    pub(super) fn branch(&mut self, condition: Value, variables: &[LocalId], arm: &mut dyn FnMut(&mut Self, bool)) {
        if let Some(holds) = self.builder.truth(condition) {
            return arm(self, holds);
        }
        let before = self.scope.save(variables);
        self.when(condition, |lowerer| arm(lowerer, true));
        let then = self.scope.save(variables);
        self.scope.restore(variables, before);
        let opposite = self.builder.not(condition);
        self.when(opposite, |lowerer| arm(lowerer, false));
        let merge = |arms| match arms {
            (Some::<Values>(then), Some::<Values>(otherwise)) => {
                Some(self.builder.select(condition, &then, &otherwise))
            }
            (then, otherwise) => then.or(otherwise),
        };
        let merged = then.into_iter().zip(self.scope.save(variables)).map(merge).collect();
        self.scope.restore(variables, merged);
    }

    pub(super) fn statement(&mut self, statement: &Statement) {
        self.budget.visits += 1;
        self.within_limits(statement.span, |lowerer| {
            lowerer.pause_before(statement);
            lowerer.perform(statement);
        });
    }

    /// Lowers a statement at which the routine cannot pause.
    pub(super) fn perform(&mut self, statement: &Statement) {
        self.note_statement(statement);
        let gives =
            matches!(statement.kind, StatementKind::Define(..) | StatementKind::Assign(_) | StatementKind::Return(_));
        self.noted(
            statement.span,
            |lowerer| lowerer.act(statement),
            |_, ()| (NoteKind::Statement { gives }, Values::new()),
        );
    }

    fn act(&mut self, statement: &Statement) {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Define(local, value) => {
                let binding = match value.rows {
                    Some(_) => Binding::Column(self.column(value, !self.scope.is_function())),
                    None => {
                        let words = self.value(value);
                        self.single_binding(*local, words)
                    }
                };
                self.scope.bind(*local, binding);
            }
            StatementKind::Assign(assign) => self.assign(assign, span),
            StatementKind::If(arms, otherwise) => {
                let variables = self.variables(std::slice::from_ref(statement));
                self.arms(arms, otherwise, &variables)
            }
            StatementKind::For { counter, start, end, body } => {
                let bounds = [self.value(start)[0], self.value(end)[0]];
                self.around_loop(statement, |lowerer, variables| lowerer.count_up(*counter, bounds, body, variables));
            }
            StatementKind::While(condition, body) => {
                self.around_loop(statement, |lowerer, variables| lowerer.repeat_while(condition, body, variables));
            }
            StatementKind::Block(body) => self.block(body),
            StatementKind::Continue => self.set_flags(&[RUNNING], 0),
            StatementKind::Break => self.set_flags(&[RUNNING, LOOPING], 0),
            StatementKind::Return(value) => {
                let words = value.as_ref().map(|value| self.value(value)).unwrap_or_default();
                self.scope.bind(RESULT, Binding::Single(words));
                self.set_flags(&FLAGS, 0);
            }
            StatementKind::Call(call) => {
                let Callee::Own(procedure) = call.callee else { unreachable!("the library has no procedures") };
                self.call(procedure, call);
            }
            StatementKind::Insert { table, value, filter } => self.insert(*table, value, filter.as_ref(), span),
            StatementKind::Erase { table, filter } => self.erase(*table, filter.as_ref(), span),
            StatementKind::Sort { table, keys } => self.sort(*table, keys, span),
            StatementKind::Assert { condition, message, shown } => {
                self.assert(condition, message.as_deref(), shown.as_ref(), span)
            }
        }
    }

    /// Lowers an `if` and its `else if`s side by side, so that a long chain does not nest.
    fn arms(&mut self, arms: &[(Expr, Vec<Statement>)], otherwise: &[Statement], variables: &[LocalId]) {
        if let [(condition, then)] = arms {
            let condition = self.value(condition)[0];
            return self.branch(condition, variables, &mut |lowerer, holds| {
                lowerer.block(if holds { then } else { otherwise })
            });
        }
        let flags: Vec<_> = FLAGS.into_iter().filter(|flag| variables.contains(flag)).collect();
        let mut undecided = self.builder.constant(1);
        for (condition, body) in
            arms.iter().map(|(condition, body)| (Some(condition), &body[..])).chain([(None, otherwise)])
        {
            let taken = self.and_then(undecided, |lowerer| lowerer.kept(condition));
            let variables: BTreeSet<_> = self.variables(body).into_iter().chain(flags.iter().copied()).collect();
            self.branch(taken, &Vec::from_iter(variables), &mut |lowerer, taken| {
                if taken {
                    // An earlier arm may have cleared them, but not in the rows that take this one.
                    lowerer.set_flags(&flags, 1);
                    lowerer.block(body);
                }
            });
            undecided = self.builder.op(Op::Xor, [undecided, taken]);
        }
    }
}
