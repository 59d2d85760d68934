//! Joins neighbouring operations into one kernel, which keeps what passes between them in registers.
//!
//! Each operation still rounds for itself. Every shape below is compiled for every choice of its
//! operations, so only the commonest are listed.

use super::facts::Facts;
use crate::interp::tile::{Formula, Kernel};
use crate::ir::{Inst, Value};
use crate::ops::{Op, function};
use std::marker::PhantomData;

type Fused = (Kernel, Vec<Value>);

/// A kernel that gives `value` and does the work of some of its arguments too, with its inputs.
pub fn fuse(facts: &Facts, value: Value) -> Option<Fused> {
    let Some(Inst::Apply { op, arguments, .. }) = facts.definition(value) else { return None };
    let finder = Finder { facts, root: value };
    match (*op, &arguments[..]) {
        _ if facts.level(value) == 0 => None,
        (Op::FloatCanonical, &[argument]) => finder.canonical(argument),
        (Op::Select, &[condition, chosen, other]) => finder.choice(condition, chosen, other),
        (op, &[left, right]) => {
            let root = Binary { op, left, right };
            finder.tree(root).or_else(|| finder.chain(root)).or_else(|| finder.pair(root))
        }
        _ => None,
    }
}

/// Evaluates `$body` with `$name` as the type of `$op`, or gives `None` if that is not listed.
macro_rules! with {
    ($name:ident = $op:expr, [$($listed:ident)*] => $body:expr) => {
        match $op {
            $(Op::$listed => {
                type $name = function::$listed;
                $body
            })*
            _ => None,
        }
    };
}

macro_rules! with_arithmetic {
    ($name:ident = $op:expr => $body:expr) => { with!($name = $op, [FloatAdd FloatSub FloatMul] => $body) };
}

/// As `with_arithmetic`, for a [`Link`].
macro_rules! with_link {
    ($name:ident = $link:expr => $body:expr) => {
        if $link.op == Op::FloatSub && $link.flipped {
            type $name = Flipped<function::FloatSub>;
            $body
        } else {
            with_arithmetic!($name = $link.op => $body)
        }
    };
}

#[derive(Clone, Copy)]
struct Binary {
    op: Op,
    left: Value,
    right: Value,
}

/// An operation on the result of the one before it and on `other`.
#[derive(Clone, Copy)]
struct Link {
    op: Op,
    other: Value,
    /// Whether `other` is the left argument.
    flipped: bool,
}

struct Finder<'a> {
    facts: &'a Facts<'a>,
    root: Value,
}

