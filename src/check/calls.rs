//! Checks the program's own functions and procedures, once each, and every call of one.

use super::advice::{self, counted};
use super::checker::{Checker, Failure, Outcome, REPORTED, error};
use super::draws::DrawCounts;
use super::flow::Effects;
use super::library;
use super::names::Role;
use super::program::{Argument, Call, Callee, Expr, ExprKind, Function, FunctionId, Rows};
use super::random::DISTRIBUTIONS;
use super::state::Form;
use super::statement::PROCEDURES;
use super::tree_size::as_default;
use super::types::Type;
use crate::source::Span;
use crate::syntax::limits;
use crate::syntax::tree::{self, Item, Path, TypeKind};
use std::sync::Arc;

pub(super) struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// `None` for a procedure.
    pub result: Option<Type>,
}

pub(super) struct Parameter {
    pub name: String,
    pub ty: Type,
    /// `Record` for one value.
    pub form: Form,
    pub default: Option<Expr>,
}

/// A function, with what its callers must check.
pub(super) struct CheckedFunction {
    pub function: Arc<Function>,
    shared: Vec<(Rows, Rows, Span)>,
    effects: Effects,
    call_depth: usize,
    draws: DrawCounts,
    pub uses_seed: bool,
}

impl Checker {
    pub(super) fn signature(&mut self, id: FunctionId, used: Span) -> Outcome<Arc<Signature>> {
        self.demand(
            |checker| &mut checker.signatures,
            id,
            (used, "is needed by its own parameters"),
            |checker, syntax| {
                let parameters = checker.each(&syntax.parameters, Self::parameter);
                let result = syntax.result.as_ref().map(|ty| match checker.collection(ty)? {
                    Some(_) => Err(error(ty.span, "a function returns one value, never a column").hint(ROW_BY_ROW)),
                    None => checker.resolve_type(ty),
                });
                Ok(Arc::new(Signature {
                    name: syntax.name.text.clone(),
                    result: result.transpose()?,
                    parameters: parameters?,
                }))
            },
        )
    }

    fn parameter(&mut self, syntax: &tree::Field) -> Outcome<Parameter> {
        let (ty, form) = match self.collection(&syntax.ty)? {
            Some(collection) => (collection.row, collection.dimensions.map_or(Form::Table, Form::Lattice)),
            None => (syntax.ty.as_ref(), Form::Record),
        };
        let ty = self.resolve_type(ty)?;
        let default =
            syntax.default.as_ref().map(|default| self.typed(default, &ty).and_then(as_default)).transpose()?;
        Ok(Parameter { name: syntax.name.text.clone(), ty, form, default })
    }

    pub(super) fn function(&mut self, id: FunctionId, used: Span) -> Outcome<Arc<CheckedFunction>> {
        let cycle = (used, "calls itself, and recursion is not allowed");
        self.demand(
            |checker| &mut checker.functions,
            id,
            cycle,
            |checker, syntax| {
                let signature = checker.signature(id, syntax.name.span)?;
                checker.body.signature = Some(signature.clone());
                checker.each(
                    syntax.parameters.iter().zip(&signature.parameters).enumerate(),
                    |checker, (id, (field, parameter))| {
                        let rows = (parameter.form != Form::Record).then_some(Rows::Parameter(id));
                        checker.body.locals.define(&field.name, Role::Parameter, Some((parameter.ty.clone(), rows)))
                    },
                )?;
                let statements = checker.block(&syntax.body)?;
                if let (Some(result), true) = (&signature.result, checker.body.flow.is_reachable()) {
                    return Err(error(
                        syntax.name.span,
                        format!("`{}` can reach its end without returning a value", signature.name),
                    )
                    .label(syntax.end, "it ends here")
                    .hint(format!("return a `{result}` on every path")));
                }
                let body = std::mem::take(&mut checker.body);
                let (name, result) = (signature.name.clone(), signature.result.clone());
                let function = Arc::new(Function { name, result, locals: body.locals.all.len(), body: statements });
                Ok(Arc::new(CheckedFunction {
                    function,
                    shared: body.shared,
                    effects: body.flow.effects,
                    call_depth: body.call_depth,
                    draws: body.draws.number(signature.result.is_none()),
                    uses_seed: body.uses_seed,
                }))
            },
        )
    }

