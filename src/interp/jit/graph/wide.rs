//! Builds a graph for several vectors of rows at once.
//!
//! A kernel runs copies of its code in lockstep, so that the processor has independent work while it waits for a
//! result. What is the same in every copy is computed once, since equal nodes are shared.

use super::{Code, Destination, Graph, Id, Item, Kind};
use crate::interp::jit::Target;
use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

/// The most copies of the code that run in lockstep.
pub const MOST_COPIES: usize = 8;

pub struct Builder {
    pub target: Target,
    pub copies: usize,
    graph: RefCell<Graph>,
}

/// A word or a mask for each row of a group: a node for each copy.
#[derive(Clone, Copy)]
pub struct Wide<'b> {
    pub builder: &'b Builder,
    ids: [Id; MOST_COPIES],
}

/// A [`Wide`], or a constant that can become one. An `f64` fills two lanes.
pub trait Operand<'b>: Copy {
    fn wide(self, builder: &'b Builder) -> Wide<'b>;
}

impl<'b> Operand<'b> for Wide<'b> {
    fn wide(self, _: &'b Builder) -> Wide<'b> {
        self
    }
}

impl<'b> Operand<'b> for u32 {
    fn wide(self, builder: &'b Builder) -> Wide<'b> {
        builder.word(self)
    }
}

impl<'b> Operand<'b> for f64 {
    fn wide(self, builder: &'b Builder) -> Wide<'b> {
        builder.add(Code::Splat(self.to_bits()), [])
    }
}

impl Builder {
    pub fn new(target: Target, copies: usize) -> Builder {
        Builder { target, copies, graph: Graph::new(target, copies).into() }
    }

    pub fn finish(self) -> Graph {
        let mut graph = self.graph.into_inner();
        graph.finish();
        graph
    }

    fn nodes(&self, mut node: impl FnMut(&mut Graph, usize) -> Id) -> Wide<'_> {
        let (mut ids, graph) = ([Id::default(); MOST_COPIES], &mut *self.graph.borrow_mut());
        ids[..self.copies].iter_mut().enumerate().for_each(|(copy, id)| *id = node(graph, copy));
        Wide { builder: self, ids }
    }

    /// Takes each copy from a value of its own.
    pub fn join<'b>(&'b self, mut value: impl FnMut(usize) -> Wide<'b>) -> Wide<'b> {
        let mut ids = [Id::default(); MOST_COPIES];
        ids[..self.copies].iter_mut().enumerate().for_each(|(copy, id)| *id = value(copy).ids[copy]);
        Wide { builder: self, ids }
    }

    pub fn add<const N: usize>(&self, code: Code, arguments: [Wide; N]) -> Wide<'_> {
        let mut last = None;
        self.nodes(|graph, copy| {
            let arguments = arguments.map(|wide| wide.ids[copy]);
            let id =
                last.filter(|&(same, _)| same == arguments).map_or_else(|| graph.add(code, &arguments), |last| last.1);
            last = Some((arguments, id));
            id
        })
    }

