//! Parses a flag's duration that has a lower bound.

use headcount_core::{Millis, parse_duration};

/// A value parser. `least` is written as the flag would be, since the refusal quotes it.
pub fn duration_of_at_least(
    least: &'static str,
) -> impl Fn(&str) -> Result<Millis, String> + Clone {
    let bound = parse_duration(least).expect("the bound is a duration");
    move |text| {
        let duration = parse_duration(text).map_err(|error| error.to_string())?;
        if duration < bound {
            return Err(format!("it must be at least {least}"));
        }
        Ok(duration)
    }
}
