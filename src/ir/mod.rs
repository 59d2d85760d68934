//! The one IR, which both backends run.
//!
//! A [`Routine`] is a tree of instructions over 32-bit words. Functions are inlined, and vectors,
//! structs and types are gone. State is a set of [`Plane`]s, each an array of words: one for every
//! word of a table's row. A record is a table of one row.
//!
//! Each [`Value`] is defined by one instruction, before its uses. It is visible in the rest of its
//! block and in blocks nested there. A value defined in an [`Inst::When`] stays visible after it,
//! and holds an arbitrary word if the body was skipped.
//!
//! An instruction that is not inside any [`Each`] is *single*: it runs once. A single `Each` is a
//! *pass*, whose rows may run in any order and in parallel. An `Each` inside another is a loop that
//! each outer row runs for itself, and its only effects are [`Effect::Reduce`]. `Store`,
//! `StoreIndexed`, `Scan`, `Order` and `Stop` are always single. The routine that a backend receives
//! is already planned: it runs the passes as they stand. `validate.rs` lists what else it may assume.

mod arrays;
pub(crate) mod build;
pub(crate) mod lanes;
pub mod layout;
pub mod lower;
mod per_turn;
mod plan;
mod print;
mod prune;
mod scratch;
mod shift;
mod validate;
mod varying;
mod visit;

pub(crate) use arrays::commonest;
pub(crate) use prune::prune_pass;
pub use shift::{Edge, FixedShift, Shift};
pub use validate::{Invalid, Routine};

use crate::ops::Op;
use smallvec::SmallVec;

/// A word computed by an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

impl Value {
    /// Its place in a list with an entry for each of [`Draft::values`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The words of one value of the language.
pub type Values = SmallVec<Value, 4>;

/// An array of words with a fixed length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Plane {
    /// Lasts from run to run, and is shared by all routines.
    State(u32),
    /// Belongs to one routine, and holds arbitrary words until the same run of the routine writes it.
    Scratch(u32),
}

/// Names the place in the program that an [`Inst::Check`] guards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site(pub u32);

impl Site {
    const OBSERVED: u32 = 1 << 31;

    /// The same place, for a check that hands its operands to the CPU's observer instead of faulting.
    pub fn observed(self) -> Site {
        Site(self.0 | Self::OBSERVED)
    }

    pub fn is_observed(self) -> bool {
        self.0 & Self::OBSERVED != 0
    }

    /// Its place among its routine's sites.
    pub fn index(self) -> usize {
        (self.0 & !Self::OBSERVED) as usize
    }
}

/// The code of `init`, one step, or a question about the state. [`Draft::validate`] makes it a [`Routine`].
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub body: Block,
    /// Every [`Value`] is below this.
    pub values: u32,
    /// The length of each [`Plane::Scratch`].
    pub scratch: Vec<u32>,
    /// How many of the first scratch planes are read after a run.
    pub outputs: u32,
}

pub type Block = Vec<Inst>;

/// An array of up to this many words is kept as separate values, which a computed index chooses among. A longer
/// one is kept in memory.
pub const SHORT_ARRAY: usize = 32;

/// An instruction.
#[derive(Clone, Debug)]
pub enum Inst {
    /// Always stands in the routine's outermost block.
    Constant {
        word: u32,
        out: Value,
    },
    /// The number of the step being run.
    Step {
        out: Value,
    },
    Apply {
        op: Op,
        arguments: Values,
        outs: Values,
    },
    /// `options[index]`, or an arbitrary word if there is no such option. There are at most [`SHORT_ARRAY`]
    /// options, unless all are constants.
    Pick {
        index: Value,
        options: Vec<Value>,
        out: Value,
    },
    /// Gives each row an array of its own that holds `words`. Only the `array` of an instruction may be `out`.
    /// Single code has no arrays by the time that a backend sees it: they have become scratch planes.
    Array {
        words: Vec<Value>,
        /// Whether it may be stored to. If so, no `Each` inside its own uses it.
        is_variable: bool,
        out: Value,
    },
    /// Past the array's end, the result is an arbitrary word.
    LoadElement {
        array: Value,
        index: Value,
        out: Value,
    },
    /// Does nothing if `index` is past the array's end.
    StoreElement {
        array: Value,
        index: Value,
        value: Value,
    },
    /// The row of the cell at an offset from the cell `row`. No edge is [`Edge::Open`].
    Neighbour {
        row: Value,
        shift: Shift,
        out: Value,
    },
    /// Any `row` is safe: past the plane's end, the result is an arbitrary word.
    Load {
        plane: Plane,
        row: Value,
        out: Value,
    },
    /// The word of the cell at an offset from the cell `row`, or `outside` past an open edge.
    LoadNeighbour {
        plane: Plane,
        row: Value,
        shift: Shift,
        outside: u32,
        out: Value,
    },
    /// A `Load` from `planes[index]`, or an arbitrary word if there is no such plane. They have one length.
    LoadIndexed {
        planes: Vec<Plane>,
        index: Value,
        row: Value,
        out: Value,
    },
    /// A `Store` to `planes[index]`, or nothing if there is no such plane. They have one length.
    StoreIndexed {
        planes: Vec<Plane>,
        index: Value,
        row: Value,
        value: Value,
    },
    /// Does nothing if `row` is past the plane's end.
    Store {
        plane: Plane,
        row: Value,
        value: Value,
    },
    /// Faults if `failed` is not 0. The run ends there, and leaves the state unspecified.
    /// `operands` is empty except in a routine lowered to explain a fault.
    Check {
        failed: Value,
        site: Site,
        operands: Vec<Value>,
    },
    /// Ends the run here, with the state as it is, if `condition` is not 0.
    Stop {
        condition: Value,
    },
    /// Runs `body` if `condition` is not 0.
    When {
        condition: Value,
        body: Block,
    },
    Loop(Box<Loop>),
    Each(Box<Each>),
    /// For each row below `rows`, the 64-bit sum of `input`, read unsigned, over the rows before it.
    /// The planes are distinct scratch planes of one length.
    Scan {
        rows: Value,
        input: Plane,
        low: Plane,
        high: Option<Plane>,
    },
    /// For each row below `rows`, the [`Reduction::Sum`] of the floating `terms` in the rows before it. The planes are
    /// distinct scratch planes of one length, and each list has one for each word of `number`. It is always single.
    RunningSum {
        number: Number,
        rows: Value,
        terms: Vec<Plane>,
        sums: Vec<Plane>,
    },
    /// Writes to `order` the rows below `rows`, sorted stably by one or two unsigned `keys`, the
    /// most significant first. The planes are distinct scratch planes of one length, and `keys` may
    /// be overwritten.
    Order {
        rows: Value,
        keys: Vec<Plane>,
        order: Plane,
    },
}

