//! Holds back Ctrl-C and SIGTERM until a checkpoint has been written.

use lusine_interp::Error;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

/// A second signal ends the process at once, unless it is this soon after the first: `timeout` sends two.
const ECHO_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Signals {
    /// 0 until there is one.
    caught: Arc<AtomicUsize>,
    /// Whether a signal ends the process at once.
    released: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> Result<Self, Error> {
        let signals = Self::default();
        let register = |signal| {
            flag::register_conditional_default(signal, signals.released.clone())?;
            flag::register_usize(signal, signals.caught.clone(), signal as usize).map(drop)
        };
        let shared = signals.clone();
        let release_after_first = move || {
            while shared.caught().is_none() {
                std::thread::sleep(ECHO_TIME);
            }
            std::thread::sleep(ECHO_TIME);
            shared.release();
        };
        let started = [SIGINT, SIGTERM].into_iter().try_for_each(register);
        let started = started.and_then(|()| std::thread::Builder::new().spawn(release_after_first));
        started.map(|_| signals).map_err(|error| Error::Input(format!("cannot catch signals: {error}")))
    }

    /// The number of the signal that has come, if one has.
    pub fn caught(&self) -> Option<u8> {
        Some(self.caught.load(Ordering::SeqCst) as u8).filter(|signal| *signal != 0)
    }

    /// Lets signals end the process again.
    pub fn release(&self) {
        self.released.store(true, Ordering::SeqCst);
    }
}
