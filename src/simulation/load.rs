//! Works out a program's constants, sizes and initial values.

use super::inputs::{Feed, LoadedTable};
use super::settings::Settling;
use super::{Model, Setup};
use crate::check::program::{Expr, Item, Table, TableId, TableKind};
use crate::error::Error;
use crate::ir::layout::TableLayout;
use crate::source::{Diagnostic, Span};
use crate::syntax::limits::STATE_WORDS;
use rustc_hash::FxHashMap;

/// The most rows that a table, or cells that a lattice, may have.
pub const MAX_ROWS: u32 = i32::MAX as u32;

/// The extent, along each axis, of a lattice that nobody sizes.
const DEFAULT_EXTENT: u32 = 16;

impl Model {
    pub(super) fn lay_out(&mut self, setup: &Setup, given: FxHashMap<TableId, LoadedTable>) -> Result<(), Error> {
        let checked = self.checked.clone();
        let program = checked.program();
        setup.sizes.iter().try_for_each(|(name, extent)| check_size(&program.tables, name, extent))?;
        check_width(&program.tables).map_err(|diagnostic| self.error(diagnostic))?;
        // Constants come first, as a setting may use any of them.
        self.work_out_constants()?;
        self.loaded = (0..program.tables.len())
            .filter(|id| given.get(id).is_some_and(|given| given.first_rows.is_some()))
            .collect();
        let mut settling = Settling::new(self, setup);
        for item in &program.load_order {
            if let Item::Table(id) = *item {
                let default = self.lay_out_table(id, &program.tables[id], setup, given.get(&id))?;
                settling.settle(self, id, &default, given.get(&id))?;
            }
        }
        settling.finish(self)
    }

    pub(super) fn work_out_constants(&mut self) -> Result<(), Error> {
        let checked = self.checked.clone();
        let program = checked.program();
        self.layout.constants.resize(program.constants.len(), Vec::new());
        self.layout.tables.resize(program.tables.len(), TableLayout::default());
        for item in &program.load_order {
            if let Item::Constant(id) = *item {
                self.layout.constants[id] = self.work_out(&program.constants[id].value)?;
            }
        }
        Ok(())
    }

    /// Gives the words of a row as the program's text has them, before any file.
    fn lay_out_table(
        &mut self,
        id: TableId,
        table: &Table,
        setup: &Setup,
        given: Option<&LoadedTable>,
    ) -> Result<Vec<u32>, Error> {
        let default = self.work_out(&table.default)?;
        let mut layout =
            TableLayout { rows: 1, capacity: 1, extent: [1; 3], default: default.clone(), ..TableLayout::default() };
        match &table.kind {
            TableKind::Record => {}
            TableKind::Rows { listed, rows, capacity, resizes } => {
                let declared = || rows.as_ref().map_or(Ok(listed.len() as u32), |rows| self.row_count(table, rows));
                layout.rows = given.and_then(|given| given.first_rows).map_or_else(declared, Ok)?;
                layout.capacity =
                    capacity.as_ref().map_or(Ok(layout.rows), |capacity| self.row_count(table, capacity))?;
                layout.count = resizes.then(|| self.layout.add_planes(1, 1).start);
                given.map_or(Ok(()), |given| given.check(table, &layout))?;
                if let Some(capacity) = capacity.as_ref().filter(|_| layout.rows > layout.capacity) {
                    let message = format!(
                        "`{}` starts with {} rows, past its capacity of {}",
                        table.name, layout.rows, layout.capacity
                    );
                    return Err(
                        self.error(Diagnostic::new(capacity.span, message).hint("raise the capacity, or leave it out"))
                    );
                }
            }
            TableKind::Lattice { size, boundaries, .. } => {
                let from_host =
                    setup.sizes.iter().rfind(|(name, _)| *name == table.name).map(|(_, extent)| extent.clone());
                let declared = size.as_ref().map(|size| self.work_out(size)).transpose()?;
                let extent = declared
                    .or(from_host)
                    .or_else(|| given?.extent.clone())
                    .unwrap_or_else(|| vec![DEFAULT_EXTENT; boundaries.len()]);
                layout.rows = self.cell_count(table, &extent, size.as_ref().map_or(table.span, |size| size.span))?;
                layout.capacity = layout.rows;
                layout.extent[..extent.len()].copy_from_slice(&extent);
                given.map_or(Ok(()), |given| given.check(table, &layout))?;
            }
        }
        layout.planes = self.layout.add_planes(table.ty.words(), layout.capacity);
        self.layout.tables[id] = layout;
        // Single columns are laid over as many listed rows. Anything else from a file replaces the list.
        let stays = |listed: &[Expr]| given.is_none_or(|given| !given.is_whole && given.rows as usize == listed.len());
        match &table.kind {
            TableKind::Rows { listed, .. } if !listed.is_empty() && stays(listed) => self.list_rows(id, listed)?,
            _ => self.notes.extend(given.and_then(|given| given.missing(table))),
        }
        given.map_or(Ok(()), |given| self.take_in(id, table, given))?;
        Ok(default)
    }

