//! The `lusine-interp` command.

use lusine_interp::cli;

#[global_allocator]
static ALLOCATOR: cli::Allocator = cli::Allocator;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { cli::main(std::env::args_os().collect()) }.into()
}
