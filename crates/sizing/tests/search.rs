//! What the methods find, and the checks that all of them share.

mod support;

use ndarray::{Array2, Axis};

use neurosize_sizing::dataset::Dataset;
use neurosize_sizing::{
    Error, Measure, Method, Note, Options, OutOfFold, Sizing, Stage, Verdict, size,
};
use strum::VariantNames;
use support::draw_matrix;

/// The sum of `neurons` tanh units along different axes, plus noise.
fn build_planted_network(neurons: usize, noise: f64, seed: u64) -> Dataset<'static> {
    let inputs = draw_matrix((1200, 10), seed);
    let sums = inputs.dot(&(Array2::eye(10) * 2.0 + draw_matrix((10, 10), seed + 100) * 0.3));
    let values =
        sums.slice(ndarray::s![.., ..neurons]).tanh().sum_axis(Axis(1)).insert_axis(Axis(1));
    Dataset::regression(inputs, (values + draw_matrix((1200, 1), seed + 200) * noise).view())
        .unwrap()
}

fn build_classification(
    rows: usize,
    seed: u64,
    label: impl Fn(usize, f64, f64) -> u8,
) -> Dataset<'static> {
    let inputs = draw_matrix((rows, 3), seed);
    let labels: Vec<u8> =
        inputs.outer_iter().enumerate().map(|(index, row)| label(index, row[0], row[1])).collect();
    Dataset::classification(inputs, &labels).unwrap()
}

fn size_dataset(data: &Dataset, options: Options) -> Sizing {
    size(data, &options, &|_, _| true).unwrap()
}

fn get_verdict(sizing: &Sizing) -> Verdict {
    sizing.verification.as_ref().unwrap().verdict
}

fn get_selected_error(sizing: &Sizing) -> f64 {
    sizing
        .candidates
        .iter()
        .find(|candidate| candidate.hidden == sizing.hidden)
        .unwrap()
        .score
        .error
}

#[test]
fn every_method_passes_the_shared_checks() {
    // Classes of one and of two rows, beside two large ones.
    let quadrants = build_classification(150, 0, |row, x, y| {
        [2, 3, 3].get(row).copied().unwrap_or(u8::from(x * y > 0.0))
    });
    let curve = build_planted_network(2, 0.1, 0).select(&Vec::from_iter(0..150)).unwrap();
    for (method, data) in Method::VARIANTS
        .iter()
        .flat_map(|name| [&quadrants, &curve].map(|data| (name.parse::<Method>().unwrap(), data)))
    {
        let options = Options { method, always_fit: true, ..Options::default() };
        let size_on_threads = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| size(data, &options, &|_, _| true))
        };
        if method.counts_per_class() && data == &curve {
            assert!(matches!(size_on_threads(1), Err(Error::NeedsClasses(_))));
            continue;
        }
        let sizing = size_on_threads(1).unwrap();
        assert_eq!(sizing, size_on_threads(3).unwrap(), "{method}");
        assert_eq!(sizing.model.as_ref().unwrap().network().hidden(), sizing.hidden);
        let reloaded: Sizing =
            serde_json::from_str(&serde_json::to_string(&sizing).unwrap()).unwrap();
        assert_eq!(
            (&reloaded.candidates, &reloaded.classes),
            (&sizing.candidates, &sizing.classes)
        );
        if let Some(verification) = &sizing.verification {
            let helps = verification.verdict == Verdict::HiddenLayerHelps;
            assert!(!helps || get_selected_error(&sizing) < verification.linear.error, "{method}");
            assert!(
                sizing.candidates.is_sorted_by(|a, b| a.hidden < b.hidden),
                "a size was trained twice"
            );
            assert_eq!(
                sizing.candidates.iter().find(|candidate| candidate.good_enough).unwrap().hidden,
                sizing.hidden
            );
        } else {
            assert_eq!(sizing.estimates[&method], sizing.hidden);
        }
        if method.counts_per_class() {
            let counts: Vec<usize> =
                sizing.classes.iter().map(|class| class.clusters[&method]).collect();
            assert_eq!((counts.iter().sum::<usize>(), &counts[2..]), (sizing.hidden, &[1, 1][..]));
        }
        assert!(matches!(size(data, &options, &|_, _| false), Err(Error::Cancelled)), "{method}");
    }
}

