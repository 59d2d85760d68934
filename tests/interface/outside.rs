//! Runs the one known Lusine program from elsewhere, which is not part of this project.
//!
//! `LUSINE_OUTSIDE` names the folder that holds `uniform.lus` and `uniform.expected.json`.

use crate::support::binary::Folder;
use serde_json::Value;

const CHECKS: &str = "checks.host && checks.range && checks.flat && checks.mean && checks.variance";

fn outside(name: &str) -> String {
    format!("{}/{name}", std::env::var("LUSINE_OUTSIDE").expect("LUSINE_OUTSIDE should name a folder"))
}

/// Each number as a binary32, with its name if it has one.
fn floats(json: &Value) -> Vec<(Option<&String>, u32)> {
    let bits = |number: &Value| (number.as_f64().unwrap() as f32).to_bits();
    match json {
        Value::Object(fields) => fields.iter().map(|(name, number)| (Some(name), bits(number))).collect(),
        _ => json.as_array().unwrap().iter().map(|number| (None, bits(number))).collect(),
    }
}

#[test]
#[ignore = "needs LUSINE_OUTSIDE"]
fn uniform_matches_an_independent_model() {
    let expected: Value = serde_json::from_slice(&std::fs::read(outside("uniform.expected.json")).unwrap()).unwrap();
    for backend in ["cpu", "gpu"] {
        for (steps, name) in ["1", "16", "400"].into_iter().flat_map(|steps| [(steps, "spread"), (steps, "bins.held")])
        {
            let run =
                Folder::new().run(&[&outside("uniform.lus"), "--backend", backend, "--steps", steps, "--print", name]);
            let actual = serde_json::from_str(run.output()).unwrap();
            assert_eq!(floats(&actual), floats(&expected[steps][name]), "{name} after {steps} steps on the {backend}");
        }
    }
}

#[test]
#[ignore = "needs LUSINE_OUTSIDE"]
fn uniform_keeps_its_checks_for_ten_thousand_steps() {
    for backend in ["cpu", "gpu", "both"] {
        let run =
            Folder::new().run(&[&outside("uniform.lus"), "--backend", backend, "--steps", "10000", "--assert", CHECKS]);
        assert_eq!(run.output().matches("✓ true").count(), 5);
    }
}
