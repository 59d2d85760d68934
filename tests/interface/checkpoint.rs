//! Checkpoints, through the real binary.

use crate::support::binary::Folder;
use crate::support::numpy::numpy;

const PROGRAM: &str = include_str!("../fixtures/checkpoint.lus");
const SIZED: &str = "--set settings.seed=7 --set settings.walkers=3 --size grid=3x2";
const STATE: &str = "--print settings --print walkers --print events --print grid --print tally --print lusine.step()";
const RECORDS: &str = "--record tally.path=path.csv --record walkers.at=at.npy --record tally=tally.npy";
const RECORDED: [&str; 3] = ["path.csv", "at.npy", "tally.npy"];

/// A folder with `state.npz` from step 10.
fn checkpointed() -> Folder {
    let folder = Folder::with_program(PROGRAM);
    folder.run_line(&format!("{SIZED} --steps 10 --checkpoint state.npz")).output();
    folder
}

fn unbroken(folder: &Folder, steps: u32) -> String {
    folder.run_line(&format!("{SIZED} --steps {steps} {STATE}")).output().to_owned()
}

#[test]
fn a_resumed_run_has_the_bits_of_an_unbroken_one_on_any_backend() {
    let folder = Folder::with_program(PROGRAM);
    folder.run_line(&format!("{SIZED} --steps 30 --checkpoint whole.npz")).output();
    for (first, second) in [("cpu", "gpu"), ("gpu", "cpu"), ("both", "both")] {
        folder.run_line(&format!("{SIZED} --steps 13 --backend {first} --checkpoint state.npz --overwrite")).output();
        let resumed = format!("--resume state.npz --checkpoint state.npz --steps 17 --backend {second} {STATE}");
        assert_eq!(folder.run_line(&resumed).output(), unbroken(&folder, 30));
        assert!(folder.read("state.npz") == folder.read("whole.npz"));
    }
}

#[test]
fn a_checkpoint_in_format_1_still_resumes() {
    let folder = Folder::with_program(PROGRAM);
    folder.write(
        "old.npz",
        std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/checkpoint-1.npz")).unwrap(),
    );
    folder.run_line(&format!("{SIZED} --steps 12 --record tally.path=path.csv")).output();
    let run = folder.run_line(&format!("--resume old.npz --steps 5 --record tally.path=path.csv {STATE}"));
    assert_eq!((run.output(), &*run.stderr), (&*unbroken(&folder, 15), ""));
    assert_eq!(folder.read_text("path.csv").lines().count(), 16);
}

#[test]
fn numpy_reads_and_edits_a_checkpoint() {
    let folder = checkpointed();
    numpy(
        &folder,
        "
state = dict(np.load('state.npz'))
assert (state['lusine.format'], state['lusine.step'], state['settings.seed']) == (1, 10, 7)
assert state['walkers.at'].shape == (3, 2) and state['walkers.heat'].dtype == 'f2'
assert state['grid.visits'].shape == (2, 3) and state['grid.visits'].sum() == 30
np.savez_compressed('edited.npz', **{**state, 'tally.path': 0.25})
np.savez('later.npz', **{**state, 'lusine.format': 2})",
    );
    assert_eq!(folder.run_line("--resume edited.npz --steps 0 --print tally.path").output(), "0.25\n");
    folder.run_line("--resume later.npz").ends(2, &["later.npz", "format version 2"]);
}

#[test]
fn settings_apply_after_resuming_and_loaded_sizes_are_remembered() {
    let folder = Folder::with_program(
        "host struct { integer by = 1; } settings;
         struct item { integer n; host integer extra; };
         table<item> items; table<item> twice(rows = 2 * count(items));
         void init() { items.n *= 2; }
         void main() { items.n += settings.by + items.extra; erase(items) where items.n == 3; }",
    );
    folder.write("items.csv", "n\n1\n10\n");
    folder.run_line("--load items=items.csv --steps 2 --checkpoint state.npz").output();
    let resumed =
        "--resume state.npz --steps 1 --set settings.by=100 --set items.extra=5 --print items.n --print count(twice)";
    assert_eq!(folder.run_line(resumed).output(), "[127]\n4\n");
    assert_eq!(
        folder.run_line(&format!("{resumed} --load items=items.csv")).ends(0, &["ignored"]).stdout,
        "[127]\n4\n"
    );
    folder.run_line("--resume state.npz --set settings.by=1000000000").ends(1, &["step 5, row 0"]);
}

#[test]
fn a_checkpoint_that_does_not_fit_is_refused_by_name() {
    let folder = checkpointed();
    folder.run_line("--resume state.npz --set settings.walkers=5").ends(2, &["state.npz", "3 rows", "`walkers` has 5"]);
    folder.run_line("--resume state.npz --size grid=2x3").ends(2, &["3 x 2 cells", "`grid` has 2 x 3"]);
    folder.run_line("--resume state.npz --save walkers=state.npz").ends(2, &["an input of this run"]);
    folder.run_line("--save walkers=table.npz").output();
    folder.run_line("--resume table.npz").ends(2, &["table.npz", "not a checkpoint"]);
    let edits = [
        ("double path;", "double path; float more;", "it has no `tally.more`"),
        ("integer seed = 1; integer", "integer seed = 1; bool on; integer", "it has no `settings.on`"),
        ("integer visits", "bits visits", "`grid.visits` is int32 (2, 3), and the program's is uint32 (2, 3)"),
        ("capacity = 8", "capacity = 0", "`events` has a capacity of 0"),
        ("struct { double", "table<site> more; struct { double", "it has no `more`"),
    ];
    for (old, new, expected) in edits {
        folder.write("program.lus", PROGRAM.replace(old, new));
        folder.run_line("--resume state.npz").ends(2, &["cannot resume from state.npz", expected]);
    }
    folder.write("program.lus", "struct { double path; } tally;");
    folder.run_line("--resume state.npz").ends(2, &["the program has no `settings.seed`"]);
}

