//! Running work without the GIL, on a pool of threads, while checking for Ctrl-C.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::to_value_error;

const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// The pools made so far, by process and thread count. A forked child has none of its parent's
/// threads, so it must make its own.
static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());

fn get_pool(threads: usize) -> PyResult<Arc<ThreadPool>> {
    let (key, mut pools) =
        ((std::process::id(), threads), POOLS.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(pool) = pools.get(&key) {
        return Ok(pool.clone());
    }
    let pool =
        Arc::new(ThreadPoolBuilder::new().num_threads(threads).build().map_err(to_value_error)?);
    pools.insert(key, pool.clone());
    Ok(pool)
}

/// Where work runs.
#[derive(Clone, Copy)]
pub(crate) enum Executor {
    /// On the caller's thread: for work so small that a thread switch would take longer.
    CurrentThread,
    /// On this many threads, or on one for each core if it is 0.
    Pool(usize),
}

/// Runs `work`, which should continue only while the function that it is given returns true.
pub(crate) fn run<T: Send, E: ToString + Send>(
    py: Python,
    executor: Executor,
    work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> Result<T, E> + Send,
) -> PyResult<T> {
    // Outside a pool, any work that splits goes to rayon's global threads, which a fork leaves behind.
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    let is_forked = *FIRST_PROCESS.get_or_init(std::process::id) != std::process::id();
    let threads = match executor {
        Executor::CurrentThread if !is_forked => {
            return py.detach(|| work(&|| true)).map_err(to_value_error);
        }
        Executor::CurrentThread => 1,
        Executor::Pool(threads) => threads,
    };
    let (pool, interrupted) = (get_pool(threads)?, &AtomicBool::new(false));
    py.detach(|| {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(&|| !interrupted.load(Relaxed)))));
            loop {
                match receiver.recv_timeout(SIGNAL_CHECK_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals())
                            .inspect_err(|_| interrupted.store(true, Relaxed))?;
                    }
                    finished => return finished.map_err(to_value_error)?.map_err(to_value_error),
                }
            }
        })
    })
}
