//! The columns of a sweep's table: `run`, `seed`, the varied settings, `step`, perhaps `row`, and the recorded values.

use super::table::words;
use crate::check::is_host;
use crate::check::program::{self as tree, TableKind};
use crate::check::types::{Scalar, Type};
use crate::data::{double_words, float_word};
use crate::error::Error;
use crate::simulation::{Program, Query, Variable};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The columns that every table starts with.
const FIRST: [(&str, Scalar); 2] = [("run", Scalar::Long), ("seed", Scalar::Long)];
pub(super) const FIRST_WORDS: usize = 4;

/// The `row` that keeps a step's single values when the recorded table has no rows. As an `integer`, it is -1.
pub(super) const NO_ROW: u32 = u32::MAX;

/// All that is needed to read a sweep's table without its program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Schema {
    /// The name of the program's file.
    pub title: String,
    pub runs: u64,
    /// How many runs each point has.
    pub seeds: u64,
    /// A column for each scalar of each varied setting.
    pub settings: Vec<(String, Scalar)>,
    pub has_row: bool,
    pub values: Vec<(String, Scalar)>,
    /// The places in `values` of those that are single, and so are repeated beside each row.
    pub singles: Vec<usize>,
    /// Whether the runs of a point may have rows for more than one step.
    pub has_many_steps: bool,
}

/// An expression that is recorded.
pub(super) struct Recorded {
    pub query: Query,
    /// Those of its words that no earlier column has.
    pub words: Vec<usize>,
}

impl Recorded {
    /// Its words for [`NO_ROW`], if it is a column: NaN, or else zero.
    pub fn blank(&self) -> Vec<u32> {
        let blank = |(_, scalar): (String, Scalar)| match scalar {
            Scalar::Float | Scalar::Half => vec![float_word(f32::NAN)],
            Scalar::Double => [0, 32].map(|shift| (double_words(f64::NAN) >> shift) as u32).into(),
            _ => vec![0; scalar.words()],
        };
        self.query.ty().leaves().into_iter().flat_map(blank).collect()
    }

    /// Whether a step at which the recorded table is empty has anything else to keep.
    pub fn has_single(all: &[Self]) -> bool {
        all.iter().any(|recorded| !recorded.query.is_column() && !recorded.words.is_empty())
    }
}

impl Schema {
    /// A schema with no runs yet, and the expressions that fill its values.
    pub fn new(program: &Program, variables: &[Variable], record: &[String]) -> Result<(Self, Vec<Recorded>), Error> {
        let name = Path::new(program.sources().name(0));
        let title = name.file_name().unwrap_or(name.as_os_str()).to_string_lossy().into_owned();
        let (settings, values) = (Vec::new(), Vec::new());
        let mut schema = Self {
            title,
            runs: 0,
            seeds: 0,
            settings,
            has_row: false,
            values,
            singles: Vec::new(),
            has_many_steps: false,
        };
        for (name, scalar) in variables.iter().flat_map(|variable| scalars(&variable.name, variable.ty())) {
            if schema.has(&name)? {
                return Err(Error::Input(format!("`{name}` is varied twice")));
            }
            schema.settings.push((name, scalar));
        }
        let texts = if record.is_empty() { &results_of(program.tree()) } else { record };
        let mut recorded: Vec<Recorded> = Vec::new();
        for text in texts.iter().map(|text| text.trim()) {
            let query = program.named_query("recording", text).map_err(|error| match text.rsplit_once('=') {
                Some((expression, _)) if program.named_query("recording", expression).is_ok() => Error::Input(format!(
                    "cannot record `{text}`: a sweep has one table, so write `--record {expression}` and `-o FILE`"
                )),
                _ => error,
            })?;
            let mut columns = recorded.iter().map(|earlier| &earlier.query).filter(|earlier| earlier.is_column());
            if let Some(other) =
                columns.find(|other| query.is_column() && other.table_of_rows() != query.table_of_rows())
            {
                return Err(Error::Input(format!(
                    "cannot record both `{}` and `{text}`: they are columns of different tables, and the result has \
                     one `row`; record each in a sweep of its own",
                    other.text()
                )));
            }
            let (mut words, mut end) = (Vec::new(), 0);
            for (name, scalar) in scalars(text, query.ty()) {
                end += scalar.words();
                if !schema.has(&name)? {
                    words.extend(end - scalar.words()..end);
                    if !query.is_column() {
                        schema.singles.push(schema.values.len());
                    }
                    schema.values.push((name, scalar));
                }
            }
            schema.has_row |= query.is_column();
            recorded.push(Recorded { query, words });
        }
        if schema.values.is_empty() {
            return Err(Error::Input("there is nothing to record; name a result with --record".to_owned()));
        }
        Ok((schema, recorded))
    }

    pub fn columns(&self) -> Vec<(String, Scalar)> {
        let first = FIRST.map(|(name, scalar)| (name.to_owned(), scalar));
        [&first[..], &self.keys(), &self.values].concat()
    }

    /// The columns that a summary groups by.
    pub fn keys(&self) -> Vec<(String, Scalar)> {
        let own = ["step"].into_iter().chain(self.has_row.then_some("row"));
        self.settings.iter().cloned().chain(own.map(|name| (name.to_owned(), Scalar::Integer))).collect()
    }

    /// The plane of `step`. Those before it are the same for all the rows of a run, and any `row` is next.
    pub fn step_plane(&self) -> usize {
        FIRST_WORDS + words(&self.settings)
    }

    /// The first plane of the recorded values.
    pub fn value_plane(&self) -> usize {
        self.step_plane() + 1 + usize::from(self.has_row)
    }

    pub fn planes(&self) -> usize {
        self.value_plane() + words(&self.values)
    }

    /// Whether there is a setting or a value of this name already.
    fn has(&self, name: &str) -> Result<bool, Error> {
        if ["run", "seed", "step", "row", "runs"].contains(&name) {
            return Err(Error::Input(format!(
                "a sweep has a column `{name}` of its own; give the program's another name"
            )));
        }
        Ok(self.settings.iter().chain(&self.values).any(|(known, _)| known == name))
    }
}

fn scalars(text: &str, ty: &Type) -> impl Iterator<Item = (String, Scalar)> {
    ty.leaves().into_iter().map(move |(path, scalar)| (format!("{text}{path}"), scalar))
}

/// What is recorded unless something else is asked for: each field of a record that is not `host`.
fn results_of(program: &tree::Program) -> Vec<String> {
    let mut names = Vec::new();
    for table in program.tables.iter().filter(|table| matches!(table.kind, TableKind::Record) && !table.host) {
        let Type::Struct(declared) = &table.ty else {
            names.push(table.name.clone());
            continue;
        };
        let fields = declared.fields.iter().filter(|field| field.ty.words() > 0 && !is_host(&table.ty, field.offset));
        names.extend(fields.map(|field| format!("{}.{}", table.name, field.name)));
    }
    names
}
