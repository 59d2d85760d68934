//! Orders the instructions of each straight run of code so that the processor seldom waits.
//!
//! A processor looks only so far ahead, so two long chains of dependent instructions overlap little unless they are
//! interleaved. This takes the earliest instruction whose arguments would be ready. When registers run short, it
//! takes those that free one first.

use super::{Code, Graph, Id, Item, Kind};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// How many instructions start in a cycle. Times are counted in these starts.
const WIDTH: u32 = 4;
/// How many instructions that could come next are looked at.
const WINDOW: usize = 32;

struct Scheduler {
    /// How many reads of each node are still to come.
    reads: Vec<u32>,
    /// How many vectors and how many masks of the innermost loop are alive.
    alive: [i32; 2],
}

impl Graph {
    pub(super) fn schedule(&mut self, reads: Vec<u32>) {
        Scheduler { reads, alive: [0; 2] }.block(self, 0);
    }
}

/// Roughly how many cycles an instruction's result takes.
fn latency(code: Code) -> u32 {
    use Code::*;
    match code {
        _ if code.is_in_memory() => 0,
        Gather(_) => 24,
        FloatDiv | FloatSqrt | DoubleDiv | DoubleSqrt | Fetch(_) => 14,
        WidenLow | WidenHigh | Narrow | Permute | First => 6,
        Mul | MulEven | MulLow | MulHigh | FloatMul | DoubleMul | SignedToFloat | FloatToSigned => 4,
        FloatAdd | FloatSub | DoubleAdd | DoubleSub => 3,
        _ if code.gives_mask() => 4,
        _ => 2,
    }
}

impl Scheduler {
    fn block(&mut self, graph: &mut Graph, number: usize) {
        let (outer, loops) = (self.alive, graph.blocks[number].loops);
        let is_loop = !matches!(graph.blocks[number].kind, Kind::If(_));
        if is_loop {
            self.alive = [0; 2];
        }
        let (mut items, mut run) = (Vec::new(), Vec::new());
        for item in std::mem::take(&mut graph.blocks[number].items) {
            match item {
                Item::Node(id) if matches!(graph[id].code, Code::Carried | Code::CarriedMask) => {
                    self.alive[bank(graph, id)] += 1;
                }
                Item::Node(id) => {
                    run.push(id);
                    continue;
                }
                _ => items.extend(self.order(graph, &std::mem::take(&mut run), loops)),
            }
            if let Item::Block(inner) = item {
                self.block(graph, inner);
            }
            self.have_read(graph, &item.reads(), loops);
            items.push(item);
        }
        items.extend(self.order(graph, &run, loops));
        graph.blocks[number].items = items;
        if is_loop {
            self.alive = outer;
        }
        self.have_read(graph, graph.blocks[number].kind.mask().as_slice(), loops - usize::from(is_loop && loops > 0));
    }

    fn order(&mut self, graph: &Graph, run: &[Id], loops: usize) -> Vec<Item> {
        let places: FxHashMap<Id, usize> = run.iter().copied().zip(0..).collect();
        let (mut readers, mut missing) = (vec![Vec::new(); run.len()], vec![0; run.len()]);
        for (place, &id) in run.iter().enumerate() {
            for &earlier in graph[id].arguments.iter().filter_map(|argument| places.get(argument)) {
                readers[earlier].push(place);
                missing[place] += 1;
            }
        }
        let mut possible: BTreeSet<usize> = (0..run.len()).filter(|&place| missing[place] == 0).collect();
        let (mut ready_at, mut now, mut items) = (vec![0; run.len()], 0, Vec::new());
        let room = [i32::from(graph.target.registers()), 5];
        while let Some(&first) = possible.first() {
            let growth = |place: usize| self.growth(graph, run[place], loops);
            let ready = || possible.iter().copied().take(WINDOW).filter(|&place| ready_at[place] <= now);
            let fits =
                |place: &usize| (0..2).all(|bank| growth(*place)[bank] <= (room[bank] - self.alive[bank]).max(0));
            let freeing = (self.alive[0] >= room[0]).then(|| ready().find(|&place| growth(place)[0] < 0)).flatten();
            let place = freeing.or_else(|| ready().find(fits)).unwrap_or(first);
            let (id, code) = (run[place], graph[run[place]].code);
            possible.remove(&place);
            now = now.max(ready_at[place]);
            for &reader in &readers[place] {
                ready_at[reader] = ready_at[reader].max(now + WIDTH * latency(code));
                missing[reader] -= 1;
                if missing[reader] == 0 {
                    possible.insert(reader);
                }
            }
            now += u32::from(!code.is_in_memory());
            self.alive[bank(graph, id)] += i32::from(!code.is_in_memory());
            self.have_read(graph, &graph[id].arguments, loops);
            items.push(Item::Node(id));
        }
        items
    }

    /// How many more values of each bank would be alive after a node.
    fn growth(&self, graph: &Graph, id: Id, loops: usize) -> [i32; 2] {
        let (mut growth, arguments) = ([0; 2], &graph[id].arguments);
        growth[bank(graph, id)] += i32::from(!graph[id].code.is_in_memory());
        for (place, &argument) in arguments.iter().enumerate() {
            let reads = arguments[place..].iter().filter(|&&other| other == argument).count() as u32;
            growth[bank(graph, argument)] -=
                i32::from(self.reads[argument.index()] == reads && is_counted(graph, argument, loops));
        }
        growth
    }

    fn have_read(&mut self, graph: &Graph, ids: &[Id], loops: usize) {
        for &id in ids {
            self.reads[id.index()] -= 1;
            self.alive[bank(graph, id)] -= i32::from(self.reads[id.index()] == 0 && is_counted(graph, id, loops));
        }
    }
}

fn bank(graph: &Graph, id: Id) -> usize {
    usize::from(graph.target.has_mask_registers() && graph[id].code.gives_mask())
}

/// Whether a value needs a register in a block that is in this many loops. One from outside can wait in memory.
fn is_counted(graph: &Graph, id: Id, loops: usize) -> bool {
    !graph[id].code.is_in_memory() && graph.blocks[graph[id].block].loops == loops
}
