//! Hypotheses that one image's samples all lie in the other's memory, but at other addresses.

use super::Cause;
use super::evidence::{Evidence, MIN_PROBES, mean, median, thin, variance};

/// Strides are tried up to that of floats indexed by their pitch in bytes, and this many samples more.
const MAX_PADDING: usize = 2048;
/// Longer rows have too many strides to try.
const MAX_ROW: usize = 1 << 18;

/// One sample of the image that is looked for in the other's memory.
#[derive(Clone, Copy)]
struct Sought {
    /// Column, row and channel.
    at: [usize; 3],
    value: f64,
    /// What the other image has in the same place.
    counterpart: f64,
}

/// The samples to look for in the memory of `side`.
fn sought(evidence: &Evidence, side: usize) -> Vec<Sought> {
    let channels = evidence.pair.layout.channels;
    let samples = thin(evidence.all(), 768).flat_map(|probe| {
        let ([x, y], sides) = (probe.at.map(|index| index as usize), probe.sides());
        (0..channels).map(move |c| Sought { at: [x, y, c], value: sides[1 - side][c], counterpart: sides[side][c] })
    });
    samples.collect()
}

/// The share of the difference that is left if each sample lies at `address`, if that is next to none.
fn unexplained(
    evidence: &Evidence,
    side: usize,
    samples: &[Sought],
    address: impl Fn([usize; 3]) -> Option<usize>,
) -> Option<f64> {
    let memory = evidence.pair.sides()[side];
    let found: Vec<_> =
        samples.iter().filter_map(|sample| Some((sample, memory.sample(address(sample.at)?)?))).collect();
    let moved = found.iter().filter(|(sample, _)| (sample.value - sample.counterpart).abs() > evidence.noise).count();
    let before = mean(found.iter().map(|(sample, _)| (sample.value - sample.counterpart).powi(2)));
    let after = mean(found.iter().map(|(sample, found)| (sample.value - found).powi(2)));
    let detail = variance(found.iter().map(|(sample, _)| sample.value));
    (moved >= MIN_PROBES && after < 0.02 * before.min(detail)).then(|| after / before)
}

/// Planes, columns before rows, or pixels of another size.
pub(super) fn layout(evidence: &Evidence) -> Option<Cause> {
    let ([width, height], channels) = (evidence.size().map(|side| side as usize), evidence.pair.layout.channels);
    [1, 0].into_iter().find_map(|side| {
        let (samples, second) = (sought(evidence, side), side == 1);
        let mut orders = vec![
            ([1, width, width * height], Cause::Planes { second }),
            ([1, width * channels, width], Cause::Planes { second }),
            ([height * channels, channels, 1], Cause::Flip { x: false, y: false, transposed: true }),
        ];
        if channels >= 3 {
            let samples = 7 - channels;
            orders.push(([samples, width * samples, 1], Cause::PixelSize { second, samples }));
        }
        let holds = |([across, down, deep], _): &([usize; 3], Cause)| {
            let address = |[x, y, c]: [usize; 3]| (*deep > 1 || c < *across).then(|| x * across + y * down + c * deep);
            unexplained(evidence, side, &samples, address).is_some()
        };
        orders.into_iter().find(holds).map(|(_, cause)| cause)
    })
}

/// The first row agrees, and each later one starts further off.
pub(super) fn pitch(evidence: &Evidence) -> Option<Cause> {
    let (row, channels) = (evidence.pair.layout.row_len(), evidence.pair.layout.channels);
    let slack = f64::max(2.0 * evidence.noise, evidence.peak / 256.0);
    if row > MAX_ROW || evidence.pair.max_error(0..row / 8) > slack {
        return None;
    }
    let mut fits = Vec::new();
    for side in [1, 0] {
        let (samples, memory) = (sought(evidence, side), evidence.pair.sides()[side]);
        let address = |stride: usize, [x, y, c]: [usize; 3]| {
            Some(x * channels + c).filter(|&i| i < stride).map(|i| y * stride + i)
        };
        // A background is found at any stride, so the search goes by what stands out from it.
        let background = median(samples.iter().map(|sample| sample.value))?;
        let stands_out = |s: &&Sought| (s.value - background).abs().min((s.value - s.counterpart).abs()) > slack;
        let mut marks: Vec<Sought> = samples.iter().filter(stands_out).copied().collect();
        marks.sort_by_key(|mark| mark.at[1]);
        let marks: Vec<Sought> = thin(&marks, 96).collect();
        let hits = |stride: usize| {
            let found = marks.iter().filter_map(|mark| Some((mark, address(stride, mark.at)?)));
            let mut matches =
                found.map_while(|(mark, index)| Some((memory.sample(index)? - mark.value).abs() <= slack));
            matches.try_fold([0, 0], |[hits, misses], is_hit| {
                Some(if is_hit { [hits + 1, misses] } else { [hits, misses + 1] })
                    .filter(|[hits, misses]| *misses <= 1 + hits / 16)
            })
        };
        let strides = (row / 8..=4 * row + MAX_PADDING).filter(|&stride| stride != row);
        let mut likely: Vec<(usize, usize)> = strides.filter_map(|stride| Some((hits(stride)?[0], stride))).collect();
        likely.sort_unstable();
        for &(_, stride) in likely.iter().rev().take(8) {
            let share = unexplained(evidence, side, &samples, |at| address(stride, at));
            let sample_bytes = memory.raster.layout().depth.bytes();
            fits.extend(share.map(|share| (share, Cause::Pitch { second: side == 1, stride, row, sample_bytes })));
        }
    }
    // Rows one sample further apart in one image are, but for their ends, one sample nearer in the other.
    fits.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, cause)| cause)
}
