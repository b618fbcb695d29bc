//! An untidy file gives the same data as a clean one, or an error that names the cause.

use neurosize_dataset::{
    Dataset, DateOrder, Decimal, Error, Note, ReadOptions, Roles, read, read_file,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const PLANTS: &str = include_str!("../../../../fixtures/tables/plants.csv");

fn load_with_options(
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
) -> Result<Dataset<'static>, Error> {
    Ok(Dataset::from_table(&read(bytes.as_ref().into(), options)?, &Roles::default())?.0)
}

/// The data in a form in which NaN equals NaN.
fn format_content(bytes: impl AsRef<[u8]>) -> String {
    let data = load_with_options(bytes, &ReadOptions::default()).unwrap();
    format!("{:?} {:?} {:?}", data.schema().input_names(), data.inputs().as_slice(), data.targets())
}

fn get_error_message(bytes: impl AsRef<[u8]>) -> String {
    load_with_options(bytes, &ReadOptions::default()).unwrap_err().to_string()
}

fn read_first_column(text: &str, options: ReadOptions) -> Vec<f64> {
    load_with_options(text, &options).unwrap().inputs().column(0).to_vec()
}

#[test]
fn other_formats_and_encodings_give_the_same_data() {
    let utf16: Vec<u8> =
        format!("\u{feff}{PLANTS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let arff = "% plants\n@RELATION p\n@attribute height real\n@attribute 'leaves' numeric\n@attribute soil {clay, loam, 'lœss'}\n\
                @attribute sown date 'yyyy-MM-dd'\n@attribute kind{tree,shrub}\n@data\n";
    let arff = arff.to_owned()
        + &PLANTS.split_once('\n').unwrap().1.replace("\n,", "\n?,").replace("loam", " \"loam\"");
    let variants: [&[u8]; 6] = [
        include_bytes!("../../../../fixtures/tables/plants.xlsx"),
        include_bytes!("../../../../fixtures/tables/plants.parquet"),
        &utf16,
        &encoding_rs::WINDOWS_1252.encode(PLANTS).0,
        &[b"\xef\xbb\xbf", PLANTS.as_bytes()].concat(),
        arff.as_bytes(),
    ];
    for (index, variant) in variants.iter().enumerate() {
        assert_eq!(format_content(variant), format_content(PLANTS), "variant {index}");
    }
}

#[test]
fn the_encoding_is_detected_from_a_late_non_ascii_byte() {
    let text = "town,x\n".to_owned() + &"Bern,1\nBasel,2\n".repeat(20_000) + "Zürich,3\n";
    assert!(format_content(encoding_rs::WINDOWS_1252.encode(&text).0) == format_content(&text));
}

#[test]
fn titles_units_totals_and_indices_are_skipped() {
    let (header, body) = PLANTS.split_once('\n').unwrap();
    let indexed: String =
        body.lines().zip(0..).map(|(line, index)| format!("{index},{line}\n")).collect();
    for variant in [
        format!("Plants, as measured\nExported,2024-12-01\n\n{PLANTS}"),
        format!("Plants,,,,\n,,,,\n{PLANTS},,,,\n"),
        format!("sep=,\n{PLANTS}"),
        format!("size,size,site,site,\n{PLANTS}"),
        format!("{header}\n(cm),,,,\n{body}"),
        format!("{header}\n-,-,,,\n{body}"),
        format!("{header}\n(1),(2),(3),(4),(5)\n{body}"),
        format!("{PLANTS}Gesamt,1334,,,\n"),
        format!(",{header}\n{indexed}"),
        format!("{header}\n{indexed}"),
        format!("```csv\n{PLANTS}```\n"),
        PLANTS.replacen("tree", "tree.", 1).replacen("shrub", "ｓｈｒｕｂ", 1),
        PLANTS.replace('\n', ",\n"),
        PLANTS.replacen("loam", " LOAM ", 1).replacen("\n,", "\nn/a,", 1),
    ] {
        assert_eq!(format_content(&variant), format_content(PLANTS), "{}", &variant[..120]);
    }
}

#[test]
fn formatted_numbers_are_parsed() {
    for cells in [
        ["1,234.5", "0.25", "-7"],
        ["1.234,5", "0,25", "−7"],
        ["1 234,5", "0,25", "-7,0"],
        ["$1234.50", "$0.25", "-$7"],
        ["1234.5 kg", ".25 kg", "-7 kg"],
        ["123450%", "25%", "-700 %"],
        ["1.2345E+3", "０.２５", "-07"],
    ] {
        let text = format!("x;y\n{};a\n{};b\n{};a\n", cells[0], cells[1], cells[2]);
        assert_eq!(
            read_first_column(&text, ReadOptions::default()),
            [1234.5, 0.25, -7.0],
            "{cells:?}"
        );
    }
}

#[test]
fn a_scale_that_ends_in_a_word_is_categorical_but_a_typo_is_an_error() {
    let text = "doors,y\n".to_owned() + &"2,a\n3,b\n4,a\n5more,b\n".repeat(10);
    let data = load_with_options(&text, &ReadOptions::default()).unwrap();
    assert_eq!(data.schema().input_names(), ["doors=2", "doors=3", "doors=4", "doors=5more"]);
    assert!(
        get_error_message(text.replacen("5more", "5", 9)).contains("\"5more\" is not a number")
    );
}

#[test]
fn dates_become_days() {
    for cells in [
        ["1970-01-14", "1970-02-01"],
        ["14/01/1970", "1/2/1970"],
        ["1/14/70", "2/1/70"],
        ["1970-01-14", "1970-02"],
        ["14.01.1970", "1 Feb 1970"],
        ["January 14, 1970", "1970-02-01T00:00:00+01:00"],
        ["1970/01/14 00:00", "2/1/1970 12:00 AM"],
    ] {
        let text = format!("x\ty\n{}\ta\n{}\tb\n", cells[0], cells[1]);
        let options = ReadOptions {
            dates: cells[1].ends_with('M').then_some(DateOrder::MonthFirst),
            ..Default::default()
        };
        assert_eq!(read_first_column(&text, options), [13.0, 31.0], "{cells:?}");
    }
}

#[test]
fn an_ambiguous_cell_is_an_error_until_an_option_resolves_it() {
    let numbers = "x;y\n1,250;a\n7;b\n";
    assert_eq!(
        get_error_message(numbers),
        "line 2, column \"x\": the decimal mark in \"1,250\" is unclear"
    );
    assert_eq!(
        read_first_column(
            numbers,
            ReadOptions { decimal: Some(Decimal::Comma), ..Default::default() }
        ),
        [1.25, 7.0]
    );
    let spaced = "71,25 a\n74,5 b\n70,75 a\n";
    assert_eq!(
        get_error_message(spaced),
        "line 1, column \"column_1\": the decimal mark in \"71,25\" is unclear"
    );
    assert_eq!(
        read_first_column(
            spaced,
            ReadOptions { decimal: Some(Decimal::Comma), ..Default::default() }
        ),
        [71.25, 74.5, 70.75]
    );
    let dates = "x,y\n01/01/1970,a\n01/02/1970,b\n";
    assert!(get_error_message(dates).starts_with("line 3, column \"x\": the date \"01/02/1970\""));
    assert_eq!(
        read_first_column(
            dates,
            ReadOptions { dates: Some(DateOrder::DayFirst), ..Default::default() }
        ),
        [0.0, 31.0]
    );
}

#[test]
fn invalid_files_are_rejected_with_a_location() {
    let rows = "1.5,2,a\r\n\r\n2.5,3,b\r\n".repeat(200_000);
    assert_eq!(
        get_error_message(format!("x,y,z\r\n{rows}3,oops,a\r\n")),
        "line 600002, column \"y\": \"oops\" is not a number"
    );
    for (text, expected) in [
        (
            "x,y,z\n1,2,a\n3,4,b\n5,b\n6,7,a\n8,9,b\n",
            "line 4 has 2 fields, but the table has 3 columns",
        ),
        ("x\ty\n1\ta\n\tb\n3\t4\ta\n4\tb\n5\ta\n", "line 4 has 3 fields"),
        ("c,x\na,1\n\",2\nb,3\n\",4\na,5\n", "a quote on line 3 starts a field that spans 3 lines"),
        ("{\"x\": 1, \"y\": 2}\n{\"x\": 3, \"y\": 4}\n", "this is JSON or JSON Lines"),
        ("x,y\n1,a\ninf,b\n3,a\n", "line 3, column \"x\": inf is not a finite number"),
        ("x,y\n1,a\n2,b\n3,a\n4,\"b\n5,a\n", "a quote on line 5 is never closed"),
        ("x,y\n\"Big,1\nsmall,2\n\"Big,3\nsmall,4\nsmall,5\n", "a quote on line 2 is never closed"),
        ("x\n\n5,5\n6,25\n", "line 3, column \"x\": the decimal mark"),
        ("a b y\n5.25 1 Iris setosa\n4.5 2 Iris setosa\n3.5 2 Iris alba\n", "line 1 has 3 fields"),
        ("x,y\nred,a\nred,b\nx,y\nblue,a\n", "line 4 repeats the header"),
        ("x,y\n", "no rows of data"),
        ("", "no rows of data"),
        ("x,y\n1,a\n2,a\n", "has only one class"),
        ("PK\u{3}\u{4}", "not readable as an xlsx workbook"),
        ("PAR1\u{15}", "not readable as Parquet"),
        ("\0\0\0\u{1}\0", "not readable as text"),
    ] {
        assert!(
            get_error_message(text).contains(expected),
            "{text:?}: {}",
            get_error_message(text)
        );
    }
    assert!(
        get_error_message("1,".repeat(30_000) + "1\n")
            .contains("columns: 30001 is above the limit")
    );
}

/// The columns' names and the number of rows.
fn read_names_and_row_count(text: &str) -> Result<(String, usize), Error> {
    let table = read(text.into(), &ReadOptions::default())?;
    Ok((table.names().join("|"), table.rows()))
}

#[test]
fn headers_separators_and_quotes_are_detected() {
    let format_rows = |format_row: &dyn Fn(f64, &str) -> String| -> String {
        (0..20)
            .map(|row| {
                format_row(5.25 + f64::from(row * 7 % 9) / 2.0, ["no", "yes"][row as usize % 2])
                    + "\n"
            })
            .collect()
    };
    let (three, label) = (
        format_rows(&|x, _| format!("{x},{x},{x}")),
        format_rows(&|x, y| format!("{x},{x},{x},{y}")),
    );
    let sum: f64 = three.lines().map(|line| line[..4].parse::<f64>().unwrap()).sum();
    for (text, names) in [
        ("a;z\n".to_owned() + &format_rows(&|x, _| format!("{x};{x}").replace('.', ",")), "a|z"),
        (format_rows(&|x, _| format!("{x}\t{x}").replace('.', ",")), "column_1|column_2"),
        ("place\ty\n".to_owned() + &format_rows(&|_, y| format!("Paris, FR\t{y}")), "place|y"),
        ("x y\n".to_owned() + &format_rows(&|x, _| format!("{x} {x}").replace('.', ",")), "x|y"),
        (
            "My towns\nthe town,x\n".to_owned() + &format_rows(&|x, y| format!("St {y},{x}")),
            "the town|x",
        ),
        (
            "Lab 3, May, ok\n".to_owned()
                + &format_rows(&|x, _| format!("{x};{x};7").replace('.', ",")),
            "column_1|column_2|column_3",
        ),
        (format_rows(&|x, _| format!("{x} {x} 7").replace('.', ",")), "column_1|column_2|column_3"),
        (format_rows(&|x, y| format!("{x}   {x}\t\"say {y}\"")), "column_1|column_2|column_3"),
        (
            "Monthly sales\nDay,Units sold\n".to_owned()
                + &format_rows(&|x, _| format!("Week 1,{x}")),
            "Day|Units sold",
        ),
        (
            "x y\n".to_owned() + &format_rows(&|x, y| format!("{x} {y}")).replacen(' ', "\t", 1),
            "x|y",
        ),
        ("x\t\ty\n".to_owned() + &format_rows(&|x, y| format!("{x}\t{y} way")), "x|y"),
        (
            "x\ty\n".to_owned()
                + &format_rows(&|x, y| format!("{x}\t{y}")).replacen('\t', "\t\t", 3),
            "x|y",
        ),
        (
            "w h y\n".to_owned()
                + &format_rows(&|x, y| format!("{x}kg {x}cm {y}").replace('.', ",")),
            "w|h|y",
        ),
        (
            format_rows(&|x, y| format!("{x}% {x}% {y}").replace('.', ",")),
            "column_1|column_2|column_3",
        ),
        ("price\n".to_owned() + &format_rows(&|x, _| format!("1 20{x}")), "price"),
        ("weight\n".to_owned() + &format_rows(&|x, _| format!("{x} kg")), "weight"),
        ("Survey\n".to_owned() + &format_rows(&|x, y| format!("{x} {y}")), "column_1|column_2"),
        ("a,\tb\n".to_owned() + &format_rows(&|x, y| format!("{x}\t{y}")), "a,|b"),
        ("x,y\t\n".to_owned() + &format_rows(&|x, y| format!("{x},{y}\t")), "x|y"),
        (format_rows(&|_, _| "1 Jan 2024,5".into()), "column_1|column_2"),
        ("tags,y\n".to_owned() + &format_rows(&|x, _| format!("a;b,{x}")), "tags|y"),
        ("decade,x,y\n".to_owned() + &format_rows(&|x, y| format!("'70s,{x},{y}")), "decade|x|y"),
        ("town,x\n".to_owned() + &format_rows(&|x, y| format!("'{y}, really',{x}")), "town|x"),
        (
            "land,2019,2020\n".to_owned() + &format_rows(&|x, _| format!("L{x}x,{x},{x}")),
            "land|2019|2020",
        ),
        (format!("400.5,401,401.5,label\n{label}"), "400.5|401|401.5|label"),
        (format!("0,1,2\n{three}"), "0|1|2"),
        (format!("a,,,y\n{label}"), "a|column_2|column_3|y"),
        (format!(",,,y\n{label}"), "column_1|column_2|column_3|y"),
        (
            "colour,size,yes\n".to_owned() + &format_rows(&|_, y| format!("red,big,{y}")),
            "colour|size|yes",
        ),
        (format!("Report,2020,Q1\n\na,b,c\n{three}\nSource: a survey, 2020\n"), "a|b|c"),
        (format!("a,b,c\n{three},{sum},{sum}\n"), "a|b|c"),
        (format!("a,b,c,y\n{label}{sum},{sum},7.25,Summe\n"), "a|b|c|y"),
        (format!("LOG,Shed,1,2,3\na,b,c\nm,Deg C,Deg C\n,Avg,Avg\n{three}"), "a|b|c"),
        (
            "size,name\n".to_owned() + &format_rows(&|x, y| format!("{x}\", \"{y}, really\"")),
            "size|name",
        ),
        (
            format!(",,,no\n{}", label.split_once('\n').unwrap().1),
            "column_1|column_2|column_3|column_4",
        ),
        (format_rows(&|x, y| format!("{x},{},{y}", x + 1.0)), "column_1|column_2|column_3"),
    ] {
        assert_eq!(read_names_and_row_count(&text), Ok((names.into(), 20)), "{text}");
    }
}

#[test]
fn chunk_boundaries_do_not_split_multiline_fields() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rows = (0..300_000).map(|row| format!("{row}.5,\"a\n{}\"\n", row % 3));
    std::fs::write(&file, format!("x,y\n{}", rows.collect::<String>())).unwrap();
    let table = read_file(&file, &ReadOptions::default()).unwrap();
    assert_eq!(table.format_location(299_999), "line 600000");
    let data = Dataset::from_table(&table, &Roles::default()).unwrap().0;
    assert!(data.inputs().iter().copied().eq((0..300_000).map(|row| f64::from(row) + 0.5)));
    assert_eq!(data.schema().target.outputs(), ["a\n0", "a\n1", "a\n2"]);

    let with_inches = "x,y\n1,5\"\n".to_owned() + &"2,\"a\nb\"\n".repeat(200_000);
    assert_eq!(read_names_and_row_count(&with_inches), Ok(("x|y".into(), 200_001)));
}

