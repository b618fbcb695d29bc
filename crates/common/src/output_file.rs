//! Writing a file atomically.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

type Result<T> = std::result::Result<T, FileError>;

/// A file that could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {reason}", .path.display())]
pub struct FileError {
    /// "read" or "write".
    pub action: &'static str,
    /// The file.
    pub path: PathBuf,
    /// The operating system's error.
    pub reason: io::Error,
}

/// The maximum length of a chain of symbolic links, as on Linux.
const MAX_SYMLINK_COUNT: usize = 40;
/// The number of leading bytes from which a file's kind is detected.
const PREFIX_SIZE: u64 = 4096;

/// What a file holds. Only a file of the same kind, or an empty one, is ever replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A saved model.
    Model,
    /// An HTML page.
    Page,
    /// An ONNX graph.
    Onnx,
    /// A C header.
    Header,
}

impl FileKind {
    /// Fails unless the file at `path` is empty or of this kind.
    fn check_existing(self, path: &Path) -> io::Result<()> {
        let mut prefix = Vec::new();
        File::open(path)?.take(PREFIX_SIZE).read_to_end(&mut prefix)?;
        let text = String::from_utf8_lossy(prefix.trim_ascii_start()).to_lowercase();
        let has_prefix =
            |signatures: &[&str]| signatures.iter().any(|signature| text.starts_with(signature));
        let (is_same_kind, name) = match self {
            Self::Model => (has_prefix(&["{"]) && text.contains("\"neurosize-model\""), "a model"),
            Self::Page => (has_prefix(&["<!doctype html", "<html"]), "an HTML page"),
            // The Protocol Buffers tag of field 1, followed by a small IR version.
            Self::Onnx => (matches!(prefix[..], [0x08, 1..32, ..]), "an ONNX file"),
            Self::Header => (has_prefix(&["/*", "//", "#ifndef", "#pragma"]), "a C header"),
        };
        if is_same_kind || prefix.is_empty() {
            return Ok(());
        }
        Err(io::Error::new(io::ErrorKind::AlreadyExists, format!("it exists, and is not {name}")))
    }
}

/// A file that appears, or replaces an older one, only when it is committed.
///
/// Creating it first shows whether the path can be written before any long work starts.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    file: AtomicWriteFile,
}

impl OutputFile {
    /// Prepares to write `path`, or the file that it links to.
    ///
    /// # Errors
    /// If the path is not a regular file, holds another `kind` of file, or cannot be written.
    pub fn create(path: impl AsRef<Path>, kind: FileKind) -> Result<Self> {
        let path = path.as_ref();
        let file = match path.metadata() {
            Ok(existing) if !existing.is_file() => {
                Err(io::Error::other("it is not a regular file"))
            }
            Ok(existing) if existing.permissions().readonly() => {
                Err(io::ErrorKind::PermissionDenied.into())
            }
            Ok(_) => kind
                .check_existing(path)
                .and_then(|()| resolve_symlinks(path))
                .and_then(AtomicWriteFile::open),
            Err(_) => resolve_symlinks(path).and_then(AtomicWriteFile::open),
        };
        Ok(Self {
            path: path.into(),
            file: file.map_err(|reason| create_write_error(path, reason))?,
        })
    }

    /// Writes `bytes` and renames the temporary file to the path.
    ///
    /// # Errors
    /// If writing fails. Any existing file is then unchanged.
    pub fn commit(mut self, bytes: &[u8]) -> Result<()> {
        self.file
            .write_all(bytes)
            // `commit` keeps the temporary file if its own `fsync` fails. Dropping the file removes it.
            .and_then(|()| self.file.sync_all())
            .and_then(|()| self.file.commit())
            .map_err(|reason| create_write_error(&self.path, reason))
    }
}

/// The final target of the symbolic links from `path`. It need not exist.
fn resolve_symlinks(path: &Path) -> io::Result<PathBuf> {
    let read_target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let mut chain =
        std::iter::successors(Some(path.to_owned()), read_target).take(MAX_SYMLINK_COUNT);
    chain
        .find(|path| !path.is_symlink())
        .ok_or_else(|| io::Error::other("its symbolic links form a loop"))
}

fn create_write_error(path: &Path, reason: io::Error) -> FileError {
    FileError { action: "write", path: path.into(), reason }
}
