//! Decompressing gzip files and zip archives.

use std::io::{self, Read};

use flate2::bufread::GzDecoder;

use crate::error::{Error, Result, check_limit};

/// The maximum size of a file after decompression, in bytes.
const MAX_DECOMPRESSED_SIZE: usize = u32::MAX as usize;

/// The content of a gzip file or of a zip archive of one file. Other files, including workbooks,
/// are returned unchanged.
pub(super) fn decompress(bytes: Vec<u8>) -> Result<Vec<u8>> {
    match bytes[..] {
        [0x1f, 0x8b, ..] => decompress_gzip(&bytes),
        #[cfg(feature = "xlsx")]
        [b'P', b'K', 3, 4, ..] => Ok(decompress_zip(&bytes)?.unwrap_or(bytes)),
        _ => Ok(bytes),
    }
}

fn decompress_gzip(mut input: &[u8]) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    while !input.is_empty() {
        append_stream(GzDecoder::new(&mut input), "gzip", &mut output)?;
        // Block devices and tape formats pad a member with zeros, which gzip(1) ignores.
        input = &input[input.iter().take_while(|&&byte| byte == 0).count()..];
    }
    Ok(output)
}

/// The archive's only file, or `None` if the archive is an Office document.
#[cfg(feature = "xlsx")]
fn decompress_zip(input: &[u8]) -> Result<Option<Vec<u8>>> {
    const FORMAT: &str = "an xlsx workbook or a zip archive";
    let to_error = |error: zip::result::ZipError| Error::Unreadable {
        format: FORMAT,
        reason: error.to_string(),
    };
    let mut archive = zip::ZipArchive::new(io::Cursor::new(input)).map_err(to_error)?;
    let names = archive.file_names().map(|name| name.map(String::from).map_err(to_error));
    let mut names: Vec<String> = names.collect::<Result<_>>()?;
    // The macOS archiver adds a resource fork for each file.
    names.retain(|name| !name.ends_with('/') && !name.starts_with("__MACOSX/"));
    let has_file = |expected: &str| names.iter().any(|name| name.eq_ignore_ascii_case(expected));
    match &names[..] {
        _ if has_file("[Content_Types].xml") || has_file("xl/workbook.xml") => Ok(None),
        _ if has_file("mimetype") => Err(Error::Unsupported { format: "an OpenDocument file" }),
        [] => Err(Error::Empty),
        [name] => {
            let mut output = Vec::new();
            append_stream(archive.by_name(name).map_err(to_error)?, FORMAT, &mut output)?;
            Ok(Some(output))
        }
        _ => Err(Error::Unsupported { format: "a zip archive of several files" }),
    }
}

fn append_stream(stream: impl Read, format: &'static str, output: &mut Vec<u8>) -> Result<()> {
    let limit = (MAX_DECOMPRESSED_SIZE - output.len()) as u64 + 1;
    stream.take(limit).read_to_end(output).map_err(|error| match error.kind() {
        io::ErrorKind::OutOfMemory => Error::OutOfMemory,
        _ => Error::Unreadable { format, reason: error.to_string() },
    })?;
    check_limit("bytes after decompression", output.len(), MAX_DECOMPRESSED_SIZE)
}
