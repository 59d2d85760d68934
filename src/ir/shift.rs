//! Offsets between the cells of a lattice, where cell (x, y, z) is row `x + width * (y + height * z)`.

use super::Value;

/// An offset that is the same for every row, though it may not be known until the routine runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shift {
    pub extent: [u32; 3],
    /// Each is read as signed, and may be any word. Adding it to a coordinate does not wrap at 32 bits.
    pub offset: [Value; 3],
    pub edges: [Edge; 3],
}

/// What lies past the ends of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    /// The other end.
    Wrap,
    /// The nearest cell.
    Clamp,
    /// No cell.
    Open,
}

/// A [`Shift`] whose offset is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedShift {
    pub extent: [u32; 3],
    /// Each is smaller in magnitude than its axis's extent, but along an open axis it may equal it.
    pub offset: [i32; 3],
    pub edges: [Edge; 3],
}

impl Shift {
    /// The shift when its offset has these words.
    #[inline]
    pub fn fixed(&self, words: [u32; 3]) -> FixedShift {
        let offset = [0, 1, 2].map(|axis| self.edges[axis].shortest(words[axis] as i32, self.extent[axis]));
        FixedShift { extent: self.extent, offset, edges: self.edges }
    }

    /// The same shift, but for staying at the nearest cell past an open edge.
    pub fn closed(&self) -> Shift {
        Shift { edges: self.edges.map(|edge| if edge == Edge::Open { Edge::Clamp } else { edge }), ..*self }
    }
}

impl Edge {
    /// An offset with the same effect that is no longer than the axis.
    #[inline]
    pub fn shortest(self, offset: i32, extent: u32) -> i32 {
        let length = extent.max(1) as i32;
        match self {
            _ if offset.unsigned_abs() < extent => offset,
            Edge::Wrap => offset % length,
            Edge::Clamp => offset.clamp(1 - length, length - 1),
            Edge::Open => offset.clamp(-length, length),
        }
    }
}

impl FixedShift {
    /// How many rows on it leads, where it meets no edge.
    pub fn rows(&self) -> i32 {
        let axes = self.extent.iter().zip(self.offset).rev();
        axes.fold(0, |rows, (&extent, offset)| rows.wrapping_mul(extent as i32).wrapping_add(offset))
    }

    /// The row of a cell's neighbour, or `None` past an open edge.
    pub fn neighbour(&self, row: u32) -> Option<u32> {
        let (mut neighbour, mut stride) = (0, 1);
        for axis in 0..3 {
            let extent = i64::from(self.extent[axis].max(1));
            let moved = i64::from(row) / stride % extent + i64::from(self.offset[axis]);
            let coordinate = match self.edges[axis] {
                Edge::Wrap => moved.rem_euclid(extent),
                Edge::Clamp => moved.clamp(0, extent - 1),
                Edge::Open => Some(moved).filter(|moved| (0..extent).contains(moved))?,
            };
            neighbour += coordinate * stride;
            stride *= extent;
        }
        Some(neighbour as u32)
    }
}
