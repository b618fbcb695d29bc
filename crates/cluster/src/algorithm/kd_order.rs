//! The order of points along the leaves of a k-d tree.

/// The number of points sampled to find a node's widest column.
const SAMPLE_SIZE: usize = 16;

/// Nodes with more points than this order their two children in parallel.
const MAX_SEQUENTIAL_POINT_COUNT: usize = 4096;

/// The number of leaves in the first child of a node with `leaf_count` > 1. It is a power of two,
/// so every aligned run of 2ᵏ leaves is one node.
fn count_first_child_leaves(leaf_count: usize) -> usize {
    leaf_count.next_power_of_two() / 2
}

/// Orders the rows of the row-major `values`, so that each run of `leaf_size` rows, and each node
/// above those, is spatially compact. Only the speed of searches depends on how compact.
pub(super) fn compute_kd_order(
    values: &[f64],
    column_count: usize,
    leaf_size: usize,
) -> Vec<usize> {
    let mut keys: Vec<u64> = (0..(values.len() / column_count) as u64).collect();
    split_node(values, column_count, leaf_size, &mut keys);
    keys.into_iter().map(decode_row).collect()
}

/// A key has a row index in its low half, and that row's sort value in its high half.
fn decode_row(key: u64) -> usize {
    key as u32 as usize
}

fn split_node(values: &[f64], column_count: usize, leaf_size: usize, keys: &mut [u64]) {
    if keys.len() <= leaf_size {
        return;
    }
    let (mut widest_column, mut start, mut width) = (0, 0.0, -1.0);
    for column in 0..column_count {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for &key in keys.iter().step_by(keys.len().div_ceil(SAMPLE_SIZE)) {
            let x = values[decode_row(key) * column_count + column];
            (low, high) = (if x < low { x } else { low }, if x > high { x } else { high });
        }
        if high - low > width {
            (widest_column, start, width) = (column, low, high - low);
        }
    }
    let scale = 1.0 / width.max(f64::MIN_POSITIVE);
    for key in &mut *keys {
        let bits = (((values[decode_row(*key) * column_count + widest_column] - start) * scale)
            as f32)
            .to_bits();
        // With these bits flipped, unsigned integers order as the floats do.
        let ordered = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
        *key = u64::from(ordered) << 32 | decode_row(*key) as u64;
    }
    let (count, middle) =
        (keys.len(), leaf_size * count_first_child_leaves(keys.len().div_ceil(leaf_size)));
    keys.select_nth_unstable(middle);
    let (first, second) = keys.split_at_mut(middle);
    if count > MAX_SEQUENTIAL_POINT_COUNT {
        rayon::join(
            || split_node(values, column_count, leaf_size, first),
            || split_node(values, column_count, leaf_size, second),
        );
    } else {
        split_node(values, column_count, leaf_size, first);
        split_node(values, column_count, leaf_size, second);
    }
}
