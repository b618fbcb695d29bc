//! Detects dependence between adjacent rows in a table without an entity or a time column.

use super::sample::{RowSample, Triplet, build_successor_triplets};
use super::{are_equal, subsample_evenly};
use crate::dataset::{Dataset, Targets};

/// Below this contrast in the inputs, neighbours are near duplicates.
const NEAR_DUPLICATE_CONTRAST: f64 = 0.4;
/// Below this contrast in the residuals, a row's neighbour predicts much of its target.
const SHARED_RESIDUAL_CONTRAST: f64 = 0.5;
/// The rows for which all others are searched for a nearer one.
const GRID_QUERY_COUNT: usize = 32;

/// Rows this close in the file are not distant: a slow sensor also changes little over them.
const MIN_ROW_OFFSET: usize = 20;

/// How a row relates to the next in the file.
pub(super) enum Adjacency {
    Independent,
    /// Their inputs are near duplicates, but shuffled folds gain little by it, or may be right.
    SimilarInputs,
    /// They also share what the inputs do not explain of the target.
    SharedResiduals,
}

/// Compares neighbours among `rows`, of which `sample` is a sample.
pub(super) fn classify_adjacency(data: &Dataset, sample: &RowSample, rows: &[usize]) -> Adjacency {
    let runs = (sample.fraction < 1.0).then(|| RowSample::draw_runs(data, rows));
    let sample = runs.as_ref().unwrap_or(sample);
    let all = Vec::from_iter(0..sample.row_count());
    let triplets = match &sample.targets {
        Targets::Classes(labels) if data.targets().is_sorted_by_class() => all
            .chunk_by(|&a, &b| labels[a] == labels[b])
            .flat_map(build_successor_triplets)
            .collect(),
        _ => build_successor_triplets(&all),
    };
    if sample.compute_input_contrast(&triplets, None) >= NEAR_DUPLICATE_CONTRAST
        || is_grid(sample, &triplets)
    {
        return Adjacency::Independent;
    }
    // In a file that is sorted by class, neighbours share their target as a matter of course.
    let shared = if data.targets().is_sorted_by_class() {
        0.0
    } else {
        sample.compute_residual_contrast(&triplets)
    };
    if shared < SHARED_RESIDUAL_CONTRAST && !is_sweep(sample, &triplets) {
        Adjacency::SharedResiduals
    } else if shared < 1.0 || sample.compute_target_contrast(&triplets) < SHARED_RESIDUAL_CONTRAST {
        Adjacency::SimilarInputs
    } else {
        Adjacency::Independent
    }
}

/// The features in which two rows differ.
fn list_changed_features(sample: &RowSample, a: usize, b: usize) -> impl Iterator<Item = usize> {
    let differs = move |index: &usize| {
        !are_equal(sample.columns[*index].values[a], sample.columns[*index].values[b])
    };
    sample.compared_features.iter().copied().filter(differs)
}

/// Whether most rows differ from the next in one and the same column, as when an experiment turns
/// one setting at a time. New rows may then well fall between the old.
fn is_sweep(sample: &RowSample, triplets: &[Triplet]) -> bool {
    let mut single_change_counts = vec![0; sample.columns.len()];
    for &[row, next, _] in triplets {
        if let [feature] = Vec::from_iter(list_changed_features(sample, row, next).take(2))[..] {
            single_change_counts[feature] += 1;
        }
    }
    single_change_counts.iter().any(|&count| 2 * count > triplets.len())
}

/// Whether the file lists a grid of settings in order. Each row then differs from the next in few
/// columns, but in just as few from rows elsewhere, so its neighbour is nothing special.
fn is_grid(sample: &RowSample, triplets: &[Triplet]) -> bool {
    let is_on_grid = |&&[row, next, _]: &&Triplet| {
        let step = Vec::from_iter(list_changed_features(sample, row, next));
        let is_as_near = |other: usize| {
            list_changed_features(sample, row, other).nth(step.len()).is_none()
                && list_changed_features(sample, row, other).any(|feature| !step.contains(&feature))
        };
        let mut distant_rows =
            (0..sample.row_count()).filter(|other| other.abs_diff(row) > MIN_ROW_OFFSET);
        2 * step.len() <= sample.compared_features.len() && distant_rows.any(is_as_near)
    };
    let queries = subsample_evenly(triplets, GRID_QUERY_COUNT);
    2 * queries.iter().filter(is_on_grid).count() > queries.len()
}

/// Each row's index in the file, as a time. A file that is sorted by class holds one series for
/// each class, and they run side by side: otherwise folds would test classes that they never saw.
pub(super) fn compute_positions(data: &Dataset) -> Vec<f64> {
    let mut positions = Vec::from_iter((0..data.rows()).map(|row| row as f64));
    if data.targets().is_sorted_by_class() {
        for class in data.class_rows() {
            for (index, &row) in class.iter().enumerate() {
                positions[row] = index as f64 / class.len() as f64;
            }
        }
    }
    positions
}
