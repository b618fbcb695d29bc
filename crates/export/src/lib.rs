#![doc = include_str!("../README.md")]
#![cfg_attr(
    not(all(feature = "c", feature = "onnx")),
    allow(dead_code, reason = "sizes need only part of what the generators need")
)]

#[cfg(feature = "c")]
mod c;
mod distance;
mod exporter;
mod fixed;
mod footprint;
mod formula;
mod layers;
mod layout;
mod mcu;
#[cfg(feature = "onnx")]
mod onnx;
mod plan;
mod probe;
mod rounding;
mod stream;

#[cfg(feature = "c")]
pub use c::CHeader;
pub use distance::{Bound, Distance};
pub use exporter::{Exporter, FLOAT_BOUND};
pub use fixed::{FixedPoint, Unit};
pub use footprint::{FlashCounter, Footprint, FootprintProfile};
pub use formula::{Formula, TargetFormula, build_formula, build_target_formula};
pub use layout::{Interface, build_rows};
pub use mcu::{Arithmetic, Mcu};
pub use neurosize_mlp as mlp;
