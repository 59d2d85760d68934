//! Decides each `host` value from the program, the files and the host's settings, and refuses what would be ignored.

use super::inputs::{Feed, LoadedTable, Origin, Origins, Sink, Source};
use super::{Assignment, Model, Setup};
use crate::check::is_host;
use crate::check::program::{Expr, Program, TableId, TableKind};
use crate::check::usage::{StateWord, Usage, part_for};
use crate::columns::{self, Column};
use crate::data::Datum;
use crate::error::Error;
use crate::source::Diagnostic;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// What is known of the settings while the tables are laid out, one after another.
pub(super) struct Settling {
    /// What the checkpoint says of its run, if this run resumes one.
    earlier: Option<Origins>,
    /// Each record so far, with the words that it had at the start of that run.
    earlier_records: Vec<(TableId, Vec<u32>)>,
    /// The settings of columns, which run later, on the backend.
    column_settings: Vec<Assignment>,
    /// The words of records that a setting writes. In a resumed run, only those to which it gives a new value.
    changed: BTreeSet<StateWord>,
    /// The words of records that the program assigns. Only a resumed run needs them.
    assigned: FxHashSet<StateWord>,
}

impl Settling {
    pub fn new(model: &mut Model, setup: &Setup) -> Self {
        let earlier = model.resumed.as_ref().map(|resumed| resumed.origins.clone());
        let (mut column_settings, mut texts) = (Vec::new(), Vec::new());
        for setting in model.settings.iter().filter(|setting| !setting.is_to_record()) {
            column_settings.push(setting.clone());
            texts.push(setting.text().to_owned());
        }
        let mut assigned = FxHashSet::default();
        if let Some(earlier) = &earlier {
            assigned = Usage::of(model.tree(), [], 0..model.tree().functions.len()).writes;
            if texts.is_empty() || (setup.is_rerun && texts == earlier.columns) {
                // Rows may have moved or been added since these ran, so to run them again would change the result.
                model.settings.retain(Assignment::is_to_record);
                texts.clone_from(&earlier.columns);
            }
        }
        model.origins.columns = texts;
        Self { earlier, earlier_records: Vec::new(), column_settings, changed: BTreeSet::new(), assigned }
    }

    /// Applies the settings of a table that has just been laid out. The program gives its rows `default`.
    pub fn settle(
        &mut self,
        model: &mut Model,
        id: TableId,
        default: &[u32],
        given: Option<&LoadedTable>,
    ) -> Result<(), Error> {
        let checked = model.checked.clone();
        let table = &checked.program().tables[id];
        let is_record = matches!(table.kind, TableKind::Record);
        self.check_rows(model, id, given)?;

        let from_file = model.layout.tables[id].default.clone();
        let mut set = FxHashSet::default();
        let of_record = |setting: &mut Assignment| setting.is_to_record() && setting.table() == id;
        for setting in model.settings.extract_if(.., of_record).collect::<Vec<_>>() {
            let values = model.values_written(&setting)?;
            for (word, value) in model.words_written(&setting)?.iter().zip(values) {
                model.layout.tables[id].default[*word] = *value;
                set.insert(*word);
            }
        }
        for setting in self.column_settings.iter().filter(|setting| setting.table() == id) {
            set.extend(model.words_written(setting)?);
        }
        let is_setting = |word| table.host || is_host(&table.ty, word);
        let resumes_record = is_record && self.earlier.is_some();
        if !resumes_record && !(0..default.len()).any(is_setting) {
            return Ok(());
        }

        let unchanged_default = self.as_earlier(model, &table.default)?;
        let mut earlier_record = from_file.clone();
        for scalar in columns::scalars(&table.ty) {
            let (name, words) = (scalar.name(&table.name), words_of(&scalar));
            let (word, now) = (words.start, &default[words.clone()]);
            let (is_host, is_set) = (is_setting(word), set.contains(&word));
            if !is_host && (!is_record || self.assigned.contains(&(id, word))) {
                continue;
            }
            let mut is_given = given.is_some_and(|given| given.words.contains(&word));
            let mut is_changed = is_set;
            if let Some(earlier) = &self.earlier {
                let unchanged = &unchanged_default[words.clone()];
                let origin = earlier
                    .scalars
                    .get(&name)
                    .filter(|origin| origin.default.len() == words.len() && origin.start.len() == words.len());
                let earlier_default = origin.map_or(unchanged, |origin| &origin.default);
                let stored = if is_record { &from_file[words.clone()] } else { earlier_default };
                // A checkpoint of the first release does not say which columns were given, so they all stay.
                is_given = origin.map_or(!is_record, |origin| origin.is_given) || stored != earlier_default;
                is_changed &= *stored != model.layout.tables[id].default[words.clone()];
                if let Some(origin) = origin {
                    earlier_record[words.clone()].copy_from_slice(&origin.start);
                }
                let is_listed = matches!(&table.kind, TableKind::Rows { listed, .. } if !listed.is_empty());
                if !is_set && now != stored && (is_record || !(is_given || is_listed)) {
                    let part = part_for(&table.default, word);
                    let follows = !is_given && self.changed_input(model, part).is_some();
                    // Inserted rows may have values of their own, which must not be overwritten unasked.
                    if follows && model.layout.tables[id].count.is_none() {
                        overwrite(model, id, word, now);
                    } else if follows || (is_host && unchanged != earlier_default) {
                        let [was, now] = [stored, now].map(|words| Datum::new(scalar.scalar, words));
                        let message =
                            format!("the checkpoint has {was} for `{name}`, and the program's default is now {now}");
                        let hint =
                            format!("add --set {name}={was} to go on as before, or --set {name}={now} to change it");
                        return Err(
                            model.error(Diagnostic::new(part.map_or(table.span, |part| part.span), message).hint(hint))
                        );
                    }
                }
            }
            if is_changed && is_record {
                self.changed.insert((id, word));
            }
            if is_host {
                let start = model.layout.tables[id].default[words].to_vec();
                let origin = Origin { default: now.to_vec(), start, is_given: is_given || is_set };
                model.origins.scalars.insert(name, origin);
            }
        }
        if resumes_record {
            self.earlier_records.push((id, earlier_record));
        }
        Ok(())
    }

