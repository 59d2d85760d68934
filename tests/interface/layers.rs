//! Each module at the top of `src/` uses only those before it, so there are no cycles between them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// From the bottom up. `docs/architecture.md` describes them.
const LAYERS: &str = "
    float_mode wording backend_error stack pool stdlib source philox ops syntax check ir
    backend interp gpu
    data columns error simulation
    examples panels page files sweep conform debug methods";

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The code of a file, without its comments.
fn code(path: &Path) -> String {
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// The module that defines each name at the top of the crate.
fn exported(source: &Path) -> BTreeMap<String, String> {
    let root = code(&source.join("lib.rs"));
    let lists = root.split("pub use ").skip(1).map(|rest| rest.split(';').next().unwrap().split_once("::").unwrap());
    let items =
        lists.flat_map(|(module, path)| words(path.rsplit("::").next().unwrap()).map(move |name| (name, module)));
    items.map(|(name, module)| (name.to_owned(), module.to_owned())).collect()
}

/// What follows each `crate::`: one name, or the first of each path in braces.
fn used(code: &str) -> Vec<&str> {
    fn names(rest: &str) -> Vec<&str> {
        match rest.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap().split(',').filter_map(|path| words(path).next()).collect(),
            None => words(rest).take(1).collect(),
        }
    }
    code.split("crate::").skip(1).flat_map(names).collect()
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (exported, rank) = (exported(&source), |module: &str| words(LAYERS).position(|layer| layer == module));
    let (mut wrong, mut edges) = (BTreeSet::new(), BTreeSet::new());
    for entry in walkdir::WalkDir::new(&source) {
        let path = entry.unwrap().into_path();
        let inner = path.strip_prefix(&source).unwrap().to_string_lossy().into_owned();
        // The command reaches the library as `lusine_interp`, as any other program does.
        if inner.starts_with("cli") && inner.ends_with(".rs") {
            let code = code(&path);
            let private = used(&code).into_iter().filter(|name| *name != "cli");
            wrong.extend(private.map(|name| format!("{inner} uses crate::{name}")));
        }
        let Some(module) = words(&inner).next().filter(|module| !["lib", "main", "cli"].contains(module)) else {
            continue;
        };
        if !inner.ends_with(".rs") {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("give `{module}` a place among the layers"));
        for name in used(&code(&path)) {
            let other = exported.get(name).filter(|_| rank(name).is_none()).map_or(name, String::as_str);
            edges.insert((module.to_owned(), other.to_owned()));
            if rank(other) > Some(own) {
                wrong.insert(format!("{inner} uses {name}, from {other}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(edges.contains(&("panels".to_owned(), "simulation".to_owned())), "names at the top were not followed");
}
