//! Calls of the standard library, whose functions are checked the first time that a program uses them.
//!
//! The library has a checker of its own, so that its names and a program's never meet. That checker declares the
//! library anew for each type that it is called with.

use super::calls::Signature;
use super::checker::{Checker, Outcome};
use super::construct::convert;
use super::library::broadcast;
use super::names::Scope;
use super::program::{Argument, Call, Callee, Expr, ExprKind};
use super::state::Form;
use super::types::{Scalar, Type};
use crate::source::{Diagnostic, Sources, Span};
use crate::syntax::parse_file;
use crate::syntax::tree::{Declaration, Path};
use std::sync::{Arc, LazyLock};

/// What the library's code is checked for. Each has a scope of its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Instance {
    /// The type of the call's numbers, which the code calls `given`.
    pub given: Scalar,
    /// The length of the call's array, which the code calls `N`.
    pub length: usize,
}

impl From<Scalar> for Instance {
    fn from(given: Scalar) -> Self {
        Self { given, length: 1 }
    }
}

impl Instance {
    /// The type that `given` or `real` stands for.
    pub fn type_named(self, path: &Path) -> Option<Scalar> {
        let real = if self.given == Scalar::Double { Scalar::Double } else { Scalar::Float };
        [("given", self.given), ("real", real)].into_iter().find(|(name, _)| path.is(&[name])).map(|(_, ty)| ty)
    }
}

/// The first scopes, with the prefixes by which any scope reaches them.
const PREFIXES: [(&str, Scalar); 2] = [("narrow", Scalar::Float), ("wide", Scalar::Double)];

static DECLARATIONS: LazyLock<Result<Vec<Declaration>, Vec<Diagnostic>>> = LazyLock::new(|| {
    let files = Sources::stdlib().map(|source| parse_file(&Sources::default(), source));
    Ok(files.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
});

impl Checker {
    /// A call of the library's function `name`, with defaults for the arguments left out.
    /// Each argument comes with its parameter's position, and must suit it but for two things. A `half`
    /// may stand for a `float`. Vectors may stand for scalars, and the function is then applied to each component.
    pub(super) fn stdlib_call(
        &mut self,
        name: &str,
        instance: impl Into<Instance>,
        mut values: Vec<(usize, Expr)>,
        span: Span,
    ) -> Outcome<Expr> {
        let instance = instance.into();
        let (signature, function) = self.in_stdlib(instance, |library, scope| {
            let (id, _) = library.scopes[scope].functions[name];
            Ok((library.signature(id, span)?, library.function(id, span)?.function.clone()))
        })?;
        for (place, parameter) in signature.parameters.iter().enumerate() {
            if let Some(default) = parameter.default.as_ref().filter(|_| values.iter().all(|value| value.0 != place)) {
                values.push((place, Expr { span, ..default.clone() }));
            }
        }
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
        let rounds = instance.given == Scalar::Half && ty.component() == Some(Scalar::Float);
        let call = Call { callee: Callee::Stdlib { function, components }, draws: None, arguments };
        let call = Expr::new(ExprKind::Call(call), ty, rows, span);
        if rounds { convert(call, Scalar::Half, span) } else { Ok(call) }
    }

    /// The parameters of the library's function `name`.
    pub(super) fn stdlib_signature(&mut self, name: &str, instance: Instance, span: Span) -> Outcome<Arc<Signature>> {
        self.in_stdlib(instance, |library, scope| library.signature(library.scopes[scope].functions[name].0, span))
    }

    /// Runs `check` on the library's checker and its scope for `instance`, and reports its errors as this one's.
    fn in_stdlib<T>(&mut self, instance: Instance, check: impl FnOnce(&mut Self, usize) -> Outcome<T>) -> Outcome<T> {
        let declarations = DECLARATIONS.as_ref().map_err(|errors| errors[0].clone())?;
        if self.is_stdlib {
            let scope = self.scope_for(instance, declarations);
            return check(self, scope);
        }
        let library = self.stdlib.get_or_insert_with(|| {
            let mut library = Box::<Self>::default();
            library.is_stdlib = true;
            for (_, real) in PREFIXES {
                library.scope_for(real.into(), declarations);
            }
            library
        });
        let outcome = library.in_stdlib(instance, check);
        library.finish(outcome).map_err(|errors| self.record_all(errors))
    }

    fn scope_for(&mut self, instance: Instance, declarations: &[Declaration]) -> usize {
        self.scopes.iter().position(|scope| scope.instance == Some(instance)).unwrap_or_else(|| {
            let prefixes =
                PREFIXES.iter().enumerate().map(|(id, (name, _))| ((*name).to_owned(), (id, Span::default())));
            let scope = self.scopes.len();
            self.scopes.push(Scope { prefixes: prefixes.collect(), instance: Some(instance), ..Scope::default() });
            let _ = self.each(declarations, |library, declaration| library.add_declaration(scope, declaration));
            scope
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_library_checks() {
        let mut checker = Checker::default();
        let outcome = checker.in_stdlib(Scalar::Float.into(), |library, _| {
            library.each(0..library.functions.len(), |library, id| library.function(id, Span::default()))
        });
        if let Err(errors) = checker.finish(outcome) {
            panic!("{}", errors.iter().map(|error| Sources::default().render(error, false)).collect::<String>());
        }
    }
}
