//! Functions, procedures and their control flow.

use super::build::{binary, integer, with_number};
use super::expression::Slot;
use super::{Generator, Place, Role, Routine, Source, Whole};
use crate::tree::{Action, Expr, Function, Kind, Parameter, Rows, Statement, Takes};
use crate::value::{BOOL, INTEGER, Type};

/// The most turns of a loop that is meant to end.
const TURNS: usize = 5;

impl Generator {
    pub(super) fn declare_routines(&mut self) {
        for _ in 0..self.dice.below(4) {
            let result = if self.dice.chance(60) { Type::Scalar(self.scalars[0]) } else { self.any_type() };
            self.declare_function(Some(result));
        }
        if self.dice.chance(25) {
            self.declare_function(None);
        }
        self.routine = Routine::default();
        let risk = std::mem::take(&mut self.risk);
        let globals = self.scope.len();
        self.program.init = (0..self.program.tables.len()).flat_map(|table| self.fill(table)).collect();
        self.scope.truncate(globals);
        self.risk = risk;
        if self.dice.chance(3 * self.size) {
            let more = self.block(1, 1);
            self.program.init.extend(more);
        }
        self.routine = Routine::default();
        let length = self.size - self.dice.below(self.size - self.size / 4);
        self.program.main = self.block(length, (self.size / 2).min(2));
    }

    fn declare_function(&mut self, result: Option<Type>) {
        let globals = self.scope.len();
        self.routine = Routine { result: result.clone(), repeats: 1, ..Routine::default() };
        let mut parameters = if self.dice.chance(40) { self.whole_parameters() } else { vec![] };
        for _ in 0..1 + self.dice.below(2) {
            let ty = result.clone().filter(|_| self.dice.chance(40)).unwrap_or_else(|| self.any_type());
            let default = self.dice.chance(25).then(|| self.dice.value(&ty));
            let local = self.declare_local(&ty, None, Role::Fixed).0;
            parameters.push(Parameter { local, ty, takes: Takes::Single, default });
        }
        let body = match &result {
            Some(ty) => self.function_body(ty),
            None => self.block(2, 1),
        };
        self.scope.truncate(globals);
        self.summaries.push(self.routine.clone());
        self.program.functions.push(Function { parameters, result, body, draws: self.routine.draws });
    }

    fn whole_parameters(&mut self) -> Vec<Parameter> {
        let Rows::Table(table) = self.any_rows() else { unreachable!("the routine has no parameters yet") };
        let dimensions = self.sizes(Rows::Table(table)).len();
        let is_lattice = dimensions > 0 && self.dice.chance(60);
        let takes = if is_lattice { Takes::Lattice(dimensions) } else { Takes::Table };
        let rows = Rows::Parameter(self.last_id + 1);
        self.routine.whole = Some(Whole { rows, table, is_lattice });
        self.routine.keeps_rows = true;
        let row_type = self.program.tables[table].ty.clone();
        let mut options = row_type.parts();
        options.extend([row_type, self.numeric_type()]);
        let parameters = (0..1 + self.dice.below(2)).map(|_| {
            let ty = self.dice.pick(&options);
            Parameter { local: self.declare_local(&ty, Some(rows), Role::Fixed).0, ty, takes, default: None }
        });
        parameters.collect()
    }

    /// Statements that work on a `var`, which the result then depends on.
    fn function_body(&mut self, ty: &Type) -> Vec<Statement> {
        let first = self.whole_result(ty).unwrap_or_else(|| self.expr(ty, Slot::single(2)));
        let (local, variable) = self.declare_local(ty, None, Role::Assignable);
        let mut body = vec![self.simple(Action::Var(local), vec![first])];
        for _ in 0..self.dice.below(4) {
            body.extend(self.statement(2));
        }
        let result = match ty.component().is_some_and(|scalar| scalar.is_floating()) && self.dice.chance(50) {
            true => binary(variable, "+", self.expr(ty, Slot::single(1))),
            false => variable,
        };
        body.push(self.simple(Action::Return, vec![result]));
        body
    }

    /// A reduction, in a function that takes whole columns.
    fn whole_result(&mut self, ty: &Type) -> Option<Expr> {
        self.routine.whole?;
        if self.dice.chance(40) { self.limited_reduction(ty, Slot::single(2)) } else { self.reduction(ty, 2) }
    }

    /// Brings a new local into scope, and gives its id and its name.
    pub(super) fn declare_local(&mut self, ty: &Type, rows: Option<Rows>, role: Role) -> (usize, Expr) {
        let local = self.fresh_id();
        let expr = Expr::leaf(Kind::Local(local), ty.clone(), rows);
        self.scope.push(Source { expr: expr.clone(), role });
        (local, expr)
    }

    /// About `length` statements, in a scope of their own, with blocks `nesting` deep inside them.
    fn block(&mut self, length: usize, nesting: usize) -> Vec<Statement> {
        let outer = self.scope.len();
        let block = (0..length).flat_map(|_| self.statement(nesting)).collect();
        self.scope.truncate(outer);
        block
    }

    fn inner_block(&mut self, nesting: usize) -> Vec<Statement> {
        let length = 1 + self.dice.below(2);
        self.block(length, nesting.saturating_sub(1))
    }

    fn loop_body(&mut self, nesting: usize) -> Vec<Statement> {
        let mut body = self.inner_block(nesting);
        if let Some(exit) = self.dice.chance(35).then(|| self.exit()).flatten() {
            body.insert(self.dice.below(body.len() + 1), exit);
        }
        body
    }

