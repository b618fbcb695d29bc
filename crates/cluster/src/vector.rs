//! The choice of vector instructions, and small routines that several kernels share.

use std::fmt;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

/// A set of vector instructions that this CPU has. Each kernel is compiled for all of them.
#[derive(Debug, Clone, Copy)]
pub struct VectorLevel(pub(crate) Level);

impl VectorLevel {
    /// The widest instructions of this CPU.
    pub fn best() -> Self {
        // A build can leave instructions out, and then dispatches to narrower ones than the CPU
        // has.
        Self(dispatch!(Level::new(), simd => simd.level()))
    }

    /// Every level that this CPU can run, widest first.
    pub fn available() -> Vec<Self> {
        let Self(best) = Self::best();
        let levels = [
            Some(best),
            #[cfg(target_arch = "x86_64")]
            best.as_avx2().map(Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            best.as_sse4_2().map(Level::Sse4_2),
            Some(Level::baseline()),
        ];
        let mut levels: Vec<Self> = levels.into_iter().flatten().map(Self).collect();
        levels.dedup_by_key(|level| std::mem::discriminant(&level.0));
        levels
    }
}

impl fmt::Display for VectorLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Level::Sse4_2(_) => "SSE4.2",
            #[cfg(target_arch = "x86_64")]
            Level::Sse2(_) => "SSE2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "NEON",
            _ => "portable",
        })
    }
}

/// Splits `values` into full vectors and a last vector that is padded with `padding`.
#[inline(always)]
pub(crate) fn split_padded(values: &[f64], padding: f64) -> (&[[f64; 8]], [f64; 8]) {
    let (chunks, remainder) = values.as_chunks();
    let mut last = [padding; 8];
    for (lane, value) in last.iter_mut().zip(remainder) {
        *lane = *value;
    }
    (chunks, last)
}

/// The index and value of the first minimum of `values`, unless all are infinite.
#[inline(always)]
pub(crate) fn find_argmin<S: Simd>(simd: S, values: &[f64]) -> Option<(usize, f64)> {
    let (chunks, last) = split_padded(values, f64::INFINITY);
    let mut argmin = ArgMin::new(simd);
    for chunk in chunks {
        argmin.push(f64x8::load_array_ref(simd, chunk));
    }
    argmin.push(f64x8::load_array(simd, last));
    argmin.finish()
}

/// The running minimum of values that arrive eight at a time, and its index.
pub(crate) struct ArgMin<S: Simd> {
    values: f64x8<S>,
    indices: f64x8<S>,
    next_indices: f64x8<S>,
}

impl<S: Simd> ArgMin<S> {
    #[inline(always)]
    pub(crate) fn new(simd: S) -> Self {
        let next_indices = f64x8::load_array(simd, std::array::from_fn(|lane| lane as f64));
        Self { values: f64x8::splat(simd, f64::INFINITY), indices: next_indices, next_indices }
    }

    /// Takes the next eight values, none of which is NaN.
    #[inline(always)]
    pub(crate) fn push(&mut self, values: f64x8<S>) {
        self.indices = values.simd_lt(self.values).select(self.next_indices, self.indices);
        (self.values, self.next_indices) = (self.values.min(values), self.next_indices + 8.0);
    }

    /// The first index of the minimum, and the minimum, unless all values were infinite.
    #[inline(always)]
    pub(crate) fn finish(self) -> Option<(usize, f64)> {
        let minimum = self.values.reduce_min();
        let first_index =
            self.values.simd_eq(minimum).select(self.indices, self.next_indices).reduce_min();
        (minimum < f64::INFINITY).then_some((first_index as usize, minimum))
    }
}

/// `base` to a positive `exponent`, for bases of zero or more and results below overflow. The
/// relative error is under 1e-13; results under 1e-300 become zero.
#[inline(always)]
pub(crate) fn pow<S: Simd, V: SimdFloat<S, Element = f64>>(simd: S, base: V, exponent: f64) -> V {
    const FRACTION_BITS: u32 = 52;
    const TWO_TO_52: f64 = (1u64 << FRACTION_BITS) as f64;
    let splat = |value: f64| V::splat(simd, value);
    if exponent.fract() == 0.0 && exponent <= 16.0 {
        let mut product = base;
        for _ in 1..exponent as u32 {
            product *= base;
        }
        return product;
    }

    // base = 2^integer_part × fraction, with the fraction between √½ and √2.
    let biased = (base * std::f64::consts::SQRT_2).to_bits() >> FRACTION_BITS;
    let integer_part = V::from_bits(biased | splat(TWO_TO_52).to_bits()) - (TWO_TO_52 + 1023.0);
    let fraction = V::from_bits(base.to_bits() - (biased << FRACTION_BITS) + splat(1.0).to_bits());
    // ln(fraction) = 2 artanh(ratio), by its series.
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let mut series = splat(0.0);
    for term in (0..10).rev() {
        series = series.mul_add(ratio * ratio, 1.0 / f64::from(2 * term + 1));
    }
    let log2 = (series * ratio).mul_add(2.0 * std::f64::consts::LOG2_E, integer_part) * exponent;

    let rounded = log2.round_ties_even();
    let remainder = (log2 - rounded) * std::f64::consts::LN_2;
    let (mut power, mut coefficient) = (splat(0.0), 1.0 / 479_001_600.0);
    for term in (0..=12).rev() {
        power = power.mul_add(remainder, coefficient);
        coefficient *= f64::from(term);
    }
    let scale = V::from_bits((rounded + (TWO_TO_52 + 1023.0)).to_bits() << FRACTION_BITS);
    (base.simd_ge(f64::MIN_POSITIVE) & log2.simd_gt(-997.0)).select(power * scale, splat(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pow_matches_the_standard_library() {
        for level in VectorLevel::available() {
            for exponent in [0.01, 1.0 / 3.0, 1.5, 3.0, 17.0, 100.5] {
                for base in (0..2000).map(|step| f64::from(step).powi(2) * 1e-5) {
                    let actual = fearless_simd::dispatch!(level.0, simd => {
                        pow(simd, f64x8::splat(simd, base), exponent)[0]
                    });
                    let expected = base.powf(exponent);
                    assert!(
                        (actual - expected).abs() <= 1e-13 * expected + 1e-300,
                        "{base}^{exponent}"
                    );
                }
            }
        }
    }
}
