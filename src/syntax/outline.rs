//! A first look at a text: its size, and whether its brackets, comments and strings are closed.
//!
//! The grammar's recovery from errors relies on balanced brackets, and an unclosed one is best reported where it opens.

use super::{Grammar, Rule, limits, too_deep};
use crate::source::{Diagnostic, Span};
use pest::Parser;

pub(super) fn check(text: &str, source: u32) -> Result<(), Vec<Diagnostic>> {
    if text.len() > limits::SOURCE_BYTES {
        let message = format!("this file is larger than the limit of {} MiB", limits::SOURCE_BYTES >> 20);
        let diagnostic = Diagnostic::new(Span::new(source, 0..0), message);
        return Err(vec![diagnostic.hint("keep bulk data in a file of its own, and read it with `--load`")]);
    }
    let mut open = Vec::new();
    let mut errors = Vec::new();
    let mut position = 0;
    // One mark at a time, so that memory stays small and the first fatal error ends the scan.
    while let Some(mark) = next_mark(&text[position..]) {
        let span = Span::new(source, position + mark.as_span().start()..position + mark.as_span().end());
        position = span.end as usize;
        let fatal = match mark.as_rule() {
            Rule::opening if text[..span.start as usize].ends_with('\u{1b}') => {
                Some(Diagnostic::new(span, "this is a terminal's colour code").hint("save the program as plain text"))
            }
            Rule::opening => {
                open.push((mark.as_str(), span));
                (open.len() > limits::NESTING + 1).then(|| too_deep(span))
            }
            Rule::closing => close(open.pop(), mark.as_str(), span),
            Rule::open_comment => Some(Diagnostic::new(span, "this comment is never closed").hint("end it with `*/`")),
            Rule::open_string => {
                Some(Diagnostic::new(span, "this string is never closed").hint("end it with `\"`, on the same line"))
            }
            Rule::hash if errors.len() < limits::ERRORS => {
                errors.push(Diagnostic::new(span, "`#` has no meaning in Lusine").hint(hash_advice(mark.as_str())));
                None
            }
            _ => None,
        };
        if let Some(fatal) = fatal {
            errors.push(fatal);
            return Err(errors);
        }
    }
    errors.extend(open.pop().map(|(bracket, span)| unclosed(bracket, span)));
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn next_mark(text: &str) -> Option<super::Pair<'_>> {
    Grammar::parse(Rule::outline, text).ok()?.next()?.into_inner().next_back()
}

fn close(opener: Option<(&str, Span)>, closer: &str, span: Span) -> Option<Diagnostic> {
    match opener {
        Some((bracket, _)) if partner(bracket) == closer => None,
        // A `)` or `]` directly inside braces is more likely to be one too many than a mistyped `}`.
        Some((bracket, start)) if bracket != "{" => {
            Some(unclosed(bracket, start).label(span, format!("`{closer}` comes first")))
        }
        _ => {
            Some(Diagnostic::new(span, format!("this `{closer}` closes nothing")).hint("remove it, or open it earlier"))
        }
    }
}

fn unclosed(bracket: &str, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("this `{bracket}` is never closed")).hint(format!("add a `{}`", partner(bracket)))
}

fn partner(bracket: &str) -> &'static str {
    match bracket {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}

fn hash_advice(line: &str) -> &'static str {
    if line.starts_with("#include") {
        "the library needs no header; another file is read with `import \"name.lus\";`"
    } else if line.starts_with("#define") {
        "name a value with `const float name = 1.0;`"
    } else {
        "a comment starts with `//`"
    }
}
