#![doc = include_str!("../README.md")]

mod baseline;
mod bootstrap;
mod classes;
mod drift;
mod evaluation;
mod intervals;
mod measure;
mod notation;
mod outliers;
mod probabilities;
mod ranking;
mod resampling;
mod ridge;
mod scorer;

pub use baseline::{NaiveScore, predict_constant};
pub use bootstrap::{estimate_optimism, resample_losses};
pub use classes::{ClassScore, OverlookedClass, resolve_costs};
pub use drift::{Drift, detect_drift};
pub use evaluation::{Evaluation, EvaluationOptions, OutputScore, evaluate};
pub use intervals::{FoldTraining, IntervalScore, calibrate_intervals};
pub use measure::{Measure, Score, format_percent};
pub use notation::Notation;
pub use outliers::{Outlier, find_outliers};
pub use probabilities::{CalibrationBin, Roc};
pub use resampling::{
    Advice, FoldPlan, Folding, Resampling, ResamplingNote, SeriesPlan, find_serial_structure,
};
pub use ridge::{compute_whitening, invert_ridge_gram};
pub use scorer::{Loss, Losses, Scorer};
pub use {neurosize_dataset as dataset, neurosize_mlp as mlp, neurosize_mlp::stream};

type Result<T> = std::result::Result<T, Error>;

/// Why rows could not be split or scored.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The data or an argument is invalid.
    #[error(transparent)]
    Data(#[from] dataset::Error),
    /// The model could not predict the rows.
    #[error(transparent)]
    Model(#[from] mlp::Error),
    /// The rows have no usable order in time.
    #[error(transparent)]
    Stream(#[from] stream::Error),
}

impl From<neurosize_common::BadArgument> for Error {
    fn from(error: neurosize_common::BadArgument) -> Self {
        Self::Data(error.into())
    }
}
