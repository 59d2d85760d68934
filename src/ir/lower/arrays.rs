//! Long arrays. However many indices lead to a part of one, they become a single computed index.

use super::Lowerer;
use super::scope::Binding;
use crate::check::program::{Access, Assign, Expr, ExprKind, LocalId, Statement, StatementKind, TableId, Target};
use crate::check::types::Type;
use crate::ir::build::Emit;
use crate::ir::{Inst, Plane, SHORT_ARRAY, Value, Values};
use crate::ops::Op;
use crate::source::Span;
use rustc_hash::FxHashSet;

/// One step from a value to a part of it.
#[derive(Clone, Copy)]
enum Step<'e> {
    Words(&'e [usize]),
    Element { index: &'e Expr, length: usize, span: Span },
}

/// A part of a value: each of its `words` lies `index * stride` words further on.
struct Part {
    words: Vec<usize>,
    index: Value,
    stride: usize,
    /// `index` is below this.
    places: usize,
}

/// Where the words of a value are.
enum Source {
    Values(Values),
    State(TableId),
    Variable(Value),
}

impl Part {
    /// The places where one of its words may be.
    fn choices(&self, word: usize) -> impl Iterator<Item = usize> + use<> {
        (word..).step_by(self.stride).take(self.places)
    }
}

impl Lowerer<'_> {
    /// The value of `expr`, if it is a part of a long array or of a variable that is kept in memory.
    pub(super) fn long_array_part(&mut self, expr: &Expr) -> Option<Values> {
        let (mut whole, mut steps) = (expr, Vec::new());
        loop {
            let (inner, step) = match &*whole.kind {
                ExprKind::Words(inner, words) => (inner, Step::Words(words)),
                ExprKind::Element(inner, index) if let Type::Array(_, length) | Type::Vector(_, length) = inner.ty => {
                    (inner, Step::Element { index, length, span: whole.span })
                }
                _ => break,
            };
            whole = inner;
            steps.push(step);
        }
        steps.reverse();
        let variable = if let ExprKind::Local(local) = *whole.kind { self.scope.array(local) } else { None };
        if !((variable.is_some() || is_long(&steps)) && self.can_follow(&steps)) {
            return None;
        }
        let source = match (variable, &*whole.kind) {
            (Some(array), _) => Source::Variable(array),
            (_, ExprKind::State(table)) => Source::State(*table),
            _ => Source::Values(self.value(whole)),
        };
        let part = self.follow(&steps, whole.ty.words());
        Some(self.read_part(&source, &part))
    }

    /// The debugger notes the value at each step, and the components of a swizzle are not evenly spaced.
    fn can_follow(&self, steps: &[Step]) -> bool {
        let is_swizzle =
            |step: &Step| matches!(step, Step::Words(words) if words.array_windows().any(|[a, b]| a + 1 != *b));
        let last_index = steps.iter().rposition(|step| matches!(step, Step::Element { .. }));
        !self.is_noting() && !steps[..last_index.unwrap_or(0)].iter().any(is_swizzle)
    }

    /// Evaluates and checks the indices on the way into a value of `words` words.
    fn follow(&mut self, steps: &[Step], words: usize) -> Part {
        let (mut range, mut swizzle, mut indices) = (0..words, None::<Vec<usize>>, Vec::new());
        for step in steps {
            match *step {
                Step::Words(words) => {
                    let place = |word: &usize| swizzle.as_ref().map_or(range.start + word, |outer| outer[*word]);
                    swizzle = Some(words.iter().map(place).collect());
                }
                Step::Element { index, length, span } => {
                    range = swizzle.take().map_or(range, |words| words[0]..words[0] + words.len());
                    let (index, stride) = (self.element_index(index, length, span), range.len() / length);
                    match self.constant_place(index, length) {
                        Some(place) => range.start += place * stride,
                        None => indices.push((index, length, stride)),
                    }
                    range.end = range.start + stride;
                }
            }
        }
        let stride = indices.iter().fold(0, |divisor, index| greatest_common_divisor(divisor, index.2)).max(1);
        let words = swizzle.unwrap_or_else(|| range.collect());
        let mut part = Part { words, index: self.builder.constant(0), stride, places: 1 };
        for (index, length, own_stride) in indices {
            let scaled = self.builder.with(Op::Mul, index, (own_stride / stride) as u32);
            part.index = self.builder.op(Op::Add, [part.index, scaled]);
            part.places += (length - 1) * (own_stride / stride);
        }
        part
    }

    fn read_part(&mut self, source: &Source, part: &Part) -> Values {
        let read = |&word: &usize| {
            let options = match *source {
                Source::Variable(array) if self.builder.can_index(array, part.index) => {
                    let place = self.place_of(part, word);
                    return self.builder.load_element(array, place);
                }
                Source::Variable(array) => self.variable_words(array, part.choices(word)),
                Source::State(table) => self.state(table, part.choices(word)),
                Source::Values(ref words) => part.choices(word).map(|word| words[word]).collect(),
            };
            self.builder.pick(part.index, options.to_vec())
        };
        part.words.iter().map(read).collect()
    }

    fn place_of(&mut self, part: &Part, word: usize) -> Value {
        let offset = self.builder.with(Op::Mul, part.index, part.stride as u32);
        self.builder.with(Op::Add, offset, word as u32)
    }

    /// Some words of a variable that is kept in memory.
    pub(super) fn variable_words(&mut self, array: Value, words: impl Iterator<Item = usize>) -> Values {
        let load = |word| {
            let place = self.builder.constant(word as u32);
            self.builder.load_element(array, place)
        };
        words.map(load).collect()
    }

    /// Assigns to a variable of `length` words that is kept in memory.
    pub(super) fn assign_in_memory(&mut self, assign: &Assign, array: Value, length: usize, span: Span) {
        let steps = steps_of(&assign.path);
        let (part, old, new) = if self.can_follow(&steps) {
            let part = self.follow(&steps, length);
            let old = self.read_part(&Source::Variable(array), &part);
            let new = self.new_value(assign, &old, span);
            (part, old, new)
        } else {
            let (whole, old) = (self.follow(&[], length), self.variable_words(array, 0..length));
            let new = self.assigned(assign, &old, span);
            (whole, old, new)
        };
        for (&word, (old, new)) in part.words.iter().zip(old.into_iter().zip(new)) {
            if old != new {
                let place = self.place_of(&part, word);
                self.builder.store_element(array, place, new);
            }
        }
    }

    /// Makes an assignment to one row of a table, and says so, if it is to a part of a long array.
    pub(super) fn assign_in_long_field(&mut self, assign: &Assign, table: TableId, row: Value, span: Span) -> bool {
        let (steps, layout) = (steps_of(&assign.path), self.layout(table));
        if !(is_long(&steps) && self.can_follow(&steps)) {
            return false;
        }
        self.record_write(table, &assign.path);
        let part = self.follow(&steps, layout.planes.len());
        let old = match assign.operator {
            Some(_) => self.at(Some(row), |lowerer| lowerer.read_part(&Source::State(table), &part)),
            None => Values::new(),
        };
        let new = self.new_value(assign, &old, span);
        for (&word, value) in part.words.iter().zip(self.canonical(&assign.ty, new)) {
            let planes: Vec<Plane> = part.choices(word).map(|word| layout.plane(word)).collect();
            self.builder.add_steps(planes.len());
            match planes[..] {
                [plane] => self.builder.store(plane, row, value),
                _ => self.builder.command(Inst::StoreIndexed { planes, index: part.index, row, value }),
            }
        }
        true
    }

    /// Whether a call with these arguments is repeated though they stay the same.
    pub(super) fn can_hoist_call(&self, arguments: &[(LocalId, Binding)]) -> bool {
        let singles = arguments.iter().flat_map(|(_, binding)| match binding {
            Binding::Single(words) => &words[..],
            _ => &[],
        });
        !self.is_noting() && self.builder.can_hoist(&singles.copied().collect::<Values>())
    }

    /// Lowers a call to a function that keeps a variable in memory. The builder hoists no store by itself, so if
    /// the arguments do not vary, the call becomes a loop of one turn, which it hoists whole.
    pub(super) fn hoisted_call(&mut self, words: usize, call: impl FnOnce(&mut Self) -> Option<Values>) -> Values {
        let (zeros, never) = (self.zeros(words), self.builder.constant(0));
        let mut once = self.detached_loop(&zeros, false, |lowerer, _| (call(lowerer).unwrap_or(zeros.clone()), never));
        once.turns = Some(1);
        self.builder.add_loop(once)
    }

    /// Binds a `let` or a `var` to a single value.
    pub(super) fn single_binding(&mut self, local: LocalId, words: Values) -> Binding {
        if self.scope.in_memory.contains(&local) {
            Binding::Array { length: words.len(), array: self.builder.array(words.to_vec(), true) }
        } else {
            Binding::Single(words)
        }
    }
}

