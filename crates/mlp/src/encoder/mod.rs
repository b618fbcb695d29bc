//! How a table's columns become a network's inputs, and its outputs become targets again.
//!
//! There are two steps. Each [`ScaledColumn`] is transformed, centred and scaled in `f64`, which
//! gives its z. Each [`Input`] is then one function of one column's z, in `f32`.

mod apply;
mod bounds;
mod cycles;
mod fit;
mod merge;
mod numbers;
mod pieces;
mod sample;
mod states;
mod statistics;
mod steps;
mod targets;

use std::sync::Arc;

use neurosize_dataset::{Scaler, Schema};
use serde::{Deserialize, Serialize};

pub(crate) use self::apply::Scratch;
pub use self::targets::{Link, TargetTransform};
use crate::Output;

/// One scaling of a feature: z = (x − `centre`) / `scale`, where x is the feature's value or its
/// `logarithm`. A category's z is its index. Several columns may share a feature.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ScaledColumn {
    /// Its index in the schema's features.
    pub feature: usize,
    /// The transform that is applied before centring.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logarithm: Option<Logarithm>,
    /// A typical value.
    pub centre: f64,
    /// The typical spread.
    pub scale: f64,
    /// A sentinel, such as −200, that is read as NaN is. Only models of format 2 have one.
    #[serde(default, rename = "gap_code", skip_serializing_if = "Option::is_none")]
    pub sentinel: Option<f64>,
    #[serde(skip)]
    pub(crate) is_right_skewed: bool,
}

impl ScaledColumn {
    /// Whether z is the scaled logarithm of the feature.
    pub fn is_logarithm(&self) -> bool {
        self.logarithm.is_some()
    }

    /// Whether the feature's raw training values, without its states, are right-skewed. It is not
    /// saved, so it is `false` in a [`Model`](crate::Model).
    pub fn is_right_skewed(&self) -> bool {
        self.is_right_skewed
    }

    /// The z of a feature's `value`.
    pub fn compute_z(&self, value: f64) -> f64 {
        (self.logarithm.map_or(value, |logarithm| logarithm.apply(value)) - self.centre)
            / self.scale
    }

    /// The feature's value at `z`: the inverse of [`ScaledColumn::compute_z`].
    pub fn compute_value(&self, z: f64) -> f64 {
        let transformed = self.centre + z * self.scale;
        self.logarithm.map_or(transformed, |logarithm| logarithm.invert(transformed))
    }
}

/// The transform sign(x) × ln(1 + |x| / `knee`): linear below the knee, and logarithmic above it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Logarithm {
    /// A positive value in the feature's units.
    pub knee: f64,
    /// The largest training value that is not in a state. Integer exports size their units by it.
    pub maximum: f64,
}

impl Logarithm {
    /// The smallest `knee`, which keeps it a normal `f32` in the exports.
    pub(crate) const MIN_KNEE: f64 = 1e-30;

    pub(crate) fn apply(self, value: f64) -> f64 {
        (1.0 + value.abs() / self.knee).ln().copysign(value)
    }

    fn invert(self, transformed: f64) -> f64 {
        (transformed.abs().exp_m1() * self.knee).copysign(transformed)
    }
}

/// A function of a column's z.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "basis", rename_all = "kebab-case")]
pub enum Basis {
    /// z itself, so that a linear relation extrapolates.
    Linear,
    /// z within ±`limit`. An excess e beyond that counts as e / (1 + |e| / [`Basis::TAIL`]), so an
    /// outlier stays near the other values.
    Clipped {
        /// Where the clipping starts.
        limit: f32,
    },
    /// z, clamped to an interval: one piece of a piecewise-linear function.
    Piece {
        /// The interval's start.
        low: f32,
        /// Its end.
        high: f32,
    },
    /// 1 for one category, and 0 for the others.
    Category {
        /// The category's index.
        index: usize,
    },
    /// 1 for a missing value, and 0 for any other.
    #[serde(rename = "gap")]
    Missing,
    /// The triangle wave |t − ⌊t⌋ − ½| of t = z × `frequency` + `phase`. Two of them, a quarter turn
    /// apart, give the hour, the weekday or the season.
    Cycle {
        /// Turns for each unit of z.
        frequency: f32,
        /// The turn at z = 0.
        phase: f32,
    },
}

impl Basis {
    /// The asymptote of a clipped value's excess over its limit.
    pub const TAIL: f32 = 3.0;
    /// Every z is clamped to ± this, which keeps all sums finite.
    pub const MAX_Z: f32 = 1e12;
}

/// One input of the network: (`basis` − `mean`) × `factor`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Its index in the encoder's columns.
    pub column: usize,
    /// The function of that column.
    #[serde(flatten)]
    pub basis: Basis,
    /// The function's mean over the training rows.
    pub mean: f32,
    /// The factor that scales it to about unit variance.
    pub factor: f32,
}

