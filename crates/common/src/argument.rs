//! Checking arguments.

/// An argument outside its range, or one that does not apply.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{argument} must be {allowed}, but is {received}")]
pub struct BadArgument {
    /// The argument's name.
    pub argument: &'static str,
    /// The allowed values.
    pub allowed: String,
    /// The received value.
    pub received: String,
}

impl BadArgument {
    /// The error for an `argument` that was `received` instead of what is `allowed`.
    pub fn new(argument: &'static str, allowed: impl ToString, received: impl ToString) -> Self {
        Self { argument, allowed: allowed.to_string(), received: received.to_string() }
    }
}

/// Checks an argument.
///
/// # Errors
/// The argument's name, range and value, unless it `is_allowed`.
pub fn require(
    is_allowed: bool,
    argument: &'static str,
    allowed: impl ToString,
    received: impl ToString,
) -> Result<(), BadArgument> {
    if is_allowed { Ok(()) } else { Err(BadArgument::new(argument, allowed, received)) }
}
