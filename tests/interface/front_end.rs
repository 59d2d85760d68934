//! The front end on its own: limits, imports, the layout of messages, and the host's expressions.
//!
//! The wording of each compile error is tested by the programs in `conformance/errors`.

use crate::support::texts::{lines, nested};
use lusine_interp::check::Checked;
use lusine_interp::check::program::{ExprKind, Rows, StatementKind, Target};
use lusine_interp::source::{Diagnostic, Sources};
use lusine_interp::syntax::limits;
use std::fs;
use std::path::Path;

/// A checked program, or its errors as a user would see them.
fn check_at(text: &str, path: Option<&Path>) -> Result<(Checked, Sources), String> {
    let check = || {
        let mut sources = Sources::default();
        let root = sources.add("test.lus", text);
        match Checked::new(&mut sources, root, path) {
            Ok(checked) => Ok((checked, sources)),
            Err(errors) => Err(rendered(&sources, &errors)),
        }
    };
    let thread = std::thread::Builder::new().stack_size(256 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, check).unwrap().join().unwrap())
}

fn rendered(sources: &Sources, errors: &[Diagnostic]) -> String {
    errors.iter().map(|error| sources.render(error, false)).collect()
}

#[track_caller]
fn accepted(text: &str) -> (Checked, Sources) {
    check_at(text, None).unwrap_or_else(|errors| panic!("{errors}"))
}

#[track_caller]
fn refused(text: &str, message: &str) -> String {
    let errors = check_at(text, None).err().expect("the program has an error");
    assert!(errors.contains(message), "{errors}");
    errors
}

fn assigning(value: &str) -> String {
    format!("float f(float x) {{ return x; }} float x; bool c; void main() {{ x = {value}; }}")
}

#[test]
fn nesting_is_allowed_up_to_the_limit_and_no_further() {
    for (open, close) in [("(", ")"), ("f(", ")"), ("(1.0 + ", ")"), ("- ", ""), ("c ? 1.0 : ", ""), ("c ? ", " : 1.0")]
    {
        accepted(&assigning(&nested(open, "x", close, limits::NESTING)));
        for depth in [limits::NESTING + 1, 50_000] {
            refused(&assigning(&nested(open, "x", close, depth)), "nested more than 256 deep");
        }
    }
    for suffix in [".x", "[0]", " where c"] {
        refused(&assigning(&nested("", "x", suffix, 50_000)), "nested more than 256 deep");
    }
    for (open, close) in [("{", "}"), ("if (true) ", ""), ("for (i in 0..2) {", "}")] {
        let program = |depth| format!("void main() {{ {} }}", nested(open, ";", close, depth));
        accepted(&program(limits::NESTING));
        refused(&program(limits::NESTING + 1), "nested more than 256 deep");
    }
    refused(&format!("using a = {};", nested("array<", "float", ", 1>", 50_000)), "nested more than 256 deep");
}

#[test]
fn chains_of_declarations_are_bounded() {
    let calls =
        |depth| lines(depth, |at| format!("void p{at}() {{ p{}(); }}", at + 1)) + &format!("void p{depth}() {{ }}");
    accepted(&calls(limits::NESTING));
    refused(&calls(limits::NESTING + 1), "calls are nested more than 256 deep");

    let constants = |count| {
        lines(count, |at| format!("const integer a{at} = a{} + 1;", at + 1)) + &format!("const integer a{count} = 0;")
    };
    accepted(&constants(5_000));
    refused(&constants(limits::DEPENDENCY_DEPTH), "too long a chain of declarations");

    let structs = lines(300, |at| format!("struct s{} {{ s{at} inner; }};", at + 1));
    refused(&format!("struct s0 {{ }}; {structs}"), "nested more than 256 deep");
}

/// With exponential or quadratic work, none of these would finish.
#[test]
fn large_programs_are_checked() {
    accepted(&format!("float x; void main() {{ {} }}", lines(5_000, |at| format!("let a{at} = x; x = a{at};"))));
    refused(&assigning(&nested("f(", "1.0 2.0", ")", 200)), "expected `,` or `)`");
    refused(&assigning(&nested("f(vector < x, (", "x", "))", 100)), "`f` takes 1 argument");
    refused(&assigning(&["x"; 50_000].join(" < ")), "comparisons do not chain");
}

#[test]
fn size_and_error_count_are_bounded() {
    refused(&" ".repeat(limits::SOURCE_BYTES + 1), "larger than the limit of 16 MiB");
    for statement in ["let a = ;", "missing = 1;"] {
        let errors = refused(&format!("void main() {{ {} }}", statement.repeat(1_000)), "error");
        assert_eq!(errors.matches(": error: ").count(), limits::ERRORS);
    }
}

