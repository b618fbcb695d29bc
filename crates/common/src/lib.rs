#![doc = include_str!("../README.md")]

mod argument;
mod format;
#[cfg(feature = "file")]
mod output_file;
mod sort_key;
mod unix_time;

pub use argument::{BadArgument, require};
pub use format::{format_count, truncate_middle};
#[cfg(feature = "file")]
pub use output_file::{FileError, FileKind, OutputFile};
pub use sort_key::SortKey;
pub use unix_time::UNIX_TIME_SECONDS;

/// A callback that gets the completed fraction, from any thread. Returning `false` cancels the
/// work.
pub type Progress<'a> = &'a (dyn Fn(f64) -> bool + Sync);
