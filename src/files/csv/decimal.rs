//! Decides whether `1,234` and `1.234` are fractions or thousands, from the rest of their file.
//!
//! Both marks are read as decimal ones. This gathers the evidence on whether that was right.

use super::records::tidy;
use crate::files::located::Located;
use std::io;

const MARKS: [(u8, &str); 2] = [(b'.', "point"), (b',', "comma")];
const POINT: usize = 0;
const COMMA: usize = 1;

/// What some cells show of each of [`MARKS`].
#[derive(Default)]
pub struct Evidence {
    /// The first cell in which it can only be a decimal mark, with its place.
    certain: [Option<Located>; 2],
    /// The first in which it could separate thousands.
    doubtful: [Option<Located>; 2],
}

impl Evidence {
    /// Looks at a cell that has been read as a number with no mark but a point.
    #[inline(always)]
    pub fn see_usual(&mut self, cell: &[u8], describe: impl FnOnce() -> Located) {
        self.see(POINT, cell, describe);
    }

    /// Looks at any cell that has been read as a number.
    pub fn see_unusual(&mut self, cell: &[u8], describe: impl FnOnce() -> Located) {
        let text = tidy(cell).replace('\u{2212}', "-");
        self.see(if text.contains(',') { COMMA } else { POINT }, text.as_bytes(), describe);
    }

    #[inline(always)]
    fn see(&mut self, mark: usize, cell: &[u8], describe: impl FnOnce() -> Located) {
        if self.certain[mark].is_some() && self.doubtful[mark].is_some() {
            return;
        }
        if could_be_thousands(cell, MARKS[mark].0) {
            self.doubtful[mark].get_or_insert_with(describe);
        } else if self.certain[mark].is_none() && cell.contains(&MARKS[mark].0) {
            self.certain[mark] = Some(describe());
        }
    }

    /// Adds what later cells show.
    pub fn add(&mut self, later: Evidence) {
        let own = self.certain.iter_mut().chain(&mut self.doubtful);
        own.zip(later.certain.into_iter().chain(later.doubtful)).for_each(|(own, later)| *own = own.take().or(later));
    }

    /// Refuses a file whose doubtful numbers may have been misread, and gives a note if only custom says that they
    /// were not. `separator` is `None` in a file of one column.
    pub fn verdict(&self, separator: Option<u8>) -> io::Result<Option<String>> {
        let customary = if separator == Some(b';') { COMMA } else { POINT };
        let mut note = None;
        for (mark, cell) in self.doubtful.iter().enumerate().filter_map(|(mark, cell)| Some((mark, cell.as_ref()?))) {
            let (name, other) = (MARKS[mark].1, MARKS[1 - mark].1);
            let doubt = format!("{cell} is ambiguous, as its {name} could mark decimals or thousands");
            let fix = format!("save the file with decimal {other}s and no thousands separators");
            match (&self.certain[mark], &self.certain[1 - mark]) {
                (_, Some(against)) => {
                    return cell.refuse(format!("{doubt}, and {against} has a decimal {other}; {fix}"));
                }
                (Some(_), None) => {}
                _ if mark != customary => return cell.refuse(format!("{doubt}; {fix}")),
                _ if separator.is_none_or(|separator| separator == b',') => {}
                _ => note = Some(format!("{doubt}; every {name} is read as a decimal {name}")),
            }
        }
        Ok(note)
    }
}

/// Whether a number is one to three digits, the mark, and three more.
#[inline(always)]
fn could_be_thousands(cell: &[u8], mark: u8) -> bool {
    let Some((before, [found, after @ ..])) = cell.split_last_chunk::<4>() else { return false };
    *found == mark
        && after.iter().all(u8::is_ascii_digit)
        && matches!(before, [b'-' | b'+', b'1'..=b'9', rest @ ..] | [b'1'..=b'9', rest @ ..] if rest.len() <= 2)
}