#[test]
fn an_empty_row_within_the_table_is_noted() {
    let table = read(b"a,b\n1,2\n,\n\n3,4\n,\n".into(), &ReadOptions::default()).unwrap();
    assert_eq!(table.notes(), [Note::SkippedEmptyRows { row_count: 1, first_line: 3 }]);
}

#[test]
fn sparse_arff_rows_default_to_zero_and_the_first_value() {
    let head = "@relation r\n@attribute x numeric\n@attribute y {'a, b', c}\n@data\n";
    assert_eq!(
        format_content(format!("{head}{{0 2}}\n{{1 c}}\n")),
        format_content(format!("{head}2,'a, b'\n0,c % note\n"))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn values_round_trip_in_every_dialect(
        rows in (1..6usize).prop_flat_map(|width| proptest::collection::vec(proptest::collection::vec(-99_999..99_999, width), 6..40)),
        (separator, mark) in select(&[(",", "."), (", ", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", "."), ("   ", ".")]),
        line_end in select(&["\n", "\r\n", "\r", "\n\n"]),
        has_header: bool, has_title: bool, is_quoted: bool,
    ) {
        let quote = if is_quoted { "\"" } else { "" };
        let line = |cells: Vec<String>| cells.iter().map(|cell| format!("{quote}{cell}{quote}")).collect::<Vec<_>>().join(separator) + line_end;
        let mut text = if has_title && has_header { format!("Measurements{line_end}") } else { String::new() };
        if has_header {
            text += &line((0..=rows[0].len()).map(|column| format!("name{column}")).collect());
        }
        for (row, label) in rows.iter().zip(["no", "yes"].iter().cycle()) {
            let cells = row.iter().map(|&cents| format!("{:.2}", f64::from(cents) / 100.0).replace('.', mark));
            text += &line(cells.chain([label.to_string()]).collect());
        }
        let data = load_with_options(&text, &ReadOptions::default())?;
        let expected: Vec<f64> = rows.concat().iter().map(|&cents| f64::from(cents) / 100.0).collect();
        prop_assert_eq!(data.inputs().iter().copied().collect::<Vec<_>>(), expected);
        prop_assert_eq!(data.schema().target.outputs(), ["no", "yes"]);
    }

    #[test]
    fn numbers_are_rounded_as_the_standard_library_does(
        cells in proptest::collection::vec("-?(0|[1-9][0-9]{0,10})(\\.[0-9]{1,11})?", 20),
    ) {
        let text: String = cells.iter().zip(["a", "b"].iter().cycle()).map(|(cell, label)| format!("{cell},{label}\n")).collect();
        let expected: Vec<f64> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
        prop_assert_eq!(read_first_column(&format!("x,y\n{text}"), ReadOptions::default()), expected);
    }

    /// A file either loads as a consistent dataset, or gives an error message.
    #[test]
    fn damaged_files_never_panic(
        sample in select(vec![PLANTS.as_bytes(), include_bytes!("../../../../fixtures/tables/plants.xlsx"), include_bytes!("../../../../fixtures/tables/plants.parquet"), b"@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n{0 2,1 b}\n"]),
        edits in proptest::collection::vec((any::<prop::sample::Index>(), select(b"\n\"',; {}9e\xff\0")), 1..6),
        end: prop::sample::Index, is_truncated: bool,
    ) {
        let mut bytes = sample.to_vec();
        edits.iter().for_each(|(index, byte)| bytes[index.index(sample.len())] = *byte);
        bytes.truncate(if is_truncated { end.index(sample.len()) } else { sample.len() });
        match load_with_options(bytes, &ReadOptions::default()) {
            Ok(data) => prop_assert_eq!(data.inputs().dim(), (data.rows(), data.schema().width())),
            Err(error) => prop_assert!(!error.to_string().is_empty()),
        }
    }
}
