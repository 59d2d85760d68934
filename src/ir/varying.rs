//! Finds the values of a pass that may differ from row to row.

use super::{Each, Inst, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The values that depend on a row of the pass or of an `Each` in it, on a variable array, or on one of `others`.
/// Any other value is the same for all the rows that compute it in the same turn of the loops around it.
pub(super) fn varying_values(pass: &Each, others: impl IntoIterator<Item = Value>) -> FxHashSet<Value> {
    let mut pending: Vec<Value> = others.into_iter().chain([pass.row]).collect();
    let mut dependents = FxHashMap::<Value, Vec<Value>>::default();
    let mut depends = |value, on| dependents.entry(on).or_default().push(value);
    let mut visit = |inst: &Inst| match inst {
        Inst::When { .. } => {}
        Inst::Loop(repeat) => {
            for word in &repeat.carried {
                [word.first, word.next].into_iter().for_each(|on| depends(word.current, on));
                [word.current, repeat.again].into_iter().for_each(|on| depends(word.out, on));
            }
        }
        Inst::Each(each) => {
            pending.push(each.row);
            inst.free_values().into_iter().for_each(|on| inst.outs(&mut |out| depends(out, on)));
        }
        Inst::Array { is_variable: true, out, .. } => pending.push(*out),
        _ => inst.uses(&mut |on| inst.outs(&mut |out| depends(out, on))),
    };
    pass.body.iter().for_each(|inst| inst.walk(&mut visit));
    let mut varying = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if varying.insert(value) {
            pending.extend(dependents.get(&value).into_iter().flatten());
        }
    }
    varying
}