impl Finder<'_> {
    /// The operation that gives `value`, if nothing but the fused kernel needs it.
    fn absorbed(&self, value: Value) -> Option<Binary> {
        let Some(Inst::Apply { op, arguments, .. }) = self.facts.definition(value) else { return None };
        let &[left, right] = &arguments[..] else { return None };
        (self.facts.is_read_once(value) && self.facts.run_together(value, self.root)).then_some(Binary {
            op: *op,
            left,
            right,
        })
    }

    fn arithmetic(&self, value: Value) -> Option<Binary> {
        self.absorbed(value).filter(|inner| matches!(inner.op, Op::FloatAdd | Op::FloatSub | Op::FloatMul))
    }

    /// Each way to see `outer` as a link that follows some arithmetic.
    fn links(&self, Binary { op, left, right }: Binary) -> impl Iterator<Item = (Binary, Link)> {
        let link = move |(inner, other, flipped)| Some((self.arithmetic(inner)?, Link { op, other, flipped }));
        [(left, right, false), (right, left, true)].into_iter().filter_map(link)
    }

    fn pair(&self, root: Binary) -> Option<Fused> {
        let (first, second) = self.links(root).next()?;
        let kernel =
            with_arithmetic!(F = first.op => with_link!(G = second => Some(Kernel::new::<3, 1, Pair<F, G>>())));
        Some((kernel?, vec![first.left, first.right, second.other]))
    }

    fn chain(&self, root: Binary) -> Option<Fused> {
        let (first, second, third) = self
            .links(root)
            .find_map(|(inner, third)| self.links(inner).next().map(|(first, second)| (first, second, third)))?;
        let kernel = with_arithmetic!(F = first.op => with_link!(G = second => with_link!(H = third => {
            Some(Kernel::new::<4, 1, Chain<F, G, H>>())
        })));
        Some((kernel?, vec![first.left, first.right, second.other, third.other]))
    }

    fn tree(&self, root: Binary) -> Option<Fused> {
        let (left, right) = (self.arithmetic(root.left)?, self.arithmetic(root.right)?);
        let kernel = with_arithmetic!(F = left.op => with_arithmetic!(G = right.op => with_arithmetic!(H = root.op => {
            Some(Kernel::new::<4, 1, Tree<F, G, H>>())
        })));
        Some((kernel?, vec![left.left, left.right, right.left, right.right]))
    }

    fn canonical(&self, argument: Value) -> Option<Fused> {
        let last = self.arithmetic(argument)?;
        let Some((first, second)) = self.links(last).next() else {
            let kernel = with_arithmetic!(F = last.op => Some(Kernel::new::<2, 1, Canonical<F>>()));
            return Some((kernel?, vec![last.left, last.right]));
        };
        let kernel = with_arithmetic!(F = first.op => with_link!(G = second => Some(Kernel::new::<3, 1, Canonical<Pair<F, G>>>())));
        Some((kernel?, vec![first.left, first.right, second.other]))
    }

    fn choice(&self, condition: Value, chosen: Value, other: Value) -> Option<Fused> {
        let test = self.absorbed(condition)?;
        let kernel =
            with!(F = test.op, [Eq Ne LtSigned LeSigned FloatLt FloatLe] => Some(Kernel::new::<4, 1, Choice<F>>()));
        Some((kernel?, vec![test.left, test.right, chosen, other]))
    }
}

/// A function of two words that needs no second try.
trait Simple: Formula<2, 1> {
    #[inline(always)]
    fn word(left: u32, right: u32) -> u32 {
        Self::of([left, right])[0]
    }
}

impl<F: Formula<2, 1>> Simple for F {}

struct Flipped<F>(PhantomData<F>);

impl<F: Simple> Formula<2, 1> for Flipped<F> {
    #[inline(always)]
    fn of([a, b]: [u32; 2]) -> [u32; 1] {
        [F::word(b, a)]
    }
}

struct Pair<F, G>(PhantomData<(F, G)>);

impl<F: Simple, G: Simple> Formula<3, 1> for Pair<F, G> {
    #[inline(always)]
    fn of([a, b, c]: [u32; 3]) -> [u32; 1] {
        [G::word(F::word(a, b), c)]
    }
}

struct Chain<F, G, H>(PhantomData<(F, G, H)>);

impl<F: Simple, G: Simple, H: Simple> Formula<4, 1> for Chain<F, G, H> {
    #[inline(always)]
    fn of([a, b, c, d]: [u32; 4]) -> [u32; 1] {
        [H::word(G::word(F::word(a, b), c), d)]
    }
}

struct Tree<F, G, H>(PhantomData<(F, G, H)>);

impl<F: Simple, G: Simple, H: Simple> Formula<4, 1> for Tree<F, G, H> {
    #[inline(always)]
    fn of([a, b, c, d]: [u32; 4]) -> [u32; 1] {
        [H::word(F::word(a, b), G::word(c, d))]
    }
}

struct Choice<F>(PhantomData<F>);

impl<F: Simple> Formula<4, 1> for Choice<F> {
    #[inline(always)]
    fn of([a, b, chosen, other]: [u32; 4]) -> [u32; 1] {
        function::Select::of([F::word(a, b), chosen, other])
    }
}

struct Canonical<F>(PhantomData<F>);

impl<const I: usize, F: Formula<I, 1>> Formula<I, 1> for Canonical<F> {
    #[inline(always)]
    fn of(arguments: [u32; I]) -> [u32; 1] {
        function::FloatCanonical::of(F::of(arguments))
    }
}
