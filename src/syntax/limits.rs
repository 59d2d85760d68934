//! The limits on a program's text. Each is far above real use, and passing one is a compile error.

/// Bytes in one source file.
pub const SOURCE_BYTES: usize = 16 << 20;

/// How deep brackets, statements, operators, types and calls may nest.
pub const NESTING: usize = 256;

/// The length of a chain of files, each importing the next.
pub const IMPORT_DEPTH: usize = 64;

/// 32-bit words in one value.
pub const VALUE_WORDS: usize = 1 << 16;

/// Nesting summed over a chain of declarations, each of which uses one that comes later in the text.
pub const DEPENDENCY_DEPTH: usize = 16_384;

/// How many errors one run reports.
pub const ERRORS: usize = 50;
