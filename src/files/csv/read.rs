//! Reads a text file into a spill, parsing its blocks in parallel.

use super::blocks::Blocks;
use super::layout::Dialect;
use super::parse::{Findings, Parser};
use super::records::Separator;
use crate::check::counted;
use crate::error::Error;
use crate::files::import::{Import, Wanted};
use crate::files::{Spill, refuse};
use crate::float_mode::with_standard_floats;
use crate::pool;
use crate::simulation::MAX_ROWS;
use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use std::io::{self, Read};
use std::sync::Arc;

/// Reads the wanted columns that a file has.
pub fn read(input: impl Read, wanted: &Wanted) -> io::Result<Import> {
    let mut blocks = Blocks::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input))?;
    let (layout, mut import) = Dialect::find(blocks.first_lines(), wanted)?;
    blocks.take(layout.start);
    let (parser, width) = (Parser::new(&layout), layout.names.len());

    let (mut spill, mut findings, mut gaps, mut rows) = (Spill::new(), Findings::default(), Gaps::default(), 0);
    loop {
        let batch = std::iter::from_fn(|| blocks.next(layout.separator, width).transpose());
        let batch = batch.take(2 * pool::cores()).collect::<io::Result<Vec<_>>>()?;
        if batch.is_empty() {
            break;
        }
        let batch = batch.into_par_iter().map(|block| with_standard_floats(|| parser.parse(&block)));
        for parsed in
            pool::install(|| batch.collect::<Vec<_>>()).map_err(|error| io::Error::other(Error::from(error)))?
        {
            let parsed = parsed?;
            for (word, plane) in parser.words.iter().zip(parsed.planes.chunks(parsed.rows.max(1))) {
                spill.add(*word, rows, plane).map_err(io::Error::other)?;
            }
            parsed.gaps.iter().for_each(|row| gaps.add(rows + row));
            rows += parsed.rows;
            findings.add(parsed.findings);
        }
        if rows > MAX_ROWS as usize {
            return refuse(format!("it has more than the limit of {MAX_ROWS} rows"));
        }
    }
    let separator = match layout.separator {
        Separator::Byte(byte) if width > 1 && byte != b' ' => Some(byte),
        _ => None,
    };
    import.notes.extend(findings.evidence.verdict(separator)?);
    import.notes.extend(findings.missing.note());
    if let blank @ 1.. = gaps.above(rows) {
        import.notes.push(format!("skipped {} among its values, so later ones move up", counted(blank, "blank line")));
    }
    if findings.commented_rows > 0 {
        import.notes.push(format!("skipped {} commented out with #", counted(findings.commented_rows, "row")));
    }
    if rows == 0 {
        import.notes.push("it has no rows below its header".to_owned());
    }
    let columns = layout.columns.len();
    Ok(import.with(if layout.is_matrix { vec![rows / columns, columns] } else { vec![rows] }, Arc::new(spill)))
}

/// Counts the blank lines that lie between rows.
#[derive(Default)]
struct Gaps {
    count: usize,
    /// The row that would follow the latest, and how many are straight above that row.
    latest: (usize, usize),
}

impl Gaps {
    fn add(&mut self, next_row: usize) {
        if next_row > 0 {
            self.count += 1;
            self.latest = (next_row, if self.latest.0 == next_row { self.latest.1 + 1 } else { 1 });
        }
    }

    /// Those above the last of `rows`.
    fn above(&self, rows: usize) -> usize {
        self.count - if self.latest.0 == rows { self.latest.1 } else { 0 }
    }
}
