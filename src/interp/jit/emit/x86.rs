//! The assembler for AVX2 and AVX-512. Kernels follow the System V convention on every operating system.

use super::x86_table::opcodes;
use super::{Address, Assembler, Bank, Condition, Label, Labels, Location, Register};
use crate::interp::jit::Target;
use crate::interp::jit::graph::{Code, bitwise};
use iced_x86::Code::{self as Opcode, *};
use iced_x86::Register::{self as Name, EAX, K0, K1, R8, R9, R9D, R10, RAX, RCX, RDI, RDX, RSI, XMM0, YMM0, ZMM0};
use iced_x86::{Encoder, Instruction, OpKind};

const BUFFERS: Name = RDI;
const ARGUMENTS: Name = RSI;
const CONSTANTS: Name = RDX;
const SLOTS: Name = RCX;
const END: Name = R8;
/// The start of the group, in bytes.
const GROUP: Name = R10;
/// The start of the buffer that was last used.
const BUFFER: Name = RAX;

pub struct X86 {
    target: Target,
    encoder: Encoder,
    length: usize,
    labels: Labels,
    /// The buffer whose start is in [`BUFFER`].
    buffer: Option<u32>,
    has_failed: bool,
}

#[derive(Clone, Copy)]
enum Operand {
    Register(Name),
    /// A base, an index with its scale, and a distance in bytes.
    Memory(Name, Name, u32, u32),
    Byte(u8),
    Word(u32),
}

impl From<Name> for Operand {
    fn from(name: Name) -> Operand {
        Operand::Register(name)
    }
}

fn at(base: Name, distance: u32) -> Operand {
    Operand::Memory(base, Name::None, 1, distance)
}

impl X86 {
    pub fn new(target: Target) -> X86 {
        let (encoder, labels) = (Encoder::new(64), Labels::default());
        let mut assembler = X86 { target, encoder, length: 0, labels, buffer: None, has_failed: false };
        assembler.emit(Xor_r64_rm64, &[GROUP.into(), GROUP.into()]);
        assembler
    }

    fn emit(&mut self, opcode: Opcode, operands: &[Operand]) {
        self.emit_masked(opcode, operands, Name::None);
    }

    fn emit_masked(&mut self, opcode: Opcode, operands: &[Operand], mask: Name) {
        let mut instruction = Instruction::default();
        instruction.set_code(opcode);
        instruction.set_op_mask(mask);
        for (place, &operand) in (0..).zip(operands) {
            let kind = match operand {
                Operand::Register(name) => {
                    instruction.set_op_register(place, name);
                    OpKind::Register
                }
                Operand::Memory(base, index, scale, distance) => {
                    instruction.set_memory_base(base);
                    instruction.set_memory_index(index);
                    instruction.set_memory_index_scale(scale);
                    instruction.set_memory_displacement64(distance.into());
                    instruction.set_memory_displ_size((distance != 0).into());
                    OpKind::Memory
                }
                Operand::Byte(byte) => {
                    instruction.set_immediate8(byte);
                    OpKind::Immediate8
                }
                Operand::Word(word) => {
                    instruction.set_immediate32to64(word.into());
                    OpKind::Immediate32to64
                }
            };
            instruction.set_op_kind(place, kind);
        }
        match self.encoder.encode(&instruction, 0) {
            Ok(length) => self.length += length,
            Err(_) => self.has_failed = true,
        }
    }

    fn is_wide(&self) -> bool {
        self.target == Target::Avx512
    }

    /// The first of two things under AVX2, and the second under AVX-512.
    fn either<T: Copy>(&self, both: [T; 2]) -> T {
        both[usize::from(self.is_wide())]
    }

    /// The vector register that the allocator leaves free.
    fn spare(&self) -> Register {
        Register { bank: Bank::Vectors, number: self.target.registers() }
    }

    fn name(&self, register: Register) -> Name {
        let first = if register.bank == Bank::Masks { K1 } else { self.either([YMM0, ZMM0]) };
        first + u32::from(register.number)
    }

    fn half(&self, register: Register) -> Operand {
        (self.either([XMM0, YMM0]) + u32::from(register.number)).into()
    }

    fn quad(register: Register) -> Operand {
        (XMM0 + u32::from(register.number)).into()
    }

    fn buffer(&mut self, buffer: u32) -> Name {
        if self.buffer.replace(buffer) != Some(buffer) {
            self.emit(Mov_r64_rm64, &[BUFFER.into(), at(BUFFERS, 8 * buffer)]);
        }
        BUFFER
    }

    fn operand(&mut self, place: Location) -> Operand {
        let size = 4 * self.target.lanes() as u32;
        match place {
            Location::Register(register) => self.name(register).into(),
            Location::Memory(Address::Slot(number)) => at(SLOTS, size * number),
            Location::Memory(Address::Constant(number)) => at(CONSTANTS, size * number),
            Location::Memory(Address::Rows { buffer, offset }) => {
                Operand::Memory(self.buffer(buffer), GROUP, 1, 4 * offset)
            }
            Location::Memory(Address::Fixed { buffer, offset }) => at(self.buffer(buffer), 4 * offset),
        }
    }

