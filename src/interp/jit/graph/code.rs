//! The vector instructions that every operation is lowered to.

/// What a node of the graph computes. Each is one machine instruction, or a few where a set lacks it.
///
/// A vector is a row of 32-bit lanes. The instructions on `double`s and 64-bit products read each two lanes as
/// one, so a word for each row takes two such vectors. A *quad* is four lanes: 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// The same 64 bits throughout.
    Splat(u64),
    /// One of the graph's constant vectors.
    Vector(u32),
    /// A mask that holds in every lane, or in none.
    Always(bool),
    /// A buffer's words, from `offset` words past the first row of the group.
    Rows {
        buffer: u32,
        offset: u32,
    },
    /// A buffer's words, from `offset` on.
    Fixed {
        buffer: u32,
        offset: u32,
    },
    /// What a loop hands from turn to turn.
    Carried,
    CarriedMask,

    /// One of the kernel's arguments, in every lane.
    Argument(u32),
    /// In every lane, the word of a buffer that the first lane indexes.
    Fetch(u32),
    /// In each lane, the word of a buffer that the lane indexes.
    Gather(u32),
    Copy,

    Add,
    Sub,
    Mul,
    /// The 64-bit products of the even lanes.
    MulEven,
    /// The 64-bit products of the first two lanes of a quad, or of the last two.
    MulLow,
    MulHigh,
    And,
    /// The second argument, less the bits of the first.
    AndNot,
    Or,
    Xor,
    /// Any function of three bits, as the truth table that it gives for 0xf0, 0xcc and 0xaa.
    Logic(u8),
    /// These three take counts below 32.
    Shl,
    Shr,
    ShrSigned,
    ShlBy(u8),
    ShrBy(u8),
    ShrSignedBy(u8),
    Rotate,
    MinSigned,
    MaxSigned,
    MinUnsigned,
    MaxUnsigned,

    Equal,
    /// Compares signed words.
    Greater,
    /// Compares unsigned words.
    Above,
    /// Whether the words have a bit in common.
    Overlap,
    FloatEqual,
    FloatAbove,
    FloatAtLeast,
    MaskAnd,
    MaskAndNot,
    MaskOr,
    MaskXor,
    MaskNot,
    /// Holds in every lane if its argument holds in any.
    MaskAny,
    /// Takes a mask. It gives the second argument where that holds, and the third elsewhere.
    Blend,

    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    FloatSqrt,
    /// The first argument if it is less than the second, and otherwise the second.
    FloatLesser,
    FloatGreater,
    /// As the operations of these names.
    FloatMin,
    FloatMax,
    FloatToSigned,
    SignedToFloat,
    UnsignedToFloat,
    /// Truncates a float that fits.
    FloatToSignedInRange,
    FloatRound(Rounding),

    DoubleAdd,
    DoubleSub,
    DoubleMul,
    DoubleDiv,
    DoubleSqrt,
    DoubleLesser,
    DoubleMin,
    DoubleRound(Rounding),
    /// These three give a vector of 64 ones where they hold, and zeros elsewhere.
    DoubleEqual,
    DoubleAbove,
    DoubleAtLeast,
    /// The floats in one half of a vector, as `double`s.
    WidenLow,
    WidenHigh,
    /// Rounds two vectors of `double`s to the two halves of a vector of floats.
    Narrow,

    /// In each quad, the first two lanes of both arguments by turns, or the last two.
    ZipLow,
    ZipHigh,
    /// In each quad, the even lanes of the first argument and then those of the second, or the odd lanes.
    Evens,
    Odds,
    /// Copies each odd lane to the even one before it.
    OddToEven,
    /// Exchanges the second and the third lane of each quad.
    SwapMiddles,
    /// The first lane, in every lane.
    First,
    /// The lanes of the second argument that the first indexes, modulo their number.
    Permute,
    /// The bytes of the second argument that the first indexes.
    PermuteBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    ToZero,
}

impl Code {
    pub fn gives_mask(self) -> bool {
        use Code::*;
        matches!(self, Always(_) | CarriedMask | MaskAnd | MaskAndNot | MaskOr | MaskXor | MaskNot | MaskAny)
            || matches!(self, Equal | Greater | Above | Overlap | FloatEqual | FloatAbove | FloatAtLeast)
    }

    /// Whether its value is in memory from the start, so that it needs no instruction and is never spilled.
    pub fn is_in_memory(self) -> bool {
        use Code::*;
        matches!(self, Splat(_) | Vector(_) | Always(_) | Rows { .. } | Fixed { .. })
    }

    pub fn commutes(self) -> bool {
        use Code::*;
        matches!(self, Add | Mul | MulEven | And | Or | Xor | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned)
            || matches!(self, Equal | Overlap | FloatEqual | MaskAnd | MaskOr | MaskXor)
            || matches!(self, FloatAdd | FloatMul | DoubleAdd | DoubleMul)
    }
}
