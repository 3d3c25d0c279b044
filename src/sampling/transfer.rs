//! The sRGB curve, from operations that round alike on every device. `kernels/format.cuh` mirrors it.

/// From a stored value to linear light, both with full scale at 1.
#[inline(always)]
pub(crate) fn to_linear(stored: f32) -> f32 {
    let curved = power(stored.mul_add(1.0 / 1.055, 0.055 / 1.055), 2.4);
    if stored <= 0.04045 { stored * (1.0 / 12.92) } else { curved }
}

/// The inverse of [`to_linear`].
#[inline(always)]
pub(crate) fn to_stored(linear: f32) -> f32 {
    let curved = power(linear, 1.0 / 2.4).mul_add(1.055, -0.055);
    if linear <= 0.003_130_8 { linear * 12.92 } else { curved }
}

/// A positive, normal `base` to the `exponent`. It has no branches, so that loops over it vectorise.
#[inline(always)]
fn power(base: f32, exponent: f32) -> f32 {
    const ROOT_HALF_BITS: u32 = 0x3f35_04f3;
    const ROUNDER: f32 = 12_582_912.0;
    // base = mantissa * 2^octave, with the mantissa about 1, where the series of atanh is short.
    let octave = base.to_bits().wrapping_sub(ROOT_HALF_BITS) as i32 >> 23;
    let mantissa = f32::from_bits(base.to_bits().wrapping_sub((octave << 23) as u32));
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let square = t * t;
    let atanh =
        square.mul_add(1.0 / 9.0, 1.0 / 7.0).mul_add(square, 1.0 / 5.0).mul_add(square, 1.0 / 3.0).mul_add(square, 1.0)
            * t;
    let fine = atanh * (2.0 * std::f32::consts::LOG2_E) * exponent;

    let rounded = (octave as f32).mul_add(exponent, fine) + ROUNDER;
    let x = ((octave as f32).mul_add(exponent, ROUNDER - rounded) + fine) * std::f32::consts::LN_2;
    let tail = x.mul_add(1.0 / 5040.0, 1.0 / 720.0).mul_add(x, 1.0 / 120.0).mul_add(x, 1.0 / 24.0);
    let series = tail.mul_add(x, 1.0 / 6.0).mul_add(x, 0.5).mul_add(x, 1.0).mul_add(x, 1.0);
    let whole = (rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32).min(128);
    let scaled = series * f32::from_bits((whole.wrapping_add(127) << 23) as u32);
    if base < f32::INFINITY { scaled } else { base }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_is_accurate_and_every_16_bit_level_comes_back() {
        for level in 0..=65535u16 {
            let stored = f64::from(level) / 65535.0;
            let expected = if stored <= 0.04045 { stored / 12.92 } else { ((stored + 0.055) / 1.055).powf(2.4) };
            let linear = to_linear(stored as f32);
            assert!((f64::from(linear) - expected).abs() <= 1e-6 * expected, "level {level}");
            assert!((to_stored(linear) * 65535.0 - f32::from(level)).abs() < 0.05, "level {level}");
        }
    }

    #[test]
    fn values_outside_the_range_keep_their_meaning() {
        assert!(to_linear(f32::NAN).is_nan() && to_stored(f32::NAN).is_nan());
        assert_eq!([to_linear(f32::INFINITY), to_linear(1e30)], [f32::INFINITY; 2]);
        assert!((to_stored(to_linear(1000.0)) - 1000.0).abs() < 1e-3);
        assert!((to_stored(to_linear(-0.5)) + 0.5).abs() < 1e-6);
    }
}