    /// The word of a buffer that a vector's first lane indexes.
    fn indexed(&mut self, buffer: u32, index: Register) -> Operand {
        self.store_first(R9D.into(), index);
        Operand::Memory(self.buffer(buffer), R9, 4, 0)
    }

    fn store_first(&mut self, to: Operand, value: Register) {
        self.emit(self.either([VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm]), &[to, Self::quad(value)]);
    }

    /// The instruction overwrites its first input, so that must be in `out`.
    fn logic(&mut self, opcode: Opcode, table: u8, out: Register, arguments: &[Location]) {
        let (mut inputs, mut columns) = ([arguments[0], arguments[1], arguments[2]], [0xf0, 0xcc, 0xaa]);
        match inputs.iter().position(|&input| input == Location::Register(out)) {
            Some(place) => {
                inputs.swap(0, place);
                columns.swap(0, place);
            }
            None => self.copy(Bank::Vectors, Location::Register(out), inputs[0]),
        }
        let table = bitwise(Code::Logic(table), &columns).expect("it is bitwise");
        let operands = [self.name(out).into(), self.operand(inputs[1]), self.operand(inputs[2]), Operand::Byte(table)];
        self.emit(opcode, &operands);
    }

    /// The instruction takes a mask of all ones, and clears it.
    fn gather(&mut self, opcode: Opcode, out: Name, buffer: u32, index: Register) {
        let words = Operand::Memory(self.buffer(buffer), self.name(index), 4, 0);
        // This frees the instruction from waiting for what the register held.
        self.emit(self.either(opcodes(Code::Xor).0), &[out.into(); 3]);
        if self.is_wide() {
            self.emit(VEX_Kmovw_kr_km16, &[K0.into(), K1.into()]);
            self.emit(VEX_Kxnorw_kr_kr_kr, &[K1.into(); 3]);
            self.emit_masked(opcode, &[out.into(), words], K1);
            self.emit(VEX_Kmovw_kr_km16, &[K1.into(), K0.into()]);
        } else {
            let ones = self.all_ones();
            self.emit(opcode, &[out.into(), words, ones]);
        }
    }

    /// Only for AVX2.
    fn all_ones(&mut self) -> Operand {
        let spare = self.name(self.spare()).into();
        self.emit(VEX_Vpcmpeqd_ymm_ymm_ymmm256, &[spare; 3]);
        spare
    }

    fn bytes(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.encoder.write_u8(byte));
        self.length += bytes.len();
    }
}

impl Assembler for X86 {
    fn memory_argument(&self, code: Code) -> Option<usize> {
        use Code::*;
        match code {
            Argument(_) | Fetch(_) | Gather(_) | First | WidenLow | WidenHigh | Narrow => None,
            MaskAnd | MaskAndNot | MaskOr | MaskXor | MaskNot | MaskAny | ShlBy(_) | ShrBy(_) | ShrSignedBy(_) => None,
            Copy | FloatSqrt | DoubleSqrt | FloatRound(_) | DoubleRound(_) | OddToEven | SwapMiddles => Some(0),
            FloatToSigned | SignedToFloat | UnsignedToFloat => Some(0),
            Logic(_) => Some(2),
            _ => Some(1),
        }
    }

