//! Scatters by `min=` and `max=`, in terms of the IR's scatter of the greatest word.

use super::Lowerer;
use super::index::Location;
use super::rank::word_scatter;
use crate::check::program::{Assign, Binary, Expr, TableId};
use crate::check::types::Scalar;
use crate::ir::build::Emit;
use crate::ir::{Plane, ScatterOp, Value, Values};
use crate::ops::Op;

impl Lowerer<'_> {
    /// Each target starts with a key that is greatest for the extreme value. A key of two words takes two scatters:
    /// only the rows that have the winning high word compete for the low one.
    pub(super) fn extreme_scatter(&mut self, assign: &Assign, table: TableId, index: &Expr, source: TableId) {
        let (scalar, is_min) = (assign.value.scalar(), assign.operator == Some(Binary::Min));
        let (size, words) = (scalar.words(), self.reached(table, &assign.path));
        // Each source row has whether it takes part, its target, and the keys of its value's components.
        let mut sent = self.column_of(source, 0, |lowerer, _| {
            let keep = lowerer.kept(&assign.filter);
            let evaluate =
                |lowerer: &mut Self| (lowerer.locate(table, index, index.span), lowerer.value(&assign.value));
            let Some((Location { row, inside, .. }, value)) = lowerer.when(keep, evaluate) else {
                return lowerer.zeros(2 + assign.value.ty.words());
            };
            let keep = lowerer.builder.op(Op::And, [keep, inside]);
            [keep, row].into_iter().chain(lowerer.winning_keys(is_min, scalar, &value)).collect()
        });
        if size > 1 {
            sent = self.kept_if_costly(sent);
        }
        let keys = self.table_scratch(table, words.len());
        for place in 0..size {
            // Whether a key has the high word that won in the target `row`.
            let competes = |lowerer: &mut Self, key: &[Value], planes: &[Plane], row: Value| {
                if place == 0 {
                    return lowerer.builder.constant(1);
                }
                let winner = lowerer.builder.load(planes[0], row);
                lowerer.builder.op(Op::Eq, [key[0], winner])
            };
            self.for_rows(table, |lowerer, row| {
                let old = lowerer.state(table, words.iter().copied());
                for (key, planes) in lowerer.winning_keys(is_min, scalar, &old).chunks(size).zip(keys.chunks(size)) {
                    let (stays, zero) = (competes(lowerer, key, planes, row), lowerer.builder.constant(0));
                    let start = lowerer.builder.op(Op::Select, [stays, key[place], zero]);
                    lowerer.builder.write(planes[place], start);
                }
                Values::new()
            });
            self.for_rows(source, |lowerer, row| {
                let sent = lowerer.read_column(&sent, row);
                for (key, planes) in sent[2..].chunks(size).cycle().zip(keys.chunks(size)) {
                    let takes_part = competes(lowerer, key, planes, sent[1]);
                    let keep = lowerer.builder.op(Op::And, [sent[0], takes_part]);
                    lowerer.builder.effect(word_scatter(
                        ScatterOp::Greatest,
                        planes[place],
                        [sent[1], key[place], keep],
                    ));
                }
                Values::new()
            });
        }
        self.for_rows(table, |lowerer, row| {
            for (planes, words) in keys.chunks(size).zip(words.chunks(size)) {
                let key: Values = planes.iter().map(|&plane| lowerer.builder.load(plane, row)).collect();
                let least = lowerer.complement(&key);
                let value = lowerer.extreme_value(is_min, scalar, &least);
                for (&word, value) in words.iter().zip(lowerer.canonical_scalar(scalar, &value)) {
                    lowerer.builder.write(lowerer.layout(table).plane(word), value);
                }
            }
            Values::new()
        });
    }

    fn winning_keys(&mut self, is_min: bool, scalar: Scalar, components: &[Value]) -> Values {
        let keys: Values =
            components.chunks(scalar.words()).flat_map(|x| self.extreme_key(is_min, scalar, x)).collect();
        self.complement(&keys)
    }
}
