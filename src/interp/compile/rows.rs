//! Compiles the code that runs for a tile of rows.

use super::{Compiler, cost, fuse, screen, table};
use crate::interp::code::{Apply, Each, Loop, Move, Node, Reduce, Screened, Tabulated, When};
use crate::interp::tile::Kernel;
use crate::interp::walk::{Lattice, has_shortcuts};
use crate::ir::{self, Carried, Effect, Inst, Number, Reduction, Value, Values};
use crate::ops::Op;
use rustc_hash::FxHashSet;

/// The nodes of a block, and how they stand to the code around them.
struct Body {
    nodes: Vec<Node>,
    /// The values from outside that the block reads, or that are read at its end.
    free: Vec<Value>,
    /// Its own values that are read at its end.
    spent: Vec<Value>,
}

impl<'a> Compiler<'a> {
    /// Compiles a block that is given `parameters`, and at whose end `kept` are read.
    fn body(&mut self, block: &'a [Inst], parameters: &[Value], kept: &[Value]) -> Body {
        let mut own: FxHashSet<Value> = parameters.iter().copied().collect();
        block.iter().for_each(|inst| inst.outs(&mut |out| own.extend([out])));
        let mut body = Body { nodes: Vec::new(), free: Vec::new(), spent: Vec::new() };
        let mut live = FxHashSet::default();
        for &value in kept.iter().filter(|&&value| live.insert(value)) {
            self.need(value);
            if own.contains(&value) { &mut body.spent } else { &mut body.free }.push(value);
        }
        let mut pending: Vec<&Inst> = block.iter().collect();
        while !pending.is_empty() {
            let Some(mut node) = self.last_node(&mut pending) else { continue };
            let mut dying = Values::new();
            node.reads(&mut |value| {
                self.need(value);
                if live.insert(value) {
                    if own.contains(&value) { dying.push(value) } else { body.free.push(value) }
                }
            });
            if let Node::Apply(apply) = &node {
                dying.extend(apply.outs.iter().copied().filter(|out| !live.contains(out)));
            }
            if let Node::When(when) = &mut node {
                when.shares_verdict = self.facts.is_boolean(when.condition) && own.contains(&when.condition);
            }
            dying.retain(|value| self.facts.level(*value) > 0);
            if !dying.is_empty() {
                body.nodes.push(Node::Release(dying));
            }
            body.nodes.push(node);
        }
        body.nodes.reverse();
        body
    }

    /// Takes one or more instructions off the end of `pending`, and gives their node if they need one.
    fn last_node(&mut self, pending: &mut Vec<&'a Inst>) -> Option<Node> {
        if let Some(screen) = screen::take(&self.facts, &self.needed, pending) {
            return Some(Node::Screened(Box::new(self.screened(screen))));
        }
        if let Some(table::Function { input, out, length }) =
            table::find(&self.facts, pending).filter(|function| self.needed[function.out.index()])
        {
            let (plain, free) = self.plain(&pending.split_off(pending.len() - length));
            return Some(Node::Tabulated(Box::new(Tabulated { input, out, plain, free })));
        }
        match pending.pop()? {
            Inst::When { body, .. } if cost::is_light(body) => {
                pending.extend(body);
                None
            }
            inst => self.node(inst),
        }
    }

