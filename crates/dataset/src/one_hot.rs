//! Conversion between category indices and one-hot inputs.

use ndarray::{Array2, ArrayView2, Axis, CowArray, Ix2};

use crate::error::{Error, Result, check_shape};
use crate::{Feature, Schema};

impl Schema {
    /// Converts one-hot `inputs` to rows by features, the layout of
    /// [`Dataset::values`](crate::Dataset::values).
    ///
    /// # Errors
    /// If the width is not the schema's, or a category's inputs are not one 1 among zeros.
    pub fn compact<'a>(&self, inputs: CowArray<'a, f64, Ix2>) -> Result<CowArray<'a, f64, Ix2>> {
        check_shape("input columns", self.width(), inputs.ncols())?;
        if !self.features.iter().any(Feature::is_category) {
            return Ok(inputs);
        }
        let mut values = Array2::zeros((inputs.nrows(), self.features.len()));
        let mut rest = inputs.view();
        for (feature, mut column) in self.features.iter().zip(values.columns_mut()) {
            let (feature_inputs, remaining) = rest.split_at(Axis(1), feature.width());
            rest = remaining;
            for (value, cells) in column.iter_mut().zip(feature_inputs.outer_iter()) {
                let mut nonzero = cells.iter().enumerate().filter(|(_, cell)| **cell != 0.0);
                *value = match (nonzero.next(), nonzero.next()) {
                    _ if !feature.is_category() || cells[0].is_nan() => cells[0],
                    (Some((category, 1.0)), None) => category as f64,
                    _ => {
                        let allowed = format!("one-hot or all NaN in column {:?}", feature.name);
                        return Err(Error::argument("the inputs of a category", allowed, cells));
                    }
                };
            }
        }
        Ok(values.into())
    }
}

/// One-hot encodes `values` with an input for every category.
pub(crate) fn encode_all_categories(features: &[Feature], values: ArrayView2<f64>) -> Array2<f64> {
    let list_categories = |feature: &Feature| {
        Vec::from_iter(0..if feature.is_category() { feature.width() } else { 0 })
    };
    encode_one_hot(&Vec::from_iter(features.iter().map(list_categories)), values)
}

/// Replaces each column that has `categories` by one input for each of them. A missing value is NaN
/// in all of them.
pub(crate) fn encode_one_hot(categories: &[Vec<usize>], values: ArrayView2<f64>) -> Array2<f64> {
    let width = categories.iter().map(|kept| kept.len().max(1)).sum();
    let mut inputs = Vec::with_capacity(values.nrows() * width);
    for row in values.outer_iter() {
        for (&value, kept) in row.iter().zip(categories) {
            let to_indicator = |&category: &usize| f64::from(category as f64 == value);
            if kept.is_empty() || value.is_nan() {
                inputs.extend(std::iter::repeat_n(value, kept.len().max(1)));
            } else {
                inputs.extend(kept.iter().map(to_indicator));
            }
        }
    }
    Array2::from_shape_vec((values.nrows(), width), inputs).expect("filled to this shape")
}
