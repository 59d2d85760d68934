//! Finds the columns that hold NaN.

use crate::backend::Part;
use crate::{Error, Scalar, Simulation};

/// A plane is read in pieces of this many rows, so that a device's is never copied whole.
const PIECE: u32 = 1 << 24;

/// See [`Simulation::columns_with_nan`].
pub fn columns_with_nan(simulation: &mut Simulation) -> Result<Vec<String>, Error> {
    let mut found = Vec::new();
    for (name, column) in crate::conform::digest::columns(simulation.model.tree()) {
        let (table, words) = crate::simulation::stored(&column).expect("a field is stored");
        let (first_plane, mut word) = (simulation.model.layout.tables[table].planes.start, 0);
        for (_, scalar) in column.ty.leaves() {
            word += scalar.words();
            // A stored NaN is canonical, and no other value shares its top word.
            let nan = match scalar {
                Scalar::Float | Scalar::Half => f32::NAN.to_bits(),
                Scalar::Double => (f64::NAN.to_bits() >> 32) as u32,
                _ => continue,
            };
            let rows = simulation.row_count(table)?;
            if holds(simulation, first_plane + words[word - 1] as u32, rows, nan)? {
                found.push(name);
                break;
            }
        }
    }
    Ok(found)
}

fn holds(simulation: &mut Simulation, plane: u32, rows: u32, word: u32) -> Result<bool, Error> {
    for start in (0..rows).step_by(PIECE as usize) {
        if simulation.backend().read(&[Part { plane, rows: start..rows.min(start + PIECE) }])?[0].contains(&word) {
            return Ok(true);
        }
    }
    Ok(false)
}
