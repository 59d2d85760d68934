//! Checks statements.

use super::assign::Writer;
use super::calls::{ROW_BY_ROW, bind};
use super::checker::{Checker, Outcome, REPORTED, error};
use super::expression::string;
use super::flow::Point;
use super::names::Role;
use super::program::{Expr, ExprKind, Rows, Statement, StatementKind, TableId};
use super::state::Form;
use super::types::Type;
use crate::source::Span;
use crate::syntax::tree::{self, Item, Name, TypeKind};

/// The built-in procedures.
pub(super) const PROCEDURES: [&str; 5] = ["insert", "erase", "sort", "shuffle", "assert"];

impl Checker {
    pub(super) fn block(&mut self, statements: &[tree::Statement]) -> Outcome<Vec<Statement>> {
        self.in_block(|checker| {
            checker.each(statements, |checker, syntax| {
                checker.inspect_before(syntax.span);
                checker.body.draws.statement = syntax.span;
                let kind = checker.descend(syntax.span, |checker| checker.statement(syntax))?;
                Ok(Statement { kind, span: syntax.span })
            })
        })
    }

    fn statement(&mut self, syntax: &tree::Statement) -> Outcome<StatementKind> {
        use tree::StatementKind as Syntax;
        match &syntax.kind {
            Syntax::Define { name, ty: Some(ty), value: Some(value), .. }
                if let Some((target, operator)) = self.extreme_target(ty, name) =>
            {
                self.assignment(&target, Some(operator), value, Writer::Program).map(StatementKind::Assign)
            }
            Syntax::Define { name, mutable, ty, value } => self.define(name, *mutable, ty.as_ref(), value.as_ref()),
            Syntax::Assign { target, operator, value } => {
                self.assignment(target, *operator, value, Writer::Program).map(StatementKind::Assign)
            }
            Syntax::Expression(value) => self.call_statement(value),
            Syntax::If(arms, otherwise) => self.branch(arms, otherwise),
            Syntax::For { counter, start, end, body } => self.for_loop(counter, [start, end], body),
            Syntax::While(condition, body) => {
                let endless = matches!(condition.ungrouped().kind, tree::ExprKind::Bool(true));
                self.in_loop(endless, |checker| {
                    let (condition, body) = (checker.condition(condition, "`while`"), checker.block(body));
                    Ok(StatementKind::While(condition?, body?))
                })
            }
            Syntax::Block(body) => self.block(body).map(StatementKind::Block),
            Syntax::Break => self.jump("break", syntax.span).map(|()| StatementKind::Break),
            Syntax::Continue => self.jump("continue", syntax.span).map(|()| StatementKind::Continue),
            Syntax::Return(value) => {
                let value = self.returned(value.as_ref(), syntax.span);
                self.body.flow.leave();
                value.map(StatementKind::Return)
            }
        }
    }

    fn define(
        &mut self,
        name: &Name,
        mutable: bool,
        ty: Option<&tree::Type>,
        value: Option<&tree::Expr>,
    ) -> Outcome<StatementKind> {
        let value = self.defined_value(name, mutable, ty, value);
        let value = self.report(value);
        let shape = value.as_ref().ok().map(|value| (value.ty.clone(), value.rows));
        let local = self.body.locals.define(name, if mutable { Role::Var } else { Role::Let }, shape)?;
        let value = value?;
        self.body.locals.all[local].word = self.fold(&value).filter(|_| !mutable);
        Ok(StatementKind::Define(local, value))
    }

    fn defined_value(
        &mut self,
        name: &Name,
        mutable: bool,
        ty: Option<&tree::Type>,
        value: Option<&tree::Expr>,
    ) -> Outcome<Expr> {
        let value = match (ty.map(|ty| self.resolve_type(ty)).transpose()?, value) {
            (Some(ty), Some(value)) => self.typed(value, &ty)?,
            (None, Some(value)) => self.expression(value, None)?,
            (Some(ty), None) if mutable => self.default_value(&ty, name.span),
            _ => {
                return Err(error(name.span, format!("`{}` needs a value", name.text)).hint(format!(
                    "write `{} {} = ...;`",
                    if mutable { "var" } else { "let" },
                    name.text
                )));
            }
        };
        if mutable {
            self.single_or(value, "a variable", "declare it with `let`, which can hold a column")
        } else {
            Ok(value)
        }
    }

    /// Reports any error at once, so that the body is checked too.
    fn condition(&mut self, syntax: &tree::Expr, word: &str) -> Outcome<Expr> {
        self.body.draws.statement = syntax.span;
        let condition = self.single_typed(syntax, &Type::BOOL, &format!("the condition of {word}"));
        self.report(condition)
    }

