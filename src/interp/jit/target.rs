//! The instruction sets that code is generated for.

use super::graph::Code;
use crate::interp::simd::{Isa, SimdLevel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Avx2,
    Avx512,
    Neon,
}

impl Target {
    pub const COUNT: usize = 3;

    /// `None` if there is no generator for the level.
    pub fn of(level: SimdLevel) -> Option<Target> {
        match level {
            SimdLevel::Avx2 => Some(Target::Avx2),
            SimdLevel::Avx512 => Some(Target::Avx512),
            SimdLevel::Neon => Some(Target::Neon).filter(|target| target.runs_here()),
            SimdLevel::Baseline => None,
        }
    }

    /// Whether this processor has the instructions, and its system is one on which new code can be made to run.
    pub fn runs_here(self) -> bool {
        match self {
            Target::Avx2 => Isa::new(SimdLevel::Avx2).is_some(),
            Target::Avx512 => Isa::new(SimdLevel::Avx512).is_some(),
            Target::Neon => cfg!(all(target_arch = "aarch64", unix)),
        }
    }

    /// How many words a vector holds.
    pub fn lanes(self) -> usize {
        match self {
            Target::Avx2 => 8,
            Target::Avx512 => 16,
            Target::Neon => 4,
        }
    }

    /// How many vector registers the allocator may use. The assembler keeps those above for itself.
    pub fn registers(self) -> u8 {
        match self {
            Target::Avx2 => 15,
            Target::Avx512 => 31,
            Target::Neon => 30,
        }
    }

    /// Whether masks have registers of their own. Otherwise a mask is a vector whose lanes are all zeros or all ones.
    pub fn has_mask_registers(self) -> bool {
        self == Target::Avx512
    }

    /// Whether it has an instruction that only some sets have. Lowering spells the others out.
    pub fn has(self, code: Code) -> bool {
        use Code::*;
        match code {
            Rotate | Logic(_) => self == Target::Avx512,
            Above | Overlap | UnsignedToFloat => self != Target::Avx2,
            MulEven | OddToEven | SwapMiddles | Permute | FloatToSigned | FloatLesser | FloatGreater | DoubleLesser => {
                self != Target::Neon
            }
            MulLow | MulHigh | PermuteBytes | FloatToSignedInRange | FloatMin | FloatMax | DoubleMin => {
                self == Target::Neon
            }
            _ => true,
        }
    }
}
