//! A selector prints as text that reads back as itself, and an error points into its text.
#![no_main]

use headcount_core::{FieldSelector, Selector, SelectorError};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let check = |error: SelectorError| {
        assert!(error.position <= text.chars().count());
        error.with_caret(text);
    };
    match text.parse::<Selector>() {
        Ok(selector) => assert_eq!(selector.to_string().parse(), Ok(selector)),
        Err(error) => check(error),
    }
    if let Err(error) = text.parse::<FieldSelector>() {
        check(error);
    }
});