    /// The nodes of a few instructions, which release nothing, and the values from outside that they read.
    fn plain(&mut self, insts: &[&'a Inst]) -> (Vec<Node>, Vec<Value>) {
        let (mut nodes, mut free) = (Vec::new(), Vec::new());
        for inst in insts.iter().rev() {
            inst.outs(&mut |out| free.retain(|&value| value != out));
            let Some(node) = self.node(inst) else { continue };
            node.reads(&mut |value| {
                self.need(value);
                free.push(value);
            });
            nodes.push(node);
        }
        nodes.reverse();
        (nodes, free)
    }

    fn screened(&mut self, screen: screen::Screen<'a>) -> Screened {
        let (plain, mut free) = self.plain(&screen.insts);
        free.extend(&screen.inputs);
        let (inputs, outs) = (screen.inputs, screen.out.into_iter().collect());
        Screened {
            quick: Apply { kernel: screen.kernel, op: None, has_shortcuts: false, inputs, outs, used: 1 },
            plain,
            free,
        }
    }

    /// `None` if the instruction needs no node.
    pub(super) fn node(&mut self, inst: &'a Inst) -> Option<Node> {
        let mut is_needed = inst.body().is_some() || matches!(inst, Inst::Check { .. } | Inst::StoreElement { .. });
        if !is_needed {
            inst.outs(&mut |out| is_needed |= self.needed[out.index()]);
        }
        if !is_needed {
            return None;
        }
        Some(match inst {
            &Inst::Constant { word, out } => {
                self.program.constants.push((out, word));
                return None;
            }
            &Inst::Step { out } => {
                self.program.steps.push(out);
                return None;
            }
            Inst::Apply { op, arguments, outs } => Node::Apply(self.apply(*op, arguments, outs)),
            &Inst::Pick { index, ref options, out } => {
                match options.iter().map(|&option| self.facts.constant(option)).collect() {
                    Some(table) => Node::LookUp { index, table, out },
                    None => Node::Pick { index, options: options.clone(), out },
                }
            }
            Inst::Array { words, out, .. } => Node::Array { words: words.clone(), out: *out },
            &Inst::LoadElement { array, index, out } => Node::LoadElement { array, index, out },
            &Inst::StoreElement { array, index, value } => Node::StoreElement { array, index, value },
            &Inst::Neighbour { row, shift, out } => {
                Node::Neighbour { row, lattice: Box::new(Lattice::new(shift)), out }
            }
            &Inst::LoadNeighbour { plane, row, shift, outside, out } => {
                let lattice = Box::new(Lattice::new(shift));
                Node::LoadNeighbour { plane: self.plane(plane), row, lattice, outside, out }
            }
            &Inst::LoadIndexed { ref planes, index, row, out } => {
                Node::LoadIndexed { planes: planes.iter().map(|&plane| self.plane(plane)).collect(), index, row, out }
            }
            &Inst::Load { plane, row, out } => Node::Load { plane: self.plane(plane), row, out },
            Inst::Check { failed, site, operands } => {
                Node::Check { failed: *failed, site: *site, operands: operands.clone() }
            }
            Inst::When { condition, body } => Node::When(Box::new(self.when(*condition, body))),
            Inst::Loop(repeat) => Node::Loop(Box::new(self.repeat(repeat))),
            Inst::Each(each) => Node::Each(Box::new(self.each(each, Vec::new()))),
            Inst::Store { .. }
            | Inst::StoreIndexed { .. }
            | Inst::Stop { .. }
            | Inst::Scan { .. }
            | Inst::Order { .. } => {
                unreachable!("only single code changes planes or stops")
            }
        })
    }

    pub(super) fn apply(&self, op: Op, arguments: &[Value], outs: &Values) -> Apply {
        let facts = &self.facts;
        let (kernel, op, inputs) = if let Some((kernel, inputs)) = fuse::uniform_draw(facts, outs[0]) {
            (kernel, Some(op), inputs)
        } else if let Some((kernel, inputs)) = fuse::fuse(facts, outs[0]) {
            (kernel, None, inputs)
        } else {
            (Kernel::of(op), Some(op), arguments.to_vec())
        };
        Apply {
            kernel,
            op,
            has_shortcuts: op.is_some_and(|op| has_shortcuts(op, inputs.len())),
            inputs,
            outs: outs.to_vec(),
            used: bits(outs, |out| self.needed[out.index()]),
        }
    }

    fn when(&mut self, condition: Value, block: &'a [Inst]) -> When {
        let mut outs = Vec::new();
        block.iter().for_each(|inst| inst.outs(&mut |out| outs.extend(self.needed[out.index()].then_some(out))));
        let Body { nodes, free, .. } = self.body(block, &[], &outs);
        When { condition, body: nodes, free, outs, shares_verdict: false, cost: cost::of_block(block, &self.facts) }
    }

    fn repeat(&mut self, repeat: &'a ir::Loop) -> Loop {
        let results = repeat.carried.iter().copied().filter(|word| self.needed[word.out.index()]).collect();
        let currents: Vec<Value> = repeat.carried.iter().map(|word| word.current).collect();
        let kept: Vec<Value> = repeat.carried.iter().map(|word| word.next).chain([repeat.again]).collect();
        let Body { nodes, free, mut spent } = self.body(&repeat.body, &currents, &kept);
        let handover = self.handover(&repeat.carried);
        spent.extend(handover.iter().map(|step| step.to));
        let own: FxHashSet<&Value> = currents.iter().collect();
        spent.retain(|value| !own.contains(value));
        Loop {
            carried: repeat.carried.clone(),
            handover,
            results,
            body: nodes,
            again: repeat.again,
            state: [currents, free].concat(),
            spent,
            cost: cost::of_block(&repeat.body, &self.facts),
        }
    }

    /// A word that is handed on from another carried word is first set aside, in a new value.
    pub(super) fn handover(&mut self, carried: &[Carried]) -> Vec<Move> {
        let currents: FxHashSet<Value> = carried.iter().map(|word| word.current).collect();
        let (mut asides, mut moves) = (Vec::new(), Vec::new());
        for word in carried.iter().filter(|word| word.next != word.current) {
            let mut from = word.next;
            if currents.contains(&from) {
                from = Value(self.program.values as u32);
                self.program.values += 1;
                asides.push(Move { to: from, from: word.next });
            }
            moves.push(Move { to: word.current, from });
        }
        [asides, moves].concat()
    }

    fn reduce(&mut self, effect: &Effect) -> Option<Reduce> {
        let Effect::Reduce { reduction, mut arguments, keep, outs } = effect.clone() else { return None };
        let (term, mut factor) = (arguments[0], None);
        if let Some(Inst::Apply { op: Op::FloatMul, arguments: factors, .. }) = self.facts.definition(term)
            && reduction == Reduction::Sum(Number::Float)
            && self.facts.is_read_once(term)
            && self.facts.is_directly_in_each(term)
            && factors.iter().all(|&factor| self.facts.level(factor) == self.facts.level(term))
        {
            self.needed[term.index()] = false;
            (arguments[0], factor) = (factors[0], Some(factors[1]));
        }
        Some(Reduce { reduction, arguments, factor, keep, outs })
    }

    /// Compiles an `Each` whose effects, other than reductions, read `read`.
    pub(super) fn each(&mut self, each: &'a ir::Each, mut read: Vec<Value>) -> Each {
        let reductions: Vec<Reduce> = each.effects.iter().filter_map(|effect| self.reduce(effect)).collect();
        read.extend(reductions.iter().flat_map(Reduce::reads));
        let Body { nodes, free, spent } = self.body(&each.body, &[each.row], &read);
        Each {
            rows: each.rows,
            row: each.row,
            body: nodes,
            reductions,
            free,
            spent,
            cost: cost::of_block(&each.body, &self.facts),
        }
    }
}

/// A bit for each of `values` that passes `test`.
fn bits(values: &[Value], test: impl Fn(Value) -> bool) -> u16 {
    values.iter().rev().fold(0, |bits, &value| bits << 1 | u16::from(test(value)))
}

impl Reduce {
    pub(super) fn reads(&self) -> impl Iterator<Item = Value> {
        self.arguments.iter().copied().chain(self.factor).chain([self.keep])
    }
}

impl Node {
    /// Visits the values from outside the node that it reads.
    pub(super) fn reads(&self, visit: &mut impl FnMut(Value)) {
        let (first, rest): (Option<Value>, &[Value]) = match self {
            Node::Apply(apply) => (None, &apply.inputs),
            Node::Pick { index, options, .. } => (Some(*index), options),
            Node::Neighbour { row, lattice, .. } | Node::LoadNeighbour { row, lattice, .. } => {
                (Some(*row), &lattice.shift.offset)
            }
            Node::Load { row: index, .. } | Node::LookUp { index, .. } => (Some(*index), &[]),
            Node::LoadIndexed { index, row, .. } => (Some(*index), &[*row]),
            Node::Array { words, .. } => (None, words),
            Node::LoadElement { array, index, .. } => (Some(*array), &[*index]),
            Node::StoreElement { array, index, value } => (Some(*array), &[*index, *value]),
            Node::Check { failed, operands, .. } => (Some(*failed), operands),
            Node::Screened(screened) => (None, &screened.free),
            Node::Tabulated(tabulated) => (None, &tabulated.free),
            Node::When(when) => (Some(when.condition), &when.free),
            Node::Loop(repeat) => {
                repeat.carried.iter().for_each(|word| visit(word.first));
                (None, &repeat.state[repeat.carried.len()..])
            }
            Node::Each(each) => (Some(each.rows), &each.free),
            Node::Release(_) => (None, &[]),
        };
        first.iter().chain(rest).copied().for_each(visit);
    }
}
