//! The built-in functions: their names, parameters and types.

use super::calls::bind;
use super::checker::{Checker, Outcome, error};
use super::expression::{mismatch, string};
use super::literal;
use super::program::{Builtin, Expr, ExprKind, Reduction, Statistic};
use super::random::{DISTRIBUTIONS, check_two_words};
use super::type_names::XORWOW;
use super::types::{Scalar, Type};
use crate::ops::{MathsFunction, Op};
use crate::source::Span;
use crate::syntax::tree::{self, Item};

/// How a built-in function is checked.
#[derive(Clone, Copy)]
enum Rule {
    /// The arguments share a component type of this family, and scalars broadcast.
    Shared(Builtin, Family, Gives),
    /// The arguments are vectors of one type.
    Geometric(Builtin, Family),
    /// Each argument has its own component type, scalars broadcast, and the result has the last.
    ByComponent(Builtin, &'static [Scalar], Scalar),
    /// Each argument has exactly its type, and the result has the last.
    Exact(Builtin, &'static [Shape], Shape),
    /// As `ByComponent`, for the standard library's function of this name.
    Stdlib(&'static str, &'static [Scalar]),
    Reduce(Reduction),
    /// A reduction with one argument, and by component with two.
    Extreme(Reduction, Builtin),
    Statistic(Statistic),
    Search,
    Prefix,
    Row,
    Cell,
    Size,
    Spacing,
    Neighbour,
    Step,
    Seed,
    Hash,
}

#[derive(Clone, Copy)]
enum Gives {
    Same,
    Bool,
}

/// A set of scalar types.
#[derive(Clone, Copy)]
struct Family {
    members: &'static [Scalar],
    name: &'static str,
}

const NUMBERS: Family = Family { members: &[Integer, Long, Bits, Float, Half, Double], name: "numbers" };
const FLOATING: Family = Family { members: &[Float, Half, Double], name: "`float`, `half` or `double`" };

/// A type in the table below.
#[derive(Clone, Copy)]
enum Shape {
    Of(Scalar, usize),
    Xorwow,
}

const WORD: Shape = Of(Bits, 1);

use Rule::{ByComponent, Exact, Extreme, Geometric, Reduce, Shared};
use Scalar::{Bits, Double, Float, Half, Integer, Long};
use Shape::{Of, Xorwow};

const X: &[&str] = &["x"];
const PAIR: &[&str] = &["a", "b"];
const COLUMN: &[&str] = &["column"];
const DRAW: &[&str] = &["seed", "step", "key", "index", "part"];
const BLOCK: &[&str] = &["counter", "key"];

/// Each function's name, the names of its parameters, and its rule.
const LIBRARY: &[(&str, &[&str], Rule)] = &[
    ("abs", X, Shared(Builtin::Abs, NUMBERS, Gives::Same)),
    ("min", PAIR, Extreme(Reduction::Min, Builtin::Min)),
    ("max", PAIR, Extreme(Reduction::Max, Builtin::Max)),
    ("clamp", &["x", "low", "high"], Shared(Builtin::Clamp, NUMBERS, Gives::Same)),
    ("mod", PAIR, Shared(Builtin::Mod, NUMBERS, Gives::Same)),
    ("sign", X, Shared(Builtin::Sign, NUMBERS, Gives::Same)),
    ("mix", &["a", "b", "t"], Shared(Builtin::Mix, FLOATING, Gives::Same)),
    ("sqrt", X, Shared(Builtin::Sqrt, FLOATING, Gives::Same)),
    ("is_nan", X, Shared(Builtin::IsNan, FLOATING, Gives::Bool)),
    ("is_finite", X, Shared(Builtin::IsFinite, FLOATING, Gives::Bool)),
    ("float_bits", X, ByComponent(Builtin::FloatBits, &[Float], Bits)),
    ("bits_float", X, ByComponent(Builtin::BitsFloat, &[Bits], Float)),
    ("mulhi", PAIR, ByComponent(Builtin::MulHigh, &[Bits, Bits], Bits)),
    ("rotl", &["x", "n"], ByComponent(Builtin::Rotl, &[Bits, Integer], Bits)),
    ("dot", PAIR, Geometric(Builtin::Dot, NUMBERS)),
    ("cross", PAIR, Geometric(Builtin::Cross, NUMBERS)),
    ("length", &["v"], Geometric(Builtin::Length, FLOATING)),
    ("normalize", &["v"], Geometric(Builtin::Normalize, FLOATING)),
    ("sum", COLUMN, Reduce(Reduction::Sum)),
    ("mean", COLUMN, Reduce(Reduction::Mean)),
    ("variance", &["x", "ddof"], Rule::Statistic(Statistic::Variance)),
    ("std", &["x", "ddof"], Rule::Statistic(Statistic::Std)),
    ("median", X, Rule::Statistic(Statistic::Median)),
    ("quantile", &["x", "q"], Rule::Statistic(Statistic::Quantile)),
    ("search", &["column", "x"], Rule::Search),
    ("argmin", COLUMN, Reduce(Reduction::ArgMin)),
    ("argmax", COLUMN, Reduce(Reduction::ArgMax)),
    ("any", COLUMN, Reduce(Reduction::Any)),
    ("all", COLUMN, Reduce(Reduction::All)),
    ("count", COLUMN, Reduce(Reduction::Count)),
    ("prefix", COLUMN, Rule::Prefix),
    ("row", &["table"], Rule::Row),
    ("cell", &["lattice"], Rule::Cell),
    ("size", &["lattice"], Rule::Size),
    ("spacing", &["lattice"], Rule::Spacing),
    ("neighbour", &["column", "dx", "dy", "dz"], Rule::Neighbour),
    ("fnv1a", &["text"], Rule::Hash),
    ("lusine.step", &[], Rule::Step),
    ("lusine.seed", &[], Rule::Seed),
    ("lusine.error.draws", DRAW, Exact(Builtin::Draws, &[WORD; 5], Of(Bits, 4))),
    ("lusine.error.draw", DRAW, Exact(Builtin::Whole(Op::Draw), &[WORD; 5], WORD)),
    ("lusine.error.uniform", &["drawn"], ByComponent(Builtin::Map(Op::Uniform), &[Bits], Float)),
    ("lusine.error.exponential", &["drawn"], ByComponent(Builtin::Map(Op::Exponential), &[Bits], Float)),
    ("lusine.error.below", &["drawn", "n"], Rule::Stdlib("word_below", &[Bits, Integer])),
    ("lusine.error.normals", &["first", "second"], Exact(Builtin::Whole(Op::Normals), &[WORD; 2], Of(Float, 2))),
    ("lusine.error.normal", &["first", "second"], Exact(Builtin::Whole(Op::Normals), &[WORD; 2], Of(Float, 1))),
    ("lusine.random.philox4x32", BLOCK, Exact(Builtin::Whole(Op::Philox), &[Of(Bits, 4), Of(Bits, 2)], Of(Bits, 4))),
    ("lusine.random.threefry2x32", BLOCK, Exact(Builtin::Whole(Op::Threefry2x32), &[Of(Bits, 2); 2], Of(Bits, 2))),
    ("lusine.random.threefry4x32", BLOCK, Exact(Builtin::Whole(Op::Threefry4x32), &[Of(Bits, 4); 2], Of(Bits, 4))),
    ("lusine.random.pcg", X, ByComponent(Builtin::Map(Op::Pcg), &[Bits], Bits)),
    ("lusine.random.xorwow_seed", &["seed"], Exact(Builtin::Whole(Op::XorwowSeed), &[WORD], Xorwow)),
    ("lusine.random.xorwow_next", &["state"], Exact(Builtin::Whole(Op::XorwowNext), &[Xorwow], Xorwow)),
    ("lusine.random.xorwow_value", &["state"], Exact(Builtin::Whole(Op::XorwowValue), &[Xorwow], WORD)),
];

/// The functions above, and the maths functions that the table of operations names.
fn functions() -> impl Iterator<Item = (&'static str, &'static [&'static str], Rule)> {
    let maths = |function: &MathsFunction| {
        (function.name, function.parameters, Shared(Builtin::Map(function.for_floats), FLOATING, Gives::Same))
    };
    LIBRARY.iter().copied().chain(MathsFunction::ALL.iter().map(maths))
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    functions().map(|(name, ..)| name).chain(DISTRIBUTIONS)
}

/// Whether a program's own type of this name hides the library's function. Version 0.1 left them free for that.
pub(super) fn yields_to_types(name: &str) -> bool {
    let names = "sign mix log10 sinh cosh cbrt erfc lgamma normal_cdf normal_quantile hypot \
                 variance std median quantile search";
    names.split(' ').any(|other| other == name)
}

pub(super) fn has(name: &str) -> bool {
    names().any(|other| other == name)
}

impl Shape {
    fn ty(self) -> Type {
        match self {
            Of(scalar, count) => Type::with_components(scalar, count),
            Xorwow => XORWOW.clone(),
        }
    }
}

/// Each argument as written, with its parameter's position.
type Arguments<'a> = [(usize, &'a tree::Expr)];

impl Checker {
    /// `None` if the library has no such function.
    pub(super) fn library_call(&mut self, name: &str, items: &[Item], span: Span) -> Option<Outcome<Expr>> {
        if DISTRIBUTIONS.contains(&name) {
            return Some(self.draw(name, items, span));
        }
        let (_, parameters, rule) = functions().find(|(other, ..)| *other == name)?;
        let optional = |place: usize| match rule {
            Extreme(..) | Rule::Neighbour => place > 0,
            _ => matches!(parameters[place], "part" | "ddof"),
        };
        Some(
            bind(name, parameters, optional, items, span)
                .and_then(|arguments| self.apply(name, rule, &arguments, span)),
        )
    }

