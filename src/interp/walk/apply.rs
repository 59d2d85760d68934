//! Applies an operation in the cheapest way that its arguments' forms allow.

use super::{Walker, divide, ramp};
use crate::interp::code::Apply;
use crate::interp::tile::{Call, Column, Formula, Frame, Kernel, MOST_INPUTS, MOST_OUTPUTS, Stored, Tile};
use crate::ops::Op;
use smallvec::SmallVec;
use std::ptr::NonNull;

impl Walker {
    #[inline]
    pub(super) fn apply(&mut self, node: &Apply) {
        // SAFETY: there is no destination.
        unsafe { self.apply_into(node, None) }
    }

    /// Applies `node`, and may leave its one result at `destination` rather than in a tile.
    ///
    /// # Safety
    /// `destination` must meet the terms of [`Stored::in_place`] for the frame's rows, and be this
    /// thread's to write. An argument may lie exactly there, but may not overlap it otherwise.
    #[inline(always)]
    pub unsafe fn apply_into(&mut self, node: &Apply, destination: Option<NonNull<u32>>) {
        let mut arguments = [0; MOST_INPUTS];
        for (argument, &input) in arguments.iter_mut().zip(&node.inputs) {
            let Column::Same(word) = self[input] else {
                // SAFETY: the caller's promise is passed on.
                return unsafe { self.apply_to_rows(node, destination) };
            };
            *argument = word;
        }
        let mut results = [0; MOST_OUTPUTS];
        (node.kernel.single)(&arguments, &mut results);
        for (&out, &word) in node.outs.iter().zip(&results) {
            self[out] = Column::Same(word);
        }
    }

    #[inline(never)]
    unsafe fn apply_to_rows(&mut self, node: &Apply, destination: Option<NonNull<u32>>) {
        if node.op.is_some_and(|op| self.shortcut(op, node)) {
            return self.release_dying(node);
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.run_kernel(node, destination) };
    }

    /// Runs a screen if that is quicker than its plain nodes, and says whether it did their work.
    pub(super) fn passes_screen(&mut self, screen: &Apply) -> bool {
        // SAFETY: there is no destination.
        screen.inputs.iter().any(|&input| matches!(self[input], Column::Stored(_)))
            && unsafe { self.run_kernel(screen, None) }
    }

    #[inline(always)]
    unsafe fn run_kernel(&mut self, node: &Apply, destination: Option<NonNull<u32>>) -> bool {
        let mut call = Call::EMPTY;
        let mut ramps = SmallVec::<[Stored; 2]>::new();
        for (place, &input) in node.inputs.iter().enumerate() {
            match &self[input] {
                Column::Same(word) => call.same[place] = *word,
                Column::Stored(stored) => call.inputs[place] = stored.start().as_ptr(),
                ramp => {
                    let stored = self.frame.stored(ramp);
                    call.inputs[place] = stored.start().as_ptr();
                    ramps.push(stored);
                }
            }
        }
        self.release_dying(node);
        for (output, &out) in call.outputs.iter_mut().zip(&node.outs) {
            let stored = match destination {
                // SAFETY: the caller vouches for it.
                Some(start) => unsafe { Stored::in_place(start, self.frame.rows) },
                None => Tile::new().into(),
            };
            *output = stored.start().as_ptr();
            self.columns[out.index()] = Column::Stored(stored);
        }
        // SAFETY: a stored column covers the frame's padded rows. A dying input's tile stays
        // allocated, and can only have become an output as a whole.
        unsafe { (node.kernel.tile)(&self.frame, &call) }
    }

    #[inline]
    fn release_dying(&mut self, node: &Apply) {
        let mut dying = node.dying;
        while dying != 0 {
            self[node.inputs[dying.trailing_zeros() as usize]] = Column::default();
            dying &= dying - 1;
        }
    }

    /// Sets the results and returns true, if there is a better way than the operation's kernel.
    #[inline]
    fn shortcut(&mut self, op: Op, node: &Apply) -> bool {
        let result = match (op, &node.inputs[..]) {
            (Op::Philox, _) => return self.philox(node),
            (Op::Draw, _) => self.draw(node),
            (Op::Select, &[condition, chosen, other]) => match (&self[condition], &self[chosen], &self[other]) {
                (Column::Same(0), _, arm) | (Column::Same(_), arm, _) => Some(arm.clone()),
                (_, Column::Same(chosen), Column::Same(other)) if chosen == other => Some(Column::Same(*chosen)),
                _ => None,
            },
            (_, &[left, right]) => self.binary_shortcut(op, node.kernel, &self[left], &self[right]),
            _ => None,
        };
        result.map(|result| self[node.outs[0]] = result).is_some()
    }

    #[inline]
    fn binary_shortcut(&self, op: Op, kernel: Kernel, left: &Column, right: &Column) -> Option<Column> {
        match (op, left, right) {
            (Op::And | Op::Mul, Column::Same(0), _) | (Op::And | Op::Mul, _, Column::Same(0)) => Some(Column::Same(0)),
            (Op::Or | Op::Xor | Op::Add, Column::Same(0), other)
            | (Op::Or | Op::Xor | Op::Add, other, Column::Same(0)) => Some(other.clone()),
            (Op::DivSigned | Op::RemSigned | Op::DivUnsigned | Op::RemUnsigned, _, &Column::Same(divisor)) => {
                let closed = ramp::apply(op, kernel, left, right, self.frame.rows);
                closed.or_else(|| divide::by_word(&self.frame, op, left, divisor))
            }
            (_, Column::Stored(_), _) | (_, _, Column::Stored(_)) => None,
            _ => ramp::apply(op, kernel, left, right, self.frame.rows),
        }
    }
}

/// Applies a function to columns that belong to no value.
pub fn run<const I: usize, const O: usize, F: Formula<I, O>>(frame: &Frame, arguments: [&Column; I]) -> [Column; O] {
    let mut call = Call::EMPTY;
    let stored = arguments.map(|column| column.same().is_none().then(|| frame.stored(column)));
    for (place, (column, stored)) in arguments.iter().zip(&stored).enumerate() {
        match stored {
            Some(stored) => call.inputs[place] = stored.start().as_ptr(),
            None => call.same[place] = column.at(0),
        }
    }
    let tiles: [Tile; O] = std::array::from_fn(|_| Tile::new());
    call.outputs.iter_mut().zip(&tiles).for_each(|(output, tile)| *output = tile.start().as_ptr());
    // SAFETY: a stored column covers the frame's padded rows, and the outputs are new tiles.
    unsafe { (Kernel::new::<I, O, F>().tile)(frame, &call) };
    tiles.map(Column::from)
}
