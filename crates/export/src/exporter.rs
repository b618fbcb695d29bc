//! Checking an export against the model, and choosing the precision that it needs.

use ndarray::{Array2, ArrayView2, Axis, s};
use neurosize_common::{BadArgument, require};
use neurosize_dataset::{Dataset, Targets};
use neurosize_mlp::{Error, Model};

use crate::distance::Reference;
use crate::layers::{compute_outputs, compute_sums, fold_layers};
use crate::plan::ExportPlan;
use crate::probe::Sampler;
use crate::rounding::{ScalingMode, compute_terms, round_if};
use crate::{Arithmetic, Footprint, Interface, Mcu};

/// A floating-point export is within this [relative difference](crate::Distance) of the model.
pub const FLOAT_BOUND: f64 = 1e-3;

/// An export takes doubles where floats are further than this from the model. The margin covers
/// rows that were not checked, and compilers that reorder or fuse operations.
const FLOAT_TOLERANCE: f64 = FLOAT_BOUND / 3.0;

/// The coverage of the intervals that a model's error is read from, and their width in standard
/// deviations of a normal error.
const ERROR_COVERAGE: f64 = 0.8;
const ERROR_INTERVAL_WIDTH: f64 = 2.563;

/// Generates the exports of one model, and checks each against the model first.
pub struct Exporter<'a> {
    pub(crate) plan: ExportPlan<'a>,
    /// The plan's [folded layers](fold_layers).
    pub(crate) layers: Vec<Array2<f64>>,
    pub(crate) probe: Reference,
    /// The user's rows.
    pub(crate) user_reference: Option<Reference>,
    /// The error of the model's most accurate target in deviations, if it is known.
    pub(crate) relative_error: Option<f64>,
}

impl<'a> Exporter<'a> {
    /// Checks exports on probe rows, which follow each column's saved quantiles, knots and extremes.
    ///
    /// # Errors
    /// If the model's file was edited into an encoding that training never produces.
    pub fn new(model: &'a Model) -> Result<Self, Error> {
        let plan = ExportPlan::new(model);
        plan.check_encoding()?;
        let probe = Reference::from_probe(model, Sampler::new(model, 0).draw_probe_rows()?.view())?;
        let relative_error = estimate_relative_error(model, &probe);
        let mut exporter =
            Self { layers: fold_layers(&plan), plan, probe, user_reference: None, relative_error };
        exporter.choose_input_type();
        Ok(exporter)
    }

    /// Checks exports on `values` too, which are rows as [`Model::predict_values`] takes them. An
    /// export then takes the precision that both sets of rows need, and is refused only if it
    /// misses its bound on `values`.
    ///
    /// # Errors
    /// As [`Model::predict_values`], and if there is no row.
    pub fn with_check_rows(mut self, values: ArrayView2<f64>) -> Result<Self, Error> {
        require(values.nrows() > 0, "the number of rows to check", "at least 1", 0)?;
        let scales = self.probe.scales.clone();
        self.user_reference = Some(Reference::new(self.plan.model, values.to_owned(), scales)?);
        self.choose_input_type();
        Ok(self)
    }

    /// Takes the model's error from its residuals on `data`, as its intervals would give it.
    pub(crate) fn with_residual_error(mut self, data: &Dataset) -> Result<Self, Error> {
        if let Targets::Values(targets) = data.targets() {
            let values = self.plan.model.select_features(data.values())?;
            let residuals = self.plan.model.predict_values(values.view())?.outputs - targets;
            self.relative_error =
                convert_widths(2.0 * residuals.abs(), ERROR_COVERAGE, &self.probe);
        }
        Ok(self)
    }

    /// The names and types on either side of an export.
    pub fn get_interface(&self) -> Interface {
        self.plan.layout.build_interface(self.plan.stream.as_ref())
    }

