//! Checks calls of `random`, and `shuffle`. The samplers, with their parameters, are in `src/stdlib/`.

use super::calls::bind;
use super::checker::{Checker, Outcome, error};
use super::construct::convert;
use super::expression::{mismatch, string};
use super::program::{Callee, Expr, ExprKind, Stream};
use super::state::Form;
use super::stdlib::Instance;
use super::types::{Scalar, Type};
use crate::source::Span;
use crate::syntax::tree::{self, Item};
use std::sync::Arc;

/// After its prefix, each is the name of a function of the standard library whose first parameter is a stream.
pub(super) const DISTRIBUTIONS: [&str; 17] = [
    "random.uniform",
    "random.normal",
    "random.lognormal",
    "random.exponential",
    "random.gamma",
    "random.weibull",
    "random.beta",
    "random.student_t",
    "random.chance",
    "random.below",
    "random.poisson",
    "random.binomial",
    "random.geometric",
    "random.negative_binomial",
    "random.categorical",
    "random.multinomial",
    "random.pick",
];

impl Checker {
    /// A call of one of the [`DISTRIBUTIONS`].
    pub(super) fn draw(&mut self, name: &str, items: &[Item], span: Span) -> Outcome<Expr> {
        let sampler = name.trim_start_matches("random.");
        let signature = self.stdlib_signature(sampler, Scalar::Float.into(), span)?;
        let parameters = &signature.parameters;
        let own = parameters[1..].iter().map(|parameter| parameter.name.as_str());
        let names: Vec<_> = ["name"].into_iter().chain(own).chain(["who"]).collect();
        let is_named = |item: &Item| item.name.is_some() || string(&item.value).is_ok();
        if !items.first().is_some_and(is_named) {
            return Err(error(span, format!("`{name}` needs the name of its stream first"))
                .hint(format!("say what the draw is for, in double quotes: `{name}(\"jostle\", ...)`")));
        }
        let spread = if sampler == "exponential" { "mean" } else { "scale" };
        if let Some(rate) = items.iter().flat_map(|item| &item.name).find(|name| name.text == "rate")
            && names.contains(&spread)
        {
            return Err(error(rate.span, format!("`{name}` has no parameter `rate`"))
                .hint(format!("for a rate, write `{spread} = 1.0 / rate`")));
        }
        let optional = |place: usize| parameters.get(place).is_none_or(|parameter| parameter.default.is_some());
        let written = bind(name, &names, optional, items, span)?;
        let given = |place| written.iter().find(|(other, _)| *other == place).map(|(_, syntax)| *syntax);
        let who = given(parameters.len());
        if let Some(who) = who.filter(|_| !items.iter().flat_map(|item| &item.name).any(|name| name.text == "who")) {
            return Err(error(who.span, format!("`{name}` has no parameter for this argument"))
                .hint(format!("it is called as `{name}({} = ...)`", names.join(", "))));
        }

        let (mut values, mut floating, mut instance) = (Vec::new(), Vec::new(), Instance::from(Scalar::Float));
        let mut is_vector = false;
        for &(place, syntax) in written.iter().filter(|(place, _)| (1..parameters.len()).contains(place)) {
            let value = match (&parameters[place].ty, parameters[place].form) {
                (Type::Array(..), _) => {
                    let weights = self.weights(syntax)?;
                    is_vector = matches!(weights.ty, Type::Vector(..));
                    instance = weights_instance(&weights)?;
                    let ty = Type::Array(Arc::new(Type::Scalar(instance.given)), instance.length);
                    weights.part(0..ty.words(), ty)
                }
                (_, Form::Table) => {
                    let weights = self.expression(syntax, None)?;
                    self.column_rows(&weights, name)?;
                    if let Some(condition) = self.limit_on(&weights) {
                        return Err(error(weights.span, format!("`where` cannot limit the rows of `{name}`"))
                            .label(condition.span, "it would choose among all rows, not just these")
                            .hint(format!(
                                "give the other rows a weight of 0: `{name}(\"name\", t.ok ? t.weight : 0)`"
                            )));
                    }
                    instance.given = number_type(&weights.ty, &weights)?;
                    weights
                }
                (&Type::INTEGER, _) if sampler == "multinomial" => self.typed(syntax, &Type::INTEGER)?,
                (&Type::INTEGER, _) => {
                    self.expression(syntax, Some(&Type::INTEGER)).and_then(of(Scalar::Integer, syntax))?
                }
                _ => {
                    floating.push((place, syntax));
                    continue;
                }
            };
            values.push((place, value));
        }
        if !floating.is_empty() {
            let checked =
                self.agreeing(&Vec::from_iter(floating.iter().map(|(_, syntax)| *syntax)), Some(&Type::FLOAT))?;
            let scalars = checked.iter().filter_map(|value| value.ty.component());
            instance.given = scalars.into_iter().find(|scalar| scalar.is_floating()).unwrap_or(Scalar::Float);
            for ((place, syntax), value) in floating.into_iter().zip(checked) {
                // A negative binomial's `n` is a count as often as not.
                let is_count = names[place] == "n" && value.ty.component() == Some(Scalar::Integer);
                let value = if is_count { convert(value, instance.given, syntax.span)? } else { value };
                values.push((place, of(instance.given, syntax)(value)?));
            }
        }
        values.push((0, self.stream(given(0).expect("the name is required"), who, span)?));
        values.sort_by_key(
            |(place, value)| if *place == 0 { who.map_or(0, |who| who.span.start) } else { value.span.start },
        );
        let call = self.stdlib_call(sampler, instance, values, span)?;
        Ok(match call.ty {
            Type::Array(_, length) if is_vector => call.part(0..length, Type::Vector(Scalar::Integer, length)),
            _ => call,
        })
    }

