//! Finds chains of float arithmetic that are too long for any one fused kernel.

use super::facts::Facts;
use super::neighbour;
use crate::interp::code::{Link, MOST_CHAINED, Term};
use crate::ir::{Inst, Value};
use crate::ops::Op;

/// Fewer operations than this fit a fused kernel, or two that take no longer.
const LEAST_OPERATIONS: usize = 7;
/// Fused kernels are the quicker on columns that are already in cache, so a chain must read this many from planes.
const LEAST_LOADS: usize = 3;

type Links = Vec<(Link, Term)>;

/// The links of a chain that gives `root`, and its inputs, if it is long enough.
pub fn find(facts: &Facts, root: Value) -> Option<(Links, Vec<Value>)> {
    let operation = |value: Value| match facts.definition(value)? {
        Inst::Apply { op, arguments, .. } if value == root || facts.is_absorbed(value, root) => {
            Some((*op, &arguments[..]))
        }
        _ => None,
    };
    let factors = |value| operation(value).filter(|(op, _)| *op == Op::FloatMul).map(|(_, factors)| factors);
    let is_arithmetic = |value| operation(value).is_some_and(|(op, _)| link(op, false).is_some());
    // Nothing is gained by going on through a value that a term can hold.
    let goes_on =
        |value| is_arithmetic(value) && factors(value).is_none_or(|both| both.iter().any(|x| is_arithmetic(*x)));

    // Both are gathered from the end.
    let (mut links, mut inputs, mut value) = (Vec::new(), Vec::new(), root);
    if let Some((Op::FloatCanonical, &[argument])) = operation(root) {
        (links, value) = (vec![(Link::Canonical, Term::None)], argument);
    }
    loop {
        let next = operation(value).filter(|_| goes_on(value) && inputs.len() + 4 <= MOST_CHAINED);
        let (link, term, earlier) = match next {
            Some((op, &[left, right])) => match link(op, true).filter(|_| !goes_on(left) && goes_on(right)) {
                Some(flipped) => (flipped, left, right),
                None => (link(op, false)?, right, left),
            },
            _ => (Link::Start, value, value),
        };
        links.push((link, if factors(term).is_some() { Term::Product } else { Term::One }));
        inputs.extend(factors(term).unwrap_or(&[term]));
        if link == Link::Start {
            break;
        }
        value = earlier;
    }
    let operations = inputs.len() - 1 + usize::from(links[0].0 == Link::Canonical);
    links.reverse();
    inputs.reverse();
    let is_load = |&&input: &&Value| {
        matches!(facts.definition(input), Some(Inst::Load { .. })) && facts.level(input) > 0
            || neighbour::load(facts, input).is_some()
    };
    (operations >= LEAST_OPERATIONS && inputs.iter().filter(is_load).count() >= LEAST_LOADS).then_some((links, inputs))
}

/// The link that does `op` with the running value on the left, or with it `flipped` to the right.
fn link(op: Op, flipped: bool) -> Option<Link> {
    Some(match (op, flipped) {
        (Op::FloatAdd, _) => Link::Add,
        (Op::FloatSub, false) => Link::Subtract,
        (Op::FloatSub, true) => Link::SubtractFrom,
        (Op::FloatMul, _) => Link::Multiply,
        (Op::FloatDiv, false) => Link::Divide,
        _ => return None,
    })
}
