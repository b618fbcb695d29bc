//! Large zeroed arrays of `f64`.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::error::{Error, Result};

/// The size of a huge page. Smaller arrays come from the allocator, which can reuse mapped pages.
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// An array that requests huge pages, because the page faults of a matrix in normal pages take
/// longer than clustering it. Untouched pages take no memory.
pub(crate) enum Buffer {
    Small(Vec<f64>),
    /// A mapping of whole huge pages, and the number of bytes in use.
    Large(MmapMut, usize),
}

impl Buffer {
    pub(crate) fn zeroed(length: usize) -> Result<Self> {
        let bytes = length.saturating_mul(size_of::<f64>());
        if bytes < HUGE_PAGE_BYTES {
            return Ok(Self::Small(vec![0.0; length]));
        }
        let map = bytes
            .checked_next_multiple_of(HUGE_PAGE_BYTES)
            .and_then(|mapped_bytes| MmapMut::map_anon(mapped_bytes).ok());
        let map = map.ok_or(Error::OutOfMemory { bytes })?;
        #[cfg(target_os = "linux")]
        // The advice is only a hint, so its failure is ignored.
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self::Large(map, bytes))
    }
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Self::Small(values) => values,
            Self::Large(map, bytes) => bytemuck::cast_slice(&map[..*bytes]),
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Small(values) => values,
            Self::Large(map, bytes) => bytemuck::cast_slice_mut(&mut map[..*bytes]),
        }
    }
}
