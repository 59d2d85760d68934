//! Builds expressions, giving operators their precedence.

use super::tree::{Binary, Expr, ExprKind, Item, Number, Sign, Type, TypeKind};
use super::{Builder, Pair, Parts, Rule, limits, mistakes, printed};
use crate::source::{Diagnostic, Span};
use pest::pratt_parser::{Assoc, Op, PrattParser};
use std::sync::LazyLock;

/// From the loosest to the tightest.
static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    use Rule::{and, bit_and, bit_or, bit_xor, equality, or, order, product, shift, sum};
    let loosest = PrattParser::new().op(Op::infix(Rule::filter, Assoc::Left)).op(Op::infix(Rule::choice, Assoc::Right));
    [or, and, equality, order, bit_or, bit_xor, bit_and, shift, sum, product]
        .into_iter()
        .fold(loosest, |parser, rule| parser.op(Op::infix(rule, Assoc::Left)))
        .op(Op::prefix(Rule::sign))
        .op(Op::postfix(Rule::member) | Op::postfix(Rule::index) | Op::postfix(Rule::unit))
});

/// Each unit of length, with its power of ten in metres.
const UNITS: [(&str, i32); 6] = [("nm", -9), ("um", -6), ("mm", -3), ("cm", -2), ("m", 0), ("km", 3)];

