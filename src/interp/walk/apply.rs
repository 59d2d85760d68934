//! Applies an operation in the cheapest way that its arguments' forms allow.

use super::{Walker, divide, ramp};
use crate::interp::code::{Apply, MOST_SCREENED};
use crate::interp::tile::{Column, Form, Kernel, MOST_INPUTS, MOST_OUTPUTS, Tile};
use crate::ops::Op;
use smallvec::SmallVec;

impl Walker {
    #[inline(always)]
    pub(super) fn apply(&mut self, node: &Apply) {
        if !(node.kernel.shared)(&mut self.columns, &node.inputs, &node.outs) {
            self.apply_to_rows(node);
        }
    }

    /// Applies a node whose arguments differ from row to row.
    #[inline(never)]
    fn apply_to_rows(&mut self, node: &Apply) {
        if node.has_shortcuts && self.shortcut(node) {
            return;
        }
        self.prefetcher.advance();
        let mut results: SmallVec<Tile, MOST_OUTPUTS> = node.outs.iter().map(|_| Tile::new()).collect();
        let arguments: SmallVec<&Column, MOST_INPUTS> = node.inputs.iter().map(|&input| &self[input]).collect();
        self.frame.run_into(node.kernel, &arguments, &mut results);
        drop(arguments);
        for (&out, tile) in node.outs.iter().zip(results) {
            self[out] = tile.into();
        }
    }

    /// Runs a screen if that is quicker than its plain nodes, and says whether it did their work.
    pub(super) fn passes_screen(&mut self, screen: &Apply) -> bool {
        let unused = Column::default();
        let arguments: [_; MOST_SCREENED] =
            std::array::from_fn(|place| screen.inputs.get(place).map_or(&unused, |&input| &self[input]));
        if arguments.iter().all(|column| !matches!(column.form(), Form::Stored(_))) {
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
