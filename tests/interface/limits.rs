//! The limits in `docs/limits.md`, through the real binary with 2 GB of address space.
//!
//! Nothing here is timed. With exponential or quadratic work, these programs would not finish.
#![cfg(target_os = "linux")]

use crate::support::binary::{Folder, Run};
use crate::support::texts::{lines, nested};
use std::process::Command;

const STATE: &str = "struct s { float x; integer n; }; table<s> t(rows = 3000); float r; integer k; bool c;
                     float f(float x) { return x; }\n";

/// Runs one step of a program after a shell command.
fn run_after(setup: &str, program: &str, options: &[&str]) -> Run {
    let folder = Folder::with_program(program);
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup} && exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_lusine-interp")]);
    Run::of(shell.current_dir(folder.path("")).args(["program.lus", "--steps", "1"]).args(options))
}

fn run(program: &str, options: &[&str]) -> Run {
    run_after("ulimit -v 2000000", program, options)
}

fn program(declarations: &str, main: &str) -> String {
    format!("{STATE}{declarations}\nvoid main() {{\n{main}\n}}")
}

#[track_caller]
fn gives(declarations: &str, main: &str, expression: &str, expected: &str) {
    assert_eq!(run(&program(declarations, main), &["--print", expression]).output().trim(), expected);
}

#[track_caller]
fn refused(declarations: &str, main: &str, message: &str) {
    run(&program(declarations, main), &[]).ends(2, &[message]);
}

/// `g0` with this body, then functions that each call the one before twice.
fn doubling(body: &str) -> String {
    let calls = lines(60, |at| format!("float g{}(float x) {{ return g{at}(g{at}(x)); }}", at + 1));
    format!("float g0(float x) {{ {body} }} {calls}")
}

#[test]
fn long_programs_run() {
    gives("", &"t.x += 1.0;".repeat(5_000), "t.x[7]", "5000.0");
    gives("", &format!("t.x = 1.0; t.x = {};", ["t.x"; 200_000].join(" + ")), "t.x[7]", "200000.0");
    let rows = lines(100_000, |at| format!("{{ n = {at} }},"));
    gives(&format!("table<s> u = {{ {rows} }};"), "", "u.n[99999]", "99999");
}

#[test]
fn a_long_run_of_statements_is_cut_into_passes_that_a_driver_can_compile() {
    let folder = Folder::with_program(&program("", &lines(5_000, |at| format!("t.x = t.x * 0.5 + {at}.0;"))));
    let passes = folder.run(&["emit", "program.lus"]).output().matches("each").count();
    assert!((8..40).contains(&passes), "{passes}");
}

#[test]
fn long_chains_of_branches_do_not_nest() {
    for joint in ["else", ""] {
        let arms = lines(5_000, |at| format!("if (n == {at}) return {at}.5; {joint}"));
        gives(&format!("float g(integer n) {{ {arms} return 0.0; }}"), "t.x = g(row(t));", "t.x[2999]", "2999.5");
    }
    let variables = lines(3_000, |at| format!("var a{at} = 0.0;"));
    let arms = lines(3_000, |at| format!("if (n == {at}) a{at} = 1.0; else"));
    let function = format!("float g(integer n) {{ {variables} {arms} {{ }} return a7 + a2999; }}");
    gives(&function, "t.x = g(row(t));", "sum(t.x)", "2.0");
}

#[test]
fn a_statement_costs_no_more_for_a_wide_row() {
    let fields = lines(5_000, |at| format!("vector<float, 2> a{at};"));
    let declarations = format!("struct wide {{ {fields} }}; table<wide> u(rows = 2); wide w;");
    let main =
        lines(5_000, |at| format!("w.a{at}.y = {at}.0; u.a{at}.x += w.a{at}.y where row(u) == 1; u.a{at}[0].y = 1.0;"));
    gives(&declarations, &main, "u.a4321", "[[0.0,1.0],[4321.0,0.0]]");
    let elements = lines(4_000, |at| format!("a[{at}] = {at};"));
    let function = format!("integer g(integer n) {{ var a: array<integer, 4000>; {elements} return a[n]; }}");
    gives(&function, "t.n = g(row(t));", "t.n[2345]", "2345");
}

