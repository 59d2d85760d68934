//! `lusine-interp page`, as far as it can be judged without a browser. `tests/browser/` runs the pages.

use crate::support::binary::Folder;
use lusine_interp::{Model, Program, Setup};
use serde_json::Value;

/// The data of the page that `program.lus` gives.
fn page_data(folder: &Folder, options: &[&str]) -> Value {
    folder.run(&[&["page", "program.lus", "-o", "page.html"], options].concat()).ends(0, &["page.html"]);
    let html = std::fs::read_to_string(folder.path("page.html")).unwrap();
    let (_, rest) = html.split_once(r#"id="page-data">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn setting_names(data: &Value, fixed: bool) -> Vec<&str> {
    let settings = data["settings"].as_array().unwrap().iter();
    settings.filter(|setting| setting["fixed"] == fixed).map(|setting| setting["name"].as_str().unwrap()).collect()
}

#[test]
fn a_setting_has_a_control_unless_the_shaders_depend_on_it() {
    let folder = Folder::with_program(
        "host struct { integer rows = 3; integer spare = 1; integer half = 2; float edge = 1.0; float start = 2.0;
                       vector<float, 2> wind; } s;
         host struct { integer side = 2 * s.half; float rate = s.start; } derived;
         struct { host bool on = true; integer total; } mixed;
         integer room() { return s.spare + 8; }
         struct item { host float x = s.start; };
         table<item> items(rows = s.rows, capacity = room());
         struct cell { float heat = s.edge; };
         lattice<cell, 1> rod(size = { derived.side }, boundary = open);",
    );
    let data = page_data(&folder, &[]);
    assert_eq!(setting_names(&data, true), ["s.rows", "s.spare", "s.half", "s.edge", "derived.side"]);
    assert_eq!(setting_names(&data, false), ["s.start", "s.wind.x", "s.wind.y", "derived.rate", "mixed.on"]);
}

#[test]
fn a_page_knows_which_settings_its_steps_read() {
    let folder = Folder::with_program(
        "host struct { float first; float rate; } s; struct { float x; } r;
         void init() { r.x = s.first; } void main() { r.x += s.rate; }",
    );
    let data = page_data(&folder, &[]);
    let is_read =
        |index: usize| data["read_after_start"].as_array().unwrap().contains(&data["settings"][index]["plane"]);
    assert_eq!([is_read(0), is_read(1)], [false, true]);
}

#[test]
fn a_page_holds_the_shaders_that_the_gpu_backend_runs() {
    let folder =
        Folder::with_program("struct d { float x; }; table<d> t(rows = 9); void main() { t.x = t.x * t.x + 0.5; }");
    let (data, emitted) = (page_data(&folder, &[]), folder.run(&["emit", "program.lus", "--wgsl"]));
    let shaders = data["step"]["native"]["shaders"].as_array().unwrap();
    assert!(!shaders.is_empty() && shaders.iter().all(|shader| emitted.output().contains(shader.as_str().unwrap())));
    assert_ne!(data["step"]["soft"]["shaders"], data["step"]["native"]["shaders"]);
}

#[test]
fn rows_of_defaults_take_no_room_in_the_file() {
    let size = |rows: &str| {
        let folder = Folder::new();
        folder
            .run(&["page", "--example", "ink", "--set", &format!("settings.drops={rows}"), "-o", "ink.html"])
            .output();
        std::fs::metadata(folder.path("ink.html")).unwrap().len()
    };
    assert!(size("5000000") < size("5000") + 100_000);
}

#[test]
fn the_library_writes_the_same_page() {
    let text = "host struct { integer seed; } s; struct { integer n; } r; void main() { r.n += s.seed; }";
    let folder = Folder::with_program(text);
    page_data(&folder, &["--set", "s.seed=3"]);
    let setup = Setup { settings: vec!["s.seed=3".into()], ..Setup::default() };
    let model = Model::load(&Program::from_text("program.lus", text).unwrap(), &setup).unwrap();
    let html = model.into_page(&setup, &["program.lus"]).unwrap();
    assert!(html == std::fs::read_to_string(folder.path("page.html")).unwrap());
}

#[test]
fn bad_calls_are_refused_and_leave_no_page() {
    let text = "host struct { integer rows = 2; } s; struct d { host float x; }; table<d> t(rows = s.rows);";
    let folder = Folder::with_program(text);
    let page = |options: &[&str]| folder.run(&[&["page", "program.lus"], options].concat());
    page(&[]).ends(2, &["--output"]);
    page(&["-o", "program.lus"]).ends(2, &["would overwrite program.lus"]);
    page(&["-o", "missing/page.html"]).ends(2, &["missing/page.html"]);
    page(&["-o", "page.html", "--set", "s.rose=1"]).ends(2, &["rose"]);
    page(&["-o", "page.html", "--set", "t.x[2]=1"]).ends(2, &["--set"]);
    page(&["-o", "page.html", "--set", "s.rows=2000000000"]).ends(2, &["at most 4096 MiB of state"]);
    assert!(!folder.path("page.html").exists());
    assert_eq!(std::fs::read_to_string(folder.path("program.lus")).unwrap(), text);
}
