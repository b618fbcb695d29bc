//! The metrics, and how each one reduces to a kernel on transformed rows.

use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::kernel::Kernel;

/// The distance between two rows x and y of p columns.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Metric {
    /// √Σ(x − y)²
    #[default]
    Euclidean,
    /// √(Σ(x − y)² / p)
    MeanEuclidean,
    /// Σ|x − y|
    Manhattan,
    /// (Σ|x − y|ᵏ)^(1/k), for the given power k ≥ 1.
    Minkowski(f64),
    /// max |x − y|
    Chebyshev,
    /// Σ(|x − y| / range) / p, with each column's range. A constant column adds 0.
    Gower,
    /// 2D / (2k + D), where D = Σ(x − y)² and k = p − ⅔. This is one minus Cattell's profile
    /// similarity, which is meant for standardised columns.
    Cattell,
    /// Σ(|x − y| / (|x| + |y|)), where 0/0 is 0.
    Canberra,
    /// Σ|x − y| / Σ|x + y|, where 0/0 is 0.
    BrayCurtis,
    /// 2D / (2D + Σxy), where D = Σ(x − y)² and 0/0 is 0. On rows of 0 and 1 this is the usual
    /// 2(b + c) / (a + 2(b + c)).
    SokalSneath,
    /// 1 − Σxy / √(Σx² Σy²)
    Cosine,
    /// One minus the correlation of x and y.
    Pearson,
}

impl Metric {
    /// Returns a kernel, and transformed rows in standard layout on which it computes this metric.
    pub(crate) fn prepare(self, rows: ArrayView2<f64>) -> Result<(Kernel, Array2<f64>)> {
        let column_count = rows.ncols() as f64;
        let mut rows = rows.as_standard_layout().into_owned();
        let kernel = match self {
            Self::Euclidean => Kernel::Euclidean,
            Self::Manhattan => Kernel::Manhattan,
            Self::Chebyshev | Self::Minkowski(f64::INFINITY) => Kernel::Chebyshev,
            Self::Minkowski(1.0) => Kernel::Manhattan,
            Self::Minkowski(2.0) => Kernel::Euclidean,
            Self::Minkowski(power) if power > 1.0 => Kernel::Minkowski(power),
            Self::Minkowski(power) => {
                return Err(Error::bad_argument("power", "at least 1", power));
            }
            Self::Cattell => Kernel::Cattell,
            Self::Canberra => Kernel::Canberra,
            Self::BrayCurtis => Kernel::BrayCurtis,
            Self::SokalSneath => Kernel::SokalSneath,
            Self::MeanEuclidean => {
                divide_columns(&mut rows, |_| column_count.sqrt());
                Kernel::Euclidean
            }
            Self::Gower => {
                divide_columns(
                    &mut rows,
                    |range| if range > 0.0 { range * column_count } else { 1.0 },
                );
                Kernel::Manhattan
            }
            Self::Cosine => {
                normalise_rows(&mut rows).map_err(|row| Error::ZeroRow { row })?;
                Kernel::Squared
            }
            Self::Pearson => {
                for mut row in rows.rows_mut() {
                    // Subtracting an element first leaves a constant row at exactly zero.
                    row -= row[0];
                    row -= row.sum() / column_count;
                }
                normalise_rows(&mut rows).map_err(|row| Error::ConstantRow { row })?;
                Kernel::Squared
            }
        };
        Ok((kernel, rows))
    }
}

/// Shifts each column's minimum to zero, so that no precision is lost, and divides the column by a
/// function of its range.
fn divide_columns(rows: &mut Array2<f64>, divisor: impl Fn(f64) -> f64) {
    *rows -= &rows.fold_axis(Axis(0), f64::INFINITY, |min, &x| min.min(x));
    *rows /= &rows.fold_axis(Axis(0), 0.0f64, |max, &x| max.max(x)).mapv(divisor);
}

/// Scales each row to the norm √½, at which the squared distance is one minus the cosine. Fails
/// with the index of the first all-zero row.
fn normalise_rows(rows: &mut Array2<f64>) -> std::result::Result<(), usize> {
    for (index, mut row) in rows.rows_mut().into_iter().enumerate() {
        let max_magnitude = row.fold(0.0f64, |max_magnitude, x| max_magnitude.max(x.abs()));
        if max_magnitude == 0.0 {
            return Err(index);
        }
        row /= max_magnitude;
        row /= (2.0 * row.dot(&row)).sqrt();
    }
    Ok(())
}
