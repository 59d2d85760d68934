//! Maps machine code, and calls it. This is the only unsafe part of the generator.
//!
//! A kernel reaches memory in three ways: the rows of a group, a fixed stretch, and an index that it first holds
//! to the argument [`Argument::LastIndex`]. [`Executable::call`] checks that each buffer is long enough for the
//! first two, and sets that argument itself. So no program, and no caller, can make a kernel reach outside.

use super::emit::MachineCode;
use super::interface::{Argument, Buffer, Interface};
use crate::interp::tile::Tile;
use memmap2::{Mmap, MmapMut};
use smallvec::SmallVec;
use std::cell::RefCell;

/// The words that a caller gives for one of a kernel's buffers.
pub enum Memory<'a> {
    Read(&'a [u32]),
    Write(&'a mut [u32]),
    Tile(Tile),
    /// The words that were given for another buffer, to be read before they are written.
    SameAs(usize),
}

/// A buffer as a kernel gets it.
#[derive(Clone, Copy)]
pub(super) struct Raw {
    pub start: *mut u32,
    pub length: usize,
}

pub struct Executable {
    /// The constants, and then the code.
    pages: Mmap,
    entry: usize,
    slots: usize,
    interface: Interface,
    group: usize,
    #[cfg(all(test, target_arch = "x86_64"))]
    is_emulated: bool,
}

/// Room for a vector of any target.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Slot(#[expect(dead_code, reason = "reached through a pointer")] [u32; 16]);

thread_local! {
    static SLOTS: RefCell<Vec<Slot>> = const { RefCell::new(Vec::new()) };
}

cfg_select! {
    target_arch = "x86_64" => {
        type Entry = unsafe extern "sysv64" fn(*const *mut u32, *mut u32, *const u8, *mut Slot, usize) -> u64;
    }
    _ => {
        type Entry = unsafe extern "C" fn(*const *mut u32, *mut u32, *const u8, *mut Slot, usize) -> u64;
    }
}

impl Executable {
    /// `None` if the system refuses. The pages are never writable and executable at once.
    pub fn new(code: MachineCode, interface: Interface, group: usize) -> Option<Executable> {
        let constants: &[u8] = bytemuck::cast_slice(&code.constants);
        let entry = constants.len().next_multiple_of(size_of::<Slot>());
        let mut pages = MmapMut::map_anon(entry + code.bytes.len()).ok()?;
        pages[..constants.len()].copy_from_slice(constants);
        pages[entry..].copy_from_slice(&code.bytes);
        let pages = pages.make_exec().ok()?;
        #[cfg(target_arch = "aarch64")]
        refresh_instructions(&pages);
        #[cfg(all(test, target_arch = "x86_64"))]
        let is_emulated = !code.target.runs_here();
        #[cfg(not(all(test, target_arch = "x86_64")))]
        assert!(code.target.runs_here(), "code is generated only for this processor");
        Some(Executable {
            pages,
            entry,
            slots: code.slots,
            interface,
            group,
            #[cfg(all(test, target_arch = "x86_64"))]
            is_emulated,
        })
    }

    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    pub fn group(&self) -> usize {
        self.group
    }

    /// As [`Kernel::call`](super::Kernel::call). It panics unless the buffers suit the interface.
    pub fn call(&self, buffers: &mut [Memory], arguments: &mut [u32], rows: usize) -> Result<(), usize> {
        let Interface { buffers: kinds, arguments: wanted, written, .. } = &self.interface;
        assert!(rows > 0 && buffers.len() == kinds.len() && arguments.len() == wanted.len());
        let padded = rows.next_multiple_of(self.group);
        // Collecting would copy the whole inline array, which shows beside a short kernel.
        let mut raws = SmallVec::<Raw, 32>::new();
        buffers.iter_mut().zip(written).for_each(|(memory, &is_written)| raws.push(memory.raw(is_written)));
        for (number, (memory, kind)) in buffers.iter().zip(kinds.iter()).enumerate() {
            if let Memory::SameAs(other) = *memory {
                raws[number] = raws[other];
            }
            let least = match *kind {
                Buffer::Plane(_) | Buffer::Constants(_) => 1,
                Buffer::ShortPlane { padded, .. } => padded,
                _ => padded,
            };
            assert!(raws[number].length >= least, "{kind:?} is too short");
        }
        for (argument, wanted) in arguments.iter_mut().zip(wanted.iter()) {
            if let Argument::LastIndex(buffer) = *wanted {
                // A gather reads its indices as signed.
                *argument = (raws[buffer as usize].length - 1).min(i32::MAX as usize) as u32;
            }
        }
        match self.enter(&raws, arguments, padded * size_of::<u32>()) {
            0 => Ok(()),
            exit => Err((exit - 1) as usize / size_of::<u32>()),
        }
    }

    fn enter(&self, raws: &[Raw], arguments: &mut [u32], end: usize) -> u64 {
        #[cfg(all(test, target_arch = "x86_64"))]
        if self.is_emulated {
            return self.emulate(raws, arguments, end);
        }
        let mut starts = SmallVec::<*mut u32, 32>::new();
        raws.iter().for_each(|raw| starts.push(raw.start));
        SLOTS.with_borrow_mut(|slots| {
            slots.resize(slots.len().max(self.slots), Slot([0; 16]));
            // SAFETY: the pages hold a function of this type, for instructions that this processor has. It keeps
            // to its buffers, as the head of this file explains, and `call` borrows those until it returns.
            unsafe {
                let entry = std::mem::transmute::<*const u8, Entry>(self.pages.as_ptr().add(self.entry));
                entry(starts.as_ptr(), arguments.as_mut_ptr(), self.pages.as_ptr(), slots.as_mut_ptr(), end)
            }
        })
    }

    #[cfg(all(test, target_arch = "x86_64"))]
    fn emulate(&self, raws: &[Raw], arguments: &mut [u32], end: usize) -> u64 {
        // SAFETY: each buffer is borrowed for the whole call.
        let copy = |raw: &Raw| unsafe { std::slice::from_raw_parts(raw.start, raw.length) }.to_vec();
        let mut buffers: Vec<Vec<u32>> = raws.iter().map(copy).collect();
        // Buffers that are the same words here must be so there too.
        let is_written_at =
            |raw: &Raw, number: usize| self.interface.written[number] && raws[number].start == raw.start;
        let owner = |(own, raw)| (0..raws.len()).find(|&number| is_written_at(raw, number)).unwrap_or(own);
        let owners: Vec<usize> = raws.iter().enumerate().map(owner).collect();
        let code = super::emulator::Code { pages: &self.pages, entry: self.entry, slots: self.slots };
        let exit = super::emulator::run(code, &mut buffers, &owners, arguments, end);
        for ((raw, words), _) in raws.iter().zip(buffers).zip(&self.interface.written).filter(|(_, is)| **is) {
            // SAFETY: a buffer that the kernel writes is borrowed mutably.
            unsafe { std::slice::from_raw_parts_mut(raw.start, raw.length) }.copy_from_slice(&words);
        }
        exit
    }
}

impl Memory<'_> {
    fn raw(&mut self, is_written: bool) -> Raw {
        let shared = |words: &[u32]| Raw { start: words.as_ptr().cast_mut(), length: words.len() };
        let sole = |words: &mut [u32]| Raw { start: words.as_mut_ptr(), length: words.len() };
        match (self, is_written) {
            (Memory::Write(words), _) => sole(words),
            (Memory::Tile(tile), true) => sole(tile),
            (Memory::Tile(tile), false) => shared(tile),
            (Memory::Read(words), false) => shared(words),
            (Memory::SameAs(_), false) => shared(&[]),
            (Memory::Read(_) | Memory::SameAs(_), true) => panic!("a kernel writes only to words that it may"),
        }
    }
}

/// An Arm processor does not notice by itself that memory now holds other instructions.
#[cfg(target_arch = "aarch64")]
fn refresh_instructions(code: &[u8]) {
    cfg_select! {
        target_vendor = "apple" => {
            unsafe extern "C" {
                fn sys_icache_invalidate(start: *const u8, length: usize);
            }
            // SAFETY: the range is mapped.
            unsafe { sys_icache_invalidate(code.as_ptr(), code.len()) }
        }
        unix => {
            unsafe extern "C" {
                fn __clear_cache(start: *const u8, end: *const u8);
            }
            // SAFETY: the range is mapped.
            unsafe { __clear_cache(code.as_ptr(), code.as_ptr_range().end) }
        }
        _ => {
            let _ = code;
        }
    }
}
