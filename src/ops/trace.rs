//! The machine that records a composite operation as a [`Recipe`].

use std::array;
use std::cell::RefCell;

use super::primitive::Primitive;
use super::word::{Bits, Machine};
use super::{Op, Recipe, Repeat, Step};

/// Its words are slots of the recipe being recorded.
#[derive(Clone, Copy)]
pub struct Tracer;

#[derive(Default)]
struct Tape {
    steps: Vec<Step>,
    slots: usize,
    repeats: Vec<Repeat>,
}

thread_local! {
    /// The recipe being recorded. It belongs to the thread so that a literal in a formula, which is given no
    /// context, can still add a step.
    static TAPE: RefCell<Tape> = RefCell::default();
}

impl Tracer {
    /// Runs `body` on fresh inputs and returns what it did.
    pub fn record<const I: usize, const O: usize>(body: impl FnOnce([Bits<Self>; I]) -> [Bits<Self>; O]) -> Recipe {
        TAPE.set(Tape { slots: I, ..Tape::default() });
        let outputs = body(array::from_fn(Bits));
        let Tape { steps, repeats, .. } = TAPE.take();
        Recipe { steps, outputs: slots(&outputs), repeats }
    }

    /// Records a call whose results are used only where `condition` holds.
    pub fn call_if<const O: usize>(condition: Bits<Self>, op: Op, arguments: &[Bits<Self>]) -> [Bits<Self>; O] {
        push(Step::Apply { op, arguments: slots(arguments), only_if: Some(condition.0) })
    }
}

impl Machine for Tracer {
    type Word = usize;

    fn constant(bits: u32) -> Bits<Self> {
        push::<1>(Step::Constant(bits))[0]
    }

    fn call<const I: usize, const O: usize, F: Primitive<I, O>>(_: F, arguments: &[Bits<Self>; I]) -> [Bits<Self>; O] {
        push(Step::Apply { op: F::OP, arguments: slots(arguments), only_if: None })
    }

    fn repeat<T>(items: impl Iterator<Item = T>, turn: impl FnMut(T)) {
        let start = TAPE.with_borrow(|tape| tape.steps.len());
        let turns = items.map(turn).count();
        TAPE.with_borrow_mut(|tape| tape.repeats.push(Repeat { steps: start..tape.steps.len(), turns }));
    }
}

fn slots(values: &[Bits<Tracer>]) -> Vec<usize> {
    values.iter().map(|value| value.0).collect()
}

#[inline(never)]
fn push<const O: usize>(step: Step) -> [Bits<Tracer>; O] {
    TAPE.with_borrow_mut(|tape| {
        let first = tape.slots;
        tape.steps.push(step);
        tape.slots += O;
        array::from_fn(|index| Bits(first + index))
    })
}
