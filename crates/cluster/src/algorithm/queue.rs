//! A priority queue that stays in cache however many keys it has.
//!
//! A binary heap of a million keys takes several cache misses per pop. Here only the lowest keys
//! are sorted; the rest stay unsorted until those are exhausted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The number of keys divided by this is sorted at a time.
const SORT_BATCH_DIVISOR: usize = 8;

/// Up to this many keys, all are sorted.
const MAX_FULL_SORT_COUNT: usize = 512;

#[derive(Default)]
pub(super) struct LazySortedQueue {
    /// The lowest keys at the last sort, in descending order.
    sorted: Vec<u128>,
    /// How many of those [`Self::peek_batch`] has not yet returned.
    unpeeked_count: usize,
    /// Keys under `limit` that were pushed since the last sort.
    recent: BinaryHeap<Reverse<u128>>,
    limit: u128,
    unsorted: Vec<u128>,
}

impl LazySortedQueue {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self { unsorted: Vec::with_capacity(capacity), ..Self::default() }
    }

    pub(super) fn push(&mut self, key: u128) {
        if key < self.limit { self.recent.push(Reverse(key)) } else { self.unsorted.push(key) }
    }

    /// Removes the minimum key.
    pub(super) fn pop(&mut self) -> Option<u128> {
        if self.sorted.is_empty() && self.recent.is_empty() {
            self.sort_lowest();
        }
        match (self.sorted.last(), self.recent.peek()) {
            (Some(sorted), Some(Reverse(recent))) if sorted < recent => self.sorted.pop(),
            (_, Some(_)) => self.recent.pop().map(|Reverse(key)| key),
            (_, None) => self.sorted.pop(),
        }
    }

    /// Up to `count` keys that will be popped soon, or none until those of the last call have been.
    pub(super) fn peek_batch(&mut self, count: usize) -> &[u128] {
        if self.sorted.len() > self.unpeeked_count {
            return &[];
        }
        self.unpeeked_count = self.sorted.len().saturating_sub(count);
        &self.sorted[self.unpeeked_count..]
    }

    fn sort_lowest(&mut self) {
        let (count, descending) = (self.unsorted.len(), |a: &u128, b: &u128| b.cmp(a));
        let unsorted_count =
            if count > MAX_FULL_SORT_COUNT { count - count / SORT_BATCH_DIVISOR } else { 0 };
        self.limit = match unsorted_count {
            0 => u128::MAX,
            _ => *self.unsorted.select_nth_unstable_by(unsorted_count, descending).1,
        };
        self.sorted.extend(self.unsorted.drain(unsorted_count..));
        self.sorted.sort_unstable_by(descending);
        self.unpeeked_count = self.sorted.len();
    }
}
