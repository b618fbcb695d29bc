//! A table as a matrix of one-hot inputs.

use ndarray::Array2;

use super::feature_matrix::FeatureMatrix;
use super::roles::Roles;
use crate::error::{Result, check_limit};
use crate::one_hot::encode_all_categories;
use crate::pooling::encode_pooled_inputs;
use crate::{Feature, MAX_CATEGORY_COUNT, MAX_CELL_COUNT, MAX_COLUMN_COUNT, Note, Table};

/// A table's rows as numbers, with an input for each category.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Encoded {
    /// The columns used.
    pub features: Vec<Feature>,
    /// Rows by inputs; NaN where a value is missing.
    pub inputs: Array2<f64>,
    /// What was excluded or not recognised.
    pub notes: Vec<Note>,
}

impl Encoded {
    pub(super) fn new(
        features: Vec<Feature>,
        values: Array2<f64>,
        notes: Vec<Note>,
    ) -> Result<Self> {
        if !features.iter().any(Feature::is_category) {
            return Ok(Self { features, inputs: values, notes });
        }
        let width = features.iter().map(Feature::width).sum();
        check_limit("inputs after one-hot encoding", width, MAX_COLUMN_COUNT)?;
        check_limit("rows × inputs", values.nrows() * width, MAX_CELL_COUNT)?;
        Vec::<f64>::new().try_reserve_exact(values.nrows() * width)?;
        Ok(Self { inputs: encode_all_categories(&features, values.view()), features, notes })
    }
}

/// One-hot encodes a table that has no target, as for clustering. Where a column has more than
/// 1,000 categories, the rare ones are pooled. The target and task of `roles` are unused.
///
/// # Errors
/// As [`FeatureMatrix::from_table`], and if the encoded rows would exceed a limit.
pub fn encode_features(table: &Table, roles: &Roles) -> Result<Encoded> {
    let FeatureMatrix { features, values, notes, .. } = FeatureMatrix::from_table(table, roles)?;
    if features.iter().all(|feature| feature.width() <= MAX_CATEGORY_COUNT) {
        return Encoded::new(features, values, notes);
    }
    let (features, inputs) = encode_pooled_inputs(&features, values.view());
    Ok(Encoded { features, inputs, notes })
}
