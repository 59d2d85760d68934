//! Conversions between scalar types.

use super::Lowerer;
use super::faults::Piece::{Shown, Text};
use crate::check::types::Scalar::{self, *};
use crate::ir::{Value, Values};
use crate::ops::Op;
use crate::source::Span;
use smallvec::SmallVec;

impl Lowerer<'_> {
    pub(super) fn convert(&mut self, from: Scalar, to: Scalar, x: &[Value], span: Span) -> Values {
        let op = match (from, to) {
            _ if from == to => return x.into(),
            (Bool | Integer | Long | Bits, Bits) | (Bool | Bits, Integer) | (Half, Float) => return x[..1].into(),
            (_, Bool) => {
                let zero = self.zeros(x.len());
                let is_zero = self.equal(from, x, &zero);
                return SmallVec::from([self.builder.not(is_zero)]);
            }
            (Bool | Bits, Long) => return SmallVec::from([x[0], self.builder.constant(0)]),
            (Integer, Long) => return SmallVec::from([x[0], self.builder.with(Op::ShrSigned, x[0], 31)]),
            (Long, Integer) => {
                let extended = self.builder.with(Op::ShrSigned, x[0], 31);
                let fits = self.builder.op(Op::Eq, [extended, x[1]]);
                self.check_conversion(fits, from, to, x, span);
                return x[..1].into();
            }
            (Float | Half | Double, Integer | Long | Bits) => return self.truncate(from, to, x, span),
            // Going through a float cannot round twice: any whole number that it would round is too large for a half.
            (Bool | Integer | Long | Bits, Half) => return self.convert_through([from, Float, to], x, span),
            (Bool | Integer | Bits, Double) => return self.convert_through([from, Long, to], x, span),
            (Bits, Float) => Op::UnsignedToFloat,
            (Long, Float) => Op::LongToFloat,
            (Double, Float) => Op::DoubleToFloat,
            (_, Float) => Op::SignedToFloat,
            (Long, Double) => Op::LongToDouble,
            (_, Double) => Op::FloatToDouble,
            (Double, _) => Op::DoubleToHalf,
            _ => Op::FloatToHalf,
        };
        self.builder.apply(op, x)
    }

    fn convert_through(&mut self, [from, between, to]: [Scalar; 3], x: &[Value], span: Span) -> Values {
        let x = self.convert(from, between, x, span);
        self.convert(between, to, &x, span)
    }

    fn truncate(&mut self, from: Scalar, to: Scalar, x: &[Value], span: Span) -> Values {
        let narrow = from != Double && to == Integer;
        let scalar = if narrow { Float } else { Double };
        let value = self.convert(from, scalar, x, span);
        // The nearest values of `scalar` that do not fit.
        let (below, above) = match to {
            Integer if narrow => (f64::from((i32::MIN as f32).next_down()), 2f64.powi(31)),
            Integer => (f64::from(i32::MIN) - 1.0, 2f64.powi(31)),
            Bits => (-1.0, 2f64.powi(32)),
            _ => ((i64::MIN as f64).next_down(), 2f64.powi(63)),
        };
        let [below, above] = [below, above].map(|bound| match narrow {
            true => self.builder.constants(&[(bound as f32).to_bits()]),
            false => self.builder.constants(&[bound.to_bits() as u32, (bound.to_bits() >> 32) as u32]),
        });
        let sides = [self.less(scalar, &below, &value), self.less(scalar, &value, &above)];
        let fits = self.builder.op(Op::And, sides);
        self.check_conversion(fits, from, to, x, span);
        self.builder.apply(if narrow { Op::FloatToSigned } else { Op::DoubleToLong }, &value)[..to.words()].into()
    }

    fn check_conversion(&mut self, fits: Value, from: Scalar, to: Scalar, x: &[Value], span: Span) {
        let failed = self.builder.not(fits);
        let message = [Text("cannot convert "), Shown(from, x), Text(" to "), Text(to.name())];
        self.check(failed, span, &message, "the value must be a number that fits: test it, or `clamp` it first");
    }
}
