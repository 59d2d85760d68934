//! The standard library: the built-in functions that are written in Lusine. `docs/architecture.md` says how to add one.

/// Each file's name and text. All of them share one scope.
pub const FILES: &[(&str, &str)] = &[
    ("stdlib/choices.lus", include_str!("choices.lus")),
    ("stdlib/continuous.lus", include_str!("continuous.lus")),
    ("stdlib/counts.lus", include_str!("counts.lus")),
    ("stdlib/streams.lus", include_str!("streams.lus")),
    ("stdlib/words.lus", include_str!("words.lus")),
];
