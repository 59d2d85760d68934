//! Finds a file's header, and with it the separator.

use super::records::{Records, tidy};
use crate::files::columns::Names;
use std::cmp::Reverse;

/// A header is looked for in this many records.
const RECORDS_SEARCHED: usize = 100;

/// The record that names a file's columns.
pub struct Header {
    pub separator: u8,
    /// Up to the last that is not empty.
    pub names: Vec<String>,
    /// Where the line after it starts.
    pub end: usize,
}

impl Header {
    /// The first of the records that name the most columns, if any names one.
    pub fn find(text: &[u8], known: &Names) -> Option<Self> {
        let mut found = Vec::new();
        // A file of one column fits them all. The semicolon, being first, leaves its decimal commas whole.
        for separator in *b";,\t" {
            let mut records = Records::new(text, separator);
            for number in 0..RECORDS_SEARCHED {
                if !records.advance() {
                    break;
                }
                let names = names(&records);
                let matches = names.iter().filter(|name| known.find(name).is_some()).count();
                let rank = (Reverse(matches), Reverse(records.count()), number);
                found.extend((matches > 0).then(|| (rank, Self { separator, names, end: records.end() })));
            }
        }
        found.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, header)| header)
    }
}

fn names(record: &Records) -> Vec<String> {
    let mut names: Vec<_> = (0..record.count()).map(|index| tidy(record.cell(index))).collect();
    // NumPy's `savetxt` makes its header a comment.
    if let Some(first) = names.first_mut() {
        *first = first.trim_start_matches(['#', ' ']).to_owned();
    }
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}
