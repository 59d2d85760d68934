//! Fits the planes that a shader touches into the device's bindings.
//!
//! A pass runs as one dispatch for each *window* of rows. A plane touched only at the pass's own row
//! needs just that window bound. If the buffers are still too many, planes are *staged*: copied
//! side by side into a few buffers for the dispatch.

use super::buffers::Packer;
use super::{Buffers, Target};
use crate::backend::BackendError;
use crate::gpu::plan::{Span, Transfer};
use crate::gpu::shader::WORKGROUP;
use crate::ir::{Each, Effect, Inst, Plane, Value};
use std::collections::BTreeMap;
use std::ops::Range;

/// One shader's storage bindings, after the work buffer.
#[derive(Debug)]
pub struct Bindings {
    slots: Vec<Slot>,
    addresses: BTreeMap<Plane, (Address, u32)>,
    staged: Vec<(Plane, View, Span)>,
    /// The length of each staging buffer.
    pub stages: Vec<u32>,
    /// The most rows in a window, and in a piece of a plane. Both are powers of two.
    pub window: u32,
    pub piece: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Slot {
    Buffer(usize),
    /// The piece of this plane that holds the window.
    Piece(Plane),
    Stage(usize),
}

/// How a shader finds a plane's rows.
#[derive(Clone, Debug)]
pub enum Address {
    /// The slot and first word of each piece.
    Whole(Vec<(usize, u32)>),
    /// The slot of the piece that holds the window.
    Piece(usize),
    /// The slot and word of the window's first row.
    Window(usize, u32),
}

/// How a shader touches a plane.
#[derive(Clone, Copy, Debug, Default)]
pub struct View {
    whole: bool,
    written: bool,
}

/// The planes that a shader touches.
#[derive(Clone, Debug, Default)]
pub struct Views(BTreeMap<Plane, View>);

impl Views {
    /// For a pass, apart from the targets of its scatters.
    pub fn of_pass(each: &Each, buffers: &Buffers) -> Self {
        let mut views = Self::default();
        each.body.iter().for_each(|inst| views.add_within(inst, Some(each.row)));
        for effect in &each.effects {
            match effect {
                Effect::Write { plane, .. } => views.add(*plane, false, true),
                Effect::Place { plane, .. } => views.add(*plane, true, true),
                Effect::Reduce { .. } | Effect::Scatter(_) => {}
            }
        }
        views.0.iter_mut().for_each(|(plane, view)| view.whole |= buffers.length(*plane) < each.capacity);
        views
    }

    pub fn add(&mut self, plane: Plane, whole: bool, written: bool) {
        let view = self.0.entry(plane).or_default();
        view.whole |= whole;
        view.written |= written;
    }

    /// Whether one of the two writes a plane that the other touches.
    pub fn conflict(&self, other: &Views) -> bool {
        self.0.iter().any(|(plane, view)| other.0.get(plane).is_some_and(|other| view.written || other.written))
    }

    /// Adds what an instruction touches, where `own` is the row of the enclosing pass.
    pub fn add_within(&mut self, inst: &Inst, own: Option<Value>) {
        inst.walk(&mut |inst| {
            inst.reads(&mut |plane| self.add(plane, !own.is_some_and(|row| inst.loads_at(row)), false));
            inst.writes(&mut |plane| self.add(plane, true, true));
        });
    }
}

impl Bindings {
    /// The cheapest bindings that fit.
    pub fn new(views: &Views, buffers: &Buffers, target: &Target) -> Result<Self, BackendError> {
        let mut attempts = [(false, false), (true, false), (true, true)].into_iter();
        let fitting = attempts.find_map(|(windows, wholes)| Self::attempt(views, buffers, target, windows, wholes));
        fitting.ok_or_else(|| {
            BackendError::Limit(format!(
                "one statement reads or writes, at rows other than its own, more than this adapter can bind at once \
                 ({} buffers of {} MiB)",
                target.bindings - 1,
                target.binding_words >> 18
            ))
        })
    }

    /// Whether the shader can run with nothing staged.
    pub fn fit_directly(views: &Views, buffers: &Buffers, target: &Target) -> bool {
        Self::attempt(views, buffers, target, false, false).is_some()
    }

