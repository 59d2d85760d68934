//! How a type is split into the columns of a file, and how a file's names are matched to them.

use crate::check::types::{Scalar, Type};
use rustc_hash::FxHashMap;

/// A part of a row whose scalars have one type and form a box, as a NumPy array's do.
#[derive(Clone, Debug)]
pub struct Column {
    /// The way to it from the row, such as `.at`. It is empty for the row itself.
    pub path: String,
    pub scalar: Scalar,
    pub shape: Vec<usize>,
    /// Where each scalar starts among the row's words, with the last axis running fastest.
    pub starts: Vec<usize>,
}

impl Column {
    /// Its name, where the row is called `base`. The fields of a row with no name go by their own.
    pub fn name(&self, base: &str) -> String {
        if base.is_empty() { self.path.trim_start_matches('.').to_owned() } else { format!("{base}{}", self.path) }
    }

    /// Every word of the row that it covers.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.starts.iter().flat_map(|&start| start..start + self.scalar.words())
    }

    /// Whether it is the part of the row that `path` leads to, or lies within that part.
    pub fn is_within(&self, path: &str) -> bool {
        self.path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }
}

/// A type as NumPy holds it: a column for each field, in which vectors and arrays are axes.
pub fn arrays(ty: &Type) -> Vec<Column> {
    let repeated = |element: &Type, length: usize| {
        let (size, columns) = (element.words(), arrays(element).into_iter());
        columns.map(move |column| Column {
            starts: (0..length).flat_map(|index| column.starts.iter().map(move |start| start + index * size)).collect(),
            shape: [&[length], &column.shape[..]].concat(),
            ..column
        })
    };
    match ty {
        Type::Scalar(scalar) => vec![Column { path: String::new(), scalar: *scalar, shape: vec![], starts: vec![0] }],
        Type::Vector(scalar, length) => repeated(&Type::Scalar(*scalar), *length).collect(),
        Type::Array(element, length) => repeated(element, *length).collect(),
        Type::Struct(declared) => {
            let columns = declared.fields.iter().flat_map(|field| {
                arrays(&field.ty).into_iter().map(|column| Column {
                    path: format!(".{}{}", field.name, column.path),
                    starts: column.starts.iter().map(|start| start + field.offset).collect(),
                    ..column
                })
            });
            columns.collect()
        }
    }
}

/// A type as CSV holds it: a column for each scalar.
pub fn scalars(ty: &Type) -> Vec<Column> {
    let mut end = 0;
    let place = |(path, scalar): (String, Scalar)| {
        end += scalar.words();
        Column { path, scalar, shape: Vec::new(), starts: vec![end - scalar.words()] }
    };
    ty.leaves().into_iter().map(place).collect()
}

/// What the columns of a table are called in its own files: a struct's fields need no table's name.
pub fn base<'a>(table: &'a str, row: &Type) -> &'a str {
    if matches!(row, Type::Struct(_)) { "" } else { table }
}

/// Finds the column that a header or an array's name means.
pub struct Names<'a> {
    /// Exact names and then loose ones, each without the table's name and then with it.
    /// A name that fits two columns has `None`.
    spellings: [FxHashMap<String, Option<&'a Column>>; 4],
}

impl<'a> Names<'a> {
    pub fn new(table: &str, columns: impl IntoIterator<Item = &'a Column>) -> Self {
        let mut spellings: [FxHashMap<_, Option<&Column>>; 4] = Default::default();
        for column in columns {
            let (short, full) = (column.name(""), column.name(table));
            let (loose_short, loose_full) = (loosely(&short), loosely(&full));
            for (known, name) in spellings.iter_mut().zip([short, full, loose_short, loose_full]) {
                let found = known.entry(name).or_insert(Some(column));
                *found = found.filter(|found| found.path == column.path);
            }
        }
        Self { spellings }
    }

    pub fn find(&self, name: &str) -> Option<&'a Column> {
        let loose = loosely(name);
        let mut tries = self.spellings.iter().zip([name, name, &loose, &loose]).filter(|(_, name)| !name.is_empty());
        tries.find_map(|(known, name)| known.get(name).copied())?
    }
}

/// A name without what people vary: case, spaces, and the punctuation between words.
fn loosely(name: &str) -> String {
    name.to_lowercase().replace(|character: char| character.is_whitespace() || "._[]".contains(character), "")
}
