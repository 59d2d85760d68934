//! The programs in `programs/`, embedded.

/// A program that comes with the library.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! examples {
    ($($name:literal),*) => {
        &[$(Example { name: $name, text: include_str!(concat!("../programs/", $name, ".lus")) }),*]
    };
}

impl Example {
    /// All of them, the simplest first.
    pub const ALL: &[Example] = examples![
        "pi",
        "ink",
        "tracer",
        "generators",
        "uniform",
        "options",
        "dropout",
        "mcmc",
        "ising",
        "heat",
        "nbody",
        "gas",
        "epidemic",
        "seir",
        "gillespie",
        "filter"
    ];

    /// The example with this name.
    pub fn named(name: &str) -> Option<Example> {
        Self::ALL.iter().copied().find(|example| example.name == name)
    }

    /// What it does, in one line.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("//").trim()
    }
}
