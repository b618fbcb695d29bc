//! Archives, workbooks, Parquet and ARFF files are read by their formats' own rules.

use std::io::{Cursor, Write};
use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{
    ArrayRef, DictionaryArray, Float32Array, Int64Array, RecordBatch, TimestampMillisecondArray,
};
use flate2::write::GzEncoder;
use neurosize_dataset::{Error, FeatureMatrix, ReadOptions, Roles, Table, read, read_file};
use parquet::arrow::ArrowWriter;
use parquet::data_type::{DataType, FixedLenByteArrayType, Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rust_xlsxwriter::{Format, Workbook};

use crate::read_table;

const CSV: &str = "x,y\n1,a\n2,b\n";

fn format_cells(table: &Table, column: &str) -> Vec<String> {
    table.format_column(column).unwrap().1.into_iter().map(String::from).collect()
}

fn get_first_input(table: &Table) -> Vec<f64> {
    FeatureMatrix::from_table(table, &Roles::default()).unwrap().values.column(0).to_vec()
}

fn write_arrow_column(array: ArrayRef) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter([("x", array)]).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn write_parquet_column<T: DataType>(declaration: &str, values: &[T::T]) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ required {declaration}; }}")).unwrap();
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema), Default::default()).unwrap();
    let mut row_group = writer.next_row_group().unwrap();
    let mut column = row_group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, None, None).unwrap();
    column.close().unwrap();
    row_group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn gzip_members_may_be_padded_with_zeros() {
    let compress = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let padded = [compress(CSV), compress("3,a\n"), vec![0; 512]].concat();
    assert_eq!(format_cells(&read_table(padded).unwrap(), "x"), ["1", "2", "3"]);
    for damaged in [compress(CSV)[..20].to_vec(), [compress(CSV), b"3,a\n".into()].concat()] {
        assert!(matches!(read_table(damaged), Err(Error::Unreadable { format: "gzip", .. })));
    }
}

#[test]
fn a_zip_archive_of_one_file_is_read_and_other_containers_are_named() {
    let read_archive = |names: &[&str]| {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for name in names {
            writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            writer.write_all(CSV.as_bytes()).unwrap();
        }
        read_table(writer.finish().unwrap().into_inner())
    };
    let table = read_archive(&["data.csv", "__MACOSX/._data.csv"]).unwrap();
    assert_eq!(format_cells(&table, "x"), ["1", "2"]);
    let get_message = |names| read_archive(names).unwrap_err().to_string();
    assert!(get_message(&["a.csv", "b.csv"]).contains("a zip archive of several files"));
    assert!(get_message(&["mimetype", "content.xml"]).contains("OpenDocument"));

    let directory = tempfile::tempdir().unwrap();
    assert_eq!(read_file(&directory, &ReadOptions::default()).err(), Some(Error::Directory));
}

#[test]
fn a_hidden_sheet_is_read_only_by_name() {
    let mut workbook = Workbook::new();
    for name in ["lookup", "data"] {
        let sheet = workbook.add_worksheet().set_name(name).unwrap();
        sheet.write_row(0, 0, [name, "y"]).unwrap();
        sheet.write_row_matrix(1, 0, [[1.5, 2.5], [3.5, 4.5]]).unwrap();
        sheet.set_active(name == "data").set_hidden(name == "lookup");
    }
    let bytes = workbook.save_to_buffer().unwrap();
    assert_eq!(read_table(bytes.clone()).unwrap().names(), ["data", "y"]);
    let options = ReadOptions { sheet: Some("lookup".into()), ..ReadOptions::default() };
    assert_eq!(read(bytes, &options).unwrap().names(), ["lookup", "y"]);
}

