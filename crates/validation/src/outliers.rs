//! Cells that are far from the rest of their column, and whether they are corrupt.
//!
//! An extreme input with an extreme target is signal. So is a value in more than two rows, which
//! the network learns as a state.

use ndarray::ArrayView1;
use rayon::prelude::*;

use crate::dataset::{Dataset, Targets};

/// The maximum number of outliers in a column.
const MAX_OUTLIER_COUNT: usize = 2;
/// A cell is isolated if it is this many times as far from the median as the rest of its column.
const MIN_ISOLATION_RATIO: f64 = 3.0;
/// Heavy tails seldom reach this ratio, so such a cell is an outlier unless its row explains it.
const OUTLIER_RATIO: f64 = 30.0;
/// The number of next most extreme rows with which an isolated cell's row is compared.
const TAIL_ROW_COUNT: usize = 10;
/// The minimum number of those that must differ from the median to give the column a scale.
const MIN_TAIL_ROW_COUNT: usize = 4;
/// A value above this quantile of its column is extreme, and one below that quantile is ordinary.
const EXTREME_QUANTILE: f64 = 0.9;
const ORDINARY_QUANTILE: f64 = 0.85;
/// The median is estimated from about this many rows.
const MEDIAN_SAMPLE_SIZE: usize = 255;

/// A cell that is probably corrupt.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Outlier {
    /// The name of its column.
    pub column: String,
    /// The index of its row.
    pub row: usize,
    /// Its value.
    pub value: f64,
    /// Whether to exclude its row from training. No row is excluded in classification.
    pub is_excluded: bool,
}

/// A numeric column and its most extreme cells.
struct Profile<'a> {
    name: &'a String,
    values: ArrayView1<'a, f64>,
    /// The row of each isolated cell, and its isolation ratio.
    isolated: Vec<(usize, f64)>,
    /// The next most extreme rows.
    tail_rows: Vec<usize>,
}

impl<'a> Profile<'a> {
    fn new(name: &'a String, values: ArrayView1<'a, f64>, rows: &[usize]) -> Self {
        let cells = || rows.iter().map(|&row| (row, values[row])).filter(|cell| !cell.1.is_nan());
        let step = rows.len() / MEDIAN_SAMPLE_SIZE + 1;
        let mut sample = Vec::from_iter(cells().step_by(step).map(|cell| cell.1));
        sample.sort_unstable_by(f64::total_cmp);
        let median = sample.get(sample.len() / 2).copied().unwrap_or(0.0);

        // The rows with the largest nonzero distances from the median, in descending order.
        let (mut extremes, mut min_distance) = (Vec::<(usize, f64)>::new(), 0.0);
        for (row, value) in cells() {
            let distance = (value - median).abs();
            if distance > min_distance {
                let index = extremes.partition_point(|other| other.1 >= distance);
                extremes.insert(index, (row, distance));
                if extremes.len() > MAX_OUTLIER_COUNT + TAIL_ROW_COUNT {
                    min_distance = extremes.pop().map_or(0.0, |last| last.1);
                }
            }
        }
        let is_jump = |&count: &usize| {
            let scale = extremes.get(count).map_or(0.0, |next| next.1);
            count <= extremes.len() && extremes[count - 1].1 > MIN_ISOLATION_RATIO * scale
        };
        let tail = extremes.split_off((1..=MAX_OUTLIER_COUNT).rfind(is_jump).unwrap_or(0));
        let scale = tail.first().map_or(0.0, |next| next.1);
        let isolated = extremes.iter().map(|&(row, distance)| (row, distance / scale)).collect();
        Self { name, values, isolated, tail_rows: tail.iter().map(|cell| cell.0).collect() }
    }

    /// The mid-rank of the value in `row`, from 0 to 1. A missing value has 0.5.
    fn compute_quantile(&self, row: usize) -> f64 {
        let value = self.values[row];
        let (balance, count) = self.values.fold((0.0, 0.0), |(balance, count), &other| {
            let sign = f64::from(other < value) - f64::from(other > value);
            (balance + sign, count + f64::from(!other.is_nan()))
        });
        0.5 + 0.5 * balance / f64::max(count, 1.0)
    }

    /// Whether this column's isolated cell in `row` is corrupt. `counterparts` are the targets if
    /// this column is an input, and the inputs if it is a target.
    fn is_corrupt(&self, row: usize, ratio: f64, counterparts: &[Self]) -> bool {
        let mut is_contradicted = false;
        for counterpart in counterparts {
            if counterpart.isolated.iter().any(|cell| cell.0 == row) {
                return false;
            }
            let compute_quantile = |&row: &usize| counterpart.compute_quantile(row);
            let mut tail = Vec::from_iter(self.tail_rows.iter().map(compute_quantile));
            // The tail may lie at either end of the counterpart, or at both.
            let is_high = tail.iter().all(|&quantile| quantile > 0.5);
            let is_low = tail.iter().all(|&quantile| quantile < 0.5);
            let orient = |quantile: f64| match (is_high, is_low) {
                (true, _) => quantile,
                (_, true) => 1.0 - quantile,
                _ => (2.0 * quantile - 1.0).abs(),
            };
            tail.iter_mut().for_each(|quantile| *quantile = orient(*quantile));
            tail.sort_unstable_by(f64::total_cmp);
            let (quantile, tail_median) = (orient(compute_quantile(&row)), tail[tail.len() / 2]);
            if tail_median > EXTREME_QUANTILE && quantile >= tail_median {
                return false;
            }
            is_contradicted |= tail[0] > EXTREME_QUANTILE && quantile < ORDINARY_QUANTILE;
        }
        ratio > OUTLIER_RATIO || is_contradicted
    }
}

