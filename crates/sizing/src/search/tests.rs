//! Held-out rows stay held out.

use ndarray::{Array2, Axis};
use ndarray_rand::rand::SeedableRng;
use ndarray_rand::{RandomExt, rand_distr::StandardNormal};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand_chacha::ChaCha8Rng;

use super::folds::predict_baseline;
use super::table::AXES;
use super::*;
use crate::mlp::Model;
use crate::{Folding, Measure};

const ROW_COUNT: usize = 900;

/// Three log-normal inputs and a positive target, so that every kind of candidate is proposed.
fn generate_rows(seed: u64) -> Array2<f64> {
    let normal: Array2<f64> =
        Array2::random_using((ROW_COUNT, 4), StandardNormal, &mut ChaCha8Rng::seed_from_u64(seed));
    let mut rows = normal.exp();
    let target = (&normal.column(0) + &normal.column(1).sin() + &normal.column(3) * 0.1).exp();
    rows.column_mut(3).assign(&target);
    rows
}

fn build_dataset(rows: &Array2<f64>) -> Dataset<'static> {
    let (inputs, targets) = rows.view().split_at(Axis(1), 3);
    Dataset::regression(inputs.to_owned(), targets).unwrap()
}

/// The last fold's model of each of `candidates`, after a step of each kind of pruning.
fn train_last_fold(candidates: &[Candidate], folds: &Folds) -> Vec<Model> {
    let train = |&candidate: &Candidate| {
        let start = evaluate_candidate(candidate, InputFilter::All, None, folds).unwrap();
        let depth = candidate.layers.depth();
        let narrower = candidate.with_layers(depth, depth);
        let trial =
            evaluate_candidate(narrower, InputFilter::DropSalience(0.05), Some(&start), folds)
                .unwrap();
        let fit = trial.fits.last().unwrap();
        fit.samples.model(fit.network.clone()).unwrap()
    };
    candidates.iter().map(train).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn changing_held_out_or_later_rows_changes_no_model_or_baseline_of_their_fold(
        seed in 0..1000u64,
        folding in prop_oneof![
            Just(Folding::Shuffle),
            Just(Folding::Blocks),
            Just(Folding::Groups((0..ROW_COUNT).map(|row| row / 9).collect())),
        ],
        measure in prop_oneof![Just(Measure::Rmse), Just(Measure::Mae)],
    ) {
        let options = Options { folding, seed, measure: Some(measure), ..Options::default() };
        let mut rows = generate_rows(seed);
        let data = build_dataset(&rows);
        let plan = FoldPlan::new(&data, &options.folding, seed).unwrap();
        let folds = Folds::new(&data, &plan, &options, &|_, _| true).unwrap();
        let list_variations = |base| Vec::from_iter(AXES.iter().flat_map(|axis| axis(base, 0.01, &folds)));
        let linear = list_variations(Candidate::build_linear(&folds));
        let encoding = Encoding { is_unbounded: false, ..linear.last().unwrap().encoding };
        let base = Candidate::build_network(9, encoding, &folds);
        let candidates = [linear, vec![base, base.with_layers(9, 2)], list_variations(base)].concat();
        prop_assert!(candidates.len() >= 8);

        let splits = plan.split_rows(&data, &Vec::from_iter(0..ROW_COUNT), folds.folds.len(), seed).unwrap();
        for &row in &splits.last().unwrap().test {
            rows.row_mut(row).mapv_inplace(|value| 50.0 - 100.0 * value);
        }
        let changed = Folds::new(&build_dataset(&rows), &plan, &options, &|_, _| true).unwrap();
        prop_assert_ne!(&changed.constant, &folds.constant);
        let [before, after] = [&folds, &changed].map(|folds| {
            (train_last_fold(&candidates, folds), predict_baseline(&folds.folds[splits.len() - 1..], measure))
        });
        prop_assert!(before == after);
    }
}
