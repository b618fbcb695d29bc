#![doc = include_str!("../README.md")]

mod channels;
mod definition;
mod forecast;
#[cfg(feature = "table")]
mod new_rows;
mod season;
mod series;
mod statistic;
mod timeline;
mod window;

pub use channels::Offsets;
pub use definition::{Base, Mode, Stream};
pub use neurosize_dataset as dataset;
#[cfg(feature = "table")]
pub use new_rows::NewRows;
pub use series::{FeatureTable, NaiveForecast, Series, SeriesColumns};
pub use statistic::Statistic;
pub use timeline::Sampling;

/// The longest window.
pub const MAX_WINDOW_LENGTH: usize = 65_536;
/// The longest horizon, season or lag.
pub const MAX_LAG: usize = 100_000;

type Result<T> = std::result::Result<T, Error>;

/// Why features of earlier rows could not be computed. A `location` is "line 7" or "row 6".
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error(transparent)]
    Data(#[from] dataset::Error),
    #[error(
        "{location}, column {column:?}: the time goes back, and sorting is ambiguous because times repeat"
    )]
    Unsorted { location: String, column: String },
    #[error(
        "{location}, column {column:?}: the time repeats, and no column tells the series apart"
    )]
    RepeatedTime { location: String, column: String },
    #[error(
        "{location}, column {column:?}: the sampling is irregular; this step is {ratio:.2} times the median, and {percent}% of the steps are off by over half"
    )]
    Irregular { location: String, column: String, ratio: f64, percent: usize },
    #[error("column {column:?}: the sampling interval is {ratio:.3} times that in training")]
    SamplingMismatch { column: String, ratio: f64 },
    #[error(
        "{required} labelled rows must each have {history} consecutive rows without a break, but {found} do"
    )]
    TooShort { history: usize, required: usize, found: usize },
}

impl From<neurosize_common::BadArgument> for Error {
    fn from(error: neurosize_common::BadArgument) -> Self {
        Self::Data(error.into())
    }
}
