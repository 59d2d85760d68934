//! Lists the GPU adapters, and tests them.

use super::output::print;
use include_dir::{Dir, include_dir};
use lusine_interp::{BackendError, Case, Device, Engine, Error, GpuOptions, adapters};
use std::io::IsTerminal;

static CONFORMANCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/tests/conformance");

/// A report names at most this many failures for one adapter.
const FAILURES_SHOWN: usize = 10;

pub fn list(test: bool, name: Option<&str>) -> Result<(), Error> {
    let mut found = adapters();
    found.retain(|adapter| name.is_none_or(|name| adapter.matches(name)));
    if found.is_empty() {
        // Opening one says what is missing.
        return Ok(Device::open(&GpuOptions { adapter: name.map(str::to_owned), ..GpuOptions::default() }).map(drop)?);
    }
    if !test {
        return found.iter().try_for_each(|adapter| print(format!("{adapter}\n")));
    }
    let (system, processor) = (std::env::consts::OS, std::env::consts::ARCH);
    print(format!("lusine-interp {} on {system} {processor}\n", env!("CARGO_PKG_VERSION")))?;
    let mut failed = 0;
    for adapter in &found {
        print(format!("\n{adapter}\n"))?;
        let (report, passed) =
            match Device::open(&GpuOptions { adapter: Some(adapter.to_string()), ..GpuOptions::default() }) {
                Ok(device) => test_device(&device),
                Err(error) => (error.to_string(), false),
            };
        report.lines().try_for_each(|line| print(format!("  {line}\n")))?;
        failed += usize::from(!passed);
    }
    match failed {
        0 => Ok(()),
        _ => Err(BackendError::Device(format!("{failed} of {} adapters failed", found.len())).into()),
    }
}

fn test_device(device: &Device) -> (String, bool) {
    let cases = cases(&CONFORMANCE);
    let failure = |(number, (name, case)): (usize, &(String, Case))| {
        if std::io::stderr().is_terminal() {
            // Whatever is printed next goes over it.
            eprint!("  {number} of {}\r", cases.len());
        }
        let why = case.check(Engine::Gpu(device.clone())).err()?;
        Some(format!("FAILED {name}: {}", why.lines().take(2).collect::<Vec<_>>().join(" ")))
    };
    let failures: Vec<_> = cases.iter().enumerate().filter_map(failure).collect();
    let summary = format!("conformance: {} of {} programs passed", cases.len() - failures.len(), cases.len());
    let lines = [device.self_test().to_string().trim_end().to_owned(), summary];
    (
        lines.iter().chain(failures.iter().take(FAILURES_SHOWN)).cloned().collect::<Vec<_>>().join("\n"),
        failures.is_empty(),
    )
}

/// The cases that need a device and no other file, each with its name.
fn cases(folder: &Dir) -> Vec<(String, Case)> {
    let mut found: Vec<_> =
        folder.dirs().filter(|folder| !folder.path().ends_with("imports")).flat_map(cases).collect();
    for file in folder.files().filter(|file| file.path().extension().is_some_and(|extension| extension == "lus")) {
        let path = file.path().to_string_lossy();
        let cases = Case::split(&path, file.contents_utf8().expect("programs are UTF-8"));
        found.extend(
            cases
                .into_iter()
                .filter(|case| case.runs() && !case.imports())
                .map(|case| (format!("{path} {}", case.name), case)),
        );
    }
    found
}
