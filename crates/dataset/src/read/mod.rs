//! Reading files into a [`Table`].

mod archive;
mod arff;
#[cfg(feature = "parquet")]
mod arrow;
mod delimited;
mod dialect;
mod encoding;
mod header;
mod layout;
#[cfg(feature = "parquet")]
mod parquet;
mod quotes;
mod row_batch;
mod sample_row;
mod totals;
#[cfg(feature = "xlsx")]
mod xlsx;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::{DateOrder, Decimal, Table};

/// The number of bytes that one thread scans at a time.
const SCAN_CHUNK_SIZE: usize = 1 << 16;

/// The magic numbers of unsupported formats that users may pass as a table.
const UNSUPPORTED_FORMATS: [(&[u8], &str); 11] = [
    (b"\xd0\xcf\x11\xe0", "an xls workbook, or one with a password"),
    (b"BZh9", "a bzip2 archive"),
    (b"\xfd7zXZ", "an xz archive"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive"),
    (b"7z\xbc\xaf", "a 7-Zip archive"),
    (b"\x1f\x8b", "a gzip archive within another archive"),
    (b"SQLite format", "an SQLite database"),
    (b"ARROW1", "an Arrow or Feather file"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"%PDF-", "a PDF document"),
];

/// Overrides for what is inferred about a file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    /// The text encoding, by its WHATWG label, such as `windows-1250`.
    pub encoding: Option<String>,
    /// The ASCII character between fields. A space matches any run of spaces and tabs.
    pub separator: Option<u8>,
    /// The number of lines above the table and its header.
    pub skip: Option<usize>,
    /// Whether the table starts with column names.
    pub header: Option<bool>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The order of day and month.
    pub dates: Option<DateOrder>,
    /// The worksheet; by default the first visible one that holds a table.
    pub sheet: Option<String>,
    /// Markers for a missing value, such as `-200` or `unknown`.
    pub missing: Vec<String>,
    /// Whether an empty row within the table is kept, so that predictions line up with the file.
    pub keep_empty_rows: bool,
}

/// Reads the bytes of a delimited text, ARFF, xlsx or Parquet file, which may be gzipped or the
/// only file of a zip archive. The content determines the format.
///
/// # Errors
/// If the format is unsupported, the file is damaged or has no rows, its rows differ in length, it
/// exceeds a limit, or `options` names a sheet and the file is not a workbook.
///
/// ```
/// let table = neurosize_dataset::read(b"Survey\n\nsize;kind\n1,5;a\n2,25;b\n".to_vec(), &Default::default())?;
/// assert_eq!((table.names(), table.rows()), (vec!["size", "kind"], 2));
/// # Ok::<(), neurosize_dataset::Error>(())
/// ```
pub fn read(bytes: Vec<u8>, options: &ReadOptions) -> Result<Table> {
    let bytes = archive::decompress(bytes)?;
    if let Some((_, format)) =
        UNSUPPORTED_FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic))
    {
        return Err(Error::Unsupported { format });
    }
    if let Some(sheet) = options.sheet.as_ref().filter(|_| !bytes.starts_with(b"PK\x03\x04")) {
        let allowed = "omitted unless the file is an xlsx workbook";
        return Err(Error::argument("the sheet", allowed, format_args!("{sheet:?}")));
    }
    let table = match bytes[..] {
        #[cfg(feature = "xlsx")]
        [b'P', b'K', 3, 4, ..] => xlsx::read(&bytes, options),
        #[cfg(feature = "parquet")]
        [b'P', b'A', b'R', b'1', 0..8 | 14..32, ..] => parquet::read(bytes),
        _ => match encoding::decode_text(&bytes, options.encoding.as_deref())? {
            text if arff::is_arff(&text) => arff::read(&text),
            text => match detect_markup(&text) {
                Some(format) => Err(Error::Unsupported { format }),
                None => delimited::read(&text, options),
            },
        },
    };
    Ok(Table {
        decimal: options.decimal,
        dates: options.dates,
        missing: options.missing.clone(),
        ..table?
    })
}

/// The name of the format, if `text` is JSON or markup and not delimited text.
fn detect_markup(text: &str) -> Option<&'static str> {
    let start: String = text.chars().filter(|c| !c.is_whitespace()).take(10).collect();
    let has_prefix =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| start.to_lowercase().starts_with(prefix));
    let is_array_line = text.lines().next().is_some_and(|line| {
        line.starts_with('[')
            && line.trim_end().ends_with(']')
            && line.contains(',')
            && line.matches('[').count() == 1
    });
    if has_prefix(&["{\"", "[{", "[[", "[\""]) || is_array_line {
        Some("JSON or JSON Lines")
    } else {
        has_prefix(&["<?xml", "<!doctype", "<html", "<table"]).then_some("XML or HTML")
    }
}

/// As [`read`], from a file. A large one is loaded on all threads.
///
/// # Errors
/// As [`read`], and if the file cannot be opened or loaded.
pub fn read_file(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Table> {
    if path.as_ref().is_dir() {
        return Err(Error::Directory);
    }
    let to_error = |error: io::Error| Error::File { reason: error.to_string() };
    read(load_file(path.as_ref()).map_err(to_error)?, options)
}

/// Loads a file in parallel chunks, because its page faults take as long as parsing it.
fn load_file(path: &Path) -> io::Result<Vec<u8>> {
    const CHUNK_SIZE: usize = 4 << 20;
    let length = path.metadata()?.len() as usize;
    if length <= CHUNK_SIZE {
        return std::fs::read(path);
    }
    let mut bytes = bytemuck::try_zeroed_vec(length).map_err(|()| io::ErrorKind::OutOfMemory)?;
    bytes.par_chunks_mut(CHUNK_SIZE).enumerate().try_for_each(|(index, chunk)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((index * CHUNK_SIZE) as u64))?;
        file.read_exact(chunk)
    })?;
    Ok(bytes)
}
