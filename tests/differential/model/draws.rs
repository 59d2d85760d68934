//! Draws from `random`, by the layout in docs/language-random.md.

use super::library::own_bits;
use super::random::{fnv1a, philox};
use super::scalar::{floating, real, rounded, whole};
use super::{Answer, Fault, Frame, Model, SEED, Trouble};
use crate::tree::{Action, Expr, Kind, Program, Statement};
use crate::value::{Scalar, Value};
use lusine_interp::ops::Op;
use std::collections::HashMap;

/// For each stream: a statement's number, and a draw's number within it.
type Place = HashMap<&'static str, [u32; 2]>;

/// The place of each draw and each call within its own routine.
#[derive(Default)]
pub struct Places {
    starts: HashMap<*const Expr, Place>,
    /// Where each function ends.
    ends: Vec<Place>,
}

/// What tells one evaluation from another.
#[derive(Clone, Default)]
pub struct Evaluation {
    start: Place,
    /// Whether the row in hand is a real one, rather than the 0 of a single statement.
    pub has_row: bool,
    outer_rows: Vec<u32>,
    turns: Vec<u32>,
}

impl Places {
    pub fn of(program: &Program) -> Places {
        let mut places = Places::default();
        let functions = program.functions.iter().map(|function| (&function.body, function.result.is_none()));
        for (body, is_procedure) in functions.chain([(&program.init, true), (&program.main, true)]) {
            let mut next = Place::new();
            places.block(body, is_procedure, &mut next);
            places.ends.push(next);
        }
        places
    }

    fn block(&mut self, block: &[Statement], is_procedure: bool, next: &mut Place) {
        let end_statement = |next: &mut Place| {
            let begun = next.values_mut().filter(|[_, draws]| is_procedure && *draws > 0);
            begun.for_each(|place| *place = [place[0] + 1, 0]);
        };
        for statement in block {
            match statement.action {
                Action::If => {
                    for (arm, block) in statement.blocks.iter().enumerate() {
                        statement.operands.get(arm).into_iter().for_each(|condition| self.expr(condition, next));
                        end_statement(next);
                        self.block(block, is_procedure, next);
                    }
                }
                Action::Call => {
                    statement.operands[0].operands.iter().for_each(|argument| self.expr(argument, next));
                    end_statement(next);
                    self.enter(&statement.operands[0], next);
                }
                _ => {
                    statement.operands.iter().chain(&statement.filter).for_each(|expr| self.expr(expr, next));
                    end_statement(next);
                    statement.blocks.iter().for_each(|block| self.block(block, is_procedure, next));
                }
            }
        }
    }

    fn expr(&mut self, expr: &Expr, next: &mut Place) {
        self.enter(expr, next);
        expr.operands.iter().for_each(|operand| self.expr(operand, next));
    }

    fn enter(&mut self, expr: &Expr, next: &mut Place) {
        let length = match expr.kind {
            Kind::Random { stream, .. } => [(stream, [0, 1])].into(),
            Kind::Call(function, _) => self.ends[function].clone(),
            _ => return,
        };
        self.starts.insert(expr, next.clone());
        *next = added(next, &length);
    }
}

fn added(first: &Place, second: &Place) -> Place {
    let mut total = first.clone();
    for (stream, [statement, draw]) in second {
        let place = total.entry(stream).or_default();
        *place = [place[0] + statement, place[1] + draw];
    }
    total
}

impl Frame<'_> {
    /// Runs a pass over some table's rows, on behalf of `row`.
    pub(super) fn within<T>(&mut self, row: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let (had_row, depth) =
            (std::mem::replace(&mut self.evaluation.has_row, true), self.evaluation.outer_rows.len());
        if had_row {
            self.evaluation.outer_rows.push(row as u32);
        }
        let result = work(self);
        self.evaluation.has_row = had_row;
        self.evaluation.outer_rows.truncate(depth);
        result
    }

    /// Runs a pass whose draws are the same whichever row asks for it.
    pub(super) fn beside<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let had_row = std::mem::replace(&mut self.evaluation.has_row, true);
        let result = work(self);
        self.evaluation.has_row = had_row;
        result
    }

    pub(super) fn in_turn<T>(&mut self, turn: u32, work: impl FnOnce(&mut Self) -> T) -> T {
        self.evaluation.turns.push(turn);
        let result = work(self);
        self.evaluation.turns.pop();
        result
    }
}

impl<'a> Model<'a> {
    /// The evaluation with which a call or a draw starts.
    pub(super) fn called(&self, frame: &Frame, expr: &Expr, row: usize) -> Evaluation {
        if !expr.draws(self.program) {
            return Evaluation::default();
        }
        let mut inner = frame.evaluation.clone();
        inner.start = added(&inner.start, &self.places.starts[&std::ptr::from_ref(expr)]);
        if std::mem::take(&mut inner.has_row) {
            inner.outer_rows.push(row as u32);
        }
        inner
    }

