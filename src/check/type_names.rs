//! Works out the type that a piece of syntax names, and the default value of each type.

use super::advice;
use super::checker::{Checker, Failure, Outcome, error};
use super::names::declared_twice;
use super::program::{Expr, ExprKind};
use super::tree_size::as_default;
use super::types::{Scalar, Struct, Type};
use crate::source::Span;
use crate::syntax::tree::{self, Path, TypeKind};
use crate::syntax::{limits, too_deep};
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock};

/// The state of `lusine.random`'s xorwow generator.
pub(super) static XORWOW: LazyLock<Type> = LazyLock::new(|| {
    let fields = "xyzwvd".chars().map(|name| (name.to_string(), Type::BITS, false));
    Type::Struct(Arc::new(Struct::new("lusine.random.xorwow".to_owned(), fields)))
});

/// What the checker knows of each declared struct, by the address of its type, which the entry keeps alive.
pub(super) type Structs = FxHashMap<usize, Arc<CheckedStruct>>;

pub(super) struct CheckedStruct {
    declared: Arc<Struct>,
    /// The place of each field, by name.
    places: FxHashMap<String, usize>,
    /// The fields whose defaults are not zero, each with its place.
    pub defaults: Vec<(usize, Expr)>,
    /// A value that leaves every field out, unless that is all zeros.
    whole_default: Option<Expr>,
    measure: Measure,
}

/// A type's size, in which an empty struct counts as a word so that an array of them is bounded too, and its depth.
#[derive(Clone, Copy)]
struct Measure {
    words: usize,
    depth: usize,
}

/// `table<T>` or `lattice<T, D>`.
pub(super) struct Collection<'a> {
    pub row: &'a tree::Type,
    /// For a lattice.
    pub dimensions: Option<usize>,
}

impl Checker {
    pub(super) fn declared_type(&mut self, id: usize, used: Span) -> Outcome<Type> {
        let name = self.types[id].name.text.clone();
        self.demand(
            |checker| &mut checker.types,
            id,
            (used, "is defined in terms of itself"),
            |checker, syntax| checker.type_called(syntax, &name),
        )
    }

    pub(super) fn resolve_type(&mut self, syntax: &tree::Type) -> Outcome<Type> {
        self.type_called(syntax, "struct")
    }

    /// A struct with no name of its own is known in messages as `name`.
    pub(super) fn type_called(&mut self, syntax: &tree::Type, name: &str) -> Outcome<Type> {
        self.descend(syntax.span, |checker| {
            let ty = match &syntax.kind {
                TypeKind::Named(path) => {
                    return checker.find_type(path).unwrap_or_else(|| Err(checker.unknown_type(path)));
                }
                TypeKind::Generic(path, element, length) => checker.generic(path, element, length.as_deref())?,
                TypeKind::Struct(own, fields) => {
                    checker.structure(own.as_ref().map_or(name, |own| &own.text), fields)?
                }
            };
            match checker.measure(&ty) {
                Measure { depth, .. } if depth > limits::NESTING => Err(too_deep(syntax.span).into()),
                Measure { words, .. } if words > limits::VALUE_WORDS => Err(too_large(syntax.span)),
                _ => Ok(ty),
            }
        })
    }

    /// `None` if the path names no type.
    pub(super) fn find_type(&mut self, path: &Path) -> Option<Outcome<Type>> {
        if let Some(id) = self.find(path, |scope| &scope.types) {
            return Some(self.declared_type(id, path.span()));
        }
        if let Some(scalar) = self.scope().instance.and_then(|instance| instance.type_named(path)) {
            return Some(Ok(Type::Scalar(scalar)));
        }
        let scalar = Scalar::ALL.into_iter().find(|scalar| path.is(&[scalar.name()])).map(Type::Scalar);
        scalar.or_else(|| path.is(&["lusine", "random", "xorwow"]).then(|| XORWOW.clone())).map(Ok)
    }

    pub(super) fn type_spellings(&self) -> Vec<String> {
        let mut known = self.spellings(|scope| &scope.types);
        known.extend(Scalar::ALL.map(|scalar| scalar.name().to_owned()));
        known.push(XORWOW.to_string());
        known
    }

    fn unknown_type(&self, path: &Path) -> Failure {
        let text = path.text();
        if let Some(form) = generic_form(&text) {
            return error(path.span(), format!("`{text}` is written `{form}`"));
        }
        let mut known = self.type_spellings();
        known.extend(["vector", "array", "table", "lattice", "lusine.version", "lusine.widget"].map(str::to_owned));
        known.retain(|other| *other != text);
        error(path.span(), format!("unknown type `{text}`")).maybe_hint(advice::for_name(&text, advice::TYPES, known))
    }

    fn generic(&mut self, path: &Path, element: &tree::Type, length: Option<&tree::Expr>) -> Outcome<Type> {
        match (path.text().as_str(), length) {
            ("vector", Some(length)) => {
                let Type::Scalar(scalar) = self.resolve_type(element)? else {
                    return Err(
                        error(element.span, "a vector's components are scalars").hint("`array<T, N>` holds any type")
                    );
                };
                match self.length(length)? {
                    count @ 2..=4 => Ok(Type::Vector(scalar, count as usize)),
                    count => Err(error(length.span, format!("a vector has 2 to 4 components, not {count}"))
                        .hint("`array<T, N>` may have any length")),
                }
            }
            ("array", Some(length)) => match (self.resolve_type(element)?, self.length(length)?) {
                (element, count @ 1..) => Ok(Type::Array(Arc::new(element), count as usize)),
                (_, count) => Err(error(length.span, format!("an array has at least 1 element, not {count}"))),
            },
            ("table", None) | ("lattice", Some(_)) => {
                Err(error(path.span(), format!("a `{}` is not a value", path.text())).hint(
                    "only state and parameters have this type; use `array<T, N>` in a field, or `let` to name a column",
                ))
            }
            (text, _) if self.find_type(path).is_some() => {
                Err(error(path.span(), format!("`{text}` takes no `<...>`")))
            }
            _ => Err(self.unknown_type(path)),
        }
    }

