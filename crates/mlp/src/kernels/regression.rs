//! The links and losses of regression outputs.

use fearless_simd::{f32x16, prelude::*};

use super::Tile;
use super::math::{Lanes, exp, ln, logistic};
use crate::{Link, TargetTransform};

/// The pseudo-Huber loss is quadratic within this many deviations, and absolute beyond.
const HUBER_DELTA: f32 = 0.01;

/// The link and loss of one target.
#[derive(Clone, Copy)]
pub(super) struct TargetLoss {
    transform: TargetTransform,
    is_absolute: bool,
    /// The factor of the link's own loss or, for the absolute loss, of the error.
    factor: f32,
}

impl TargetLoss {
    #[inline(always)]
    pub(super) fn new(tile: &Tile, output: usize) -> Self {
        let (transform, is_absolute) = (tile.transforms[output], tile.has_absolute_loss);
        let factor = if is_absolute {
            transform.compute_deviation().recip()
        } else {
            transform.compute_loss_factor()
        };
        Self { transform, is_absolute, factor }
    }

    /// The inverse link's argument, its value, and the value's derivative by `sum`.
    #[inline(always)]
    fn invert_link<S: Simd>(self, simd: S, sum: f32x16<S>) -> [f32x16<S>; 3] {
        let TargetTransform { link, gain, offset, .. } = self.transform;
        let argument = sum.mul_add(gain, offset);
        match link {
            Link::Identity => [argument, argument, f32x16::splat(simd, gain)],
            Link::Log => {
                let value = exp(argument);
                [argument, value, value * gain]
            }
            Link::Logit => {
                let value = logistic(argument);
                [argument, value, (-value).mul_add(value, value) * gain]
            }
        }
    }

    /// The error in deviations, and its smoothed absolute value.
    #[inline(always)]
    fn smooth_error<S: Simd>(self, difference: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
        // The limit keeps the square finite.
        let error = (difference * self.factor).max(-1e18).min(1e18);
        (error, error.mul_add(error, HUBER_DELTA * HUBER_DELTA).sqrt())
    }

    /// The loss, and its derivative by `sum`.
    #[inline(always)]
    fn differentiate<S: Simd>(
        self,
        simd: S,
        sum: f32x16<S>,
        target: f32x16<S>,
    ) -> (f32x16<S>, f32x16<S>) {
        let [argument, value, slope] = self.invert_link(simd, sum);
        let difference = value - target;
        if self.is_absolute {
            let (error, magnitude) = self.smooth_error(difference);
            return (magnitude - HUBER_DELTA, error / magnitude * slope * self.factor);
        }
        let half_deviance = match self.transform.link {
            Link::Identity => difference * difference * 0.5,
            Link::Log => target.mul_add(ln_nonnegative(target) - argument, difference),
            Link::Logit => {
                let complement = -target + 1.0;
                let softplus = argument.max(0.0) + ln(exp(-argument.abs()) + 1.0);
                target.mul_add(ln_nonnegative(target) - argument, softplus)
                    + complement * ln_nonnegative(complement)
            }
        };
        (half_deviance * self.factor, difference * (self.factor * self.transform.gain))
    }

    /// The Gauss–Newton curvature of the loss by `sum`. For the absolute loss it is that of
    /// iteratively reweighted least squares.
    #[inline(always)]
    pub(super) fn compute_curvature<S: Simd>(
        self,
        simd: S,
        sum: f32x16<S>,
        target: f32x16<S>,
    ) -> f32x16<S> {
        let [_, value, slope] = self.invert_link(simd, sum);
        if self.is_absolute {
            (slope * self.factor) * (slope * self.factor) / self.smooth_error(value - target).1
        } else {
            slope * (self.factor * self.transform.gain)
        }
    }
}

/// ln x, but finite at 0, so that x ln x is 0 there.
#[inline(always)]
fn ln_nonnegative<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    ln(x.max(1e-30))
}

/// Replaces the outputs' sums by the values of their inverse links.
#[inline(always)]
pub(super) fn predict<S: Simd>(simd: S, sums: &mut [Lanes], tile: &Tile) {
    for (output, sums) in sums.chunks_mut(tile.blocks).enumerate() {
        let target_loss = TargetLoss::new(tile, output);
        for sum in sums {
            sum.store(target_loss.invert_link(simd, sum.load(simd))[1]);
        }
    }
}

/// Replaces the outputs' sums by their gradients, and returns the tile's loss.
#[inline(always)]
pub(super) fn differentiate<S: Simd>(simd: S, sums: &mut [Lanes], tile: &Tile) -> f64 {
    let mut total_loss = Lanes::ZERO.load(simd);
    let columns = sums.chunks_mut(tile.blocks).zip(tile.targets.chunks(tile.blocks));
    for (output, (sums, targets)) in columns.enumerate() {
        let target_loss = TargetLoss::new(tile, output);
        for ((sum, target), weight) in sums.iter_mut().zip(targets).zip(tile.weights()) {
            let (loss, gradient) =
                target_loss.differentiate(simd, sum.load(simd), target.load(simd));
            total_loss = loss.mul_add(weight.load(simd), total_loss);
            sum.store(gradient * weight.load(simd));
        }
    }
    total_loss.reduce_sum().into()
}
