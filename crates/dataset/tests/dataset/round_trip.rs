//! A table written in any supported format and notation reads back as the same typed columns.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, Date32Array, Float64Array, RecordBatch, StringArray};
use jiff::ToSpan;
use jiff::civil::{Date, date};
use neurosize_dataset::{FeatureMatrix, Kind, ReadOptions, Roles, read};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const NAMES: [&str; 3] = ["amount", "day", "place"];
/// In the order of their categories.
const LABELS: [&str; 4] = ["5\" pipe", "a, b; c", "two\nlines", "Zürich"];

/// An amount in cents unless it is missing, days since 1970, and an index in `LABELS`.
type Row = (Option<i32>, i32, usize);

fn get_amount(row: &Row) -> Option<f64> {
    row.0.map(|cents| f64::from(cents) / 100.0)
}

fn get_date(row: &Row) -> Date {
    date(1970, 1, 1) + row.1.days()
}

/// How a text file formats its cells.
#[derive(Debug, Clone)]
struct Style {
    separator: &'static str,
    /// The decimal mark, and the one between thousands.
    marks: (&'static str, &'static str),
    /// Patterns in which # is the magnitude, and then the number.
    negative: &'static str,
    unit: &'static str,
    missing_marker: &'static str,
    date: &'static str,
    quotes_all: bool,
}

fn generate_style() -> impl Strategy<Value = Style> {
    let parts = (
        select(&[",", ";", "\t", "|"]),
        select(&[(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u{a0}")]),
        select(&["-#", "−#", "(#)", "#-"]),
        select(&["#", "$#"]),
        select(&["", "NA", "?", "#N/A", "-"]),
        select(&["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%b %d, %Y", "%Y%m%dT000000"]),
        any::<bool>(),
    );
    parts.prop_map(|(separator, marks, negative, unit, missing_marker, date, quotes_all)| Style {
        separator,
        marks,
        negative,
        unit,
        missing_marker,
        date,
        quotes_all,
    })
}

fn write_delimited(rows: &[Row], style: &Style) -> Vec<u8> {
    let number = |cents: i32| {
        let ((mark, group), integer, fraction) =
            (style.marks, cents.abs() / 100, cents.abs() % 100);
        let digits = match integer / 1000 {
            0 => format!("{integer}{mark}{fraction:02}"),
            thousands => format!("{thousands}{group}{:03}{mark}{fraction:02}", integer % 1000),
        };
        style.unit.replace('#', &if cents < 0 { style.negative } else { "#" }.replace('#', &digits))
    };
    let quote_cell = |cell: String| {
        let needs_quotes = style.quotes_all || cell.contains([',', ';', '\n']);
        if needs_quotes { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
    };
    let cells = |row: &Row| {
        let day = get_date(row).strftime(style.date).to_string();
        [row.0.map_or(style.missing_marker.into(), number), day, LABELS[row.2].into()]
    };
    let lines = [NAMES.map(String::from)].into_iter().chain(rows.iter().map(cells));
    lines.map(|cells| cells.map(quote_cell).join(style.separator) + "\n").collect::<String>().into()
}

fn write_arff(rows: &[Row]) -> Vec<u8> {
    let quote_label = |index: usize| format!("'{}'", LABELS[index].replace('\n', "\\n"));
    let mut text = format!(
        "@relation r\n@attribute amount real\n@attribute day date 'dd.MM.yyyy'\n@attribute place {{{}}}\n@data\n",
        [0, 1, 2, 3].map(quote_label).join(",")
    );
    for row in rows {
        let amount = get_amount(row).map_or("?".into(), |amount| amount.to_string());
        text +=
            &format!("{amount},{},{}\n", get_date(row).strftime("%d.%m.%Y"), quote_label(row.2));
    }
    text.into()
}

fn write_parquet(rows: &[Row]) -> Vec<u8> {
    let arrays: [ArrayRef; 3] = [
        Arc::new(Float64Array::from_iter(rows.iter().map(get_amount))),
        Arc::new(Date32Array::from_iter_values(rows.iter().map(|row| row.1))),
        Arc::new(StringArray::from_iter_values(rows.iter().map(|row| LABELS[row.2]))),
    ];
    let batch = RecordBatch::try_from_iter(NAMES.into_iter().zip(arrays)).unwrap();
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn write_xlsx(rows: &[Row]) -> Vec<u8> {
    /// 1970-01-01 in Excel's count of days.
    const EPOCH: i32 = 25_569;
    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet().write_row(0, 0, NAMES).unwrap();
    let as_date = rust_xlsxwriter::Format::new().set_num_format("yyyy-mm-dd");
    for (row, line) in rows.iter().zip(1..) {
        sheet.write(line, 0, get_amount(row)).unwrap();
        sheet.write_with_format(line, 1, EPOCH + row.1, &as_date).unwrap();
        sheet.write(line, 2, LABELS[row.2]).unwrap();
    }
    book.save_to_buffer().unwrap()
}

fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_format_and_notation_gives_the_same_columns(
        mut rows in proptest::collection::vec((proptest::option::weighted(0.9, -9_999_999..9_999_999), -9000..30_000, 0..4usize), 8..40),
        style in generate_style(),
    ) {
        // Every label occurs, and the 20th of a month shows the order of day and month.
        rows.extend((0..4).map(|label| (Some(1), 19, label)));
        let text = write_delimited(&rows, &style);
        let expected = rows.iter().flat_map(|row| [get_amount(row).unwrap_or(f64::NAN), row.1.into(), row.2 as f64]);
        let expected = format!("{:?}", Vec::from_iter(expected));
        for (index, file) in [compress_gzip(&text), text, write_arff(&rows), write_parquet(&rows), write_xlsx(&rows)].into_iter().enumerate() {
            let inputs = FeatureMatrix::from_table(&read(file, &ReadOptions::default())?, &Roles::default())?;
            let kinds = Vec::from_iter(inputs.features.iter().map(|feature| &feature.kind));
            prop_assert!(
                matches!(kinds[..], [Kind::Number, Kind::Date { .. }, Kind::Category { categories }] if *categories == LABELS),
                "format {}: {:?}", index, kinds
            );
            prop_assert_eq!(&format!("{:?}", Vec::from_iter(&inputs.values)), &expected, "format {}", index);
        }
    }

    #[test]
    fn cell_text_round_trips(
        cells in proptest::collection::vec("-?[0-9]{1,12}([.,][0-9]{1,8})?(e[0-9])?", 1..20),
    ) {
        let table = read(format!("id;x\n{};0\n", cells.join(";0\n")).into(), &ReadOptions { separator: Some(b';'), ..Default::default() })?;
        prop_assert_eq!(table.format_column("id")?.1, cells);
    }
}
