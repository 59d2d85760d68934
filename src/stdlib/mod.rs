//! The standard library: the built-in functions that are written in Lusine. `docs/architecture.md` says how to add one.

/// Each file's name and text. All of them share one scope.
pub const FILES: &[(&str, &str)] = &[("stdlib/words.lus", include_str!("words.lus"))];
