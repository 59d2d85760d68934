//! The text of one WGSL function, and the scopes of its values.

use super::bounds::Bounds;
use super::guards::Known;
use super::{Context, Floats};
use crate::ir::Value;
use crate::ops::Op;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

/// The bits of -0, 1 and -1, which the driver must not see. Mesa takes a choice between a zero and a one
/// for the conversion of a `bool` to a float, even on integers, and gets the zero's sign wrong.
const HIDDEN: [u32; 3] = [0x8000_0000, 0x3f80_0000, 0xbf80_0000];

/// A function being written. A value is a `let`, unless it is used outside the block that defines it.
pub struct Code<'a> {
    pub context: Context<'a>,
    pub floats: Floats,
    /// Whether long loops can be suspended.
    pub resumable: bool,
    /// How many loops that can be suspended have been written. They are numbered from 1.
    pub suspension_points: u32,
    /// The functions that operations with recipes have become, and the bounds on their results.
    pub recipes: BTreeMap<Op, (String, Vec<Option<Bounds>>)>,
    /// The Philox block that has been computed for each of some draws.
    pub draw_blocks: FxHashMap<Value, String>,
    /// Whether any value is checked, so that a row may be suspect.
    pub watches: bool,
    /// The totals that have only ordinary floats as terms.
    pub ordinary_totals: BTreeSet<String>,
    lines: Vec<(usize, Line)>,
    scopes: Vec<u32>,
    names: u32,
    defined: FxHashMap<Value, u32>,
    /// Each fact holds within the scope that it was noted in.
    facts: FxHashMap<Value, Vec<(u32, Known)>>,
    imported: BTreeSet<Value>,
    variables: BTreeSet<Value>,
    /// Other variables that last across turns: name, type, and words if it is an array or a vector.
    lasting: Vec<(String, String, u32)>,
    /// A number above each value that is known to be a row.
    pub row_ends: FxHashMap<Value, u64>,
}

enum Line {
    Text(String),
    Define(Value, String),
}

impl<'a> Code<'a> {
    pub fn new(context: Context<'a>, floats: Floats, resumable: bool) -> Self {
        Self {
            context,
            floats,
            resumable,
            suspension_points: 0,
            recipes: BTreeMap::new(),
            draw_blocks: FxHashMap::default(),
            watches: false,
            ordinary_totals: BTreeSet::new(),
            lines: Vec::new(),
            scopes: vec![0],
            names: 0,
            defined: FxHashMap::default(),
            facts: FxHashMap::default(),
            imported: BTreeSet::new(),
            variables: BTreeSet::new(),
            lasting: Vec::new(),
            row_ends: FxHashMap::default(),
        }
    }

    pub fn line(&mut self, text: impl Into<String>) {
        self.lines.push((self.scopes.len(), Line::Text(text.into())));
    }

    /// Writes `head`, then what `write` writes, in braces.
    pub fn braces(&mut self, head: impl Into<String>, write: impl FnOnce(&mut Self)) {
        self.line(head.into() + " {");
        self.names += 1;
        self.scopes.push(self.names);
        write(self);
        self.scopes.pop();
        self.line("}");
    }

    /// A name that nothing else has.
    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub fn define(&mut self, value: Value, expression: impl Into<String>) {
        self.defined.insert(value, self.scope());
        self.lines.push((self.scopes.len(), Line::Define(value, expression.into())));
    }

    /// Defines values as the elements of a vector or an array, or one value as a scalar.
    pub fn define_all(&mut self, values: &[Value], expression: String) {
        if let [value] = values {
            return self.define(*value, expression);
        }
        let name = self.fresh("words");
        self.line(format!("let {name} = {expression};"));
        values.iter().enumerate().for_each(|(index, &value)| self.define(value, format!("{name}[{index}]")));
    }

    /// Defines a value that may be assigned again.
    pub fn assign(&mut self, value: Value, expression: impl Into<String>) {
        self.variables.insert(value);
        self.define(value, expression);
    }

    /// A new variable of several words, which is saved with the values.
    pub fn lasting(&mut self, kind: String, words: u32) -> String {
        let name = self.fresh("total");
        self.lasting.push((name.clone(), kind, words));
        name
    }

    pub fn is_defined(&self, value: Value) -> bool {
        self.defined.contains_key(&value)
    }

    /// The expression for a value.
    pub fn name(&mut self, value: Value) -> String {
        match self.defined.get(&value) {
            None => _ = self.imported.insert(value),
            Some(scope) if !self.scopes.contains(scope) => _ = self.variables.insert(value),
            Some(_) => {}
        }
        value.to_string()
    }

    pub fn names(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.name(value)).collect()
    }

    pub fn note(&mut self, value: Value, fact: Known) {
        let (scope, facts) = (self.scope(), self.facts.entry(value).or_default());
        facts.retain(|(scope, _)| self.scopes.contains(scope));
        facts.push((scope, fact));
    }

    /// The latest that is known of a value on every path here.
    pub fn known(&self, value: Value) -> Option<Known> {
        let constant = self.context.leaves.constants.get(&value).map(|&word| Known::Words([word; 2]));
        constant.or_else(|| Some(self.facts.get(&value)?.iter().rfind(|(scope, _)| self.scopes.contains(scope))?.1))
    }

    fn scope(&self) -> u32 {
        self.scopes[self.scopes.len() - 1]
    }

    /// Every word that a suspended thread must keep.
    pub fn saved(&self) -> Vec<String> {
        let elements =
            self.lasting.iter().flat_map(|(name, _, words)| (0..*words).map(move |i| format!("{name}[{i}]")));
        self.variables.iter().map(Value::to_string).chain(elements).collect()
    }

    /// The lines that fetch values from outside the function, and declare its variables.
    pub fn declarations(&self) -> String {
        let Context { leaves, slots, .. } = self.context;
        let mut text = String::new();
        for value in &self.imported {
            _ = match leaves.constants.get(value) {
                Some(word) if HIDDEN.contains(word) => writeln!(text, "  let {value} = {word:#x}u | hidden_zero;"),
                Some(word) => writeln!(text, "  let {value} = word({word:#x}u);"),
                None if leaves.steps.contains(value) => writeln!(text, "  let {value} = params.step;"),
                None => writeln!(text, "  let {value} = atomicLoad(&work[{}u]);", slots[value]),
            };
        }
        self.variables.iter().for_each(|value| _ = writeln!(text, "  var {value}: u32;"));
        self.lasting.iter().for_each(|(name, kind, _)| _ = writeln!(text, "  var {name}: {kind};"));
        text
    }

    pub fn body(&self) -> String {
        let mut text = String::new();
        for (depth, line) in &self.lines {
            let indent = "  ".repeat(*depth);
            _ = match line {
                Line::Text(line) => writeln!(text, "{indent}{line}"),
                Line::Define(value, to) if self.variables.contains(value) => writeln!(text, "{indent}{value} = {to};"),
                Line::Define(value, to) => writeln!(text, "{indent}let {value} = {to};"),
            };
        }
        text
    }
}
