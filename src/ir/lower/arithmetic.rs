//! The language's operators on each scalar type, with their faults.

use super::Lowerer;
use super::faults::Piece::{Shown, Text};
use crate::check::program::{Binary, Builtin, Unary};
use crate::check::types::Scalar;
use crate::ir::{Value, Values};
use crate::ops::Op;
use crate::source::Span;
use smallvec::SmallVec;

pub(super) const SIGN: u32 = 1 << 31;

/// A scalar or a vector.
#[derive(Clone)]
pub(super) struct Operand {
    pub scalar: Scalar,
    pub words: Values,
}

impl Operand {
    pub fn length(&self) -> usize {
        self.words.len() / self.scalar.words()
    }

    pub fn components(&self) -> impl Iterator<Item = &[Value]> {
        self.words.chunks(self.scalar.words())
    }

    /// One component. A scalar is every component.
    pub fn component(&self, index: usize) -> &[Value] {
        &self.words[index % self.length() * self.scalar.words()..][..self.scalar.words()]
    }
}

/// The end of an overflow's message, and its hint.
pub(super) fn overflow_words(scalar: Scalar) -> (&'static str, &'static str) {
    match scalar {
        Scalar::Long => (" does not fit in a long", "a `double` holds larger numbers, to 16 digits"),
        _ => (" does not fit in an integer", "a `long` has 64 bits, and `bits` arithmetic wraps"),
    }
}

