//! Copies that must seem to happen all at once, as where two paths meet.

use super::{Address, Assembler, Bank, Location};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Move {
    pub bank: Bank,
    pub to: Location,
    pub from: Location,
}

/// The slot that holds a value aside while a cycle of moves goes round.
pub const SPARE_SLOT: u32 = 0;

/// Makes the moves in an order in which none overwrites what another has yet to read.
pub fn make_moves(assembler: &mut dyn Assembler, mut moves: Vec<Move>) {
    let mut readers = FxHashMap::<Location, usize>::default();
    moves.iter().for_each(|step| *readers.entry(step.from).or_default() += 1);
    while let Some(&first) = moves.first() {
        let before = moves.len();
        moves.retain(|step| {
            let is_blocked = readers.get(&step.to).is_some_and(|&count| count > 0);
            if !is_blocked {
                assembler.copy(step.bank, step.to, step.from);
                readers.entry(step.from).and_modify(|count| *count -= 1);
            }
            is_blocked
        });
        if moves.len() == before {
            // Only cycles are left, so each place has one reader.
            let spare = Location::Memory(Address::Slot(SPARE_SLOT));
            assembler.copy(first.bank, spare, first.from);
            readers.remove(&first.from);
            moves[0].from = spare;
        }
    }
}
