//! What the tests share.

pub mod binary;
pub mod numpy;
#[cfg(unix)]
pub mod terminal;
pub mod texts;
