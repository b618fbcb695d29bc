//! The features have their formulas' values, and depend on no later row and on no other series.

use ndarray::{Array2, s};
use neurosize_stream::dataset::{Column, Dataset, Roles, Table, Task, read};
use neurosize_stream::{Error, NewRows, Series, SeriesColumns, Stream};
use proptest::prelude::*;

const ROW_COUNT: usize = 120;

/// Reads a table whose first two columns are the series and the time.
fn read_stream(table: &Table) -> (Dataset<'static>, SeriesColumns) {
    let keep = vec!["1".into(), "2".into()];
    let roles = Roles { is_stream: true, task: Some(Task::Regression), keep, ..Roles::default() };
    let columns = SeriesColumns { keys: vec![0], time: Some(1), excluded: Vec::new() };
    (Dataset::from_table(table, &roles).unwrap().0, columns)
}

/// The window of `length` rows or, without it, every forecast for two rows ahead.
fn define_streams(table: &Table, length: Option<usize>) -> Result<Vec<Stream>, Error> {
    let (data, columns) = read_stream(table);
    let series = Series::new(&data, &columns, &[], length.is_none().then_some(2))?;
    length.map_or_else(
        || series.propose_forecasts(),
        |length| Ok(vec![series.define_window(length)?]),
    )
}

/// Two interleaved series with a break after 40 steps, and the columns x, z and y of `samples`.
fn build_table(samples: &Array2<f64>) -> Table {
    let rows = || 0..samples.nrows();
    let times = rows().map(|row| (row / 2 + if row >= 80 { 100 } else { 0 }) as f64);
    let mut columns = vec![
        Column::from_text("unit", rows().map(|row| ["a", "b"][row % 2])),
        Column::from_numbers("t", times),
    ];
    let named = ["x", "z", "y"].into_iter().zip(samples.columns());
    columns.extend(named.map(|(name, values)| Column::from_numbers(name, values.to_vec())));
    Table::new(columns).unwrap()
}

fn generate_samples() -> impl Strategy<Value = Array2<f64>> {
    let cell = prop_oneof![30 => -9.0..9.0, 1 => Just(f64::NAN)];
    prop::collection::vec(cell, 3 * ROW_COUNT)
        .prop_map(|cells| Array2::from_shape_vec((ROW_COUNT, 3), cells).unwrap())
}

/// The features and the bases of each row that `is_kept`, as text so that NaN equals itself.
fn list_predictions(
    stream: &Stream,
    samples: &Array2<f64>,
    is_kept: impl Fn(usize) -> bool,
) -> Vec<String> {
    let NewRows { rows, values, offsets, .. } = stream.read_table(&build_table(samples)).unwrap();
    let mut bases = Array2::zeros((rows.len(), 1));
    offsets.add_to(bases.view_mut(), 0);
    let kept = rows.iter().enumerate().filter(|(_, row)| is_kept(**row));
    kept.map(|(index, row)| format!("{row} {:?} {}", values.row(index).to_vec(), bases[[index, 0]]))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_feature_reads_a_later_row_another_series_or_a_row_before_a_break(
        samples in generate_samples(),
        replacements in generate_samples(),
        length in prop::option::of(2..8_usize),
        cut in 70..ROW_COUNT,
    ) {
        let cases: [&dyn Fn(usize) -> bool; 3] = [&|row| row < cut, &|row| row % 2 == 0, &|row| row >= 80];
        for stream in define_streams(&build_table(&samples), length)? {
            for is_kept in cases {
                let changed = Array2::from_shape_fn(samples.dim(), |cell| {
                    if is_kept(cell.0) { samples[cell] } else { replacements[cell] }
                });
                let expected = list_predictions(&stream, &samples, is_kept);
                prop_assert!(!expected.is_empty());
                prop_assert_eq!(list_predictions(&stream, &changed, is_kept), expected);
            }
            let truncated = samples.slice(s![..cut, ..]).to_owned();
            prop_assert_eq!(
                list_predictions(&stream, &truncated, |_| true),
                list_predictions(&stream, &samples, |row| row < cut)
            );
        }
    }
}

/// One series at these `times`, whose x goes around the unit circle in four steps with z.
fn parse_series(times: impl IntoIterator<Item = usize>) -> Table {
    let format_row = |time: usize| {
        let (x, z) = [(1, 0), (0, 1), (-1, 0), (0, -1)][time % 4];
        format!("a,{time},{x},{z},{time}.5\n")
    };
    let text = format!("unit,t,x,z,y\n{}", String::from_iter(times.into_iter().map(format_row)));
    read(text.into(), &Default::default()).unwrap()
}

