//! The text of the functions that take one sample at a time.

use askama::Template;

use super::fixed::format_table;
use super::text::format_read;
use crate::fixed::{ConstantArray, ROTATION_BITS};
use crate::stream::StreamPlan;
use crate::{Arithmetic, Unit};

#[derive(Template)]
#[template(path = "stream.h", escape = "none")]
pub(super) struct StreamCode<'a> {
    plan: &'a StreamPlan<'a>,
    is_fixed: bool,
    sample_type: &'static str,
    output_type: &'static str,
    tables: Vec<ConstantArray>,
    /// The C for a value of 0, in each output's unit.
    zeros: Vec<String>,
}

impl<'a> StreamCode<'a> {
    /// `input_type` and `output_type` are those of the functions that take floats.
    pub(super) fn new(
        plan: &'a StreamPlan<'a>,
        arithmetic: Arithmetic,
        input_type: &'static str,
        output_type: &'static str,
    ) -> Self {
        let is_fixed = arithmetic == Arithmetic::Fixed;
        let [sample_type, output_type] =
            if is_fixed { ["int32_t"; 2] } else { [input_type, output_type] };
        let zeros = vec!["0".into(); plan.bases.len()];
        Self { plan, is_fixed, sample_type, output_type, tables: plan.list_tables(), zeros }
    }

    pub(super) fn set_output_units(&mut self, units: &[Unit]) {
        self.zeros = units.iter().map(|unit| unit.encode(0.0, false).to_string()).collect();
    }

    pub(super) fn count_state_bytes(&self) -> usize {
        self.plan.count_state_bytes(if self.sample_type == "double" { 8 } else { 4 }, self.is_fixed)
    }

    /// The end of the name of a function that is in integers.
    fn get_suffix(&self) -> &'static str {
        if self.is_fixed { "_fixed" } else { "" }
    }

    /// The width of an index into the history.
    fn get_index_bits(&self) -> u32 {
        if self.plan.count_history_samples() < 1 << 15 { 16 } else { 32 }
    }

    /// Whether `value` is missing, in C.
    fn format_missing_test(&self, value: &str) -> String {
        if self.is_fixed {
            format!("{value} == NET_GAP")
        } else {
            format!("net_is_missing({value})")
        }
    }

    /// The C that reads the table called `name` at `index`.
    fn read(&self, name: &str, index: &str) -> String {
        let table = self.tables.iter().find(|table| table.name == name).expect("the code needs it");
        format_read(table.choose_type().0, &format!("net_{name}[{index}]"))
    }

    /// The start of the branch for the features that come before the last `later_count`.
    fn format_branch(&self, later_count: usize) -> String {
        let end = self.plan.statistics.len() - later_count;
        if later_count > 0 { format!("else if (i < {end})") } else { "else".into() }
    }

    /// For each base, its index in the history and the C for its minimum, if it has one.
    fn list_bases(&self) -> Vec<(usize, Option<&str>)> {
        let (starts, bases) =
            (self.plan.list_history_starts(), self.plan.bases.iter().zip(&self.zeros));
        bases
            .map(|(it, zero)| (starts[it.channel] + it.lag, it.is_non_negative.then_some(&**zero)))
            .collect()
    }
}
