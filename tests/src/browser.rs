//! A page in a real browser, and a plain web server for the static site.

use std::env;
use std::io::{PipeWriter, Write};

use serde_json::{Value, json};

use crate::{
    Folder, Process, answers, dist, eventually_eq, eventually_some, free_port, http, tool,
    tool_path, workspace,
};

/// One tab. An uncaught exception, or anything that the Content-Security-Policy blocks, fails the
/// next call.
pub struct Browser {
    driver: Process,
    input: PipeWriter,
    calls: usize,
    _profile: Folder,
}

impl Browser {
    /// Starts Chromium on an empty page, or Firefox if `HEADCOUNT_BROWSER` is `firefox`.
    pub fn start() -> Self {
        let (output, input) = std::io::pipe().expect("a pipe");
        let profile = Folder::default();
        let name = env::var("HEADCOUNT_BROWSER").unwrap_or_else(|_| "chromium".to_owned());
        let mut node = tool("node");
        node.arg(workspace().join("web/test/page/browser.js"))
            .arg(tool_path(&name))
            .env("TMPDIR", profile.path(""));
        Self {
            driver: Process::spawn_with_input(&mut node, output.into()),
            input,
            calls: 0,
            _profile: profile,
        }
    }

    /// Starts the browser at a URL.
    pub fn open(url: &str) -> Self {
        let mut browser = Self::start();
        browser.act("goto", &[url]);
        browser
    }

    /// Calls a method of Playwright's `Page` or of `web/test/page/browser.js`, given as
    /// `[method, ...arguments]`.
    #[track_caller]
    pub fn call(&mut self, call: &Value) -> Value {
        writeln!(self.input, "{call}").expect("the driver runs");
        let mut answer: Value = eventually_some(&format!("the browser's answer to {call}"), || {
            assert_eq!(self.driver.status(), None, "the browser's driver exited");
            serde_json::from_str(self.driver.stdout().lines().nth(self.calls)?).ok()
        });
        self.calls += 1;
        assert_eq!(answer["errors"], json!([]), "during {call}");
        answer["value"].take()
    }

    /// The same for a method whose arguments are all text.
    #[track_caller]
    pub fn act(&mut self, method: &str, arguments: &[&str]) -> Value {
        self.call(&json!([&[method], arguments].concat()))
    }

    /// The visible text of each element that matches, on one line.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts: Vec<String> =
            serde_json::from_value(self.act("texts", &[selector])).expect("texts");
        texts
            .iter()
            .map(|text| Vec::from_iter(text.split_whitespace()).join(" "))
            .collect()
    }

    /// Waits until an element that matches shows `text`.
    #[track_caller]
    pub fn wait_for(&mut self, selector: &str, text: &str) {
        eventually_eq(&format!("the text of {selector}"), text, || {
            let texts = self.texts(selector);
            if texts.iter().any(|shown| shown.contains(text)) {
                text.to_owned()
            } else {
                format!("{texts:?}")
            }
        });
    }
}

/// `target/dist/site` behind Python's web server, in a folder below its root. Dropping it stops the
/// server.
pub struct StaticSite {
    _server: Process,
    /// Where the page is.
    pub url: String,
}

impl StaticSite {
    /// Starts the server.
    pub fn serve() -> Self {
        let port = free_port().to_string();
        let arguments = [
            "-m",
            "http.server",
            &port,
            "--bind",
            "127.0.0.1",
            "--directory",
            &dist("site/.."),
        ];
        let mut server = Process::spawn(tool("python").args(arguments));
        let url = format!("http://127.0.0.1:{port}/site/");
        server.wait_until(|| answers(http().get(&url)));
        Self {
            _server: server,
            url,
        }
    }
}
