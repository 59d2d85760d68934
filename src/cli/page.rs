//! Writes a page that runs a program in a browser.

use super::arguments::Source;
use super::output::note;
use super::paths::Paths;
use clap::Args;
use lusine_interp::{Error, write_atomically};
use std::path::PathBuf;

#[derive(Args)]
pub struct PageOptions {
    #[command(flatten)]
    source: Source,
    /// The file to write
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
}

pub fn write(PageOptions { source, output }: &PageOptions) -> Result<(), Error> {
    let setup = source.setup();
    let model = source.model(&setup)?;
    Paths::of(&model).output(output, "--output")?;
    let file = source.program.as_deref().map(|path| path.to_string_lossy()).unwrap_or_default();
    let program = source.example.map_or_else(|| vec![&*file], |example| vec!["--example", example.name]);
    let html = model.into_page(&setup, &program)?;
    write_atomically(output, |out| out.write_all(html.as_bytes()))?;
    note(format!("note: open {} in a browser that has WebGPU", output.display()));
    Ok(())
}
