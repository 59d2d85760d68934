//! The instruction sets that kernels are compiled for, and the choice among them at run time.

use fearless_simd::Level;
use std::fmt;
use std::str::FromStr;

/// A family of vector instructions. Results never depend on which one is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SimdLevel {
    /// What every processor of the target has.
    Baseline,
    Avx2,
    Avx512,
    Neon,
}

impl SimdLevel {
    /// Every level, whether or not this machine has it.
    pub const ALL: [SimdLevel; 4] = [Self::Baseline, Self::Avx2, Self::Avx512, Self::Neon];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }

    /// The levels that this machine can run, the fastest last.
    pub fn available() -> Vec<SimdLevel> {
        Self::ALL.into_iter().filter(|&level| Isa::new(level).is_some()).collect()
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for SimdLevel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = Self::ALL.into_iter().find(|level| level.to_string().eq_ignore_ascii_case(text));
        named.ok_or_else(|| "expected baseline, avx2, avx512 or neon".to_owned())
    }
}

/// Proof that the machine has a [`SimdLevel`].
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Baseline(fearless_simd::Sse2),
    #[cfg(target_arch = "aarch64")]
    Baseline(fearless_simd::Neon),
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    Baseline(fearless_simd::Fallback),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
}

impl Isa {
    /// `None` if the machine lacks `level`.
    pub fn new(level: SimdLevel) -> Option<Isa> {
        match level {
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Baseline => Level::new().as_sse2().map(Isa::Baseline),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => Level::new().as_avx2().map(Isa::Avx2),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => Level::new().as_avx512().map(Isa::Avx512),
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Baseline | SimdLevel::Neon => Level::new().as_neon().map(Isa::Baseline),
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
            SimdLevel::Baseline => Some(Isa::Baseline(fearless_simd::Fallback::new())),
            _ => None,
        }
    }
}

/// Compiles `$body` once for each level, and runs the copy for `$isa` with `$simd` as its token.
/// Only code that is inlined into `$body` gains the level's instructions.
macro_rules! vectorised {
    ($isa:expr, $simd:pat => $body:expr) => {
        match $isa {
            $crate::interp::simd::Isa::Baseline(token) => vectorised!(@run token, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::interp::simd::Isa::Avx2(token) => vectorised!(@run token, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::interp::simd::Isa::Avx512(token) => vectorised!(@run token, $simd, $body),
        }
    };
    (@run $token:ident, $simd:pat, $body:expr) => {
        fearless_simd::Simd::vectorize($token, #[inline(always)] || {
            let $simd = $token;
            $body
        })
    };
}
pub(super) use vectorised;