    fn apply(&mut self, name: &str, rule: Rule, arguments: &Arguments, span: Span) -> Outcome<Expr> {
        let (builtin, (values, ty)) = match rule {
            Shared(Builtin::IsFinite, family, gives) => {
                self.body.tested_for_finite = arguments[0].1.span;
                (Builtin::IsFinite, self.shared(name, family, gives, arguments)?)
            }
            Shared(builtin, family, gives) => (builtin, self.shared(name, family, gives, arguments)?),
            Extreme(_, builtin) if arguments.len() > 1 => {
                (builtin, self.shared(name, NUMBERS, Gives::Same, arguments)?)
            }
            Geometric(builtin, family) => (builtin, self.geometric(name, builtin, family, arguments)?),
            ByComponent(builtin, scalars, result) => (builtin, self.by_component(name, scalars, result, arguments)?),
            Exact(builtin, shapes, result) => {
                let values =
                    self.each(arguments, |checker, (place, syntax)| checker.typed(syntax, &shapes[*place].ty()))?;
                // A test that a normal is finite says nothing of its distribution.
                if builtin == Builtin::Whole(Op::Normals) && self.body.tested_for_finite != span {
                    check_two_words(name, &values[0], &values[1])?;
                }
                (builtin, (values, result.ty()))
            }
            Rule::Stdlib(function, scalars) => {
                let (values, _) = self.by_component(name, scalars, scalars[0], arguments)?;
                return self.stdlib_call(function, scalars[0], placed(arguments, values), span);
            }
            Rule::Step => return Ok(Expr::new(ExprKind::Step, Type::INTEGER, None, span)),
            Rule::Seed => {
                self.body.uses_seed = true;
                return Ok(Expr::new(ExprKind::Seed, Type::Scalar(Long), None, span));
            }
            Rule::Hash => return Ok(literal::word(self.hash_of(arguments[0].1)?, Type::BITS, span)),
            Rule::Statistic(_) | Rule::Search => {
                let at = |wanted| arguments.iter().find(|(place, _)| *place == wanted).map(|(_, syntax)| *syntax);
                let column = self.expression(at(0).expect("the column is required"), None)?;
                return match rule {
                    Rule::Statistic(statistic) => self.statistic(statistic, name, column, at(1), span),
                    _ => self.search(column, at(1).expect("the value is required"), span),
                };
            }
            Rule::Neighbour => {
                let mut ordered = arguments.to_vec();
                ordered.sort_by_key(|(place, _)| *place);
                let ordered: Vec<_> = ordered.into_iter().map(|(_, syntax)| syntax).collect();
                return self.neighbour(ordered[0], &ordered[1..], span);
            }
            _ => {
                return self
                    .expression(arguments[0].1, None)
                    .and_then(|column| self.of_column(name, rule, column, span));
            }
        };
        let rows = self.common_rows(&values)?;
        let mut values = placed(arguments, values);
        if let Exact(_, shapes, _) = rule {
            // Only `part`, the last, may be left out.
            values.extend((values.len()..shapes.len()).map(|place| (place, literal::word(0, Type::BITS, span))));
        }
        Ok(Expr::new(ExprKind::Builtin(builtin, values), ty, rows, span))
    }