    /// `void init()` or `void main()`, if the program has it.
    pub(super) fn entry_point(&mut self, name: &str) -> Outcome<Option<FunctionId>> {
        let Some(&(id, span)) = self.scopes[0].functions.get(name) else { return Ok(None) };
        let signature = self.signature(id, span)?;
        if signature.result.is_some() || !signature.parameters.is_empty() {
            return Err(error(span, format!("`{name}` must be declared as `void {name}()`")));
        }
        Ok(Some(id))
    }

    /// `callee(items)` in an expression. The program's own functions hide the library's.
    pub(super) fn call(&mut self, callee: &tree::Type, items: &[Item], span: Span) -> Outcome<Expr> {
        let TypeKind::Named(path) = &callee.kind else {
            return self.resolve_type(callee).and_then(|ty| self.construct(&ty, items, span));
        };
        if let Some(id) = self.find(path, |scope| &scope.functions) {
            let result = self.signature(id, path.span())?.result.clone().ok_or_else(|| gives_no_value(path))?;
            let (call, rows) = self.call_of(id, items, span)?;
            return Ok(Expr::new(ExprKind::Call(call), result, rows, span));
        }
        if library::yields_to_types(&path.text())
            && let Some(ty) = self.find_type(path)
        {
            return self.construct(&ty?, items, span);
        }
        // Types have their own name space, so one named `cell` or `row` leaves the library's function in reach.
        self.library_call(&path.text(), items, span).unwrap_or_else(|| {
            let ty = self.find_type(path).unwrap_or_else(|| Err(self.unknown_function(path)))?;
            self.construct(&ty, items, span)
        })
    }

    fn unknown_function(&mut self, path: &Path) -> Failure {
        let (text, last) = (path.text(), &path.last().text);
        if path.0.len() == 1 && PROCEDURES.contains(&last.as_str()) {
            return gives_no_value(path);
        }
        let hint = match self.find_value(path) {
            _ if path.0.len() == 2 && path.0[0].text == "random" => {
                let distributions = DISTRIBUTIONS.iter().map(|name| name.trim_start_matches("random."));
                let slips = distributions.clone().filter(|other| advice::is_slip(last, other));
                advice::translated(last, advice::DRAWS)
                    .or_else(|| advice::did_you_mean(last, slips))
                    .or_else(|| Some(format!("the distributions are {}", advice::listed(distributions))))
            }
            Ok((_, [])) => {
                return error(path.span(), format!("`{text}` is a value, not a function"))
                    .hint("leave out the parentheses, or index it with `[...]`");
            }
            Ok(_) if last == "size" => advice::translated(last, advice::FIELDS),
            Ok(_) if advice::translated(last, advice::FUNCTIONS).is_some() => None,
            Ok(_) if !self.scope().prefixes.contains_key(&path.0[0].text) => {
                Some(format!("there are no methods; write `{last}({})`", text.rsplit_once('.').unwrap_or_default().0))
            }
            _ => None,
        };
        let mut known = self.spellings(|scope| &scope.functions);
        let built_in = library::names().chain(PROCEDURES).map(str::to_owned).chain(self.type_spellings());
        // Where `random` and `lusine.error` share a name, the second is offered only to those who ask for it.
        let asks_for_words = path.0.iter().any(|name| advice::is_slip(&name.text, "error"));
        let is_offered = |other: &str| {
            let name = other.strip_prefix("lusine.error.");
            asks_for_words || !name.is_some_and(|name| library::has(&format!("random.{name}")))
        };
        known.extend(built_in.filter(|other| advice::is_slip(last, other) && is_offered(other)));
        let hint = hint
            .or_else(|| advice::translated(&text, advice::TYPES))
            .or_else(|| (text == "vector").then(|| "give its type and length: `vector<float, 3>(...)`".to_owned()))
            .or_else(|| advice::translated(last, advice::FUNCTIONS))
            .or_else(|| advice::did_you_mean(&text, known));
        error(path.span(), format!("unknown function `{text}`")).maybe_hint(hint)
    }

