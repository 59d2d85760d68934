//! A kernel as vector instructions in nested blocks, before it has registers.
//!
//! Adding a node simplifies it, finds an equal node if there is one, and puts it outside every loop that it does
//! not depend on. So the code that builds a graph can spell each operation out with no thought of its context.

mod code;
mod prune;
mod schedule;
mod simplify;
mod wide;

pub use code::{Code, Rounding};
pub use prune::bitwise;
pub use wide::{Builder, MOST_COPIES, Wide};

use super::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Names a node, and the vector or mask that it gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

type Arguments = SmallVec<Id, 3>;

pub struct Node {
    pub code: Code,
    /// Those of a carried value are its first value and its next.
    pub arguments: Arguments,
    block: usize,
    /// No lane is above this, read unsigned. It holds only for lanes that matter, so it never guards memory.
    highest: u32,
    /// How many of each lane's lowest bits are known to be 0.
    low_zeros: u32,
    /// Whether every lane is known to hold the same word.
    is_uniform: bool,
}

pub struct Block {
    pub kind: Kind,
    pub items: Vec<Item>,
    parent: usize,
    /// How many loops it is in, itself included.
    loops: usize,
    is_open: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The whole kernel.
    Root,
    /// Runs for each group of rows.
    Groups,
    /// Runs if the mask holds in some lane. Otherwise its nodes have arbitrary values.
    If(Id),
    /// Runs once, and again while the mask holds in some lane at its end.
    Loop(Id),
}

#[derive(Clone, Copy)]
pub enum Item {
    Node(Id),
    Block(usize),
    Store(Destination, Id),
    /// Leaves the kernel if the mask holds in some lane.
    Exit(Id),
}

#[derive(Clone, Copy)]
pub enum Destination {
    /// As [`Code::Rows`].
    Rows { buffer: u32, offset: u32 },
    /// Takes the first lane.
    Argument(u32),
    /// The word of a buffer that the first lane of `index` names. It takes the first lane.
    Word { buffer: u32, index: Id },
}

pub struct Graph {
    pub target: Target,
    /// How many vectors of rows make a group.
    pub copies: usize,
    pub nodes: Vec<Node>,
    /// The first is the root.
    pub blocks: Vec<Block>,
    /// The lanes of each [`Code::Vector`].
    pub vectors: Vec<Vec<u32>>,
    open: Vec<usize>,
    known: FxHashMap<(Code, Arguments), Id>,
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Graph {
    fn new(target: Target, copies: usize) -> Graph {
        let root = Block { kind: Kind::Root, items: Vec::new(), parent: 0, loops: 0, is_open: true };
        let (nodes, vectors, known) = Default::default();
        Graph { target, copies, nodes, blocks: vec![root], vectors, open: vec![0], known }
    }

    /// How many rows the kernel takes at a time.
    pub fn group(&self) -> usize {
        self.copies * self.target.lanes()
    }

    /// The node for a pure instruction.
    fn add(&mut self, code: Code, arguments: &[Id]) -> Id {
        let mut arguments = Arguments::from(arguments);
        // A constant goes last, where the rules and the assemblers expect it.
        if code.commutes() && arguments.len() == 2 {
            arguments.sort_by_key(|&id| (matches!(self[id].code, Code::Splat(_) | Code::Always(_)), id));
        }
        self.simplify(code, &arguments).unwrap_or_else(|| self.add_as_it_is(code, &arguments))
    }

    fn add_as_it_is(&mut self, code: Code, arguments: &[Id]) -> Id {
        let key = (code, Arguments::from(arguments));
        if let Some(&id) = self.known.get(&key).filter(|&&id| self.blocks[self[id].block].is_open) {
            return id;
        }
        let own_loops = usize::from(matches!(code, Code::Rows { .. }));
        let loops = arguments.iter().map(|&id| self.loops_around(id)).fold(own_loops, usize::max);
        let block = self.open.iter().copied().rfind(|&block| self.blocks[block].loops <= loops);
        let id = self.place(code, arguments, block.expect("the root is in no loop"));
        self.known.insert(key, id);
        id
    }

    /// Adds a node that is neither shared nor moved.
    fn add_here(&mut self, code: Code, arguments: &[Id]) -> Id {
        self.place(code, arguments, self.innermost())
    }

    fn place(&mut self, code: Code, arguments: &[Id], block: usize) -> Id {
        debug_assert!(self.target.has(code), "{:?} lacks {code:?}", self.target);
        let (id, (highest, low_zeros)) = (Id(self.nodes.len() as u32), self.bounds(code, arguments));
        let is_uniform = self.is_uniform(code, arguments);
        self.nodes.push(Node { code, arguments: arguments.into(), block, highest, low_zeros, is_uniform });
        self.blocks[block].items.push(Item::Node(id));
        id
    }

    /// How many of the open loops may change a node's value from turn to turn.
    fn loops_around(&self, id: Id) -> usize {
        let mut block = &self.blocks[self[id].block];
        while !block.is_open {
            block = &self.blocks[block.parent];
        }
        block.loops
    }

    fn innermost(&self) -> usize {
        self.open[self.open.len() - 1]
    }

    fn push(&mut self, item: Item) {
        let block = self.innermost();
        self.blocks[block].items.push(item);
    }

    fn open(&mut self, is_loop: bool) {
        let parent = self.innermost();
        let loops = self.blocks[parent].loops + usize::from(is_loop);
        self.open.push(self.blocks.len());
        self.blocks.push(Block { kind: Kind::Root, items: Vec::new(), parent, loops, is_open: true });
    }

    /// The block joins its parent only now, after the nodes that were moved out of it.
    fn close(&mut self, kind: Kind) {
        let block = self.open.pop().expect("a block is open");
        (self.blocks[block].kind, self.blocks[block].is_open) = (kind, false);
        self.push(Item::Block(block));
    }
}

impl Item {
    /// The nodes that a store or an exit reads.
    pub fn reads(&self) -> Arguments {
        match *self {
            Item::Store(Destination::Word { index, .. }, value) => [value, index][..].into(),
            Item::Store(_, id) | Item::Exit(id) => [id][..].into(),
            Item::Node(_) | Item::Block(_) => Arguments::new(),
        }
    }
}

impl Kind {
    pub fn mask(self) -> Option<Id> {
        match self {
            Kind::If(mask) | Kind::Loop(mask) => Some(mask),
            Kind::Root | Kind::Groups => None,
        }
    }
}
