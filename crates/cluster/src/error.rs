//! The error type, and validation of input rows.

use ndarray::ArrayView2;
use neurosize_common::BadArgument;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Sums of squares of larger values could overflow.
pub(crate) const MAX_VALUE: f64 = 1e140;

/// Why clustering failed. Rows and columns count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("the input needs at least 1 row and 1 column, got {rows} rows and {columns} columns")]
    Empty { rows: usize, columns: usize },
    #[error("row {row}, column {column} is {value:e}; values must be finite and within ±1e140")]
    BadValue { row: usize, column: usize, value: f64 },
    #[error("the distance between rows {first} and {second} is {value:e}; it must be 0 to 1e140")]
    BadDistance { first: usize, second: usize, value: f64 },
    #[error("the length of a condensed matrix must be n(n-1)/2 for some n, got {length}")]
    BadLength { length: usize },
    #[error("row {row} is all zeros, so its cosine distance is undefined")]
    ZeroRow { row: usize },
    #[error("row {row} is constant, so its Pearson distance is undefined")]
    ConstantRow { row: usize },
    #[error(transparent)]
    BadArgument(#[from] BadArgument),
    #[error("row {row} of the linkage matrix {problem}")]
    BadMerge { row: usize, problem: String },
    #[error("the tree has {leaves} leaves, but the data has {rows} rows")]
    TreeMismatch { leaves: usize, rows: usize },
    #[error(
        "this needs distance matrices of {:.1} GB for {rows} rows, above the memory limit of \
         {:.1} GB. Raise the limit, use fewer rows, or choose a tree that needs no matrix: \
         from rows, single, complete, average or weighted linkage in any metric, or any linkage \
         on Euclidean distances, or on unsquared cosine or Pearson ones",
        *.bytes as f64 / 1e9, *.limit as f64 / 1e9
    )]
    MemoryLimit { rows: usize, bytes: u64, limit: u64 },
    #[error("failed to allocate {bytes} bytes of memory")]
    OutOfMemory { bytes: usize },
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn bad_argument(
        argument: &'static str,
        allowed: impl ToString,
        received: impl ToString,
    ) -> Self {
        BadArgument::new(argument, allowed, received).into()
    }
}

/// Validates input rows: at least one row and one column, and finite values within ±1e140.
///
/// # Errors
///
/// [`Error::Empty`], or [`Error::BadValue`] with the first value that is out of range.
pub fn check_rows(rows: ArrayView2<f64>) -> Result<()> {
    if rows.is_empty() {
        return Err(Error::Empty { rows: rows.nrows(), columns: rows.ncols() });
    }
    let is_valid = |value: &f64| value.abs() <= MAX_VALUE;
    if rows.fold(true, |are_valid, value| are_valid & is_valid(value)) {
        return Ok(());
    }
    let first_invalid = rows.indexed_iter().find(|(_, value)| !is_valid(value));
    first_invalid
        .map_or(Ok(()), |((row, column), &value)| Err(Error::BadValue { row, column, value }))
}
