//! The locals of an inlined call.
//!
//! The IR has no jumps. `return`, `break` and `continue` clear flags instead, which are variables like
//! any other, and what follows them runs only while [`RUNNING`] holds.

use super::column::Column;
use crate::check::program::{FunctionId, LocalId, Statement, StatementKind, Target};
use crate::ir::{Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Cleared by `return`, `break` and `continue`.
pub(super) const RUNNING: LocalId = LocalId::MAX;
/// Cleared by `return` and `break`.
pub(super) const LOOPING: LocalId = LocalId::MAX - 1;
/// Cleared by `return`.
pub(super) const UNRETURNED: LocalId = LocalId::MAX - 2;
pub(super) const RESULT: LocalId = LocalId::MAX - 3;
pub(super) const FLAGS: [LocalId; 3] = [RUNNING, LOOPING, UNRETURNED];

/// The locals of one inlined call.
#[derive(Default)]
pub(super) struct Scope {
    pub locals: FxHashMap<LocalId, Binding>,
    /// `None` for the host's own statements and expressions, and in the standard library.
    pub function: Option<FunctionId>,
    /// The words of the result, or `None` in a procedure.
    pub result_words: Option<usize>,
    /// The variables that are kept in memory.
    pub in_memory: FxHashSet<LocalId>,
}

#[derive(Clone)]
pub(super) enum Binding {
    Single(Values),
    /// A variable of `length` words that is kept in memory. Branches and loops store to it in place.
    Array {
        array: Value,
        length: usize,
    },
    Column(Rc<Column>),
}

impl Scope {
    pub fn is_function(&self) -> bool {
        self.result_words.is_some()
    }

    pub fn procedure(&self) -> Option<FunctionId> {
        self.function.filter(|_| !self.is_function())
    }

    pub fn bind(&mut self, local: LocalId, binding: Binding) {
        self.locals.insert(local, binding);
    }

    pub fn binding(&self, local: LocalId) -> &Binding {
        &self.locals[&local]
    }

    pub fn single(&self, local: LocalId) -> &Values {
        let Binding::Single(words) = self.binding(local) else { unreachable!("a `var` is never a column") };
        words
    }

    /// The array that holds a variable, if it is kept in memory.
    pub fn array(&self, local: LocalId) -> Option<Value> {
        match self.locals.get(&local)? {
            Binding::Array { array, .. } => Some(*array),
            _ => None,
        }
    }

    pub fn column(&self, local: LocalId) -> &Rc<Column> {
        let Binding::Column(column) = self.binding(local) else { unreachable!("the checker found a column here") };
        column
    }

    /// Only the result can be unset: before any `return`.
    pub fn save(&self, variables: &[LocalId]) -> Vec<Option<Values>> {
        variables.iter().map(|local| self.locals.contains_key(local).then(|| self.single(*local).clone())).collect()
    }

    pub fn restore(&mut self, variables: &[LocalId], saved: Vec<Option<Values>>) {
        for (local, words) in variables.iter().zip(saved) {
            match words {
                Some(words) => self.bind(*local, Binding::Single(words)),
                None => drop(self.locals.remove(local)),
            }
        }
    }
}

/// The variables from outside, flags included, that these statements may assign. `visited` counts the statements.
pub(super) fn assigned(statements: &[Statement], visited: &mut usize) -> Vec<LocalId> {
    *visited += statements.len();
    let mut variables = BTreeSet::new();
    for statement in statements.iter().rev() {
        match &statement.kind {
            StatementKind::Define(local, _) => drop(variables.remove(local)),
            StatementKind::Assign(assign) => {
                if let Target::Local(local) = assign.target {
                    variables.insert(local);
                }
            }
            StatementKind::If(arms, otherwise) => {
                variables.extend(
                    arms.iter().map(|(_, body)| body).chain([otherwise]).flat_map(|body| assigned(body, visited)),
                );
            }
            StatementKind::For { body, .. } | StatementKind::While(_, body) => {
                let inner = assigned(body, visited);
                let returns = inner.contains(&RESULT);
                variables.extend(inner.into_iter().filter(|local| returns || !FLAGS.contains(local)));
            }
            StatementKind::Block(body) => variables.extend(assigned(body, visited)),
            StatementKind::Continue => variables.extend([RUNNING]),
            StatementKind::Break => variables.extend([RUNNING, LOOPING]),
            StatementKind::Return(_) => variables.extend([RUNNING, LOOPING, UNRETURNED, RESULT]),
            _ => {}
        }
    }
    variables.into_iter().collect()
}
