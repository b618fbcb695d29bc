//! Measuring how far an export's outputs are from the model's.

use ndarray::{Array2, ArrayView2, Axis, Zip};
use neurosize_mlp::{Error, Link, Model};
use serde::Serialize;

use crate::build_rows;

/// Integer outputs saturate at this many deviations from a target's mean, at the earliest.
pub(crate) const SATURATION_DEVIATIONS: f64 = 100.0;

/// Beyond this many deviations from a target's mean, a difference is relative to the value.
const ABSOLUTE_DEVIATIONS: f64 = 10.0;

/// How far an export's outputs are from the model's.
///
/// A relative difference is that of a probability itself. For a target it is in deviations, or in
/// tenths of the value's distance from the target's mean where that is larger.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Distance {
    /// The root mean square over all rows and outputs, in probabilities or the targets' own units.
    pub rms: f64,
    /// The largest for any row and output, in the same units.
    pub largest: f64,
    /// The root mean square of each row's largest relative difference.
    pub relative_rms: f64,
    /// The largest relative difference.
    pub relative_largest: f64,
    /// The number of rows that it was measured on.
    pub row_count: usize,
}

/// The limits of a [`Distance`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bound {
    /// The limit of [`Distance::relative_rms`].
    pub relative_rms: f64,
    /// The limit of [`Distance::relative_largest`].
    pub relative_largest: f64,
}

impl Distance {
    pub(crate) fn is_within(&self, bound: Bound) -> bool {
        self.relative_rms <= bound.relative_rms && self.relative_largest <= bound.relative_largest
    }
}

/// Rows, and the model's outputs for them.
pub(crate) struct Reference {
    /// A column for each of the model's features.
    pub(crate) values: Array2<f64>,
    /// The same rows as an export takes them.
    pub(crate) rows: Array2<f64>,
    expected: Array2<f64>,
    /// For each output, its mean and the unit of a relative difference.
    pub(crate) scales: Vec<(f64, f64)>,
}

impl Reference {
    /// The `values` of a probe, without those whose prediction is beyond [`SATURATION_DEVIATIONS`]:
    /// independent extremes can combine into a row that no table has.
    pub(crate) fn from_probe(model: &Model, values: ArrayView2<f64>) -> Result<Self, Error> {
        let expected = model.predict_values(values)?.outputs;
        let mut scales = vec![(0.0, 1.0); expected.ncols()];
        if let Some(scaler) = model.encoder().targets() {
            for (index, transform) in model.encoder().target_transforms().iter().enumerate() {
                let (mean, scale) = (scaler.means()[index], scaler.scales()[index]);
                let deviation = scale * f64::from(transform.compute_deviation());
                scales[index] = match transform.link {
                    Link::Identity | Link::Logit => (mean, deviation),
                    // Format 2 has the target's mean here, which may far exceed its deviation.
                    Link::Log => {
                        let spread = expected.column(index).std(0.0);
                        (mean + scale, spread.clamp(deviation * 1e-3, deviation))
                    }
                };
            }
        }
        let is_logit = |index| model.encoder().links().get(index) == Some(&Link::Logit);
        let is_unsaturated = |&row: &usize| {
            scales.iter().enumerate().all(|(index, (mean, deviation))| {
                is_logit(index)
                    || (expected[[row, index]] - mean).abs() <= SATURATION_DEVIATIONS * deviation
            })
        };
        let kept = Vec::from_iter((0..values.nrows()).filter(is_unsaturated));
        let values =
            if kept.is_empty() { values.to_owned() } else { values.select(Axis(0), &kept) };
        Self::new(model, values, scales)
    }

    pub(crate) fn new(
        model: &Model,
        values: Array2<f64>,
        scales: Vec<(f64, f64)>,
    ) -> Result<Self, Error> {
        let expected = model.predict_values(values.view())?.outputs;
        Ok(Self { rows: build_rows(model, values.view())?, values, expected, scales })
    }

    /// The distance of `outputs`, which has a row for each of the reference's.
    pub(crate) fn measure_distance(&self, outputs: &Array2<f64>) -> Distance {
        let differences = (outputs - &self.expected)
            .mapv_into(|difference| if difference.is_nan() { f64::MAX } else { difference.abs() });
        let relative = Zip::indexed(&differences).and(&self.expected).map_collect(
            |(_, index), difference, expected| {
                let (mean, deviation) = self.scales[index];
                difference / deviation.max((expected - mean).abs() / ABSOLUTE_DEVIATIONS)
            },
        );
        let relative = relative.fold_axis(Axis(1), 0.0, |largest, value| value.max(*largest));
        Distance {
            rms: differences.pow2().mean().unwrap_or(0.0).sqrt(),
            largest: differences.fold(0.0, |largest, value| value.max(largest)),
            relative_rms: relative.pow2().mean().unwrap_or(0.0).sqrt(),
            relative_largest: relative.fold(0.0, |largest, value| value.max(largest)),
            row_count: outputs.nrows(),
        }
    }
}
