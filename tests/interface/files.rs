//! `--load`, `--save` and `--record`, and the checks on their paths, through the real binary.

use crate::support::binary::Folder;

const COUNTER: &str = "
host struct { integer by = 1; integer rows = 2; } settings;
struct item { integer n; vector<float, 2> at; };
table<item> items(rows = settings.rows);
table<item> twice(rows = 2 * count(items));
table<item> listed = { { n = 7 }, { n = 8 } };
table<item> queue(capacity = 3);
lattice<item, 2> grid;
struct { integer total; } tally;
void main()
{
  items.n += settings.by;
  tally.total = sum(items.n);
  erase(queue) where queue.n < 0;
  grid.n = row(grid);
}";

fn counter() -> Folder {
    let folder = Folder::with_program(COUNTER);
    folder.write("three.csv", "n\n10\n20\n30\n");
    folder
}

#[test]
fn a_file_sets_the_row_count_and_the_sizes_that_follow_from_it() {
    let folder = counter();
    let run = folder.run_line("--load items=three.csv --steps 1 --backend both --print items.n --print count(twice)");
    assert_eq!(run.output(), "[11,21,31]\n6\n");
    let run = folder.run_line("--load grid=three.csv --size grid=1x3 --steps 0 --print grid.n");
    assert_eq!(run.output(), "[10,20,30]\n");
    folder.run(&["emit", "program.lus", "--load", "items=three.csv"]).output();

    folder.write("four.csv", "n\n1\n2\n3\n4\n");
    folder.run_line("--load queue=four.csv").ends(2, &["four.csv", "4 rows", "capacity of 3"]);
    folder.run_line("--load grid=three.csv").ends(2, &["three.csv", "16 x 16 cells", "--size"]);
    folder.run_line("--load items=three.csv --load items.n=four.csv").ends(2, &["4 rows, and three.csv has 3"]);
    folder.run_line("--load tally=three.csv").ends(2, &["no header"]);
    folder.run_line("--load itms=three.csv").ends(2, &["`itms`", "`items`"]);
    folder.run_line("--load items.m=three.csv").ends(2, &["`items.n`, `items.at`"]);
    folder.run_line("--load items=absent.csv").ends(2, &["absent.csv"]);
    folder.write("three.xlsx", "PK\x03\x04\x14\0");
    folder.run_line("--load items=three.xlsx").ends(2, &["not text", ".npy, .npz, .parquet or .gz"]);
}

#[test]
fn a_loaded_record_sizes_tables_and_yields_to_a_setting() {
    let folder = counter();
    folder.write("settings.csv", "rows,by\n3,5\n");
    assert_eq!(folder.run_line("--load settings=settings.csv --steps 1 --print items.n").output(), "[5,5,5]\n");
    let run = folder.run_line("--set settings.rows=1 --load settings=settings.csv --steps 1 --print items.n");
    assert_eq!(run.output(), "[5]\n");
    folder.write("settings.csv", "rows\n3\n4\n");
    folder.run_line("--load settings=settings.csv").ends(2, &["2 rows, and the record `settings` has 1"]);
}

#[test]
fn a_column_is_laid_over_listed_rows_and_a_table_replaces_them() {
    let folder = counter();
    folder.write("at.csv", "at.x,at.y\n1,2\n3,4\n");
    assert_eq!(folder.run_line("--load listed.at=at.csv --print listed.n+integer(listed.at.y)").output(), "[9,12]\n");
    assert_eq!(folder.run_line("--load listed=at.csv --print listed.n").ends(0, &["`listed.n`"]).stdout, "[0,0]\n");
}

