//! Adds to a shader the hand-written WGSL that it uses.

use super::sums::SUM_SIZES;
use crate::gpu::compile::Target;
use crate::gpu::plan::{flag, halt};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::LazyLock;

/// `source`, followed by every library item that it names, directly or not.
pub fn link(source: &str, target: &Target) -> String {
    let replacements = Items::parse(&target.replacements);
    let layers = [Some(&replacements), target.int64.then(|| &*INT64), target.native.then(|| &*NATIVE), Some(&*BASE)];
    let mut linked = source.to_owned();
    let mut seen = FxHashSet::default();
    let mut unread = vec![source];
    while let Some(text) = unread.pop() {
        for name in names(text).filter(|&name| seen.insert(name)) {
            if let Some(item) = layers.iter().flatten().find_map(|layer| layer.0.get(name)) {
                linked.push_str(item);
                unread.push(item);
            }
        }
    }
    linked
}

/// Top-level WGSL items, by name.
struct Items(FxHashMap<String, String>);

static NATIVE: LazyLock<Items> = LazyLock::new(|| {
    Items::parse(concat!(
        include_str!("../wgsl/native.wgsl"),
        include_str!("../wgsl/scaled.wgsl"),
        include_str!("../wgsl/ordinary.wgsl")
    ))
});
static INT64: LazyLock<Items> = LazyLock::new(|| Items::parse(include_str!("../wgsl/int64.wgsl")));
static BASE: LazyLock<Items> = LazyLock::new(|| {
    let numbers = [
        ("STATUS_DISPATCHES", 0),
        ("STATUS_HALTED", 1),
        ("STATUS_REASONS", 2),
        ("STATUS_DEFERRED", 3),
        ("FLAG_RESUMING", flag::RESUMING),
        ("FLAG_REPLAY_FOLLOWS", flag::REPLAY_FOLLOWS),
        ("FLAG_RECOVERING", flag::RECOVERING),
        ("HALT_CAPPED", halt::CAPPED),
        ("HALT_FAULT", halt::FAULT),
        ("HALT_STOP", halt::STOP),
        ("HALT_SUSPENDED", halt::SUSPENDED),
        ("HALT_SUSPECT", halt::SUSPECT),
    ];
    let mut text = numbers.map(|(name, number)| format!("const {name} = {number}u;\n")).concat();
    for words in SUM_SIZES {
        text += &format!("const WORDS_{words} = {words}u;\n");
        text += &include_str!("../wgsl/sum.wgsl").replace("_N", &format!("_{words}"));
    }
    text += include_str!("../wgsl/term.wgsl");
    text += include_str!("../wgsl/control.wgsl");
    text += include_str!("../wgsl/integer.wgsl");
    text += include_str!("../wgsl/float.wgsl");
    text += include_str!("../wgsl/double.wgsl");
    Items::parse(&text)
});

impl Items {
    /// An item starts with a line that is not indented. A later one replaces an earlier of the same name.
    fn parse(text: &str) -> Self {
        let mut items = FxHashMap::<String, String>::default();
        let mut name = "";
        for line in text.lines().filter(|line| !line.is_empty() && !line.trim_start().starts_with("//")) {
            if !line.starts_with([' ', '}']) {
                let declared = line.split_once("var<").and_then(|(_, rest)| rest.split_once('>'));
                name = declared.map_or_else(|| names(line).nth(1), |(_, rest)| names(rest).next()).unwrap_or_default();
                items.insert(name.to_owned(), "\n".to_owned());
            }
            items.entry(name.to_owned()).or_default().extend([line, "\n"]);
        }
        Self(items)
    }
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').filter(|name| !name.is_empty())
}
