//! One module for each subcommand: its flags, and what it prints.

pub(crate) mod cluster;
pub(crate) mod evaluate;
pub(crate) mod export;
pub(crate) mod predict;
pub(crate) mod size;
pub(crate) mod train;

/// The help's heading over the flags that choose the output.
const OUTPUT: &str = "Output";
