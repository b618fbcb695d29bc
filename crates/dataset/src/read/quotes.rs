//! Distinguishing the quotes that enclose a field from literal ones, such as an inch mark.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter};
use rayon::prelude::*;

use super::SCAN_CHUNK_SIZE;
use super::dialect::Dialect;
use crate::error::{Error, Result};

/// Replaces a literal quote, so that the CSV parser ignores it. UTF-8 never has this byte.
const MASKED_QUOTE: u8 = 0xff;

/// The byte range of a quoted field that contains a line end.
pub(super) type MultilineField = Range<usize>;

impl Dialect {
    /// The text with its literal quotes replaced by `MASKED_QUOTE`, and the fields that span lines.
    pub(super) fn mask_quotes(
        self,
        text: &[u8],
        first_line: usize,
    ) -> Result<(Cow<'_, [u8]>, Vec<MultilineField>)> {
        let is_boundary = |byte: Option<&u8>| {
            byte.is_none_or(|byte| [self.separator, b'\n', b'\r'].contains(byte))
        };
        let is_significant = |byte: &&u8| **byte == self.separator || !b" \t".contains(byte);
        let opens_field = |offset: usize| is_boundary(text[..offset].iter().rfind(is_significant));
        let closes_field =
            |offset: usize| is_boundary(text[offset + 1..].iter().find(is_significant));
        let spans_lines = |from: usize, to: usize| memchr(b'\n', &text[from..to]).is_some();

        let (mut masked, mut multiline_fields) = (Cow::Borrowed(text), Vec::new());
        // Many files have no quotes, so the search for the first runs in parallel.
        let has_quote = |chunk| memchr(self.quote, chunk).is_some();
        let first_chunk = text.par_chunks(SCAN_CHUNK_SIZE).position_first(has_quote);
        let start = first_chunk.map_or(text.len(), |index| index * SCAN_CHUNK_SIZE);
        let mut quotes =
            memchr_iter(self.quote, &text[start..]).map(|offset| start + offset).peekable();
        while let Some(open) = quotes.next() {
            if !opens_field(open) {
                masked.to_mut()[open] = MASKED_QUOTE;
                continue;
            }
            let mut has_inner = false;
            loop {
                let is_inner = |offset: usize| !opens_field(offset) && !spans_lines(open, offset);
                let is_doubled = |offset: usize| text.get(offset + 1) == Some(&self.quote);
                let may_end_field =
                    |offset: usize| !has_inner && (closes_field(offset) || is_doubled(offset));
                match quotes.next_if(|&offset| may_end_field(offset) || is_inner(offset)) {
                    Some(offset) if is_doubled(offset) && !has_inner => drop(quotes.next()),
                    Some(offset) if closes_field(offset) => {
                        break multiline_fields
                            .extend(spans_lines(open, offset).then_some(open..offset));
                    }
                    Some(offset) => (masked.to_mut()[offset], has_inner) = (MASKED_QUOTE, true),
                    // As in: "Best" before
                    None if has_inner => break masked.to_mut()[open] = MASKED_QUOTE,
                    None => {
                        let line = first_line + memchr_iter(b'\n', &text[..open]).count();
                        return Err(Error::UnclosedQuote { line });
                    }
                }
            }
        }
        Ok((masked, multiline_fields))
    }

    pub(super) fn is_empty(self, field: &[u8]) -> bool {
        field.iter().all(|&byte| byte <= b' ' || byte == self.quote)
            && self.unquote(field).trim().is_empty()
    }

    /// The text of a field of the masked text.
    pub(super) fn unquote(self, field: &[u8]) -> Cow<'_, str> {
        let field = match field.trim_ascii() {
            [open, inner @ .., close] if [*open, *close] == [self.quote; 2] => inner,
            unquoted => unquoted,
        };
        match str::from_utf8(field) {
            Ok(text) if !field.contains(&self.quote) => text.into(),
            _ => {
                let mut bytes = simd_csv::unescape(field, self.quote).into_owned();
                bytes
                    .iter_mut()
                    .filter(|byte| **byte == MASKED_QUOTE)
                    .for_each(|byte| *byte = self.quote);
                String::from_utf8_lossy(&bytes).into_owned().into()
            }
        }
    }
}
