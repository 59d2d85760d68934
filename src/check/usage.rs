//! Which words of state some code can read and write, as far as its text shows.

use super::loading::stored;
use super::program::{
    Access, Assign, Call, Callee, Expr, ExprKind, FunctionId, Program, Rows, Statement, StatementKind, TableId, Target,
};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// A table, and one word of its rows.
pub type StateWord = (TableId, usize);

#[derive(Default)]
pub struct Usage {
    pub reads: FxHashSet<StateWord>,
    /// The words that are assigned, in any row.
    pub writes: FxHashSet<StateWord>,
    /// The tables whose words or sizes are read.
    pub tables: FxHashSet<TableId>,
}

impl Usage {
    /// That of some expressions and functions, and of all that they call.
    pub fn of<'a>(
        program: &'a Program,
        values: impl IntoIterator<Item = &'a Expr>,
        functions: impl IntoIterator<Item = FunctionId>,
    ) -> Self {
        let (values, functions) = (values.into_iter().collect(), functions.into_iter().collect());
        let mut walk = Walk { program, values, functions, usage: Self::default() };
        let (mut seen_values, mut seen_functions) = (FxHashSet::default(), FxHashSet::default());
        loop {
            if let Some(value) = walk.values.pop() {
                if seen_values.insert(Arc::as_ptr(&value.kind)) {
                    walk.value(value);
                }
            } else if let Some(function) = walk.functions.pop() {
                if seen_functions.insert(function) {
                    walk.block(&program.functions[function].body);
                }
            } else {
                return walk.usage;
            }
        }
    }
}

/// The words of state that an assignment can change.
pub fn assigned_words(program: &Program, assign: &Assign) -> Vec<StateWord> {
    let id = match assign.target {
        Target::Record(id) | Target::Column(id) | Target::Row(id, _) | Target::Scatter { table: id, .. } => id,
        Target::Local(_) => return Vec::new(),
    };
    match assign.path.first() {
        Some(Access::Words(words)) => words.iter().map(|word| (id, *word)).collect(),
        Some(Access::Element { .. }) | None => (0..program.tables[id].ty.words()).map(|word| (id, word)).collect(),
    }
}

/// The smallest part of a value's text that gives one of its words, or `None` if that word is just zero.
pub fn part_for(mut value: &Expr, mut word: usize) -> Option<&Expr> {
    while let ExprKind::Build(parts) = value.kind.as_ref() {
        let (start, part) = parts.iter().rfind(|(start, part)| (*start..start + part.ty.words()).contains(&word))?;
        (value, word) = (part, word - start);
    }
    Some(value)
}

/// What is still to be visited waits in lists, so that a deep expression needs no deep stack.
struct Walk<'a> {
    program: &'a Program,
    values: Vec<&'a Expr>,
    functions: Vec<FunctionId>,
    usage: Usage,
}

impl<'a> Walk<'a> {
    fn value(&mut self, value: &'a Expr) {
        if let Some((table, words)) = stored(value) {
            self.usage.tables.insert(table);
            return self.usage.reads.extend(words.into_iter().map(|word| (table, word)));
        }
        match value.kind.as_ref() {
            ExprKind::Call(call) => self.call(call),
            ExprKind::Size(Rows::Table(table)) => _ = self.usage.tables.insert(*table),
            _ => {}
        }
        value.kind.operands(&mut |operand| self.values.push(operand));
    }

    fn call(&mut self, call: &Call) {
        if let Callee::Own(function) = call.callee {
            self.functions.push(function);
        }
    }

    fn block(&mut self, statements: &'a [Statement]) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Define(_, value) | StatementKind::Assert { condition: value, .. } => {
                    self.values.push(value)
                }
                StatementKind::Sort { keys, .. } => self.values.extend(keys),
                StatementKind::Return(value) | StatementKind::Erase { filter: value, .. } => self.values.extend(value),
                StatementKind::Insert { value, filter, .. } => self.values.extend(filter.iter().chain([value])),
                StatementKind::Assign(assign) => self.assign(assign),
                StatementKind::If(arms, otherwise) => {
                    self.values.extend(arms.iter().map(|(condition, _)| condition));
                    arms.iter().map(|(_, body)| body).chain([otherwise]).for_each(|body| self.block(body));
                }
                StatementKind::For { start, end, body, .. } => {
                    self.values.extend([start, end]);
                    self.block(body);
                }
                StatementKind::While(condition, body) => {
                    self.values.push(condition);
                    self.block(body);
                }
                StatementKind::Block(body) => self.block(body),
                StatementKind::Call(call) => {
                    self.call(call);
                    self.values.extend(call.arguments.iter().map(|argument| &argument.value));
                }
                StatementKind::Break | StatementKind::Continue => {}
            }
        }
    }

    fn assign(&mut self, assign: &'a Assign) {
        self.values.extend(assign.path.iter().filter_map(Access::index).chain(&assign.filter).chain([&assign.value]));
        if let Target::Row(_, index) | Target::Scatter { index, .. } = &assign.target {
            self.values.push(index);
        }
        self.usage.writes.extend(assigned_words(self.program, assign));
    }
}
