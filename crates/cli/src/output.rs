//! Output files: checked before the work, and written atomically after it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use neurosize_common::{FileKind, OutputFile};
use same_file::Handle;

use crate::failure::UsageError;

/// Fails if an output is the input, standard output, another output or another kind of file, or
/// cannot be written. `-` is standard input.
pub(crate) fn check_paths(input: &Path, outputs: &[(Option<&PathBuf>, FileKind)]) -> Result<()> {
    let open_file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = if input.as_os_str() == "-" { Handle::stdin().ok() } else { open_file(input) };
    let mut resolved_paths = Vec::new();
    for (path, kind) in outputs.iter().filter_map(|&(path, kind)| Some((path?, kind))) {
        let is_input = input.is_some() && open_file(path) == input;
        ensure!(
            !is_input,
            UsageError(format!("{} is the input, and would be overwritten", path.display()))
        );
        let streams = [Handle::stdout().ok(), Handle::stderr().ok()];
        ensure!(
            open_file(path).is_none_or(|file| !streams.contains(&Some(file))),
            UsageError(format!(
                "{} is where this command prints, and would be replaced",
                path.display()
            ))
        );
        run_without_signals(|| Ok(OutputFile::create(path, kind).map(drop)?))?;
        let absolute = std::path::absolute(path)?;
        let resolve_in_directory =
            || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
        let resolved = path.canonicalize().ok().or_else(resolve_in_directory);
        ensure!(
            !resolved_paths.contains(&resolved),
            UsageError(format!("{} is given for two outputs", path.display()))
        );
        resolved_paths.push(resolved);
    }
    Ok(())
}

/// Writes `content`, if there is a `path` for it.
pub(crate) fn write_file<T: AsRef<[u8]>>(
    path: Option<&PathBuf>,
    kind: FileKind,
    content: impl FnOnce() -> T,
) -> Result<()> {
    if let Some(path) = path {
        let content = content();
        run_without_signals(|| Ok(OutputFile::create(path, kind)?.commit(content.as_ref())?))?;
        crate::print::write_stderr("wrote", &path.display().to_string());
    }
    Ok(())
}

/// Blocks SIGINT and SIGTERM until `work` is done, so that its temporary file does not stay behind.
/// A signal mask, unlike a handler, preserves a disposition that the parent set to ignore.
#[cfg(unix)]
fn run_without_signals(work: impl FnOnce() -> Result<()>) -> Result<()> {
    use nix::sys::signal::{SigSet, SigmaskHow, Signal};

    // Masks are per thread, and the pool holds all threads, including this one.
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    let masks = rayon::broadcast(|_| signals.thread_swap_mask(SigmaskHow::SIG_BLOCK));
    let masks = masks.into_iter().collect::<nix::Result<Vec<_>>>()?;
    let outcome = work();
    let restored = rayon::broadcast(|thread| masks[thread.index()].thread_set_mask());
    restored.into_iter().collect::<nix::Result<()>>()?;
    outcome
}

#[cfg(not(unix))]
fn run_without_signals(work: impl FnOnce() -> Result<()>) -> Result<()> {
    work()
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;
    use std::{env, fs};

    use nix::sys::signal::{Signal, raise};

    use super::*;

    /// The signal ends the process, so the test runs itself again as a child that gets it.
    #[test]
    fn a_signal_waits_until_the_file_is_written() {
        if let Ok(signal) = env::var("SIGNAL_DURING_SAVE") {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(2).use_current_thread();
            pool.build_global().unwrap();
            let signal: Signal = signal.parse().unwrap();
            let save = || {
                let file = OutputFile::create("model.json", FileKind::Model)?;
                // A signal to the process may be delivered to any thread.
                rayon::broadcast(|_| raise(signal).unwrap());
                Ok(file.commit(b"whole")?)
            };
            // As in a run, the path has been tried once before.
            run_without_signals(|| Ok(())).unwrap();
            return run_without_signals(save).unwrap();
        }
        for signal in [Signal::SIGINT, Signal::SIGTERM] {
            for is_ignored in [false, true] {
                let directory = tempfile::tempdir().unwrap();
                let trap = if is_ignored { "trap '' INT TERM;" } else { "" };
                let mut child = Command::new("sh");
                child.args(["-c", &format!("{trap} exec \"$0\" a_signal_waits")]);
                child.arg(env::current_exe().unwrap()).env("SIGNAL_DURING_SAVE", signal.as_str());
                let status = child.current_dir(&directory).output().unwrap().status;
                let expected = (is_ignored, (!is_ignored).then_some(signal as i32));
                assert_eq!((status.success(), status.signal()), expected);
                assert_eq!(directory.path().read_dir().unwrap().count(), 1);
                assert_eq!(fs::read(directory.path().join("model.json")).unwrap(), b"whole");
            }
        }
    }
}