#[test]
fn what_is_saved_loads_back_with_the_same_bits() {
    let declarations = "
        struct part { half h; bool on; };
        struct item { float f; vector<double, 2> d; long n; bits b; integer i; array<part, 2> parts; };";
    let make = "
        table<item> t(rows = 70000);
        array<part, 2> parts(half h, bool on) { return { { on = on }, { h = h } }; }
        void init()
        {
          let r = lusine.error.draws(seed = 1, step = 0, key = 0, index = bits(row(t)));
          t.f = bits_float(r.x);
          t.d = vector<double, 2>(double(t.f) * double(bits_float(r.y)) / 3, 1 / double(row(t)));
          t.n = long(r.z) << 32 | long(r.w); t.b = r.y; t.i = integer(r.z);
          t.parts = parts(half(float(integer(r.w)) / float(r.z)), r.x > r.y);
        }";
    let folder = Folder::with_program(&format!("{declarations} {make}"));
    folder.run_line("--save t=t.csv --save t=t.npy --save t=t.npz --save t=t.parquet --save t=t.csv.gz").output();
    assert!(folder.read_text("t.csv").starts_with("f,d.x,d.y,n,b,i,parts[0].h,parts[0].on,parts[1].h,parts[1].on\n"));
    folder.write("program.lus", format!("{declarations} table<item> t;"));
    for (file, backend) in
        [("t.csv", "cpu"), ("t.npy", "cpu"), ("t.npz", "gpu"), ("t.parquet", "cpu"), ("t.csv.gz", "cpu")]
    {
        folder.run_line(&format!("--load t={file} --backend {backend} --save t=again.npy")).output();
        assert!(folder.read("again.npy") == folder.read("t.npy"), "{file}");
    }
}

#[test]
fn columns_records_pictures_and_series_are_saved() {
    let folder = counter();
    let saves = "--save items.at=at.csv --save tally=tally.csv --save queue=none.csv --save items.n>=7=big=1.csv \
                 --save items.n=n{step}.csv --save grid.n=grid.png --size grid=5x3";
    folder.run_line(&format!("--steps 7 --every 3 {saves}")).output();
    let expected = [
        ("at.csv", "at.x,at.y\n0.0,0.0\n0.0,0.0\n"),
        ("tally.csv", "total\n14\n"),
        ("none.csv", "n,at.x,at.y\n"),
        ("big=1.csv", "items.n>=7\ntrue\ntrue\n"),
        ("n3.csv", "n\n3\n3\n"),
        ("n6.csv", "n\n6\n6\n"),
    ];
    expected.iter().for_each(|(file, text)| assert_eq!(folder.read_text(file), *text));
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), expected.len() + 3);
    assert_eq!(folder.read("grid.png")[12..24], *b"IHDR\0\0\0\x05\0\0\0\x03");
    folder.run_line("--save items.n=items.png").ends(2, &["2-D lattice"]);
    folder.run_line("--save grid=grid.png").ends(2, &["cannot save `grid`"]);
}

#[test]
fn a_recording_has_a_line_every_few_steps() {
    let folder = counter();
    for backend in ["cpu", "gpu"] {
        let records = "--record tally.total=a.csv --record items.n=b.csv --record -max(items.at,1.0)[0]=c.csv";
        folder.run_line(&format!("--steps 7 --every 3 --backend {backend} {records}")).output();
        assert_eq!(folder.read_text("a.csv"), "step,tally.total\n3,6\n6,12\n");
        assert_eq!(folder.read_text("b.csv"), "step,items.n[0],items.n[1]\n3,3,3\n6,6,6\n");
        let header = "step,\"'-max(items.at,1.0)[0].x\",\"'-max(items.at,1.0)[0].y\"\n";
        assert_eq!(folder.read_text("c.csv"), format!("{header}3,-1.0,-1.0\n6,-1.0,-1.0\n"));
    }
    folder.run_line("--record queue.n=q.csv").ends(2, &["gains or loses rows"]);
}

#[test]
fn a_recording_ends_with_the_last_good_step() {
    let folder = counter();
    let lines = |last: u32| {
        (1..=last).fold("step,tally.total\n".to_owned(), |text, step| text + &format!("{step},{}\n", 2 * step))
    };
    folder.run_line("--until tally.total==40000 --record tally.total=a.csv").output();
    assert!(folder.read_text("a.csv") == lines(20_000));
    folder.run_line("--assert tally.total<100 --record tally.total=a.csv --save items=items.csv").ends(1, &["step 50"]);
    assert_eq!(folder.read_text("a.csv"), lines(49));
    assert!(!folder.path("items.csv").exists());
}

#[test]
fn a_fault_is_explained_from_the_loaded_rows() {
    let folder = counter();
    folder.write("near.csv", "n\n-2147483000\n2147483640\n");
    folder.run_line("--load items=near.csv --steps 0 --save items=near.npz").output();
    for (file, backend) in [("near.csv", "cpu"), ("near.npz", "gpu")] {
        folder.run_line(&format!("--load items={file} --backend {backend}")).ends(1, &["step 8, row 1 of items"]);
    }
}

