//! Gives values registers in one forward pass, and hands each instruction to an assembler.
//!
//! When a bank is full, the value whose next read is furthest away goes to memory. Where two paths meet, one of
//! them moves its values to where the other has them.

use super::lifetimes::{Lifetimes, Loop, Step, Time, bank};
use super::moves::{Move, SPARE_SLOT, make_moves};
use super::{Address, Assembler, Bank, Condition, Label, Location, MachineCode, Register};
use crate::interp::jit::graph::{Code, Destination, Graph, Id, Item, Kind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;

/// A value that is read again within this many steps is worth a register, even where memory would do.
const SOON: Time = 6;
/// How many mask registers there are, less the one that the assembler keeps.
const MASK_REGISTERS: u8 = 7;
/// Where the kernel goes to end early.
const EXIT: Label = Label(0);

pub fn allocate(graph: &Graph, lifetimes: Lifetimes, assembler: &mut dyn Assembler) -> Option<MachineCode> {
    let Lifetimes { steps, reads, loops, .. } = lifetimes;
    let mut allocator = Allocator {
        graph,
        assembler,
        reads,
        now: 0,
        state: State::default(),
        owners: [vec![None; graph.target.registers().into()], vec![None; MASK_REGISTERS.into()]],
        hints: FxHashMap::default(),
        free_slots: Vec::new(),
        slots: SPARE_SLOT + 1,
        constants: FxHashMap::default(),
        labels: EXIT.0 + 1,
        open: Vec::new(),
    };
    for (step, now) in steps.into_iter().zip(0..) {
        allocator.now = now;
        match step {
            Step::Item(item) => allocator.item(item),
            Step::Open(block) => match graph.blocks[block].kind {
                Kind::If(mask) => allocator.open_if(mask),
                _ => allocator.open_loop(&loops[&block]),
            },
            Step::Close(block) => match graph.blocks[block].kind {
                Kind::If(_) => allocator.close_if(),
                kind => allocator.close_loop(&loops[&block], kind.mask()),
            },
        }
    }
    allocator.finish()
}

/// Where a value is. It may be in both places.
#[derive(Clone, Copy, Default)]
struct Held {
    register: Option<Register>,
    slot: Option<u32>,
}

/// Where the values that are alive are, apart from those that are only in memory of their own.
type State = FxHashMap<Id, Held>;

struct Allocator<'a> {
    graph: &'a Graph,
    assembler: &'a mut dyn Assembler,
    /// The reads that are still to come.
    reads: Vec<SmallVec<Time, 4>>,
    now: Time,
    state: State,
    /// The value in each register of each bank.
    owners: [Vec<Option<Id>>; 2],
    /// The register in which a loop wants a value at its end.
    hints: FxHashMap<Id, Register>,
    free_slots: Vec<u32>,
    slots: u32,
    constants: FxHashMap<Code, u32>,
    labels: usize,
    /// For each open block, the label that its branch goes to, and the state at its start.
    open: Vec<(Label, State)>,
}