    /// `None` for the type of one value.
    pub(super) fn collection<'a>(&mut self, syntax: &'a tree::Type) -> Outcome<Option<Collection<'a>>> {
        match &syntax.kind {
            TypeKind::Generic(path, row, None) if path.is(&["table"]) => Ok(Some(Collection { row, dimensions: None })),
            TypeKind::Generic(path, row, Some(axes)) if path.is(&["lattice"]) => match self.length(axes)? {
                count @ 1..=3 => Ok(Some(Collection { row, dimensions: Some(count as usize) })),
                count => Err(error(axes.span, format!("a lattice has 1 to 3 dimensions, not {count}"))),
            },
            _ => Ok(None),
        }
    }

    fn structure(&mut self, name: &str, fields: &[tree::Field]) -> Outcome<Type> {
        let mut places = FxHashMap::default();
        let typed = self.each(fields.iter().enumerate(), |checker, (place, field)| {
            if let Some(earlier) = places.insert(field.name.text.clone(), place) {
                return Err(declared_twice(&field.name, fields[earlier].name.span));
            }
            let ty = checker.type_called(&field.ty, &field.name.text)?;
            let default = match &field.default {
                // A mistake in a default spoils nothing else about the struct.
                Some(value) => checker.in_file(checker.body.file, |checker| {
                    let default = checker.single_typed(value, &ty, "a field's default").and_then(as_default);
                    checker.report(default).ok()
                }),
                None => checker.nonzero_default(&ty, field.name.span),
            };
            Ok(((field.name.text.clone(), ty, field.host), default.map(|default| (place, default))))
        })?;
        let (fields, defaults): (Vec<_>, Vec<_>) = typed.into_iter().unzip();
        let declared = Arc::new(Struct::new(name.to_owned(), fields));
        let ty = Type::Struct(declared.clone());
        let defaults: Vec<(usize, Expr)> = defaults.into_iter().flatten().collect();
        let whole_default = defaults.first().map(|(_, first)| {
            let parts = defaults.iter().map(|(place, value)| (declared.fields[*place].offset, value.clone()));
            Expr::new(ExprKind::Build(parts.collect()), ty.clone(), None, first.span)
        });
        let parts = declared.fields.iter().map(|field| self.measure(&field.ty));
        let (words, depth) = parts.fold((0, 0), |(words, depth), part| (words + part.words, part.depth.max(depth)));
        let measure = Measure { words: words.max(1), depth: depth + 1 };
        let checked = CheckedStruct { declared, places, defaults, whole_default, measure };
        self.structs.insert(Arc::as_ptr(&checked.declared) as usize, Arc::new(checked));
        Ok(ty)
    }

    /// `None` for the library's struct.
    pub(super) fn checked_struct(&self, declared: &Arc<Struct>) -> Option<&CheckedStruct> {
        self.structs.get(&(Arc::as_ptr(declared) as usize)).map(Arc::as_ref)
    }

    /// The place of a field among those of its struct.
    pub(super) fn field_place(&self, declared: &Arc<Struct>, name: &tree::Name) -> Outcome<usize> {
        let names = declared.fields.iter().map(|field| field.name.as_str());
        let place = match self.checked_struct(declared) {
            Some(checked) => checked.places.get(&name.text).copied(),
            None => names.clone().position(|other| other == name.text),
        };
        place.ok_or_else(|| {
            error(name.span, format!("`{}` has no field `{}`", declared.name, name.text))
                .hint(advice::for_choice(&name.text, "fields", names))
        })
    }

    fn measure(&self, ty: &Type) -> Measure {
        let flat = || Measure { words: ty.words(), depth: 0 };
        match ty {
            Type::Array(element, length) => {
                let Measure { words, depth } = self.measure(element);
                Measure { words: words.saturating_mul(*length), depth: depth + 1 }
            }
            Type::Struct(declared) => self.checked_struct(declared).map_or_else(flat, |checked| checked.measure),
            _ => flat(),
        }
    }

    /// The value of a type in which every field has its default, else zero.
    pub(super) fn default_value(&self, ty: &Type, span: Span) -> Expr {
        self.nonzero_default(ty, span).unwrap_or_else(|| Expr::new(ExprKind::Build(Vec::new()), ty.clone(), None, span))
    }

    fn nonzero_default(&self, ty: &Type, span: Span) -> Option<Expr> {
        match ty {
            Type::Scalar(_) | Type::Vector(..) => None,
            Type::Array(element, length) => {
                let default = self.nonzero_default(element, span)?;
                let parts = (0..*length).map(|index| (index * element.words(), default.clone()));
                Some(Expr::new(ExprKind::Build(parts.collect()), ty.clone(), None, span))
            }
            Type::Struct(declared) => Some(Expr { span, ..self.checked_struct(declared)?.whole_default.clone()? }),
        }
    }
}

fn generic_form(name: &str) -> Option<&'static str> {
    match name {
        "vector" => Some("vector<float, 3>"),
        "array" => Some("array<float, 8>"),
        "table" => Some("table<row_type>"),
        "lattice" => Some("lattice<cell_type, 2>"),
        _ => None,
    }
}

fn too_large(span: Span) -> Failure {
    error(span, format!("a value of this type would have more than the limit of {} words", limits::VALUE_WORDS))
        .hint("keep many values in a table")
}
