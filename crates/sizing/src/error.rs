//! The errors of sizing, which carry the names of options as data.

use std::fmt;

use neurosize_common::BadArgument;

use crate::spelling::RustSpelling;
use crate::{Method, Setting, Spelling, cluster, dataset, mlp, stats, stream, validation};

/// Why a table could not be sized. It displays with the field names of
/// [`Options`](crate::Options); [`Error::describe`] uses those of another interface.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The data or an option is invalid.
    Data(dataset::Error),
    /// Clustering failed.
    Cluster(stats::Error),
    /// Training failed.
    Training(mlp::Error),
    /// The rows have no usable order in time.
    Stream(stream::Error),
    /// The setting requires classification, and the task is regression.
    NeedsClasses(Setting),
    /// The method would ignore a setting.
    DoesNotApply {
        /// The ignored setting.
        setting: Setting,
        /// The method.
        method: Method,
    },
    /// Two settings are incompatible.
    Conflict {
        /// The settings.
        settings: [Setting; 2],
        /// Why they are incompatible.
        reason: &'static str,
    },
    /// No network fits the byte budget.
    TooFewBytes {
        /// The budget.
        max_bytes: usize,
        /// The bytes of the smallest network.
        min_bytes: usize,
    },
    /// The progress callback returned `false`.
    Cancelled,
}

impl Error {
    /// The message, with each option named by `spelling`.
    pub fn describe(&self, spelling: &dyn Spelling) -> String {
        let format = |setting: &Setting| spelling.format_setting(setting);
        match self {
            Self::Data(dataset::Error::BadArgument(error))
            | Self::Cluster(stats::Error::Cluster(cluster::Error::BadArgument(error))) => {
                let name = spelling.format_name(error.argument);
                error.to_string().replacen(error.argument, &name, 1)
            }
            Self::Data(error) => error.to_string(),
            Self::Cluster(error) => error.to_string(),
            Self::Training(error) => error.to_string(),
            Self::Stream(error) => error.to_string(),
            Self::NeedsClasses(setting) => {
                let advice = match setting.name {
                    "method" => "; use verified, bastian, pieces or fuzzy",
                    _ => "",
                };
                format!("{} needs classes, but the task is regression{advice}", format(setting))
            }
            Self::DoesNotApply { setting, method } => {
                let method = format(&Setting::new("method", method));
                format!("{} has no effect with {method}", format(setting))
            }
            Self::Conflict { settings: [first, second], reason } => {
                format!("{} conflicts with {}: {reason}", format(first), format(second))
            }
            Self::TooFewBytes { max_bytes, min_bytes } => {
                let budget = format(&Setting::new("max_bytes", max_bytes));
                format!("no network fits in {budget}; the smallest takes {min_bytes} bytes")
            }
            Self::Cancelled => "cancelled".into(),
        }
    }

    /// Whether the options are invalid, as opposed to the data.
    pub fn is_invalid_option(&self) -> bool {
        matches!(
            self,
            Self::Data(dataset::Error::BadArgument(_))
                | Self::Cluster(stats::Error::Cluster(cluster::Error::BadArgument(_)))
                | Self::NeedsClasses(_)
                | Self::DoesNotApply { .. }
                | Self::Conflict { .. }
        )
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.describe(&RustSpelling))
    }
}

impl std::error::Error for Error {}

impl From<dataset::Error> for Error {
    fn from(error: dataset::Error) -> Self {
        Self::Data(error)
    }
}

impl From<BadArgument> for Error {
    fn from(error: BadArgument) -> Self {
        Self::Data(error.into())
    }
}

impl From<stats::Error> for Error {
    fn from(error: stats::Error) -> Self {
        match error {
            stats::Error::Cluster(cluster::Error::Cancelled) => Self::Cancelled,
            error => Self::Cluster(error),
        }
    }
}

impl From<cluster::Error> for Error {
    fn from(error: cluster::Error) -> Self {
        stats::Error::from(error).into()
    }
}

impl From<mlp::Error> for Error {
    fn from(error: mlp::Error) -> Self {
        match error {
            mlp::Error::Cancelled => Self::Cancelled,
            mlp::Error::Data(error) => Self::Data(error),
            error => Self::Training(error),
        }
    }
}

impl From<validation::Error> for Error {
    fn from(error: validation::Error) -> Self {
        match error {
            validation::Error::Data(error) => error.into(),
            validation::Error::Model(error) => error.into(),
            validation::Error::Stream(error) => error.into(),
        }
    }
}

impl From<stream::Error> for Error {
    fn from(error: stream::Error) -> Self {
        if let stream::Error::Data(error) = error { error.into() } else { Self::Stream(error) }
    }
}
