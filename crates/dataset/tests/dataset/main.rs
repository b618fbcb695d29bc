//! The crate's tests, as one binary so that they are linked once.

mod columns;
mod conversion;
mod delimited;
mod formats;
mod inference;
mod round_trip;

use neurosize_dataset::{Error, ReadOptions, Table, read};

fn read_table(bytes: impl AsRef<[u8]>) -> Result<Table, Error> {
    read(bytes.as_ref().into(), &ReadOptions::default())
}

fn parse_table(bytes: impl AsRef<[u8]>) -> Table {
    read_table(bytes).unwrap()
}
