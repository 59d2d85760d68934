//! The data of one tile of rows, and the SIMD kernels that work on it.

mod buffer;
mod column;
mod frame;
mod kernel;
mod mask;
mod pack;

pub use buffer::Tile;
pub use column::{Column, Form, Ramp, Stored};
pub use frame::Frame;
pub use kernel::{Formula, Kernel, MOST_INPUTS, MOST_OUTPUTS, Operand};
pub use mask::Mask;

/// The most rows that run together. A dozen columns of this many fit the first-level cache.
pub const TILE: usize = 1024;
/// Kernels take rows this many at a time, so they may touch words past a tile's last row.
pub const CHUNK: usize = 64;

type Chunk = [u32; CHUNK];
