//! The seed, and what the command's tools make of `random`.

use crate::support::binary::Folder;

const WALK: &str = r#"host struct { integer gone = -1; bool extra; } s;
struct item { integer id; float x; integer n; };
table<item> t(rows = 9);
float twice(float x) { var y = x; for (i in 0..2) { y = random.gamma("size", 2.0) + x; } return y; }
void init() { t.id = row(t); erase(t) where t.id == s.gone; }
void main()
{
  if (s.extra) { t.n = random.below("extra", 5); }
  t.n = random.poisson("cases", 30.0, who = t.id);
  t.x = twice(t.x);
}"#;

fn printed(folder: &Folder, options: &str) -> String {
    folder.run_line(&format!("{options} --print t.x --print lusine.seed()")).output().to_owned()
}

#[test]
fn the_seed_is_0_by_default_and_all_its_bits_count() {
    let folder = Folder::with_program(WALK);
    assert_eq!(printed(&folder, "--steps 2"), printed(&folder, "--steps 2 --seed 0"));
    let draws = |seed: u64| printed(&folder, &format!("--steps 2 --seed {seed}")).lines().next().unwrap().to_owned();
    assert!(draws(0) != draws(1) && draws(0) != draws(1 << 62));
    for seed in ["-1", "9223372036854775808", "1.5"] {
        folder.run_line(&format!("--seed {seed}")).ends(2, &["from 0 to 9223372036854775807"]);
    }
    let unused = Folder::with_program(r#"float f() { return random.normal("a"); } float x; void main() { x += 1.0; }"#);
    unused.run_line("--seed 0").ends(2, &["--seed would change nothing"]);
}

#[test]
fn scenarios_share_their_draws() {
    let folder = Folder::with_program(WALK);
    let cases = |options: &str| folder.run_line(&format!("{options} --print t.n[count(t)-1]")).output().to_owned();
    assert_eq!(cases("--set s.gone=2 --set s.extra=true"), cases("--set s.gone=-1"));
}

#[test]
fn a_checkpoint_keeps_the_seed_and_another_makes_a_branch() {
    let folder = Folder::with_program(WALK);
    folder.run_line("--seed 9007199254740993 --steps 3 --checkpoint run.npz").output();
    let whole = printed(&folder, "--seed 9007199254740993 --steps 5");
    assert_eq!(printed(&folder, "--resume run.npz --steps 2"), whole);
    let branch = folder.run_line("--resume run.npz --steps 2 --seed 4 --print t.x");
    assert!(!whole.starts_with(&branch.ends(0, &["goes on with --seed 4"]).stdout));
    folder.run_line("--resume-if-exists run.npz --to-step 5 --seed 4").ends(2, &["--seed 9007199254740993, not 4"]);
}

#[test]
fn a_trace_a_report_and_a_page_keep_the_seed() {
    let folder = Folder::with_program(WALK);
    folder.run_line("--seed 4294967298 --steps 3 --trace a.trace --report a.html").output();
    assert!(folder.read_text("a.trace").contains("\n0 0000000100000002 "));
    folder.run_line("--verify a.trace").ends(0, &["takes --seed 4294967298", "steps 0 to 3 match"]);
    folder.run_line("--verify a.trace --seed 7").ends(3, &["the trace has --seed 4294967298, and this run has 7"]);
    assert!(folder.read_text("a.html").contains(r#"["seed","4294967298"]"#));
    folder.run(&["page", "program.lus", "--seed", "4294967298", "-o", "b.html"]).ends(0, &[]);
    assert!(folder.read_text("b.html").contains(r#""--seed","4294967298""#));
}

#[test]
fn explain_shows_each_draw_with_the_value_that_it_had_and_nothing_inside_it() {
    let folder = Folder::with_program(WALK);
    folder.write("input", "step 2\nexplain t.x[4]\nexplain t.n[3]\n");
    let mut command = folder.command(&["debug", "program.lus", "--seed", "5"]);
    let output = command.stdin(std::fs::File::open(folder.path("input")).unwrap()).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let value =
        |place: &str| folder.run_line(&format!("--seed 5 --steps 2 --print {place}")).output().trim().to_owned();
    for part in [
        format!("twice(t.x) = {}\n", value("t.x[4]")),
        format!("who = t.id) = {}\n", value("t.n[3]")),
        "draw 0 of statement 0 of stream \"size\", for row 4, in turn 1, with seed 5".to_owned(),
        "stream \"cases\", for who = 3, with seed 5".to_owned(),
    ] {
        assert!(text.contains(&part), "{part} is not in\n{text}");
    }
    assert!(!text.contains("stdlib") && text.lines().count() < 40, "{text}");
}

#[test]
fn a_trap_sees_only_a_samplers_result() {
    let program = r#"table<float> t(rows = 5000); void main() { t = float(random.poisson("a", 10.0 * random.gamma("a", 1.0))); }"#;
    for trap in ["nan", "inf"] {
        Folder::with_program(program).run_line(&format!("--steps 2 --trap {trap} --print 1")).output();
    }
    let overflows = Folder::with_program(r#"float x; void main() { x = random.lognormal("a", 100.0); }"#);
    overflows.run_line("--trap inf").ends(1, &["program.lus:1:28", "makes inf from 100.0 and 1.0"]);
}

#[test]
fn every_bad_parameter_is_a_fault() {
    let nan = "(x - x) / (x - x)";
    let mut calls = vec!["below(N, integer(x) - 1)".to_owned(), "binomial(N, -integer(x), 0.5)".to_owned()];
    let odd = ["chance(N, x + x)", "binomial(N, 3, x + x)", "geometric(N, x - x)", "geometric(N, x * 1e-20)"];
    let more = ["uniform(N, x, 0.0)", "poisson(N, x * 3e9)", "gamma(N, x - x)", "normal(N, x / 0.0)"];
    let weights = [
        "categorical(N, { x - x, 0.0 })",
        "pick(N, t * 0.0)",
        "pick(N, t / 0.0)",
        "negative_binomial(N, 5, x * 1e-20)",
    ];
    calls.extend([odd, more, weights].concat().into_iter().map(str::to_owned));
    let signed = "uniform(N, 0.0, P); normal(N, 0.0, P); lognormal(N, 0.0, P); exponential(N, P); gamma(N, P); \
        gamma(N, 2.0, P); weibull(N, P); weibull(N, 2.0, P); beta(N, P, 2.0); beta(N, 2.0, P); student_t(N, P); \
        chance(N, P); poisson(N, P); binomial(N, 100, P); geometric(N, P); negative_binomial(N, P, 0.5); \
        negative_binomial(N, 2, P); categorical(N, { 2.0, P }); multinomial(N, 5, { P, 2.0 }); pick(N, t * P)";
    calls.extend(signed.split("; ").flat_map(|call| ["-x", nan].map(|bad| call.replace('P', bad))));
    calls.push(format!("normal(N, {nan})"));
    for call in calls {
        let call = call.replace('N', "\"a\"");
        let text = format!("float x = 1.0; table<float> t = {{ 1.0 }};\nvoid main() {{ let y = random.{call}; }}");
        Folder::with_program(&text).run_line("--steps 1").ends(1, &["program.lus:2:23: error: "]);
    }
}