    /// A call of one of the program's functions or procedures, and the table for each of whose rows it is made.
    pub(super) fn call_of(&mut self, id: FunctionId, items: &[Item], span: Span) -> Outcome<(Call, Option<Rows>)> {
        let signature = self.signature(id, span)?;
        let parameters = &signature.parameters;
        let names: Vec<&str> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let written = bind(&signature.name, &names, |place| parameters[place].default.is_some(), items, span)?;
        let mut defaults: Vec<_> = parameters.iter().map(|parameter| parameter.default.clone()).collect();
        let mut values = self.each(written, |checker, (place, syntax)| {
            defaults[place] = None;
            Ok((place, checker.typed(syntax, &parameters[place].ty)?))
        })?;
        values.extend(defaults.into_iter().enumerate().filter_map(|(place, default)| Some((place, default?))));
        let arguments = self.each(values, |checker, (place, value)| checker.argument(&signature, place, value))?;
        let rows =
            self.common_rows(arguments.iter().filter(|argument| !argument.whole).map(|argument| &argument.value))?;
        let (mut callee, mut draws) = (Callee::Own(id), None);
        match self.function(id, span) {
            Ok(checked) => {
                self.meet_requirements(&checked, &arguments, span)?;
                self.body.uses_seed |= checked.uses_seed;
                if !checked.draws.is_empty() {
                    draws = Some(self.add_draws(checked.draws.clone(), signature.result.is_none(), span)?);
                }
                if self.is_stdlib {
                    callee = Callee::Stdlib { function: checked.function.clone(), components: 1 };
                }
            }
            // The call still has its type, so the caller can be checked.
            Err(failure) => drop(self.record(failure)),
        }
        Ok((Call { callee, draws, arguments }, rows))
    }

    fn argument(&self, signature: &Signature, place: usize, value: Expr) -> Outcome<Argument> {
        let Parameter { name, ty, form, .. } = &signature.parameters[place];
        let unsuited = |wanted: String| {
            error(
                value.span,
                format!("`{name}` of `{}` takes {wanted}, but this is {}", signature.name, self.described(&value)),
            )
        };
        match (*form, value.rows) {
            (Form::Record, Some(_)) if signature.result.is_none() => {
                return Err(unsuited("a single value".to_owned())
                    .hint(format!("a procedure runs once, not once a row; declare the parameter as `table<{ty}>`")));
            }
            (Form::Record, _) => {}
            (Form::Table, None) => return Err(unsuited("a whole column".to_owned())),
            (Form::Lattice(wanted), rows) if rows.and_then(|rows| self.dimensions(rows)) != Some(wanted) => {
                return Err(unsuited(format!("a column of a {wanted}-D lattice")));
            }
            _ => self.check_handed_over(&value)?,
        }
        Ok(Argument { parameter: place, whole: *form != Form::Record, value })
    }

