//! CSV, TSV and space-aligned text.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;
use simd_csv::{ZeroCopyByteRecord, ZeroCopyReaderBuilder};

use super::ReadOptions;
use super::dialect::Dialect;
use super::layout::{MAX_FOOTER_ROW_COUNT, SAMPLE_ROW_COUNT, TableLayout};
use super::quotes::MultilineField;
use super::row_batch::RowBatch;
use super::sample_row::SampleRow;
use crate::error::{Error, Result};
use crate::table::Cell;
use crate::{Column, Note, Table};

/// The approximate size of the chunk that one thread parses. Its cells must fit in cache.
const CHUNK_SIZE: usize = 1 << 19;

fn count_byte(byte: u8, text: &[u8]) -> usize {
    memchr::memchr_iter(byte, text).count()
}

pub(super) fn read(text: &str, options: &ReadOptions) -> Result<Table> {
    // A table copied from a chat or a README ends with its code fence.
    let mut text = Cow::Borrowed(text.trim_end().strip_suffix("```").unwrap_or(text));
    let dialect = Dialect::detect(&text, options)?;
    if dialect.separator == b' ' && text.contains('\t') {
        text = text.replace('\t', " ").into();
    }
    let skipped_count = options.skip.unwrap_or(0).min(text.len());
    let start: usize = text.split_inclusive('\n').take(skipped_count).map(str::len).sum();
    let (text, multiline_fields) =
        dialect.mask_quotes(text[start..].as_bytes(), skipped_count + 1)?;

    let (ends, sample) = dialect.sample_rows(&text, skipped_count + 1, SAMPLE_ROW_COUNT)?;
    let mut layout = TableLayout::detect(&sample, options)?;
    let start = layout.first_data_row.checked_sub(1).map_or(0, |previous| ends[previous]);
    let get_line = |offset: usize| skipped_count + 1 + count_byte(b'\n', &text[..offset]);
    let footer = dialect.find_footer(&text, layout.width()).filter(|&footer| {
        footer > start && multiline_fields.last().is_none_or(|field| field.end < footer)
    });
    layout.notes.extend(footer.map(|footer| Note::SkippedFooter { line: get_line(footer) }));

    let chunks = split_chunks(&text, start..footer.unwrap_or(text.len()), &multiline_fields);
    let line_counts: Vec<usize> = chunks.par_iter().map(|chunk| count_byte(b'\n', chunk)).collect();
    let (mut line, mut located_chunks) = (get_line(start), Vec::new());
    for (chunk, line_count) in chunks.into_iter().zip(line_counts) {
        located_chunks.push((chunk, line, line_count.min(chunk.len() / layout.width()) + 1));
        line += line_count;
    }
    let mut batch = layout
        .allocate_batch(located_chunks.iter().map(|&(.., max_row_count)| max_row_count).sum())?;
    // Only a few chunks are parsed at a time, so that their memory is reused. The previous ones are
    // appended meanwhile, so that no thread is idle at the end of either step.
    let mut parsed = Vec::new();
    for chunks in located_chunks.chunks(4 * rayon::current_num_threads()) {
        let parse = |&(chunk, line, limit): &_| {
            dialect.parse_chunk(chunk, line, layout.allocate_batch(limit)?)
        };
        let parse_all = || chunks.par_iter().with_max_len(1).map(parse).collect::<Vec<_>>();
        let (results, ()) = rayon::join(parse_all, || batch.append(&parsed));
        parsed = results.into_iter().collect::<Result<_>>()?;
    }
    batch.append(&parsed);
    Ok(Table { separator: Some(dialect.separator.into()), ..layout.build_table(batch, options)? })
}

/// Splits the `data` range of `text` into chunks at line ends outside the `multiline_fields`.
fn split_chunks<'a>(
    text: &'a [u8],
    data: Range<usize>,
    multiline_fields: &[MultilineField],
) -> Vec<&'a [u8]> {
    let is_outside_quotes = |offset: &usize| {
        multiline_fields
            .get(multiline_fields.partition_point(|field| field.end < *offset))
            .is_none_or(|field| field.start > *offset)
    };
    let (mut chunks, mut start) = (Vec::new(), data.start);
    while start < data.end {
        let from = data.end.min(start + CHUNK_SIZE);
        let mut line_ends =
            memchr::memchr_iter(b'\n', &text[from..data.end]).map(|offset| from + offset);
        let end = line_ends.find(is_outside_quotes).map_or(data.end, |offset| offset + 1);
        chunks.push(&text[start..end]);
        start = end;
    }
    chunks
}