    pub fn word(&self, word: u32) -> Wide<'_> {
        self.add(Code::Splat(u64::from(word) * 0x1_0000_0001), [])
    }

    pub fn always(&self, holds: bool) -> Wide<'_> {
        self.add(Code::Always(holds), [])
    }

    /// A constant with `word(copy, lane)` in each lane.
    pub fn constant(&self, word: impl Fn(usize, usize) -> u32) -> Wide<'_> {
        self.nodes(|graph, copy| {
            let lanes: Vec<u32> = (0..self.target.lanes()).map(|lane| word(copy, lane)).collect();
            let number = graph.vectors.iter().position(|known| *known == lanes).unwrap_or_else(|| {
                graph.vectors.push(lanes);
                graph.vectors.len() - 1
            });
            graph.add(Code::Vector(number as u32), &[])
        })
    }

    /// Each row's place in its group.
    pub fn places(&self) -> Wide<'_> {
        let places = self.constant(|copy, lane| (copy * self.target.lanes() + lane) as u32);
        places.assume_at_most((self.copies * self.target.lanes() - 1) as u32)
    }

    /// The group's words in a buffer that has one for each row.
    pub fn rows(&self, buffer: u32) -> Wide<'_> {
        self.nodes(|graph, copy| graph.add(Code::Rows { buffer, offset: (copy * self.target.lanes()) as u32 }, &[]))
    }

    pub fn store_rows(&self, buffer: u32, value: Wide) {
        for (copy, &id) in value.ids[..self.copies].iter().enumerate() {
            let offset = (copy * self.target.lanes()) as u32;
            self.graph.borrow_mut().push(Item::Store(Destination::Rows { buffer, offset }, id));
        }
    }

    /// Stores a word that is the same in every row.
    pub fn store_argument(&self, argument: u32, value: Wide) {
        self.graph.borrow_mut().push(Item::Store(Destination::Argument(argument), value.ids[0]));
    }

    /// Reads a table by [`Code::Fetch`] or [`Code::Gather`]. The argument `last` holds its last index, and a
    /// greater index reads that word. If the kernel also `stores` to the table, the read stays where it is.
    pub fn look_up(&self, code: Code, last: u32, index: Wide, stores: bool) -> Wide<'_> {
        self.nodes(|graph, copy| {
            let index = graph.held_to(last, index.ids[copy]);
            if stores { graph.add_here(code, &[index]) } else { graph.add_as_it_is(code, &[index]) }
        })
    }

    /// Stores a word in a table, unless the index is past the end. Both are the same in every row.
    pub fn store_word(&self, buffer: u32, last: u32, index: Wide, value: Wide) {
        let held = self.nodes(|graph, _| graph.held_to(last, index.ids[0]));
        let destination = Destination::Word { buffer, index: held.ids[0] };
        self.if_any(held.equals(index), || self.graph.borrow_mut().push(Item::Store(destination, value.ids[0])));
    }

    /// Leaves the kernel if the mask holds in some row.
    pub fn exit_if_any(&self, mask: Wide) {
        let (mask, graph) = (mask.in_any_copy(), &mut *self.graph.borrow_mut());
        if graph[mask].code != Code::Always(false) {
            graph.push(Item::Exit(mask));
        }
    }

    /// Builds code that runs if the mask holds in some row. If it does not, the code's values are arbitrary.
    pub fn if_any<R>(&self, mask: Wide, body: impl FnOnce() -> R) -> R {
        if mask.is(Code::Always(true)) {
            return body();
        }
        let mask = mask.in_any_copy();
        self.graph.borrow_mut().open(false);
        let result = body();
        self.graph.borrow_mut().close(Kind::If(mask));
        result
    }

    /// A mask that holds in every row if `mask` holds in any.
    pub fn anywhere(&self, mask: Wide) -> Wide<'_> {
        let mask = mask.in_any_copy();
        self.nodes(|graph, _| graph.add(Code::MaskAny, &[mask]))
    }

    /// Whether the innermost open block is a loop within a group.
    pub fn is_directly_in_loop(&self) -> bool {
        let graph = self.graph.borrow();
        let block = &graph.blocks[graph.innermost()];
        block.loops > graph.blocks[block.parent].loops.max(1)
    }

    /// Opens a loop. The values that it carries must be added directly in it.
    pub fn open_loop(&self) {
        self.graph.borrow_mut().open(true);
    }

    /// A value of the open loop that starts as `first`. Unless it `varies`, all the copies share it.
    pub fn carry(&self, first: Wide, varies: bool) -> Wide<'_> {
        let mut shared = None;
        self.nodes(|graph, copy| {
            let first = first.ids[copy];
            let code = if graph[first].code.gives_mask() { Code::CarriedMask } else { Code::Carried };
            let id = shared.filter(|_| !varies).unwrap_or_else(|| graph.add_here(code, &[first, first]));
            graph.nodes[id.index()].is_uniform = !varies;
            *shared.insert(id)
        })
    }

    /// Gives a carried value its value in the next turn.
    pub fn hand_on(&self, current: Wide, next: Wide) {
        for copy in 0..self.copies {
            self.graph.borrow_mut().nodes[current.ids[copy].index()].arguments[1] = next.ids[copy];
        }
    }

    /// Closes a loop that goes round while `again` holds in some row.
    pub fn close_loop(&self, again: Wide) {
        let again = again.in_any_copy();
        self.graph.borrow_mut().close(Kind::Loop(again));
    }

    /// Closes the outermost loop, which goes round for each group of rows.
    pub fn close_groups(&self) {
        self.graph.borrow_mut().close(Kind::Groups);
    }
}

impl Graph {
    /// An index that is at most the argument `last`. No rule may drop this, since memory depends on it.
    fn held_to(&mut self, last: u32, index: Id) -> Id {
        let last = self.add(Code::Argument(last), &[]);
        self.add_as_it_is(Code::MinUnsigned, &[index, last])
    }
}

