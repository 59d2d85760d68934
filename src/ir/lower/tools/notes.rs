//! Logs every intermediate value on the way to one row's result.
//!
//! Before a statement that may write the subject, or that defines a local, its expressions are
//! evaluated once more, for the subject's row alone. Each value goes to a log as the number of its
//! [`Note`] followed by its words, after those of its operands.

use super::PausePlanes;
use crate::check::program::{
    Assign, Binary, DrawPlace, Expr, ExprKind, FunctionId, LocalId, Statement, StatementKind, TableId, Target,
};
use crate::check::types::{Scalar, Type};
use crate::ir::build::Emit;
use crate::ir::lower::Lowerer;
use crate::ir::lower::index::Location;
use crate::ir::{Inst, Plane, Reduction, Value, Values};
use crate::ops::Op;
use crate::source::Span;
use smallvec::SmallVec;

/// The log holds this many words of one step. Its length goes on counting past them.
pub const LOG_WORDS: u32 = 1 << 22;

const LENGTH: Plane = Plane::Scratch(0);
const LOG: Plane = Plane::Scratch(1);

/// Some words of one row.
#[derive(Clone, Debug)]
pub struct Subject {
    pub table: TableId,
    pub row: u32,
    pub words: Vec<usize>,
    pub planes: PausePlanes,
}

/// What an entry of the log is about.
#[derive(Clone, Debug)]
pub struct Note {
    pub kind: NoteKind,
    pub span: Span,
    /// Its operands are the entries before it that are deeper.
    pub depth: usize,
    pub words: usize,
}

#[derive(Clone, Debug)]
pub enum NoteKind {
    /// An expression's value.
    Value(Type),
    /// The value of a reduction that a `where` limits.
    Filtered(Type),
    /// The value of a local of a procedure.
    Local(Type, (FunctionId, LocalId)),
    /// The value that `+=` or the like starts from.
    Before(Type),
    /// A statement of a function, which may give the value of its last operand to a variable or the caller.
    Statement { gives: bool },
    /// A turn of a loop, with its counter. A `while` counts from 0.
    Turn,
    /// A draw's seed, step, key, index and part. A whole block is drawn, or one word.
    Draw { whole: bool },
    /// A draw from `random`: the seed, then the number of each of the `turns` around it, and then whom it is for.
    /// That is the `who` that the program gave, of this type, or else the row if there is one.
    Stream { name: u32, place: DrawPlace, who: Option<Type>, turns: usize },
    /// A procedure gives a local the value of its last operand.
    Defines((FunctionId, LocalId)),
    /// A procedure's assignment, with whether it wrote the subject.
    Assigns,
    /// A scatter from this table by this operator, with how many rows contribute to the subject, the first of them, and the old value.
    Scatters(TableId, Option<Binary>),
    /// An `insert`, with whether it added the subject's row, and the row of this table that it came from.
    Inserts(Option<TableId>),
    /// An `erase` or a `sort`, with whether it moved another row to the subject's place, which, and how
    /// many statements have started if they are being counted.
    Moves,
}

