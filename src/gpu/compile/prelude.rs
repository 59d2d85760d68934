//! Saves the dispatch of the single code before a pass, by letting it join the single code after.
//!
//! Often a pass needs no more from that code than a setting or a row count, which each of its threads
//! can work out for itself.

use super::Cost;
use super::bind::Bindings;
use super::expander::Expander;
use super::schedule::{Pass, Serial};
use crate::ir::{Block, Effect, Inst, Value};
use rustc_hash::FxHashSet;

/// The most work that a prelude may add to each thread. A load of a value that the pass uses is free, since it
/// replaces a load from the work buffer.
const SPARE_WORK: u64 = 32;

/// Whether a pass can run ahead of a serial task. If so, gives it the prelude that it needs.
pub fn overtake(pass: &mut Pass, serial: &Serial, expander: &Expander) -> bool {
    if serial.collects || serial.body.is_empty() {
        return false;
    }
    // A pass with a loop stays after any check. With a value that the check rejects, the loop might never end.
    let loops = pass
        .each
        .body
        .iter()
        .any(|inst| inst.any(&|inst| matches!(inst, Inst::Loop(repeat) if repeat.turns.is_none())));
    let guards = |inst: &Inst| matches!(inst, Inst::Stop { .. }) || (loops && matches!(inst, Inst::Check { .. }));
    if serial.body.iter().any(|inst| inst.any(&guards)) {
        return false;
    }
    let Some(prelude) = slice(&serial.body, Inst::from(pass.each.clone()).free_values(), expander) else {
        return false;
    };
    pass.prelude = prelude;
    let mut views = pass.views(&expander.buffers);
    let binds = Bindings::fit_directly(&views, &expander.buffers, expander.target);
    pass.each.effects.iter().flat_map(Effect::planes).for_each(|&plane| views.add(plane, true, true));
    let ahead = binds && !views.conflict(&serial.views);
    if !ahead {
        pass.prelude.clear();
    }
    ahead
}

/// The instructions of a block that some values rest on, if they are few and have no effect.
fn slice(block: &[Inst], values: Vec<Value>, expander: &Expander) -> Option<Block> {
    let wanted: FxHashSet<Value> = values.into_iter().collect();
    let (mut needed, mut slice, mut allowed) = (wanted.clone(), Block::new(), SPARE_WORK);
    for inst in block.iter().rev() {
        let mut is_needed = false;
        inst.outs(&mut |value| is_needed |= needed.contains(&value));
        if !is_needed {
            continue;
        }
        match inst {
            Inst::Load { out, .. } if wanted.contains(out) => allowed += Cost::of(inst, expander.target).work,
            Inst::Load { .. } | Inst::Apply { .. } => {}
            _ => return None,
        }
        inst.uses(&mut |value| _ = needed.insert(value));
        slice.push(inst.clone());
    }
    slice.reverse();
    (Cost::of_block(&slice, expander.target).work <= allowed).then_some(slice)
}