impl Dialect {
    /// Calls `visit` with each record's line and offset, until it returns false. An empty line has
    /// the record `None`.
    fn visit_records(
        self,
        text: &[u8],
        mut line: usize,
        mut visit: impl FnMut(usize, usize, Option<&ZeroCopyByteRecord>) -> Result<bool>,
    ) -> Result<()> {
        let mut builder = ZeroCopyReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.separator).quote(self.quote);
        let mut reader = builder.from_reader(text);
        let has_quotes = memchr::memchr(self.quote, text).is_some();
        loop {
            let mut start = reader.position() as usize;
            while let Some(&byte @ (b'\r' | b'\n')) = text.get(start) {
                start += 1;
                if byte == b'\n' {
                    visit(line, start, None)?;
                    line += 1;
                }
            }
            let record = reader
                .read_byte_record()
                .map_err(|error| Error::File { reason: error.to_string() })?;
            let Some(record) = record else { return Ok(()) };
            if !visit(line, start, Some(&record))? {
                return Ok(());
            }
            line += 1 + if has_quotes { count_byte(b'\n', record.as_slice()) } else { 0 };
        }
    }

    /// The first `limit` rows that are not empty, and the offset of the line after each.
    fn sample_rows(
        self,
        text: &[u8],
        line: usize,
        limit: usize,
    ) -> Result<(Vec<usize>, Vec<SampleRow>)> {
        let mut sample = Vec::new();
        self.visit_records(text, line, |line, start, fields| {
            let Some(fields) = fields else { return Ok(true) };
            let cells = fields.iter().filter(|field| !self.is_aligned || !field.is_empty());
            let record =
                SampleRow { line, cells: cells.map(|field| self.unquote(field).into()).collect() };
            let end = start + fields.as_slice().len();
            let next =
                memchr::memchr(b'\n', &text[end..]).map_or(text.len(), |offset| end + offset + 1);
            if record.iter_nonempty_cells().next().is_some() {
                sample.push((next, record));
            }
            Ok(sample.len() < limit)
        })?;
        Ok(sample.into_iter().unzip())
    }

    /// The offset of the footer: a few lines of text, separated from the table by an empty line.
    fn find_footer(self, text: &[u8], width: usize) -> Option<usize> {
        let is_filler = |byte: &u8| byte.is_ascii_whitespace() || *byte == self.separator;
        let end = text.iter().rposition(|byte| !is_filler(byte))? + 1;
        let iter_lines = || text[..end].rsplit(|&byte| byte == b'\n').take(MAX_FOOTER_ROW_COUNT);
        let footer_line_count = iter_lines().position(|line| line.iter().all(is_filler))?;
        let start = end + 1
            - iter_lines().take(footer_line_count).map(|line| line.len() + 1).sum::<usize>();
        let (_, records) = self.sample_rows(&text[start..], 0, footer_line_count).ok()?;
        records.iter().all(|record| record.is_footnote(width)).then_some(start)
    }

    /// Appends the records of `text`, which starts on `line`, to `batch`.
    fn parse_chunk(self, text: &[u8], line: usize, mut batch: RowBatch) -> Result<RowBatch> {
        let (width, has_quotes) = (batch.columns.len(), memchr::memchr(self.quote, text).is_some());
        let is_empty = |field: &[u8]| self.is_empty(field);
        self.visit_records(text, line, |line, mut start, record| {
            let Some(record) = record.filter(|record| !record.iter().all(is_empty)) else {
                let is_row = record.map_or(1, |record| record.len()) == width;
                batch.empty_lines.extend(is_row.then_some(line));
                return Ok(true);
            };
            if has_quotes {
                self.check_multiline_field(record.as_slice(), line, width)?;
            }
            // Fields beyond the width are padding: between tabs, or else at the end of the line.
            let is_padded = self.is_aligned
                || (self.separator == b'\t' && !record.iter().skip(width).all(is_empty));
            let fields = record.iter().map(|field| {
                let offset = start;
                start += field.len() + 1;
                (field, &text[offset..])
            });
            let has_all_fields = match is_padded {
                true => self
                    .push_fields(fields.filter(|(field, _)| !field.is_empty()), &mut batch.columns),
                false => self.push_fields(fields, &mut batch.columns),
            };
            if !has_all_fields {
                let found =
                    record.iter().filter(|field| !self.is_aligned || !field.is_empty()).count();
                return Err(Error::Ragged { line, found, expected: width });
            }
            batch.lines.push(line);
            Ok(true)
        })?;
        Ok(batch)
    }

    /// Appends one field to each column. Each field comes with the text from its start onwards.
    /// Returns whether the number of fields matches, ignoring empty ones at the end.
    #[inline(never)]
    fn push_fields<'a>(
        self,
        mut fields: impl Iterator<Item = (&'a [u8], &'a [u8])>,
        columns: &mut [Column],
    ) -> bool {
        for column in columns {
            let Some((field, rest)) = fields.next() else { return false };
            if !column.try_push_plain(rest, field.len(), self.quote) {
                column.push(Cell::Text(&self.unquote(field)));
            }
        }
        fields.all(|(field, _)| self.is_empty(field))
    }

    /// Fails if two unrelated quotes, such as ditto marks, have joined the rows between them into
    /// one field.
    fn check_multiline_field(self, record: &[u8], line: usize, width: usize) -> Result<()> {
        let line_count = count_byte(b'\n', record) + 1;
        let iter_rows = || record.split(|&byte| byte == b'\n');
        let is_only_quote = |field: &[u8]| field.trim_ascii() == [self.quote];
        // Two lines of text with a comma in them look like rows of two columns too.
        let spans_rows = line_count > 1
            && iter_rows().all(|row| count_byte(self.separator, row) + 1 == width)
            && (width > 2
                || iter_rows()
                    .flat_map(|row| row.split(|&byte| byte == self.separator))
                    .any(is_only_quote));
        if spans_rows { Err(Error::QuoteSpansRows { line, line_count }) } else { Ok(()) }
    }
}
