//! Loading CSV as people save it, through the real binary.

use crate::support::binary::{Folder, Run};

const DROPS: &str = "
struct drop { integer id; vector<float, 2> at; float dry_mass = 9.0; };
table<drop> drops;
";
const CLEAN: &str = "id,at.x,at.y,dry_mass\n1,0.5,-1.25,1200\n2,2.125,3,0.001\n";
const LOADED: &str = r#"[{"id":1,"at":[0.5,-1.25],"dry_mass":1200.0},{"id":2,"at":[2.125,3.0],"dry_mass":0.001}]"#;

fn load_into(program: &str, table: &str, text: impl AsRef<[u8]>) -> Run {
    let folder = Folder::with_program(program);
    folder.write("in.csv", text);
    folder.run_line(&format!("--steps 0 --load {table}=in.csv --print {table}"))
}

fn load(text: impl AsRef<[u8]>) -> Run {
    load_into(DROPS, "drops", text)
}

fn load_cell(ty: &str, cell: &str) -> Run {
    load_into(&format!("table<{ty}> v;"), "v", format!("v\n{cell}\n"))
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    let variants = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', " "),
        CLEAN.replace(',', " \t  ").replace('\n', " \r\n  "),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,,\n  \n"),
        CLEAN.replace('-', "\u{2212}"),
        format!("\u{feff}{CLEAN}"),
        format!("# {CLEAN}"),
        format!("Drops, 3 May\n\nid,7\n{CLEAN}"),
        "sep=;\nid;at.x;at.y;dry_mass\n1;0,5;-1,25;1200\n2;2,125;3;1,0E-03\n".to_owned(),
        "id,at.x,at.y,dry_mass\n1,\"0,5\",\"-1,25\",1200\n2,\"2,125\",3,\"0,001\"\n".to_owned(),
        "Dry Mass ,AT.Y, \"drops.at.x\",Id\n1.2e3,-1.25,.5,1.0\n+0.001,3.,2.125,2e0\n".to_owned(),
    ];
    for text in variants {
        let run = load(&text);
        assert_eq!((run.output().trim(), &*run.stderr), (LOADED, ""), "{text:?}");
    }
    let utf16 = format!("\u{feff}{}", CLEAN.replace(',', "\t"));
    assert_eq!(load(utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).output().trim(), LOADED);
}

