//! A model's optional parts: input ranges, class costs, group column, stream and intervals.

use ndarray::{Array2, ArrayView2};
use neurosize_common::require;
use neurosize_dataset::{Dataset, Feature, Task};
use neurosize_stream::Stream;
use serde::{Deserialize, Serialize};

use crate::range::fit_ranges;
use crate::{Error, InputRange, IntervalModel, Model, Result, check_cost};

/// Each field is absent in a model of format 1 or 2.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    input_ranges: Option<Vec<InputRange>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    class_costs: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group_column: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<Stream>,
    /// One for each regression target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) intervals: Option<Vec<IntervalModel>>,
}

impl Model {
    /// The training range of each feature in the [schema](Self::schema), if the model has them.
    pub fn input_ranges(&self) -> Option<&[InputRange]> {
        self.metadata.input_ranges.as_deref()
    }

    /// As [`Model::input_ranges`].
    ///
    /// # Errors
    /// [`Error::NoRanges`] if the model has none.
    pub fn require_input_ranges(&self) -> Result<&[InputRange]> {
        self.input_ranges().ok_or(Error::NoRanges)
    }

    /// For each of `values`, whether it is outside its column's training range, or is missing where
    /// no training value was. `values` are as for [`Model::predict_values`].
    ///
    /// # Errors
    /// As [`Model::predict_values`] and [`Model::require_input_ranges`].
    pub fn check_range(&self, values: ArrayView2<f64>) -> Result<Array2<bool>> {
        let ranges = self.require_input_ranges()?;
        self.schema().check_values(values)?;
        Ok(Array2::from_shape_fn(values.dim(), |cell| !ranges[cell.1].contains(values[cell])))
    }

    /// The cost of misclassifying a row of each class, if any was given.
    /// [`decide_class`](crate::decide_class) applies them.
    pub fn class_costs(&self) -> Option<&[f64]> {
        self.metadata.class_costs.as_deref()
    }

    /// The column whose groups made the cross-validation folds, if one did.
    pub fn group_column(&self) -> Option<&str> {
        self.metadata.group_column.as_deref()
    }

    /// How the features follow from earlier rows, if they do. The network then takes the stream's
    /// features, and predicts the targets minus its [bases](Stream::bases).
    pub fn stream(&self) -> Option<&Stream> {
        self.metadata.stream.as_ref()
    }

    /// The rows of `table` that get a prediction, as [`Model::predict_values`] takes them: all rows,
    /// unless the model has a [stream](Self::stream).
    ///
    /// # Errors
    /// As [`Stream::read_table`].
    #[cfg(feature = "table")]
    pub fn read_table(
        &self,
        table: &neurosize_dataset::Table,
    ) -> std::result::Result<neurosize_stream::NewRows, neurosize_stream::Error> {
        match self.stream() {
            Some(stream) => stream.read_table(table),
            None => neurosize_stream::NewRows::from_schema(self.schema(), table),
        }
    }

    /// Saves the part of `stream` that the model uses.
    ///
    /// # Errors
    /// Unless `stream` defines the features that the model was offered.
    pub fn with_stream(mut self, stream: &Stream) -> Result<Self> {
        let (count, expected) = (stream.statistics().len(), self.offered_features());
        require(count == expected, "the number of the stream's features", expected, count)?;
        self.metadata.stream = Some(stream.select_features(&self.selection.kept));
        self.check_metadata()?;
        Ok(self)
    }

    /// Records the ranges of the training rows `data`. Rows with equal `units` depend on each other.
    ///
    /// # Errors
    /// If `data` has other features than the model was offered, or `units` has not one index under
    /// the row count for each row.
    pub fn with_input_ranges(mut self, data: &Dataset, units: Option<&[usize]>) -> Result<Self> {
        let widths = Vec::from_iter(data.schema().features.iter().map(Feature::width));
        let (expected, row_count) = (&self.selection.offered, data.rows());
        require(
            widths == *expected,
            "the widths of the features",
            format_args!("{expected:?}"),
            format_args!("{widths:?}"),
        )?;
        if let Some(units) = units {
            require(units.len() == row_count, "units.len()", row_count, units.len())?;
            let max_unit = units.iter().max().unwrap_or(&0);
            require(
                *max_unit < row_count,
                "each unit",
                format_args!("under {row_count}"),
                max_unit,
            )?;
        }
        self.metadata.input_ranges = Some(fit_ranges(&self, data, units));
        Ok(self)
    }

    /// Sets the cost of misclassifying a row of each class. It changes the predicted classes, and
    /// not the probabilities.
    ///
    /// # Errors
    /// Unless the model is a classifier, and each class has a cost that passes [`check_cost`].
    pub fn with_class_costs(mut self, costs: Vec<f64>) -> Result<Self> {
        self.metadata.class_costs = Some(costs);
        self.check_metadata()?;
        Ok(self)
    }

    /// Records the column whose groups made the cross-validation folds.
    #[must_use]
    pub fn with_group_column(mut self, column: Option<String>) -> Self {
        self.metadata.group_column = column;
        self
    }

    /// Sets the prediction intervals of each regression target.
    ///
    /// # Errors
    /// Unless there is a valid one for each target.
    pub fn with_intervals(mut self, intervals: Vec<IntervalModel>) -> Result<Self> {
        self.metadata.intervals = Some(intervals);
        self.check_metadata()?;
        Ok(self)
    }

    pub(crate) fn check_metadata(&self) -> Result<()> {
        let (features, target) = (&self.schema().features, &self.schema().target);
        self.stream().map(|stream| stream.check(self.schema())).transpose()?;
        if let Some(costs) = self.class_costs() {
            let (task, class_count) = (target.task(), target.outputs().len());
            require(
                task == Task::Classification,
                "task",
                "classification when costs are set",
                task,
            )?;
            require(costs.len() == class_count, "the number of costs", class_count, costs.len())?;
            costs.iter().copied().try_for_each(check_cost)?;
        }
        if let Some(intervals) = &self.metadata.intervals {
            let (count, expected) = (intervals.len(), self.encoder.transforms.len());
            require(count == expected, "the number of interval models", expected, count)?;
            intervals.iter().try_for_each(|interval| interval.check(features.len()))?;
        }
        if let Some(ranges) = self.input_ranges() {
            let count = ranges.len();
            require(count == features.len(), "the number of input ranges", features.len(), count)?;
            for range in ranges {
                require(
                    range.is_valid(),
                    "an input range",
                    "ascending",
                    format_args!("{range:?}"),
                )?;
            }
        }
        Ok(())
    }
}
