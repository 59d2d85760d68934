//! How large an expression is with its defaults written out. They are shared, so a short text can stand for a vast tree.

use super::checker::{Outcome, error};
use super::program::{Expr, ExprKind};
use crate::syntax::limits::INLINED_NESTING;

/// Both counts saturate.
#[derive(Clone, Copy, Debug)]
pub struct TreeSize {
    pub nodes: u32,
    pub depth: u32,
}

impl TreeSize {
    pub(super) fn of(kind: &ExprKind) -> Self {
        let mut size = Self { nodes: 1, depth: 0 };
        kind.operands(&mut |operand| {
            size.nodes = size.nodes.saturating_add(operand.size.nodes);
            size.depth = size.depth.max(operand.size.depth.saturating_add(1));
        });
        size
    }
}

/// Refuses a default that would make the expressions that use it too deep to walk.
pub(super) fn as_default(value: Expr) -> Outcome<Expr> {
    if value.size.depth as usize > INLINED_NESTING {
        let message = format!("this is nested more than {INLINED_NESTING} deep once its defaults are written out");
        return Err(error(value.span, message).hint("work the value out in a `const`, and use that"));
    }
    Ok(value)
}

impl ExprKind {
    /// Visits the expressions directly within this one.
    pub(super) fn operands<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        match self {
            ExprKind::Literal(_) | ExprKind::Constant(_) | ExprKind::Local(_) | ExprKind::State(_) => {}
            ExprKind::Row(_) | ExprKind::Cell(_) | ExprKind::Size(_) | ExprKind::Spacing(_) => {}
            ExprKind::Step | ExprKind::Seed => {}
            ExprKind::Statistic { column, argument, filters, .. } => {
                filters.iter().chain([column]).chain(argument).for_each(visit)
            }
            ExprKind::Search(column, sought) => [column, sought].into_iter().for_each(visit),
            ExprKind::Reduce { column, filters, .. } => filters.iter().chain([column]).for_each(visit),
            ExprKind::Build(parts) | ExprKind::Builtin(_, parts) => parts.iter().for_each(|(_, part)| visit(part)),
            ExprKind::Words(operand, _)
            | ExprKind::Convert(operand)
            | ExprKind::Unary(_, operand)
            | ExprKind::Prefix(operand) => visit(operand),
            ExprKind::Element(whole, index) | ExprKind::Gather(whole, index) => {
                [index, whole].into_iter().for_each(visit)
            }
            ExprKind::Chain(first, links) => links.iter().map(|link| &link.operand).chain([first]).for_each(visit),
            ExprKind::Choose(condition, yes, no) => [no, yes, condition].into_iter().for_each(visit),
            ExprKind::Stream(stream) => stream.who.iter().for_each(visit),
            ExprKind::Call(call) => call.arguments.iter().for_each(|argument| visit(&argument.value)),
        }
    }
}
