//! Compares the plan of a step with a snapshot, so that a lost fusion or a new gather fails a test.
//!
//! A snapshot has the passes, loops and branches, and counts the instructions between them. After a change that is
//! meant, run these tests with `LUSINE_UPDATE_PLANS=1`, and read the difference.

use libtest_mimic::{Failed, Trial};
use lusine_interp::conform::case::Case;
use lusine_interp::{Engine, Listing, Model};
use std::collections::BTreeMap;
use std::path::Path;

/// Each file of programs, and the name of its snapshot.
const FILES: [(&str, &str); 8] = [
    ("tests/conformance/plans/spellings.lus", "spellings"),
    ("tests/conformance/plans/memory.lus", "memory"),
    ("benches/workloads/heat.lus", "heat"),
    ("benches/workloads/histogram.lus", "histogram"),
    ("benches/workloads/ising.lus", "ising"),
    ("benches/workloads/lbm.lus", "lbm"),
    ("benches/workloads/life.lus", "life"),
    ("benches/workloads/nbody.lus", "nbody"),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    FILES.into_iter().map(|(file, name)| Trial::test(format!("plans::{name}"), move || compare(file, name)))
}

fn compare(file: &str, name: &str) -> Result<(), Failed> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (file, snapshot) = (root.join(file), root.join(format!("tests/conformance/plans/{name}.txt")));
    let mut plans = String::new();
    for case in Case::split(&file.to_string_lossy(), &std::fs::read_to_string(&file)?) {
        let listing =
            Model::load(&case.program()?, &case.setup(Engine::Cpu(Default::default()))?)?.emit(Listing::Ir)?;
        let (_, step) = listing.split_once("// main\n").ok_or("the listing has no `main`")?;
        plans += &format!("== {}\n{}", if case.name.is_empty() { name } else { &case.name }, summary(step));
    }
    if std::env::var_os("LUSINE_UPDATE_PLANS").is_some() {
        std::fs::write(&snapshot, &plans)?;
    }
    if std::fs::read_to_string(&snapshot)? != plans {
        return Err(format!("{} differs from the plan, which is now:\n{plans}", snapshot.display()).into());
    }
    Ok(())
}

/// A listing with each run of plain instructions counted by kind, and with no numbers of values.
fn summary(listing: &str) -> String {
    let lines: Vec<_> = listing.lines().map(|line| (line.len() - line.trim_start().len(), line.trim_start())).collect();
    let mut text = String::new();
    for run in lines.chunk_by(|a, b| a.0 == b.0 && heading(a.1).is_none() && heading(b.1).is_none()) {
        let mut counts = BTreeMap::<&str, usize>::new();
        run.iter().filter_map(|(_, line)| kind(line)).for_each(|kind| *counts.entry(kind).or_default() += 1);
        let counts: Vec<_> = counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        let line = heading(run[0].1).unwrap_or(counts.join(", "));
        if !line.is_empty() {
            text += &format!("{}{line}\n", " ".repeat(run[0].0));
        }
    }
    text
}

/// The short form of a line that is not counted with others.
fn heading(line: &str) -> Option<String> {
    match line.split(' ').next()? {
        "each" => Some(format!("each {}", &line[line.find('(')?..])),
        word @ ("loop" | "when") => Some(word.to_owned()),
        word if word.ends_with(':') => Some(line.to_owned()),
        _ => None,
    }
}

/// What a plain line does, or `None` for a constant or the end of a loop.
fn kind(line: &str) -> Option<&str> {
    let first = line.split(' ').next()?;
    let result = line.split_once(" = ").map_or("", |(_, result)| result);
    Some(match first {
        "again" => return None,
        "write" | "place" | "scatter" | "stop" => first,
        "fault" => "check",
        _ if result.starts_with("0x") => return None,
        _ if first.ends_with(']') || first.starts_with('[') => "store",
        _ if result.contains("; leaves") => "carried",
        _ if result.contains("shifted by") => "neighbour",
        _ if result.starts_with("[v") => "pick",
        _ if result.ends_with(']') && !result.contains("array") => "load",
        _ => result.split(' ').next()?,
    })
}
