//! The traces that `--verify` reads. One that can be read must survive being written again.
#![no_main]

use lusine_interp::{Trace, TraceWriter};
use lusine_interp_fuzz::{file, render};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    render(Trace::read(file(".trace", bytes).path()).map(|(trace, _)| {
        let mut text = Vec::new();
        let mut writer = TraceWriter::new(&mut text);
        writer.write(&trace).and_then(|()| writer.finish()).expect("memory takes any text");
        assert_eq!(Trace::read(file(".trace", &text).path()).expect("it was just written"), (trace, true));
    }));
});
