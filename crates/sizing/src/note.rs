//! Notes on a result, as data and as text.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::spelling::RustSpelling;
use crate::{Advice, OverlookedClass, ResamplingNote, Spelling, dataset};

/// A note on the data or the search. It displays, and is serialised, as a sentence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each sentence explains its fields")]
pub enum Note {
    /// How the table was read.
    Data(dataset::Note),
    /// How the rows depend on each other.
    Resampling(ResamplingNote),
    Outlier {
        column: String,
        location: String,
        value: f64,
        is_excluded: bool,
    },
    TreesSampled {
        rows: usize,
        total_rows: usize,
    },
    FuzzySampled {
        rows: usize,
        total_rows: usize,
    },
    FuzzyUnbounded {
        clusters: usize,
    },
    SearchSampled {
        rows: usize,
        total_rows: usize,
    },
    LargestSize {
        max_hidden: usize,
    },
    RareClasses {
        first: String,
        others: usize,
        folds: usize,
    },
    /// Balancing changes what the probabilities mean.
    Balanced,
    /// A rare class is ranked well, and seldom or never predicted.
    OverlookedClass(OverlookedClass),
    /// A note from the caller, or one that was read back from JSON.
    Sentence(String),
}

impl Note {
    /// The note with its advice in the `spelling` of an interface. One without advice is unchanged.
    #[must_use]
    pub fn respell(self, spelling: &dyn Spelling) -> Self {
        match self {
            Self::Resampling(_) | Self::Outlier { .. } | Self::OverlookedClass(_) => {
                Self::Sentence(self.describe(spelling))
            }
            _ => self,
        }
    }

    fn describe(&self, spelling: &dyn Spelling) -> String {
        match self {
            Self::Data(note) => note.to_string(),
            Self::Resampling(note) => note.describe(|advice| spelling.format_advice(advice)),
            Self::Outlier { column, location, value, is_excluded: true } => format!(
                "The value {value} on {location} is an outlier in column {column:?}, and the rest \
                 of its row is ordinary, so that row is excluded. If it is real, {}.",
                spelling.format_advice(Advice::Keep(column))
            ),
            Self::Outlier { column, location, value, is_excluded: false } => format!(
                "The value {value} on {location} is an outlier in column {column:?}. Its row is \
                 still used; check that the value is real."
            ),
            Self::TreesSampled { rows, total_rows } => {
                format!("The trees come from a seeded sample of {rows} of the {total_rows} rows.")
            }
            Self::FuzzySampled { rows, total_rows } => format!(
                "The fuzzy clusters come from a seeded sample of {rows} of the {total_rows} rows."
            ),
            Self::FuzzyUnbounded { clusters } => format!(
                "The fuzzy validity was still falling at {clusters} clusters, so that estimate is unreliable."
            ),
            Self::SearchSampled { rows, total_rows } => format!(
                "The search ran on a seeded sample of {rows} of the {total_rows} rows. The final network was \
                 fitted on all of them."
            ),
            Self::LargestSize { max_hidden } => format!(
                "The search was limited to {max_hidden} neurons, which is under twice the answer; more might do better."
            ),
            Self::RareClasses { first, others, folds } => {
                let others =
                    if *others == 0 { String::new() } else { format!(" and {others} more") };
                format!(
                    "Class {first:?}{others} cannot be in every fold, with under {folds} rows; expect errors there."
                )
            }
            Self::Balanced => {
                "With balancing, the probabilities assume equal class frequencies. To get \
                 this table's, multiply each by its class's frequency and normalise."
                    .into()
            }
            Self::OverlookedClass(class) => {
                let advice =
                    spelling.format_advice(Advice::Cost(&class.name, class.balancing_cost));
                format!("{class} To predict it, give it a misclassification cost: {advice}.")
            }
            Self::Sentence(sentence) => sentence.clone(),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.describe(&RustSpelling))
    }
}

impl From<Note> for String {
    fn from(note: Note) -> Self {
        note.to_string()
    }
}

impl From<String> for Note {
    fn from(sentence: String) -> Self {
        Self::Sentence(sentence)
    }
}

impl From<dataset::Note> for Note {
    fn from(note: dataset::Note) -> Self {
        Self::Data(note)
    }
}
