//! Smoothing of the validation loss against the width, so that one lucky width does not decide.

use super::constants::{NOISE_MARGIN, STEP_FACTOR};

/// The loss a + b × widthᶜ, in tolerances, fitted to the points of one pruning path.
pub(super) struct LossCurve {
    /// The observed (ln width, loss), by ascending width.
    points: Vec<(f64, f64)>,
    intercept: f64,
    slope: f64,
    exponent: f64,
}

impl LossCurve {
    /// Fits at least one (width, loss) by weighted least squares. The loss cannot rise with the width.
    pub(super) fn fit(points: impl Iterator<Item = (usize, f64)>) -> Self {
        let mut points = Vec::from_iter(points.map(|(width, loss)| ((width as f64).ln(), loss)));
        points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        points.dedup_by(|a, b| a.0 == b.0);
        let lowest = points.iter().map(|point| point.1).fold(f64::INFINITY, f64::min);
        // The noise of a loss grows with its distance from the lowest. A loss far above it is
        // beyond a knee, and would bend the curve where the widths are competitive.
        let compute_weight = |excess: f64| match excess < NOISE_MARGIN * STEP_FACTOR.powi(2) {
            true => (NOISE_MARGIN + excess).powi(-2),
            false => 0.0,
        };
        let weights = Vec::from_iter(points.iter().map(|point| compute_weight(point.1 - lowest)));
        let average = |value: &dyn Fn(f64, f64) -> f64| {
            let terms = points.iter().zip(&weights).map(|(&(x, y), weight)| weight * value(x, y));
            terms.sum::<f64>() / weights.iter().sum::<f64>()
        };
        let fit_exponent = |exponent: f64| {
            let power = |x: f64| (exponent * x).exp();
            let (mean_power, mean_loss) = (average(&|x, _| power(x)), average(&|_, y| y));
            let covariance = average(&|x, y| (power(x) - mean_power) * (y - mean_loss)).max(0.0);
            let slope = covariance
                / average(&|x, _| (power(x) - mean_power).powi(2)).max(f64::MIN_POSITIVE);
            (slope * covariance, mean_loss - slope * mean_power, slope, exponent)
        };
        let fits = (-2..=10).map(|index| fit_exponent(-std::f64::consts::SQRT_2.powi(index)));
        let (_, intercept, slope, exponent) =
            fits.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is an exponent");
        Self { points, intercept, slope, exponent }
    }

    /// The fitted loss at `width`, within the noise margin of the interpolated observations. A sharp
    /// knee, which no power fits, therefore stays where it is.
    pub(super) fn predict(&self, width: usize) -> f64 {
        let x = (width as f64).ln();
        let index = self.points.partition_point(|point| point.0 < x).min(self.points.len() - 1);
        let (left, right) = (self.points[index.saturating_sub(1)], self.points[index]);
        let observed = if x < right.0 && index > 0 {
            right.1 + (left.1 - right.1) * (right.0 - x) / (right.0 - left.0)
        } else {
            right.1
        };
        let fitted = self.intercept + self.slope * (self.exponent * x).exp();
        fitted.max(observed - NOISE_MARGIN).min(observed + NOISE_MARGIN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_averaged_and_a_knee_is_kept() {
        let noisy = LossCurve::fit([(2, 50.0), (4, 49.0), (8, 51.0), (16, 50.5)].into_iter());
        assert!((noisy.predict(4) - noisy.predict(8)).abs() < 0.1);
        let knee =
            LossCurve::fit([(4, 9e3), (6, 4e3), (8, 50.0), (11, 50.0), (16, 50.0)].into_iter());
        let low_knee = LossCurve::fit([(8, 73.0), (9, 43.0), (11, 17.0), (16, 17.4)].into_iter());
        assert!((low_knee.predict(11) - low_knee.predict(16)).abs() < 0.1);
        assert!(knee.predict(6) > 3e3 && knee.predict(8) < 50.0 + 1.0, "{}", knee.predict(8));
    }
}
