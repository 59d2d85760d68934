//! The library's engine: shared programs, handles, snapshots and cancellation.

use lusine_interp::{
    Canceller, CpuOptions, Device, Ended, Engine, Error, GpuOptions, Place, Program, Setup, Simulation,
};
use std::assert_matches;
use std::time::Duration;

const GROWTH: &str = "
host struct { integer rows = 3; float rate = 0.5; array<double, 2> w; } s;
host struct { float twice = 2.0 * s.rate; } derived;
struct item { float x = s.rate; vector<long, 3> v; array<integer, 5> a; };
table<item> items(rows = s.rows);
struct { integer n = count(items); } tally;
void main() { items.x += derived.twice; tally.n += 1; }";

fn compile(text: &str) -> Program {
    Program::from_text("test.lus", text).unwrap()
}

fn engines() -> [Engine; 3] {
    let device = Device::shared(&GpuOptions::default()).unwrap();
    [Engine::Cpu(CpuOptions::default()), Engine::Gpu(device.clone()), Engine::Both(CpuOptions::default(), device)]
}

fn on(engine: Engine) -> Setup {
    Setup { engine, ..Setup::default() }
}

#[test]
fn runs_on_many_threads_share_a_program_and_keep_their_own_settings() -> Result<(), Error> {
    let program = compile(GROWTH);
    let (rows, rate) = (program.setting::<i32>("s.rows")?, program.setting::<f32>("s.rate")?);
    let (x, n) = (program.column::<f32>("items.x")?, program.column::<i32>("tally.n + 100")?);
    let run = |engine, index: i32| {
        let assignments = vec![rows.to(1 + index % 2), rate.to(index as f32)];
        let mut simulation = Simulation::new(&program, &Setup { assignments, ..on(engine) }).unwrap();
        simulation.step(2).unwrap();
        assert_eq!(simulation.read_column(&x).unwrap(), vec![5.0 * index as f32; 1 + index as usize % 2]);
        assert_eq!(simulation.read_value(&n).unwrap(), 103 + index % 2);
        simulation
    };
    std::thread::scope(|scope| {
        let threads = engines().map(|engine| scope.spawn(move || [0, 1, 2, 3].map(|index| run(engine.clone(), index))));
        for thread in threads {
            assert_eq!(thread.join().unwrap()[3].read("tally.n").unwrap().to_json(), "4");
        }
    });
    Ok(())
}

#[test]
fn runs_that_differ_in_what_code_builds_in_do_not_share_it() -> Result<(), Error> {
    let program = compile(
        "host struct { integer edge; } s; struct cell { integer n = s.edge; integer seen; };
         lattice<cell, 1> g(size = { 2 }, boundary = open);
         void init() { g.n = 0; } void main() { g.seen = neighbour(g.n, 1); }",
    );
    for edge in [4, 7, 4] {
        let setup = Setup { settings: vec![format!("s.edge={edge}")], ..Setup::default() };
        let mut simulation = Simulation::new(&program, &setup)?;
        simulation.step(1)?;
        assert_eq!(simulation.read_column::<i32>("g.seen")?, [0, edge]);
    }
    for last in [2, 5] {
        let setup = Setup { until: Some(format!("lusine.step() == {last}")), ..Setup::default() };
        let mut simulation = Simulation::new(&program, &setup)?;
        simulation.step(9)?;
        assert_eq!(simulation.steps_done(), last);
    }
    Ok(())
}

