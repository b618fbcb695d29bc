//! One tree: its correlations, dendrogram and statistics.

use askama::Template;
use neurosize_sizing::cluster::{Dendrogram, Linkage};
use neurosize_sizing::stats::{History, HistoryLevel, Rule};

use crate::axis::Axis;
use crate::chart::{Chart, Point, build_horizontal_line};

/// A dendrogram shows its top, with at least and at most this many branches.
const BRANCH_COUNT_LIMITS: (usize, usize) = (40, 120);
const MAX_POINT_COUNT: usize = 60;

#[derive(Template)]
#[template(path = "tree.html")]
pub(crate) struct TreeView {
    /// Each linkage, its correlation, and whether it won.
    correlations: Vec<(Linkage, String, bool)>,
    charts: Vec<Chart>,
}

impl askama::filters::HtmlSafe for TreeView {}

impl TreeView {
    pub(crate) fn new(
        winner: Linkage,
        correlations: impl Iterator<Item = (Linkage, Option<f64>)>,
        tree: &Dendrogram,
        history: &History,
        clusters: usize,
    ) -> Self {
        let format_correlation =
            |r: Option<f64>| r.map_or("undefined".into(), |r| format!("{r:.4}"));
        let correlations = correlations
            .map(|(linkage, r)| (linkage, format_correlation(r), linkage == winner))
            .collect();
        let curves = [
            draw_statistic(history, Rule::Jump, "Largest jump", "merge height", |level| {
                Some(level.height)
            }),
            draw_statistic(history, Rule::R2, "R² of 0.8", "R²", |level| level.r2),
            draw_statistic(history, Rule::PseudoF, "Pseudo-F", "pseudo-F", |level| level.pseudo_f),
            draw_statistic(history, Rule::PseudoT2, "Pseudo-T²", "pseudo-T²", |level| {
                level.pseudo_t2
            }),
            draw_statistic(history, Rule::Ccc, "CCC", "CCC", |level| level.ccc),
        ];
        let dendrogram = (tree.leaf_count() > 1).then(|| draw_dendrogram(tree, clusters));
        Self { correlations, charts: [dendrogram].into_iter().chain(curves).flatten().collect() }
    }
}

/// A statistic up to somewhat past its rule's pick; `None` if under two values are defined.
fn draw_statistic(
    history: &History,
    rule: Rule,
    title: &str,
    name: &str,
    value: impl Fn(&HistoryLevel) -> Option<f64>,
) -> Option<Chart> {
    let selected = history.clusters(rule);
    let shown = (selected + selected / 3).max(20);
    let step = shown.div_ceil(MAX_POINT_COUNT);
    let levels = history.levels().iter().rev().take(shown);
    let levels = levels
        .filter(|level| (level.clusters - 1) % step == 0 || level.clusters.abs_diff(selected) <= 1);
    let points: Vec<Point> =
        levels.filter_map(|level| Some((level.clusters as f64, value(level)?))).collect();
    (points.len() > 1).then(|| Chart::from_curve(title, name, &points, selected))
}

fn draw_dendrogram(tree: &Dendrogram, clusters: usize) -> Chart {
    let (rows, merges, spans) = (tree.leaf_count(), tree.merges(), tree.spans());
    let branches = (2 * clusters).clamp(BRANCH_COUNT_LIMITS.0, BRANCH_COUNT_LIMITS.1).min(rows);
    let first = rows - branches;
    // The clusters that the drawn merges start from, from left to right.
    let children = merges[first..].iter().flat_map(|merge| [merge.left, merge.right]);
    let mut starts: Vec<usize> =
        children.filter(|&id| id < rows + first).map(|id| spans[id].start).collect();
    starts.sort_unstable();

    let (mut tops, mut links) = (Vec::<Point>::new(), Vec::new());
    for merge in &merges[first..] {
        let top = |id: usize| match id.checked_sub(rows + first) {
            Some(drawn) => tops[drawn],
            None => (starts.partition_point(|&start| start < spans[id].start) as f64, 0.0),
        };
        let (left, right) = (top(merge.left), top(merge.right));
        links.push([left, (left.0, merge.height), (right.0, merge.height), right]);
        tops.push((left.0.midpoint(right.0), merge.height));
    }

    let caption = if branches < rows {
        format!("top {branches} branches of {rows} rows")
    } else {
        "rows".into()
    };
    let x = Axis::linear(caption, [0.0, (branches - 1) as f64]).without_ticks();
    let y = Axis::linear("height", tops.iter().map(|top| top.1).chain([0.0]));
    let beyond = if clusters > branches { ", below what is drawn" } else { "" };
    let mut chart = Chart::new(format!("Dendrogram, cut into {clusters}{beyond}"), x, y);
    let (below, above) = links.split_at(branches.saturating_sub(clusters));
    chart.draw_lines("branch", below.iter().copied());
    chart.draw_lines("branch above", above.iter().copied());
    if let Some(first_cut_link) = above.first().filter(|_| clusters <= branches) {
        chart.draw_lines(
            "rule",
            [build_horizontal_line(
                first_cut_link[1].1.midpoint(below.last().map_or(0.0, |kept| kept[1].1)),
            )],
        );
    }
    chart
}
