//! Compiles the code that runs for a tile of rows.

use super::Compiler;
use super::regions::{Context, fits_one_kernel};
use crate::interp::code::{Each, Loop, Node, Reduce, Region, When};
use crate::interp::jit::{Rows, Shape, Source, cost};
use crate::interp::tile::Operation;
use crate::ir::{self, Effect, Inst, Value, Values};
use rustc_hash::FxHashSet;

/// The nodes of a block, and how they stand to the code around them.
struct Body {
    nodes: Vec<Node>,
    /// The values from outside that the block reads, or that are read at its end.
    free: Vec<Value>,
    /// Its own values that are read at its end.
    spent: Vec<Value>,
}

/// Where a block stands.
#[derive(Clone, Copy)]
struct Scope {
    context: Context,
    /// Whether it is divided into regions. It is not if a kernel holds the whole of it.
    has_regions: bool,
}

impl Scope {
    fn depth(self) -> u32 {
        self.context.rows.depth
    }

    fn in_kernel(self) -> Scope {
        Scope { has_regions: false, ..self }
    }
}

impl Compiler {
    /// Compiles a block that is given `parameters`, and at whose end `kept` are read. Then a pass stores `writes`.
    fn body(&mut self, block: &[Inst], scope: Scope, parameters: &[Value], kept: &[Value], writes: &[Value]) -> Body {
        let mut own: FxHashSet<Value> = parameters.iter().copied().collect();
        block.iter().for_each(|inst| inst.outs(&mut |out| own.extend([out])));
        let mut body = Body { nodes: Vec::new(), free: Vec::new(), spent: Vec::new() };
        let mut live = FxHashSet::default();
        for &value in kept.iter().chain(writes).filter(|&&value| live.insert(value)) {
            if own.contains(&value) { &mut body.spent } else { &mut body.free }.push(value);
        }
        kept.iter().for_each(|&value| self.need(value));
        let (mut rest, mut writes) = (block, writes);
        while !rest.is_empty() {
            let node = self.last_node(&mut rest, scope, std::mem::take(&mut writes));
            let Some(node) = node else { continue };
            let mut dying = Values::new();
            node.reads(&mut |value| {
                self.need(value);
                if live.insert(value) {
                    if own.contains(&value) { dying.push(value) } else { body.free.push(value) }
                }
            });
            if let Node::Apply { outs, .. } = &node {
                dying.extend(outs.iter().copied().filter(|out| !live.contains(out)));
            }
            if !dying.is_empty() {
                body.nodes.push(Node::Release(dying));
            }
            body.nodes.push(node);
        }
        writes.iter().for_each(|&value| self.need(value));
        body.nodes.reverse();
        body
    }

    /// Takes a region or one instruction off the end of a block, and gives its node if it needs one.
    fn last_node(&mut self, block: &mut &[Inst], scope: Scope, writes: &[Value]) -> Option<Node> {
        let is_in_region = |inst: &&Inst| scope.has_regions && !scope.context.stands_apart(inst, &self.analysis);
        let length = block.iter().rev().take_while(is_in_region).count();
        let insts = block.split_off(block.len() - length.max(1)..).expect("the block is not empty");
        if length > 0 {
            return Some(Node::Region(Box::new(self.region(insts, scope, writes))));
        }
        writes.iter().for_each(|&value| self.need(value));
        Some(match &insts[0] {
            Inst::When { condition, body } => Node::When(Box::new(self.when(*condition, body, scope))),
            Inst::Loop(repeat) => Node::Loop(Box::new(self.repeat(&insts[0], repeat, scope))),
            Inst::Each(each) => Node::Each(Box::new(self.inner_each(&insts[0], each, scope))),
            inst => self.plain_node(inst)?,
        })
    }

    /// The values that some instructions give to the code after them.
    fn needed_outs(&self, insts: &[Inst]) -> Vec<Value> {
        let mut outs = Vec::new();
        insts.iter().for_each(|inst| inst.outs(&mut |out| outs.push(out)));
        outs.retain(|out| self.needed[out.index()]);
        outs
    }

    fn source(&self, insts: &[Inst], shape: Shape, scope: Scope) -> Source {
        Source::new(insts, shape, Some(scope.context.rows), &self.analysis)
    }

    fn region(&mut self, insts: &[Inst], scope: Scope, writes: &[Value]) -> Region {
        let outs = self.needed_outs(insts);
        let Body { nodes, free, .. } = self.body(insts, scope.in_kernel(), &[], &outs, writes);
        Region { body: nodes, free, source: self.source(insts, Shape::Block { outs, writes: writes.to_vec() }, scope) }
    }

