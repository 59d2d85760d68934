//! Text files in the layouts that other programs write: spaces, comments, row names, no header, matrices and gzip.

use crate::support::binary::{Folder, Run};
use crate::support::numpy::frames;

const POINTS: &str = "struct point { integer step; float x; }; table<point> t;";
const LOADED: &str = "[{\"step\":10,\"x\":0.5},{\"step\":20,\"x\":-1.125}]\n";
const ONLY_Y: &str = "struct point { float y; }; table<point> t;";
const GRID: &str = "struct site { float m; bool on; }; lattice<site, 2> g;";

fn load(program: &str, options: &str, text: &str) -> Run {
    let folder = Folder::with_program(program);
    folder.write("in.dat", text);
    folder.run_line(&format!("--steps 0 {options}"))
}

fn points(text: &str) -> Run {
    load(POINTS, "--load t=in.dat --print t", text)
}

fn only_y(text: &str) -> Run {
    load(ONLY_Y, "--load t=in.dat --print t.y", text)
}

fn matrix(text: &str) -> Run {
    load(GRID, "--load g.m=in.dat --print size(g) --print g.m", text)
}

#[test]
fn spaces_comments_and_row_names_give_the_same_rows() {
    let files = [
        "step x\n10 0.5\n20 -1.125\n",
        "   x    step\n  0.5   10  \n\n -1.125\t20\n",
        "# Time-averaged data for fix 1, \"of x\n# x step\n0.5 10\n# x changes here\n-1.125 20 # last\n#end",
        "#x,step\n0.5 10\n-1.125 20\n",
        "# x step\n0.5,10\n-1.125,20\n",
        "# Columns: x step\n0.5 10\n-1.125 20\n",
        "step,x\n# one, \"two\n10,0.5 # first\n20,-1.125\n",
        "\"step\" \"x\"\n\"1\" 10 0.5\n\"a \\\"b\\\"\" 20 -1.125\n",
        "\"step\",\"x\"\n\"7\",10,0.5\n\"3\",20,-1.125\n",
        "\"\",\"step\",\"x\"\n\"1\",10,0.5\n\"2\",20,-1.125\n",
        "step x\n10 0.5 \n20 -1.125 \n",
        "ITEM: TIMESTEP\n0\nITEM: BOX BOUNDS pp\n0 10\nITEM: ATOMS x step\n0.5 10\n-1.125 20\n",
        "10 0.5\n20 -1.125\n",
        "10,0.5,\r\n20,-1.125,\r\n",
        "10;0,5\n20;-1,125\n",
        "10\t\t0.5\n20\t-1.125\n",
        "# the value of x at each step of the run\n1.0e+01 5.0e-01\n2.0e+01 -1.125e+00\n",
        ",0,1\n0,10,0.5\n1,20,-1.125\n",
    ];
    for text in files {
        let run = points(text);
        assert_eq!((&*run.stdout, &*run.stderr), (LOADED, ""), "{text:?}");
    }
    assert_eq!(points("step x\n1 10 0.5\n2 20 -1.125\n").ends(0, &["the row's name"]).stdout, LOADED);
    assert_eq!(points("# From\tTo\n10\t0.5\n20\t-1.125\n").ends(0, &["read as `step`, `x`"]).stdout, LOADED);
}

#[test]
fn rows_that_do_not_line_up_are_refused() {
    let cases = [
        ("step x\n10 0.5\n20\n", "line 3 has 1 cell, and the header names 2"),
        ("step x\n10 0.5 7\n20 1.5 8\n", "line 2 has 3 cells"),
        ("10 0.5\n20 1.5 3\n", "line 2 has 3 cells, and the first row has 2"),
        ("10 0.5 3\n", "a column for each of `step`, `x`, in that order, and it has 3"),
        ("# x step (s)\n0.5 10\n", "line 2 has 2 cells"),
        ("a b\n10 0.5\n", "no header that names any of `step`, `x`"),
        ("10,n/a,3\n", "`n/a` on line 1 is not a number"),
        ("# nothing\n", "nothing but comments"),
    ];
    for (text, expected) in cases {
        points(text).ends(2, &[expected]);
    }
}

