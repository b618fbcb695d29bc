//! Synthetic rows that lie on a segment between two rows of their class, as SMOTE's do.
//!
//! Such rows chain a whole class together, so they cannot be grouped. Each is traced to its two
//! source rows instead.

use std::collections::HashSet;

use rayon::prelude::*;

use super::disjoint_sets::DisjointSets;
use super::points::{
    Points, compute_dot_product, compute_median, compute_squared_distance, select_queries,
};
use super::subsample_evenly;
use crate::dataset::{Dataset, Split};

/// The number of queries in all, and the minimum in a class. Smaller classes are not tested.
const QUERY_COUNT: usize = 64;
const MIN_CLASS_QUERY_COUNT: usize = 32;
/// Most classes are ruled out by this many of their queries.
const PILOT_QUERY_COUNT: usize = 12;
/// A query searches a leaf of at most this many rows.
const QUERY_LEAF_SIZE: usize = 2_048;
/// One end of a segment is among this many nearest neighbours, and the other among that many.
const NEAR_END_COUNT: usize = 12;
const FAR_END_COUNT: usize = 48;
/// The maximum deviation from a straight angle, in radians. It allows for rounded values.
const MAX_DEVIATION: f64 = 0.1;
/// The fraction of the original rows that may be within the tolerance by chance.
const CHANCE_FRACTION: f64 = 0.02;
/// A smaller tolerance means that the controls are collinear too: all rows lie on one line.
const MIN_TOLERANCE: f64 = 3e-5;
/// The minimum fraction of a class's queries that are interpolated.
const MIN_QUERY_FRACTION: f64 = 0.25;
/// Each pass removes the rows that it finds from the candidate ends, and so reaches farther ends.
const PASS_COUNT: usize = 3;
/// A pass compares at most about this many pairs of rows. A larger class is partitioned.
const MAX_PAIR_COUNT: usize = 1 << 28;
/// Oversampling puts more rows than this on the average segment only if there are also over 1.5
/// segments per original row. Measurements along a few lines have many rows on few segments.
const MAX_ROWS_PER_LINE: usize = 4;
/// Rounding hides the direction of a row that is within this fraction of a segment from its end.
const END_FRACTION: f64 = 0.1;

/// The provenance of each row of a table.
#[derive(Debug)]
pub(super) struct Interpolation {
    /// Each row's nearer and farther source row. An original row is its own source.
    sources: Vec<[usize; 2]>,
}

/// Two rows on opposite sides of a point.
#[derive(Clone, Copy)]
struct Segment {
    /// The nearer end and the farther end.
    ends: [usize; 2],
    /// How much the angle between the ends, seen from the point, differs from a straight angle.
    deviation: f64,
}

impl Interpolation {
    /// `None` unless a class has interpolated rows. `first_rows` has each row's first duplicate.
    pub(super) fn detect(
        data: &Dataset,
        points: &Points,
        first_rows: &[usize],
        seed: u64,
    ) -> Option<Self> {
        let mut classes = data.class_rows();
        classes.iter_mut().for_each(|rows| rows.retain(|&row| first_rows[row] == row));
        classes.retain(|rows| rows.len() >= MIN_CLASS_QUERY_COUNT);
        let query_count = (QUERY_COUNT / classes.len().max(1)).max(MIN_CLASS_QUERY_COUNT);
        let trace_class = |rows: &Vec<usize>| {
            let tolerance = calibrate_tolerance(points, rows, query_count, seed)?;
            let leaf_size = (MAX_PAIR_COUNT / rows.len()).max(4 * FAR_END_COUNT);
            let leaves = points.partition_rows(rows, leaf_size, seed);
            let trace_leaf = |leaf: &Vec<usize>| trace_sources(points, leaf, tolerance);
            Some(leaves.par_iter().flat_map_iter(trace_leaf).collect::<Vec<_>>())
        };
        let traced: Vec<_> = classes.par_iter().filter_map(trace_class).flatten().collect();
        if traced.is_empty() {
            return None;
        }
        let mut sources = Vec::from_iter((0..data.rows()).map(|row| [row; 2]));
        traced.into_iter().for_each(|(row, ends)| sources[row] = ends);
        Some(Self { sources: first_rows.iter().map(|&row| sources[row]).collect() })
    }

