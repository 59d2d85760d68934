//! A sweep's files: shards and merging, carrying on after a kill, and what is never overwritten.

use crate::support::binary::Folder;
use crate::sweep::{PROGRAM, sweep};

fn merge(folder: &Folder, options: &str) -> crate::support::binary::Run {
    folder.run(&["sweep", "--merge"].into_iter().chain(options.split_whitespace()).collect::<Vec<_>>())
}

#[test]
fn merged_shards_are_the_whole_sweep_byte_for_byte() {
    let folder = Folder::with_program(PROGRAM);
    let options = "--seeds 0..5 --vary p.walkers=2,4 --steps 4 --every 2 --record walkers.x --record out.luck>2 \
        --record half(out.total) --record sqrt(double(out.total)) --record bits(out.luck)-1 --record out.total/0.0";
    for (index, name) in ["0.csv", "1.parquet", "2.csv.gz"].iter().enumerate() {
        sweep(&folder, &format!("{options} --shard {index}/3 --threads {} -o {name}", index + 1)).output();
    }
    for end in ["csv", "parquet"] {
        sweep(&folder, &format!("{options} -o whole.{end} --summary whole-summary.{end}")).output();
        merge(&folder, &format!("2.csv.gz 0.csv 0.csv.sweep 1.parquet -o joined.{end} --summary joined-summary.{end}"))
            .output();
        assert_eq!(folder.read(&format!("joined.{end}")), folder.read(&format!("whole.{end}")));
        assert_eq!(folder.read(&format!("joined-summary.{end}")), folder.read(&format!("whole-summary.{end}")));
    }
    assert_eq!(folder.read_text("whole.csv").lines().count(), 1 + 5 * (2 + 4) * 2);
}

#[test]
fn merging_refuses_gaps_strangers_and_changed_tables() {
    let folder = Folder::with_program(PROGRAM);
    let shard = |index: u32, name: &str| {
        sweep(&folder, &format!("--seeds 0..8 --load walkers=start.csv --shard {index}/4 -o {name}")).output();
    };
    folder.write("start.csv", "x\n1\n");
    (0..4).for_each(|index| shard(index, &format!("{index}.csv")));
    folder.write("start.csv", "x\n2\n");
    shard(3, "stranger.parquet");
    let refuses = |tables: &str, message: &str| {
        merge(&folder, &format!("{tables} -o all.csv")).ends(2, &[message]);
        assert!(!folder.path("all.csv").exists());
    };
    refuses("1.csv", "of the 8 runs, no table has 0-1,4-7; of the 4 shards, add 0,2-3");
    refuses("0.csv 1.csv 1.csv 2.csv 3.csv", "both have run 2");
    refuses("0.csv 1.csv 2.csv stranger.parquet", "are of different sweeps");
    refuses("0.csv start.csv", "start.csv is not a sweep's table");
    refuses("0.csv absent.parquet", "cannot read absent.parquet");
    merge(&folder, "0.csv 1.csv 2.csv 3.csv -o 1.csv").ends(2, &["is an input"]);
    let text = folder.read_text("2.csv");
    folder.write("2.csv", &text[..=text.trim_end().rfind('\n').unwrap()]);
    refuses("0.csv 1.csv 2.csv 3.csv", "2.csv has been changed or cut short");
}

#[test]
fn merging_tells_of_faults_and_takes_empty_shards() {
    let folder = Folder::with_program("struct { long q; } r; void main() { r.q = 6 / lusine.seed(); }");
    for (index, code) in [0, 1, 0, 0].into_iter().enumerate() {
        sweep(&folder, &format!("--seeds 0..2 --shard {index}/4 -o {index}.parquet")).ends(code, &[]);
    }
    let merged = merge(&folder, "0.parquet 1.parquet 2.parquet 3.parquet -o all.csv");
    merged.ends(1, &["lusine-interp program.lus --seed 0 --to-step 1", "1 of 2 runs faulted"]);
    assert_eq!(folder.read_text("all.csv"), "run,seed,step,r.q\n1,1,100,6\n");
}

#[test]
fn a_table_is_replaced_only_on_request() {
    for name in ["out.csv", "out.parquet"] {
        let folder = Folder::with_program(PROGRAM);
        let run = |options: &str| sweep(&folder, &format!("{options} -o {name}"));
        run("--seeds 0..3 --summary first.csv").output();
        let table = folder.read(name);
        run("--seeds 0..3 --threads 1 --summary second.csv").ends(0, &["the table is there already"]);
        assert_eq!(folder.read("first.csv"), folder.read("second.csv"));
        run("--seeds 0..4").ends(2, &["another sweep", "--overwrite"]);
        run("--seeds 0..3 --shard 0/2").ends(2, &["another share"]);
        assert_eq!(folder.read(name), table);
        folder.write(name, "mine\n");
        run("--seeds 0..3").ends(2, &["exists already"]);
        run("--seeds 0..3 --overwrite").output();
        assert_eq!(folder.read(name), table);
    }
}

#[cfg(unix)]
#[test]
fn a_killed_sweep_carries_on() {
    use crate::support::process::Process;
    let folder = Folder::with_program(PROGRAM);
    let options = "--seeds 0..150 --set p.walkers=20000 --steps 20 --every 10";
    sweep(&folder, &format!("{options} -o whole.parquet")).output();
    for (signal, said) in [(libc::SIGKILL, ""), (libc::SIGTERM, "repeat the command to carry on")] {
        let kept = folder.path("out.parquet.partial").metadata().map_or(0, |file| file.len());
        let process =
            Process::start_command("true", &folder, &format!("sweep program.lus {options} --threads 1 -o out.parquet"));
        let run = process.until_written(&folder, "out.parquet.partial", kept + 400).signal(signal).end();
        assert!(run.stderr.contains(said) && !folder.path("out.parquet").exists(), "{run:?}");
    }
    sweep(&folder, "--seeds 0..9 -o out.parquet").ends(2, &["unfinished work of another sweep"]);
    // A kill may also leave a batch half written.
    let journal = folder.read("out.parquet.partial");
    folder.write("out.parquet.partial", &journal[..journal.len() - 3]);
    sweep(&folder, &format!("{options} -o out.parquet")).ends(0, &["carrying on, with"]);
    assert_eq!(folder.read("out.parquet"), folder.read("whole.parquet"));
    assert!(!folder.path("out.parquet.partial").exists());
}
