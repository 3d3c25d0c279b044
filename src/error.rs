//! The library's error type.

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Messages give the cause; the caller, who knows the file, names it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option makes no sense, alone or with the others.
    #[error("{option}: {reason}")]
    InvalidOption {
        /// The option, spelled as on the command line.
        option: &'static str,
        /// What is wrong, and what would work.
        reason: String,
    },
    /// The data is damaged, or is no image that we can read.
    #[error("{0}")]
    InvalidImage(String),
    /// The image cannot be written as asked.
    #[error("{0}")]
    Encode(String),
    /// The job passes a stated limit, which the message names.
    #[error("{0}")]
    Limit(String),
    /// The system refused an allocation of this many bytes.
    #[error("out of memory: could not allocate {0} bytes")]
    OutOfMemory(u64),
    /// This machine has no NVIDIA driver.
    #[error("no GPU: the NVIDIA driver is not installed; use --device cpu for the same bytes")]
    NoDriver,
    /// There is a driver, but the GPU is missing, unusable or failed.
    #[error("{0}")]
    Gpu(String),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn option(option: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidOption { option, reason: reason.into() }
    }

    /// Whether the GPU is to blame, so that the CPU may still do the job.
    pub fn is_gpu_fault(&self) -> bool {
        matches!(self, Self::NoDriver | Self::Gpu(_))
    }
}