#[test]
fn a_planted_network_is_found_with_or_without_noise() {
    for (seed, (neurons, noise)) in
        (0..).zip([(1, 0.1), (3, 0.1), (3, 0.0), (5, 0.2), (8, 0.1), (8, 0.0)])
    {
        let sizing = size_dataset(&build_planted_network(neurons, noise, seed), Options::default());
        assert!(
            (neurons..=neurons + 2).contains(&sizing.hidden),
            "{neurons} neurons, noise {noise}: {}",
            sizing.hidden
        );
        assert_eq!(get_verdict(&sizing), Verdict::HiddenLayerHelps);
    }
}

#[test]
fn a_large_table_is_grown_to_its_size_from_a_small_start() {
    let inputs = draw_matrix((4000, 10), 0);
    let values = (&inputs * 2.0).tanh().sum_axis(Axis(1)).insert_axis(Axis(1));
    let data =
        Dataset::regression(inputs, (values + draw_matrix((4000, 1), 1) * 0.3).view()).unwrap();
    let sizing = size_dataset(&data, Options { start: Some(2), ..Options::default() });
    assert!((10..=12).contains(&sizing.hidden), "{:?}", sizing.candidates);
}

#[test]
fn pure_noise_gets_no_claim_of_skill() {
    for seed in 0..6 {
        for data in [
            build_planted_network(0, 1.0, seed),
            build_classification(300, seed, |row, _, _| (row % 3) as u8),
            build_classification(300, seed, |row, _, _| u8::from(row % 20 == 0)),
        ] {
            let sizing = size_dataset(&data, Options::default());
            assert!(
                get_verdict(&sizing) == Verdict::NoSkill && sizing.reason.contains("no skill"),
                "seed {seed}: {}",
                sizing.reason
            );
            assert_eq!(sizing.hidden, 1, "seed {seed}");
        }
    }
}

#[test]
fn many_classes_that_planes_divide_need_about_a_neuron_for_each_column() {
    let labels: Vec<usize> = (0..1200).map(|row| row % 60).collect();
    for seed in 0..5 {
        let centres = draw_matrix((60, 5), 2 * seed) * 2.0;
        let inputs = centres.select(Axis(0), &labels) + draw_matrix((1200, 5), 2 * seed + 1);
        let sizing =
            size_dataset(&Dataset::classification(inputs, &labels).unwrap(), Options::default());
        assert!((5..=10).contains(&sizing.hidden), "seed {seed}: {}", sizing.hidden);
        assert_eq!(get_verdict(&sizing), Verdict::LinearIsEnough, "seed {seed}");
    }
}

#[test]
fn a_large_gain_on_few_rows_is_kept() {
    for seed in 0..10 {
        let inputs = draw_matrix((40, 2), seed);
        let values = inputs.product_axis(Axis(1)).insert_axis(Axis(1))
            + draw_matrix((40, 1), seed + 100) * 0.1;
        let sizing =
            size_dataset(&Dataset::regression(inputs, values.view()).unwrap(), Options::default());
        assert!(sizing.hidden > 1, "seed {seed}: {}", sizing.reason);
    }
}

#[test]
fn fine_detail_is_not_taken_for_noise() {
    let angles = ndarray::Array1::<f64>::linspace(0.5, 19.0, 1000);
    let arms: Vec<usize> = (0..1000).map(|row| row % 2).collect();
    let spirals = Array2::from_shape_fn((1000, 2), |(row, column)| {
        let turned = angles[row] + (2 * arms[row] + column) as f64 * std::f64::consts::FRAC_PI_2;
        angles[row] * turned.cos()
    });
    let line = angles.insert_axis(Axis(1));
    for data in [
        Dataset::classification(spirals, &arms).unwrap(),
        Dataset::regression(line.view(), (&line * 2.0).sin().view()).unwrap(),
    ] {
        let sizing = size_dataset(&data, Options::default());
        assert!(get_selected_error(&sizing) < 0.1, "{}", sizing.reason);
    }
}

