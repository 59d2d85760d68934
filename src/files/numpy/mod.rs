//! NumPy's `.npy` files, which hold an array each, and `.npz` files, which are zip archives of them.

mod archive;
mod dtype;
mod header;
mod read;
mod write;

pub use archive::{Archive, ArchiveWriter, Members};
pub use dtype::Dtype;
pub use header::{Field, Header, show_shape};
pub use read::{ArrayDecoder, ArrayFile, not_numbers, number_type};
pub use write::ArrayEncoder;