#[test]
fn a_time_format_makes_serial_number_one_a_day_after_midnight() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["time", "date"]).unwrap();
    let formats = [Format::new().set_num_format_index(20), Format::new().set_num_format("d/m/yy")];
    for (row, serial_number) in (1..).zip([0.5, 1.0, 1.25]) {
        for (column, format) in (0..).zip(&formats) {
            sheet.write_number_with_format(row, column, serial_number, format).unwrap();
        }
    }
    let table = read_table(workbook.save_to_buffer().unwrap()).unwrap();
    assert_eq!(get_first_input(&table), [0.5, 1.0, 1.25]);
    assert_eq!(format_cells(&table, "date")[1], "1900-01-01");
}

#[test]
fn float32_cells_match_missing_markers_at_their_own_precision() {
    let bytes = write_arrow_column(Arc::new(Float32Array::from(vec![0.5, -999.9, 2.0])));
    let options = ReadOptions { missing: vec!["-999.9".into()], ..ReadOptions::default() };
    let table = read(bytes, &options).unwrap();
    assert_eq!(format!("{:?}", get_first_input(&table)), "[0.5, NaN, 2.0]");
    assert_eq!(format_cells(&table, "x")[1], "-999.9");
    let categorical = Roles { categorical: vec!["x".into()], ..Roles::default() };
    let features = FeatureMatrix::from_table(&table, &categorical).unwrap().features;
    assert_eq!(features[0].input_names(), ["x=0.5", "x=2"]);
}

#[test]
fn parquet_timestamps_with_a_time_zone_are_read_in_local_time() {
    // 11:00 UTC on 2024-01-01, and 10:00 UTC on 2024-07-01.
    let times = vec![Some(1_704_106_800_000), None, Some(1_719_828_000_000)];
    for (zone, expected) in
        [("Europe/Berlin", "[19723.5, NaN, 19905.5]"), ("-05:00", "[19723.25, NaN, 19905.208")]
    {
        let array = TimestampMillisecondArray::from(times.clone()).with_timezone(zone);
        let days = get_first_input(&read_table(write_arrow_column(Arc::new(array))).unwrap());
        assert!(format!("{days:?}").starts_with(expected), "{zone}: {days:?}");
    }
}

#[test]
fn int96_timestamps_cover_all_four_digit_years() {
    let julian_days = [5_373_484, 1_721_426].map(|day| Int96::from(vec![0, 0, day]));
    let table = read_table(write_parquet_column::<Int96Type>("int96 x", &julian_days)).unwrap();
    assert_eq!(format_cells(&table, "x"), ["9999-12-31", "0001-01-01"]);
}

#[test]
fn parquet_dictionaries_and_large_integers_keep_their_values_and_nulls() {
    let labels = DictionaryArray::<Int8Type>::from_iter([Some("b"), None, Some("a"), Some("b")]);
    let table = read_table(write_arrow_column(Arc::new(labels))).unwrap();
    assert_eq!(format_cells(&table, "x"), ["b", "", "a", "b"]);

    let integers = Int64Array::from(vec![Some(-7), None, Some(i64::MAX)]);
    let table = read_table(write_arrow_column(Arc::new(integers))).unwrap();
    assert_eq!(format_cells(&table, "x"), ["-7", "", "9223372036854775807"]);
}

#[test]
fn parquet_uuids_are_text() {
    let uuid = Vec::from_iter(0xf0..=0xff_u8).into();
    let declaration = "fixed_len_byte_array(16) x (UUID)";
    let bytes = write_parquet_column::<FixedLenByteArrayType>(declaration, &[uuid]);
    let expected = "f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff";
    assert_eq!(format_cells(&read_table(bytes).unwrap(), "x"), [expected]);
}

#[test]
fn arff_offset_patterns_accept_z() {
    for (pattern, offset) in [("X", "+02"), ("XX", "+0200"), ("XXX", "+02:00")] {
        let text = format!(
            "@relation r\n@attribute x date \"yyyy-MM-dd'T'HH:mm{pattern}\"\n@data\n\
             1970-01-02T12:00Z\n1970-01-03T06:00{offset}\n"
        );
        assert_eq!(get_first_input(&read_table(text).unwrap()), [1.5, 2.25], "{pattern}");
    }
}
