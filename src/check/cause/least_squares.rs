//! Linear least squares for a handful of unknowns.

use super::evidence::mean;

/// The weights that bring each row's terms nearest to its target. A term that is always zero gets none.
pub(super) fn solve<const N: usize>(rows: &[([f64; N], f64)]) -> [f64; N] {
    let (mut matrix, mut weights) = ([[0.0; N]; N], [0.0; N]);
    for &(terms, target) in rows {
        for ((row, weight), term) in matrix.iter_mut().zip(&mut weights).zip(terms) {
            row.iter_mut().zip(terms).for_each(|(sum, other)| *sum += term * other);
            *weight += term * target;
        }
    }
    // With a slightly heavier diagonal the matrix is positive definite, so elimination needs no pivoting.
    (0..N).for_each(|i| matrix[i][i] = matrix[i][i] * (1.0 + 1e-9) + 1e-200);
    for pivot in 0..N {
        let (pivot_row, pivot_weight) = (matrix[pivot], weights[pivot]);
        for row in (0..N).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot] / pivot_row[pivot];
            matrix[row].iter_mut().zip(pivot_row).for_each(|(value, above)| *value -= factor * above);
            weights[row] -= factor * pivot_weight;
        }
    }
    std::array::from_fn(|i| weights[i] / matrix[i][i])
}

/// The mean squared error that `weights` leave.
pub(super) fn error<const N: usize>(rows: &[([f64; N], f64)], weights: [f64; N]) -> f64 {
    let predicted = |terms: &[f64; N]| terms.iter().zip(weights).map(|(term, weight)| term * weight).sum::<f64>();
    mean(rows.iter().map(|(terms, target)| (predicted(terms) - target).powi(2)))
}

/// The mean squared error that the best weights leave.
pub(super) fn least_error<const N: usize>(rows: &[([f64; N], f64)]) -> f64 {
    error(rows, solve(rows))
}
