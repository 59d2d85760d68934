//! Reads a CSV file into a spill, parsing its blocks in parallel.

use super::blocks::{Block, Blocks};
use super::cell;
use super::decimal::Evidence;
use super::header::Header;
use super::records::{Records, tidy};
use crate::check::counted;
use crate::files::columns::{Column, Names};
use crate::files::import::{Import, Wanted};
use crate::files::{Spill, listed, quoted, refuse};
use crate::simulation::MAX_ROWS;
use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use std::fs::File;
use std::io;
use std::sync::Arc;

/// Reads the wanted columns that a file has.
pub fn read(file: File, wanted: &Wanted) -> io::Result<Import> {
    let mut blocks = Blocks::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))?;
    let names = Names::new(wanted.table, &wanted.scalars);
    let Some(header) = Header::find(blocks.pending(), &names) else { return no_header(blocks.pending(), wanted) };
    blocks.take(header.end);
    let (columns, mut import) = wanted.assign(&names, header.names.iter().map(String::as_str), "column")?;
    let columns = columns.into_iter().enumerate().filter_map(|(index, column)| Some((index, column?))).collect();
    let parser = Parser { header: &header, columns };

    let (mut spill, mut evidence, mut rows) = (Spill::new(), Evidence::default(), 0);
    let mut lines: Option<[usize; 2]> = None;
    loop {
        let batch = std::iter::from_fn(|| blocks.next(header.separator).transpose());
        let batch = batch.take(2 * rayon::current_num_threads()).collect::<io::Result<Vec<_>>>()?;
        if batch.is_empty() {
            break;
        }
        for parsed in batch.into_par_iter().map(|block| parser.parse(&block)).collect::<Vec<_>>() {
            let parsed = parsed?;
            for (word, plane) in parser.words().zip(&parsed.planes) {
                spill.add(word, rows, plane).map_err(io::Error::other)?;
            }
            rows += parsed.planes[0].len();
            evidence.add(parsed.evidence);
            lines = parsed.lines.map(|[first, last]| [lines.map_or(first, |[first, _]| first), last]).or(lines);
        }
        if rows > MAX_ROWS as usize {
            return refuse(format!("it has more than the limit of {MAX_ROWS} rows"));
        }
    }
    import.notes.extend(evidence.verdict((header.names.len() > 1).then_some(header.separator))?);
    if let Some(blank @ 1..) = lines.map(|[first, last]| (last + 1 - first).saturating_sub(rows)) {
        import.notes.push(format!("skipped {} among its values, so later ones move up", counted(blank, "blank line")));
    }
    import.notes.extend((rows == 0).then(|| "it has no rows below its header".to_owned()));
    Ok(import.with(vec![rows], Arc::new(spill)))
}

fn no_header<T>(text: &[u8], wanted: &Wanted) -> io::Result<T> {
    let first = text.split(|byte| matches!(byte, b'\r' | b'\n')).find(|line| !line.trim_ascii().is_empty());
    match first {
        None => refuse("it is empty"),
        Some(_) if text.contains(&0) => refuse("it is not text; save it as CSV in UTF-8"),
        Some(line) => refuse(format!(
            "it has no header that names any of {}, between commas, semicolons or tabs; its first line is {}",
            listed(wanted.scalars.iter().map(|column| column.name(wanted.base))),
            quoted(&tidy(line))
        )),
    }
}

struct Parser<'a> {
    header: &'a Header,
    /// The columns that are read, each with its place in a record.
    columns: Vec<(usize, &'a Column)>,
}

/// The values of one block.
struct Parsed {
    /// One for each of [`Parser::words`].
    planes: Vec<Vec<u32>>,
    evidence: Evidence,
    /// The lines of its first and last rows, in a file of one column.
    lines: Option<[usize; 2]>,
}

impl Parser<'_> {
    fn words(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().flat_map(|(_, column)| column.words())
    }

    fn parse(&self, block: &Block) -> io::Result<Parsed> {
        let mut parsed =
            Parsed { planes: vec![Vec::new(); self.words().count()], evidence: Evidence::default(), lines: None };
        let mut record = Records::new(&block.text, self.header.separator);
        let (is_one_column, mut starts) = (self.header.names.len() == 1, None::<[usize; 2]>);
        while record.advance() {
            if !record.is_blank_from(self.header.names.len()) {
                let (line, cells, names) = (block.line_at(record.start()), record.count(), self.header.names.len());
                let hint =
                    if self.header.separator == b',' { "; a number with a comma in it needs quotes" } else { "" };
                return refuse(format!("line {line} has {cells} cells, and the header names {names}{hint}"));
            }
            // In a single column, `""` is how a missing value is written.
            if !record.is_blank_from(0) || (is_one_column && block.text.get(record.start()) == Some(&b'"')) {
                self.parse_row(block, &record, &mut parsed)?;
                if is_one_column {
                    starts = Some([starts.map_or(record.start(), |[first, _]| first), record.start()]);
                }
            }
        }
        parsed.lines = starts.map(|starts| starts.map(|start| block.line_at(start)));
        Ok(parsed)
    }

    #[inline(always)]
    fn parse_row(&self, block: &Block, record: &Records, parsed: &mut Parsed) -> io::Result<()> {
        let mut plane = 0;
        for &(index, Column { scalar, .. }) in &self.columns {
            let text = record.cell(index);
            let describe = || self.describe(block, record, index);
            let words = match cell::usual(text, *scalar) {
                Some(words) => {
                    if scalar.is_floating() {
                        parsed.evidence.see_usual(text, describe);
                    }
                    words
                }
                None if text.is_empty() => return refuse(format!("{} is empty", describe())),
                None => {
                    parsed.evidence.see_unusual(text, describe);
                    cell::unusual(text, *scalar).or_else(|why| refuse(format!("{} {why}", describe())))?
                }
            };
            parsed.planes[plane].push(words as u32);
            if scalar.words() == 2 {
                parsed.planes[plane + 1].push((words >> 32) as u32);
            }
            plane += scalar.words();
        }
        Ok(())
    }

    /// A cell as the subject of a sentence.
    #[cold]
    fn describe(&self, block: &Block, record: &Records, index: usize) -> String {
        let (text, line) = (tidy(record.cell(index)), block.line_at(record.start()));
        let subject = if text.is_empty() { "the cell".to_owned() } else { quoted(&text) };
        format!("{subject} on line {line}, column {} ({})", index + 1, quoted(&self.header.names[index]))
    }
}