#[test]
fn extra_and_missing_columns_are_noted() {
    let program = format!("{DROPS} void init() {{ drops.at.x *= 2.0; }}");
    let run = load_into(&program, "drops", b"note,at.y,id\n\"two\nlines, \"\"quoted\"\"\",2,7\n5\" caf\xe9,3,8\n");
    run.ends(0, &["in.csv: ignored the extra column `note`", "default: `drops.at.x`, `drops.dry_mass`"]);
    assert_eq!(run.stdout.trim(), r#"[{"id":7,"at":[0.0,2.0],"dry_mass":9.0},{"id":8,"at":[0.0,3.0],"dry_mass":9.0}]"#);
}

#[test]
fn a_bad_file_is_refused_with_its_place() {
    let cases: [(&str, &[&str]); 12] = [
        ("id,at.x\r\n\r\n1,2\r\n2,abc\r\n", &["`abc` on line 4, column 2 (`at.x`) is not a number"]),
        ("title\rid,at.x\r,1\r", &["line 3, column 1 (`id`) is empty"]),
        ("id,at.x\n1\n", &["line 2 has 1 cell, and the header names 2"]),
        ("id,at.x\n1,2,5\n", &["line 2 has 3 cells, and the header names 2"]),
        ("id,at.x,\n1,1,234.5,\n", &["line 2 has 4 cells"]),
        ("id,at.x\n1,\"1,234.5\"\n", &["`1,234.5`", "thousands separators"]),
        ("id,note\n1,\"open\n2,b\n", &["line 2 opens a quote that is never closed"]),
        ("Id,ID\n1,2\n", &["`Id` and `ID` are for the same field"]),
        ("1,2\n", &["no header", "`at.x`", "first line is `1,2`"]),
        ("id\n\u{1b}[2J\n", &["\u{241b}[2J"]),
        ("PK\0\0", &["it is not text"]),
        ("", &["it is empty"]),
    ];
    for (text, expected) in cases {
        load(text).ends(2, &["cannot load in.csv: "]).ends(2, expected);
    }
}

#[test]
fn a_number_that_could_be_thousands_is_never_guessed_silently() {
    load("id;at.x\n1;1.234\n").ends(2, &["`1.234` on line 2", "ambiguous", "save the file with decimal commas"]);
    load("id;at.x\n1;0,5\n1.000;2\n").ends(2, &["`1.000` on line 3", "`0,5` on line 2"]);
    load("id,at.x\n1,\"1,234\"\n").ends(2, &["`1,234` on line 2", "ambiguous"]);
    load("id\tat.x\n1\t-1,234\n").ends(2, &["`-1,234` on line 2", "ambiguous"]);
    load("id;at.x\n1;1,234\n2;0.5\n").ends(2, &["`1,234` on line 2", "decimal point"]);
    let customary = load("id;at.x\n1;1,234\n");
    assert!(customary.ends(0, &["ambiguous", "read as a decimal comma"]).stdout.contains("[1.234,"));
    for settled in ["id;at.x\n1;1,234\n2;0,125\n", "id;at.x\n1;1.234\n2;1.5\n", "id,at.x\n1,1.234\n"] {
        let run = load(settled);
        assert!(run.output().contains("[1.234,") && !run.stderr.contains("ambiguous"), "{run:?}");
    }
}

#[test]
fn cells_are_rounded_once_and_checked_against_their_type() {
    let good = [
        ("float", "1.00000005960464477539062500001", "1.0000001"),
        ("float", "-NaN", "\"nan\""),
        ("float", "-Infinity", "\"-inf\""),
        ("half", "0.1", "0.099975586"),
        ("half", "1.000488281250001", "1.0009766"),
        ("double", "0.1", "0.1"),
        ("long", "-9223372036854775808", "-9223372036854775808"),
        ("bits", "0xFFFFFFFF", "4294967295"),
        ("integer", "1.200000000000000000e+01", "12"),
        ("bool", "TRUE\n0\nYes", "true,false,true"),
    ];
    for (ty, cell, expected) in good {
        assert_eq!(load_cell(ty, cell).output(), format!("[{expected}]\n"), "{ty} {cell}");
    }
    let bad = [
        ("float", "1e39", "out of range"),
        ("double", "1e999", "out of range"),
        ("half", "65520", "out of range"),
        ("integer", "2147483648", "out of range"),
        ("integer", "1.5", "not a whole number"),
        ("integer", "1.200", "if that marks thousands"),
        ("integer", "nan", "not a whole number"),
        ("bits", "-1", "out of range"),
        ("long", "-9223372036854775809", "out of range"),
        ("long", "9.007199254740993e15", "may have lost digits"),
        ("bool", "2", "not true, false"),
    ];
    for (ty, cell, expected) in bad {
        load_cell(ty, cell).ends(2, &[cell, expected]);
    }
}

#[test]
fn a_long_file_keeps_its_order_and_its_line_numbers() {
    let program = format!("{DROPS} void init() {{ assert(drops.id == row(drops), \"in order\"); drops.at.y = 0.0; }}");
    let folder = Folder::with_program(&program);
    let text: String = (0..200_000).map(|row| format!("{row},\"a, \"\"long\"\"\r\nnote\",0.5\r\n")).collect();
    folder.write("in.csv", format!("id,note,at.x\r\n{text}"));
    assert_eq!(folder.run_line("--load drops=in.csv --print sum(drops.at.x)").output(), "100000.0\n");
    folder.write("in.csv", format!("id,note,at.x\r\n{text}1,,x\r\n"));
    folder.run_line("--load drops=in.csv").ends(2, &["`x` on line 400002, column 3"]);
}
