//! Imputation and standardisation.

use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, check_shape};
use crate::{Dataset, Feature};

/// Maps each column to (x − mean) / scale, and a missing value to the mean.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedScaler")]
pub struct Scaler {
    means: Vec<f64>,
    scales: Vec<f64>,
}

#[derive(Deserialize)]
struct UncheckedScaler {
    means: Vec<f64>,
    scales: Vec<f64>,
}

impl TryFrom<UncheckedScaler> for Scaler {
    type Error = Error;

    fn try_from(UncheckedScaler { means, scales }: UncheckedScaler) -> Result<Self> {
        Self::new(means, scales)
    }
}

impl Scaler {
    /// A scaler with these `means` and `scales`.
    ///
    /// # Errors
    /// Unless `scales` has a positive value for each of `means`.
    pub fn new(means: Vec<f64>, scales: Vec<f64>) -> Result<Self> {
        check_shape("scales", means.len(), scales.len())?;
        match scales.iter().find(|scale| !(scale.is_normal() && **scale > 0.0)) {
            Some(scale) => Err(Error::argument("each scale", "positive", scale)),
            None => Ok(Self { means, scales }),
        }
    }

    /// Fits the means and standard deviations (over n − 1) of `rows`, skipping NaN. A constant
    /// column gets the scale 1.
    pub fn fit(rows: ArrayView2<f64>) -> Self {
        // Summing differences from each column's first value avoids cancellation at a large offset.
        let find_first_value = |column: ndarray::ArrayView1<f64>| {
            column.iter().copied().find(|x| !x.is_nan()).unwrap_or(0.0)
        };
        let origins: Vec<f64> = rows.axis_iter(Axis(1)).map(find_first_value).collect();
        let [mut counts, mut sums, mut squares] = [(); 3].map(|()| vec![0.0; rows.ncols()]);
        for row in rows.outer_iter() {
            let totals = counts.iter_mut().zip(sums.iter_mut().zip(&mut squares));
            for ((x, origin), (count, (sum, square))) in row.iter().zip(&origins).zip(totals) {
                let (increment, difference) =
                    if x.is_nan() { (0.0, 0.0) } else { (1.0, x - origin) };
                (*count, *sum, *square) =
                    (*count + increment, *sum + difference, *square + difference * difference);
            }
        }
        let moments = (0..rows.ncols()).map(|column| {
            let offset = sums[column] / f64::max(counts[column], 1.0);
            let deviation =
                ((squares[column] - offset * sums[column]) / (counts[column] - 1.0)).sqrt();
            (origins[column] + offset, if deviation.is_normal() { deviation } else { 1.0 })
        });
        let (means, scales) = moments.unzip();
        Self { means, scales }
    }

    /// As [`Scaler::fit`], but one-hot inputs keep the scale 1, so that a rare category does not
    /// become a huge value.
    pub fn for_features(rows: ArrayView2<f64>, features: &[Feature]) -> Self {
        let mut scaler = Self::fit(rows);
        let one_hot = features
            .iter()
            .flat_map(|feature| std::iter::repeat_n(feature.is_category(), feature.width()));
        scaler
            .scales
            .iter_mut()
            .zip(one_hot)
            .filter(|(_, one_hot)| *one_hot)
            .for_each(|(scale, _)| *scale = 1.0);
        scaler
    }

    /// [`Scaler::for_features`] on the inputs of `data`.
    pub fn for_inputs(data: &Dataset) -> Self {
        Self::for_features(data.inputs(), &data.schema().features)
    }

    /// Each column's mean, which is also imputed for its missing values.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// Each column's divisor.
    pub fn scales(&self) -> &[f64] {
        &self.scales
    }

    /// Imputes and standardises `rows`.
    ///
    /// # Errors
    /// If `rows` has another number of columns than the scaler.
    pub fn transform(&self, rows: ArrayView2<f64>) -> Result<Array2<f64>> {
        self.map_cells(rows, |x, mean, scale| if x.is_nan() { 0.0 } else { (x - mean) / scale })
    }

    /// Imputes `rows` without scaling them.
    ///
    /// # Errors
    /// If `rows` has another number of columns than the scaler.
    pub fn impute(&self, rows: ArrayView2<f64>) -> Result<Array2<f64>> {
        self.map_cells(rows, |x, mean, _| if x.is_nan() { mean } else { x })
    }

    fn map_cells(
        &self,
        rows: ArrayView2<f64>,
        map: impl Fn(f64, f64, f64) -> f64,
    ) -> Result<Array2<f64>> {
        check_shape("columns", self.means.len(), rows.ncols())?;
        let mut mapped = rows.as_standard_layout().into_owned();
        for mut row in mapped.outer_iter_mut() {
            for (x, (&mean, &scale)) in row.iter_mut().zip(self.means.iter().zip(&self.scales)) {
                *x = map(*x, mean, scale);
            }
        }
        Ok(mapped)
    }
}
