//! Converting a column to labels: finding missing values, and merging spellings of one label.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::converter::Converter;
use crate::error::Result;
use crate::parse::text::{self, MissingMarker};
use crate::table::{Cell, DeclaredType};
use crate::{Notation, Note};

/// Words that are too short to be distinguished from codes such as `Aa`.
const SHORT_WORDS: [&str; 8] = ["no", "ja", "si", "sí", "ok", "on", "y", "n"];
/// A spelling with a smaller fraction of its label's rows is a typing error.
const MAX_TYPO_FRACTION: f64 = 0.1;

/// A column as categories. Numbers come first, in order, and then words.
pub(crate) struct Labels {
    /// The most frequent spelling of each category.
    pub(crate) names: Vec<String>,
    /// Each row's index in `names`, or NaN for a missing value.
    pub(crate) codes: Vec<f64>,
    pub(crate) notation: Notation,
    pub(crate) notes: Vec<Note>,
}

/// The labels that did not occur in training, and the number of rows that have them.
#[derive(Default)]
pub(crate) struct UnseenLabels {
    /// Never empty.
    pub(crate) labels: Vec<String>,
    pub(crate) row_count: usize,
}

/// One distinct text of a column.
struct Spelling {
    text: String,
    row_count: usize,
    /// Its index among the column's distinct cells.
    code: usize,
}

/// A key that is equal for equivalent spellings: 1 and 1.0, or two Unicode forms of é.
fn to_strict_key(label: &str) -> String {
    let label = text::normalise(label);
    let is_integer = |integer: &str| integer.parse::<i128>().is_ok();
    match label.split_once(['.', ',']) {
        Some((integer, "0" | "00")) if is_integer(integer) => integer.into(),
        _ => label,
    }
}

/// The label's value, if it is a number in the range where an `f64` holds every integer.
fn parse_number(label: &str) -> Option<f64> {
    label.parse().ok().filter(|number: &f64| number.abs() < 9e15)
}

/// A key that is equal for spellings that are equivalent unless the column uses both: a and A, 1.1
/// and 1.10, 7 and 007, true and 1.
fn to_loose_key(label: &str) -> String {
    let label = to_strict_key(label).to_lowercase();
    let number = text::parse_boolean(&label)
        .map(f64::from)
        .or_else(|| parse_number(&label.replace(',', ".")));
    number.map_or(label, |number| (number + 0.0).to_string())
}

/// Whether the label is ordinary words, whose case is insignificant, and not a code such as `AaBb`.
fn is_words(label: &str) -> bool {
    let iter_words = || label.split(|c: char| !c.is_alphabetic());
    let has_plain_case = |word: &str| {
        !word.chars().skip(1).any(char::is_uppercase) || !word.chars().any(char::is_lowercase)
    };
    let is_long = |word: &str| {
        let letters: Vec<char> = word.to_lowercase().chars().collect();
        // Genotypes such as AABB double each letter.
        letters.len() > 2 && !letters.chunks(2).all(|pair| pair[0] == pair[pair.len() - 1])
    };
    iter_words().all(has_plain_case)
        && (iter_words().any(is_long) || SHORT_WORDS.contains(&&*text::fold_case(label)))
}

