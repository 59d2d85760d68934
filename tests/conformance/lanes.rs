//! Each small case, swept with a run to a lane, gives what it gives when each run is made alone.

use libtest_mimic::Failed;
use lusine_interp::conform::case::Case;
use lusine_interp::sweep::{Plan, Results, Sweep, Vary};
use lusine_interp::{CpuOptions, Engine, Setup};

/// The fewest runs that the CPU puts in lanes.
const RUNS: u64 = 32;

/// Tries one in `stride` of the cases. At least `least` of those must fit in lanes.
pub fn check(engine: &Engine, stride: usize, least: usize) -> Result<(), Failed> {
    let (mut fitted, mut wrong) = (0, Vec::new());
    for (name, case) in crate::cases::all().into_iter().filter(|(_, case)| case.runs()).step_by(stride) {
        let Some(sweep) = sweep_of(&case, engine).filter(|sweep| sweep.fits_lanes().unwrap()) else { continue };
        fitted += 1;
        let (in_lanes, count) = (sweep.run(0..RUNS, |_| {})?, sweep.runs_in_lanes());
        let on_cpu = Sweep::from_bytes(&sweep.to_bytes()?, &Engine::Cpu(one_thread()))?;
        let alone = Results::join([on_cpu.run(0..1, |_| {})?, on_cpu.run(1..RUNS, |_| {})?])?;
        // A lane that fails for no reason is made again alone, which only this count shows.
        if in_lanes != alone || on_cpu.runs_in_lanes() != 0 || count != RUNS - alone.faults().len() as u64 {
            wrong.push(format!("{name} differs, with {count} runs in lanes"));
        }
    }
    wrong.extend((fitted < least).then(|| format!("only {fitted} cases fit in lanes")));
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n").into()) }
}

pub fn one_thread() -> CpuOptions {
    CpuOptions { threads: Some(1), ..CpuOptions::default() }
}

/// A sweep that records as many of the case's expressions as one table can have.
fn sweep_of(case: &Case, engine: &Engine) -> Option<Sweep> {
    let program = case.followed_by("host struct { integer number; } lane_test;").program().ok()?;
    let setup: Setup = case.setup(engine.clone()).ok()?;
    let steps = case.comments("steps").last().map_or(1, |(_, steps)| steps.parse().unwrap());
    let record = vec!["lusine.step()".to_owned()];
    let mut plan = Plan { seeds: Some((0..RUNS).into()), steps: Some(steps), record, ..Plan::default() };
    if Sweep::new(&program, &setup, &plan).is_err() {
        (plan.seeds, plan.vary) = (None, vec![Vary::Text(format!("lane_test.number=1:{RUNS}:1"))]);
    }
    for (_, expectation) in case.comments("expect") {
        plan.record.push(expectation.rsplit_once("=>")?.0.to_owned());
        if Sweep::new(&program, &setup, &plan).is_err() {
            plan.record.pop();
        }
    }
    Sweep::new(&program, &setup, &plan).ok()
}
