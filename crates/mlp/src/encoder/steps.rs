//! Steps where the target changes: the best splits of a few small boosted trees.

use ndarray::Array2;
use neurosize_dataset::{Dataset, Scaler, Targets};

use super::numbers::compute_clamped_z;
use super::pieces::build_ramp;
use super::{Encoder, Input, InputRole};

/// The trees are fitted on at most this many rows.
const MAX_ROW_COUNT: usize = 4_000;
const TREE_COUNT: usize = 16;
const TREE_DEPTH: usize = 3;
const LEAF_COUNT: usize = 1 << TREE_DEPTH;
const MIN_LEAF_ROW_COUNT: f32 = 5.0;
const LEARNING_RATE: f32 = 0.5;
/// A step is at least this wide in z, so that integer exports can resolve it.
const MIN_STEP_WIDTH: f32 = 0.004;
/// A step at the median then has unit variance, as a number has.
const STEP_HEIGHT: f32 = 2.0;

/// One column's (z, row), by ascending z. A missing value counts as z = 0.
struct SortedColumn {
    column: usize,
    entries: Vec<(f32, u32)>,
}

/// A threshold between `low` and `high` in one sorted column, and the squared error that it removes.
#[derive(Clone, Copy, Default)]
struct TreeSplit {
    column_index: usize,
    low: f32,
    high: f32,
    gain: f32,
}

/// The sum of the residuals, and the row count, of each node.
fn sum_nodes(nodes: &[u8], residuals: &[f32]) -> [[f32; 2]; LEAF_COUNT] {
    let mut totals = [[0.0; 2]; LEAF_COUNT];
    for (&node, residual) in nodes.iter().zip(residuals) {
        let [sum, count] = &mut totals[usize::from(node)];
        (*sum, *count) = (*sum + residual, *count + 1.0);
    }
    totals
}

/// The best split of each node, given each row's node and residual.
fn find_splits(
    columns: &[SortedColumn],
    nodes: &[u8],
    residuals: &[f32],
) -> [TreeSplit; LEAF_COUNT] {
    let (totals, mut best) = (sum_nodes(nodes, residuals), [TreeSplit::default(); LEAF_COUNT]);
    for (column_index, column) in columns.iter().enumerate() {
        // Each node's sum and count so far, and its last z.
        let mut states = [[0.0f32; 3]; LEAF_COUNT];
        for &(high, row) in &column.entries {
            // The remainder only removes a bounds check.
            let node = usize::from(nodes[row as usize]) % LEAF_COUNT;
            let ([sum, count, low], [total, total_count]) = (states[node], totals[node]);
            let excess = sum * total_count - total * count;
            let divisor = count * (total_count - count) * total_count;
            if excess * excess > best[node].gain * divisor
                && high > low
                && count.min(total_count - count) >= MIN_LEAF_ROW_COUNT
            {
                best[node] = TreeSplit { column_index, low, high, gain: excess * excess / divisor };
            }
            states[node] = [sum + residuals[row as usize], count + 1.0, high];
        }
    }
    best
}

/// Fits one tree to `residuals`, subtracts it from them, and adds its splits to `splits`.
fn fit_tree(columns: &[SortedColumn], residuals: &mut [f32], splits: &mut Vec<TreeSplit>) {
    let mut nodes = vec![0u8; residuals.len()];
    for _ in 0..TREE_DEPTH {
        let best = find_splits(columns, &nodes, residuals);
        let parents = nodes.clone();
        nodes.iter_mut().for_each(|node| *node *= 2);
        for (parent, split) in (0..).zip(best).filter(|(_, split)| split.gain > 0.0) {
            let entries = columns[split.column_index].entries.iter().rev();
            for &(_, row) in entries.take_while(|entry| entry.0 > split.low) {
                nodes[row as usize] += u8::from(parents[row as usize] == parent);
            }
            splits.push(split);
        }
    }
    let leaves = sum_nodes(&nodes, residuals);
    for (&node, residual) in nodes.iter().zip(residuals) {
        let [sum, count] = leaves[usize::from(node)];
        *residual -= LEARNING_RATE * sum / count;
    }
}

