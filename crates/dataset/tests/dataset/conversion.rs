//! A cell is converted by the type that its source declares, or by the notation inferred in
//! training.

use neurosize_dataset::{
    Column, Dataset, Error, ExclusionReason, Kind, Note, ReadOptions, Roles, Schema, Table,
    Targets, Task, Unusable, read,
};

use crate::{parse_table, read_table};

fn load_with_roles(text: impl AsRef<[u8]>, roles: Roles) -> Result<Dataset<'static>, Error> {
    Ok(Dataset::from_table(&read_table(text)?, &roles)?.0)
}

fn load(text: impl AsRef<[u8]>) -> Result<Dataset<'static>, Error> {
    load_with_roles(text, Roles::default())
}

/// A table whose one input has these cells.
fn format_table(cells: &[&str]) -> String {
    let rows = cells.iter().zip(["a", "b"].iter().cycle()).map(|(x, y)| format!("{x}\t{y}\n"));
    "x\ty\n".to_owned() + &rows.collect::<String>()
}

/// The classes of a target that has each of these cells ten times.
fn infer_classes(cells: &[&str], roles: Roles) -> Vec<String> {
    let rows = cells.repeat(10).into_iter().zip(0..).map(|(y, x)| format!("{x}.5,{y}\n"));
    let data = load_with_roles("x,y\n".to_owned() + &rows.collect::<String>(), roles).unwrap();
    data.schema().target.outputs().into()
}

fn get_column(data: &Dataset, index: usize) -> Vec<f64> {
    data.values().column(index).to_vec()
}

/// The first feature of the `new` rows, read by the serialised schema of the `training` rows.
fn read_new_rows(training: &Table, new: &Table) -> Result<Vec<f64>, Error> {
    let data = Dataset::from_table(training, &Roles::default())?.0;
    let saved = serde_json::to_string(data.schema()).unwrap();
    let schema: Schema = serde_json::from_str(&saved).unwrap();
    Ok(schema.values(new)?.0.column(0).to_vec())
}

#[test]
fn the_decimal_mark_of_training_applies_unless_a_file_has_an_unambiguous_one() {
    let german = parse_table("price;z;y\n2.078;0,90;a\n572;0,18;b\n");
    for (new, expected) in [
        ("price;z\n1.250;1\n", 1250.0),
        ("price;z\n1,250;1\n", 1.25),
        ("price;z\n1.250;0.5\n", 1.25),
        ("price,z\n1.250,1\n", 1.25),
    ] {
        assert_eq!(read_new_rows(&german, &parse_table(new)), Ok(vec![expected]), "{new}");
    }
    let english = parse_table("price,z,y\n2.5,1,a\n572,2,b\n");
    assert_eq!(read_new_rows(&english, &parse_table("price,z\n\"1,250\",1\n")), Ok(vec![1250.0]));
    assert_eq!(read_new_rows(&english, &parse_table("price;z\n1,250;0,5\n")), Ok(vec![1.25]));
    let ambiguous = read_new_rows(&english, &parse_table("price;z\n1,250;1\n"));
    assert!(matches!(ambiguous, Err(Error::DecimalConflict { .. })), "{ambiguous:?}");
}

#[test]
fn a_unit_other_than_that_of_training_is_an_error_that_names_both() {
    let read = |trained: [&str; 2], new: &str| {
        read_new_rows(&parse_table(format_table(&trained)), &parse_table(format_table(&[new])))
    };
    assert_eq!(read(["3 kg", "4 kg"], "5kg"), Ok(vec![5.0]));
    assert_eq!(read(["3 kg", "4 kg"], "5"), Ok(vec![5.0]));
    assert_eq!(
        read(["3 kg", "4 kg"], "3000 g").unwrap_err().to_string(),
        "line 2, column \"x\": \"3000 g\" is in \"g\", but in training the column was in \"kg\""
    );
    for (trained, new) in [(["3%", "4%"], "5"), (["3", "4"], "5%"), (["$3", "$4"], "€5")] {
        assert!(matches!(read(trained, new), Err(Error::UnitConflict { .. })), "{new}");
    }
}