    fn compute(&mut self, code: Code, out: Register, arguments: &[Location]) {
        let register = |place: usize| match arguments[place] {
            Location::Register(register) => register,
            Location::Memory(_) => unreachable!("{code:?} takes a register"),
        };
        let (opcodes, byte) = opcodes(code);
        let (opcode, name, spare) = (self.either(opcodes), self.name(out), self.spare());
        let mut operands: smallvec::SmallVec<Operand, 5> = std::iter::once(name.into()).collect();
        operands.extend(arguments.iter().map(|&place| self.operand(place)).chain(byte.map(Operand::Byte)));
        match code {
            Code::Argument(number) => self.emit(opcode, &[name.into(), at(ARGUMENTS, 4 * number)]),
            Code::Fetch(buffer) => {
                let word = self.indexed(buffer, register(0));
                self.emit(opcode, &[name.into(), word]);
            }
            Code::Gather(buffer) => self.gather(opcode, name, buffer, register(0)),
            Code::First => self.emit(opcode, &[name.into(), Self::quad(register(0))]),
            Code::Logic(table) => self.logic(opcode, table, out, arguments),
            Code::Blend if self.is_wide() => {
                self.emit_masked(opcode, &[name.into(), operands[3], operands[2]], self.name(register(0)));
            }
            Code::Blend => self.emit(opcode, &[name.into(), operands[3], operands[2], operands[1]]),
            Code::MaskAny => {
                // Negating a word sets the carry unless it is 0, and the carry then fills the word.
                self.emit(opcode, &[R9D.into(), operands[1]]);
                self.emit(Neg_rm32, &[R9D.into()]);
                self.emit(Sbb_r32_rm32, &[R9D.into(), R9D.into()]);
                if self.is_wide() {
                    return self.emit(VEX_Kmovw_kr_r32, &[name.into(), R9D.into()]);
                }
                self.emit(VEX_Vmovd_xmm_rm32, &[Self::quad(out), R9D.into()]);
                self.emit(VEX_Vpbroadcastd_ymm_xmmm32, &[name.into(), Self::quad(out)]);
            }
            Code::MaskNot if !self.is_wide() => {
                let ones = self.all_ones();
                self.emit(VEX_Vpxor_ymm_ymm_ymmm256, &[name.into(), operands[1], ones]);
            }
            Code::DoubleEqual | Code::DoubleAbove | Code::DoubleAtLeast if self.is_wide() => {
                operands[0] = K0.into();
                self.emit(opcode, &operands);
                self.emit(EVEX_Vpmovm2q_zmm_kr, &[name.into(), K0.into()]);
            }
            Code::WidenLow => self.emit(opcode, &[name.into(), self.half(register(0))]),
            Code::WidenHigh => {
                let extract = self.either([VEX_Vextractf128_xmmm128_ymm_imm8, EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8]);
                self.emit(extract, &[self.half(out), operands[1], Operand::Byte(1)]);
                self.emit(opcode, &[name.into(), self.half(out)]);
            }
            Code::Narrow => {
                let insert = [VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, EVEX_Vinsertf64x4_zmm_k1z_zmm_ymmm256_imm8];
                self.emit(opcode, &[self.half(spare), operands[2]]);
                self.emit(opcode, &[self.half(out), operands[1]]);
                self.emit(self.either(insert), &[name.into(), name.into(), self.half(spare), Operand::Byte(1)]);
            }
            _ => self.emit(opcode, &operands),
        }
    }

    fn copy(&mut self, bank: Bank, to: Location, from: Location) {
        let (load, store, spare) = match bank {
            Bank::Masks => (VEX_Kmovw_kr_km16, VEX_Kmovw_m16_kr, K0),
            Bank::Vectors => {
                let store = self.either([VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_zmmm512_k1z_zmm]);
                (self.either(opcodes(Code::Copy).0), store, self.name(self.spare()))
            }
        };
        let mut source = self.operand(from);
        if let (Location::Memory(_), Location::Memory(_)) = (to, from) {
            self.emit(load, &[spare.into(), source]);
            source = spare.into();
        }
        let destination = self.operand(to);
        self.emit(if matches!(to, Location::Memory(_)) { store } else { load }, &[destination, source]);
    }

    fn store_argument(&mut self, argument: u32, value: Register) {
        self.store_first(at(ARGUMENTS, 4 * argument), value);
    }

    fn store_word(&mut self, buffer: u32, index: Register, value: Register) {
        let word = self.indexed(buffer, index);
        self.store_first(word, value);
    }

    fn bind(&mut self, label: Label) {
        self.labels.bind(label, self.length);
        self.buffer = None;
    }

    fn branch(&mut self, condition: Condition, label: Label) {
        match condition {
            Condition::Always => {}
            Condition::Any(mask) | Condition::None(mask) => {
                self.emit(self.either([VEX_Vtestps_ymm_ymmm256, VEX_Kortestw_kr_kr]), &[self.name(mask).into(); 2]);
            }
            Condition::MoreRows(rows) => {
                self.emit(Add_rm64_imm32, &[GROUP.into(), Operand::Word(4 * rows as u32)]);
                self.emit(Cmp_r64_rm64, &[GROUP.into(), END.into()]);
            }
        }
        // These are `jmp`, `jnz`, `jz` and `jb`. The distance, from the end of the instruction, is filled in later.
        self.bytes(match condition {
            Condition::Always => &[0xe9],
            Condition::Any(_) => &[0x0f, 0x85],
            Condition::None(_) => &[0x0f, 0x84],
            Condition::MoreRows(_) => &[0x0f, 0x82],
        });
        self.bytes(&[0; 4]);
        self.labels.branches.push((self.length, label));
    }

    fn leave(&mut self, is_early: bool) {
        match is_early {
            true => self.emit(Lea_r64_m, &[RAX.into(), at(GROUP, 1)]),
            false => self.emit(Xor_r32_rm32, &[EAX.into(), EAX.into()]),
        }
        self.emit(VEX_Vzeroupper, &[]);
        self.emit(Retnq, &[]);
    }

    fn finish(&mut self) -> Option<Vec<u8>> {
        let mut bytes = self.encoder.take_buffer();
        if self.has_failed {
            return None;
        }
        for (end, distance) in self.labels.distances() {
            bytes[end - 4..end].copy_from_slice(&i32::try_from(distance).ok()?.to_le_bytes());
        }
        Some(bytes)
    }
}