/// Outputs by `rows`: the indicators of the classes, or the standardised targets.
fn build_residuals(data: &Dataset, rows: &[usize]) -> Array2<f32> {
    let output_count = data.schema().target.outputs().len();
    match data.targets() {
        Targets::Classes(labels) => {
            // Of two classes, one determines the other.
            let class_count = if output_count == 2 { 1 } else { output_count };
            let shape = (class_count.min(TREE_COUNT), rows.len());
            Array2::from_shape_fn(shape, |(class, row)| f32::from(labels[rows[row]] == class))
        }
        Targets::Values(values) => {
            let scaler = Scaler::fit(values.view());
            let standardise = |(target, row): (usize, usize)| {
                (values[[rows[row], target]] - scaler.means()[target]) / scaler.scales()[target]
            };
            let shape = (output_count.min(TREE_COUNT), rows.len());
            Array2::from_shape_fn(shape, standardise).mapv(|value| value as f32)
        }
    }
}

/// The splits with the highest gains. Splits whose intervals overlap are one, at their intersection.
fn merge_splits(mut splits: Vec<TreeSplit>) -> Vec<TreeSplit> {
    splits.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    let mut merged = Vec::<TreeSplit>::new();
    for split in splits {
        let overlaps = |other: &&mut TreeSplit| {
            other.column_index == split.column_index
                && other.low.max(split.low) < other.high.min(split.high)
        };
        match merged.iter_mut().find(overlaps) {
            Some(other) => {
                (other.low, other.high) = (other.low.max(split.low), other.high.min(split.high));
                other.gain += split.gain;
            }
            None => merged.push(split),
        }
    }
    merged.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    merged.truncate(Encoder::MAX_STEP_COUNT);
    merged
}

impl Encoder {
    /// The maximum number of inputs that [`Encoder::with_steps`] adds.
    pub const MAX_STEP_COUNT: usize = 32;

    /// Adds a steep ramp at each value of a bounded number where the targets of the training rows
    /// `data` change most. The new inputs have the role [`InputRole::Piece`].
    #[must_use]
    pub fn with_steps(mut self, data: &Dataset) -> Self {
        let (rows, values) = (data.sample(MAX_ROW_COUNT, 0), data.values());
        let numbers = self.inputs.iter().zip(&self.roles).filter(|(_, role)| {
            matches!(
                role,
                InputRole::Bounded
                    | InputRole::AlwaysBounded
                    | InputRole::BoundedLogarithm
                    | InputRole::AlwaysBoundedLogarithm
            )
        });
        let sort_column = |column: usize| {
            let scaling = &self.columns[column];
            let compute_z = |&row: &usize| {
                let z = compute_clamped_z(scaling, values[[row, scaling.feature]]);
                if z.is_nan() { 0.0 } else { z }
            };
            let mut entries = Vec::from_iter(rows.iter().map(compute_z).zip(0..));
            entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            SortedColumn { column, entries }
        };
        let columns = Vec::from_iter(numbers.map(|(input, _)| sort_column(input.column)));

        let (mut residuals, mut splits) = (build_residuals(data, &rows), Vec::new());
        for tree in 0..TREE_COUNT {
            let output_index = tree % residuals.nrows();
            let mut output = residuals.row_mut(output_index);
            fit_tree(&columns, output.as_slice_mut().expect("a row is contiguous"), &mut splits);
        }
        // A step in a column of two values would repeat that column.
        splits.retain(|split| {
            let entries = &columns[split.column_index].entries;
            (split.low, split.high) != (entries[0].0, entries[entries.len() - 1].0)
        });
        let build_step = |split: TreeSplit| {
            let SortedColumn { column, entries } = &columns[split.column_index];
            let z = Vec::from_iter(entries.iter().map(|entry| entry.0));
            let padding = (MIN_STEP_WIDTH - (split.high - split.low)).max(0.0) / 2.0;
            let ramp = build_ramp(*column, split.low - padding, split.high + padding, &z);
            Input { factor: STEP_HEIGHT * ramp.factor, ..ramp }
        };
        self.add_inputs(InputRole::Piece, merge_splits(splits).into_iter().map(build_step));
        self
    }
}
