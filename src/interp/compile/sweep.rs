//! Finds the passes that can be fused with their neighbours in time, and the code that would keep them apart.

use super::Compiler;
use crate::interp::code::{Pass, Single, Sweep};
use crate::interp::sweeps::GRAIN;
use crate::ir::{Each, Inst, Shift};
use std::collections::BTreeSet;

impl Compiler {
    /// `None` unless the pass is one kernel that reads only nearby rows, and writes only its own.
    pub(super) fn sweep(&self, each: &Each, pass: &Pass) -> Option<Sweep> {
        let cells = self.analysis.constant(each.rows)? as usize;
        let mut planes: BTreeSet<usize> = pass.writes.iter().map(|write| write.plane).collect();
        let mut reach = Some(0);
        for inst in &each.body {
            inst.walk(&mut |inst| {
                inst.reads(&mut |plane| planes.extend([self.plane(plane)]));
                let own = match inst {
                    Inst::Load { row, .. } | Inst::LoadIndexed { row, .. } => (*row == each.row).then_some(0),
                    Inst::LoadNeighbour { row, shift, .. } => self.reach(shift, cells).filter(|_| *row == each.row),
                    _ => Some(0),
                };
                reach = reach.zip(own).map(|(reach, own)| own.max(reach));
            });
        }
        let is_plain = pass.writer == Some(0) && pass.scatters.is_empty() && pass.places.is_empty();
        let sweep = Sweep { cells, reach: reach?.next_multiple_of(GRAIN), planes: planes.into_iter().collect() };
        (is_plain && cells.is_multiple_of(4)).then_some(sweep)
    }

    /// How many rows from a cell its neighbour can be, if the last row is taken to be next to the first.
    fn reach(&self, shift: &Shift, cells: usize) -> Option<usize> {
        let [x, y, z] = shift.offset.map(|offset| self.analysis.constant(offset));
        let (offset, extent) = (shift.fixed([x?, y?, z?]).offset, shift.extent.map(|length| length as usize));
        let last = extent.iter().rposition(|&length| length > 1)?;
        // Along any other axis, a cell may wrap to the far side of its layer.
        let layers =
            offset[last].unsigned_abs() as usize + usize::from(offset[..last].iter().any(|&offset| offset != 0));
        (extent.iter().product::<usize>() == cells).then(|| layers * (cells / extent[last]))
    }

    /// How much of a step's body a step needs if another follows it. What comes after that only copies a few words to
    /// planes that nothing reads, where the next step overwrites them.
    pub(super) fn needed_in_every_step(&self, block: &[Inst], body: &[Single]) -> usize {
        let ends_in_sweep = |single: &Single| matches!(single, Single::Pass(pass) if pass.sweep.is_some() && pass.each.reductions.is_empty());
        let is_plain = |single: &Single| matches!(single, Single::Nodes(_) | Single::Store { .. });
        let Some(last) = body.iter().rposition(|single| !is_plain(single)).filter(|&last| ends_in_sweep(&body[last]))
        else {
            return body.len();
        };
        let (mut read, mut stops) = (BTreeSet::new(), false);
        for inst in block {
            inst.walk(&mut |inst| {
                inst.reads(&mut |plane| read.extend([plane]));
                stops |= matches!(inst, Inst::Stop { .. });
                if let Inst::Each(each) = inst {
                    read.extend(each.effects.iter().flat_map(|effect| effect.planes()));
                }
            });
        }
        let is_overwritten = |inst: &Inst| match inst {
            Inst::Store { plane, row, .. } => !read.contains(plane) && self.analysis.constant(*row).is_some(),
            _ => !inst.has_checks(),
        };
        let mut tail = block.iter().rev().take_while(|inst| !matches!(inst, Inst::Each(_)));
        if !stops && tail.all(is_overwritten) { last + 1 } else { body.len() }
    }
}
