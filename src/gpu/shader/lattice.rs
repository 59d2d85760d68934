//! The cell at an offset from a row's own.

use super::code::Code;
use crate::ir::{Edge, Plane, Shift, Value};

impl Code<'_> {
    pub fn neighbour(&mut self, row: Value, shift: &Shift, out: Value) {
        let (neighbour, _) = self.shifted(row, shift);
        if self.is_cell(row, shift) {
            self.row_ends.insert(out, cells(shift));
        }
        self.define(out, neighbour);
    }

    pub fn load_neighbour(&mut self, plane: Plane, row: Value, shift: &Shift, outside: u32, out: Value) {
        let ((neighbour, exits), name) = (self.shifted(row, shift), self.fresh("neighbour"));
        self.line(format!("let {name} = {neighbour};"));
        let is_within = self.is_cell(row, shift) && cells(shift) <= self.context.bindings.address(plane).1.into();
        let word = self.word_at(plane, &name, is_within);
        if exits.is_empty() {
            return self.define(out, word);
        }
        self.define(out, format!("select({word}, {outside:#x}u | hidden_zero, {})", exits.join(" | ")));
    }

    fn is_cell(&self, row: Value, shift: &Shift) -> bool {
        self.row_ends.get(&row).is_some_and(|&end| end <= cells(shift))
    }

    /// The expression for the neighbour's row, or the nearest, and a test for each open edge that it may be past.
    fn shifted(&mut self, row: Value, shift: &Shift) -> (String, Vec<String>) {
        let row = self.name(row);
        let (mut sum, mut exits, mut stride) = (row.clone(), Vec::new(), 1);
        for axis in 0..3 {
            let (extent, edge) = (shift.extent[axis].max(1), shift.edges[axis]);
            if let Some(offset) = self.shortest_offset(shift.offset[axis], edge, extent) {
                let (at, moved) = (self.fresh("at"), self.fresh("moved"));
                self.line(format!("let {at} = ({row} / {stride}u) % {extent}u;"));
                self.line(format!("let {moved} = {at} + {offset};"));
                // An offset is shorter than 2^31, so its sign says which end a coordinate has passed.
                let past = match edge {
                    Edge::Wrap => format!("select({moved} - {extent}u, {moved} + {extent}u, {offset} >= SIGN)"),
                    Edge::Clamp | Edge::Open => format!("select({}u, 0u, {offset} >= SIGN)", extent - 1),
                };
                sum += &format!(" + (select({moved}, {past}, {moved} >= {extent}u) - {at}) * {stride}u");
                if edge == Edge::Open {
                    exits.push(format!("({moved} >= {extent}u)"));
                }
            }
            stride = extent.wrapping_mul(stride);
        }
        (sum, exits)
    }

    /// The expression for [`Edge::shortest`] of an offset, unless that is known to be 0.
    fn shortest_offset(&mut self, offset: Value, edge: Edge, extent: u32) -> Option<String> {
        if let Some(&word) = self.context.leaves.constants.get(&offset) {
            let shortest = edge.shortest(word as i32, extent);
            return (shortest != 0).then(|| format!("{}u", shortest as u32));
        }
        let (offset, name) = (self.name(offset), self.fresh("offset"));
        let shortest = match edge {
            Edge::Wrap => format!("signed_remainder({offset}, {extent}u)"),
            Edge::Clamp | Edge::Open => format!("bitcast<u32>(clamp(bitcast<i32>({offset}), -{extent}i, {extent}i))"),
        };
        self.line(format!("let {name} = {shortest};"));
        Some(name)
    }
}

fn cells(shift: &Shift) -> u64 {
    shift.extent.iter().map(|&extent| u64::from(extent)).product()
}
