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
    /// A file was left as it was, since its result would lose some of what it holds.
    #[error("left as it was, since {0}")]
    WouldLose(String),
    /// The [engine](crate::engine) made a result, and could not write it.
    #[error("could not write the result: {0}")]
    Write(Box<Error>),
    /// A fault of this library's own, which cost one file.
    #[error("internal error; please report this file")]
    Internal,
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn option(option: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidOption { option, reason: reason.into() }
    }

    /// The same fault, for another output that it costs.
    pub(crate) fn duplicate(&self) -> Self {
        match self {
            Self::InvalidOption { option, reason } => Self::option(option, reason),
            Self::InvalidImage(reason) => Self::InvalidImage(reason.clone()),
            Self::Encode(reason) => Self::Encode(reason.clone()),
            Self::Limit(reason) => Self::Limit(reason.clone()),
            Self::OutOfMemory(bytes) => Self::OutOfMemory(*bytes),
            Self::NoDriver => Self::NoDriver,
            Self::Gpu(reason) => Self::Gpu(reason.clone()),
            Self::WouldLose(reason) => Self::WouldLose(reason.clone()),
            Self::Write(cause) => Self::Write(cause.duplicate().into()),
            Self::Internal => Self::Internal,
            Self::Io(error) => Self::Io(std::io::Error::new(error.kind(), error.to_string())),
        }
    }

    /// Whether the GPU is to blame, so that the CPU may still do the job.
    pub fn is_gpu_fault(&self) -> bool {
        matches!(self, Self::NoDriver | Self::Gpu(_))
    }
}
