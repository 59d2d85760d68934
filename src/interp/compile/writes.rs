//! Spares a pass from copying the values that it writes, without losing old words that are still to be read.

use super::{Compiler, neighbour};
use crate::interp::code::{Apply, Node, Write};
use crate::interp::walk::has_shortcuts;
use crate::ir::{Inst, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Whose old words a value's column may be.
#[derive(PartialEq, Eq, Hash)]
enum Home {
    Own,
    Plane(usize),
    Unknown,
}

impl Compiler<'_> {
    /// The operation that gives a written value, if it can wait until the write.
    pub(super) fn last_operation(&mut self, value: Value) -> Option<Apply> {
        let Some(Inst::Apply { op, arguments, outs }) = self.facts.definition(value) else { return None };
        if outs.len() != 1 || !self.facts.is_read_once(value) || !self.facts.is_directly_in_each(value) {
            return None;
        }
        if neighbour::load(&self.facts, value).is_some() {
            return None;
        }
        self.needed[value.index()] = false;
        Some(self.apply(*op, arguments, outs))
    }

    /// The values that a write reads, and that might lie in place in the plane of an earlier one.
    pub(super) fn endangered(&self, writes: &[Write]) -> Vec<Value> {
        let (mut overwritten, mut endangered) = (FxHashSet::default(), Vec::new());
        for write in writes {
            endangered.extend(write.reads().iter().filter(|&&value| match self.home(value) {
                Home::Own => false,
                Home::Plane(plane) => overwritten.contains(&plane),
                Home::Unknown => !overwritten.is_empty(),
            }));
            overwritten.extend((!write.gathered).then_some(write.plane));
        }
        endangered
    }

    /// Lets the nodes of `body` that give written values put them straight into their planes, wherever the old
    /// words are needed neither by a later node, nor by the effects that `read`, nor to run a failed tile again.
    pub(super) fn write_early(&self, body: &mut [Node], writes: &[Write], read: impl Iterator<Item = Value>) {
        let places: FxHashMap<Value, usize> = writes.iter().map(|write| write.value).zip(0..).collect();
        let mut needed: FxHashSet<Home> = read.map(|value| self.home(value)).collect();
        for node in body.iter_mut().rev() {
            match node {
                Node::Apply(apply) if apply.outs.len() == 1 => {
                    let is_free = |&place: &usize| {
                        let Write { gathered, plane, .. } = writes[place];
                        gathered || !needed.contains(&Home::Unknown) && !needed.contains(&Home::Plane(plane))
                    };
                    apply.write = places.get(&apply.outs[0]).copied().filter(is_free);
                }
                Node::Apply(_) | Node::Release(_) => {}
                Node::Load { plane, .. } => _ = needed.insert(Home::Plane(*plane)),
                _ => _ = needed.insert(Home::Unknown),
            }
            node.reads(&mut |value| _ = needed.insert(self.home(value)));
        }
    }

    fn home(&self, value: Value) -> Home {
        match self.facts.definition(value) {
            _ if !self.facts.varies(value) || self.facts.is_row(value) => Home::Own,
            Some(Inst::Load { plane, .. }) => Home::Plane(self.plane(*plane)),
            Some(Inst::Apply { op, arguments, .. }) if !has_shortcuts(*op, arguments.len()) => Home::Own,
            // The walker may give one of an instruction's arguments as its result, uncopied.
            _ => Home::Unknown,
        }
    }
}

impl Write {
    pub(super) fn reads(&self) -> &[Value] {
        self.last.as_ref().map_or(std::slice::from_ref(&self.value), |last| &last.inputs)
    }
}
