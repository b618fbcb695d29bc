//! A cluster's distances to its nearest clusters.

/// The distance to a node of the tree, which may have merged since.
#[derive(Clone, Copy)]
pub(super) struct ListEntry {
    pub(super) node: u32,
    /// If not, `distance` is a lower bound.
    pub(super) is_exact: bool,
    pub(super) distance: f64,
}

/// A row of the distance matrix without its large values.
#[derive(Clone, Default)]
pub(super) struct NeighbourList {
    pub(super) entries: Vec<ListEntry>,
    /// No unlisted cluster is nearer than this. It is infinite if all clusters are listed.
    pub(super) radius: f64,
}

impl NeighbourList {
    /// An empty list with an infinite radius.
    pub(super) fn unbounded() -> Self {
        Self { entries: Vec::new(), radius: f64::INFINITY }
    }

    /// Inserts an exact, finite distance if it may be among the `length` nearest.
    #[inline(always)]
    pub(super) fn push(&mut self, length: usize, node: u32, distance: f64) {
        if distance < self.radius {
            self.entries.push(ListEntry { node, is_exact: true, distance });
            if self.entries.len() / 2 > length {
                self.keep_nearest(length);
            }
        }
    }

    /// The `length` nearest of the nodes in `distances`, excluding those that are infinitely far.
    pub(super) fn from_nearest(length: usize, distances: impl Iterator<Item = (u32, f64)>) -> Self {
        let mut list = Self::unbounded();
        distances.for_each(|(node, distance)| list.push(length, node, distance));
        list.shorten(length);
        list
    }

    pub(super) fn is_full(&self) -> bool {
        self.radius == f64::INFINITY
    }

    fn keep_nearest(&mut self, length: usize) {
        if self.entries.len() > length {
            let compare = |a: &ListEntry, b: &ListEntry| a.distance.total_cmp(&b.distance);
            let first_excluded = self.entries.select_nth_unstable_by(length, compare).1;
            self.radius = self.radius.min(first_excluded.distance);
            self.entries.truncate(length);
        }
    }

    /// Keeps the `length` nearest entries, and frees the memory of the rest.
    pub(super) fn shorten(&mut self, length: usize) {
        self.keep_nearest(length);
        self.entries.shrink_to_fit();
    }
}
