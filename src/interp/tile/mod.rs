//! The data of one tile of rows, and the SIMD kernels that work on it.

mod column;
mod frame;
mod kernel;
mod mask;

pub use column::{Column, Ramp, Stored, Tile};
pub use frame::Frame;
pub use kernel::{Call, Formula, Kernel, MOST_INPUTS, MOST_OUTPUTS};
pub use mask::Mask;

/// The most rows that run together. A dozen columns of this many fit the first-level cache.
pub const TILE: usize = 1024;
/// Kernels take rows this many at a time, so they may touch words past a tile's last row.
pub const CHUNK: usize = 64;
