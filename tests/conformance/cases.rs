//! Finds every program in the project that states its results in comments.

use lusine_interp::conform::case::Case;
use std::path::Path;
use walkdir::WalkDir;

/// Each case, with a name made of its file's and its own.
pub fn all() -> Vec<(String, Case)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let walk = |top| {
        WalkDir::new(root.join(top))
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.file_name() != "imports")
    };
    let mut cases = Vec::new();
    for entry in ["tests/conformance", "programs", "docs", "README.md"].into_iter().flat_map(walk) {
        let path = entry.unwrap().into_path();
        let text = match path.extension().and_then(|extension| extension.to_str()) {
            Some("lus") => std::fs::read_to_string(&path).unwrap(),
            Some("md") => fenced_programs(&std::fs::read_to_string(&path).unwrap()),
            _ => continue,
        };
        let file =
            path.strip_prefix(root.join("tests/conformance")).or(path.strip_prefix(root)).unwrap().with_extension("");
        let named = |case: Case| (format!("{}/{}", file.display(), case.name).trim_end_matches('/').to_owned(), case);
        if !text.trim().is_empty() {
            cases.extend(Case::split(&path.to_string_lossy(), &text).into_iter().map(named));
        }
    }
    cases
}

/// A page with everything but its `lusine` blocks blanked out, and each block made a case.
/// Those that start with a file's name are left to the test of the docs.
fn fenced_programs(page: &str) -> String {
    let (lines, mut inside) = (page.lines().collect::<Vec<_>>(), false);
    let line = |(number, line): (usize, &str)| {
        let opens = line == "```lusine" && !lines[number].ends_with(".lus");
        inside = opens || (inside && line != "```");
        if opens { format!("//// line-{number}\n") } else { format!("{}\n", if inside { line } else { "" }) }
    };
    (1..).zip(page.lines()).map(line).collect()
}
