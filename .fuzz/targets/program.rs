//! The parser, the checker, lowering, both code generators, and a step on the CPU.
#![no_main]

use lusine_interp::source::Sources;
use lusine_interp::syntax::parse_file;
use lusine_interp::{Error, Listing, Model, Program, Setup};
use lusine_interp_fuzz::{MAX_TURNS, render, run};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An import could name any file, so it is only parsed.
    if text.contains("import") {
        let mut sources = Sources::default();
        let root = sources.add("fuzz.lus", text);
        drop(parse_file(&sources, root));
    } else {
        render(compile_and_run(text));
    }
});

fn compile_and_run(text: &str) -> Result<(), Error> {
    let model =
        Model::load(&Program::from_text("fuzz.lus", text)?, &Setup { max_turns: MAX_TURNS, ..Setup::default() })?;
    model.emit(Listing::Wgsl)?;
    run(model)
}
