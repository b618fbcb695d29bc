#![doc = include_str!("../README.md")]

mod cost;
mod encoder;
mod format;
mod gradient;
mod interval;
mod job;
mod kernels;
mod merge;
mod metadata;
mod model;
mod network;
mod optim;
mod options;
mod range;
mod recipe;
mod resize;
mod samples;
mod shape;
mod train;

pub use cost::{check_cost, decide_class};
pub use encoder::{
    Basis, Encoder, Input, InputRole, Link, Logarithm, ScaledColumn, TargetTransform,
};
pub use format::FORMAT_VERSION;
pub use interval::{IntervalModel, Intervals, ScaleTerm};
pub use job::{Job, Stop, Trained, TrainingOutcome};
pub use merge::merge_networks;
pub use model::{Model, Prediction};
pub use network::{Dense, Hyperplane, Network};
pub use neurosize_common::{BadArgument, FileError, Progress};
pub use neurosize_dataset as dataset;
pub use neurosize_stream as stream;
pub use options::TrainOptions;
pub use range::{InputRange, sample_row_indices};
pub use recipe::{Optimizer, Penalty, Recipe, Schedule, Stopping, Trainer};
pub use samples::Samples;
pub use shape::{Activation, Layers, Output};
pub use train::train_many;

type Result<T> = std::result::Result<T, Error>;

/// Why training, predicting, saving or loading failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error(transparent)]
    Data(#[from] dataset::Error),
    #[error("training diverged in epoch {epoch}; try a lower learning rate")]
    Diverged { epoch: usize },
    #[error("invalid neurosize model file: {reason}")]
    Damaged { reason: String },
    #[error(
        "the model has format version {version}, but this release reads up to {FORMAT_VERSION}; upgrade neurosize"
    )]
    Newer { version: u64 },
    #[error(
        "the model has no prediction intervals, because it has an older format or was not cross-validated; size it again"
    )]
    NoIntervals,
    #[error("the model has no training ranges, because it has an older format; size it again")]
    NoRanges,
    #[error(transparent)]
    File(#[from] FileError),
    #[error("cancelled")]
    Cancelled,
}

impl From<BadArgument> for Error {
    fn from(error: BadArgument) -> Self {
        Self::Data(error.into())
    }
}