    /// A function whose one argument is a whole column.
    fn of_column(&mut self, name: &str, rule: Rule, column: Expr, span: Span) -> Outcome<Expr> {
        match rule {
            Reduce(Reduction::Mean) if !column.ty.component().is_some_and(Scalar::is_floating) => {
                return self.statistic(Statistic::Mean, name, column, None, span);
            }
            Reduce(reduction) | Extreme(reduction, _) => return self.reduce(reduction, name, column, span),
            Rule::Prefix => return self.prefix(column, span),
            Rule::Row => {
                let rows = self.column_rows(&column, name)?;
                return Ok(Expr::new(ExprKind::Row(rows), Type::INTEGER, Some(rows), span));
            }
            _ => {}
        }
        let (rows, coordinates) = self.lattice_of(&column, name)?;
        Ok(match rule {
            Rule::Cell => Expr::new(ExprKind::Cell(rows), coordinates, Some(rows), span),
            Rule::Size => Expr::new(ExprKind::Size(rows), coordinates, None, span),
            _ => Expr::new(ExprKind::Spacing(rows), Type::FLOAT, None, span),
        })
    }

    fn shared(
        &mut self,
        name: &str,
        family: Family,
        gives: Gives,
        arguments: &Arguments,
    ) -> Outcome<(Vec<Expr>, Type)> {
        let syntax: Vec<_> = arguments.iter().map(|(_, syntax)| *syntax).collect();
        let floating = !family.members.contains(&Integer);
        let values = self.agreeing(&syntax, floating.then_some(&Type::FLOAT))?;
        for (value, syntax) in values.iter().zip(syntax) {
            let Some(scalar) = value.ty.component().filter(|scalar| family.members.contains(scalar)) else {
                let hint = value.ty.component().map(|_| "convert it with `float(...)`");
                return Err(error(value.span, format!("`{name}` works on {}, not on `{}`", family.name, value.ty))
                    .maybe_hint(hint));
            };
            if scalar != values[0].scalar() {
                let wanted = Type::with_components(values[0].scalar(), value.ty.components());
                return Err(
                    mismatch(syntax, &value.ty, &wanted).label(values[0].span, format!("this is `{}`", values[0].ty))
                );
            }
        }
        let scalar = if let Gives::Bool = gives { Scalar::Bool } else { values[0].scalar() };
        let ty = Type::with_components(scalar, broadcast(name, &values)?);
        Ok((values, ty))
    }

