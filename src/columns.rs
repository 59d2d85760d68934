//! How a type is split into the columns of a file.

use crate::check::types::{Scalar, Type};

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
    /// A column for each path and scalar, with their words one after another.
    pub fn side_by_side(scalars: impl IntoIterator<Item = (String, Scalar)>) -> Vec<Column> {
        let mut end = 0;
        let place = |(path, scalar): (String, Scalar)| {
            end += scalar.words();
            Column { path, scalar, shape: Vec::new(), starts: vec![end - scalar.words()] }
        };
        scalars.into_iter().map(place).collect()
    }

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
    Column::side_by_side(ty.leaves())
}

/// What the columns of a table are called in its own files: a struct's fields need no table's name.
pub fn base<'a>(table: &'a str, row: &Type) -> &'a str {
    if matches!(row, Type::Struct(_)) { "" } else { table }
}
