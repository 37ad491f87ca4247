//! A Service's weight in a fleet, as people write it.

/// The Service annotation that multiplies a cluster's count.
pub const WEIGHT_ANNOTATION: &str = "headcount.dev/weight";

/// Reads the annotation's value: a decimal number from 0 to 1,000,000.
pub fn parse_weight(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|_| is_weight(text))
}

/// Whether [`parse_weight`] takes it. This needs no parser of floats, which is large in a module.
pub(crate) fn is_weight(text: &str) -> bool {
    let text = text.trim();
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    let units = whole.trim_start_matches('0');
    let is_most = units == "1000000" && fraction.bytes().all(|digit| digit == b'0');
    digits().next().is_some()
        && digits().all(|digit| digit.is_ascii_digit())
        && (units.len() < 7 || is_most)
}
