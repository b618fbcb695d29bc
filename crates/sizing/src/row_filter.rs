//! Excludes the rows that have weight zero or a corrupt cell.

use crate::dataset::{Dataset, Split};
use crate::validation::{Outlier, find_outliers};
use crate::{Folding, Note, Options, Result};

/// Calls `run` with the remaining rows of `data`, options that index those rows, and a note for
/// each outlier.
pub(crate) fn run_on_included_rows<T>(
    data: &Dataset,
    options: &Options,
    run: impl FnOnce(&Dataset, &Options, Vec<Note>) -> Result<T>,
) -> Result<T> {
    let (corrupt_rows, notes) = find_corrupt_rows(data, options);
    let mut rows = list_weighted_rows(data);
    rows.retain(|row| !corrupt_rows.contains(row));
    if rows.len() == data.rows() {
        return run(data, options, notes);
    }
    let folding = reindex_folding(&options.folding, &rows, data.rows());
    run(&data.select(&rows)?, &Options { folding, ..options.clone() }, notes)
}

fn list_weighted_rows(data: &Dataset) -> Vec<usize> {
    (0..data.rows())
        .filter(|&row| data.weights().is_none_or(|weights| weights[row] > 0.0))
        .collect()
}

/// The rows to exclude for an outlier, and a note for each outlier.
pub(crate) fn find_corrupt_rows(data: &Dataset, options: &Options) -> (Vec<usize>, Vec<Note>) {
    let outliers = find_outliers(data, &list_weighted_rows(data), &options.trusted);
    let rows = outliers.iter().filter(|outlier| outlier.is_excluded).map(|it| it.row).collect();
    let build_note = |Outlier { column, row, value, is_excluded, .. }| Note::Outlier {
        column,
        location: data.format_location(row),
        value,
        is_excluded,
    };
    (rows, outliers.into_iter().map(build_note).collect())
}

/// `folding` for a subset of `rows` out of `row_count`. An invalid `folding` stays invalid.
fn reindex_folding(folding: &Folding, rows: &[usize], row_count: usize) -> Folding {
    let reindex_row =
        |&row: &usize| if row < row_count { rows.binary_search(&row).ok() } else { Some(row) };
    let reindex_splits = |splits: &[Split]| {
        let splits = splits.iter().map(|split| Split {
            train: split.train.iter().filter_map(reindex_row).collect(),
            test: split.test.iter().filter_map(reindex_row).collect(),
        });
        splits.filter(|split| !split.test.is_empty()).collect()
    };
    let select_groups = |groups: &[usize]| match groups.len() == row_count {
        true => rows.iter().map(|&row| groups[row]).collect(),
        false => groups.to_vec(),
    };
    match folding {
        Folding::Groups(groups) => Folding::Groups(select_groups(groups)),
        Folding::Given(splits) => Folding::Given(reindex_splits(splits)),
        Folding::GivenWithGroups(splits, groups) => {
            Folding::GivenWithGroups(reindex_splits(splits), select_groups(groups))
        }
        other => other.clone(),
    }
}
