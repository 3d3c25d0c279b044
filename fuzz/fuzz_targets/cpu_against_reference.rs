//! Any steps on any small raster give the same bytes on the CPU path as on the reference.
#![no_main]

use clap::ValueEnum;
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use texresample::internal::Plan;
use texresample::ops::{Color, MovingAverage, Pixelize, Region, Rotate, Scale, Size, Sobel, Step, Tone};
use texresample::{Depth, Device, Image, Layout, Raster, Samples};

const MAX_PIXELS: u64 = 1 << 14;

fn pick<T: ValueEnum>(input: &mut Unstructured) -> Result<T> {
    input.choose(T::value_variants()).cloned()
}

/// Mostly `None`, since many options are refused by most operations.
fn maybe<T>(input: &mut Unstructured, make: impl FnOnce(&mut Unstructured) -> Result<T>) -> Result<Option<T>> {
    (input.int_in_range(0..=3)? == 3).then(|| make(input)).transpose()
}

fn sides(input: &mut Unstructured) -> Result<[u32; 2]> {
    Ok([input.int_in_range(1..=90)?, input.int_in_range(1..=40)?])
}

fn tone(input: &mut Unstructured) -> Result<Tone> {
    let mut tone = Tone::default();
    tone.gain = maybe(input, |input| Ok(f64::from(input.arbitrary::<u8>()?) / 20.0))?.unwrap_or(1.0);
    tone.threshold = maybe(input, |input| Ok(input.arbitrary::<u8>()?.into()))?;
    Ok(tone)
}

fn operation(input: &mut Unstructured) -> Result<Step> {
    Ok(match input.int_in_range(0..=4)? {
        0 => {
            let mut rotate = Rotate::new(f64::from(input.arbitrary::<i16>()?) / 8.0);
            (rotate.filter, rotate.expand, rotate.precision) = (pick(input)?, input.arbitrary()?, pick(input)?);
            rotate.into()
        }
        1 => {
            let [width, height] = sides(input)?;
            let mut scale = Scale::new(Size::Frame(width, height, pick(input)?));
            (scale.filter, scale.antialias, scale.enlarge) = (pick(input)?, input.arbitrary()?, input.arbitrary()?);
            scale.into()
        }
        2 => {
            let place = |input: &mut Unstructured| Ok(input.arbitrary::<[i8; 2]>()?.map(i32::from));
            let mut pixelize = Pixelize::default();
            (pixelize.block, pixelize.offset, pixelize.shape) = (sides(input)?, place(input)?, pick(input)?);
            pixelize.ratio = input.arbitrary::<[u8; 2]>()?.map(|less| 1.0 - f64::from(less) / 256.0);
            pixelize.region = maybe(input, |input| Ok(Region { origin: place(input)?, size: sides(input)? }))?;
            pixelize.into()
        }
        3 => {
            let mut sobel = Sobel::default();
            (sobel.norm, sobel.axis, sobel.tone) = (pick(input)?, maybe(input, pick)?, tone(input)?);
            sobel.into()
        }
        _ => {
            let mut average = MovingAverage::default();
            (average.radius, average.tone) = (sides(input)?.map(|side| side - 1), tone(input)?);
            average.into()
        }
    })
}

fn step(input: &mut Unstructured) -> Result<Step> {
    let mut step = operation(input)?;
    (step.edge, step.alpha) = (maybe(input, pick)?, maybe(input, pick)?);
    (step.depth, step.like) = (maybe(input, pick)?, maybe(input, pick)?);
    step.background = maybe(input, |input| input.arbitrary().map(Color))?;
    step.linear_light = maybe(input, |input| input.arbitrary())?;
    Ok(step)
}

/// The rest of the input, repeated, gives the samples.
fn image(mut input: Unstructured) -> Result<Image> {
    let [width, height] = sides(&mut input)?;
    let mut layout = Layout::new(width, height, input.int_in_range(1..=4)?, pick(&mut input)?);
    layout.maxval = maybe(&mut input, |input| input.int_in_range(1..=layout.maxval))?.unwrap_or(layout.maxval);
    let mut bytes = input.take_rest().iter().copied().chain([0x3f]).cycle();
    let words = std::iter::repeat_with(|| u32::from_le_bytes([(); 4].map(|()| bytes.next().unwrap())));
    let words = words.take(layout.row_len() * height as usize);
    let levels = u32::from(layout.maxval) + 1;
    let samples = match layout.depth {
        Depth::U8 => Samples::U8(words.map(|word| (word % levels) as u8).collect()),
        Depth::U16 => Samples::U16(words.map(|word| (word % levels) as u16).collect()),
        _ => Samples::F32(words.map(f32::from_bits).collect()),
    };
    Ok(Raster::new(layout, samples).unwrap().into())
}

/// All NaNs count as one value.
fn canonical_bytes(raster: &Raster) -> Vec<u8> {
    let Samples::F32(values) = raster.samples() else { return raster.bytes().to_vec() };
    values.iter().flat_map(|&value| if value.is_nan() { f32::NAN } else { value }.to_le_bytes()).collect()
}

fn check(mut input: Unstructured) -> Result<()> {
    let steps = Vec::from_iter([Some(step(&mut input)?), maybe(&mut input, step)?].into_iter().flatten());
    let image = image(input)?;
    if let Ok(plan) = Plan::new(&steps, &image, MAX_PIXELS) {
        let run = |device: Device| canonical_bytes(&device.run(&plan, &image).unwrap().0.pixels().unwrap());
        assert!(run(Device::cpu()) == run(Device::reference()), "{steps:?} on {:?}", image.layout());
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = check(Unstructured::new(data));
});
