//! Finds the name that a mistyped one was meant to be.

/// The known name that is within two typos of `typed`, whatever its letter case and separators.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |name: &str| name.to_lowercase().replace(['-', '_', '.', ' '], "");
    let typed = letters(typed);
    let ranked = known
        .into_iter()
        .map(|name| (strsim::osa_distance(&typed, &letters(name)), name));
    // Two typos turn any short word into another.
    ranked
        .filter(|(typos, _)| *typos <= (typed.len() / 3).min(2))
        .min()
        .map(|(_, name)| name)
}
