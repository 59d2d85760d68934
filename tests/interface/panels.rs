//! Panels through a pipe and in a report, from the real binary.

use crate::support::binary::{Folder, Run};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::process::Stdio;

const STATE: &str = "
host struct { integer rows = 4; integer side = 2; integer stop = -1; } settings;
struct item { integer n; vector<float, 2> at; };
table<item> items(rows = settings.rows);
struct cell { float level; };
lattice<cell, 2> grid(size = { settings.side, settings.side });
struct { integer twice; } tally;
void init() { assert(settings.stop != 0, \"stopped <early>\"); }
void main()
{
  assert(lusine.step() != settings.stop, \"stopped <late>\");
  tally.twice = 2 * lusine.step();
  items.n = row(items) - 1;
  items.at = vector<float, 2>(float(row(items)), float(row(items) * 4 / settings.rows));
  grid.level = float(cell(grid).y * 2 / settings.side);
}";

const EVERY_WIDGET: &str = r#"
  lusine.value { panel = "p", quantity = tally.twice, label = "twice" },
  lusine.series { panel = "p", chart = "c", quantity = tally.twice, steps = 3, label = "rising" },
  lusine.series { panel = "p", chart = "c", quantity = -tally.twice, against = 100 + lusine.step(), steps = 2 },
  lusine.bars { panel = "p", quantity = items.n, label = "bars" },
  lusine.points { panel = "p", quantity = items.at, label = "points" },
  lusine.image { panel = "p", quantity = grid.level, label = "levels" },"#;

fn with_widgets(widgets: &str) -> Folder {
    Folder::with_program(&format!("{STATE}\noutput table<lusine.widget> panels = {{ {widgets} }};"))
}

/// The data in the report of a run that exits with `code`.
fn report(folder: &Folder, options: &[&str], code: i32) -> Value {
    folder.run_program(&[options, &["--report", "run.html"]].concat()).ends(code, &[]);
    let page = std::fs::read_to_string(folder.path("run.html")).unwrap();
    let data = page.split_once("id=\"page-data\">").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(data).unwrap()
}

/// The extent and the bytes of an image in a report.
fn pixels(content: &Value) -> ([u32; 2], Vec<u8>) {
    let file = BASE64_STANDARD.decode(content["png"].as_str().unwrap().split_once(',').unwrap().1).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    ([frame.width, frame.height], bytes)
}

#[test]
fn a_pipe_gets_every_widget_as_plain_text() {
    let folder = with_widgets(EVERY_WIDGET);
    let run = folder.run_program(&["--steps", "10"]);
    assert_eq!(run.output(), include_str!("panels.txt").replace("\r\n", "\n"));
    assert_eq!(run.stderr, "");
    assert_eq!(folder.run_program(&["--steps", "10", "--backend", "gpu"]).output(), run.output());
    assert!(folder.run_program(&["--steps", "0"]).output().contains("no steps yet"));
}

#[test]
fn a_report_holds_each_widgets_numbers_on_either_backend() {
    for backend in ["cpu", "gpu", "both"] {
        let report = report(&with_widgets(EVERY_WIDGET), &["--steps", "10", "--backend", backend], 0);
        let contents = &report["contents"];
        let pairs = |index: usize| json!([contents[index]["x"], contents[index]["y"]]);
        assert_eq!(contents[0], json!({ "values": ["20"] }));
        assert_eq!(pairs(1), json!([[8.0, 9.0, 10.0], [16.0, 18.0, 20.0]]));
        assert_eq!(pairs(2), json!([[109.0, 110.0], [-18.0, -20.0]]));
        assert_eq!(pairs(3), json!([[0.0, 1.0, 2.0, 3.0], [-1.0, 0.0, 1.0, 2.0]]));
        assert_eq!(pairs(4), json!([[0.0, 1.0, 2.0, 3.0], [0.0, 1.0, 2.0, 3.0]]));
        let (dark, bright) = ([68, 1, 84], [253, 231, 37]);
        assert_eq!(pixels(&contents[5]), ([2, 2], [dark, dark, bright, bright].concat()));
        assert_eq!(report["widgets"][2]["label"], "-tally.twice");
    }
}

#[test]
fn a_report_says_what_made_it_even_beside_print() {
    let folder = with_widgets("");
    folder.write("part.lus", "const integer one = 1;");
    folder.write("program.lus", format!("import \"part.lus\";{STATE}"));
    let report = report(&folder, &["--set", "settings.rows=7", "--print", "1 + 1"], 0);
    assert_eq!(report["settings"], json!([["settings.rows", "7"], ["settings.side", "2"], ["settings.stop", "-1"]]));
    assert_eq!(report["sources"].as_array().unwrap().len(), 2);
    assert_eq!(report["sources"][1][1], "const integer one = 1;");
    assert_eq!(report["contents"][3], json!({ "values": ["200"] }));
    let facts = report["facts"].to_string();
    for fact in [env!("CARGO_PKG_VERSION"), "CPU", "--print '1 + 1'"] {
        assert!(facts.contains(fact), "{fact} in {facts}");
    }
}

#[test]
fn a_report_of_a_fault_shows_it_and_the_step_before() {
    let folder = with_widgets(EVERY_WIDGET);
    let late = report(&folder, &["--set", "settings.stop=7"], 1);
    assert!(late["failure"].as_str().unwrap().contains("stopped <late> (in step 7)"), "{}", late["failure"]);
    assert_eq!((&late["step"], &late["contents"][1]["y"]), (&json!(6), &json!([8.0, 10.0, 12.0])));
    let early = report(&folder, &["--set", "settings.stop=0"], 1);
    assert!(early["failure"].as_str().unwrap().contains("stopped <early>"));
    assert_eq!((&early["step"], &early["settings"][2]), (&Value::Null, &json!(["settings.stop", "0"])));
}

#[test]
fn a_report_that_cannot_be_written_is_refused_before_the_run() {
    let folder = with_widgets(EVERY_WIDGET);
    folder.run_program(&["--until", "false", "--report", "nowhere/run.html"]).ends(2, &["nowhere"]);
    folder.run_program(&["--until", "false", "--report", "program.lus"]).ends(2, &["input"]);
}

#[test]
fn big_columns_are_cut_down_evenly() {
    for backend in ["cpu", "gpu"] {
        let sizes = ["--set", "settings.rows=1048576", "--set", "settings.side=2304"];
        let report =
            report(&with_widgets(EVERY_WIDGET), &[&sizes[..], &["--steps", "1", "--backend", backend]].concat(), 0);
        let [bars, points, image] = [3, 4, 5].map(|index| &report["contents"][index]);
        assert_eq!(bars["y"].as_array().unwrap().last().unwrap(), 1048574.0);
        assert_eq!(points["note"], "524288 of 1048576 points");
        let counts: Vec<_> = points["counts"].as_array().unwrap().iter().map(|count| count.as_u64().unwrap()).collect();
        let lines = counts.chunks(192).map(|line| line.iter().sum::<u64>()).filter(|sum| *sum > 0);
        assert_eq!(lines.collect::<Vec<_>>(), [131072; 4]);
        let (extent, bytes) = pixels(image);
        assert_eq!((extent, &bytes[3 * 768 * 384 - 3..][..6]), ([768, 768], &[68, 1, 84, 253, 231, 37][..]));
    }
}

#[test]
fn a_colour_lattice_is_drawn_once_whether_or_not_it_is_listed() {
    let program = "
        struct lamp { vector<float, 4> colour; };
        lattice<lamp, 2> lamps(size = { 3, 1 });
        lattice<lamp, 3> cube(size = { 2, 2, 2 });
        void main() { lamps.colour = vector<float, 4>(2.0, -1.0, 0.0 / float(row(lamps)), 1.0 / float(row(lamps))); }";
    let listed = "output table<lusine.widget> panels = { lusine.image { quantity = lamps.colour } };";
    for text in [program.to_owned(), format!("{program}{listed}")] {
        let report = report(&Folder::with_program(&text), &[], 0);
        assert_eq!(report["widgets"].as_array().unwrap().len(), 1);
        assert_eq!(pixels(&report["contents"][0]), ([3, 1], vec![255, 0, 255, 255, 255, 0, 0, 255, 255, 0, 0, 128]));
    }
}

#[test]
fn records_are_shown_down_to_their_scalars() {
    let program = "
        struct pair { long big = 9007199254740993; array<bool, 2> flags; };
        struct { array<pair, 1> pairs; double third; } r;
        void main() { r.third = double(1.0) / 3.0; }";
    let shown = "r\n  pairs[0].big    9007199254740993\n  pairs[0].flags  [false,false]\n  third           0.3333333333333333\n";
    assert_eq!(Folder::with_program(program).run_program(&[]).output(), shown);
}

#[test]
fn awkward_numbers_and_empty_tables_are_drawn() {
    let columns = ["0.0 / 0.0", "1.0 / 0.0", "0.0", "-3.0e38", "1.0e-45", "1.0e38 * float(lusine.step() % 2 * 6 - 3)"];
    let widgets = columns.map(|number| {
        format!(
            "lusine.series {{ quantity = {number}, steps = -1 }}, lusine.series {{ quantity = {number}, against = {number} }},
             lusine.bars {{ quantity = {number} + 0.0 * items.at.x, against = {number} * items.at.y }},
             lusine.bars {{ quantity = double(1.0e308) * double(items.n % 2), against = items.n == 0 }},
             lusine.points {{ quantity = items.at * ({number}) }}, lusine.image {{ quantity = grid.level * ({number}) }},"
        )
    });
    let folder = with_widgets(&widgets.concat());
    for rows in ["settings.rows=0", "settings.rows=1", "settings.rows=4", "settings.rows=6000"] {
        let report = report(&folder, &["--set", rows], 0);
        assert!(report["contents"].as_array().unwrap().iter().all(|content| content.get("problem").is_none()));
    }
}

#[test]
fn a_quantity_that_faults_spoils_only_its_own_widget() {
    let folder = with_widgets(r#"lusine.value { quantity = items.n[9], label = "a" }, lusine.value { quantity = 5 }"#);
    let run = folder.run_program(&[]);
    assert!(run.output().starts_with("  a  cannot be shown: index 9") && run.stdout.ends_with("5  5\n"), "{run:?}");
}

#[test]
fn print_takes_no_samples() {
    let folder = with_widgets("lusine.series { quantity = items.n[9] }");
    assert_eq!(folder.run_program(&["--print", "tally.twice"]).output(), "200\n");
    folder.run_program(&[]).ends(1, &["items.n[9]", "step 1"]);
}

#[test]
fn the_programs_text_stays_text() {
    let text = "\"</script><!--\u{1b}[2J\u{9b}\"";
    let widgets = format!("lusine.series {{ panel = {text}, chart = {text}, label = {text}, quantity = 1 }}");
    let folder = with_widgets(&widgets);
    assert!(!folder.run_program(&[]).output().contains(['\u{1b}', '\u{9b}']));
    assert_eq!(report(&folder, &[], 0)["widgets"][0]["label"], text.trim_matches('"'));
}

#[test]
fn colour_is_forced_only_when_asked_for_and_a_closed_pipe_is_no_error() {
    let folder = with_widgets(EVERY_WIDGET);
    let forced = Run::of(folder.command(&["program.lus"]).env("CLICOLOR_FORCE", "1"));
    assert!(forced.output().contains('▀') && forced.stdout.contains('\u{1b}'));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(folder.command(&["program.lus"]).stdout(writer).stderr(Stdio::null()).status().unwrap().success());
}