#[test]
fn nested_brackets_of_each_kind_are_read_once() {
    let brackets = [
        ("(", ")"),
        ("f(", ")"),
        ("t.x[integer(", ")]"),
        ("s { x = ", " }.x"),
        ("vector<float, 2>(", ").x"),
        ("array<float, (1)> { ", " }[0]"),
        ("c ? r : (", ")"),
        ("(sum(t.x) where t.x > ", ")"),
    ];
    for (open, close) in brackets {
        gives("", &format!("r = {};", nested(open, "r", close, 50)), "r", "0.0");
        refused("", &format!("r = {};", nested(open, "r r", close, 50)), "found `r`");
    }
    for open in
        ["{", "if (!c) {", "if (c) { } else {", "for (i in 0..1) {", "for (i in k..k + 1) {", "while (r < 1.0) {"]
    {
        gives("", &nested(open, "r += 1.0;", "}", 250), "r", "1.0");
        refused("", &nested(open, "r = r r;", "}", 50), "found `r`");
    }
    refused(&format!("const a = {};", nested("vector<struct { float x = ", "r r", "; }, 2> { }", 50)), "", "found `r`");
}

#[test]
fn nesting_without_brackets_is_refused() {
    for opening in ["c ? ", "if (c) ", "array<", "!"] {
        let start = if opening.starts_with("if") { "" } else { "c = " };
        refused("", &format!("{start}{}c;", opening.repeat(500_000)), "nested more than 256 deep");
    }
}

#[test]
fn nesting_through_calls_and_defaults_is_limited() {
    let functions = |count: usize| {
        let function = |at: usize| {
            let branches = lines(200, |level| format!("if (x > -{}.5)", 200 * at + level));
            format!("float g{}(float x) {{ {branches} return g{at}(x + 0.5); return x; }}", at + 1)
        };
        format!("float g0(float x) {{ return x; }} {}", lines(count, function))
    };
    gives(&functions(4), "t.x = g4(t.x);", "t.x[0]", "2.0");
    refused(&functions(8), "t.x = g8(t.x);", "more than 1024 deep once calls are inlined");

    let structs = lines(5_000, |at| format!("struct s{} {{ integer n = s{at} {{ }}.n; }};", at + 1));
    refused(&format!("struct s0 {{ integer n = 1; }}; {structs}"), "", "more than 1024 deep once its defaults");
}

#[test]
fn nesting_past_what_wgsl_allows_is_refused_on_a_gpu() {
    let deep = |depth| program("", &nested("if (t.x[k] >= r) { r -= 1.0;", "", "}", depth));
    let on_gpu = |program: String| run_after("true", &program, &["--backend", "gpu", "--print", "r"]);
    assert_eq!(on_gpu(deep(50)).output(), "-50.0\n");
    on_gpu(deep(200)).ends(2, &["a GPU's limit of 127 blocks"]);
    let emitted = Folder::with_program(&deep(200)).run(&["emit", "--wgsl", "program.lus"]);
    assert_eq!(emitted.ends(2, &["a GPU's limit of 127 blocks"]).stdout, "");
}

#[test]
fn state_that_a_gpu_cannot_hold_is_an_error() {
    for backend in ["gpu", "both"] {
        run("table<array<float, 64>> u(rows = 2000000000);", &["--backend", backend]).ends(2, &["memory"]);
    }
}

#[test]
fn exponential_inlining_is_refused_however_little_it_leaves() {
    let folded = format!("return x + ({});", ["1.0"; 20_000].join(" + "));
    let dead = format!("var a = x; if (false) {{ {} }} return x;", "a = x;".repeat(20_000));
    for body in ["return x + 1.0;", "return x;", "return wide[integer(x)];", &folded, &dead] {
        refused(
            &format!("array<float, 60000> wide; {}", doubling(body)),
            "r = g60(r);",
            "more than 1000000 operations",
        );
    }
}