#[test]
fn the_habits_of_c_and_wgsl_that_have_one_meaning_work() {
    accepted(
        "struct pair { float a, b = 1.0; }
         const limit = 3;
         using cell = vector<integer, 2>;
         lattice<pair, 2> grid(size = { 4, 4 }, spacing = 0.5mm);
         void main(void) {
           float x = 0.0;
           const integer n = limit + 1;
           var list: array<float, n>;
           var mask: bits = 0xff;
           let y: double = 1e-3;
           for (i in 0..n) if (i % 2 == 0) list[i] += 1; else continue;
           mask <<= 2; mask &= ~1; mask %= 7; mask++; --mask;
           mask |= 1 << n;
           grid = pair(float(cell(grid).x), grid.a[{ 1, 2 }]);
           grid.a = vector<float, 3>(x).r + list[mask];
         }",
    );
}

#[test]
fn a_where_on_a_parameter_limits_a_reduction_of_another() {
    accepted(
        "table<float> drops(rows = 4); table<float> bins(rows = 2);
         void fill(table<float> x, table<bool> keep) { bins = sum(x) where keep; }
         void main() { fill(drops, drops > 0.0); }",
    );
}

#[test]
fn a_message_starts_with_its_place_and_shows_the_source() {
    let expected = "\
test.lus:2:17: error: unknown name `sprad`
  ┌─ test.lus:2:17
  │
2 │ const float é = sprad;
  │                 ^^^^^
  │
  = hint: did you mean `spread`?
";
    for (mark, end) in [("", "\n"), ("", "\r\n"), ("", "\r"), ("\u{feff}", "\r\n")] {
        let text = format!("{mark}const float spread = 1.0; // first{end}const float é = sprad;{end}");
        assert_eq!(refused(&text, "error"), expected);
    }
    refused("\u{feff}const float a = b;", "test.lus:1:17: error");
}

#[test]
fn a_message_is_short_and_cannot_steer_a_terminal() {
    let padding = "/* \u{1b}[2J \u{9b} \u{202e} é */".repeat(5_000);
    let errors = refused(&format!("{padding} const float a = \u{7}; {padding}"), "U+0007");
    assert!(errors.len() < 1_000 && errors.contains('^'), "{errors}");
    assert!(!errors.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{7}']), "{errors:?}");
    refused("\u{1b}[31mconst\u{1b}[0m a = 1;", "a terminal's colour code");
    assert!(refused(&format!("const float a = {};", "b".repeat(100_000)), "unknown name").len() < 2_000);
}

#[test]
fn a_slip_anywhere_in_a_program_is_accepted_or_explained() {
    const SLIPS: [&str; 12] = ["", "é", "1", "x", ";", "{}", "()", ".x", "[0]", "<", " where true", "\""];
    let program = include_str!("../../programs/epidemic.lus");
    let code: String = program.lines().flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect();
    for (turn, (at, sign)) in code.match_indices(|sign: char| sign.is_ascii_punctuation()).enumerate() {
        for kept in ["", sign] {
            let slipped = format!("{}{}{kept}{}", &code[..at], SLIPS[turn % SLIPS.len()], &code[at + 1..]);
            if let Err(errors) = check_at(&slipped, None) {
                assert!(errors.starts_with("test.lus:"), "{slipped}");
            }
        }
    }
}

/// Checks `main.lus` among these files.
fn check_files(files: &[(String, Vec<u8>)]) -> Result<(Checked, Sources), String> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let main = folder.path().join("main.lus");
    check_at(&fs::read_to_string(&main).unwrap(), Some(&main))
}

fn file(name: &str, text: impl AsRef<[u8]>) -> (String, Vec<u8>) {
    (name.to_owned(), text.as_ref().to_vec())
}

