//! Numeric rows with their targets.

use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayView2, Axis, CowArray, Ix2};
use neurosize_common::require;

use crate::error::{Error, Result, check_finite, check_limit, check_shape};
use crate::one_hot::encode_all_categories;
use crate::schema::generate_column_name;
use crate::{
    Feature, MAX_CATEGORY_COUNT, MAX_COLUMN_COUNT, MAX_VALUE, Schema, Target, Targets, Task,
};

/// Checked rows and targets, with the schema that names them. The rows may be borrowed.
#[derive(Debug, Clone)]
pub struct Dataset<'a> {
    schema: Arc<Schema>,
    values: CowArray<'a, f64, Ix2>,
    /// The one-hot form of `values`, computed on first use.
    inputs: OnceLock<Array2<f64>>,
    targets: Targets,
    weights: Option<Vec<f64>>,
    /// Each row's line in its file, if it came from one.
    lines: Option<Vec<usize>>,
}

impl PartialEq for Dataset<'_> {
    fn eq(&self, other: &Self) -> bool {
        (&self.schema, self.values(), &self.targets, &self.weights)
            == (&other.schema, other.values(), &other.targets, &other.weights)
    }
}

impl<'a> Dataset<'a> {
    /// Finite rows with a label for each. Classes are the distinct labels, in order.
    ///
    /// # Errors
    /// As [`Dataset::from_values`], and if an input is NaN.
    pub fn classification<L: Ord + ToString>(
        inputs: impl Into<CowArray<'a, f64, Ix2>>,
        labels: &[L],
    ) -> Result<Self> {
        let mut classes: Vec<&L> = labels.iter().collect();
        classes.sort_unstable();
        classes.dedup();
        let codes =
            labels.iter().map(|label| classes.partition_point(|class| *class < label)).collect();
        let inputs = inputs.into();
        let classes = classes.iter().map(|class| class.to_string()).collect();
        Self::from_finite_inputs(
            Target::Classification { name: generate_column_name(inputs.ncols() + 1), classes },
            inputs,
            Targets::Classes(codes),
        )
    }

    /// Finite rows with one or more target values for each.
    ///
    /// # Errors
    /// As [`Dataset::from_values`], and if an input is NaN.
    pub fn regression(
        inputs: impl Into<CowArray<'a, f64, Ix2>>,
        values: ArrayView2<f64>,
    ) -> Result<Self> {
        let inputs = inputs.into();
        let names = (1..=values.ncols())
            .map(|output| generate_column_name(inputs.ncols() + output))
            .collect();
        Self::from_finite_inputs(
            Target::Regression { names },
            inputs,
            Targets::Values(values.to_owned()),
        )
    }

    fn from_finite_inputs(
        target: Target,
        inputs: CowArray<'a, f64, Ix2>,
        targets: Targets,
    ) -> Result<Self> {
        let schema = Schema::unnamed(inputs.ncols(), target);
        check_finite(inputs.view(), false, |column| generate_column_name(column + 1))?;
        Self::new(schema, inputs, targets)
    }

    /// One-hot rows that follow `schema`, as [`Dataset::inputs`] gives them. NaN is missing.
    ///
    /// # Errors
    /// As [`Schema::compact`] and [`Dataset::from_values`].
    pub fn new(
        schema: Schema,
        inputs: impl Into<CowArray<'a, f64, Ix2>>,
        targets: Targets,
    ) -> Result<Self> {
        let values = schema.compact(inputs.into())?;
        Self::from_values(schema, values, targets)
    }

    /// Rows by features that follow `schema`, as [`Dataset::values`] gives them. NaN is missing.
    ///
    /// # Errors
    /// If there are no rows, a limit is exceeded, a value is infinite, or the values and the targets
    /// do not match each other or the schema.
    pub fn from_values(
        schema: Schema,
        values: impl Into<CowArray<'a, f64, Ix2>>,
        targets: Targets,
    ) -> Result<Self> {
        let (values, outputs) = (values.into(), schema.target.outputs());
        if values.is_empty() || outputs.is_empty() {
            return Err(Error::Empty);
        }
        check_limit("inputs", values.ncols(), MAX_COLUMN_COUNT)?;
        check_limit("classes or targets", outputs.len(), MAX_CATEGORY_COUNT)?;
        schema.check_values(values.view())?;
        match (&targets, schema.target.task()) {
            (Targets::Classes(labels), Task::Classification) => {
                check_shape("labels", values.nrows(), labels.len())?;
                let (max_label, class_count) = (labels.iter().max().unwrap_or(&0), outputs.len());
                require(
                    *max_label < class_count,
                    "each label",
                    format_args!("under {class_count}"),
                    max_label,
                )?;
            }
            (Targets::Values(targets), Task::Regression) => {
                check_shape("rows of targets", values.nrows(), targets.nrows())?;
                check_shape("target columns", outputs.len(), targets.ncols())?;
                check_finite(targets.view(), false, |column| outputs[column].clone())?;
            }
            (_, task) => {
                let (allowed, received) = (format!("{task}, as in the schema"), targets.task());
                return Err(Error::argument("the task of the targets", allowed, received));
            }
        }
        let (schema, inputs) = (schema.into(), OnceLock::new());
        Ok(Self { schema, values, inputs, targets, weights: None, lines: None })
    }

