//! Times the library's calls on a small and a large table: `cargo bench --bench library`.

use lusine_interp::{Error, Program, Setup, Simulation};
use std::time::{Duration, Instant};

const PROGRAM: &str = "
    host struct { integer rows; float gain = 0.5; } settings;
    struct drop { vector<float, 2> at; };
    table<drop> drops(rows = settings.rows);
    void main() { drops.at = drops.at * settings.gain + 1.0; }";

const ROWS: [usize; 2] = [1000, 4_000_000];

fn main() -> Result<(), Error> {
    let [small, large] = ROWS.map(measure);
    println!("| Microseconds a call | {} rows | {} rows |\n| --- | --- | --- |", ROWS[0], ROWS[1]);
    for ((call, small), (_, large)) in small?.into_iter().zip(large?) {
        println!("| `{call}` | {small:.1} | {large:.0} |");
    }
    Ok(())
}

fn measure(rows: usize) -> Result<Vec<(&'static str, f64)>, Error> {
    let setup = Setup { settings: vec![format!("settings.rows={rows}")], ..Setup::default() };
    let program = Program::from_text("drops.lus", PROGRAM)?;
    let (mut simulation, words) = (Simulation::new(&program, &setup)?, vec![1f32; 2 * rows]);
    Ok(vec![
        ("Program::from_text", time(|| Program::from_text("drops.lus", PROGRAM))?),
        ("Simulation::new", time(|| Simulation::new(&program, &setup))?),
        ("step(1)", time(|| simulation.step(1))?),
        ("step(100)", time(|| simulation.step(100))?),
        ("set", time(|| simulation.set("settings.gain=0.25"))?),
        ("read(\"mean(drops.at.x)\")", time(|| simulation.read("mean(drops.at.x)"))?),
        ("read_column", time(|| simulation.read_column::<f32>("drops.at"))?),
        ("write_column", time(|| simulation.write_column("drops.at", &words))?),
        ("snapshot", time(|| simulation.snapshot())?),
    ])
}

/// The mean time of a call in microseconds, over a third of a second.
fn time<T>(mut call: impl FnMut() -> Result<T, Error>) -> Result<f64, Error> {
    let (started, mut calls) = (Instant::now(), 0);
    while started.elapsed() < Duration::from_millis(333) {
        call()?;
        calls += 1;
    }
    Ok(started.elapsed().as_secs_f64() * 1e6 / f64::from(calls))
}
