//! Words a syntax error.

use super::tree::{Binary, Expr, ExprKind, Number};
use super::{Grammar, Rule, too_deep};
use crate::source::{Diagnostic, Span};
use pest::Parser;
use pest::error::{Error, ErrorVariant, InputLocation};

/// The punctuation that an error can ask for, the likeliest first.
pub(super) const PUNCTUATION: [(Rule, &str); 11] = [
    (Rule::semicolon, ";"),
    (Rule::close_parenthesis, ")"),
    (Rule::close_bracket, "]"),
    (Rule::close_brace, "}"),
    (Rule::close_angle, ">"),
    (Rule::colon, ":"),
    (Rule::dots, ".."),
    (Rule::in_word, "in"),
    (Rule::equals, "="),
    (Rule::open_parenthesis, "("),
    (Rule::open_brace, "{"),
];

/// Describes why the text from `start` on does not parse. If all that it lacks is a `;` outside any braces, also gives
/// where the next statement or declaration starts.
pub(super) fn explain(text: &str, source: u32, start: usize, error: &Error<Rule>) -> (Diagnostic, Option<usize>) {
    let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
    let ErrorVariant::ParsingError { positives: expected, .. } = &error.variant else {
        // The parser's own guard stopped it short of the end of the stack.
        return (too_deep(Span::new(source, start + offset..start + offset)), None);
    };
    let position = start + offset;
    let before = tokens(Rule::tokens, &text[start..position], source, start);
    let token_at = |at| tokens(Rule::token, &text[at..], source, at).pop().unwrap_or(("", Span::new(source, at..at)));
    let (found, span) = token_at(position);
    let next = token_at(span.end as usize).0;
    let (previous, previous_span) = before.last().copied().unwrap_or(("", span));
    let failure =
        ParseFailure { before: before.iter().map(|(token, _)| *token).collect(), previous, found, next, expected };

    let on_new_line = text[(previous_span.end as usize).min(position)..position].contains(['\n', '\r']);
    let advice = failure.foreign_opening().or_else(|| failure.foreign_token());
    if advice.is_none() && failure.expects(Rule::semicolon) && (on_new_line || found == "}" || found.is_empty()) {
        let end = Span { start: previous_span.end, ..previous_span };
        let diagnostic = Diagnostic::new(end, format!("expected `;` after `{previous}`")).hint("add a `;` here");
        let count = |brace| failure.before.iter().filter(|token| **token == brace).count();
        return (diagnostic, (count("{") == count("}") && !matches!(found, "}" | "")).then_some(position));
    }
    let diagnostic = Diagnostic::new(span, format!("expected {}, found {}", failure.wanted(), failure.described()));
    let advice = advice.map(str::to_owned).or_else(|| failure.general_advice());
    (advice.into_iter().fold(diagnostic, Diagnostic::hint), None)
}

fn tokens(rule: Rule, text: &str, source: u32, offset: usize) -> Vec<(&str, Span)> {
    let pairs = Grammar::parse(rule, text).into_iter().flatten();
    let span = |inner: pest::Span| Span::new(source, offset + inner.start()..offset + inner.end());
    pairs.map(|pair| (pair.as_str(), span(pair.as_span()))).collect()
}

/// The place where parsing stopped.
pub(super) struct ParseFailure<'a> {
    /// The tokens of the statement or declaration so far.
    pub before: Vec<&'a str>,
    pub previous: &'a str,
    /// Empty at the end of the text.
    pub found: &'a str,
    /// What follows that at once.
    pub next: &'a str,
    expected: &'a [Rule],
}

impl ParseFailure<'_> {
    pub fn expects(&self, rule: Rule) -> bool {
        self.expected.contains(&rule)
    }

    pub fn expects_value(&self) -> bool {
        [Rule::expression, Rule::sign, Rule::length, Rule::whole].into_iter().any(|rule| self.expects(rule))
    }

    pub fn first(&self) -> &str {
        self.before.first().copied().unwrap_or(self.found)
    }

    pub fn wanted(&self) -> String {
        let punctuation = PUNCTUATION.iter().find(|(rule, _)| self.expects(*rule)).map(|(_, text)| *text);
        let phrase = match punctuation {
            _ if self.expects(Rule::declaration) => "a declaration",
            _ if self.expects(Rule::statement) => "a statement",
            _ if self.expects_value() => "a value",
            _ if self.expects(Rule::field) => "a field",
            _ if self.expects(Rule::parameter) => "a parameter",
            _ if self.expects(Rule::name) && self.previous != "struct" => "a name",
            _ if self.expects(Rule::type_name) => "a type",
            Some(closer @ (")" | "}")) if self.first() != "for" && self.in_list() => {
                return format!("`,` or `{closer}`");
            }
            Some(text) => return format!("`{text}`"),
            None if self.expects(Rule::block) || self.expects(Rule::fields) => "`{`",
            None if self.expects(Rule::string) => "a file's name in quotes",
            None if self.expects(Rule::EOI) => "an operator or the end",
            None => "a name",
        };
        phrase.to_owned()
    }

    /// Whether the innermost open bracket holds a list or arguments, so that a comma could come next.
    fn in_list(&self) -> bool {
        let mut depth = 0;
        let opener = self.before.iter().rposition(|token| {
            depth += i32::from(matches!(*token, ")" | "}" | "]")) - i32::from(matches!(*token, "(" | "{" | "["));
            depth < 0
        });
        opener.is_some_and(|at| self.before[at] == "{" || at > 0 && is(Rule::name, self.before[at - 1]))
    }

    fn described(&self) -> String {
        match self.found.chars().next() {
            None => "the end of the text".to_owned(),
            Some(odd) if !odd.is_ascii_graphic() && !odd.is_alphanumeric() => {
                format!("the character `{odd}` (U+{:04X})", odd as u32)
            }
            Some(_) => format!("`{}`", self.found),
        }
    }
}

