//! Draws from `random`. There are only two streams, so that draws keep meeting in one.

use super::build::{binary, choose, convert, integer, library, number};
use super::expression::Slot;
use super::{Generator, MOST_REPEATS};
use crate::tree::{Expr, Kind, Rows};
use crate::value::{FLOAT, INTEGER, Scalar, Type};

const STREAMS: [&str; 2] = ["stream one", "stream two"];

impl Generator {
    /// Whether the model has time for something that draws, and that has this many repeats of its own.
    pub(super) fn can_draw(&self, repeats: usize) -> bool {
        self.place.drawing_repeats.saturating_mul(repeats.max(1)) <= MOST_REPEATS
    }

    pub(super) fn random(&mut self, ty: &Type, slot: Slot) -> Option<Expr> {
        let scalar = ty.component().filter(|_| self.can_draw(1))?;
        let (distribution, mut operands) = match scalar {
            Scalar::Bool => {
                let real = self.dice.pick(&[Scalar::Float, Scalar::Double]);
                ("chance", vec![self.probability(&ty.with(real), slot)])
            }
            Scalar::Integer => {
                let bound = self.expr(ty, slot);
                ("below", vec![if self.is_risky() { bound } else { library("max", ty, vec![bound, integer(1)]) }])
            }
            Scalar::Float if *ty == FLOAT && self.dice.chance(40) => (self.dice.pick(&["uniform", "normal"]), vec![]),
            Scalar::Float | Scalar::Double => {
                let (first, second) = (self.probability(ty, slot), number(scalar, 2));
                (self.dice.pick(&["uniform", "normal"]), vec![first, second])
            }
            _ => return None,
        };
        let has_who = self.dice.chance(25);
        if has_who {
            let scalar = self.dice.pick(&[Scalar::Integer, Scalar::Bits, Scalar::Long]);
            let ty = if self.dice.chance(30) { Type::Vector(scalar, 2) } else { Type::Scalar(scalar) };
            operands.push(self.expr(&ty, slot));
        }
        self.routine.draws = true;
        Some(Expr::new(Kind::Random { distribution, stream: self.dice.pick(&STREAMS), has_who }, ty.clone(), operands))
    }

    /// Numbers from 0 to 1, unless the program takes a risk.
    fn probability(&mut self, ty: &Type, slot: Slot) -> Expr {
        if self.is_risky() {
            return self.expr(ty, slot);
        }
        let scalar = ty.component().expect("a scalar or a vector");
        let test = binary(self.expr(&INTEGER, slot), ">", integer(0));
        let eighths = convert(scalar, binary(self.expr(&ty.with(Scalar::Integer), slot), "&", integer(7)));
        binary(eighths, "/", choose(test, number(scalar, 7), number(scalar, 9)))
    }

    pub(super) fn shuffle_key(&mut self, rows: Rows) -> Expr {
        self.routine.draws = true;
        let kind = Kind::Random { distribution: "shuffle", stream: self.dice.pick(&STREAMS), has_who: false };
        Expr::leaf(kind, Type::Scalar(Scalar::Long), Some(rows))
    }
}