    /// The same rows, with a sample weight each, which applies in training and in every metric.
    ///
    /// # Errors
    /// Unless there is a finite weight of at least 0 for each row, and one of them is above 0.
    pub fn with_weights(self, weights: Vec<f64>) -> Result<Self> {
        check_shape("weights", self.rows(), weights.len())?;
        if let Some(row) = weights.iter().position(|weight| !(0.0..=MAX_VALUE).contains(weight)) {
            return Err(Error::InvalidWeight {
                location: self.format_location(row),
                weight: weights[row],
            });
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::ZeroWeights);
        }
        Ok(Self { weights: Some(weights), ..self })
    }

    /// The same rows, with the line of its file that each came from, for messages.
    ///
    /// # Errors
    /// Unless there is a line for each row.
    pub fn with_lines(self, lines: Vec<usize>) -> Result<Self> {
        check_shape("lines", self.rows(), lines.len())?;
        Ok(Self { lines: Some(lines), ..self })
    }

    /// The location of `row` for a message: "line 7" of a file, or else "row 6", counted from 0.
    pub fn format_location(&self, row: usize) -> String {
        match &self.lines {
            Some(lines) => format!("line {}", lines[row]),
            None => format!("row {row}"),
        }
    }

    /// The sample weights, if any were given.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The names and encodings of the columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Rows by features, unscaled. A category is its index, and a missing value is NaN.
    pub fn values(&self) -> ArrayView2<'_, f64> {
        self.values.view()
    }

    /// Rows by inputs: [`Dataset::values`] with an input for every category, however many.
    pub fn inputs(&self) -> ArrayView2<'_, f64> {
        let features = &self.schema.features;
        if !features.iter().any(Feature::is_category) {
            return self.values();
        }
        self.inputs.get_or_init(|| encode_all_categories(features, self.values())).view()
    }

    /// The true targets.
    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    /// The kind of problem.
    pub fn task(&self) -> Task {
        self.schema.target.task()
    }

    /// The number of rows, which is at least one.
    pub fn rows(&self) -> usize {
        self.values.nrows()
    }

    /// The rows of each class, in order. Regression has one list of all rows.
    pub fn class_rows(&self) -> Vec<Vec<usize>> {
        let Targets::Classes(labels) = &self.targets else {
            return vec![(0..self.rows()).collect()];
        };
        let mut classes = vec![Vec::new(); self.schema.target.outputs().len()];
        labels.iter().enumerate().for_each(|(row, &label)| classes[label].push(row));
        classes
    }

    /// The same rows with only the regression target at `index`.
    ///
    /// # Errors
    /// If there is no such regression target.
    pub fn select_target(&self, index: usize) -> Result<Dataset<'static>> {
        let values = match &self.targets {
            Targets::Values(values) if index < values.ncols() => values.select(Axis(1), &[index]),
            _ => return Err(Error::argument("index", "that of a regression target", index)),
        };
        let target =
            Target::Regression { names: vec![self.schema.target.columns()[index].clone()] };
        Ok(Dataset {
            schema: Schema { target, ..Schema::clone(&self.schema) }.into(),
            values: self.values.to_owned().into(),
            inputs: OnceLock::new(),
            targets: Targets::Values(values),
            weights: self.weights.clone(),
            lines: self.lines.clone(),
        })
    }

    /// A copy of the given rows, with the same schema.
    ///
    /// # Errors
    /// If `rows` is empty, or an index is out of range.
    pub fn select(&self, rows: &[usize]) -> Result<Dataset<'static>> {
        let max_index = rows.iter().max().ok_or(Error::Empty)?;
        require(
            *max_index < self.rows(),
            "each row index",
            format_args!("under {}", self.rows()),
            max_index,
        )?;
        let targets = self.targets.select_rows(rows);
        let values = Array2::from_shape_fn((rows.len(), self.values.ncols()), |(row, column)| {
            self.values[[rows[row], column]]
        });
        Ok(Dataset {
            schema: self.schema.clone(),
            values: values.into(),
            inputs: OnceLock::new(),
            targets,
            weights: self.weights.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect()),
            lines: self.lines.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect()),
        })
    }
}