#[test]
fn typed_columns_agree_with_their_other_forms() {
    let build_unlabelled = |column| Table::new(vec![column]).unwrap();
    let build_labelled =
        |column| Table::new(vec![column, Column::from_text("y", ["a", "b"])]).unwrap();
    let booleans = || Column::from_booleans("x", [Some(true), Some(false)]);
    let bits = || Column::from_numbers("x", [1.0, 0.0]);
    assert_eq!(
        read_new_rows(&build_labelled(booleans()), &build_unlabelled(bits())),
        Ok(vec![1.0, 0.0])
    );
    assert_eq!(
        read_new_rows(&build_labelled(bits()), &build_unlabelled(booleans())),
        Ok(vec![1.0, 0.0])
    );

    let durations = || Column::from_durations("x", [60.0, 90.0]);
    let text = build_unlabelled(Column::from_text("x", ["1 days 00:01:00", "0 days 00:00:02"]));
    assert_eq!(read_new_rows(&build_labelled(durations()), &text), Ok(vec![86_460.0, 2.0]));
    let conflict = read_new_rows(&build_labelled(bits()), &build_unlabelled(durations()));
    assert!(matches!(conflict, Err(Error::UnitConflict { .. })), "{conflict:?}");
}

#[test]
fn a_format_1_schema_infers_the_notation_of_each_file() {
    let schema: Schema = serde_json::from_str(
        r#"{"columns":["x","c","y"],"target":{"task":"regression","names":["y"]},"features":[
            {"name":"x","kind":"number"},{"name":"c","kind":"category","categories":["7","aa"]}]}"#,
    )
    .unwrap();
    let values = schema.values(&parse_table("x;c\n1.250 g;AA.\n3 g;007\n")).unwrap().0;
    assert_eq!(values, ndarray::array![[1.25, 1.0], [3.0, 0.0]]);
}

#[test]
fn parquet_columns_have_their_declared_types() {
    let file = include_bytes!("../../../../fixtures/tables/types.parquet");
    assert_eq!(
        load(file),
        Err(Error::Unusable { column: "tags".into(), reason: Unusable::Nested })
    );
    let data =
        load_with_roles(file, Roles { ignore: vec!["tags".into()], ..Roles::default() }).unwrap();
    assert_eq!(data.schema().target.outputs(), ["7", "40", "1283", "1892"]);
    assert_eq!(
        data.schema().input_names(),
        ["wait", "until", "open=false", "open=true", "price", "zip=01234", "zip=1234", "zip=99950"]
    );
    assert_eq!(get_column(&data, 0), [90.0, 30.0, 45.0, 600.0]);
    assert_eq!(format!("{:?}", get_column(&data, 1)), "[2932896.0, 1.0, NaN, -1.0]");
    assert_eq!(format!("{:?}", get_column(&data, 3)), "[1.25, -3.5, NaN, 4.0]");
}

#[test]
fn worksheet_cells_keep_their_types_and_merged_cells_fill_their_range() {
    let file = include_bytes!("../../../../fixtures/tables/types.xlsx");
    let reason = Unusable::Formula { line: 2 };
    assert_eq!(load(file), Err(Error::Unusable { column: "sum".into(), reason }));
    let data =
        load_with_roles(file, Roles { ignore: vec!["sum".into()], ..Roles::default() }).unwrap();
    assert_eq!(get_column(&data, 0), [0.0, 0.0, 1.0, 1.0]);
    assert_eq!(get_column(&data, 1), [1.125, 2.251, 3.375, 4.0]);
    assert_eq!(get_column(&data, 2), [1.5, 2.25, 3.5, 4.0]);
    assert_eq!(get_column(&data, 3), [0.0, 43_200.0, 86_400.0, 129_600.0]);
}

