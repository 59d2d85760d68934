//! The limits on a program. Each is far above real use, and passing one is a compile error.

/// Bytes in one source file.
pub const SOURCE_BYTES: usize = 16 << 20;

/// How deep brackets, statements, operators, types and calls may nest.
pub const NESTING: usize = 256;

/// How deep they may nest together, with every call and default written out. The backends recurse this deep.
pub const INLINED_NESTING: usize = 1024;

/// The operations of a routine, with every call written out.
pub const OPERATIONS: usize = 1_000_000;

/// The length of a chain of files, each importing the next.
pub const IMPORT_DEPTH: usize = 64;

/// 32-bit words in one value.
pub const VALUE_WORDS: usize = 1 << 16;

/// Words in one row of every table, lattice and record together. Each is an array of its own.
pub const STATE_WORDS: usize = 1 << 20;

/// Nesting summed over a chain of declarations, each of which uses one that comes later in the text.
pub const DEPENDENCY_DEPTH: usize = 16_384;

/// How many errors one run reports.
pub const ERRORS: usize = 50;
