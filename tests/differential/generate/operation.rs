//! Operators, conversions and the library, on scalars and vectors.

use super::Generator;
use super::build::{binary, choose, convert, integer, library, narrowed, number, row, scalar_of, step, with_number};
use super::expression::Slot;
use crate::tree::{Expr, Kind, Rows};
use crate::value::{BITS, BOOL, INTEGER, Scalar, Type};

const COMPARISONS: [&str; 8] = ["==", "!=", "<", "<", "<=", ">", ">", ">="];
const MATHS: [&str; 22] = [
    "log",
    "log2",
    "log1p",
    "exp",
    "exp2",
    "expm1",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "tanh",
    "erf",
    "log10",
    "sinh",
    "cosh",
    "cbrt",
    "erfc",
    "normal_cdf",
    "normal_quantile",
    "lgamma",
];

impl Generator {
    pub(super) fn operation(&mut self, ty: &Type, slot: Slot) -> Option<Expr> {
        Some(match (ty.component()?, self.dice.below(100)) {
            (Scalar::Bool, _) => self.test(ty, slot),
            (_, 0..13) => self.conversion(ty, slot),
            (_, 13..21) => {
                let (name, more) = self.dice.pick(&[("min", 1), ("max", 1), ("clamp", 2)]);
                let mut arguments = vec![self.expr(ty, slot)];
                arguments.extend((0..more).map(|_| self.partner(ty, slot)));
                library(name, ty, arguments)
            }
            (Scalar::Bits, 21..50) => self.random_bits(ty, slot),
            (Scalar::Float, 21..38) => self.float_function(ty, slot),
            (Scalar::Integer, 21..26) if ty.is_scalar() => self.below(slot),
            (scalar, _) if scalar.is_floating() => self.floating(ty, slot),
            _ => self.whole(ty, slot),
        })
    }

    /// An operand to go with one of type `ty`: beside a vector, it may be a scalar.
    fn partner(&mut self, ty: &Type, slot: Slot) -> Expr {
        match *ty {
            Type::Vector(scalar, _) if self.dice.chance(35) => self.expr(&Type::Scalar(scalar), slot),
            _ => self.expr(ty, slot),
        }
    }

    /// Two operands of an operator. Some are the same, or a special number, to invite false identities.
    fn pair(&mut self, ty: &Type, slot: Slot) -> (Expr, Expr) {
        let first = self.expr(ty, slot);
        let second = match (self.dice.below(100), scalar_of(&first)) {
            (0..6, _) => first.clone(),
            (6..22, scalar) => Expr::literal(&Type::Scalar(scalar), self.dice.special(scalar)),
            _ => self.partner(ty, slot),
        };
        if self.dice.chance(30) { (second, first) } else { (first, second) }
    }

    /// Keeps signed whole numbers within 2^`digits`, unless the program takes a risk.
    pub(super) fn narrow(&mut self, value: Expr, digits: u32) -> Expr {
        let is_small = match &value.kind {
            Kind::Literal(literal) => literal.whole().is_some_and(|number| number.abs() < 1 << digits),
            Kind::Step | Kind::Layout(..) | Kind::Reduce("count" | "argmin" | "argmax") => digits >= 15,
            _ => false,
        };
        if is_small || !scalar_of(&value).is_signed_whole() || self.is_risky() {
            return value;
        }
        narrowed(value, digits, self.dice.below(4))
    }

    pub(super) fn small(&mut self, ty: &Type, digits: u32, slot: Slot) -> Expr {
        let value = self.expr(ty, slot);
        self.narrow(value, digits)
    }