    /// The rows that distances are stated for, with a column for each of the model's features: the
    /// user's, or else the probe rows.
    pub fn get_check_rows(&self) -> ArrayView2<'_, f64> {
        self.get_reported_reference().values.view()
    }

    /// Whether a runtime must evaluate the [`Formula`](crate::Formula) in `f64` to keep the bound.
    ///
    /// # Errors
    /// If it misses [`FLOAT_BOUND`] even then, or the model has a window or a horizon.
    pub fn needs_f64_formula(&self) -> Result<bool, BadArgument> {
        let allowed = "a C header, since no other can hold the features of a window or a horizon";
        require(
            self.plan.stream.is_none(),
            "the export format",
            allowed,
            "ONNX, scikit-learn or PyTorch",
        )?;
        let needs_f64 = self.plan.takes_f64()
            || self.needs_finer_scaling(ScalingMode::FormulaF32, ScalingMode::FormulaF64);
        self.check_float_bound(if needs_f64 {
            ScalingMode::FormulaF64
        } else {
            ScalingMode::FormulaF32
        })?;
        Ok(needs_f64)
    }

    /// The footprint of one call of the header on the `mcu`, without generating it: `net_predict` with
    /// floats, and with integers `net_classify_fixed` or, for regression, `net_predict_fixed`.
    ///
    /// # Errors
    /// If the header would miss its bound, or needs doubles that the `mcu`'s compiler lacks.
    pub fn estimate_footprint(
        &self,
        arithmetic: Arithmetic,
        mcu: Mcu,
    ) -> Result<Footprint, BadArgument> {
        let profile = match arithmetic {
            Arithmetic::Float => {
                self.check_float_header(mcu).map(|()| self.plan.build_profile())?
            }
            Arithmetic::Fixed => {
                self.quantise()?.0.build_profile(self.plan.reports_classify_footprint())
            }
        };
        Ok(profile.estimate_footprint(mcu))
    }

    pub(crate) fn check_float_header(&self, mcu: Mcu) -> Result<(), BadArgument> {
        self.plan.stream.iter().try_for_each(|stream| stream.check())?;
        let takes_f64 = self.plan.takes_f64();
        require(
            mcu != Mcu::Atmega328p || !(takes_f64 || self.plan.layout.outputs_need_f64),
            "arithmetic",
            format_args!("fixed on {mcu}, which lacks the 64-bit doubles that this model needs"),
            "float",
        )?;
        self.check_float_bound(if takes_f64 {
            ScalingMode::HeaderF64
        } else {
            ScalingMode::HeaderF32
        })
    }

    pub(crate) fn get_reported_reference(&self) -> &Reference {
        self.user_reference.as_ref().unwrap_or(&self.probe)
    }

    pub(crate) fn iter_references(&self) -> impl Iterator<Item = &Reference> {
        [&self.probe].into_iter().chain(&self.user_reference)
    }

    fn check_float_bound(&self, scaling: ScalingMode) -> Result<(), BadArgument> {
        let difference = self.measure_max_difference(self.get_reported_reference(), scaling);
        require(
            difference <= FLOAT_BOUND,
            "the export's largest relative difference from the model",
            format_args!("at most {FLOAT_BOUND}"),
            format_args!("{difference:.1e}"),
        )
    }

    fn measure_max_difference(&self, reference: &Reference, scaling: ScalingMode) -> f64 {
        let terms = compute_terms(&self.plan, reference.rows.view(), scaling);
        let sums = compute_sums(&self.plan, &self.layers, terms).pop();
        let outputs = compute_outputs(&self.plan, sums.expect("a network has an output layer"));
        let outputs = outputs.mapv_into(|x| round_if(!self.plan.layout.outputs_need_f64, x));
        reference.measure_distance(&outputs).relative_largest
    }

    /// Whether `coarse` exceeds [`FLOAT_TOLERANCE`] on any row, and `fine` halves its difference.
    fn needs_finer_scaling(&self, coarse: ScalingMode, fine: ScalingMode) -> bool {
        self.iter_references().any(|reference| {
            let difference = self.measure_max_difference(reference, coarse);
            difference > FLOAT_TOLERANCE
                && self.measure_max_difference(reference, fine) < difference / 2.0
        })
    }

    /// Makes the inputs doubles if floats are too coarse, and marks those with the largest rounding
    /// error.
    fn choose_input_type(&mut self) {
        if self.plan.takes_f64()
            || !self.needs_finer_scaling(ScalingMode::HeaderF32, ScalingMode::HeaderF64)
        {
            return;
        }
        let find_largest = |values: Array2<f64>| {
            values.fold_axis(Axis(0), 0.0, |largest, value| value.abs().max(*largest))
        };
        let weights = find_largest(self.layers[0].slice(s![.., ..-1]).to_owned());
        let mut errors = vec![0.0; self.plan.layout.needs_f64.len()];
        for reference in self.iter_references() {
            let [coarse, fine] = [ScalingMode::HeaderF32, ScalingMode::HeaderF64]
                .map(|scaling| compute_terms(&self.plan, reference.rows.view(), scaling));
            for (term, error) in self.plan.terms.iter().zip(find_largest(coarse - fine) * &weights)
            {
                errors[term.source] = error.max(errors[term.source]);
            }
        }
        let largest = errors.iter().copied().fold(0.0, f64::max);
        self.plan.layout.needs_f64 = errors.iter().map(|&error| error >= largest / 10.0).collect();
    }
}

/// The error of the most accurate target in deviations, from the median width of its intervals. That
/// is at most about its RMSE. `None` if the `model` has no intervals.
fn estimate_relative_error(model: &Model, probe: &Reference) -> Option<f64> {
    let intervals = model.predict_interval(probe.values.view(), ERROR_COVERAGE).ok()?;
    convert_widths(intervals.upper - intervals.lower, 0.5, probe)
}

/// The minimum error in deviations of any target, if the `quantile` of its column of `widths` is the
/// width of an interval of [`ERROR_COVERAGE`].
fn convert_widths(widths: Array2<f64>, quantile: f64, probe: &Reference) -> Option<f64> {
    let errors = widths.columns().into_iter().zip(&probe.scales).map(|(widths, (_, deviation))| {
        let (mut widths, index) = (widths.to_vec(), (quantile * widths.len() as f64) as usize);
        *widths.select_nth_unstable_by(index, f64::total_cmp).1 / ERROR_INTERVAL_WIDTH / deviation
    });
    errors.reduce(f64::min)
}
