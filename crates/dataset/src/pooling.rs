//! Pooling rare categories, so that only common ones get a one-hot input.

use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::one_hot::encode_one_hot;
use crate::{Feature, Kind};

/// A column with at most this many categories keeps them all.
const MAX_UNPOOLED_COUNT: usize = 12;
/// A category with fewer rows is pooled, because its weights cannot be estimated.
const MIN_CATEGORY_ROW_COUNT: usize = 5;
/// The number of inputs that the columns with many categories divide between them. It keeps memory
/// proportional to the file size.
const INPUT_BUDGET: usize = 512;

/// For each of `features`, the indices of its categories that get an input; none for a number or
/// a date. The others are pooled: their rows have 0 in all of the column's inputs.
///
/// `values` has a column for each feature, as [`Dataset::values`](crate::Dataset::values) does.
pub fn find_common_categories(features: &[Feature], values: ArrayView2<f64>) -> Vec<Vec<usize>> {
    let large_column_count =
        features.iter().filter(|feature| feature.width() > MAX_UNPOOLED_COUNT).count();
    let max_kept_count = (INPUT_BUDGET / large_column_count.max(2)).max(MAX_UNPOOLED_COUNT);
    let find_in_column = |(feature, codes): (&Feature, ArrayView1<f64>)| {
        let Kind::Category { categories, .. } = &feature.kind else { return Vec::new() };
        let mut common = Vec::from_iter(0..categories.len());
        if common.len() > MAX_UNPOOLED_COUNT {
            let mut row_counts = vec![0; categories.len()];
            codes
                .iter()
                .filter(|code| !code.is_nan())
                .for_each(|&code| row_counts[code as usize] += 1);
            common.sort_by_key(|&category| std::cmp::Reverse(row_counts[category]));
            let frequent_count =
                common.partition_point(|&category| row_counts[category] >= MIN_CATEGORY_ROW_COUNT);
            common.truncate(frequent_count.clamp(MAX_UNPOOLED_COUNT, max_kept_count));
            common.sort_unstable();
        }
        common
    };
    features.iter().zip(values.columns()).map(find_in_column).collect()
}

/// One-hot encodes `values` with inputs only for the result of [`find_common_categories`]. Returns
/// the features with just those categories, and a matrix of rows by inputs.
pub fn encode_pooled_inputs(
    features: &[Feature],
    values: ArrayView2<f64>,
) -> (Vec<Feature>, Array2<f64>) {
    let (common, mut pooled) = (find_common_categories(features, values), features.to_vec());
    for (feature, common) in pooled.iter_mut().zip(&common) {
        if let Kind::Category { categories, .. } = &mut feature.kind {
            *categories = common.iter().map(|&category| categories[category].clone()).collect();
        }
    }
    (pooled, encode_one_hot(&common, values))
}