impl Lowerer<'_> {
    pub fn open_log(&mut self) {
        if self.settings.tools.subject.is_some() {
            (self.scratch, self.outputs) = (vec![1, LOG_WORDS], 2);
            let zero = self.builder.constant(0);
            self.builder.store(LENGTH, zero, zero);
        }
    }

    /// Whether values are being logged. Those of a reduction's rows never are, nor the standard library's.
    pub fn is_noting(&self) -> bool {
        self.tools.depth.is_some() && self.within.is_empty() && self.stdlib_caller.is_none()
    }

    /// Lowers `body`, whose notes are operands of the one that `note` then describes.
    pub fn noted<R>(
        &mut self,
        span: Span,
        body: impl FnOnce(&mut Self) -> R,
        note: impl FnOnce(&Self, &R) -> (NoteKind, Values),
    ) -> R {
        let Some(depth) = self.tools.depth.filter(|_| self.is_noting()) else { return body(self) };
        self.tools.depth = Some(depth + 1);
        let result = body(self);
        self.tools.depth = Some(depth);
        let (kind, words) = note(self, &result);
        self.note(span, kind, &words);
        result
    }

    pub fn note(&mut self, span: Span, kind: NoteKind, words: &[Value]) {
        let Some(depth) = self.tools.depth.filter(|_| self.is_noting()) else { return };
        let [zero, number] = [0, self.tools.notes.len() as u32].map(|word| self.builder.constant(word));
        self.tools.notes.push(Note { kind, span, depth, words: words.len() });
        let mut length = self.builder.load(LENGTH, zero);
        for word in [number].iter().chain(words) {
            self.builder.store(LOG, length, *word);
            length = self.builder.with(Op::Add, length, 1);
        }
        let length = self.builder.with(Op::MinUnsigned, length, LOG_WORDS + 1);
        self.builder.store(LENGTH, zero, length);
    }

    /// The note of an expression's value.
    pub fn value_note(&self, expr: &Expr) -> NoteKind {
        let at_subject = || {
            self.row.and_then(|row| self.builder.as_constant(row))
                == self.settings.tools.subject.map(|subject| subject.row)
        };
        match (&*expr.kind, self.scope.procedure()) {
            (ExprKind::Local(local), Some(procedure)) if expr.rows.is_none() || at_subject() => {
                NoteKind::Local(expr.ty.clone(), (procedure, *local))
            }
            (ExprKind::Reduce { filters, .. } | ExprKind::Statistic { filters, .. }, _) if !filters.is_empty() => {
                NoteKind::Filtered(expr.ty.clone())
            }
            _ => NoteKind::Value(expr.ty.clone()),
        }
    }

    /// Logs a procedure's statement, if it bears on the subject.
    pub fn note_statement(&mut self, statement: &Statement) {
        let Some(subject) = self.settings.tools.subject.filter(|_| !self.scope.is_function()) else { return };
        let (span, row) = (statement.span, self.builder.constant(subject.row));
        let local = |lowerer: &Self, local| (lowerer.scope.procedure().expect("only a procedure has locals"), local);
        match &statement.kind {
            StatementKind::Define(defined, value)
                if value.rows.is_none_or(|rows| self.table_of(rows) == subject.table) =>
            {
                let exists = if value.rows.is_some() { self.subject_exists(subject) } else { self.builder.constant(1) };
                let kind = NoteKind::Defines(local(self, *defined));
                self.when(exists, |lowerer| {
                    lowerer.root(span, kind, |lowerer| {
                        lowerer.at(value.rows.and(Some(row)), |lowerer| lowerer.value(value))
                    })
                });
            }
            StatementKind::Assign(assign) => match &assign.target {
                Target::Local(assigned) => {
                    let kind = NoteKind::Defines(local(self, *assigned));
                    let old = self.local(*assigned);
                    self.root(span, kind, |lowerer| lowerer.assigned(assign, &old, span));
                }
                Target::Record(table)
                | Target::Column(table)
                | Target::Row(table, _)
                | Target::Scatter { table, .. } => {
                    if *table == subject.table
                        && self.reached(*table, &assign.path).iter().any(|word| subject.words.contains(word))
                    {
                        self.note_assignment(subject, assign, span);
                    }
                }
            },
            _ => {}
        }
    }

    fn note_assignment(&mut self, subject: &Subject, assign: &Assign, span: Span) {
        let exists = self.subject_exists(subject);
        self.when(exists, |lowerer| match &assign.target {
            Target::Scatter { index, rows, .. } => {
                lowerer.note_scatter(subject, assign, index, lowerer.table_of(*rows), span)
            }
            _ => lowerer.writer(subject, span, NoteKind::Assigns, |lowerer| {
                SmallVec::from([lowerer.note_plain(subject, assign, span)])
            }),
        });
    }

    /// Gives whether the assignment writes the subject.
    fn note_plain(&mut self, subject: &Subject, assign: &Assign, span: Span) -> Value {
        let row = self.builder.constant(subject.row);
        // Only an assignment to a column draws for the row that it writes.
        let own_row = matches!(assign.target, Target::Column(_)).then_some(row);
        self.at(Some(row), |lowerer| {
            let keep = match &assign.target {
                Target::Row(_, index) => lowerer.at(None, |lowerer| lowerer.aims_at(subject, index)),
                _ => lowerer.kept(&assign.filter),
            };
            lowerer.and_then(keep, |lowerer| {
                let old = lowerer.record(subject.table);
                lowerer.at(own_row, |lowerer| lowerer.assigned(assign, &old, span));
                let depth = lowerer.tools.depth.take();
                let marks = lowerer.at(own_row, |lowerer| lowerer.marked(&assign.path, old.len()));
                lowerer.tools.depth = depth;
                let none = lowerer.builder.constant(0);
                subject.words.iter().fold(none, |any, word| lowerer.builder.op(Op::Or, [any, marks[*word]]))
            })
        })
    }

    fn note_scatter(&mut self, subject: &Subject, assign: &Assign, index: &Expr, source: TableId, span: Span) {
        let found = self.for_rows(source, |lowerer, row| {
            let keep = lowerer.kept(&assign.filter);
            let keep = lowerer.and_then(keep, |lowerer| lowerer.aims_at(subject, index));
            SmallVec::from([lowerer.count_kept(keep), lowerer.builder.reduce(Reduction::Least, &[row], keep)[0]])
        });
        self.writer(subject, span, NoteKind::Scatters(source, assign.operator), |lowerer| {
            let (any, row) = (lowerer.builder.with(Op::Ne, found[0], 0), lowerer.builder.constant(subject.row));
            let first = |lowerer: &mut Self| {
                assign.filter.iter().chain([index, &assign.value]).for_each(|expr| drop(lowerer.value(expr)))
            };
            lowerer.when(any, |lowerer| lowerer.at(Some(found[1]), first));
            let old = lowerer.at(Some(row), |lowerer| lowerer.state(subject.table, subject.words.iter().copied()));
            found.into_iter().chain(old).collect()
        });
    }

    /// Before an `insert` adds `added` rows, logs whether the subject is among them, and its value if it is.
    /// A column's rows come from the `source` table, where the plane marks those kept.
    pub fn note_insert(
        &mut self,
        table: TableId,
        value: &Expr,
        added: Value,
        source: Option<(TableId, Plane)>,
        span: Span,
    ) {
        let Some(subject) = self.settings.tools.subject.filter(|subject| subject.table == table) else { return };
        let place = [self.builder.constant(subject.row), self.count(table)];
        let rank = self.builder.op(Op::Sub, place);
        let from = source.map(|(source, flags)| {
            let (rows, ranks) = (self.count(source), self.table_scratch(source, 1)[0]);
            self.builder.command(Inst::Scan { rows, input: flags, low: ranks, high: None });
            self.for_rows(source, |lowerer, row| {
                let [kept, own] = [flags, ranks].map(|plane| lowerer.builder.load(plane, row));
                let is_there = lowerer.builder.op(Op::Eq, [own, rank]);
                let keep = lowerer.builder.op(Op::And, [kept, is_there]);
                lowerer.builder.reduce(Reduction::Least, &[row], keep)
            })[0]
        });
        self.writer(subject, span, NoteKind::Inserts(source.map(|(source, _)| source)), |lowerer| {
            let is_added = lowerer.builder.op(Op::LtUnsigned, [rank, added]);
            lowerer.when(is_added, |lowerer| lowerer.at(from, |lowerer| lowerer.value(value)));
            [is_added].into_iter().chain(from).collect()
        });
    }

    /// Logs the row that `order` brings to the subject's place.
    pub fn note_move(&mut self, table: TableId, order: Plane, span: Span) {
        let Some(subject) = self.settings.tools.subject.filter(|subject| subject.table == table) else { return };
        self.writer(subject, span, NoteKind::Moves, |lowerer| {
            let row = lowerer.builder.constant(subject.row);
            let source = lowerer.builder.load(order, row);
            let tests = [lowerer.subject_exists(subject), lowerer.builder.op(Op::Ne, [source, row])];
            let started = lowerer.settings.tools.pause.map(|pause| lowerer.word(pause.planes.started));
            [lowerer.builder.op(Op::And, tests), source].into_iter().chain(started).collect()
        });
    }

    /// Logs a statement whose first word is not 0 if it wrote the subject.
    fn writer(&mut self, subject: &Subject, span: Span, kind: NoteKind, body: impl FnOnce(&mut Self) -> Values) {
        let first = self.root(span, kind, body)[0];
        let (wrote, step) = (self.builder.with(Op::Ne, first, 0), self.builder.step());
        let after = self.builder.with(Op::Add, step, 1);
        self.when(wrote, |lowerer| lowerer.set_word(subject.planes.wrote, after));
    }

    fn root(&mut self, span: Span, kind: NoteKind, body: impl FnOnce(&mut Self) -> Values) -> Values {
        self.tools.depth = Some(0);
        let words = self.noted(span, body, |_, words| (kind, words.clone()));
        self.tools.depth = None;
        words
    }

    fn subject_exists(&mut self, subject: &Subject) -> Value {
        let (row, count) = (self.builder.constant(subject.row), self.count(subject.table));
        self.less(Scalar::Bits, &[row], &[count])
    }

    fn aims_at(&mut self, subject: &Subject, index: &Expr) -> Value {
        let Location { row, inside, .. } = self.locate(subject.table, index, index.span);
        let hits = self.builder.with(Op::Eq, row, subject.row);
        self.builder.op(Op::And, [inside, hits])
    }
}
