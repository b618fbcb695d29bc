//! The linkages and their two forms.

use serde::{Deserialize, Serialize};

/// The distance from the union of clusters A and B, of sizes a and b, to a cluster K of size k.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Linkage {
    /// min(d(A,K), d(B,K))
    Single,
    /// max(d(A,K), d(B,K))
    Complete,
    /// (a d(A,K) + b d(B,K)) / (a + b)
    Average,
    /// (d(A,K) + d(B,K)) / 2
    Weighted,
    /// (a d(A,K) + b d(B,K)) / (a + b) − ab d(A,B) / (a + b)²
    Centroid,
    /// (d(A,K) + d(B,K)) / 2 − d(A,B) / 4
    Median,
    /// ((a + k) d(A,K) + (b + k) d(B,K) − k d(A,B)) / (a + b + k)
    Ward,
}

/// What d means in the formulas of centroid, median and Ward linkage.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// Squared distances, with heights reported as their roots, as in SciPy and R's `ward.D2`.
    #[default]
    Geometric,
    /// Plain distances, as in Silvestre et al. (2008) and R's `centroid`, `median` and `ward.D`.
    Unsquared,
}

impl Linkage {
    /// Every linkage.
    pub const ALL: [Self; 7] = {
        use Linkage::*;
        [Single, Complete, Average, Weighted, Centroid, Median, Ward]
    };

    /// The six that Silvestre et al. (2008) compare, in the order of their tables.
    pub const PAPER: [Self; 6] = {
        use Linkage::*;
        [Single, Average, Centroid, Complete, Median, Ward]
    };

    /// Whether a merge is never lower than the one before it.
    pub fn is_monotone(self) -> bool {
        !matches!(self, Self::Centroid | Self::Median)
    }

    /// Whether the linkage is a function of the clusters' centres.
    pub(crate) fn uses_centres(self) -> bool {
        matches!(self, Self::Centroid | Self::Median | Self::Ward)
    }

    /// Whether the formula runs on squared distances.
    pub(crate) fn is_squared(self, form: Form) -> bool {
        self.uses_centres() && form == Form::Geometric
    }

    /// The weight that a cluster of `size` has in its union with one of `other_size`.
    pub(crate) fn compute_weight(self, size: f64, other_size: f64) -> f64 {
        match self {
            Self::Weighted | Self::Median => 0.5,
            _ => size / (size + other_size),
        }
    }
}

/// Ward's d is the centroid d divided by the sum of this over both clusters.
pub(crate) fn compute_ward_term(size: usize) -> f64 {
    0.5 / size as f64
}