    /// One statement, after any that it needs.
    fn statement(&mut self, nesting: usize) -> Vec<Statement> {
        let is_function = self.routine.result.is_some();
        let made = (0..8).find_map(|_| match self.dice.below(if is_function { 45 } else { 130 }) {
            0..8 if nesting > 0 => Some(vec![self.branch(nesting)]),
            8..14 if nesting > 0 => self.for_loop(nesting).map(|statement| vec![statement]),
            14..18 if nesting > 0 => self.while_loop(nesting),
            18..21 => self.exit().map(|statement| vec![statement]),
            21..26 if self.routine.in_loop => self.exit().map(|statement| vec![statement]),
            _ => self.plain_statement().map(|statement| vec![statement]),
        });
        made.unwrap_or_default()
    }

    pub(super) fn simple(&mut self, action: Action, operands: Vec<Expr>) -> Statement {
        Statement { id: self.fresh_id(), action, operands, filter: None, blocks: vec![] }
    }

    /// `statement`, under an `if` when there is a condition.
    pub(super) fn guarded(&mut self, condition: Option<Expr>, statement: Statement) -> Statement {
        match condition {
            Some(condition) => Statement { blocks: vec![vec![statement]], ..self.simple(Action::If, vec![condition]) },
            None => statement,
        }
    }

    fn branch(&mut self, nesting: usize) -> Statement {
        let mut statement = self.simple(Action::If, vec![]);
        if self.dice.chance(20) {
            statement.operands.push(self.seldom(None));
            statement.blocks.push(self.recklessly(|inner| inner.inner_block(nesting)));
            return statement;
        }
        for _ in 0..self.dice.pick(&[1, 1, 1, 2]) {
            statement.operands.push(self.expr(&BOOL, Slot::single(2)));
            statement.blocks.push(self.inner_block(nesting));
        }
        if self.dice.chance(45) {
            statement.blocks.push(self.inner_block(nesting));
        }
        statement
    }

    /// `break`, `continue` or `return`, under a condition.
    fn exit(&mut self) -> Option<Statement> {
        let condition = self.expr(&BOOL, Slot::single(1));
        let exit = match (self.dice.below(5), self.routine.result.clone()) {
            (0 | 1, _) if self.routine.in_loop => self.simple(Action::Break, vec![]),
            (2 | 3, _) if self.routine.in_loop => self.simple(Action::Continue, vec![]),
            (_, Some(ty)) => {
                let value = self.expr(&ty, Slot::single(1));
                self.simple(Action::Return, vec![value])
            }
            (4, None) => self.simple(Action::Return, vec![]),
            _ => return None,
        };
        Some(self.guarded(Some(condition), exit))
    }

    fn for_loop(&mut self, nesting: usize) -> Option<Statement> {
        // A loop with constant bounds may be unrolled unless it is long.
        let last = if self.dice.chance(15) { 18 } else { TURNS as i64 - 1 };
        let place = self.repeated(last as usize + 1)?;
        let mut bound = |low: i64, high: i64| match self.dice.chance(35) {
            true => with_number(self.expr(&INTEGER, Slot::single(1)), "%", high + 1),
            false => integer(self.dice.between(low, high)),
        };
        let bounds = vec![bound(-1, 1), bound((last - 2).max(1), last)];
        let outer = self.scope.len();
        let counter = self.declare_local(&INTEGER, None, Role::Fixed).0;
        let body = self.in_loop(place, |inner| inner.loop_body(nesting));
        self.scope.truncate(outer);
        Some(Statement { blocks: vec![body], ..self.simple(Action::For(counter), bounds) })
    }

    /// A counter, and a loop that it ends unless a function takes a risk.
    fn while_loop(&mut self, nesting: usize) -> Option<Vec<Statement>> {
        let is_free = self.routine.result.is_some() && self.is_risky();
        let place = self.repeated(if is_free { 4 * TURNS } else { TURNS })?;
        let start = with_number(self.expr(&INTEGER, Slot::single(0)), "&", 3);
        let (local, counter) = self.declare_local(&INTEGER, None, Role::Fixed);
        let turn = self.simple(Action::Assign(Some("+")), vec![counter.clone(), integer(1)]);
        let mut condition = with_number(counter, "<", if is_free { self.dice.between(19, 24) } else { TURNS as i64 });
        let body = self.in_loop(place, |inner| {
            if inner.dice.chance(50) {
                condition = binary(condition.clone(), "&&", inner.expr(&BOOL, Slot::single(1)));
            }
            [vec![turn], inner.loop_body(nesting)].concat()
        });
        let repeat = Statement { blocks: vec![body], ..self.simple(Action::While, vec![condition]) };
        Some(vec![self.simple(Action::Var(local), vec![start]), repeat])
    }

    /// Runs `make` for a loop's body. If that may move rows, no column from before it can be used in it.
    fn in_loop<T>(&mut self, place: Place, make: impl FnOnce(&mut Self) -> T) -> T {
        let (in_loop, keeps_rows) = (self.routine.in_loop, self.routine.keeps_rows);
        self.routine.in_loop = true;
        self.routine.keeps_rows |= self.routine.result.is_some() || self.dice.chance(65);
        if !self.routine.keeps_rows {
            self.forget_columns(None);
        }
        let made = self.at(place, make);
        (self.routine.in_loop, self.routine.keeps_rows) = (in_loop, keeps_rows);
        made
    }

    /// Takes out of use every `let` that holds a column of `table`, or of any table.
    pub(super) fn forget_columns(&mut self, table: Option<usize>) {
        let mut is_moved = |expr: &Expr| match (&expr.kind, expr.rows) {
            (Kind::Local(_), Some(Rows::Table(own))) => table.is_none_or(|table| table == own),
            _ => false,
        };
        for source in self.scope.iter_mut().filter(|source| source.expr.contains(&mut is_moved)) {
            source.role = Role::Stale;
        }
    }
}