impl Allocator<'_> {
    fn item(&mut self, item: Item) {
        if let Item::Node(id) = item {
            return self.compute(id);
        }
        let ids = item.reads();
        let registers: SmallVec<Register, 2> = ids.iter().map(|&id| self.load(id, &ids)).collect();
        match item {
            Item::Store(Destination::Rows { buffer, offset }, _) => {
                let rows = Location::Memory(Address::Rows { buffer, offset });
                self.assembler.copy(Bank::Vectors, rows, Location::Register(registers[0]));
            }
            Item::Store(Destination::Argument(number), _) => self.assembler.store_argument(number, registers[0]),
            Item::Store(Destination::Word { buffer, .. }, _) => {
                self.assembler.store_word(buffer, registers[1], registers[0]);
            }
            Item::Exit(_) => self.assembler.branch(Condition::Any(registers[0]), EXIT),
            Item::Node(_) | Item::Block(_) => unreachable!("these have steps of their own"),
        }
        self.have_read(ids);
    }

    fn compute(&mut self, id: Id) {
        let (code, mut arguments) = (self.graph[id].code, self.graph[id].arguments.clone());
        if code.is_in_memory() {
            return;
        }
        if code.commutes() && self.register(arguments[0]).is_none() && self.register(arguments[1]).is_some() {
            arguments.swap(0, 1);
        }
        let in_memory = self.assembler.memory_argument(code).filter(|&place| {
            let (argument, reads) = (arguments[place], &self.reads[arguments[place].index()]);
            arguments.iter().filter(|&&other| other == argument).count() == 1
                && reads.iter().nth_back(1).is_none_or(|&next| next > self.now + SOON)
        });
        let mut places = SmallVec::<Location, 3>::new();
        for (place, &argument) in arguments.iter().enumerate() {
            if in_memory != Some(place) {
                self.load(argument, &arguments);
            }
            places.push(self.place(argument).expect("a value that is read is somewhere"));
        }
        let bank = bank(self.graph, id);
        let dying = arguments.iter().filter(|argument| self.reads[argument.index()].len() == 1);
        let dying = dying.filter_map(|&argument| self.register(argument));
        let mut reusable = dying.filter(|register| register.bank == bank && !matches!(code, Code::Gather(_)));
        let hint = self.hints.get(&id).copied();
        let hint = hint.filter(|&hint| self.owner(hint).is_none() || reusable.clone().any(|register| register == hint));
        let out = hint.or(reusable.next()).unwrap_or_else(|| self.take_register(bank, &arguments));
        self.assembler.compute(code, out, &places);
        self.have_read(arguments);
        self.assign(id, out);
    }

    fn owner(&self, register: Register) -> Option<Id> {
        self.owners[register.bank as usize][usize::from(register.number)]
    }

    fn set_owner(&mut self, register: Register, owner: Option<Id>) {
        self.owners[register.bank as usize][usize::from(register.number)] = owner;
    }

    fn register(&self, id: Id) -> Option<Register> {
        self.state.get(&id)?.register
    }

    fn assign(&mut self, id: Id, register: Register) {
        self.state.entry(id).or_default().register = Some(register);
        self.set_owner(register, Some(id));
    }

    fn place(&mut self, id: Id) -> Option<Location> {
        self.place_of(id, self.state.get(&id).copied().unwrap_or_default())
    }

    /// The best place from which to read a value.
    fn place_of(&mut self, id: Id, held: Held) -> Option<Location> {
        if let Some(register) = held.register {
            return Some(Location::Register(register));
        }
        Some(Location::Memory(match self.graph[id].code {
            Code::Rows { buffer, offset } => Address::Rows { buffer, offset },
            Code::Fixed { buffer, offset } => Address::Fixed { buffer, offset },
            code if code.is_in_memory() => {
                let next = self.constants.len() as u32;
                Address::Constant(*self.constants.entry(code).or_insert(next))
            }
            _ => Address::Slot(held.slot?),
        }))
    }

    /// Brings a value into a register, without evicting any of `kept`.
    fn load(&mut self, id: Id, kept: &[Id]) -> Register {
        match self.place(id).expect("a value that is read is somewhere") {
            Location::Register(register) => register,
            memory => {
                let register = self.take_register(bank(self.graph, id), kept);
                self.assembler.copy(register.bank, Location::Register(register), memory);
                self.assign(id, register);
                register
            }
        }
    }

    /// A register that is free, or has been made so.
    fn take_register(&mut self, bank: Bank, kept: &[Id]) -> Register {
        let needs_store = |id: Id| !self.graph[id].code.is_in_memory() && self.state[&id].slot.is_none();
        // A value that is in memory already costs half as much to evict.
        let distance =
            |id: Id| (self.reads[id.index()].last().expect("it is alive") - self.now) << u32::from(!needs_store(id));
        let owners = || self.owners[bank as usize].iter().zip(0..);
        if let Some((_, number)) = owners().find(|(owner, _)| owner.is_none()) {
            return Register { bank, number };
        }
        let candidates =
            owners().filter_map(|(owner, number)| Some(((*owner)?, number))).filter(|(id, _)| !kept.contains(id));
        let (id, number) = candidates.max_by_key(|&(id, _)| distance(id)).expect("an instruction reads few registers");
        let (register, mut slot) = (Register { bank, number }, self.state[&id].slot);
        if needs_store(id) {
            let spilled = *slot.insert(self.take_slot());
            self.assembler.copy(bank, Location::Memory(Address::Slot(spilled)), Location::Register(register));
        }
        self.state.insert(id, Held { register: None, slot });
        self.set_owner(register, None);
        register
    }

    fn take_slot(&mut self) -> u32 {
        self.free_slots.pop().unwrap_or_else(|| {
            self.slots += 1;
            self.slots - 1
        })
    }

    /// Counts off this step's reads of some values, and frees the places of those that have no more.
    fn have_read(&mut self, ids: impl IntoIterator<Item = Id>) {
        for id in ids {
            let reads = &mut self.reads[id.index()];
            reads.pop_if(|time| *time == self.now);
            if reads.is_empty()
                && let Some(held) = self.state.remove(&id)
            {
                self.free_slots.extend(held.slot);
                held.register.into_iter().for_each(|register| self.set_owner(register, None));
            }
        }
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// The moves from one state to another. `source` says which value of the first each of the second takes.
    fn moves(&mut self, from: &State, to: &State, source: impl Fn(Id) -> Id) -> Vec<Move> {
        let mut moves = Vec::new();
        for (&id, wanted) in to {
            let (bank, held) = (bank(self.graph, id), from.get(&source(id)).copied().unwrap_or_default());
            // A value from a block that was skipped is nowhere, and may be anything.
            let Some(from) = self.place_of(source(id), held) else { continue };
            let register = wanted.register.filter(|_| wanted.register != held.register).map(Location::Register);
            let slot =
                wanted.slot.filter(|_| wanted.slot != held.slot).map(|slot| Location::Memory(Address::Slot(slot)));
            moves.extend(register.into_iter().chain(slot).map(|to| Move { bank, to, from }));
        }
        moves
    }

    fn open_if(&mut self, mask: Id) {
        let (register, skipped) = (self.load(mask, &[]), self.label());
        self.assembler.branch(Condition::None(register), skipped);
        self.have_read([mask]);
        self.open.push((skipped, self.state.clone()));
    }

    fn close_if(&mut self) {
        let (skipped, before) = self.open.pop().expect("the block is open");
        let (moves, end) = (self.moves(&before, &self.state.clone(), |id| id), self.label());
        if !moves.is_empty() {
            self.assembler.branch(Condition::Always, end);
        }
        self.assembler.bind(skipped);
        make_moves(self.assembler, moves);
        self.assembler.bind(end);
    }

    /// Every value from outside waits in memory. Those that the loop reads most also get the registers that it
    /// can spare.
    fn open_loop(&mut self, repeat: &Loop) {
        let (graph, before) = (self.graph, self.state.clone());
        let firsts = || repeat.carried.iter().map(|&id| graph[id].arguments[0]);
        self.have_read(firsts());
        for id in self.state.keys().copied().collect::<Vec<_>>() {
            let slot = self.state[&id].slot.or_else(|| (!graph[id].code.is_in_memory()).then(|| self.take_slot()));
            self.state.insert(id, Held { register: None, slot });
        }
        let source = |id: Id| if repeat.carried.contains(&id) { graph[id].arguments[0] } else { id };
        let mut outside: Vec<(Id, u32)> = repeat.outside.iter().map(|(&id, &reads)| (id, reads)).collect();
        outside.sort_by_key(|&(id, reads)| (Reverse(reads), id));
        for wanted in [Bank::Vectors, Bank::Masks] {
            self.owners[wanted as usize].fill(None);
            let usable = self.owners[wanted as usize].len() - 2;
            let carried = repeat.carried.iter().copied().filter(|&id| bank(graph, id) == wanted).take(usable);
            let read = outside.iter().filter(|&&(id, reads)| reads > 0 && bank(graph, id) == wanted).map(|read| read.0);
            let mut homeless = Vec::new();
            for id in carried.chain(read.take(usable.saturating_sub(repeat.pressure[wanted as usize]))) {
                match before.get(&source(id)).and_then(|held| held.register) {
                    Some(register) if self.owner(register).is_none() => self.assign(id, register),
                    _ => homeless.push(id),
                }
            }
            for id in homeless {
                let register = self.take_register(wanted, &[]);
                self.assign(id, register);
            }
        }
        for &id in &repeat.carried {
            if let Some(register) = self.register(id) {
                self.hints.insert(graph[id].arguments[1], register);
            } else {
                let slot = Some(self.take_slot());
                self.state.insert(id, Held { register: None, slot });
            }
        }
        let (start, top) = (self.state.clone(), self.label());
        let moves = self.moves(&before, &start, source);
        make_moves(self.assembler, moves);
        self.assembler.bind(top);
        self.open.push((top, start));
    }

    /// A loop with no mask is the one over the groups of rows.
    fn close_loop(&mut self, repeat: &Loop, again: Option<Id>) {
        let (graph, (top, start)) = (self.graph, self.open.pop().expect("the loop is open"));
        let mask = again.map(|again| self.load(again, &[]));
        let source = |id: Id| if repeat.carried.contains(&id) { graph[id].arguments[1] } else { id };
        let (moves, end) = (self.moves(&self.state.clone(), &start, source), self.label());
        let condition = match mask {
            None => Condition::MoreRows(graph.group()),
            Some(mask) if moves.is_empty() => Condition::Any(mask),
            Some(mask) => {
                self.assembler.branch(Condition::None(mask), end);
                Condition::Always
            }
        };
        make_moves(self.assembler, moves);
        self.assembler.branch(condition, top);
        self.assembler.bind(end);
        self.have_read(repeat.carried.iter().map(|&id| source(id)).chain(again).chain(repeat.outside.keys().copied()));
    }

    fn finish(self) -> Option<MachineCode> {
        self.assembler.leave(false);
        self.assembler.bind(EXIT);
        self.assembler.leave(true);
        let target = self.graph.target;
        let mut constants = vec![0; self.constants.len() * target.lanes()];
        for (code, number) in self.constants {
            for (lane, word) in constants[number as usize * target.lanes()..][..target.lanes()].iter_mut().enumerate() {
                *word = match code {
                    Code::Splat(bits) => (bits >> (lane % 2 * 32)) as u32,
                    Code::Vector(number) => self.graph.vectors[number as usize][lane],
                    Code::Always(true) => u32::MAX,
                    _ => 0,
                };
            }
        }
        Some(MachineCode { target, bytes: self.assembler.finish()?, constants, slots: self.slots as usize })
    }
}
