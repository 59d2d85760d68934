//! Applies an operation in the cheapest way that its arguments' forms allow.

use super::{Walker, divide, ramp};
use crate::interp::code::{Apply, MOST_SCREENED};
use crate::interp::tile::{Column, Form, Kernel, MOST_INPUTS, MOST_OUTPUTS, Operand, Tile};
use crate::ops::Op;
use std::ptr::NonNull;

impl Walker {
    #[inline(always)]
    pub(super) fn apply(&mut self, node: &Apply) {
        if !(node.is_likely_shared && (node.kernel.shared)(&mut self.columns, &node.inputs, &node.outs)) {
            let destination = node.write.and_then(|write| self.destinations.get(write).copied());
            // SAFETY: whoever sets the destinations vouches for them.
            unsafe { self.apply_into(node, destination) }
        }
    }

    /// Applies `node`, and may leave its one result at `destination` rather than in a tile.
    ///
    /// # Safety
    /// `destination` must meet the terms of [`Column::in_place`] for the frame's rows, and be this
    /// thread's to write. An argument may lie exactly there, but may not overlap it otherwise.
    #[inline(always)]
    pub unsafe fn apply_into(&mut self, node: &Apply, destination: Option<NonNull<u32>>) {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            // The commonest shapes get their own copy of the code, with its loops unrolled.
            match (node.inputs.len(), node.outs.len()) {
                _ if !node.chain.is_empty() => self.apply_chain(node, destination),
                (1, 1) => self.apply_shaped::<1, 1>(node, destination),
                (2, 1) => self.apply_shaped::<2, 1>(node, destination),
                (3, 1) => self.apply_shaped::<3, 1>(node, destination),
                (4, 1) => self.apply_shaped::<4, 1>(node, destination),
                (5, 1) => self.apply_shaped::<5, 1>(node, destination),
                (6, 1) => self.apply_shaped::<6, 1>(node, destination),
                _ => self.apply_shaped::<MOST_INPUTS, MOST_OUTPUTS>(node, destination),
            }
        }
    }

    /// `I` and `O` are the node's numbers of inputs and results, or the most that any node has.
    #[inline(never)]
    unsafe fn apply_shaped<const I: usize, const O: usize>(&mut self, node: &Apply, destination: Option<NonNull<u32>>) {
        let (inputs, outs) =
            if O == 1 { (&node.inputs[..I], &node.outs[..1]) } else { (&node.inputs[..], &node.outs[..]) };
        let (mut operands, mut any_stored, mut any_ramp) = ([Operand::NONE; I], false, false);
        for (operand, &input) in operands.iter_mut().zip(inputs) {
            match self[input].form() {
                Form::Same(word) => operand.word = word,
                Form::Stored(words) => (operand.words, any_stored) = (words.as_ptr(), true),
                Form::Ramp(_) => any_ramp = true,
            }
        }
        if !any_stored && !any_ramp {
            let mut results = [0; O];
            (node.kernel.single)(&operands, &mut results);
            return outs.iter().zip(results).for_each(|(&out, word)| self[out] = Column::word(word));
        }
        if node.has_shortcuts && self.shortcut(node) {
            return self.release_dying(node.dying, inputs);
        }
        if any_ramp {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.apply_to_ramps(node, destination) };
        }
        self.prefetcher.advance();
        self.release_dying(node.dying, inputs);
        let mut outputs = [std::ptr::null_mut(); O];
        for (output, &out) in outputs.iter_mut().zip(outs) {
            // SAFETY: the caller vouches for it.
            let column = destination
                .map_or_else(|| Tile::new().into(), |start| unsafe { Column::in_place(start, self.frame.rows) });
            *output = column.start().map_or(*output, NonNull::as_ptr);
            self[out] = column;
        }
        // SAFETY: a stored column covers the frame's padded rows. A dying input's tile stays
        // allocated, and can only have become an output as a whole.
        unsafe { (node.kernel.tile)(&self.frame, &operands, &outputs) };
    }

    /// Writes out the first ramp among the arguments for the length of this node.
    #[inline(never)]
    unsafe fn apply_to_ramps(&mut self, node: &Apply, destination: Option<NonNull<u32>>) {
        let Some(&input) = node.inputs.iter().find(|&&input| matches!(self[input].form(), Form::Ramp(_))) else {
            return;
        };
        let written = self.frame.stored(&self[input]).into();
        let ramp = std::mem::replace(&mut self[input], written);
        // SAFETY: the caller's promise is passed on.
        unsafe { self.apply_into(node, destination) };
        self[input] = ramp;
    }

    #[inline(always)]
    pub(super) fn release_dying(&mut self, dying: u16, inputs: &[crate::ir::Value]) {
        for (place, &input) in inputs.iter().enumerate() {
            if dying >> place & 1 != 0 {
                self[input] = Column::default();
            }
        }
    }

    /// Runs a screen if that is quicker than its plain nodes, and says whether it did their work.
    pub(super) fn passes_screen(&mut self, screen: &Apply) -> bool {
        let unused = Column::default();
        let arguments: [_; MOST_SCREENED] =
            std::array::from_fn(|place| screen.inputs.get(place).map_or(&unused, |&input| &self[input]));
        if arguments.iter().all(|column| column.start().is_none()) {
            return false;
        }
        self.prefetcher.advance();
        let ([result], passed) = self.frame.run(screen.kernel, arguments);
        if let Some(&out) = screen.outs.first() {
            self[out] = result;
        }
        passed
    }

    /// Sets the results and returns true, if there is a better way than the operation's kernel.
    #[inline(never)]
    fn shortcut(&mut self, node: &Apply) -> bool {
        let result = match (node.op, &node.inputs[..]) {
            (Some(Op::Philox), _) => return self.philox(node),
            (Some(op @ (Op::Draw | Op::Uniform)), _) => self.draw(node, op == Op::Uniform),
            (Some(Op::Select), &[condition, chosen, other]) => match self[condition].same() {
                Some(word) => Some(self[if word != 0 { chosen } else { other }].clone()),
                None => self[chosen].same().filter(|&word| self[other].same() == Some(word)).map(Column::word),
            },
            (Some(op), &[left, right]) => self.binary_shortcut(op, node.kernel, &self[left], &self[right]),
            _ => None,
        };
        result.map(|result| self[node.outs[0]] = result).is_some()
    }

    #[inline(always)]
    fn binary_shortcut(&self, op: Op, kernel: Kernel, left: &Column, right: &Column) -> Option<Column> {
        match (op, left.form(), right.form()) {
            (Op::And | Op::Mul, Form::Same(0), _) | (Op::And | Op::Mul, _, Form::Same(0)) => Some(Column::word(0)),
            (Op::Or | Op::Xor | Op::Add, Form::Same(0), _) => Some(right.clone()),
            (Op::Or | Op::Xor | Op::Add, _, Form::Same(0)) => Some(left.clone()),
            (Op::DivSigned | Op::RemSigned | Op::DivUnsigned | Op::RemUnsigned, _, Form::Same(divisor)) => {
                let closed = ramp::apply(op, kernel, left, right, self.frame.rows);
                closed.or_else(|| divide::by_word(&self.frame, op, left, divisor))
            }
            (Op::And, Form::Ramp(ramp), Form::Same(1)) if ramp.stride % 2 == 1 => Some(Column::parities(ramp.first)),
            (Op::Eq | Op::Ne, _, Form::Same(word @ (0 | 1))) if left.is_parities() => {
                Some(Column::parities(u32::from((left.at(0) == word) == (op == Op::Eq))))
            }
            (_, Form::Stored(_), _) | (_, _, Form::Stored(_)) => None,
            _ => ramp::apply(op, kernel, left, right, self.frame.rows),
        }
    }
}

/// Whether it is worth asking for a way around an operation's kernel. Those on floats have none.
pub fn has_shortcuts(op: Op, inputs: usize) -> bool {
    op <= Op::MulOverflows || matches!((op, inputs), (Op::Philox | Op::Draw, _) | (Op::Uniform, 2..))
}
