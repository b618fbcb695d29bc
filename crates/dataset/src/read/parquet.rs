//! Parquet files, with the types that Arrow and pandas have recorded in them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{LogicalType, Type as PhysicalType};
use parquet::schema::types::TypePtr;
use serde_json::Value;

use super::arrow::append_array;
use super::layout::allocate_columns;
use crate::error::{Error, Result};
use crate::table::{Cell, DeclaredType};
use crate::{ClassType, Column, ExclusionReason, Note, Table};

/// A batch has about this many cells, and at least `MIN_BATCH_ROW_COUNT` rows.
const BATCH_CELL_COUNT: usize = 1 << 18;
const MIN_BATCH_ROW_COUNT: usize = 1024;

fn to_error(reason: impl ToString) -> Error {
    Error::Unreadable { format: "Parquet", reason: reason.to_string() }
}

pub(super) fn read(bytes: Vec<u8>) -> Result<Table> {
    // The parquet crate panics on some damaged pages.
    std::panic::catch_unwind(|| read_batches(bytes))
        .unwrap_or_else(|_| Err(to_error("it is damaged")))
}

fn read_batches(bytes: Vec<u8>) -> Result<Table> {
    let bytes = bytes::Bytes::from(bytes);
    let metadata = load_metadata(&bytes).map_err(to_error)?;
    let types = metadata.parquet_schema().root_schema().get_fields().to_vec();
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, metadata);
    let (schema, row_count) =
        (builder.schema().clone(), builder.metadata().file_metadata().num_rows());
    let names = schema.fields().iter().map(|field| field.name().clone());
    let mut columns = allocate_columns(names, row_count as usize)?;
    let batch_size = (BATCH_CELL_COUNT / columns.len().max(1)).max(MIN_BATCH_ROW_COUNT);
    for batch in builder.with_batch_size(batch_size).build().map_err(to_error)? {
        let batch = batch.map_err(to_error)?;
        for ((column, array), parquet_type) in columns.iter_mut().zip(batch.columns()).zip(&types) {
            let is_uuid =
                parquet_type.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid);
            match array.as_fixed_size_binary_opt().filter(|_| is_uuid) {
                Some(uuids) => uuids.iter().for_each(|uuid| {
                    column.push(Cell::Text(&uuid.map(format_uuid).unwrap_or_default()));
                }),
                None => append_array(column, array).map_err(to_error)?,
            }
        }
    }

    let pandas = schema.metadata().get("pandas").and_then(|json| serde_json::from_str(json).ok());
    let pandas: Value = pandas.unwrap_or_default();
    let list_entries = |key: &str| pandas[key].as_array().into_iter().flatten();
    // Parquet has no type for categories that are numbers, so only pandas' metadata declares them.
    for entry in list_entries("columns").filter(|entry| entry["pandas_type"] == "categorical") {
        let named = columns.iter_mut().filter(|column| entry["field_name"] == column.name);
        named.for_each(|column| column.declared = DeclaredType::Categorical);
    }
    // pandas writes its index last, which is the default position of the target, but displays it
    // first.
    let is_index = |column: &Column| list_entries("index_columns").any(|name| *name == column.name);
    let (mut index, data): (Vec<_>, Vec<_>) = columns.into_iter().partition(is_index);
    index.iter_mut().for_each(|column| column.declared = DeclaredType::Index);
    let is_row_counter = |column: &mut Column| {
        column.name.starts_with("__index_level_") && column.class_type == Some(ClassType::Integer)
    };
    let to_note = |column: Column| Note::ExcludedColumn {
        column: column.name,
        reason: ExclusionReason::Index,
    };
    let notes = index.extract_if(.., is_row_counter).map(to_note).collect();
    Ok(Table { notes, ..Table::new(index.into_iter().chain(data).collect())? })
}

/// Loads the metadata with INT96 timestamps in microseconds. The default, nanoseconds, overflows
/// outside the years 1677 to 2262.
fn load_metadata(bytes: &bytes::Bytes) -> parquet::errors::Result<ArrowReaderMetadata> {
    let metadata = ArrowReaderMetadata::load(bytes, ArrowReaderOptions::new())?;
    let types = metadata.parquet_schema().root_schema().get_fields();
    let is_int96 = |parquet_type: &TypePtr| {
        parquet_type.is_primitive() && parquet_type.get_physical_type() == PhysicalType::INT96
    };
    if !types.iter().any(is_int96) {
        return Ok(metadata);
    }
    let convert_field = |(field, parquet_type): (&FieldRef, &TypePtr)| match field.data_type() {
        DataType::Timestamp(_, zone) if is_int96(parquet_type) => {
            let data_type = DataType::Timestamp(TimeUnit::Microsecond, zone.clone());
            Arc::new(field.as_ref().clone().with_data_type(data_type))
        }
        _ => field.clone(),
    };
    let fields = Vec::from_iter(metadata.schema().fields().iter().zip(types).map(convert_field));
    let schema = Schema::new_with_metadata(fields, metadata.schema().metadata().clone());
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)
}

/// The hyphenated hexadecimal form of a UUID.
fn format_uuid(bytes: &[u8]) -> String {
    let format_byte = |(index, byte): (usize, &u8)| {
        format!("{}{byte:02x}", if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" })
    };
    bytes.iter().enumerate().map(format_byte).collect()
}
