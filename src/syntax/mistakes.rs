//! Words a syntax error, with advice for the habits of C, Python and WGSL.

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

const FOR_LOOP: &str = "a loop is written `for (i in 0..n) { ... }`, which stops before `n`";
const FUNCTION: &str = "a function starts with its result's type: `float twice(float x) { return 2.0 * x; }`";

/// Describes why the text from `start` on does not parse.
pub(super) fn explain(text: &str, source: u32, start: usize, error: &Error<Rule>) -> Diagnostic {
    let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
    let ErrorVariant::ParsingError { positives: expected, .. } = &error.variant else {
        // The parser's own guard stopped it short of the end of the stack.
        return too_deep(Span::new(source, start + offset..start + offset));
    };
    let position = start + offset;
    let before = tokens(Rule::tokens, &text[start..position], source, start);
    let next = tokens(Rule::token, &text[position..], source, position).pop();
    let (found, span) = next.unwrap_or(("", Span::new(source, position..position)));
    let (previous, previous_span) = before.last().copied().unwrap_or(("", span));
    let site = Site { before: before.iter().map(|(token, _)| *token).collect(), previous, found, expected };

    let on_new_line = text[(previous_span.end as usize).min(position)..position].contains(['\n', '\r']);
    let advice = site.foreign_opening().or_else(|| site.foreign_token());
    if advice.is_none() && site.expects(Rule::semicolon) && (on_new_line || found == "}" || found.is_empty()) {
        let end = Span { start: previous_span.end, ..previous_span };
        return Diagnostic::new(end, format!("expected `;` after `{previous}`")).hint("add a `;` here");
    }
    let diagnostic = Diagnostic::new(span, format!("expected {}, found {}", site.wanted(), site.described()));
    match advice.map(str::to_owned).or_else(|| site.general_advice()) {
        Some(advice) => diagnostic.hint(advice),
        None => diagnostic,
    }
}

fn tokens(rule: Rule, text: &str, source: u32, offset: usize) -> Vec<(&str, Span)> {
    let pairs = Grammar::parse(rule, text).into_iter().flatten();
    let span = |inner: pest::Span| Span::new(source, offset + inner.start()..offset + inner.end());
    pairs.map(|pair| (pair.as_str(), span(pair.as_span()))).collect()
}

/// The place where parsing stopped.
struct Site<'a> {
    /// The tokens of the statement or declaration so far.
    before: Vec<&'a str>,
    previous: &'a str,
    /// Empty at the end of the text.
    found: &'a str,
    expected: &'a [Rule],
}

