//! What becomes of `host` values when a run is resumed, or loads a file.

use crate::support::binary::Folder;

const PROGRAM: &str = "
host struct { float a = 1.0; integer n = 4; integer seed = 3; } s;
host struct { float b = 2.0 * s.a; } d;
struct { float c = d.b + 1.0; float total; } r;
struct item { integer x; host float k = 3.0 * s.a; };
struct event { integer x; };
table<item> items(rows = 2);
table<event> events(rows = s.n, capacity = 20);
void init() { items.x = s.seed; }
void main() { r.total += d.b; erase(events) where events.x < 0; }";

const SHOW: &str = "--resume state.npz --steps 1 --print d.b --print r --print items.k";

fn checkpointed(options: &str) -> Folder {
    let folder = Folder::with_program(PROGRAM);
    folder.run_line(&format!("--steps 2 --checkpoint state.npz {options}")).output();
    folder
}

#[test]
fn an_edited_default_is_refused_until_a_setting_settles_it() {
    let folder = checkpointed("");
    folder.write("program.lus", PROGRAM.replace("a = 1.0", "a = 5.0"));
    folder.run_line(SHOW).ends(2, &["has 1.0 for `s.a`", "now 5.0", "--set s.a=1.0", "--set s.a=5.0"]);
    let kept = "2.0\n{\"c\":3.0,\"total\":6.0}\n[3.0,3.0]\n";
    assert_eq!(folder.run_line(&format!("{SHOW} --set s.a=1.0")).output(), kept);
    folder.run_line("--resume state.npz --checkpoint state.npz --steps 0 --set s.a=1.0").output();
    assert_eq!(folder.run_line(SHOW).output(), kept);
    for (old, new, name) in [("2.0 * s.a", "4.0 * s.a", "--set d.b=4.0"), ("3.0 * s.a", "7.0", "--set items.k=7.0")] {
        folder.write("program.lus", PROGRAM.replace(old, new));
        folder.run_line(SHOW).ends(2, &[name]);
    }
}

#[test]
fn derived_settings_follow_unless_they_were_given() {
    let changed = format!("{SHOW} --set s.a=20");
    assert_eq!(checkpointed("").run_line(&changed).output(), "40.0\n{\"c\":41.0,\"total\":44.0}\n[60.0,60.0]\n");
    let given = checkpointed("--set d.b=2 --set items.k=9");
    assert_eq!(given.run_line(&changed).output(), "2.0\n{\"c\":3.0,\"total\":6.0}\n[9.0,9.0]\n");
}

#[test]
fn a_setting_that_cannot_take_effect_is_refused() {
    let folder = checkpointed("--set s.n=5 --set s.seed=8");
    folder.run_line("--resume state.npz --set s.n=5 --set s.seed=8").output();
    folder.run_line("--resume state.npz --set s.n=6").ends(2, &["--set s.n cannot take effect", "6 rows"]);
    folder.run_line("--resume state.npz --set s.seed=9").ends(2, &["--set s.seed cannot take effect", "`init`"]);
    folder.write("events.csv", "x\n1\n2\n");
    folder.run_line("--load events=events.csv --set s.n=4").ends(2, &["--set s.n", "2 rows from events.csv"]);
    folder.run_line("--load events=events.csv --set s.n=2 --set s.a=3").output();
}

#[test]
fn a_changed_setting_lasts_through_later_resumes() {
    let folder = checkpointed("");
    folder.run_line("--resume state.npz --checkpoint state.npz --steps 1 --set s.a=20").output();
    assert_eq!(folder.run_line(SHOW).output(), "40.0\n{\"c\":41.0,\"total\":84.0}\n[60.0,60.0]\n");
    let back = folder.run_line(&format!("{SHOW} --set s.a=1"));
    assert_eq!(back.output(), "2.0\n{\"c\":3.0,\"total\":46.0}\n[3.0,3.0]\n");
}
