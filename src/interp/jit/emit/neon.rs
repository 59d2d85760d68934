//! The assembler for AArch64. Every instruction is one word: an opcode with register numbers added in.

use super::{Address, Assembler, Bank, Condition, Label, Labels, Location, Register};
use crate::interp::jit::graph::{Code, Rounding};

const BUFFERS: u32 = 0;
const ARGUMENTS: u32 = 1;
const CONSTANTS: u32 = 2;
const SLOTS: u32 = 3;
const END: u32 = 4;
/// The start of the group, in bytes.
const GROUP: u32 = 5;
/// Two general registers and a vector register that hold nothing from one instruction of the graph to the next.
const BASE: u32 = 9;
const INDEX: u32 = 10;
const SPARE: u32 = 31;
/// The stack pointer, or zero, according to the instruction.
const STACK: u32 = 31;

const ORR: u32 = 0x4ea0_1c00;
const ADD_X: u32 = 0x8b00_0000;
const MOVZ_X: u32 = 0xd280_0000;
const MOVK_X: u32 = 0xf280_0000;
const LDR_Q: u32 = 0x3dc0_0000;
const STR_Q: u32 = 0x3d80_0000;
const STR_S: u32 = 0xbd00_0000;
const B: u32 = 0x1400_0000;

/// The opcode of an instruction on vectors, and whether it takes its two arguments in the other order.
fn opcode(code: Code) -> (u32, bool) {
    use Code::*;
    /// Makes an instruction on floats into the same one on `double`s.
    const DOUBLE: u32 = 1 << 22;
    let round = |rounding| match rounding {
        Rounding::Nearest => 0x4e21_8800, // frintn
        Rounding::Down => 0x4e21_9800,    // frintm
        Rounding::Up => 0x4ea1_8800,      // frintp
        Rounding::ToZero => 0x4ea1_9800,  // frintz
    };
    let opcode = match code {
        Add => 0x4ea0_8400,                                                // add
        Sub => 0x6ea0_8400,                                                // sub
        Mul => 0x4ea0_9c00,                                                // mul
        MulLow => 0x2ea0_c000,                                             // umull
        MulHigh => 0x6ea0_c000,                                            // umull2
        And | MaskAnd => 0x4e20_1c00,                                      // and
        AndNot | MaskAndNot => 0x4e60_1c00,                                // bic
        Or | MaskOr => ORR,                                                // orr
        Xor | MaskXor => 0x6e20_1c00,                                      // eor
        MaskNot => 0x6e20_5800,                                            // not
        Shl | Shr => 0x6ea0_4400,                                          // ushl
        ShrSigned => 0x4ea0_4400,                                          // sshl
        ShlBy(count) => 0x4f20_5400 | u32::from(count) << 16,              // shl
        ShrBy(count) => 0x6f00_0400 | (64 - u32::from(count)) << 16,       // ushr
        ShrSignedBy(count) => 0x4f00_0400 | (64 - u32::from(count)) << 16, // sshr
        MinSigned => 0x4ea0_6c00,                                          // smin
        MaxSigned => 0x4ea0_6400,                                          // smax
        MinUnsigned => 0x6ea0_6c00,                                        // umin
        MaxUnsigned => 0x6ea0_6400,                                        // umax
        Equal => 0x6ea0_8c00,                                              // cmeq
        Greater => 0x4ea0_3400,                                            // cmgt
        Above => 0x6ea0_3400,                                              // cmhi
        Overlap => 0x4ea0_8c00,                                            // cmtst
        FloatEqual => 0x4e20_e400,                                         // fcmeq
        FloatAbove => 0x6ea0_e400,                                         // fcmgt
        FloatAtLeast => 0x6e20_e400,                                       // fcmge
        FloatAdd => 0x4e20_d400,                                           // fadd
        FloatSub => 0x4ea0_d400,                                           // fsub
        FloatMul => 0x6e20_dc00,                                           // fmul
        FloatDiv => 0x6e20_fc00,                                           // fdiv
        FloatSqrt => 0x6ea1_f800,                                          // fsqrt
        FloatMin => 0x4ea0_f400,                                           // fmin
        FloatMax => 0x4e20_f400,                                           // fmax
        SignedToFloat => 0x4e21_d800,                                      // scvtf
        UnsignedToFloat => 0x6e21_d800,                                    // ucvtf
        FloatToSignedInRange => 0x4ea1_b800,                               // fcvtzs
        WidenLow => 0x0e61_7800,                                           // fcvtl
        WidenHigh => 0x4e61_7800,                                          // fcvtl2
        ZipLow => 0x4e80_3800,                                             // zip1
        ZipHigh => 0x4e80_7800,                                            // zip2
        Evens => 0x4e80_1800,                                              // uzp1
        Odds => 0x4e80_5800,                                               // uzp2
        First => 0x4e04_0400,                                              // dup
        PermuteBytes => 0x4e00_0000,                                       // tbl
        FloatRound(rounding) => round(rounding),
        DoubleRound(rounding) => round(rounding) | DOUBLE,
        DoubleAdd => opcode(FloatAdd).0 | DOUBLE,
        DoubleSub => opcode(FloatSub).0 | DOUBLE,
        DoubleMul => opcode(FloatMul).0 | DOUBLE,
        DoubleDiv => opcode(FloatDiv).0 | DOUBLE,
        DoubleSqrt => opcode(FloatSqrt).0 | DOUBLE,
        DoubleMin => opcode(FloatMin).0 | DOUBLE,
        DoubleEqual => opcode(FloatEqual).0 | DOUBLE,
        DoubleAbove => opcode(FloatAbove).0 | DOUBLE,
        DoubleAtLeast => opcode(FloatAtLeast).0 | DOUBLE,
        _ => unreachable!("NEON has no one instruction for {code:?}"),
    };
    (opcode, matches!(code, AndNot | MaskAndNot | PermuteBytes))
}

