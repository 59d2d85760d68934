//! Makes well-typed whole programs.
//!
//! Each program draws a few types and a few tables, so that its statements keep meeting on the same
//! columns. An operation that can fault gets operands that keep it from doing so, unless the
//! program's `risk` says otherwise.

mod build;
mod column;
mod dice;
mod draw;
mod expression;
mod operation;
mod routine;
mod state;
mod statement;

use crate::tree::{Expr, Program, Rows};
use crate::value::{BOOL, Scalar, Type};
use dice::Dice;
use proptest::test_runner::TestRng;
use std::rc::Rc;

/// The most times that the model may have to evaluate one expression in a step.
const MOST_REPEATS: usize = 70_000;

/// A random program, whose `main` has up to `size` statements at its top level.
pub fn program(rng: TestRng, size: usize) -> Program {
    let mut dice = Dice::new(rng);
    let risk = dice.pick(&[0, 0, 0, 8, 25, 50, 80]);
    let all = [Scalar::Float, Scalar::Float, Scalar::Integer, Scalar::Bits, Scalar::Long, Scalar::Half, Scalar::Double];
    let mut scalars = vec![dice.pick(&all), dice.pick(&all)];
    scalars.extend([scalars[0], Scalar::Float, Scalar::Integer]);
    let mut generator = Generator {
        dice,
        size,
        risk,
        scalars,
        program: Program::default(),
        capacities: vec![],
        summaries: vec![],
        last_id: 0,
        scope: vec![],
        routine: Routine::default(),
        place: Place { repeats: 1, drawing_repeats: 1, limited: None, hidden: None },
    };
    generator.declare_state();
    generator.declare_routines();
    generator.program
}

struct Generator {
    dice: Dice,
    /// A smaller program also has fewer tables, and shallower blocks.
    size: usize,
    /// The percentage of operations that are left free to fault.
    risk: usize,
    /// The numeric types that this program favours.
    scalars: Vec<Scalar>,
    program: Program,
    /// The most rows that each table can have.
    capacities: Vec<usize>,
    /// What a caller must know of each function.
    summaries: Vec<Routine>,
    last_id: usize,
    scope: Vec<Source>,
    routine: Routine,
    place: Place,
}

/// Something that later expressions can use.
#[derive(Clone)]
struct Source {
    expr: Expr,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A constant, a parameter, a `let`, or state that cannot be assigned.
    Fixed,
    /// A `var`, or state.
    Assignable,
    /// An earlier expression, to be written again.
    Repeat,
    /// It involves a column whose rows may since have moved.
    Stale,
}

/// The function or procedure being made.
#[derive(Clone, Default)]
struct Routine {
    /// `None` in a procedure.
    result: Option<Type>,
    whole: Option<Whole>,
    in_loop: bool,
    /// Whether `insert`, `erase` and `sort` are ruled out here.
    keeps_rows: bool,
    /// Whether it has any of them.
    moves_rows: bool,
    /// Whether it draws from `random`.
    draws: bool,
    /// The most `drawing_repeats` of any expression in one call.
    drawing_repeats: usize,
    /// The most repeats of any expression in one call.
    repeats: usize,
    /// How many expressions it has, with its calls written out.
    size: usize,
}

/// A routine's `table<>` or `lattice<>` parameters.
#[derive(Clone, Copy)]
struct Whole {
    rows: Rows,
    /// The table that callers pass.
    table: usize,
    is_lattice: bool,
}

/// What holds at the expression being made.
#[derive(Clone, Copy)]
struct Place {
    /// About how many times it is evaluated in one call of the routine.
    repeats: usize,
    /// The same, if it draws, so that no reduction around it is shared by the rows of a statement.
    drawing_repeats: usize,
    /// Inside a `where` over this table, which every reduction must then be over.
    limited: Option<Rows>,
    /// In a statement filtered over this table, where a bare reduction over it is ambiguous.
    hidden: Option<Rows>,
}

impl Generator {
    fn fresh_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }

    /// Whether to leave an operation free to fault.
    fn is_risky(&mut self) -> bool {
        self.dice.chance(self.risk)
    }

    fn numeric_scalar(&mut self) -> Scalar {
        self.dice.pick(&self.scalars)
    }

    /// A numeric scalar or vector type.
    fn numeric_type(&mut self) -> Type {
        let scalar = self.numeric_scalar();
        if self.dice.chance(20) { Type::Vector(scalar, self.dice.pick(&[2, 2, 3, 4])) } else { Type::Scalar(scalar) }
    }

    fn any_type(&mut self) -> Type {
        match self.dice.below(100) {
            0..8 => BOOL,
            8 => Type::Vector(Scalar::Bool, 2 + self.dice.below(3)),
            9..15 => Type::Array(Rc::new(self.small_type()), 1 + self.dice.below(3)),
            15..22 => self.small_type(),
            _ => self.numeric_type(),
        }
    }

    /// A struct of a few words if there is one, or a number.
    fn small_type(&mut self) -> Type {
        let structs = self.program.structs.iter().cloned().map(Type::Struct);
        let small = self.dice.pick_any(structs.filter(|ty| (1..6).contains(&ty.zero().words().len())));
        small.filter(|_| self.dice.chance(60)).unwrap_or_else(|| self.numeric_type())
    }

    /// Runs `make` at another place.
    fn at<T>(&mut self, place: Place, make: impl FnOnce(&mut Self) -> T) -> T {
        self.routine.repeats = self.routine.repeats.max(place.repeats);
        self.routine.drawing_repeats = self.routine.drawing_repeats.max(place.drawing_repeats);
        let outer = std::mem::replace(&mut self.place, place);
        let made = make(self);
        self.place = outer;
        made
    }

    /// The place of something that is repeated `times` here, unless that is too much work.
    fn repeated(&self, times: usize) -> Option<Place> {
        let repeats = self.place.repeats * times.max(1);
        let drawing_repeats = self.place.drawing_repeats.saturating_mul(times.max(1));
        (repeats <= MOST_REPEATS).then_some(Place { repeats, drawing_repeats, ..self.place })
    }
}
