//! The README and `docs`: their links lead somewhere, and their commands print what they show.

mod links;
mod transcripts;

use std::fs;
use std::path::PathBuf;

use headcount_tests::workspace;

/// A Markdown file, split at its fences.
struct Page {
    path: PathBuf,
    prose: String,
    /// The language and the text of each fenced block.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap();
        let (mut prose, mut blocks) = (String::new(), Vec::new());
        let mut lines = text.split_inclusive('\n');
        while let Some(line) = lines.next() {
            if let Some(language) = line.trim().strip_prefix("```") {
                let inside = lines.by_ref().take_while(|line| line.trim() != "```");
                blocks.push((language.to_owned(), inside.collect()));
            } else {
                prose.push_str(line);
            }
        }
        Self {
            path,
            prose,
            blocks,
        }
    }

    /// The README, and then the pages of `docs`.
    fn all() -> Vec<Self> {
        let docs = fs::read_dir(workspace().join("docs")).unwrap();
        let docs = docs
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.extension().is_some_and(|it| it == "md"));
        let paths = [workspace().join("README.md")].into_iter().chain(docs);
        paths.map(Self::read).collect()
    }
}
