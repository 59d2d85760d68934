//! Joins the tables of a sweep's shards.

use super::receipt::Receipt;
use super::{Event, Outputs, Shard, Tally};
use crate::error::Error;
use std::ops::Range;
use std::path::PathBuf;

/// Writes the outputs of a whole sweep from the tables of its shards, which may come in any order and format.
///
/// It refuses a table of another sweep, one that has been changed, and runs that are missing or are there twice.
pub fn merge(tables: &[PathBuf], outputs: &Outputs, mut watch: impl FnMut(Event)) -> Result<Tally, Error> {
    let refusal = |why: String| Error::Input(format!("cannot merge: {why}"));
    // A pattern such as `parts/*` also finds the receipts.
    let receipts: Vec<_> = tables.iter().filter_map(|table| Receipt::beside(table)).collect();
    let mut parts = Vec::new();
    for path in tables.iter().filter(|path| !receipts.contains(path)) {
        let name = path.display();
        let unknown = || match Receipt::beside(path) {
            _ if path.extension().is_some_and(|end| end == "partial") => format!("{name} is of an unfinished sweep"),
            Some(receipt) => format!("{name} is not a sweep's table, or its receipt {} is missing", receipt.display()),
            None => format!("{name} is not a sweep's table"),
        };
        parts.push((path, Receipt::read(path)?.ok_or_else(|| refusal(unknown()))?));
    }
    let (first_path, first) = parts.first().cloned().ok_or_else(|| refusal("there are no tables".to_owned()))?;
    let is_stranger =
        |part: &Receipt| part.identity != first.identity || part.schema.columns() != first.schema.columns();
    if let Some((path, _)) = parts.iter().find(|(_, part)| is_stranger(part)) {
        let [one, other] = [first_path, path].map(|path| path.display());
        return Err(refusal(format!(
            "{one} and {other} are of different sweeps: the release, program, data or options differ"
        )));
    }

    let total = first.schema.runs;
    let runs = |part: &Receipt| part.shard.runs(total);
    parts.retain(|(_, part)| !runs(part).is_empty());
    parts.sort_by_key(|(_, part)| runs(part).start);
    let (mut gaps, mut end) = (Vec::new(), 0);
    for (place, (path, part)) in parts.iter().enumerate() {
        if runs(part).start < end {
            let [one, other] = [parts[place - 1].0, path].map(|path| path.display());
            return Err(refusal(format!("{one} and {other} both have run {}", runs(part).start)));
        }
        gaps.push(end..runs(part).start);
        end = runs(part).end;
    }
    gaps.push(end..total);
    gaps.retain(|gap| !gap.is_empty());
    if !gaps.is_empty() {
        let is_even = parts.iter().all(|(_, part)| part.shard.count == first.shard.count);
        return Err(refusal(describe_gaps(&gaps, total, is_even.then_some(first.shard.count))));
    }

    let mut whole = Receipt::new(first.identity, Shard::WHOLE, first.schema);
    if let Some(tally) = outputs.finish_again(&whole, &mut watch)? {
        return Ok(tally);
    }
    for (_, part) in &parts {
        whole.add_faults(part.faulted, &part.faults, &part.repeat);
        part.faults.iter().for_each(|fault| watch(Event::Fault { fault, repeat: &part.repeat }));
    }
    outputs.write(&whole, &|rows| parts.iter().try_for_each(|(path, part)| part.read_table(path, rows)))
}

/// Says which runs are missing, and which of `shards` shards have them.
fn describe_gaps(gaps: &[Range<u64>], total: u64, shards: Option<u32>) -> String {
    let list = |number: &dyn Fn(u64) -> u128| {
        let span = |gap: &Range<u64>| match (number(gap.start), number(gap.end - 1)) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        gaps.iter().map(span).collect::<Vec<_>>().join(",")
    };
    let runs = format!("of the {total} runs, no table has {}", list(&u128::from));
    let Some(count) = shards else { return runs };
    let shard = |run: u64| ((u128::from(run) + 1) * u128::from(count)).saturating_sub(1) / u128::from(total);
    format!("{runs}; of the {count} shards, add {}", list(&shard))
}
