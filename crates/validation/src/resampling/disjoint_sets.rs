//! Union-find over rows.

/// A partition of the rows. The representative of a set is its first row.
pub(super) struct DisjointSets {
    parents: Vec<usize>,
    sizes: Vec<usize>,
}

impl DisjointSets {
    pub(super) fn new(row_count: usize) -> Self {
        Self { parents: (0..row_count).collect(), sizes: vec![1; row_count] }
    }

    pub(super) fn find_representative(&self, mut row: usize) -> usize {
        while self.parents[row] != row {
            row = self.parents[row];
        }
        row
    }

    /// Merges the sets of rows `a` and `b`, unless the result has more than `max_size` rows.
    pub(super) fn merge_sets(&mut self, a: usize, b: usize, max_size: usize) {
        let (a, b) = (self.find_representative(a), self.find_representative(b));
        let size = self.sizes[a] + self.sizes[b];
        if a != b && size <= max_size {
            (self.parents[a.max(b)], self.sizes[a.min(b)]) = (a.min(b), size);
        }
    }

    /// Each row's representative.
    pub(super) fn list_representatives(&self) -> Vec<usize> {
        (0..self.parents.len()).map(|row| self.find_representative(row)).collect()
    }
}