    fn branch(
        &mut self,
        arms: &[(tree::Expr, Vec<tree::Statement>)],
        otherwise: &[tree::Statement],
    ) -> Outcome<StatementKind> {
        let mut after = Point::NOWHERE;
        let arms = self.each(arms, |checker, (condition, body)| {
            let condition = checker.condition(condition, "`if`");
            let before = checker.body.flow.here.clone();
            let body = checker.block(body);
            after.merge(std::mem::replace(&mut checker.body.flow.here, before));
            Ok((condition?, body?))
        });
        let otherwise = self.block(otherwise);
        self.body.flow.here.merge(after);
        Ok(StatementKind::If(arms?, otherwise?))
    }

    fn for_loop(
        &mut self,
        counter: &Name,
        bounds: [&tree::Expr; 2],
        body: &[tree::Statement],
    ) -> Outcome<StatementKind> {
        let bounds = self.each(bounds, |checker, bound| checker.single_typed(bound, &Type::INTEGER, "a loop's bound"));
        let (counter, body) = self.in_block(|checker| {
            let counter = checker.body.locals.define(counter, Role::Counter, Some((Type::INTEGER, None)))?;
            checker.in_loop(false, |checker| Ok((counter, checker.block(body)?)))
        })?;
        let [start, end] = bounds?.try_into().map_err(|_| REPORTED)?;
        Ok(StatementKind::For { counter, start, end, body })
    }

    fn returned(&mut self, value: Option<&tree::Expr>, span: Span) -> Outcome<Option<Expr>> {
        match (self.result_type(), value) {
            (None, None) => Ok(None),
            (None, Some(value)) => {
                Err(error(value.span, "a `void` procedure returns no value").hint("write `return;`"))
            }
            (Some(ty), None) => Err(error(span, format!("this function must return a `{ty}`"))),
            (Some(ty), Some(value)) => match self.typed(value, &ty)? {
                Expr { rows: Some(_), span, .. } => Err(error(span, "a function returns one value, never a column")
                    .hint(format!("reduce it, as in `sum(...)`, or {ROW_BY_ROW}"))),
                value => Ok(Some(value)),
            },
        }
    }

    fn result_type(&self) -> Option<Type> {
        self.body.signature.as_ref()?.result.clone()
    }

    /// Refuses, in a function, something that only a procedure may do.
    pub(super) fn only_in_procedure(&self, action: &str, span: Span) -> Outcome<()> {
        match self.result_type() {
            Some(_) => Err(error(span, format!("a function cannot {action}"))
                .hint("functions are pure; return the new value, or do this in a `void` procedure")),
            None => Ok(()),
        }
    }

    /// An expression on its own, which must call a procedure.
    fn call_statement(&mut self, syntax: &tree::Expr) -> Outcome<StatementKind> {
        let (call, filter) = match &syntax.kind {
            tree::ExprKind::Where(call, filter) => (call.as_ref(), Some(filter.as_ref())),
            _ => (syntax, None),
        };
        if let tree::ExprKind::Call(callee, items) = &call.kind
            && let TypeKind::Named(path) = &callee.kind
        {
            let own = self.find(path, |scope| &scope.functions);
            let name = path.text();
            if own.map_or(Ok(PROCEDURES.contains(&name.as_str())), |id| {
                self.signature(id, call.span).map(|signature| signature.result.is_none())
            })? {
                return match (own, name.as_str(), filter) {
                    (None, "insert", _) => self.insert(items, filter, call.span),
                    (None, "erase", _) => self.erase(items, filter, call.span),
                    (.., Some(filter)) => {
                        Err(error(filter.span, format!("`{name}` takes no `where`")).hint(match own {
                            None if name == "assert" => "to check only some rows, write `assert(!kept || condition)`",
                            _ => "only assignments, `insert`, `erase` and reductions do",
                        }))
                    }
                    (None, "sort", _) => self.sort(items, call.span),
                    (None, "shuffle", _) => self.shuffle(items, call.span),
                    (None, ..) => self.assertion(items, call.span),
                    (Some(id), ..) => {
                        self.only_in_procedure("call a procedure", call.span)?;
                        Ok(StatementKind::Call(self.call_of(id, items, call.span)?.0))
                    }
                };
            }
        }
        let value = self.expression(call, None)?;
        let compares = matches!(call.kind, tree::ExprKind::Chain(..)) && value.ty == Type::BOOL;
        Err(error(syntax.span, "this value is not used").hint(if compares {
            "to assign, write a single `=`"
        } else {
            "assign it to something, or name it with `let`"
        }))
    }

