//! Names, types, and which table each column belongs to.

pub mod program;
pub mod types;
