//! Selecting a cluster count from a history.

use serde::{Deserialize, Serialize};

use crate::{History, HistoryLevel};

/// The R² at which Silvestre et al. cut their trees.
const MIN_R2: f64 = 0.8;
/// A merge that reduces R² by more than this is taken to join distinct clusters.
const MAX_SPR2: f64 = 0.05;
/// A CCC above this is customarily taken as evidence of real clusters.
const MIN_PEAK_CCC: f64 = 2.0;

/// A rule that selects the number of clusters, q. Under every rule, one or two rows or all-equal
/// rows are one cluster, and ties go to the smaller q.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Rule {
    /// The q before the largest increase in merge height: the paper's "D".
    Jump,
    /// The smallest q with R² of at least 0.8.
    R2,
    /// The q before the first merge that reduces R² by more than 0.05.
    Spr2,
    /// The highest pseudo-F for q from 2 to n/5.
    PseudoF,
    /// The q before the merge with the highest pseudo-T², among merges to n/5 clusters or fewer.
    PseudoT2,
    /// The q at which R² exceeds its expected value most; 1 if it never does.
    ExpectedR2,
    /// The first peak of the CCC above 2, counting up from one cluster; 1 if there is none.
    Ccc,
}

impl Rule {
    /// Every rule.
    pub const ALL: &[Self] = {
        use Rule::*;
        &[Jump, R2, Spr2, PseudoF, PseudoT2, ExpectedR2, Ccc]
    };
}

impl History {
    /// The number of clusters that `rule` selects.
    pub fn clusters(&self, rule: Rule) -> usize {
        let (levels, row_count) = (self.levels(), self.levels().len() + 1);
        if row_count <= 2 || levels[0].r2.is_none() {
            return 1;
        }
        let ascending_levels = || levels.iter().rev();
        let eligible_levels = || ascending_levels().take((row_count / 5).max(2));
        // Where the within-cluster variance is zero, a ratio to it counts as infinite.
        let has_zero_variance = |level: &HistoryLevel| level.r2 == Some(1.0);
        let or_infinity =
            |value: Option<f64>, is_infinite: bool| value.or(is_infinite.then_some(f64::INFINITY));
        let adjacent_levels = || ascending_levels().zip(ascending_levels().skip(1));
        match rule {
            Rule::Jump => find_best_count(adjacent_levels().map(|(after, before)| {
                (
                    before.clusters,
                    Some(after.height - before.height).filter(|&increase| increase > 0.0),
                )
            })),
            Rule::R2 => ascending_levels()
                .find(|level| level.r2 >= Some(MIN_R2))
                .map_or(row_count, |level| level.clusters),
            Rule::Spr2 => levels
                .iter()
                .find(|level| level.spr2 > Some(MAX_SPR2))
                .map_or(1, |level| level.clusters + 1),
            Rule::PseudoF => find_best_count(eligible_levels().map(|level| {
                (level.clusters, or_infinity(level.pseudo_f, has_zero_variance(level)))
            })),
            Rule::PseudoT2 => find_best_count(adjacent_levels().take(eligible_levels().len()).map(
                |(after, before)| {
                    (
                        before.clusters,
                        or_infinity(
                            after.pseudo_t2,
                            has_zero_variance(before) && !has_zero_variance(after),
                        ),
                    )
                },
            )),
            Rule::ExpectedR2 => find_best_count(eligible_levels().map(|level| {
                (
                    level.clusters,
                    level.r2.zip(level.expected_r2).map(|(r2, expected)| r2 - expected),
                )
            })),
            Rule::Ccc => {
                let ccc = |level: &HistoryLevel| {
                    or_infinity(level.ccc, has_zero_variance(level) && level.expected_r2.is_some())
                };
                let peak = adjacent_levels().find(|(level, next)| {
                    ccc(level) > Some(MIN_PEAK_CCC) && ccc(level) >= ccc(next)
                });
                peak.map_or(1, |(level, _)| level.clusters)
            }
        }
    }
}

/// The first cluster count with the highest score; 1 if none has a score.
fn find_best_count(scores: impl Iterator<Item = (usize, Option<f64>)>) -> usize {
    scores.fold((1, None), |best, next| if next.1 > best.1 { next } else { best }).0
}
