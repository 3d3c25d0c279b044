//! Parsers of option values. Each error says what to type instead.
//!
//! The fuzzer includes this file by its path, so it uses only `std` and the library.

use std::collections::HashSet;
use std::str::FromStr;
use texresample::MAX_SIDE;
use texresample::engine::PageChoice;
use texresample::ops::{Color, Region};

type Parsed<T> = Result<T, String>;

fn number<T: FromStr>(text: &str) -> Option<T> {
    text.trim().parse().ok()
}

fn finite(text: &str) -> Option<f64> {
    number(text).filter(|value: &f64| value.is_finite())
}

fn length(text: &str) -> Option<u32> {
    number(text).filter(|pixels| (1..=MAX_SIDE).contains(pixels))
}

fn both<T>(text: &str, separators: &[char], part: impl Fn(&str) -> Option<T>) -> Option<[T; 2]> {
    let (first, second) = text.split_once(separators)?;
    Some([part(first)?, part(second)?])
}

fn one_or_both<T: Copy>(text: &str, separators: &[char], part: impl Fn(&str) -> Option<T>) -> Option<[T; 2]> {
    part(text).map(|value| [value; 2]).or_else(|| both(text, separators, part))
}

const TIMES: &[char] = &['x', 'X', '×'];
const COMMA: &[char] = &[','];

/// `30`, `30deg` or `0.5rad`, as degrees.
pub fn angle(text: &str) -> Parsed<f64> {
    let text = text.trim().to_ascii_lowercase();
    let degrees = match text.strip_suffix("rad") {
        Some(radians) => finite(radians).map(f64::to_degrees),
        None => finite(text.strip_suffix("deg").or(text.strip_suffix('°')).unwrap_or(&text)),
    };
    degrees
        .filter(|degrees| degrees.is_finite())
        .ok_or_else(|| "give a finite angle, such as 30, -12.5deg or 0.5rad".into())
}

/// `F[,FY]`.
pub fn factor(text: &str) -> Parsed<[f64; 2]> {
    one_or_both(text, COMMA, |part| finite(part).filter(|&factor| factor > 0.0))
        .ok_or_else(|| "give a factor above 0, such as 0.5, or one for each axis, such as 2,1".into())
}

/// `WxH`, for `scale`.
pub fn size(text: &str) -> Parsed<[u32; 2]> {
    canvas(text).map_err(|advice| format!("{advice}; for one side, use --width or --height"))
}

/// `WxH`.
pub fn canvas(text: &str) -> Parsed<[u32; 2]> {
    both(text, TIMES, length).ok_or_else(|| format!("give two sides of 1 to {MAX_SIDE}, such as 640x480"))
}

/// A width or a height.
pub fn side(text: &str) -> Parsed<u32> {
    length(text).ok_or_else(|| format!("give a whole number of pixels from 1 to {MAX_SIDE}"))
}

/// One side, or several apart by commas.
pub fn sides(text: &str) -> Parsed<Box<[u32]>> {
    let sides = text.split(COMMA).map(side).collect::<Parsed<Box<[u32]>>>();
    let sides = sides.map_err(|advice| format!("{advice}, or a list such as 320,640"))?;
    let mut seen = HashSet::new();
    match sides.iter().copied().find(|&side| !seen.insert(side)) {
        Some(side) => Err(format!("{side} is listed twice")),
        None => Ok(sides),
    }
}

/// `all`, or a page's number.
pub fn pages(text: &str) -> Parsed<PageChoice> {
    let all = text.trim().eq_ignore_ascii_case("all").then_some(PageChoice::All);
    all.or(number(text).filter(|&page| page > 0).map(PageChoice::One))
        .ok_or_else(|| "give all, or one page's number, counted from 1".into())
}

/// `W[xH]`.
pub fn block(text: &str) -> Parsed<[u32; 2]> {
    one_or_both(text, TIMES, length).ok_or_else(|| format!("give sides of 1 to {MAX_SIDE}, such as 16 or 16x8"))
}

