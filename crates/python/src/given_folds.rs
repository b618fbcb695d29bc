//! Rows under a caller's own folds, in which their order and their duplicates are irrelevant.

use std::collections::BTreeMap;

use neurosize_sizing::dataset::{Dataset, Error, Split, Targets};

/// Sorts the rows, and merges those that are equal and in the same folds into one weighted row.
/// A weight of 2 then gives exactly what a repeated row gives, and a weight of 0 what an absent one
/// does, as scikit-learn expects. `splits` and `groups` are renumbered to match, and rows of
/// different groups are not merged.
pub(crate) fn merge_duplicates(
    data: &Dataset,
    splits: &mut [Split],
    groups: Option<&mut Vec<usize>>,
) -> Result<Dataset<'static>, Error> {
    if let Some(count) = groups.as_ref().map(|groups| groups.len()) {
        neurosize_common::require(
            count == data.rows(),
            "the length of groups",
            data.rows(),
            count,
        )?;
    }
    let mut sides: Vec<&mut Vec<usize>> =
        splits.iter_mut().flat_map(|split| [&mut split.train, &mut split.test]).collect();
    let mut memberships = vec![Vec::new(); data.rows()];
    for (side, rows) in sides.iter_mut().enumerate() {
        for row in rows.drain(..) {
            let (is_row, allowed) = (row < data.rows(), data.rows());
            neurosize_common::require(
                is_row,
                "each row of a fold",
                format_args!("under {allowed}"),
                row,
            )?;
            memberships[row].push(side);
        }
    }

    // For each distinct row, its first occurrence and the weight of them all.
    let mut merged = BTreeMap::new();
    for (row, membership) in memberships.into_iter().enumerate() {
        let mut content: Vec<u64> = data.values().row(row).iter().map(|x| x.to_bits()).collect();
        match data.targets() {
            Targets::Classes(labels) => content.push(labels[row] as u64),
            Targets::Values(values) => content.extend(values.row(row).iter().map(|y| y.to_bits())),
        }
        content.extend(groups.as_ref().map(|groups| groups[row] as u64));
        let weight = data.weights().map_or(1.0, |weights| weights[row]);
        if weight > 0.0 {
            merged.entry((content, membership)).or_insert((row, 0.0)).1 += weight;
        }
    }
    for (row, (_, membership)) in merged.keys().enumerate() {
        membership.iter().for_each(|&side| sides[side].push(row));
    }
    let (rows, weights): (Vec<usize>, Vec<f64>) = merged.into_values().unzip();
    if let Some(groups) = groups {
        *groups = rows.iter().map(|&row| groups[row]).collect();
    }
    data.select(&rows)?.with_weights(weights)?.with_lines(rows)
}
