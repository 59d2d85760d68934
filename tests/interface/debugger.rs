//! `lusine-interp debug`, through the real binary.

use crate::support::binary::{Folder, Run};
use lusine_interp::{CpuOptions, Debugger, Example, Model, Program, Setup};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

const WALK: &str = "host struct { integer by = 1; } settings;
struct item { integer n; float x; integer late; };
table<item> items(rows = 100, capacity = 200);
struct bin { float total; };
table<bin> bins(rows = 2);
struct { integer total; array<integer, 3> seen; } tally;
integer triangle(integer n)
{
  var total = 0;
  for (i in 0..n) { total += i; }
  return total;
}
void init() { items.x = float(row(items)) / 4.0; }
void main()
{
  let before = items.n;
  items.n += settings.by;
  items.late = triangle(items.n) + before where lusine.step() == 3;
  tally.total = sum(items.n);
  bins.total[row(items) % 2] += items.x;
  tally.seen[lusine.step() % 3] = lusine.step();
}
";

fn debug(program: &str, options: &[&str], commands: &str) -> Run {
    let folder = Folder::with_program(program);
    folder.write("commands", commands);
    let input = std::fs::File::open(folder.path("commands")).unwrap();
    Run::of(folder.command(&[&["debug", "program.lus"], options].concat()).stdin(input))
}

/// Asserts that the output has each of `texts`, in order, and that no command failed.
#[track_caller]
fn shows(run: &Run, texts: &[&str]) {
    assert_eq!(run.stderr, "");
    let mut rest = run.output();
    for text in texts {
        rest = rest.split_once(text).unwrap_or_else(|| panic!("no {text:?} in what is left of:\n{}", run.stdout)).1;
    }
}

#[test]
fn it_starts_after_init_and_steps_both_ways() {
    let run = debug(
        WALK,
        &["--set", "settings.by=2"],
        "p items.x[2]\nstep\nstep 9\np tally.total\nback 4\np tally.total\nback 99\n",
    );
    assert_eq!(
        run.output(),
        "after init\n0.5\nafter step 1\nafter step 10\n2000\nafter step 6\n1200\nthe run starts here\nafter init\n"
    );
}

#[test]
fn next_runs_one_statement_and_locals_can_be_printed() {
    let run = debug(
        WALK,
        &[],
        "step\nnext\np items.n[0]\nnext\np items.n[0] * 10 + before[0]\np tally.total\nnext 9\np tally.total\n",
    );
    shows(
        &run,
        &[
            "in step 2, before program.lus:17:3\n->   17    items.n += settings.by;\n1\n",
            "lus:18:3",
            "\n21\n100\nafter step 2\n200\n",
        ],
    );
}

#[test]
fn breakpoints_stop_at_lines_calls_and_conditions() {
    let commands = "b 19\nc\np tally.total\nc\ndelete 1\nbreak if items.n == 150\nc\nd\nb 10\nc\nbreak\n";
    let texts = [
        "breakpoint 1: line 19\nin step 1,",
        "\n0\n",
        "in step 2,",
        "breakpoint 2: if items.n == 150\nafter step 150\n",
        "in step 151, before program.lus:18:3",
        "breakpoint 3: line 10",
    ];
    shows(&debug(WALK, &[], commands), &texts);
}

#[test]
fn continue_with_nothing_to_stop_it_ends() {
    assert_eq!(debug(WALK, &[], "c\nc\n").output(), "after init\nafter step 100\nafter step 200\n");
    assert_eq!(debug(WALK, &["--steps", "7"], "break if false\nc\n").output().lines().last(), Some("after step 7"));
}

#[test]
fn a_watch_stops_when_its_value_changes() {
    let run = debug(WALK, &[], "watch tally.seen[0]\nwatch items.late\nc\nc\n");
    shows(
        &run,
        &[
            "was 0\nnow 3\nwatch 2: items.late\nwas 100 rows",
            "now 100 rows\n  [0] 5",
            "after step 3\n",
            "was 3\nnow 6\nafter step 6\n",
        ],
    );
}

#[test]
fn set_takes_part_in_replay_and_back_undoes_it() {
    let commands = "step 2\nset items.n[0] = 1000\nnext 3\nset items.n = 0 where row(items) > 0\nstep 5\nback 2\np tally.total\nback 4\np tally.total\nstep 4\np tally.total\n";
    shows(
        &debug(WALK, &[], commands),
        &["after step 7\nafter step 5\n1201\nundid 2 later edits\nafter step 1\n100\nafter step 5\n500\n"],
    );
}

#[test]
fn a_long_column_is_summarised() {
    let run = debug(WALK, &[], "print items.x / items.x * items.x\nprint bins\n");
    shows(
        &run,
        &[
            "100 rows\n  [0] nan\n",
            "  ...\n",
            "[99] 24.75\n  min 0.25, mean 12.5, max 24.75; 1 NaN, the first in row 0\n[{total = 0.0}, {total = 0.0}]\n",
        ],
    );
}

