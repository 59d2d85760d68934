//! What each name means: the declarations of each file, and the locals of a function.

use super::advice;
use super::checker::{Checker, Entry, Failure, Outcome, REPORTED, error};
use super::files::File;
use super::program::{Item, LocalId, Rows};
use super::stdlib::Instance;
use super::types::Type;
use crate::source::Span;
use crate::syntax::tree::{self, Declaration, Name, Path, TypeKind};
use rustc_hash::FxHashMap;
use std::collections::hash_map;
use std::sync::Arc;

/// The names of one file. Types, functions and values do not clash with each other.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub types: Names<usize>,
    pub functions: Names<usize>,
    pub values: Names<Item>,
    /// The file that each prefix stands for: its own namespace, and its imports.
    pub prefixes: Names<usize>,
    /// What the standard library's code is being checked for, if this is one of its scopes.
    pub instance: Option<Instance>,
}

/// What each name stands for, and where it is declared.
pub(super) type Names<T> = FxHashMap<String, (T, Span)>;

fn add<T>(names: &mut Names<T>, name: &Name, meaning: T) -> Outcome<()> {
    match names.entry(name.text.clone()) {
        hash_map::Entry::Occupied(earlier) => Err(declared_twice(name, earlier.get().1)),
        hash_map::Entry::Vacant(place) => {
            place.insert((meaning, name.span));
            Ok(())
        }
    }
}

pub(super) fn declared_twice(name: &Name, earlier: Span) -> Failure {
    error(name.span, format!("`{}` is declared twice", name.text)).label(earlier, "first declared here")
}

impl Checker {
    /// Gives every declaration its number and its name, before any is checked.
    pub(super) fn declare(&mut self, files: &[File]) {
        self.scopes = vec![Scope::default(); files.len()];
        for (index, file) in files.iter().enumerate() {
            let _ = self.each(&file.declarations, |checker, declaration| checker.add_declaration(index, declaration));
        }
        for (index, file) in files.iter().enumerate() {
            let _ = self.each(&file.imports, |checker, import| {
                // An import goes by its namespace. Its file's name serves too, if that is free.
                let name = namespace(&files[import.file]).map_or(&import.stem, |name| &name.text);
                let prefixes = &mut checker.scopes[index].prefixes;
                match *prefixes.entry(name.clone()).or_insert((import.file, import.span)) {
                    (known, _) if known == import.file => Ok(()),
                    (_, earlier) => Err(error(import.span, format!("two files go by the name `{name}`"))
                        .label(earlier, "this is the other")
                        .hint("give one of them another name with `namespace name;`")),
                }
            });
            for import in &file.imports {
                self.scopes[index].prefixes.entry(import.stem.clone()).or_insert((import.file, import.span));
            }
        }
    }

    pub(super) fn add_declaration(&mut self, file: usize, declaration: &Declaration) -> Outcome<()> {
        let scope = &mut self.scopes[file];
        match declaration {
            Declaration::Namespace(name) => match scope.prefixes.values().next() {
                Some((_, earlier)) => {
                    Err(error(name.span, "a file has only one namespace").label(*earlier, "this one"))
                }
                None => add(&mut scope.prefixes, name, file),
            },
            Declaration::Import(..) => Ok(()),
            Declaration::Type(name, ty) => {
                self.types.push(Entry::new(file, name, ty));
                add(&mut scope.types, name, self.types.len() - 1)
            }
            Declaration::Constant(constant) => {
                self.constants.push(Entry::new(file, &constant.name, constant));
                add(&mut scope.values, &constant.name, Item::Constant(self.constants.len() - 1))
            }
            Declaration::Function(function) => {
                self.signatures.push(Entry::new(file, &function.name, function));
                self.functions.push(Entry::new(file, &function.name, function));
                add(&mut scope.functions, &function.name, self.functions.len() - 1)
            }
            Declaration::State(state) => self.add_state(file, state),
        }
    }

