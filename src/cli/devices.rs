//! `devices`: what this machine can run on.

use super::exit::Exit;
use super::terminal;
use anyhow::Result;
use serde_json::json;
use texresample::Device;
use texresample::internal::{GpuInfo, Level};

#[derive(clap::Args)]
pub struct DevicesArgs {
    /// Print one JSON object for each device
    #[arg(long)]
    json: bool,
}

pub fn run(args: &DevicesArgs) -> Result<Exit> {
    let print = |text: String, object: serde_json::Value| {
        if args.json { terminal::print_json(&object) } else { terminal::print(text) }
    };
    let gpus = GpuInfo::list().inspect_err(|error| terminal::say(error)).unwrap_or_default();
    for gpu in gpus {
        let ([major, minor], gibibytes) = (gpu.compute_capability, gpu.memory as f64 / f64::from(1 << 30));
        let (label, capability) = (gpu.label(), format!("{major}.{minor}"));
        print(
            format!("{label}: compute capability {capability}, {gibibytes:.1} GiB"),
            json!({"device": format!("gpu:{}", gpu.index), "name": label, "compute_capability": capability, "memory": gpu.memory}),
        )?;
    }
    let (name, threads) = (Device::cpu().name(), rayon::current_num_threads());
    print(
        format!("{name}: {}", terminal::counted(threads, "thread")),
        json!({"device": "cpu", "name": name, "simd": Level::best().name(), "threads": threads}),
    )?;
    print("reference: the plain scalar code".into(), json!({"device": "reference", "name": "reference"}))?;
    Ok(Exit::Done)
}
