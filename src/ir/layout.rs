//! Which planes hold each table, once sizes are known.

use super::Plane;
use std::ops::Range;

/// The state planes of a loaded program, and the values that loading worked out.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The length of each state plane.
    pub planes: Vec<u32>,
    /// One for each of the program's tables.
    pub tables: Vec<TableLayout>,
    /// The words of each of the program's constants.
    pub constants: Vec<Vec<u32>>,
    /// Two planes of one word, which hold the run's seed, the low word first.
    pub seed: Range<u32>,
}

/// Where a record, a table or a lattice is kept.
#[derive(Clone, Debug, Default)]
pub struct TableLayout {
    /// One for each word of a row.
    pub planes: Range<u32>,
    /// The rows it starts with.
    pub rows: u32,
    pub capacity: u32,
    /// The plane whose one word is the row count, if that can change.
    pub count: Option<u32>,
    /// A lattice's cells along each axis. An axis that it lacks has 1.
    pub extent: [u32; 3],
    /// A record's initial words, or those of a row of defaults.
    pub default: Vec<u32>,
}

impl Layout {
    /// Adds `count` planes of one length.
    pub fn add_planes(&mut self, count: usize, length: u32) -> Range<u32> {
        let first = self.planes.len();
        self.planes.resize(first + count, length);
        first as u32..self.planes.len() as u32
    }
}

impl TableLayout {
    /// The plane that holds one word of each row.
    pub fn plane(&self, word: usize) -> Plane {
        Plane::State(self.planes.start + word as u32)
    }
}