impl Builder<'_> {
    pub(super) fn expression(&self, pair: Pair) -> Expr {
        let span = self.span(&pair);
        let mut pairs = pair.into_inner();
        let built = self.nested(&self.depth, span, || {
            if pairs.len() == 1 {
                return pairs.next().map(|only| self.primary(only));
            }
            if recursion(pairs.clone()) > limits::NESTING {
                self.too_deep(span);
                return None;
            }
            let mut parser = PRECEDENCE
                .map_primary(|pair| self.primary(pair))
                .map_prefix(|sign, operand| self.signed(sign, operand))
                .map_postfix(|operand, suffix| self.suffixed(operand, suffix))
                .map_infix(|left, operator, right| self.infix(left, operator, right));
            Some(parser.parse(pairs))
        });
        built.flatten().unwrap_or_else(|| stand_in(span))
    }

    /// A node one level above its deepest part.
    fn node(&self, kind: ExprKind, span: Span, below: usize) -> Expr {
        if below >= limits::NESTING {
            self.too_deep(span);
            return stand_in(span);
        }
        Expr { kind, span, depth: below + 1 }
    }

    fn primary(&self, pair: Pair) -> Expr {
        let (span, text) = (self.span(&pair), pair.as_str());
        let whole = |digits, radix| ExprKind::Number(Number::Whole(u128::from_str_radix(digits, radix).unwrap_or(!0)));
        let kind = match pair.as_rule() {
            Rule::whole => whole(text, 10),
            Rule::hexadecimal => whole(&text[2..], 16),
            Rule::decimal => ExprKind::Number(Number::Decimal(text.to_owned())),
            Rule::malformed
                if self.is_setting
                    && let Some(number) = printed::number(text) =>
            {
                ExprKind::Number(number)
            }
            Rule::malformed => {
                self.report(mistakes::malformed_number(text, span));
                whole("0", 10)
            }
            Rule::boolean => ExprKind::Bool(text == "true"),
            Rule::string => ExprKind::String(self.string(&pair)),
            Rule::group | Rule::length_group => {
                let inner = self.expression(Parts::of(pair).first());
                let below = inner.depth;
                return self.node(ExprKind::Group(Box::new(inner)), span, below);
            }
            Rule::list => {
                let items = self.items(pair);
                let below = deepest(&items);
                return self.node(ExprKind::List(items), span, below);
            }
            _ => return self.reference(Parts::of(pair)),
        };
        Expr { kind, span, depth: 0 }
    }

    /// A path or a type, with the arguments or the list that may follow it.
    fn reference(&self, mut parts: Parts) -> Expr {
        let (head, tail) = (parts.first(), parts.next());
        let head = if head.as_rule() == Rule::path {
            let path = self.path(head);
            let (span, fields) = (path.span(), path.0.len() - 1);
            match (&tail, fields) {
                (None, 0) => return Expr { kind: ExprKind::Path(path), span, depth: 0 },
                (None, _) => return self.node(ExprKind::Path(path), span, fields - 1),
                _ => Type { kind: TypeKind::Named(path), span },
            }
        } else {
            self.type_name(head)
        };
        let tail = tail.expect("a type is followed by its parts");
        let span = head.span.to(self.span(&tail));
        let make = if tail.as_rule() == Rule::list { ExprKind::Build } else { ExprKind::Call };
        let items = self.items(tail);
        let below = deepest(&items);
        self.node(make(Box::new(head), items), span, below)
    }

    pub(super) fn items(&self, pair: Pair) -> Vec<Item> {
        let mut parts = Parts::of(pair);
        std::iter::from_fn(|| {
            let name = parts.optional(Rule::label).map(|label| self.name(Parts::of(label).first()));
            Some(Item { name, value: self.expression(parts.next()?) })
        })
        .collect()
    }

    fn signed(&self, pair: Pair, operand: Expr) -> Expr {
        let sign = match pair.as_str() {
            "-" => Sign::Minus,
            "+" => Sign::Plus,
            "!" => Sign::Not,
            _ => Sign::Complement,
        };
        let (span, below) = (self.span(&pair).to(operand.span), operand.depth);
        self.node(ExprKind::Sign(sign, Box::new(operand)), span, below)
    }

    fn suffixed(&self, operand: Expr, suffix: Pair) -> Expr {
        let (span, below) = (operand.span.to(self.span(&suffix)), operand.depth);
        match suffix.as_rule() {
            Rule::member => {
                self.node(ExprKind::Member(Box::new(operand), self.name(Parts::of(suffix).first())), span, below)
            }
            Rule::index => {
                let index = self.expression(Parts::of(suffix).first());
                let below = below.max(index.depth);
                self.node(ExprKind::Index(Box::new(operand), Box::new(index)), span, below)
            }
            _ => match (operand.kind, UNITS.iter().find(|(unit, _)| *unit == suffix.as_str())) {
                (ExprKind::Number(number), Some((_, power))) => self.node(ExprKind::Length(number, *power), span, 0),
                _ => unreachable!("the grammar allows only these units, and only after a number"),
            },
        }
    }

    fn infix(&self, left: Expr, operator: Pair, right: Expr) -> Expr {
        let (span, depth) = (left.span.to(right.span), left.depth.max(right.depth));
        match operator.as_rule() {
            Rule::filter => self.node(ExprKind::Where(Box::new(left), Box::new(right)), span, depth),
            Rule::choice => {
                let middle = self.expression(Parts::of(operator).first());
                let below = depth.max(middle.depth);
                self.node(ExprKind::Choose(Box::new([left, middle, right])), span, below)
            }
            _ => {
                if operator.as_rule() == Rule::bit_xor
                    && let Some(mistake) = mistakes::power(self.text, &left, &right)
                {
                    self.report(mistake);
                }
                let link = (Binary::from_symbol(operator.as_str()).expect("the grammar has no other operator"), right);
                let (first, mut links) = match left.kind {
                    ExprKind::Chain(first, links) => (first, links),
                    _ => (Box::new(left), Vec::with_capacity(1)),
                };
                links.push(link);
                Expr { kind: ExprKind::Chain(first, links), span, depth }
            }
        }
    }

    /// The text between a string's quotes, with its escapes applied.
    pub(super) fn string(&self, pair: &Pair) -> String {
        let quoted = pair.as_str();
        let mut characters = quoted[1..quoted.len() - 1].chars();
        let mut text = String::new();
        while let Some(character) = characters.next() {
            match if character == '\\' { characters.next().and_then(escaped) } else { Some(character) } {
                Some(character) => text.push(character),
                None => self.report(
                    Diagnostic::new(self.span(pair), "this string has an unknown escape")
                        .hint(r#"the escapes are \\ \" \' \n \r \t and \0; write any other character as itself"#),
                ),
            }
        }
        text
    }
}

fn escaped(character: char) -> Option<char> {
    match character {
        '\\' | '"' | '\'' => Some(character),
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        '0' => Some('\0'),
        _ => None,
    }
}

/// How deep the precedence parser would recurse: once for each `?` and for each sign in a row.
fn recursion(pairs: pest::iterators::Pairs<Rule>) -> usize {
    let (mut choices, mut signs, mut deepest) = (0, 0, 0);
    for rule in pairs.map(|pair| pair.as_rule()) {
        choices += usize::from(rule == Rule::choice);
        signs = if rule == Rule::sign { signs + 1 } else { 0 };
        deepest = deepest.max(choices + signs);
    }
    deepest
}

fn deepest(items: &[Item]) -> usize {
    items.iter().map(|item| item.value.depth).max().unwrap_or(0)
}

fn stand_in(span: Span) -> Expr {
    Expr { kind: ExprKind::Bool(false), span, depth: 0 }
}
