//! The failures that are the machine's, and not the program's or the host's.

/// Why a backend could not do what it was asked.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BackendError {
    /// Memory could not be had, or the job is past a stated limit.
    #[error("{0}")]
    Limit(String),
    /// There is no usable adapter, or the device failed.
    #[error("{0}")]
    Device(String),
}
