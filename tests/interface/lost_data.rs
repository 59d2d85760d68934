//! No repeated command, second run, signal or full disk loses what a run has written.

use crate::support::binary::Folder;
use std::collections::BTreeMap;

const PROGRAM: &str = "
host struct { integer by = 1; } s;
struct item { integer n; float x; };
table<item> t(rows = 3);
struct { integer step; double total; } r;
void main() { t.n += s.by; t.x += 0.1; r.step = lusine.step(); r.total += double(sum(t.x)); }";

const RECORDS: &str = "--record r=r.csv --record t.n=n.csv --record r.total=total.npy --record t=t.npy";
const TRACE: &str = "--trace run.trace";
const BATCH: &str = "--resume-if-exists run.npz --checkpoint run.npz";

/// Every file in the folder, hidden ones too, as its length and checksum.
fn files(folder: &Folder) -> BTreeMap<String, (usize, u32)> {
    let names =
        std::fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let summary = |bytes: Vec<u8>| (bytes.len(), crc32fast::hash(&bytes));
    names.map(|name| (name.clone(), summary(folder.read(&name)))).collect()
}

fn after(lines: &[&str]) -> Folder {
    let folder = Folder::with_program(PROGRAM);
    for line in lines {
        folder.run_line(line).output();
    }
    folder
}

/// A folder whose `outputs` go on to step 50, with a checkpoint from step 10.
fn with_old_checkpoint(outputs: &str) -> Folder {
    after(&[&format!("--steps 10 --checkpoint old.npz {outputs}"), &format!("--resume old.npz --to-step 50 {outputs}")])
}

#[test]
fn a_checkpoint_is_replaced_only_by_its_own_run_or_with_overwrite() {
    let command = format!("--checkpoint run.npz {RECORDS} {TRACE} --save t=t.csv --report run.html");
    let folder = after(&["--steps 1 --checkpoint old.npz", &command]);
    let before = files(&folder);
    for start in ["--steps 3", "--resume old.npz", "--resume-if-exists typo.npz"] {
        folder.run_line(&format!("{start} {command}")).ends(2, &["run.npz", "--resume", "--overwrite"]);
        assert_eq!(files(&folder), before);
    }
    folder.run_line(&format!("--steps 3 --overwrite {command}")).output();
    assert_eq!(folder.read_text("r.csv").lines().count(), 4);

    // A new run that fails early leaves a checkpoint that fits its own recordings.
    folder.run_line(&format!("--overwrite --set s.by=2 --assert r.step<3 {command}")).ends(1, &["step 3"]);
    assert_eq!(folder.run_line(&format!("--resume run.npz --to-step 4 {command} --print t.n")).output(), "[8,8,8]\n");
}

#[test]
fn steps_that_a_run_will_not_reach_are_cut_only_with_overwrite() {
    for outputs in ["--record r=r.csv", "--record r=r.npy --every 5", "--record t=t.npy", TRACE] {
        let folder = with_old_checkpoint(outputs);
        let before = files(&folder);
        for end in ["--steps 0", "--to-step 49", "--steps 5 --until false"] {
            folder.run_line(&format!("--resume old.npz {end} {outputs}")).ends(2, &["step 50", "--overwrite"]);
        }
        folder
            .run_line(&format!("--resume old.npz --until r.step==20 {outputs}"))
            .ends(0, &["still goes on to step 50"]);
        folder
            .run_line(&format!("--resume old.npz --assert r.step<20 {outputs}"))
            .ends(1, &["still goes on to step 50"]);
        folder.run_line(&format!("--resume old.npz --to-step 50 {outputs}")).output();
        assert_eq!(files(&folder), before);
        folder.run_line(&format!("--resume old.npz --steps 0 --overwrite {outputs}")).output();
        assert_eq!(files(&folder), files(&after(&[&format!("--steps 10 --checkpoint old.npz {outputs}")])));
    }
}

#[test]
fn other_values_replace_old_ones_only_if_the_run_will_pass_them_all() {
    let folder = with_old_checkpoint("--record t.n[0]=n.csv");
    let (before, changed) = (files(&folder), "--resume old.npz --set s.by=100 --record t.n[0]=n.csv");
    folder.run_line(&format!("{changed} --until r.step==20")).ends(2, &["other values", "--overwrite"]);
    assert_eq!(files(&folder), before);
    folder.run_line(&format!("{changed} --to-step 50")).output();
    let text = folder.read_text("n.csv");
    assert!(text.contains("\n10,10\n11,110\n") && text.ends_with("\n50,4010\n") && text.lines().count() == 51);
}

