//! A fast parser for short decimal numbers, which preserves their formatting.

/// Added to the number of decimal places in a tag if the decimal mark is a comma.
pub(crate) const COMMA_TAG: u8 = 16;
/// Any number of this many digits survives a round trip through an `f64`.
pub(crate) const MAX_LENGTH: usize = 15;
/// The number of bytes that `parse_short_decimal` may read, including those after the field.
pub(crate) const WINDOW_SIZE: usize = MAX_LENGTH + 1 + 8;

/// Parses the first `length` bytes of `text` into a tag and a value, if the text can be restored
/// from those. The tag is the number of decimal places, plus `COMMA_TAG` if the mark is a comma. A
/// general float parser loses both, and takes twice as long.
#[inline(always)]
pub(crate) fn parse_short_decimal(text: &[u8; WINDOW_SIZE], length: usize) -> Option<(u8, f64)> {
    const POWERS_OF_TEN: [f64; 9] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
    let sign = usize::from(text[0] == b'-');
    if length <= sign || length > MAX_LENGTH {
        return None;
    }
    let get_digit =
        |index: usize| Some(i64::from(text[index].wrapping_sub(b'0'))).filter(|&digit| digit < 10);
    let (mut integer, mut end) = (get_digit(sign)?, sign + 1);
    while let Some(digit) = get_digit(end).filter(|_| end < length) {
        // Leading zeros, as in 007, could not be restored from the value.
        (integer, end) = (10 * Some(integer).filter(|&integer| integer > 0)? + digit, end + 1);
    }
    let (mut tag, mut magnitude) = (0, integer as f64);
    if end < length {
        let decimal_places = length - end - 1;
        let fraction = parse_up_to_eight_digits(text[end + 1..].first_chunk()?, decimal_places)?;
        tag = decimal_places as u8
            + COMMA_TAG * [b'.', b','].iter().position(|&mark| mark == text[end])? as u8;
        // Both numbers are exact, so their quotient is correctly rounded.
        magnitude = (magnitude * POWERS_OF_TEN[decimal_places] + f64::from(fraction))
            / POWERS_OF_TEN[decimal_places];
    }
    Some((tag, f64::from_bits(magnitude.to_bits() | (sign as u64) << 63)))
}

/// The value of the first `count` bytes, if they are one to eight digits. It uses SWAR arithmetic.
#[inline(always)]
fn parse_up_to_eight_digits(bytes: &[u8; 8], count: usize) -> Option<u32> {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let unused = 8_usize.checked_sub(count).filter(|&unused| unused < 8)?;
    let digits = (u64::from_le_bytes(*bytes) ^ (0x30 * EACH_BYTE)) << (8 * unused);
    if (digits.wrapping_add(0x76 * EACH_BYTE) | digits) & (0x80 * EACH_BYTE) != 0 {
        return None;
    }
    // Adjacent digits are combined into numbers of two digits, then four, then eight.
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((quads.wrapping_mul(10_000) + (quads >> 32)) as u32)
}
