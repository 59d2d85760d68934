//! Assignments to variables, records, columns and rows, and scatters.

use super::Lowerer;
use super::arithmetic::{Operand, overflow_words};
use super::budget::WORDS_A_STEP;
use super::faults::Piece::{Shown, Text};
use super::index::Location;
use super::reduce::number_of;
use super::scope::Binding;
use super::tools::NoteKind;
use crate::check::program::{Access, Assign, Binary, Expr, Rows, TableId, Target};
use crate::check::types::Scalar;
use crate::ir::build::Emit;
use crate::ir::{Effect, Plane, Scatter, ScatterOp, Value, Values};
use crate::ops::Op;
use crate::source::Span;

/// An assignment loads the whole of a row of at most this many words, which keeps those loads out of its `where`.
const WHOLE_ROW_WORDS: usize = 32;

/// The words of a row that an assignment loads, and the rest of the way from them to what it assigns.
struct RowPart<'a> {
    table: TableId,
    words: Vec<usize>,
    path: &'a [Access],
}

impl Lowerer<'_> {
    pub(super) fn assign(&mut self, assign: &Assign, span: Span) {
        match &assign.target {
            Target::Local(local) if let Binding::Array { array, length } = *self.scope.binding(*local) => {
                self.assign_in_memory(assign, array, length, span);
            }
            Target::Local(local) => {
                let old = self.scope.single(*local).clone();
                let new = self.assigned(assign, &old, span);
                self.scope.bind(*local, Binding::Single(new));
            }
            Target::Record(table) => {
                let (row, inside) = (self.builder.constant(0), self.builder.constant(1));
                self.assign_row(assign, *table, Location { row, inside, neighbour: None }, span);
            }
            Target::Row(table, index) => {
                let location = self.locate(*table, index, index.span);
                self.assign_row(assign, *table, location, span);
            }
            Target::Column(table) => drop(self.for_rows(*table, |lowerer, _| {
                let (keep, part) = (lowerer.kept(&assign.filter), lowerer.row_part(*table, &assign.path));
                let old = lowerer.state(*table, part.words.iter().copied());
                let assigned = |lowerer: &mut Self| lowerer.stored(assign, &part, &old, span);
                let new = lowerer.choose(keep, assigned, |_| old.clone());
                lowerer
                    .changes(&part, &old, &new)
                    .into_iter()
                    .for_each(|(plane, word)| lowerer.builder.write(plane, word));
                Values::new()
            })),
            Target::Scatter { table, index, rows } => self.scatter(assign, *table, index, *rows, span),
        }
    }

    fn row_part<'p>(&self, table: TableId, path: &'p [Access]) -> RowPart<'p> {
        let is_wide = self.layout(table).planes.len() > WHOLE_ROW_WORDS;
        let fields = path.iter().take_while(|access| is_wide && matches!(access, Access::Words(_))).count();
        RowPart { table, words: self.reached(table, &path[..fields]), path: &path[fields..] }
    }

    fn assign_row(&mut self, assign: &Assign, table: TableId, Location { row, inside, .. }: Location, span: Span) {
        if self.builder.as_constant(inside) == Some(1) && self.assign_in_long_field(assign, table, row, span) {
            return;
        }
        let (part, default) = (self.row_part(table, &assign.path), &self.layout(table).default);
        let old = self.at(Some(row), |lowerer| lowerer.state(table, part.words.iter().copied()));
        let outside: Values = part.words.iter().map(|word| self.builder.constant(default[*word])).collect();
        let old = self.builder.select(inside, &old, &outside);
        let new = self.stored(assign, &part, &old, span);
        self.when(inside, |lowerer| {
            for (plane, word) in lowerer.changes(&part, &old, &new) {
                lowerer.builder.store(plane, row, word);
            }
        });
    }

    /// Part of a row after the assignment, with the NaNs of what was assigned made canonical.
    fn stored(&mut self, assign: &Assign, part: &RowPart, old: &[Value], span: Span) -> Values {
        self.record_write(part.table, &assign.path);
        self.update(old, part.path, &mut |lowerer, old| {
            let new = lowerer.new_value(assign, old, span);
            lowerer.canonical(&assign.ty, new)
        })
    }

    fn changes(&self, part: &RowPart, old: &[Value], new: &[Value]) -> Vec<(Plane, Value)> {
        let planes = part.words.iter().map(|word| self.layout(part.table).plane(*word));
        planes
            .zip(old.iter().zip(new))
            .filter(|(_, (old, new))| old != new)
            .map(|(plane, (_, new))| (plane, *new))
            .collect()
    }

    /// The target's whole value after the assignment.
    pub(super) fn assigned(&mut self, assign: &Assign, old: &[Value], span: Span) -> Values {
        self.update(old, &assign.path, &mut |lowerer, old| lowerer.new_value(assign, old, span))
    }

    pub(super) fn new_value(&mut self, assign: &Assign, old: &[Value], span: Span) -> Values {
        let Some(operator) = assign.operator else { return self.value(&assign.value) };
        let old = Operand { scalar: assign.ty.component().expect("only numbers have operators"), words: old.into() };
        let combine = |lowerer: &mut Self| {
            lowerer.note(span, NoteKind::Before(assign.ty.clone()), &old.words);
            let operand = lowerer.operand(&assign.value);
            lowerer.binary(operator, &old, &operand, span)
        };
        self.noted(span, combine, |_, words| (NoteKind::Value(assign.ty.clone()), words.clone()))
    }

    /// For each of a value's `words`, whether `path` leads to it.
    pub(super) fn marked(&mut self, path: &[Access], words: usize) -> Values {
        let zeros = self.zeros(words);
        self.update(&zeros, path, &mut |lowerer, part| lowerer.builder.constants(&vec![1; part.len()]))
    }

    /// Replaces the part of `whole` at the end of `path` by what `change` makes of it.
    fn update(
        &mut self,
        whole: &[Value],
        path: &[Access],
        change: &mut dyn FnMut(&mut Self, &[Value]) -> Values,
    ) -> Values {
        self.builder.add_steps(whole.len() / WORDS_A_STEP);
        match path {
            [] => change(self, whole),
            [Access::Words(words), rest @ ..] => {
                let part: Values = words.iter().map(|word| whole[*word]).collect();
                let mut whole = Values::from(whole);
                words.iter().zip(self.update(&part, rest, change)).for_each(|(word, new)| whole[*word] = new);
                whole
            }
            [Access::Element { index, length }, rest @ ..] => {
                let index = self.element_index(index, *length, index.span);
                let part = self.element(whole, index, *length);
                let part = self.update(&part, rest, change);
                if let Some(place) = self.constant_place(index, *length) {
                    let mut whole = Values::from(whole);
                    whole[place * part.len()..][..part.len()].copy_from_slice(&part);
                    return whole;
                }
                let element = |place: usize| {
                    let chosen = self.builder.with(Op::Eq, index, place as u32);
                    self.builder.select(chosen, &part, &whole[place * part.len()..][..part.len()])
                };
                (0..*length).flat_map(element).collect()
            }
        }
    }

    /// The words of a table's row that `path` can reach.
    pub(super) fn reached(&self, table: TableId, path: &[Access]) -> Vec<usize> {
        let fields =
            path.iter().map_while(|access| if let Access::Words(words) = access { Some(words.clone()) } else { None });
        let reached = fields.reduce(|outer, words| words.iter().map(|word| outer[*word]).collect());
        reached.unwrap_or_else(|| (0..self.layout(table).planes.len()).collect())
    }

    fn scatter(&mut self, assign: &Assign, table: TableId, index: &Expr, rows: Rows, span: Span) {
        self.record_write(table, &assign.path);
        let op = match assign.operator {
            Some(Binary::Add) => ScatterOp::Add,
            Some(Binary::Subtract) => ScatterOp::Subtract,
            _ => return self.extreme_scatter(assign, table, index, self.table_of(rows)),
        };
        let (scalar, layout) = (assign.value.scalar(), self.layout(table));
        let planes: Vec<_> = self.reached(table, &assign.path).into_iter().map(|word| layout.plane(word)).collect();
        let (end, hint) = overflow_words(scalar);
        let (start, name) = (Text("integer overflow: the total for row "), Text(&self.table(table).name));
        let (site, _) =
            self.site(span, Vec::new(), &[start, Shown(Scalar::Integer, &[]), Text(" of "), name, Text(end)], hint);
        let excused = self.excused_targets(table, scalar, &planes);
        self.over(Some(rows), |lowerer| {
            let keep = lowerer.kept(&assign.filter);
            let evaluate =
                |lowerer: &mut Self| (lowerer.locate(table, index, index.span), lowerer.operand(&assign.value));
            let Some((Location { row, inside, .. }, terms)) = lowerer.when(keep, evaluate) else {
                return Values::new();
            };
            let keep = lowerer.builder.op(Op::And, [keep, inside]);
            for (component, planes) in planes.chunks(scalar.words()).enumerate() {
                let (number, arguments) = (number_of(scalar), terms.component(component).into());
                let scatter = Scatter { number, planes: planes.into(), row, arguments, op, keep, site };
                if let Some(excused) = excused.get(component) {
                    lowerer.scatter_excuse(&scatter, scalar, *excused);
                }
                lowerer.builder.effect(Effect::Scatter(scatter));
            }
            Values::new()
        });
        self.trap_targets(table, scalar, &planes, &excused, span);
    }
}
