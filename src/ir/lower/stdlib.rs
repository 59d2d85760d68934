//! Calls of the standard library, which look from outside like any other built-in function.

use super::Lowerer;
use super::scope::Binding;
use crate::check::program::{Argument, Call, Expr, ExprKind, Function, LocalId};
use crate::ir::Values;
use crate::ops::Op;
use crate::source::Span;

impl Lowerer<'_> {
    /// Inlines the library's `function`, once for each of the call's `components`.
    pub(super) fn stdlib_call(&mut self, function: &Function, components: usize, call: &Call, expr: &Expr) -> Values {
        let arguments = self.arguments(call, false);
        let component = |index: usize| {
            let part = |(Argument { value, .. }, (parameter, binding)): (&Argument, &(LocalId, Binding))| match binding
            {
                Binding::Single(words) if components > 1 && value.ty.components() > 1 => {
                    let size = words.len() / components;
                    (*parameter, Binding::Single(words[index * size..][..size].into()))
                }
                Binding::Single(words) if matches!(*value.kind, ExprKind::Stream(_)) => {
                    let mut words = words.clone();
                    words[0] = self.builder.with(Op::Add, words[0], index as u32);
                    (*parameter, Binding::Single(words))
                }
                _ => (*parameter, binding.clone()),
            };
            let arguments: Vec<_> = call.arguments.iter().zip(&arguments).map(part).collect();
            let result = self.in_stdlib(expr.span, |lowerer| lowerer.inline_body(function, None, arguments.clone()));
            let result = result.unwrap_or_else(|| self.zeros(expr.ty.words() / components));
            if let Some(scalar) = expr.ty.component() {
                let of_result_type = call.arguments.iter().zip(&arguments).filter_map(|pair| match pair {
                    (written, (_, Binding::Single(words))) if written.value.ty.component() == Some(scalar) => {
                        Some(words.chunks(scalar.words()))
                    }
                    _ => None,
                });
                self.trap_call(scalar, &Vec::from_iter(of_result_type.flatten()), scalar, &result, expr.span);
            }
            result
        };
        (0..components).flat_map(component).collect()
    }

    /// Lowers the library's code for the program's call at `span`. No tool sees into it, and it faults at that call.
    pub(super) fn in_stdlib<R>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> R) -> R {
        if self.stdlib_caller.is_some() {
            return lower(self);
        }
        self.stdlib_caller = Some(span);
        let tools = std::mem::take(&mut self.settings.tools);
        let result = lower(self);
        (self.stdlib_caller, self.settings.tools) = (None, tools);
        result
    }

    /// The place to blame for something at `span`.
    pub(super) fn blamed(&self, span: Span) -> Span {
        self.stdlib_caller.unwrap_or(span)
    }
}
