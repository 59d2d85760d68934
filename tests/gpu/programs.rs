//! Whole programs that reach each way of splitting, staging and batching work, against the CPU.

use crate::support::{CRAMPED, PLAIN, WORST};
use lusine_interp::conform::case::Case;
use lusine_interp::{Device, Ended, Engine, Error, Listing, Model, Program, Setup, Simulation};

fn start(text: &str, engine: Engine, until: Option<&str>) -> Result<Simulation, Error> {
    let setup = Setup { engine, until: until.map(str::to_owned), ..Setup::default() };
    Simulation::new(&Program::from_text("test.lus", text)?, &setup)
}

/// Runs steps in one go on each backend, so that the GPU batches them, and compares an expression.
fn assert_agrees(device: &Device, text: &str, until: Option<&str>, expression: &str) {
    let answers = [Engine::Cpu(Default::default()), Engine::Gpu(device.clone())].map(|engine| {
        let mut simulation = start(text, engine, until).unwrap_or_else(|error| panic!("{error}"));
        let ends = [5, 2, 70].map(|steps| simulation.step(steps).unwrap_or_else(|error| panic!("{error}")));
        assert_eq!(ends[0] == Ended::Until, until.is_some());
        (simulation.steps_done(), simulation.read(expression).unwrap().to_json())
    });
    assert!(answers[0] == answers[1], "the backends differ on {expression}");
}

const STENCIL: &str = "
    struct patch { float heat; };
    lattice<patch, 2> plate(size = { 181, 111 }, boundary = periodic);
    struct { float corner; integer steps; } seen;
    void init() { plate.heat = float(row(plate) * 7 % 32); }
    void main() {
      plate.heat = 0.3 * neighbour(plate.heat, 1, 0) + 0.7 * neighbour(plate.heat, -2, 1);
      seen.corner = plate.heat[vector<integer, 2>(0, 0)];
      seen.steps += 1;
    }";

#[test]
fn a_double_buffered_plane_is_in_its_place_however_a_run_ends() {
    for until in [None, Some("seen.steps % 3 == 0"), Some("seen.steps % 2 == 0")] {
        assert_agrees(&PLAIN, STENCIL, until, "plate.heat");
    }
    assert_agrees(&CRAMPED, STENCIL, None, "plate.heat");
}

#[test]
fn a_field_decays_exactly_through_the_subnormals() {
    let text = "
        struct patch { float level; };
        table<patch> field(rows = 140001);
        struct { float total; } seen;
        void init() { field.level = float(row(field) % 1000) * 1e-15; }
        void main() { field.level *= 0.4; seen.total += sum(field.level * 1e15); }";
    assert_agrees(&WORST, text, None, "field.level + seen.total * 1e-40");
}

#[test]
fn procedures_branch_and_loop_around_passes() {
    let text = "
        struct patch { integer n; };
        lattice<patch, 1> line(size = { 5000 }, boundary = wall);
        struct { integer turns; } seen;
        void main() {
          if (lusine.step() % 3 == 0) {
            for (i in 0..2) { for (j in 0..3) { line.n = (neighbour(line.n, 1) + i * j + row(line)) % 1000; } }
          } else if (lusine.step() % 7 == 1) {
            while (max(line.n) > 100) { line.n /= 2; seen.turns += 1; }
          }
        }";
    assert_agrees(&PLAIN, text, None, "line.n + seen.turns");
}

#[test]
fn a_table_with_more_planes_than_bindings_gains_loses_and_sorts_rows() {
    let text = "
        struct item { array<integer, 12> words; float key; };
        table<item> items(rows = 9000, capacity = 12000);
        struct source {};
        table<source> sources(rows = 3);
        item stirred(item old, integer salt) {
          var new = old;
          for (i in 0..12) { new.words[i] = (old.words[(i + 1) % 12] * 31 + salt + i) % 9973; }
          new.key = float(new.words[0]);
          return new;
        }
        void main() {
          items = stirred(items, row(items));
          if (lusine.step() % 25 == 1) {
            erase(items) where row(items) % 17 == 3;
            insert(items, item { key = float(row(sources)) });
            sort(items, items.key);
          }
        }";
    assert_agrees(&CRAMPED, text, None, "items");
}

#[test]
fn a_plane_past_one_default_binding_is_right_at_both_ends() {
    let text = "
        struct patch { integer n; };
        lattice<patch, 1> line(size = { 33554435 }, boundary = periodic);
        void init() { line.n = row(line); }
        void main() { line.n = neighbour(line.n, 2) + 1; }
        // expect: line.n[33554431] => 33554434
        // expect: line.n[33554434] => 2
        // expect: sum(long(line.n)) => 562950070861830";
    Case::split("test.lus", text)[0].check(Engine::Gpu(WORST.clone())).unwrap();
}

