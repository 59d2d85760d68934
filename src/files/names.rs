//! Matches the names that a source gives its columns to the fields of a table.

use super::columns::Column;
use rustc_hash::FxHashMap;

/// A part of a row that files call something else.
#[derive(Clone)]
pub struct Rename {
    /// As in [`Column::path`].
    pub path: String,
    pub header: String,
}

impl Rename {
    /// What the closest of `renames` calls a column. The parts of a renamed field keep their endings, as in `pos.x`.
    pub fn apply(renames: &[Rename], column: &Column) -> Option<String> {
        let rename = renames.iter().filter(|rename| column.is_within(&rename.path)).max_by_key(|it| it.path.len())?;
        Some(format!("{}{}", rename.header, &column.path[rename.path.len()..]))
    }
}

/// A column has a new name from a [`Rename`], or else its own, without its table's name and with it.
const SPELLINGS: usize = 3;

/// Finds the column that a header or an array's name means.
pub struct Names<'a> {
    /// Each of the [`SPELLINGS`] exactly, and then each loosely. A name that fits two columns has `None`.
    spellings: [FxHashMap<String, Option<&'a Column>>; 2 * SPELLINGS],
}

impl<'a> Names<'a> {
    pub fn new(table: &str, columns: impl IntoIterator<Item = &'a Column>, renames: &[Rename]) -> Self {
        let mut spellings: [FxHashMap<_, Option<&Column>>; _] = Default::default();
        for column in columns {
            let names = match Rename::apply(renames, column) {
                Some(name) => vec![(0, name)],
                None => vec![(1, column.name("")), (2, column.name(table))],
            };
            for (place, name) in names.into_iter().flat_map(|(at, name)| [(at + SPELLINGS, loosely(&name)), (at, name)])
            {
                let found = spellings[place].entry(name).or_insert(Some(column));
                *found = found.filter(|found| found.path == column.path);
            }
        }
        Self { spellings }
    }

    pub fn find(&self, name: &str) -> Option<&'a Column> {
        self.find_ranked(name).map(|(_, column)| column)
    }

    /// Also says how far the name is from an exact match. Of two names for one column, the lower rank wins.
    pub fn find_ranked(&self, name: &str) -> Option<(usize, &'a Column)> {
        let search = |name: &str, first: usize| {
            let mut ranks = (first..first + SPELLINGS).filter(|_| !name.is_empty());
            ranks.find_map(|rank| Some((rank, *self.spellings[rank].get(name)?)))
        };
        let (rank, column) = search(name, 0).or_else(|| search(&loosely(name), SPELLINGS))?;
        Some((rank.min(SPELLINGS), column?))
    }
}

/// Whether a column has no name of its own. The long ones are what pandas calls an index that has none.
pub fn is_unnamed(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed: ") || name.starts_with("__index_level_")
}

/// A name without what people vary: case, spaces, and the punctuation between words.
fn loosely(name: &str) -> String {
    // A hyphen at either end is a sign, as in `-x` or `Cl-`.
    let start = name.len() - name.trim_start_matches('-').len();
    let inside = start..name.trim_end_matches('-').len();
    let is_kept = |&(at, character): &(usize, char)| match character {
        '-' => !inside.contains(&at),
        '.' | '_' | '[' | ']' => false,
        _ => !character.is_whitespace(),
    };
    name.char_indices().filter(is_kept).flat_map(|(_, character)| character.to_lowercase()).collect()
}
