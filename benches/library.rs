//! Times the library's calls on a small and a large table: `cargo bench --bench library`.

use lusine_interp::{Error, Program, Setup, Simulation};
use std::hint::black_box;
use std::time::{Duration, Instant};

const PROGRAM: &str = "
    host struct { integer rows; float gain = 0.5; } settings;
    struct drop { vector<float, 2> at; };
    table<drop> drops(rows = settings.rows);
    void main() { drops.at = drops.at * settings.gain + 1.0; }";

const ROWS: [usize; 2] = [1000, 4_000_000];

fn main() -> Result<(), Error> {
    let program = Program::from_text("drops.lus", PROGRAM)?;
    // This comes first, as the large table would set the peak.
    let growth = growth(&program)?;
    let [small, large] = ROWS.map(|rows| measure(&program, rows));
    println!("| Microseconds a call | {} rows | {} rows |\n| --- | --- | --- |", ROWS[0], ROWS[1]);
    for ((call, small), (_, large)) in small?.into_iter().zip(large?) {
        println!("| {call} | {small:.2} | {large:.2} |");
    }
    if let Some(kilobytes) = growth {
        println!("\nA million sets, steps and reads raise the peak memory by {kilobytes} kB.");
    }
    Ok(())
}

fn setup(rows: usize) -> Setup {
    Setup { settings: vec![format!("settings.rows={rows}")], ..Setup::default() }
}

fn measure(program: &Program, rows: usize) -> Result<Vec<(&'static str, f64)>, Error> {
    let (gain, at) = (program.setting::<f32>("settings.gain")?, program.column::<f32>("drops.at")?);
    let (doubled, mean) = (program.column::<f32>("2.0 * settings.gain")?, program.column::<f32>("mean(drops.at.x)")?);
    let (mut setup, mut next_gain) = (setup(rows), 0.0);
    let mut simulation = Simulation::new(program, &setup)?;
    let (values, mut room) = (vec![1f32; 2 * rows], vec![1f32; 2 * rows]);
    Ok(vec![
        ("`Program::from_text`", time(|| Program::from_text("drops.lus", PROGRAM))?),
        ("`Simulation::new`", time(|| Simulation::new(program, &setup))?),
        (
            "`Simulation::new`, with a new gain each time",
            time(|| {
                next_gain += 0.125;
                setup.assignments = vec![gain.to(next_gain)];
                Simulation::new(program, &setup)
            })?,
        ),
        ("`step(1)`", time(|| simulation.step(1))?),
        ("`step(100)`", time(|| simulation.step(100))?),
        ("`set_value`", time(|| simulation.set_value(&gain, 0.25))?),
        ("`read_value` of the gain", time(|| simulation.read_value(&gain))?),
        ("`read_value` of twice the gain", time(|| simulation.read_value(&doubled))?),
        ("`read_value` of a mean", time(|| simulation.read_value(&mean))?),
        ("`set`, by text", time(|| simulation.set("settings.gain=0.25"))?),
        ("`read` of the gain, by text", time(|| simulation.read("settings.gain"))?),
        ("`read_column`", time(|| simulation.read_column(&at))?),
        ("for comparison, `to_vec`", time(|| Ok(black_box(&values).to_vec()))?),
        ("`read_into`", time(|| simulation.read_into(&at, &mut room))?),
        ("`write_column`", time(|| simulation.write_column(&at, &values))?),
        (
            "for comparison, `copy_from_slice`",
            time(|| {
                black_box(&mut room).copy_from_slice(&values);
                Ok(())
            })?,
        ),
        ("`write_column` and `step(1)`", time(|| simulation.write_column(&at, &values).and(simulation.step(1)))?),
        ("`snapshot`", time(|| simulation.snapshot())?),
    ])
}

/// The mean time of a call in microseconds, over a fifth of a second.
fn time<T>(mut call: impl FnMut() -> Result<T, Error>) -> Result<f64, Error> {
    let (started, mut calls) = (Instant::now(), 0);
    while started.elapsed() < Duration::from_millis(200) {
        // The clock is read less and less often, as it takes as long as the quickest calls.
        for _ in 0..=calls / 8 {
            black_box(call()?);
            calls += 1;
        }
    }
    Ok(started.elapsed().as_secs_f64() * 1e6 / f64::from(calls))
}

/// By how many kilobytes a long dialogue with a run raises the peak memory, on a system that says.
fn growth(program: &Program) -> Result<Option<u64>, Error> {
    let peak = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    let (gain, first) = (program.setting::<f32>("settings.gain")?, program.column::<f32>("drops.at.x[0]")?);
    let mut simulation = Simulation::new(program, &setup(ROWS[0]))?;
    let mut converse = |turns: u32| {
        (0..turns).try_for_each(|turn| {
            simulation.set_value(&gain, 1.0 / (2 + turn) as f32)?;
            simulation.step(1)?;
            simulation.read_value(&first).map(drop)
        })
    };
    converse(1000)?;
    let before = peak();
    converse(1_000_000)?;
    Ok(peak().zip(before).map(|(after, before)| after.saturating_sub(before)))
}
