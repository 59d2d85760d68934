//! What each release ran and stored still gives the same bits.
//!
//! A folder of `tests/fixtures` holds a release's examples as they were. Each has the trace of 12 steps and the
//! checkpoint of step 5 that the release wrote, with the settings in its `// set:` comments. These files never change.

use crate::support::binary::Folder;
use std::path::Path;

/// The release's examples, each in a folder of its own as `program.lus`, `old.trace` and `old.npz`.
fn examples(release: &str) -> Vec<Folder> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(release);
    let paths = std::fs::read_dir(fixtures).unwrap().map(|entry| entry.unwrap().path());
    let copy = |program: std::path::PathBuf| {
        let folder = Folder::new();
        for (name, extension) in [("program.lus", "lus"), ("old.trace", "trace"), ("old.npz", "npz")] {
            folder.write(name, std::fs::read(program.with_extension(extension)).unwrap());
        }
        folder
    };
    let folders: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "lus")).map(copy).collect();
    assert!(folders.len() >= 13);
    folders
}

#[test]
fn released_programs_keep_their_bits() {
    for folder in examples("0.1.0") {
        let text = folder.read_text("program.lus");
        let settings = text.lines().filter_map(|line| line.strip_prefix("// set: "));
        let mut options = vec!["--verify", "old.trace"];
        options.extend(settings.flat_map(|setting| ["--set", setting]));
        let run = folder.run_program(&options);
        assert!(!run.ends(0, &["steps 0 to 12 match"]).stderr.contains("not checked"), "{}", run.stderr);
    }
}

#[test]
fn released_checkpoints_resume_to_the_released_bits() {
    for folder in examples("0.1.0") {
        folder.run_line("--resume old.npz --verify old.trace").ends(0, &["to 12 match"]);
    }
}
