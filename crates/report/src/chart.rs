//! A chart in SVG. It stretches to any width while its text and lines keep their size.

use std::fmt::Write;

use askama::Template;

use crate::axis::{Axis, SPAN};

pub(crate) type Point = (f64, f64);

/// A line from the chart's lower left corner to its upper right.
pub(crate) const DIAGONAL: [Point; 2] =
    [(f64::NEG_INFINITY, f64::NEG_INFINITY), (f64::INFINITY, f64::INFINITY)];

/// A label at a position given in percent.
struct Label {
    x: f64,
    y: f64,
    text: String,
    class: &'static str,
}

#[derive(Template)]
#[template(path = "chart.html")]
pub(crate) struct Chart {
    title: String,
    x: Axis,
    y: Axis,
    /// Each path's CSS class and its commands.
    paths: Vec<(&'static str, String)>,
    labels: Vec<Label>,
    /// The legend: each line's CSS class and its meaning.
    legend: Vec<(&'static str, String)>,
}

impl askama::filters::HtmlSafe for Chart {}

impl Chart {
    pub(crate) fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        let mut chart = Self {
            title: title.into(),
            x: x.clone(),
            y: y.clone(),
            paths: Vec::new(),
            labels: Vec::new(),
            legend: Vec::new(),
        };
        chart.draw_lines("grid", y.ticks.iter().map(|&(value, _)| build_horizontal_line(value)));
        for (value, text) in x.ticks {
            chart.add_label("x", (value, f64::NEG_INFINITY), text);
        }
        for (value, text) in y.ticks {
            chart.add_label("y", (f64::NEG_INFINITY, value), text);
        }
        chart
    }

    fn compute_position(&self, (x, y): Point) -> Point {
        // Negative infinity stands for the axis's start, on a logarithmic axis too.
        let along = |axis: &Axis, value| {
            if value == f64::NEG_INFINITY { 0.0 } else { axis.compute_position(value) }
        };
        (along(&self.x, x), SPAN - along(&self.y, y))
    }

    /// Draws a line through each run of points.
    pub(crate) fn draw_lines(
        &mut self,
        class: &'static str,
        runs: impl IntoIterator<Item: IntoIterator<Item = Point>>,
    ) {
        let mut path = String::new();
        for run in runs {
            for (index, point) in run.into_iter().enumerate() {
                let (x, y) = self.compute_position(point);
                let _writing_to_a_string_cannot_fail =
                    write!(path, "{}{x} {y}", if index == 0 { 'M' } else { 'L' });
            }
        }
        self.paths.push((class, path));
    }

    /// Draws each point as a line of no length, which has round ends.
    pub(crate) fn draw_dots(
        &mut self,
        class: &'static str,
        points: impl IntoIterator<Item = Point>,
    ) {
        let path = points
            .into_iter()
            .map(|point| self.compute_position(point))
            .map(|(x, y)| format!("M{x} {y}h.1"))
            .collect();
        self.paths.push((class, path));
    }

    pub(crate) fn add_label(&mut self, class: &'static str, point: Point, text: impl Into<String>) {
        let (x, y) = self.compute_position(point);
        self.labels.push(Label {
            x: x * 100.0 / SPAN,
            y: y * 100.0 / SPAN,
            text: text.into(),
            class,
        });
    }

    /// Adds a line of the legend.
    pub(crate) fn add_legend_entry(&mut self, class: &'static str, text: String) {
        self.legend.push((class, text));
    }

    /// A curve over numbers of clusters, with the `selected` number marked.
    pub(crate) fn from_curve(
        title: &str,
        y_title: &str,
        points: &[Point],
        selected: usize,
    ) -> Self {
        let title = format!("{title}: {}", crate::format_count(&selected, "cluster"));
        let x =
            Axis::counts("clusters", points.iter().map(|point| point.0).chain([selected as f64]));
        let mut chart =
            Self::new(title, x, Axis::linear(y_title, points.iter().map(|point| point.1)));
        chart.draw_lines("rule", [build_vertical_line(selected as f64)]);
        chart.draw_lines("line", [points.iter().copied()]);
        chart.draw_dots(
            "dot chosen",
            points.iter().copied().filter(|point| point.0 == selected as f64),
        );
        chart
    }
}

/// A line across the whole chart.
pub(crate) fn build_horizontal_line(y: f64) -> [Point; 2] {
    [(f64::NEG_INFINITY, y), (f64::INFINITY, y)]
}

/// A line up the whole chart.
pub(crate) fn build_vertical_line(x: f64) -> [Point; 2] {
    [(x, f64::NEG_INFINITY), (x, f64::INFINITY)]
}
