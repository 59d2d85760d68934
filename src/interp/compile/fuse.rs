//! Joins neighbouring operations into one kernel, which keeps what passes between them in registers.
//!
//! Every shape is compiled for every choice of its operations, so only the commonest are listed.

use super::facts::Facts;
use super::shapes::{
    Canonical, Chain, Choice, Converted, Dot, Flipped, Pair, Squares, SquaresThen, Then, Tree, WithRoot,
};
use crate::interp::tile::Kernel;
use crate::ir::{Inst, Value};
use crate::ops::{Op, function};

type Fused = (Kernel, Vec<Value>);

/// A kernel that gives `value` and does the work of some of its arguments too, with its inputs.
pub fn fuse(facts: &Facts, value: Value) -> Option<Fused> {
    let Some(Inst::Apply { op, arguments, .. }) = facts.definition(value) else { return None };
    let finder = Finder { facts, root: value };
    match (*op, &arguments[..]) {
        (Op::FloatCanonical, &[argument]) => finder.canonical(argument),
        (Op::Select, &[condition, chosen, other]) => finder.choice(condition, chosen, other),
        (op, &[left, right]) => {
            let root = Binary { op, left, right };
            // The shapes that save most come first.
            let shapes = [
                Finder::dot,
                Finder::squares_then,
                Finder::tree,
                Finder::chain,
                Finder::root,
                Finder::pair,
                Finder::converted,
            ];
            shapes.into_iter().find_map(|shape| shape(&finder, root))
        }
        _ => None,
    }
}

/// As [`fuse`], if `value` is the `Uniform` of a `Draw`. The inputs are the draw's.
pub fn uniform_draw(facts: &Facts, value: Value) -> Option<Fused> {
    let Some(Inst::Apply { op: Op::Uniform, arguments, .. }) = facts.definition(value) else { return None };
    let Some(Inst::Apply { op: Op::Draw, arguments: inputs, .. }) = facts.definition(arguments[0]) else { return None };
    facts
        .is_absorbed(arguments[0], value)
        .then(|| (Kernel::new::<5, 1, Then<function::Draw, function::Uniform>>(), inputs.to_vec()))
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
        self.facts.is_absorbed(value, self.root).then_some(Binary { op: *op, left, right })
    }

    /// The argument of `op`, if that gives `value` and nothing but the fused kernel needs it.
    fn absorbed_unary(&self, op: Op, value: Value) -> Option<Value> {
        let Some(Inst::Apply { op: found, arguments, .. }) = self.facts.definition(value) else { return None };
        (*found == op && self.facts.is_absorbed(value, self.root)).then(|| arguments[0])
    }

    /// As [`Finder::absorbed`], for what a general shape can hold and a special one would not hold better.
    fn arithmetic(&self, value: Value) -> Option<Binary> {
        let inner =
            self.absorbed(value).filter(|inner| matches!(inner.op, Op::FloatAdd | Op::FloatSub | Op::FloatMul))?;
        (self.dot(inner).is_none() && self.squares_then(inner).is_none()).then_some(inner)
    }

    /// The factors of a sum of two or three products, added from left to right.
    fn products(&self, sum: Binary) -> Option<Vec<Value>> {
        let product = |value| {
            self.absorbed(value).filter(|inner| inner.op == Op::FloatMul).map(|inner| [inner.left, inner.right])
        };
        let last = product(sum.right).filter(|_| sum.op == Op::FloatAdd)?;
        if let Some(first) = product(sum.left) {
            return Some([first, last].concat());
        }
        let earlier = self.absorbed(sum.left).filter(|inner| inner.op == Op::FloatAdd)?;
        Some([product(earlier.left)?, product(earlier.right)?, last].concat())
    }

    /// The components of a sum of two or three squares.
    fn squares(&self, sum: Binary) -> Option<Vec<Value>> {
        self.products(sum)?.chunks(2).map(|factors| (factors[0] == factors[1]).then_some(factors[0])).collect()
    }

    fn dot(&self, root: Binary) -> Option<Fused> {
        match self.squares(root) {
            Some(components) if components.len() == 2 => Some((Kernel::new::<2, 1, Squares>(), components)),
            Some(components) => Some((Kernel::new::<3, 1, Squares>(), components)),
            None => self
                .products(root)
                .filter(|factors| factors.len() == 6)
                .map(|factors| (Kernel::new::<6, 1, Dot>(), factors)),
        }
    }

    fn squares_then(&self, root: Binary) -> Option<Fused> {
        let components = self.squares(self.absorbed(root.left)?)?;
        let kernel = with!(F = root.op, [FloatAdd FloatSub FloatLt FloatLe] => Some(match components.len() {
            2 => Kernel::new::<3, 1, SquaresThen<F>>(),
            _ => Kernel::new::<4, 1, SquaresThen<F>>(),
        }));
        Some((kernel?, [components, vec![root.right]].concat()))
    }

    /// Square roots and divisions are slow, but other arithmetic beside them is then free.
    fn root(&self, root: Binary) -> Option<Fused> {
        let with_root = |Binary { op, left, right }| {
            let swapped = || Some([right, self.absorbed_unary(Op::FloatSqrt, left).filter(|_| op == Op::FloatMul)?]);
            self.absorbed_unary(Op::FloatSqrt, right).map(|square| [left, square]).or_else(swapped)
        };
        if let Some(inputs) = with_root(root) {
            let kernel =
                with!(F = root.op, [FloatAdd FloatSub FloatMul FloatDiv] => Some(Kernel::new::<2, 1, WithRoot<F>>()));
            return Some((kernel?, inputs.to_vec()));
        }
        type Over = Flipped<function::FloatDiv>;
        let divisor = self.arithmetic(root.right).filter(|_| root.op == Op::FloatDiv)?;
        if let Some([factor, square]) = with_root(divisor).filter(|_| divisor.op == Op::FloatMul) {
            return Some((
                Kernel::new::<3, 1, Pair<WithRoot<function::FloatMul>, Over>>(),
                vec![factor, square, root.left],
            ));
        }
        let kernel = with_arithmetic!(F = divisor.op => Some(Kernel::new::<3, 1, Pair<F, Over>>()));
        Some((kernel?, vec![divisor.left, divisor.right, root.left]))
    }

    fn converted(&self, root: Binary) -> Option<Fused> {
        [Op::Uniform, Op::SignedToFloat].into_iter().find_map(|conversion| {
            let whole = self.absorbed_unary(conversion, root.left)?;
            let kernel = with!(U = conversion, [Uniform SignedToFloat] => {
                with!(F = root.op, [FloatAdd FloatSub FloatMul FloatLt] => Some(Kernel::new::<2, 1, Converted<U, F>>()))
            });
            Some((kernel?, vec![whole, root.right]))
        })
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
