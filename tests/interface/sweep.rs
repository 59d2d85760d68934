//! What `sweep` runs, and what its table and summary hold.

use crate::support::binary::{Folder, Run};

pub const PROGRAM: &str = "
host struct { float drift = 0.5; integer walkers = 3; bool flip; vector<float, 2> wind; } p;
struct walker { float x; };
table<walker> walkers(rows = p.walkers);
struct { float total; long luck; } out;
void init() { out.luck = lusine.seed(); }
void main()
{
  walkers.x += random.normal(\"step\", p.flip ? -p.drift : p.drift) + p.wind.y;
  out.total = sum(walkers.x);
}";

/// Runs `sweep program.lus` with options that have no spaces in them.
pub fn sweep(folder: &Folder, options: &str) -> Run {
    folder.run(&["sweep", "program.lus"].into_iter().chain(options.split_whitespace()).collect::<Vec<_>>())
}

fn column(table: &str, name: &str) -> Vec<String> {
    let place = table.lines().next().unwrap().split(',').position(|own| own == name).expect(name);
    table.lines().skip(1).map(|line| line.split(',').nth(place).unwrap().to_owned()).collect()
}

#[test]
fn each_run_has_the_bits_of_that_run_alone() {
    let folder = Folder::with_program(PROGRAM);
    let options = "--seeds 7,2..4 --vary p.walkers=1,300 --vary p.drift=0.1:0.35:0.2 --set p.flip=true --steps 6";
    let table = sweep(&folder, options).output().to_owned();
    let mut expected = "run,seed,p.walkers,p.drift,step,out.total,out.luck\n".to_owned();
    let settings = [(1, 0.1), (1, 0.3), (300, 0.1), (300, 0.3)];
    for (run, ((walkers, drift), seed)) in
        settings.into_iter().flat_map(|it| [7, 2, 3].map(|seed| (it, seed))).enumerate()
    {
        let alone =
            format!("--set p.walkers={walkers} --set p.drift={drift} --set p.flip=true --seed {seed} --steps 6");
        let total = folder.run_line(&(alone + " --print out.total"));
        expected += &format!("{run},{seed},{walkers},{drift},6,{},{seed}\n", total.output().trim());
    }
    assert_eq!(table, expected);
    for engine in ["--threads 1", "--threads 5", "--backend gpu", "--backend both"] {
        assert_eq!(sweep(&folder, &format!("{options} {engine}")).output(), expected, "{engine}");
    }
}

#[test]
fn every_records_the_steps_that_a_recording_does() {
    let folder = Folder::with_program(PROGRAM);
    folder.run_line("--seed 4 --steps 5000 --every 2 --record out.total=alone.csv").output();
    let table = sweep(&folder, "--seeds 4..5 --steps 5001 --every 2 --record out.total").output().to_owned();
    for name in ["step", "out.total"] {
        assert_eq!(column(&table, name), column(&folder.read_text("alone.csv"), name));
    }
}

#[test]
fn a_column_has_a_row_for_each_of_its_own_as_its_table_grows() {
    let folder = Folder::with_program(
        "host struct { integer n = 1; } p; struct item { integer v; }; table<item> items(rows = 0, capacity = 9);
         table<item> others(rows = 2); void main() { insert(items, item(lusine.step() * p.n)); }",
    );
    let run =
        sweep(&folder, "--vary p.n=1,10 --until count(items)*p.n>=3 --every 1 --record items.v --record count(items)");
    let rows = "0,0,1,1,0,1,1 0,0,1,2,0,1,2 0,0,1,2,1,2,2 0,0,1,3,0,1,3 0,0,1,3,1,2,3 0,0,1,3,2,3,3 1,0,10,1,0,10,1";
    assert_eq!(run.output().replace('\n', " ").trim(), format!("run,seed,p.n,step,row,items.v,count(items) {rows}"));
    sweep(&folder, "--record items.v --record others.v").ends(2, &["columns of different tables"]);
    sweep(&folder, "--seeds 0..3 --record items.v").ends(2, &["seeds would change nothing"]);
}

#[test]
fn single_values_are_kept_when_the_recorded_table_is_empty() {
    let folder = Folder::with_program(
        "struct item { float x = 1.5; integer n = 7; }; table<item> items(rows = 1); struct { long k; } out;
         void main() { out.k = lusine.seed(); erase(items) where out.k != 1; }",
    );
    let run = sweep(&folder, "--seeds 0,1,2,5 --steps 1 --record out.k --record items.n --summary s.csv");
    run.ends(0, &["only a `row` of -1"]);
    for (name, cells) in [("row", ["-1", "0"]), ("runs", ["3", "1"]), ("out.k_mean", ["2.0", "2.0"])] {
        assert_eq!(column(&folder.read_text("s.csv"), name), cells);
    }
    // The longer sweep has a run to a lane.
    for seeds in [3, 64] {
        let run = sweep(&folder, &format!("--seeds 0..{seeds} --threads 1 --steps 1 --record items --record out.k"));
        let start = "run,seed,step,row,items.x,items.n,out.k\n0,0,1,-1,nan,0,0\n1,1,1,0,1.5,7,1\n2,2,1,-1,nan,0,2\n";
        assert!(run.output().starts_with(start) && run.output().lines().count() == 1 + seeds, "{run:?}");
    }
    assert_eq!(
        sweep(&folder, "--seeds 0..3 --steps 1 --record items.n").output(),
        "run,seed,step,row,items.n\n1,1,1,0,7\n"
    );
}

#[test]
fn values_are_spelt_as_for_set_or_come_from_a_file() {
    let folder = Folder::with_program(PROGRAM);
    let values = |option: &str, name: &str| {
        column(folder.run(&["sweep", "program.lus", "--steps", "0", "--vary", option]).output(), name).join(" ")
    };
    assert_eq!(values("p.drift=0:0.3:0.1", "p.drift"), "0.0 0.1 0.2 0.3");
    assert_eq!(values("p.drift=1:-1:-.75", "p.drift"), "1.0 0.25 -0.5");
    assert_eq!(values("p.walkers=1e1:30:1e1", "p.walkers"), "10 20 30");
    assert_eq!(values("p.drift=[1.0 / 4, max(1.0, 2.0), -inf]", "p.drift"), "0.25 2.0 -inf");
    assert_eq!(values("p.flip=True,false", "p.flip"), "true false");
    assert_eq!(values("p.wind=[1, 2],vector<float, 2>(3, 4)", "p.wind.y"), "2.0 4.0");

    folder.write("design.csv", "\u{feff}name;p.walkers;drift\r\nlow;2;0,25\r\nhigh;4;1,5\r\n");
    let run = sweep(&folder, "--vary-file design.csv --vary p.flip=0,1 --steps 0 --record count(walkers)");
    let rows = "0,0,false,2,0.25,0,2\n1,0,false,4,1.5,0,4\n2,0,true,2,0.25,0,2\n3,0,true,4,1.5,0,4\n";
    assert_eq!(run.output(), format!("run,seed,p.flip,p.walkers,p.drift,step,count(walkers)\n{rows}"));
    run.ends(0, &["ignored the extra column `name`"]);
}

#[test]
fn a_bad_plan_is_refused_before_any_run() {
    let folder = Folder::with_program(PROGRAM);
    folder.write("typo.csv", "walkers,drfit\n1,2\n");
    folder.write("seeded.csv", "walkers,seed\n1,2\n");
    folder.write("bare.csv", "1,2,0,0,0\n");
    for (options, message) in [
        ("--vary p.drfit=1,2", "the host settings are"),
        ("--vary out.total=1,2", "host"),
        ("--vary p.drift", "as in p.r0=1.5,2"),
        ("--vary p.drift=1..3", "as in 1:3:1"),
        ("--vary p.wind=[1,2] --set p.wind.x=3", "both set and varied"),
        ("--record out.total=x.csv", "write `--record out.total`"),
        ("--vary p.drift=1,,2", "a value is missing"),
        ("--vary p.drift=1:2", "FIRST:LAST:STEP"),
        ("--vary p.drift=1:2:-1", "must lead from the first"),
        ("--vary p.walkers=1:2:0.5", "1.5 is not a whole number"),
        ("--vary p.walkers=1,-2", "this is in run 1, with p.walkers=-2"),
        ("--vary p.wind=[1,2] --vary p.wind.x=3", "`p.wind.x` is varied twice"),
        ("--vary p.drift=0:1e18:1 --seeds 0..100", "a sweep has at most"),
        ("--vary-file typo.csv", "did you mean `p.drift`?"),
        ("--vary-file seeded.csv", "a column `seed`"),
        ("--vary-file bare.csv", "needs a header"),
        ("--seeds 5..5", "has no seeds"),
        ("--seeds -1..5", "of seeds from 0"),
        ("--shard 3/3", "the last is 2/3"),
        ("--shard 0/3 --summary s.csv", "give --summary and --report to --merge"),
        ("--summary s.txt", "must end in"),
        ("--summary out.csv", "also writes"),
    ] {
        sweep(&folder, &format!("{options} -o out.csv")).ends(2, &[message]);
        assert!(!folder.path("out.csv").exists() && !folder.path("out.csv.partial").exists(), "{options}");
    }
}

#[test]
fn every_run_starts_from_the_loaded_data_or_the_checkpoint() {
    let folder = Folder::with_program(PROGRAM);
    folder.write("start.csv", "x\n100\n200\n");
    folder.run_line("--load walkers=start.csv --seed 9 --steps 4 --checkpoint start.npz").output();
    for (start, last) in [("--load walkers=start.csv", "3"), ("--resume start.npz", "7")] {
        let table = sweep(&folder, &format!("{start} --seeds 8..10 --vary p.drift=1,2 --steps 3")).output().to_owned();
        let alone = |(drift, seed)| format!("{start} --set p.drift={drift} --seed {seed} --steps 3 --print out.total");
        let totals =
            [(1, 8), (1, 9), (2, 8), (2, 9)].map(|run| folder.run_line(&alone(run)).output().trim().to_owned());
        assert_eq!(column(&table, "out.total"), totals);
        assert_eq!(column(&table, "step"), [last; 4]);
    }
    assert_eq!(column(sweep(&folder, "--resume start.npz").output(), "seed"), ["9"]);
}

#[test]
fn a_fault_leaves_the_other_runs_and_can_be_repeated() {
    let folder = Folder::with_program(
        "host struct { integer n = 1; } p; struct { integer q; } r;
         void main() { r.q = 12 / (integer(lusine.seed()) * p.n - lusine.step()); }",
    );
    let run =
        sweep(&folder, "--seeds 2,0,9 --vary p.n=1,2 --steps 3 --every 1 --record r.q --record 9/(r.q-4) -o out.csv");
    run.ends(1, &["That was run 0.", "That was run 3.", "2 of 6 runs faulted"]);
    assert_eq!(column(&folder.read_text("out.csv"), "run").concat(), "111222444555");
    let lines: Vec<_> = run.stderr.lines().collect();
    let messages = lines.iter().filter(|line| line.contains(": error: "));
    let commands: Vec<_> =
        lines.iter().filter_map(|line| shlex::split(line.strip_prefix("  lusine-interp")?)).collect();
    assert_eq!(commands.len(), 2);
    for (words, message) in commands.iter().zip(messages) {
        let alone = folder.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
        alone.ends(1, &[message.split_once(": error: ").unwrap().1]);
    }
}

#[test]
fn the_summary_has_the_statistics_over_the_seeds() {
    let folder = Folder::with_program(
        "host struct { integer n = 1; } p; struct { integer v; } r;
         void main() { r.v = integer(lusine.seed()) * p.n + lusine.step(); }",
    );
    sweep(&folder, "--seeds 0,10,20 --vary p.n=1,-2 --steps 2 --every 1 --summary s.csv --report bands.html").output();
    assert_eq!(
        folder.read_text("s.csv"),
        "p.n,step,runs,r.v_mean,r.v_std,r.v_q05,r.v_q50,r.v_q95\n1,1,3,11.0,10.0,2.0,11.0,20.0\n\
         1,2,3,12.0,10.0,3.0,12.0,21.0\n-2,1,3,-19.0,20.0,-37.0,-19.0,-1.0000000000000018\n\
         -2,2,3,-18.0,20.0,-36.0,-18.0,-1.7763568394002505e-15\n"
    );
    let band = r#"{"label":"p.n = 1","step":null,"places":[[1.0,11.0,10.0,2.0,11.0,20.0],[2.0,12.0,"#;
    assert!(folder.read_text("bands.html").contains(band));
}
