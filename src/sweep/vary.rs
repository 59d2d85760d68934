//! Reads the values that a sweep gives its settings.

use super::grid::{Axis, Values};
use super::progression::Progression;
use crate::check::is_host;
use crate::check::program::{self as tree, TableKind};
use crate::check::types::{Struct, Type};
use crate::data::Datum;
use crate::error::Error;
use crate::files::number::Number;
use crate::files::{Import, Wanted};
use crate::simulation::{Array, Input, Program, Variable};
use crate::wording::quoted;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Values for one setting, or for several that change together.
#[derive(Clone, Debug)]
pub enum Vary {
    /// The name of one scalar, and numbers that are converted to its type if they fit.
    Values(String, Vec<Datum>),
    /// A name, and values as [`Setup::settings`](crate::Setup::settings) spells them.
    Expressions(String, Vec<String>),
    /// A name with a list, as in `p.r0=1.5,2`, or with a range that includes its end, as in `p.r0=1:2:0.25`.
    Text(String),
    /// A text, NumPy or Parquet file that has a named column for each setting, and a row for each choice of them.
    File(PathBuf),
    /// The same in memory.
    Columns(Vec<(String, Array)>),
}

impl Vary {
    /// Remarks on a file are added to `notes`.
    pub(super) fn axis(&self, program: &Program, notes: &mut Vec<String>) -> Result<Axis, Error> {
        let (name, values) = match self {
            Vary::Values(name, numbers) => (&**name, convert(&Variable::new(program, name)?, numbers)?),
            Vary::Expressions(name, texts) => (&**name, parse_each(program, &Variable::new(program, name)?, texts)?),
            Vary::Text(text) => {
                let form = || refusal(text, "write a setting and its values, as in p.r0=1.5,2 or p.r0=1:2:0.25");
                let (name, values) =
                    text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or_else(form)?;
                (name, parse_text(program, &Variable::new(program, name)?, values.trim())?)
            }
            Vary::File(path) => return read_rows(program.tree(), path, notes, |wanted| wanted.read(path)),
            Vary::Columns(columns) => {
                let (input, label) = (Input::Columns(columns.clone()), Path::new("the table of settings"));
                return read_rows(program.tree(), label, notes, |wanted| wanted.read_memory(&input, label));
            }
        };
        let axis = Axis { names: vec![name.trim().to_owned()], values };
        if axis.count() == 0 { Err(refusal(name, "it is given no values")) } else { Ok(axis) }
    }
}

fn refusal(name: &str, why: &str) -> Error {
    Error::Input(format!("cannot vary {}: {why}", quoted(name.trim())))
}

fn convert(variable: &Variable, numbers: &[Datum]) -> Result<Values, Error> {
    let &Type::Scalar(scalar) = variable.ty() else {
        return Err(refusal(&variable.name, &format!("it is a `{}`, and is given single numbers", variable.ty())));
    };
    let mut words = Vec::new();
    for datum in numbers {
        let number = if let Datum::Whole(whole) = datum { Number::Whole(*whole) } else { Number::Real(datum.to_f64()) };
        let value = number.narrow(scalar);
        let value = value.map_err(|misfit| refusal(&variable.name, &format!("{datum} {}", misfit.describe(scalar))))?;
        words.extend(&[value as u32, (value >> 32) as u32][..scalar.words()]);
    }
    Ok(Values::Listed { width: scalar.words(), words })
}

fn parse_each(program: &Program, variable: &Variable, texts: &[impl AsRef<str>]) -> Result<Values, Error> {
    let mut words = Vec::new();
    for text in texts.iter().map(|text| text.as_ref().trim()) {
        if text.is_empty() {
            return Err(refusal(&variable.name, "a value is missing"));
        }
        words.extend(variable.parse(program, text)?);
    }
    Ok(Values::Listed { width: variable.ty().words(), words })
}