    fn attempt(views: &Views, buffers: &Buffers, target: &Target, windows: bool, wholes: bool) -> Option<Self> {
        let piece = target.binding_words;
        let window = if windows { staged_window(views, buffers, piece)? } else { piece };
        let mut bindings =
            Self { slots: vec![], addresses: BTreeMap::new(), staged: vec![], stages: vec![], window, piece };
        let mut packer = Packer::new(piece);
        for (&plane, &view) in &views.0 {
            let (spans, length) = (buffers.spans(plane), buffers.length(plane));
            let address = if spans.is_empty() {
                Address::Whole(Vec::new())
            } else if if view.whole { wholes && spans.len() == 1 } else { windows } {
                let stage = packer.place(if view.whole { length } else { window })[0];
                bindings.staged.push((plane, view, stage));
                let slot = bindings.slot(Slot::Stage(stage.buffer));
                if view.whole { Address::Whole(vec![(slot, stage.start)]) } else { Address::Window(slot, stage.start) }
            } else if view.whole || spans.len() == 1 {
                Address::Whole(
                    spans.iter().map(|span| (bindings.slot(Slot::Buffer(span.buffer)), span.start)).collect(),
                )
            } else {
                Address::Piece(bindings.slot(Slot::Piece(plane)))
            };
            bindings.addresses.insert(plane, (address, length));
        }
        bindings.stages = packer.buffers;
        (bindings.slots.len() < target.bindings).then_some(bindings)
    }

    fn slot(&mut self, slot: Slot) -> usize {
        self.slots.iter().position(|&other| other == slot).unwrap_or_else(|| {
            self.slots.push(slot);
            self.slots.len() - 1
        })
    }

    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    /// A plane's address and length.
    pub fn address(&self, plane: Plane) -> (&Address, u32) {
        let (address, length) = &self.addresses[&plane];
        (address, *length)
    }

    /// The buffers for a window that starts at `first_row`. Staging buffers follow the others.
    pub fn buffers(&self, buffers: &Buffers, first_row: u32) -> Vec<usize> {
        let buffer = |slot: &Slot| match *slot {
            Slot::Buffer(buffer) => buffer,
            Slot::Piece(plane) => buffers.spans(plane)[(first_row / self.piece) as usize].buffer,
            Slot::Stage(stage) => buffers.lengths().len() + stage,
        };
        self.slots.iter().map(buffer).collect()
    }

    /// The copies before and after a window's dispatch. A written plane is copied in too, so that a
    /// dispatch which does nothing changes nothing.
    pub fn transfers(&self, buffers: &Buffers, rows: &Range<u32>) -> (Vec<Transfer>, Vec<Transfer>) {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for &(plane, view, stage) in &self.staged {
            let home = if view.whole {
                buffers.spans(plane)[0]
            } else {
                let piece = buffers.spans(plane)[(rows.start / self.piece) as usize];
                Span { start: piece.start + rows.start % self.piece, length: rows.end - rows.start, ..piece }
            };
            let stage = Span { buffer: buffers.lengths().len() + stage.buffer, length: home.length, ..stage };
            before.push(Transfer { from: home, to: stage });
            if view.written {
                after.push(Transfer { from: stage, to: home });
            }
        }
        (before, after)
    }
}

/// One workgroup of threads that take four rows each.
const SHORTEST_WINDOW: u32 = 4 * WORKGROUP;

/// The longest window with which every windowed plane fits in one staging buffer.
fn staged_window(views: &Views, buffers: &Buffers, limit: u32) -> Option<u32> {
    let lengths: Vec<u32> = views.0.iter().filter(|(_, view)| !view.whole).map(|(p, _)| buffers.length(*p)).collect();
    let Some(&shortest) = lengths.iter().min() else { return Some(limit) };
    let share = limit / (lengths.len() as u32).next_power_of_two();
    (share >= SHORTEST_WINDOW).then(|| share.min(shortest.clamp(SHORTEST_WINDOW, limit).next_power_of_two()))
}
