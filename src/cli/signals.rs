//! All that the command does about signals.

use lusine_interp::Error;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use signal_hook::low_level::emulate_default_handler;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

/// A second signal ends the process at once, unless it is this soon after the first: `timeout` sends two.
const ECHO_TIME: Duration = Duration::from_millis(500);
/// How long after that [`Wait::Briefly`] gives up.
const GRACE: Duration = Duration::from_millis(1500);
const POLL: Duration = Duration::from_millis(100);

/// How long work may go on after a signal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// About two seconds, which is enough to tidy up.
    Briefly,
    /// Until it ends, since there is progress to save.
    ForWork,
}

/// Holds back Ctrl-C, SIGTERM and SIGHUP, so that work can stop at a good moment.
#[derive(Clone, Default)]
pub struct Signals {
    /// 0 until there is one.
    caught: Arc<AtomicUsize>,
    /// Whether Ctrl-C and SIGTERM end the process at once.
    is_impatient: Arc<AtomicBool>,
    /// Whether the work has ended.
    is_released: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch(wait: Wait) -> Result<Self, Error> {
        let signals = Self::default();
        let watched = signals.clone();
        let started = signals.register().and_then(|()| std::thread::Builder::new().spawn(move || watched.watch(wait)));
        started.map(|_| signals).map_err(cannot_catch)
    }

    /// The number of the signal that has come, if one has.
    pub fn caught(&self) -> Option<u8> {
        Some(self.caught.load(SeqCst) as u8).filter(|signal| *signal != 0)
    }

    /// Says that the work has ended, and lets signals end the process again.
    pub fn release(&self) {
        self.is_released.store(true, SeqCst);
        // After a signal, its echo may be still to come.
        if self.caught().is_none() {
            self.is_impatient.store(true, SeqCst);
        }
    }

    fn register(&self) -> io::Result<()> {
        let register = |signal: i32, is_fatal: &Arc<AtomicBool>| {
            flag::register_conditional_default(signal, is_fatal.clone())?;
            flag::register_usize(signal, self.caught.clone(), signal as usize).map(drop)
        };
        // A terminal that closes may send several SIGHUPs, so a second one is no sign of impatience.
        #[cfg(unix)]
        if !is_ignored(libc::SIGHUP) {
            register(libc::SIGHUP, &self.is_released)?;
        }
        [SIGINT, SIGTERM].into_iter().try_for_each(|signal| register(signal, &self.is_impatient))
    }

    fn watch(&self, wait: Wait) {
        let signal = loop {
            match self.caught() {
                Some(signal) => break signal,
                None => sleep(POLL),
            }
        };
        sleep(ECHO_TIME);
        self.is_impatient.store(true, SeqCst);
        sleep(GRACE);
        if wait == Wait::Briefly && !self.is_released.load(SeqCst) {
            die_of(signal);
        }
    }
}

/// Makes Ctrl-C set a flag, and do nothing else.
pub fn on_ctrl_c(flag: Arc<AtomicBool>) -> Result<(), Error> {
    flag::register(SIGINT, flag).map(drop).map_err(cannot_catch)
}

/// Makes a write past `ulimit -f` fail as one to a full disk does. Left alone, it kills the process.
pub fn survive_file_limit() {
    // SAFETY: ignoring a signal installs no code.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// Ends the process as the signal would have, by which a shell knows to leave the loop that it is in.
pub fn die_of(signal: u8) {
    // It fails only for a signal that it does not know.
    let _ = emulate_default_handler(signal.into());
}

/// Whether the process was told to ignore a signal, as `nohup` does.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills that in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn cannot_catch(error: io::Error) -> Error {
    Error::Input(format!("cannot catch signals: {error}"))
}