    pub(super) fn draw(&self, frame: &mut Frame<'a>, expr: &'a Expr, row: usize) -> Result<Value, Fault> {
        let Kind::Random { distribution, stream, has_who } = expr.kind else { unreachable!("not a draw") };
        let mut arguments: Vec<_> =
            expr.operands.iter().map(|operand| self.value(frame, operand, row)).collect::<Result<_, _>>()?;
        let Evaluation { start, outer_rows: mut rows, mut turns, .. } = self.called(frame, expr, row);
        let who = match arguments.pop_if(|_| has_who) {
            Some(who) => {
                rows.clear();
                who_words(&who)
            }
            None => [(); 2].map(|()| rows.pop().unwrap_or(0)),
        };
        let (turn, [statement, draw]) = (turns.pop().unwrap_or(0), start.get(stream).copied().unwrap_or_default());
        let mut key = philox([fnv1a(stream), self.step, statement, draw], [SEED as u32, (SEED >> 32) as u32]);
        for outer in turns.into_iter().chain(rows) {
            key = philox([outer, 0, 0, 0], [key[0], key[1]]);
        }
        let component = |place: usize| {
            let words = Words { key: [key[0].wrapping_add(place as u32), key[1]], who, turn };
            let part = |argument: &Value| argument.parts()[place.min(argument.parts().len() - 1)].clone();
            words.sample(distribution, &Vec::from_iter(arguments.iter().map(part)))
        };
        Ok(if expr.ty.is_scalar() { component(0) } else { (0..expr.ty.parts().len()).map(component).collect() }?)
    }
}

fn who_words(who: &Value) -> [u32; 2] {
    match who.parts() {
        [only] => [whole(only) as u32, (whole(only) >> 32) as u32],
        [Value::Long(a), Value::Long(b)] if i32::try_from(*a).is_err() || i32::try_from(*b).is_err() => {
            let hash = philox([*a as u32, (a >> 32) as u32, *b as u32, (b >> 32) as u32], [0, 0]);
            [hash[0], hash[1]]
        }
        both => [0, 1].map(|place| whole(&both[place]) as u32),
    }
}

/// The words of one draw.
struct Words {
    key: [u32; 2],
    who: [u32; 2],
    turn: u32,
}

impl Words {
    fn first(&self) -> u32 {
        philox([self.who[0] / 4, 0, self.who[1], self.turn], self.key)[self.who[0] as usize % 4]
    }

    fn block(&self, number: u32) -> [u32; 4] {
        philox([self.who[0], number, self.who[1], self.turn], self.key)
    }

    /// The first word, then the first of each block.
    fn sequence(&self) -> impl Iterator<Item = u32> {
        [self.first()].into_iter().chain((1..).map(|number| self.block(number)[0]))
    }

    fn fraction(&self, scalar: Scalar, high: u32) -> f64 {
        let round = |x: f64| real(&rounded(scalar, x));
        let low = round(round(self.block(1)[0].into()) + 0.5) / 2f64.powi(32);
        round(round(high.into()) + if scalar == Scalar::Double || high < 1 << 16 { low } else { 0.5 }) / 2f64.powi(32)
    }

    fn sample(&self, distribution: &str, arguments: &[Value]) -> Answer {
        let require = |holds: bool| if holds { Ok(()) } else { Err(Trouble::Parameter) };
        let scalar = arguments.first().map_or(Scalar::Float, Value::scalar);
        let [first, second] = [0, 1].map(|place| arguments.get(place).cloned().unwrap_or(scalar.number(place as i64)));
        Ok(match distribution {
            "shuffle" => Value::Long(i64::from(self.block(1)[0]) << 32 | i64::from(self.block(1)[1])),
            "below" => {
                require(whole(&first) >= 1)?;
                let bound = whole(&first) as u64;
                let mut products = self.sequence().map(|word| u64::from(word) * bound);
                let fair = products.find(|product| product % (1 << 32) >= (1 << 32) % bound);
                Value::Integer((fair.expect("the words never end") >> 32) as i32)
            }
            "chance" => {
                let mut rest = real(&first);
                require((0.0..=1.0).contains(&rest))?;
                let mut digits = self.sequence().map(|word| {
                    let scaled = rest * 2f64.powi(30);
                    rest = scaled.fract();
                    (word / 4, scaled as u32)
                });
                Value::Bool(
                    digits.find(|(drawn, wanted)| drawn != wanted).is_some_and(|(drawn, wanted)| drawn < wanted),
                )
            }
            "uniform" => {
                let width = floating("-", &second, &first);
                require(real(&width) >= 0.0 && real(&width).is_finite())?;
                let last = if scalar == Scalar::Double { 1f64.next_down() } else { 1f32.next_down().into() };
                let share = rounded(scalar, self.fraction(scalar, self.first()).min(last));
                let x = floating("+", &first, &floating("*", &width, &share));
                if real(&x) < real(&second) { x } else { first }
            }
            _ => {
                require(real(&first).is_finite() && real(&second).is_finite() && real(&second) >= 0.0)?;
                let is_upper = self.first() >= 1 << 31;
                let tail = rounded(scalar, self.fraction(scalar, if is_upper { !self.first() } else { self.first() }));
                let z = match scalar {
                    Scalar::Double => {
                        let words = own_bits(Op::DoubleNormalQuantile, &tail.words());
                        f64::from_bits(u64::from(words[1]) << 32 | u64::from(words[0]))
                    }
                    _ => f32::from_bits(own_bits(Op::NormalQuantile, &tail.words())[0]).into(),
                };
                floating("+", &first, &floating("*", &second, &rounded(scalar, if is_upper { -z } else { z })))
            }
        })
    }
}
