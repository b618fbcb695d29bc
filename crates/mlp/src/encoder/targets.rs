//! The links of regression targets.

use ndarray::{ArrayView1, Axis};
use neurosize_dataset::{Dataset, Scaler, Targets};
use serde::{Deserialize, Serialize};

use super::Encoder;
use super::statistics::{find_range, is_right_skewed};

/// A link's loss is multiplied by at most this. A target that needs more varies so little that the
/// link is linear over its range, and the `f32` loss would be lost in rounding.
const MAX_LOSS_FACTOR: f32 = 1e3;

/// The function of a target's mean that the network models. Each has its canonical loss, scaled so
/// that near the target's mean it equals half the squared error in deviations.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Link {
    /// The mean itself, with the squared error.
    Identity,
    /// Its logarithm, with the Poisson deviance, for non-negative targets whose effects multiply.
    Log,
    /// Its log-odds, with the cross-entropy, for fractions from 0 to 1.
    Logit,
}

impl Link {
    /// The link to try for a target with these `values`: [`Link::Log`] if they are non-negative
    /// and right-skewed, and [`Link::Logit`] if they are fractions. Skewed fractions get the logit
    /// only if they pass one half.
    pub fn propose(values: ArrayView1<f64>) -> Self {
        let is_skewed = is_right_skewed(values);
        let is_suitable = |link| fit_link(link, values).is_some();
        if (!is_skewed || find_range(values).1 > 0.5) && is_suitable(Self::Logit) {
            Self::Logit
        } else if is_skewed && is_suitable(Self::Log) {
            Self::Log
        } else {
            Self::Identity
        }
    }
}

/// How an output's sum becomes a target's value. With the target's scale and mean from
/// [`Encoder::targets`], that is link⁻¹(sum × `gain` + `offset`) × scale + mean, clamped to the bounds.
///
/// `gain` and `offset` give the sum the same meaning under every link: 0 is the target's mean, and
/// near it a unit is one deviation. One penalty therefore suits all links.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TargetTransform {
    /// The link.
    pub link: Link,
    /// The factor of the sum; 1 for the identity.
    pub gain: f32,
    /// The link's value at the target's mean; 0 for the identity.
    pub offset: f32,
    /// No prediction is lower.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub minimum: Option<f64>,
    /// No prediction is higher.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maximum: Option<f64>,
}

impl TargetTransform {
    pub(crate) const IDENTITY: Self =
        Self { link: Link::Identity, gain: 1.0, offset: 0.0, minimum: None, maximum: None };

    /// The minimum and the maximum, which are infinite where there is no bound.
    pub fn get_bounds(&self) -> (f64, f64) {
        (self.minimum.unwrap_or(f64::NEG_INFINITY), self.maximum.unwrap_or(f64::INFINITY))
    }

    /// The target's deviation before its scale is applied: the inverse link's slope at a sum of 0.
    pub fn compute_deviation(&self) -> f32 {
        match self.link {
            Link::Identity => self.gain,
            Link::Log => self.gain * self.offset.exp(),
            Link::Logit => self.gain / (2.0 + 2.0 * self.offset.cosh()),
        }
    }

    /// The factor that makes the curvature of the link's loss 1 at a sum of 0.
    pub(crate) fn compute_loss_factor(&self) -> f32 {
        (self.gain * self.compute_deviation()).recip()
    }
}

/// The transform and the scale for a `link` other than the identity, if `values` are in its domain.
fn fit_link(link: Link, values: ArrayView1<f64>) -> Option<(TargetTransform, f64)> {
    let ((minimum, maximum), mean) = (find_range(values), values.mean()?);
    let deviation = values.std(0.0);
    let (gain, offset, scale) = match link {
        Link::Log if minimum >= 0.0 => (deviation / mean, 0.0, mean),
        Link::Logit if minimum >= 0.0 && maximum <= 1.0 => {
            (deviation / (mean * (1.0 - mean)), (mean / (1.0 - mean)).ln(), 1.0)
        }
        _ => return None,
    };
    let transform = TargetTransform {
        link,
        gain: gain as f32,
        offset: offset as f32,
        ..TargetTransform::IDENTITY
    };
    (scale.is_normal() && transform.compute_loss_factor() <= MAX_LOSS_FACTOR)
        .then_some((transform, scale))
}

impl Encoder {
    /// The same inputs and bounds with one of `links` for each regression target, fitted to the
    /// training rows `data`. A target gets [`Link::Identity`] if its values are outside its link's
    /// domain, or if `links` is too short. An encoder for classes is unchanged.
    #[must_use]
    pub fn with_links(&self, data: &Dataset, links: &[Link]) -> Self {
        let values = match data.targets() {
            Targets::Values(values) if values.ncols() == self.transforms.len() => values,
            _ => return self.clone(),
        };
        let standard = Scaler::fit(values.view());
        let (mut means, mut scales) = (standard.means().to_vec(), standard.scales().to_vec());
        let mut transforms = Vec::new();
        for (index, (values, old)) in values.axis_iter(Axis(1)).zip(&*self.transforms).enumerate() {
            let mut transform = TargetTransform::IDENTITY;
            if let Some(fitted) = links.get(index).and_then(|&link| fit_link(link, values)) {
                (transform, scales[index]) = fitted;
                means[index] = 0.0;
            }
            transforms.push(TargetTransform {
                minimum: old.minimum,
                maximum: old.maximum,
                ..transform
            });
        }
        let targets = Scaler::new(means, scales).expect("each scale is a positive normal number");
        let Self { schema, columns, inputs, roles, .. } = self.clone();
        Self { columns, inputs, roles, ..Self::new(schema, Some(targets), transforms.into()) }
    }
}
