//! Texts that have been checked once, to be used with any run of their program.

use super::program::Fingerprint;
use super::{Element, Program};
use crate::check::is_host;
use crate::check::program::{self as tree, Access, Assign, Expr, ExprKind, Statement, StatementKind, TableId, Target};
use crate::check::types::{Scalar, Type};
use crate::data::Datum;
use crate::error::Error;
use crate::source::Sources;
use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// An expression of any type, from [`Program::query`].
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) expr: Expr,
    pub(super) details: Arc<Details>,
}

/// What is worked out about a [`Query`] when it is made.
#[derive(Debug)]
pub(super) struct Details {
    pub program: Fingerprint,
    /// Its generated code is found by this number.
    pub serial: u64,
    pub sources: Sources,
    /// See [`stored`].
    pub stored: Option<(TableId, Vec<usize>)>,
    /// The type of all its scalars, if they form one array.
    scalar: Option<Scalar>,
    /// See [`Query::fields`].
    pub fields: OnceLock<Vec<(String, Query)>>,
    /// Whether a size or a default depends on it, once that has been worked out.
    pub is_read_by_loading: OnceLock<bool>,
}

/// An expression whose scalars are all `T`s, from [`Program::column`]. A single value counts as one row.
#[derive(Clone, Debug)]
pub struct Column<T> {
    pub(super) query: Query,
    element: PhantomData<T>,
}

/// One `host` scalar of a record, from [`Program::setting`].
#[derive(Clone, Debug)]
pub struct Setting<T> {
    pub(super) column: Column<T>,
    pub(super) record: TableId,
    /// The first of its words in the record.
    pub(super) word: usize,
}

/// A value for some `host` state, from [`Setting::to`] or [`Program::assignment`].
#[derive(Clone, Debug)]
pub struct Assignment(pub(super) Arc<CheckedAssignment>);

#[derive(Debug)]
pub(super) struct CheckedAssignment {
    pub program: Fingerprint,
    /// Its generated code is found by this number.
    pub serial: u64,
    pub text: String,
    pub statement: Statement,
    pub sources: Sources,
    /// Which words of a row it writes, once they have been worked out.
    pub words: OnceLock<Vec<usize>>,
    /// The values of those words, if it is to a record.
    pub values: OnceLock<Vec<u32>>,
}

/// A [`Column`], a [`Setting`], a [`Query`], or the text of an expression.
pub trait ToColumn<T: Element> {
    /// It as a handle. A text is checked against `program` the first time that it is seen.
    fn to_column(&self, program: &Program) -> Result<Cow<'_, Column<T>>, Error>;
}

fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Query {
    pub(super) fn new(program: Fingerprint, expr: Expr, sources: Sources) -> Self {
        let (stored, scalar) = (stored(&expr), only_scalar(&expr.ty));
        let (fields, is_read_by_loading) = (OnceLock::new(), OnceLock::new());
        let details = Details { program, serial: next_serial(), sources, stored, scalar, fields, is_read_by_loading };
        Self { expr, details: Arc::new(details) }
    }

    /// The type of its value, or of one row.
    pub fn ty(&self) -> &Type {
        &self.expr.ty
    }

    /// Whether it has a value for each row of a table or each cell of a lattice.
    pub fn is_column(&self) -> bool {
        self.expr.rows.is_some()
    }

    /// The expression as it was written.
    pub fn text(&self) -> &str {
        self.details.sources.text(self.expr.span)
    }

    /// The table for each of whose rows it has a value.
    pub(crate) fn table_of_rows(&self) -> Option<TableId> {
        if let Some(tree::Rows::Table(table)) = self.expr.rows { Some(table) } else { None }
    }

    /// The table of which it is a part, if it computes nothing.
    pub(crate) fn table(&self) -> Option<TableId> {
        self.details.stored.as_ref().map(|(table, _)| *table)
    }
}

impl<T: Element> Column<T> {
    pub(super) fn new(query: Query) -> Result<Self, Error> {
        if query.details.scalar != Some(T::SCALAR) {
            let (text, wanted, found) = (query.text(), T::SCALAR.name(), query.ty());
            return Err(Error::Input(format!(
                "cannot take `{text}` as values of type `{wanted}`: its type is `{found}`"
            )));
        }
        Ok(Self { query, element: PhantomData })
    }

    /// How many scalars each row has.
    pub fn width(&self) -> usize {
        self.query.ty().words() / T::SCALAR.words()
    }

    /// The same expression, for the calls that take any type.
    pub fn query(&self) -> &Query {
        &self.query
    }
}

