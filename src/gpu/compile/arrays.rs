//! Keeps long arrays in planes. Some drivers turn a computed index into a shader's own array into a branch for each
//! element, and WGSL promises a shader only 8 KiB of them.

use super::expander::Expander;
use crate::gpu::shader::WORKGROUP;
use crate::ir::build::Emit;
use crate::ir::{Block, Each, Inst, Plane, SHORT_ARRAY, Value, Values, commonest};
use crate::ops::Op;
use rustc_hash::FxHashMap;

/// A pass takes few enough rows at a time for their arrays to fit in this many words, if it can.
const ARRAY_WORDS: u32 = 1 << 24;

/// The memory of the arrays of one pass. Element `i` of a row's array is word `i * rows + slot` of its plane.
struct Arrays {
    /// How many rows run at once: a power of two.
    rows: u32,
    /// The row's place among those.
    slot: Value,
    planes: FxHashMap<Value, Plane>,
}

impl Expander<'_> {
    /// Replaces the instructions on a pass's arrays by loads and stores.
    pub fn move_arrays(&mut self, pass: &mut Each) {
        let mut words = 0;
        let mut count = |inst: &Inst| {
            if let Inst::Array { words: own, .. } = inst {
                words += own.len() as u32;
            }
        };
        pass.body.iter().for_each(|inst| inst.walk(&mut count));
        let Some(room) = ARRAY_WORDS.min(self.target.binding_words).checked_div(words) else { return };
        let rows = (1 << room.max(4 * WORKGROUP).ilog2()).min(pass.capacity.max(4 * WORKGROUP).next_power_of_two());
        self.windows.insert(pass.row, rows);
        let (start, slot) = self.built(|expander| expander.builder.with(Op::And, pass.row, rows - 1));
        self.move_block(&mut pass.body, &mut Arrays { rows, slot, planes: FxHashMap::default() });
        pass.body.splice(..0, start);
    }

    fn move_block(&mut self, block: &mut Block, arrays: &mut Arrays) {
        for mut inst in std::mem::take(block) {
            let (code, last) = self.built(|expander| match inst {
                Inst::Array { ref words, out, .. } => {
                    expander.fill_array(words, out, arrays);
                    None
                }
                Inst::LoadElement { array, index, out } => {
                    Some(Inst::Load { plane: arrays.planes[&array], row: expander.place(index, arrays), out })
                }
                Inst::StoreElement { array, index, value } => {
                    Some(Inst::Store { plane: arrays.planes[&array], row: expander.place(index, arrays), value })
                }
                _ => {
                    inst.body_mut().into_iter().for_each(|body| expander.move_block(body, arrays));
                    Some(inst)
                }
            });
            block.extend(code.into_iter().chain(last));
        }
    }

    fn fill_array(&mut self, words: &[Value], array: Value, arrays: &mut Arrays) {
        let (plane, filler) = (self.borrow_plane(words.len() as u32 * arrays.rows), commonest(words));
        arrays.planes.insert(array, plane);
        if let Some(filler) = filler {
            self.counted_loop(words.len() as u32, &[], |expander, index, _| {
                let row = expander.place(index, arrays);
                expander.builder.store(plane, row, filler);
                Values::new()
            });
        }
        for (index, &word) in (0..).zip(words).filter(|(_, word)| Some(**word) != filler) {
            let row = self.builder.with(Op::Add, arrays.slot, index * arrays.rows);
            self.builder.store(plane, row, word);
        }
    }

    /// Even if the product wraps, the word is one of the row's own.
    fn place(&mut self, index: Value, arrays: &Arrays) -> Value {
        let start = self.builder.with(Op::Mul, index, arrays.rows);
        self.builder.op(Op::Add, [start, arrays.slot])
    }

    /// Puts each long list of constants in a plane, which the routine begins by filling.
    pub fn store_long_tables(&mut self, body: &mut Block) {
        let mut tables = FxHashMap::default();
        let (stores, ()) = self.built(|expander| expander.load_from_tables(body, &mut tables));
        body.splice(..0, stores);
    }

    fn load_from_tables(&mut self, block: &mut Block, tables: &mut FxHashMap<Vec<Value>, Plane>) {
        for inst in block {
            if let Inst::Pick { index, options, out } = inst
                && options.len() > SHORT_ARRAY
            {
                let plane = *tables.entry(options.clone()).or_insert_with(|| {
                    let plane = self.buffers.add_scratch(options.len() as u32);
                    for (row, &value) in (0..).zip(options.iter()) {
                        let row = self.builder.constant(row);
                        self.builder.store(plane, row, value);
                    }
                    plane
                });
                *inst = Inst::Load { plane, row: *index, out: *out };
            } else if let Some(body) = inst.body_mut() {
                self.load_from_tables(body, tables);
            }
        }
    }
}