#[test]
fn exponential_declarations_are_refused() {
    let chain = |first: &str, next: fn(usize, usize) -> String| first.to_owned() + &lines(60, |at| next(at, at + 1));
    let fields = chain("struct s0 { };", |last, own| format!("struct s{own} {{ s{last} a, b; }};"));
    refused(&fields, "", "more than the limit of 65536 words");
    refused(&format!("{} a;", nested("array<", "float", ", 2>", 60)), "", "more than the limit of 65536 words");

    let defaults = chain("struct s0 { integer n = 0; };", |last, own| {
        format!("struct s{own} {{ integer n = s{last} {{ }}.n + s{last} {{ }}.n; }};")
    });
    refused(&format!("{defaults} const a = s60 {{ }}.n;"), "", "more than 1000000 operations");
    let arguments = chain("float g0() { return r; }", |last, own| {
        format!("float g{own}(float x = g{last}() + g{last}()) {{ return x; }}")
    });
    refused(&arguments, "r = g60();", "more than 1000000 operations");

    let constants = chain("const a0 = long(1);", |last, own| format!("const a{own} = a{last} + a{last};"));
    gives(&constants, "", "a60 >> 58", "4");
}

#[test]
fn the_size_of_state_is_limited() {
    refused(&lines(17, |at| format!("array<float, 65536> w{at};")), "", "more than the limit of 1048576 words");
    refused("lattice<s, 2> g(size = { 65536, 32768 });", "", "at most 2147483647 in all");
    refused("table<s> u(rows = 2147483648);", "", "does not fit in `integer`");
}

#[test]
fn a_hundred_million_rows_fit() {
    gives("table<s> u(rows = 100000000);", "u.n = row(u) & 1; k = sum(u.n);", "k", "50000000");
}

#[test]
fn a_want_of_memory_is_an_error() {
    let table = |rows: u32| format!("table<s> u(rows = {rows});");
    refused(&table(2_000_000_000), "", "not enough memory for the program's state, which takes 15259 MiB");
    refused(&table(150_000_000), "sort(u, u.x);", "not enough memory");
    refused(&table(150_000_000), "u = u[count(u) - 1 - row(u)];", "not enough memory");
    refused(&format!("table<array<float, 65536>> u = {{ {} }};", "{ },".repeat(50_000)), "", "not enough memory");
    for printed in ["u", "long(u.n)"] {
        run(&program(&table(150_000_000), ""), &["--print", printed]).ends(2, &["not enough memory"]);
    }
    let threads = run(&program(&table(10_000_000), "u.x = sin(u.x);"), &["--threads", "1000"]);
    threads.ends(2, &["cannot start 1000 threads"]);
}

/// The system would grant each of these columns, and nothing writes them.
#[test]
fn state_larger_than_the_machine_is_refused_without_a_cap() {
    let program = "table<array<float, 30000>> u(rows = 250000000);";
    run_after("true", program, &["--print", "1"]).ends(2, &["not enough memory for the program's state"]);
}

#[test]
fn an_endless_file_is_refused() {
    let with_endless = |name: &str, program: &str, options: &[&str]| {
        run_after(&format!("ln -sf /dev/zero {name} && ulimit -v 2000000"), program, options)
    };
    with_endless("program.lus", "", &[]).ends(2, &["larger than the limit of 16 MiB"]);
    with_endless("other.lus", "import \"other.lus\";", &[]).ends(2, &["larger than the limit of 16 MiB"]);
    with_endless("a.trace", STATE, &["--verify", "a.trace"]).ends(2, &["does not start with `lusine-trace`"]);
    with_endless("a.npz", STATE, &["--resume", "a.npz"]).ends(2, &["is not an .npz file"]);
    for (name, message) in
        [("a.csv", "is not text"), ("a.npy", "is not a NumPy array"), ("a.npz", "is not an .npz file")]
    {
        with_endless(name, STATE, &["--load", &format!("t={name}")]).ends(2, &[message]);
    }
}
