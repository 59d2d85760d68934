//! Holds backends to each other, and to the results that programs state in their comments.

pub mod case;
pub(crate) mod lockstep;
