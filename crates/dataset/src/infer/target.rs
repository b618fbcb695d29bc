//! Reading the target.

use std::borrow::Cow;

use ndarray::Array2;

use super::roles::RoleIndices;
use super::sentinel::find_sentinel;
use super::task::MAX_INFERRED_CLASS_COUNT;
use crate::convert::{Converter, Labels};
use crate::error::{Error, Result, TargetProblem, check_limit};
use crate::{MAX_CATEGORY_COUNT, Notation, Note, Target, Targets, Task};

/// The target of a training table.
pub(super) struct TargetData {
    pub(super) target: Target,
    pub(super) targets: Targets,
    /// The rows that have a target.
    pub(super) rows: Vec<usize>,
    /// The notation of each target column.
    pub(super) notations: Vec<Notation>,
    pub(super) notes: Vec<Note>,
}

impl TargetData {
    /// Extends the targets to all `row_count` rows, and returns the weights: 0 for a row that had no
    /// target, and otherwise the `given` one or 1.
    pub(super) fn include_all_rows(&mut self, row_count: usize, given: Option<&[f64]>) -> Vec<f64> {
        let (mut sources, mut weights) = (vec![0; row_count], vec![0.0; row_count]);
        for (index, &row) in self.rows.iter().enumerate() {
            (sources[row], weights[row]) = (index, given.map_or(1.0, |all| all[row]));
        }
        self.targets = self.targets.select_rows(&sources);
        self.rows = (0..row_count).collect();
        weights
    }
}

pub(super) fn read_target(
    converter: &Converter,
    columns: &[usize],
    task: Task,
    roles: &RoleIndices,
) -> Result<TargetData> {
    let table = converter.table;
    let names: Vec<String> =
        columns.iter().map(|&index| table.columns[index].name.clone()).collect();
    let reject_target = |problem| Err(Error::BadTarget { column: names.join(","), problem });
    if task == Task::Regression {
        let (numbers, notations): (Vec<_>, Vec<_>) = columns
            .iter()
            .map(|&index| converter.read_numbers(index, None))
            .collect::<Result<_>>()?;
        for (values, index) in
            numbers.iter().zip(columns).filter(|(_, index)| !roles.keep.contains(index))
        {
            if let Some((value, row_count)) = find_sentinel(values) {
                let first_row = values.iter().position(|&other| other == value).unwrap_or(0);
                let (location, column, _) = table.describe_cell(&table.columns[*index], first_row);
                return Err(Error::Sentinel { location, column, value, row_count });
            }
        }
        let (targets, rows) = collect_regression_targets(&numbers);
        if rows.is_empty() {
            return reject_target(TargetProblem::Empty);
        }
        let target = Target::Regression { names };
        return Ok(TargetData { target, targets, rows, notations, notes: Vec::new() });
    }

    let [index] = *columns else { return reject_target(TargetProblem::SeveralColumns) };
    let Labels { names: classes, codes, notation, notes } =
        converter.read_labels(index, roles.categorical.contains(&index))?;
    let rows = find_complete_rows(&[&codes]);
    check_limit(
        format_args!("classes in column {:?}", names[0]),
        classes.len(),
        MAX_CATEGORY_COUNT,
    )?;
    match classes.len() {
        0 => reject_target(TargetProblem::Empty),
        1 => reject_target(TargetProblem::OneClass),
        count if count == rows.len() && count > MAX_INFERRED_CLASS_COUNT => {
            reject_target(TargetProblem::Unique)
        }
        _ => {
            let target = Target::Classification { name: names[0].clone(), classes };
            let targets = Targets::Classes(rows.iter().map(|&row| codes[row] as usize).collect());
            Ok(TargetData { target, targets, rows, notations: vec![notation], notes })
        }
    }
}

/// The rows that have a value in every one of the columns.
pub(super) fn find_complete_rows(columns: &[impl AsRef<[f64]>]) -> Vec<usize> {
    let is_complete = |&row: &usize| columns.iter().all(|column| !column.as_ref()[row].is_nan());
    (0..columns.first().map_or(0, |column| column.as_ref().len())).filter(is_complete).collect()
}

/// The regression targets of the rows that have all of them, and the indices of those rows.
pub(super) fn collect_regression_targets(columns: &[Cow<[f64]>]) -> (Targets, Vec<usize>) {
    let rows = find_complete_rows(columns);
    let get_value = |(row, column): (usize, usize)| columns[column][rows[row]];
    (Targets::Values(Array2::from_shape_fn((rows.len(), columns.len()), get_value)), rows)
}
