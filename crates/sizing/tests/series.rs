//! Windows and forecasts: what is selected, on which folds, and against which baselines.

mod support;

use neurosize_sizing::dataset::{Column, Dataset, Roles, Table};
use neurosize_sizing::stream::Mode;
use neurosize_sizing::validation::SeriesPlan;
use neurosize_sizing::{
    EvaluationOptions, Folding, Note, Options, Resampling, ResamplingNote, Sizing, Verdict, Window,
    evaluate, size, stream,
};
use support::{build_column, draw_normal, reload_model, size_table};

fn read_stream(table: &Table) -> Dataset<'static> {
    Dataset::from_table(table, &Roles { is_stream: true, ..Roles::default() }).unwrap().0
}

fn size_stream(table: &Table, window: Option<Window>, horizon: Option<usize>) -> Sizing {
    let options = Options { window, horizon, papers_estimates: false, ..Options::default() };
    size(&read_stream(table), &options, &|_, _| true).unwrap()
}

/// Noise whose deviation tells the class, which changes at multiples of 400 rows, for subjects of 1,600 rows.
fn build_vibration(seed: u64, has_subjects: bool) -> Table {
    let (row_count, is_faulty) = (9_600, |row: usize| (row / 400).count_ones() % 2 == 1);
    let [noise] = draw_normal(row_count, seed);
    let mut columns = vec![
        build_column("subject", row_count, |row| (row / 1_600) as f64),
        build_column("time", row_count, |row| row as f64 / 50.0),
        build_column("x", row_count, |row| noise[row] * if is_faulty(row) { 2.0 } else { 1.0 }),
        Column::from_text(
            "state",
            (0..row_count).map(|row| ["good", "faulty"][usize::from(is_faulty(row))]),
        ),
    ];
    columns.drain(..usize::from(!has_subjects));
    Table::new(columns).unwrap()
}

/// A daily series that rises by 1 a day, with a weekly pattern and unit noise.
fn build_sales(days: std::ops::Range<usize>) -> Table {
    let [noise] = draw_normal(days.end, 3);
    let get_sales = |day: usize| {
        100.0 + day as f64 + [0.0, 9.0, 3.0, -8.0, 12.0, 5.0, -20.0][day % 7] + noise[day]
    };
    let dates = Column::from_dates("date", days.clone().map(|day| 19_000.0 + day as f64));
    Table::new(vec![dates, Column::from_numbers("sales", days.map(get_sales))]).unwrap()
}

fn has_note(sizing: &Sizing, note: ResamplingNote) -> bool {
    sizing.notes.contains(&Note::Resampling(note))
}

#[test]
fn a_window_finds_what_single_rows_hide_and_its_error_holds_on_new_subjects() {
    let table = build_vibration(0, true);
    let plain = size_table(&table, Options::default());
    assert!(plain.error.unwrap() > 0.25 && has_note(&plain, ResamplingNote::SensorStream));

    let sizing = size_stream(&table, Some(Window::Auto), None);
    assert_eq!(
        sizing.resampling,
        Some(Resampling::Grouped { column: Some("subject".into()), groups: 6 })
    );
    let model = reload_model(&sizing);
    let stream = model.stream().unwrap();
    assert!(matches!(stream.mode(), Mode::Window(16..=64)), "{stream:?}");
    assert_eq!(Vec::from_iter(stream.channels().iter().map(|it| &it.name)), ["x"]);
    let (new, _) =
        evaluate(&model, &build_vibration(1, true), &EvaluationOptions::default()).unwrap();
    assert!(
        new.score.error < 0.08 && (new.score.error - sizing.error.unwrap()).abs() < 0.04,
        "{new:?}"
    );
}

#[test]
fn no_training_window_or_target_reaches_the_rows_of_a_test_fold() {
    for (table, horizon) in [(build_vibration(0, false), None), (build_sales(0..300), Some(5))] {
        let data = read_stream(&table);
        let plan = SeriesPlan::new(&data, &Folding::Auto, horizon.is_some()).unwrap();
        let series = stream::Series::new(&data, &plan.columns, &[], horizon).unwrap();
        let stream = match horizon {
            None => series.define_window(40).unwrap(),
            Some(_) => series.propose_forecasts().unwrap().remove(0),
        };
        let positions = series.list_labelled_positions(&stream, 1);
        let features = series.build_table(&stream, &positions).unwrap().data;
        let folds = plan.build_folds(&data, &series, &stream, &positions).unwrap();
        let splits =
            folds.split_rows(&features, &Vec::from_iter(0..positions.len()), 6, 0).unwrap();
        assert_eq!(splits.len(), 6);
        for split in splits {
            let last_trained = positions[*split.train.last().unwrap()] + stream.get_horizon();
            let first_tested = positions[split.test[0]] + 1 - stream.get_window_length();
            assert_eq!(last_trained + 1, first_tested);
        }
    }
}

