//! Probe rows, on which an export is compared with the model. A saved model holds no training rows,
//! so they are generated from its quantiles and its encoder.

use ndarray::{Array2, Axis, Zip, concatenate};
use ndarray_rand::rand::{Rng, SeedableRng};
use ndarray_rand::rand_distr::StandardNormal;
use neurosize_mlp::{Basis, Error, InputRange, Model, ScaledColumn};
use rand_chacha::ChaCha8Rng;

/// The number of rows that follow the columns' distributions, and of those with a special value.
const TYPICAL_ROW_COUNT: usize = 768;
const SPECIAL_ROW_COUNT: usize = 768;

/// The number of rows on a classifier's decision boundary, where probabilities are most sensitive.
/// They are a fifth of all rows, so that no set of rows has three times the probe's root mean square.
const BOUNDARY_ROW_COUNT: usize = 384;

/// Enough to find a boundary that lies on a ramp a ten-millionth as long as the column's range.
const BISECTION_STEP_COUNT: usize = 28;

/// The fraction of a column's cells that are missing, if any were in training.
const MISSING_FRACTION: f64 = 0.02;

/// At most this fraction of a column lies strictly between two saved quantiles. The rest of a
/// larger step is tied at the upper one.
const MAX_BIN_FRACTION: f64 = 0.05;

/// The distribution of one feature, as far as the model has saved it.
struct FeatureDistribution<'a> {
    category_count: Option<usize>,
    range: Option<&'a InputRange>,
    /// The feature's logarithm if it has one, and otherwise its first column.
    column: ScaledColumn,
    /// Intervals to draw special values from: the ramps, their knots, the extremes and the quantiles.
    special_intervals: Vec<(f64, f64)>,
}

impl<'a> FeatureDistribution<'a> {
    fn new(model: &'a Model, feature: usize) -> Self {
        let (encoder, schema_feature) = (model.encoder(), &model.schema().features[feature]);
        let columns = encoder.columns().iter().filter(|column| column.feature == feature);
        let column = *columns
            .min_by_key(|column| !column.is_logarithm())
            .expect("each of a model's features has a column");
        let range = model.input_ranges().map(|ranges| &ranges[feature]);
        let (mut points, mut special_intervals) = (vec![f64::NAN], Vec::new());
        points.extend(column.sentinel);
        if let Some(range) = range {
            points.extend(range.limits.into_iter().flat_map(<[f64; 2]>::from));
            points.extend(range.quantiles.iter().map(|quantile| quantile.0));
        }
        for input in encoder.inputs().iter().filter(|input| encoder.feature(input) == feature) {
            match input.basis {
                Basis::Piece { low, high } => {
                    let column = &encoder.columns()[input.column];
                    let [low, high] = [low, high].map(|z| column.compute_value(z.into()));
                    let (minimum, maximum) =
                        range.and_then(|range| range.limits).unwrap_or((low, high));
                    let [low, high] = [low, high].map(|knot| knot.clamp(minimum, maximum));
                    points.extend([low, high]);
                    special_intervals.extend([(low, high); 2]);
                }
                Basis::Category { index } => points.push(index as f64),
                _ => {}
            }
        }
        special_intervals.extend(points.into_iter().map(|point| (point, point)));
        let category_count = schema_feature.is_category().then(|| schema_feature.width());
        Self { category_count, range, column, special_intervals }
    }

    fn draw_value(&self, random: &mut impl Rng) -> f64 {
        let has_missing = self.range.is_none_or(|range| range.has_missing);
        if has_missing && random.random_bool(MISSING_FRACTION) {
            return f64::NAN;
        }
        if let Some(count) = self.category_count {
            return random.random_range(0..count) as f64;
        }
        if let Some(InputRange { limits: Some(limits), quantiles, .. }) = self.range {
            return compute_quantile(*limits, quantiles, random.random());
        }
        let value = self.column.compute_value(random.sample(StandardNormal));
        self.column.logarithm.map_or(value, |logarithm| value.clamp(0.0, logarithm.maximum))
    }
}

/// The value at the cumulative `fraction`, between the saved `quantiles` and the `limits`.
fn compute_quantile(limits: (f64, f64), quantiles: &[(f64, f64)], fraction: f64) -> f64 {
    let bin = quantiles.partition_point(|quantile| quantile.1 <= fraction);
    let lower = bin.checked_sub(1).map_or((limits.0, 0.0), |previous| quantiles[previous]);
    let upper = quantiles.get(bin).copied().unwrap_or((limits.1, 1.0));
    let position = ((fraction - lower.1) / (upper.1 - lower.1).min(MAX_BIN_FRACTION)).min(1.0);
    // The density of a tail falls towards its limit.
    match bin {
        0 => interpolate(upper.0, lower.0, (1.0 - position).powi(4)),
        _ if bin == quantiles.len() => interpolate(lower.0, upper.0, position.powi(4)),
        _ => interpolate(lower.0, upper.0, position),
    }
}

