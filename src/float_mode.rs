//! The processor's floating-point mode, which must not change results, and its flag that tells of rounding.
//!
//! The mode belongs to a thread, and a new thread inherits it. A library built with `-ffast-math` turns on
//! flush-to-zero when it is loaded, and other code may change the rounding. So everything that computes with a
//! program's floats does so inside [`with_standard_floats`].

use std::ptr::from_mut;
use std::sync::LazyLock;

/// Runs `work` with subnormals kept and rounding to the nearest, and then gives the thread its own mode back.
#[inline]
pub fn with_standard_floats<R>(work: impl FnOnce() -> R) -> R {
    /// The compiler assumes that the mode never changes, so it could move inlined arithmetic past the change.
    #[inline(never)]
    fn apart<R>(work: impl FnOnce() -> R) -> R {
        std::hint::black_box(std::hint::black_box(work)())
    }

    let _restore = Restore::after_setting_standard();
    apart(work)
}

/// Holds the thread's own mode, and sets it again when dropped, as in a panic too.
struct Restore(register::Mode);

impl Restore {
    #[inline]
    fn after_setting_standard() -> Option<Restore> {
        let own = register::get();
        (own & register::CONTROLS != register::STANDARD).then(|| {
            register::set(register::STANDARD);
            Restore(own)
        })
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        register::set(self.0);
    }
}

/// The flag that the processor raises when it rounds a result, and that stays raised until it is lowered.
///
/// The compiler does not know of the flag, and may move arithmetic past it. So both ends take the `data` that the watched
/// arithmetic starts from and ends in, and the compiler must assume that they read and change it.
pub struct InexactFlag {
    /// An emulator may not keep the flag. It then always counts as raised.
    works: bool,
}

impl InexactFlag {
    #[inline(always)]
    pub fn lowered_before<T: ?Sized>(data: &mut T) -> InexactFlag {
        static WORKS: LazyLock<bool> = LazyLock::new(|| {
            let rounds = |term: f64| {
                let mut sums = [1.0; 16];
                register::lower_inexact(from_mut(&mut sums).cast());
                sums.iter_mut().for_each(|sum| *sum += term);
                register::is_inexact(from_mut(&mut sums).cast())
            };
            rounds(1e-20) && !rounds(0.5)
        });
        let works = *WORKS;
        register::lower_inexact(from_mut(data).cast());
        InexactFlag { works }
    }

    /// Whether anything may have been rounded since the flag was lowered.
    #[inline(always)]
    pub fn is_raised_after<T: ?Sized>(&self, data: &mut T) -> bool {
        register::is_inexact(from_mut(data).cast()) | !self.works
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    /// MXCSR, whose low six bits only record exceptions.
    pub type Mode = u32;
    pub const CONTROLS: Mode = !0x3f;
    pub const STANDARD: Mode = 0x1f80;

    #[inline]
    pub fn get() -> Mode {
        let mut mode = 0;
        // SAFETY: it writes the four bytes of `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut mode, options(nostack, preserves_flags)) };
        mode
    }

    pub fn set(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the thread had when it called us.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &mode, options(nostack)) };
    }

    const INEXACT: Mode = 1 << 5;

    #[inline(always)]
    pub fn lower_inexact(data: *mut u8) {
        let mode = get() & !INEXACT;
        // SAFETY: only a record of exceptions changes, and `data` is not used.
        unsafe { asm!("ldmxcsr [{}] /* {} */", in(reg) &mode, in(reg) data, options(nostack)) };
    }

    #[inline(always)]
    pub fn is_inexact(data: *mut u8) -> bool {
        let mut mode: Mode = 0;
        // SAFETY: it writes the four bytes of `mode`, and `data` is not used.
        unsafe { asm!("stmxcsr [{}] /* {} */", in(reg) &mut mode, in(reg) data, options(nostack)) };
        mode & INEXACT != 0
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR.
    pub type Mode = u64;
    pub const CONTROLS: Mode = Mode::MAX;
    pub const STANDARD: Mode = 0;

    #[inline]
    pub fn get() -> Mode {
        let mode;
        // SAFETY: reading the register has no effect.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode
    }

    pub fn set(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the thread had when it called us.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }

    #[inline(always)]
    pub fn lower_inexact(data: *mut u8) {
        // SAFETY: FPSR only records exceptions, and `data` is not used.
        unsafe { asm!("msr fpsr, xzr /* {} */", in(reg) data, options(nostack)) };
    }

    #[inline(always)]
    pub fn is_inexact(data: *mut u8) -> bool {
        const INEXACT: u64 = 1 << 4;
        let status: u64;
        // SAFETY: reading the register has no effect, and `data` is not used.
        unsafe { asm!("mrs {}, fpsr /* {} */", out(reg) status, in(reg) data, options(nostack)) };
        status & INEXACT != 0
    }
}

/// Other processors are taken to be in the standard mode.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Mode = u32;
    pub const CONTROLS: Mode = 0;
    pub const STANDARD: Mode = 0;

    pub fn get() -> Mode {
        STANDARD
    }

    pub fn set(_: Mode) {}

    pub fn lower_inexact(_: *mut u8) {}

    pub fn is_inexact(_: *mut u8) -> bool {
        true
    }
}
