//! The page in a real browser, on the daemon and as the static site.

mod field;
mod honesty;
mod live;
mod narrow;
mod offline;
mod pasting;
mod paths;

use headcount_tests::Browser;
use serde_json::json;

/// What would run or load something, if it were taken for markup.
const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>";

/// The selector of a Service's row in the overview.
fn row(namespace: &str, name: &str) -> String {
    format!(".services .row:has(a[title='{namespace}/{name}'])")
}

/// Holds the view to axe's rules, of any impact, as a light desktop and as a dark phone.
#[track_caller]
fn assert_accessible(page: &mut Browser) {
    for (scheme, width) in [("dark", 360), ("light", 1280)] {
        page.call(&json!(["emulateMedia", {"colorScheme": scheme}]));
        page.call(&json!(["setViewportSize", {"width": width, "height": 800}]));
        assert_eq!(page.act("axe", &[]), json!([]), "{scheme}");
        let overflows = page.act(
            "evaluate",
            &["document.documentElement.scrollWidth > innerWidth"],
        );
        assert_eq!(
            overflows, false,
            "the page scrolls sideways at {width} pixels"
        );
    }
}

#[track_caller]
fn assert_markup_is_text(page: &mut Browser) {
    page.wait_for(".findings", MARKUP);
    assert_eq!(page.texts("main img, main script, .message b"), [""; 0]);
}

fn requests(page: &mut Browser) -> Vec<String> {
    serde_json::from_value(page.act("requests", &[])).unwrap()
}