    fn test(&mut self, ty: &Type, slot: Slot) -> Expr {
        let compared = ty.with(self.numeric_scalar());
        match self.dice.below(20) {
            0..4 if ty.is_scalar() => {
                let operator = self.dice.pick(&["&&", "&&", "||", "||", "==", "!="]);
                binary(self.expr(ty, slot), operator, self.expr(ty, slot))
            }
            4 if ty.is_scalar() => Expr::new(Kind::Unary("!"), BOOL, vec![self.expr(ty, slot)]),
            5 if ty.is_scalar() => {
                let tests = Type::Vector(Scalar::Bool, 2 + self.dice.below(3));
                library(self.dice.pick(&["any", "all"]), ty, vec![self.test(&tests, slot)])
            }
            6 | 7 if compared.component().is_some_and(Scalar::is_floating) => {
                library(self.dice.pick(&["is_nan", "is_finite"]), ty, vec![self.expr(&compared, slot)])
            }
            _ => {
                let (left, right) = self.pair(&compared, slot);
                binary(left, self.dice.pick(&COMPARISONS), right)
            }
        }
    }

    fn conversion(&mut self, ty: &Type, slot: Slot) -> Expr {
        use Scalar::*;
        let any = self.dice.pick(&[Bool, Integer, Long, Bits, Float, Half, Double]);
        let from = if self.dice.chance(40) { any } else { self.numeric_scalar() };
        let value = self.expr(&ty.with(from), slot);
        self.converted(ty, value)
    }

    /// A name of another numeric type, converted to `ty`.
    pub(super) fn converted_source(&mut self, ty: &Type, rows: Option<Rows>) -> Option<Expr> {
        let from = ty.with(self.numeric_scalar());
        let scalar = ty.component()?;
        let value = self.part_of_source(&from, rows, |source| source.expr.rows == rows)?;
        Some(if scalar == Scalar::Bool { with_number(value, ">", 0) } else { self.converted(ty, value) })
    }

    /// `value` as `ty`, made to fit unless the program takes a risk.
    pub(super) fn converted(&mut self, ty: &Type, value: Expr) -> Expr {
        let (from, to) = (scalar_of(&value), ty.component().expect("a scalar or a vector"));
        match to {
            Scalar::Bits if from.is_floating() => library("float_bits", ty, vec![convert(Scalar::Float, value)]),
            Scalar::Integer if from == Scalar::Long => convert(to, self.narrow(value, 30)),
            Scalar::Integer | Scalar::Long if from.is_floating() && !self.is_risky() => {
                let limit = match (from, to) {
                    (Scalar::Half, _) => 65_504,
                    (_, Scalar::Integer) => 1 << 31,
                    _ => 1 << 62,
                };
                let mut fits = with_number(library("abs", &value.ty, vec![value.clone()]), "<", limit);
                if !ty.is_scalar() {
                    fits = library("all", &BOOL, vec![fits]);
                }
                choose(fits, convert(to, value), self.literal(ty))
            }
            _ => convert(to, value),
        }
    }

    fn floating(&mut self, ty: &Type, slot: Slot) -> Expr {
        let scalar = ty.component().expect("a scalar or a vector");
        let vector = Type::Vector(scalar, 2 + self.dice.below(3));
        let call = |generator: &mut Self, name, argument: &Type, count: usize| {
            library(name, ty, (0..count).map(|_| generator.expr(argument, slot)).collect())
        };
        match (self.dice.below(100), ty) {
            (0..5, _) => Expr::new(Kind::Unary("-"), ty.clone(), vec![self.expr(ty, slot)]),
            (5..7, _) => call(self, "abs", ty, 1),
            (7, _) => call(self, "sign", ty, 1),
            (8, _) => call(self, "mix", ty, 3),
            (9..14, _) => call(self, "sqrt", ty, 1),
            (roll @ 14..22, _) => call(self, ["floor", "ceil", "trunc", "round"][roll % 4], ty, 1),
            (22..25, _) => call(self, "mod", ty, 2),
            (25, _) => {
                let name = self.dice.pick(&["atan2", "pow", "hypot"]);
                call(self, name, ty, 2)
            }
            (26..29, _) => {
                let name = self.dice.pick(&MATHS);
                call(self, name, ty, 1)
            }
            (29..32, Type::Scalar(_)) => call(self, "dot", &vector, 2),
            (32..34, Type::Scalar(_)) => call(self, "length", &vector, 1),
            (29..34, Type::Vector(..)) => call(self, "normalize", ty, 1),
            (34..54, Type::Vector(_, 3)) => call(self, "cross", ty, 2),
            _ => {
                let (left, right) = self.pair(ty, slot);
                binary(left, self.dice.pick(&["+", "+", "-", "-", "*", "*", "*", "/"]), right)
            }
        }
    }

