#![doc = include_str!("../README.md")]

mod column_name;
#[cfg(feature = "table")]
mod convert;
mod dataset;
mod error;
#[cfg(feature = "table")]
mod infer;
mod note;
mod one_hot;
#[cfg(feature = "table")]
mod parse;
mod pooling;
#[cfg(feature = "text")]
mod read;
mod reading;
mod row_order;
mod scaler;
mod schema;
mod split;
#[cfg(feature = "table")]
mod table;
mod targets;

pub use column_name::ColumnName;
pub use dataset::Dataset;
pub use error::{Error, TargetProblem, Unusable};
#[cfg(feature = "table")]
pub use infer::{Encoded, FeatureMatrix, Roles, encode_features};
pub use note::{ExclusionReason, Note};
pub use pooling::{encode_pooled_inputs, find_common_categories};
#[cfg(feature = "text")]
pub use read::{ReadOptions, read, read_file};
pub use reading::{ClassType, DateOrder, Decimal, Notation, Reading};
pub use row_order::find_counter_step;
pub use scaler::Scaler;
pub use schema::{Feature, Kind, Schema, Target};
pub use split::Split;
#[cfg(feature = "table")]
pub use table::{Column, Table};
pub use targets::{Targets, Task};

/// The maximum number of columns in a table.
const MAX_COLUMN_COUNT: usize = 20_000;
/// The maximum number of classes or regression targets, and of one-hot inputs for one column.
const MAX_CATEGORY_COUNT: usize = 1_000;
/// The maximum of rows × columns, which is 8 GB of `f64`.
#[cfg(feature = "table")]
const MAX_CELL_COUNT: usize = 1_000_000_000;
/// The minimum number of cells that justifies a parallel task.
#[cfg(feature = "table")]
const MIN_CELLS_PER_TASK: usize = 100_000;
/// Above this, an `f64` does not hold every integer.
#[cfg(feature = "table")]
const MAX_EXACT_INTEGER: u64 = 1 << f64::MANTISSA_DIGITS;
/// The maximum magnitude of a number. Networks and ONNX files compute in `f32`.
pub const MAX_VALUE: f64 = 1e38;