    fn add_state(&mut self, file: usize, state: &Arc<tree::State>) -> Outcome<()> {
        let is = |ty: &tree::Type, name| matches!(&ty.kind, TypeKind::Named(path) if path.is(&["lusine", name]));
        if is(&state.ty, "version") {
            self.versions.push((file, state.clone()));
            return Ok(());
        }
        if matches!(&state.ty.kind, TypeKind::Generic(path, row, None) if path.is(&["table"]) && is(row, "widget")) {
            if file == 0 {
                self.panels.push(state.clone());
            }
        } else {
            self.state_types.push(Entry::new(file, &state.name, state));
            self.tables.push(Entry::new(file, &state.name, state));
            add(&mut self.scopes[file].values, &state.name, Item::Table(self.tables.len() - 1))?;
        }
        if file != 0 {
            return Err(error(state.name.span, "an imported file cannot declare state")
                .hint("it may have types, constants and functions; declare this in the main file"));
        }
        Ok(())
    }

    pub(super) fn scope(&self) -> &Scope {
        &self.scopes[self.body.file]
    }

    /// The scope that the names before a path's last one lead to.
    fn scope_of(&self, path: &Path) -> Option<&Scope> {
        match &path.0[..] {
            [_] => Some(self.scope()),
            [prefix, _] => self.scope().prefixes.get(&prefix.text).map(|(file, _)| &self.scopes[*file]),
            _ => None,
        }
    }

    /// The program's own function or type that a path names.
    pub(super) fn find(&self, path: &Path, names: fn(&Scope) -> &Names<usize>) -> Option<usize> {
        names(self.scope_of(path)?).get(&path.last().text).map(|(id, _)| *id)
    }

    /// The value that a path starts with, and the names after it, which are its fields.
    pub(super) fn find_value<'a>(&mut self, path: &'a Path) -> Outcome<(Value, &'a [Name])> {
        let (first, rest) = path.0.split_first().expect("a path has a name");
        if let Some(local) = self.body.locals.find(&first.text) {
            return Ok((Value::Local(local), rest));
        }
        let item = self.scope().values.get(&first.text).map(|(item, _)| *item);
        let prefixed = self
            .scope()
            .prefixes
            .get(&first.text)
            .zip(rest.first())
            .and_then(|((file, _), name)| self.scopes[*file].values.get(&name.text).map(|(item, _)| *item));
        match (item, prefixed) {
            // A record may share its name with a namespace, and then its fields come first.
            (Some(item), Some(_)) if self.has_field(item, &rest[0]) => Ok((Value::Item(item), rest)),
            (_, Some(item)) => Ok((Value::Item(item), &rest[1..])),
            (Some(item), None) => Ok((Value::Item(item), rest)),
            (None, None) if first.text == "lusine" && rest.first().is_some_and(|name| name.text == "pi") => {
                Ok((Value::Pi, &rest[1..]))
            }
            (None, None) => Err(self.unknown_value(path)),
        }
    }

    fn has_field(&mut self, item: Item, name: &Name) -> bool {
        let ty = match item {
            Item::Constant(id) => self.constant(id, name.span).map(|constant| constant.value.ty),
            Item::Table(id) => self.state_type(id, name.span).map(|state| state.row),
        };
        matches!(ty, Ok(Type::Struct(declared)) if declared.fields.iter().any(|field| field.name == name.text))
    }

    /// Each name of one kind as it could be written here, with and without prefixes.
    pub(super) fn spellings<T>(&self, names: fn(&Scope) -> &Names<T>) -> Vec<String> {
        let prefixed = self.scope().prefixes.iter().flat_map(|(prefix, (file, _))| {
            names(&self.scopes[*file]).keys().map(move |name| format!("{prefix}.{name}"))
        });
        names(self.scope()).keys().cloned().chain(prefixed).collect()
    }

    fn unknown_value(&self, path: &Path) -> Failure {
        let first = &path.0[0].text;
        let length = if first == "lusine" || self.scope().prefixes.contains_key(first) { 2 } else { 1 };
        let head = Path(path.0.iter().take(length).cloned().collect());
        let text = head.text();
        if self.find(path, |scope| &scope.functions).is_some() || path.0.len() > 1 && super::library::has(&path.text())
        {
            let text = path.text();
            return error(path.span(), format!("`{text}` is a function, not a value"))
                .hint(format!("call it: `{text}(...)`"));
        }
        if self.find(&head, |scope| &scope.types).is_some() {
            let holder =
                self.state_types.iter().find(|entry| entry.done().is_some_and(|state| state.row.to_string() == text));
            return error(head.span(), format!("`{text}` is a type, not a value"))
                .maybe_hint(holder.map(|entry| format!("did you mean `{}`?", entry.name.text)));
        }
        let mut known = self.spellings(|scope| &scope.values);
        known.extend(self.body.locals.visible.iter().filter(|(_, ids)| !ids.is_empty()).map(|(name, _)| name.clone()));
        known.push("lusine.pi".to_owned());
        let fields = self.state_types.iter().filter_map(|entry| match &entry.done()?.row {
            Type::Struct(declared) => {
                Some(declared.fields.iter().map(|field| format!("{}.{}", entry.name.text, field.name)))
            }
            _ => None,
        });
        known.extend(fields.flatten());
        let ended = self.body.locals.visible.get(&text).filter(|ids| ids.is_empty());
        let hint = ended.map(|_| "a name lasts only to the end of the block that declares it".to_owned());
        error(head.span(), format!("unknown name `{text}`"))
            .maybe_hint(hint.or_else(|| advice::for_name(&text, advice::VALUES, known)))
    }
}

