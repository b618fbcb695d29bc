//! The complete-linkage distance of two large clusters, without measuring most pairs of their rows.

use crate::algorithm::members::Members;
use crate::algorithm::scan::{ScanBuffers, WeightedRow};

/// The relative margin that covers rounding in the triangle inequality.
const ROUNDING_MARGIN: f64 = 1e-12;

/// The maximum squared distance between the rows of two clusters of `P` columns. If it is at least
/// `limit`, the result may be any value that is too.
///
/// A few sweeps find a pair that is nearly the farthest. By the triangle inequality, the rows of a
/// farther pair have distances from that pair's midpoint that add up to more than its length. Few
/// rows are that far out, and only those are measured against each other.
pub(super) fn measure_farthest_pair<const P: usize>(
    members: &Members,
    clusters: [usize; 2],
    limit: f64,
) -> f64 {
    let (points, rows) = (members.points, clusters.map(|cluster| members.get_rows(cluster)));
    let values = points.values().as_chunks::<P>().0;
    let measure = |row: usize, point: &[f64; P]| -> f64 {
        values[row].iter().zip(point).map(|(x, y)| (x - y) * (x - y)).sum()
    };
    let find_farthest = |side: usize, point: &[f64; P]| {
        let mut farthest = (rows[side][0], 0.0);
        for &row in rows[side] {
            let squared = measure(row, point);
            if squared > farthest.1 {
                farthest = (row, squared);
                if squared >= limit {
                    break;
                }
            }
        }
        farthest
    };

    let (mut pair, mut squared_length) = (clusters, 0.0);
    for side in [0, 1, 0] {
        (pair[side], squared_length) = find_farthest(side, &values[pair[1 - side]]);
        if squared_length >= limit {
            return limit;
        }
    }
    let midpoint = std::array::from_fn(|i| 0.5 * (values[pair[0]][i] + values[pair[1]][i]));
    let [first, second] = [0, 1].map(|side| {
        let other_radius = rows[1 - side].iter().map(|&row| measure(row, &midpoint));
        let other_radius = other_radius.fold(0.0, f64::max).sqrt();
        let threshold = squared_length.sqrt() * (1.0 - ROUNDING_MARGIN) - other_radius;
        let squared_threshold = threshold.max(0.0).powi(2);
        let outer = rows[side].iter().filter(|&&row| measure(row, &midpoint) >= squared_threshold);
        Vec::from_iter(outer.copied())
    });
    measure_max_distance(members, &first, &second).max(squared_length)
}

fn measure_max_distance(members: &Members, first: &[usize], second: &[usize]) -> f64 {
    let add_weights =
        |rows: &[usize]| -> Vec<WeightedRow> { rows.iter().map(|&row| (row, 1.0)).collect() };
    members.create_scanner().measure_pair(
        (&add_weights(first), &members.points.pack(first)),
        &add_weights(second),
        &mut ScanBuffers::default(),
    )
}