#[test]
fn explain_goes_back_to_the_last_write_and_into_calls_turns_and_lets() {
    let texts = [
        "items.late[17] = 5\nwritten in step 3 by program.lus:18:3",
        "lusine.step() == 3 = true",
        "triangle(items.n) = 3",
        "turn 2",
        "line 10: total += i  gives 3",
        "before = 1",
        "line 11: return total  gives 3",
        "before = 2",
        "line 16: let before = items.n  gives 2",
    ];
    shows(&debug(WALK, &[], "step 500\nexplain items.late[17]\n"), &texts);
}

#[test]
fn explain_knows_every_kind_of_writer() {
    let commands = "step 5\ne items[8].x\ne bins.total[1]\ne tally.seen[1]\ne settings.by\nset items.n[3] = 7 * 6\ne items.n[3]\np lusine.step()\n";
    let texts = [
        "= 2.0\nwritten in init by program.lus:13:15",
        "row(items) = 8",
        "it was 2500.0, and 50 rows of items added to it; the first is row 1:",
        "tally.seen[1] = 4\nwritten in step 4",
        "no statement has written it",
        "items.n[3] = 42\nwritten in step 5 by set:1:1",
        "\n5\n",
    ];
    shows(&debug(WALK, &[], commands), &texts);
    let peaks = "struct item { float x; }; table<item> t = { { x = 1.0 }, { x = 9.0 }, { x = 4.0 } };
        struct bin { float top; }; table<bin> bins(rows = 1); struct { float middle; } r;
        void main() { bins.top[0] max= t.x; r.middle = median(t.x) where t.x < 5.0; }";
    shows(
        &debug(peaks, &[], "step\ne bins.top[0]\ne r.middle\n"),
        &["it was 0.0, and 3 rows of t competed to raise it", "median(t.x) = 2.5, over the rows that `where` keeps"],
    );
    let queue = "struct job { integer id; }; table<job> jobs(capacity = 9);
        void main() { insert(jobs, job { id = -lusine.step() }); if (lusine.step() == 3) { sort(jobs, jobs.id); } }";
    shows(
        &debug(queue, &[], "step 3\ne jobs.id[0]\ne jobs.id[1]\n"),
        &["from row 2 in step 3", "written in step 3", "-lusine.step() = -3", "written in step 2", "inserted"],
    );
}

#[test]
fn it_stops_before_the_statement_that_faults() {
    let run = debug(
        WALK,
        &["--set", "settings.by=20000000"],
        "c\np items.n[0]\np tally.total\nset items.n = 1\nnext\np tally.total\n",
    );
    shows(
        &run,
        &["integer overflow", "in step 2", "in step 2, before program.lus:19:3", "40000000\n2000000000\n", "\n100\n"],
    );
    let run = debug(
        "struct { integer a; integer b; } r;\nvoid init() { r.a = 5;\nr.a /= r.b; }",
        &[],
        "p r.a\nset r.b = 2\nstep\np r.a\n",
    );
    shows(&run, &["division by zero", "in init, before program.lus:3:1", "\n5\nafter init\n2\n"]);
    shows(
        &debug(WALK, &["--assert", "tally.total < 250"], "c\np tally.total\n"),
        &["assertion failed", "after step 3\n300\n"],
    );
}

#[test]
fn a_bad_command_is_reported_and_the_session_goes_on() {
    let run = debug(
        WALK,
        &[],
        "\u{feff}stpe\r\nstep -1\nprint nothing\np items.n[100]\nexplain items.n\nb 99\nset items.n[100] = 1\n\np 1 + 1\nquit\np 3\n",
    );
    let causes = [
        "did you mean `step`",
        "write `step [N]`",
        "`nothing`",
        "print:1:1: error: index 100",
        "one stored value",
        "line 99",
        "set:1:",
    ];
    assert_eq!(run.ends(0, &causes).stdout, "after init\n2\n");
}

#[test]
fn every_example_can_be_stepped_taken_back_and_explained() {
    for example in Example::ALL {
        let mut options: Vec<_> = example
            .text
            .lines()
            .filter_map(|line| line.strip_prefix("// set: "))
            .flat_map(|set| ["--set", set])
            .collect();
        let check = example.text.split_once("quantity = checks.").unwrap().1.split(',').next().unwrap();
        let run = debug(example.text, &options, &format!("step 3\nnext 2\nback 2\nlist\nexplain checks.{check}\n"));
        shows(&run, &["after step 3", "in step 4", "after step 2", "->", "= true\n"]);
        options.extend(["--trap", "nan"]);
        assert_eq!(
            debug(example.text, &options, "step 3\n").output(),
            "after init\nafter step 3\n",
            "{}",
            example.name
        );
    }
}

