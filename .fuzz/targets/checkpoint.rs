//! The arrays inside an `.npz` file, which checksums hide from the `npz` target.
//!
//! The input is a name and then its bytes for each member of the archive, with `SEPARATOR` between them all.
#![no_main]

use lusine_interp_fuzz::{file, load, resume};
use rawzip::ZipArchiveWriter;
use std::error::Error;
use std::io::Write;

const SEPARATOR: u8 = 0x1e;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(archive) = archive(bytes) {
        let file = file(".npz", &archive);
        load(file.path());
        resume(file.path());
    }
});

fn archive(bytes: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    let mut parts = bytes.split(|byte| *byte == SEPARATOR);
    while let Some((name, contents)) = parts.next().zip(parts.next()) {
        let (mut entry, settings) = archive.new_file(str::from_utf8(name)?).start()?;
        let mut out = settings.wrap(&mut entry);
        out.write_all(contents)?;
        let (_, summary) = out.finish()?;
        entry.finish(summary)?;
    }
    Ok(archive.finish()?)
}