/// Whether a token is a `rule`.
pub(super) fn is(rule: Rule, token: &str) -> bool {
    Grammar::parse(rule, token).is_ok()
}

/// Describes a number that is spelled as only another language would.
pub(super) fn malformed_number(text: &str, span: Span) -> Diagnostic {
    let hexadecimal = text.starts_with("0x");
    let digits = text.trim_end_matches(|last: char| last.is_alphabetic() && !(hexadecimal && last.is_ascii_hexdigit()));
    let mut repaired = digits.replace('_', "").replace(".e", ".0e").replace(".E", ".0E");
    if repaired.starts_with('.') {
        repaired.insert(0, '0');
    }
    if repaired.ends_with('.') {
        repaired.push('0');
    }
    let valid = [Rule::whole, Rule::decimal, Rule::hexadecimal].into_iter().any(|rule| is(rule, &repaired));
    let (message, hint) = if !valid && digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        ("a whole number does not start with 0", "there are no octal numbers; leave the zero out".to_owned())
    } else if !valid && text.trim_start_matches(|first: char| first.is_ascii_digit() || first == '.').contains('.') {
        ("this is not a number", "multiplying needs `*`".to_owned())
    } else if !valid || digits == "0" && text.len() > 1 && text.starts_with("0x") {
        ("this is not a number", "numbers look like `12`, `0xff`, `0.5` and `1.5e-3`".to_owned())
    } else if digits != text {
        ("a number has no suffix", format!("write `{repaired}`; a literal takes the type that its place needs"))
    } else if text.contains('_') {
        ("a number has no separators", format!("write `{repaired}`"))
    } else {
        ("a decimal point needs a digit on each side", format!("write `{repaired}`"))
    };
    Diagnostic::new(span, message).hint(hint)
}

/// Describes a `^` between these operands if it was surely meant as a power: if it follows `2` or `10`, and a number in
/// decimal follows it. It binds more loosely than arithmetic, so those numbers may be deep in the operands.
pub(super) fn power(text: &str, left: &Expr, right: &Expr) -> Option<Diagnostic> {
    let (mut base, mut exponent) = (left, right);
    loop {
        base = match &base.kind {
            ExprKind::Sign(_, inner) => inner,
            ExprKind::Chain(_, links) => match links.last()? {
                (Binary::ShiftLeft | Binary::ShiftRight | Binary::BitAnd | Binary::BitXor, _) => return None,
                (_, last) => last,
            },
            _ => break,
        };
    }
    while let ExprKind::Sign(_, inner) | ExprKind::Chain(inner, _) = &exponent.kind {
        exponent = inner;
    }
    let ExprKind::Number(Number::Whole(count)) = exponent.kind else { return None };
    let (base_text, digits) = (&text[base.span.range()], &text[exponent.span.range()]);
    let is_negative = text[base.span.end as usize..exponent.span.start as usize].contains('-');
    let meant = match (base_text, is_negative) {
        _ if !is(Rule::whole, digits) => return None,
        ("2", false) if count < 63 => format!("`{}`", 1u64 << count),
        ("10", false) if count < 19 => format!("`{}`, or `1e{count}` for a `float`", 10u64.pow(count as u32)),
        ("2", _) => format!("`exp2({}{count}.0)`", if is_negative { "-" } else { "" }),
        ("10", _) => format!("`1e{}{count}`", if is_negative { "-" } else { "" }),
        _ => return None,
    };
    let as_bits = if base_text == "2" { "0x2" } else { "0xa" };
    let diagnostic = Diagnostic::new(base.span.to(exponent.span), "`^` is exclusive or, not a power");
    Some(diagnostic.hint(format!("write {meant}; if exclusive or is meant, write `{base_text}` as `{as_bits}`")))
}
