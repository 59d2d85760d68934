//! Checks constants, records, tables and lattices.

use super::advice;
use super::calls::by_name;
use super::checker::{Checker, Outcome, error};
use super::literal;
use super::loading::Reader;
use super::program::{Boundary, ConstantId, Expr, Item, Table, TableId, TableKind};
use super::types::{Scalar, Type};
use crate::source::Span;
use crate::syntax::tree::{self, ExprKind};
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct CheckedConstant {
    pub value: Expr,
    /// From [`Checker::fold_words`].
    pub words: Arc<[Option<u32>]>,
}

/// What a statement needs to know of a record, a table or a lattice.
#[derive(Clone)]
pub(super) struct StateType {
    pub row: Type,
    pub form: Form,
    pub host: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Record,
    Table,
    /// With its number of dimensions.
    Lattice(usize),
}

const CYCLE: &str = "depends on itself";

impl Checker {
    pub(super) fn constant(&mut self, id: ConstantId, used: Span) -> Outcome<CheckedConstant> {
        self.demand(
            |checker| &mut checker.constants,
            id,
            (used, CYCLE),
            |checker, syntax| {
                let value = match &syntax.ty {
                    Some(ty) => {
                        checker.type_called(ty, &syntax.name.text).and_then(|ty| checker.typed(&syntax.value, &ty))?
                    }
                    None => checker.expression(&syntax.value, None)?,
                };
                checker.check_reads([&value], Reader::Constant)?;
                checker.load_order.push(Item::Constant(id));
                Ok(CheckedConstant { words: checker.fold_words(&value).into(), value })
            },
        )
    }

    pub(super) fn state_type(&mut self, id: TableId, used: Span) -> Outcome<StateType> {
        self.demand(
            |checker| &mut checker.state_types,
            id,
            (used, CYCLE),
            |checker, syntax| {
                let (row, form) = match checker.collection(&syntax.ty)? {
                    Some(collection) => (collection.row, collection.dimensions.map_or(Form::Table, Form::Lattice)),
                    None => (&syntax.ty, Form::Record),
                };
                Ok(StateType { row: checker.type_called(row, &syntax.name.text)?, form, host: syntax.host })
            },
        )
    }

    /// The type of a table that a checked expression mentions.
    pub(super) fn known_state_type(&self, id: TableId) -> &StateType {
        self.state_types[id].done().expect("a table's state is worked out when it is first named")
    }

    pub(super) fn table(&mut self, id: TableId, used: Span) -> Outcome<Arc<Table>> {
        self.demand(
            |checker| &mut checker.tables,
            id,
            (used, CYCLE),
            |checker, syntax| {
                let span = syntax.name.span;
                let StateType { row, form, host } = checker.state_type(id, span)?;
                if let Some(output) = syntax.output {
                    return Err(error(output, "only a `table<lusine.widget>` can be `output`")
                        .hint("leave it out; the host can read any state"));
                }
                let default = match (&syntax.value, form) {
                    (Some(value), Form::Record) => checker.single_typed(value, &row, "a record's value")?,
                    _ => checker.default_value(&row, span),
                };
                let kind = match form {
                    Form::Record => TableKind::Record,
                    Form::Table => checker.table_rows(syntax, &row)?,
                    Form::Lattice(dimensions) => checker.lattice(syntax, dimensions)?,
                };
                let others: Vec<&Expr> = match &kind {
                    TableKind::Record => Vec::new(),
                    TableKind::Rows { listed, rows, capacity, .. } => {
                        listed.iter().chain(rows).chain(capacity).collect()
                    }
                    TableKind::Lattice { size, .. } => size.iter().collect(),
                };
                checker.check_reads(others.into_iter().chain([&default]), Reader::Initialiser)?;
                checker.load_order.push(Item::Table(id));
                let needs_file = form == Form::Table && syntax.options.is_empty() && syntax.value.is_none();
                Ok(Arc::new(Table { name: syntax.name.text.clone(), span, ty: row, host, default, kind, needs_file }))
            },
        )
    }

    /// A number of rows or of steps.
    pub(super) fn size(&mut self, syntax: &tree::Expr) -> Outcome<Expr> {
        self.single_typed(syntax, &Type::INTEGER, "a size")
    }

    fn table_rows(&mut self, syntax: &tree::State, row: &Type) -> Outcome<TableKind> {
        let [rows, capacity] = by_name(&syntax.options, ["rows", "capacity"], "a table", "option")?;
        let listed = match (&syntax.value, rows) {
            (Some(value), Some(rows)) => {
                return Err(error(rows.span, "a table has either `rows` or a list of rows, not both")
                    .label(value.span, "its rows are listed here")
                    .hint("`capacity` makes room for more rows than are listed"));
            }
            (Some(value), None) => listed_rows(value, row)?,
            (None, _) => &[],
        };
        let rows = rows.map(|rows| self.size(rows)).transpose()?;
        let capacity = capacity.map(|capacity| self.size(capacity)).transpose()?;
        let listed = self.each(listed, |checker, item| match &item.name {
            Some(name) => Err(error(name.span, "each row of a table has braces of its own")
                .hint("write `{ { x = 1.0 }, { x = 2.0 } }`")),
            None => checker.single_typed(&item.value, row, "a listed row"),
        })?;
        Ok(TableKind::Rows { listed, rows, capacity, resizes: false })
    }

