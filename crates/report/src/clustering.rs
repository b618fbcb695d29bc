//! The clustering estimates, and the trees and curves that they come from.

use std::cmp::Reverse;

use askama::Template;
use neurosize_sizing::{ClassEvidence, Method, Note, Sizing};

use crate::chart::{Chart, Point};
use crate::tree::TreeView;

/// Only this many classes, the largest, get a section of their own.
const MAX_CLASS_COUNT: usize = 50;

#[derive(Template)]
#[template(path = "clustering.html")]
pub(crate) struct ClusteringView<'a> {
    sizing: &'a Sizing,
    validity: Option<Chart>,
    /// The rule whose cut the dendrograms show.
    cut_by: Method,
    classes: Vec<(&'a ClassEvidence, TreeView)>,
}

impl askama::filters::HtmlSafe for ClusteringView<'_> {}

impl<'a> ClusteringView<'a> {
    pub(crate) fn new(sizing: &'a Sizing) -> Self {
        let cut_by = if sizing.method.counts_per_class() { sizing.method } else { Method::Jump };
        let mut shown = Vec::from_iter(0..sizing.classes.len());
        shown.sort_by_key(|&index| Reverse(sizing.classes[index].rows));
        shown.truncate(MAX_CLASS_COUNT);
        shown.sort_unstable();
        let classes = shown.iter().map(|&index| {
            let class = &sizing.classes[index];
            let correlations = class.cophenetic.iter().map(|(&linkage, &r)| (linkage, r));
            let cut = class.clusters.get(&cut_by).copied().unwrap_or(1);
            (class, TreeView::new(class.linkage, correlations, &class.tree, &class.history, cut))
        });
        Self { sizing, validity: draw_validity(sizing), cut_by, classes: classes.collect() }
    }
}

/// Whether the method is one of the papers', whose answers rest on this evidence.
fn uses_paper_estimate(sizing: &Sizing) -> bool {
    !matches!(sizing.method, Method::Verified | Method::Pieces)
}

/// Whether a `note` is only about estimates that the answer does not rest on.
fn is_about_unused_estimate(sizing: &Sizing, note: &Note) -> bool {
    use Note::{FuzzySampled, FuzzyUnbounded, TreesSampled};
    matches!(note, TreesSampled { .. } | FuzzySampled { .. } | FuzzyUnbounded { .. })
        && !uses_paper_estimate(sizing)
}

/// The notes to display with the answer: all but those on estimates that it does not use.
pub fn list_answer_notes(sizing: &Sizing) -> Vec<&Note> {
    sizing.notes.iter().filter(|note| !is_about_unused_estimate(sizing, note)).collect()
}

fn draw_validity(sizing: &Sizing) -> Option<Chart> {
    let points: Vec<Point> =
        sizing.validity.iter().map(|point| (point.clusters as f64, point.validity)).collect();
    let selected = *sizing.estimates.get(&Method::Fuzzy)?;
    (points.len() > 1)
        .then(|| Chart::from_curve("Best validity", "Fukuyama–Sugeno", &points, selected))
}
