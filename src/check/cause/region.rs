//! Hypotheses about which part differs: the edges, or a part that was never written.

use super::Cause;
use super::color::alpha_fringe;
use super::evidence::{Evidence, MIN_PROBES, Probe, median, share, thin};
use crate::check::pair::error;

/// The widest rim that counts as an edge, in pixels.
const MAX_RIM: i64 = 128;

/// A whole row or column.
#[derive(Clone, Copy, PartialEq)]
struct PixelLine {
    /// 0 for a row.
    along: usize,
    index: i64,
}

impl PixelLine {
    /// The share of its pixels that pass `test`, going by up to `count` of them.
    fn share(self, evidence: &Evidence, count: i64, test: impl Fn([i64; 2]) -> bool) -> f64 {
        let length = evidence.size()[self.along];
        let steps = (0..length.min(count)).map(|point| point * length / length.min(count));
        share(steps, |step| test(if self.along == 0 { [step, self.index] } else { [self.index, step] }))
    }
}

fn differs(evidence: &Evidence, at: [i64; 2], bound: f64) -> bool {
    let [left, right] = evidence.pair.sides().map(|side| side.raw_pixel(at));
    (0..4).any(|channel| error(left[channel], right[channel]) > bound)
}

/// All errors lie in a narrow rim, and run along at least one side. This reads the whole image to be sure.
pub(super) fn rim(evidence: &Evidence) -> Option<Cause> {
    let [width, height] = evidence.size();
    // A strip one or two pixels high has edges only at its ends.
    let limits = [width, height].map(|side| if side > 2 { (side / 6).clamp(1, MAX_RIM) } else { 0 });
    let is_inside = |probe: &Probe| (0..2).all(|i| (limits[i]..evidence.size()[i] - limits[i]).contains(&probe.at[i]));
    if evidence.suspects().iter().any(is_inside) || sides_that_differ(evidence).is_empty() {
        return None;
    }
    let channels = evidence.pair.layout.channels as i64;
    let mut rim = 1;
    for y in 0..height {
        loop {
            let [across, down] = limits.map(|limit| limit.min(rim));
            let samples = ((y * width + across) * channels) as usize..(((y + 1) * width - across) * channels) as usize;
            if y < down || y >= height - down || evidence.pair.max_error(samples) <= evidence.noise {
                break;
            }
            if [across, down] == limits {
                return None;
            }
            rim += 1;
        }
    }
    Some(Cause::Edges { rim: Some(rim as u32) })
}

/// The middle agrees and all four sides differ, as when two rotations fill their corners differently.
pub(super) fn corners(evidence: &Evidence) -> Option<Cause> {
    let [width, height] = evidence.size().map(|side| side as f64);
    let radius = 0.28 * width.min(height);
    let is_central = |probe: &&Probe| {
        let [x, y] = probe.at.map(|index| index as f64 + 0.5);
        (x - width / 2.0).powi(2) + (y - height / 2.0).powi(2) < radius * radius
    };
    let central: Vec<&Probe> = evidence.all().iter().filter(is_central).collect();
    let noise = evidence.noise.powi(2) * evidence.pair.layout.channels as f64;
    let agrees = central.len() >= MIN_PROBES && central.iter().all(|probe| probe.energy() <= noise);
    (agrees && sides_that_differ(evidence).len() == 4).then_some(Cause::Edges { rim: None })
}

/// Those of the four outermost rows and columns that differ along an eighth of their length or more.
fn sides_that_differ(evidence: &Evidence) -> Vec<PixelLine> {
    let size = evidence.size();
    let sides = (0..2).flat_map(|along| [0, size[1 - along] - 1].map(|index| PixelLine { along, index }));
    let side_differs = |side: &PixelLine| {
        let least = f64::max(0.125, 1.5 / size[side.along] as f64).min(1.0);
        side.share(evidence, 512, |at| differs(evidence, at, 0.0)) >= least
    };
    sides.filter(side_differs).collect()
}

/// Wherever the images differ, one holds a single value, in whole rows, columns or rectangles.
pub(super) fn blank(evidence: &Evidence) -> Option<Cause> {
    if alpha_fringe(evidence).is_some() {
        return None;
    }
    let mut fills: Vec<BlankFill> = (0..2).filter_map(|side| BlankFill::find(evidence, side)).collect();
    fills.sort_by_key(|fill| !fill.is_cleared());
    let fill = fills.into_iter().find(BlankFill::has_shape_of_work)?;
    let channel = if let [channel] = fill.channels[..] { Some(channel) } else { None };
    Some(Cause::Blank {
        second: fill.side == 1,
        value: Some(fill.value).filter(|value| !value.is_nan()),
        channel: channel.filter(|_| evidence.pair.layout.channels > 1),
        everywhere: fill.is_everywhere(),
        from: evidence.first_fault()?,
    })
}

