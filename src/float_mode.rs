//! Keeps the processor's floating-point mode from changing results.
//!
//! The mode belongs to a thread, and a new thread inherits it. A library built with `-ffast-math` turns on
//! flush-to-zero when it is loaded, and other code may change the rounding. So everything that computes with a
//! program's floats does so inside [`with_standard_floats`].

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
}
