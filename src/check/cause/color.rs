//! Hypotheses about values: channel order, rounding, alpha and transfer curves.

use super::Cause;
use super::evidence::{Evidence, Probe, distance};

pub(super) fn channel_order(evidence: &Evidence) -> Option<Cause> {
    let channels = evidence.pair.layout.channels;
    let orders = (0..256).map(|digits: usize| [6, 4, 2, 0].map(|shift| digits >> shift & 3)).filter(|order| {
        (0..4).all(|channel| order.contains(&channel) && (channel < channels || order[channel] == channel))
    });
    let residual = |order: [usize; 4], probe: &Probe| distance(order.map(|channel| probe.left[channel]), probe.right);
    evidence.best(orders, 0.05, residual).map(|order| Cause::ChannelOrder { order, channels })
}

/// Errors are one level at most, or two in a few places.
pub(super) fn rounding(evidence: &Evidence) -> Option<Cause> {
    let unit = evidence.rounding_error;
    let errors = evidence.suspects().iter().flat_map(|probe| (0..4).map(|c| probe.right[c] - probe.left[c]));
    let errors: Vec<f64> = errors.filter(|&error| error != 0.0).collect();
    let large = errors.iter().filter(|error| error.abs() > unit).count();
    // In a bitmap or a mask of a few labels, one level is no small error.
    let levels_are_fine = !evidence.pair.has_whole_levels || evidence.pair.full_scale >= 15.0;
    let one_sided = errors.iter().all(|&error| error > 0.0) || errors.iter().all(|&error| error < 0.0);
    (levels_are_fine && evidence.max_error <= 2.0 * unit && large * 20 <= errors.len())
        .then_some(Cause::Rounding { truncated: one_sided && errors.len() >= 16 })
}

/// Alpha agrees, and colour differs only where it is not opaque, or is premultiplied on one side.
pub(super) fn alpha_fringe(evidence: &Evidence) -> Option<Cause> {
    let (layout, full_scale) = (evidence.pair.layout, evidence.pair.full_scale);
    if !layout.has_alpha() {
        return None;
    }
    let alpha = layout.color_channels();
    let is_opaque = |probe: &Probe| probe.left[alpha].min(probe.right[alpha]) >= full_scale;
    let outside_fringe = evidence.unexplained(|probe| {
        if is_opaque(probe) { probe.energy() } else { (probe.left[alpha] - probe.right[alpha]).powi(2) }
    });
    let opaque: Vec<&Probe> = evidence.spread().iter().filter(|probe| is_opaque(probe)).collect();
    let opaque_agreeing = opaque.iter().filter(|probe| probe.energy() <= evidence.noise.powi(2) * 3.0).count();
    let is_fringe = outside_fringe < 0.05 && opaque_agreeing >= 4 && opaque_agreeing * 3 >= opaque.len() * 2;

    let premultiplied = |pixel: [f64; 4]| {
        std::array::from_fn(|c| if c < alpha { pixel[c] * pixel[alpha] / full_scale } else { pixel[c] })
    };
    let premultiplied_side = evidence.best([true, false], 0.05, |is_right, &Probe { left, right, .. }| {
        if is_right { distance(premultiplied(left), right) } else { distance(left, premultiplied(right)) }
    });
    (is_fringe || premultiplied_side.is_some()).then_some(Cause::Alpha)
}

/// One image is the other through a power law or the sRGB curve.
pub(super) fn transfer_curve(evidence: &Evidence) -> Option<Cause> {
    let (colors, full_scale) = (evidence.pair.layout.color_channels(), evidence.pair.full_scale);
    let samples = evidence.all().iter().flat_map(|probe| (0..colors).map(|c| [probe.left[c], probe.right[c]]));
    let levels = samples.map(|sides| sides.map(|level| level / full_scale));
    let mut midtones: Vec<_> = levels.filter(|sides| sides.iter().all(|level| (0.04..0.96).contains(level))).collect();
    midtones.sort_by(|a, b| a[0].total_cmp(&b[0]));
    // Any two flat images are a power apart.
    if midtones.last()?[0] - midtones.first()?[0] < 0.1 {
        return None;
    }
    let mut exponents: Vec<f64> = midtones.iter().map(|&[left, right]| libm::log(right) / libm::log(left)).collect();
    exponents.sort_by(f64::total_cmp);
    let exponent = exponents[exponents.len() / 2];

    // The darker side is worked out from the brighter, which kept more of the shadows.
    let power = exponent.max(1.0 / exponent);
    let curves: [&dyn Fn(f64) -> f64; 2] = [&|level| libm::pow(level.max(0.0), power), &srgb_to_linear];
    let slack = evidence.noise / 2.0;
    let fit = evidence.best(curves, 0.01, |curve, probe| {
        let (bright, dark) = if exponent > 1.0 { (probe.left, probe.right) } else { (probe.right, probe.left) };
        let predicted = |c: usize| if c < colors { curve(bright[c] / full_scale) * full_scale } else { bright[c] };
        (0..4).map(|c| ((predicted(c) - dark[c]).abs() - slack).max(0.0).powi(2)).sum()
    });
    fit.map(|_| Cause::Gamma { exponent: Some(exponent) })
}

fn srgb_to_linear(level: f64) -> f64 {
    if level <= 0.04045 { level / 12.92 } else { libm::pow((level + 0.055) / 1.055, 2.4) }
}

/// Flat parts agree, and where contrast is high one image is the brighter.
///
/// Pixels are counted rather than errors summed, since a cubic's undershoot makes a few large errors of the other sign.
pub(super) fn linear_light(evidence: &Evidence) -> Option<Cause> {
    let (left, colors) = (&evidence.pair.left, evidence.pair.layout.color_channels());
    let contrast = |&Probe { at: [x, y], left: centre, .. }: &Probe| {
        [[x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]].map(|at| distance(left.pixel(at), centre)).iter().sum::<f64>()
    };
    let excess = |probe: &Probe| (0..colors).map(|c| probe.right[c] - probe.left[c]).sum::<f64>();
    // Black and white survive many other faults too.
    let is_midtone = |probe: &&Probe| probe.left[..colors].iter().any(|&v| v > 0.0 && v < evidence.pair.full_scale);
    let mut ranked: Vec<_> = evidence.spread().iter().filter(is_midtone).map(|p| (contrast(p), excess(p))).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (flat, busy) = (&ranked[..ranked.len() / 3], &ranked[ranked.len() - ranked.len() / 5..]);
    let mean = |part: &[(f64, f64)]| part.iter().map(|(_, excess)| excess.abs()).sum::<f64>() / part.len() as f64;
    let [brighter, darker] = [1.0, -1.0].map(|sign| busy.iter().filter(|(_, excess)| excess * sign > 0.0).count());
    let (most, fewest) = (brighter.max(darker), brighter.min(darker));
    let is_lopsided = most >= fewest * 3 / 2 + 16 && most * 4 >= busy.len();
    (is_lopsided && mean(flat) < 0.15 * mean(busy)).then_some(Cause::Gamma { exponent: None })
}