#[test]
fn a_refusal_comes_before_any_file_is_cut() {
    let outputs = format!("{RECORDS} {TRACE}");
    let folder = with_old_checkpoint(&outputs);
    folder.write("t.npy", "something else");
    let before = files(&folder);
    folder.run_line(&format!("--resume old.npz --overwrite {outputs}")).ends(2, &["t.npy", "not the recording"]);
    assert_eq!(files(&folder), before);
}

#[test]
fn a_torn_last_entry_is_dropped() {
    let outputs = format!("{RECORDS} {TRACE}");
    let folder = with_old_checkpoint(&outputs);
    let whole = files(&folder);
    for name in ["r.csv", "n.csv", "total.npy", "t.npy", "run.trace"] {
        let bytes = folder.read(name);
        folder.write(name, &bytes[..bytes.len() - 7]);
    }
    folder.run_line(&format!("--resume old.npz --to-step 50 {outputs}")).output();
    assert_eq!(files(&folder), whole);
}

#[test]
fn a_finished_command_can_be_repeated() {
    for end in ["--to-step 30", "--until r.step>=30", "--until t.n>=60 --to-step 99"] {
        let command = format!("{BATCH} {end} --set s.by=2 {RECORDS} {TRACE} --save t=t.csv --print r.step");
        let folder = after(&[&command]);
        let before = files(&folder);
        std::fs::remove_file(folder.path("t.csv")).unwrap();
        assert_eq!(folder.run_line(&command).output(), "30\n");
        assert_eq!(files(&folder), before);
        assert_eq!(folder.run_line("--resume run.npz --to-step 5 --print r.step").ends(0, &["past"]).stdout, "30\n");
    }
    let folder = after(&[]);
    folder.run_line("--to-step 5 --steps 5").ends(2, &["--to-step"]);
    folder.write("run.npz", "damaged");
    folder.run_line(BATCH).ends(2, &["cannot resume from run.npz"]);
}

#[test]
fn a_recording_that_starts_in_a_resumed_run_survives_its_failure() {
    let folder = after(&["--steps 10 --checkpoint run.npz"]);
    folder.run_line(&format!("{BATCH} --record r.step=r.csv --assert r.step<12")).ends(1, &["starts after step 10"]);
    folder.run_line(&format!("{BATCH} --record r.step=r.csv --to-step 12")).output();
    assert_eq!(folder.read_text("r.csv"), "step,r.step\n11,11\n12,12\n");
}

#[test]
fn a_run_past_the_last_step_is_refused() {
    let folder = after(&["--steps 1 --checkpoint run.npz"]);
    let edit = "np.savez('late.npz', **{**np.load('run.npz'), 'lusine.step': 2**31 - 3})";
    crate::support::numpy::numpy(&folder, edit);
    for end in ["--steps 5", "", "--until false"] {
        folder.run_line(&format!("--resume late.npz {end}")).ends(2, &["2147483647"]);
    }
    assert_eq!(folder.run_line("--resume late.npz --steps 2 --print r.step").output(), "2147483647\n");
}

#[test]
fn series_that_share_a_name_are_refused() {
    let folder = after(&[]);
    let before = files(&folder);
    let pairs = [("u{step}", "u1{step}"), ("u1{step}", "./u{step}"), ("{step}0", "{step}"), ("{step}{step}", "{step}")];
    for (first, second) in pairs {
        folder
            .run_line(&format!("--steps 12 --save t={first}.csv --save r={second}.csv"))
            .ends(2, &["--save also writes"]);
        assert_eq!(files(&folder), before);
    }
    folder.run_line("--steps 10 --save t=u{step}.csv --save r=u1{step}.csv").output();
    // Step 11 would write over the file that the other series wrote before the checkpoint.
    folder.run_line("--steps 10 --checkpoint run.npz").output();
    folder.run_line("--resume run.npz --steps 1 --save t=u{step}.csv --save r=u1{step}.csv").ends(2, &["also writes"]);
    assert_eq!(folder.read_text("u11.csv").lines().next(), Some("step,total"));
}

