//! A routine in the form that the interpreter walks.
//!
//! It keeps the IR's [`Value`]s. Planes are numbered: the state's first, then the scratch planes. Wherever there
//! is a [`Source`], a generated kernel may do the work of the nodes beside it.

use super::jit::Source;
use super::jit::cost::Cost;
use super::tile::Operation;
use crate::ir::{Carried, Number, Reduction, ScatterOp, Shift, Site, Value, Values};

#[derive(Default)]
pub struct Program {
    pub body: Vec<Single>,
    /// The body from here on matters only in the last step of a run.
    pub needed_in_every_step: usize,
    /// For many steps at a time, if a step is all single code.
    pub source: Option<Box<Source>>,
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
    Loop(SingleLoop),
    Pass(Box<Pass>),
    Scan {
        rows: Value,
        input: usize,
        low: usize,
        high: Option<usize>,
    },
    RunningSum {
        number: Number,
        rows: Value,
        terms: Vec<usize>,
        sums: Vec<usize>,
    },
    Order {
        rows: Value,
        keys: Vec<usize>,
        order: usize,
    },
}

pub struct SingleLoop {
    pub carried: Vec<Carried>,
    pub body: Vec<Single>,
    pub again: Value,
    /// For many turns at a time, if a turn is all single code.
    pub source: Option<Box<Source>>,
}

/// An instruction that runs for a tile of rows.
pub enum Node {
    Apply {
        operation: Operation,
        inputs: Values,
        outs: Values,
    },
    Pick {
        index: Value,
        options: Vec<Value>,
        out: Value,
    },
    /// A `Pick` among constants.
    LookUp {
        index: Value,
        table: Vec<u32>,
        out: Value,
    },
    Neighbour {
        row: Value,
        shift: Shift,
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
        shift: Shift,
        outside: u32,
        out: Value,
    },
    LoadIndexed {
        planes: Vec<usize>,
        index: Value,
        row: Value,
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
    When(Box<When>),
    Loop(Box<Loop>),
    Each(Box<Each>),
    Region(Box<Region>),
    /// Frees the tiles of values that are not read again.
    Release(Values),
}

impl Node {
    /// The planes that the node itself reads.
    pub fn planes(&self) -> &[usize] {
        match self {
            Node::Load { plane, .. } | Node::LoadNeighbour { plane, .. } => std::slice::from_ref(plane),
            Node::LoadIndexed { planes, .. } => planes,
            _ => &[],
        }
    }
}

/// Consecutive nodes that one kernel can do.
pub struct Region {
    pub body: Vec<Node>,
    /// The values from outside that the body reads.
    pub free: Vec<Value>,
    pub source: Source,
}

pub struct When {
    pub condition: Value,
    pub body: Vec<Node>,
    /// The values from outside that the body reads.
    pub free: Vec<Value>,
    /// The body's values that are read after it.
    pub outs: Vec<Value>,
    pub cost: Cost,
}

pub struct Loop {
    pub carried: Vec<Carried>,
    /// For each carried word, whether its `out` is read.
    pub is_result: Vec<bool>,
    pub body: Vec<Node>,
    pub again: Value,
    /// What a turn needs of each row: the carried words, then the values from outside.
    pub state: Vec<Value>,
    /// The body's values that last until the end of a turn.
    pub spent: Vec<Value>,
    /// Of one turn.
    pub cost: Cost,
    pub source: Option<Source>,
}

/// Rows to run a body for, and the reductions over them.
pub struct Each {
    pub rows: Value,
    pub capacity: u32,
    pub row: Value,
    pub body: Vec<Node>,
    pub reductions: Vec<Reduce>,
    /// The values from outside that the body or the effects read.
    pub free: Vec<Value>,
    /// The body's values that last until the effects.
    pub spent: Vec<Value>,
    /// Of one row.
    pub cost: Cost,
    /// For an inner `Each`, with the outer rows across the lanes.
    pub source: Option<Source>,
}

pub struct Reduce {
    pub reduction: Reduction,
    pub arguments: Values,
    pub keep: Value,
    pub outs: Values,
}

/// An `Each` that is not inside another.
pub struct Pass {
    pub number: usize,
    pub each: Each,
    /// Whether it holds an `Each` with enough rows to fill tiles by itself.
    pub has_long_inner_rows: bool,
    /// The planes that it reads row after row, if it scatters.
    pub streams: Vec<usize>,
    pub scatters: Vec<Scatter>,
    /// If every scatter takes all the rows of columns as they are stored: for each, the planes of its targets and of its
    /// terms' words. They then need not be copied to tiles.
    pub stored_scatters: Option<Vec<Vec<usize>>>,
    pub places: Vec<Place>,
    /// The planes that it writes in place, in order. They are those of the first `writes`.
    pub in_place: Vec<usize>,
    pub writes: Vec<Write>,
    /// Where in the body its last region is, if that region's kernel can store the `writes` itself.
    pub writer: Option<usize>,
    pub sweep: Option<Sweep>,
}

/// A pass over a lattice in which each row reads only rows near it.
pub struct Sweep {
    pub cells: usize,
    /// How many rows away it may read. Rows are counted round from the last to the first.
    pub reach: usize,
    /// Those that it reads or writes.
    pub planes: Vec<usize>,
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
    pub op: ScatterOp,
    pub keep: Value,
    pub site: Site,
}