fn namespace(file: &File) -> Option<&Name> {
    file.declarations.iter().find_map(|declaration| match declaration {
        Declaration::Namespace(name) => Some(name),
        _ => None,
    })
}

/// What a name in an expression stands for.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Local(LocalId),
    Item(Item),
    Pi,
}

/// A function's parameters, `let`s, `var`s and loop counters.
#[derive(Clone, Default)]
pub(super) struct Locals {
    pub all: Vec<Local>,
    /// The locals in scope under each name, the innermost last.
    visible: FxHashMap<String, Vec<LocalId>>,
    in_scope: Vec<LocalId>,
    /// The first local of the innermost block.
    block_start: LocalId,
}

#[derive(Clone)]
pub(super) struct Local {
    pub name: Name,
    pub role: Role,
    /// The value of a `let` that is a constant scalar, which may serve as a length.
    pub word: Option<u32>,
    /// `None` if its definition has an error.
    shape: Option<(Type, Option<Rows>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Parameter,
    Let,
    Var,
    Counter,
}

impl Local {
    pub fn shape(&self) -> Outcome<(Type, Option<Rows>)> {
        self.shape.clone().ok_or(REPORTED)
    }
}

impl Locals {
    fn find(&self, name: &str) -> Option<LocalId> {
        self.visible.get(name)?.last().copied()
    }

    /// A name may hide one of an outer block, but not one of its own.
    pub fn define(&mut self, name: &Name, role: Role, shape: Option<(Type, Option<Rows>)>) -> Outcome<LocalId> {
        let (id, earlier) = (self.all.len(), self.find(&name.text));
        self.all.push(Local { name: name.clone(), role, word: None, shape });
        self.visible.entry(name.text.clone()).or_default().push(id);
        self.in_scope.push(id);
        match earlier.filter(|&earlier| earlier >= self.block_start) {
            Some(earlier) => Err(declared_twice(name, self.all[earlier].name.span)),
            None => Ok(id),
        }
    }
}

impl Checker {
    /// Checks something whose locals end with it.
    pub(super) fn in_block<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.body.locals.all.len();
        let outer = std::mem::replace(&mut self.body.locals.block_start, start);
        let result = check(self);
        let locals = &mut self.body.locals;
        while let Some(id) = locals.in_scope.pop_if(|id| *id >= start) {
            locals.visible.get_mut(&locals.all[id].name.text).and_then(Vec::pop);
        }
        locals.block_start = outer;
        result
    }
}
