//! The optimizers. `descent` and `backprop` run the epochs; the others take the steps.

mod adam;
pub(crate) mod backprop;
pub(crate) mod descent;
mod evidence;
mod lbfgs;
mod levenberg_marquardt;
pub(crate) mod monitor;
mod objective;
mod penalty;
mod preconditioner;
