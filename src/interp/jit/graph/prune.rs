//! Finishes a graph: drops what nothing reads, and joins instructions that the target does as one.

use super::{Arguments, Code, Graph, Id, Item};

impl Graph {
    pub(super) fn finish(&mut self) {
        if self.target.has(Code::Logic(0)) {
            self.join_logic();
        }
        if !self.target.has_mask_registers() {
            self.blend_by_logic();
        }
        let (reads, is_needed) = self.count_reads();
        for block in &mut self.blocks {
            block.items.retain(|item| match *item {
                Item::Node(id) => reads[id.index()] > 0,
                Item::Block(block) => is_needed[block],
                Item::Store(..) | Item::Exit(..) => true,
            });
        }
        self.schedule(reads);
    }

    /// How often each node is read on the way to a store or an exit, and which blocks have such nodes.
    fn count_reads(&self) -> (Vec<u32>, Vec<bool>) {
        let (mut reads, mut is_needed) = (vec![0; self.nodes.len()], vec![false; self.blocks.len()]);
        let mut need = |mut block: usize, pending: &mut Vec<Id>| {
            while !std::mem::replace(&mut is_needed[block], true) {
                pending.extend(self.blocks[block].kind.mask());
                block = self.blocks[block].parent;
            }
        };
        let mut pending = Vec::new();
        for (number, block) in self.blocks.iter().enumerate() {
            for item in block.items.iter().filter(|item| matches!(item, Item::Store(..) | Item::Exit(..))) {
                pending.extend(item.reads());
                need(number, &mut pending);
            }
        }
        while let Some(id) = pending.pop() {
            reads[id.index()] += 1;
            if reads[id.index()] == 1 {
                pending.extend(&self[id].arguments);
                need(self[id].block, &mut pending);
            }
        }
        (reads, is_needed)
    }

    /// Makes one instruction of bitwise operations that have three inputs between them.
    fn join_logic(&mut self) {
        let reads = self.count_reads().0;
        for outer in (0..self.nodes.len() as u32).map(Id).filter(|id| reads[id.index()] > 0) {
            for inner in self[outer].arguments.clone() {
                let is_logic = |id: Id| bitwise(self[id].code, &[0; 3]).is_some();
                if !(is_logic(outer) && is_logic(inner))
                    || reads[inner.index()] > 1
                    || self[inner].block != self[outer].block
                {
                    continue;
                }
                let mut inputs = Arguments::new();
                for &id in self[outer].arguments.iter().chain(&self[inner].arguments) {
                    if id != inner && !inputs.contains(&id) {
                        inputs.push(id);
                    }
                }
                if inputs.len() <= 3 {
                    let table = self.truth_table(outer, &inputs);
                    inputs.resize(3, inputs[0]);
                    let node = &mut self.nodes[outer.index()];
                    (node.code, node.arguments) = (Code::Logic(table), inputs);
                }
            }
        }
    }

    fn truth_table(&self, id: Id, inputs: &[Id]) -> u8 {
        if let Some(place) = inputs.iter().position(|&input| input == id) {
            return [0xf0, 0xcc, 0xaa][place];
        }
        let mut tables = [0; 3];
        tables.iter_mut().zip(&self[id].arguments).for_each(|(table, &id)| *table = self.truth_table(id, inputs));
        bitwise(self[id].code, &tables).expect("only bitwise operations lie above the inputs")
    }

    /// Where a mask is a vector, a choice between a word and 0 is a bitwise operation, which is quicker.
    fn blend_by_logic(&mut self) {
        for id in (0..self.nodes.len() as u32).map(Id) {
            let Some([mask, yes, no]) = self.parts(Code::Blend, id) else { continue };
            let (code, kept) = match (self.as_word(yes), self.as_word(no)) {
                (_, Some(0)) => (Code::And, yes),
                (Some(0), _) => (Code::AndNot, no),
                _ => continue,
            };
            let node = &mut self.nodes[id.index()];
            (node.code, node.arguments) = (code, [mask, kept][..].into());
        }
    }
}

/// What a bitwise instruction gives for some bytes, or `None` for any other instruction.
pub fn bitwise(code: Code, &[a, b, c]: &[u8; 3]) -> Option<u8> {
    Some(match code {
        Code::And => a & b,
        Code::AndNot => !a & b,
        Code::Or => a | b,
        Code::Xor => a ^ b,
        Code::Logic(table) => (0..8).fold(0, |result, bit| {
            let line = (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
            result | (table >> line & 1) << bit
        }),
        _ => return None,
    })
}