impl Site<'_> {
    fn expects(&self, rule: Rule) -> bool {
        self.expected.contains(&rule)
    }

    fn expects_value(&self) -> bool {
        [Rule::expression, Rule::sign, Rule::length, Rule::whole].into_iter().any(|rule| self.expects(rule))
    }

    fn first(&self) -> &str {
        self.before.first().copied().unwrap_or(self.found)
    }

    fn wanted(&self) -> String {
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

    /// Advice for a statement or a declaration that starts as it would in another language.
    fn foreign_opening(&self) -> Option<&'static str> {
        let has = |token| self.found == token || self.before.contains(&token);
        Some(match self.first() {
            "for" if !has("..") => FOR_LOOP,
            "for" if self.before.len() == 1 || self.found == "=" => FOR_LOOP,
            "if" | "while" if self.before.len() == 1 => "a condition goes in parentheses: `if (x > 0) { ... }`",
            "elif" | "elsif" | "elseif" => "write `else if`",
            "else" if self.before.is_empty() => "`else` must follow the body of an `if`, with no `;` after its `}`",
            "fn" | "def" | "func" | "function" => FUNCTION,
            "switch" | "match" if has("{") => "there is no `switch`; use `if` and `else if`",
            "do" | "loop" if has("{") => "write `while (true) { ... }`, and leave it with `break`",
            "typedef" | "alias" => "name a type with `using name = type;`",
            "class" => "group fields with `struct name { float x; };`",
            "enum" => "there are no enums; name each value with `const integer name = 0;`",
            "import" | "from" => "a file is imported by its path: `import \"forces.lus\";`",
            "namespace" | "using" if has("namespace") => "a file names itself with `namespace name;`, and has no other",
            "static" | "inline" | "extern" | "constexpr" => "leave this word out; a fixed value is a `const`",
            "unsigned" => "the unsigned type is `bits`",
            "let" | "var" if self.expects(Rule::declaration) => {
                "outside a function, write `const float x = 1.0;` for a constant, or `float x = 1.0;` for state"
            }
            "assert" if self.before.len() <= 2 && !has("(") => "write `assert(condition, \"why\");`",
            "@" => "there are no attributes; `void main()` runs once a step, over whole tables",
            _ => return None,
        })
    }

    /// Advice for a word or a sign of another language.
    fn foreign_token(&self) -> Option<&'static str> {
        let after_value = !self.expects_value();
        Some(match (self.previous, self.found) {
            (_, "**") => "write `pow(x, y)`, or `x * x` for a square",
            (_, "and") => "write `&&`",
            (_, "or") => "write `||`",
            (_, "not") | ("not", _) => "write `!`",
            (_, "xor") => "write `^`",
            (_, "mod") if after_value => "write `a % b` or `mod(a, b)`",
            (_, "as") => "a conversion is written `float(x)`",
            (_, "++" | "--") | ("--", _) => "`++` and `--` are statements of their own, and have no value",
            (_, "->") | ("-", ">") => "a field is reached with `.`, and a function's result type comes before its name",
            (_, "::") | (":", ":") => "names are joined with `.`, as in `lusine.pi`",
            (_, ":=") => "declare a name with `let x = 1;`",
            (_, "'" | "“" | "”" | "‘" | "’") => "a string goes in plain double quotes",
            (_, "−" | "–" | "—") => "write a plain `-`",
            ("==" | "=", "=") => "compare with `==` or `!=`",
            ("{" | ",", ".") => "a field is set without a dot: `{ x = 1.0 }`",
            (_, "[") if !after_value => "a list goes in braces: `{ 1.0, 2.0 }`",
            (_, "[") => "an array is declared as `array<float, 3> name`",
            (_, "*" | "&") if self.expects(Rule::name) => {
                "there are no pointers or references; a function returns its result"
            }
            _ => return None,
        })
    }

    fn general_advice(&self) -> Option<String> {
        let starts_value = self.found.starts_with(|first: char| first.is_alphanumeric() || first == '_');
        let after_number = self.previous.starts_with(|first: char| first.is_ascii_digit());
        let advice = match self.found {
            "if" if self.expects(Rule::sum) || self.expects_value() => "choose between values with `condition ? a : b`",
            _ if self.expects(Rule::declaration) => "a statement belongs inside `void main() { ... }`",
            word if is(Rule::reserved, word) && (self.wanted() == "a name" || self.previous == "let") => {
                return Some(format!("`{word}` is a reserved word, so it cannot be a name"));
            }
            ":" if self.expects(Rule::name) => "the type comes first, with no colon: `float x`",
            ":" if self.expects(Rule::close_brace) => "a field is set with `=`: `{ x = 1.0 }`",
            ":" if self.expects(Rule::close_bracket) => "there are no slices; pick rows with `where`",
            ":" => "a body goes in braces: `{ ... }`",
            "," if self.expects(Rule::close_bracket) => "a cell is picked by one vector: `g.x[{ i, j }]`",
            "," if self.expects(Rule::close_parenthesis) => "a vector is built as `vector<float, 2>(x, y)`",
            "," if self.expects(Rule::semicolon) => "give each name a statement of its own, ending with `;`",
            "," | ")" if self.expects(Rule::name) && self.expects(Rule::parameter) => FUNCTION,
            "=" if self.expects(Rule::close_parenthesis) => "compare with `==`",
            "=" if self.expects(Rule::semicolon) => "an assignment has no value, so write one at a time",
            "=" | "(" if self.expects(Rule::name) => {
                "a declaration starts with a type, and a statement belongs in a procedure"
            }
            ";" if self.previous == ")" && self.wanted() == "`{`" => {
                "declarations may come in any order, so there are no prototypes"
            }
            ";" if self.expects(Rule::close_brace) => "the entries of a list are separated by `,`",
            "(" if self.expects(Rule::semicolon) && self.before.len() == 2 => {
                "a function is declared outside any other"
            }
            "(" => "only a function's name can be called, and multiplying needs `*`",
            _ if starts_value && after_number => "multiplying needs `*`, and only a lattice's `spacing` has a unit",
            _ if starts_value && self.previous == ")" && self.before.iter().rev().nth(2) == Some(&"(") => {
                "a conversion is written `float(x)`"
            }
            _ if self.expects(Rule::colon) => "a choice is written `condition ? a : b`",
            _ if self.first() == "for" => FOR_LOOP,
            _ => return None,
        };
        Some(advice.to_owned())
    }
}

/// Whether a token is a `rule`.
fn is(rule: Rule, token: &str) -> bool {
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