    /// What only `float` has.
    fn float_function(&mut self, ty: &Type, slot: Slot) -> Expr {
        let words = ty.with(Scalar::Bits);
        let (name, argument, count) = match (self.dice.below(10), ty) {
            (0 | 1, _) => (self.dice.pick(&MATHS), ty, 1),
            (2, _) => (self.dice.pick(&["atan2", "pow"]), ty, 2),
            (3 | 4, _) => ("bits_float", &words, 1),
            (5..8, Type::Vector(_, 2)) => ("lusine.error.normals", &BITS, 2),
            (5, Type::Scalar(_)) => ("lusine.error.normal", &BITS, 2),
            (6, Type::Scalar(_)) => ("lusine.error.exponential", &BITS, 1),
            _ => return library("lusine.error.uniform", ty, vec![self.random_bits(&words, slot)]),
        };
        let mut arguments: Vec<_> = (0..count).map(|_| self.expr(argument, slot)).collect();
        if name.starts_with("lusine.error.normal") {
            // Its two words may not be written alike.
            arguments[1] = with_number(arguments[1].clone(), "^", 0x5bd1);
        }
        library(name, ty, arguments)
    }

    fn whole(&mut self, ty: &Type, slot: Slot) -> Expr {
        let scalar = ty.component().expect("a scalar or a vector");
        let width = if scalar == Scalar::Long { 64 } else { 32 };
        let operator = self
            .dice
            .pick(&["+", "+", "+", "-", "-", "*", "*", "/", "%", "mod", "&", "|", "^", "<<", ">>", "~", "abs"]);
        match operator {
            "~" => Expr::new(Kind::Unary("~"), ty.clone(), vec![self.expr(ty, slot)]),
            "abs" if scalar == Scalar::Bits => self.random_bits(ty, slot),
            "abs" => {
                let kind = self.dice.pick(&[Kind::Unary("-"), Kind::Library("abs"), Kind::Library("sign")]);
                Expr::new(kind, ty.clone(), vec![self.small(ty, width - 2, slot)])
            }
            "<<" | ">>" => binary(self.expr(ty, slot), operator, self.shift_count(scalar, width.into(), slot)),
            "/" | "%" | "mod" => self.division(ty, operator, slot),
            "&" | "|" | "^" => {
                let (left, right) = self.pair(ty, slot);
                binary(left, operator, right)
            }
            _ => {
                let digits = if operator == "*" { width / 2 - 1 } else { width - 3 };
                let (left, right) = self.pair(ty, slot);
                binary(self.narrow(left, digits), operator, self.narrow(right, digits))
            }
        }
    }

    fn shift_count(&mut self, shifted: Scalar, width: i64, slot: Slot) -> Expr {
        let scalar = self.dice.pick(&[shifted, Scalar::Integer]);
        match (self.dice.chance(50), self.is_risky()) {
            (true, true) => integer(self.dice.pick(&[-1, width, width - 1, 0])),
            (true, false) => integer(self.dice.between(0, width - 1)),
            (false, true) => self.expr(&Type::Scalar(scalar), slot),
            (false, false) => with_number(self.expr(&Type::Scalar(scalar), slot), "&", width - 1),
        }
    }