#[test]
fn a_window_has_the_statistics_of_its_own_rows() {
    let table = parse_series(0..18);
    let stream = define_streams(&table, Some(8)).unwrap().remove(0);
    let NewRows { rows, values, .. } = stream.read_table(&table).unwrap();
    assert_eq!(rows, [7, 15]);
    let expected = [
        ("x[t]", 0.0),
        ("z[t]", -1.0),
        ("mean(x)", 0.0),
        ("deviation(z)", 0.5_f64.sqrt()),
        ("variation(x)", 1.0),
        ("minimum(x)", -1.0),
        ("maximum(z)", 1.0),
        ("rotation(x/z)", 2.0),
    ];
    for (name, value) in expected {
        let index = stream.list_feature_names().iter().position(|it| it == name).expect(name);
        assert!((values[[1, index]] - value).abs() < 1e-12, "{name} is {}", values[[1, index]]);
    }
}

#[test]
fn a_forecast_pairs_each_row_with_the_change_to_its_later_target() {
    let table = parse_series(0..30);
    let stream = define_streams(&table, None).unwrap().remove(0);
    let (labelled, _) = stream.read_labelled_table(&table, None).unwrap();
    assert_eq!(labelled.rows, Vec::from_iter(4..30));
    let expected = neurosize_stream::dataset::Targets::Values(Array2::from_elem((26, 1), 2.0));
    assert_eq!(labelled.data.targets(), &expected);
}

#[test]
fn unsorted_rows_are_sorted_and_recordings_stay_apart() {
    let stream = define_streams(&parse_series(0..40), Some(10)).unwrap().remove(0);
    let list_rows = |times: Vec<usize>| stream.read_table(&parse_series(times)).unwrap().rows;
    assert_eq!(list_rows((0..40).rev().collect()), [0, 10, 20, 30]);
    assert_eq!(list_rows((20..40).chain(0..20).collect()), [9, 19, 29, 39]);
    assert_eq!(list_rows((0..25).chain(0..25).collect()), [9, 19, 34, 44]);
    assert_eq!(list_rows((0..15).chain(17..40).collect()), [9, 24, 34]);
}

#[test]
fn breaks_that_recur_as_weekends_do_are_single_steps() {
    let table = parse_series((0..70).filter(|day| day % 7 < 5));
    let stream = define_streams(&table, Some(10)).unwrap().remove(0);
    assert_eq!(stream.read_table(&table).unwrap().rows, [9, 19, 29, 39, 49]);
}

#[test]
fn ambiguous_or_irregular_times_are_refused_with_their_line() {
    let get_message =
        |times: Vec<usize>| define_streams(&parse_series(times), Some(4)).unwrap_err().to_string();
    let shuffled = get_message((0..40).map(|row| row * 7 % 20).collect());
    assert!(shuffled.starts_with(r#"line 5, column "t": the time goes back"#), "{shuffled}");
    let irregular = get_message((0..40).map(|row| row * row).collect());
    assert!(
        irregular.starts_with(r#"line 3, column "t": the sampling is irregular"#),
        "{irregular}"
    );

    let stream = define_streams(&parse_series(0..40), Some(4)).unwrap().remove(0);
    let error = stream.read_table(&parse_series((0..80).step_by(2))).unwrap_err();
    assert_eq!(error, Error::SamplingMismatch { column: "t".into(), ratio: 2.0 });
}

#[test]
fn a_period_is_detected_in_a_noisy_wave_and_seldom_in_correlated_noise() {
    use proptest::strategy::ValueTree;
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let mut find_history = |amplitude: f64| {
        let steps = prop::collection::vec(-1.0..1.0, 240).new_tree(&mut runner).unwrap().current();
        let levels = steps.iter().enumerate().scan(0.0, |noise, (row, step)| {
            *noise = 0.7 * *noise + step;
            Some(*noise + amplitude * (std::f64::consts::TAU * row as f64 / 19.0).sin())
        });
        let targets = Array2::from_shape_vec((240, 1), levels.collect()).unwrap();
        let data = Dataset::regression(Array2::zeros((240, 1)), targets.view()).unwrap();
        let series = Series::new(&data, &SeriesColumns::default(), &[], Some(1)).unwrap();
        series.propose_forecasts().unwrap()[0].get_history_length()
    };
    assert!((0..40).filter(|_| find_history(3.0) == 20).count() >= 36);
    assert!((0..40).filter(|_| find_history(0.0) > 3).count() <= 2);
}
