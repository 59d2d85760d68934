//! Follows the paths through a body: which statements can be reached, and which column `let`s have gone stale.
//!
//! Locals are numbered in the order they are defined. So a change to a table's rows is recorded as the number of
//! locals so far, and a column of that table in a lower-numbered local is stale.

use super::checker::{Checker, Failure, Outcome, error};
use super::program::{LocalId, Rows, TableId};
use crate::source::Span;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct Flow {
    pub here: Point,
    /// The loops around the statement being checked, outermost first.
    loops: Vec<Loop>,
    /// The uses of column locals inside those loops, which a later change may spoil for the next turn.
    uses: Vec<Use>,
    pub effects: Effects,
}

/// What holds on some path to a place in a body.
#[derive(Clone, Default)]
pub(super) struct Point {
    unreachable: bool,
    /// For each table whose rows may have changed: how many locals there were at the latest change, and where it was.
    changes: BTreeMap<TableId, (LocalId, Span)>,
}

/// What a procedure does that matters to its callers.
#[derive(Clone, Default)]
pub(super) struct Effects {
    /// The tables whose rows it may change.
    changed: BTreeMap<TableId, Span>,
    /// Parameters whose columns it uses after changing a table, which must therefore be another table.
    apart: BTreeMap<(LocalId, TableId), Span>,
}

#[derive(Clone)]
struct Loop {
    broken: Point,
    continued: Point,
}

#[derive(Clone, Copy)]
struct Use {
    local: LocalId,
    rows: Rows,
    span: Span,
}

impl Point {
    pub const NOWHERE: Point = Point { unreachable: true, changes: BTreeMap::new() };

    /// Adds the paths to another place.
    pub fn merge(&mut self, other: Point) {
        self.unreachable &= other.unreachable;
        for (table, change) in other.changes.into_iter().filter(|_| !other.unreachable) {
            let known = self.changes.entry(table).or_insert(change);
            *known = if change.0 > known.0 { change } else { *known };
        }
    }
}

impl Flow {
    pub fn is_reachable(&self) -> bool {
        !self.here.unreachable
    }

    /// Ends this path, and gives what held on it.
    pub fn leave(&mut self) -> Point {
        std::mem::replace(&mut self.here, Point::NOWHERE)
    }
}

impl Checker {
    /// `break` or `continue`.
    pub(super) fn jump(&mut self, word: &str, span: Span) -> Outcome<()> {
        let flow = &mut self.body.flow;
        let innermost = flow.loops.last_mut().ok_or_else(|| error(span, format!("`{word}` is outside any loop")))?;
        let target = if word == "break" { &mut innermost.broken } else { &mut innermost.continued };
        target.merge(std::mem::replace(&mut flow.here, Point::NOWHERE));
        Ok(())
    }

    /// Checks everything that a loop repeats. An `endless` one is left only by `break`.
    pub(super) fn in_loop<T>(&mut self, endless: bool, check: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let (outer_locals, outer_uses) = (self.body.locals.all.len(), self.body.flow.uses.len());
        let mut start = self.body.flow.here.clone();
        self.body.flow.loops.push(Loop { broken: Point::NOWHERE, continued: Point::NOWHERE });
        let outcome = check(self);
        let Loop { mut broken, mut continued } = self.body.flow.loops.pop().expect("pushed above");
        continued.merge(self.body.flow.leave());

        let mut uses = self.body.flow.uses.split_off(outer_uses);
        uses.retain(|used| used.local < outer_locals);
        self.body.flow.here = continued;
        let again = uses.iter().try_for_each(|used| self.check_fresh(*used));
        self.body.flow.uses.extend(uses);

        // A later turn can take any exit, with the changes of the turns before it.
        start.merge(self.body.flow.leave());
        let unreachable = broken.unreachable && (endless || start.unreachable);
        broken.merge(start);
        self.body.flow.here = if unreachable { Point::NOWHERE } else { broken };
        outcome.and_then(|value| again.map(|()| value))
    }

    /// Records that a table gains, loses or reorders rows.
    pub(super) fn change_rows(&mut self, table: TableId, span: Span) {
        let flow = &mut self.body.flow;
        if flow.is_reachable() {
            flow.here.changes.insert(table, (self.body.locals.all.len(), span));
            flow.effects.changed.entry(table).or_insert(span);
        }
    }

    pub(super) fn use_local(&mut self, local: LocalId, rows: Option<Rows>, span: Span) -> Outcome<()> {
        let Some(rows) = rows else { return Ok(()) };
        let used = Use { local, rows, span };
        if !self.body.flow.loops.is_empty() {
            self.body.flow.uses.push(used);
        }
        self.check_fresh(used)
    }

    fn check_fresh(&mut self, Use { local, rows, span }: Use) -> Outcome<()> {
        let Flow { here, effects, .. } = &mut self.body.flow;
        for (&table, &(_, change)) in here.changes.iter().filter(|(_, (locals, _))| local < *locals) {
            match rows {
                Rows::Parameter(parameter) => drop(effects.apart.entry((parameter, table)).or_insert(span)),
                Rows::Table(own) if own == table => {
                    let (name, table) = (&self.body.locals.all[local].name.text, &self.tables[table].name.text);
                    return Err(error(span, format!("`{name}` is a column of `{table}` from before its rows changed"))
                        .label(change, format!("`{table}` gains, loses or reorders rows here"))
                        .hint(KEEP_IN_A_FIELD));
                }
                Rows::Table(_) => {}
            }
        }
        Ok(())
    }

    /// Accounts for a call. `actual` gives the table that stands for each parameter.
    pub(super) fn take_effects(
        &mut self,
        callee: &Effects,
        actual: impl Fn(Rows) -> Outcome<Rows>,
        span: Span,
    ) -> Outcome<()> {
        for (&(parameter, table), &used) in &callee.apart {
            match actual(Rows::Parameter(parameter))? {
                Rows::Parameter(own) => drop(self.body.flow.effects.apart.entry((own, table)).or_insert(used)),
                Rows::Table(given) if given == table => {
                    return Err(self.stale_argument(table, callee.changed[&table], used, span));
                }
                Rows::Table(_) => {}
            }
        }
        callee.changed.keys().for_each(|&table| self.change_rows(table, span));
        Ok(())
    }

    fn stale_argument(&self, table: TableId, change: Span, used: Span, call: Span) -> Failure {
        let table = &self.tables[table].name.text;
        error(call, format!("this call uses a column of `{table}` from before its rows changed"))
            .label(change, format!("`{table}` gains, loses or reorders rows here"))
            .label(used, "the column is used here")
            .hint(KEEP_IN_A_FIELD)
    }
}

const KEEP_IN_A_FIELD: &str = "work it out again after the change, or keep it in a field, which moves with its row";
