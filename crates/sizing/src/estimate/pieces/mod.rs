//! The estimate that looks at the target: how many linear pieces does it need?
//!
//! A neuron is a plane, across which a network's function bends. So a network needs a neuron for
//! each direction that a linear model uses, and more for the planes between the pieces.

mod linear;
mod matrix;
mod problem;
mod tree;

use self::{linear::LinearFit, problem::Problem};
use crate::dataset::Dataset;
use crate::{Options, Result};

/// A neuron's plane runs through the whole table, where a cut divides only one cluster, so the
/// neurons grow more slowly than the cuts: as this power, which fitted the design tables best.
const CUT_EXPONENT: f64 = 0.8;

/// The hidden size that one layer needs for `data`.
pub(crate) fn estimate(data: &Dataset, options: &Options) -> Result<usize> {
    let Some(problem) = Problem::from_sample(data, options)? else { return Ok(1) };
    let linear = LinearFit::fit(&problem)?;
    let cuts = tree::count_cuts(&problem, &linear)?;
    Ok(linear.rank + (cuts as f64).powf(CUT_EXPONENT).round() as usize)
}
