//! Scores a nearest-neighbour model on repeated measurements, with shuffled and with grouped folds.

use ndarray::{Array2, ArrayView1, Axis};
use neurosize_validation::dataset::Dataset;
use neurosize_validation::{Error, FoldPlan, Folding, Measure, Scorer};

fn main() -> Result<(), Error> {
    // Five measurements of each of 60 subjects, whose target is unrelated to the inputs.
    let subjects = Vec::from_iter((0..300).map(|row| row / 5));
    let hash = |subject: usize, column: usize| ((subject * subject * (column + 2)) as f64).sin();
    let inputs = Array2::from_shape_fn((300, 3), |(row, column)| {
        hash(subjects[row], column) + 0.01 * (row as f64).cos()
    });
    let targets = Array2::from_shape_fn((300, 1), |(row, _)| hash(subjects[row], 9));
    let data = Dataset::regression(inputs.view(), targets.view())?;

    for folding in [Folding::Shuffle, Folding::Groups(subjects)] {
        let plan = FoldPlan::new(&data, &folding, 0)?;
        let (mut test_rows, mut neighbours) = (Vec::new(), Vec::new());
        for split in plan.split_rows(&data, &Vec::from_iter(0..300), 5, 0)? {
            let find_neighbour = |query: ArrayView1<f64>| {
                let distance = |row: usize| (&inputs.row(row) - &query).pow2().sum();
                split.train.iter().copied().min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
            };
            neighbours.extend(split.test.iter().filter_map(|&row| find_neighbour(inputs.row(row))));
            test_rows.extend(split.test);
        }
        let scorer = Scorer::new(&data, &test_rows, &plan.assign_units(&test_rows), Measure::Rmse);
        let losses = scorer.compute_losses(targets.select(Axis(0), &neighbours).view());
        let score = scorer.compute_score(&losses.errors);
        println!("RMSE {:.2} ± {:.2} on {}", score.error, score.std_error, plan.resampling);
    }
    Ok(())
}
