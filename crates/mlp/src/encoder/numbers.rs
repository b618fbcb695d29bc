//! The columns and inputs of a numeric feature.

use std::ops::RangeInclusive;

use ndarray::aview1;
use neurosize_dataset::Task;

use super::cycles::build_cycles;
use super::pieces::{build_pieces, build_ramp};
use super::sample::ColumnSample;
use super::states::{State, find_states};
use super::statistics::{estimate_centre_and_scale, has_distinct_values, is_right_skewed};
use super::{Basis, Encoder, Input, InputRole, Logarithm, ScaledColumn};

/// Clipping starts this many deviations from the centre, past nearly all of a normal column.
const CLIP_LIMIT: f32 = 3.0;

/// In regression, clipping would distort a linear relation. The limit therefore grows by
/// [`HEADROOM`] times the tail's excess over it, up to a factor of [`MAX_STRETCH`]. Classifiers
/// keep the limit, since a class seldom changes far out in a tail.
const HEADROOM: f64 = 1.5;
const MAX_STRETCH: f64 = 64.0;

/// A positive column that is not skewed gets a logarithm if its maximum is at least this times its
/// minimum.
const MIN_LOGARITHM_RATIO: f64 = 1.5;

/// With a smaller deviation, a logarithm is nearly linear in the number, and too fine for `f32`.
const MIN_LOGARITHM_DEVIATION: f64 = 0.02;

/// The knee of a positive column as a fraction of its minimum, which is also the largest difference
/// from a true logarithm.
const KNEE_FRACTION: f64 = 1e-3;

/// The knee of a column with zeros is this quantile of its positive values.
const KNEE_QUANTILE: f64 = 0.1;

/// A ramp to a state ends after this distance in z at the latest, so that the inputs of an integer
/// export can both reach its end and resolve the bulk.
const MAX_RAMP_LENGTH: f32 = 1e4;

/// A ramp to a state is standardised, but to at most this height.
const MAX_RAMP_HEIGHT: f32 = 4.0;

/// A column, and the factor by which its scale exceeds the bulk's deviation.
#[derive(Clone, Copy)]
struct FittedColumn {
    column: ScaledColumn,
    stretch: f64,
}

impl Encoder {
    /// Adds all inputs of the numeric `feature`.
    pub(super) fn add_number(&mut self, feature: usize, sample: &ColumnSample, is_date: bool) {
        let (states, range) = find_states(sample);
        let (bulk, task) = (sample.restrict(&range), self.schema.target.task());
        let is_binary = !has_distinct_values(&bulk.with_tails, 3);
        let has_unbounded = states.is_empty() && !is_binary;
        let is_right_skewed = !is_binary && is_right_skewed(aview1(&bulk.values));
        let unscaled = ScaledColumn { is_right_skewed, ..ScaledColumn::unscaled(feature) };

        let scaling = fit_scaling(unscaled, &bulk, task);
        let (column, z) =
            (self.add_column(scaling.column), compute_all_z(&scaling.column, &sample.values));
        let roles: &[_] = if has_unbounded {
            &[InputRole::Bounded, InputRole::Unbounded]
        } else {
            &[InputRole::AlwaysBounded]
        };
        self.add_number_inputs(column, scaling, roles, &range, &sample.values);
        for state in &states {
            self.add_inputs(
                InputRole::State,
                build_state_ramps(column, &scaling.column, state, &z),
            );
        }
        let row_count = sample.sampled_row_count;
        self.add_missing_indicator(column, row_count - sample.values.len(), row_count);
        self.add_inputs(
            InputRole::Piece,
            build_pieces(column, &compute_all_z(&scaling.column, &bulk.values), &z),
        );
        self.add_inputs(
            InputRole::Cycle,
            build_cycles(column, &scaling.column, &bulk.values, is_date),
        );

        if !is_date
            && !is_binary
            && let Some(scaling) = fit_logarithm(unscaled, &bulk, task)
        {
            let column = self.add_column(scaling.column);
            let roles: &[_] = if has_unbounded {
                &[InputRole::BoundedLogarithm, InputRole::UnboundedLogarithm]
            } else {
                &[InputRole::AlwaysBoundedLogarithm]
            };
            self.add_number_inputs(column, scaling, roles, &range, &sample.values);
        }
    }

