//! The `lusine-interp` command.

mod cli;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { lusine_interp::quiet_drivers() };
    lusine_interp::with_standard_floats(cli::main)
}
