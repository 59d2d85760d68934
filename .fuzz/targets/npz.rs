//! `--load` and `--resume` of an `.npz` file.
#![no_main]

use lusine_interp_fuzz::{file, load, resume};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = file(".npz", bytes);
    load(file.path());
    resume(file.path());
});