#[test]
fn it_starts_from_a_checkpoint_or_from_loaded_rows() {
    let folder = Folder::with_program(WALK);
    folder.run_line("--steps 20 --checkpoint run.npz").output();
    let checkpoint = folder.path("run.npz");
    let commands = "p tally.total\nstep 2\nexplain items.x[4]\nback 9\nnext 3\np items.n[0]\n";
    let texts = ["after step 20\n2000\nafter step 22\n", "no statement", "after step 20\nin step 21", "\n21\n"];
    shows(&debug(WALK, &["--resume", checkpoint.to_str().unwrap()], commands), &texts);

    folder.write("items.csv", "n,x,late\n5,0,0\n7,0,0\n");
    let load = format!("items={}", folder.path("items.csv").display());
    shows(&debug(WALK, &["--load", &load], "step 3\nback 2\np items.n\n"), &["after step 1\n[6, 8]\n"]);
}

#[cfg(unix)]
#[test]
fn a_terminal_has_completion_history_editing_and_ctrl_c() {
    use std::io::Write;
    let folder = Folder::with_program(WALK);
    let command = folder.command(&["debug", "program.lus", "--set", "settings.by=0"]);
    let mut terminal = crate::support::terminal::Terminal::start(command, [50, 100], false);
    let mut press = |keys: &str, ending: &str| {
        terminal.keyboard.write_all(keys.as_bytes()).unwrap();
        let screen = terminal.until(|screen| screen.trim_end().ends_with(ending));
        assert!(screen.trim_end().ends_with(ending), "{screen}");
    };
    press("", "after init\n(lusine)");
    press("ste\t4\r", "(lusine) step 4\nafter step 4\n(lusine)");
    press("\x1b[A\r", "after step 8\n(lusine)");
    press("rint tally.se\t[2]\x01p\r", "(lusine) print tally.seen[2]\n8\n(lusine)");
    terminal.keyboard.write_all(b"step 2000000000\r").unwrap();
    terminal.until(|screen| screen.contains("step 2000000000"));
    // The key is pressed until it lands within the run, which nothing on the screen announces.
    while !terminal.text().contains("interrupted\nafter step") {
        terminal.keyboard.write_all(b"\x03").unwrap();
        terminal.listen(Duration::from_millis(200));
    }
    terminal.until(|screen| screen.trim_end().ends_with("(lusine)"));
    terminal.keyboard.write_all(b"\x04").unwrap();
    assert!(terminal.end().success());
}

#[test]
fn explain_follows_a_row_through_sorts_to_its_writer_or_its_parent() {
    let program = "struct cell { integer id; integer age; }; table<cell> cells(rows = 3, capacity = 99);
        void init() { cells.id = 10 * row(cells); }
        void main() {
          insert(cells, cell { id = cells.id + 1 }) where cells.id >= 10 && lusine.step() == 20;
          cells.age += cells.id;
          sort(cells, lusine.step() % 2 == 0 ? cells.id : -cells.id);
        }";
    let texts = [
        "cells.age[0] = 42\nmoved from row 4 in step 21 by program.lus:6",
        "written in step 21 by program.lus:5",
        "before = 21",
    ];
    shows(&debug(program, &[], "step 21\ne cells.age[0]\n"), &texts);
    let texts =
        ["cells.id[2] = 11\nmoved from row 4 in step 20", "written in step 20", "from row 1 of cells", "cells.id = 10"];
    shows(&debug(program, &[], "step 21\ne cells.id[2]\np lusine.step()\n"), &[&texts[..], &["\n21\n"]].concat());
}

#[test]
fn explain_labels_each_value_with_its_own_text() {
    let program = "struct site { integer n; }; lattice<site, 2> g(size = { 3, 3 });
        void main() { let few = 1 + (count(g) where row(g) < 2); g.n = neighbour(g.n, 1, 0) + few; }";
    let run = debug(program, &[], "step 2\nexplain g.n[4]\n");
    shows(&run, &["neighbour(g.n, 1, 0) = 3", "count(g) = 2, over the rows that `where` keeps"]);
    assert!(!run.stdout.contains("neighbour(g.n, 1, 0) = ["), "{}", run.stdout);
}

#[test]
fn an_interrupt_leaves_an_endless_loop_for_the_start_of_its_step() {
    let text = "struct { bits n; } r; void main() { r.n += 1; while (lusine.step() == 1) { r.n += 2; } }";
    let model = Model::load(&Program::from_text("spin.lus", text).unwrap(), &Setup::default()).unwrap();
    let (mut debugger, _) = Debugger::start(model, &CpuOptions::default(), None).unwrap();
    let interrupt = debugger.interrupt();
    let running = std::thread::spawn(move || {
        while Arc::strong_count(&interrupt) > 1 {
            std::thread::sleep(Duration::from_millis(50));
            interrupt.store(true, Ordering::Relaxed);
        }
    });
    assert_eq!(debugger.command("continue").unwrap().unwrap(), "interrupted\nafter init\n");
    assert_eq!(debugger.command("print r.n").unwrap().unwrap(), "0\n");
    drop(debugger);
    running.join().unwrap();
}