impl<T: Element> Setting<T> {
    pub(super) fn new(program: &tree::Program, column: Column<T>) -> Result<Self, Error> {
        let refusal = |why| Error::Input(format!("`{}` is not a setting: {why}", column.query.text()));
        let Some((record, words)) = record_part(&column.query.expr) else {
            return Err(refusal("it is not a field of a record"));
        };
        if column.width() != 1 {
            return Err(refusal("it has several scalars, so take a handle on each"));
        }
        if !program.tables[record].host && !is_host(&program.tables[record].ty, words[0]) {
            return Err(refusal("it is not declared `host`"));
        }
        Ok(Self { column, record, word: words[0] })
    }

    /// Gives it a value, for [`Setup::assignments`](super::Setup::assignments). Nothing is parsed or compiled.
    pub fn to(&self, value: T) -> Assignment {
        let query = &self.column.query;
        let bits = value.to_words();
        let values = [bits as u32, (bits >> 32) as u32][..T::SCALAR.words()].to_vec();
        let words: Vec<_> = (self.word..self.word + values.len()).collect();
        let assign = Assign {
            target: Target::Record(self.record),
            path: vec![Access::Words(words.clone())],
            ty: query.ty().clone(),
            operator: None,
            value: query.expr.derive(ExprKind::Literal(values.clone()), query.ty().clone()),
            filter: None,
        };
        let text = format!("{}={}", query.text(), Datum::new(T::SCALAR, &values));
        let assignment = Assignment::new(query.details.program, text, assign, query.details.sources.clone());
        assignment.0.words.get_or_init(|| words);
        assignment.0.values.get_or_init(|| values);
        assignment
    }
}

impl Assignment {
    pub(super) fn new(program: Fingerprint, text: String, assign: Assign, sources: Sources) -> Self {
        let statement = Statement { span: assign.value.span, kind: StatementKind::Assign(assign) };
        let (serial, words, values) = (next_serial(), OnceLock::new(), OnceLock::new());
        Self(Arc::new(CheckedAssignment { program, serial, text, statement, sources, words, values }))
    }

    /// It as a text, such as `settings.rate=0.5`.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub(crate) fn statement(&self) -> &Statement {
        &self.0.statement
    }

    pub(super) fn assign(&self) -> &Assign {
        let StatementKind::Assign(assign) = &self.0.statement.kind else { unreachable!("it was made from one") };
        assign
    }

    /// The record, table or lattice that it writes.
    pub(super) fn table(&self) -> TableId {
        match self.assign().target {
            Target::Record(table) | Target::Column(table) | Target::Row(table, _) | Target::Scatter { table, .. } => {
                table
            }
            Target::Local(_) => unreachable!("the host has no locals"),
        }
    }

    pub(super) fn is_to_record(&self) -> bool {
        matches!(self.assign().target, Target::Record(_))
    }
}

impl<T: Element> ToColumn<T> for Column<T> {
    fn to_column(&self, _: &Program) -> Result<Cow<'_, Column<T>>, Error> {
        Ok(Cow::Borrowed(self))
    }
}

impl<T: Element> ToColumn<T> for Setting<T> {
    fn to_column(&self, _: &Program) -> Result<Cow<'_, Column<T>>, Error> {
        Ok(Cow::Borrowed(&self.column))
    }
}

impl<T: Element, S: AsRef<str> + ?Sized> ToColumn<T> for S {
    fn to_column(&self, program: &Program) -> Result<Cow<'_, Column<T>>, Error> {
        program.column(self.as_ref()).map(Cow::Owned)
    }
}

/// The table and the words of its rows that an expression names, if it computes nothing.
pub(crate) fn stored(expr: &Expr) -> Option<(TableId, Vec<usize>)> {
    match &*expr.kind {
        ExprKind::State(table) => Some((*table, (0..expr.ty.words()).collect())),
        ExprKind::Words(whole, words) => {
            stored(whole).map(|(table, all)| (table, words.iter().map(|word| all[*word]).collect()))
        }
        _ => None,
    }
}

/// As [`stored`], for a part of a record. It may also be an element of an array, at a literal index.
pub(super) fn record_part(expr: &Expr) -> Option<(TableId, Vec<usize>)> {
    let (whole, places) = match &*expr.kind {
        ExprKind::Words(whole, words) => (whole, words.clone()),
        ExprKind::Element(whole, index) if let ExprKind::Literal(index) = &*index.kind => {
            let first = index[0] as usize * expr.ty.words();
            (whole, (first..first + expr.ty.words()).collect())
        }
        _ => return stored(expr).filter(|_| expr.rows.is_none()),
    };
    let (record, all) = record_part(whole)?;
    Some((record, places.into_iter().map(|place| all.get(place).copied()).collect::<Option<_>>()?))
}

fn only_scalar(ty: &Type) -> Option<Scalar> {
    match ty {
        Type::Scalar(scalar) | Type::Vector(scalar, _) => Some(*scalar),
        Type::Array(element, _) => only_scalar(element),
        Type::Struct(declared) if let [field] = &declared.fields[..] => only_scalar(&field.ty),
        Type::Struct(_) => None,
    }
}
