//! The search: the validation loss and the error against size.

use askama::Template;
use neurosize_sizing::dataset::Task;
use neurosize_sizing::mlp::Activation;
use neurosize_sizing::{Method, Sizing, TriedSize, Verification};

use crate::axis::Axis;
use crate::chart::{Chart, Point, build_horizontal_line};
use crate::error_scale::ErrorScale;
use crate::tables::Table;

#[derive(Template)]
#[template(path = "sizes.html")]
pub(crate) struct SizesView<'a> {
    sizing: &'a Sizing,
    verification: &'a Verification,
    has_range: bool,
    charts: [Chart; 2],
    table: Table,
}

impl askama::filters::HtmlSafe for SizesView<'_> {}

impl<'a> SizesView<'a> {
    pub(crate) fn new(sizing: &'a Sizing, verification: &'a Verification) -> Self {
        let mut charts =
            [draw_loss_chart(sizing, verification), draw_error_chart(sizing, verification)];
        // The chart that decides comes first.
        charts.rotate_left(usize::from(verification.reached == Some(true)));
        let has_range = sizing.hidden_range[0] < sizing.hidden_range[1];
        Self {
            sizing,
            verification,
            has_range,
            charts,
            table: Table::from_sizes(sizing, verification),
        }
    }
}

/// Whether the size is where the curve comes near its best, and not where a limit cuts it.
fn is_selected_by_loss(verification: &Verification) -> bool {
    verification.reached != Some(true) && verification.unlimited.is_none()
}

/// The sizes that were tried, and then the answer that a byte budget ruled out.
fn iterate_drawn_sizes(sizing: &Sizing) -> impl Iterator<Item = &TriedSize> {
    sizing
        .candidates
        .iter()
        .chain(sizing.verification.iter().flat_map(|verification| &verification.unlimited))
}

fn draw_loss_chart(sizing: &Sizing, verification: &Verification) -> Chart {
    let losses = Vec::from_iter(iterate_drawn_sizes(sizing).map(|tried| tried.loss));
    let threshold = losses.iter().copied().fold(f64::INFINITY, f64::min) + verification.tolerance;
    let threshold = is_selected_by_loss(verification).then_some(threshold);
    let y =
        Axis::from_errors(verification.loss.to_string(), losses.iter().copied().chain(threshold));

    let mut chart = build_size_chart("The validation loss", sizing, y);
    if let Some(threshold) = threshold {
        chart.draw_lines("rule", [build_horizontal_line(threshold)]);
        chart.add_label("right", (f64::INFINITY, threshold), "best + tolerance");
    }
    draw_curve(&mut chart, sizing, &losses);
    chart
}

fn draw_error_chart(sizing: &Sizing, verification: &Verification) -> Chart {
    let error_scale = ErrorScale(verification);
    let scores = iterate_drawn_sizes(sizing).map(|tried| (tried.hidden as f64, tried.score));
    let bars = Vec::from_iter(scores.map(|(size, score)| error_scale.build_error_bar(size, score)));
    let limit = verification
        .max_error
        .filter(|_| verification.reached == Some(true))
        .map(|maximum| error_scale.convert_error(maximum));
    let y = error_scale.build_axis(bars.iter().flatten().map(|point| point.1).chain(limit));

    // A baseline is drawn only where it falls among the networks. The table has the others.
    let baselines = [("constant", verification.constant), ("linear", verification.linear)];
    let baselines = baselines.map(|(name, score)| (name, error_scale.convert_error(score.error)));
    let baselines = Vec::from_iter(baselines.into_iter().filter(|(_, value)| y.covers(*value)));
    let mut chart = build_size_chart(
        format!("The {}, ± one standard error", verification.notation().name()),
        sizing,
        y,
    );
    for (name, value) in baselines {
        chart.draw_lines("base", [build_horizontal_line(value)]);
        chart.add_label(name, (f64::NEG_INFINITY, value), name);
    }
    if let Some(limit) = limit {
        chart.draw_lines("rule", [build_horizontal_line(limit)]);
        chart.add_label("right", (f64::INFINITY, limit), "maximum error");
    }
    chart.draw_lines("bar", bars);
    let errors = Vec::from_iter(
        iterate_drawn_sizes(sizing).map(|tried| error_scale.convert_error(tried.score.error)),
    );
    draw_curve(&mut chart, sizing, &errors);
    chart
}

/// An empty chart over the sizes that were tried, with the range shaded.
fn build_size_chart(title: impl Into<String>, sizing: &Sizing, y: Axis) -> Chart {
    let [minimum, maximum] = sizing.hidden_range.map(|size| size as f64);
    let sizes = iterate_drawn_sizes(sizing).map(|tried| tried.hidden as f64);
    let mut chart =
        Chart::new(title, Axis::sizes("hidden neurons", sizes.chain([minimum, maximum])), y);
    let (bottom, top) = (f64::NEG_INFINITY, f64::INFINITY);
    chart.draw_lines(
        "range",
        [[(minimum, bottom), (minimum, top), (maximum, top), (maximum, bottom)]],
    );
    chart
}

/// Draws one value for each size that was tried, and marks the answer's.
fn draw_curve(chart: &mut Chart, sizing: &Sizing, values: &[f64]) {
    let tried = || iterate_drawn_sizes(sizing).zip(values);
    let points: Vec<Point> = tried().map(|(tried, &value)| (tried.hidden as f64, value)).collect();
    chart.draw_lines("line", [points.iter().copied()]);
    chart.draw_dots("dot", points);
    let chosen = tried().find(|(tried, _)| tried.layers == sizing.layers);
    chart.draw_dots("dot chosen large", chosen.map(|(tried, &value)| (tried.hidden as f64, value)));
}