#[test]
fn a_commented_row_is_skipped_unless_it_could_be_text() {
    assert_eq!(only_y("x,y\n1,2\n#9,900\n3,4\n").ends(0, &["skipped 1 row commented out"]).stdout, "[2.0,4.0]\n");
    assert_eq!(only_y("colour,y\n#ff0000,2\n#00ff00,4\n").output(), "[2.0,4.0]\n");
    assert_eq!(only_y("x,y\n1,2\n#N/A,4\n").output(), "[2.0,4.0]\n");
    assert_eq!(only_y("name,y\na,2\n# well, then\n\"#b\",4\n").output(), "[2.0,4.0]\n");
    only_y("name,y\na,2\n#b,900\n").ends(2, &["line 3 is ambiguous"]);
}

#[test]
fn rows_above_the_header_are_not_a_title() {
    for text in ["1,2\nx,y\n3,4\n", "a,2\nname,y\nb,4\n", "1 2\nx y\n3 4\n", "2\ny\n4\n"] {
        only_y(text).ends(2, &["line 1 looks like a row, and is above the header on line 2"]);
    }
    assert_eq!(only_y("Values of y\n2024\nx,y\n3,4\n").output(), "[4.0]\n");
}

#[test]
fn a_header_that_is_out_of_line_never_shifts_the_columns() {
    let read = [
        "x\t\ty\tz\n1\t2\t3\n5\t4\t6\n",
        "x\ty\n7\t\t2\n8\t\t4\n",
        "\"x\"\t\"y\"\t\"z\"\n\"1\"\t7\t2\t\n\"2\"\t8\t4\t\n",
        "\"x\" \"y\" \"z\"\n\"1\" 7 2 \n\"2\" 8 4 \n",
        "x y z\n1 7 2 \n2 8 4 9\n",
    ];
    for text in read {
        assert_eq!(only_y(text).output(), "[2.0,4.0]\n", "{text:?}");
    }
    only_y("x,,y,z\n1,2,3\n").ends(2, &["line 2 has 3 cells, and the header names 4"]);
    for text in ["x\ty\tz\n1\t7\t2\t\n2\t8\t4\t\n", "x y z\n1 7 2 \n2 8 4 \n"] {
        only_y(text).ends(2, &["ambiguous", "write.table"]);
    }
}

#[test]
fn stray_quotes_do_not_swallow_rows() {
    for text in ["y,note\n1,\"a\n2,b\n3,c\"\n", "note,y\n\",1\nb,2\n\",3\n"] {
        only_y(text).ends(2, &["a quote on line 2 is not closed until line 4"]);
    }
    assert_eq!(only_y("y note\n1 \"a\n2 b\n3 c\"\n").output(), "[1.0,2.0,3.0]\n");
}

#[test]
fn a_missing_value_is_nan_in_a_floating_field() {
    let run = only_y("x,y\n1,\n2,NA\n3,4\n");
    run.ends(0, &["read 2 missing values as NaN; the first is the cell on line 2, column 2 (`y`)"]);
    assert_eq!(run.stdout, "[\"nan\",\"nan\",4.0]\n");
    assert_eq!(only_y("y\n1\n\"\"\n").output(), "[1.0,\"nan\"]\n");
    assert_eq!(only_y("x,y\n1,2\n,\n3,4\n").ends(0, &["skipped 1 blank line"]).stdout, "[2.0,4.0]\n");
    points("step x\nNA 1\n").ends(2, &["`NA` on line 2", "`integer` has no NaN"]);
    only_y("x,y\n1,2\n3").ends(2, &["line 3 has 1 cell"]);
}

#[test]
fn a_matrix_sizes_its_lattice() {
    let expected = "[3,2]\n[0.0,1.0,2.0,3.0,4.0,5.0]\n";
    let files = [
        "0 1 2\n3 4 5\n",
        "0,1,2\n3,4,5\n",
        "\"1\" 0 1 2\n\"2\" 3 4 5\n",
        ",0,1,2,\n0,0,1,2,\n1,3,4,5,\n,,,\n",
        ",-0.5,0.0,0.5\n20,0,1,2\n10,3,4,5\n",
        "# a matrix\n0\t1\t2\t\n3\t4\t5\t\n",
        "\"V1\" \"V2\" \"V3\"\n\"1\" 0 1 2\n\"2\" 3 4 5\n",
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",0,1,2\n\"2\",3,4,5\n",
    ];
    files.iter().for_each(|text| assert_eq!(matrix(text).output(), expected, "{text:?}"));
    assert_eq!(matrix(",\n1,\n2,3\n").output(), "[2,3]\n[\"nan\",\"nan\",1.0,\"nan\",2.0,3.0]\n");
    matrix("1 2 3\n4 5\n").ends(2, &["line 2 has 2 cells"]);
    matrix("x,y,value\n0,0,1\n").ends(2, &["no header that names any of `m`"]);
    load(GRID, "--load g.m=in.dat --size g=2x3", files[0]).ends(2, &["3 x 2 cells", "2 x 3 cells"]);
}