/// Geometric between values of one sign, which may be decades apart, and otherwise linear.
fn interpolate(start: f64, end: f64, position: f64) -> f64 {
    let ratio = end / start;
    if ratio.is_normal() && ratio > 0.0 {
        start * ratio.powf(position)
    } else {
        start + (end - start) * position
    }
}

/// Draws rows with a column for each of a model's features.
pub(crate) struct Sampler<'a> {
    model: &'a Model,
    distributions: Vec<FeatureDistribution<'a>>,
    random: ChaCha8Rng,
}

impl<'a> Sampler<'a> {
    pub(crate) fn new(model: &'a Model, seed: u64) -> Self {
        let features = 0..model.schema().features.len();
        let distributions =
            features.map(|feature| FeatureDistribution::new(model, feature)).collect();
        Self { model, distributions, random: ChaCha8Rng::seed_from_u64(seed) }
    }

    /// Rows whose columns follow their training distributions, independently of each other.
    pub(crate) fn draw_typical_rows(&mut self, row_count: usize) -> Array2<f64> {
        Array2::from_shape_fn((row_count, self.distributions.len()), |(_, feature)| {
            self.distributions[feature].draw_value(&mut self.random)
        })
    }

    /// Typical rows, rows with special values, and rows on a classifier's decision boundary.
    pub(crate) fn draw_probe_rows(&mut self) -> Result<Array2<f64>, Error> {
        let typical = self.draw_typical_rows(TYPICAL_ROW_COUNT);
        let rows = concatenate![Axis(0), typical, self.draw_special_rows()];
        Ok(concatenate![Axis(0), rows, self.find_boundary_rows(&rows)?])
    }

    /// Typical rows in which every special interval occurs at least once.
    fn draw_special_rows(&mut self) -> Array2<f64> {
        let mut rows = self.draw_typical_rows(SPECIAL_ROW_COUNT);
        let cells = self.distributions.iter().enumerate().flat_map(|(feature, distribution)| {
            distribution.special_intervals.iter().map(move |&interval| (feature, interval))
        });
        let cell_count = cells.clone().count().max(SPECIAL_ROW_COUNT);
        for (index, (feature, (low, high))) in cells.cycle().take(cell_count).enumerate() {
            rows[[index % SPECIAL_ROW_COUNT, feature]] =
                interpolate(low, high, self.random.random());
        }
        rows
    }

    /// Bisects between pairs of `rows` that have different classes. A category or a missing value
    /// cannot be interpolated, and is taken from the first of the pair.
    fn find_boundary_rows(&mut self, rows: &Array2<f64>) -> Result<Array2<f64>, Error> {
        let predict_labels = |rows: &Array2<f64>| {
            self.model.predict_values(rows.view()).map(|it| it.labels.unwrap_or_default())
        };
        let labels = predict_labels(rows)?;
        let mut draw_pair = |_| [(); 2].map(|()| self.random.random_range(0..labels.len()));
        let pairs = (0..32 * labels.len()).map(&mut draw_pair);
        let (starts, ends): (Vec<usize>, Vec<usize>) = pairs
            .filter(|&[start, end]| labels[start] != labels[end])
            .take(BOUNDARY_ROW_COUNT)
            .map(<(usize, usize)>::from)
            .unzip();
        let (mut inner, mut outer) = (rows.select(Axis(0), &starts), rows.select(Axis(0), &ends));
        for _ in 0..BISECTION_STEP_COUNT {
            let middle = Zip::indexed(&inner).and(&outer).map_collect(|(_, feature), &a, &b| {
                let FeatureDistribution { category_count, column, .. } =
                    &self.distributions[feature];
                let is_missing =
                    b.is_nan() || column.sentinel.is_some_and(|code| [a, b].contains(&code));
                if category_count.is_some() || is_missing { a } else { a.midpoint(b) }
            });
            for (row, label) in predict_labels(&middle)?.into_iter().enumerate() {
                let side = if label == labels[starts[row]] { &mut inner } else { &mut outer };
                side.row_mut(row).assign(&middle.row(row));
            }
        }
        Ok(inner)
    }
}
