//! The command line, through the real binary.

use crate::support::binary::{Folder, Run};
use std::process::Stdio;

const COUNTER: &str = "
host struct { integer rows = 3; integer by = 1; vector<float, 2> pull; } settings;
struct item { integer n; host float weight = 1.0; };
table<item> items(rows = settings.rows);
lattice<item, 2> grid;
struct { integer total; bool small = true; } tally;
void init() { items.n = row(items); }
void main()
{
  items.n += settings.by;
  tally.total = sum(items.n);
  tally.small = tally.total < 100;
}
";

const BACKENDS: [&str; 3] = ["cpu", "gpu", "both"];

fn counter(options: &[&str]) -> Run {
    Folder::with_program(COUNTER).run_program(options)
}

#[test]
fn runs_a_hundred_steps_and_shows_the_records() {
    let shown = "settings\n  rows   3\n  by     1\n  pull   [0.0,0.0]\n\ntally\n  total  303\n  small  ✗ false\n";
    for backend in BACKENDS {
        assert_eq!(counter(&["--backend", backend]).output(), shown);
    }
}

#[test]
fn value_widgets_are_grouped_by_panel_and_their_text_stays_text() {
    let widgets = "output table<lusine.widget> panels = {
      lusine.value { panel = \"a\", quantity = tally.total, label = \"total\u{1b}[2J\" },
      lusine.value { panel = \"b\", quantity = tally.small, label = \"small\" },
      lusine.value { panel = \"a\", quantity = settings.by, label = \"by\" },
    };";
    let run = Folder::with_program(&format!("{COUNTER}{widgets}")).run_program(&["--steps", "1"]);
    let words: Vec<_> = run.output().lines().map(|line| line.split_whitespace().last().unwrap_or("")).collect();
    assert_eq!(words, ["a", "6", "1", "", "b", "true"]);
    assert!(!run.stdout.contains('\u{1b}'));
}

#[test]
fn prints_one_line_of_json_for_each_expression() {
    let expressions = ["items", "-tally.total", "items.weight / float(items.n)", "settings.pull / 0.0", "float(0.1)"];
    let mut options = vec!["--steps", "0", "--set", "settings.rows=2"];
    options.extend(expressions.iter().flat_map(|expression| ["--print", expression]));
    let lines = "[{\"n\":0,\"weight\":1.0},{\"n\":1,\"weight\":1.0}]\n0\n[\"inf\",1.0]\n[\"nan\",\"nan\"]\n0.1\n";
    for backend in BACKENDS {
        assert_eq!(counter(&[&options[..], &["--backend", backend]].concat()).output(), lines);
    }
}

#[test]
fn sets_host_values_and_sizes_lattices() {
    let sets = ["--set", "settings.pull={0, -9.8}", "--set", "items.weight[1]=0.5", "--size", "grid=64x4"];
    let prints = ["--print", "settings.pull", "--print", "items.weight", "--print", "size(grid)"];
    assert_eq!(counter(&[&sets[..], &prints].concat()).output(), "[0.0,-9.8]\n[1.0,0.5,1.0]\n[64,4]\n");
    assert_eq!(counter(&["--print", "size(grid)"]).output(), "[16,16]\n");
}

#[test]
fn a_bad_call_exits_2_and_names_the_cause() {
    let calls: [(&[&str], &str); 12] = [
        (&["--set", "tally.total=1"], "host"),
        (&["--set", "settings.by=1.5"], "integer"),
        (&["--set", "settings.rows=-1"], "cannot have -1 rows"),
        (&["--set", "items.weight[3]=1"], "index 3"),
        (&["--size", "grid=4"], "2 axes"),
        (&["--size", "grid=0x4"], "0 x 4"),
        (&["--size", "grid=65536x65536"], "at most"),
        (&["--size", "gird=4x4"], "lattices are grid"),
        (&["--print", "tally.totl"], "total"),
        (&["--assert", "tally.total"], "bool"),
        (&["--threads", "0"], "--threads"),
        (&["--backend", "tpu"], "cpu, gpu, both"),
    ];
    for (options, cause) in calls {
        assert_eq!(counter(options).ends(2, &[cause]).stdout, "");
    }
    Folder::new().run(&["missing.lus"]).ends(2, &["missing.lus"]);
}

#[test]
fn an_assertion_stops_the_run_at_its_step() {
    for backend in BACKENDS {
        counter(&["--backend", backend, "--assert", "tally.small"]).ends(1, &["--assert:1:1:", "in step 33)"]);
        counter(&["--backend", backend, "--assert", "items.n < 9"]).ends(1, &["in step 7, row 2 of items"]);
    }
}

#[test]
fn until_stops_after_the_first_step_at_which_it_holds() {
    for backend in BACKENDS {
        let run = counter(&["--backend", backend, "--until", "tally.total > 600", "--print", "lusine.step()"]);
        assert_eq!(run.output(), "200\n");
    }
    assert_eq!(counter(&["--until", "false", "--steps", "5", "--print", "lusine.step()"]).output(), "5\n");
}

#[test]
fn a_fault_reads_the_same_on_every_backend() {
    let report = |backend| {
        let run = counter(&["--backend", backend, "--set", "settings.by=1073741823", "--set", "settings.rows=1"]);
        run.ends(
            1,
            &["integer overflow: 2147483646 + 1073741823", "in step 3, row 0 of items", "items.n += settings.by"],
        );
        run.stderr[run.stderr.find("program.lus:10:3: ").unwrap()..].to_owned()
    };
    assert_eq!([report("gpu"), report("both")], [report("cpu"), report("cpu")]);
}

#[test]
fn check_compiles_without_running() {
    assert_eq!(
        Folder::with_program("void main() { assert(false, \"no\"); }").run(&["check", "program.lus"]).output(),
        ""
    );
    let run = Folder::with_program("struct { float x; } r;\nvoid main() { r.x = 1.0 }").run(&["check", "program.lus"]);
    assert!(run.ends(2, &["r.x = 1.0", "`;`"]).stderr.starts_with("program.lus:2:"));
}

#[test]
fn emit_shows_one_pass_for_statements_over_one_table() {
    let folder = Folder::with_program(COUNTER);
    let ir = folder.run(&["emit", "program.lus"]);
    assert_eq!(ir.output().split_once("// main").unwrap().1.matches("each ").count(), 1);
    assert!(folder.run(&["emit", "--wgsl", "program.lus"]).output().contains("@compute"));
}

#[test]
fn timing_goes_to_standard_error() {
    let run = counter(&["--timing", "--print", "1"]);
    assert_eq!(run.ends(0, &["to the end of step 1", "ms a step"]).stdout, "1\n");
}

#[test]
fn the_gpu_backend_names_its_adapter_and_never_falls_back() {
    let folder = Folder::with_program(COUNTER);
    let listed = folder.run(&["adapters"]);
    let first = listed.output().lines().next().unwrap();
    let run = folder.run_program(&["--backend", "gpu", "--adapter", &first[..5]]);
    assert_eq!(run.ends(0, &[]).stderr.contains("software"), first.contains("software"));
    assert_eq!(
        folder.run_program(&["--backend", "gpu", "--adapter", "no such card"]).ends(4, &["no such card"]).stdout,
        ""
    );
}

#[test]
fn examples_are_listed_printed_and_run_from_anywhere() {
    let folder = Folder::new();
    let listed = folder.run(&["examples"]);
    let programs = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/programs")).unwrap();
    assert_eq!(listed.output().lines().count(), programs.count());
    assert_eq!(folder.run(&["examples", "pi"]).output(), include_str!("../../programs/pi.lus"));
    assert!(folder.run(&["--example", "uniform", "--steps", "1"]).output().contains("✓ true"));
    folder.run(&["--example", "pie"]).ends(2, &["pi"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with_program(COUNTER);
    let mut command =
        folder.command(&["program.lus", "--set", "settings.rows=100000", "--steps", "0", "--print", "items"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn completions_know_the_options_and_the_examples() {
    for shell in ["bash", "zsh", "fish"] {
        let run = Folder::new().run(&["completions", shell]);
        assert!(["audit-draws", "epidemic"].iter().all(|word| run.output().contains(word)), "{shell}");
    }
}

#[test]
fn a_misnamed_entry_point_is_noted() {
    let run =
        Folder::with_program("struct { integer n; } r; void Init() {} void step() { r.n += 1; }").run_program(&[]);
    run.ends(0, &["`Init` is not run", "no `void main()`"]);
}

#[test]
fn an_unknown_subcommand_is_named() {
    let folder = Folder::with_program(COUNTER);
    let calls: [(&[&str], &str); 4] = [
        (&["chekc", "program.lus"], "`chekc`; did you mean `check`?"),
        (&["run", "program.lus"], "`run`; a program runs with `lusine-interp PROGRAM.lus`"),
        (&["program"], "did you mean `program.lus`?"),
        (&["ising"], "did you mean `--example ising`?"),
    ];
    for (arguments, message) in calls {
        folder.run(arguments).ends(2, &["no subcommand", message]);
    }
    folder.write("run", COUNTER);
    folder.run(&["run"]).output();
    folder.run(&["help", "check"]).output();
}