/// `X,Y` in whole pixels.
pub fn offset(text: &str) -> Parsed<[i32; 2]> {
    both(text, COMMA, number).ok_or_else(|| "give two whole numbers, such as 8,0 or -3,4".into())
}

/// `X,Y,WxH`.
pub fn region(text: &str) -> Parsed<Region> {
    let parse =
        |(origin, size)| Some(Region { origin: both(origin, COMMA, number)?, size: both(size, TIMES, length)? });
    text.rsplit_once(',')
        .and_then(parse)
        .ok_or_else(|| format!("give X,Y,WxH with sides of 1 to {MAX_SIDE}, such as 40,20,100x80"))
}

/// `RX[,RY]`.
pub fn ratio(text: &str) -> Parsed<[f64; 2]> {
    one_or_both(text, COMMA, |part| finite(part).filter(|&ratio| ratio > 0.0 && ratio <= 1.0))
        .ok_or_else(|| "give a ratio above 0 and at most 1, such as 0.8, or one for each axis, such as 1,0.5".into())
}

/// `R[,RY]`.
pub fn radius(text: &str) -> Parsed<[u32; 2]> {
    one_or_both(text, COMMA, number)
        .ok_or_else(|| "give a whole radius of 0 or more, such as 2, or one for each axis, such as 13,0".into())
}

/// `S[,SY]`.
pub fn sigma(text: &str) -> Parsed<[f64; 2]> {
    one_or_both(text, COMMA, |part| finite(part).filter(|&sigma| sigma >= 0.0))
        .ok_or_else(|| "give a sigma of 0 or more, such as 1.5, or one for each axis, such as 4,0".into())
}

/// `X,Y` in pixels.
pub fn center(text: &str) -> Parsed<[f64; 2]> {
    both(text, COMMA, finite).ok_or_else(|| "give two finite numbers, such as 120,80.5".into())
}

fn finite_list(text: &str) -> Vec<f64> {
    text.split(',').map(finite).collect::<Option<_>>().unwrap_or_default()
}

/// Six numbers or nine, by rows.
pub fn matrix(text: &str) -> Parsed<[f64; 9]> {
    let mut entries = finite_list(text);
    if entries.len() == 6 {
        entries.extend([0.0, 0.0, 1.0]);
    }
    entries.try_into().map_err(|_| "give 6 or 9 finite numbers by rows, such as 1,0.2,0,0,1,0".into())
}

/// Four times `X,Y`.
pub fn corners(text: &str) -> Parsed<[[f64; 2]; 4]> {
    let numbers: [f64; 8] = finite_list(text)
        .try_into()
        .map_err(|_| "give 8 finite numbers: X,Y of the top left, top right, bottom right and bottom left")?;
    Ok([0, 2, 4, 6].map(|at| [numbers[at], numbers[at + 1]]))
}

/// A gain or a threshold.
pub fn level(text: &str) -> Parsed<f64> {
    finite(text).ok_or_else(|| "give a finite number, such as 1.5".into())
}

/// `X,Y` in pixels or parts of the image.
pub fn point(text: &str) -> Parsed<[f32; 2]> {
    both(text, COMMA, |part| number(part).filter(|value: &f32| value.is_finite()))
        .ok_or_else(|| "give two finite numbers, such as 10.5,3.25".into())
}

/// A colour's name, or `#rgb`, `#rrggbb` or `#rrggbbaa`.
pub fn color(text: &str) -> Parsed<Color> {
    let hexadecimal = |text: &str| {
        let digits = text.strip_prefix('#')?.chars().map(|digit| Some(digit.to_digit(16)? as u8));
        let digits: Vec<u8> = digits.collect::<Option<_>>()?;
        let channels: Vec<u8> = match digits.len() {
            3 => digits.iter().map(|digit| digit * 17).collect(),
            6 | 8 => digits.chunks(2).map(|pair| pair[0] * 16 + pair[1]).collect(),
            _ => return None,
        };
        Some(Color(std::array::from_fn(|index| channels.get(index).copied().unwrap_or(255))))
    };
    match text.trim().to_ascii_lowercase().as_str() {
        "black" => Ok(Color::BLACK),
        "white" => Ok(Color::WHITE),
        "transparent" => Ok(Color::TRANSPARENT),
        other => hexadecimal(other)
            .ok_or_else(|| "give black, white, transparent, or in quotes '#rgb', '#rrggbb' or '#rrggbbaa'".into()),
    }
}

