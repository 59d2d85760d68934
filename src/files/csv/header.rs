//! Finds a file's header, and with it the separator.

use super::cell::{is_number, is_value};
use super::records::Separator;
use super::sample::{Line, Sample, counts_from};
use crate::files::names::Names;
use std::cmp::Reverse;

/// Only this many comments above a row are tried as the header.
const COMMENTS_TRIED: usize = 100;
/// What a LAMMPS dump has before the names of its columns.
const DUMP_PREFIX: [&str; 2] = ["ITEM:", "ATOMS"];

/// The line that names a file's columns.
pub struct Header<'a> {
    pub sample: &'a Sample<'a>,
    pub line: &'a Line<'a>,
    /// Up to the last that is not empty.
    pub names: Vec<String>,
}

/// How likely a line is to be the header. The least is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// It could be a sentence that happens to have a field's name in it.
    may_be_prose: bool,
    matches: Reverse<usize>,
    misfits_next_row: bool,
    /// Of two that misfit, the one whose separator splits the next row gives the clearer error.
    is_above_text: bool,
    /// Names and text may have spaces in them, so any other separator that fits is better.
    is_split_at_spaces: bool,
    names: Reverse<usize>,
    /// The first line, but the last comment.
    place: (bool, isize),
}

impl<'a> Header<'a> {
    /// The line that names the most columns, if any names one.
    pub fn find(samples: &'a [Sample<'a>], known: &Names) -> Option<Self> {
        let mut found = Vec::new();
        for sample in samples {
            let first_numbers =
                sample.lines.iter().find(|line| line.is_numbers()).map_or(usize::MAX, |line| line.start);
            let (mut next, mut comments) = (None, 0);
            for line in sample.lines.iter().rev() {
                comments = if line.is_comment { comments + 1 } else { 0 };
                for names in if comments <= COMMENTS_TRIED { readings(line, sample.separator) } else { Vec::new() } {
                    let header = Header { sample, line, names };
                    found.extend(header.rank(known, next, line.start > first_numbers).map(|rank| (rank, header)));
                }
                next = if line.is_comment { next } else { Some(line) };
            }
        }
        found.into_iter().min_by(|(one, _), (other, _)| one.cmp(other)).map(|(_, header)| header)
    }

    /// Whether it heads the atoms of a LAMMPS dump, which has other numbers above them.
    pub fn is_of_dump(&self) -> bool {
        self.line.cells.iter().take(DUMP_PREFIX.len()).eq(DUMP_PREFIX)
    }

    /// `None` if it cannot be the header.
    fn rank(&self, known: &Names, next: Option<&Line>, is_below_numbers: bool) -> Option<Rank> {
        let (line, width) = (self.line, self.names.len());
        // A number names an element of an array only in the 0, 1, 2 that pandas gives columns with no names.
        let are_labels = !is_below_numbers
            && self.sample.separator != Separator::Spaces
            && counts_from(0, "", self.names.iter().skip_while(|name| name.is_empty()));
        let words = self.names.iter().enumerate().filter(|(_, name)| are_labels || !is_number(name.as_bytes()));
        let matched: Vec<_> = words.filter_map(|(index, name)| Some((index, known.find(name)?))).collect();
        let (first, matches) = (matched.first()?.0, matched.len());

        let has_value = |row: &Line, index: usize| row.cells.get(index).is_some_and(|cell| is_value(cell.as_bytes()));
        let is_as_wide = |row: &Line| (row.filled().len()..=row.cells.len()).contains(&width) && has_value(row, first);
        let has_row_name = |row: &Line| {
            let [name, second, ..] = &row.cells[..] else { return false };
            // Two tabs after a number most likely line up a column.
            let is_padded = second.is_empty() && name != "1" && is_number(name.as_bytes());
            let is_name = row.starts_with_quote() || width > 1 && !is_padded;
            is_name && row.cells.len() == width + 1 && has_value(row, first + 1)
        };
        let is_split_at_spaces = self.sample.separator == Separator::Spaces;
        let fits = if line.is_comment {
            next.is_some_and(is_as_wide) && !is_below_numbers
        } else {
            next.is_none_or(|row| is_as_wide(row) || has_row_name(row))
        };
        // Passing over a comment that gives the fields in another order would load each into the wrong one.
        let is_telling = next.is_none() || !matched.is_sorted_by_key(|(_, column)| column.starts[0]);
        let is_plainly_header = matches == width && (width > 1 || !is_below_numbers);
        if line.is_comment && !(fits || is_plainly_header || is_telling && !is_below_numbers && 2 * matches >= width) {
            return None;
        }
        Some(Rank {
            may_be_prose: !fits && (line.is_comment || is_split_at_spaces),
            matches: Reverse(matches),
            misfits_next_row: !fits,
            is_above_text: !fits && line.is_comment && !next.is_some_and(Line::is_values),
            is_split_at_spaces,
            names: Reverse(width),
            place: (line.is_comment, if line.is_comment { -(line.start as isize) } else { line.start as isize }),
        })
    }
}

/// The lists of names that a line could be. A comment need not have the separator of the rows, as NumPy's
/// `savetxt` writes whatever header it is given.
fn readings(line: &Line, separator: Separator) -> Vec<Vec<String>> {
    if !line.is_comment {
        let names = line.filled();
        let skipped = if names.iter().take(DUMP_PREFIX.len()).eq(DUMP_PREFIX) { DUMP_PREFIX.len() } else { 0 };
        return vec![names[skipped..].to_vec()];
    }
    let text = &line.text[line.text.iter().take_while(|byte| b"# ".contains(byte)).count()..];
    let split = |separator| {
        let mut names = Sample::new(text, separator).lines.first()?.filled().to_vec();
        // As in `# Columns: x y`.
        if separator == Separator::Spaces && names.first()?.ends_with(':') {
            names.remove(0);
        }
        Some(names)
    };
    let mut separators = vec![separator, Separator::COMMA, Separator::Spaces];
    separators.dedup();
    separators.into_iter().filter_map(split).collect()
}
