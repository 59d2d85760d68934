//! Everything that joins rows together, in ways whose results do not depend on the order of work.

mod bins;
mod exact;
mod order;
mod running_sum;
mod scan;
mod scatter;
mod tile_sum;
mod total;

pub use order::order;
pub use running_sum::running_sum;
pub use scan::scan;
pub use scatter::{Contributions, Targets};
pub use total::Total;

use crate::ir::Number;
use crate::ops::{Function, function};
use smallvec::SmallVec;

/// The words that a reduction gives.
type Result = SmallVec<u32, 3>;

#[inline(always)]
fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
fn split(wide: u64) -> [u32; 2] {
    [wide as u32, (wide >> 32) as u32]
}

/// The words of a whole sum. Unless it is of `Bits`, the last says whether it did not fit.
#[inline]
fn whole_words(number: Number, total: i128) -> Result {
    match number {
        Number::Integer => SmallVec::from([total as u32, u32::from(i32::try_from(total).is_err())]),
        Number::Long => SmallVec::from([total as u32, (total >> 32) as u32, u32::from(i64::try_from(total).is_err())]),
        _ => SmallVec::from([total as u32]),
    }
}

/// The word of a `Float` or `Half` sum, from the total as an exact or odd-rounded `f64`.
#[inline(always)]
fn narrow_word(number: Number, total: f64) -> u32 {
    let total = split((total + 0.0).to_bits());
    let rounded = match number {
        Number::Half => function::DoubleToHalf::apply(total),
        _ => function::DoubleToFloat::apply(total),
    };
    function::FloatCanonical::apply(rounded)[0]
}
