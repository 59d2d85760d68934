//! Runs that share a pass go their own ways, and each still has the bits of that run made alone.

use crate::support::binary::Folder;
use lusine_interp::sweep::{Plan, Results, Sweep, Vary};
use lusine_interp::{CpuOptions, Device, Engine, GpuOptions, Jit, Program, Setup};

const EPIDEMIC: &str = r#"
host struct { float r0 = 2.0; integer people = 200; } p;
struct { integer well = p.people - 3; integer ill = 3; } out;
void main()
{
  let infected = random.binomial("in", out.well, 1.0 - exp(-0.3 * p.r0 * float(out.ill) / float(p.people)));
  out.ill += infected - random.binomial("out", out.ill, 0.3);
  out.well -= infected;
}"#;

/// Rows come, go, move and scatter. Some runs overfill the table, and some index past its end.
const HERD: &str = r#"
host struct { integer births = 2; } p;
struct animal { float mass; integer pen; };
table<animal> herd(rows = 3, capacity = 7);
struct place { float food = 1.0; integer visits; long debt; integer record; host float bonus = float(p.births); };
table<place> pens(rows = 3);
struct cost { float price; };
table<cost> costs = { cost(1.5), cost(0.25), cost(4.0) };
struct { float total; integer heaviest; float first; integer turns; } r;
void init() { herd.mass = random.uniform("start"); }
void main()
{
  herd.pen = random.below("pen", 3);
  herd.mass += pens.bonus[herd.pen] * costs.price[herd.pen] * random.uniform("eat");
  pens.food[herd.pen] -= herd.mass;
  pens.visits[herd.pen] += 1;
  pens.debt[herd.pen] -= long(herd.pen) * 3000000000;
  pens.record[herd.pen] max= integer(herd.mass);
  erase(herd) where random.chance("die", 0.3);
  for (birth in 0..p.births) { if (random.chance("birth", 0.5)) insert(herd, animal { mass = 0.125 }); }
  sort(herd, -herd.mass);
  herd.mass += prefix(herd.mass) / 64.0 + float(prefix(herd.pen));
  r.total = sum(herd.mass) where herd.pen != 1;
  r.heaviest = argmax(herd.mass);
  if (lusine.step() == 5) r.first = herd.mass[0];
}"#;

/// Compares a sweep on each engine with its runs made alone. Gives the results, and how many runs lanes made.
fn compare(text: &str, setup: &Setup, plan: &Plan, on_gpu: bool) -> (Results, u64) {
    let program = Program::from_text("lanes.lus", text).unwrap();
    let sweep = |engine| Sweep::new(&program, &Setup { engine, ..setup.clone() }, plan).unwrap();
    let cpu = |threads, jit| Engine::Cpu(CpuOptions { threads: Some(threads), jit, ..CpuOptions::default() });
    let single = sweep(cpu(1, Jit::Auto));
    let alone = Results::join((0..single.runs()).map(|run| single.run(run..run + 1, |_| {}).unwrap())).unwrap();
    assert_eq!(single.runs_in_lanes(), 0);
    let gpu = on_gpu.then(|| Engine::Gpu(Device::open(&GpuOptions::default()).unwrap()));
    let counts = [cpu(1, Jit::On), cpu(2, Jit::Off)].into_iter().chain(gpu).map(|engine| {
        let sweep = sweep(engine);
        assert_eq!(sweep.run(0..sweep.runs(), |_| {}).unwrap(), alone);
        sweep.runs_in_lanes()
    });
    let count = counts.min().unwrap();
    (alone, count)
}

fn texts<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(str::to_owned).into()
}

#[test]
fn lanes_have_their_own_settings_and_end_at_their_own_steps() {
    let vary = vec![Vary::Text("p.r0=0.5:3:0.1".to_owned()), Vary::Text("p.people=50,5000".to_owned())];
    let record = texts(["out", "lusine.step() * 2", "7"]);
    let setup = Setup { until: Some("out.ill == 0".to_owned()), ..Setup::default() };
    for (steps, every) in [(None, None), (Some(41), Some(4))] {
        let plan = Plan {
            seeds: Some((0..3).into()),
            vary: vary.clone(),
            steps,
            every,
            record: record.clone(),
            to_step: None,
        };
        let (results, in_lanes) = compare(EPIDEMIC, &setup, &plan, every.is_some());
        let steps = results.table().column::<i32>("step").unwrap();
        assert!(steps.iter().any(|step| *step < 5) && steps.iter().any(|step| *step >= 40));
        assert_eq!(in_lanes, 26 * 2 * 3);
    }
}

#[test]
fn lanes_have_their_own_tables_and_faults() {
    let record = texts(["herd", "r", "sum(pens.food)", "pens.debt[2]", "pens.visits[0]", "pens.record[1]"]);
    let vary = vec![Vary::Text("p.births=1,3".to_owned())];
    let plan = Plan { seeds: Some((0..40).into()), vary, steps: Some(8), every: Some(2), record, to_step: None };
    let (results, in_lanes) = compare(HERD, &Setup::default(), &plan, false);
    for cause in ["is full", "index"] {
        assert!(results.faults().iter().any(|fault| fault.message.contains(cause)), "no fault of {cause}");
    }
    assert!(in_lanes > 20);
    assert_eq!(in_lanes + results.faults().len() as u64, 80);
}

#[test]
fn lanes_resume_and_take_turns_with_runs_that_are_too_large() {
    let text = "host struct { integer n = 2; } p; struct walker { float x; }; table<walker> walkers(rows = p.n);
        struct { float reach; } r; void main() { walkers.x += random.normal(\"step\"); r.reach = max(walkers.x); }";
    let vary = vec![Vary::Text("p.n=2,500,30".to_owned())];
    let plan = Plan { seeds: Some((0..40).into()), vary, steps: Some(3), ..Plan::default() };
    assert_eq!(compare(text, &Setup::default(), &plan, false).1, 80);

    let folder = Folder::with_program(text);
    folder.run_line("--steps 5 --checkpoint start.npz").output();
    let setup = Setup { resume: Some(folder.path("start.npz")), ..Setup::default() };
    let plan = Plan { seeds: Some((0..64).into()), steps: Some(4), every: Some(3), ..Plan::default() };
    let (results, in_lanes) = compare(text, &setup, &plan, false);
    assert_eq!((results.table().column::<i32>("step").unwrap(), in_lanes), ([6, 9].repeat(64), 64));
}