pub struct Neon {
    words: Vec<u32>,
    labels: Labels,
}

impl Neon {
    pub fn new() -> Neon {
        let mut assembler = Neon { words: Vec::new(), labels: Labels::default() };
        assembler.emit(0xd100_0000 | 64 << 10, [STACK, STACK]); // sub
        assembler.callers_registers(0x6d00_0000); // stp
        assembler.emit(MOVZ_X, [GROUP]);
        assembler
    }

    /// Adds an instruction whose registers go in the usual fields: the result, then up to two arguments.
    fn emit<const N: usize>(&mut self, opcode: u32, registers: [u32; N]) {
        self.words.push(registers.iter().zip([0, 5, 16]).fold(opcode, |word, (number, shift)| word | number << shift));
    }

    /// Stores or loads the low halves of registers 8 to 15, which a function must leave as it found them.
    fn callers_registers(&mut self, opcode: u32) {
        for pair in 0..4 {
            self.emit(opcode | (2 * pair) << 15 | (9 + 2 * pair) << 10, [8 + 2 * pair, STACK]);
        }
    }

    /// Loads or stores `size` bytes at some distance from a base. The instruction itself holds only a short one.
    fn access(&mut self, opcode: u32, size: u32, register: u32, base: u32, distance: u32) {
        if distance / size < 1 << 12 {
            return self.emit(opcode | (distance / size) << 10, [register, base]);
        }
        self.add_distance(base, distance);
        self.emit(opcode, [register, BASE]);
    }

    /// Sets [`BASE`].
    fn add_distance(&mut self, base: u32, distance: u32) {
        self.emit(MOVZ_X | (distance & 0xffff) << 5, [INDEX]);
        if distance > 0xffff {
            self.emit(MOVK_X | 1 << 21 | (distance >> 16) << 5, [INDEX]);
        }
        self.emit(ADD_X, [BASE, base, INDEX]);
    }

    /// Sets [`BASE`].
    fn buffer(&mut self, buffer: u32) {
        self.access(0xf940_0000, 8, BASE, BUFFERS, 8 * buffer); // ldr
    }

    fn transfer(&mut self, opcode: u32, register: u32, address: Address) {
        let (base, distance) = match address {
            Address::Slot(number) => (SLOTS, 16 * number),
            Address::Constant(number) => (CONSTANTS, 16 * number),
            Address::Rows { buffer, offset } | Address::Fixed { buffer, offset } => {
                self.buffer(buffer);
                (BASE, 4 * offset)
            }
        };
        if let Address::Rows { .. } = address {
            self.emit(ADD_X, [BASE, BASE, GROUP]);
        }
        self.access(opcode, 16, register, base, distance);
    }

    /// Sets [`INDEX`] to the address of the word past [`BASE`] that a lane indexes.
    fn indexed(&mut self, index: u32, lane: u32) {
        self.emit(0x0e04_3c00 | lane << 19, [INDEX, index]); // umov
        self.emit(ADD_X | 2 << 10, [INDEX, BASE, INDEX]);
    }

    /// Each of the three instructions overwrites a different one of the arguments.
    fn blend(&mut self, out: u32, [mask, yes, no]: [u32; 3]) {
        if out == no {
            return self.emit(0x6ea0_1c00, [out, yes, mask]); // bit
        }
        if out == yes {
            return self.emit(0x6ee0_1c00, [out, no, mask]); // bif
        }
        if out != mask {
            self.emit(ORR, [out, mask, mask]);
        }
        self.emit(0x6e60_1c00, [out, yes, no]); // bsl
    }
}

impl Assembler for Neon {
    fn memory_argument(&self, _: Code) -> Option<usize> {
        None
    }

