//! Each distribution of `random` against its exact probabilities. The seed is fixed, so no test fails by chance.
//!
//! `FIT_STEPS=100` takes a hundred times as many draws.

use crate::exact::{self, Counts};
use lusine_interp::philox::philox4x32;
use lusine_interp::{Program, Setup, Simulation};

const ROWS: usize = 1 << 19;

/// A program in which each step gives every row of `t.x` a draw.
fn sampler(draw: &str, rows: usize, declarations: &str) -> Simulation {
    let text = format!(
        "struct item {{ double x; integer who; }}; table<item> t(rows = {rows}); {declarations}
        void main() {{ t.x = double({draw}); }}"
    );
    Simulation::new(&Program::from_text("fit.lus", &text).unwrap(), &Setup::default()).unwrap()
}

fn next_draws(simulation: &mut Simulation) -> Vec<f64> {
    simulation.step(1).unwrap();
    simulation.read_column("t.x").unwrap()
}

fn fits(draw: &str, cumulative: impl Fn(f64) -> f64) {
    fits_in("", draw, cumulative);
}

/// Pearson's test. A first sample chooses the cells, which halve in size towards each tail. Later ones fill them.
fn fits_in(declarations: &str, draw: &str, cumulative: impl Fn(f64) -> f64) {
    let mut simulation = sampler(draw, ROWS, declarations);
    let mut pilot = next_draws(&mut simulation)[..ROWS / 8].to_vec();
    pilot.sort_by(f64::total_cmp);
    let tail = (0..10).map(|power| (1 << power) - 1);
    let ranks = tail.clone().chain((1..64).map(|part| part * pilot.len() / 64));
    let mut edges: Vec<_> =
        ranks.chain(tail.rev().map(|rank| pilot.len() - 1 - rank)).map(|rank| pilot[rank]).collect();
    edges.dedup();

    let steps = std::env::var("FIT_STEPS").map_or(2, |steps| 2 * steps.parse::<usize>().unwrap());
    let mut counts = vec![0.0; edges.len() + 1];
    for x in (0..steps).flat_map(|_| next_draws(&mut simulation)) {
        assert!(!x.is_nan(), "{draw} gives NaN");
        counts[edges.partition_point(|edge| *edge < x)] += 1.0;
    }
    let limits: Vec<_> = [0.0].into_iter().chain(edges.into_iter().map(cumulative)).chain([1.0]).collect();
    let (mut statistic, mut cells) = (0.0, 0.0);
    for (found, [low, high]) in counts.into_iter().zip(limits.array_windows()) {
        let expected = (high - low).max(0.0) * (steps * ROWS) as f64;
        if expected < 10.0 {
            assert!(found <= expected + 7.0 * expected.sqrt(), "{draw} has {found} where {expected} are due");
        } else {
            (statistic, cells) = (statistic + (found - expected).powi(2) / expected, cells + 1.0);
        }
    }
    let is_usual = cells < 2.0 || exact::gamma((cells - 1.0) / 2.0)(statistic.min(1000.0) / 2.0) < 1.0 - 1e-4;
    assert!(is_usual, "{draw} has a chi-square of {statistic} over {cells} cells");
}

/// A `float` stands for everything that rounds to it.
fn rounded(cumulative: impl Fn(f64) -> f64) -> impl Fn(f64) -> f64 {
    move |x| cumulative(x.midpoint((x as f32).next_up().into()))
}

fn evenly(outcomes: f64) -> impl Fn(f64) -> f64 {
    move |x| (x + 1.0) / outcomes
}

