//! Text to a tree with spans, by the grammar in `grammar/lusine.pest`.

mod declarations;
mod expressions;
pub mod limits;
mod mistakes;
mod other_languages;
mod outline;
mod printed;
mod statements;
pub mod tree;

use crate::source::{Diagnostic, Sources, Span};
use crate::stack::with_parser_stack;
use grammar::{Grammar, Rule};
use pest::Parser;
use std::cell::{Cell, RefCell};
use tree::{Declaration, Expr, Name, Path, Statement};

/// Parses a whole file, with as many of its syntax errors as can be told apart.
pub fn parse_file(sources: &Sources, source: u32) -> Result<Vec<Declaration>, Vec<Diagnostic>> {
    parse(sources.contents(source), source, Rule::file, |builder, parts| builder.declarations(parts))
}

/// Parses a text that is one expression.
pub fn parse_expression(sources: &Sources, source: u32) -> Result<Expr, Vec<Diagnostic>> {
    parse(sources.contents(source), source, Rule::lone_expression, |builder, mut parts| {
        builder.expression(parts.first())
    })
}

/// Parses a text that is one assignment or call, with or without its semicolon.
pub fn parse_statement(sources: &Sources, source: u32) -> Result<Statement, Vec<Diagnostic>> {
    parse(sources.contents(source), source, Rule::lone_statement, |builder, mut parts| builder.simple(parts.first()))
}

/// As [`parse_statement`], but numbers and lists may also be spelled as scripts print them.
pub fn parse_setting(sources: &Sources, source: u32) -> Result<Statement, Vec<Diagnostic>> {
    let text = printed::with_braces(sources.contents(source));
    parse(&text, source, Rule::lone_setting, |builder, mut parts| builder.simple(parts.first()))
}

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "../grammar/lusine.pest"]
    pub struct Grammar;
}

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

fn parse<T: Send>(
    text: &str,
    source: u32,
    rule: Rule,
    build: impl FnOnce(&Builder, Parts) -> T + Send,
) -> Result<T, Vec<Diagnostic>> {
    with_parser_stack(|| parse_text(text, source, rule, build))
        .map_err(|error| vec![Diagnostic::new(Span::new(source, 0..0), error.to_string())])?
}

fn parse_text<T>(
    text: &str,
    source: u32,
    rule: Rule,
    build: impl FnOnce(&Builder, Parts) -> T,
) -> Result<T, Vec<Diagnostic>> {
    outline::check(text, source)?;
    let pairs = Grammar::parse(rule, text).map_err(|error| vec![mistakes::explain(text, source, 0, &error).0])?;
    let builder = Builder {
        text,
        source,
        is_setting: rule == Rule::lone_setting,
        statement_depth: Cell::new(0),
        depth: Cell::new(0),
        errors: RefCell::default(),
    };
    let tree = build(&builder, Parts(pairs));
    let errors = builder.errors.into_inner();
    if errors.is_empty() { Ok(tree) } else { Err(errors) }
}

/// Turns the grammar's pairs into a tree. After an error it carries on with a stand-in, and the tree is thrown away.
struct Builder<'a> {
    text: &'a str,
    source: u32,
    /// Whether the text is a `--set`.
    is_setting: bool,
    /// How many statements enclose what is being built.
    statement_depth: Cell<usize>,
    /// How many expressions and types do.
    depth: Cell<usize>,
    errors: RefCell<Vec<Diagnostic>>,
}

impl Builder<'_> {
    /// A pair that ends with something optional also covers the white space after it.
    fn span(&self, pair: &Pair) -> Span {
        Span::new(self.source, pair.as_span().start()..pair.as_span().end())
    }

    fn name(&self, pair: Pair) -> Name {
        Name { text: pair.as_str().to_owned(), span: self.span(&pair) }
    }

    fn path(&self, pair: Pair) -> Path {
        Path(pair.into_inner().map(|name| self.name(name)).collect())
    }

    fn report(&self, diagnostic: Diagnostic) {
        let mut errors = self.errors.borrow_mut();
        if errors.len() < limits::ERRORS && errors.last().is_none_or(|last| last.span != diagnostic.span) {
            errors.push(diagnostic);
        }
    }

    /// Reports why a stretch that the grammar skipped is not a `rule`.
    fn broken(&self, pair: &Pair, rule: Rule) {
        let mut rest = Some(pair.as_span().start());
        while let Some(start) = rest.filter(|start| *start < pair.as_span().end())
            && self.errors.borrow().len() < limits::ERRORS
            && let Err(error) = Grammar::parse(rule, &self.text[start..])
        {
            let (diagnostic, next) = mistakes::explain(self.text, self.source, start, &error);
            self.report(diagnostic);
            rest = next;
        }
    }

    /// Builds something one level further in, unless that is too deep.
    fn nested<T>(&self, depth: &Cell<usize>, span: Span, build: impl FnOnce() -> T) -> Option<T> {
        if depth.get() > limits::NESTING {
            self.too_deep(span);
            return None;
        }
        depth.set(depth.get() + 1);
        let built = build();
        depth.set(depth.get() - 1);
        Some(built)
    }

    /// Reports deep nesting once, since whatever encloses the first case is likely to be another.
    fn too_deep(&self, span: Span) {
        let diagnostic = too_deep(span);
        if self.errors.borrow().iter().all(|error| error.message != diagnostic.message) {
            self.report(diagnostic);
        }
    }
}

/// The error for passing [`limits::NESTING`].
pub(crate) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("this is nested more than {} deep", limits::NESTING))
        .hint("give the inner parts names of their own")
}

/// The children of a pair, without their punctuation.
struct Parts<'a>(pest::iterators::Pairs<'a, Rule>);

impl<'a> Parts<'a> {
    fn of(pair: Pair<'a>) -> Self {
        Self(pair.into_inner())
    }

    /// The next part, which the grammar promises.
    fn first(&mut self) -> Pair<'a> {
        self.next().expect("the grammar requires this part")
    }

    /// The next part, if it is a `rule`.
    fn optional(&mut self, rule: Rule) -> Option<Pair<'a>> {
        while self.0.peek().is_some_and(|pair| is_punctuation(&pair)) {
            self.0.next();
        }
        self.0.peek().filter(|pair| pair.as_rule() == rule).and_then(|_| self.0.next())
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = Pair<'a>;

    fn next(&mut self) -> Option<Pair<'a>> {
        self.0.find(|pair| !is_punctuation(pair))
    }
}

fn is_punctuation(pair: &Pair) -> bool {
    pair.as_rule() == Rule::EOI || mistakes::PUNCTUATION.iter().any(|(rule, _)| *rule == pair.as_rule())
}
