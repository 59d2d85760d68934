//! A routine in the form that the interpreter walks.
//!
//! It keeps the IR's [`Value`]s. Planes are numbered: the state's first, then the scratch planes.

use super::tile::Kernel;
use super::walk::Lattice;
use crate::ir::{Carried, Number, Reduction, Site, Value, Values};
use crate::ops::Op;

pub struct Program {
    pub body: Vec<Single>,
    pub values: usize,
    pub constants: Vec<(Value, u32)>,
    /// The values that hold the number of the step.
    pub steps: Vec<Value>,
    /// Every [`Pass::number`] is below this.
    pub passes: usize,
}

/// An instruction that runs once.
pub enum Single {
    /// Nodes that change no plane, run as a tile of one row.
    Nodes(Vec<Node>),
    Store {
        plane: usize,
        row: Value,
        value: Value,
    },
    StoreIndexed {
        planes: Vec<usize>,
        index: Value,
        row: Value,
        value: Value,
    },
    Stop {
        condition: Value,
    },
    When {
        condition: Value,
        body: Vec<Single>,
    },
    Loop {
        carried: Vec<Carried>,
        handover: Vec<Move>,
        body: Vec<Single>,
        again: Value,
    },
    Pass(Box<Pass>),
    Scan {
        rows: Value,
        input: usize,
        low: usize,
        high: Option<usize>,
    },
    Order {
        rows: Value,
        keys: Vec<usize>,
        order: usize,
    },
}

/// An instruction that runs for a tile of rows.
pub enum Node {
    Apply(Apply),
    Pick {
        index: Value,
        options: Vec<Value>,
        out: Value,
    },
    Neighbour {
        row: Value,
        lattice: Box<Lattice>,
        out: Value,
    },
    Load {
        plane: usize,
        row: Value,
        out: Value,
    },
    LoadNeighbour {
        plane: usize,
        row: Value,
        lattice: Box<Lattice>,
        outside: u32,
        out: Value,
    },
    LoadIndexed {
        planes: Vec<usize>,
        index: Value,
        row: Value,
        out: Value,
    },
    /// A `Pick` among constants.
    LookUp {
        index: Value,
        table: Vec<u32>,
        out: Value,
    },
    Array {
        words: Vec<Value>,
        out: Value,
    },
    LoadElement {
        array: Value,
        index: Value,
        out: Value,
    },
    StoreElement {
        array: Value,
        index: Value,
        value: Value,
    },
    Check {
        failed: Value,
        site: Site,
        operands: Vec<Value>,
    },
    Screened(Box<Screened>),
    Tabulated(Box<Tabulated>),
    When(Box<When>),
    Loop(Box<Loop>),
    Each(Box<Each>),
    /// Frees the tiles of values that are not read again.
    Release(Values),
}

/// One operation, or several fused.
pub struct Apply {
    pub kernel: Kernel,
    /// The operation, unless there are several. A `Uniform` with the inputs of a `Draw` does both.
    pub op: Option<Op>,
    /// Whether the operation's result can sometimes be had without the kernel.
    pub has_shortcuts: bool,
    pub inputs: Vec<Value>,
    pub outs: Vec<Value>,
    /// A bit for each result that is read.
    pub used: u16,
}

/// The most inputs of a [`Screened`] node's kernel.
pub const MOST_SCREENED: usize = 4;

/// Checks with the operations around them, and a kernel that does the same if no row comes near failing.
pub struct Screened {
    pub quick: Apply,
    pub plain: Vec<Node>,
    /// The values from outside that `plain` reads.
    pub free: Vec<Value>,
}

/// A costly function of one whole number.
pub struct Tabulated {
    pub input: Value,
    pub out: Value,
    /// Computes `out`. It reads no other value that varies, and leaves `input` as it is.
    pub plain: Vec<Node>,
    /// The values from outside that `plain` reads.
    pub free: Vec<Value>,
}

/// What running some nodes costs for each row, counted in simple operations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// When the tile's rows are consecutive.
    pub dense: f32,
    /// When they have been picked out, so that columns must be gathered.
    pub packed: f32,
    /// Whether a guess at a loop's length went into it.
    pub guessed: bool,
}

pub struct When {
    pub condition: Value,
    pub body: Vec<Node>,
    /// The values from outside that the body reads.
    pub free: Vec<Value>,
    /// Whether the condition's other readers run for the same rows or fewer, and it is 0 or 1. Then
    /// they can be told when those rows agree.
    pub shares_verdict: bool,
    /// The body's values that are read after it.
    pub outs: Vec<Value>,
    pub cost: Cost,
}

/// Gives one value the column of another.
#[derive(Clone, Copy)]
pub struct Move {
    pub to: Value,
    pub from: Value,
}

pub struct Loop {
    pub carried: Vec<Carried>,
    /// Made in order, these start the next turn.
    pub handover: Vec<Move>,
    /// The carried words whose `out` is read.
    pub results: Vec<Carried>,
    pub body: Vec<Node>,
    pub again: Value,
    /// What a turn needs of each row: the carried words, then the values from outside.
    pub state: Vec<Value>,
    /// The values that are not needed once the next turn has started.
    pub spent: Vec<Value>,
    /// Of one turn.
    pub cost: Cost,
}

/// Rows to run a body for, and the reductions over them.
pub struct Each {
    pub rows: Value,
    pub row: Value,
    pub body: Vec<Node>,
    pub reductions: Vec<Reduce>,
    /// The values from outside that the body or the effects read.
    pub free: Vec<Value>,
    /// The body's values that last until the effects.
    pub spent: Vec<Value>,
    /// Of one row.
    pub cost: Cost,
}

pub struct Reduce {
    pub reduction: Reduction,
    pub arguments: Values,
    /// For a sum of `float` products, what the one argument is multiplied by.
    pub factor: Option<Value>,
    pub keep: Value,
    pub outs: Values,
}

/// An `Each` that is not inside another.
pub struct Pass {
    pub number: usize,
    pub each: Each,
    /// Whether it holds an `Each` with enough rows to fill tiles by itself.
    pub has_long_inner_rows: bool,
    /// The planes that it reads row after row, each with how far ahead of the row it reaches.
    pub streams: Vec<(usize, usize)>,
    pub scatters: Vec<Scatter>,
    pub places: Vec<Place>,
    /// The planes that it writes in place, in order. They are those of the first `writes`.
    pub in_place: Vec<usize>,
    pub writes: Vec<Write>,
}

pub struct Write {
    pub plane: usize,
    pub value: Value,
    /// Whether other rows read the old words, so that the new ones must go to a spare plane.
    pub gathered: bool,
}

pub struct Place {
    pub plane: usize,
    pub row: Value,
    pub value: Value,
    pub keep: Value,
}

pub struct Scatter {
    pub number: Number,
    pub planes: Vec<usize>,
    pub row: Value,
    pub arguments: Values,
    pub subtract: bool,
    pub keep: Value,
    pub site: Site,
}
