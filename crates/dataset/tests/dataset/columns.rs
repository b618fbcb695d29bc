//! Column roles and types, scaling and splits.

use ndarray::{Array2, array};
use neurosize_dataset::{Column, Dataset, Error, Note, Roles, Scaler, Table, Task};

use crate::parse_table;

fn to_strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

#[test]
fn ids_and_row_names_are_excluded_with_a_note_unless_kept() {
    let glass = parse_table(include_str!("../../../../fixtures/uci/glass.data"));
    for (table, inputs, reason) in [
        (&glass, 9, "row id"),
        (&parse_table(include_str!("../../../../fixtures/uci/ecoli.data")), 7, "different value"),
    ] {
        let (data, notes) = Dataset::from_table(table, &Roles::default()).unwrap();
        assert_eq!((data.inputs().ncols(), data.task()), (inputs, Task::Classification));
        assert!(
            notes[0].to_string().contains("column_1") && notes[0].to_string().contains(reason),
            "{notes:?}"
        );
    }
    let kept = Roles { keep: to_strings(&["1"]), ..Roles::default() };
    assert_eq!(Dataset::from_table(&glass, &kept).unwrap().0.inputs().ncols(), 10);
}

#[test]
fn quantities_are_kept_and_uninformative_columns_are_excluded() {
    let rows = (0..30).map(|row| {
        format!(
            "{},{},{},7,,{}\n",
            1990 + row,
            500 + 17 * row % 31 * 3,
            40 * row % 31,
            f64::from(row).sqrt()
        )
    });
    let table =
        parse_table("year,CustomerID,NO,site,empty,y\n".to_owned() + &rows.collect::<String>());
    assert_eq!(
        Dataset::from_table(&table, &Roles::default()).unwrap().0.schema().input_names(),
        ["year", "NO"]
    );
}

#[test]
fn the_task_is_inferred_from_the_target() {
    let infer_task = |target: &dyn Fn(u32) -> f64| {
        let columns = vec![
            Column::from_numbers("x", (0..600).map(|row| f64::from(row).sin())),
            Column::from_numbers("y", (0..600).map(target)),
        ];
        Dataset::from_table(&Table::new(columns).unwrap(), &Roles::default()).unwrap().0.task()
    };
    assert_eq!(infer_task(&|row| f64::from(row % 7 * 10)), Task::Classification);
    assert_eq!(infer_task(&|row| f64::from(row % 100)), Task::Classification);
    assert_eq!(infer_task(&|row| f64::from(row.isqrt())), Task::Regression);
    assert_eq!(infer_task(&|row| f64::from(row % 7) / 2.0), Task::Regression);
}

#[test]
fn labels_merge_by_case_and_rows_without_one_are_counted() {
    let (data, notes) = Dataset::from_table(
        &parse_table("x,y\n1,Yes\n2, yes\n3,yes\n4,?\n5,-\n7,\n"),
        &Roles::default(),
    )
    .unwrap();
    assert_eq!(data.schema().target.outputs(), ["-", "yes"]);
    assert!(matches!(
        notes[..],
        [Note::MergedSpellings { .. }, Note::SkippedWithoutTarget { row_count: 2 }]
    ));
}

#[test]
fn a_misspelt_column_gets_a_suggestion() {
    let roles = Roles { targets: to_strings(&["speceis"]), ..Roles::default() };
    let error =
        Dataset::from_table(&parse_table("length,species\n1,a\n2,b\n"), &roles).unwrap_err();
    assert_eq!(error.to_string(), "there is no column \"speceis\"; did you mean \"species\"?");
}

#[test]
fn the_category_limit_applies_only_to_classes() {
    let many = || Column::from_text("many", (0..4000).map(|row| format!("c{}", row % 2000)));
    let few = || Column::from_text("few", ["a", "b"].repeat(2000));
    let load = |columns| Dataset::from_table(&Table::new(columns).unwrap(), &Roles::default());
    let data = load(vec![many(), few()]).unwrap().0;
    assert_eq!((data.schema().width(), data.values().ncols()), (2000, 1));
    let error = load(vec![few(), many()]).unwrap_err();
    assert!(matches!(error, Error::TooMany { found: 2000, limit: 1000, .. }), "{error}");
}

#[test]
fn new_rows_are_matched_by_name_or_position() {
    let training = parse_table("size,day,colour,y\n1,13/01/1970,red,a\n2,14/01/1970,blue,b\n");
    let (data, _) = Dataset::from_table(&training, &Roles::default()).unwrap();
    for text in [
        "extra,Colour,day,size\nx,RED,01/02/1970,5\n",
        "5,01/02/1970,red\n",
        "5,01/02/1970,red,a\n",
    ] {
        assert_eq!(
            data.schema().encode(&parse_table(text)).unwrap().inputs,
            array![[5.0, 31.0, 0.0, 1.0]],
            "{text}"
        );
    }
    let unseen = data.schema().encode(&parse_table("size,day,colour\n5,,pink\n")).unwrap();
    assert_eq!(
        Scaler::for_inputs(&data).impute(unseen.inputs.view()).unwrap(),
        array![[5.0, 12.5, 0.5, 0.5]]
    );
    assert!(unseen.notes[0].to_string().contains("\"pink\""));
}

#[test]
fn scaling_uses_the_training_rows_alone() {
    let scaler = Scaler::fit(
        array![
            [1e9, 0.1, f64::NAN],
            [1e9 + 1.0, 0.1, f64::NAN],
            [f64::NAN, 0.1, 4.0],
            [1e9 + 2.0, 0.1, f64::NAN]
        ]
        .view(),
    );
    let scaled = scaler.transform(array![[1e9 + 4.0, 0.1, f64::NAN]].view()).unwrap();
    assert_eq!(scaled, array![[3.0, 0.0, 0.0]]);
    assert!(scaler.transform(array![[1.0]].view()).is_err());
}

#[test]
fn splits_folds_and_samples_are_stratified() {
    let labels: Vec<u8> = [[0].repeat(900), [1].repeat(99), vec![2]].concat();
    let data = Dataset::classification(Array2::zeros((1000, 1)), &labels).unwrap();
    let count_classes = |rows: &[usize]| {
        data.select(rows).unwrap().class_rows().iter().map(Vec::len).collect::<Vec<_>>()
    };
    assert_eq!(count_classes(&data.split(0.25, 0).unwrap().train), [675, 74, 1]);
    assert_eq!(count_classes(&data.sample(50, 0)), [45, 10, 1]);
    let folds = data.folds(9, 0).unwrap();
    assert!(folds.iter().all(|fold| count_classes(&fold.test)[..2] == [100, 11]
        && fold.train.iter().all(|row| !fold.test.contains(row))));
    assert_eq!(folds.iter().map(|fold| fold.test.len()).sum::<usize>(), 1000);
    assert!(folds == data.folds(9, 0).unwrap() && folds != data.folds(9, 1).unwrap());
}

#[test]
fn invalid_arrays_are_reported_with_their_location() {
    let get_message =
        |rows: Array2<f64>| Dataset::classification(rows, &[0, 1]).unwrap_err().to_string();
    assert!(
        get_message(array![[1.0, 2.0], [3.0, f64::NAN]])
            .starts_with("row 1, column \"column_2\": NaN")
    );
    assert_eq!(get_message(array![[1.0]]), "expected 1 labels, but found 2");
    assert_eq!(get_message(Array2::zeros((0, 1))), "the table has no rows of data");
}