    fn lattice(&mut self, syntax: &tree::State, dimensions: usize) -> Outcome<TableKind> {
        if let Some(value) = &syntax.value {
            return Err(error(value.span, "a lattice has no list of cells")
                .hint("give its fields defaults, or fill it in `void init()`"));
        }
        let [size, spacing, boundary] =
            by_name(&syntax.options, ["size", "spacing", "boundary"], "a lattice", "option")?;
        let ty = Type::with_components(Scalar::Integer, dimensions);
        Ok(TableKind::Lattice {
            size: size.map(|size| self.single_typed(size, &ty, "a size")).transpose()?,
            spacing: spacing.map_or(Ok(1.0), |spacing| self.spacing(spacing))?,
            boundaries: boundary.map_or(Ok(vec![Boundary::Wall; dimensions]), |rules| boundaries(rules, dimensions))?,
        })
    }

    /// In metres.
    fn spacing(&mut self, syntax: &tree::Expr) -> Outcome<f32> {
        let metres = match &syntax.ungrouped().kind {
            ExprKind::Length(number, power) => Some(literal::scaled(number, *power)),
            ExprKind::Sign(..) | ExprKind::Chain(..) => None,
            _ => self.typed(syntax, &Type::FLOAT).map(|value| self.fold(&value))?.map(f32::from_bits),
        };
        metres.filter(|metres| *metres > 0.0 && metres.is_finite()).ok_or_else(|| {
            error(syntax.span, "`spacing` must be a positive length")
                .hint("write a number and a unit, such as `0.5 mm`; the units are nm, um, mm, cm, m and km")
        })
    }

    /// `lusine.version version = { { number = 1 } };`
    pub(super) fn version(&mut self, file: usize, syntax: &tree::State) -> Outcome<()> {
        let items = match syntax.value.as_ref().map(|value| &value.kind) {
            Some(ExprKind::List(items) | ExprKind::Build(_, items)) => super::construct::without_double_braces(items),
            _ => &[],
        };
        let [Some(number)] = by_name(items, ["number"], "`lusine.version`", "field")? else {
            return Err(error(syntax.name.span, "this version has no number").hint("write `= { { number = 1 } }`"));
        };
        match self.in_file(file, |checker| checker.length(number))? {
            1 => Ok(()),
            other => Err(error(number.span, format!("this program is written for version {other} of Lusine"))
                .hint("only version 1 is supported")),
        }
    }
}

/// The rows in a table's initialiser. A second pair of braces is dropped where it could not be a row.
fn listed_rows<'a>(value: &'a tree::Expr, row: &Type) -> Outcome<&'a [tree::Item]> {
    let ExprKind::List(items) = &value.kind else {
        return Err(error(value.span, "a table starts from a list of rows")
            .hint("write `= { row, row }`, or `(rows = n)` after its name and fill it in `void init()`"));
    };
    let inner = super::construct::without_double_braces(items);
    let braced =
        |item: &tree::Item| item.name.is_none() && matches!(item.value.kind, ExprKind::List(_) | ExprKind::Build(..));
    let are_rows = match row {
        Type::Scalar(_) => true,
        Type::Vector(..) | Type::Array(..) => false,
        Type::Struct(declared) => {
            declared.fields.first().is_some_and(|first| matches!(first.ty, Type::Scalar(_))) && inner.iter().all(braced)
        }
    };
    Ok(if are_rows && !inner.is_empty() { inner } else { items })
}

fn boundaries(syntax: &tree::Expr, dimensions: usize) -> Outcome<Vec<Boundary>> {
    const RULES: [(&str, Boundary); 3] =
        [("periodic", Boundary::Periodic), ("wall", Boundary::Wall), ("open", Boundary::Open)];
    let rule = |syntax: &tree::Expr| {
        let text = if let ExprKind::Path(path) = &syntax.kind { path.text() } else { String::new() };
        RULES.iter().find(|(name, _)| *name == text).map(|(_, rule)| *rule).ok_or_else(|| {
            error(syntax.span, "unknown boundary").hint(advice::for_choice(
                &text,
                "boundaries",
                RULES.iter().map(|(name, _)| *name),
            ))
        })
    };
    match &syntax.kind {
        ExprKind::List(items) if items.len() == dimensions => items.iter().map(|item| rule(&item.value)).collect(),
        ExprKind::List(items) => {
            let (axes, rules) = (advice::counted(dimensions, "dimension"), advice::counted(items.len(), "rule"));
            Err(error(syntax.span, format!("this lattice has {axes}, but the list has {rules}"))
                .hint("give one rule for each axis, or one for all without braces"))
        }
        _ => Ok(vec![rule(syntax)?; dimensions]),
    }
}