#[test]
fn uniform_normal_and_their_kin() {
    fits(r#"random.uniform("a")"#, rounded(|x| x));
    fits(r#"random.uniform("a", double(-3.0), 5.0)"#, |x| (x + 3.0) / 8.0);
    fits(r#"random.uniform("a", 1048576.0, 1048577.0) * 8.0 - 8388608.0"#, evenly(8.0));
    fits(r#"random.normal("a", 3.0, 2.0)"#, rounded(|x| exact::normal((x - 3.0) / 2.0)));
    fits(r#"random.normal("a", double(0.0))"#, exact::normal);
    fits(r#"random.lognormal("a", 1.0, 3.0)"#, rounded(|x| exact::normal((x.ln() - 1.0) / 3.0)));
    fits(r#"random.exponential("a", 4.0)"#, rounded(|x| exact::exponential(x / 4.0)));
    fits(r#"random.exponential("a", double(1.0))"#, exact::exponential);
    for shape in [0.25, 1.5, 200.0] {
        fits(&format!(r#"random.weibull("a", {shape}, 2.0)"#), rounded(|x| exact::exponential((x / 2.0).powf(shape))));
    }
}

#[test]
fn gamma_beta_and_student_t() {
    for shape in [1e-3f32, 0.1, 0.999, 1.0, 2.5, 40.0, 1e4, 1e6] {
        fits(&format!(r#"random.gamma("a", {shape:e})"#), rounded(exact::gamma(shape.into())));
    }
    for shape in [0.05, 3.0, 1e6] {
        fits(&format!(r#"random.gamma("a", double({shape:e}), 2.0)"#), |x| exact::gamma(shape)(x / 2.0));
    }
    for (a, b) in [(1e-3f32, 2e-3f32), (0.5, 0.5), (0.02, 3.0), (2.0, 5.0), (1e4, 0.5), (1e6, 3e5)] {
        fits(&format!(r#"random.beta("a", {a:e}, {b:e})"#), rounded(exact::beta(a.into(), b.into())));
    }
    fits(r#"random.beta("a", double(0.5), 4.0)"#, exact::beta(0.5, 4.0));
    for df in [0.25, 1.0, 5.0, 1e4] {
        fits(&format!(r#"random.student_t("a", {df:e})"#), rounded(exact::student_t(df)));
    }
}

#[test]
fn poisson() {
    for mean in [1e-9f32, 1e-4, 0.3, 4.0, 9.999, 10.0, 17.3, 150.5, 1e4, 2e6, 1e7, 1e9] {
        fits(&format!(r#"random.poisson("a", {mean:e})"#), Counts::poisson(mean.into()).cumulative());
    }
    fits(r#"random.poisson("a", double(2000000063.5))"#, Counts::poisson(2000000063.5).cumulative());
    fits(r#"random.poisson("a", 1e9) % 256"#, evenly(256.0));
}

#[test]
fn binomial() {
    let most = i32::MAX;
    let small = [(1, 0.3f32), (5, 0.5), (19, 0.5), (20, 0.5), (21, 0.52), (40, 0.26), (100, 0.099), (1000, 0.9)];
    let large = [(100_000_000, 0.3), (most, 1e-12), (most, 4e-9), (most, 1e-8), (most, 0.5), (most, 1.0 - 1e-7)];
    for (n, p) in small.into_iter().chain(large) {
        fits(&format!(r#"random.binomial("a", {n}, {p:e})"#), Counts::binomial(n.into(), p.into()).cumulative());
    }
    fits(
        r#"random.binomial("a", 2147483647, double(0.9999999))"#,
        Counts::binomial(most.into(), 0.9999999).cumulative(),
    );
    fits(r#"random.binomial("a", 2147483647, 0.75) % 256"#, evenly(256.0));
}

#[test]
fn geometric_and_negative_binomial() {
    for p in [0.99999f32, 0.5, 0.002, 0.0009, 2e-8] {
        let cumulative = |k: f64| -(k * f64::from(-p).ln_1p()).exp_m1();
        fits(&format!(r#"random.geometric("a", {p:e})"#), cumulative);
    }
    fits(r#"random.geometric("a", 2e-8) % 16"#, evenly(16.0));
    for (n, p) in [(1.0f32, 0.5f32), (0.16, 0.06), (5.0, 0.001), (1e6, 0.999), (1e7, 0.02)] {
        let exact = Counts::negative_binomial(n.into(), p.into());
        fits(&format!(r#"random.negative_binomial("a", {n}, {p})"#), exact.cumulative());
    }
}

#[test]
fn choices() {
    for p in [1e-4f32, 0.3, 0.9999] {
        fits(&format!(r#"random.chance("a", {p:e})"#), Counts::binomial(1.0, p.into()).cumulative());
    }
    fits(r#"random.below("a", 7)"#, evenly(7.0));
    // Without rejection, two results in every three would be half as likely again as the third.
    fits(r#"random.below("a", 1610612736) % 3"#, evenly(3.0));
    fits(r#"random.below("a", 2147483647)"#, evenly(2147483647.0));
    let weights = [0.0, 3.0, 0.0, 1e-3, 5.0, 0.0];
    let list = "{ 0.0, 3.0, 0.0, 1e-3, 5.0, 0.0 }";
    fits(&format!(r#"random.categorical("a", {list})"#), Counts::weighted(&weights).cumulative());
    fits_in(&format!("table<float> w = {list};"), r#"random.pick("a", w)"#, Counts::weighted(&weights).cumulative());
    let many: Vec<_> = (0..1001).map(|row| f64::from(row % 7 * row)).collect();
    let pick = r#"random.pick("a", row(w) % 7 * row(w))"#;
    fits_in("table<bool> w(rows = 1001);", pick, Counts::weighted(&many).cumulative());
}

#[test]
fn any_group_of_a_multinomials_counts_is_binomial() {
    let total = "integer total(vector<integer, 4> counts, vector<integer, 4> chosen) { return dot(counts, chosen); }";
    for n in [12, 2_000_000_000] {
        for (chosen, p) in [("1, 0, 0, 0", 0.125), ("0, 0, 0, 1", 0.625), ("1, 0, 0, 1", 0.75)] {
            let draw = format!(r#"total(random.multinomial("a", {n}, vector<float, 4>(1, 2, 0, 5)), {{ {chosen} }})"#);
            fits_in(total, &draw, Counts::binomial(n.into(), p).cumulative());
        }
    }
}

#[test]
fn every_evaluation_is_independent() {
    let functions = r#"table<float> four(rows = 4);
        float z() { return random.normal("a"); }
        float turns() { var total = 0.0; for (i in 0..2) { for (j in 0..2) { total += z(); } } return total; }"#;
    let four = r#"random.normal("a") + random.normal("b") + z() + z()"#;
    let components = r#"dot(random.normal("a", vector<float, 4>(0.0)), vector<float, 4>(1.0))"#;
    let rows = "(z() + 0.0 * float(row(t)))[row(t) ^ 1] + 3.0 * z() * sqrt(1.0 / 3.0)";
    for draw in [four, components, rows, "turns()", "sum(four + z())"] {
        fits_in(functions, draw, rounded(|x| exact::normal(x / 2.0)));
    }
}

#[test]
fn a_shuffle_gives_every_order_equally_often() {
    let text = r#"table<integer> t(rows = 4); table<integer> seen(rows = 256);
        void main() { t = row(t); shuffle(t, "order"); seen[sum(t << 2 * row(t))] += 1; }"#;
    let mut simulation = Simulation::new(&Program::from_text("fit.lus", text).unwrap(), &Setup::default()).unwrap();
    simulation.step(24_000).unwrap();
    let seen: Vec<_> = simulation.read_column::<i32>("seen").unwrap().into_iter().filter(|count| *count > 0).collect();
    let statistic: f64 = seen.iter().map(|count| f64::from(count - 1000).powi(2) / 1000.0).sum();
    assert!(seen.len() == 24 && statistic < 55.0, "{seen:?}");
}

/// No sample that a test can afford reaches these tails. So this finds, by the documented layout, the `who`s among
/// 2^26 whose words are the most extreme. Each result must have just that much probability beyond it.
#[test]
fn far_tails_are_inverted_exactly() {
    let [low, high, ..] = philox4x32([0xe40c_292c, 1, 0, 0], [0, 0]);
    let (mut whos, mut tails) = (Vec::new(), Vec::new());
    for block in 0..1 << 24 {
        for (who, word) in (4 * block..).zip(philox4x32([block, 0, 0, 0], [low, high])) {
            if word.min(!word) < 1 << 10 {
                let rest = (f64::from(philox4x32([who, 1, 0, 0], [low, high])[0]) + 0.5) / 2f64.powi(32);
                whos.push(who as i32);
                tails.push((word > !word, (f64::from(word.min(!word)) + rest) / 2f64.powi(32)));
            }
        }
    }
    assert!([true, false].iter().all(|side| tails.iter().any(|(is_upper, tail)| is_upper == side && *tail < 5e-8)));
    let results = |distribution: &str, parameters: &str| {
        let mut simulation =
            sampler(&format!(r#"random.{distribution}("a", {parameters}, who = t.who)"#), whos.len(), "");
        simulation.write_column("t.who", &whos).unwrap();
        next_draws(&mut simulation).into_iter().zip(tails.clone())
    };
    let assert_near = |found: f64, tail: f64| assert!((found / tail - 1.0).abs() < 2e-5, "{found} is not {tail}");
    for (x, (is_upper, tail)) in results("uniform", "0.0") {
        assert_near(x, if is_upper { 1.0 - tail } else { tail });
    }
    for (x, (is_upper, tail)) in results("normal", "0.0") {
        assert_near(exact::normal(if is_upper { -x } else { x }), tail);
    }
    for (x, (is_upper, tail)) in results("exponential", "1.0") {
        assert_near(if is_upper { (-x).exp() } else { exact::exponential(x) }, tail);
    }
    for (distribution, parameters, exact) in [
        ("poisson", "1e-7", Counts::poisson(1e-7)),
        ("poisson", "0.01", Counts::poisson(0.01)),
        ("poisson", "9.5", Counts::poisson(9.5)),
        ("binomial", "19, 0.5", Counts::binomial(19.0, 0.5)),
        ("binomial", "100000, 1e-12", Counts::binomial(1e5, 1e-12)),
    ] {
        for (k, (is_upper, tail)) in results(distribution, parameters) {
            let above = if is_upper { tail } else { 1.0 - tail };
            let is_right = exact.above(k) <= above * 1.0001 && above <= exact.above(k - 1.0) * 1.0001;
            assert!(is_right, "{distribution}({parameters}) gives {k} for {above}");
        }
    }
}

/// A birth and death process from 100, with rates of 0.1 and 0.11, both an event at a time and by Kendall's exact leaps.
#[test]
fn births_and_deaths_have_their_analytic_means_and_deviations() {
    let (birth, death, runs) = (0.1f64, 0.11, 10_000.0f64);
    let growth = (birth - death).exp();
    let dying = (growth - 1.0) / (birth * growth - death);
    let text = format!(
        r#"struct run {{ integer events = 100; integer leaps = 100; }}; table<run> t(rows = {runs});
        integer by_events(integer start) {{
          var n = start; var time = 0.0;
          while (n > 0) {{
            time += random.exponential("wait", 1.0 / (0.21 * float(n)));
            if (time > 1.0) break;
            n += random.chance("birth", 0.1 / 0.21) ? 1 : -1;
          }}
          return n;
        }}
        void main() {{
          t.events = by_events(t.events);
          t.leaps = random.binomial("lines", t.leaps, {});
          t.leaps += random.negative_binomial("offspring", t.leaps, {}) where t.leaps > 0;
        }}"#,
        1.0 - death * dying,
        1.0 - birth * dying
    );
    let mut simulation = Simulation::new(&Program::from_text("fit.lus", &text).unwrap(), &Setup::default()).unwrap();
    for time in 1..=50 {
        simulation.step(1).unwrap();
        let mean = 100.0 * growth.powi(time);
        let variance = mean * (birth + death) / (birth - death) * (growth.powi(time) - 1.0);
        for column in ["t.events", "t.leaps"] {
            let sizes = simulation.read_column::<i32>(column).unwrap();
            let moment = |power| sizes.iter().map(|size| (f64::from(*size) - mean).powi(power)).sum::<f64>() / runs;
            let errors = [moment(1) / variance.sqrt(), (moment(2) - variance) / (moment(4) - variance.powi(2)).sqrt()];
            assert!(errors.iter().all(|error| error.abs() * runs.sqrt() < 4.0), "{column} at {time}: {errors:?}");
        }
    }
}
