//! Words about a place in a text file, which keep that place as numbers too.

use std::fmt::{self, Display, Formatter};
use std::io;

/// A phrase or a message that names a place, with the line and column that [`crate::Place`] will give.
#[derive(Debug)]
pub struct Located {
    pub text: String,
    pub line: usize,
    pub column: usize,
}

impl Located {
    /// Fails with a message about the same place.
    pub fn refuse<T>(&self, text: String) -> io::Result<T> {
        Err(io::Error::other(Self { text, line: self.line, column: self.column }))
    }
}

/// Fails with a message about a whole line.
pub fn refuse_line<T>(line: usize, text: String) -> io::Result<T> {
    Err(io::Error::other(Located { text, line, column: 1 }))
}

impl Display for Located {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Located {}