    /// Refuses to resume with a new value for a setting that only the start of a run reads.
    pub fn finish(&self, model: &Model) -> Result<(), Error> {
        if self.earlier.is_none() || self.changed.is_empty() {
            return Ok(());
        }
        let program = model.tree();
        let mut at_start = Vec::new();
        let mut later: Vec<_> = program.widgets.iter().map(|widget| &widget.quantity).collect();
        later.extend(model.assertions.iter().chain(&model.until));
        for (id, table) in program.tables.iter().enumerate() {
            let is_state = |word: &usize| match table.kind {
                TableKind::Record => self.assigned.contains(&(id, *word)),
                _ => !table.host && !is_host(&table.ty, *word),
            };
            at_start.extend((0..table.ty.words()).filter(is_state).filter_map(|word| part_for(&table.default, word)));
            if let TableKind::Rows { listed, capacity, .. } = &table.kind {
                at_start.extend(listed);
                later.extend(capacity);
            }
        }
        let at_start = self.inputs(program, Usage::of(program, at_start, program.init));
        let later = self.inputs(program, Usage::of(program, later, program.main));
        match self.changed.iter().find(|word| at_start.contains(word) && !later.contains(word)) {
            Some(&word) => {
                Err(no_effect(program, word, "only `init` and initial values read it, and a resumed run skips those"))
            }
            None => Ok(()),
        }
    }

    /// Refuses a setting that changes the declared rows of a table, when a file decides them.
    fn check_rows(&mut self, model: &mut Model, id: TableId, given: Option<&LoadedTable>) -> Result<(), Error> {
        let checked = model.checked.clone();
        let table = &checked.program().tables[id];
        let (TableKind::Rows { rows: Some(rows), .. }, Some(given)) = (&table.kind, given) else { return Ok(()) };
        let Some(word) = self.changed_input(model, Some(rows)) else { return Ok(()) };
        let declared = model.work_out(rows)?[0];
        let expected = if self.earlier.is_some() { self.as_earlier(model, rows)?[0] } else { given.rows };
        if declared == expected {
            return Ok(());
        }
        let (name, file) = (&table.name, given.file.display());
        let why = format!(
            "it would start `{name}` with {} rows, but that takes its {} rows from {file}",
            declared as i32, given.rows
        );
        Err(no_effect(checked.program(), word, &why))
    }

    /// What a value comes to with the settings that the checkpoint's run started with.
    fn as_earlier(&mut self, model: &mut Model, value: &Expr) -> Result<Vec<u32>, Error> {
        let mut swap = |model: &mut Model| {
            for (id, words) in &mut self.earlier_records {
                std::mem::swap(&mut model.layout.tables[*id].default, words);
            }
        };
        swap(model);
        let words = model.work_out(value);
        swap(model);
        words
    }

    /// A changed setting on which a value depends, if there is one.
    fn changed_input(&self, model: &Model, value: Option<&Expr>) -> Option<StateWord> {
        self.changed.first()?;
        let inputs = self.inputs(model.tree(), Usage::of(model.tree(), value, None));
        self.changed.iter().copied().find(|word| inputs.contains(word))
    }

    /// The words that some code reads, with those from which the settings among them are derived.
    fn inputs(&self, program: &Program, usage: Usage) -> FxHashSet<StateWord> {
        let (mut inputs, mut new) = (FxHashSet::default(), usage.reads);
        while !new.is_empty() {
            inputs.extend(new.iter().copied());
            let derived = new.iter().filter(|&&(id, word)| match &program.tables[id] {
                table if matches!(table.kind, TableKind::Record) => !self.assigned.contains(&(id, word)),
                table => table.host || is_host(&table.ty, word),
            });
            let parts = derived.filter_map(|&(id, word)| part_for(&program.tables[id].default, word));
            new = Usage::of(program, parts, None).reads;
            new.retain(|word| !inputs.contains(word));
        }
        inputs
    }
}

pub(super) fn words_of(scalar: &Column) -> Range<usize> {
    scalar.starts[0]..scalar.starts[0] + scalar.scalar.words()
}

/// Gives the scalar that starts at `first` a new value in every row, over what the checkpoint has.
fn overwrite(model: &mut Model, id: TableId, first: usize, value: &[u32]) {
    let layout = &mut model.layout.tables[id];
    layout.default[first..first + value.len()].copy_from_slice(value);
    let source = Arc::new(Repeated { words: value.to_vec(), rows: layout.rows as usize });
    model.feeds.push(Feed { first_plane: layout.planes.start + first as u32, source });
}

/// The same words in every row.
struct Repeated {
    words: Vec<u32>,
    rows: usize,
}

impl Source for Repeated {
    fn pour(&self, sink: &mut Sink) -> Result<(), Error> {
        self.words.iter().enumerate().try_for_each(|(word, bits)| sink(word, 0, &vec![*bits; self.rows]))
    }
}

fn no_effect(program: &Program, (id, word): StateWord, why: &str) -> Error {
    let table = &program.tables[id];
    let scalar = columns::scalars(&table.ty).into_iter().find(|scalar| words_of(scalar).contains(&word));
    let name = scalar.expect("every word belongs to a scalar").name(&table.name);
    Error::Input(format!("--set {name} cannot take effect: {why}; leave it out"))
}
