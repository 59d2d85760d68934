//! Lowers IR to a graph of vector instructions, with a row in each lane.
//!
//! Every row of a group runs every instruction. A mask says which are *active*: only those can fail a check, keep
//! a loop going, or add to a total.

mod control;
mod integers;
mod loads;
mod random;
mod reals;
mod reductions;
mod tables;

use super::graph::{Builder, Code, Graph, Wide};
use super::interface::{Argument, Buffer, Interface, Output};
use super::source::{Shape, Source, Variant};
use super::{Analysis, Target};
use crate::ir::{Inst, Value, Values};
use crate::ops::{Op, Recipe, Step};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::OnceLock;

/// The most planes among which a kernel chooses by an index. It must read them all.
const MOST_INDEXED_PLANES: usize = 16;

/// The words of one operation's arguments or results.
type Words<'b> = SmallVec<Wide<'b>, 4>;

/// Whether a kernel can hold an instruction. Those nested in it must be asked about too.
pub fn can_generate(inst: &Inst) -> bool {
    match inst {
        Inst::Check { site, .. } => !site.is_observed(),
        Inst::LoadIndexed { planes, .. } | Inst::StoreIndexed { planes, .. } => planes.len() <= MOST_INDEXED_PLANES,
        Inst::Array { .. } | Inst::LoadElement { .. } | Inst::StoreElement { .. } => false,
        Inst::Scan { .. } | Inst::RunningSum { .. } | Inst::Order { .. } => false,
        _ => true,
    }
}

/// An operation's recipe, which is traced only once.
pub fn recipe(op: Op) -> Option<&'static Recipe> {
    static RECIPES: [OnceLock<Option<Recipe>>; Op::ALL.len()] = [const { OnceLock::new() }; _];
    RECIPES[op as usize].get_or_init(|| op.recipe()).as_ref()
}

pub fn lower(
    source: &Source,
    variant: Variant,
    target: Target,
    copies: usize,
    plane_length: &dyn Fn(usize) -> usize,
) -> (Graph, Interface) {
    let builder = Builder::new(target, copies);
    let (zero, never) = (builder.word(0), builder.always(false));
    let mut lowerer = Lowerer {
        builder: &builder,
        source,
        analysis: &source.analysis,
        plane_length,
        interface: Interface::default(),
        values: FxHashMap::default(),
        definitions: FxHashMap::default(),
        own_row: None,
        interior: None,
        active: builder.always(true),
        failed: never,
        failed_signs: zero,
    };
    lowerer.groups(variant);
    let interface = lowerer.interface;
    (builder.finish(), interface)
}

struct Lowerer<'a, 'b> {
    builder: &'b Builder,
    source: &'a Source,
    analysis: &'a Analysis,
    plane_length: &'a dyn Fn(usize) -> usize,
    interface: Interface,
    /// The values that the kernel has computed. Any other is one of its inputs.
    values: FxHashMap<Value, Wide<'b>>,
    /// The operation that gave each of those that is an operation's first result.
    definitions: FxHashMap<Value, (Op, Values)>,
    /// The value that holds each lane's row, if the rows are consecutive.
    own_row: Option<Value>,
    /// What is known of where the group lies in its line.
    interior: Option<loads::Interior>,
    active: Wide<'b>,
    /// The rows that have failed a check since the last test, if they are active.
    failed: Wide<'b>,
    /// More such rows, as words whose sign is set. That is how an overflow shows, and it saves making a mask.
    failed_signs: Wide<'b>,
}

