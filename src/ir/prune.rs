//! Removes whatever neither the state, the outputs nor a fault depends on.

use super::{Block, Draft, Each, Effect, Inst, Plane, Value};
use crate::ops::Op;

pub(super) fn prune(mut draft: Draft) -> Draft {
    let mut graph = Graph::new(draft.values as usize, draft.scratch.len());
    let first_plane = graph.first_plane;
    graph.needs[ROOT].extend(first_plane..first_plane + draft.outputs as usize);
    let live = graph.sweep(&mut draft.body);
    for (length, live) in draft.scratch.iter_mut().zip(&live[first_plane..]) {
        *length *= u32::from(*live);
    }
    draft
}

/// Removes from a pass whatever neither its effects nor a fault depends on. Gives `None` if nothing is left.
/// Its values are all below `values`.
pub fn prune_pass(pass: Each, values: usize) -> Option<Each> {
    let (mut graph, mut block) = (Graph::new(values, 0), vec![Inst::from(pass)]);
    block[0].outs(&mut |out| graph.needs[ROOT].push(value_node(out)));
    graph.sweep(&mut block);
    let Some(Inst::Each(pass)) = block.pop() else { return None };
    Some(*pass)
}

/// The node that is live from the start.
const ROOT: usize = 0;

/// What each node needs. After the root come the values, the scratch planes, then the instructions in order.
struct Graph {
    needs: Vec<Vec<usize>>,
    first_plane: usize,
    /// How many scratch planes have nodes. Any other plane is always live.
    planes: usize,
}

fn value_node(value: Value) -> usize {
    ROOT + 1 + value.index()
}

fn ends_with_checked_arithmetic(block: &[Inst]) -> bool {
    matches!(block, [.., Inst::Apply { arguments: tested, .. }, Inst::Check { .. }, Inst::Apply { op, arguments, .. }]
        if matches!(op, Op::Add | Op::Sub | Op::Mul) && arguments == tested)
}

impl Graph {
    fn new(values: usize, planes: usize) -> Self {
        let first_plane = ROOT + 1 + values;
        Self { needs: vec![Vec::new(); first_plane + planes], first_plane, planes }
    }

    /// Removes what the root does not need, and says which nodes it does.
    fn sweep(mut self, block: &mut Block) -> Vec<bool> {
        let next_inst = self.needs.len();
        self.block(block, ROOT);
        let mut sweep = Sweep { live: self.reachable(), graph: self, next_inst };
        sweep.block(block);
        sweep.live
    }

    fn plane_node(&self, plane: Plane) -> usize {
        match plane {
            Plane::Scratch(index) if (index as usize) < self.planes => self.first_plane + index as usize,
            _ => ROOT,
        }
    }

    /// The nodes that an effect gives.
    fn results(&self, effect: &Effect) -> Vec<usize> {
        match effect {
            Effect::Reduce { outs, .. } => outs.iter().copied().map(value_node).collect(),
            _ => effect.planes().iter().map(|plane| self.plane_node(*plane)).collect(),
        }
    }

    fn block(&mut self, block: &Block, parent: usize) {
        for (place, inst) in block.iter().enumerate() {
            let node = self.needs.len();
            self.needs.push(vec![parent]);
            // The result of checked arithmetic is kept even if it is unused. It costs little beside its check, and a
            // pass that is later fused with this one may use it.
            if ends_with_checked_arithmetic(&block[..=place]) {
                self.needs[ROOT].push(node);
            }
            self.inst(inst, node);
            if let Some(body) = inst.body() {
                self.block(body, node);
            }
        }
    }

    fn inst(&mut self, inst: &Inst, node: usize) {
        match inst {
            Inst::When { condition, .. } => self.needs[node].push(value_node(*condition)),
            Inst::Loop(repeat) => {
                self.needs[node].push(value_node(repeat.again));
                for word in &repeat.carried {
                    self.needs[value_node(word.out)].push(value_node(word.current));
                    self.needs[value_node(word.current)].extend([node, value_node(word.first), value_node(word.next)]);
                }
            }
            Inst::Each(each) => {
                self.needs[node].push(value_node(each.rows));
                for effect in &each.effects {
                    for result in self.results(effect) {
                        self.needs[result].push(node);
                        effect.uses(&mut |value| self.needs[result].push(value_node(value)));
                    }
                }
            }
            _ => {
                let (mut needs, mut gives) = (Vec::new(), Vec::new());
                inst.uses(&mut |value| needs.push(value_node(value)));
                inst.reads(&mut |plane| needs.push(self.plane_node(plane)));
                inst.writes(&mut |plane| gives.push(self.plane_node(plane)));
                needs.extend(&gives);
                inst.outs(&mut |value| gives.push(value_node(value)));
                match inst {
                    Inst::Check { .. } | Inst::Stop { .. } => gives.push(ROOT),
                    Inst::StoreElement { array, .. } => gives.push(value_node(*array)),
                    _ => {}
                }
                self.needs[node].extend(needs);
                gives.into_iter().for_each(|result| self.needs[result].push(node));
            }
        }
    }

    fn reachable(&self) -> Vec<bool> {
        let mut live = vec![false; self.needs.len()];
        let mut pending = vec![ROOT];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut live[node], true) {
                pending.extend(&self.needs[node]);
            }
        }
        live
    }
}

struct Sweep {
    graph: Graph,
    live: Vec<bool>,
    next_inst: usize,
}

impl Sweep {
    fn block(&mut self, block: &mut Block) {
        block.retain_mut(|inst| {
            let live = self.live[self.next_inst];
            self.next_inst += 1;
            match inst {
                Inst::When { body, .. } => self.block(body),
                Inst::Loop(repeat) => {
                    repeat.carried.retain(|word| self.live[value_node(word.current)]);
                    self.block(&mut repeat.body);
                }
                Inst::Each(each) => {
                    each.effects.retain(|effect| self.graph.results(effect).iter().any(|node| self.live[*node]));
                    self.block(&mut each.body);
                }
                _ => {}
            }
            live
        });
    }
}
