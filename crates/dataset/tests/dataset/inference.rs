//! Codes, counts and ids are recognised by their values, and new rows are checked against training.

use ndarray_rand::rand::{Rng, SeedableRng};
use ndarray_rand::rand_distr::{Distribution, Poisson, StandardNormal};
use neurosize_dataset::{Column, Dataset, Error, Kind, Note, Roles, Schema, Table, Task};
use rand_chacha::ChaCha8Rng;

use crate::parse_table;

fn infer_schema(columns: Vec<Column>, roles: &Roles) -> Result<Schema, Error> {
    Ok(Dataset::from_table(&Table::new(columns)?, roles)?.0.schema().clone())
}

/// The schema of a table of 1,000 rows with the generated input, a measurement and a target.
fn infer_input(name: &str, roles: &Roles, cell: impl Fn(u32) -> String) -> Result<Schema, Error> {
    let columns = vec![
        Column::from_text(name, (0..1000).map(cell)),
        Column::from_numbers("z", (0..1000).map(|row| f64::from(row).cos())),
        Column::from_numbers("y", (0..1000).map(|row| f64::from(row).sin())),
    ];
    infer_schema(columns, roles)
}

/// The schema as a model file of format 2 holds it.
fn remove_revision(schema: &Schema) -> Schema {
    let mut json = serde_json::to_value(schema).unwrap();
    json["reading"].as_object_mut().unwrap().remove("revision").unwrap();
    for notation in json["reading"]["columns"].as_object_mut().unwrap().values_mut() {
        notation.as_object_mut().unwrap().remove("utc_offset_range");
    }
    serde_json::from_value(json).unwrap()
}

fn read_first_input(schema: &Schema, text: &str) -> Vec<f64> {
    schema.values(&parse_table(text)).unwrap().0.column(0).to_vec()
}

#[test]
fn zero_padded_codes_are_categories() {
    let postcode = |row: u32| format!("{:05}", 1067 + row % 40 * 2311);
    let schema = infer_input("x", &Roles::default(), postcode).unwrap();
    assert_eq!(schema.features[0].width(), 40);
    assert_eq!(read_first_input(&schema, "x,z\n03378,0\n3378,0\n"), [1.0, 1.0]);

    let keep = Roles { keep: vec!["x".into()], ..Roles::default() };
    assert_eq!(infer_input("x", &keep, postcode).unwrap().features[0].kind, Kind::Number);
}

#[test]
fn zero_padded_measurements_are_numbers() {
    let cells: [fn(u32) -> String; 3] = [
        |row| format!("{:03}", row * 7 % 360),
        |row| format!("{:06}", row * 7919 % 90_001),
        |row| format!("{:02}.5", row % 20),
    ];
    for cell in cells {
        let schema = infer_input("x", &Roles::default(), cell).unwrap();
        assert_eq!(schema.input_names(), ["x", "z"], "{}", cell(1));
    }
}

#[test]
fn integers_mixed_with_prefixed_codes_are_text() {
    let infer_with_prefix = |prefix: &str, period: u32| {
        infer_input("x", &Roles::default(), |row| {
            format!("{}{}", if row.is_multiple_of(period) { prefix } else { "" }, 2000 + row % 200)
        })
    };
    for prefix in ["PC ", "A/5 ", "STON/O2. ", "C", "inv-"] {
        assert_eq!(infer_with_prefix(prefix, 4).unwrap().features[0].width(), 200, "{prefix}");
    }
    for (prefix, period) in [("<", 4), ("about ", 4), ("PC ", 500)] {
        assert!(
            matches!(infer_with_prefix(prefix, period), Err(Error::InvalidCell { .. })),
            "{prefix}"
        );
    }
}

/// The task for 600 rows of three normal inputs and a target drawn from them.
fn infer_task(seed: u64, draw: impl Fn(&mut [f64; 3], &mut ChaCha8Rng) -> f64) -> Task {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let rows = Vec::from_iter((0..600).map(|_| {
        let mut inputs = [(); 3].map(|()| rng.sample(StandardNormal));
        let target = draw(&mut inputs, &mut rng);
        [inputs[0], inputs[1], inputs[2], target]
    }));
    let column = |index: usize| Column::from_numbers("", rows.iter().map(|row| row[index]));
    infer_schema((0..4).map(column).collect(), &Roles::default()).unwrap().target.task()
}

#[test]
fn counts_are_a_regression_target() {
    for seed in 0..10 {
        for (mean, is_zero_inflated) in [(1.0, false), (3.5, false), (3.5, true), (8.0, false)] {
            let task = infer_task(seed, |inputs, rng| {
                let count = Poisson::new(mean * (0.3 * inputs[0]).exp()).unwrap().sample(rng);
                if is_zero_inflated && inputs[1] > 0.0 { 0.0 } else { count }
            });
            assert_eq!(task, Task::Regression, "seed {seed}, mean {mean}");
        }
    }
}

#[test]
fn integer_class_codes_are_a_classification_target() {
    for seed in 0..10 {
        let digits = infer_task(seed, |inputs, rng| {
            let digit = f64::from(rng.random_range(0..10));
            inputs[0] += digit;
            digit
        });
        let numbered_by_frequency = infer_task(seed, |inputs, rng| {
            let class = (-rng.random::<f64>().log2()).floor();
            inputs[class as usize % 3] += 3.0;
            class
        });
        assert_eq!([digits, numbered_by_frequency], [Task::Classification; 2], "seed {seed}");
    }
}

