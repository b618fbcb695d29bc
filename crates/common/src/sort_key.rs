//! Floats as integers, which sort about twice as fast.

const SIGN_BIT: u64 = 1 << 63;

/// An integer that sorts as the float that it was made from. −0 becomes 0.
///
/// ```
/// use neurosize_common::SortKey;
///
/// let mut keys = [2.5, -0.0, f64::NEG_INFINITY, -1.0, 0.0].map(SortKey::from);
/// keys.sort_unstable();
/// assert_eq!(keys.map(f64::from), [f64::NEG_INFINITY, -1.0, 0.0, 0.0, 2.5]);
/// assert_eq!(keys[2], keys[3]);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortKey(pub u64);

impl From<f64> for SortKey {
    #[inline]
    fn from(value: f64) -> Self {
        let bits = (value + 0.0).to_bits();
        Self(if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits })
    }
}

impl From<SortKey> for f64 {
    #[inline]
    fn from(SortKey(key): SortKey) -> Self {
        Self::from_bits(if key & SIGN_BIT == 0 { !key } else { key & !SIGN_BIT })
    }
}
