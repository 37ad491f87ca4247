//! A selector prints as text that reads back as itself, and an error points into its text.
#![no_main]

use headcount_core::{FieldSelector, Selector};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let labels = text
        .parse::<Selector>()
        .map(|selector| assert_eq!(selector.to_string().parse(), Ok(selector)));
    for error in [labels.err(), text.parse::<FieldSelector>().err()]
        .into_iter()
        .flatten()
    {
        assert!(error.position <= text.chars().count());
        error.with_caret(text);
    }
});