#[test]
fn arff_is_read_as_declared_and_as_weka_reads_it() {
    let head = "@relation r\n@attribute d date \"MM.dd.yyyy\"\n@attribute c {null,A,a}\n\
                @attribute class numeric\n@data\n";
    let rows = "01.05.1970,null,1,{2.5}\n01.02.1970 A 2\n{0 02.01.1970, 1 a, 2 1}, {0}\n";
    let data = load(format!("{head}{rows}")).unwrap();
    assert_eq!((data.task(), data.weights()), (Task::Regression, Some(&[2.5, 1.0, 0.0][..])));
    assert_eq!(get_column(&data, 0), [4.0, 1.0, 31.0]);
    assert_eq!(data.schema().input_names(), ["d", "c=A", "c=a", "c=null"]);
    let undeclared = load(format!("{head}01.05.1970,b,1\n")).unwrap_err();
    assert_eq!(undeclared.to_string(), "line 6, column \"c\": \"b\" is not a declared value");
}

#[test]
fn only_equivalent_spellings_are_merged() {
    for (cells, expected) in [
        (&["AA", "Aa", "aa"][..], &["AA", "Aa", "aa"][..]),
        (&["AABB", "aabb", "CCDD"], &["AABB", "aabb", "CCDD"]),
        (&["Yes", "Yes", "yes", "YES", "No", "No", "no"], &["No", "Yes"]),
        (&["1.1", "1.10", "1.2"], &["1.1", "1.10", "1.2"]),
        (&["1", "1", "1.0", "2"], &["1", "2"]),
        (&["07", "7", "8"], &["07", "7", "8"]),
        (&["NA", "EU", "AS"], &["AS", "EU", "NA"]),
        (&["NA", "YES", "NO"], &["NO", "YES"]),
        (&["NA", "null", "low", "high"], &["high", "low"]),
    ] {
        assert_eq!(infer_classes(cells, Roles::default()), expected);
    }
    let literal = Roles { categorical: vec!["y".into()], ..Roles::default() };
    assert_eq!(infer_classes(&["Yes", "yes", "null"], literal), ["null", "Yes", "yes"]);
    let genotypes = parse_table(format_table(&["AA", "Aa", "aa", "AA"]));
    assert_eq!(
        read_new_rows(&genotypes, &parse_table(format_table(&["aa", "Aa"]))),
        Ok(vec![2.0, 1.0])
    );
}

#[test]
fn signs_units_and_offsets_are_never_ignored() {
    for cell in ["434-", "(434)", "−434", "-434.0", "($434)", "$-434", "434- €"] {
        let zero = cell.replace("434", "0");
        assert_eq!(
            get_column(&load(format_table(&[cell, &zero])).unwrap(), 0),
            [-434.0, 0.0],
            "{cell}"
        );
    }
    for cell in ["19700102T120000", "1970-01-02 12:00:00+02", "1970-01-02T12:00-0530"] {
        assert_eq!(get_column(&load(format_table(&[cell, "1970-01-01"])).unwrap(), 0), [1.5, 0.0]);
    }
    let late = [&["1.250"; 500][..], &["1.300,5"]].concat();
    assert_eq!(get_column(&load(format_table(&late)).unwrap(), 0)[499..], [1250.0, 1300.5]);
    let weights: Vec<String> =
        (0..40).map(|row| format!("{row} {}", ["kg", "g", "kg"][row % 3])).collect();
    for cells in [vec!["69%", "70%", "69"], weights.iter().map(String::as_str).collect()] {
        assert!(matches!(load(format_table(&cells)), Err(Error::MixedUnits { .. })), "{cells:?}");
    }
    assert!(matches!(load(format_table(&["1.5", "2,5", "3"])), Err(Error::MixedDecimals { .. })));
}

