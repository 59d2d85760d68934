//! What the tests share.

pub mod binary;
pub mod numpy;
pub mod process;
#[cfg(unix)]
pub mod terminal;
pub mod texts;
