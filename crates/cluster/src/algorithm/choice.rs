//! Selection of the algorithm for a request. The thresholds are where the measured times cross.

use super::members::needs_members;
use super::{indexed, small, spanning};
use crate::condensed::count_pairs;
use crate::distances::DistanceSource;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::points::PointSet;
use crate::{Control, Distances, Form, Linkage};

/// By column count, the minimum row count at which a spatial index is faster than the screen: if
/// the centres give the distance, and if they give only a bound.
const MIN_INDEXED_ROW_COUNTS: [[usize; 2]; indexed::MAX_COLUMN_COUNT] =
    [[400, 800], [800, 1600], [1600, 4000], [3000, 9000], [6000, 20_000]];

/// From this column count, the centres rule out too few clusters where they give only a bound.
const MIN_SPARSE_COLUMN_COUNT: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Algorithm<'a> {
    Small,
    /// Single linkage, and whether to compute the distance matrix first.
    Spanning {
        stores_matrix: bool,
    },
    Indexed(&'a PointSet),
    Screened(&'a PointSet),
    Sparse(&'a PointSet),
    /// Matrix rows for the unions, with a square matrix of the distances between rows.
    Square,
    /// Matrix rows for the unions, with the distances between rows recomputed on demand.
    Recomputed(&'a PointSet),
}

impl Distances<'_> {
    /// The choice never depends on the thread count, because algorithms may break ties differently.
    /// `has_square` says that another tree of the request already needs the square matrix.
    pub(super) fn choose_algorithm(
        &self,
        linkage: Linkage,
        form: Form,
        has_square: bool,
        control: &Control,
    ) -> Result<Algorithm<'_>> {
        let (row_count, (shared_bytes, tree_bytes)) =
            (self.row_count(), self.compute_matrix_bytes());
        let fits_in_memory = shared_bytes + tree_bytes <= get_optional_memory_limit(control);
        if fits_in_memory && row_count <= small::MAX_ROW_COUNT {
            return Ok(Algorithm::Small);
        }
        if linkage == Linkage::Single {
            let is_wide =
                matches!(&self.source, DistanceSource::Points(points) if points.column_count >= 32);
            let is_matrix_faster =
                row_count <= if is_wide { 4000 } else { 400 } && !spanning::uses_kd_tree(self);
            return Ok(Algorithm::Spanning { stores_matrix: fits_in_memory && is_matrix_faster });
        }
        let DistanceSource::Points(points) = &self.source else {
            return control
                .check_memory(row_count, shared_bytes + tree_bytes)
                .map(|()| Algorithm::Square);
        };
        // Centroid, median and Ward linkage have centres if they run on squared Euclidean
        // distances.
        let has_centres = match points.kernel {
            Kernel::Euclidean => !linkage.uses_centres() || form == Form::Geometric,
            Kernel::Squared => !linkage.uses_centres() || form == Form::Unsquared,
            _ => false,
        };
        let centres_suffice = has_centres && !needs_members(points, linkage);
        // The screen becomes slower than a matrix as rows widen, and sooner where centres give only
        // a bound.
        let min_matrix_column_count = match row_count {
            _ if !has_centres => 1,
            _ if centres_suffice && has_square => 48,
            ..=3000 if centres_suffice => 80,
            _ if centres_suffice => 128,
            _ => (row_count / 64).min(24),
        };
        let is_index_faster = MIN_INDEXED_ROW_COUNTS
            .get(points.column_count - 1)
            .is_some_and(|counts| row_count >= counts[usize::from(!centres_suffice)]);
        // The index does not store the variances that average linkage on cosine distances needs.
        Ok(if has_centres && is_index_faster && (linkage.uses_centres() || !centres_suffice) {
            Algorithm::Indexed(points)
        } else if fits_in_memory && points.column_count >= min_matrix_column_count {
            Algorithm::Square
        } else if centres_suffice || (has_centres && points.column_count < MIN_SPARSE_COLUMN_COUNT)
        {
            Algorithm::Screened(points)
        } else if linkage.uses_centres() {
            control.check_memory(row_count, tree_bytes)?;
            Algorithm::Recomputed(points)
        } else {
            Algorithm::Sparse(points)
        })
    }

    /// Whether `algorithm` takes time of about n log n, and not n².
    pub(super) fn is_log_linear(&self, linkage: Linkage, algorithm: &Algorithm) -> bool {
        match algorithm {
            Algorithm::Spanning { .. } => spanning::uses_kd_tree(self),
            Algorithm::Indexed(_) => !matches!(linkage, Linkage::Average | Linkage::Weighted),
            _ => false,
        }
    }

    /// How many trees may hold matrix rows at the same time.
    pub(super) fn get_max_concurrent_matrices(&self, has_square: bool, control: &Control) -> usize {
        let (square_bytes, tree_bytes) = self.compute_matrix_bytes();
        let shared_bytes = if has_square { square_bytes } else { 0 };
        (get_optional_memory_limit(control).saturating_sub(shared_bytes) / tree_bytes.max(1)).max(1)
            as usize
    }

    /// The bytes of the square matrix that are not yet allocated, and the maximum that each tree
    /// adds.
    fn compute_matrix_bytes(&self) -> (u64, u64) {
        let triangle_bytes = 8 * count_pairs(self.row_count()) as u64;
        let triangle_count = if matches!(self.source, DistanceSource::Points(_)) { 2 } else { 1 };
        (triangle_count * triangle_bytes, triangle_bytes)
    }
}

/// The memory that a request may use for optional matrices, which only make it faster.
fn get_optional_memory_limit(control: &Control) -> u64 {
    control.memory_limit / 8 * 5
}
