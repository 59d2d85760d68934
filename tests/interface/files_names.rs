//! How a file's names are matched to fields, `--rename`, and tables that were never loaded.

use crate::support::binary::Folder;

const EDGES: &str = "struct edge { integer source; integer target; }; table<edge> edges;";

fn with_file(program: &str, text: &str) -> Folder {
    let folder = Folder::with_program(program);
    folder.write("in.csv", text);
    folder
}

#[test]
fn a_table_with_no_size_must_be_loaded() {
    let folder = with_file(EDGES, "source,target\n");
    folder.run_line("--print sum(edges.target)").ends(2, &["`--load edges=FILE`"]);
    folder.run(&["check", "program.lus"]).output();
    assert_eq!(folder.run_line("--load edges=in.csv --checkpoint c.npz --print count(edges)").output(), "0\n");
    assert_eq!(folder.run_line("--resume c.npz --print count(edges)").output(), "0\n");
}

#[test]
fn a_size_that_is_zero_for_want_of_a_file_names_load() {
    let programs = [
        "table<float> t; lattice<float, 1> g(size = count(t));",
        "table<float> t; table<float> gaps(rows = count(t) - 1);",
        "table<float> t; struct { integer each = 8 / count(t); } share;",
        "host struct { integer n; } s; lattice<float, 1> g(size = s.n);",
    ];
    for program in programs {
        Folder::with_program(program).run_line("").ends(2, &["--load"]);
    }
}

#[test]
fn an_index_into_a_table_that_starts_empty_names_load() {
    let program = "table<float> t(capacity = 4); struct { float first; } s; void main() { s.first = t[0]; }";
    Folder::with_program(program).run_line("").ends(1, &["the 0 rows of t", "`--load`"]);
}

#[test]
fn a_field_under_another_name_is_refused_until_it_is_renamed() {
    let folder = with_file(EDGES, "source,dest\n1,2\n");
    let run = |options: &str| folder.run_line(&format!("--load edges=in.csv --print edges {options}"));
    run("").ends(2, &["no column for `edges.target`", "nothing uses its `dest`", "--rename edges.target=dest"]);
    let renamed = run("--rename edges.target=dest");
    assert_eq!((renamed.output(), &*renamed.stderr), ("[{\"source\":1,\"target\":2}]\n", ""));
    let swapped = run("--rename edges.target=source --rename edges.source=Dest");
    assert_eq!(swapped.output(), "[{\"source\":2,\"target\":1}]\n");

    run("--rename edges.target=to").ends(2, &["no column `to`", "the unused ones are `dest`"]);
    run("--rename edges.to=dest").ends(2, &["cannot rename `edges.to`", "`edges.target`"]);
    run("--rename edge.target=dest").ends(2, &["cannot rename", "`edges`"]);
    run("--rename edges.target=dest --rename edges.source=dest").ends(2, &["already for `edges.target`"]);
    folder.run_line("--rename edges.target=dest").ends(2, &["nothing is loaded into `edges`"]);
}

#[test]
fn a_renamed_vector_keeps_the_endings_of_its_parts() {
    let folder = with_file("struct d { vector<float, 2> at; }; table<d> t;", "pos_y,pos_x\n2,1\n");
    assert_eq!(folder.run_line("--load t=in.csv --rename t.at=pos --print t.at").output(), "[[1.0,2.0]]\n");
    let run = folder.run_line("--load t=in.csv --rename t.at.x=pos_y --rename t.at.y=pos_x --print t.at");
    assert_eq!(run.output(), "[[2.0,1.0]]\n");
}

#[test]
fn a_field_may_be_lacking_if_something_else_gives_it_a_value() {
    let programs = [
        ("struct edge { integer source; integer target = 0; }; table<edge> edges;", ""),
        ("struct edge { integer source; vector<float, 2> at = {}; }; table<edge> edges;", ""),
        (&format!("{EDGES} void fill() {{ edges.target = 0; }} void init() {{ fill(); }}"), ""),
        (EDGES, "--load edges.target=more.csv"),
        (&format!("{EDGES} table<integer> dest;"), "--load dest=in.csv"),
        ("struct edge { integer source; host integer target; }; table<edge> edges;", "--set edges.target=3"),
    ];
    for (program, options) in programs {
        let folder = with_file(program, "source,dest\n1,2\n");
        folder.write("more.csv", "target\n2\n");
        assert_eq!(folder.run_line(&format!("--load edges=in.csv {options} --print edges.source")).output(), "[1]\n");
    }
    for index in ["", "Unnamed: 0"] {
        let folder = with_file(EDGES, &format!("{index},source\n0,1\n"));
        folder.run_line("--load edges=in.csv").ends(0, &["default: `edges.target`"]);
    }
    let others = format!("{EDGES} void init() {{ edges.source += 1; }} void main() {{ edges.target = 1; }}");
    with_file(&others, "source,dest\n1,2\n").run_line("--load edges=in.csv").ends(2, &["`edges.target`"]);
}

#[test]
fn an_exact_name_wins_and_a_hyphen_joins_words() {
    let program = "struct r { float t; float x_mean; }; table<r> rows;";
    let load = |text| with_file(program, text).run_line("--load rows=in.csv --print rows");
    let expected = "[{\"t\":2.0,\"x_mean\":3.0}]\n";
    assert_eq!(load("T,t,X-mean\n1,2,3\n").ends(0, &["ignored the extra column `T`"]).stdout, expected);
    assert_eq!(load("t,T,X-mean\n2,1,3\n").output(), expected);
    load("-t,x_mean\n2,3\n").ends(2, &["no column for `rows.t`"]);
}
