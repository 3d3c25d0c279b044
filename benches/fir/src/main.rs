//! Usage: fir-peer NETPBM WIDTH HEIGHT CHANNELS NEW_WIDTH NEW_HEIGHT cubic|lanczos3. Prints the median in ms.

use fast_image_resize::images::Image;
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use std::error::Error;
use std::time::Instant;

const REPEATS: usize = 11;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, path, numbers @ .., filter] = &arguments[..] else { return Err("too few arguments".into()) };
    let numbers = numbers.iter().map(|number| number.parse()).collect::<Result<Vec<u32>, _>>()?;
    let [width, height, channels, new_width, new_height] = numbers[..] else {
        return Err("five numbers needed".into());
    };

    let file = std::fs::read(path)?;
    let samples = file[file.len() - (width * height * channels) as usize..].to_vec();
    let pixel_type = if channels == 1 { PixelType::U8 } else { PixelType::U8x3 };
    let source = Image::from_vec_u8(width, height, samples, pixel_type)?;
    let mut output = Image::new(new_width, new_height, pixel_type);
    let filter = if filter == "cubic" { FilterType::CatmullRom } else { FilterType::Lanczos3 };
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter));

    let (mut resizer, mut times) = (Resizer::new(), Vec::new());
    resizer.resize(&source, &mut output, &options)?;
    for _ in 0..REPEATS {
        let started = Instant::now();
        resizer.resize(&source, &mut output, &options)?;
        times.push(started.elapsed());
    }
    times.sort();
    println!("{}", times[REPEATS / 2].as_secs_f64() * 1000.0);
    Ok(())
}
