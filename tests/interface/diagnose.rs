//! Traps, the audit of draws, and traces, through the real binary.

use crate::support::binary::{Folder, Run};
use lusine_interp::Example;

const BACKENDS: [&str; 2] = ["cpu", "gpu"];

/// Runs `body` as the `main` of a program with a table `t` of 3,000 rows, whose `x` counts down from 2000.
fn run(body: &str, options: &[&str]) -> Run {
    let program = format!(
        "struct item {{ float x; float y; }}; table<item> t(rows = 3000); table<item> two(rows = 2); item r;
        float luck(integer step, integer index, integer part) {{
          return lusine.error.uniform(lusine.error.draw(7, bits(step), fnv1a(\"luck\"), bits(index), bits(part))); }}
        float thrice(integer index, integer stride) {{
          var total = 0.0; for (i in 0..3) {{ total += luck(lusine.step(), index, i * stride); }} return total; }}
        void init() {{ t.x = float(2000 - row(t)); }}
        void main() {{ let step = lusine.step();\n{body} }}"
    );
    Folder::with_program(&program).run_program(options)
}

/// The options that run an example at the size of its test.
fn small(example: &Example) -> Vec<&'static str> {
    let sets = example.text.lines().filter_map(|line| line.strip_prefix("// set: "));
    ["--example", example.name].into_iter().chain(sets.flat_map(|set| ["--set", set])).collect()
}

#[test]
fn a_trap_names_the_operation_its_operands_the_step_and_the_row() {
    let cases = [
        ("nan", "t.y = 1.0 + 2.0 * (t.x / t.x) where step > 4;", "0.0 / 0.0 makes nan (in step 5, row 2000 of t)"),
        ("nan", "t.y = sqrt(t.x) < 1.0 ? 1.0 : 0.0;", "makes nan from -1.0 (in step 1, row 2001 of t)"),
        ("nan", "r.x = mean(t.x) where t.x > 5000.0;", "reduction makes nan"),
        ("nan", "two.x[1] += 1.0 / (t.x * 0.0);", "add up to nan (in step 1, row 1 of two)"),
        ("nan", "t.y = float(sqrt(double(t.x)));", "makes nan from -1.0"),
        ("inf", "t.y = 1.0 / (1.0 / t.x);", "1.0 / 0.0 makes inf (in step 1, row 2000 of t)"),
        ("inf", "t.y = float(half(t.x * 100.0));", "makes inf from 200000.0"),
        ("nan", "r.x = median(t.x) where t.x > 5000.0;", "reduction makes nan"),
        ("inf", "t.y = prefix(t.x * 0.0 + 2.0e38);", "the rows above this one add up to inf (in step 1, row 2 of t)"),
        ("inf", "t.x *= t.x;", "makes inf (in step 4, row 0 of t)"),
    ];
    for (backend, (trap, body, report)) in BACKENDS.into_iter().flat_map(|backend| cases.map(|case| (backend, case))) {
        run(body, &["--backend", backend, "--trap", trap, "--steps", "9"]).ends(1, &["program.lus:8:", report]);
    }
}

#[test]
fn a_trap_ignores_what_is_only_passed_on_and_the_other_kind() {
    let passes_on = "t.y = bits_float(0x7fc00000); t.y = t.y * t.x + 1.0; r.x = sum(t.y); two.x[0] += t.y; r.y += 1.0;";
    for backend in BACKENDS {
        let options = |trap| ["--backend", backend, "--trap", trap, "--steps", "5", "--print", "r.y"];
        assert_eq!(run(passes_on, &options("nan")).output(), "5.0\n");
        assert_eq!(run("t.y = 1.0 / t.x; r.y += 1.0;", &options("nan")).output(), "5.0\n");
        assert_eq!(run("t.y = t.x / t.x; r.y += 1.0;", &options("inf")).output(), "5.0\n");
        run("t.y = 1.0 / t.x; t.y -= t.y where step == 4;", &options("nan"))
            .ends(1, &["inf - inf makes nan (in step 4"]);
    }
}

#[test]
fn a_run_that_ends_with_nan_says_where() {
    for backend in BACKENDS {
        run("t.y = sqrt(t.x); r.x = sum(t.y);", &["--backend", backend]).ends(0, &["NaN in t.y, r.x;", "--trap nan"]);
    }
    assert_eq!(run("t.y = 1.0 / t.x;", &[]).stderr, "");
}

#[test]
fn the_audit_shows_both_draws_and_the_fix() {
    let cases = [
        (
            "t.y = luck(0, step + row(t), 0);",
            "in step 1, row 1 of t, and again in step 2, row 0 of t",
            "Never add counters",
        ),
        (
            "t.y = thrice(row(t), 0);",
            "in step 1, row 0 of t, and again in step 1, row 0 of t",
            "loop's counter as `part`",
        ),
        ("t.y = luck(0, row(t), 0);", "in step 1, row 0 of t, and again in step 2, row 0 of t", "lusine.step()"),
        ("t.y = luck(step, row(t) / 2, 0);", "row 0 of t, and again in step 1, row 1 of t", "its own `index`"),
        ("t.y = luck(step, 5 + 0 * row(t), 0);", "row 0 of t, and again in step 1, row 1 of t", "its own `index`"),
        (
            "t.y = luck(step, row(t), 0); r.x = float(lusine.error.draws(7, bits(step), fnv1a(\"luck\"), 3).x);",
            "in step 1, row 12 of t, and again in step 1\n",
            "first drawn here",
        ),
    ];
    for (body, places, fix) in cases {
        run(body, &["--audit-draws"]).ends(1, &[places, fix, "--allow-reuse \"luck\""]);
        run(body, &["--audit-draws", "--allow-reuse", "luck"]).ends(0, &["no word is drawn twice"]);
    }
    run("", &["--audit-draws", "--allow-reuse", "lcuk"]).ends(2, &["\"luck\""]);
}

#[test]
fn the_audit_counts_a_shared_or_skipped_draw_once() {
    let body = "let y = thrice(row(t), 1); t.y = y * y + luck(step, 0, 9); t.x = step < 0 ? luck(step, row(t), 0) : y;";
    for backend in BACKENDS {
        run(body, &["--audit-draws", "--steps", "10", "--backend", backend])
            .ends(0, &["the 90010 draws", "end of step 10"]);
    }
}

#[test]
fn the_audit_says_how_far_it_got() {
    let program = "struct nothing {}; table<nothing> t(rows = 4000000); bits total;
        void main() { total = sum(lusine.error.draws(1, bits(lusine.step()), 2, bits(row(t))).x); }";
    Folder::with_program(program)
        .run_program(&["--audit-draws", "--steps", "5"])
        .ends(0, &["partway through step 4", "14000000"]);
}

#[test]
fn the_examples_reuse_draws_only_where_that_is_their_lesson() {
    for example in Example::ALL {
        let audit = |more: &[&str]| {
            Folder::new().run(&[&small(example)[..], &["--audit-draws", "--steps", "5"], more].concat())
        };
        match [("dropout", "mask")].iter().find(|lesson| lesson.0 == example.name) {
            Some((_, stream)) => {
                audit(&[]).ends(1, &[stream]);
                audit(&["--allow-reuse", stream]).ends(0, &["no word is drawn twice"]);
            }
            None => drop(audit(&[]).ends(0, &["no word is drawn twice"])),
        }
    }
}

/// A release must keep these bits. A new example's trace is made with its test's settings and `--steps 12`.
#[test]
fn the_examples_keep_their_bits() {
    for (backend, example) in
        BACKENDS.into_iter().flat_map(|backend| Example::ALL.iter().map(move |example| (backend, example)))
    {
        let trace = format!("{}/tests/traces/{}.trace", env!("CARGO_MANIFEST_DIR"), example.name);
        let run = Folder::new().run(&[&small(example)[..], &["--backend", backend, "--verify", &trace]].concat());
        assert!(!run.ends(0, &["steps 0 to 12 match"]).stderr.contains("not checked"), "{}", run.stderr);
    }
}

const TRACED: &str = "struct item { integer n; vector<float, 2> at; }; table<item> t(rows = 300, capacity = 400);
    struct { long total; } r;
    void main() { t.n += 1; t.at += 0.5; r.total += long(sum(t.n)); }";

#[test]
fn a_trace_is_the_same_from_either_backend() {
    let folder = Folder::with_program(TRACED);
    let traces = BACKENDS.map(|backend| {
        folder.run_program(&["--backend", backend, "--steps", "2500", "--trace", backend]).output();
        std::fs::read_to_string(folder.path(backend)).unwrap()
    });
    assert_eq!(traces[0], traces[1]);
    assert_eq!(traces[0].lines().take(2).collect::<Vec<_>>(), ["lusine-trace 1", "step t.n t.at r.total"]);
    assert_eq!(traces[0].lines().count(), 2504);
}

#[test]
fn verify_names_the_first_step_and_column_that_differ() {
    let folder = Folder::with_program(TRACED);
    folder.run_program(&["--steps", "150", "--trace", "a.trace"]).output();
    let edits = [
        (
            "t.at += 0.5;",
            "t.at += 0.5; t.at.y += 0.00001 where row(t) == 299 && lusine.step() == 137;",
            "at step 137, in t.at",
        ),
        ("t.n += 1;", "t.n += 1; if (lusine.step() == 9) { insert(t, item {}); }", "at step 9, in t.n"),
    ];
    for (backend, (old, new, report)) in BACKENDS.into_iter().zip(edits) {
        folder.write("program.lus", TRACED.replace(old, new));
        folder.run_program(&["--backend", backend, "--verify", "a.trace"]).ends(3, &[report]);
    }
    folder.write("program.lus", TRACED.replace("long total;", "bool added; long total;"));
    folder.run_program(&["--verify", "a.trace"]).ends(0, &["the trace lacks them: r.added", "steps 0 to 150 match"]);
}

#[test]
fn a_trace_is_read_as_people_save_it_or_refused_by_name() {
    let folder = Folder::with_program(TRACED);
    folder.run_program(&["--steps", "3", "--trace", "a.trace"]).output();
    let trace = std::fs::read_to_string(folder.path("a.trace")).unwrap();
    let variants = [
        (format!("\u{feff}{}\r\n", trace.replace('\n', "\r\n")), 0, "steps 0 to 3 match"),
        (trace[..trace.len() - 9].to_owned(), 0, "cut short after step 2"),
        (trace.replace("trace 1", "trace 2"), 2, "format 2"),
        (trace.replace("\n2 ", "\n2 x"), 2, "line 5"),
        (String::new(), 2, "b.trace"),
    ];
    for (text, code, message) in variants {
        folder.write("b.trace", text);
        folder.run_program(&["--verify", "b.trace"]).ends(code, &[message]);
    }
    let utf16: Vec<u8> = format!("\u{feff}{trace}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder.write("b.trace", utf16);
    folder.run_program(&["--verify", "b.trace"]).ends(0, &["steps 0 to 3 match"]);
    folder.run_program(&["--verify", "a.trace", "--trace", "a.trace"]).ends(2, &["a.trace"]);
}

#[test]
fn a_resumed_run_carries_its_trace_on_and_spares_any_other() {
    let folder = Folder::with_program(TRACED);
    folder.run_line("--steps 9 --trace whole.trace").output();
    folder.run_line("--steps 4 --trace parts.trace --checkpoint run.npz").output();
    for steps in [20, 5] {
        folder.run_line(&format!("--resume run.npz --steps {steps} --trace parts.trace --overwrite")).output();
    }
    assert_eq!(folder.read_text("parts.trace"), folder.read_text("whole.trace"));
    folder.write("program.lus", TRACED.replace("0.5", "0.25"));
    folder.run_line("--steps 4 --checkpoint run.npz --overwrite").output();
    folder.run_line("--resume run.npz --trace parts.trace").ends(2, &["cannot carry on", "step 4"]);
    assert_eq!(folder.read_text("parts.trace"), folder.read_text("whole.trace"));
}

#[test]
fn a_mismatch_keeps_the_recording_that_leads_up_to_it() {
    let folder = Folder::with_program(TRACED);
    folder.run_line("--steps 60 --trace a.trace").output();
    folder.write("program.lus", TRACED.replace("t.n += 1;", "t.n += lusine.step() == 50 ? 2 : 1;"));
    folder.run_line("--verify a.trace --record r.total=total.csv").ends(3, &["step 50"]);
    assert!(folder.read_text("total.csv").contains("\n49,367500\n"));
}

#[test]
fn a_trace_of_another_program_is_refused() {
    let folder = Folder::new();
    folder.run(&["--example", "ink", "--set", "settings.drops=5", "--steps", "2", "--trace", "a.trace"]).output();
    folder.run(&["--example", "pi", "--verify", "a.trace"]).ends(2, &["is of another program"]);
}
