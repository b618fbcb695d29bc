//! Fitting an encoder to training rows.

use ndarray::{ArrayView1, Axis};
use neurosize_dataset::{Dataset, Kind, Scaler, Targets, find_common_categories};

use super::bounds::find_bounds;
use super::sample::{ColumnSample, choose_sample_rows};
use super::{Basis, Encoder, Input, InputRole, ScaledColumn, TargetTransform};

/// Missing values get an indicator if at least this many sampled rows have one.
const MIN_MISSING_COUNT: usize = 3;

impl Encoder {
    /// Plain standardisation, as the papers use: an input for each number and each category.
    pub fn standard(data: &Dataset) -> Self {
        let mut encoder = Self::fit_targets(data, |_| TargetTransform::IDENTITY);
        encoder.add_standardised_features(&Scaler::for_inputs(data));
        encoder
    }

    /// The inputs of [`Encoder::expanded`] whose role [is robust](InputRole::is_robust): numbers
    /// are scaled without regard to their extremes and are clipped smoothly, isolated extremes and
    /// missing values get inputs of their own, and rare categories are pooled.
    pub fn robust(data: &Dataset) -> Self {
        let all = Self::expanded(data);
        all.select(&Vec::from_iter(
            (0..all.inputs.len()).filter(|&index| all.roles[index].is_robust()),
        ))
    }

    /// The inputs of every [role](Encoder::roles), for a search to [`select`](Encoder::select)
    /// from. Each regression target has the identity link, and any bounds that its values show.
    pub fn expanded(data: &Dataset) -> Self {
        let mut encoder = Self::fit_targets(data, |values| {
            let (minimum, maximum) = find_bounds(values);
            TargetTransform { minimum, maximum, ..TargetTransform::IDENTITY }
        });
        let (features, values) = (&data.schema().features, data.values());
        let sampled = values.select(Axis(0), &choose_sample_rows(data.rows()));
        for (feature, common) in find_common_categories(features, values).iter().enumerate() {
            let (kind, column) = (&features[feature].kind, values.column(feature));
            if let Kind::Category { categories, .. } = kind {
                encoder.add_category(feature, column, common, categories.len());
            } else {
                let sample = ColumnSample::new(sampled.column(feature), column);
                encoder.add_number(feature, &sample, matches!(kind, Kind::Date { .. }));
            }
        }
        encoder
    }

    /// An encoder without inputs, with `fit_transform` applied to each regression target.
    fn fit_targets(data: &Dataset, fit_transform: fn(ArrayView1<f64>) -> TargetTransform) -> Self {
        let schema = data.schema().clone().into();
        match data.targets() {
            Targets::Classes(_) => Self::new(schema, None, [].into()),
            Targets::Values(values) => {
                let transforms = values.axis_iter(Axis(1)).map(fit_transform).collect();
                Self::new(schema, Some(Scaler::fit(values.view())), transforms)
            }
        }
    }

    /// Adds the columns and inputs that standardise one-hot rows as `scaler` does.
    pub(crate) fn add_standardised_features(&mut self, scaler: &Scaler) {
        let schema = self.schema.clone();
        let mut scaling = scaler.means().iter().zip(scaler.scales());
        for (column, feature) in schema.features.iter().enumerate() {
            self.columns.push(ScaledColumn::unscaled(column));
            for (index, (&mean, &scale)) in scaling.by_ref().take(feature.width()).enumerate() {
                if feature.is_category() {
                    let (mean, factor) = (mean as f32, scale.recip() as f32);
                    let input = Input { column, basis: Basis::Category { index }, mean, factor };
                    self.add_inputs(InputRole::Category, [input]);
                } else {
                    (self.columns[column].centre, self.columns[column].scale) = (mean, scale);
                    let input = Input { column, basis: Basis::Linear, mean: 0.0, factor: 1.0 };
                    self.add_inputs(InputRole::Unbounded, [input]);
                }
            }
        }
    }

    /// Adds a column, and returns its index.
    pub(super) fn add_column(&mut self, column: ScaledColumn) -> usize {
        self.columns.push(column);
        self.columns.len() - 1
    }

    pub(super) fn add_inputs(&mut self, role: InputRole, inputs: impl IntoIterator<Item = Input>) {
        self.inputs.extend(inputs);
        self.roles.resize(self.inputs.len(), role);
    }

    pub(super) fn add_missing_indicator(
        &mut self,
        column: usize,
        missing_count: usize,
        row_count: usize,
    ) {
        if (MIN_MISSING_COUNT..row_count).contains(&missing_count) {
            let mean = missing_count as f32 / row_count as f32;
            self.add_inputs(
                InputRole::Missing,
                [Input { column, basis: Basis::Missing, mean, factor: 1.0 }],
            );
        }
    }

    /// Adds an indicator for each of the `common` categories among the `codes`.
    fn add_category(
        &mut self,
        feature: usize,
        codes: ArrayView1<f64>,
        common: &[usize],
        category_count: usize,
    ) {
        let column = self.add_column(ScaledColumn::unscaled(feature));
        let mut row_counts = vec![0; category_count];
        codes.iter().filter(|code| !code.is_nan()).for_each(|&code| row_counts[code as usize] += 1);
        let present_count: usize = row_counts.iter().sum();
        // Of two categories the second determines the first, so one input has the variance of both.
        let (common, factor) = if category_count == 2 {
            (&common[1..], std::f32::consts::SQRT_2)
        } else {
            (common, 1.0)
        };
        let build_input = |&index: &usize| {
            let mean = row_counts[index] as f32 / present_count.max(1) as f32;
            Input { column, basis: Basis::Category { index }, mean, factor }
        };
        self.add_inputs(InputRole::Category, common.iter().map(build_input));
        self.add_missing_indicator(column, codes.len() - present_count, codes.len());
    }
}

impl ScaledColumn {
    pub(super) fn unscaled(feature: usize) -> Self {
        Self {
            feature,
            logarithm: None,
            centre: 0.0,
            scale: 1.0,
            sentinel: None,
            is_right_skewed: false,
        }
    }
}
