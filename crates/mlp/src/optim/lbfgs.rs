//! Limited-memory BFGS (Nocedal 1980) with a preconditioner and a backtracking line search.

use std::collections::VecDeque;

use fearless_simd::{Simd, dispatch};

use super::objective::Objective;
use super::preconditioner::Preconditioner;
use crate::kernels::math::{Lanes, add_scaled, dot};
use crate::kernels::moments::Moments;

/// The number of past steps that model the curvature.
const HISTORY_LENGTH: usize = 10;
/// The number of steps between rebuilds of the preconditioner. A rebuild costs one or two steps.
const PRECONDITIONER_INTERVAL: usize = 12;
/// Armijo's condition: a step must achieve this fraction of the decrease that the slope predicts.
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// The maximum number of step lengths that the line search tries.
const MAX_ATTEMPT_COUNT: usize = 12;

/// A past step and how the gradient changed over it.
struct CurvaturePair {
    step: Vec<Lanes>,
    change: Vec<Lanes>,
    curvature: f32,
}

pub(super) struct Lbfgs<'a> {
    objective: Objective<'a>,
    /// The moments of the network's inputs.
    inputs: &'a Moments,
    preconditioner: Preconditioner,
    /// The number of steps since it was built.
    preconditioner_age: usize,
    value: f64,
    gradient: Vec<Lanes>,
    pairs: VecDeque<CurvaturePair>,
    /// Buffers for the next pair, which the line search also uses.
    spare_pair: Option<CurvaturePair>,
    direction: Vec<Lanes>,
    /// A buffer for the last change of the gradient, preconditioned.
    scaled: Vec<Lanes>,
    /// Whether the line search failed without any history, so that no further step can succeed.
    has_stalled: bool,
}

impl<'a> Lbfgs<'a> {
    pub(super) fn new(
        mut objective: Objective<'a>,
        inputs: &'a Moments,
        weights: &[Lanes],
    ) -> Self {
        let mut gradient = weights.to_vec();
        let value = objective.evaluate(weights, &mut gradient);
        Self {
            preconditioner: Preconditioner::new(&objective, inputs, weights),
            objective,
            inputs,
            preconditioner_age: 0,
            scaled: gradient.clone(),
            value,
            direction: gradient.clone(),
            gradient,
            pairs: VecDeque::new(),
            spare_pair: None,
            has_stalled: false,
        }
    }

    /// The two-loop recursion. Returns the slope along the direction, which is one of ascent.
    #[inline(always)]
    fn find_direction<S: Simd>(&mut self, simd: S) -> f32 {
        let direction = &mut self.direction;
        direction.copy_from_slice(&self.gradient);
        let mut alphas = [0.0; HISTORY_LENGTH];
        for (pair, alpha) in self.pairs.iter().zip(&mut alphas).rev() {
            *alpha = dot(simd, &pair.step, direction) / pair.curvature;
            add_scaled(simd, direction, -*alpha, &pair.change);
        }
        self.preconditioner.apply(direction);
        let scale = match self.pairs.back() {
            Some(last) => {
                self.scaled.copy_from_slice(&last.change);
                self.preconditioner.apply(&mut self.scaled);
                last.curvature / dot(simd, &last.change, &self.scaled)
            }
            None => dot(simd, direction, direction).sqrt().max(1.0).recip(),
        };
        for lanes in direction.iter_mut() {
            lanes.store(lanes.load(simd) * scale);
        }
        for (pair, alpha) in self.pairs.iter().zip(alphas) {
            let beta = dot(simd, &pair.change, direction) / pair.curvature;
            add_scaled(simd, direction, alpha - beta, &pair.step);
        }
        dot(simd, &self.gradient, direction)
    }

    /// Takes one step, and returns whether the line search found one.
    #[inline(always)]
    fn take_step<S: Simd>(&mut self, simd: S, weights: &mut [Lanes]) -> bool {
        let slope = f64::from(self.find_direction(simd));
        let allocate_pair =
            || CurvaturePair { step: weights.to_vec(), change: weights.to_vec(), curvature: 0.0 };
        let mut pair = self.spare_pair.take().unwrap_or_else(allocate_pair);
        let mut length = 1.0;
        for _ in (0..MAX_ATTEMPT_COUNT).filter(|_| slope > 0.0) {
            pair.step.copy_from_slice(weights);
            add_scaled(simd, &mut pair.step, -length as f32, &self.direction);
            let value = self.objective.evaluate(&pair.step, &mut pair.change);
            if value < self.value - SUFFICIENT_DECREASE * length * slope {
                self.value = value;
                // The pair holds the new point; turn it into the differences from the old one.
                for (new, old) in
                    [(&mut pair.step, &mut *weights), (&mut pair.change, &mut self.gradient[..])]
                {
                    for (new, old) in new.iter_mut().zip(old) {
                        let latest = new.load(simd);
                        new.store(latest - old.load(simd));
                        old.store(latest);
                    }
                }
                pair.curvature = dot(simd, &pair.step, &pair.change);
                if pair.curvature > 1e-20 {
                    self.spare_pair = if self.pairs.len() == HISTORY_LENGTH {
                        self.pairs.pop_front()
                    } else {
                        None
                    };
                    self.pairs.push_back(pair);
                } else {
                    // The old pairs would keep the steps short where the curvature is negative.
                    self.pairs.clear();
                }
                return true;
            }
            // The minimiser of the interpolating quadratic, clamped to 0.1 to 0.5 of the length.
            let minimiser = slope * length / (2.0 * (value - self.value + slope * length));
            length *= if minimiser > 0.1 { minimiser.min(0.5) } else { 0.1 };
        }
        false
    }

    pub(super) fn run_epoch(&mut self, weights: &mut [Lanes]) -> f64 {
        if self.has_stalled {
            return self.value;
        }
        if self.preconditioner_age == PRECONDITIONER_INTERVAL {
            self.preconditioner = Preconditioner::new(&self.objective, self.inputs, weights);
            self.preconditioner_age = 0;
        }
        self.preconditioner_age += 1;
        if !dispatch!(self.objective.level, simd => self.take_step(simd, weights)) {
            self.has_stalled = self.pairs.is_empty();
            self.pairs.clear();
        }
        self.value
    }
}
