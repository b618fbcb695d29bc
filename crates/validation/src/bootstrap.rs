//! Bootstrap resamples of the held-out units, which need no further training.

use ndarray::{Array1, Array2};
use ndarray_rand::rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Losses, Scorer};

const RESAMPLE_COUNT: usize = 40;

/// A model competes with the best if its loss is within this many standard errors. A worse one wins
/// a resample only by missing the few rows on which it fails badly.
const COMPETITOR_STD_ERRORS: f64 = 5.0;

/// For each resample, how often each held-out row is drawn. A unit's rows are drawn together.
fn draw_resamples(scorer: &Scorer, seed: u64) -> impl Iterator<Item = Array1<f64>> {
    let (unit_count, mut random) = (scorer.unit_count(), ChaCha8Rng::seed_from_u64(seed));
    (0..RESAMPLE_COUNT).map(move |_| {
        let mut counts = vec![0.0; unit_count];
        (0..unit_count).for_each(|_| counts[random.random_range(0..unit_count)] += 1.0);
        scorer.units.iter().map(|&unit| counts[unit]).collect()
    })
}

/// Resamples by `models`: the mean loss of each model on each bootstrap resample.
pub fn resample_losses(scorer: &Scorer, models: &[&Losses], seed: u64) -> Array2<f64> {
    let mut means = Array2::zeros((RESAMPLE_COUNT, models.len()));
    for (mut means, counts) in means.outer_iter_mut().zip(draw_resamples(scorer, seed)) {
        let weights = counts * &scorer.weights;
        let total = weights.sum().max(f64::MIN_POSITIVE);
        means.iter_mut().zip(models).for_each(|(mean, model)| {
            *mean = model.by_row.dot(&weights) / total;
        });
    }
    means
}

/// The bootstrap bias correction of Tsamardinos et al. (2018): select among `models` on a resample
/// of the units, and measure how much higher the winner's error is on the other units than on all.
/// The result is in the units of [`Losses::errors`].
pub fn estimate_optimism(scorer: &Scorer, models: &[&Losses], seed: u64) -> f64 {
    let Some(best) = models.iter().min_by(|a, b| a.mean.total_cmp(&b.mean)) else { return 0.0 };
    let limit = best.mean + COMPETITOR_STD_ERRORS * scorer.compute_mean(&best.by_row).std_error;
    let competitors = Vec::from_iter(models.iter().filter(|losses| losses.mean <= limit));
    let measure_bias = |counts: Array1<f64>| {
        let in_bag = &counts * &scorer.weights;
        let out_of_bag = counts.mapv(|count| f64::from(count == 0.0)) * &scorer.weights;
        let scored = competitors.iter().map(|&losses| (losses.by_row.dot(&in_bag), losses));
        let (_, winner) = scored.min_by(|a, b| a.0.total_cmp(&b.0))?;
        // Subtracting a fixed model's shift, whose expectation is zero, reduces the variance.
        let shift = &out_of_bag / out_of_bag.sum().max(f64::MIN_POSITIVE) - &scorer.weights;
        Some(winner.errors.dot(&shift) - best.errors.dot(&shift))
    };
    let total: f64 = draw_resamples(scorer, seed).filter_map(measure_bias).sum();
    (total / RESAMPLE_COUNT as f64).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Measure;
    use crate::dataset::Dataset;

    #[test]
    fn the_best_of_many_random_classifiers_is_corrected_to_chance_and_a_true_winner_is_not() {
        let (rows, mut random) = (Vec::from_iter(0..200), ChaCha8Rng::seed_from_u64(0));
        let labels = Vec::from_iter(rows.iter().map(|row| row % 2));
        let data = Dataset::classification(Array2::zeros((200, 1)), &labels).unwrap();
        let scorer = Scorer::new(&data, &rows, &rows, Measure::ErrorRate);
        let mut draw_losses = |accuracy: f64| {
            let predictions = Vec::from_iter(
                labels.iter().map(|label| label ^ usize::from(!random.random_bool(accuracy))),
            );
            let outputs = Array2::from_shape_fn((200, 2), |(row, class)| {
                f64::from(predictions[row] == class)
            });
            scorer.compute_losses(outputs.view())
        };
        let mut tried = Vec::from_iter((0..50).map(|_| draw_losses(0.5)));
        let lowest = tried
            .iter()
            .map(|losses| scorer.compute_score(&losses.errors).error)
            .fold(1.0, f64::min);
        assert!(
            lowest < 0.45
                && (lowest + estimate_optimism(&scorer, &Vec::from_iter(&tried), 0) - 0.5).abs()
                    < 0.03
        );
        tried.push(draw_losses(0.9));
        assert_eq!(estimate_optimism(&scorer, &Vec::from_iter(&tried), 0), 0.0);
    }

    #[test]
    fn a_network_that_was_ruled_out_by_one_extreme_prediction_adds_nothing() {
        let (rows, zeros) = (Vec::from_iter(0..200), Array2::zeros((200, 1)));
        let actual = Array2::from_shape_fn((200, 1), |(row, _)| row as f64);
        let data = Dataset::regression(zeros.view(), actual.view()).unwrap();
        let scorer = Scorer::new(&data, &rows, &rows, Measure::Rmse);
        let (stable, mut extreme) = (&actual + &actual.sin(), actual.clone());
        extreme[[7, 0]] += 1_000.0;
        let tried = [stable, extreme].map(|outputs| scorer.compute_losses(outputs.view()));
        assert_eq!(estimate_optimism(&scorer, &Vec::from_iter(&tried), 0), 0.0);
    }
}