#[test]
fn a_column_named_like_an_id_is_left_out_only_if_its_values_are_those_of_an_id() {
    let is_used = |cell: fn(u32) -> f64| {
        let schema = infer_input("index", &Roles::default(), |row| cell(row).to_string());
        schema.unwrap().features[0].name == "index"
    };
    assert!(is_used(|row| (50_000.0 + 40_000.0 * f64::from(row).sin()).round()));
    assert!(!is_used(|row| f64::from(row * row * 7 % 90_001)));
    assert!(!is_used(|row| f64::from(5000 + 13 * row)));

    let with_typo = |row| if row == 9 { "oops".into() } else { format!("{row}.25") };
    assert!(matches!(
        infer_input("index", &Roles::default(), with_typo),
        Err(Error::InvalidCell { .. })
    ));
}

#[test]
fn an_empty_input_is_an_error_unless_its_rate_in_training_explains_it() {
    let train = |missing_percent: u32| {
        let cell = |row| if row % 100 < missing_percent { "".into() } else { format!("{row}.5") };
        infer_input("x", &Roles::default(), cell).unwrap()
    };
    let create_rows = |row_count| parse_table(format!("x,z,y\n{}", ",1,2\n".repeat(row_count)));
    for (missing_percent, row_count) in [(0, 2), (0, 50), (20, 50)] {
        let (schema, table) = (train(missing_percent), create_rows(row_count));
        let expected = Some(Error::EmptyInput { column: "x".into(), row_count });
        assert_eq!(schema.values(&table).err(), expected);
        assert_eq!(schema.dataset(&table, None).err(), expected);
    }
    for (schema, row_count, was_complete) in [
        (train(0), 1, true),
        (train(20), 3, false),
        (train(70), 50, false),
        (remove_revision(&train(0)), 50, false),
    ] {
        let expected = Note::MissingValues { counts: vec![("x".into(), row_count)], was_complete };
        assert_eq!(schema.values(&create_rows(row_count)).unwrap().1, [expected]);
    }
    let notes = train(0).values(&parse_table("x,z\n,1\n2,\n?,3\n")).unwrap().1;
    assert_eq!(
        notes[0].to_string(),
        r#"Found 3 missing values where training had none: 2 in "x", 1 in "z"."#
    );
}

#[test]
fn timestamps_are_read_in_local_time() {
    let cell = |row| format!("1970-01-01 {:02}:00:00+01:00", row % 24);
    let schema = infer_input("x", &Roles::default(), cell).unwrap();
    let create_rows = |offset| format!("x,z\n1970-01-02 12:00:00{offset},0\n");
    for (offset, note_count) in [("+01:00", 0), ("", 0), ("+02:00", 1), ("Z", 1)] {
        let (values, notes) = schema.values(&parse_table(create_rows(offset))).unwrap();
        assert_eq!((values[[0, 0]], notes.len()), (1.5, note_count), "{offset}");
    }
    let error = schema.values(&parse_table(create_rows("-06:00"))).unwrap_err().to_string();
    assert!(error.contains("offset -06, but training had +01"), "{error}");
    assert_eq!(read_first_input(&remove_revision(&schema), &create_rows("-06:00")), [1.75]);
}

#[test]
fn the_days_and_the_time_of_a_duration_have_separate_signs() {
    let cell = |row| format!("{} days +23:{:02}:00", i64::from(row % 2) - 1, row % 60);
    let schema = infer_input("x", &Roles::default(), cell).unwrap();
    for (cell, expected) in [
        ("-1 day, 23:59:00", -60.0),
        ("-2 days, 0:00:01.5", -172_798.5),
        ("-1 days +23:59:00", -60.0),
        ("-1 days -02:00:00", -93_600.0),
        ("1 day, 0:01:00", 86_460.0),
        ("-00:01:00", -60.0),
    ] {
        assert_eq!(read_first_input(&schema, &format!("x\tz\n{cell}\t0\n")), [expected], "{cell}");
    }
    let rows = "x\tz\n-1 day, 23:59:00\t0\n";
    assert_eq!(read_first_input(&remove_revision(&schema), rows), [-172_740.0]);
}

#[test]
fn generated_names_that_count_from_zero_are_matched_by_position() {
    let columns = vec![
        Column::from_numbers("", [1.5, 2.5, 3.5]),
        Column::from_numbers("", [4.5, 5.5, 6.5]),
        Column::from_numbers("target", [1.5, 0.5, 2.5]),
    ];
    let schema = infer_schema(columns, &Roles::default()).unwrap();
    for rows in ["column_0,column_1\n7,8\n", "a,b\n7,8\n", "column_2,column_1\n8,7\n"] {
        assert_eq!(read_first_input(&schema, rows), [7.0], "{rows}");
    }
}

#[test]
fn a_stream_keeps_its_counter_and_its_rows_without_a_target() {
    let roles = Roles { is_stream: true, task: Some(Task::Regression), ..Roles::default() };
    let rows =
        (0..10).map(|t| format!("{t},{}\n", if t == 2 { "".into() } else { format!("{t}.5") }));
    let table = parse_table(format!("t,y\n{}", String::from_iter(rows)));
    let (data, _) = Dataset::from_table(&table, &roles).unwrap();
    assert_eq!(data.values().column(0).to_vec(), Vec::from_iter((0..10).map(f64::from)));
    assert_eq!(data.weights().unwrap()[..4], [1.0, 1.0, 0.0, 1.0]);

    let (alone, _) = Dataset::from_table(&parse_table("y\n1.5\n2.5\n0.5\n"), &roles).unwrap();
    assert_eq!(alone.values(), ndarray::array![[0.0], [0.0], [0.0]]);
}
