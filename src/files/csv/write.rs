//! Writes CSV: commas, decimal points, and each float in the shortest form that has its bits.

use crate::check::types::Scalar;
use crate::data::Datum;
use crate::error::Error;
use crate::files::columns::Column;
use crate::float_mode::with_standard_floats;
use crate::pool;
use rayon::prelude::*;
use std::io::{self, Write};

/// A thread formats about this many cells at a time.
const CELLS_A_TASK: usize = 1 << 13;

/// Writes a line for each row, on every core.
pub struct RowWriter {
    /// Each is one scalar.
    columns: Vec<Column>,
    /// A buffer for each task, kept from batch to batch.
    texts: Vec<Vec<u8>>,
}

impl RowWriter {
    pub fn new(columns: Vec<Column>) -> Self {
        Self { columns, texts: Vec::new() }
    }

    pub fn write(&mut self, planes: &[&[u32]], rows: usize, out: &mut dyn Write) -> io::Result<()> {
        let Self { columns, texts } = self;
        let task_rows = CELLS_A_TASK.div_ceil(columns.len());
        texts.resize(rows.div_ceil(task_rows), Vec::new());
        let fill = |(task, shared): (usize, &mut Vec<u8>)| {
            // Neighbouring vectors share a cache line, so each grows in a variable of its thread's.
            let mut text = std::mem::take(shared);
            text.clear();
            with_standard_floats(|| {
                for row in task * task_rows..rows.min((task + 1) * task_rows) {
                    write_cells(columns, planes, row, &mut text);
                    *text.last_mut().expect("there is a column") = b'\n';
                }
            });
            *shared = text;
        };
        let filled = pool::install(|| texts.par_iter_mut().enumerate().for_each(fill));
        filled.map_err(|error| io::Error::other(Error::from(error)))?;
        texts.iter().try_for_each(|text| out.write_all(text))
    }
}

/// Adds the cells of one row, each with a comma after it.
#[inline]
pub fn write_cells(columns: &[Column], planes: &[&[u32]], row: usize, text: &mut Vec<u8>) {
    for Column { scalar, starts, .. } in columns {
        let last = if matches!(scalar, Scalar::Long | Scalar::Double) { starts[0] + 1 } else { starts[0] };
        match Datum::new(*scalar, &[planes[starts[0]][row], planes[last][row]]) {
            Datum::Whole(value) => text.extend(value.format_into(&mut core::fmt::NumBuffer::new()).as_bytes()),
            Datum::Float(value) if value.is_finite() => {
                text.extend(zmij::Buffer::new().format_finite(value).as_bytes())
            }
            Datum::Double(value) if value.is_finite() => {
                text.extend(zmij::Buffer::new().format_finite(value).as_bytes())
            }
            Datum::Bool(value) => text.extend(if value { "true" } else { "false" }.as_bytes()),
            other => text.extend(other.to_string().as_bytes()),
        }
        text.push(b',');
    }
}

/// A line of names, which stay text in a spreadsheet whichever separator it splits at.
pub fn header_line(names: impl Iterator<Item = String>) -> String {
    let cell = |name: String| {
        let name = name.replace(|character: char| character.is_control() || character == ';', " ");
        let name = name.trim();
        let name = if name.starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name.to_owned() };
        if name.contains([',', '"']) { format!("\"{}\"", name.replace('"', "\"\"")) } else { name }
    };
    names.map(cell).collect::<Vec<_>>().join(",") + "\n"
}