#[test]
fn a_bad_output_path_is_found_before_the_run() {
    let folder = Folder::with_program("import \"part.csv\"; table<integer> n; void init() { assert(false, \"ran\"); }");
    folder.write("part.csv", "const one = 1;");
    folder.write("n30.csv", "n\n1\n");
    std::fs::create_dir(folder.path("folder.csv")).unwrap();
    let cases = [
        ("--save n=absent/n.csv", "there is no folder absent"),
        ("--record count(n)=absent/n.csv", "there is no folder absent"),
        ("--checkpoint absent/c.npz", "there is no folder absent"),
        ("--save n=absent/{step}.csv", "there is no folder absent"),
        ("--save n=folder.csv", "it is a folder"),
        ("--save n=n.json", "must end in .csv, .csv.gz, .npy, .npz, .parquet or .png"),
        ("--record n=n.parquet", "must end in .csv or .npy, as a Parquet or gzip file is not whole until"),
        ("--save n=./n30.csv", "an input of this run"),
        ("--save n=n{step}.csv", "overwrite n30.csv, which is an input"),
        ("--record n=part.csv", "an input of this run"),
        ("--checkpoint program.lus", "an input of this run"),
        ("--save n=a.csv --record n=folder.csv/../a.csv", "--record also writes"),
        ("--save n=a{step}.csv --save n+1=a{step}.csv", "--save also writes"),
        ("--save n", "write a name, `=` and a file"),
    ];
    for (options, expected) in cases {
        folder.run_line(&format!("--load n=n30.csv {options}")).ends(2, &[expected]);
    }
    folder.run_line("--load n=n30.csv --save n=n{step}.csv --every 7").ends(1, &["ran"]);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 4);
}

#[test]
#[cfg(unix)]
fn links_neither_hide_an_input_nor_are_replaced() {
    let folder = counter();
    std::os::unix::fs::symlink("three.csv", folder.path("link.csv")).unwrap();
    std::os::unix::fs::symlink("new.csv", folder.path("dangling.csv")).unwrap();
    std::fs::hard_link(folder.path("three.csv"), folder.path("hard.csv")).unwrap();
    folder.run_line("--load items=three.csv --save items=link.csv").ends(2, &["an input of this run"]);
    folder.run_line("--save items=new.csv --save tally=dangling.csv").ends(2, &["--save also writes"]);
    folder.run_line("--load items=three.csv --steps 1 --record tally=hard.csv --save tally=dangling.csv").output();
    assert_eq!(folder.read_text("three.csv"), "n\n10\n20\n30\n");
    assert_eq!(folder.read_text("new.csv"), "total\n63\n");
}

#[test]
fn outputs_that_would_be_lost_or_do_harm_are_reported() {
    let folder = Folder::with_program("struct item { integer n; }; table<item> t(rows = 2); void main() { t.n += 1; }");
    folder.run_line("--save t.n[5]=bad.csv --save t=good.csv").ends(1, &["index 5"]);
    assert_eq!(folder.read_text("good.csv"), "n\n100\n100\n");
    folder.run_line("--checkpoint run{step}.npz").ends(2, &["only --save fills in {step}"]);
    folder.run_line("--trace other.lus").ends(2, &["the name of a program"]);
    folder.run_line("--steps 5 --every 10 --save t=t{step}.csv").ends(0, &["nothing is saved"]);
}

#[test]
fn a_gap_in_a_single_column_is_not_passed_over_in_silence() {
    let folder = Folder::with_program("struct item { integer n; }; table<item> t; void main() {}");
    let load = |text: &str| {
        folder.write("n.csv", text);
        folder.run_line("--load t=n.csv --print t.n")
    };
    assert_eq!(load("n\n1\n\n3\n\n").ends(0, &["skipped 1 blank line"]).stdout, "[1,3]\n");
    load("n\n1\n\"\"\n3\n").ends(2, &["line 3", "is empty"]);
    assert_eq!(load("n\r\n\r\n1\r\n3\r\n\r\n").stderr, "");
}