#[test]
fn handles_are_typed_and_belong_to_their_program() -> Result<(), Error> {
    let mut simulation = Simulation::new(&compile(GROWTH), &Setup::default())?;
    simulation.step(1)?;
    let program = simulation.program().clone();
    let w = program.setting::<f64>("s.w[1]")?;
    simulation.set_value(&w, 0.1)?;
    assert_eq!((simulation.read_value(&w)?, simulation.read_column::<f64>("s.w")?), (0.1, vec![0.0, 0.1]));

    let longs: Vec<i64> = (0..9).map(|index| (index - 4) << 40 | index).collect();
    simulation.write_column("items.v", &longs)?;
    simulation.write_column("items.a", &(0..15).collect::<Vec<i32>>())?;
    assert_eq!(simulation.read_column::<i64>("items.v")?, longs);
    assert_eq!(simulation.read_value::<i64>("items.v[1].y")?, longs[4]);
    assert_eq!(simulation.read_column::<i32>("items[2].a")?, [10, 11, 12, 13, 14]);

    let refuses = |result: Result<(), Error>, why| assert!(result.unwrap_err().to_string().contains(why), "{why}");
    refuses(program.setting::<i32>("s.rate").map(drop), "its type is `float`");
    refuses(program.setting::<i32>("tally.n").map(drop), "not declared `host`");
    refuses(program.setting::<f32>("items.x").map(drop), "not a field of a record");
    refuses(program.setting::<f64>("s.w").map(drop), "several scalars");
    refuses(simulation.read_value::<f32>("items.x").map(drop), "not one scalar");
    refuses(simulation.read_into("items.x", &mut [0f32; 2]), "3 rows of 1");
    refuses(simulation.read_value::<f32>("items.x[tally.n]").map(drop), "expression:1:");
    let other = compile(&GROWTH.replace("0.5", "0.25"));
    refuses(simulation.set_value(&other.setting("s.rate")?, 1f32), "another program");
    refuses(simulation.evaluate(&other.query("tally")?).map(drop), "another program");
    Ok(())
}

#[test]
fn a_snapshot_fits_only_its_own_program_and_sizes() -> Result<(), Error> {
    let start = |change: &str, extent: [u32; 2]| {
        let program = compile(&format!("lattice<integer, 2> g; void main() {{ g {change} 1; }}"));
        Simulation::new(&program, &Setup { sizes: vec![("g".to_owned(), extent.into())], ..Setup::default() })
    };
    let mut simulation = start("+=", [2, 3])?;
    simulation.step(4)?;
    let (snapshot, mut twin) = (simulation.snapshot()?, start("+=", [2, 3])?);
    twin.restore(&snapshot)?;
    assert_eq!((twin.steps_done(), twin.read_value::<i32>("sum(g)")?), (4, 24));
    assert!(start("-=", [2, 3])?.restore(&snapshot).unwrap_err().to_string().contains("another program"));
    assert!(start("+=", [3, 2])?.restore(&snapshot).unwrap_err().to_string().contains("other sizes"));
    Ok(())
}

#[test]
fn a_fault_after_many_sets_leaves_the_step_before() -> Result<(), Error> {
    let program = compile("host struct { integer by; } s; struct { integer n; } r; void main() { r.n += s.by; }");
    let (by, mut simulation) = (program.setting::<i32>("s.by")?, Simulation::new(&program, &Setup::default())?);
    for value in 1..=1000 {
        simulation.set_value(&by, value)?;
        simulation.step(1)?;
    }
    simulation.set_value(&by, 1 << 30)?;
    assert_matches!(simulation.step(5), Err(Error::Fault(fault)) if fault.step == 1002);
    assert_eq!(simulation.read_value::<i32>("r.n")?, 500_500 + (1 << 30));
    Ok(())
}

/// Calls `work`, and cancels from another thread meanwhile.
fn cancelling<R>(canceller: Canceller, work: impl FnOnce() -> R) -> R {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(50));
            canceller.cancel();
        });
        work()
    })
}

#[test]
fn a_long_run_is_cancelled_between_steps() -> Result<(), Error> {
    let program = compile("lattice<integer, 1> g(size = { 4 }); void main() { g = neighbour(g, 1) + 1; }");
    for engine in engines() {
        let mut simulation = Simulation::new(&program, &on(engine))?;
        let ended = cancelling(simulation.canceller(), || simulation.step(2_000_000_000));
        let done = simulation.steps_done();
        assert_matches!(ended, Err(Error::Cancelled { step }) if step == done);
        assert_matches!(simulation.step(1), Err(Error::Cancelled { .. }));
        simulation.canceller().reset();
        simulation.step(3)?;
        assert_eq!(simulation.read_column::<i32>("g")?, [done as i32 + 3; 4]);
    }
    Ok(())
}

#[test]
fn a_step_that_never_ends_is_abandoned() -> Result<(), Error> {
    let program = compile(
        "host struct { integer stuck = 3; } s; table<bits> t(rows = 100);
         void main() { t += 1; while (lusine.step() == s.stuck) { t = t * 3 + sum(t); } }",
    );
    for engine in engines() {
        let mut simulation = Simulation::new(&program, &on(engine))?;
        simulation.step(2)?;
        assert_matches!(cancelling(simulation.canceller(), || simulation.step(9)), Err(Error::Cancelled { step: 2 }));
        simulation.canceller().reset();
        simulation.set("s.stuck=0")?;
        simulation.step(2)?;
        assert_eq!(simulation.read_column::<u32>("t")?, [4; 100]);
    }
    Ok(())
}

