//! Gives up on a routine that inlining makes too large or too deep.

use super::Lowerer;
use crate::source::{Diagnostic, Span};
use crate::syntax::limits::{INLINED_NESTING, OPERATIONS};

/// Code that folds away, or that only moves words about, adds no operations but still takes time to lower. This many
/// of the builder's steps count as one operation.
const STEPS_AN_OPERATION: usize = 32;

/// Copying this many words is one step.
pub(super) const WORDS_A_STEP: usize = 16;

/// How much of its limits a routine has used, beyond what the builder counts.
#[derive(Default)]
pub(super) struct Budget {
    /// Calls and statements lowered so far.
    pub visits: usize,
    /// The statements and expressions that enclose what is being lowered.
    depth: usize,
    /// The first limit that was passed. From then on nothing more is lowered.
    pub exceeded: Option<Diagnostic>,
}

impl Lowerer<'_> {
    /// Lowers something one level further in, unless the routine has passed a limit.
    pub(super) fn within_limits<R>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> R) -> Option<R> {
        if self.budget.exceeded.is_none() {
            self.budget.exceeded = self.limit_passed(self.blamed(span));
        }
        if self.budget.exceeded.is_some() {
            return None;
        }
        self.budget.depth += 1;
        let result = lower(self);
        self.budget.depth -= 1;
        Some(result)
    }

    fn limit_passed(&self, span: Span) -> Option<Diagnostic> {
        let operations = self.budget.visits.max(self.builder.size()).max(self.builder.steps() / STEPS_AN_OPERATION);
        if operations > OPERATIONS {
            let message = format!("the program has more than {OPERATIONS} operations once its calls are inlined");
            let hint = "each call copies its function, and each use of an array copies its elements: \
                        put repeated code in a loop, and many values in a table";
            return Some(Diagnostic::new(span, message).hint(hint));
        }
        (self.budget.depth.max(self.builder.deepest()) > INLINED_NESTING).then(|| {
            Diagnostic::new(span, format!("this is nested more than {INLINED_NESTING} deep once calls are inlined"))
                .hint("a call is as deep as the place it is made from: move calls out of branches and loops")
        })
    }
}
