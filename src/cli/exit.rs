//! Exit codes.

use std::io::{self, ErrorKind};
use std::process::ExitCode;
use texresample::Error;

/// How a run ended. In a batch the highest applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Done = 0,
    CheckFailed = 1,
    /// Bad usage, bad input or an I/O error.
    BadInput = 2,
    /// The GPU that was asked for is missing or failed.
    GpuFailed = 3,
    /// The reader of stdout left before the batch was done. Shells report SIGPIPE as this.
    CutShort = 141,
}

impl Exit {
    /// The code that `error` calls for.
    pub fn of(error: &anyhow::Error) -> Self {
        let gpu_fault = error.chain().any(|cause| cause.downcast_ref().is_some_and(Error::is_gpu_fault));
        if gpu_fault { Self::GpuFailed } else { Self::BadInput }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Whether `error` only says that the reader went away, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let io_error = match cause.downcast_ref() {
            Some(Error::Io(io_error)) => Some(io_error),
            _ => cause.downcast_ref::<io::Error>(),
        };
        io_error.is_some_and(|io_error| io_error.kind() == ErrorKind::BrokenPipe)
    })
}