#[test]
fn what_numpy_and_pandas_write_as_text_loads() {
    let folder = Folder::with_program(&format!("{GRID} {POINTS}"));
    frames(
        &folder,
        "
m = np.arange(6.0).reshape(2, 3)
np.savetxt('m0.txt', m)
np.savetxt('m1.txt.gz', m, delimiter=',', header='made today')
frame = pd.DataFrame(m)
frame.to_csv('m2.txt')
frame.to_csv('m3.txt', index=False)
frame.to_csv('m4.txt', sep=' ')
pd.DataFrame(m, index=['a', 'b'], columns=list('cde')).to_csv('m5.txt', sep='\\t')
t = pd.DataFrame({'x': [0.5, -1.125], 'step': [10, 20]})
np.savetxt('t0.dat', t, header='x step', footer='done')
np.savetxt('t1.gz', t[['step', 'x']])
t.to_csv('t2.csv.gz')
t.to_csv('t3', sep=' ')
open('t4.txt', 'w').write(t.to_string())
pl.from_pandas(t).write_csv('t5.tsv', separator='\\t')
np.save('t6.npy', np.array([(10, 0.5, 0), (20, -1.125, 0)], [('step', 'i4'), ('x', 'f4'), ('it\\'s \"\\\\\\n', 'u1')]))
import gzip
open('t7.npy.gz', 'wb').write(gzip.compress(open('t6.npy', 'rb').read()))
open('cut.gz', 'wb').write(open('t1.gz', 'rb').read()[:-5])",
    );
    for file in ["m0.txt", "m1.txt.gz", "m2.txt", "m3.txt", "m4.txt", "m5.txt"] {
        let run = folder.run_line(&format!("--load t=t0.dat --load g.m={file} --print size(g) --print g.m"));
        assert_eq!(run.output(), "[3,2]\n[0.0,1.0,2.0,3.0,4.0,5.0]\n", "{file}");
    }
    for file in ["t0.dat", "t1.gz", "t2.csv.gz", "t3", "t4.txt", "t5.tsv", "t6.npy", "t7.npy.gz"] {
        assert_eq!(folder.run_line(&format!("--load t={file} --print t")).output(), LOADED, "{file}");
    }
    folder.run_line("--load t=cut.gz").ends(2, &["cut.gz: it is damaged or cut short"]);
}

#[test]
fn a_wide_file_keeps_each_cell_in_its_place() {
    const WIDTH: usize = 20_000;
    let line = |cell: &dyn Fn(usize) -> String| (0..WIDTH).map(cell).collect::<Vec<_>>().join(",") + "\n";
    let rows: String = (0..60).map(|row| line(&|column| (row * WIDTH + column).to_string())).collect();
    let run = load("lattice<integer, 2> g;", "--load g=in.dat --print size(g) --print all(g==row(g))", &rows);
    assert_eq!(run.output(), "[20000,60]\ntrue\n");
    let text = line(&|column| format!("c{column}")) + &rows;
    let run = load("struct r { integer c19999; }; table<r> t;", "--load t=in.dat --print t.c19999[59]", &text);
    assert_eq!(run.output(), "1199999\n");
}

#[test]
fn a_row_commented_out_with_another_mark_is_refused() {
    only_y("x,y\n1,2\n%9,900\n").ends(2, &["line 3 looks like a row commented out with %"]);
    only_y("x,y\n1,2\n// 9,900\n").ends(2, &["line 3 looks like a row commented out with //"]);
    assert_eq!(only_y("x,y\n%CPU,2\n//host/a,3\n\"%9\",4\n").ends(0, &[]).stdout, "[2.0,3.0,4.0]\n");
}

#[test]
fn a_comment_with_units_cannot_swap_the_columns() {
    points("# x(m) step(-)\n1 10\n").ends(2, &["line 1 seems to name the columns, in another order"]);
    assert_eq!(points("# step(-) x(m)\n10 0.5\n20 -1.125\n").ends(0, &[]).stdout, LOADED);
}

#[test]
fn the_labels_of_polars_are_skipped_in_a_matrix() {
    assert_eq!(matrix("column_0,column_1\n1,2\n3,4\n").output(), "[2,2]\n[1.0,2.0,3.0,4.0]\n");
}
