//! The chips and the number formats that a header is built for.

use neurosize_common::BadArgument;
use serde::{Deserialize, Serialize};
use strum::VariantNames;

/// The number format of a C header.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    /// `float`, as the model itself does.
    Float,
    /// Integers only.
    Fixed,
}

/// A microcontroller. It decides a header's [`Footprint`](crate::Footprint), and not its code:
/// every header compiles for every chip.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[non_exhaustive]
pub enum Mcu {
    /// Arm's Cortex-M4 with its single-precision floating-point unit.
    #[default]
    #[serde(rename = "cortex-m4f")]
    #[strum(serialize = "cortex-m4f")]
    CortexM4f,
    /// Arm's Cortex-M0+, which has neither floating point nor division.
    #[serde(rename = "cortex-m0plus")]
    #[strum(serialize = "cortex-m0plus")]
    CortexM0Plus,
    /// The 8-bit AVR of the Arduino Uno.
    #[serde(rename = "atmega328p")]
    #[strum(serialize = "atmega328p")]
    Atmega328p,
}

impl Mcu {
    /// The chip with this `name`.
    ///
    /// # Errors
    /// If there is none. The message lists the names.
    pub fn parse(name: &str) -> Result<Self, BadArgument> {
        let allowed = format!("one of {}", Self::VARIANTS.join(", "));
        name.parse().map_err(|_| BadArgument::new("mcu", allowed, format_args!("{name:?}")))
    }

    /// The chip's name as its maker writes it, after an indefinite article.
    pub fn describe(self) -> &'static str {
        match self {
            Self::CortexM4f => "a Cortex-M4F",
            Self::CortexM0Plus => "a Cortex-M0+",
            Self::Atmega328p => "an ATmega328P",
        }
    }

    /// The arithmetic that a byte budget counts: integers if `is_fixed`, or if the chip has no
    /// floating-point unit.
    pub fn choose_arithmetic(self, is_fixed: bool) -> Arithmetic {
        if is_fixed || self != Self::CortexM4f { Arithmetic::Fixed } else { Arithmetic::Float }
    }

    /// The bytes of flash and of RAM, if the name identifies one part and not a family.
    pub fn get_capacity(self) -> Option<(usize, usize)> {
        (self == Self::Atmega328p).then_some((32_768, 2_048))
    }
}
