//! Converting each column that could be an input.

use std::borrow::Cow;

use rayon::prelude::*;

use super::roles::RoleIndices;
use crate::convert::{Converter, Dates, Labels, TypedColumn};
use crate::error::Result;
use crate::{ColumnName, Feature, Kind, MAX_EXACT_INTEGER, MIN_CELLS_PER_TASK, Notation, Note};

/// A column that could be an input.
pub(super) struct FeatureColumn<'a> {
    pub(super) index: usize,
    pub(super) feature: Feature,
    pub(super) values: Cow<'a, [f64]>,
    pub(super) notation: Notation,
    pub(super) notes: Vec<Note>,
}

impl<'a> FeatureColumn<'a> {
    /// Every column that is not ignored.
    pub(super) fn read_all(converter: &Converter<'a>, roles: &RoleIndices) -> Result<Vec<Self>> {
        let table = converter.table;
        let indices =
            Vec::from_iter((0..table.columns.len()).filter(|index| !roles.ignore.contains(index)));
        let tasks = indices.par_iter().with_min_len(MIN_CELLS_PER_TASK / table.rows());
        let results: Vec<Result<Self>> =
            tasks.map(|&index| Self::read(converter, index, roles)).collect();
        results.into_iter().collect()
    }

    fn read(converter: &Converter<'a>, index: usize, roles: &RoleIndices) -> Result<Self> {
        let name = converter.table.columns[index].name.clone();
        let is_literal = roles.categorical.contains(&index);
        let is_kept = roles.keep.contains(&index);
        let is_id = !is_kept
            && ColumnName::new(&name).is_row_identifier()
            && !converter.table.columns[index].has_fractions();
        let is_zero_padded = !is_literal && !is_kept && converter.has_zero_padded_codes(index);
        let is_inexact = |id: &f64| id.abs() >= MAX_EXACT_INTEGER as f64;
        let typed = match (!is_literal && !is_zero_padded).then(|| converter.read_typed(index)) {
            // Ids such as 17 and 17b are not invalid numbers, and long ids must keep all their
            // digits.
            Some(Err(_)) if is_id => None,
            Some(Ok(TypedColumn::Numbers(ids, _))) if is_id && ids.iter().any(is_inexact) => None,
            typed => typed,
        };
        let typed = typed
            .unwrap_or_else(|| converter.read_labels(index, is_literal).map(TypedColumn::Labels))?;
        let (kind, values, notation, notes) = match typed {
            TypedColumn::Numbers(numbers, notation) => {
                (Kind::Number, numbers, notation, Vec::new())
            }
            TypedColumn::Dates(Dates { days, order, notation, .. }) => {
                (Kind::Date { order }, days.into(), notation, Vec::new())
            }
            TypedColumn::Labels(Labels { names, codes, notation, mut notes }) => {
                notes
                    .extend(is_zero_padded.then(|| Note::ZeroPaddedCodes { column: name.clone() }));
                (Kind::Category { categories: names }, codes.into(), notation, notes)
            }
        };
        Ok(Self { index, feature: Feature { name, kind }, values, notation, notes })
    }

    /// Keeps only `rows`, and the categories that occur in them.
    pub(super) fn select_rows(mut self, rows: &[usize]) -> Self {
        if rows.len() < self.values.len() {
            self.values = rows.iter().map(|&row| self.values[row]).collect();
            if let Kind::Category { categories } = &mut self.feature.kind {
                remove_unused_categories(categories, self.values.to_mut());
            }
        }
        self
    }
}

/// Removes the categories that no code refers to, and renumbers the codes.
fn remove_unused_categories(categories: &mut Vec<String>, codes: &mut [f64]) {
    let mut renumbered = vec![None; categories.len()];
    codes
        .iter()
        .filter(|code| !code.is_nan())
        .for_each(|&code| renumbered[code as usize] = Some(0.0));
    renumbered.iter_mut().flatten().zip(0..).for_each(|(code, next)| *code = f64::from(next));
    let mut is_used = renumbered.iter().map(Option::is_some);
    categories.retain(|_| is_used.next() == Some(true));
    for code in codes.iter_mut().filter(|code| !code.is_nan()) {
        *code = renumbered[*code as usize].unwrap_or(f64::NAN);
    }
}
