//! A filter's weights as polynomials in the position's fraction, so that kernels need no trigonometry.

use super::Filter;
use std::f64::consts::PI;

/// The most taps that a filter has.
pub(crate) const MAX_TAPS: usize = 6;
const MAX_TERMS: usize = 12;

/// For each tap, the coefficients from the constant up.
pub(crate) type Polynomials = [[f32; MAX_TERMS]; MAX_TAPS];

/// Piecewise polynomial filters are reproduced exactly; Lanczos to the precision of f32.
pub(crate) const fn terms(taps: usize) -> usize {
    if taps == MAX_TAPS { MAX_TERMS } else { taps }
}

/// Interpolates each tap's weight at Chebyshev nodes, both ends included.
pub(crate) fn fit(filter: Filter) -> Polynomials {
    let terms = terms(filter.taps());
    let nodes: Vec<f64> = (0..terms).map(|node| 0.5 - 0.5 * libm::cos(PI * node as f64 / (terms - 1) as f64)).collect();
    let weights: Vec<Vec<f64>> = nodes.iter().map(|&node| filter.weights(node)).collect();
    let mut polynomials = Polynomials::default();
    for tap in 0..filter.taps() {
        // Newton's divided differences, then multiplied out.
        let mut values: Vec<f64> = weights.iter().map(|at_node| at_node[tap]).collect();
        for order in 1..terms {
            for node in (order..terms).rev() {
                values[node] = (values[node] - values[node - 1]) / (nodes[node] - nodes[node - order]);
            }
        }
        for node in (0..terms - 1).rev() {
            for term in node..terms - 1 {
                values[term] -= nodes[node] * values[term + 1];
            }
        }
        for (coefficient, value) in polynomials[tap].iter_mut().zip(values) {
            *coefficient = if value.abs() < 1e-12 { 0.0 } else { value as f32 };
        }
    }
    polynomials
}

/// One tap's weight, by Horner's rule with fused steps, as every device works it out.
#[inline(always)]
pub(crate) fn evaluate(coefficients: &[f32], fraction: f32) -> f32 {
    let mut sum = coefficients[coefficients.len() - 1];
    for term in (0..coefficients.len() - 1).rev() {
        sum = sum.mul_add(fraction, coefficients[term]);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::ValueEnum;

    #[test]
    fn polynomials_give_every_filter_its_weights() {
        for &filter in Filter::value_variants().iter().filter(|filter| filter.taps() > 1) {
            let polynomials = fit(filter);
            for fraction in (0..1000).map(|step| step as f32 / 1000.0) {
                for (tap, expected) in filter.weights(fraction.into()).into_iter().enumerate() {
                    let weight = evaluate(&polynomials[tap][..terms(filter.taps())], fraction);
                    assert!((f64::from(weight) - expected).abs() < 5e-7, "{filter:?} at {fraction}");
                }
            }
        }
    }
}
