//! Finds the `host` settings that a page can change, and the initial values that follow from them.

use crate::check::is_host;
use crate::check::program::{
    Assign, Boundary, Expr, ExprKind, Item, Statement, StatementKind, Table, TableId, TableKind, Target,
};
use crate::check::usage::Usage;
use crate::ir::lower::Job;
use crate::ir::{Inst, Plane};
use crate::{Error, Model, Type};
use rustc_hash::FxHashSet;
use serde::Serialize;

/// A model's settings, and how a new run follows them.
pub struct Settings {
    pub list: Vec<Setting>,
    /// For each table whose initial values read a setting that can change, in the order of loading,
    /// a statement that works them out again.
    pub followers: Vec<Statement>,
}

/// One scalar of `host` state in a record, or the seed.
#[derive(Serialize)]
pub struct Setting {
    /// As `--set` spells it.
    name: String,
    scalar: &'static str,
    /// The first of its planes.
    plane: u32,
    /// Whether the shaders or the loaded data depend on its value, so that it gets no control.
    fixed: bool,
    /// Whether `--seed` gives it, rather than `--set`.
    is_seed: bool,
    /// Whether its default follows from a setting that can change.
    is_derived: bool,
}

/// State planes.
type Planes = FxHashSet<u32>;

impl Settings {
    /// `given` are the settings with which the model was loaded.
    pub fn of(model: &Model, given: &[Statement]) -> Result<Self, Error> {
        let fixed = fixed_planes(model)?;
        let mut list = Vec::new();
        if model.seed().is_some() {
            let plane = model.layout.seed.start;
            let name = "seed".to_owned();
            list.push(Setting { name, scalar: "long", plane, fixed: false, is_seed: true, is_derived: false });
        }
        let tables = model.tree().tables.iter().zip(&model.layout.tables);
        for (record, layout) in tables.filter(|(table, _)| matches!(table.kind, TableKind::Record)) {
            let mut word = 0;
            for (path, scalar) in record.ty.leaves() {
                if record.host || is_host(&record.ty, word) {
                    let (name, plane) = (format!("{}{path}", record.name), layout.planes.start + word as u32);
                    let default = ExprKind::Words(record.default.clone(), vec![word]);
                    let is_derived =
                        !reads(model, [&Expr::new(default, Type::BITS, None, record.span)])?.is_subset(&fixed);
                    let fixed = (plane..).take(scalar.words()).any(|plane| fixed.contains(&plane));
                    list.push(Setting { name, scalar: scalar.name(), plane, fixed, is_seed: false, is_derived });
                }
                word += scalar.words();
            }
        }
        let mut followers = Vec::new();
        for (id, table) in in_load_order(model) {
            if !reads(model, initial_values(table))?.is_subset(&fixed) {
                followers.push(initialise(id, table, given));
            }
        }
        Ok(Self { list, followers })
    }
}

/// The planes of the seed, and those of records that a step or a widget may read. A change to any other cannot
/// alter a run that has begun.
pub fn read_after_start(model: &Model) -> Vec<u32> {
    let program = model.tree();
    let usage = Usage::of(program, program.widgets.iter().map(|widget| &widget.quantity), program.main);
    let of_records = usage.reads.into_iter().filter(|(id, _)| matches!(program.tables[*id].kind, TableKind::Record));
    let mut planes: Vec<_> = of_records.map(|(id, word)| model.layout.tables[id].planes.start + word as u32).collect();
    planes.extend(model.layout.seed.clone());
    planes.sort_unstable();
    planes
}

/// The words of records that decide a size, what lies past a lattice's open edge, or what a loaded file leaves out.
fn fixed_planes(model: &Model) -> Result<Planes, Error> {
    let mut fixed = Planes::default();
    for (id, table) in in_load_order(model).rev() {
        let deciders: Vec<Expr> = match &table.kind {
            TableKind::Rows { rows, capacity, .. } => rows.iter().chain(capacity).cloned().collect(),
            TableKind::Lattice { size, boundaries, .. } => {
                size.iter().chain(boundaries.contains(&Boundary::Open).then_some(&table.default)).cloned().collect()
            }
            TableKind::Record => {
                let words = model.layout.tables[id].planes.clone().enumerate();
                let initial = |(word, _)| ExprKind::Words(table.default.clone(), vec![word]);
                let initials = words.filter(|(_, plane)| fixed.contains(plane)).map(initial);
                initials.map(|kind| Expr::new(kind, Type::BITS, None, table.span)).collect()
            }
        };
        fixed.extend(reads(model, &deciders)?);
        if model.loaded.contains(&id) {
            fixed.extend(reads(model, initial_values(table))?);
        }
    }
    Ok(fixed)
}

/// The state planes that the code for some values loads.
fn reads<'a>(model: &Model, values: impl IntoIterator<Item = &'a Expr>) -> Result<Planes, Error> {
    let mut planes = Planes::default();
    for value in values {
        for inst in &model.lower(model.lowering(), Job::Evaluate(value))?.routine.body {
            inst.walk(&mut |inst| {
                if let Inst::Load { plane: Plane::State(plane), .. } = inst {
                    planes.insert(*plane);
                }
            });
        }
    }
    Ok(planes)
}

/// Gives a table its default, then its listed rows, then those of the `given` settings that are its own.
fn initialise(id: TableId, table: &Table, given: &[Statement]) -> Statement {
    let span = table.span;
    let assign = |target, value: &Expr| {
        let (ty, value) = (table.ty.clone(), value.clone());
        let kind = StatementKind::Assign(Assign { target, path: Vec::new(), ty, operator: None, value, filter: None });
        Statement { kind, span }
    };
    let whole = if matches!(table.kind, TableKind::Record) { Target::Record(id) } else { Target::Column(id) };
    let row = |row| Target::Row(id, Expr::new(ExprKind::Literal(vec![row]), Type::INTEGER, None, span));
    let is_own = |setting: &&Statement| {
        let StatementKind::Assign(Assign { target, .. }) = &setting.kind else { return false };
        matches!(target, Target::Record(table) | Target::Column(table) | Target::Row(table, _) if *table == id)
    };
    let mut statements = vec![assign(whole, &table.default)];
    statements.extend((0..).zip(listed(table)).map(|(number, value)| assign(row(number), value)));
    statements.extend(given.iter().filter(is_own).cloned());
    Statement { kind: StatementKind::Block(statements), span }
}

fn in_load_order(model: &Model) -> impl DoubleEndedIterator<Item = (TableId, &Table)> {
    let program = model.tree();
    program.load_order.iter().filter_map(|item| match *item {
        Item::Table(id) => Some((id, &program.tables[id])),
        Item::Constant(_) => None,
    })
}

fn initial_values(table: &Table) -> impl Iterator<Item = &Expr> {
    listed(table).iter().chain([&table.default])
}

fn listed(table: &Table) -> &[Expr] {
    if let TableKind::Rows { listed, .. } = &table.kind { listed } else { &[] }
}
