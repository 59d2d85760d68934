//! Lays out a diagnostic for a terminal.

use super::{Diagnostic, Sources, Span, printable, visible};
use codespan_reporting::diagnostic::{self, Label, LabelStyle};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::termcolor::Buffer;
use codespan_reporting::term::{Config, emit_to_write_style};
use std::ops::Range;

/// The most characters shown of one source line, and how many of them come before the mark.
const LINE_WIDTH: usize = 160;
const LEAD: usize = 60;
/// The most characters shown of a message, which may quote a name of any length.
const MESSAGE_WIDTH: usize = 1000;

impl Sources {
    /// `file:line:column: error: message`, then the marked source, labels and hints.
    pub fn render(&self, diagnostic: &Diagnostic, colour: bool) -> String {
        let mut excerpts = Excerpts(Vec::new());
        let mut labels = vec![excerpts.mark(self, diagnostic.span, LabelStyle::Primary)];
        for (span, text) in &diagnostic.labels {
            labels.push(excerpts.mark(self, *span, LabelStyle::Secondary).with_message(clipped(text)));
        }
        let report = diagnostic::Diagnostic::error()
            .with_message(clipped(&diagnostic.message))
            .with_labels(labels)
            .with_notes(diagnostic.hints.iter().map(|hint| format!("hint: {}", clipped(hint))).collect());
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        emit_to_write_style(&mut buffer, &Config::default(), &excerpts, &report)
            .expect("each label lies in its own excerpt, and a buffer takes any text");
        let body = String::from_utf8_lossy(buffer.as_slice());
        format!("{}: {}\n", self.location(diagnostic.span), body.trim_end())
    }
}

fn clipped(text: &str) -> String {
    match text.char_indices().nth(MESSAGE_WIDTH) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// The lines that a diagnostic marks, each posing as a file of one line.
struct Excerpts(Vec<Excerpt>);

/// Part of a source line, made safe to print.
struct Excerpt {
    name: String,
    source: u32,
    line: usize,
    /// The column of its first character, from 1.
    column: usize,
    /// The bytes of the source that it shows.
    window: Range<usize>,
    text: String,
}

impl Excerpts {
    /// Marks as much of a span as is on its first line, in an excerpt that it may share.
    fn mark(&mut self, sources: &Sources, span: Span, style: LabelStyle) -> Label<usize> {
        let start = span.start as usize;
        let shows = |excerpt: &Excerpt| excerpt.source == span.source && excerpt.window.contains(&start);
        let index = self.0.iter().position(shows).unwrap_or_else(|| {
            self.0.push(Excerpt::around(sources, span));
            self.0.len() - 1
        });
        let window = &self.0[index].window;
        let text = sources.contents(span.source);
        let offset = |at: u32| shown(&text[window.start..(at as usize).clamp(window.start, window.end)]).len();
        Label::new(style, index, offset(span.start)..offset(span.end))
    }
}

impl Excerpt {
    fn around(sources: &Sources, span: Span) -> Self {
        let source = sources.get(span.source);
        let (line, range) = source.line_at(span.start as usize);
        let whole = &source.text[range.clone()];
        let (_, column) = sources.line_and_column(span);
        let skipped = if whole.chars().nth(LINE_WIDTH).is_some() { (column - 1).saturating_sub(LEAD) } else { 0 };
        let byte = |count: usize| range.start + whole.char_indices().nth(count).map_or(whole.len(), |(at, _)| at);
        let window = byte(skipped)..byte(skipped + LINE_WIDTH);
        let text = shown(&source.text[window.clone()]) + if window.end < range.end { "…" } else { "" };
        Self { name: printable(&source.name), source: span.source, line: line + 1, column: skipped + 1, window, text }
    }
}

/// Tabs stay, because the layout expands them.
fn shown(text: &str) -> String {
    text.chars().map(|character| if character == '\t' { character } else { visible(character) }).collect()
}

impl<'a> Files<'a> for Excerpts {
    type FileId = usize;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, id: usize) -> Result<&'a str, Error> {
        Ok(&self.0[id].name)
    }

    fn source(&'a self, id: usize) -> Result<&'a str, Error> {
        Ok(&self.0[id].text)
    }

    fn line_index(&'a self, _: usize, _: usize) -> Result<usize, Error> {
        Ok(0)
    }

    fn line_range(&'a self, id: usize, _: usize) -> Result<Range<usize>, Error> {
        Ok(0..self.0[id].text.len())
    }

    fn line_number(&'a self, id: usize, _: usize) -> Result<usize, Error> {
        Ok(self.0[id].line)
    }

    fn column_number(&'a self, id: usize, _: usize, byte: usize) -> Result<usize, Error> {
        Ok(self.0[id].column + self.0[id].text[..byte].chars().count())
    }
}
