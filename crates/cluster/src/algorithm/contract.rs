//! The distance matrix of clusters, from one pass over all pairs of their rows.

use super::scan::{ScanBuffers, Scanner, WeightedRow};
use crate::buffer::Buffer;
use crate::condensed::{count_pairs, split_runs};
use crate::control::{ProgressMeter, run_jobs};
use crate::error::Result;

/// The minimum number of rows in a job. Small clusters share one, so that kernel batches are full.
const MIN_JOB_ROW_COUNT: usize = 64;

/// The condensed distance matrix of `clusters`. Each cluster is reduced over the rows of all later
/// ones, so descending order of size is fastest.
pub(super) fn compute_cluster_matrix(
    scanner: Scanner,
    clusters: &[Vec<WeightedRow>],
    meter: &ProgressMeter,
) -> Result<Buffer> {
    // The target rows are packed cluster by cluster. Cluster i has `offsets[i]..offsets[i + 1]`.
    let rows = Vec::from_iter(clusters.iter().flatten().map(|&(row, _)| row));
    let packed = scanner.points.pack(&rows);
    let (mut offsets, mut labels_and_weights) = (vec![0], Vec::with_capacity(rows.len()));
    for (label, cluster) in clusters.iter().enumerate() {
        labels_and_weights.extend(cluster.iter().map(|&(_, weight)| (label, weight)));
        offsets.push(labels_and_weights.len());
    }

    let mut matrix = Buffer::zeroed(count_pairs(clusters.len()))?;
    let (mut jobs, mut first_cluster, mut outputs) = (Vec::new(), 0, Vec::new());
    for (cluster, output) in split_runs(&mut matrix, (1..clusters.len()).rev()).enumerate() {
        let is_last = output.len() == 1;
        outputs.push(output);
        if is_last || offsets[cluster + 1] - offsets[first_cluster] >= MIN_JOB_ROW_COUNT {
            jobs.push((first_cluster, std::mem::take(&mut outputs)));
            first_cluster = cluster + 1;
        }
    }

    let reduction = scanner.reduction;
    let run_job = |buffers: &mut _, (first_cluster, mut outputs): (usize, Vec<&mut [f64]>)| {
        let members = clusters[first_cluster..][..outputs.len()].iter().map(Vec::as_slice);
        let targets = offsets[first_cluster + 1]..rows.len();
        let job_row_count = offsets[first_cluster + outputs.len()] - offsets[first_cluster];
        meter.advance(job_row_count * targets.len())?;
        outputs.iter_mut().for_each(|output| output.fill(reduction.identity()));
        scanner.scan(
            &Vec::from_iter(members),
            &packed,
            targets,
            buffers,
            &mut |index, start, run| {
                let first_label = first_cluster + index + 1;
                let skipped = offsets[first_label].saturating_sub(start).min(run.len());
                let targets = &labels_and_weights[start + skipped..];
                reduction.apply_by_label(outputs[index], first_label, targets, &run[skipped..]);
            },
        );
        Ok(())
    };
    let operation_count = count_pairs(rows.len()).saturating_mul(scanner.points.column_count + 4);
    run_jobs(operation_count, jobs.into_iter(), ScanBuffers::default, run_job)?;
    Ok(matrix)
}