    fn compute(&mut self, code: Code, out: Register, arguments: &[Location]) {
        const LD1R: u32 = 0x4d40_c800;
        let [a, b, c] = [0, 1, 2].map(|place| match arguments.get(place) {
            Some(Location::Register(register)) => register.number.into(),
            _ => 0,
        });
        let out = out.number.into();
        match code {
            Code::Argument(number) => {
                self.add_distance(ARGUMENTS, 4 * number);
                self.emit(LD1R, [out, BASE]);
            }
            Code::Fetch(buffer) => {
                self.buffer(buffer);
                self.indexed(a, 0);
                self.emit(LD1R, [out, INDEX]);
            }
            Code::Gather(buffer) => {
                self.buffer(buffer);
                for lane in 0..4 {
                    self.indexed(a, lane);
                    self.emit(0x0d40_8000 | (lane / 2) << 30 | (lane % 2) << 12, [out, INDEX]); // ld1
                }
            }
            Code::Copy => self.emit(ORR, [out, a, a]),
            Code::MaskAny => {
                self.emit(0x6eb0_a800, [out, a]); // umaxv
                self.emit(opcode(Code::First).0, [out, out]);
            }
            Code::Blend => self.blend(out, [a, b, c]),
            Code::Shr | Code::ShrSigned => {
                self.emit(0x6ea0_b800, [SPARE, b]); // neg
                self.emit(opcode(code).0, [out, a, SPARE]);
            }
            Code::Narrow => {
                self.emit(0x0e61_6800, [SPARE, a]); // fcvtn
                self.emit(0x4e61_6800, [SPARE, b]); // fcvtn2
                self.emit(ORR, [out, SPARE, SPARE]);
            }
            _ => match opcode(code) {
                (opcode, true) => self.emit(opcode, [out, b, a]),
                (opcode, false) => self.emit(opcode, [out, a, b]),
            },
        }
    }

    fn copy(&mut self, _: Bank, to: Location, from: Location) {
        match (to, from) {
            (Location::Register(to), Location::Register(from)) => {
                self.emit(ORR, [to, from, from].map(|r| r.number.into()))
            }
            (Location::Register(to), Location::Memory(from)) => self.transfer(LDR_Q, to.number.into(), from),
            (Location::Memory(to), Location::Register(from)) => self.transfer(STR_Q, from.number.into(), to),
            (Location::Memory(to), Location::Memory(from)) => {
                self.transfer(LDR_Q, SPARE, from);
                self.transfer(STR_Q, SPARE, to);
            }
        }
    }

    fn store_argument(&mut self, argument: u32, value: Register) {
        self.access(STR_S, 4, value.number.into(), ARGUMENTS, 4 * argument);
    }

    fn store_word(&mut self, buffer: u32, index: Register, value: Register) {
        self.buffer(buffer);
        self.indexed(index.number.into(), 0);
        self.emit(STR_S, [value.number.into(), INDEX]);
    }

    fn bind(&mut self, label: Label) {
        self.labels.bind(label, self.words.len());
    }

    fn branch(&mut self, condition: Condition, label: Label) {
        if let Condition::Any(mask) | Condition::None(mask) = condition {
            self.emit(0x6ea0_a400, [SPARE, mask.number.into(), mask.number.into()]); // umaxp
            self.emit(0x9e66_0000, [INDEX, SPARE]); // fmov
        }
        if let Condition::MoreRows(rows) = condition {
            self.emit(0x9100_0000 | (4 * rows as u32) << 10, [GROUP, GROUP]); // add
            self.emit(0xeb00_0000, [STACK, GROUP, END]); // cmp
        }
        self.labels.branches.push((self.words.len(), label));
        self.words.push(match condition {
            Condition::Always => B,
            Condition::Any(_) => 0xb500_0000 | INDEX,  // cbnz
            Condition::None(_) => 0xb400_0000 | INDEX, // cbz
            Condition::MoreRows(_) => 0x5400_0003,     // b.lo
        });
    }

    fn leave(&mut self, is_early: bool) {
        match is_early {
            true => self.emit(0x9100_0000 | 1 << 10, [0, GROUP]), // add
            false => self.emit(MOVZ_X, [0]),
        }
        self.callers_registers(0x6d40_0000); // ldp
        self.emit(0x9100_0000 | 64 << 10, [STACK, STACK]); // add
        self.words.push(0xd65f_03c0); // ret
    }

    fn finish(&mut self) -> Option<Vec<u8>> {
        // A conditional branch has 19 bits for its distance in words.
        if self.words.len() >= 1 << 18 {
            return None;
        }
        for (position, distance) in self.labels.distances() {
            let word = &mut self.words[position];
            *word |= if *word == B { distance as u32 & 0x3ff_ffff } else { (distance as u32 & 0x7_ffff) << 5 };
        }
        Some(self.words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }
}