#[test]
fn damage_anywhere_is_refused_or_harmless() {
    let folder = checkpointed();
    let (good, expected) = (folder.read("state.npz"), unbroken(&folder, 10));
    let mut refused = 0;
    for place in (0..good.len()).step_by(13) {
        let mut flipped = good.clone();
        flipped[place] ^= 1 << (place % 8);
        folder.write("bad.npz", flipped);
        let run = folder.run_line(&format!("--resume bad.npz --steps 0 {STATE}"));
        // Readers ignore some of a zip file's fields, such as its dates.
        if run.code != Some(0) || run.stdout != expected {
            run.ends(2, &["cannot resume from bad.npz"]);
            refused += 1;
        }
    }
    assert!(refused > good.len() / 13 / 2);
    for length in [0, 10, good.len() / 2, good.len() - 1] {
        folder.write("bad.npz", &good[..length]);
        folder.run_line("--resume bad.npz").ends(2, &["cannot resume from bad.npz", "damaged"]);
    }
}

#[test]
fn a_recording_carries_on_only_in_its_own_file() {
    let folder = Folder::with_program(PROGRAM);
    folder.run_line(&format!("--steps 20 --every 3 {RECORDS}")).output();
    let expected = RECORDED.map(|file| folder.read(file));
    folder.run_line(&format!("--steps 7 --every 3 {RECORDS} --checkpoint state.npz")).output();
    for steps in [30, 13] {
        folder.run_line(&format!("--resume state.npz --steps {steps} --every 3 --overwrite {RECORDS}")).output();
    }
    assert_eq!(RECORDED.map(|file| folder.read(file)), expected);

    folder.run_line("--resume state.npz --record tally=tally.npy").ends(2, &["resume with --every 3"]);
    folder.run_line("--resume state.npz --record tally.path=new.csv").ends(0, &["new.csv starts after step 7"]);
    folder
        .run_line("--resume state.npz --record (tally.path)=path.csv")
        .ends(2, &["knows no recording of `(tally.path)`"]);
    assert_eq!(RECORDED.map(|file| folder.read(file)), expected);
    folder.write("path.csv", "step,tally.path\n3,1.0\n");
    folder.run_line("--resume state.npz --record tally.path=path.csv").ends(2, &["path.csv", "not the recording"]);
    assert_eq!(folder.read_text("path.csv"), "step,tally.path\n3,1.0\n");
}

#[test]
fn a_fault_leaves_the_last_periodic_checkpoint() {
    let folder = Folder::with_program(PROGRAM);
    folder.run_line("--checkpoint state.npz --checkpoint-every 10 --assert lusine.step()<25").ends(1, &["step 25"]);
    assert_eq!(folder.run_line("--resume state.npz --steps 0 --print lusine.step()").output(), "20\n");
}

#[cfg(unix)]
mod signals {
    use super::*;
    use std::process::{Child, Command, Stdio};
    use std::time::{Duration, Instant};

    const FOREVER: &str = "--until false --checkpoint state.npz";

    /// Starts a run, and waits until it has taken `file` past what it held.
    fn spawn(folder: &Folder, options: &str, file: &str) -> Child {
        let contents = || std::fs::read(folder.path(file)).ok().filter(|bytes| bytes.len() > 200);
        let (before, started) = (contents(), Instant::now());
        let arguments: Vec<_> = ["program.lus"].into_iter().chain(options.split_whitespace()).collect();
        let mut child = folder.command(&arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        while contents() == before {
            if child.try_wait().unwrap().is_some() || started.elapsed() > Duration::from_secs(60) {
                child.kill().unwrap();
                panic!("{:?}", child.wait_with_output());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        child
    }

    /// Resumes for three steps, and compares the state and the recordings with those of an unbroken run.
    fn finish(folder: &Folder) {
        let resumed = folder.run_line(&format!("--resume state.npz --steps 3 --overwrite {RECORDS} {STATE}"));
        let (steps, other) = (resumed.output().lines().last().unwrap(), Folder::with_program(PROGRAM));
        assert_eq!(other.run_line(&format!("--steps {steps} {RECORDS} {STATE}")).output(), resumed.stdout);
        assert!(RECORDED.iter().all(|file| folder.read(file) == other.read(file)));
    }

    #[test]
    fn an_interrupt_writes_a_checkpoint() {
        for (signal, code) in [("HUP", 129), ("INT", 130), ("TERM", 143)] {
            let folder = Folder::with_program(PROGRAM);
            let child = spawn(&folder, &format!("{FOREVER} {RECORDS}"), "path.csv");
            assert!(
                Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success()
            );
            let output = child.wait_with_output().unwrap();
            assert_eq!(output.status.code(), Some(code));
            assert!(String::from_utf8_lossy(&output.stderr).contains("--resume state.npz"));
            finish(&folder);
        }
    }

    #[test]
    fn a_kill_at_any_moment_leaves_a_checkpoint_that_carries_on() {
        let folder = Folder::with_program(PROGRAM);
        for round in 0..40 {
            let (resume, period) = (if round == 0 { "" } else { "--resume state.npz" }, [1, 7, 150][round % 3]);
            let mut child =
                spawn(&folder, &format!("{FOREVER} {resume} --checkpoint-every {period} {RECORDS}"), "state.npz");
            std::thread::sleep(Duration::from_micros(round as u64 * 211));
            child.kill().unwrap();
            child.wait().unwrap();
        }
        numpy(&folder, "assert len(np.load('at.npy')) >= np.load('state.npz')['lusine.step'] >= 40");
        finish(&folder);
    }
}
