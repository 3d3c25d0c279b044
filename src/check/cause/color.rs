//! Hypotheses about values: channel order, alpha and transfer curves.

use super::evidence::{Evidence, Probe, distance, mean, median, variance};
use super::{Cause, gain};

pub(super) fn channel_order(evidence: &Evidence) -> Option<Cause> {
    let channels = evidence.pair.layout.channels;
    let orders = (0..256).map(|digits: usize| [6, 4, 2, 0].map(|shift| digits >> shift & 3)).filter(|order| {
        (0..4).all(|channel| order.contains(&channel) && (channel < channels || order[channel] == channel))
    });
    let residual = |order: [usize; 4], probe: &Probe| distance(order.map(|channel| probe.left[channel]), probe.right);
    evidence.best(orders, 0.05, residual).map(|order| Cause::ChannelOrder { order, channels })
}

/// Alpha agrees, and colour differs only where it is not opaque, or is premultiplied on one side.
pub(super) fn alpha_fringe(evidence: &Evidence) -> Option<Cause> {
    let (layout, white) = (evidence.pair.layout, evidence.white);
    if !layout.has_alpha() {
        return None;
    }
    let alpha = layout.color_channels();
    let is_opaque = |probe: &Probe| probe.left[alpha].min(probe.right[alpha]) >= white;
    let outside_fringe = evidence.unexplained(|probe| {
        if is_opaque(probe) { probe.energy() } else { (probe.left[alpha] - probe.right[alpha]).powi(2) }
    });
    let opaque: Vec<&Probe> = evidence.spread().iter().filter(|probe| is_opaque(probe)).collect();
    let opaque_agreeing = opaque.iter().filter(|probe| probe.energy() <= evidence.noise.powi(2) * 3.0).count();
    let is_fringe = outside_fringe < 0.05 && opaque_agreeing >= 4 && opaque_agreeing * 3 >= opaque.len() * 2;

    let premultiplied =
        |pixel: [f64; 4]| std::array::from_fn(|c| if c < alpha { pixel[c] * pixel[alpha] / white } else { pixel[c] });
    let premultiplied_side = evidence.best([true, false], 0.05, |is_right, &Probe { left, right, .. }| {
        if is_right { distance(premultiplied(left), right) } else { distance(left, premultiplied(right)) }
    });
    (is_fringe || premultiplied_side.is_some()).then_some(Cause::Alpha)
}

/// One image is the other through a power law or the sRGB curve.
pub(super) fn transfer_curve(evidence: &Evidence) -> Option<Cause> {
    let (colors, white) = (evidence.pair.layout.color_channels(), evidence.white);
    let samples = evidence.all().iter().flat_map(|probe| (0..colors).map(|c| [probe.left[c], probe.right[c]]));
    let levels = samples.map(|sides| sides.map(|level| level / white));
    let mut midtones: Vec<_> = levels.filter(|sides| sides.iter().all(|level| (0.04..0.96).contains(level))).collect();
    midtones.sort_by(|a, b| a[0].total_cmp(&b[0]));
    // Any two flat images are a power apart.
    if midtones.last()?[0] - midtones.first()?[0] < 0.1 {
        return None;
    }
    let exponent = median(midtones.iter().map(|&[left, right]| libm::log(right) / libm::log(left)))?;

    // The darker side is worked out from the brighter, which kept more of the shadows.
    let power = exponent.max(1.0 / exponent);
    let curves: [&dyn Fn(f64) -> f64; 2] = [&|level| libm::pow(level.max(0.0), power), &srgb_to_linear];
    let slack = evidence.noise / 2.0;
    let residual = |curve: &dyn Fn(f64) -> f64, probe: &Probe| {
        let (bright, dark) = if exponent > 1.0 { (probe.left, probe.right) } else { (probe.right, probe.left) };
        let predicted = |c: usize| if c < colors { curve(bright[c] / white) * white } else { bright[c] };
        (0..4).map(|c| ((predicted(c) - dark[c]).abs() - slack).max(0.0).powi(2)).sum::<f64>()
    };
    let curve = evidence.best(curves, 0.01, residual)?;
    // Over a narrow range of values, a power is hard to tell from an offset.
    let error = mean(evidence.all().iter().map(|probe| residual(curve, probe))) / colors as f64;
    (error <= gain::line_error(evidence)).then_some(Cause::Gamma { exponent: Some(exponent) })
}

fn srgb_to_linear(level: f64) -> f64 {
    if level <= 0.04045 { level / 12.92 } else { libm::pow((level + 0.055) / 1.055, 2.4) }
}

/// Flat parts agree, and where contrast is high one image is the brighter.
///
/// Pixels are counted rather than errors summed, since a cubic's undershoot makes a few large errors of the other sign.
pub(super) fn linear_light(evidence: &Evidence) -> Option<Cause> {
    let (sides, colors) = (evidence.pair.sides(), evidence.pair.layout.color_channels());
    let contrast = |side: usize, probe: &Probe| {
        let ([x, y], centre) = (probe.at, probe.sides()[side]);
        [[x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]]
            .map(|at| distance(sides[side].pixel(at), centre))
            .iter()
            .sum::<f64>()
    };
    let excess = |probe: &Probe| (0..colors).map(|c| probe.right[c] - probe.left[c]).sum::<f64>();
    // Black and white survive many other faults too.
    let is_midtone = |probe: &&Probe| probe.left[..colors].iter().any(|&v| v > 0.0 && v < evidence.white);
    let mut ranked: Vec<_> = evidence.spread().iter().filter(is_midtone).map(|p| (contrast(0, p), excess(p))).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (flat, busy) = (&ranked[..ranked.len() / 3], &ranked[ranked.len() - ranked.len() / 5..]);
    let size = |part: &[(f64, f64)]| mean(part.iter().map(|(_, excess)| excess.abs()));
    let [brighter, darker] = [1.0, -1.0].map(|sign| busy.iter().filter(|(_, excess)| excess * sign > 0.0).count());
    let (most, fewest) = (brighter.max(darker), brighter.min(darker));
    let is_lopsided = most >= fewest * 3 / 2 + 16 && most * 4 >= busy.len();
    // A blur or a median also darkens thin bright lines, but takes their contrast away.
    let are_alike = || {
        let [left, right] = [0, 1].map(|side| mean(evidence.spread().iter().map(|probe| contrast(side, probe))));
        let detail = variance(evidence.spread().iter().map(|probe| probe.left[..colors].iter().sum()));
        left.max(right) < 1.4 * left.min(right)
            && mean(evidence.spread().iter().map(|p| excess(p).powi(2))) < 0.25 * detail
    };
    (is_lopsided && size(flat) < 0.15 * size(busy) && are_alike()).then_some(Cause::Gamma { exponent: None })
}
