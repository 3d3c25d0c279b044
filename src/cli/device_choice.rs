//! The `--device` option.

pub use texresample::engine::DeviceChoice;

// The `--device` option, for commands to flatten.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct DeviceArg {
    /// Where the work runs: auto, gpu, gpu:N, cpu or reference. All give the same bytes
    #[arg(long, env = "TEXRESAMPLE_DEVICE", default_value = "auto", value_parser = parse)]
    pub device: DeviceChoice,
}

pub fn parse(text: &str) -> Result<DeviceChoice, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        // An empty environment variable counts as unset.
        "auto" | "" => Ok(DeviceChoice::Auto),
        "gpu" => Ok(DeviceChoice::Gpu(0)),
        "cpu" => Ok(DeviceChoice::Cpu),
        "reference" => Ok(DeviceChoice::Reference),
        other => other
            .strip_prefix("gpu:")
            .and_then(|index| index.parse().ok())
            .map(DeviceChoice::Gpu)
            .ok_or("use auto, gpu, gpu:N (N from 0), cpu or reference, here or in TEXRESAMPLE_DEVICE"),
    }
}
