//! Detecting row counters, and rows that are sorted by class.

use crate::Targets;

/// A file with at most this many runs per class, on average, is sorted by class.
const MAX_RUNS_PER_CLASS: usize = 2;

impl Targets {
    /// Whether these are classes, and the rows of each class are contiguous or nearly so.
    pub fn is_sorted_by_class(&self) -> bool {
        let Self::Classes(labels) = self else { return false };
        let mut runs = Vec::from_iter(labels.chunk_by(|a, b| a == b).map(|run| run[0]));
        let run_count = runs.len();
        runs.sort_unstable();
        runs.dedup();
        run_count <= MAX_RUNS_PER_CLASS * runs.len()
    }
}

/// The mean step of a row counter: a column of at least two `values` that are strictly monotonic
/// integers. `None` for any other column.
pub fn find_counter_step(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = values.into_iter();
    let first = values.next().filter(|value| value.fract() == 0.0)?;
    let (mut previous, mut step_count) = (first, 0);
    for value in values {
        let is_monotonic = value != previous && (value - previous) * (previous - first) >= 0.0;
        if !is_monotonic || value.fract() != 0.0 {
            return None;
        }
        (previous, step_count) = (value, step_count + 1);
    }
    (step_count > 0).then(|| (previous - first) / step_count as f64)
}
