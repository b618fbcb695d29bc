//! Parsing numbers with digit grouping, units, currencies and accounting signs.

use unicode_normalization::UnicodeNormalization;

use super::text::to_ascii_form;
use crate::Decimal;

const CURRENCIES: [char; 10] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '¢'];
/// The prefixes of an amount, other than currency signs.
const CURRENCY_CODES: [&str; 8] = ["US$", "R$", "A$", "C$", "USD ", "EUR ", "GBP ", "CHF "];
/// The maximum length of a unit in bytes. A longer suffix is free text.
const MAX_UNIT_LENGTH: usize = 16;

/// A number whose decimal mark is not yet decided.
pub(crate) struct Quantity {
    digits: String,
    is_negative: bool,
    /// Such as "kg", "%" or "$"; empty for a number without a unit.
    pub(crate) unit: String,
}

impl Quantity {
    /// Parses all of `text`, or returns `None`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text: String = text.chars().map(to_ascii_form).collect();
        let (outer_minus, rest) = strip_sign(text.trim());
        let currency = CURRENCY_CODES.iter().find(|code| rest.starts_with(**code));
        let after_currency =
            currency.map_or(rest.strip_prefix(CURRENCIES), |code| rest.strip_prefix(code));
        let prefix = &rest[..rest.len() - after_currency.map_or(rest.len(), str::len)];
        let (inner_minus, rest) = after_currency
            .map_or((false, rest), |after_currency| strip_sign(after_currency.trim()));

        let (digits, rest) = rest.split_at(measure_digits(rest));
        let (trailing_minus, suffix) =
            rest.strip_prefix('-').map_or((false, rest), |rest| (true, rest));
        // In "3-door" the dash is a hyphen.
        let is_hyphen = trailing_minus && suffix.starts_with(char::is_alphabetic);
        let minus_count = [outer_minus, inner_minus, trailing_minus]
            .iter()
            .filter(|&&has_minus| has_minus)
            .count();
        let is_valid =
            !digits.is_empty() && is_unit(suffix.trim()) && minus_count < 2 && !is_hyphen;
        is_valid.then(|| Self {
            digits: digits.into(),
            is_negative: minus_count == 1,
            unit: to_singular(prefix.trim().chars().chain(suffix.trim().nfkc()).collect()),
        })
    }

    /// The value under a decimal mark. A spreadsheet stores 5% as 0.05, and text must agree.
    pub(crate) fn parse_value(&self, decimal: Decimal) -> Option<f64> {
        let (mark, group_separator) =
            if decimal == Decimal::Comma { (',', '.') } else { ('.', ',') };
        let (integer, fraction) = self.digits.split_once(mark).unwrap_or((&self.digits, ""));
        let groups: Vec<&str> = integer.split([group_separator, ' ', '\'', '’']).collect();
        if let [first, middle @ .., last] = &groups[..] {
            // India writes 12,34,567.
            let has_group_length = |length| middle.iter().all(|digits| digits.len() == length);
            let is_valid_first = (1..=3).contains(&first.len()) && !first.starts_with('0');
            if !(is_valid_first
                && last.len() == 3
                && (has_group_length(3) || group_separator == ',' && has_group_length(2)))
            {
                return None;
            }
        }
        let point = if self.digits.contains(mark) { "." } else { "" };
        let value: f64 = format!("{}{point}{fraction}", groups.concat()).parse().ok()?;
        let divisor = if self.unit == "%" { 100.0 } else { 1.0 };
        Some(if self.is_negative { -value } else { value } / divisor)
    }

    /// The values under a decimal point and under a decimal comma.
    pub(crate) fn parse_values(&self) -> [Option<f64>; 2] {
        [Decimal::Point, Decimal::Comma].map(|decimal| self.parse_value(decimal))
    }
}

/// The quantity, if `text` is one under either decimal mark.
pub(crate) fn parse_quantity(text: &str) -> Option<Quantity> {
    Quantity::parse(text).filter(|quantity| quantity.parse_values() != [None, None])
}

/// Whether `unit` scales its number, so that a number without it is not comparable: 69 and 69%, or
/// 2 and 2k.
pub(crate) fn is_multiplier(unit: &str) -> bool {
    let unit = unit.trim_start_matches(CURRENCIES);
    ["%", "‰", "k", "K", "M", "B", "mn", "bn", "thousand", "million", "billion"].contains(&unit)
}

/// Whether the text is negative, and the text without its sign. Accountants write -5 as (5).
fn strip_sign(text: &str) -> (bool, &str) {
    let strip_parentheses = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix('-').or_else(strip_parentheses) {
        Some(rest) => (true, rest.trim()),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// The length of the digits, marks and exponent at the start of `text`.
fn measure_digits(text: &str) -> usize {
    let is_digit = |c: char| c.is_ascii_digit();
    let rest = text.trim_start_matches(|c| is_digit(c) || ".,'’ ".contains(c));
    let length = text[..text.len() - rest.len()].trim_end_matches([' ', '\'', '’']).len();
    let exponent = text[length..].strip_prefix(['e', 'E']);
    match exponent.map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest)) {
        Some(rest) if length > 0 && rest.starts_with(is_digit) => {
            text.len() - rest.trim_start_matches(is_digit).len()
        }
        _ => length,
    }
}

fn is_unit(text: &str) -> bool {
    let is_valid_start =
        |c: char| c.is_alphabetic() || CURRENCIES.contains(&c) || "%‰°℃℉㎡\"'/".contains(c);
    // Only an exponent, as in m2, may be a digit.
    let stem = text.strip_suffix(['2', '3']).filter(|stem| stem.ends_with(['m', 's', 't']));
    let has_digit = stem.unwrap_or(text).contains(|c: char| c.is_ascii_digit());
    text.is_empty()
        || (text.starts_with(is_valid_start) && !has_digit && text.len() <= MAX_UNIT_LENGTH)
}

/// "1 day" and "2 days" have one unit, while "m" and "ms" are two.
fn to_singular(mut unit: String) -> String {
    if unit.len() > 3 && unit.ends_with('s') && unit.chars().all(char::is_alphabetic) {
        unit.pop();
    }
    unit
}