    /// The number of rows that derive from other rows.
    pub(super) fn count_derived_rows(&self) -> usize {
        self.sources.iter().enumerate().filter(|(row, ends)| ends[0] != *row).count()
    }

    /// Each row's nearer source.
    pub(super) fn list_groups(&self) -> Vec<usize> {
        self.sources.iter().map(|ends| ends[0]).collect()
    }

    /// Removes the leakage from a `split` that keeps [`Self::list_groups`] together, and whose rows
    /// are indices into `sample`. No training row keeps a source that is tested. Each derived test
    /// row is replaced by its nearer source, which preserves the class proportions.
    pub(super) fn purge_split(&self, split: &mut Split, sample: &[usize]) {
        let find_source =
            |index: usize, end: usize| sample.binary_search(&self.sources[sample[index]][end]).ok();
        split.test = split.test.iter().filter_map(|&index| find_source(index, 0)).collect();
        split.test.sort_unstable();
        let is_tested = |source: usize| split.test.binary_search(&source).is_ok();
        split.train.retain(|&index| !find_source(index, 1).is_some_and(is_tested));
    }
}

/// The deviation below which a row of this class is interpolated, if enough of its `rows` are.
///
/// In few dimensions, some neighbours are collinear by chance. So the tolerance is below the
/// deviations of control points, each the centroid of a query and two of its neighbours.
fn calibrate_tolerance(
    points: &Points,
    rows: &[usize],
    query_count: usize,
    seed: u64,
) -> Option<f64> {
    let leaves = points.partition_rows(rows, QUERY_LEAF_SIZE, seed);
    let queries = select_queries(&leaves, query_count);
    let measure_query = |&(row, leaf): &(usize, &[usize])| {
        let segment = find_segment(points, points.get_point(row), leaf)?;
        (!is_on_lattice(points, row, segment)).then_some(segment.deviation)
    };
    let is_collinear = |query| measure_query(query).is_some_and(|angle| angle < MAX_DEVIATION);
    if !subsample_evenly(&queries, PILOT_QUERY_COUNT).iter().any(is_collinear) {
        return None;
    }
    let deviations: Vec<f64> = queries.par_iter().filter_map(measure_query).collect();
    let is_frequent = |tolerance: f64| {
        let count = deviations.iter().filter(|&&deviation| deviation < tolerance).count();
        count as f64 >= MIN_QUERY_FRACTION * queries.len() as f64
    };
    if !is_frequent(MAX_DEVIATION) {
        return None;
    }
    let measure_control = |&(row, leaf): &(usize, &[usize])| {
        let neighbours = points.find_neighbours(points.get_point(row), leaf, FAR_END_COUNT / 2);
        let corners = [row, neighbours.last()?.row, neighbours[neighbours.len() / 2].row];
        let average = |axis: usize| {
            corners.iter().map(|&corner| points.get_point(corner)[axis]).sum::<f64>() / 3.0
        };
        let centroid = Vec::from_iter((0..points.dimension()).map(average));
        Some(find_segment(points, &centroid, leaf)?.deviation)
    };
    let controls: Vec<f64> = queries.par_iter().filter_map(measure_control).collect();
    // The probability of a smaller deviation by chance scales with this power of the deviation.
    let exponent = (points.dimension() - 1).min(2) as f64;
    let tolerance = compute_median(controls.into_iter())? * CHANCE_FRACTION.powf(1.0 / exponent);
    let tolerance = tolerance.min(MAX_DEVIATION);
    (tolerance > MIN_TOLERANCE && is_frequent(tolerance)).then_some(tolerance)
}