#[cfg(target_arch = "x86_64")]
#[test]
fn flush_to_zero_in_the_caller_changes_nothing() {
    use std::arch::asm;

    /// The standard mode, with subnormal results and operands both taken as zero.
    const FLUSHING: u32 = 0x1f80 | 0x8040;
    let halve = || -> Result<_, Error> {
        // SAFETY: this thread is the test's own, and computes no floats itself.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &FLUSHING, options(nostack)) };
        let program =
            compile("host struct { float tiny; } s; struct { float x = 1.0; } r; void main() { r.x *= 0.5; }");
        let mut simulation = Simulation::new(&program, &Setup::default())?;
        simulation.step(130)?;
        simulation.set("s.tiny=1e-20*1e-20")?;
        let (x, mut mode) = (simulation.read("r.x")?, 0u32);
        let datum = x.datum(lusine_interp::Scalar::Float, 0, 0);
        let texts = [x.to_json(), datum.to_string(), simulation.read("s.tiny * 1e20 > 0.0")?.to_json()];
        let wide = datum.to_f64().to_bits();
        // SAFETY: it writes the four bytes of `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut mode, options(nostack)) };
        Ok((texts, wide, mode & !0x3f))
    };
    let (texts, wide, mode) = std::thread::spawn(halve).join().unwrap().unwrap();
    assert_eq!(texts, ["7.34684e-40", "7.34684e-40", "true"]);
    assert_eq!((wide, mode), (0.5f64.powi(130).to_bits(), FLUSHING));
}

#[test]
fn an_error_gives_its_place_step_and_row() -> Result<(), Error> {
    let program = compile("table<integer> t(rows = 5);\nvoid main() {\n  t = 1 / (lusine.step() + 1 - row(t) * 2);\n}");
    let error = Simulation::new(&program, &Setup::default())?.step(9).unwrap_err();
    assert_eq!(error.place(), Some(Place { file: "test.lus", line: 3, column: 7 }));
    assert_eq!((error.step(), error.row()), (Some(1), Some(1)));

    let error = program.query("t + nothing").unwrap_err().with_names(&[("expression", "cell 3")]);
    assert_eq!((error.place(), error.step()), (Some(Place { file: "cell 3", line: 1, column: 5 }), None));
    Ok(())
}

#[test]
fn a_run_turns_into_bytes_and_back_without_its_files() -> Result<(), Error> {
    let folder = tempfile::tempdir().unwrap();
    let text = "
        import \"rules.lus\";
        host struct { integer by = 1; } s;
        struct item { long n; };
        table<item> items(rows = 1, capacity = 9);
        lattice<integer, 2> g;
        void init() { g = 100; }
        void main() { insert(items, item{ n = lusine.seed() }); g += rules.triple(s.by); }";
    std::fs::write(folder.path().join("rules.lus"), "integer triple(integer n) { return 3 * n; }").unwrap();
    let program = Program::from_text(&folder.path().join("main.lus").to_string_lossy(), text)?;
    let (sizes, until) = (vec![("g".to_owned(), vec![3, 2])], Some("count(items) == 5".to_owned()));
    let mut simulation = Simulation::new(&program, &Setup { seed: Some(7), sizes, until, ..Setup::default() })?;
    simulation.step(2)?;
    simulation.set("s.by=10")?;
    let bytes = simulation.to_bytes()?;
    drop(folder);

    let g = Program::from_bytes(&program.to_bytes())?.column::<i32>("g")?;
    for engine in engines() {
        let mut copy = Simulation::from_bytes(&bytes, &engine)?;
        assert_eq!((copy.step(9)?, copy.steps_done()), (Ended::Until, 4));
        assert_eq!((copy.shape(g.query())?, copy.read_column(&g)?), (vec![2, 3], vec![166; 6]));
        assert_eq!(copy.read_column::<i64>("items.n")?, [0, 7, 7, 7, 7]);
    }
    let cpu = Engine::Cpu(CpuOptions::default());
    for place in (0..bytes.len()).step_by(7) {
        let mut damaged = bytes.clone();
        damaged[place] ^= 1;
        assert!(
            Simulation::from_bytes(&damaged, &cpu).is_err() && Simulation::from_bytes(&bytes[..place], &cpu).is_err()
        );
    }
    Ok(())
}
