//! Cuts a stream of CSV into blocks of whole records, which threads can parse apart.

use super::records::{Separator, count_lines, is_comment};
use crate::files::located::refuse_line;
use crate::files::{Format, refuse};
use std::io::{self, Read};

const BLOCK_BYTES: u64 = 1 << 19;
/// A wide file has larger blocks, so that each still holds some dozens of rows.
const BLOCK_BYTES_A_COLUMN: usize = 256;
/// The longest that one record may be.
const RECORD_BYTES: usize = 1 << 24;

/// A file with a zero among this many first bytes is not text.
const BYTES_CHECKED: usize = 1 << 12;

/// Some whole records.
pub struct Block {
    pub text: Vec<u8>,
    /// Counted from 1.
    pub first_line: usize,
}

impl Block {
    /// The line that holds a place in the text.
    pub fn line_at(&self, offset: usize) -> usize {
        self.first_line + count_lines(&self.text[..offset])
    }
}

pub struct Blocks<R> {
    input: R,
    /// What has been read and not yet given out. It starts with a record.
    pending: Block,
    has_ended: bool,
}

impl<R: Read> Blocks<R> {
    /// Reads enough to find a header in.
    pub fn new(input: R) -> io::Result<Self> {
        const LEAST_LINES: usize = 4;
        let mut blocks = Self { input, pending: Block { text: Vec::new(), first_line: 1 }, has_ended: false };
        loop {
            blocks.read_more(4 * BLOCK_BYTES)?;
            let text = &blocks.pending.text;
            if text.iter().take(BYTES_CHECKED).any(|byte| *byte == 0) {
                let endings = Format::binary_endings();
                return refuse(format!(
                    "it is not text; save it as CSV in UTF-8, or end its name in {endings}, whichever it is"
                ));
            }
            if blocks.has_ended || count_lines(text) >= LEAST_LINES {
                return Ok(blocks);
            }
            if text.len() > LEAST_LINES * RECORD_BYTES {
                return refuse(too_long("one of its first lines"));
            }
        }
    }

    /// The whole lines that have been read and not yet given out.
    pub fn first_lines(&self) -> &[u8] {
        let text = &self.pending.text;
        if self.has_ended { text } else { &text[..last_record_end(text, Separator::Spaces).0] }
    }

    /// Gives out the next `length` bytes.
    pub fn take(&mut self, length: usize) -> Block {
        let rest = Block { first_line: self.pending.line_at(length), text: self.pending.text.split_off(length) };
        std::mem::replace(&mut self.pending, rest)
    }

    pub fn next(&mut self, separator: Separator, columns: usize) -> io::Result<Option<Block>> {
        let bytes = BLOCK_BYTES.max((columns * BLOCK_BYTES_A_COLUMN).min(RECORD_BYTES / 2) as u64);
        loop {
            self.read_more(bytes)?;
            let (text, has_ended) = (&self.pending.text, self.has_ended);
            let (end, open_quote) = last_record_end(text, separator);
            let is_too_long = end == 0 && text.len() > RECORD_BYTES;
            match open_quote {
                Some(at) if has_ended || is_too_long => {
                    let line = self.pending.line_at(at);
                    return refuse_line(line, format!("line {line} opens a quote that is never closed"));
                }
                _ if is_too_long => {
                    let line = self.pending.first_line;
                    return refuse_line(line, too_long(&format!("line {line}")));
                }
                _ if has_ended => return Ok((!text.is_empty()).then_some(text.len()).map(|end| self.take(end))),
                _ if end > 0 => return Ok(Some(self.take(end))),
                _ => {}
            }
        }
    }

    fn read_more(&mut self, bytes: u64) -> io::Result<()> {
        if !self.has_ended {
            self.pending.text.reserve(bytes as usize);
            self.has_ended = self.input.by_ref().take(bytes).read_to_end(&mut self.pending.text)? < bytes as usize;
        }
        Ok(())
    }
}

fn too_long(line: &str) -> String {
    format!("{line} is longer than the limit of {} MiB", RECORD_BYTES >> 20)
}

/// Where the last whole record ends, and where a quote opens that the text does not close.
fn last_record_end(text: &[u8], separator: Separator) -> (usize, Option<usize>) {
    // A last carriage return may be half of a line end.
    let limit = text.strip_suffix(b"\r").unwrap_or(text).len();
    let last_end = |from: usize, to: usize| memchr::memrchr2(b'\n', b'\r', &text[from..to]).map(|at| from + at + 1);
    let Separator::Byte(separator) = separator else { return (last_end(0, limit).unwrap_or(0), None) };
    let (mut end, mut unquoted_from, mut open) = (0, 0, None);
    for at in memchr::memchr_iter(b'"', text) {
        if open.take().is_some() {
            unquoted_from = at + 1;
        } else if at == unquoted_from || [separator, b'\n', b'\r'].contains(&text[at - 1]) {
            // A quote is special only at the start of a cell, or straight after the one that closed.
            end = last_end(unquoted_from, at).unwrap_or(end);
            if is_comment(&text[end..]) {
                unquoted_from = at;
            } else {
                open = Some(at);
            }
        }
    }
    (if open.is_some() { end } else { last_end(unquoted_from, limit).unwrap_or(end) }, open)
}

#[cfg(test)]
mod tests {
    use super::super::records::Records;
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn records(text: &[u8]) -> Vec<Vec<Vec<u8>>> {
        let (mut records, mut all) = (Records::new(text, Separator::COMMA), Vec::new());
        while records.advance() {
            all.push((0..records.count()).map(|index| records.cell(index).to_vec()).collect());
        }
        all
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
        #[test]
        fn a_cut_changes_neither_records_nor_lines(text in "[a#,\"\r\n]{0,24}", seen in 0..24usize) {
            let text = text.as_bytes();
            let (before, after) = text.split_at(last_record_end(&text[..seen.min(text.len())], Separator::COMMA).0);
            prop_assert_eq!([records(before), records(after)].concat(), records(text));
            prop_assert_eq!(count_lines(before) + count_lines(after), count_lines(text));
        }
    }
}