/// The outliers among `rows` of `data`, except in the columns that `trusted_columns` names.
///
/// # Panics
/// If one of `rows` is past the last row.
pub fn find_outliers(data: &Dataset, rows: &[usize], trusted_columns: &[String]) -> Vec<Outlier> {
    let (schema, values) = (data.schema(), data.values());
    let profile_input = |index: usize| {
        let feature = &schema.features[index];
        (!feature.is_category()).then(|| Profile::new(&feature.name, values.column(index), rows))
    };
    let inputs: Vec<_> = (0..values.ncols()).into_par_iter().filter_map(profile_input).collect();
    let targets = match data.targets() {
        Targets::Classes(_) => Vec::new(),
        Targets::Values(targets) => {
            let columns = schema.target.outputs().iter().zip(targets.columns());
            columns.map(|(name, values)| Profile::new(name, values, rows)).collect()
        }
    };
    let is_excluded = !targets.is_empty();
    let mut outliers = Vec::new();
    for (profiles, counterparts) in [(&inputs, &targets), (&targets, &inputs)] {
        let is_checked = |profile: &&Profile| {
            profile.tail_rows.len() >= MIN_TAIL_ROW_COUNT && !trusted_columns.contains(profile.name)
        };
        for profile in profiles.iter().filter(is_checked) {
            let is_corrupt =
                |&&(row, ratio): &&(usize, f64)| profile.is_corrupt(row, ratio, counterparts);
            outliers.extend(profile.isolated.iter().filter(is_corrupt).map(|&(row, _)| Outlier {
                column: profile.name.clone(),
                row,
                value: profile.values[row],
                is_excluded,
            }));
        }
    }
    outliers
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};
    use ndarray_rand::rand::{Rng, SeedableRng};
    use ndarray_rand::rand_distr::StandardNormal;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const ROW_COUNT: usize = 800;
    const NORMAL: usize = 0;
    const SPARSE: usize = 1;
    const LOG_NORMAL: usize = 2;
    const TARGET: usize = 3;

    /// Three inputs, and a target that is linear in the `predictor`. Rows 7 and 9 are ordinary.
    fn draw_table(predictor: usize, seed: u64) -> Array2<f64> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut table =
            Array2::<f64>::from_shape_simple_fn((ROW_COUNT, 4), || random.sample(StandardNormal));
        table.slice_mut(s![7..10;2, ..]).mapv_inplace(|value| 0.1 * value);
        for mut row in table.outer_iter_mut() {
            row[SPARSE] = (row[SPARSE] - 1.4).max(0.0);
            row[LOG_NORMAL] = (2.0 * row[LOG_NORMAL]).exp();
            row[TARGET] = 3.0 * row[predictor] + 0.1 * row[TARGET];
        }
        table
    }

    fn find_excluded_rows(table: &Array2<f64>, trusted_columns: &[String]) -> Vec<usize> {
        let data =
            Dataset::regression(table.slice(s![.., ..TARGET]), table.slice(s![.., TARGET..]));
        let outliers =
            find_outliers(&data.unwrap(), &Vec::from_iter(0..ROW_COUNT), trusted_columns);
        let mut rows = Vec::from_iter(
            outliers.iter().filter(|outlier| outlier.is_excluded).map(|outlier| outlier.row),
        );
        rows.sort_unstable();
        rows
    }

    #[test]
    fn one_or_two_corrupt_cells_are_excluded_unless_their_column_is_trusted() {
        for seed in 0..10 {
            for predictor in [NORMAL, SPARSE, LOG_NORMAL] {
                let clean = draw_table(predictor, seed);
                assert!(find_excluded_rows(&clean, &[]).is_empty());
                for column in [predictor, TARGET] {
                    let mut table = clean.clone();
                    let max = table.column(column).fold(0.0, |max, value| value.abs().max(max));
                    table[[7, column]] = 5.0 * max;
                    assert_eq!(find_excluded_rows(&table, &[]), [7], "{seed} {predictor} {column}");
                    table[[9, column]] = -1e3 * max;
                    assert_eq!(find_excluded_rows(&table, &[]), [7, 9]);
                    let trusted_columns = [format!("column_{}", column + 1)];
                    assert!(find_excluded_rows(&table, &trusted_columns).is_empty());
                }
            }
        }
    }

    #[test]
    fn predictive_and_recurring_extreme_values_are_kept() {
        for seed in 0..10 {
            let mut table = draw_table(NORMAL, seed);
            (table[[7, NORMAL]], table[[7, TARGET]]) = (1e4, 3e4);
            table.slice_mut(s![20..23, SPARSE]).fill(9999.0);
            assert!(find_excluded_rows(&table, &[]).is_empty());
        }
    }

    #[test]
    fn classification_names_an_outlier_and_excludes_no_row() {
        let mut table = draw_table(NORMAL, 0);
        let labels = Vec::from_iter((0..ROW_COUNT).map(|row| row % 200 == 0));
        table.slice_mut(s![..;200, NORMAL]).fill(9999.0);
        table[[7, SPARSE]] = 9831.0;
        let data = Dataset::classification(table, &labels).unwrap();
        let outliers = find_outliers(&data, &Vec::from_iter(0..ROW_COUNT), &[]);
        assert!(matches!(&outliers[..], [Outlier { is_excluded: false, row: 7, .. }]));
    }
}
