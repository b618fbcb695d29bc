//! How an interface names the options in errors and notes.

use crate::Advice;

/// An option and its value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    /// The name of its field in [`Options`](crate::Options).
    pub name: &'static str,
    /// Its value. That of `folding` is `shuffle`, `group`, `time` or `given`.
    pub value: String,
}

impl Setting {
    pub(crate) fn new(name: &'static str, value: impl ToString) -> Self {
        Self { name, value: value.to_string() }
    }
}

/// An interface's names for the options, such as `--max-hidden` for `max_hidden`.
pub trait Spelling {
    /// The name of the option whose Rust field is `name`. Any other text is returned unchanged.
    fn format_name(&self, name: &str) -> String;

    /// An option with its value.
    fn format_setting(&self, setting: &Setting) -> String;

    /// The `advice` as an imperative clause.
    fn format_advice(&self, advice: Advice) -> String;
}

pub(crate) struct RustSpelling;

impl Spelling for RustSpelling {
    fn format_name(&self, name: &str) -> String {
        name.into()
    }

    fn format_setting(&self, Setting { name, value }: &Setting) -> String {
        format!("{name}={value}")
    }

    fn format_advice(&self, advice: Advice) -> String {
        advice.to_string()
    }
}
