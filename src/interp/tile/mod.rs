//! The data of one tile of rows, and the SIMD loops that work on it.

mod buffer;
mod column;
mod frame;
mod mask;
mod operation;
mod pack;

pub use buffer::Tile;
pub use column::{Column, Form, Ramp};
pub use frame::Frame;
pub use mask::Mask;
pub use operation::Operation;

/// The most rows that run together. Fewer would stay in a nearer cache, but start each node more often, which costs more.
pub const TILE: usize = 2048;
/// The rows of an inner `Each` that run together. Many outer rows read them, so they must fit the first-level cache.
pub const INNER_TILE: usize = 1024;
/// SIMD code takes rows this many at a time, so it may touch words past a tile's last row.
pub const CHUNK: usize = 64;

type Chunk = [u32; CHUNK];
