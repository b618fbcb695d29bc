//! The model file: versioned JSON. An older version is migrated, one step at a time, as it is read.

mod overflow;
mod v1;
mod v2;
mod v3;

use std::path::Path;

use neurosize_common::{FileError, FileKind, OutputFile};
use serde::Deserialize;

use crate::{Error, Model, Result};

/// The version of the model format that this release writes. It reads this one and all before it.
pub const FORMAT_VERSION: u64 = 3;

const FORMAT: &str = "neurosize-model";

#[derive(Deserialize)]
struct VersionHeader {
    format: String,
    version: u64,
}

fn build_damaged_error(reason: impl ToString) -> Error {
    Error::Damaged { reason: reason.to_string() }
}

/// Fails with [`Error::Damaged`] and the `reason` unless `is_valid`.
fn ensure(is_valid: bool, reason: impl ToString) -> Result<()> {
    if is_valid { Ok(()) } else { Err(build_damaged_error(reason)) }
}

impl Model {
    /// The model as JSON that reloads to identical predictions.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&v3::ModelV3::from(self)).expect("a model has only string keys")
            + "\n"
    }

    /// Reads and checks a model's JSON.
    ///
    /// # Errors
    /// [`Error::Damaged`] if it is not a valid model, or [`Error::Newer`].
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self> {
        let json = json.as_ref();
        let header: VersionHeader = serde_json::from_slice(json).map_err(build_damaged_error)?;
        let saved = match header.version {
            _ if header.format != FORMAT => {
                return Err(build_damaged_error(format_args!(
                    "format must be {FORMAT:?}, but is {:?}",
                    header.format
                )));
            }
            0 => return Err(build_damaged_error("version must be at least 1, but is 0")),
            1 => serde_json::from_slice::<v1::ModelV1>(json)
                .map_err(build_damaged_error)?
                .migrate()?
                .migrate(),
            2 => {
                serde_json::from_slice::<v2::ModelV2>(json).map_err(build_damaged_error)?.migrate()
            }
            3 => serde_json::from_slice(json).map_err(build_damaged_error)?,
            version => return Err(Error::Newer { version }),
        };
        let model = saved.into_model()?;
        overflow::check_overflow(&model)?;
        Ok(model)
    }

    /// Writes the model. An existing file is replaced atomically.
    ///
    /// # Errors
    /// [`Error::File`] if the path cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(OutputFile::create(path, FileKind::Model)?.commit(self.to_json().as_bytes())?)
    }

    /// Reads a model that [`Model::save`] wrote.
    ///
    /// # Errors
    /// [`Error::File`] if the path cannot be read, and as [`Model::from_json`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let build_error = |reason| FileError { action: "read", path: path.as_ref().into(), reason };
        Self::from_json(std::fs::read(&path).map_err(build_error)?)
    }
}
