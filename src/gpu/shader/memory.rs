//! Loads, stores, and the rows they go to.

use super::code::Code;
use crate::gpu::compile::Address;
use crate::ir::{Plane, Value};

impl Code<'_> {
    pub fn load(&mut self, plane: Plane, row: Value, out: Value) {
        let name = self.name(row);
        let word = self.word_at(plane, &name, self.is_within(plane, row));
        self.define(out, word);
    }

    /// The expression for a plane's word at a row, which may be past the end unless `is_within`.
    pub fn word_at(&mut self, plane: Plane, row: &str, is_within: bool) -> String {
        let length = self.context.bindings.address(plane).1;
        let row = if length > 0 && !is_within { format!("min({row}, {}u)", length - 1) } else { row.to_owned() };
        match &self.places(plane, &row)[..] {
            [] => "word(0u)".into(),
            [place] => place.clone(),
            places => {
                let word = self.fresh("loaded");
                self.line(format!("var {word} = 0u;"));
                self.by_piece(&row, places.iter().map(|place| format!("{word} = {place};")));
                word
            }
        }
    }

    pub fn store(&mut self, plane: Plane, row: Value, value: Value) {
        let (name, value) = (self.name(row), self.name(value));
        let length = self.context.bindings.address(plane).1;
        let write = |code: &mut Self| match &code.places(plane, &name)[..] {
            [place] => code.line(format!("{place} = {value};")),
            places => code.by_piece(&name, places.iter().map(|place| format!("{place} = {value};"))),
        };
        if self.is_within(plane, row) { write(self) } else { self.braces(format!("if {name} < {length}u"), write) }
    }

    /// Whether the row is sure to be one of the plane's.
    pub fn is_within(&self, plane: Plane, row: Value) -> bool {
        let end = self.row_ends.get(&row).copied();
        let end = end.or_else(|| self.context.leaves.constants.get(&row).map(|&row| u64::from(row) + 1));
        end.is_some_and(|end| end <= self.context.bindings.address(plane).1.into())
    }

    /// The row's word in each piece that might hold it.
    pub fn places(&self, plane: Plane, row: &str) -> Vec<String> {
        let mask = self.context.bindings.piece - 1;
        match self.context.bindings.address(plane).0 {
            Address::Whole(pieces) => match pieces[..] {
                [(slot, start)] => vec![format!("memory{slot}[{start}u + {row}]")],
                _ => pieces.iter().map(|(slot, _)| format!("memory{slot}[{row} & {mask}u]")).collect(),
            },
            Address::Piece(slot) => vec![format!("memory{slot}[{row} & {mask}u]")],
            Address::Window(slot, start) => vec![format!("memory{slot}[{start}u + {row} - params.first_row]")],
        }
    }

    fn by_piece(&mut self, row: &str, statements: impl Iterator<Item = String>) {
        let shift = self.context.bindings.piece.ilog2();
        for (piece, statement) in statements.enumerate() {
            self.line(format!("if ({row} >> {shift}u) == {piece}u {{ {statement} }}"));
        }
    }
}
