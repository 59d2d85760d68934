//! Refuses loads whose names do not match up, where a field would otherwise be zero by mistake.

use super::columns::Column;
use super::import::Matching;
use super::names::Rename;
use super::{cannot, listed, quoted};
use crate::check::program::{Expr, ExprKind, Program, Statement, StatementKind, Table, TableId, TableKind};
use crate::check::usage::{Usage, assigned_words};
use crate::error::Error;
use crate::simulation::LoadedTable;
use rustc_hash::{FxHashMap, FxHashSet};
use std::io;
use std::path::Path;

/// What one `--load` asked for and found.
pub struct Load<'a> {
    pub table: TableId,
    pub file: &'a Path,
    pub is_whole: bool,
    /// The scalars that it could have filled.
    pub wanted: Vec<Column>,
    pub matching: Matching,
}

/// Checks that some file had the column that a `--rename` names.
pub fn check_rename(table: &Table, id: TableId, rename: &Rename, loads: &[Load]) -> Result<(), Error> {
    let (name, header) = (&table.name, quoted(&rename.header));
    let loads: Vec<_> = loads.iter().filter(|load| load.table == id).collect();
    if loads.iter().flat_map(|load| &load.matching.used).any(|(_, column)| column.is_within(&rename.path)) {
        return Ok(());
    }
    let files = loads.iter().map(|load| load.file.display().to_string()).collect::<Vec<_>>().join(" or ");
    let problem = match listed(loads.iter().flat_map(|load| &load.matching.unused)) {
        _ if loads.is_empty() => format!("nothing is loaded into `{name}`; give `--load {name}=FILE`"),
        unused if unused.is_empty() => format!("there is no column {header} for it in {files}"),
        unused => format!("there is no column {header} for it in {files}; the unused ones are {unused}"),
    };
    Err(Error::Input(format!("cannot rename `{name}{}`: {problem}", rename.path)))
}

/// Refuses a file that lacks a field which nothing else gives a value, and has a column which nothing uses.
/// The column is most likely that field under another name.
pub fn check_columns(
    program: &Program,
    loads: &[Load],
    tables: &FxHashMap<TableId, LoadedTable>,
    settings: &[&Statement],
) -> Result<(), Error> {
    for load in loads.iter().filter(|load| !load.matching.unused.is_empty()) {
        let table = &program.tables[load.table];
        // One file may be loaded several times, with some columns for one table and some for another.
        let same_file = loads.iter().filter(|other| other.file == load.file);
        let used: FxHashSet<_> = same_file.flat_map(|other| &other.matching.used).map(|(name, _)| name).collect();
        let unused: Vec<_> = load.matching.unused.iter().filter(|name| !used.contains(name)).collect();

        let (loaded, mut assigned) = (&tables[&load.table], Usage::of(program, [], program.init).writes);
        let keeps_listed_rows = !load.is_whole
            && matches!(&table.kind, TableKind::Rows { listed, .. } if listed.len() == loaded.rows as usize);
        for setting in settings {
            if let StatementKind::Assign(assign) = &setting.kind {
                assigned.extend(assigned_words(program, assign));
            }
        }
        let has_value = |column: &&Column| {
            let word = column.starts[0];
            loaded.words.contains(&word)
                || has_written_default(&table.default, word)
                || assigned.contains(&(load.table, word))
                || keeps_listed_rows
        };
        let lacking: Vec<_> = load.wanted.iter().filter(|it| !has_value(it)).map(|it| it.name(&table.name)).collect();
        if let ([field, ..], [header, ..]) = (&lacking[..], &unused[..]) {
            let example = match (lacking.len(), unused.len()) {
                (1, 1) => format!("{field}={header}"),
                _ => format!("{field}=HEADER"),
            };
            let why = format!(
                "it has no column for {}, and nothing uses its {}; to load a field from a column with another name, \
                 give `--rename {example}`, or else write a default for the field, as in `= 0`",
                listed(&lacking),
                listed(&unused),
            );
            return Err(cannot("load", load.file, io::Error::other(why)));
        }
    }
    Ok(())
}

/// Whether the program's text gives a word of a row its default, even if only as `= {}`.
fn has_written_default(row: &Expr, word: usize) -> bool {
    let ExprKind::Build(parts) = row.kind.as_ref() else { return true };
    let mut covering = parts.iter().filter(|(start, part)| (*start..start + part.ty.words()).contains(&word));
    covering.any(|(start, part)| {
        matches!(part.kind.as_ref(), ExprKind::Build(inner) if inner.is_empty())
            || has_written_default(part, word - start)
    })
}
