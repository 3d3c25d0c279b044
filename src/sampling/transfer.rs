//! The sRGB curve, from operations that round alike on every device. `kernels/format.cuh` mirrors it.

/// The most values that [`SrgbWay::apply_to_all`] takes. Whole pixels of any channel count.
pub(crate) const BLOCK: usize = 192;

/// From a stored value to linear light, both with full scale at 1.
#[inline(always)]
pub(crate) fn to_linear(stored: f32) -> f32 {
    SrgbWay::ToLinear.apply(stored)
}

/// The inverse of [`to_linear`].
#[inline(always)]
pub(crate) fn to_stored(linear: f32) -> f32 {
    SrgbWay::ToStored.apply(linear)
}

/// Either way is a power of a positive, normal base. Its steps have no branches, so that loops over them vectorise.
#[derive(Clone, Copy)]
pub(crate) enum SrgbWay {
    ToLinear,
    ToStored,
}

const ROUNDER: f32 = 12_582_912.0;

impl SrgbWay {
    #[inline(always)]
    fn apply(self, value: f32) -> f32 {
        let (octave, ratio) = self.split(value);
        let (rounded, rest) = self.logarithm(octave, ratio);
        self.finish(value, rounded, rest)
    }

    /// For values with full scale at `maxval`. Each step has its own loop: together they are one chain, too long for
    /// a processor to overlap with the next.
    #[inline(always)]
    pub fn apply_to_all(self, values: &mut [f32], maxval: f32) {
        let mut halfway = [[0.0; BLOCK]; 2];
        let [first, second] = halfway.each_mut().map(|part| &mut part[..values.len()]);
        for index in 0..values.len() {
            values[index] *= 1.0 / maxval;
            (first[index], second[index]) = self.split(values[index]);
        }
        for index in 0..values.len() {
            (first[index], second[index]) = self.logarithm(first[index], second[index]);
        }
        for index in 0..values.len() {
            values[index] = self.finish(values[index], first[index], second[index]) * maxval;
        }
    }

    #[inline(always)]
    fn base(self, value: f32) -> f32 {
        match self {
            Self::ToLinear => value.mul_add(1.0 / 1.055, 0.055 / 1.055),
            Self::ToStored => value,
        }
    }

    /// The base is 2^octave times a mantissa about 1. Gives the octave, and the ratio whose atanh is half the
    /// mantissa's logarithm.
    #[inline(always)]
    fn split(self, value: f32) -> (f32, f32) {
        const ROOT_HALF_BITS: u32 = 0x3f35_04f3;
        let bits = self.base(value).to_bits();
        let octave = bits.wrapping_sub(ROOT_HALF_BITS) as i32 >> 23;
        let mantissa = f32::from_bits(bits.wrapping_sub((octave << 23) as u32));
        (octave as f32, (mantissa - 1.0) / (mantissa + 1.0))
    }

    /// Of the power: its nearest whole octave plus [`ROUNDER`], and the natural logarithm of the rest.
    #[inline(always)]
    fn logarithm(self, octave: f32, ratio: f32) -> (f32, f32) {
        let exponent = match self {
            Self::ToLinear => 2.4,
            Self::ToStored => 1.0 / 2.4,
        };
        let square = ratio * ratio;
        let tail = square.mul_add(1.0 / 9.0, 1.0 / 7.0).mul_add(square, 1.0 / 5.0);
        let atanh = tail.mul_add(square, 1.0 / 3.0).mul_add(square, 1.0) * ratio;
        let fine = atanh * (2.0 * std::f32::consts::LOG2_E) * exponent;
        let rounded = octave.mul_add(exponent, fine) + ROUNDER;
        (rounded, (octave.mul_add(exponent, ROUNDER - rounded) + fine) * std::f32::consts::LN_2)
    }

    #[inline(always)]
    fn finish(self, value: f32, rounded: f32, x: f32) -> f32 {
        let tail = x.mul_add(1.0 / 5040.0, 1.0 / 720.0).mul_add(x, 1.0 / 120.0).mul_add(x, 1.0 / 24.0);
        let series = tail.mul_add(x, 1.0 / 6.0).mul_add(x, 0.5).mul_add(x, 1.0).mul_add(x, 1.0);
        let whole = (rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32).min(128);
        let (base, scaled) = (self.base(value), series * f32::from_bits((whole.wrapping_add(127) << 23) as u32));
        let power = if base < f32::INFINITY { scaled } else { base };
        match self {
            Self::ToLinear if value <= 0.04045 => value * (1.0 / 12.92),
            Self::ToLinear => power,
            Self::ToStored if value <= 0.003_130_8 => value * 12.92,
            Self::ToStored => power.mul_add(1.055, -0.055),
        }
    }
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