/// A value that stands in some channels of one image, in place of the other's.
struct BlankFill<'a> {
    evidence: &'a Evidence<'a>,
    side: usize,
    value: f64,
    channels: Vec<usize>,
}

impl<'a> BlankFill<'a> {
    fn find(evidence: &'a Evidence<'a>, side: usize) -> Option<Self> {
        let samples = evidence.suspects().iter().flat_map(|probe| {
            let [ours, theirs] = [side, 1 - side].map(|side| evidence.pair.sides()[side].raw_pixel(probe.at));
            (0..4).map(move |channel| (channel, ours[channel], theirs[channel]))
        });
        let wrong: Vec<_> = samples.filter(|&(_, ours, theirs)| error(ours, theirs) > evidence.noise).collect();
        let value = median(wrong.iter().map(|&(_, ours, _)| ours))?;
        let is_value = |&(_, ours, _): &(usize, f64, f64)| error(ours, value) == 0.0;
        let channels = (0..4).filter(|&channel| wrong.iter().any(|sample| sample.0 == channel && is_value(sample)));
        let fill = Self { evidence, side, value, channels: channels.collect() };

        // Any flat image is blank beside another, so only what memory is often set to counts for a whole one.
        let is_pattern = [0xCC, 0xCD, 0xFF].contains(&((value / evidence.white * 255.0).round() as i64));
        let mut hidden: Vec<u64> = wrong.iter().map(|&(_, _, theirs)| theirs.to_bits()).collect();
        hidden.sort_unstable();
        hidden.dedup();
        let is_likely =
            fill.is_cleared() || (is_pattern && hidden.len() > 1) || (hidden.len() > 8 && !fill.is_everywhere());
        (is_likely && evidence.suspects().len() >= MIN_PROBES && share(&wrong, is_value) >= 0.97).then_some(fill)
    }

    fn is_cleared(&self) -> bool {
        self.value == 0.0 || self.value.is_nan()
    }

    fn covers(&self, at: [i64; 2]) -> bool {
        let pixel = self.evidence.pair.sides()[self.side].raw_pixel(at);
        self.channels.iter().all(|&channel| error(pixel[channel], self.value) == 0.0)
    }

    fn covers_line(&self, line: PixelLine) -> bool {
        self.evidence.size()[line.along] > 2 && line.share(self.evidence, 64, |at| self.covers(at)) == 1.0
    }

    fn is_everywhere(&self) -> bool {
        self.evidence.spread().iter().all(|probe| self.covers(probe.at))
    }

    /// Whether the errors around `at` make an upright rectangle, as the corner of a rotation does not.
    fn covers_rectangle(&self, at: [i64; 2]) -> bool {
        let reach = |axis: usize, direction: i64| {
            let steps = std::iter::successors(Some(0), |step| Some(step + 1 + step / 8));
            let places = steps.map(|step| at[axis] + direction * step);
            let is_wrong = |&place: &i64| {
                let at = if axis == 0 { [place, at[1]] } else { [at[0], place] };
                (0..self.evidence.size()[axis]).contains(&place) && self.covers(at) && differs(self.evidence, at, 0.0)
            };
            places.take_while(is_wrong).last().unwrap_or(at[axis])
        };
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| [reach(axis, -1), reach(axis, 1)]);
        let corners = [[left, top], [right, top], [left, bottom], [right, bottom]];
        (right - left + 1) * (bottom - top + 1) >= 16 && corners.into_iter().all(|corner| self.covers(corner))
    }

    fn has_shape_of_work(&self) -> bool {
        let evidence = self.evidence;
        let suspects = || thin(evidence.suspects(), 32).map(|probe| probe.at);
        let is_in_line = |at: [i64; 2]| (0..2).any(|along| self.covers_line(PixelLine { along, index: at[1 - along] }));
        match rim(evidence).or_else(|| corners(evidence)) {
            None => share(suspects(), |at| is_in_line(at) || self.covers_rectangle(at)) >= 0.8,
            // A single line, or a frame, is more often a matter of bounds or of the address mode.
            Some(Cause::Edges { rim: Some(1) }) => false,
            Some(_) => {
                let mut sides = sides_that_differ(evidence);
                sides.retain(|&side| self.covers_line(side));
                let is_frame = sides.windows(2).any(|pair| pair[0].along == pair[1].along);
                !is_frame && share(suspects(), is_in_line) >= 0.9
            }
        }
    }
}