    fn division(&mut self, ty: &Type, operator: &'static str, slot: Slot) -> Expr {
        let (dividend, scalar) = (self.expr(ty, slot), ty.component().expect("a scalar or a vector"));
        let divide = |dividend: Expr, divisor: Expr| match operator {
            "mod" => library("mod", ty, vec![dividend, divisor]),
            _ => binary(dividend, operator, divisor),
        };
        match self.dice.below(3) {
            _ if self.is_risky() => divide(dividend, self.partner(ty, slot)),
            0 => divide(dividend, number(scalar, self.dice.pick(&[1, 2, 3, 7, 16, 1000, 65_537, -2, -3, -8]))),
            1 if ty.is_scalar() => {
                let divisor = self.expr(ty, Slot { depth: 0, ..slot });
                choose(with_number(divisor.clone(), "!=", 0), divide(dividend, divisor), self.leaf(ty, slot.rows))
            }
            _ => divide(dividend, with_number(self.partner(ty, slot), "|", 1)),
        }
    }

    fn below(&mut self, slot: Slot) -> Expr {
        let mut range = self.expr(&INTEGER, slot);
        if !self.is_risky() {
            range = library("max", &INTEGER, vec![range, integer(1)]);
        }
        library("lusine.error.below", &INTEGER, vec![self.random_bits(&BITS, slot), range])
    }

    /// Draws, raw generators and hashes.
    fn random_bits(&mut self, ty: &Type, slot: Slot) -> Expr {
        let [two, four] = [2, 4].map(|length| Type::Vector(Scalar::Bits, length));
        let (name, arguments) = match (self.dice.below(12), ty) {
            (0 | 1, _) => ("mulhi", vec![ty, ty]),
            (2 | 3, _) => {
                let arguments = vec![self.expr(ty, slot), self.shift_count(Scalar::Bits, 32, slot)];
                return library("rotl", ty, arguments);
            }
            (4..9, Type::Scalar(_) | Type::Vector(_, 4)) => return self.draw(ty, slot),
            (9, Type::Scalar(_)) => return self.xorwow(slot),
            (_, Type::Scalar(_)) => ("lusine.random.pcg", vec![ty]),
            (9, Type::Vector(_, 4)) => ("lusine.random.threefry4x32", vec![ty, ty]),
            (_, Type::Vector(_, 4)) => ("lusine.random.philox4x32", vec![ty, &two]),
            (4..8, Type::Vector(_, 2)) => ("lusine.random.threefry2x32", vec![ty, ty]),
            _ => {
                let components = (0..ty.parts().len()).map(|_| self.dice.below(4)).collect();
                return Expr::new(Kind::Swizzle(components), ty.clone(), vec![self.draw(&four, slot)]);
            }
        };
        library(name, ty, arguments.into_iter().map(|argument| self.expr(argument, slot)).collect())
    }

    /// `draw` or `draws`, most often with the step and the row in their usual places.
    pub(super) fn draw(&mut self, ty: &Type, slot: Slot) -> Expr {
        let count = 4 + self.dice.below(2);
        let arguments = (0..count).map(|place| match (place, slot.rows) {
            _ if self.dice.chance(25) => self.expr(&BITS, slot),
            (1, _) => convert(Scalar::Bits, step()),
            (3, Some(rows)) => convert(Scalar::Bits, row(rows)),
            _ => self.literal(&BITS),
        });
        library(if ty.is_scalar() { "lusine.error.draw" } else { "lusine.error.draws" }, ty, arguments.collect())
    }

    /// A value from a freshly seeded xorwow. Its state is never printed as a type, so an array stands for it.
    fn xorwow(&mut self, slot: Slot) -> Expr {
        let ty = Type::Array(BITS.into(), 6);
        let mut state = library("lusine.random.xorwow_seed", &ty, vec![self.expr(&BITS, slot)]);
        for _ in 0..self.dice.below(3) {
            state = library("lusine.random.xorwow_next", &ty, vec![state]);
        }
        library("lusine.random.xorwow_value", &BITS, vec![state])
    }
}
