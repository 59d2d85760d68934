//! Lists and quotations in messages.

/// Some names in backquotes, with a long list cut short.
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 12;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(MOST).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A text from a file, in backquotes, and cut short if it is long.
pub fn quoted(text: &str) -> String {
    const MOST: usize = 60;
    text.char_indices().nth(MOST).map_or_else(|| format!("`{text}`"), |(end, _)| format!("`{}...`", &text[..end]))
}