/// Whether `row` lies on `segment` as a grid point does: the ends differ in few features, or
/// the row divides the segment in a ratio of small integers.
fn is_on_lattice(points: &Points, row: usize, segment: Segment) -> bool {
    let [near, far] = segment.ends.map(|end| points.get_point(end));
    let squared_length = compute_squared_distance(near, far);
    let fraction = (compute_squared_distance(near, points.get_point(row)) / squared_length).sqrt();
    let is_multiple = |denominator: u8| {
        let numerator = fraction * f64::from(denominator);
        (numerator - numerator.round()).abs() < 1e-6
    };
    near.iter().zip(far).filter(|(a, b)| a != b).count() < points.dimension().min(3)
        || (2..=24).any(is_multiple)
}

/// The segment between two of `candidates` that `point` deviates least from.
fn find_segment(points: &Points, point: &[f64], candidates: &[usize]) -> Option<Segment> {
    let neighbours = points.find_neighbours(point, candidates, FAR_END_COUNT);
    let mut directions = Vec::with_capacity(neighbours.len() * point.len());
    for neighbour in &neighbours {
        let scale = neighbour.squared_distance.sqrt().recip();
        let pairs = points.get_point(neighbour.row).iter().zip(point);
        directions.extend(pairs.map(|(end, origin)| (end - origin) * scale));
    }
    let directions = Vec::from_iter(directions.chunks(point.len()));
    let pairs = (0..neighbours.len().min(NEAR_END_COUNT))
        .flat_map(|near| (near + 1..neighbours.len()).map(move |far| [near, far]));
    let (cosine, ends) = pairs
        .map(|ends| (compute_dot_product(directions[ends[0]], directions[ends[1]]), ends))
        .min_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(Segment {
        ends: ends.map(|end| neighbours[end].row),
        deviation: (-cosine).min(1.0).acos(),
    })
}

/// Each of `rows` with its nearer and farther source among them. It is empty if the rows only
/// follow a few lines.
fn trace_sources(points: &Points, rows: &[usize], tolerance: f64) -> Vec<(usize, [usize; 2])> {
    let find_segments = |queries: &[usize], candidates: &[usize]| -> Vec<_> {
        let find = |&row: &usize| find_segment(points, points.get_point(row), candidates);
        queries.par_iter().map(find).collect()
    };
    let (mut originals, mut derived) = (rows.to_vec(), Vec::new());
    originals.sort_unstable();
    for _ in 0..PASS_COUNT {
        let segments = find_segments(&originals, &originals);
        for (row, segment) in std::mem::take(&mut originals).into_iter().zip(segments) {
            let is_derived = segment.is_some_and(|segment| segment.deviation < tolerance);
            if is_derived { &mut derived } else { &mut originals }.push(row);
        }
    }
    let pairs = derived.iter().zip(find_segments(&derived, &originals));
    let traced = Vec::from_iter(pairs.filter_map(|(&row, segment)| Some((row, segment?))));

    let measure =
        |[a, b]: [usize; 2]| compute_squared_distance(points.get_point(a), points.get_point(b));
    let squared_length = compute_median(traced.iter().map(|(_, segment)| measure(segment.ends)));
    let squared_radius = END_FRACTION.powi(2) * squared_length.unwrap_or(0.0);
    let mut sets = DisjointSets::new(originals.len());
    for (index, &row) in originals.iter().enumerate() {
        let is_near = |&other: &usize| measure([row, originals[other]]) <= squared_radius;
        (0..index).filter(is_near).for_each(|other| sets.merge_sets(index, other, FAR_END_COUNT));
    }
    let find_representative = |row: usize| {
        originals[sets.find_representative(originals.partition_point(|&other| other < row))]
    };

    let exact = traced.iter().filter(|(_, segment)| segment.deviation < tolerance);
    let ends = exact.map(|(_, segment)| segment.ends.map(find_representative));
    let line_count = HashSet::<_>::from_iter(ends.map(|[a, b]| (a.min(b), a.max(b)))).len();
    let end_count = originals.iter().filter(|&&row| find_representative(row) == row).count();
    if 2 * line_count <= 3 * end_count && derived.len() > MAX_ROWS_PER_LINE * line_count {
        return Vec::new();
    }
    let sources = traced.iter().map(|&(row, segment)| (row, segment.ends));
    let sources = sources.chain(originals.iter().map(|&row| (row, [row; 2])));
    sources.map(|(row, ends)| (row, ends.map(find_representative))).collect()
}