impl Converter<'_> {
    /// The distinct texts of a column other than the user's missing-value markers, and each row's
    /// index among the column's distinct cells.
    fn collect_spellings(&self, index: usize) -> Result<(Vec<Spelling>, Vec<usize>)> {
        let column = self.table.get_usable_column(index)?;
        let (first_rows, codes) = column.factorize(usize::MAX).unwrap_or_default();
        let mut counts = vec![0; first_rows.len()];
        codes.iter().for_each(|&code| counts[code] += 1);
        let missing_numbers = self.round_missing_numbers(column);
        let to_spelling = |(code, row): (usize, usize)| {
            let text = match column.cell(row) {
                Cell::Missing => return None,
                Cell::Number(value) if missing_numbers.contains(&value) => return None,
                cell if self.is_user_missing(cell) => return None,
                cell @ Cell::Number(_) if self.get_revision() == 0 => cell.to_text(),
                _ => column.format_cell(row),
            };
            Some(Spelling { text: text.into(), row_count: counts[code], code })
        };
        Ok((first_rows.into_iter().enumerate().filter_map(to_spelling).collect(), codes))
    }

    /// Reads a column as categories. If it `is_literal`, or declared, no spellings are merged.
    pub(crate) fn read_labels(&self, index: usize, is_literal: bool) -> Result<Labels> {
        let column = self.table.get_usable_column(index)?;
        let (mut spellings, codes) = self.collect_spellings(index)?;
        let is_declared = column.declared == DeclaredType::Categorical;
        let mut notes = Vec::new();
        if !is_declared {
            self.remove_missing_markers(&mut spellings, is_literal);
            let is_ambiguous_marker = |spelling: &&Spelling| {
                text::classify_missing_marker(&spelling.text) == Some(MissingMarker::Likely)
            };
            notes.extend(spellings.iter().find(is_ambiguous_marker).map(|marker| {
                Note::MissingMarkerIsLabel {
                    column: column.name.clone(),
                    marker: marker.text.clone(),
                }
            }));
        }
        let is_literal = is_literal || is_declared;
        let groups = group_spellings(spellings, is_literal);

        let get_name = || column.name.clone();
        let merged =
            groups.iter().find(|group| group.iter().any(|spelling| spelling.text != group[0].text));
        notes.extend(merged.map(|group| Note::MergedSpellings {
            column: get_name(),
            spelling: group[group.len() - 1].text.clone(),
            label: group[0].text.clone(),
        }));
        let mut seen = HashMap::new();
        let mut names = groups.iter().map(|group| &group[0].text);
        let similar_pair =
            names.find_map(|name| Some([seen.insert(to_loose_key(name), name)?, name]));
        let has_similar_labels = similar_pair.is_some();
        notes.extend(similar_pair.filter(|_| !is_literal).map(|labels| Note::DistinctSpellings {
            column: get_name(),
            labels: labels.map(String::clone),
        }));

        let mut label_by_code =
            vec![f64::NAN; codes.iter().max().map_or(0, |max_code| max_code + 1)];
        for (label, group) in groups.iter().enumerate() {
            group.iter().for_each(|spelling| label_by_code[spelling.code] = label as f64);
        }
        Ok(Labels {
            names: groups.iter().map(|group| group[0].text.clone()).collect(),
            codes: codes.iter().map(|&code| label_by_code[code]).collect(),
            notation: Notation { is_literal: has_similar_labels, ..Notation::default() },
            notes,
        })
    }

    /// Removes the markers that mean a missing value among these labels.
    fn remove_missing_markers(&self, spellings: &mut Vec<Spelling>, is_literal: bool) {
        let iter_labels = || {
            spellings
                .iter()
                .map(|spelling| &spelling.text)
                .filter(|label| text::classify_missing_marker(label).is_none())
        };
        let is_numeric =
            iter_labels().count() > 1 && iter_labels().all(|label| parse_number(label).is_some());
        let is_code = |label: &&String| {
            label.len() == 2 && label.bytes().all(|byte| byte.is_ascii_uppercase())
        };
        let is_common_word = |label: &String| label == "NO" || label == "OK";
        let code_count = iter_labels().filter(is_code).count();
        let is_among_codes = 2 * code_count >= iter_labels().count().max(1)
            && (code_count > 2 || !iter_labels().any(is_common_word));
        // If the user lists any word as a marker, that list is taken to be complete.
        let has_listed_markers = self.missing_markers.len() > self.missing_numbers.len();
        spellings.retain(|spelling| match text::classify_missing_marker(&spelling.text) {
            None => true,
            Some(_) if is_numeric => false,
            Some(MissingMarker::Certain) => false,
            Some(MissingMarker::Likely) => {
                is_literal || has_listed_markers || (spelling.text == "NA" && is_among_codes)
            }
            Some(MissingMarker::NumericOnly) => true,
        });
    }

    /// Each row's index in `known`, which are the labels of the column `name` in training, or NaN.
    pub(crate) fn read_known_labels(
        &self,
        index: usize,
        name: &str,
        known: &[String],
    ) -> Result<(Vec<f64>, Option<UnseenLabels>)> {
        let is_literal = self.get_saved_notation(name).is_some_and(|saved| saved.is_literal);
        let keys: [fn(&str) -> String; 3] = [str::to_owned, to_strict_key, to_loose_key];
        // Each key maps to its label, or to `None` if several labels have it.
        let lookups = keys.map(|key| {
            let mut labels: HashMap<String, Option<usize>> = HashMap::new();
            for (label, text) in known.iter().enumerate() {
                labels.entry(key(text)).and_modify(|entry| *entry = None).or_insert(Some(label));
            }
            labels
        });
        let find_label = |text: &str| {
            let key_count = if is_literal && !is_words(text) { 2 } else { 3 };
            keys.iter()
                .zip(&lookups)
                .take(key_count)
                .find_map(|(key, labels)| *labels.get(&key(text))?)
        };

        let (spellings, codes) = self.collect_spellings(index)?;
        let mut label_by_code =
            vec![f64::NAN; codes.iter().max().map_or(0, |max_code| max_code + 1)];
        let is_numeric = known.iter().all(|label| parse_number(label).is_some());
        let mut unseen = None;
        for spelling in spellings {
            match (text::classify_missing_marker(&spelling.text), find_label(&spelling.text)) {
                // The marker NA must not match the label Na.
                (Some(MissingMarker::Certain | MissingMarker::Likely), _)
                    if !known.contains(&spelling.text) => {}
                (_, Some(label)) => label_by_code[spelling.code] = label as f64,
                (Some(_), None) if is_numeric => {}
                _ => {
                    let unseen: &mut UnseenLabels = unseen.get_or_insert_default();
                    unseen.row_count += spelling.row_count;
                    unseen.labels.push(spelling.text);
                }
            }
        }
        Ok((codes.iter().map(|&code| label_by_code[code]).collect(), unseen))
    }
}

