//! Builds declarations and types.

use super::tree::{Constant, Declaration, Field, Function, Name, Path, State, Type, TypeKind};
use super::{Builder, Pair, Parts, Rule};
use crate::source::Span;
use std::sync::Arc;

impl Builder<'_> {
    pub(super) fn declarations(&self, parts: Parts) -> Vec<Declaration> {
        let mut declarations = Vec::new();
        for pair in parts {
            match pair.as_rule() {
                Rule::declaration => self.declaration(Parts::of(pair).first(), &mut declarations),
                _ => self.broken(&pair, Rule::declaration),
            }
        }
        declarations
    }

    fn declaration(&self, pair: Pair, declarations: &mut Vec<Declaration>) {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        let mut parts = Parts::of(pair);
        let declaration = match rule {
            Rule::namespace => Declaration::Namespace(self.name(parts.first())),
            Rule::import => {
                let file = parts.first();
                Declaration::Import(self.string(&file), self.span(&file))
            }
            Rule::using => Declaration::Type(self.name(parts.first()), Arc::new(self.type_name(parts.first()))),
            Rule::constant => {
                let (name, ty) = self.binding(&mut parts);
                Declaration::Constant(Arc::new(Constant { name, ty, value: self.expression(parts.first()) }))
            }
            Rule::structure => {
                let name = self.name(parts.first());
                let kind = TypeKind::Struct(Some(name.clone()), self.fields(parts.first()));
                Declaration::Type(name, Arc::new(Type { kind, span }))
            }
            Rule::state => Declaration::State(Arc::new(self.state(parts, declarations))),
            _ => Declaration::Function(Arc::new(self.function(parts))),
        };
        declarations.push(declaration);
    }

    /// `name`, `name: type` or `type name`.
    pub(super) fn binding(&self, parts: &mut Parts) -> (Name, Option<Type>) {
        let before = parts.optional(Rule::type_name);
        let name = self.name(parts.first());
        (name, before.or_else(|| parts.optional(Rule::type_name)).map(|ty| self.type_name(ty)))
    }

    fn state(&self, mut parts: Parts, declarations: &mut Vec<Declaration>) -> State {
        let (mut host, mut output) = (false, None);
        let mut ty = loop {
            let pair = parts.first();
            match pair.as_rule() {
                Rule::host => host = true,
                Rule::output => output = Some(self.span(&pair)),
                _ => break self.type_name(pair),
            }
        };
        // `struct name { ... } record;` declares the type too.
        if let TypeKind::Struct(Some(name), _) = &ty.kind {
            let name = name.clone();
            let named = Type { kind: TypeKind::Named(Path(vec![name.clone()])), span: name.span };
            declarations.push(Declaration::Type(name, Arc::new(std::mem::replace(&mut ty, named))));
        }
        let name = self.name(parts.first());
        let options = parts.optional(Rule::arguments).map(|pair| self.items(pair)).unwrap_or_default();
        State { name, host, output, ty, options, value: parts.next().map(|value| self.expression(value)) }
    }

    fn function(&self, mut parts: Parts) -> Function {
        let result = Some(parts.first()).filter(|pair| pair.as_rule() != Rule::void).map(|ty| self.type_name(ty));
        let name = self.name(parts.first());
        let parameter = |pair| {
            let mut parts = Parts::of(pair);
            let ty = Arc::new(self.type_name(parts.first()));
            self.declarator(parts, ty, false)
        };
        let parameters = Parts::of(parts.first()).map(parameter).collect();
        let block = parts.first();
        let span = self.span(&block);
        Function { name, result, parameters, body: self.block(block), end: Span { start: span.end - 1, ..span } }
    }

    fn fields(&self, pair: Pair) -> Vec<Field> {
        let mut fields = Vec::new();
        for mut parts in Parts::of(pair).map(Parts::of) {
            let host = parts.optional(Rule::host).is_some();
            let ty = Arc::new(self.type_name(parts.first()));
            fields.extend(parts.map(|pair| self.declarator(Parts::of(pair), ty.clone(), host)));
        }
        fields
    }

    fn declarator(&self, mut parts: Parts, ty: Arc<Type>, host: bool) -> Field {
        Field { name: self.name(parts.first()), host, ty, default: parts.next().map(|value| self.expression(value)) }
    }

    pub(super) fn type_name(&self, pair: Pair) -> Type {
        let span = self.span(&pair);
        let kind = self.nested(&self.depth, span, || self.type_kind(Parts::of(pair)));
        match kind.unwrap_or(TypeKind::Struct(None, Vec::new())) {
            TypeKind::Named(path) => Type { span: path.span(), kind: TypeKind::Named(path) },
            kind => Type { kind, span },
        }
    }

    fn type_kind(&self, mut parts: Parts) -> TypeKind {
        let Some(path) = parts.optional(Rule::path).map(|path| self.path(path)) else {
            let name = parts.optional(Rule::name).map(|name| self.name(name));
            return TypeKind::Struct(name, self.fields(parts.first()));
        };
        let Some(element) = parts.next() else { return TypeKind::Named(path) };
        let element = Box::new(self.type_name(element));
        TypeKind::Generic(path, element, parts.next().map(|length| Box::new(self.expression(length))))
    }
}
