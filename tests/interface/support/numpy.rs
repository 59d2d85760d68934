//! Runs real NumPy, pandas, pyarrow and Polars in a test's folder.

use super::binary::{Folder, Run};
use std::process::Command;
use std::sync::LazyLock;

const NUMPY: &str = "import numpy as np";
const FRAMES: &str = "import numpy as np, pandas as pd, polars as pl, pyarrow as pa, pyarrow.parquet as pq";

/// Runs a script that must succeed, with NumPy as `np`.
#[track_caller]
pub fn numpy(folder: &Folder, script: &str) {
    static PYTHON: LazyLock<&str> = LazyLock::new(|| python_for(NUMPY));
    run(*PYTHON, folder, &format!("{NUMPY}\n{script}"));
}

/// The same with `pd`, `pl`, `pa` and `pq` too.
#[track_caller]
pub fn frames(folder: &Folder, script: &str) {
    static PYTHON: LazyLock<&str> = LazyLock::new(|| python_for(FRAMES));
    run(*PYTHON, folder, &format!("{FRAMES}\n{script}"));
}

#[track_caller]
fn run(python: &str, folder: &Folder, script: &str) {
    Run::of(Command::new(python).current_dir(folder.path("")).args(["-c", script])).output();
}

/// The first Python that can run `imports`. The system's own has the system's packages, when another is on the path.
fn python_for(imports: &str) -> &'static str {
    let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/target/test-python/bin/python");
    let works =
        |python: &&str| Command::new(python).args(["-c", imports]).output().is_ok_and(|run| run.status.success());
    let found = [installed, "python3", "/usr/bin/python3"].into_iter().find(works);
    found.unwrap_or_else(|| panic!("these tests need a Python that can `{imports}`; scripts/test installs one"))
}