#[test]
fn a_linear_problem_gets_the_linear_verdict() {
    let inputs = draw_matrix((500, 4), 0);
    let values = inputs.dot(&draw_matrix((4, 2), 1)) + draw_matrix((500, 2), 2) * 0.3;
    for data in [
        Dataset::regression(inputs, values.view()).unwrap(),
        build_classification(500, 0, |_, x, y| u8::from(x > y)),
    ] {
        assert_eq!(get_verdict(&size_dataset(&data, Options::default())), Verdict::LinearIsEnough);
    }
}

#[test]
fn a_rare_class_is_predicted() {
    let sizing = size_dataset(
        &build_classification(3000, 0, |_, x, y| u8::from(x * x + y * y < 0.04)),
        Options::default(),
    );
    let OutOfFold::Confusion(counts) = &sizing.verification.as_ref().unwrap().out_of_fold else {
        panic!("no confusion matrix")
    };
    let count = |cell| {
        counts
            .iter()
            .find(|&&(actual, predicted, _)| (actual, predicted) == cell)
            .map_or(0, |cell| cell.2)
    };
    assert!(count((1, 1)) > 3 * count((1, 0)), "{counts:?}");
}

#[test]
fn a_majority_answer_never_reaches_a_target_but_balancing_finds_the_signal() {
    let data = build_classification(2000, 0, |row, x, _| u8::from(x > 0.0 && row % 12 == 0));
    let plain = size_dataset(&data, Options { max_error: Some(0.1), ..Options::default() });
    assert_eq!(
        (get_verdict(&plain), plain.verification.as_ref().unwrap().reached),
        (Verdict::LinearIsEnough, Some(false))
    );
    assert!(plain.notes.iter().any(|note| matches!(note, Note::OverlookedClass(_))));
    let balanced = size_dataset(&data, Options { balanced: true, ..Options::default() });
    assert!(get_selected_error(&balanced) < 0.3 && get_verdict(&balanced) != Verdict::NoSkill);
    assert_eq!(balanced.verification.unwrap().measure, Measure::BalancedErrorRate);
}

#[test]
fn a_maximum_error_gives_the_smallest_size_that_reaches_it_or_says_none_did() {
    let size_with_limit = |max_error| {
        size_dataset(
            &build_planted_network(5, 0.1, 0),
            Options { max_error: Some(max_error), ..Options::default() },
        )
    };
    let loose = size_with_limit(0.7);
    assert!(loose.hidden < 5 && get_selected_error(&loose) <= 0.7);
    assert!(
        loose
            .candidates
            .iter()
            .all(|candidate| candidate.hidden >= loose.hidden || candidate.score.error > 0.7)
    );
    assert!(size_with_limit(0.01).reason.starts_with("No size tried reaches"));
}

#[test]
fn a_sampled_search_says_so_and_fits_on_all_rows() {
    let data = build_planted_network(2, 0.1, 0);
    let last_stage = std::sync::Mutex::new(Stage::Clustering);
    let options = Options { sample_rows: Some(200), papers_estimates: false, ..Options::default() };
    let sizing =
        size(&data, &options, &|stage, _| last_stage.lock().map(|mut last| *last = stage).is_ok())
            .unwrap();
    assert!(sizing.notes.contains(&Note::SearchSampled { rows: 200, total_rows: 1200 }));
    assert_eq!(last_stage.into_inner().unwrap(), Stage::Fitting);
}

#[test]
fn tiny_and_degenerate_tables_still_get_an_answer() {
    let flat = Dataset::regression(Array2::ones((20, 2)), Array2::ones((20, 1)).view()).unwrap();
    let wide = Dataset::classification(draw_matrix((6, 40), 0), &[0, 1, 0, 1, 0, 1]).unwrap();
    for data in [flat, wide, build_classification(2, 0, |row, _, _| row as u8)] {
        let sizing = size_dataset(&data, Options::default());
        assert!(
            get_verdict(&sizing) == Verdict::NoSkill && get_selected_error(&sizing).is_finite(),
            "{}",
            sizing.reason
        );
    }
}
