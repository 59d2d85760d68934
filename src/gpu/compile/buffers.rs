//! Where planes lie in buffers.

use super::Target;
use crate::gpu::plan::{Span, Transfer};
use crate::ir::Plane;

/// Planes share buffers, so that a shader needs few bindings. One too long for a binding is cut into
/// *pieces* of `binding_words` rows, each with a buffer to itself.
#[derive(Clone, Debug)]
pub struct Buffers {
    packer: Packer,
    state: Vec<Vec<Span>>,
    scratch: Vec<Vec<Span>>,
    /// The state planes that have changed places with their shadows.
    swapped: Vec<(Plane, Plane)>,
}

impl Buffers {
    pub fn new(plane_lengths: &[u32], target: &Target) -> Self {
        let mut packer = Packer::new(target.binding_words);
        let state = plane_lengths.iter().map(|&length| packer.place(length)).collect();
        packer.shared.clear();
        Self { packer, state, scratch: Vec::new(), swapped: Vec::new() }
    }

    pub fn add_scratch(&mut self, length: u32) -> Plane {
        self.scratch.push(self.packer.place(length));
        Plane::Scratch(self.scratch.len() as u32 - 1)
    }

    /// Each buffer's length in words.
    pub fn lengths(&self) -> &[u32] {
        &self.packer.buffers
    }

    /// A plane's rows, in order. An empty plane has no spans.
    pub fn spans(&self, plane: Plane) -> &[Span] {
        match plane {
            Plane::State(index) => &self.state[index as usize],
            Plane::Scratch(index) => &self.scratch[index as usize],
        }
    }

    pub fn length(&self, plane: Plane) -> u32 {
        self.spans(plane).iter().map(|span| span.length).sum()
    }

    /// Makes a state plane and its scratch shadow change places.
    pub fn swap(&mut self, plane: Plane, shadow: Plane) {
        let (Plane::State(state), Plane::Scratch(scratch)) = (plane, shadow) else {
            unreachable!("only a state plane is swapped, with a scratch one")
        };
        std::mem::swap(&mut self.state[state as usize], &mut self.scratch[scratch as usize]);
        match self.swapped.iter().position(|pair| pair.0 == plane) {
            Some(index) => _ = self.swapped.remove(index),
            None => self.swapped.push((plane, shadow)),
        }
    }

    /// The copies that would put every swapped plane's words back where other routines expect them.
    pub fn homeward(&self) -> Vec<Transfer> {
        let pairs = self.swapped.iter().flat_map(|&(plane, shadow)| self.spans(plane).iter().zip(self.spans(shadow)));
        pairs.map(|(&from, &to)| Transfer { from, to }).collect()
    }
}

/// Fills buffers, first fit.
#[derive(Clone, Debug)]
pub struct Packer {
    limit: u32,
    pub buffers: Vec<u32>,
    /// The buffers that may take more, and whether each is for small planes. Those keep together, as
    /// almost every shader needs some.
    shared: Vec<(usize, bool)>,
}

impl Packer {
    pub fn new(limit: u32) -> Self {
        Self { limit, buffers: Vec::new(), shared: Vec::new() }
    }

    pub fn place(&mut self, length: u32) -> Vec<Span> {
        if length == 0 || length > self.limit {
            let pieces = (0..length).step_by(self.limit as usize);
            return pieces.map(|first| self.own_buffer((length - first).min(self.limit))).collect();
        }
        let small = length <= self.limit >> 11;
        for &(buffer, for_small) in &self.shared {
            let start = self.buffers[buffer].next_multiple_of(if small { 1 } else { 64 });
            if for_small == small && start + length <= self.limit {
                self.buffers[buffer] = start + length;
                return vec![Span { buffer, start, length }];
            }
        }
        self.shared.push((self.buffers.len(), small));
        vec![self.own_buffer(length)]
    }

    fn own_buffer(&mut self, length: u32) -> Span {
        self.buffers.push(length);
        Span { buffer: self.buffers.len() - 1, start: 0, length }
    }
}