/// Runs `body` once, then again for as long as `again` is not 0 at its end.
#[derive(Clone, Debug)]
pub struct Loop {
    pub carried: Vec<Carried>,
    pub body: Block,
    pub again: Value,
    /// The exact number of turns, where it is known beforehand.
    pub turns: Option<u32>,
    /// A number of turns that it never passes, where it may end sooner.
    pub most_turns: Option<u32>,
}

/// A word that one turn of a [`Loop`] hands to the next. All of a loop's are handed on at once.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    /// Visible in the body: `first` in the first turn, then the previous turn's `next`.
    pub current: Value,
    pub first: Value,
    pub next: Value,
    /// Visible after the loop: the last turn's `next`.
    pub out: Value,
}

/// Runs `body`, then `effects`, for each `row` below `rows`.
///
/// Every row reads the planes as they were before the `Each`. No plane is the target of two effects.
#[derive(Clone, Debug)]
pub struct Each {
    pub rows: Value,
    /// `rows` is never above this, which is below 2^31.
    pub capacity: u32,
    pub row: Value,
    pub body: Block,
    pub effects: Vec<Effect>,
}

impl From<Each> for Inst {
    fn from(each: Each) -> Self {
        Inst::Each(Box::new(each))
    }
}

/// What a row of an [`Each`] leaves behind. Rows whose `keep` is 0 take no part.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Stores `value` in the row's own place. The plane's words from `rows` on become arbitrary.
    Write {
        plane: Plane,
        value: Value,
    },
    /// Stores `value` at `row`, which no other row chooses, or nowhere if that is past the plane's
    /// end. The `Each` does not read this plane.
    Place {
        plane: Plane,
        row: Value,
        value: Value,
        keep: Value,
    },
    /// Combines the rows' `arguments` into `outs`, which are visible after the `Each`.
    Reduce {
        reduction: Reduction,
        arguments: Values,
        keep: Value,
        outs: Values,
    },
    Scatter(Scatter),
}

/// A way to combine rows whose result does not depend on their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// The exact sum, rounded once. Exact zero is +0. For `Integer` and `Long`, one more result
    /// says whether the total does not fit; the total then wraps.
    Sum(Number),
    /// The least of the rows' one to three unsigned words, compared first word first. Over no rows,
    /// every word is `u32::MAX`.
    Least,
}

/// How the words of a sum's terms are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Integer,
    Long,
    /// The sum wraps.
    Bits,
    Float,
    Half,
    Double,
}

impl Number {
    /// How many words a term has.
    pub fn words(self) -> usize {
        if matches!(self, Number::Long | Number::Double) { 2 } else { 1 }
    }
}

impl Reduction {
    /// How many results it gives for terms of `words` words.
    pub fn results(self, words: usize) -> usize {
        words + usize::from(matches!(self, Reduction::Sum(Number::Integer | Number::Long)))
    }
}

/// What a [`Scatter`] does with a contribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScatterOp {
    Add,
    Subtract,
    /// In place of a sum, a target of [`Number::Bits`] keeps the greatest word.
    Greatest,
}

/// Makes each target its old value plus all its contributions, summed as by [`Reduction::Sum`].
///
/// A target with no contribution is untouched, and a NaN is stored canonical.
#[derive(Clone, Debug)]
pub struct Scatter {
    pub number: Number,
    /// One for each word of `number`.
    pub planes: SmallVec<Plane, 2>,
    /// The target. Past the planes' end, the contribution is dropped.
    pub row: Value,
    pub arguments: Values,
    pub op: ScatterOp,
    pub keep: Value,
    /// Faults if an `Integer` or `Long` total does not fit. The lowest such target is the operand.
    pub site: Site,
}
