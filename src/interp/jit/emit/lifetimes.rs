//! Lays a graph out in a line, and finds where each value is read.

use super::Bank;
use crate::interp::jit::graph::{Code, Graph, Id, Item, Kind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Anything but a block or a carried value.
    Item(Item),
    Open(usize),
    Close(usize),
}

/// A place in [`Lifetimes::steps`].
pub(super) type Time = u32;

pub struct Lifetimes {
    pub(super) steps: Vec<Step>,
    /// When each node is read, the last first. A loop reads, at its end, the values that it takes from outside.
    pub(super) reads: Vec<SmallVec<Time, 4>>,
    /// By the number of the block.
    pub(super) loops: FxHashMap<usize, Loop>,
    born: Vec<Time>,
}

#[derive(Default)]
pub(super) struct Loop {
    start: Time,
    pub carried: Vec<Id>,
    /// How often it reads each value from outside, not counting the loops within it.
    pub outside: FxHashMap<Id, u32>,
    /// For each bank, the most of its own values that are alive at once.
    pub pressure: [usize; 2],
}

pub(super) fn bank(graph: &Graph, id: Id) -> Bank {
    if graph[id].code.gives_mask() && graph.target.has_mask_registers() { Bank::Masks } else { Bank::Vectors }
}

impl Lifetimes {
    pub fn new(graph: &Graph) -> Lifetimes {
        let (reads, born) = (vec![SmallVec::new(); graph.nodes.len()], vec![0; graph.nodes.len()]);
        let mut lifetimes = Lifetimes { steps: Vec::new(), reads, loops: FxHashMap::default(), born };
        lifetimes.block(graph, 0, &mut Vec::new());
        lifetimes.reads.iter_mut().for_each(|reads| reads.reverse());
        let pressures: Vec<_> =
            lifetimes.loops.keys().map(|&block| (block, lifetimes.pressure(graph, block))).collect();
        for (block, pressure) in pressures {
            lifetimes.loops.entry(block).or_default().pressure = pressure;
        }
        lifetimes
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Roughly what share of the instructions would wait for a spilled value.
    pub fn crowding(&self, graph: &Graph) -> f32 {
        let registers = usize::from(graph.target.registers());
        let innermost = self.loops.iter().map(|(&block, _)| {
            let counts = self.alive(graph, block, Bank::Vectors);
            let excess: usize = counts.iter().map(|count| count.saturating_sub(registers)).sum();
            excess as f32 / (counts.len() * registers) as f32
        });
        innermost.fold(0.0, f32::max)
    }

    fn now(&self) -> Time {
        self.steps.len() as Time
    }

    fn block(&mut self, graph: &Graph, number: usize, open: &mut Vec<Loop>) {
        for &item in &graph.blocks[number].items {
            match item {
                Item::Block(inner) => {
                    self.inner_block(graph, inner, open);
                    continue;
                }
                Item::Node(id) if matches!(graph[id].code, Code::Carried | Code::CarriedMask) => continue,
                Item::Node(id) => {
                    self.born[id.index()] = self.now();
                    graph[id].arguments.iter().for_each(|&argument| self.read(argument, open));
                }
                _ => item.reads().into_iter().for_each(|id| self.read(id, open)),
            }
            self.steps.push(Step::Item(item));
        }
    }

    fn inner_block(&mut self, graph: &Graph, number: usize, open: &mut Vec<Loop>) {
        let kind = graph.blocks[number].kind;
        if let Kind::If(mask) = kind {
            self.read(mask, open);
            self.steps.push(Step::Open(number));
            self.block(graph, number, open);
            return self.steps.push(Step::Close(number));
        }
        let carried = graph.blocks[number].items.iter().filter_map(|item| match *item {
            Item::Node(id) if matches!(graph[id].code, Code::Carried | Code::CarriedMask) => Some(id),
            _ => None,
        });
        let carried: Vec<Id> = carried.collect();
        for &id in &carried {
            self.born[id.index()] = self.now();
            self.read(graph[id].arguments[0], open);
        }
        open.push(Loop { start: self.now(), ..Loop::default() });
        self.steps.push(Step::Open(number));
        self.block(graph, number, open);
        carried.iter().map(|&id| graph[id].arguments[1]).chain(kind.mask()).for_each(|id| self.read(id, open));
        let repeat = open.pop().expect("the loop is open");
        for &id in repeat.outside.keys() {
            self.note(id);
            if let Some(outer) = open.last_mut().filter(|outer| self.born[id.index()] < outer.start) {
                outer.outside.entry(id).or_insert(0);
            }
        }
        self.loops.insert(number, Loop { carried, ..repeat });
        self.steps.push(Step::Close(number));
    }

    fn read(&mut self, id: Id, open: &mut [Loop]) {
        self.note(id);
        if let Some(repeat) = open.last_mut().filter(|repeat| self.born[id.index()] < repeat.start) {
            *repeat.outside.entry(id).or_default() += 1;
        }
    }

    fn note(&mut self, id: Id) {
        let (now, reads) = (self.now(), &mut self.reads[id.index()]);
        if reads.last() != Some(&now) {
            reads.push(now);
        }
    }

    fn pressure(&self, graph: &Graph, block: usize) -> [usize; 2] {
        [Bank::Vectors, Bank::Masks].map(|bank| self.alive(graph, block, bank).into_iter().fold(0, usize::max))
    }

    /// How many of a loop's own values are alive at each of its steps, not counting those that stay in memory.
    fn alive(&self, graph: &Graph, block: usize, wanted: Bank) -> Vec<usize> {
        let (mut counts, mut ends, mut alive) = (Vec::new(), FxHashMap::<Time, usize>::default(), 0);
        let repeat = &self.loops[&block];
        for (&step, time) in self.steps[repeat.start as usize..].iter().zip(repeat.start..) {
            let new = match &step {
                Step::Close(number) if *number == block => break,
                Step::Open(number) if let Some(inner) = self.loops.get(number) => &inner.carried[..],
                Step::Item(Item::Node(id)) if !graph[*id].code.is_in_memory() => std::slice::from_ref(id),
                _ => &[],
            };
            alive -= ends.remove(&time).unwrap_or(0);
            for &id in new.iter().filter(|&&id| bank(graph, id) == wanted) {
                alive += 1;
                *ends.entry(self.reads[id.index()][0]).or_default() += 1;
            }
            counts.push(alive);
        }
        counts
    }
}