    /// The arguments of a built-in procedure, in the order of its parameters. Only `who`, and those that word a fault, may be left out.
    fn procedure_arguments<'a>(
        name: &str,
        parameters: &[&str],
        items: &'a [Item],
        span: Span,
    ) -> Outcome<Vec<&'a tree::Expr>> {
        let mut arguments =
            bind(name, parameters, |place| matches!(parameters[place], "why" | "shown" | "who"), items, span)?;
        arguments.sort_by_key(|(place, _)| *place);
        Ok(arguments.into_iter().map(|(_, syntax)| syntax).collect())
    }

    /// The table whose rows the procedure `name` changes.
    fn changed_table(&mut self, name: &str, syntax: &tree::Expr, span: Span) -> Outcome<TableId> {
        self.only_in_procedure(&format!("use `{name}`"), span)?;
        if let tree::ExprKind::Where(..) = syntax.kind {
            return Err(error(syntax.span, "this `where` belongs after the parentheses")
                .hint(format!("write `{name}(...) where condition;`")));
        }
        let value = self.expression(syntax, None)?;
        let ExprKind::State(table) = *value.kind else {
            return Err(error(value.span, format!("`{name}` needs the name of a table"))
                .hint("it moves whole rows, so a field, a `let` or a parameter will not do"));
        };
        let state = self.known_state_type(table);
        let problem = match state.form {
            Form::Record => "a record, which always has one row",
            Form::Lattice(_) => "a lattice, whose cells are fixed",
            Form::Table if state.host => "`host`, so statements only read it",
            Form::Table => return Ok(table),
        };
        Err(error(value.span, format!("`{name}` cannot change `{}`: it is {problem}", self.tables[table].name.text)))
    }

    fn insert(&mut self, items: &[Item], filter: Option<&tree::Expr>, span: Span) -> Outcome<StatementKind> {
        let arguments = Self::procedure_arguments("insert", &["table", "row"], items, span)?;
        let table = self.changed_table("insert", arguments[0], span)?;
        let value = self.typed(arguments[1], &self.known_state_type(table).row.clone())?;
        let filter = filter.map(|filter| self.typed(filter, &Type::BOOL)).transpose()?;
        self.common_rows([&value].into_iter().chain(&filter))?;
        self.resized.insert(table);
        self.change_rows(table, span);
        Ok(StatementKind::Insert { table, value, filter })
    }

    fn erase(&mut self, items: &[Item], filter: Option<&tree::Expr>, span: Span) -> Outcome<StatementKind> {
        let arguments = Self::procedure_arguments("erase", &["table"], items, span)?;
        let table = self.changed_table("erase", arguments[0], span)?;
        let filter = filter.map(|filter| self.typed(filter, &Type::BOOL)).transpose()?;
        if let Some(filter) = &filter {
            self.join((Some(Rows::Table(table)), arguments[0].span), (filter.rows, filter.span))?;
        }
        self.resized.insert(table);
        self.change_rows(table, span);
        Ok(StatementKind::Erase { table, filter })
    }

    fn sort(&mut self, items: &[Item], span: Span) -> Outcome<StatementKind> {
        let (first, more) = items.split_at(items.len().min(2));
        let arguments = Self::procedure_arguments("sort", &["table", "key"], first, span)?;
        if let Some(name) = more.iter().find_map(|item| item.name.as_ref()) {
            return Err(error(name.span, "the later keys of `sort` have no names").hint("write `sort(t, a, b);`"));
        }
        let table = self.changed_table("sort", arguments[0], span)?;
        let keys =
            self.each([arguments[1]].into_iter().chain(more.iter().map(|item| &item.value)), |checker, syntax| {
                let key = checker.expression(syntax, None)?;
                if (key.rows.is_none() && !checker.body.draws.any_within(key.span))
                    || !matches!(key.ty, Type::Scalar(_))
                {
                    return Err(error(
                        key.span,
                        format!("`sort` needs a column of scalars as its key, but this is {}", checker.described(&key)),
                    ));
                }
                checker.join((Some(Rows::Table(table)), arguments[0].span), (key.rows, key.span))?;
                Ok(key)
            })?;
        self.change_rows(table, span);
        Ok(StatementKind::Sort { table, keys })
    }

    /// `shuffle(t, "name")` sorts by a key that is drawn for each row.
    fn shuffle(&mut self, items: &[Item], span: Span) -> Outcome<StatementKind> {
        let arguments = Self::procedure_arguments("shuffle", &["table", "name", "who"], items, span)?;
        let table = self.changed_table("shuffle", arguments[0], span)?;
        let key = self.shuffle_key(arguments[1], arguments.get(2).copied(), span)?;
        self.join((Some(Rows::Table(table)), arguments[0].span), (key.rows, key.span))?;
        self.change_rows(table, span);
        Ok(StatementKind::Sort { table, keys: vec![key] })
    }

    fn assertion(&mut self, items: &[Item], span: Span) -> Outcome<StatementKind> {
        let parameters = &["condition", "why", "shown"][..if self.is_stdlib { 3 } else { 2 }];
        let arguments = Self::procedure_arguments("assert", parameters, items, span)?;
        let condition = self.typed(arguments[0], &Type::BOOL)?;
        let message = arguments.get(1).map(|why| string(why).map(str::to_owned)).transpose()?;
        let shown = arguments.get(2).map(|shown| self.expression(shown, None)).transpose()?;
        Ok(StatementKind::Assert { condition, message, shown })
    }
}
