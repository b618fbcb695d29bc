//! Progress reporting, memory limits and parallel execution.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use neurosize_common::Progress;
use rayon::prelude::*;

use crate::VectorLevel;
use crate::error::{Error, Result};

/// The resources that a computation may use.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    /// Receives the fraction done, and can cancel the computation.
    pub progress: Progress<'a>,
    /// The maximum total bytes of distance matrices at any time; 8 GiB by default.
    pub memory_limit: u64,
    /// The vector instructions to use; the widest that the CPU has by default.
    pub vectors: VectorLevel,
}

impl Default for Control<'_> {
    fn default() -> Self {
        Self { progress: &|_| true, memory_limit: 8 << 30, vectors: VectorLevel::best() }
    }
}

impl Control<'_> {
    /// Fails if matrices of `bytes` for `row_count` rows exceed the memory limit.
    pub(crate) fn check_memory(&self, row_count: usize, bytes: u64) -> Result<()> {
        if bytes > self.memory_limit {
            return Err(Error::MemoryLimit { rows: row_count, bytes, limit: self.memory_limit });
        }
        Ok(())
    }
}

/// Sums the work of all threads, in pairs of rows visited, and reports it to the callback.
pub(crate) struct ProgressMeter<'a> {
    pub(crate) control: Control<'a>,
    expected_pair_count: u64,
    visited_pair_count: AtomicU64,
    is_cancelled: AtomicBool,
}

impl<'a> ProgressMeter<'a> {
    /// Pairs between two calls of the callback.
    const REPORT_INTERVAL: u64 = 1 << 20;

    /// A meter for about `pass_count` visits to every pair of `row_count` rows.
    pub(crate) fn new(control: &Control<'a>, row_count: usize, pass_count: usize) -> Self {
        let expected_pair_count =
            (row_count as u64 * row_count as u64 / 2 * pass_count as u64).max(1);
        Self {
            control: *control,
            expected_pair_count,
            visited_pair_count: 0.into(),
            is_cancelled: false.into(),
        }
    }

    pub(crate) fn advance(&self, pair_count: usize) -> Result<()> {
        let before = self.visited_pair_count.fetch_add(pair_count as u64, Relaxed);
        let after = before + pair_count as u64;
        let is_report_due =
            before == 0 || before / Self::REPORT_INTERVAL != after / Self::REPORT_INTERVAL;
        if is_report_due
            && !(self.control.progress)((after as f64 / self.expected_pair_count as f64).min(1.0))
        {
            self.is_cancelled.store(true, Relaxed);
        }
        if self.is_cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// The number of arithmetic operations below which waking a thread costs more than it saves.
pub(crate) const MIN_OPERATIONS_PER_THREAD: usize = 1 << 20;

/// Runs `jobs` on as many threads as `operation_count` justifies, and returns each thread's state.
/// Each thread sees its jobs in their original order.
pub(crate) fn run_jobs<Job, State: Send>(
    operation_count: usize,
    jobs: impl Iterator<Item = Job> + Send,
    create_state: impl Fn() -> State + Sync,
    run: impl Fn(&mut State, Job) -> Result<()> + Sync,
) -> Result<Vec<State>> {
    run_workers(operation_count / MIN_OPERATIONS_PER_THREAD, jobs, create_state, run)
}

/// As [`run_jobs`], on at most `max_thread_count` threads.
pub(crate) fn run_workers<Job, State: Send>(
    max_thread_count: usize,
    jobs: impl Iterator<Item = Job> + Send,
    create_state: impl Fn() -> State + Sync,
    run: impl Fn(&mut State, Job) -> Result<()> + Sync,
) -> Result<Vec<State>> {
    let (queue, states) = (Mutex::new(jobs), Mutex::new(Vec::new()));
    let take_job = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    run_on_threads(max_thread_count, &|| {
        let mut state = create_state();
        while let Some(job) = take_job() {
            run(&mut state, job)?;
        }
        states.lock().unwrap_or_else(PoisonError::into_inner).push(state);
        Ok(())
    })?;
    Ok(states.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// Calls `worker` once per thread. It is not generic, so that rayon's code is compiled only once.
fn run_on_threads(max_thread_count: usize, worker: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
    if max_thread_count <= 1 {
        return worker();
    }
    let thread_count = max_thread_count.min(rayon::current_num_threads());
    (0..thread_count).into_par_iter().try_for_each(|_| worker())
}

/// Runs infallible `jobs` on all threads.
pub(crate) fn for_each_in_parallel<Job>(
    jobs: impl ExactSizeIterator<Item = Job> + Send,
    run: impl Fn(Job) + Sync,
) {
    let run_job = |(): &mut (), job| {
        run(job);
        Ok(())
    };
    run_workers(jobs.len(), jobs, || (), run_job).expect("the jobs return no error");
}
