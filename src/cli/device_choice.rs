//! The `--device` option.

use std::fmt;
use std::str::FromStr;

/// The `--device` option, for commands to flatten.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct DeviceArg {
    /// Where the work runs: auto, gpu, gpu:N, cpu or reference. All give the same bytes
    #[arg(long, env = "TEXRESAMPLE_DEVICE", default_value = "auto")]
    pub device: DeviceChoice,
}

/// Where the user wants the work to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Auto,
    Gpu(u32),
    Cpu,
    Reference,
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            // An empty environment variable counts as unset.
            "auto" | "" => Ok(Self::Auto),
            "gpu" => Ok(Self::Gpu(0)),
            "cpu" => Ok(Self::Cpu),
            "reference" => Ok(Self::Reference),
            other => other
                .strip_prefix("gpu:")
                .and_then(|index| index.parse().ok())
                .map(Self::Gpu)
                .ok_or("use auto, gpu, gpu:N (N from 0), cpu or reference, here or in TEXRESAMPLE_DEVICE"),
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => out.write_str("auto"),
            Self::Gpu(index) => write!(out, "gpu:{index}"),
            Self::Cpu => out.write_str("cpu"),
            Self::Reference => out.write_str("reference"),
        }
    }
}
