//! `selftest`: checks this machine's devices against the reference.

use super::device_choice::{DeviceArg, DeviceChoice};
use super::exit::Exit;
use super::terminal::{self, shown};
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use texresample::engine::Format;
use texresample::internal::format::write_atomically;
use texresample::internal::{CheckOutcome, GpuInfo, Level, check_codec, check_fetches, check_passes};
use texresample::{Device, Error};

/// Failures to print for each device. One fault tends to fail hundreds of cases.
const SHOWN_FAILURES: usize = 10;

#[derive(clap::Args)]
pub struct SelftestArgs {
    #[command(flatten)]
    device: DeviceArg,
    /// Run one case in seven
    #[arg(long)]
    quick: bool,
    /// Write the hashes of the GPU's results to FILE, if it passes
    #[arg(long, value_name = "FILE", conflicts_with = "quick")]
    record: Option<PathBuf>,
    /// Print one JSON object for each check
    #[arg(long)]
    json: bool,
}

pub fn run(args: &SelftestArgs) -> Result<Exit> {
    let (levels, gpus) = match args.device.device {
        DeviceChoice::Gpu(index) => (Vec::new(), vec![Device::gpu(index)?]),
        DeviceChoice::Cpu => (Level::available(), Vec::new()),
        DeviceChoice::Reference => {
            bail!("--device: the reference is what the others are checked against; use auto, gpu or cpu")
        }
        _ => (Level::available(), every_gpu()?),
    };
    if args.record.is_some() && gpus.is_empty() {
        bail!("--record: only a GPU's results are recorded, and none is being checked");
    }
    gpus.iter().flat_map(Device::warnings).for_each(terminal::warning);
    let mut outcomes = gpus.iter().map(|gpu| check_fetches(Some(gpu))).collect::<Result<Vec<_>, _>>()?;
    let every = if args.quick { 7 } else { 1 };
    outcomes.extend(check_passes(&levels, &gpus, every)?);
    for format in [Format::Jpeg, Format::Png, Format::Pam] {
        outcomes.extend(check_codec(format, &levels, &gpus, every)?);
    }
    outcomes.iter().try_for_each(|outcome| report(outcome, args.json))?;

    let passed = outcomes.iter().all(|outcome| outcome.failures.is_empty());
    let unchecked = gpus.is_empty() && args.device.device == DeviceChoice::Auto;
    terminal::say(format_args!(
        "selftest {}{}",
        if passed { "passed" } else { "FAILED" },
        if unchecked { "; GPU NOT CHECKED" } else { "" }
    ));
    if let Some(path) = args.record.as_ref().filter(|_| passed) {
        record(path, &gpus[0], &outcomes).with_context(|| shown(path))?;
    }
    Ok(if passed { Exit::Done } else { Exit::CheckFailed })
}

fn every_gpu() -> Result<Vec<Device>, Error> {
    match GpuInfo::list() {
        Err(Error::NoDriver) => Ok(Vec::new()),
        listed => listed?.iter().map(|gpu| Device::gpu(gpu.index)).collect(),
    }
}

fn report(CheckOutcome { name, cases, samples, failures, .. }: &CheckOutcome, json: bool) -> std::io::Result<()> {
    if json {
        let passed = failures.is_empty();
        return terminal::print_json(
            &serde_json::json!({"check": name, "passed": passed, "cases": cases, "samples": samples, "failures": failures}),
        );
    }
    let verdict = if failures.is_empty() { "ok    " } else { "FAILED" };
    terminal::print(format_args!("{verdict} {name}: {} of {cases} cases differ ({samples} values)", failures.len()))?;
    failures.iter().take(SHOWN_FAILURES).try_for_each(|failure| terminal::print(format_args!("         {failure}")))
}

fn record(path: &Path, gpu: &Device, outcomes: &[CheckOutcome]) -> Result<(), Error> {
    let of_gpu = outcomes.iter().filter(|outcome| outcome.name.ends_with(&gpu.name()));
    let hashes: BTreeMap<_, _> = of_gpu.flat_map(|outcome| &outcome.hashes).collect();
    write_atomically(path, false, |file| {
        writeln!(file, "# CRC-32 of each group's results on {}, from `texresample selftest --record`.", gpu.name())?;
        Ok(hashes.iter().try_for_each(|(group, hash)| writeln!(file, "{hash:08x}\t{group}"))?)
    })
    .map(drop)
}