#[test]
fn a_sentinel_in_the_target_is_an_error_until_it_is_declared_missing() {
    let text = |marker: &str| {
        let y = |row: u32| if row.is_multiple_of(6) { marker.into() } else { format!("{row}.5") };
        "x,y\n".to_owned() + &(0..30).map(|row| format!("{row}.5,{}\n", y(row))).collect::<String>()
    };
    assert!(matches!(
        load(text("-200.0")),
        Err(Error::Sentinel { value: -200.0, row_count: 5, .. })
    ));
    assert!(matches!(load(text("9999")), Err(Error::Sentinel { value: 9999.0, .. })));
    assert!(load(text("-1")).is_ok() && load(text("0")).is_ok() && load(text("500")).is_ok());
    let returns = (0..30).map(|row| {
        format!("{row}.5,{}\n", if row % 3 == 0 { -1.0 } else { 0.01 * f64::from(row) })
    });
    assert!(load("x,y\n".to_owned() + &returns.collect::<String>()).is_ok());
    assert!(
        load_with_roles(text("-200"), Roles { keep: vec!["y".into()], ..Roles::default() }).is_ok()
    );

    let options = ReadOptions { missing: vec!["-200".into(), "lost".into()], ..Default::default() };
    let named = read(text("-200.0").into(), &options).unwrap();
    let data = Dataset::from_table(&named, &Roles::default()).unwrap().0;
    assert_eq!((data.rows(), data.format_location(0).as_str()), (25, "line 3"));
    let values = read_new_rows(&named, &parse_table("x,z\n-200,1\nlost,1\n2,1\n")).unwrap();
    assert_eq!(format!("{values:?}"), "[NaN, NaN, 2.0]");
}

#[test]
fn a_serial_number_is_excluded_if_the_rows_are_sorted_by_class() {
    let notes = |class: fn(u32) -> u32| {
        let rows = (0..60).map(|row| {
            format!("{},{},c{}\n", f64::from(row).sin(), 900 + 3 * row + row % 2, class(row))
        });
        let text = "x,ticket,y\n".to_owned() + &rows.collect::<String>();
        Dataset::from_table(&parse_table(text), &Roles::default()).unwrap().1
    };
    assert_eq!(
        notes(|row| row / 30),
        [Note::ExcludedColumn { column: "ticket".into(), reason: ExclusionReason::RowId }]
    );
    assert_eq!(notes(|row| row % 2), []);
}

#[test]
fn uniform_integers_are_a_regression_target_if_the_inputs_follow_their_order() {
    let task = |input: fn(f64) -> f64| {
        let target = || (0..600).map(|row| f64::from(row * 7 % 30));
        let noisy = target().zip(0..).map(|(y, row)| input(y) + f64::from(row).sin());
        let columns = vec![Column::from_numbers("x", noisy), Column::from_numbers("y", target())];
        Dataset::from_table(&Table::new(columns).unwrap(), &Roles::default()).unwrap().0.task()
    };
    assert_eq!(task(|minutes| minutes / 3.0), Task::Regression);
    assert_eq!(task(|class| class * class * 17.0 % 31.0), Task::Classification);
}

#[test]
fn repeated_ids_keep_all_their_digits() {
    let ids = (0..40).map(|row| format!("{},c{}\n", 9_007_199_254_740_992_u64 + row % 4, row % 3));
    let data = load("customer_id,y\n".to_owned() + &ids.collect::<String>()).unwrap();
    assert!(
        matches!(&data.schema().features[0].kind, Kind::Category { categories } if categories.len() == 4)
    );
}

#[test]
fn labelled_new_rows_get_the_classes_of_training() {
    let data = load("x,y\n1.5,no\n2.5,maybe\n3.5,yes\n").unwrap();
    let new = data.schema().dataset(&parse_table("y,x\nYES,7\n,8\nno,9\n"), None).unwrap().0;
    assert_eq!(
        (new.targets(), get_column(&new, 0)),
        (&Targets::Classes(vec![2, 1]), vec![7.0, 9.0])
    );
    let unknown = data.schema().dataset(&parse_table("x,y\n1,never\n"), Some("x")).unwrap().0;
    assert_eq!(unknown.schema().target.outputs(), ["maybe", "no", "yes", "never"]);
    assert_eq!(
        (unknown.targets(), unknown.weights()),
        (&Targets::Classes(vec![3]), Some(&[1.0][..]))
    );
}