#[cfg(unix)]
mod unix {
    use super::*;
    use crate::support::process::Process;
    use std::os::unix::fs::MetadataExt;
    use std::time::Duration;

    #[test]
    fn a_hard_link_to_an_output_keeps_its_contents() {
        let folder = after(&[]);
        std::fs::hard_link(folder.path("program.lus"), folder.path("run.trace")).unwrap();
        folder.run_line(TRACE).output();
        assert_eq!(folder.read_text("program.lus"), PROGRAM);

        let outputs = format!("{RECORDS} {TRACE}");
        let (folder, names) = (with_old_checkpoint(&outputs), ["r.csv", "t.npy", "run.trace"]);
        let before = names.map(|name| folder.read(name));
        for name in names {
            std::fs::hard_link(folder.path(name), folder.path(&format!("{name}.backup"))).unwrap();
        }
        folder.run_line(&format!("--resume old.npz --steps 0 --overwrite {outputs}")).output();
        assert_eq!(names.map(|name| folder.read(&format!("{name}.backup"))), before);
        folder.run_line(&format!("--resume old.npz --to-step 50 {outputs}")).output();
        assert_eq!(names.map(|name| folder.read(name)), before);
    }

    #[test]
    fn a_trace_is_carried_on_in_place() {
        let folder = with_old_checkpoint(TRACE);
        let kept = std::fs::File::open(folder.path("run.trace")).unwrap();
        folder.run_line(&format!("--resume old.npz --steps 5 --overwrite {TRACE}")).output();
        assert_eq!(kept.metadata().unwrap().ino(), folder.path("run.trace").metadata().unwrap().ino());
        assert_eq!(folder.read("run.trace"), after(&[&format!("--steps 15 {TRACE}")]).read("run.trace"));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_long_trace_is_verified_in_little_memory_and_from_a_pipe() {
        use std::io::Write;
        let fields: String = (0..100).map(|index| format!("bool f{index}; ")).collect();
        let folder = Folder::with_program(&format!("struct {{ {fields} }} r;"));
        folder.run_line(&format!("--steps 2000 {TRACE}")).output();
        let piped =
            Process::start_after("mkfifo pipe && { cat run.trace > pipe & }", &folder, "--verify pipe --print 1");
        piped.end().ends(0, &["steps 0 to 2000 match"]);

        // Held whole, its digests would take 160 MB.
        let text = folder.read_text("run.trace");
        let (mut long, same) = (text.strip_suffix("end\n").unwrap().as_bytes().to_vec(), " =".repeat(100));
        (2001..=200_000).for_each(|step| writeln!(long, "{step}{same}").unwrap());
        folder.write("run.trace", long);
        let binary = env!("CARGO_BIN_EXE_lusine-interp");
        let measure = format!(
            "import resource, subprocess
subprocess.run([{binary:?}, 'program.lus', '--verify', 'run.trace', '--steps', '5', '--print', '1'], check=True)
assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 100_000"
        );
        crate::support::numpy::numpy(&folder, &measure);
    }

    #[test]
    fn a_second_run_on_any_output_is_refused() {
        let folder = after(&[]);
        let outputs = [
            "--checkpoint run.npz",
            "--record r=r.csv",
            TRACE,
            "--save t=t.csv",
            "--save t=t{step}.csv",
            "--report run.html",
        ];
        let first = Process::start(&folder, &format!("--until false --every 2000000000 {}", outputs.join(" ")));
        let first = first.until_written(&folder, "r.csv", 0).signal(libc::SIGSTOP);
        std::os::unix::fs::symlink("r.csv", folder.path("link.csv")).unwrap();
        for output in outputs.into_iter().chain(["--save t=link.csv"]) {
            folder.run_line(&format!("{output} --overwrite")).ends(2, &["another run is writing it"]);
        }
        folder.run_line("--record r=other.csv").output();
        first.signal(libc::SIGKILL).end();
        folder.run_line(&format!("--steps 1 {}", outputs.join(" "))).output();
        assert!(files(&folder).keys().all(|name| !name.starts_with('.')));
    }

    #[test]
    fn a_command_that_is_killed_and_repeated_ends_with_the_files_of_an_unbroken_run() {
        let options = "--to-step 3000 --checkpoint-every 170 --set s.by=3 --save r=end.csv";
        for series in ["", "--every 100 --save t=t{step}.npy"] {
            let command = format!("{BATCH} {options} {RECORDS} {TRACE} {series}");
            let folder = after(&[]);
            // Each try gets longer, from a kill before the start until the run ends by itself.
            for (round, signal) in
                (0..).zip([libc::SIGKILL, libc::SIGKILL, libc::SIGTERM, libc::SIGHUP].into_iter().cycle())
            {
                let process = Process::start(&folder, &command);
                std::thread::sleep(Duration::from_micros(20 * round * round));
                let run = process.signal(signal).end();
                match run.code {
                    Some(0) => break,
                    None | Some(129 | 143) => {}
                    _ => panic!("{run:?}"),
                }
            }
            assert_eq!(files(&folder), files(&after(&[&command])));
        }
    }

    #[test]
    fn a_full_disk_leaves_whole_entries_and_a_checkpoint_that_leaves_no_gap() {
        let outputs =
            [("--record r=", "r.csv"), ("--record t=", "t.csv"), ("--record t=", "t.npy"), ("--trace ", "run.trace")];
        for (option, name) in outputs {
            let (folder, command) = (after(&[]), format!("{BATCH} --to-step 3000 {option}{name}"));
            // The second try cannot even write what the first left over.
            for text in ["go on with --resume run.npz", "too large"] {
                Process::start_after("ulimit -f 40", &folder, &command).end().ends(2, &[name, text]);
                if name == "t.npy" {
                    let check = "import os; assert 0 < np.load('t.npy').nbytes and (os.path.getsize('t.npy') - np.load('t.npy').nbytes) % 64 == 0";
                    crate::support::numpy::numpy(&folder, check);
                } else {
                    assert!(folder.read(name).ends_with(b"\n"));
                }
            }
            folder.run_line(&command).output();
            assert_eq!(files(&folder), files(&after(&[&command])));
        }
    }

    #[test]
    fn a_save_that_fails_is_made_when_the_run_goes_on() {
        let (folder, command) = (after(&[]), format!("{BATCH} --to-step 5 --save t=t{{step}}.csv {RECORDS}"));
        std::fs::create_dir(folder.path("t3.csv")).unwrap();
        folder.run_line(&command).ends(2, &["t3.csv", "the checkpoint has step 3"]);
        std::fs::remove_dir(folder.path("t3.csv")).unwrap();
        folder.run_line(&command).output();
        assert_eq!(files(&folder), files(&after(&[&command])));
    }

    #[test]
    fn a_hang_up_ends_files_whole_unless_it_is_ignored() {
        let command = "--until false --record r=r.csv";
        let folder = after(&[]);
        let run = Process::start(&folder, command).until_written(&folder, "r.csv", 100).signal(libc::SIGHUP).end();
        assert!(run.stderr.contains("interrupted after step") && folder.read("r.csv").ends_with(b"\n"), "{run:?}");
        assert_eq!(files(&folder).len(), 2);

        let folder = after(&[]);
        let process = Process::start_after("trap '' HUP", &folder, &format!("{command} --checkpoint run.npz"));
        let process = process.until_written(&folder, "r.csv", 100).signal(libc::SIGHUP);
        let length = folder.read("r.csv").len() as u64;
        process.until_written(&folder, "r.csv", length + 1_000_000).signal(libc::SIGTERM).end().ends(143, &[]);
    }

    #[test]
    fn a_signal_does_not_hide_a_fault() {
        let folder = Folder::with_program(
            "struct item { float x; }; table<item> t(rows = 20000);
             void main() { if (lusine.step() == 3) { for (i in 0..10000) { t.x = sin(t.x + 1.0); } assert(false, \"broken\"); } }",
        );
        let process = Process::start(&folder, "--threads 1 --checkpoint run.npz --record lusine.step()=r.csv");
        let process = process.until_written(&folder, "r.csv", "step,lusine.step()\n".len() as u64);
        std::thread::sleep(Duration::from_millis(50));
        let run = process.signal(libc::SIGTERM).end();
        // On a busy machine the signal may come before the steps that lead to the fault.
        if !run.stderr.contains("interrupted after step 1;") {
            run.ends(1, &["broken", "step 3"]);
        }
    }
}
