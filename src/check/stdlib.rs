//! Calls of the standard library, whose functions are checked the first time that a program uses them.
//!
//! The library has a checker of its own, so that its names and a program's never meet. That checker declares the
//! library twice: `real` is `float` in one scope and `double` in the other.

use super::checker::{Checker, Outcome};
use super::construct::convert;
use super::library::broadcast;
use super::program::{Argument, Call, Callee, Expr, ExprKind};
use super::state::Form;
use super::types::{Scalar, Type};
use crate::source::{Diagnostic, Sources, Span};
use crate::syntax::parse_file;
use crate::syntax::tree::Declaration;
use std::sync::LazyLock;

/// Each scope of the library's checker: the prefix by which the other reaches it, and what `real` is in it.
pub(super) const SCOPES: [(&str, Scalar); 2] = [("narrow", Scalar::Float), ("wide", Scalar::Double)];

static DECLARATIONS: LazyLock<Result<Vec<Declaration>, Vec<Diagnostic>>> = LazyLock::new(|| {
    let files = Sources::stdlib().map(|source| parse_file(&Sources::default(), source));
    Ok(files.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
});

impl Checker {
    /// A call of the library's function `name`, with `real` standing for the type `real`, or for `float` if that is
    /// not `double`. Each argument comes with its parameter's position, and must suit it but for two things. A `half`
    /// may stand for a `float`. Vectors may stand for scalars, and the function is then applied to each component.
    pub(super) fn stdlib_call(
        &mut self,
        name: &str,
        real: Scalar,
        values: Vec<(usize, Expr)>,
        span: Span,
    ) -> Outcome<Expr> {
        let (signature, function) = self.in_stdlib(|library| {
            let (id, _) = library.scopes[usize::from(real == Scalar::Double)].functions[name];
            Ok((library.signature(id, span)?, library.function(id, span)?.function.clone()))
        })?;
        let arguments = self.each(values, |checker, (place, value)| {
            let (parameter, span) = (&signature.parameters[place], value.span);
            let widens = value.ty.component() == Some(Scalar::Half) && parameter.ty.component() == Some(Scalar::Float);
            let value = if widens { convert(value, Scalar::Float, span)? } else { value };
            let whole = parameter.form != Form::Record;
            if whole {
                checker.check_handed_over(&value)?;
            }
            Ok(Argument { parameter: place, whole, value })
        })?;
        let by_row = || arguments.iter().filter(|argument| !argument.whole);
        let rows = self.common_rows(by_row().map(|argument| &argument.value))?;
        let for_scalars = by_row().filter(|argument| signature.parameters[argument.parameter].ty.components() == 1);
        let components = broadcast(name, for_scalars.map(|argument| &argument.value))?;
        let ty = match signature.result.clone().expect("the library has no procedures") {
            Type::Scalar(scalar) => Type::with_components(scalar, components),
            ty => ty,
        };
        let rounds = real == Scalar::Half && ty.component() == Some(Scalar::Float);
        let call = Call { callee: Callee::Stdlib { function, components }, arguments };
        let call = Expr::new(ExprKind::Call(call), ty, rows, span);
        if rounds { convert(call, Scalar::Half, span) } else { Ok(call) }
    }

    /// Runs `check` on the library's checker, and reports its errors as this one's.
    fn in_stdlib<T>(&mut self, check: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.is_stdlib {
            return check(self);
        }
        let declarations = DECLARATIONS.as_ref().map_err(|errors| errors[0].clone())?;
        let library = self.stdlib.get_or_insert_with(|| Box::new(Self::of_stdlib(declarations)));
        let outcome = check(library);
        library.finish(outcome).map_err(|errors| self.record_all(errors))
    }

    fn of_stdlib(declarations: &[Declaration]) -> Self {
        let mut library = Self::default();
        library.is_stdlib = true;
        library.scopes.resize_with(SCOPES.len(), Default::default);
        for scope in 0..SCOPES.len() {
            let _ = library.each(declarations, |library, declaration| library.add_declaration(scope, declaration));
            let prefixes = SCOPES.iter().enumerate().map(|(id, (name, _))| ((*name).to_owned(), (id, Span::default())));
            library.scopes[scope].prefixes.extend(prefixes);
        }
        library
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_library_checks() {
        let mut checker = Checker::default();
        let outcome = checker.in_stdlib(|library| {
            library.each(0..library.functions.len(), |library, id| library.function(id, Span::default()))
        });
        if let Err(errors) = checker.finish(outcome) {
            panic!("{}", errors.iter().map(|error| Sources::default().render(error, false)).collect::<String>());
        }
    }
}
