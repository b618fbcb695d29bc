//! Vectors of sixteen `f32`, and the functions that the networks need on them.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, prelude::*};

use crate::Activation;

pub(crate) const LANES: usize = 16;

/// One value for each of sixteen rows, or of sixteen networks.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub(crate) [f32; LANES]);

impl Lanes {
    pub(crate) const ZERO: Self = Self([0.0; LANES]);
    pub(crate) const ONE: Self = Self([1.0; LANES]);

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub(crate) fn store<S: Simd>(&mut self, value: f32x16<S>) {
        value.store_array(&mut self.0);
    }
}

/// Packs `values` into vectors, and pads the last with zeros.
pub(crate) fn pack_vectors(values: &[f32]) -> Vec<Lanes> {
    let mut vectors = vec![Lanes::ZERO; values.len().div_ceil(LANES)];
    bytemuck::cast_slice_mut(&mut vectors)[..values.len()].copy_from_slice(values);
    vectors
}

#[inline(always)]
pub(crate) fn as_scalars(vectors: &[Lanes]) -> &[f32] {
    bytemuck::cast_slice(vectors)
}

const FRACTION_BITS: u32 = 23;

/// [`exp`] clamps its argument to ± this.
pub(crate) const MAX_EXPONENT: f32 = 40.0;

/// eˣ with a relative error under 3e-7 within ±40. Beyond that it keeps its value at ±40, so that
/// no product of activations is a slow subnormal number.
#[inline(always)]
pub(crate) fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    /// Adding this rounds to an integer, and leaves that integer in the low bits.
    const ROUNDING_CONSTANT: f32 = (3 << (FRACTION_BITS - 1)) as f32;
    /// ln 2 in two parts, of which the first multiplies exactly.
    const LN_2: [f32; 2] = [0.693_359_4, -2.121_944_4e-4];
    let x = x.max(-MAX_EXPONENT).min(MAX_EXPONENT);
    let shifted = x.mul_add(std::f32::consts::LOG2_E, ROUNDING_CONSTANT);
    let integer = shifted - ROUNDING_CONSTANT;
    let remainder = integer.mul_add(-LN_2[1], integer.mul_add(-LN_2[0], x));
    let mut power = remainder.mul_add(1.0 / 720.0, 1.0 / 120.0);
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        power = power.mul_add(remainder, coefficient);
    }
    f32x16::from_bits(power.to_bits() + (shifted.to_bits() << FRACTION_BITS))
}

/// ln x for a normal x above 0, within 3e-7 of it, relatively.
#[inline(always)]
pub(crate) fn ln<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    /// The bias of an `f32` exponent.
    const BIAS: u32 = 127;
    let exponent = (x * std::f32::consts::SQRT_2).to_bits() >> FRACTION_BITS;
    let fraction =
        f32x16::from_bits(x.to_bits() + (BIAS << FRACTION_BITS) - (exponent << FRACTION_BITS));
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let mut series = (ratio * ratio).mul_add(2.0 / 7.0, 2.0 / 5.0);
    for coefficient in [2.0 / 3.0, 2.0] {
        series = series.mul_add(ratio * ratio, coefficient);
    }
    (exponent.to_float::<f32x16<S>>() - BIAS as f32).mul_add(std::f32::consts::LN_2, series * ratio)
}

#[inline(always)]
pub(crate) fn logistic<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    (exp(-x) + 1.0).recip()
}

impl Activation {
    #[inline(always)]
    pub(crate) fn apply<S: Simd>(self, sum: f32x16<S>) -> f32x16<S> {
        match self {
            Self::Logistic => logistic(sum),
            Self::Tanh => (exp(sum + sum) + 1.0).recip().mul_add(-2.0, 1.0),
            Self::Relu => sum.max(0.0),
            Self::Identity => sum,
        }
    }

    /// Backpropagates a gradient through a neuron whose output was `value`.
    #[inline(always)]
    pub(crate) fn backpropagate<S: Simd>(self, value: f32x16<S>, gradient: f32x16<S>) -> f32x16<S> {
        match self {
            Self::Logistic => gradient * (-value).mul_add(value, value),
            Self::Tanh => gradient * (-value).mul_add(value, 1.0),
            Self::Relu => value.simd_gt(0.0).select(gradient, value),
            Self::Identity => gradient,
        }
    }
}

/// The dot product of two slices of equal length.
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[Lanes], b: &[Lanes]) -> f32 {
    let (mut even, mut odd) = (Lanes::ZERO.load(simd), Lanes::ZERO.load(simd));
    for (a, b) in a.iter().zip(b) {
        (even, odd) = (odd, a.load(simd).mul_add(b.load(simd), even));
    }
    (even + odd).reduce_sum()
}

/// Adds `factor` times `from` to `to`.
#[inline(always)]
pub(crate) fn add_scaled<S: Simd>(simd: S, to: &mut [Lanes], factor: f32, from: &[Lanes]) {
    for (to, from) in to.iter_mut().zip(from) {
        to.store(from.load(simd).mul_add(factor, to.load(simd)));
    }
}

/// Puts one of sixteen `rows` in each lane of `width` `columns`. Each row is read in whole vectors,
/// so its slice must be padded to a multiple of [`LANES`].
#[inline(always)]
pub(crate) fn transpose<'a, S: Simd>(
    simd: S,
    rows: &[&[f32]; LANES],
    width: usize,
    mut columns: impl Iterator<Item = &'a mut Lanes>,
) {
    for first in (0..width).step_by(LANES) {
        let mut tile = [Lanes::ZERO.load(simd); LANES];
        for (vector, row) in tile.iter_mut().zip(rows) {
            *vector = f32x16::from_slice(simd, &row[first..][..LANES]);
        }
        // Four perfect shuffles transpose sixteen vectors of sixteen.
        for _ in 0..4 {
            let old = tile;
            for index in 0..LANES / 2 {
                (tile[2 * index], tile[2 * index + 1]) =
                    old[index].interleave(old[index + LANES / 2]);
            }
        }
        for (vector, column) in tile.iter().zip(&mut columns) {
            column.store(*vector);
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn exp_and_ln_are_within_their_stated_errors() {
        for level in [Level::new(), Level::baseline()] {
            for x in (-400_000..=400_000).map(|step| step as f32 * 1e-4) {
                let [power, log] = dispatch!(level, simd => {
                    [exp(f32x16::splat(simd, x))[0], ln(f32x16::splat(simd, 1.0 + x * x))[0]]
                });
                let (exact_power, exact_log) = (f64::from(x).exp(), f64::from(1.0 + x * x).ln());
                assert!((f64::from(power) - exact_power).abs() <= 3e-7 * exact_power, "exp {x}");
                assert!((f64::from(log) - exact_log).abs() <= 3e-7 * exact_log, "ln 1 + {x}²");
            }
        }
    }
}
