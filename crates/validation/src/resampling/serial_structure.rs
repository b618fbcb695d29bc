//! Recognises a table that is a series or a stream, and would be predicted better from earlier rows.

use ndarray::ArrayView1;

use super::series_columns::{TimeRequest, detect_series_columns};
use super::{Resampling, ResamplingNote};
use crate::dataset::{Dataset, Targets};
use crate::stream::{Series, SeriesColumns};

/// A stream's classes come in runs of at least this mean length.
const MIN_RUN_LENGTH: usize = 20;
/// Below this error, a window has little to gain.
const MIN_CLASSIFICATION_ERROR: f64 = 0.02;
/// Consecutive samples of a signal differ by under this fraction of what distant ones do.
const MAX_STEP_FRACTION: f64 = 0.7;

/// The note for a table that would gain from a window or a horizon. `error` is the model's: of the
/// classes, or the RMSE of the first target.
pub fn find_serial_structure(
    data: &Dataset,
    resampling: &Resampling,
    error: f64,
) -> Option<ResamplingNote> {
    let is_forward = matches!(resampling, Resampling::Forward { .. });
    match data.targets() {
        Targets::Classes(labels) => {
            let run_count = labels.chunk_by(|a, b| a == b).count();
            let has_signal = || {
                let columns = data
                    .schema()
                    .features
                    .iter()
                    .zip(data.values().into_axis_iter(ndarray::Axis(1)));
                let signals = columns
                    .filter(|(feature, column)| !feature.is_category() && is_smooth(*column));
                2 * signals.count() > data.schema().features.len()
            };
            // A table that is merely sorted by its class has runs too.
            let is_stream = run_count * MIN_RUN_LENGTH <= labels.len()
                && error > MIN_CLASSIFICATION_ERROR
                && (is_forward || !data.targets().is_sorted_by_class() || has_signal());
            is_stream.then_some(ResamplingNote::SensorStream)
        }
        Targets::Values(_) if !is_forward => None,
        Targets::Values(values) => {
            let columns = detect_series_columns(data, None, TimeRequest::Detect, true);
            // Only the target is needed as a channel.
            let columns =
                SeriesColumns { excluded: (0..data.values().ncols()).collect(), ..columns };
            let series = Series::new(data, &columns, &[], Some(1)).ok()?;
            let pairs = series.rows().windows(2).enumerate();
            let pairs = pairs
                .filter(|(index, _)| series.find_segment(*index) == series.find_segment(index + 1));
            let steps =
                pairs.map(|(_, rows)| (values[[rows[1], 0]] - values[[rows[0], 0]]).powi(2));
            let naive_error = ndarray::Array1::from_iter(steps).mean()?.sqrt();
            (naive_error < error).then_some(ResamplingNote::TimeSeries)
        }
    }
}

/// Whether neighbours are much closer than rows that are a short run apart.
fn is_smooth(column: ArrayView1<f64>) -> bool {
    let sum_steps = |lag: usize| -> f64 {
        let steps = column.iter().zip(column.iter().skip(lag)).map(|(a, b)| (a - b).abs());
        steps.filter(|step| !step.is_nan()).sum()
    };
    sum_steps(1) < MAX_STEP_FRACTION * sum_steps(MIN_RUN_LENGTH / 4)
}
