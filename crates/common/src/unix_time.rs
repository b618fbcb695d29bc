//! The numbers that may be timestamps.

use std::ops::Range;

/// Numbers in this range may be Unix times: the years 1990 to 2099, in seconds since 1970.
pub const UNIX_TIME_SECONDS: Range<f64> = 6.3e8..4.1e9;