impl<'b> Wide<'b> {
    pub fn map(self, code: Code) -> Wide<'b> {
        self.builder.add(code, [self])
    }

    pub fn with(self, code: Code, other: impl Operand<'b>) -> Wide<'b> {
        self.builder.add(code, [self, other.wide(self.builder)])
    }

    /// `yes` where this mask holds, and `no` elsewhere.
    pub fn choose(self, yes: impl Operand<'b>, no: impl Operand<'b>) -> Wide<'b> {
        self.builder.add(Code::Blend, [self, yes.wide(self.builder), no.wide(self.builder)])
    }

    /// This mask as the words 1 and 0.
    pub fn truth(self) -> Wide<'b> {
        self.choose(1, 0)
    }

    pub fn equals(self, other: impl Operand<'b>) -> Wide<'b> {
        self.with(Code::Equal, other)
    }

    pub fn is_not_zero(self) -> Wide<'b> {
        match self.parts(Code::And) {
            Some([a, b]) if self.builder.target.has(Code::Overlap) => a.with(Code::Overlap, b),
            _ => !self.equals(0),
        }
    }

    /// Compares signed words.
    pub fn is_less(self, other: impl Operand<'b>) -> Wide<'b> {
        other.wide(self.builder).with(Code::Greater, self)
    }

    /// Compares unsigned words.
    pub fn is_below(self, other: impl Operand<'b>) -> Wide<'b> {
        let other = other.wide(self.builder);
        if self.builder.target.has(Code::Above) {
            other.with(Code::Above, self)
        } else if self.highest().max(other.highest()) < 1 << 31 {
            self.is_less(other)
        } else {
            (self ^ 1 << 31).is_less(other ^ 1 << 31)
        }
    }

    /// Each copy takes the node of copy `source(copy)`.
    pub fn rearranged(self, source: impl Fn(usize) -> usize) -> Wide<'b> {
        self.builder.nodes(|_, copy| self.ids[source(copy)])
    }

    /// The same value, read from memory now, so that a later store cannot change it.
    pub fn loaded(self) -> Wide<'b> {
        self.builder.nodes(|graph, copy| match self.ids[copy] {
            id if matches!(graph[id].code, Code::Rows { .. }) => graph.add_here(Code::Copy, &[id]),
            id => id,
        })
    }

    /// A mask that holds in a lane if this one does there in some copy.
    fn in_any_copy(self) -> Id {
        let (graph, mut ids) = (&mut *self.builder.graph.borrow_mut(), self.ids[..self.builder.copies].to_vec());
        while ids.len() > 1 {
            ids = ids.chunks(2).map(|pair| graph.add(Code::MaskOr, &[pair[0], pair[pair.len() - 1]])).collect();
        }
        ids[0]
    }

    /// Whether every copy has this code.
    pub fn is(self, code: Code) -> bool {
        self.ids[..self.builder.copies].iter().all(|&id| self.builder.graph.borrow()[id].code == code)
    }

    /// Whether it stays the same from one turn of the innermost open loop to the next.
    pub fn outlasts_turn(self) -> bool {
        let graph = self.builder.graph.borrow();
        self.ids[..self.builder.copies].iter().all(|&id| graph.loops_around(id) < graph.blocks[graph.innermost()].loops)
    }

    /// Whether each copy is known to hold one word in all its lanes.
    pub fn is_uniform(self) -> bool {
        self.ids[..self.builder.copies].iter().all(|&id| self.builder.graph.borrow()[id].is_uniform)
    }

    /// The arguments, if every copy has this code.
    pub fn parts<const N: usize>(self, code: Code) -> Option<[Wide<'b>; N]> {
        let part = |place| self.builder.nodes(|graph, copy| graph[self.ids[copy]].arguments[place]);
        self.is(code).then(|| std::array::from_fn(part))
    }

    /// The word of every row, if it is a constant.
    pub fn as_word(self) -> Option<u32> {
        let graph = self.builder.graph.borrow();
        graph.as_word(self.ids[0]).filter(|_| self.is(graph[self.ids[0]].code))
    }

    /// No row that matters has a word above this, read unsigned.
    pub fn highest(self) -> u32 {
        self.ids[..self.builder.copies].iter().map(|&id| self.builder.graph.borrow()[id].highest).fold(0, u32::max)
    }

    /// How many of the lowest bits are 0 in every row.
    pub fn low_zeros(self) -> u32 {
        self.ids[..self.builder.copies].iter().map(|&id| self.builder.graph.borrow()[id].low_zeros).fold(32, u32::min)
    }

    pub fn assume_at_most(self, highest: u32) -> Wide<'b> {
        self.builder.nodes(|graph, copy| {
            let node = &mut graph.nodes[self.ids[copy].index()];
            node.highest = node.highest.min(highest);
            self.ids[copy]
        })
    }

    fn is_mask(self) -> bool {
        self.builder.graph.borrow()[self.ids[0]].code.gives_mask()
    }
}

/// Each line gives an operator, its instruction on words, and its instruction on masks.
macro_rules! operators {
    ($($trait:ident $method:ident: $words:ident $masks:ident;)*) => {$(
        impl<'b, Other: Operand<'b>> $trait<Other> for Wide<'b> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                self.with(if self.is_mask() { Code::$masks } else { Code::$words }, other)
            }
        }
    )*};
}

operators! {
    Add add: Add Add;
    Sub sub: Sub Sub;
    Mul mul: Mul Mul;
    BitAnd bitand: And MaskAnd;
    BitOr bitor: Or MaskOr;
    BitXor bitxor: Xor MaskXor;
}

impl Shl<u8> for Wide<'_> {
    type Output = Self;

    fn shl(self, count: u8) -> Self {
        self.map(Code::ShlBy(count))
    }
}

impl Shr<u8> for Wide<'_> {
    type Output = Self;

    fn shr(self, count: u8) -> Self {
        self.map(Code::ShrBy(count))
    }
}

impl Not for Wide<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.map(Code::MaskNot)
    }
}