#[test]
fn a_million_endless_loops_fault_as_soon_as_one_does() {
    let text = "
        struct item { bits n; };
        table<item> items(rows = 1000000);
        bits spin(bits n) { var x = n; while (x != 1) { x += 2; } return x; } // fault: 1000000
        void main() { items.n = spin(items.n); }";
    Case::split("test.lus", text)[0].check(Engine::Gpu(PLAIN.clone())).unwrap();
}

#[test]
fn rows_share_philox_blocks_even_when_some_are_replayed() {
    let text = "
        struct item { float x; };
        table<item> items(rows = 65539);
        void main() {
          let u = lusine.error.uniform(lusine.error.draw(1, bits(lusine.step()), 2, bits(row(items))));
          items.x += u * (row(items) % 37 == 2 ? 1e-30 : 1.0);
        }";
    for device in [&WORST, &CRAMPED] {
        assert_agrees(device, text, None, "items.x");
    }
}

#[test]
fn the_barrier_holds_where_knowing_the_uniforms_would_fold_most_of_a_shader() {
    let text = "
        struct item { vector<float, 2> at = { 1e30, 3.0 }; };
        table<item> items(rows = 1);
        void main() { items.at.yx += lusine.error.normals(1, bits(row(items))); }";
    assert_agrees(&PLAIN, text, None, "items.at");
}

#[test]
fn a_row_keeps_its_last_turn_while_its_neighbours_go_on() {
    let text = "
        struct item { integer n; integer last; };
        table<item> items(rows = 300);
        integer last_seen(integer turns) {
          var last = 0;
          for (i in 0..turns) { last = items.n[i]; }
          return last;
        }
        void init() { items.n = row(items) + 1; }
        void main() { items.last = last_seen(row(items) % 7); }";
    assert_agrees(&PLAIN, text, None, "items.last");
}

#[test]
fn nested_loops_of_every_length_stay_under_a_cap() {
    for (outer, inner) in [("19000", "1"), ("9000", "3"), ("item * 40", "(i + item) % 8 / 7 * 40")] {
        let text = "
            struct item { bits n; };
            table<item> items(rows = 17);
            bits stirred(bits n, integer item) {
              var x = n;
              for (i in 0..(OUTER)) { for (j in 0..(INNER)) { x = bits(long(x + 77) * 1000003 / long(j + 3)); } }
              return x;
            }
            void init() { items.n = stirred(items.n, row(items)); }
            void main() {}";
        start(
            &text.replace("OUTER", outer).replace("INNER", inner),
            Engine::Both(Default::default(), PLAIN.clone()),
            None,
        )
        .unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn a_gather_past_all_the_bindings_is_refused() {
    let text = "
        struct item { integer n; };
        table<item> items(rows = 100000);
        void main() { items.n = items.n[items.n]; }";
    let error = start(text, Engine::Gpu(CRAMPED.clone()), None).err().expect("an error");
    assert!(error.to_string().contains("more than this adapter can bind"), "{error}");
}

/// The shaders of a step, apart from replays.
fn step_shaders(text: &str) -> usize {
    let model = Model::load(&Program::from_text("test.lus", text).unwrap(), &Setup::default()).unwrap();
    let listing = model.emit(Listing::Wgsl).unwrap();
    let (_, step) = listing.split_once("// main\n").unwrap();
    step.matches("@compute").count() - step.matches(", a replay ----").count()
}

#[test]
fn single_code_before_a_pass_joins_that_after_it_unless_they_interfere() {
    let shaders = |before: &str| {
        let text = format!(
            "
            struct item {{ integer n = 1; }};
            table<item> items(rows = 5000);
            struct {{ integer rise = 1; integer steps; integer total; }} seen;
            void main() {{ {before} items.n = (items.n + seen.rise) % 9; seen.total = sum(items.n); }}"
        );
        assert_agrees(&PLAIN, &text, None, "items.n + seen.steps + seen.total");
        step_shaders(&text)
    };
    assert_eq!(shaders("seen.steps += 1;"), 2);
    assert_eq!(shaders("seen.rise += 1;"), 3);
    assert_eq!(shaders("seen.steps += items.n[7];"), 3);
    assert_eq!(shaders("items.n[7] = 3;"), 3);
    assert_eq!(step_shaders(include_str!("../../programs/uniform.lus")), 5);
}

#[test]
fn a_small_program_is_one_shader() {
    let text = "
        struct lane { float u; };
        table<lane> lanes(rows = 16);
        struct bin { integer held; };
        table<bin> bins(rows = 20);
        struct { float mean; } seen;
        integer below(table<float> u, float bound) { return count(u) where u < bound; }
        void main() {
          lanes.u = lusine.error.uniform(lusine.error.draw(1, bits(lusine.step()), 2, bits(row(lanes))));
          bins.held += below(lanes.u, float(row(bins)) / 20.0);
          seen.mean = mean(lanes.u);
        }";
    assert_eq!(step_shaders(text), 1);
    assert_agrees(&PLAIN, text, None, "float(bins.held) + seen.mean");
}
