//! Runs the chosen algorithms of one request in parallel, with the work that they share.

use super::choice::Algorithm;
use super::matrix::{RecomputedRows, SingletonDistances, SquareMatrix};
use super::{greedy, indexed, matrix, screened, small, spanning, sparse};
use crate::condensed::CondensedMatrix;
use crate::control::{MIN_OPERATIONS_PER_THREAD, ProgressMeter, run_workers};
use crate::dendrogram::Join;
use crate::distances::DistanceSource;
use crate::error::{Error, Result};
use crate::{Control, Dendrogram, Distances, Form, Linkage, cophenetic};

/// Above this row count, an exact correlation takes many times as long as an n log n tree.
const MAX_EXACT_ROW_COUNT: usize = 100_000;

/// Builds the trees of one request.
pub(super) struct TreeBuilder<'a> {
    distances: &'a Distances<'a>,
    form: Form,
    requests: Vec<(Linkage, Algorithm<'a>)>,
    meter: ProgressMeter<'a>,
}

impl<'a> TreeBuilder<'a> {
    pub(super) fn new(
        distances: &'a Distances,
        linkages: &[Linkage],
        form: Form,
        control: &Control<'a>,
    ) -> Result<Self> {
        if linkages.is_empty() {
            return Err(Error::bad_argument("linkages", "non-empty", "[]"));
        }
        let needs_square_matrix = |&linkage: &Linkage| {
            matches!(
                distances.choose_algorithm(linkage, form, false, control),
                Ok(Algorithm::Square)
            )
        };
        let has_square = linkages.len() > 1 && linkages.iter().any(needs_square_matrix);
        let create_request = |&linkage: &Linkage| {
            Ok((linkage, distances.choose_algorithm(linkage, form, has_square, control)?))
        };
        let requests = linkages.iter().map(create_request).collect::<Result<Vec<_>>>()?;
        // The approximate number of times that each pair of rows is reported to the meter.
        let pass_count = (1 + greedy::PROGRESS_PASS_COUNT) * requests.len();
        Ok(Self {
            distances,
            form,
            requests,
            meter: ProgressMeter::new(control, distances.row_count(), pass_count),
        })
    }

    /// Each tree's cophenetic correlation, and its standard error if it was sampled.
    pub(super) fn compute_correlations(
        &self,
        distances: &Distances,
        trees: &[Dendrogram],
    ) -> Result<Vec<(Option<f64>, Option<f64>)>> {
        let are_log_linear = self
            .requests
            .iter()
            .all(|(linkage, algorithm)| distances.is_log_linear(*linkage, algorithm));
        if let Some(points) = distances
            .as_euclidean()
            .filter(|points| are_log_linear && points.row_count > MAX_EXACT_ROW_COUNT)
        {
            let estimate = |tree| {
                Ok(cophenetic::sampled::estimate_correlation(points, tree, &self.meter)?.unzip())
            };
            return trees.iter().map(estimate).collect();
        }
        let exact =
            cophenetic::compute_correlations(distances, &Vec::from_iter(trees), &self.meter)?;
        Ok(exact.into_iter().map(|correlation| (correlation, None)).collect())
    }

