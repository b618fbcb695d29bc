//! Decoding bytes into text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use rayon::prelude::*;

use super::SCAN_CHUNK_SIZE;
use crate::error::{Error, Result};

/// Decodes `bytes` in the encoding `label`, or the detected one. A carriage return that ends a
/// line by itself becomes a line feed.
pub(super) fn decode_text<'a>(bytes: &'a [u8], label: Option<&str>) -> Result<Cow<'a, str>> {
    /// The number of bytes that the detector gets on either side of the first that is not ASCII.
    const SAMPLE_SIZE: usize = 1 << 16;
    let encoding = match label {
        Some(label) => Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            Error::argument("the encoding", "a label such as utf-8 or windows-1252", label)
        })?,
        None => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            let chunk = bytes.par_chunks(SCAN_CHUNK_SIZE).position_first(|chunk| !chunk.is_ascii());
            let start = chunk.map_or(bytes.len(), |chunk| chunk * SCAN_CHUNK_SIZE);
            let first = start + Encoding::ascii_valid_up_to(&bytes[start..]);
            let end = bytes.len().min(first + SAMPLE_SIZE);
            detector.feed(&bytes[first.saturating_sub(SAMPLE_SIZE)..end], end == bytes.len());
            detector.guess(None, Utf8Detection::Allow)
        }
    };
    let (text, encoding, has_errors) = encoding.decode(bytes);
    let control_count = text.bytes().take(1000).filter(|&byte| byte < b'\t').count();
    if has_errors || 20 * control_count > text.len().min(1000) {
        return Err(Error::NotText { encoding: encoding.name() });
    }
    let is_lone_return = |offset: usize| !text[offset + 1..].starts_with(['\r', '\n']);
    let has_lone_returns =
        text.as_bytes().par_chunks(SCAN_CHUNK_SIZE).enumerate().any(|(index, chunk)| {
            memchr::memchr_iter(b'\r', chunk)
                .any(|offset| is_lone_return(index * SCAN_CHUNK_SIZE + offset))
        });
    Ok(if has_lone_returns { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text })
}
