//! Jobs done in bands.

use crate::*;
use texresample::internal::format::{plan_transcode, transcode};
use texresample::ops::{Fit, MovingAverage, Pixelize, Rotate, Scale, Size, Sobel, Step};
use texresample::{Device, Edge, Error, Filter};

fn in_bands(file: &[u8], step: &Step, format: Format) -> Result<Vec<u8>> {
    let decoder = Decoder::from_bytes(file.to_vec(), &Default::default())?;
    let plan = plan_transcode(&decoder, std::slice::from_ref(step), format, u64::MAX).expect("the job has bands");
    let mut output = Vec::new();
    transcode(decoder, &plan, format, &Default::default(), &mut output).map(|_| output)
}

#[test]
fn bands_give_the_bytes_of_the_whole() {
    let steps: [Step; 5] = [
        Rotate::new(5.0).into(),
        Scale::new(Size::Factor(0.3, 1.4)).into(),
        Pixelize::default().into(),
        Sobel::default().into(),
        MovingAverage::default().into(),
    ];
    let two_threads = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let cases = [(1, Depth::U8, Format::Pgm, Format::Png), (3, Depth::U16, Format::Png, Format::Ppm)];
    for (channels, depth, from, to) in cases {
        let image = noise(Layout::new(4500 / (channels * depth.bytes()) as u32, 1001, channels, depth));
        let file = encoded(&image, from);
        for step in &steps {
            let whole = encoded(&Device::cpu().apply(&image, std::slice::from_ref(step)).unwrap(), to);
            assert!(two_threads.install(|| in_bands(&file, step, to)).unwrap() == whole, "{step:?} to {to}");
        }
    }
}

#[test]
fn bands_serve_every_order_of_reading_and_any_number_of_threads() {
    let with_edge = |step: Step, edge| {
        let mut step = step;
        step.edge = Some(edge);
        step
    };
    let (mut mean, mut nearest) = (MovingAverage::default(), Scale::new(Size::Factor(1.0, 0.004)));
    (mean.radius, nearest.filter) = ([2, 60], Filter::Nearest);
    let steps = [
        Rotate::new(180.0).into(),
        Rotate::new(-30.0).into(),
        with_edge(Rotate::new(1.0).into(), Edge::Mirror),
        with_edge(mean.clone().into(), Edge::Wrap),
        mean.into(),
        Scale::new(Size::Factor(1.0, 0.3)).into(),
        Scale::new(Size::Factor(0.1, 0.01)).into(),
        Scale::new(Size::Frame(900, 40, Fit::Cover)).into(),
        nearest.into(),
    ];
    let image = noise(Layout::new(1500, 1400, 3, Depth::U8));
    let file = encoded(&image, Format::Ppm);
    for step in &steps {
        let whole = encoded(&Device::cpu().apply(&image, std::slice::from_ref(step)).unwrap(), Format::Png);
        for threads in [1, 3, 20] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert!(pool.install(|| in_bands(&file, step, Format::Png)).unwrap() == whole, "{step:?} on {threads}");
        }
    }
}

#[test]
fn a_fault_in_an_early_band_ends_all_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    let (mut file, steps) =
        (encoded(&noise(Layout::new(3000, 3000, 1, Depth::U8)), Format::Png), [Sobel::default().into()]);
    let decoder = Decoder::from_bytes(file.clone(), &Default::default()).unwrap();
    let plan = plan_transcode(&decoder, &steps, Format::Pgm, u64::MAX).unwrap();
    let mut small_disk = vec![0; 2 << 20];
    let full = pool.install(|| transcode(decoder, &plan, Format::Pgm, &Default::default(), &mut &mut small_disk[..]));
    assert!(matches!(full, Err(Error::Io(_))), "{full:?}");

    file[2 << 20] ^= 1;
    assert!(pool.install(|| in_bands(&file, &steps[0], Format::Pgm)).unwrap_err().to_string().contains("damaged PNG"));
}

#[test]
fn damage_in_the_last_band_is_an_error() {
    let mut file = encoded(&coffee(), Format::Png);
    let position = file.len() - 40;
    file[position] ^= 1;
    assert!(in_bands(&file, &Sobel::default().into(), Format::Png).is_err());
}

/// The command does a large file in bands, unless it goes to stdout.
#[test]
fn the_command_writes_the_same_file_either_way() {
    let folder = tempfile::tempdir().unwrap();
    let file = encoded(&noise(Layout::new(2600, 2600, 1, Depth::U8)), Format::Png);
    let run = |input: &[u8], output| {
        std::fs::write(folder.path().join("in.png"), input).unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_texresample"));
        command.current_dir(&folder).args(["sobel", "--device", "cpu", "in.png", "-o", output]).output().unwrap()
    };
    let whole = run(&file, "-").stdout;
    assert!(run(&file, "new/out.png").status.success());

    let mut damaged = file.clone();
    damaged[file.len() - 100] ^= 1;
    let failed = run(&damaged, "new/out.png");
    assert!(failed.status.code() == Some(2) && find(&failed.stderr, b"damaged PNG").is_some());
    assert!(std::fs::read(folder.path().join("new/out.png")).unwrap() == whole);
}