    /// Builds the trees. Also returns the distance matrix, if one was computed for them.
    pub(super) fn build(&self) -> Result<(Vec<Dendrogram>, Option<Distances<'static>>)> {
        let (distances, meter) = (self.distances, &self.meter);
        let any_algorithm = |predicate: fn(&Algorithm) -> bool| {
            self.requests.iter().any(|(_, algorithm)| predicate(algorithm))
        };
        let needs_square = any_algorithm(|algorithm| matches!(algorithm, Algorithm::Square));
        let needs_matrix = needs_square
            || any_algorithm(|algorithm| {
                matches!(algorithm, Algorithm::Spanning { stores_matrix: true })
            });
        let computed = match &distances.source {
            DistanceSource::Points(_) if needs_matrix => Some(Distances {
                source: DistanceSource::Matrix(CondensedMatrix::compute(distances, meter)?),
            }),
            _ => None,
        };
        let fastest_source = computed.as_ref().unwrap_or(distances);
        let square = match &fastest_source.source {
            DistanceSource::Matrix(stored) if needs_square => {
                Some(SquareMatrix::new(stored, meter)?)
            }
            _ => None,
        };
        let is_screened = any_algorithm(|algorithm| matches!(algorithm, Algorithm::Screened(_)));
        let has_single = any_algorithm(|algorithm| matches!(algorithm, Algorithm::Spanning { .. }));
        // One pass serves both the screened trees and the first round of single linkage.
        let (nearest, first_edges) = match is_screened {
            true if has_single && computed.is_none() && !spanning::uses_kd_tree(distances) => {
                let round = spanning::run_first_round(distances, meter)?;
                (round.nearest_later, Some(round.edges))
            }
            true => (screened::find_all_nearest_later(distances, meter)?, None),
            false => (Vec::new(), None),
        };

        let build_tree = |&(linkage, algorithm): &(Linkage, Algorithm)| {
            let is_squared = linkage.is_squared(self.form);
            let merge_in_matrix = |singletons| {
                matrix::build_joins(
                    singletons,
                    vec![1; distances.row_count()],
                    linkage,
                    is_squared,
                    meter,
                )
            };
            let (joins, is_squared) = match (algorithm, &square) {
                (Algorithm::Small, _) => {
                    (small::build_joins(distances, linkage, is_squared, meter)?, is_squared)
                }
                (Algorithm::Screened(points), _) => {
                    (screened::build_joins(points, &nearest, linkage, meter)?, distances.has_root())
                }
                (Algorithm::Indexed(points), _) => {
                    (indexed::build_joins(points, linkage, meter)?, distances.has_root())
                }
                // Inside the thread pool, distributing the jobs of a scan does not wake a thread.
                (Algorithm::Sparse(points), _) => {
                    (rayon::scope(|_| sparse::build_joins(points, linkage, meter))?, false)
                }
                (Algorithm::Square, Some(square)) => {
                    (merge_in_matrix(SingletonDistances::Stored(square))?, is_squared)
                }
                (Algorithm::Recomputed(points), _) => {
                    let recomputed = RecomputedRows::new(distances, points, meter)?;
                    (
                        rayon::scope(|_| {
                            merge_in_matrix(SingletonDistances::Recomputed(recomputed))
                        })?,
                        is_squared,
                    )
                }
                _ => (
                    spanning::build_joins(fastest_source, first_edges.as_deref(), meter)?,
                    fastest_source.has_root(),
                ),
            };
            Ok(build_dendrogram(joins, linkage, is_squared))
        };
        let uses_matrix = needs_square
            || any_algorithm(|algorithm| matches!(algorithm, Algorithm::Recomputed(_)));
        let max_thread_count = match self.requests.len() {
            count if distances.estimate_operations() * count < MIN_OPERATIONS_PER_THREAD / 4 => 1,
            count if uses_matrix => {
                count.min(distances.get_max_concurrent_matrices(needs_square, &meter.control))
            }
            count => count,
        };
        let mut trees = vec![None; self.requests.len()];
        let mut jobs = Vec::from_iter(self.requests.iter().zip(&mut trees));
        // The linkages that use centres are the fastest. Starting them last balances the threads.
        let fast_jobs = Vec::from_iter(jobs.extract_if(.., |job| job.0.0.uses_centres()));
        let run_job = |(): &mut (), (request, tree): (_, &mut Option<_>)| {
            build_tree(request).map(|built| *tree = Some(built))
        };
        run_workers(max_thread_count, jobs.into_iter().chain(fast_jobs), || (), run_job)?;
        Ok((trees.into_iter().flatten().collect(), computed))
    }
}

fn build_dendrogram(mut joins: Vec<Join>, linkage: Linkage, is_squared: bool) -> Dendrogram {
    // Rounding can leave a height just under zero, or under the previous height in a tie.
    let mut min_height = 0.0;
    for join in &mut joins {
        let value = join.height.max(min_height);
        min_height = if linkage.is_monotone() { value } else { 0.0 };
        join.height = if is_squared { value.sqrt() } else { value };
    }
    Dendrogram::from_joins(&joins)
}

/// The algorithms for large tables, on tables that are small enough for the naive replay.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{check_closest_pairs, config, distinct_rows, metric, rows, tied_rows};
    use crate::{Metric, VectorLevel};

    proptest! {
        #![proptest_config(config(100))]

        #[test]
        fn indexed_merges_are_closest_pairs(rows in rows(200, indexed::MAX_COLUMN_COUNT)) {
            let distances = Distances::from_rows(rows.view(), Metric::Euclidean)?;
            let linkages = Linkage::ALL.into_iter().filter(|&linkage| linkage != Linkage::Single);
            for (vectors, linkage) in VectorLevel::available().into_iter().cycle().zip(linkages) {
                let meter = ProgressMeter::new(&Control { vectors, ..Control::default() }, 1, 1);
                let points = distances.as_euclidean().unwrap();
                let joins = indexed::build_joins(points, linkage, &meter)?;
                let tree = build_dendrogram(joins, linkage, true);
                check_closest_pairs(&tree, &distances, linkage, Form::Geometric)?;
            }
        }

        #[test]
        fn sparse_merges_are_closest_pairs(
            rows in prop_oneof![distinct_rows(250, 30), tied_rows(250, 5)], metric in metric(),
        ) {
            let distances = Distances::from_rows(rows.view(), metric);
            prop_assume!(!matches!(distances, Err(Error::ConstantRow { .. })));
            let distances = distances?;
            let DistanceSource::Points(points) = &distances.source else { unreachable!() };
            for linkage in [Linkage::Average, Linkage::Weighted, Linkage::Complete] {
                let meter = ProgressMeter::new(&Control::default(), 1, 1);
                let joins = sparse::build_joins(points, linkage, &meter)?;
                let tree = build_dendrogram(joins, linkage, false);
                check_closest_pairs(&tree, &distances, linkage, Form::Geometric)?;
            }
        }
    }
}
