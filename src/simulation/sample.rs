//! Reads some rows of a big column without copying the rest.

use super::query::stored;
use super::{Query, Simulation};
use crate::backend::Part;
use crate::data::Data;
use crate::error::Error;

/// Rows this close together are fetched from a device in one piece, with those between them.
const NEAR: usize = 2048;

impl Simulation {
    /// How many rows a column has, and those of them that `pick` lists, in rising order, given that number.
    pub(crate) fn evaluate_rows(
        &mut self,
        query: &Query,
        pick: impl FnOnce(usize) -> Vec<usize>,
    ) -> Result<(usize, Data), Error> {
        let data = |rows: &[usize], planes| Data { ty: query.0.ty.clone(), rows: Some(rows.len()), planes };
        let Some((table, words)) = stored(&query.0) else {
            let whole = self.evaluate(query)?;
            let count = whole.rows.unwrap_or(1);
            let rows = pick(count);
            let planes = whole.planes.iter().map(|plane| rows.iter().map(|row| plane[*row]).collect()).collect();
            return Ok((count, data(&rows, planes)));
        };
        let count = self.row_count(table)? as usize;
        let rows = pick(count);
        let pieces: Vec<_> = rows.chunk_by(|row, next| next - row <= NEAR).collect();
        let mut planes = Vec::new();
        for word in words {
            let plane = self.model.layout.tables[table].planes.start + word as u32;
            let part = |piece: &&[usize]| Part { plane, rows: piece[0] as u32..piece[piece.len() - 1] as u32 + 1 };
            let fetched = self.runners[0].backend.read(&pieces.iter().map(part).collect::<Vec<_>>())?;
            let mut picked = Vec::with_capacity(rows.len());
            for (piece, words) in pieces.iter().zip(fetched) {
                picked.extend(piece.iter().map(|row| words[row - piece[0]]));
            }
            planes.push(picked);
        }
        Ok((count, data(&rows, planes)))
    }
}
