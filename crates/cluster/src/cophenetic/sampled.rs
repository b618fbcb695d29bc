//! The cophenetic correlation from a sample of the pairs, in about n log n time.
//!
//! The rows are shuffled into a ring, and each is paired with the next [`OFFSET_COUNT`]. Every row
//! is in equally many pairs, so an outlier is neither missed nor overweighted. The pairs at each
//! offset along the ring are one subsample, and the jackknife over those gives the standard error.

use ndarray_rand::rand::SeedableRng;
use ndarray_rand::rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::MIN_RELATIVE_DEVIATION;
use crate::Dendrogram;
use crate::control::{ProgressMeter, run_jobs};
use crate::error::Result;
use crate::kernel::BLOCK_SIZE;
use crate::points::{BATCH_SIZE, PointSet};

/// The number of pairs per row. It gives a standard error of about 0.0003 on a million rows.
const OFFSET_COUNT: usize = 16;

/// Rows per job. A fixed size gives the same sums on any number of threads.
const JOB_ROW_COUNT: usize = 512 * BATCH_SIZE;

/// The approximate number of arithmetic operations for one pair.
const OPERATIONS_PER_PAIR: usize = 100;

/// The correlation of `tree` with the distances of more than 2 × [`OFFSET_COUNT`] rows, and its
/// standard error. It is `None` where either is constant in the sample.
pub(crate) fn estimate_correlation(
    points: &PointSet,
    tree: &Dendrogram,
    meter: &ProgressMeter,
) -> Result<Option<(f64, f64)>> {
    let mut ring: Vec<usize> = (0..points.row_count).collect();
    ring.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
    ring.extend_from_within(..OFFSET_COUNT);
    let (packed, ancestors) = (points.pack(&ring), AncestorIndex::new(tree));

    let mut job_moments =
        vec![[PairMoments::default(); OFFSET_COUNT]; points.row_count.div_ceil(JOB_ROW_COUNT)];
    let jobs = job_moments.iter_mut().zip((0..).step_by(JOB_ROW_COUNT));
    run_jobs(
        OPERATIONS_PER_PAIR * OFFSET_COUNT * points.row_count,
        jobs,
        Vec::new,
        |scratch, (offset_moments, start)| {
            for first in (start..points.row_count.min(start + JOB_ROW_COUNT)).step_by(BATCH_SIZE) {
                let batch = &ring[first..points.row_count.min(first + BATCH_SIZE)];
                let blocks =
                    first / BLOCK_SIZE..(first + batch.len() + OFFSET_COUNT).div_ceil(BLOCK_SIZE);
                let runs =
                    points.measure(meter.control.vectors, false, batch, (&packed, blocks), scratch);
                for (position, run) in (first..first + batch.len()).zip(runs) {
                    let distances = &run[position + 1 - first / BLOCK_SIZE * BLOCK_SIZE..];
                    let pairs = ring[position + 1..].iter().zip(distances);
                    for (moments, (&other, &distance)) in offset_moments.iter_mut().zip(pairs) {
                        let height = tree.merges()
                            [ancestors.find_joining_merge(ring[position], other)]
                        .height;
                        *moments = moments.combine(PairMoments::from_pair(distance, height));
                    }
                }
            }
            meter.advance(JOB_ROW_COUNT * points.row_count / 2)
        },
    )?;

    let correlate_without = |excluded: Option<usize>| {
        let kept = (0..OFFSET_COUNT).filter(|&offset| Some(offset) != excluded);
        let sums = kept.flat_map(|offset| {
            job_moments.iter().map(move |offset_moments| offset_moments[offset])
        });
        sums.fold(PairMoments::default(), PairMoments::combine).compute_correlation()
    };
    let jackknife: Option<Vec<f64>> =
        (0..OFFSET_COUNT).map(|offset| correlate_without(Some(offset))).collect();
    Ok(correlate_without(None).zip(jackknife).map(|(correlation, jackknife)| {
        let variance = ndarray::aview1(&jackknife).var(0.0);
        (correlation, (variance * (OFFSET_COUNT - 1) as f64).sqrt())
    }))
}