#[test]
fn a_forecast_follows_a_trend_and_a_season_with_intervals_that_cover() {
    let sizing = size_stream(&build_sales(0..500), None, Some(1));
    let found = sizing.verification.as_ref().unwrap();
    assert_eq!(Vec::from_iter(found.naive.iter().map(|naive| naive.season)), [1, 7]);
    assert_ne!(found.verdict, Verdict::NoSkill);
    let options = EvaluationOptions { interval: Some(0.9), ..EvaluationOptions::default() };
    let (later, _) = evaluate(&reload_model(&sizing), &build_sales(500..1_500), &options).unwrap();
    assert!(later.score.error < 1.8 && later.naive[1].score.error > 7.0, "{later:?}");
    assert!((0.85..0.95).contains(&later.coverage.unwrap()), "{later:?}");
}

#[test]
fn a_random_walk_gets_the_last_value_and_no_skill() {
    for seed in 0..4 {
        let [steps, input] = draw_normal(400, seed);
        let walk = build_column("price", 400, |row| steps[..=row].iter().sum());
        let time = build_column("time", 400, |row| row as f64 + 2_000.0);
        let table = Table::new(vec![time, Column::from_numbers("x", input), walk]).unwrap();
        assert!(has_note(&size_table(&table, Options::default()), ResamplingNote::TimeSeries));
        let sizing = size_stream(&table, None, Some(1));
        assert_eq!(sizing.verification.as_ref().unwrap().verdict, Verdict::NoSkill);
        let (own, _) =
            evaluate(&reload_model(&sizing), &table, &EvaluationOptions::default()).unwrap();
        assert!(own.score.error < 1.001 * own.naive[0].score.error, "seed {seed}: {own:?}");
    }
}

#[test]
fn a_table_that_is_only_sorted_by_class_is_not_taken_for_a_stream() {
    let [x, z] = draw_normal(600, 0);
    let table = Table::new(vec![
        build_column("x", 600, |row| x[row] + (row / 300) as f64),
        Column::from_numbers("z", z),
        Column::from_text("class", (0..600).map(|row| ["a", "b"][row / 300])),
    ]);
    assert!(!has_note(
        &size_table(&table.unwrap(), Options::default()),
        ResamplingNote::SensorStream
    ));
}

#[test]
fn the_series_of_a_panel_are_told_apart_by_the_column_that_makes_times_unique() {
    let table = Table::new(vec![
        Column::from_dates("date", (0..300).map(|row| f64::from(19_000 + row / 3))),
        build_column("sku", 300, |row| (row % 3) as f64),
        build_column("hour", 300, |row| (row / 3 % 24) as f64),
        build_column("sales", 300, |row| (row as f64).sin()),
    ]);
    let columns =
        SeriesPlan::new(&read_stream(&table.unwrap()), &Folding::Auto, true).unwrap().columns;
    assert_eq!((columns.time, &columns.keys[..]), (Some(0), &[1][..]));
    assert!(!columns.excluded.contains(&2));
}

#[test]
fn dated_series_are_tested_on_later_days_since_they_share_their_shocks() {
    let [shocks] = draw_normal(200, 0);
    let table = Table::new(vec![
        Column::from_dates("date", (0..600).map(|row| f64::from(19_000 + row % 200))),
        Column::from_text("shop", (0..600).map(|row| ["a", "b", "c"][row / 200])),
        build_column("sales", 600, |row| shocks[row % 200]),
    ]);
    let options =
        Options { horizon: Some(1), folding: Folding::Group("shop".into()), ..Options::default() };
    let sizing = size(&read_stream(&table.unwrap()), &options, &|_, _| true).unwrap();
    assert_eq!(sizing.resampling, Some(Resampling::Forward { column: Some("date".into()) }));
    assert!(sizing.error.unwrap() > 0.85, "{}", sizing.reason);
}

#[test]
fn a_class_is_forecast_from_its_season_and_a_far_horizon_needs_no_long_history() {
    let classes =
        Column::from_text("state", (0..300).map(|row| if row % 7 < 5 { "open" } else { "shut" }));
    let sizing = size_stream(&Table::new(vec![classes]).unwrap(), None, Some(1));
    assert!(sizing.error.unwrap() < 0.01, "{}", sizing.reason);
    assert!(size_stream(&build_sales(0..400), None, Some(120)).stream.unwrap().history <= 9);
    let options = Options { horizon: Some(250), ..Options::default() };
    let error = size(&read_stream(&build_sales(0..400)), &options, &|_, _| true).unwrap_err();
    assert!(error.to_string().starts_with("horizon must be short enough"), "{error}");
}