fn parse_text(program: &Program, variable: &Variable, mut text: &str) -> Result<Values, Error> {
    if let &Type::Scalar(scalar) = variable.ty() {
        if text.contains(':') && !text.contains('?') {
            return Progression::parse(text, scalar).map(Values::Range).map_err(|why| refusal(&variable.name, &why));
        }
        if let Some((first, last)) = text.split_once("..").filter(|_| !text.contains(['(', '['])) {
            let advice = format!("a range of settings is FIRST:LAST:STEP, and includes LAST, as in {first}:{last}:1");
            return Err(refusal(&variable.name, &advice));
        }
        // A script prints a list in brackets.
        text = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    }
    parse_each(program, variable, &split_list(text))
}

/// Splits at each comma that is not inside brackets, or those of a type such as `vector<float, 2>`.
fn split_list(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut open) = (Vec::new(), 0, Vec::new());
    for (at, character) in text.char_indices() {
        match character {
            '(' | '[' | '{' => open.push(character),
            '<' if ["vector", "array"].iter().any(|word| text[..at].trim_end().ends_with(word)) => open.push(character),
            '>' if open.last() != Some(&'<') => {}
            ')' | ']' | '}' | '>' => _ = open.pop(),
            ',' if open.is_empty() => parts.push(&text[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

/// Reads a table as if it were loaded into the records that have settings.
fn read_rows(
    program: &tree::Program,
    path: &Path,
    notes: &mut Vec<String>,
    read: impl FnOnce(&Wanted) -> Result<Import, Error>,
) -> Result<Axis, Error> {
    let refuse = |why: &str| Error::Input(format!("cannot take settings from {}: {why}", path.display()));
    let has_settings = |table: &&tree::Table| table.host || (0..table.ty.words()).any(|word| is_host(&table.ty, word));
    let is_record = |table: &&tree::Table| matches!(table.kind, TableKind::Record);
    let records: Vec<_> = program.tables.iter().filter(is_record).filter(has_settings).collect();
    let fields = records.iter().map(|record| (record.name.clone(), record.ty.clone(), true));
    // Where there is only one record, a header may leave out its name.
    let (base, row) = match records[..] {
        [only] => (&*only.name, only.ty.clone()),
        _ => ("", Type::Struct(Arc::new(Struct::new(String::new(), fields)))),
    };
    let import = read(&Wanted::of_type(base, &row, "").ok_or_else(|| refuse("no record has `host` settings"))?)?;

    // A column that is meant for the sweep must not be passed over, as every run would then be wrong.
    let settings: Vec<_> = crate::columns::scalars(&row).iter().map(|column| column.name(base)).collect();
    for header in &import.matching.unused {
        let lower = header.to_lowercase();
        let is_near = |name: &&String| {
            let near = |name: &str| name.len() > 2 && strsim::damerau_levenshtein(&name.to_lowercase(), &lower) <= 1;
            near(name) || name.split_once('.').is_some_and(|(_, field)| near(field) || field.to_lowercase() == lower)
        };
        if lower == "seed" {
            return Err(refuse("it has a column `seed`, but every row is run with all the sweep's seeds; remove it"));
        } else if let Some(name) = settings.iter().find(is_near) {
            return Err(refuse(&format!("its column {} is no setting; did you mean `{name}`?", quoted(header))));
        } else if program.tables.iter().any(|table| header.starts_with(&format!("{}.", table.name))) {
            return Err(refuse(&format!("its column {} is not a setting in a record", quoted(header))));
        }
    }
    let columns: Vec<_> = import.matching.used.iter().map(|(_, column)| column).collect();
    let (places, rows): (Vec<_>, usize) =
        (columns.iter().flat_map(|it| it.words()).collect(), import.axes.iter().product());
    if columns.is_empty() {
        return Err(refuse(&format!("it needs a header that names them, such as `{}`", settings[0])));
    } else if rows == 0 {
        return Err(refuse("it has no rows"));
    }
    let mut words = vec![0; rows * places.len()];
    import.source.pour(&mut |word, first, values| {
        let Some(place) = places.iter().position(|place| *place == word) else { return Ok(()) };
        (first..).zip(values).for_each(|(row, value)| words[row * places.len() + place] = *value);
        Ok(())
    })?;
    notes.extend(import.notes.iter().map(|note| format!("{}: {note}", path.display())));
    let names = columns.iter().map(|column| column.name(base)).collect();
    Ok(Axis { names, values: Values::Listed { width: places.len(), words } })
}
