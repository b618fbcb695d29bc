//! The integer formats that a header can have.

/// The widths of an integer header's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Precision {
    pub(crate) weight_bits: u32,
    /// The width of sums and of every intermediate result.
    pub(crate) sum_bits: u32,
    /// Whether each tanh neuron has a scale of its own, so that it uses the whole range of a weight.
    pub(crate) has_neuron_factors: bool,
    /// Whether the inputs' units trade range for resolution.
    pub(crate) has_fine_units: bool,
}

impl Precision {
    /// From the least flash to the most accurate.
    pub(crate) const ALL: [Self; 6] = [
        Self::new(8, 32),
        Self { has_neuron_factors: true, ..Self::new(8, 32) },
        Self::new(16, 32),
        Self::new(16, 64),
        Self::new(32, 64),
        Self { has_fine_units: true, ..Self::new(32, 64) },
    ];

    const fn new(weight_bits: u32, sum_bits: u32) -> Self {
        Self { weight_bits, sum_bits, has_neuron_factors: false, has_fine_units: false }
    }

    pub(crate) fn is_wide(self) -> bool {
        self.sum_bits == 64
    }

    /// `narrow` with 32-bit sums, and otherwise `wide`.
    pub(crate) fn select<T>(self, narrow: T, wide: T) -> T {
        if self.is_wide() { wide } else { narrow }
    }

    /// The fraction bits of a tanh neuron, and of a quotient.
    pub(crate) fn get_value_bits(self) -> u32 {
        self.select(15, 28)
    }

    /// The fraction bits of an exponent, and of its power. Three fewer than a value has lets one
    /// division serve both tanh and the clipping of outliers.
    pub(crate) fn get_exponent_bits(self) -> u32 {
        self.get_value_bits() - 3
    }

    /// The exponential function is constant beyond this, as an exponent.
    pub(crate) fn get_max_exponent(self) -> i64 {
        self.select(8, 16) << self.get_exponent_bits()
    }

    /// The number of times that the exponential function doubles its argument.
    pub(crate) fn get_doubling_count(self) -> u32 {
        self.select(12, 20)
    }

    /// The bits that each doubling drops before it squares, so that the square fits a sum.
    pub(crate) fn get_square_shift(self) -> u32 {
        self.select(3, 6)
    }

    /// The fraction bits of a base-2 logarithm.
    pub(crate) fn get_logarithm_bits(self) -> u32 {
        self.select(16, 24)
    }

    /// ln 2, as an exponent.
    pub(crate) fn get_ln_2(self) -> i64 {
        (std::f64::consts::LN_2 * compute_power(self.get_exponent_bits())) as i64
    }
}

/// 2 to the power of `exponent`.
pub(crate) fn compute_power(exponent: impl Into<f64>) -> f64 {
    exponent.into().exp2()
}
