//! Runs real NumPy in a test's folder.

use super::binary::{Folder, Run};
use std::process::Command;
use std::sync::LazyLock;

/// The system's own Python has the system's NumPy, when another comes first on the path.
static PYTHON: LazyLock<&str> = LazyLock::new(|| {
    let has_numpy = |python: &&str| {
        Command::new(python).args(["-c", "import numpy"]).output().is_ok_and(|run| run.status.success())
    };
    ["python3", "/usr/bin/python3"]
        .into_iter()
        .find(has_numpy)
        .expect("these tests need NumPy; scripts/test installs it")
});

/// Runs a script that must succeed, with NumPy as `np`.
#[track_caller]
pub fn numpy(folder: &Folder, script: &str) {
    let script = format!("import numpy as np\n{script}");
    Run::of(Command::new(*PYTHON).current_dir(folder.path("")).args(["-c", &script])).output();
}
