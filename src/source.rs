//! Source texts, places in them, and messages about those places.

mod render;

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

/// Every text that a [`Span`] can point into: a program, its imports, and expressions given by the host.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    sources: Vec<Arc<Source>>,
    /// The host's texts, each with its number. No other text in the process has that number, so lists can be joined.
    from_host: Vec<(u32, Arc<Source>)>,
}

/// The numbers of the host's texts start here.
const FIRST_FROM_HOST: u32 = 1 << 31;

#[derive(Debug)]
struct Source {
    name: String,
    text: String,
    /// Where each line starts. The first starts after any byte-order mark.
    lines: Vec<usize>,
}

/// The number of the standard library's first file. Every [`Sources`] has these files, and none lists them.
const STDLIB_START: u32 = 1 << 30;

static STDLIB: LazyLock<Vec<Source>> =
    LazyLock::new(|| crate::stdlib::FILES.iter().map(|&(name, text)| Source::new(name.into(), text.into())).collect());

impl Sources {
    /// Adds a text, and gives the number that spans know it by.
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> u32 {
        self.sources.push(Arc::new(Source::new(name.into(), text.into())));
        self.sources.len() as u32 - 1
    }

    /// As [`Sources::add`], for an expression or an assignment that the host gives.
    pub fn add_from_host(&mut self, name: &str, text: &str) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed) | FIRST_FROM_HOST;
        self.from_host.push((number, Arc::new(Source::new(name.to_owned(), text.to_owned()))));
        number
    }

    /// Adds the host's texts that `other`, which is of the same program, has.
    pub fn include(&mut self, other: &Sources) {
        for text in &other.from_host {
            if self.from_host.iter().all(|(number, _)| *number != text.0) {
                self.from_host.push(text.clone());
            }
        }
    }

    /// Renames the host's texts, each from the first of a pair to the second.
    pub fn rename(&mut self, names: &[(&str, &str)]) {
        for (_, source) in &mut self.from_host {
            if let Some((_, name)) = names.iter().find(|(old, _)| *old == source.name) {
                *source = Arc::new(Source::new((*name).to_owned(), source.text.clone()));
            }
        }
    }

    /// The numbers of the standard library's files.
    pub fn stdlib() -> Range<u32> {
        STDLIB_START..STDLIB_START + STDLIB.len() as u32
    }

    fn get(&self, source: u32) -> &Source {
        if let Some((_, text)) = self.from_host.iter().find(|(number, _)| *number == source) {
            return text;
        }
        match source.checked_sub(STDLIB_START) {
            Some(file) => &STDLIB[file as usize],
            None => &self.sources[source as usize],
        }
    }

    /// How many texts the program and its imports are.
    pub fn count(&self) -> u32 {
        self.sources.len() as u32
    }

    /// The name that a text was added under.
    pub fn name(&self, source: u32) -> &str {
        &self.get(source).name
    }

    /// The name of each of those texts, in the order added.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().map(|source| source.name.as_str())
    }

    /// The whole of one text.
    pub fn contents(&self, source: u32) -> &str {
        &self.get(source).text
    }

    /// The text that a span covers.
    pub fn text(&self, span: Span) -> &str {
        &self.contents(span.source)[span.range()]
    }

    /// The line and the column, in characters, at which a span starts. Both count from 1.
    pub fn line_and_column(&self, span: Span) -> (usize, usize) {
        let source = self.get(span.source);
        let (line, range) = source.line_at(span.start as usize);
        (line + 1, source.text[range.start..range.start.max(span.start as usize)].chars().count() + 1)
    }

    /// The text of a line, counted from 1, if there is one.
    pub fn line(&self, source: u32, number: usize) -> Option<&str> {
        let source = self.get(source);
        let start = *source.lines.get(number.checked_sub(1)?).filter(|start| **start < source.text.len())?;
        Some(&source.text[source.line_at(start).1])
    }

    /// `file:line:column`, safe to print.
    pub fn location(&self, span: Span) -> String {
        let (line, column) = self.line_and_column(span);
        format!("{}:{line}:{column}", printable(self.name(span.source)))
    }
}

impl Source {
    fn new(name: String, text: String) -> Self {
        let first = text.len() - text.trim_start_matches('\u{feff}').len();
        let ends = text.match_indices(['\n', '\r']).map(|(at, _)| at).filter(|&at| !text[at..].starts_with("\r\n"));
        let lines = std::iter::once(first).chain(ends.map(|at| at + 1)).collect();
        Self { name, text, lines }
    }

    /// The index of the line that holds a byte, and its extent without the line end.
    fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let line = self.lines.partition_point(|&start| start <= offset).saturating_sub(1);
        let start = self.lines[line];
        let end = self.lines.get(line + 1).copied().unwrap_or(self.text.len());
        (line, start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len())
    }
}

/// A user's text with a visible stand-in for each character that would steer a terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(visible).collect()
}

fn visible(character: char) -> char {
    match character {
        // Unicode's "control pictures" are in the order of the controls themselves.
        '\0'..='\x1f' => char::from_u32(0x2400 + character as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

/// A stretch of one source text, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub source: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The bytes of one source text in this range.
    pub fn new(source: u32, range: Range<usize>) -> Self {
        Self { source, start: range.start as u32, end: range.end as u32 }
    }

    /// From the start of this span to the end of a later one.
    pub fn to(self, last: Span) -> Self {
        Self { end: last.end, ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A message about a place in a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub span: Span,
    /// Short, in lower case, and in the user's terms.
    pub message: String,
    /// Other places that bear on it.
    pub labels: Vec<(Span, String)>,
    pub hints: Vec<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), labels: Vec::new(), hints: Vec::new() }
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn hint(mut self, text: impl Into<String>) -> Self {
        self.hints.push(text.into());
        self
    }
}