    /// The key by which `shuffle` sorts.
    pub(super) fn shuffle_key(&mut self, name: &tree::Expr, who: Option<&tree::Expr>, span: Span) -> Outcome<Expr> {
        let stream = self.stream(name, who, span)?;
        self.stdlib_call("shuffle_key", Scalar::Float, vec![(0, stream)], span)
    }

    fn stream(&mut self, name: &tree::Expr, who: Option<&tree::Expr>, span: Span) -> Outcome<Expr> {
        let name = self.hash_of(name)?;
        let who = who.map(|who| self.who(who)).transpose()?;
        let places = self.add_draws([(name, 1)].into(), false, span)?;
        self.body.uses_seed = true;
        let rows = who.as_ref().and_then(|who| who.rows);
        Ok(Expr::new(ExprKind::Stream(Stream { name, places, who }), Type::raw(Stream::WORDS), rows, span))
    }

    fn who(&mut self, syntax: &tree::Expr) -> Outcome<Expr> {
        let who = match &syntax.kind {
            tree::ExprKind::List(_) => self.expression(syntax, Some(&Type::Vector(Scalar::Integer, 2)))?,
            _ => self.expression(syntax, None)?,
        };
        if who.ty.component().is_some_and(Scalar::is_whole) && who.ty.components() <= 2 {
            return Ok(who);
        }
        Err(error(who.span, format!("`who` must be a whole number or a 2-vector of them, not `{}`", who.ty))
            .hint("give something that tells the rows apart and stays with them, such as an id"))
    }

    /// An array or a vector. A list in braces is an array of whatever type its entries have.
    fn weights(&mut self, syntax: &tree::Expr) -> Outcome<Expr> {
        match &syntax.kind {
            tree::ExprKind::List(items) if !items.is_empty() && items.iter().all(|item| item.name.is_none()) => {
                let values = self.agreeing(&Vec::from_iter(items.iter().map(|item| &item.value)), None)?;
                let element = values[0].ty.clone();
                if let Some((item, odd)) = items.iter().zip(&values).find(|(_, value)| value.ty != element) {
                    return Err(mismatch(&item.value, &odd.ty, &element));
                }
                self.in_sequence(Type::Array(Arc::new(element), values.len()), values, syntax.span)
            }
            _ => self.expression(syntax, None),
        }
    }
}

/// How to make a draw give the type `wanted`. Converting its result would repeat one number in every component, or
/// leave a `double` with a `float`'s digits.
pub(super) fn draw_advice(syntax: &tree::Expr, found: &Type, wanted: &Type) -> Option<String> {
    let tree::ExprKind::Call(callee, items) = &syntax.ungrouped().kind else { return None };
    let tree::TypeKind::Named(path) = &callee.kind else { return None };
    let (name, from, to) = (path.text(), found.component()?, wanted.component()?);
    let spreads = found.components() == 1 && wanted.components() > 1;
    let widens = found.components() == wanted.components() && from != to && to == Scalar::Double;
    let advice = match (spreads, widens) {
        (true, _) => "for a draw in each component, give it a vector parameter",
        (_, true) => "for a `double` draw, give it a `double` parameter",
        _ => return None,
    };
    let parameters = match name.strip_prefix("random.")? {
        "uniform" | "normal" | "lognormal" => format!("{wanted}(0.0)"),
        "exponential" | "gamma" | "weibull" | "student_t" => format!("{wanted}(1.0)"),
        "beta" => format!("{wanted}(1.0), 1.0"),
        "categorical" | "multinomial" | "pick" => return None,
        _ => return (from == to).then(|| advice.to_owned()),
    };
    let stream = items.first().and_then(|item| string(&item.value).ok()).unwrap_or("name");
    to.is_floating().then(|| format!("{advice}, as in `{name}({stream:?}, {parameters})`"))
}

