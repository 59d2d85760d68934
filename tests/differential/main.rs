//! Generated programs, run on the CPU, on the GPU and on a naive model, and compared after every step.
//!
//! The backends share a front end and an optimiser, so only the model can show a mistake there.
//! A program that shows a difference is shrunk, and saved as a `.lus` file whose path is printed.
//!
//! | Variable | Sets | Default |
//! |---|---|---|
//! | `LUSINE_SEED` | the first program's seed. The next program has the next seed | 1 |
//! | `LUSINE_CASES` | how many programs | 700 on the CPU, and 30 on both backends |
//! | `LUSINE_SIZE` | the most statements at the top level of `main` | 6 |
//! | `LUSINE_BACKENDS` | `cpu`, `gpu` or `both` | `cpu`, then `both` |
//!
//! A long run: `LUSINE_CASES=5000 LUSINE_BACKENDS=both cargo test --release --test differential -- --nocapture`

mod compare;
mod generate;
mod model;
mod print;
mod shrink;
mod tree;
mod value;

use compare::{Difference, compare};
use lusine_interp::{CpuOptions, Device, Engine, GpuOptions, Jit, SimdLevel, rejected_kernels};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use shrink::{Programs, Shrinking};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

/// A run gives up after this many programs have shown a difference.
const MOST_FAILURES: usize = 10;

#[test]
fn the_backends_agree_with_the_model() {
    let number = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let backends = std::env::var("LUSINE_BACKENDS").ok();
    let mut seed = number("LUSINE_SEED").unwrap_or(1);
    for backends in backends.as_deref().map_or(vec!["cpu", "both"], |chosen| vec![chosen]) {
        assert!(["cpu", "gpu", "both"].contains(&backends), "LUSINE_BACKENDS is cpu, gpu or both");
        let cases = number("LUSINE_CASES").unwrap_or(if backends == "cpu" { 700 } else { 30 });
        run(seed..seed + cases, number("LUSINE_SIZE").unwrap_or(6).max(1) as usize, backends);
        seed += cases;
    }
}

fn run(seeds: std::ops::Range<u64>, size: usize, backends: &str) {
    let device = (backends != "cpu").then(|| Device::open(&GpuOptions::default()).expect("a GPU adapter opens"));
    let (start, mut endings, mut failures) = (Instant::now(), BTreeMap::new(), 0);
    for seed in seeds.clone() {
        if seed > seeds.start && (seed - seeds.start).is_multiple_of(500) {
            println!("{} programs in {:.0?}", seed - seeds.start, start.elapsed());
        }
        let mut engines = if backends == "gpu" { vec![] } else { cpu_engines(seed) };
        engines.extend(device.clone().map(Engine::Gpu));
        let mut runner = TestRunner::new(Config {
            rng_seed: RngSeed::Fixed(seed),
            max_shrink_iters: u32::MAX - 1,
            max_shrink_time: 60_000,
            failure_persistence: None,
            ..Config::default()
        });
        let case = Programs { size }.new_tree(&mut runner).expect("no program is rejected");
        match compare(&case.current(), &engines) {
            Ok(ending) => *endings.entry(ending).or_insert(0u64) += 1,
            Err(difference) => {
                let culprit = difference.engine.map_or(&[][..], |engine| &engines[engine..=engine]);
                println!("seed {seed}: {}", shrink_and_save(&mut runner, case, culprit, difference, seed));
                failures += 1;
                assert!(failures < MOST_FAILURES, "giving up at seed {seed}");
            }
        }
        assert_eq!(rejected_kernels(), 0, "a kernel was wrong, at seed {seed} or in a test running beside this one");
    }
    let adapter = device.map_or(String::new(), |device| format!(" ({})", device.summary().name));
    println!(
        "seeds {seeds:?} of size {size} on {backends}{adapter} took {:.0?}; their faults: {endings:?}",
        start.elapsed()
    );
    assert_eq!(failures, 0, "programs that showed a difference");
    let (cases, finished) = (seeds.end - seeds.start, endings.get(&None).copied().unwrap_or(0));
    assert!(cases < 200 || (40..=96).contains(&(100 * finished / cases)), "too few or too many programs fault");
}

/// One thread and several, with generated code and without, at SIMD levels that change from seed to seed.
fn cpu_engines(seed: u64) -> Vec<Engine> {
    let (levels, seed) = (SimdLevel::available(), seed as usize);
    let threads = |nth: usize| Some([1, 2 + seed % 5][(seed / 2 + nth) % 2]);
    // The first level is the baseline, which has no generator.
    let generating = levels[(1 + seed % levels.len().saturating_sub(1).max(1)) % levels.len()];
    vec![
        Engine::Cpu(CpuOptions {
            threads: threads(0),
            simd: Some(levels[seed % levels.len()]),
            jit: Jit::Off,
            always_share: true,
        }),
        Engine::Cpu(CpuOptions { threads: threads(1), simd: Some(generating), jit: Jit::On, always_share: true }),
    ]
}

/// Saves the smallest program that shows the same symptom on `engines`, and describes it.
fn shrink_and_save(
    runner: &mut TestRunner,
    case: Shrinking,
    engines: &[Engine],
    first: Difference,
    seed: u64,
) -> String {
    let original = case.current();
    let shrunk = runner.run_one(case, |program| match compare(&program, engines) {
        Err(difference) if difference.symptom == first.symptom => Err(TestCaseError::fail(difference.details)),
        _ => Ok(()),
    });
    let (details, program) = match shrunk {
        Err(TestError::Fail(details, program)) => (details.to_string(), program),
        _ => (format!("{}\n(it did not happen again)", first.details), original),
    };
    let engine = match engines {
        [Engine::Cpu(options)] => format!("{options:?}"),
        [] => "the compiler".into(),
        _ => "the GPU".into(),
    };
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("differential-{seed}.lus"));
    std::fs::write(&path, format!("{program:?}\n// max-turns: {}\n// seed: {}\n", model::MAX_TURNS, model::SEED))
        .expect("the program is saved");
    format!("on {engine}, {details}\nsaved as {}", path.display())
}
