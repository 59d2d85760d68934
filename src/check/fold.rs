//! Works out the few whole numbers that types depend on. Lowering folds everything else.

use super::checker::{Checker, Outcome, error};
use super::program::{Binary, Builtin, Expr, ExprKind, Link, Unary};
use super::types::{Scalar, Type};
use crate::ops::Op;
use crate::syntax::{limits, tree};

impl Checker {
    /// The length of an array or a vector, or a lattice's number of dimensions.
    pub(super) fn length(&mut self, syntax: &tree::Expr) -> Outcome<i32> {
        let length = self.typed(syntax, &Type::INTEGER)?;
        self.fold(&length).map(|word| word as i32).ok_or_else(|| {
            error(syntax.span, "a length must be a constant `integer`")
                .hint("use whole numbers, `const` values, operators, `min`, `max` and `abs`, with nothing that faults")
        })
    }

    /// The word of a constant scalar, if it needs no function of the program's and does not fault.
    pub(super) fn fold(&self, value: &Expr) -> Option<u32> {
        let Type::Scalar(scalar) = value.ty else { return None };
        match value.kind.as_ref() {
            _ if scalar.words() != 1 || is_vast(value) => None,
            ExprKind::Literal(words) => Some(words[0]),
            ExprKind::Constant(id) => self.constants[*id].done()?.words[0],
            ExprKind::Local(id) => self.body.locals.all[*id].word,
            ExprKind::Words(whole, words) => self.fold_words(whole)[words[0]],
            ExprKind::Element(whole, index) => *self.fold_words(whole).get(self.fold(index)? as usize)?,
            ExprKind::Choose(condition, yes, no) => self.fold(if self.fold(condition)? != 0 { yes } else { no }),
            _ if scalar.is_floating() => None,
            ExprKind::Convert(operand) => self.fold(operand).filter(|_| !operand.scalar().is_floating()),
            ExprKind::Unary(Unary::Negate, operand) => apply(Binary::Subtract, scalar, 0, self.fold(operand)?),
            ExprKind::Unary(Unary::Not, operand) => apply(Binary::BitXor, scalar, 1, self.fold(operand)?),
            ExprKind::Unary(Unary::Complement, operand) => apply(Binary::BitXor, scalar, !0, self.fold(operand)?),
            ExprKind::Chain(first, links) => {
                let step = |(left, scalar), link: &Link| {
                    Some((apply(link.operator, scalar, left, self.fold(&link.operand)?)?, link.ty.component()?))
                };
                links.iter().try_fold((self.fold(first)?, first.scalar()), step).map(|(word, _)| word)
            }
            ExprKind::Builtin(builtin, arguments) if scalar == Scalar::Integer => {
                let words: Vec<u32> = arguments.iter().map(|(_, value)| self.fold(value)).collect::<Option<_>>()?;
                match builtin {
                    Builtin::Min => Some(Op::MinSigned.apply(&words)[0]),
                    Builtin::Max => Some(Op::MaxSigned.apply(&words)[0]),
                    Builtin::Abs => {
                        Some(Op::MaxSigned.apply(&[words[0], apply(Binary::Subtract, scalar, 0, words[0])?])[0])
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Each word of a value that [`Checker::fold`] can work out. A constant keeps these, so that it is folded once.
    pub(super) fn fold_words(&self, value: &Expr) -> Vec<Option<u32>> {
        let mut words = vec![None; value.ty.words()];
        match value.kind.as_ref() {
            _ if matches!(value.ty, Type::Scalar(_)) => words[0] = self.fold(value),
            _ if is_vast(value) => {}
            ExprKind::Constant(id) => {
                self.constants[*id].done().into_iter().for_each(|known| words = known.words.to_vec())
            }
            ExprKind::Words(whole, picked) => {
                let all = self.fold_words(whole);
                words = picked.iter().map(|word| all[*word]).collect();
            }
            ExprKind::Build(parts) => {
                words.fill(Some(0));
                for (start, part) in parts {
                    words[*start..start + part.ty.words()].copy_from_slice(&self.fold_words(part));
                }
            }
            _ => {}
        }
        words
    }
}

/// Lowering refuses such a value, and folding it might never end.
fn is_vast(value: &Expr) -> bool {
    value.size.nodes as usize > limits::OPERATIONS
}

/// An operator on `bool`, `integer` or `bits`, unless it faults.
fn apply(operator: Binary, scalar: Scalar, left: u32, right: u32) -> Option<u32> {
    let run = |op: Op| op.apply(&[left, right])[0];
    let signed = scalar == Scalar::Integer;
    let by_sign = |if_signed, otherwise| run(if signed { if_signed } else { otherwise });
    let checked = |op, overflows| (!signed || run(overflows) == 0).then(|| run(op));
    match operator {
        _ if scalar.is_floating() => None,
        Binary::Divide | Binary::Remainder if right == 0 => None,
        Binary::Divide if signed && right == !0 => apply(Binary::Subtract, scalar, 0, left),
        Binary::ShiftLeft | Binary::ShiftRight if right >= u32::BITS => None,
        Binary::Add => checked(Op::Add, Op::AddOverflows),
        Binary::Subtract => checked(Op::Sub, Op::SubOverflows),
        Binary::Multiply => checked(Op::Mul, Op::MulOverflows),
        Binary::Divide => Some(by_sign(Op::DivSigned, Op::DivUnsigned)),
        Binary::Remainder => Some(by_sign(Op::RemSigned, Op::RemUnsigned)),
        Binary::BitAnd | Binary::And => Some(run(Op::And)),
        Binary::BitOr | Binary::Or => Some(run(Op::Or)),
        Binary::BitXor => Some(run(Op::Xor)),
        Binary::ShiftLeft => Some(run(Op::Shl)),
        Binary::ShiftRight => Some(by_sign(Op::ShrSigned, Op::ShrUnsigned)),
        Binary::Min => Some(by_sign(Op::MinSigned, Op::MinUnsigned)),
        Binary::Max => Some(by_sign(Op::MaxSigned, Op::MaxUnsigned)),
        Binary::Equal => Some(run(Op::Eq)),
        Binary::NotEqual => Some(run(Op::Ne)),
        Binary::Less => Some(by_sign(Op::LtSigned, Op::LtUnsigned)),
        Binary::LessEqual => Some(by_sign(Op::LeSigned, Op::LeUnsigned)),
        Binary::Greater => apply(Binary::Less, scalar, right, left),
        Binary::GreaterEqual => apply(Binary::LessEqual, scalar, right, left),
    }
}
