//! Seeded, stratified splits, folds and samples.

use ndarray_rand::rand::SeedableRng;
use ndarray_rand::rand::seq::SliceRandom;
use neurosize_common::require;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::Dataset;
use crate::error::Result;

/// A sample keeps at least this many rows of each class that has them.
const MIN_SAMPLED_PER_CLASS: usize = 10;

/// Two sets of row indices, each in ascending order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    /// The rows to fit on.
    pub train: Vec<usize>,
    /// The rows held out.
    pub test: Vec<usize>,
}

impl Dataset<'_> {
    fn shuffle_classes(&self, seed: u64) -> Vec<Vec<usize>> {
        let (mut classes, mut rng) = (self.class_rows(), ChaCha8Rng::seed_from_u64(seed));
        classes.iter_mut().for_each(|class| class.shuffle(&mut rng));
        classes
    }

    fn build_split(&self, test: impl Iterator<Item = usize>) -> Split {
        let mut is_test = vec![false; self.rows()];
        test.for_each(|row| is_test[row] = true);
        let (test, train) = (0..self.rows()).partition(|&row| is_test[row]);
        Split { train, test }
    }

    /// Holds out about `test_fraction` of each class. Every class keeps a training row.
    ///
    /// # Errors
    /// If `test_fraction` is not between 0 and 1.
    pub fn split(&self, test_fraction: f64, seed: u64) -> Result<Split> {
        require(
            test_fraction > 0.0 && test_fraction < 1.0,
            "test_fraction",
            "between 0 and 1",
            test_fraction,
        )?;
        let take_test_rows = |class: Vec<usize>| {
            let count = ((class.len() as f64 * test_fraction).round() as usize)
                .min(class.len().saturating_sub(1));
            class.into_iter().take(count)
        };
        Ok(self.build_split(self.shuffle_classes(seed).into_iter().flat_map(take_test_rows)))
    }

    /// Stratified folds: each row is held out once.
    ///
    /// # Errors
    /// If `fold_count` is under 2, or above the number of rows.
    pub fn folds(&self, fold_count: usize, seed: u64) -> Result<Vec<Split>> {
        let row_count = self.rows();
        require(
            (2..=row_count).contains(&fold_count),
            "the number of folds",
            format_args!("from 2 to the {row_count} rows"),
            fold_count,
        )?;
        let shuffled_rows = self.shuffle_classes(seed).concat();
        Ok((0..fold_count)
            .map(|fold| self.build_split(shuffled_rows[fold..].iter().copied().step_by(fold_count)))
            .collect())
    }

    /// About `size` rows in ascending order, with at least ten of each class that has as many.
    pub fn sample(&self, size: usize, seed: u64) -> Vec<usize> {
        let fraction = (size as f64 / self.rows() as f64).min(1.0);
        let take_sample_rows = |class: Vec<usize>| {
            let count =
                ((class.len() as f64 * fraction).round() as usize).max(MIN_SAMPLED_PER_CLASS);
            class.into_iter().take(count)
        };
        self.build_split(self.shuffle_classes(seed).into_iter().flat_map(take_sample_rows)).test
    }
}