/// Lets through a scalar or a vector of this type.
fn of(scalar: Scalar, syntax: &tree::Expr) -> impl Fn(Expr) -> Outcome<Expr> {
    move |value| match Type::with_components(scalar, value.ty.components()) {
        wanted if wanted == value.ty => Ok(value),
        wanted => Err(mismatch(syntax, &value.ty, &wanted)),
    }
}

fn weights_instance(weights: &Expr) -> Outcome<Instance> {
    match &weights.ty {
        Type::Array(element, length) => Ok(Instance { given: number_type(element, weights)?, length: *length }),
        &Type::Vector(scalar, length) => Ok(Instance { given: number_type(&Type::Scalar(scalar), weights)?, length }),
        ty => Err(error(weights.span, format!("the weights must be an array or a vector, not `{ty}`"))
            .hint("to choose a row by a column of weights, use `random.pick`")),
    }
}

/// The type of one of the `weights`, which must be a number.
fn number_type(ty: &Type, weights: &Expr) -> Outcome<Scalar> {
    match ty {
        Type::Scalar(scalar) if *scalar != Scalar::Bool => Ok(*scalar),
        _ => Err(error(weights.span, format!("a weight must be a number, not `{ty}`"))
            .maybe_hint((*ty == Type::BOOL).then_some("`integer(x)` turns a `bool` into 0 or 1"))),
    }
}

/// Refuses one word as both arguments of `lusine.error.normal` or `normals`. Literals are let be, as a test's inputs.
pub(super) fn check_two_words(name: &str, first: &Expr, second: &Expr) -> Outcome<()> {
    /// Defaults can make a tree too large to walk, and nobody writes out such a thing twice.
    const MOST_NODES: u32 = 1000;
    if matches!(*first.kind, ExprKind::Literal(_)) || first.size.nodes > MOST_NODES || !is_same(first, second) {
        return Ok(());
    }
    Err(error(second.span, format!("`{name}` is given the same word twice, so its result would not be normal"))
        .label(first.span, "this is the other")
        .hint("write `random.normal(\"name\")`, or pass two words of `lusine.error.draws`"))
}

/// Whether two expressions are written alike, and so have one value.
fn is_same(a: &Expr, b: &Expr) -> bool {
    use ExprKind::*;
    let parts = |parts: &[(usize, Expr)]| Vec::from_iter(parts.iter().map(|(place, _)| *place));
    let alike = match (&*a.kind, &*b.kind) {
        (Literal(a), Literal(b)) => a == b,
        (Constant(a), Constant(b)) | (Local(a), Local(b)) | (State(a), State(b)) => a == b,
        (Row(a), Row(b)) | (Cell(a), Cell(b)) => a == b,
        (Words(_, a), Words(_, b)) => a == b,
        (Unary(a, _), Unary(b, _)) => a == b,
        (Build(a), Build(b)) => parts(a) == parts(b),
        (Builtin(a, these), Builtin(b, those)) => a == b && parts(these) == parts(those),
        (Chain(_, a), Chain(_, b)) => a.iter().map(|link| link.operator).eq(b.iter().map(|link| link.operator)),
        (Call(a), Call(b)) => {
            let places =
                |call: &super::program::Call| Vec::from_iter(call.arguments.iter().map(|given| given.parameter));
            matches!((&a.callee, &b.callee), (Callee::Own(a), Callee::Own(b)) if a == b)
                && a.draws.is_none()
                && places(a) == places(b)
        }
        (Convert(_), Convert(_)) | (Element(..), Element(..)) | (Gather(..), Gather(..)) => true,
        (Choose(..), Choose(..)) | (Step, Step) | (Seed, Seed) => true,
        _ => false,
    };
    let [these, those] = [a, b].map(|expr| {
        let mut operands = Vec::new();
        expr.kind.operands(&mut |operand| operands.push(operand));
        operands
    });
    alike && a.ty == b.ty && these.into_iter().zip(those).all(|(a, b)| is_same(a, b))
}
