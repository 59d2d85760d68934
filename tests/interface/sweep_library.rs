//! Sweeps through the library.

use crate::support::binary::Folder;
use crate::sweep::PROGRAM;
use lusine_interp::sweep::{Plan, Results, Sweep, Vary};
use lusine_interp::{Array, CpuOptions, Datum, Engine, Error, Program, Setup};
use std::assert_matches;

fn program() -> Program {
    Program::from_text("walk.lus", PROGRAM).unwrap()
}

#[test]
fn workers_that_have_only_bytes_give_the_same_results() {
    let (folder, program) = (Folder::new(), program());
    folder.write("start.csv", "x\n10\n20\n");
    let winds = vec![("p.wind".to_owned(), Array::new(&[2, 2], &[0.0, 1.0, 0.0, 500.0]).unwrap())];
    let drifts = Vary::Values("p.drift".to_owned(), vec![Datum::Whole(1), Datum::Double(0.1)]);
    let vary = vec![Vary::Columns(winds), drifts];
    let plan =
        Plan { seeds: Some([5, 1, 2].into_iter().collect()), vary, steps: Some(4), every: Some(2), ..Plan::default() };
    let setup = Setup {
        loads: vec![("walkers".to_owned(), folder.path("start.csv"))],
        assignments: vec![program.setting("p.flip").unwrap().to(true)],
        assertions: vec!["out.total < 3500.0".to_owned()],
        ..Setup::default()
    };
    let sweep = Sweep::new(&program, &setup, &plan).unwrap();
    let (whole, bytes) = (sweep.run(0..12, |_| {}).unwrap(), sweep.to_bytes().unwrap());
    drop(folder);
    assert_eq!(whole.table().column::<i64>("out.luck").unwrap(), [5, 5, 1, 1, 2, 2].repeat(2));
    assert_eq!(whole.table().column::<f32>("p.drift").unwrap(), [[1.0; 6], [0.1; 6]].concat());
    let fault = &whole.faults()[0];
    assert_eq!((whole.faults().len(), fault.step), (6, 4));
    assert_eq!(fault.to_string(), "run 6, with p.wind={0.0, 500.0}, p.drift=1.0 and seed 5");

    let worker = Sweep::from_bytes(&bytes, &Engine::Cpu(CpuOptions::default())).unwrap();
    assert_eq!(worker.identity().unwrap(), sweep.identity().unwrap());
    let part = |runs| Results::from_bytes(&worker.run(runs, |_| {}).unwrap().to_bytes()).unwrap();
    let parts: Vec<_> = sweep.batches(1).into_iter().rev().map(part).collect();
    assert_eq!(Results::join(parts.clone()).unwrap(), whole);
    assert_eq!(whole.summary().unwrap().column::<i64>("runs").unwrap(), [3; 4]);
    assert_matches!(Results::join([part(0..2), part(3..4)]), Err(Error::Input(why)) if why.contains("run 2 is missing"));
    assert_matches!(Results::join([part(0..2), part(1..4)]), Err(Error::Input(why)) if why.contains("twice"));
    assert!(Results::from_bytes(&bytes).is_err() && sweep.run(0..13, |_| {}).is_err());
}

#[test]
fn large_and_small_runs_mix_in_order_on_any_threads() {
    let vary = vec![Vary::Text("p.walkers=2,600000,3000".to_owned())];
    let plan = Plan { seeds: Some((0..5).into()), vary, steps: Some(2), ..Plan::default() };
    let [one, several] = [1, 4].map(|threads| {
        let setup = Setup {
            engine: Engine::Cpu(CpuOptions { threads: Some(threads), ..CpuOptions::default() }),
            ..Setup::default()
        };
        Sweep::new(&program(), &setup, &plan).unwrap().run(0..15, |_| {}).unwrap()
    });
    assert_eq!(one.table().column::<i64>("run").unwrap(), Vec::from_iter(0..15));
    assert_eq!(one, several);
}

#[test]
fn progress_comes_on_the_calling_thread_and_can_cancel_endless_runs() {
    for seeds in [1, 3, 1000] {
        let setup = Setup { until: Some("out.luck < 0".to_owned()), ..Setup::default() };
        let sweep =
            Sweep::new(&program(), &setup, &Plan { seeds: Some((0..seeds).into()), ..Plan::default() }).unwrap();
        let caller = std::thread::current().id();
        let cancel = |done| {
            assert_eq!((done, std::thread::current().id()), (0, caller));
            sweep.canceller().cancel();
        };
        assert_matches!(sweep.run(0..seeds, cancel), Err(Error::Cancelled { .. }));
    }
}
