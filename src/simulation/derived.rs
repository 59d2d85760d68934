//! Keeps what was worked out from a setting in step with it, when the host changes that setting during a run.

use super::handles::record_part;
use super::settings::words_of;
use super::{Model, Query, Simulation};
use crate::backend::Part;
use crate::check::is_host;
use crate::check::program::{Expr, Item, Table, TableKind};
use crate::check::usage::Usage;
use crate::columns;
use crate::error::Error;
use crate::float_mode::with_standard_floats;

impl Simulation {
    /// Calls `write`, which writes the state that `targets` name. Fields of records that were derived from that state
    /// then follow it, as in a resumed run, unless they have been given values of their own.
    ///
    /// If it would change a size, or the default of a `host` column, the records are put back and that is an error.
    pub fn write_and_derive(
        &mut self,
        targets: &[Query],
        write: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        targets.iter().try_for_each(|target| self.model.program.check_owns(target.details.program, "handle"))?;
        let inputs: Vec<_> =
            targets.iter().filter(|target| self.model.loading_reads(target)).map(Query::text).collect();
        if inputs.is_empty() {
            return write(self);
        }
        let mut before = self.records()?;
        write(self)?;
        let mut after = self.records()?;
        let derived = with_standard_floats(|| self.model.derive(&mut before, &mut after, &inputs.join("`, `")));
        let records = if derived.is_ok() { after } else { before };
        for (id, words) in records.into_iter().enumerate() {
            let planes = self.model.layout.tables[id].planes.clone();
            planes.zip(words).try_for_each(|(plane, word)| self.write_word(plane, word))?;
        }
        derived
    }

    /// The words of each record, by its table's number. Other tables have none.
    fn records(&mut self) -> Result<Vec<Vec<u32>>, Error> {
        let mut records = vec![Vec::new(); self.model.layout.tables.len()];
        for (id, words) in records.iter_mut().enumerate() {
            if matches!(self.model.tree().tables[id].kind, TableKind::Record) {
                let planes = self.model.layout.tables[id].planes.clone();
                let parts: Vec<_> = planes.map(|plane| Part { plane, rows: 0..1 }).collect();
                words.extend(self.backend().read(&parts)?.iter().map(|plane| plane[0]));
            }
        }
        Ok(records)
    }
}

impl Model {
    /// Whether a query is a part of a record that some size or default reads.
    fn loading_reads(&self, query: &Query) -> bool {
        *query.details.is_read_by_loading.get_or_init(|| {
            let Some((record, words)) = record_part(&query.expr) else { return false };
            let values = self.tree().tables.iter().flat_map(|table| sizes(table).chain([&table.default]));
            let reads = Usage::of(self.tree(), values, None).reads;
            words.into_iter().any(|word| reads.contains(&(record, word)))
        })
    }

    /// Updates the derived fields in `after`. Messages call what the host wrote `written`.
    fn derive(&mut self, before: &mut [Vec<u32>], after: &mut [Vec<u32>], written: &str) -> Result<(), Error> {
        let checked = self.checked.clone();
        let program = checked.program();
        let assigned = Usage::of(program, [], 0..program.functions.len()).writes;
        let refusal = |what: String| {
            Error::Input(format!("cannot change `{written}` during a run, since {what} depends on it; start a new run"))
        };
        let mut origins = self.origins.clone();
        for item in &program.load_order {
            let Item::Table(id) = *item else { continue };
            let table = &program.tables[id];
            for size in sizes(table) {
                if self.work_out_with(before, size)? != self.work_out_with(after, size)? {
                    return Err(refusal(format!("the size of `{}`", table.name)));
                }
            }
            let (old, new) = (self.work_out_with(before, &table.default)?, self.work_out_with(after, &table.default)?);
            for scalar in columns::scalars(&table.ty) {
                let (name, words) = (scalar.name(&table.name), words_of(&scalar));
                let (old, new) = (&old[words.clone()], &new[words.clone()]);
                let origin = origins.scalars.get_mut(&name);
                let follows = old != new && !origin.as_ref().is_some_and(|origin| origin.is_given);
                if let Some(value) = after[id].get_mut(words.clone()) {
                    if follows && *value == *old && !assigned.contains(&(id, words.start)) {
                        value.copy_from_slice(new);
                    }
                } else if follows && (table.host || is_host(&table.ty, words.start)) {
                    return Err(refusal(format!("the default of `{name}`")));
                }
                // A run that resumes this one must take these values for what it started with.
                if let Some(origin) = origin {
                    origin.default = new.to_vec();
                    origin.start = after[id].get(words).unwrap_or(new).to_vec();
                }
            }
        }
        self.origins = origins;
        Ok(())
    }

    /// What a size or a default comes to if the records have these words.
    fn work_out_with(&mut self, records: &mut [Vec<u32>], value: &Expr) -> Result<Vec<u32>, Error> {
        let mut swap = |model: &mut Self| {
            let own = records.iter_mut().enumerate().filter(|(_, words)| !words.is_empty());
            own.for_each(|(id, words)| std::mem::swap(&mut model.layout.tables[id].default, words));
        };
        swap(self);
        let words = self.work_out(value);
        swap(self);
        words
    }
}

fn sizes(table: &Table) -> impl Iterator<Item = &Expr> {
    let sizes = match &table.kind {
        TableKind::Record => [None, None],
        TableKind::Rows { rows, capacity, .. } => [rows.as_ref(), capacity.as_ref()],
        TableKind::Lattice { size, .. } => [size.as_ref(), None],
    };
    sizes.into_iter().flatten()
}