    /// Checks what a function's body could not know about the tables of its arguments.
    fn meet_requirements(&mut self, callee: &CheckedFunction, arguments: &[Argument], span: Span) -> Outcome<()> {
        let name = &callee.function.name;
        let actual = |rows| match rows {
            Rows::Table(_) => Ok(rows),
            Rows::Parameter(id) => arguments
                .iter()
                .find(|argument| argument.parameter == id)
                .and_then(|argument| argument.value.rows)
                .ok_or(REPORTED),
        };
        for &(first, second, combined) in &callee.shared {
            self.share(actual(first)?, actual(second)?, span).map_err(|[first, second]| {
                error(
                    span,
                    format!("this call makes `{name}` combine a column of `{first}` with a column of `{second}`"),
                )
                .label(combined, "they are combined here")
                .hint("the `table<>` arguments that a function combines must be columns of one table")
            })?;
        }
        self.take_effects(&callee.effects, actual, span)?;
        if callee.call_depth >= limits::NESTING {
            return Err(error(span, format!("calls are nested more than {} deep", limits::NESTING)));
        }
        self.body.call_depth = self.body.call_depth.max(callee.call_depth + 1);
        Ok(())
    }
}

pub(super) const ROW_BY_ROW: &str = "write the function for one row; given a column, it is applied to every row";

fn gives_no_value(path: &Path) -> Failure {
    error(path.span(), format!("`{}` is a procedure, so it gives no value", path.text()))
        .hint("call it as a statement of its own")
}

/// Each argument as written, with its parameter's position. One with no name fills the first not yet filled.
pub(super) fn bind<'a>(
    function: &str,
    parameters: &[&str],
    optional: impl Fn(usize) -> bool,
    items: &'a [Item],
    span: Span,
) -> Outcome<Vec<(usize, &'a tree::Expr)>> {
    let form = || format!("it is called as `{function}({})`", parameters.join(", "));
    let mut filled: Vec<Option<Span>> = vec![None; parameters.len()];
    let mut unfilled = 0..parameters.len();
    let mut arguments = Vec::with_capacity(items.len());
    for item in items {
        let place = match &item.name {
            Some(name) => parameters.iter().position(|other| *other == name.text).ok_or_else(|| {
                error(name.span, format!("`{function}` has no parameter `{}`", name.text)).hint(advice::for_choice(
                    &name.text,
                    "parameters",
                    parameters.iter().copied(),
                ))
            })?,
            None => unfilled.find(|place| filled[*place].is_none()).ok_or_else(|| {
                let most = counted(parameters.len(), "argument");
                error(item.value.span, format!("`{function}` takes {most}, but has {}", items.len())).hint(form())
            })?,
        };
        if let Some(earlier) = filled[place].replace(item.value.span) {
            return Err(given_twice(parameters[place], item, earlier));
        }
        arguments.push((place, &item.value));
    }
    let missing = (0..parameters.len()).filter(|place| filled[*place].is_none() && !optional(*place));
    match advice::listed(missing.map(|place| parameters[place])) {
        missing if missing.is_empty() => Ok(arguments),
        missing => Err(error(span, format!("this call of `{function}` is missing {missing}")).hint(form())),
    }
}

/// The value given for each of `names`, which are the options or the fields of `owner`. Each must be named.
pub(super) fn by_name<'a, const N: usize>(
    items: &'a [Item],
    names: [&str; N],
    owner: &str,
    noun: &str,
) -> Outcome<[Option<&'a tree::Expr>; N]> {
    let choices = |name| advice::for_choice(name, &format!("{noun}s"), names.into_iter());
    let mut values = [None; N];
    for item in items {
        let name = item.name.as_ref().ok_or_else(|| {
            error(item.value.span, format!("each {noun} of {owner} needs its name, as in `{} = ...`", names[0]))
                .hint(choices(""))
        })?;
        let place = names.iter().position(|other| *other == name.text);
        let place = place.ok_or_else(|| {
            error(name.span, format!("{owner} has no {noun} `{}`", name.text)).hint(choices(&name.text))
        })?;
        if let Some(earlier) = values[place].replace(&item.value) {
            return Err(given_twice(&name.text, item, earlier.span));
        }
    }
    Ok(values)
}

pub(super) fn given_twice(name: &str, item: &Item, earlier: Span) -> Failure {
    let span = item.name.as_ref().map_or(item.value.span, |name| name.span);
    error(span, format!("`{name}` is given twice")).label(earlier, "first given here")
}
