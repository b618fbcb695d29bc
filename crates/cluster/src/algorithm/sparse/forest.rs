//! The merges so far, and how the neighbour lists of two merging clusters combine.

use super::list::{ListEntry, NeighbourList};
use crate::Linkage;

/// A node of the tree: one of the n rows, or the union from merge j, which is node n + j.
#[derive(Clone, Copy)]
struct ForestNode {
    /// A node that contains this one, or this one itself if it has not merged.
    ancestor: u32,
    row_count: u32,
    /// This node's weight in `ancestor`.
    weight: f64,
}

/// One list's contribution to the distance to one cluster, from that cluster's listed parts.
#[derive(Clone, Copy, Default)]
struct PartialDistance {
    /// The parts' weighted sum of distances or, for complete linkage, their maximum.
    distance: f64,
    weight: f64,
    row_count: u32,
    exact_row_count: u32,
}

/// The merges so far, as a union-find forest that maps the nodes in a list to active clusters.
pub(super) struct MergeForest {
    linkage: Linkage,
    nodes: Vec<ForestNode>,
    /// Buffers for [`Self::merge_pair`]: the clusters in the two lists, and each node's index among
    /// those.
    listed_clusters: Vec<(u32, [PartialDistance; 2])>,
    index_by_node: Vec<u32>,
}

impl MergeForest {
    pub(super) fn new(row_count: usize, linkage: Linkage) -> Self {
        let nodes = (0..row_count as u32).map(|ancestor| ForestNode {
            ancestor,
            row_count: 1,
            weight: 1.0,
        });
        Self {
            linkage,
            nodes: nodes.collect(),
            listed_clusters: Vec::new(),
            index_by_node: vec![0; 2 * row_count],
        }
    }

    pub(super) fn has_merged(&self, node: u32) -> bool {
        self.nodes[node as usize].ancestor != node
    }

    /// The current cluster's node that contains `node`, and the weight of `node` in it.
    #[inline]
    pub(super) fn find_root(&mut self, mut node: u32) -> (u32, f64) {
        let mut weight = 1.0;
        while self.has_merged(node) {
            let parent = self.nodes[self.nodes[node as usize].ancestor as usize];
            let own = &mut self.nodes[node as usize];
            (own.ancestor, own.weight) = (parent.ancestor, own.weight * parent.weight);
            (node, weight) = (own.ancestor, weight * own.weight);
        }
        (node, weight)
    }

    /// The nodes that have not merged and, for each row, its node's index among those and its
    /// weight in that node.
    pub(super) fn list_roots(&self) -> (Vec<u32>, Vec<(u32, f64)>) {
        let (mut roots, mut owners) = (Vec::new(), vec![(0, 1.0); self.nodes.len()]);
        // An ancestor comes after its descendants, so reverse order visits it first.
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let (root_index, weight) = owners[node.ancestor as usize];
            owners[index] = if node.ancestor as usize == index {
                roots.push(node.ancestor);
                (roots.len() as u32 - 1, 1.0)
            } else {
                (root_index, weight * node.weight)
            };
        }
        owners.truncate(self.index_by_node.len() / 2);
        (roots, owners)
    }

    /// Merges two nodes, given their lists. Returns the union's node and list.
    pub(super) fn merge_pair(
        &mut self,
        nodes: [u32; 2],
        lists: [NeighbourList; 2],
    ) -> (u32, NeighbourList) {
        let (union, row_counts) =
            (self.nodes.len() as u32, nodes.map(|node| self.nodes[node as usize].row_count));
        let second_weight = self.linkage.compute_weight(row_counts[1].into(), row_counts[0].into());
        let weights = [1.0 - second_weight, second_weight];
        for side in 0..2 {
            let merged =
                ForestNode { ancestor: union, row_count: row_counts[side], weight: weights[side] };
            self.nodes[nodes[side] as usize] = merged;
        }
        self.nodes.push(ForestNode {
            ancestor: union,
            row_count: row_counts[0] + row_counts[1],
            weight: 1.0,
        });

        self.listed_clusters.clear();
        for (side, list) in lists.iter().enumerate() {
            list.entries.iter().for_each(|entry| self.add_entry(side, entry));
        }
        let is_complete = self.linkage == Linkage::Complete;
        let combine =
            |[a, b]: [f64; 2]| if is_complete { a.max(b) } else { weights[0] * a + weights[1] * b };
        let radius = combine([lists[0].radius, lists[1].radius]);
        let mut entries = Vec::with_capacity(self.listed_clusters.len());
        for &(node, parts) in self.listed_clusters.iter().filter(|(node, _)| *node != union) {
            let row_count = self.nodes[node as usize].row_count;
            // The unlisted parts of a cluster are at least the list's radius away.
            let distance = combine([0, 1].map(|side| match (parts[side], lists[side].radius) {
                (listed, _) if listed.row_count == row_count => listed.distance,
                (listed, radius) if is_complete => listed.distance.max(radius),
                (listed, radius) => listed.distance + (1.0 - listed.weight) * radius,
            }));
            let is_exact =
                parts[0].exact_row_count == row_count && parts[1].exact_row_count == row_count;
            if distance < radius || (is_exact && distance == radius) {
                entries.push(ListEntry { node, is_exact, distance });
            }
        }
        entries.shrink_to_fit();
        (union, NeighbourList { entries, radius })
    }

    /// Adds an entry to the cluster that now contains its node.
    #[inline]
    fn add_entry(&mut self, side: usize, entry: &ListEntry) {
        let (root, weight) = self.find_root(entry.node);
        let index = &mut self.index_by_node[root as usize];
        if self.listed_clusters.get(*index as usize).is_none_or(|(node, _)| *node != root) {
            *index = self.listed_clusters.len() as u32;
            self.listed_clusters.push((root, Default::default()));
        }
        let (parts, row_count) = (
            &mut self.listed_clusters[*index as usize].1[side],
            self.nodes[entry.node as usize].row_count,
        );
        parts.distance = match self.linkage {
            Linkage::Complete => parts.distance.max(entry.distance),
            _ => parts.distance + weight * entry.distance,
        };
        parts.weight += weight;
        parts.row_count += row_count;
        parts.exact_row_count += if entry.is_exact { row_count } else { 0 };
    }
}
