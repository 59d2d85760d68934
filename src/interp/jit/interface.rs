//! What a kernel's caller must give it, and what it gets back.

use crate::ir::{Shift, Value};
use rustc_hash::FxHashMap;
use std::hash::Hash;

#[derive(Default)]
pub struct Interface {
    pub buffers: Numbered<Buffer>,
    pub arguments: Numbered<Argument>,
    /// For each buffer, whether the kernel writes it.
    pub written: Vec<bool>,
    pub results: Vec<Output>,
    /// With fewer copies than this, the kernel would do more work for each row.
    pub prefers_copies: usize,
}

/// Memory that a kernel reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Buffer {
    /// A value's word for each row.
    Column(Value),
    /// For each row, a word that is not 0 if it is active.
    Active,
    /// Each row's own word of a plane.
    Rows(usize),
    /// For each row, a word of a plane in the line that the shift leads to, or `outside` if it leads to none.
    Neighbours { plane: usize, shift: Shift, outside: u32, along: Along },
    /// As much of a plane as the thread may read, to be indexed.
    Plane(usize),
    /// A plane of this length, to be read as `padded` words in whole vectors.
    ShortPlane { plane: usize, length: usize, padded: usize },
    /// A table, to be indexed.
    Constants(Vec<u32>),
    /// Takes a word for each row.
    Result(usize),
}

/// How far along its line a row reads. Unless it is `Exactly`, the word past an end of the line is arbitrary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Along {
    By(i32),
    /// By the shift's offset.
    Offset,
    /// By the shift's offset, and then by the length of the line the other way.
    Wrapped,
    /// To the very cell that the shift leads to.
    Exactly,
}

/// A word that a kernel is given, or that it gives back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A value that is the same in every row.
    Value(Value),
    FirstRow,
    /// How many rows there are.
    Rows,
    /// The row at which a [`Buffer::Plane`] starts.
    FirstRowOf(usize),
    /// The greatest index that a buffer has.
    LastIndex(u32),
    /// The most turns of a loop, or the number of steps.
    Turns,
    FirstStep,
    Result(usize),
}

/// Where a result is.
#[derive(Clone, Copy)]
pub enum Output {
    Buffer(usize),
    /// It is the same in every row.
    Argument(usize),
}

/// A list with no repeats.
pub struct Numbered<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Numbered { items: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T> std::ops::Deref for Numbered<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    /// An item's place in the list, to which it is added if it is new.
    fn number(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}

impl Interface {
    pub fn buffer(&mut self, buffer: Buffer) -> u32 {
        let number = self.buffers.number(buffer);
        self.written.resize(self.buffers.len(), false);
        number
    }

    pub fn written_buffer(&mut self, buffer: Buffer) -> u32 {
        let number = self.buffer(buffer);
        self.written[number as usize] = true;
        number
    }

    pub fn argument(&mut self, argument: Argument) -> u32 {
        self.arguments.number(argument)
    }
}
