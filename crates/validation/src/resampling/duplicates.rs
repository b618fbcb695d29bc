//! Detects exact duplicates: rows that repeat more often than chance explains.

use ndarray::ArrayView1;
use rayon::prelude::*;

use super::{are_equal, mix_bits, subsample_evenly};
use crate::dataset::{Dataset, Targets};

/// The repeated rows that are examined. Each costs a pass over the table.
const MAX_EXAMINED_ROW_COUNT: usize = 25;
/// Repeats are not duplicates if chance would give this fraction of them. It is well under 1
/// because correlated columns match more often than the estimate of chance allows for.
const MIN_CHANCE_FRACTION: f64 = 0.1;
/// Where this many different rows all occur a multiple of some number of times, the table is
/// replicated.
const MIN_REPLICATED_SET_COUNT: usize = 30;

/// For each row, the first of its duplicates, unless the table has no duplicates or
/// repeats rows by chance. Where the inputs alone repeat by chance, rows that also share their
/// target may still be duplicates.
pub(super) fn find_first_rows(data: &Dataset, seed: u64) -> Option<Vec<usize>> {
    let values = data.values();
    let hash_inputs = |row| hash_row(seed, values.row(row));
    let inputs: Vec<u64> = (0..data.rows()).into_par_iter().map(hash_inputs).collect();
    let targets: Vec<u64> = match data.targets() {
        Targets::Classes(labels) => labels.iter().map(|&label| label as u64).collect(),
        Targets::Values(values) => values.outer_iter().map(|row| hash_row(seed, row)).collect(),
    };
    for targets in [None, Some(&targets[..])] {
        let key = |row: usize| mix_bits(inputs[row], targets.map_or(0, |targets| targets[row]));
        let mut keyed = Vec::from_iter((0..data.rows()).map(|row| (key(row), row)));
        keyed.par_sort_unstable();
        let sets = Vec::from_iter(keyed.chunk_by(|a, b| a.0 == b.0));
        if sets.len() == data.rows() || sets.len() == 1 {
            return None;
        }
        // A designed experiment repeats its inputs evenly too, but not its results.
        if (targets.is_some() && is_replicated_table(&sets))
            || !are_chance_repeats(data, &sets, targets)
        {
            let mut first_rows = vec![0; data.rows()];
            sets.iter().for_each(|set| set.iter().for_each(|&(_, row)| first_rows[row] = set[0].1));
            return Some(first_rows);
        }
    }
    None
}

/// The rows that duplicate no earlier one, given what [`find_first_rows`] returned.
pub(super) fn list_originals(duplicates: Option<&[usize]>, rows: usize) -> Vec<usize> {
    (0..rows).filter(|&row| duplicates.is_none_or(|first_rows| first_rows[row] == row)).collect()
}

fn hash_row(seed: u64, cells: ArrayView1<f64>) -> u64 {
    // Adding zero makes −0 and 0 the same bits.
    let bits = |cell: f64| if cell.is_nan() { u64::MAX } else { (cell + 0.0).to_bits() };
    cells.fold(seed, |hash, &cell| mix_bits(hash, bits(cell)))
}

/// Whether the whole table was written several times over.
fn is_replicated_table(sets: &[&[(u64, usize)]]) -> bool {
    let min_size = sets.iter().map(|set| set.len()).min().unwrap_or(1);
    sets.len() >= MIN_REPLICATED_SET_COUNT
        && min_size > 1
        && sets.iter().all(|set| set.len() % min_size == 0)
}

/// Whether most repeated rows owe their repeats to chance.
fn are_chance_repeats(data: &Dataset, sets: &[&[(u64, usize)]], targets: Option<&[u64]>) -> bool {
    let mut repeated = Vec::from_iter(sets.iter().filter(|set| set.len() > 1).map(|set| set[0].1));
    repeated.sort_unstable();
    let examined = subsample_evenly(&repeated, MAX_EXAMINED_ROW_COUNT);
    let is_chance_repeat =
        |row: &&usize| estimate_chance_repeats(data, **row, targets) >= MIN_CHANCE_FRACTION;
    2 * examined.par_iter().filter(is_chance_repeat).count() >= examined.len()
}

/// How many repeats of `row` chance would give. Where rows repeat by chance, others miss being a
/// repeat by one column, and the odds of a match in that column turn their number into this one.
fn estimate_chance_repeats(data: &Dataset, row: usize, targets: Option<&[u64]>) -> f64 {
    let values = data.values();
    let query = values.row(row);
    let mut near_match_counts = vec![0.0; query.len()];
    // Where the inputs determine the target, no near match shares it. So one with another target
    // still counts, as often as a random row has this one.
    let has_target = |other: usize| targets.is_none_or(|targets| targets[row] == targets[other]);
    let fraction =
        (0..data.rows()).filter(|&other| has_target(other)).count() as f64 / data.rows() as f64;
    for (other, cells) in values.outer_iter().enumerate() {
        let mut differing =
            (0..query.len()).filter(|&index| !are_equal(query[index], cells[index]));
        if let (Some(index), None) = (differing.next(), differing.next()) {
            near_match_counts[index] += if has_target(other) { 1.0 } else { fraction };
        }
    }
    let expected = |index: usize| {
        let is_match = |cell: &&f64| are_equal(**cell, query[index]);
        let matches = values.column(index).iter().filter(is_match).count() - 1;
        near_match_counts[index] * matches as f64 / (data.rows() - matches) as f64
    };
    (0..query.len())
        .filter(|&index| near_match_counts[index] > 0.0)
        .map(expected)
        .fold(0.0, f64::max)
}