    /// Compiles an instruction that has no body. `None` if it needs no node.
    pub(super) fn plain_node(&mut self, inst: &Inst) -> Option<Node> {
        let mut is_needed = matches!(inst, Inst::Check { .. } | Inst::StoreElement { .. });
        inst.outs(&mut |out| is_needed |= self.needed[out.index()]);
        Some(match *inst {
            Inst::Constant { word, out } => {
                self.program.constants.push((out, word));
                return None;
            }
            Inst::Step { out } => {
                self.program.steps.push(out);
                return None;
            }
            _ if !is_needed => return None,
            Inst::Apply { op, ref arguments, ref outs } => {
                Node::Apply { operation: Operation::of(op), inputs: arguments.clone(), outs: outs.clone() }
            }
            Inst::Pick { index, ref options, out } => {
                match options.iter().map(|&option| self.analysis.constant(option)).collect() {
                    Some(table) => Node::LookUp { index, table, out },
                    None => Node::Pick { index, options: options.clone(), out },
                }
            }
            Inst::Array { ref words, out, .. } => Node::Array { words: words.clone(), out },
            Inst::LoadElement { array, index, out } => Node::LoadElement { array, index, out },
            Inst::StoreElement { array, index, value } => Node::StoreElement { array, index, value },
            Inst::Neighbour { row, shift, out } => Node::Neighbour { row, shift, out },
            Inst::LoadNeighbour { plane, row, shift, outside, out } => {
                Node::LoadNeighbour { plane: self.plane(plane), row, shift, outside, out }
            }
            Inst::LoadIndexed { ref planes, index, row, out } => {
                Node::LoadIndexed { planes: self.planes(planes), index, row, out }
            }
            Inst::Load { plane, row, out } => Node::Load { plane: self.plane(plane), row, out },
            Inst::Check { failed, site, ref operands } => Node::Check { failed, site, operands: operands.clone() },
            _ => unreachable!("{inst:?} has a body, or is single code that changes planes or stops"),
        })
    }

    fn when(&mut self, condition: Value, block: &[Inst], scope: Scope) -> When {
        let outs = self.needed_outs(block);
        let Body { nodes, free, .. } = self.body(block, scope, &[], &outs, &[]);
        When { condition, body: nodes, free, outs, cost: cost::of_block(block, &self.analysis, scope.depth()) }
    }

    fn repeat(&mut self, inst: &Inst, repeat: &ir::Loop, scope: Scope) -> Loop {
        let inside = Scope { context: scope.context.in_loop(), ..scope };
        let is_one_kernel = scope.has_regions && !inside.context.holds_apart(&repeat.body, &self.analysis);
        let is_result = repeat.carried.iter().map(|word| self.needed[word.out.index()]).collect();
        let currents: Vec<Value> = repeat.carried.iter().map(|word| word.current).collect();
        let kept: Vec<Value> = repeat.carried.iter().map(|word| word.next).chain([repeat.again]).collect();
        let inside = if is_one_kernel { inside.in_kernel() } else { inside };
        let Body { nodes, free, spent } = self.body(&repeat.body, inside, &currents, &kept, &[]);
        Loop {
            carried: repeat.carried.clone(),
            is_result,
            body: nodes,
            again: repeat.again,
            state: [currents, free].concat(),
            spent,
            cost: cost::of_block(&repeat.body, &self.analysis, scope.depth()),
            source: is_one_kernel.then(|| self.source(std::slice::from_ref(inst), Shape::Turns, scope)),
        }
    }

    fn inner_each(&mut self, inst: &Inst, each: &ir::Each, scope: Scope) -> Each {
        let has_source = scope.has_regions && fits_one_kernel(each);
        let source = has_source.then(|| self.source(std::slice::from_ref(inst), Shape::Reductions, scope));
        // So few rows would leave most of a kernel's lanes idle.
        let has_regions = scope.has_regions && (each.capacity > 8 || !has_source);
        Each { source, ..self.each(each, scope.depth() + 1, has_regions, &[]) }
    }

    /// Compiles an `Each` with its own rows across the tile.
    pub(super) fn each(&mut self, each: &ir::Each, depth: u32, has_regions: bool, writes: &[Value]) -> Each {
        let (mut reductions, mut read) = (Vec::new(), Vec::new());
        for effect in each.effects.iter().filter(|effect| !matches!(effect, Effect::Write { .. })) {
            effect.uses(&mut |value| read.push(value));
            if let Effect::Reduce { reduction, arguments, keep, outs } = effect.clone() {
                reductions.push(Reduce { reduction, arguments, keep, outs });
            }
        }
        let context = Context { rows: Rows { row: each.row, depth, capacity: each.capacity }, is_in_loop: false };
        let Body { nodes, free, spent } =
            self.body(&each.body, Scope { context, has_regions }, &[each.row], &read, writes);
        let (cost, &ir::Each { rows, capacity, row, .. }) = (cost::of_row(each, &self.analysis, depth), each);
        Each { rows, capacity, row, body: nodes, reductions, free, spent, cost, source: None }
    }
}

impl Node {
    /// Visits the values from outside the node that it reads.
    pub(super) fn reads(&self, visit: &mut impl FnMut(Value)) {
        let (first, rest): (Option<Value>, &[Value]) = match self {
            Node::Apply { inputs, .. } => (None, inputs),
            Node::Pick { index, options, .. } => (Some(*index), options),
            Node::Neighbour { row, shift, .. } | Node::LoadNeighbour { row, shift, .. } => (Some(*row), &shift.offset),
            Node::Load { row: index, .. } | Node::LookUp { index, .. } => (Some(*index), &[]),
            Node::LoadIndexed { index, row, .. } => (Some(*index), &[*row]),
            Node::Array { words, .. } => (None, words),
            Node::LoadElement { array, index, .. } => (Some(*array), &[*index]),
            Node::StoreElement { array, index, value } => (Some(*array), &[*index, *value]),
            Node::Check { failed, operands, .. } => (Some(*failed), operands),
            Node::When(when) => (Some(when.condition), &when.free),
            Node::Loop(repeat) => {
                repeat.carried.iter().for_each(|word| visit(word.first));
                (None, &repeat.state[repeat.carried.len()..])
            }
            Node::Each(each) => (Some(each.rows), &each.free),
            Node::Region(region) => (None, &region.free),
            Node::Release(_) => (None, &[]),
        };
        first.iter().chain(rest).copied().for_each(visit);
    }
}