    /// Refuses to run while a table that takes its rows from a file has been given none.
    pub(crate) fn check_loaded(&self) -> Result<(), Error> {
        let Some(Table { name, span, .. }) = self.unloaded_table() else { return Ok(()) };
        let message = format!("`{name}` takes its rows from a file, and none was loaded");
        let hint = format!("give `--load {name}=FILE`, or declare its size, as in `{name}(rows = 100)`");
        Err(self.error(Diagnostic::new(*span, message).hint(hint)))
    }

    fn unloaded_table(&self) -> Option<&Table> {
        let mut tables = self.tree().tables.iter().enumerate();
        let unloaded = tables.find(|(id, table)| table.needs_file && !self.loaded.contains(id));
        unloaded.filter(|_| self.resumed.is_none()).map(|(_, table)| table)
    }

    /// An error in a size or an initial value, whose cause may be a table that has no rows for want of a file.
    pub(super) fn sizing_error(&self, diagnostic: Diagnostic) -> Error {
        self.error(match self.unloaded_table() {
            Some(Table { name, .. }) => diagnostic.hint(format!("`{name}` has no rows without `--load {name}=FILE`")),
            None => diagnostic,
        })
    }

    /// A record's values are read now, as sizes may depend on them. Rows are read when there is a backend for them.
    fn take_in(&mut self, id: TableId, table: &Table, given: &LoadedTable) -> Result<(), Error> {
        let layout = &mut self.layout.tables[id];
        self.listed.extend(layout.count.map(|plane| (plane, vec![given.rows])));
        for source in &given.sources {
            if matches!(table.kind, TableKind::Record) {
                source.pour(&mut |word, _, words| {
                    layout.default[word] = words[0];
                    Ok(())
                })?;
            } else {
                self.feeds.push(Feed { first_plane: layout.planes.start, source: source.clone() });
            }
        }
        Ok(())
    }

    fn list_rows(&mut self, table: TableId, rows: &[Expr]) -> Result<(), Error> {
        let mut planes: Vec<_> =
            self.layout.tables[table].planes.clone().map(|plane| (plane, Vec::with_capacity(rows.len()))).collect();
        for row in self.work_out_all(rows)? {
            planes.iter_mut().zip(row).for_each(|((_, words), word)| words.push(word));
        }
        self.listed.extend(planes.into_iter().filter(|(_, words)| !words.is_empty()));
        Ok(())
    }

    fn row_count(&self, table: &Table, count: &Expr) -> Result<u32, Error> {
        let rows = self.work_out(count)?[0] as i32;
        let negative = || {
            Diagnostic::new(count.span, format!("`{}` cannot have {rows} rows", table.name))
                .hint("a row count is 0 or more")
        };
        u32::try_from(rows).map_err(|_| self.sizing_error(negative()))
    }

    fn cell_count(&self, table: &Table, extent: &[u32], span: Span) -> Result<u32, Error> {
        let lengths = || extent.iter().map(|length| i128::from(*length as i32));
        let cells = u32::try_from(lengths().map(|length| length.max(0)).product::<i128>()).ok();
        cells.filter(|cells| (1..=MAX_ROWS).contains(cells)).ok_or_else(|| {
            let size = lengths().map(|length| length.to_string()).collect::<Vec<_>>().join(" x ");
            let mut hint = format!("a lattice has at least 1 cell along each axis, and at most {MAX_ROWS} in all");
            if extent.contains(&0) {
                hint += "; if its size comes from a file, give that with `--load`";
            }
            self.sizing_error(
                Diagnostic::new(span, format!("`{}` cannot have a size of {size}", table.name)).hint(hint),
            )
        })
    }
}

fn check_width(tables: &[Table]) -> Result<(), Diagnostic> {
    let mut words = 0;
    for table in tables {
        words += table.ty.words();
        if words > STATE_WORDS {
            let message = format!(
                "with `{}`, one row of all the state has more than the limit of {STATE_WORDS} words",
                table.name
            );
            return Err(
                Diagnostic::new(table.span, message).hint("keep many values in the rows of a table, not in arrays")
            );
        }
    }
    Ok(())
}

fn check_size(tables: &[Table], name: &str, extent: &[u32]) -> Result<(), Error> {
    let lattices = || {
        tables.iter().filter_map(|table| match &table.kind {
            TableKind::Lattice { size, boundaries, .. } => {
                Some((table.name.as_str(), size.is_some(), boundaries.len()))
            }
            _ => None,
        })
    };
    let problem = match lattices().find(|lattice| lattice.0 == name) {
        Some((_, true, _)) => {
            "the program declares its size; change that, or `--set` the setting it comes from".to_owned()
        }
        Some((.., axes)) if axes != extent.len() => {
            format!("it has {axes} axes, so write {name}={}", vec!["64"; axes].join("x"))
        }
        Some(_) if extent.iter().any(|length| *length > MAX_ROWS) => format!("a lattice has at most {MAX_ROWS} cells"),
        Some(_) => return Ok(()),
        None if lattices().next().is_none() => "the program has no lattices".to_owned(),
        None => {
            format!("the program's lattices are {}", lattices().map(|lattice| lattice.0).collect::<Vec<_>>().join(", "))
        }
    };
    Err(Error::Input(format!("cannot size `{name}`: {problem}")))
}
