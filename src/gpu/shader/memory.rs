//! Loads, stores, and the rows they go to.

use super::code::Code;
use crate::gpu::compile::Address;
use crate::ir::{Plane, Shift, Value};

impl Code<'_> {
    pub fn load(&mut self, plane: Plane, row: Value, out: Value) {
        let length = self.context.bindings.address(plane).1;
        let mut name = self.name(row);
        if length > 0 && !self.is_within(plane, row) {
            name = format!("min({name}, {}u)", length - 1);
        }
        match &self.places(plane, &name)[..] {
            [] => self.define(out, "word(0u)"),
            [place] => self.define(out, place),
            places => {
                self.assign(out, "0u");
                self.by_piece(&name, places.iter().map(|place| format!("{out} = {place};")));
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
    fn is_within(&self, plane: Plane, row: Value) -> bool {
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

    /// Chooses by one bit of the index at a time, so that the options stay in registers.
    pub fn pick(&mut self, index: Value, options: &[Value], out: Value) {
        let (index, mut names) = (self.name(index), self.names(options));
        let mut bit = 1;
        while names.len() > 1 {
            let choose = |pair: &[String]| {
                let [even, odd] = pair else { return pair[0].clone() };
                let name = self.fresh("option");
                self.line(format!("let {name} = select({even}, {odd}, ({index} & {bit}u) != 0u);"));
                name
            };
            names = names.chunks(2).map(choose).collect();
            bit *= 2;
        }
        self.define(out, names.pop().unwrap_or_else(|| "word(0u)".into()));
    }

    pub fn neighbour(&mut self, row: Value, shift: &Shift, out: Value) {
        let name = self.name(row);
        let cells: u64 = shift.extent.iter().map(|&extent| u64::from(extent)).product();
        let within = self.row_ends.get(&row).is_some_and(|&end| end <= cells);
        let (mut sum, mut stride) = (name.clone(), 1);
        for axis in 0..3 {
            let (extent, distance) = (shift.extent[axis], shift.offset[axis].unsigned_abs());
            if distance > 0 {
                let at = format!("(({name} / {stride}u) % {extent}u)");
                let (sign, room) =
                    if shift.offset[axis] > 0 { ('+', format!("({}u - {at})", extent - 1)) } else { ('-', at) };
                let moved = if shift.wraps[axis] {
                    format!("select({distance}u, {}u, {room} < {distance}u)", distance.wrapping_sub(extent))
                } else {
                    format!("min({distance}u, {room})")
                };
                sum += &format!(" {sign} {moved} * {stride}u");
            }
            stride = extent.wrapping_mul(stride);
        }
        self.row_ends.extend(within.then_some((out, cells)));
        self.define(out, sum);
    }
}