#[test]
fn a_file_imported_by_two_routes_declares_its_types_once() {
    let files = [
        file("main.lus", r#"import "inner/maker.lus"; import "base.lus"; base.point p = maker.origin();"#),
        file("inner/maker.lus", r#"import "../base.lus"; base.point origin() { return base.point { }; }"#),
        file("base.lus", "struct point { float x; };"),
    ];
    assert_eq!(check_files(&files).unwrap().0.program().tables[0].ty.to_string(), "point");
}

#[test]
fn a_bad_import_is_reported_where_it_is() {
    let main = file("main.lus", r#"import "other.lus";"#);
    let cases: [(&[u8], &str, &str); 5] = [
        (br#"import "main.lus";"#, "other.lus:1:8: error", "makes a cycle"),
        (b"float x;", "other.lus:1:7: error", "an imported file cannot declare state"),
        (b"\nconst float a = ;", "other.lus:2:17: error", "expected a value"),
        (b"\n// caf\xe9", "test.lus:1:8: error", "line 2 is not UTF-8"),
        (b"\xff\xfe/\0/\0", "test.lus:1:8: error", "it is UTF-16"),
    ];
    for (other, place, message) in cases {
        let errors = check_files(&[main.clone(), file("other.lus", other)]).err().unwrap();
        assert!(errors.contains(place) && errors.contains(message), "{errors}");
    }
}

#[test]
fn imports_nest_up_to_the_limit() {
    let chain = |depth: usize| {
        let mut files: Vec<_> =
            (1..depth).map(|at| file(&format!("{at}.lus"), format!("import \"{}.lus\";", at + 1))).collect();
        files.extend([file("main.lus", r#"import "1.lus";"#), file(&format!("{depth}.lus"), "")]);
        check_files(&files)
    };
    assert!(chain(limits::IMPORT_DEPTH).is_ok());
    assert!(chain(limits::IMPORT_DEPTH + 1).err().unwrap().contains("imports are nested more than 64 deep"));
}

/// Checks a text from the host against one program.
fn from_host<T>(check: fn(&Checked, &Sources, u32) -> Result<T, Vec<Diagnostic>>, text: &str) -> Result<T, String> {
    let (checked, mut sources) = accepted(
        "host struct { integer seed = 7; vector<float, 2> g; } settings;
         struct case { host float want; float got; };
         table<case> cases(rows = 4);",
    );
    let source = sources.add("option", text);
    check(&checked, &sources, source).map_err(|errors| rendered(&sources, &errors))
}

#[test]
fn the_host_s_expressions_see_the_program_s_names() {
    assert_eq!(from_host(Checked::expression, "cases.got * 2").unwrap().rows, Some(Rows::Table(1)));
    assert_eq!(from_host(Checked::condition, "(sum(cases.got) where cases.want > 0) < 1").unwrap().rows, None);
    assert!(from_host(Checked::condition, "settings.seed").unwrap_err().contains("expected `bool`, found `integer`"));
    assert!(from_host(Checked::expression, "").unwrap_err().contains("expected a value, found the end"));
    assert!(from_host(Checked::expression, "1 2").unwrap_err().contains("expected an operator or the end"));
}

#[test]
fn a_setting_writes_a_constant_to_host_state() {
    let seed = from_host(Checked::setting, "settings.seed=-7").unwrap();
    assert!(matches!(seed.value.kind.as_ref(), ExprKind::Literal(words) if *words == [-7i32 as u32]));
    assert!(matches!(from_host(Checked::setting, "settings.g={0, -9.8}").unwrap().target, Target::Record(0)));
    assert!(matches!(from_host(Checked::setting, "cases.want[3]=0.5").unwrap().target, Target::Row(1, _)));
    for (text, message) in [
        ("cases.got[0]=1", "is not `host` state"),
        ("settings.sed=1", "did you mean `seed`?"),
        ("seed=1", "did you mean `settings.seed`?"),
        ("settings.seed=1.5", "expected `integer`, found `float`"),
        ("settings.seed=count(cases)", "cannot read state"),
        ("settings.seed+=1", "a plain `=`"),
        ("settings.seed", "expected an assignment"),
        ("settings.seed=", "expected a value"),
    ] {
        let errors = from_host(Checked::setting, text).unwrap_err();
        assert!(errors.contains(message), "{errors}");
        assert!(errors.contains("the host settings are `settings.seed`, `settings.g` and `cases.want`"), "{errors}");
    }
}

#[test]
fn the_host_s_statement_may_write_any_state() {
    for text in ["settings.seed += 1", "cases.got = cases.want where row(cases) > 1;"] {
        assert!(matches!(from_host(Checked::statement, text).unwrap().kind, StatementKind::Assign(_)));
    }
    assert!(from_host(Checked::statement, "erase(cases)").unwrap_err().contains("expected an assignment"));
}

#[test]
fn a_literal_takes_its_words_from_the_type_needed() {
    let cases: [(&str, &[u32]); 8] = [
        ("-2147483648", &[0x8000_0000]),
        ("bits(0xffffffff)", &[0xffff_ffff]),
        ("long(-(4294967296))", &[0, 0xffff_ffff]),
        ("double(0.1)", &[0x9999_999a, 0x3fb9_9999]),
        ("double(lusine.pi)", &[0x5444_2d18, 0x4009_21fb]),
        // Just above a tie between floats, on which the nearest double lands.
        ("1.0000000596046447753906251", &[0x3f80_0001]),
        ("half(-0.1)", &[0xbdcc_c000]),
        ("fnv1a(\"foobar\")", &[0xbf9c_f968]),
    ];
    for (text, expected) in cases {
        let value = from_host(Checked::expression, text).unwrap();
        assert!(matches!(value.kind.as_ref(), ExprKind::Literal(words) if words == expected), "{text}: {value:?}");
    }
}
