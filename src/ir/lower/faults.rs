//! Checks, and the words in which each one's fault is reported.

use super::Lowerer;
use crate::check::program::{Expr, TableId};
use crate::check::types::Scalar;
use crate::ir::{Block, Inst, Site, Value, Values};
use crate::source::Span;

/// A place where the program can fault.
#[derive(Clone, Debug)]
pub struct FaultSite {
    pub span: Span,
    /// The check's operands start with a row of each of these, outermost first.
    pub tables: Vec<TableId>,
    pub message: Vec<Phrase>,
    pub hint: &'static str,
}

/// Part of a fault's message.
#[derive(Clone, Debug)]
pub enum Phrase {
    Text(String),
    /// The next of the check's operands.
    Operand(Scalar),
}

/// A [`Phrase`], with the operand that it shows.
#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Shown(Scalar, &'a [Value]),
}

impl Lowerer<'_> {
    pub(super) fn check(&mut self, failed: Value, span: Span, message: &[Piece], hint: &'static str) {
        if self.builder.as_constant(failed) != Some(0) {
            let (site, operands) = self.site(span, self.within.clone(), message, hint);
            self.builder.check(failed, site, operands);
        }
    }

    pub(super) fn site(
        &mut self,
        span: Span,
        tables: Vec<TableId>,
        message: &[Piece],
        hint: &'static str,
    ) -> (Site, Vec<Value>) {
        let (site, mut operands) = (Site(self.sites.len() as u32), Vec::new());
        if self.settings.explain {
            let phrase = |piece: &Piece| match *piece {
                Piece::Text(text) => Phrase::Text(text.to_owned()),
                Piece::Shown(scalar, words) => {
                    operands.extend(words);
                    Phrase::Operand(scalar)
                }
            };
            self.sites.push(FaultSite {
                span: self.blamed(span),
                tables,
                message: message.iter().map(phrase).collect(),
                hint,
            });
        }
        (site, operands)
    }

    /// Faults unless `condition` holds, in every row if it is a column. The standard library words its own faults.
    pub(super) fn assert(&mut self, condition: &Expr, why: Option<&str>, shown: Option<&Expr>, span: Span) {
        self.over(condition.rows, |lowerer| {
            let holds = lowerer.value(condition)[0];
            let failed = lowerer.builder.not(holds);
            let start = match why {
                Some(_) if lowerer.stdlib_caller.is_some() => "",
                Some(_) => "assertion failed: ",
                None => "assertion failed",
            };
            let shown = shown.map(|shown| lowerer.operand(shown));
            let mut message = vec![Piece::Text(start), Piece::Text(why.unwrap_or(""))];
            message.extend(shown.as_ref().map(|shown| Piece::Shown(shown.scalar, &shown.words)));
            lowerer.check(failed, span, &message, "");
            Values::new()
        });
    }
}

/// Puts the rows of the enclosing `Each`s before each check's operands. Doing so earlier would tie
/// the check to those rows, and so keep a reduction from being hoisted.
pub(super) fn name_rows(block: &mut Block, rows: &mut Vec<Value>) {
    for inst in block {
        match inst {
            Inst::Check { operands, .. } => drop(operands.splice(..0, rows.iter().copied())),

            Inst::Each(each) => {
                rows.push(each.row);
                name_rows(&mut each.body, rows);
                rows.pop();
            }
            _ => inst.body_mut().into_iter().for_each(|body| name_rows(body, rows)),
        }
    }
}