impl Input {
    /// The input for a missing value: 0, its mean, unless it is the missing-value indicator.
    pub fn encode_missing(&self) -> f32 {
        if self.basis == Basis::Missing { (1.0 - self.mean) * self.factor } else { 0.0 }
    }
}

/// What an input of a fitted encoder is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum InputRole {
    /// A number, clipped beyond its training range.
    Bounded,
    /// The same number without clipping: the alternative to [`InputRole::Bounded`].
    Unbounded,
    /// A number with a state or with at most two values. It has no unbounded alternative, so it
    /// replaces both [`InputRole::Bounded`] and [`InputRole::Unbounded`].
    AlwaysBounded,
    /// As [`InputRole::Bounded`], for the number's logarithm.
    BoundedLogarithm,
    /// As [`InputRole::Unbounded`], for the number's logarithm.
    UnboundedLogarithm,
    /// As [`InputRole::AlwaysBounded`], for the logarithm of a number with a state.
    AlwaysBoundedLogarithm,
    /// A ramp from the bulk of a number's values to an isolated extreme, such as a sentinel.
    State,
    /// The indicator of one category.
    Category,
    /// The indicator of a missing value.
    Missing,
    /// A ramp between two quantiles of a number, or a step where the target changes.
    Piece,
    /// A daily, weekly or yearly wave of a date.
    Cycle,
}

impl InputRole {
    /// Whether [`Encoder::robust`] keeps the inputs with this role.
    pub fn is_robust(self) -> bool {
        matches!(
            self,
            Self::Bounded | Self::AlwaysBounded | Self::State | Self::Category | Self::Missing
        )
    }
}

/// The mapping from a table's rows to a network's inputs, and from its outputs to predictions.
#[derive(Debug, Clone, PartialEq)]
pub struct Encoder {
    pub(crate) schema: Arc<Schema>,
    /// In the order of their features. Each has an input.
    pub(crate) columns: Vec<ScaledColumn>,
    pub(crate) inputs: Vec<Input>,
    /// One for each input, or none in a model.
    pub(crate) roles: Vec<InputRole>,
    pub(crate) targets: Option<Scaler>,
    /// One for each regression target.
    pub(crate) transforms: Arc<[TargetTransform]>,
    /// The link of each of `transforms`.
    links: Vec<Link>,
}

impl Encoder {
    /// An encoder without columns or inputs.
    pub(crate) fn new(
        schema: Arc<Schema>,
        targets: Option<Scaler>,
        transforms: Arc<[TargetTransform]>,
    ) -> Self {
        let links = transforms.iter().map(|transform| transform.link).collect();
        let (columns, inputs, roles) = Default::default();
        Self { schema, columns, inputs, roles, targets, transforms, links }
    }

    /// The columns that are used.
    pub fn columns(&self) -> &[ScaledColumn] {
        &self.columns
    }

    /// The network's inputs.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The role of each input. Roles are not saved, so a [`Model`](crate::Model)'s encoder has none.
    pub fn roles(&self) -> &[InputRole] {
        &self.roles
    }

    /// For regression: the scale and mean of each target, as [`TargetTransform`] applies them.
    pub fn targets(&self) -> Option<&Scaler> {
        self.targets.as_ref()
    }

    /// The link and bounds of each regression target.
    pub fn target_transforms(&self) -> &[TargetTransform] {
        &self.transforms
    }

    /// The link of each regression target.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The index in the schema of the feature that an `input` comes from.
    pub fn feature(&self, input: &Input) -> usize {
        self.columns[input.column].feature
    }

    /// An encoder with only the `inputs` at these indices, and the columns that they need.
    ///
    /// # Panics
    /// If an index is not an input's.
    #[must_use]
    pub fn select(&self, inputs: &[usize]) -> Self {
        let mut used: Vec<usize> = inputs.iter().map(|&input| self.inputs[input].column).collect();
        used.sort_unstable();
        used.dedup();
        let renumber_input = |&index: &usize| {
            let input = self.inputs[index];
            Input { column: used.partition_point(|&column| column < input.column), ..input }
        };
        Self {
            columns: used.iter().map(|&column| self.columns[column]).collect(),
            inputs: inputs.iter().map(renumber_input).collect(),
            roles: inputs.iter().filter_map(|&index| self.roles.get(index).copied()).collect(),
            ..Self::new(self.schema.clone(), self.targets.clone(), self.transforms.clone())
        }
    }

    /// The output layer for the task.
    pub(crate) fn choose_output(&self) -> Output {
        if self.targets.is_some() { Output::Linear } else { Output::Softmax }
    }
}
