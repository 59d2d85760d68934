//! Turns any want of memory into a message and exit status 2, rather than an abort or a kill.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

/// The system's allocator, which ends the process when it fails while the command runs.
pub struct Allocator;

// SAFETY: every method passes its arguments on to `System`, and its result back.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        or_exit(unsafe { System.realloc(memory, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

#[inline]
fn or_exit(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() && super::WORDS.get().is_some() { exit(bytes) } else { memory }
}

#[cold]
fn exit(bytes: usize) -> ! {
    // Writing here allocates nothing, and the lock keeps other threads from saying the same.
    let mut out = std::io::stderr().lock();
    let _ = writeln!(out, "error: not enough memory for another {} MiB", bytes.div_ceil(1 << 20));
    // SAFETY: it takes any status. Unlike `exit`, it runs no clean-up that might allocate.
    unsafe { libc::_exit(2) }
}

/// Makes Linux refuse memory that the machine or the container lacks. Left alone, it grants that, and kills the
/// process that uses it. A limit that the user has set with `ulimit -d` stands instead.
#[cfg(target_os = "linux")]
pub fn limit() {
    /// Stacks count towards the limit even where they are never used.
    const LEAST_BYTES: u64 = 1 << 30;

    let Ok(mut machine) = sysinfo::System::new() else { return };
    machine.refresh_memory();
    let mut data = current(libc::RLIMIT_DATA as _);
    // A total of 0 means that `/proc` cannot be read.
    if data.rlim_cur == libc::RLIM_INFINITY && machine.total_memory() > 0 {
        let container = machine.cgroup_limits().filter(|group| group.total_memory < machine.total_memory());
        let container = container.map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
        let bytes = container.min(machine.available_memory() + machine.free_swap()).max(LEAST_BYTES);
        data.rlim_cur = libc::rlim_t::try_from(bytes).unwrap_or(libc::RLIM_INFINITY);
        // SAFETY: the pointer is to a whole `rlimit`.
        unsafe { libc::setrlimit(libc::RLIMIT_DATA, &data) };
    }
    // Each of glibc's arenas reserves 64 MiB of addresses, and it makes one for each thread.
    #[cfg(target_env = "gnu")]
    if current(libc::RLIMIT_AS as _).rlim_cur != libc::RLIM_INFINITY {
        // SAFETY: it takes any numbers.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    }
}

/// Other systems refuse memory, or swap, of their own accord.
#[cfg(not(target_os = "linux"))]
pub fn limit() {}

#[cfg(target_os = "linux")]
fn current(resource: i32) -> libc::rlimit {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a whole `rlimit`.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    limit
}