/// One of several equal shares of the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

/// `I/N`.
pub fn shard(text: &str) -> Parsed<Shard> {
    both(text, &['/'], number)
        .map(|[index, count]| Shard { index, count })
        .filter(|shard| shard.index < shard.count)
        .ok_or_else(|| "give I/N with I from 0 to N - 1: the four quarters are 0/4 to 3/4".into())
}

/// A number of bytes, such as `512M` or `1.5GiB`. Units are powers of 1024.
pub fn bytes(text: &str) -> Parsed<u64> {
    let text = text.trim().to_ascii_lowercase();
    let text = text.strip_suffix("ib").or(text.strip_suffix('b')).unwrap_or(&text);
    let units = [('k', 10), ('m', 20), ('g', 30), ('t', 40)];
    let (digits, shift) =
        units.iter().find_map(|&(unit, shift)| Some((text.strip_suffix(unit)?, shift))).unwrap_or((text, 0));
    finite(digits)
        .map(|count| (count * (1u64 << shift) as f64) as u64)
        .filter(|&bytes| bytes > 0)
        .ok_or_else(|| "give a size above 0, such as 512M or 4G".into())
}

/// A count of pixels, such as `1000000` or `4e9`.
pub fn pixels(text: &str) -> Parsed<u64> {
    number(text)
        .or_else(|| finite(text).filter(|count| count.fract() == 0.0).map(|count| count as u64))
        .filter(|&count| count > 0)
        .ok_or_else(|| "give a whole number above 0, such as 50000000 or 4e9".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_take_a_sign_and_a_unit() {
        assert_eq!(["30", "-30", "30deg", "+30°"].map(angle), [30.0, -30.0, 30.0, 30.0].map(Ok));
        assert_eq!(angle("-0.5RAD"), Ok((-0.5f64).to_degrees()));
        assert!(["", "nan", "inf", "1e308rad", "30,5", "rad"].iter().all(|text| angle(text).is_err()));
    }

    #[test]
    fn one_value_serves_both_axes() {
        assert_eq!([factor("0.5"), factor("2, 1")], [Ok([0.5; 2]), Ok([2.0, 1.0])]);
        assert_eq!([block("8"), block("8x4"), radius("13,0")], [Ok([8; 2]), Ok([8, 4]), Ok([13, 0])]);
        assert!(factor("0,5").is_err() && block("0").is_err() && radius("-1").is_err() && ratio("1.1").is_err());
        assert!(size("640").is_err() && size("1x2x3").is_err() && offset("3").is_err());
    }

    #[test]
    fn a_region_may_start_outside_the_image() {
        assert_eq!(region("-4,2,10x20"), Ok(Region { origin: [-4, 2], size: [10, 20] }));
        assert!(region("0,0,0x1").is_err() && region("0,0,4,4").is_err());
    }

    #[test]
    fn colours_come_in_three_lengths() {
        let expected = [[255, 136, 0, 255], [1, 2, 171, 255], [1, 2, 3, 4]].map(|rgba| Ok(Color(rgba)));
        assert_eq!(["#f80", "#0102AB", "#01020304"].map(color), expected);
        assert!(["red", "#ff", "#ééé", "#+1+2+3", "fff"].iter().all(|text| color(text).is_err()));
    }

    #[test]
    fn counts_and_sizes() {
        assert_eq!(["100", "2k", "512MB", "1.5GiB"].map(bytes), [100, 2048, 512 << 20, 3 << 29].map(Ok));
        assert_eq!(pixels("4e9"), Ok(4_000_000_000));
        assert_eq!(shard("3/4"), Ok(Shard { index: 3, count: 4 }));
        assert!(bytes("-1G").is_err() && pixels("0").is_err() && shard("4/4").is_err() && shard("0/0").is_err());
    }
}
