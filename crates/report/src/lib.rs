#![doc = include_str!("../README.md")]

mod axis;
mod chart;
mod clustering;
mod error_scale;
mod evaluation;
mod held_out;
mod protocol;
mod sizes;
mod tables;
mod tree;

use askama::Template;
pub use neurosize_sizing as sizing;
use sizing::Sizing;
use sizing::cluster::BestTree;
use sizing::stats::{History, Rule};

use crate::clustering::ClusteringView;
pub use crate::clustering::list_answer_notes;
pub use crate::evaluation::evaluation_page;
use crate::held_out::HeldOutView;
pub use crate::protocol::protocol;
use crate::sizes::SizesView;
pub use crate::tables::Table;
use crate::tree::TreeView;

#[derive(Template)]
#[template(path = "sizing.html")]
struct SizingPage<'a> {
    title: &'a str,
    command: Option<&'a str>,
    sizing: &'a Sizing,
}

#[derive(Template)]
#[template(path = "card.html")]
struct Card<'a> {
    sizing: &'a Sizing,
}

#[derive(Template)]
#[template(path = "cluster.html")]
struct ClusterPage<'a> {
    title: &'a str,
    best: &'a BestTree,
    notes: &'a [String],
    clusters: usize,
    is_suggested: bool,
    tree: TreeView,
}

/// What a page is about. A string converts to a subject without a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Subject<'a> {
    /// The page's title, such as the name of the table.
    pub title: &'a str,
    /// The command or the line of code that repeats the run.
    pub command: Option<&'a str>,
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Subject<'a> {
    fn from(title: &'a T) -> Self {
        Self { title: title.as_ref(), command: None }
    }
}

/// The page for a sizing: the answer, then its evidence, then how to repeat it.
pub fn sizing_page<'a>(subject: impl Into<Subject<'a>>, sizing: &Sizing) -> String {
    let Subject { title, command } = subject.into();
    SizingPage { title, command, sizing }.to_string()
}

/// The answer alone, as HTML to place in another page, such as a notebook. It styles only itself.
pub fn sizing_card(sizing: &Sizing) -> String {
    Card { sizing }.to_string()
}

/// The page for one tree, cut into `clusters` or else at its largest jump.
pub fn cluster_page(
    title: &str,
    best: &BestTree,
    history: &History,
    clusters: Option<usize>,
    notes: &[String],
) -> String {
    let is_suggested = clusters.is_none();
    let clusters =
        clusters.unwrap_or_else(|| history.clusters(Rule::Jump)).clamp(1, best.tree.leaf_count());
    let tree = TreeView::new(
        best.linkage,
        best.correlations.iter().copied(),
        &best.tree,
        history,
        clusters,
    );
    ClusterPage { title, best, notes, clusters, is_suggested, tree }.to_string()
}

/// Templates pass their arguments by reference.
fn format_count(count: &usize, noun: &str) -> String {
    neurosize_common::format_count(*count, noun)
}