    fn geometric(
        &mut self,
        name: &str,
        builtin: Builtin,
        family: Family,
        arguments: &Arguments,
    ) -> Outcome<(Vec<Expr>, Type)> {
        let (values, ty) = self.shared(name, family, Gives::Same, arguments)?;
        let (least, wanted) = if builtin == Builtin::Cross { (3..=3, "3-vectors") } else { (2..=4, "vectors") };
        if let Some(odd) = values.iter().find(|value| !least.contains(&value.ty.components())) {
            return Err(error(odd.span, format!("`{name}` works on {wanted}, not on `{}`", odd.ty)).maybe_hint(
                (builtin == Builtin::Length).then_some("`abs(x)` is a scalar's size, and `count(t)` a table's"),
            ));
        }
        let scalar = Type::Scalar(values[0].scalar());
        Ok((values, if matches!(builtin, Builtin::Dot | Builtin::Length) { scalar } else { ty }))
    }

    fn by_component(
        &mut self,
        name: &str,
        scalars: &[Scalar],
        result: Scalar,
        arguments: &Arguments,
    ) -> Outcome<(Vec<Expr>, Type)> {
        let values = self.each(arguments, |checker, &(place, syntax)| {
            let value = checker.expression(syntax, Some(&Type::Scalar(scalars[place])))?;
            let wanted = Type::with_components(scalars[place], value.ty.components());
            let count_in_bits = name == "rotl" && value.ty.component() == Some(Bits);
            if value.ty == wanted || count_in_bits { Ok(value) } else { Err(mismatch(syntax, &value.ty, &wanted)) }
        })?;
        let ty = Type::with_components(result, broadcast(name, &values)?);
        Ok((values, ty))
    }

    /// The `fnv1a` hash of a string. Two texts with one hash would silently be one stream of draws.
    pub(super) fn hash_of(&mut self, syntax: &tree::Expr) -> Outcome<u32> {
        let text = string(syntax)?;
        let hash = text.bytes().fold(0x811c_9dc5, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        let (other, other_span) = self.hashes.entry(hash).or_insert_with(|| (text.to_owned(), syntax.span));
        if other != text {
            return Err(error(
                syntax.span,
                format!("\"{text}\" and \"{other}\" have the same `fnv1a` hash, {hash:#010x}"),
            )
            .label(*other_span, "this is the other")
            .hint("as keys they would give the same draws; change one of them"));
        }
        Ok(hash)
    }
}

/// Each argument's checked value, with its parameter's position.
fn placed(arguments: &Arguments, values: Vec<Expr>) -> Vec<(usize, Expr)> {
    arguments.iter().map(|(place, _)| *place).zip(values).collect()
}

/// The length of the vectors among some values, or 1 if all are scalars.
pub(super) fn broadcast<'a>(name: &str, values: impl IntoIterator<Item = &'a Expr>) -> Outcome<usize> {
    let mut vectors = values.into_iter().filter(|value| value.ty.components() > 1);
    let Some(first) = vectors.next() else { return Ok(1) };
    match vectors.find(|other| other.ty.components() != first.ty.components()) {
        Some(other) => Err(error(other.span, format!("`{name}` cannot combine `{}` with `{}`", first.ty, other.ty))),
        None => Ok(first.ty.components()),
    }
}