    /// Adds the bounded input of `column` with the first of `roles`, and the unbounded input with
    /// the second, if there is one. The bounded input is constant outside `bulk_range`.
    fn add_number_inputs(
        &mut self,
        column: usize,
        scaling: FittedColumn,
        roles: &[InputRole],
        bulk_range: &RangeInclusive<f64>,
        values: &[f64],
    ) {
        let unbounded =
            Input { column, basis: Basis::Linear, mean: 0.0, factor: scaling.stretch as f32 };
        let ends = [*bulk_range.start(), *bulk_range.end()];
        let bounded = if ends.iter().any(|end| end.is_finite()) {
            let limit = CLIP_LIMIT + Basis::TAIL;
            let [low, high] =
                ends.map(|end| (scaling.column.compute_z(end) as f32).clamp(-limit, limit));
            let z = compute_all_z(&scaling.column, values);
            Input { factor: unbounded.factor, ..build_ramp(column, low, high, &z) }
        } else {
            Input { basis: Basis::Clipped { limit: CLIP_LIMIT }, ..unbounded }
        };
        for (&role, input) in roles.iter().zip([bounded, unbounded]) {
            self.add_inputs(role, [input]);
        }
    }
}

pub(super) fn compute_clamped_z(column: &ScaledColumn, value: f64) -> f32 {
    (column.compute_z(value) as f32).clamp(-Basis::MAX_Z, Basis::MAX_Z)
}

fn compute_all_z(column: &ScaledColumn, values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| compute_clamped_z(column, value)).collect()
}

/// Fits the centre and scale of `column` to the `bulk`, which has the column's transform applied.
fn fit_scaling(column: ScaledColumn, bulk: &ColumnSample, task: Task) -> FittedColumn {
    let (centre, deviation) = estimate_centre_and_scale(&bulk.values);
    // Every column is clipped at the same z, so a long tail stretches the scale instead.
    let stretch = match task {
        Task::Regression => {
            let tail_end =
                find_tail_end(bulk.with_tails.iter().map(|x| (x - centre).abs() / deviation));
            (1.0 + HEADROOM * (tail_end / f64::from(CLIP_LIMIT) - 1.0)).clamp(1.0, MAX_STRETCH)
        }
        Task::Classification => 1.0,
    };
    FittedColumn { column: ScaledColumn { centre, scale: deviation * stretch, ..column }, stretch }
}

/// The largest of the `distances` from the centre before two consecutive empty octaves.
fn find_tail_end(distances: impl Iterator<Item = f64>) -> f64 {
    let mut octave_maxima = [0.0f64; 12];
    for distance in distances.filter(|&distance| distance >= 2.0) {
        if let Some(maximum) = octave_maxima.get_mut((distance as u64).ilog2() as usize - 1) {
            *maximum = maximum.max(distance);
        }
    }
    let connected = octave_maxima.windows(2).take_while(|pair| pair != &[0.0, 0.0]);
    connected.fold(0.0, |end, pair| end.max(pair[0]))
}

/// The scaling of the logarithm of the `bulk`, if its values are skewed or span a wide ratio.
fn fit_logarithm(column: ScaledColumn, bulk: &ColumnSample, task: Task) -> Option<FittedColumn> {
    let (&minimum, &maximum) = (bulk.with_tails.first()?, bulk.with_tails.last()?);
    let knee =
        if minimum > 0.0 && (column.is_right_skewed || maximum >= MIN_LOGARITHM_RATIO * minimum) {
            KNEE_FRACTION * minimum
        } else if minimum == 0.0 && column.is_right_skewed {
            let positive = &bulk.values[bulk.values.partition_point(|&x| x <= 0.0)..];
            *positive.get((KNEE_QUANTILE * positive.len() as f64) as usize)?
        } else {
            return None;
        };
    let logarithm = Logarithm { knee: knee.max(Logarithm::MIN_KNEE), maximum };
    let column = ScaledColumn { logarithm: Some(logarithm), ..column };
    let scaling = fit_scaling(column, &bulk.map_values(|x| logarithm.apply(x)), task);
    (scaling.column.scale / scaling.stretch >= MIN_LOGARITHM_DEVIATION).then_some(scaling)
}

/// The ramp over the empty interval before `state`, and one over the state's own range if it needs
/// that. `z` is the whole sample.
fn build_state_ramps(
    column: usize,
    scaling: &ScaledColumn,
    state: &State,
    z: &[f32],
) -> Vec<Input> {
    let [start, nearest] = [state.boundary, state.nearest].map(|x| compute_clamped_z(scaling, x));
    let max_length = MAX_RAMP_LENGTH.max(start.abs());
    let interval = (start, nearest.clamp(start - max_length, start + max_length));
    let own_range = state.farthest.map(|x| (nearest, compute_clamped_z(scaling, x)));
    let build_input = |(start, end): (f32, f32)| {
        let (low, high) = (start.min(end), start.max(end));
        let ramp = build_ramp(column, low, high, z);
        let fraction = (ramp.mean - low) * ramp.factor;
        let height = (fraction * (1.0 - fraction)).abs().sqrt().recip().min(MAX_RAMP_HEIGHT);
        Input { factor: ramp.factor * height, ..ramp }
    };
    [interval]
        .into_iter()
        .chain(own_range)
        .filter(|(start, end)| start != end)
        .map(build_input)
        .collect()
}
