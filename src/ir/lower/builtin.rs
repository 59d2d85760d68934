//! The library functions that are not single operations.

use super::Lowerer;
use super::arithmetic::{Operand, SIGN};
use super::tools::NoteKind;
use crate::check::program::{Binary, Builtin, Expr, Unary};
use crate::check::types::Scalar;
use crate::ir::{Value, Values};
use crate::ops::Op;
use crate::source::Span;
use smallvec::SmallVec;

impl Lowerer<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &[(usize, Expr)], call: &Expr) -> Values {
        let mut evaluated: Vec<_> = arguments.iter().map(|(place, expr)| (place, expr, self.value(expr))).collect();
        evaluated.sort_by_key(|(place, ..)| **place);
        if let Builtin::Draws | Builtin::Whole(Op::Draw) = builtin {
            let arguments = std::array::from_fn(|place| evaluated[place].2[0]);
            return self.draw(arguments, builtin == Builtin::Draws, call.span);
        }
        if let Builtin::Whole(op) = builtin {
            let words: Values = evaluated.into_iter().flat_map(|(.., words)| words).collect();
            return self.builder.apply(op, &words)[..call.ty.words()].into();
        }
        let operands: Vec<_> =
            evaluated.into_iter().map(|(_, expr, words)| Operand { scalar: expr.scalar(), words }).collect();
        let (first, span) = (&operands[0], call.span);
        match builtin {
            Builtin::Dot => self.dot(first, &operands[1], span),
            Builtin::Cross => self.cross(first, &operands[1], span),
            Builtin::Length => self.length(first, span),
            Builtin::Normalize => {
                let length = Operand { scalar: first.scalar, words: self.length(first, span) };
                self.binary(Binary::Divide, first, &length, span)
            }
            Builtin::AnyComponent => self.combine(Binary::BitOr, first, span),
            Builtin::AllComponents => self.combine(Binary::BitAnd, first, span),
            _ => {
                let length = operands.iter().map(Operand::length).max().unwrap_or(1);
                let component = |index| {
                    let parts: Vec<_> = operands.iter().map(|operand| operand.component(index)).collect();
                    let result = self.scalar_builtin(builtin, first.scalar, &parts, span);
                    if builtin != Builtin::BitsFloat && first.scalar.is_floating() {
                        self.trap_call(first.scalar, &parts, call.scalar(), &result, span);
                    }
                    result
                };
                (0..length).flat_map(component).collect()
            }
        }
    }

    /// A `whole` block of four words, or one word.
    fn draw(&mut self, arguments: [Value; 5], whole: bool, span: Span) -> Values {
        self.report_draw(arguments, whole, span);
        self.note(span, NoteKind::Draw { whole }, &arguments);
        let ([seed, step, key, index, part], zero) = (arguments, self.builder.constant(0));
        match whole {
            true => self.builder.apply(Op::Philox, &[index, zero, step, part, seed, key]),
            false => self.builder.apply(Op::Draw, &arguments),
        }
    }

    fn scalar_builtin(&mut self, builtin: Builtin, scalar: Scalar, parts: &[&[Value]], span: Span) -> Values {
        let x = parts[0];
        match builtin {
            Builtin::Abs => self.abs(scalar, x, span),
            Builtin::Min | Builtin::Max => self.extreme(builtin, scalar, x, parts[1]),
            Builtin::Clamp => {
                let raised = self.extreme(Builtin::Max, scalar, x, parts[1]);
                self.extreme(Builtin::Min, scalar, &raised, parts[2])
            }
            Builtin::Sign => self.sign(scalar, x),
            Builtin::Mix => self.mix(scalar, x, parts[1], parts[2]),
            Builtin::Mod if scalar == Scalar::Double => self.pair(Op::DoubleMod, x, parts[1]),
            Builtin::Mod if scalar.is_floating() => self.floating_mod(scalar, x, parts[1]),
            Builtin::Mod => self.whole_mod(scalar, x, parts[1], span),
            Builtin::Sqrt => self.sqrt(scalar, x),
            Builtin::IsNan => self.scalar_binary(Binary::NotEqual, scalar, x, x, span),
            Builtin::IsFinite => {
                let is_not_finite = self.is_not_finite(scalar, x);
                SmallVec::from([self.builder.not(is_not_finite)])
            }
            Builtin::FloatBits => self.canonical_scalar(scalar, x),
            Builtin::BitsFloat => x.into(),
            Builtin::MulHigh => self.pair(Op::MulHigh, x, parts[1]),
            Builtin::Rotl => self.pair(Op::Rotl, x, parts[1]),
            Builtin::Map(op) => {
                let op = op.for_doubles().filter(|_| scalar == Scalar::Double).unwrap_or(op);
                let result = self.builder.apply(op, &parts.concat());
                self.rounded(scalar, result)
            }
            _ => unreachable!("{builtin:?} does not go by component"),
        }
    }

    pub(super) fn is_not_finite(&mut self, scalar: Scalar, x: &[Value]) -> Value {
        let exponent = if scalar == Scalar::Double { 0x7ff0_0000 } else { 0x7f80_0000 };
        let bits = self.builder.with(Op::And, x[x.len() - 1], exponent);
        self.builder.with(Op::Eq, bits, exponent)
    }

    fn abs(&mut self, scalar: Scalar, x: &[Value], span: Span) -> Values {
        match scalar {
            Scalar::Float | Scalar::Half => self.builder.apply(Op::FloatAbs, x),
            Scalar::Double => SmallVec::from([x[0], self.builder.with(Op::And, x[1], !SIGN)]),
            Scalar::Bool | Scalar::Bits => x.into(),
            Scalar::Integer | Scalar::Long => {
                let negated = self.unary(Unary::Negate, scalar, x, span);
                self.extreme(Builtin::Max, scalar, x, &negated)
            }
        }
    }

    pub(super) fn extreme(&mut self, which: Builtin, scalar: Scalar, a: &[Value], b: &[Value]) -> Values {
        let is_min = which == Builtin::Min;
        let (min, max) = match scalar {
            Scalar::Bool | Scalar::Bits => (Op::MinUnsigned, Op::MaxUnsigned),
            Scalar::Integer => (Op::MinSigned, Op::MaxSigned),
            Scalar::Float | Scalar::Half => (Op::FloatMin, Op::FloatMax),
            Scalar::Double => (Op::DoubleMin, Op::DoubleMax),
            Scalar::Long => {
                let less = self.less(scalar, a, b);
                return if is_min { self.builder.select(less, a, b) } else { self.builder.select(less, b, a) };
            }
        };
        self.pair(if is_min { min } else { max }, a, b)
    }

    /// A zero of either sign gives +0, and NaN gives NaN.
    fn sign(&mut self, scalar: Scalar, x: &[Value]) -> Values {
        let [minus_one, zero, one] = [-1, 0, 1].map(|number| self.number(scalar, number));
        let (is_zero, negative) = (self.equal(scalar, x, &zero), self.less(scalar, x, &zero));
        let positive = self.less(scalar, &zero, x);
        let cases = [(is_zero, zero), (negative, minus_one), (positive, one)];
        cases.into_iter().fold(x.into(), |other: Values, (holds, sign)| self.builder.select(holds, &sign, &other))
    }

    /// `a * (1 - t) + b * t`, which is exact at both ends.
    fn mix(&mut self, scalar: Scalar, a: &[Value], b: &[Value], t: &[Value]) -> Values {
        let one = self.number(scalar, 1);
        let rest = self.floating(Binary::Subtract, scalar, &one, t);
        let [a, b] = [(a, &rest[..]), (b, t)].map(|(end, share)| self.floating(Binary::Multiply, scalar, end, share));
        self.floating(Binary::Add, scalar, &a, &b)
    }

    fn sqrt(&mut self, scalar: Scalar, x: &[Value]) -> Values {
        let root = self.builder.apply(if scalar == Scalar::Double { Op::DoubleSqrt } else { Op::FloatSqrt }, x);
        self.rounded(scalar, root)
    }

    pub(super) fn whole_mod(&mut self, scalar: Scalar, a: &[Value], b: &[Value], span: Span) -> Values {
        let power_of_two = self.builder.as_constant(b[0]).filter(|word| word.is_power_of_two() && *word != SIGN);
        if let (Some(word), Scalar::Integer) = (power_of_two, scalar) {
            return SmallVec::from([self.builder.with(Op::And, a[0], word - 1)]);
        }
        let remainder = self.scalar_binary(Binary::Remainder, scalar, a, b, span);
        if scalar == Scalar::Bits {
            return remainder;
        }
        let (zero, top) = (self.zeros(a.len()), a.len() - 1);
        let signs = self.builder.op(Op::Xor, [remainder[top], b[top]]);
        let opposed = self.less(Scalar::Integer, &[signs], &zero[..1]);
        let inexact = self.scalar_binary(Binary::NotEqual, scalar, &remainder, &zero, span)[0];
        let adjusts = self.builder.op(Op::And, [opposed, inexact]);
        let adjusted = self.pair(if scalar == Scalar::Long { Op::LongAdd } else { Op::Add }, &remainder, b);
        self.builder.select(adjusts, &adjusted, &remainder)
    }

    fn floating_mod(&mut self, scalar: Scalar, a: &[Value], b: &[Value]) -> Values {
        let quotient = self.floating(Binary::Divide, scalar, a, b);
        let turns = self.builder.apply(Op::Floor, &quotient);
        let whole = self.floating(Binary::Multiply, scalar, b, &turns);
        let rest = self.floating(Binary::Subtract, scalar, a, &whole);
        let [zero, infinity, nan] =
            [0.0, f32::INFINITY, f32::NAN].map(|float| [self.builder.constant(float.to_bits())]);
        let (negative, raised) = (self.less(scalar, &rest, &zero), self.floating(Binary::Add, scalar, &rest, b));
        let rest = self.builder.select(negative, &raised, &rest);
        let sides = [self.less(scalar, &rest, &zero), self.less_equal(scalar, b, &rest)];
        let size = self.builder.apply(Op::FloatAbs, &rest);
        let tests = [self.builder.op(Op::Or, sides), self.less(scalar, &size, &infinity)];
        let strays = self.builder.op(Op::And, tests);
        let rest = self.builder.select(strays, &zero, &rest);
        let positive = self.less(scalar, &zero, b);
        self.builder.select(positive, &rest, &nan)
    }

    /// Joins a vector's components, left to right.
    fn combine(&mut self, operator: Binary, vector: &Operand, span: Span) -> Values {
        let first = vector.component(0).into();
        vector
            .components()
            .skip(1)
            .fold(first, |total: Values, x| self.scalar_binary(operator, vector.scalar, &total, x, span))
    }

    fn dot(&mut self, a: &Operand, b: &Operand, span: Span) -> Values {
        let products = Operand { scalar: a.scalar, words: self.binary(Binary::Multiply, a, b, span) };
        self.combine(Binary::Add, &products, span)
    }

    fn length(&mut self, vector: &Operand, span: Span) -> Values {
        let square = self.dot(vector, vector, span);
        self.sqrt(vector.scalar, &square)
    }

    fn cross(&mut self, a: &Operand, b: &Operand, span: Span) -> Values {
        let component = |(i, j)| {
            let left = self.scalar_binary(Binary::Multiply, a.scalar, a.component(i), b.component(j), span);
            let right = self.scalar_binary(Binary::Multiply, a.scalar, a.component(j), b.component(i), span);
            self.scalar_binary(Binary::Subtract, a.scalar, &left, &right, span)
        };
        [(1, 2), (2, 0), (0, 1)].into_iter().flat_map(component).collect()
    }
}
