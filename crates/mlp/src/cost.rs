//! The decision rule: from class probabilities to the class with the lowest expected cost.

use ndarray::ArrayView1;
use neurosize_common::{BadArgument, require};

/// A cost lies between the reciprocal of this and this, so that its product with a probability is a
/// normal `f32`.
const MAX_COST: f64 = 1e6;

/// The class with the highest product of probability and cost; ties go to the first. A class's
/// cost is that of misclassifying one of its rows, so this class has the lowest expected cost. Without
/// `costs` it is the most probable class.
pub fn decide_class(probabilities: ArrayView1<f64>, costs: Option<&[f64]>) -> usize {
    let mut best = (0, f64::NEG_INFINITY);
    for (class, probability) in probabilities.iter().enumerate() {
        let product = probability * costs.map_or(1.0, |costs| costs[class]);
        if product > best.1 {
            best = (class, product);
        }
    }
    best.0
}

/// Checks the cost of misclassifying a row of one class.
///
/// # Errors
/// Unless `cost` is from 0.000001 to 1,000,000.
pub fn check_cost(cost: f64) -> Result<(), BadArgument> {
    let (minimum, maximum) = (MAX_COST.recip(), MAX_COST);
    let allowed = format_args!("from {minimum} to {maximum}");
    require((minimum..=maximum).contains(&cost), "costs", allowed, cost)
}
