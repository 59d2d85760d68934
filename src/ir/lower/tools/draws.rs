//! Reports each seeded draw, for the audit.

use crate::check::program::Expr;
use crate::check::types::Scalar;
use crate::ir::build::Emit;
use crate::ir::lower::Lowerer;
use crate::ir::lower::faults::Piece::Shown;
use crate::ir::{Value, Values};
use crate::ops::Op;
use crate::source::Span;

impl Lowerer<'_> {
    /// Reports a call of `draws`, which takes a `whole` block, or of `draw`.
    pub fn report_draw(&mut self, [seed, step, key, index, part]: [Value; 5], whole: bool, span: Span) {
        if !self.settings.tools.draws || self.tools.muted {
            return;
        }
        let always = self.builder.constant(1);
        let (block, words) = if whole {
            (index, self.builder.constant(0b1111))
        } else {
            let word = self.builder.with(Op::And, index, 3);
            (self.builder.with(Op::ShrUnsigned, index, 2), self.builder.op(Op::Shl, [always, word]))
        };
        let (site, operands) =
            self.site(span, self.within.clone(), &[Shown(Scalar::Bits, &[seed, key, step, part, block, words])], "");
        self.builder.check(always, site.observed(), operands);
    }

    /// Evaluates a single value among columns. All the rows share its draws, so only the first reports them.
    pub fn shared_by_rows(&mut self, expr: &Expr) -> Option<Values> {
        let reports = self.settings.tools.draws && !self.tools.muted && expr.rows.is_none();
        let row = self.row.filter(|row| reports && self.builder.is_row(*row))?;
        let is_first = self.builder.with(Op::Eq, row, 0);
        self.when(is_first, |lowerer| lowerer.at(None, |lowerer| lowerer.value(expr)));
        self.tools.muted = true;
        let words = self.value(expr);
        self.tools.muted = false;
        Some(words)
    }
}
