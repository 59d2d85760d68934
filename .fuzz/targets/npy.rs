//! `--load` of an `.npy` file.
#![no_main]

use lusine_interp_fuzz::{file, load};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| load(file(".npy", bytes).path()));
