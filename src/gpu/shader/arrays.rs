//! Computed indices: among values, and among planes.

use super::code::Code;
use crate::gpu::compile::Address;
use crate::ir::{Plane, Value};

impl Code<'_> {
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

    pub fn load_indexed(&mut self, planes: &[Plane], index: Value, row: Value, out: Value) {
        self.assign(out, "0u");
        self.among(
            planes,
            index,
            row,
            |place| format!("{out} = {place};"),
            |code, plane| {
                let name = code.name(row);
                let word = code.word_at(plane, &name, true);
                code.line(format!("{out} = {word};"));
            },
        );
    }

    pub fn store_indexed(&mut self, planes: &[Plane], index: Value, row: Value, value: Value) {
        let name = self.name(value);
        self.among(
            planes,
            index,
            row,
            |place| format!("{place} = {name};"),
            |code, plane| code.store(plane, row, value),
        );
    }

    /// Writes a branch for each run of planes that are evenly spaced in one buffer, which is usually all of them.
    /// `at_place` gives the statement for a word of a run, and `alone` sees to a plane that is in no run.
    fn among(
        &mut self,
        planes: &[Plane],
        index: Value,
        row: Value,
        at_place: impl Fn(String) -> String,
        alone: impl Fn(&mut Self, Plane),
    ) {
        let (index, row, bindings) = (self.name(index), self.name(row), self.context.bindings);
        // A plane's slot and first word, and what to take from a row to find its distance from that word.
        let start = |plane: &Plane| match *bindings.address(*plane).0 {
            Address::Whole(ref pieces) if let [(slot, start)] = pieces[..] => Some((slot, start, "0u")),
            Address::Window(slot, start) => Some((slot, start, "params.first_row")),
            _ => None,
        };
        let starts: Vec<_> = planes.iter().map(start).collect();
        let (mut first, length) = (0, bindings.address(planes[0]).1);
        while first < planes.len() {
            let test = |count: usize| format!("if ({index} - {first}u < {count}u) & ({row} < {length}u)");
            if let [Some((slot, start, origin)), Some((_, next, _)), ..] = starts[first..] {
                let stride = next.wrapping_sub(start);
                let expected =
                    (0u32..).map(|number| Some((slot, start.wrapping_add(number.wrapping_mul(stride)), origin)));
                let count =
                    starts[first..].iter().zip(expected).take_while(|(found, expected)| *found == expected).count();
                let place = format!("memory{slot}[{start}u + ({index} - {first}u) * {stride}u + {row} - {origin}]");
                self.line(format!("{} {{ {} }}", test(count), at_place(place)));
                first += count;
            } else {
                self.braces(test(1), |code| alone(code, planes[first]));
                first += 1;
            }
        }
    }
}
