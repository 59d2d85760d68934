//! Results go to standard output and notes to standard error. Colours reach only a terminal.

use lusine_interp::Error;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

pub fn print(text: impl Display) -> Result<(), Error> {
    print_with(|out| write!(out, "{text}"))
}

/// A reader that has gone away, as `head` does, is no error.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Input(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn note(text: impl Display) {
    // If standard error is closed there is nobody to tell.
    let _ = writeln!(anstream::stderr(), "{text}");
}
