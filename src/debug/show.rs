//! Values and source text, as the debugger prints them.

use crate::source::{Sources, Span, printable};
use crate::{Data, Datum, Scalar};

/// A column with more rows than this is summarised.
const MOST_ROWS: usize = 24;
const FIRST_ROWS: usize = 5;
const LAST_ROWS: usize = 3;

/// Source text is cut to this many characters.
const MOST_CHARACTERS: usize = 100;

/// A value, a short column, or a summary of a long one.
pub fn show(data: &Data) -> String {
    match data.rows {
        Some(rows) if rows > MOST_ROWS => summary(data, rows),
        _ => data.to_json().replace('"', "").replace(',', ", ").replace(':', " = "),
    }
}

fn summary(data: &Data, rows: usize) -> String {
    let line = |row: usize| {
        let words: Vec<_> = data.planes.iter().map(|plane| plane[row]).collect();
        format!("\n  [{row}] {}", show(&Data::single(&data.ty, &words)))
    };
    let (first, last): (String, String) =
        ((0..FIRST_ROWS).map(line).collect(), (rows - LAST_ROWS..rows).map(line).collect());
    format!("{rows} rows{first}\n  ...{last}{}", statistics(data, rows))
}

/// A line for each of the first scalars of a row.
fn statistics(data: &Data, rows: usize) -> String {
    let mut word = 0;
    let line = |(path, scalar): (String, Scalar)| {
        let start = word;
        word += scalar.words();
        let values = || (0..rows).map(|row| data.datum(scalar, start, row));
        let numbers = || values().filter(|datum| !datum.to_f64().is_nan());
        let (label, count) = (if path.is_empty() { path } else { format!("{path}: ") }, numbers().count());
        let total: f64 = numbers().map(|datum| datum.to_f64()).sum();
        let order = |a: &Datum, b: &Datum| a.to_f64().total_cmp(&b.to_f64());
        let range = match numbers().min_by(order).zip(numbers().max_by(order)) {
            _ if scalar == Scalar::Bool => format!("{total} true"),
            Some((min, max)) => format!("min {min}, mean {:?}, max {max}", (total / count as f64) as f32),
            None => "no numbers".to_owned(),
        };
        let nan = values().position(|datum| datum.to_f64().is_nan());
        let nan = nan.map(|first| format!("; {} NaN, the first in row {first}", rows - count)).unwrap_or_default();
        format!("\n  {label}{range}{nan}")
    };
    data.ty.leaves().into_iter().take(MOST_ROWS).map(line).collect()
}

/// Source text with its white space folded, cut short if it is long.
pub fn one_line(text: &str) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        line += &format!("{}{word}", if line.is_empty() { "" } else { " " });
        if let Some((end, _)) = line.char_indices().nth(MOST_CHARACTERS) {
            return printable(&line[..end]) + " ...";
        }
    }
    printable(&line)
}

/// The numbered lines around `centre`, with an arrow at the one on which `marked` starts.
pub fn listing(sources: &Sources, marked: Span, centre: usize, reach: usize) -> String {
    let arrow = sources.line_and_column(marked).0;
    let line = |number| {
        let text = printable(&sources.line(marked.source, number)?.replace('\t', "    "));
        Some(format!("{} {number:4}  {text}\n", if number == arrow { "->" } else { "  " }))
    };
    (centre.saturating_sub(reach)..=centre.saturating_add(reach)).filter_map(line).collect()
}
