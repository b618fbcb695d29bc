//! How a table's columns become a model's inputs and outputs.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, check_finite, check_shape};
use crate::{DateOrder, Reading, Task};

/// How a column is encoded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// One input: the number, or a duration's seconds.
    Number,
    /// One input: days since 1970-01-01, in local time.
    Date {
        /// The order of day and month in the training file, if it mattered there.
        order: Option<DateOrder>,
    },
    /// One-hot encoded, with one input for each category.
    Category {
        /// The categories, in the order of their inputs.
        categories: Vec<String>,
    },
}

/// A column that the model uses.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// The column's name.
    pub name: String,
    /// Its encoding.
    #[serde(flatten)]
    pub kind: Kind,
}

impl Feature {
    /// Whether the column holds categories.
    pub fn is_category(&self) -> bool {
        matches!(self.kind, Kind::Category { .. })
    }

    /// The number of inputs that the column becomes.
    pub fn width(&self) -> usize {
        if let Kind::Category { categories } = &self.kind { categories.len() } else { 1 }
    }

    /// Its inputs' names: the column's, or `column=category` for each category.
    pub fn input_names(&self) -> Vec<String> {
        match &self.kind {
            Kind::Category { categories } => {
                categories.iter().map(|category| format!("{}={category}", self.name)).collect()
            }
            _ => vec![self.name.clone()],
        }
    }
}

/// What the model predicts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "kebab-case")]
pub enum Target {
    /// One of several classes.
    Classification {
        /// The target column.
        name: String,
        /// The classes, in the order of their labels.
        classes: Vec<String>,
    },
    /// One or more numbers.
    Regression {
        /// The target columns.
        names: Vec<String>,
    },
}

impl Target {
    /// The kind of problem.
    pub fn task(&self) -> Task {
        match self {
            Self::Classification { .. } => Task::Classification,
            Self::Regression { .. } => Task::Regression,
        }
    }

    /// The target columns.
    pub fn columns(&self) -> &[String] {
        match self {
            Self::Classification { name, .. } => std::slice::from_ref(name),
            Self::Regression { names } => names,
        }
    }

    /// The names of a model's outputs: the classes, or the target columns.
    pub fn outputs(&self) -> &[String] {
        match self {
            Self::Classification { classes: names, .. } | Self::Regression { names } => names,
        }
    }
}

/// Everything needed to encode new rows as the training rows were.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// All columns of the training table, in order, for matching a file that has no header.
    pub columns: Vec<String>,
    /// The columns used, in the order of their inputs.
    pub features: Vec<Feature>,
    /// What is predicted.
    pub target: Target,
    /// How the training table was parsed. A model in format 1 has none, so the notation of each
    /// file is inferred again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<Reading>,
}

impl Schema {
    /// The schema of `width` numeric columns without names.
    pub fn unnamed(width: usize, target: Target) -> Self {
        let features = (1..=width)
            .map(|position| Feature { name: generate_column_name(position), kind: Kind::Number })
            .collect();
        Self {
            columns: (1..=width + target.columns().len()).map(generate_column_name).collect(),
            features,
            target,
            reading: Some(Reading::with_current_revision()),
        }
    }

    /// Checks that each of `values`, which are rows by features, is NaN for a missing value, a
    /// number within `MAX_VALUE`, or the index of a category.
    ///
    /// # Errors
    /// For the first invalid value, or if the width is not the number of features.
    pub fn check_values(&self, values: ArrayView2<f64>) -> Result<()> {
        check_shape("input columns", self.features.len(), values.ncols())?;
        check_finite(values, true, |column| self.features[column].name.clone())?;
        let columns = self.features.iter().zip(values.columns());
        for (feature, codes) in columns.filter(|(feature, _)| feature.is_category()) {
            let count = feature.width() as f64;
            if let Some(code) = codes.iter().find(|&&c| c < 0.0 || c >= count || c.fract() > 0.0) {
                let allowed = format!("an integer under {count} in column {:?}", feature.name);
                return Err(Error::argument("the category index", allowed, code));
            }
        }
        Ok(())
    }

    /// The number of inputs.
    pub fn width(&self) -> usize {
        self.features.iter().map(Feature::width).sum()
    }

    /// The name of each input.
    pub fn input_names(&self) -> Vec<String> {
        self.features.iter().flat_map(Feature::input_names).collect()
    }
}

/// The name of an unnamed column, from its `position`, counted from 1.
pub(crate) fn generate_column_name(position: usize) -> String {
    format!("column_{position}")
}