/// Groups the spellings by their label, with the most frequent first in each group.
fn group_spellings(spellings: Vec<Spelling>, is_literal: bool) -> Vec<Vec<Spelling>> {
    // The row count of each spelling, grouped by its lowercase form.
    let mut case_counts: HashMap<String, HashMap<String, usize>> = HashMap::new();
    for spelling in &spellings {
        let key = to_strict_key(&spelling.text);
        *case_counts.entry(key.to_lowercase()).or_default().entry(key).or_default() +=
            spelling.row_count;
    }
    let uses_case = |cases: &HashMap<String, usize>| {
        let min_row_count = MAX_TYPO_FRACTION * cases.values().sum::<usize>() as f64;
        !cases.keys().all(|case| is_words(case))
            && cases.values().filter(|&&row_count| row_count as f64 >= min_row_count).count() > 1
    };
    let codes_use_case = case_counts.values().any(uses_case);

    let keyed = spellings.into_iter().map(|spelling| {
        let strict = to_strict_key(&spelling.text);
        let folded = strict.to_lowercase();
        let key = match &case_counts[&folded] {
            _ if is_literal => spelling.text.clone(),
            cases if codes_use_case && !cases.keys().all(|case| is_words(case)) => strict,
            _ => String::new(),
        };
        (parse_number(&folded).unwrap_or(f64::INFINITY), (folded, key), spelling)
    });
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort_by(|a, b| {
        a.0.total_cmp(&b.0)
            .then_with(|| (&a.1, Reverse(a.2.row_count)).cmp(&(&b.1, Reverse(b.2.row_count))))
    });
    let (mut groups, mut last_key) = (Vec::<Vec<Spelling>>::new(), None);
    for (_, key, spelling) in keyed {
        match groups.last_mut().filter(|_| last_key.as_ref() == Some(&key)) {
            Some(group) => group.push(spelling),
            None => groups.push(vec![spelling]),
        }
        last_key = Some(key);
    }
    groups
}