impl<'b> Lowerer<'_, 'b> {
    /// Builds the loop over the groups of rows, which is the whole kernel.
    fn groups(&mut self, variant: Variant) {
        let builder = self.builder;
        let first_row = if variant.is_consecutive { self.argument(Argument::FirstRow) } else { builder.word(0) };
        let end = first_row + self.argument(Argument::Rows);
        builder.open_loop();
        let start = builder.carry(first_row, false);
        builder.hand_on(start, start + (builder.copies * builder.target.lanes()) as u32);
        if let Some(rows) = self.source.rows {
            let row = (start + builder.places()).assume_at_most(rows.capacity.saturating_sub(1));
            self.own_row = variant.is_consecutive.then_some(rows.row);
            self.values.extend(self.own_row.map(|value| (value, row)));
            self.active = builder.places().is_less(end - start);
            if variant.is_masked {
                self.active = self.active & self.rows_of(Buffer::Active).is_not_zero();
            }
        }
        builder.if_any(if variant.is_masked { self.active } else { builder.always(true) }, || {
            // Most groups of a wide lattice are far from the ends of their line, and have shorter code of their own.
            let Some((interior, is_interior)) = self.find_interior(start) else { return self.group() };
            builder.if_any(!is_interior, || self.group());
            self.interior = Some(interior);
            builder.if_any(is_interior, || self.group());
        });
        builder.close_groups();
    }

    fn group(&mut self) {
        let results: Vec<(Wide, bool)> = match (&self.source.shape, &self.source.insts[..]) {
            (Shape::Block { outs, writes }, insts) => {
                self.block(insts);
                let is_buffer: Vec<bool> =
                    outs.iter().map(|&out| self.varies(out)).chain(writes.iter().map(|_| true)).collect();
                outs.iter().chain(writes).map(|&value| self.value(value)).zip(is_buffer).collect()
            }
            (Shape::Steps { steps }, insts) => {
                self.steps(steps, insts);
                Vec::new()
            }
            (Shape::Turns, [Inst::Loop(repeat)]) => {
                self.some_turns(repeat).into_iter().map(|word| (word, self.source.rows.is_some())).collect()
            }
            (Shape::Reductions, [Inst::Each(each)]) => {
                let mut words = Vec::new();
                let is_doubtful = self.each(each).truth();
                self.source.insts[0].outs(&mut |out| words.push(self.value(out)));
                words.into_iter().chain([is_doubtful]).map(|word| (word, true)).collect()
            }
            _ => unreachable!("the shape suits the instructions"),
        };
        self.test_checks();
        // A result may go to the very words that another is read from.
        let results: Vec<_> = results.into_iter().map(|(word, varies)| (word.loaded(), varies)).collect();
        self.interface.results.clear();
        for (number, (word, varies)) in results.into_iter().enumerate() {
            let output = if varies {
                let buffer = self.interface.written_buffer(Buffer::Result(number));
                self.builder.store_rows(buffer, word);
                Output::Buffer(buffer as usize)
            } else {
                let argument = self.interface.argument(Argument::Result(number));
                self.builder.store_argument(argument, word);
                Output::Argument(argument as usize)
            };
            self.interface.results.push(output);
        }
    }

    fn varies(&self, value: Value) -> bool {
        self.source.varies(value)
    }

    fn argument(&mut self, argument: Argument) -> Wide<'b> {
        self.builder.add(Code::Argument(self.interface.argument(argument)), [])
    }

    fn rows_of(&mut self, buffer: Buffer) -> Wide<'b> {
        self.builder.rows(self.interface.buffer(buffer))
    }

    fn value(&mut self, value: Value) -> Wide<'b> {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        match self.analysis.constant(value) {
            Some(word) => self.builder.word(word),
            None if self.analysis.is_row(value) && self.varies(value) => {
                self.rows_of(Buffer::Column(value)).assume_at_most(i32::MAX as u32)
            }
            None if self.varies(value) => self.rows_of(Buffer::Column(value)),
            None => self.argument(Argument::Value(value)),
        }
    }

    fn mask(&mut self, value: Value) -> Wide<'b> {
        self.value(value).is_not_zero()
    }

    fn block(&mut self, block: &[Inst]) {
        block.iter().for_each(|inst| self.inst(inst));
    }

    fn inst(&mut self, inst: &Inst) {
        let (out, word) = match *inst {
            Inst::Constant { .. } | Inst::Step { .. } => return,
            Inst::Apply { op, ref arguments, ref outs } => {
                let words: Words = arguments.iter().map(|&value| self.value(value)).collect();
                self.definitions.insert(outs[0], (op, arguments.clone()));
                let results = match arguments[..] {
                    _ if op == Op::Draw => [self.draw(arguments, &words)].into(),
                    [only] if let Some(word) = self.tabulated(op, only) => [word].into(),
                    _ => self.apply(op, &words),
                };
                return self.values.extend(outs.iter().copied().zip(results));
            }
            Inst::Pick { index, ref options, out } => (out, self.pick(index, options)),
            Inst::Neighbour { row, ref shift, out } => (out, self.neighbour(row, shift).0),
            Inst::Load { plane, row, out } => (out, self.load(plane, row)),
            Inst::LoadNeighbour { plane, row, ref shift, outside, out } => {
                (out, self.load_neighbour(plane, row, shift, outside))
            }
            Inst::LoadIndexed { ref planes, index, row, out } => {
                let options: Vec<Wide> = planes.iter().map(|&plane| self.load(plane, row)).collect();
                (out, loads::choose(self.value(index).with(Code::MinUnsigned, planes.len() as u32 - 1), &options))
            }
            Inst::Store { plane, row, value } => return self.store(plane, row, value),
            Inst::StoreIndexed { ref planes, index, row, value } => {
                let (builder, index) = (self.builder, self.value(index));
                for (&plane, number) in planes.iter().zip(0..) {
                    builder.if_any(index.equals(number), || self.store(plane, row, value));
                }
                return;
            }
            Inst::Check { failed, .. } | Inst::Stop { condition: failed } => return self.check(failed),
            Inst::When { condition, ref body } => return self.when(condition, body),
            Inst::Loop(ref repeat) => return self.repeat(repeat),
            // A sum that can be in doubt has a kernel of its own.
            Inst::Each(ref each) => {
                self.each(each);
                return;
            }
            _ => unreachable!("a kernel cannot hold {inst:?}"),
        };
        self.values.insert(out, word);
    }

    fn apply(&mut self, op: Op, arguments: &[Wide<'b>]) -> Words<'b> {
        let direct = match op {
            Op::Philox => Some(random::philox(arguments).into_iter().collect()),
            _ => integers::apply(op, arguments).or_else(|| reals::apply(op, arguments)),
        };
        direct.unwrap_or_else(|| match op {
            Op::LongDiv | Op::LongRem => self.divide_longs(op, arguments),
            _ => self.follow(recipe(op).unwrap_or_else(|| unreachable!("{op:?} has no instructions")), arguments),
        })
    }

    fn follow(&mut self, recipe: &Recipe, arguments: &[Wide<'b>]) -> Words<'b> {
        let (builder, mut slots) = (self.builder, arguments.to_vec());
        for step in &recipe.steps {
            match step {
                Step::Constant(word) => slots.push(builder.word(*word)),
                Step::Apply { op, arguments, only_if } => {
                    let words: Words = arguments.iter().map(|&slot| slots[slot]).collect();
                    let is_needed =
                        only_if.map_or(builder.always(true), |slot| slots[slot].is_not_zero() & self.active);
                    slots.extend(builder.if_any(is_needed, || self.apply(*op, &words)));
                }
            }
        }
        recipe.outputs.iter().map(|&slot| slots[slot]).collect()
    }
}