/// The means and centred sums of some pairs' distances and heights.
#[derive(Clone, Copy, Default)]
struct PairMoments {
    count: f64,
    means: [f64; 2],
    squares: [f64; 2],
    products: f64,
}

impl PairMoments {
    fn from_pair(distance: f64, height: f64) -> Self {
        Self { count: 1.0, means: [distance, height], ..Self::default() }
    }

    /// The moments of both sets of pairs together. `other` is not empty.
    fn combine(self, other: Self) -> Self {
        let count = self.count + other.count;
        let (fraction, differences) =
            (other.count / count, [0, 1].map(|i| other.means[i] - self.means[i]));
        let weight = self.count * fraction;
        Self {
            count,
            means: [0, 1].map(|i| self.means[i] + fraction * differences[i]),
            squares: [0, 1].map(|i| {
                self.squares[i] + other.squares[i] + weight * differences[i] * differences[i]
            }),
            products: self.products + other.products + weight * differences[0] * differences[1],
        }
    }

    fn compute_correlation(self) -> Option<f64> {
        let deviations = self.squares.map(|squares| (squares / self.count).sqrt());
        let is_non_constant =
            (0..2).all(|i| deviations[i] > MIN_RELATIVE_DEVIATION * self.means[i]);
        is_non_constant
            .then(|| (self.products / self.count / deviations[0] / deviations[1]).clamp(-1.0, 1.0))
    }
}

/// For each row, the row that replaced it as its cluster's representative, and the merge at which
/// it did. The larger cluster's representative is always kept, so no chain is longer than log₂ n.
struct AncestorIndex(Vec<(u32, u32)>);

impl AncestorIndex {
    fn new(tree: &Dendrogram) -> Self {
        let mut successors = vec![(0, u32::MAX); tree.leaf_count()];
        let mut clusters: Vec<(usize, u32)> =
            (0..tree.leaf_count() as u32).map(|row| (1, row)).collect();
        for (merge, step) in tree.merges().iter().zip(0..) {
            let (left, right) = (clusters[merge.left], clusters[merge.right]);
            let ((_, smaller), (_, larger)) = (left.min(right), left.max(right));
            successors[smaller as usize] = (larger, step);
            clusters.push((merge.size, larger));
        }
        Self(successors)
    }

    /// The merge that first puts two different rows in one cluster.
    fn find_joining_merge(&self, mut a: usize, mut b: usize) -> usize {
        loop {
            let (from_a, from_b) = (self.0[a], self.0[b]);
            let a_is_earlier = from_a.1 < from_b.1;
            a = if a_is_earlier { from_a.0 as usize } else { a };
            b = if a_is_earlier { b } else { from_b.0 as usize };
            if a == b {
                return from_a.1.min(from_b.1) as usize;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use ndarray_rand::{RandomExt, rand_distr::StandardNormal};

    use super::*;
    use crate::{Control, Distances, Form, Linkage, Metric};

    #[test]
    fn the_standard_error_is_the_size_of_the_actual_error() {
        let (mut rng, control) = (ChaCha8Rng::seed_from_u64(0), Control::default());
        let linkages = [Linkage::Ward, Linkage::Centroid, Linkage::Single];
        let squared_scores = (0..60).map(|case| {
            let shape = (1000 + 7 * case, 1 + case % 4);
            let mut rows = Array2::<f64>::random_using(shape, StandardNormal, &mut rng);
            rows[[0, 0]] += if case % 2 == 0 { 50.0 } else { 0.0 };
            let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
            let tree = distances.tree(linkages[case % 3], Form::Geometric, &control).unwrap();
            let exact = distances.cophenetic_correlation(&tree, &control).unwrap().unwrap();
            let (points, meter) =
                (distances.as_euclidean().unwrap(), ProgressMeter::new(&control, 1, 1));
            let (sampled, error) = estimate_correlation(points, &tree, &meter).unwrap().unwrap();
            ((sampled - exact) / error).powi(2)
        });
        // Student's t with 15 degrees of freedom has a mean square of 1.15.
        let mean_square = squared_scores.sum::<f64>() / 60.0;
        assert!((0.6..2.0).contains(&mean_square), "{mean_square}");
    }
}
