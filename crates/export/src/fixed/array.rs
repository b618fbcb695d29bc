//! An integer header's arrays of constants.

/// Integers, stored in the narrowest type that holds them all.
#[derive(Debug, Clone)]
pub(crate) struct ConstantArray {
    pub(crate) name: &'static str,
    pub(crate) values: Vec<i64>,
}

impl ConstantArray {
    pub(crate) fn new(name: &'static str, values: impl IntoIterator<Item = i64>) -> Self {
        Self { name, values: values.into_iter().collect() }
    }

    /// Whether it needs an array. If all its values are equal, the code holds a literal instead.
    pub(crate) fn is_stored(&self) -> bool {
        self.values.windows(2).any(|pair| pair[0] != pair[1])
    }

    /// The C type of an element, and its size in bytes.
    pub(crate) fn choose_type(&self) -> (&'static str, usize) {
        fn fits<T: TryFrom<i64>>(values: &[i64]) -> bool {
            values.iter().all(|&value| T::try_from(value).is_ok())
        }
        match &self.values[..] {
            values if fits::<u8>(values) => ("uint8_t", 1),
            values if fits::<i8>(values) => ("int8_t", 1),
            values if fits::<u16>(values) => ("uint16_t", 2),
            values if fits::<i16>(values) => ("int16_t", 2),
            values if fits::<i32>(values) => ("int32_t", 4),
            _ => ("int64_t", 8),
        }
    }

    pub(crate) fn count_bytes(&self) -> usize {
        if self.is_stored() { self.values.len() * self.choose_type().1 } else { 0 }
    }
}
