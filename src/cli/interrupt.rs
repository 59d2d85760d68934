//! Lets Ctrl-C end a run between steps, so that the live display is erased and the report is written.

use super::signals::Signals;
use super::watch::Watcher;
use lusine_interp::{Error, Simulation};
use signal_hook::low_level::emulate_default_handler;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

/// How long a step may go on after a signal. With no checkpoint to write, it is not worth a longer wait.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(100);

/// For a run that takes no checkpoints. One that does has its own way to stop.
#[derive(Default)]
pub struct Interrupt {
    /// From the first look on. Dropping the sender calls off the end of the grace period.
    catching: Option<(Signals, Sender<()>)>,
}

impl Watcher for Interrupt {
    fn look(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        match &self.catching {
            Some((signals, _)) => check(signals, simulation),
            None => catch().map(|catching| self.catching = Some(catching)),
        }
    }

    fn end(&mut self, simulation: &mut Simulation, _failure: Option<&Error>) -> Result<(), Error> {
        let Some((signals, _)) = self.catching.take() else { return Ok(()) };
        check(&signals, simulation).map(|()| signals.release())
    }
}

fn catch() -> Result<(Signals, Sender<()>), Error> {
    let (signals, (sender, receiver)) = (Signals::catch()?, channel());
    let watched = signals.clone();
    let end_after_grace = move || {
        let runs_for = |time| receiver.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        while runs_for(POLL) {
            watched.caught().filter(|_| runs_for(GRACE)).into_iter().for_each(die_of);
        }
    };
    let started = std::thread::Builder::new().spawn(end_after_grace);
    started.map(|_| (signals, sender)).map_err(|error| Error::Input(format!("cannot catch signals: {error}")))
}

fn check(signals: &Signals, simulation: &Simulation) -> Result<(), Error> {
    let interrupted = |signal| Err(Error::Interrupted { signal, step: simulation.steps_done(), checkpoint: None });
    signals.caught().map_or(Ok(()), interrupted)
}

/// Ends the process as the signal would have, by which a shell knows to leave the loop that it is in.
pub fn die_of(signal: u8) {
    // It fails only for a signal that it does not know.
    let _ = emulate_default_handler(signal.into());
}