impl Lowerer<'_> {
    /// Applies an operator by component.
    pub(super) fn binary(&mut self, operator: Binary, left: &Operand, right: &Operand, span: Span) -> Values {
        let component = |index| {
            let (a, b) = (left.component(index), right.component(index));
            match operator {
                Binary::ShiftLeft | Binary::ShiftRight => self.shift(operator, left.scalar, a, right.scalar, b, span),
                _ => self.scalar_binary(operator, left.scalar, a, b, span),
            }
        };
        (0..left.length().max(right.length())).flat_map(component).collect()
    }

    pub(super) fn scalar_binary(
        &mut self,
        operator: Binary,
        scalar: Scalar,
        a: &[Value],
        b: &[Value],
        span: Span,
    ) -> Values {
        match operator {
            Binary::BitAnd | Binary::And => self.bitwise(Op::And, a, b),
            Binary::BitOr | Binary::Or => self.bitwise(Op::Or, a, b),
            Binary::BitXor => self.bitwise(Op::Xor, a, b),
            Binary::Min => self.extreme(Builtin::Min, scalar, a, b),
            Binary::Max => self.extreme(Builtin::Max, scalar, a, b),
            Binary::Equal => SmallVec::from([self.equal(scalar, a, b)]),
            Binary::NotEqual if matches!(scalar, Scalar::Bool | Scalar::Integer | Scalar::Bits) => {
                self.pair(Op::Ne, a, b)
            }
            Binary::NotEqual => {
                let equal = self.equal(scalar, a, b);
                SmallVec::from([self.builder.not(equal)])
            }
            Binary::Less => SmallVec::from([self.less(scalar, a, b)]),
            Binary::Greater => SmallVec::from([self.less(scalar, b, a)]),
            Binary::LessEqual => SmallVec::from([self.less_equal(scalar, a, b)]),
            Binary::GreaterEqual => SmallVec::from([self.less_equal(scalar, b, a)]),
            _ if scalar.is_floating() => {
                let result = self.floating(operator, scalar, a, b);
                self.trap_operator(operator, scalar, [a, b, &result], span);
                result
            }
            Binary::Divide | Binary::Remainder => self.divide(operator, scalar, a, b, span),
            _ => self.whole(operator, scalar, a, b, span),
        }
    }

    pub(super) fn unary(&mut self, operator: Unary, scalar: Scalar, x: &[Value], span: Span) -> Values {
        match (operator, scalar) {
            (Unary::Not, _) => SmallVec::from([self.builder.not(x[0])]),
            (Unary::Complement, _) => self.complement(x),
            (Unary::Negate, Scalar::Float | Scalar::Half) => self.builder.apply(Op::FloatNeg, x),
            (Unary::Negate, Scalar::Double) => SmallVec::from([x[0], self.builder.with(Op::Xor, x[1], SIGN)]),
            (Unary::Negate, _) => {
                let zero = self.zeros(x.len());
                let (_, [subtract, overflows]) = whole_operation(Binary::Subtract, scalar);
                if scalar != Scalar::Bits {
                    let (failed, (end, hint)) = (self.pair(overflows, &zero, x)[0], overflow_words(scalar));
                    self.check(
                        failed,
                        span,
                        &[Text("integer overflow: -("), Shown(scalar, x), Text(")"), Text(end)],
                        hint,
                    );
                }
                self.pair(subtract, &zero, x)
            }
        }
    }

    pub(super) fn complement(&mut self, x: &[Value]) -> Values {
        x.iter().map(|word| self.builder.with(Op::Xor, *word, u32::MAX)).collect()
    }

    /// Applies an operation to the words of two values.
    pub(super) fn pair(&mut self, op: Op, a: &[Value], b: &[Value]) -> Values {
        self.builder.apply(op, &[a, b].concat())
    }

    /// Rounds a `float` result if the type is `half`.
    pub(super) fn rounded(&mut self, scalar: Scalar, words: Values) -> Values {
        if scalar == Scalar::Half { self.builder.apply(Op::FloatToHalf, &words) } else { words }
    }

    /// A whole number as a value of any type that holds it exactly.
    pub(super) fn number(&mut self, scalar: Scalar, number: i64) -> Values {
        let bits = match scalar {
            Scalar::Float | Scalar::Half => (number as f32).to_bits().into(),
            Scalar::Double => (number as f64).to_bits(),
            _ => number as u64,
        };
        self.builder.constants(&[bits as u32, (bits >> 32) as u32][..scalar.words()])
    }

    pub(super) fn equal(&mut self, scalar: Scalar, a: &[Value], b: &[Value]) -> Value {
        match scalar {
            Scalar::Float | Scalar::Half => self.pair(Op::FloatEq, a, b)[0],
            Scalar::Double => self.pair(Op::DoubleEq, a, b)[0],
            _ => {
                self.bitwise(Op::Eq, a, b).into_iter().reduce(|a, b| self.builder.op(Op::And, [a, b])).expect("a word")
            }
        }
    }

    pub(super) fn less(&mut self, scalar: Scalar, a: &[Value], b: &[Value]) -> Value {
        let op = match scalar {
            Scalar::Bool | Scalar::Bits => Op::LtUnsigned,
            Scalar::Integer => Op::LtSigned,
            Scalar::Long => Op::LongLt,
            Scalar::Float | Scalar::Half => Op::FloatLt,
            Scalar::Double => Op::DoubleLt,
        };
        self.pair(op, a, b)[0]
    }

    pub(super) fn less_equal(&mut self, scalar: Scalar, a: &[Value], b: &[Value]) -> Value {
        let op = match scalar {
            Scalar::Bool | Scalar::Bits => Op::LeUnsigned,
            Scalar::Integer => Op::LeSigned,
            Scalar::Float | Scalar::Half => Op::FloatLe,
            Scalar::Double => Op::DoubleLe,
            Scalar::Long => {
                let greater = self.less(scalar, b, a);
                return self.builder.not(greater);
            }
        };
        self.pair(op, a, b)[0]
    }

    fn bitwise(&mut self, op: Op, a: &[Value], b: &[Value]) -> Values {
        a.iter().zip(b).map(|(a, b)| self.builder.op(op, [*a, *b])).collect()
    }

    pub(super) fn floating(&mut self, operator: Binary, scalar: Scalar, a: &[Value], b: &[Value]) -> Values {
        let (float, double) = match operator {
            Binary::Add => (Op::FloatAdd, Op::DoubleAdd),
            Binary::Subtract => (Op::FloatSub, Op::DoubleSub),
            Binary::Multiply => (Op::FloatMul, Op::DoubleMul),
            Binary::Divide => (Op::FloatDiv, Op::DoubleDiv),
            _ => unreachable!("the checker allows no {operator:?} of floats"),
        };
        let result = self.pair(if scalar == Scalar::Double { double } else { float }, a, b);
        self.rounded(scalar, result)
    }

    fn whole(&mut self, operator: Binary, scalar: Scalar, a: &[Value], b: &[Value], span: Span) -> Values {
        let (sign, [op, overflows]) = whole_operation(operator, scalar);
        if scalar != Scalar::Bits {
            let failed = self.pair(overflows, a, b)[0];
            self.check_overflow(failed, scalar, a, sign, b, span);
        }
        self.pair(op, a, b)
    }

    fn check_overflow(&mut self, failed: Value, scalar: Scalar, a: &[Value], sign: &str, b: &[Value], span: Span) {
        let (end, hint) = overflow_words(scalar);
        let message = [Text("integer overflow: "), Shown(scalar, a), Text(sign), Shown(scalar, b), Text(end)];
        self.check(failed, span, &message, hint);
    }

    fn divide(&mut self, operator: Binary, scalar: Scalar, a: &[Value], b: &[Value], span: Span) -> Values {
        let divides = operator == Binary::Divide;
        let (sign, zero) = (if divides { " / " } else { " % " }, self.zeros(b.len()));
        let by_zero = self.equal(scalar, b, &zero);
        let message = [Text("division by zero: "), Shown(scalar, a), Text(sign), Shown(scalar, b)];
        self.check(by_zero, span, &message, "test the divisor first: only the chosen arm of `?:` is evaluated");
        if divides && scalar != Scalar::Bits {
            let lowest = self.number(scalar, -1 << (32 * scalar.words() - 1));
            let minus_one = self.number(scalar, -1);
            let both = [self.equal(scalar, a, &lowest), self.equal(scalar, b, &minus_one)];
            let failed = self.builder.op(Op::And, both);
            self.check_overflow(failed, scalar, a, sign, b, span);
        }
        let (quotient, remainder) = match scalar {
            Scalar::Bits => (Op::DivUnsigned, Op::RemUnsigned),
            Scalar::Long => (Op::LongDiv, Op::LongRem),
            _ => (Op::DivSigned, Op::RemSigned),
        };
        self.pair(if divides { quotient } else { remainder }, a, b)
    }

    fn shift(
        &mut self,
        operator: Binary,
        scalar: Scalar,
        x: &[Value],
        count_type: Scalar,
        count: &[Value],
        span: Span,
    ) -> Values {
        let (highest, range) =
            if scalar == Scalar::Long { (63, " is outside 0 to 63") } else { (31, " is outside 0 to 31") };
        let highest = self.builder.constant(highest);
        let mut failed = self.builder.op(Op::LtUnsigned, [highest, count[0]]);
        if let Some(high) = count.get(1) {
            let wide = self.builder.with(Op::Ne, *high, 0);
            failed = self.builder.op(Op::Or, [failed, wide]);
        }
        let message = [Text("shift count "), Shown(count_type, count), Text(range)];
        self.check(failed, span, &message, "mask the count with `&` if it is meant to wrap");
        let op = match (operator, scalar) {
            (Binary::ShiftLeft, Scalar::Long) => Op::LongShl,
            (Binary::ShiftLeft, _) => Op::Shl,
            (_, Scalar::Long) => Op::LongShr,
            (_, Scalar::Bits) => Op::ShrUnsigned,
            _ => Op::ShrSigned,
        };
        self.pair(op, x, &count[..1])
    }
}

/// The sign of `+`, `-` or `*`, its operation on whole numbers, and the test of whether that overflows.
fn whole_operation(operator: Binary, scalar: Scalar) -> (&'static str, [Op; 2]) {
    let (sign, word, long) = match operator {
        Binary::Add => (" + ", [Op::Add, Op::AddOverflows], [Op::LongAdd, Op::LongAddOverflows]),
        Binary::Subtract => (" - ", [Op::Sub, Op::SubOverflows], [Op::LongSub, Op::LongSubOverflows]),
        _ => (" * ", [Op::Mul, Op::MulOverflows], [Op::LongMul, Op::LongMulOverflows]),
    };
    (sign, if scalar == Scalar::Long { long } else { word })
}