/// The variables to keep in memory, which are those that some statement assigns at a computed place in a long array.
pub(super) fn find_long_variables(statements: &[Statement], found: &mut FxHashSet<LocalId>) {
    for statement in statements {
        match &statement.kind {
            StatementKind::Assign(Assign { target: Target::Local(local), path, .. }) if is_long(&steps_of(path)) => {
                found.insert(*local);
            }
            StatementKind::If(arms, otherwise) => {
                arms.iter().map(|(_, body)| body).chain([otherwise]).for_each(|body| find_long_variables(body, found));
            }
            StatementKind::For { body, .. } | StatementKind::While(_, body) | StatementKind::Block(body) => {
                find_long_variables(body, found);
            }
            _ => {}
        }
    }
}

fn steps_of(path: &[Access]) -> Vec<Step<'_>> {
    path.iter()
        .map(|access| match access {
            Access::Words(words) => Step::Words(words),
            Access::Element { index, length } => Step::Element { index, length: *length, span: index.span },
        })
        .collect()
}

/// Whether the indices that are not literals choose among more places than a short array has.
fn is_long(steps: &[Step]) -> bool {
    let places = |step: &Step| match step {
        Step::Element { index, length, .. } if !matches!(*index.kind, ExprKind::Literal(_)) => *length,
        _ => 1,
    };
    steps.iter().map(places).product::<usize>() > SHORT_ARRAY
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
