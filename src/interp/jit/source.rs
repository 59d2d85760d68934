//! The IR of a kernel, and the kernels that have been made from it.

use super::{Analysis, Generator, Kernel, Target, cost};
use crate::ir::{Inst, Value};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

/// Part of a routine. All the runs and threads that share the routine share its kernels.
pub struct Source {
    pub insts: Vec<Inst>,
    pub shape: Shape,
    /// `None` for single code.
    pub rows: Option<Rows>,
    pub analysis: Arc<Analysis>,
    /// For one row, and for one turn or step.
    pub cost: f32,
    /// The planes that single code stores to, in order.
    pub stored_planes: Vec<usize>,
    /// Whether the instructions read the row.
    reads_row: bool,
    /// Whether any of them reads a value that varies.
    has_work_for_rows: bool,
    /// How long the walker may spend on it before generating is the better choice, and how long it has spent.
    /// Both are estimates, in nanoseconds.
    patience: u32,
    walked: AtomicU32,
    /// One for each target and variant. It holds `None` if there can be no such kernel.
    kernels: [OnceLock<Option<Box<Kernel>>>; Target::COUNT * Variant::COUNT],
}

/// What a kernel does with its instructions, and what its results are.
pub enum Shape {
    /// Runs them. The results are `outs` and then `writes`, which take a word for each row even if they do not vary.
    Block { outs: Vec<Value>, writes: Vec<Value> },
    /// Goes on with one loop, from its `current` values, for a limited number of turns. The results are the
    /// carried words, and then whether the loop goes on.
    Turns,
    /// Runs one inner `Each`. The results are those of its reductions, and then whether a row's are in doubt.
    Reductions,
    /// Runs them for each of some steps, whose number these values hold. There are no results.
    Steps { steps: Vec<Value> },
}

/// The `Each` whose rows lie across a kernel's lanes.
#[derive(Clone, Copy)]
pub struct Rows {
    pub row: Value,
    /// 1 for a pass.
    pub depth: u32,
    pub capacity: u32,
}

/// How a tile's rows are arranged. Each arrangement has a kernel of its own.
#[derive(Clone, Copy, Default)]
pub struct Variant {
    /// Whether the rows are consecutive, from a multiple of four.
    pub is_consecutive: bool,
    /// Whether some are inactive.
    pub is_masked: bool,
}

impl Variant {
    const COUNT: usize = 4;
}

impl Source {
    pub fn new(insts: &[Inst], shape: Shape, rows: Option<Rows>, analysis: &Arc<Analysis>) -> Source {
        /// What generating takes at least, and what it takes for each instruction of the IR.
        const NANOSECONDS: [u32; 2] = [300_000, 4_000];
        let once = match (&shape, insts) {
            (Shape::Turns, [Inst::Loop(repeat)]) => &repeat.body,
            _ => insts,
        };
        let (mut size, mut stored_planes) = (0u32, Vec::new());
        let (mut reads_row, mut has_work_for_rows) = (false, false);
        let mut read = |value| {
            reads_row |= rows.is_some_and(|rows| rows.row == value);
            has_work_for_rows |= rows.is_some_and(|rows| analysis.varies(value, rows.depth));
        };
        if let Shape::Block { writes, .. } = &shape {
            // Words that are written in place must go to the rows that they came from.
            writes.iter().for_each(|_| rows.iter().for_each(|rows| read(rows.row)));
        }
        for inst in insts {
            inst.walk(&mut |inst| {
                size += 1;
                inst.uses(&mut read);
                inst.writes(&mut |plane| stored_planes.push(analysis.plane(plane)));
            });
        }
        stored_planes.sort_unstable();
        stored_planes.dedup();
        Source {
            cost: cost::of_block(once, analysis, rows.map_or(0, |rows| rows.depth)).dense + 4.0,
            insts: insts.to_vec(),
            shape,
            rows,
            analysis: analysis.clone(),
            stored_planes,
            reads_row,
            has_work_for_rows,
            patience: size.saturating_mul(NANOSECONDS[1]).saturating_add(NANOSECONDS[0]),
            walked: 0.into(),
            kernels: Default::default(),
        }
    }

    pub fn depth(&self) -> u32 {
        self.rows.map_or(0, |rows| rows.depth)
    }

    /// Whether a value may differ from lane to lane.
    pub fn varies(&self, value: Value) -> bool {
        self.rows.is_some_and(|rows| self.analysis.varies(value, rows.depth))
    }

    pub fn row_if_read(&self) -> Option<Value> {
        self.rows.filter(|_| self.reads_row).map(|rows| rows.row)
    }

    /// If it has none, the walker does it once for all the rows, which no kernel can better.
    pub fn has_work_for_rows(&self) -> bool {
        self.has_work_for_rows
    }

    pub fn kernel_if_made(&self, target: Target, variant: Variant) -> Option<&Kernel> {
        self.slot(target, variant).get()?.as_deref().filter(|kernel| !kernel.is_rejected())
    }

    fn slot(&self, target: Target, variant: Variant) -> &OnceLock<Option<Box<Kernel>>> {
        let number = usize::from(variant.is_consecutive) + 2 * usize::from(variant.is_masked);
        &self.kernels[target as usize * Variant::COUNT + number]
    }

    /// The kernel for a tile of `rows` rows, unless it is to be walked. It is generated once the source is hot.
    pub fn kernel(
        &self,
        generator: Generator,
        variant: Variant,
        rows: usize,
        plane_length: &dyn Fn(usize) -> usize,
    ) -> Option<&Kernel> {
        let slot = self.slot(generator.target, variant);
        if slot.get().is_none() && (generator.is_eager || self.is_hot_after(rows)) {
            slot.get_or_init(|| Kernel::generate(self, variant, generator.target, plane_length).map(Box::new));
        }
        self.kernel_if_made(generator.target, variant)
    }

    /// Counts a walk of `rows` rows, and says whether that would use up the patience.
    fn is_hot_after(&self, rows: usize) -> bool {
        /// What the walker takes to start an instruction, and then for each row.
        const NANOSECONDS: [f32; 2] = [3.0, 0.03];
        let time = (self.cost * (NANOSECONDS[0] + NANOSECONDS[1] * rows as f32)) as u32;
        let walked = self.walked.load(Ordering::Relaxed).saturating_add(time);
        self.walked.store(walked, Ordering::Relaxed);
        walked >= self.patience
    }
}
