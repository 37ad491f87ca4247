//! Relative links and their anchors.

use super::Page;

impl Page {
    fn relative_links(&self) -> impl Iterator<Item = &str> {
        let starts = self.prose.split("](").skip(1);
        starts
            .filter_map(|rest| Some(rest.split_once(')')?.0))
            .filter(|link| !link.contains("://"))
    }

    /// Anchors are made from headings as GitHub makes them.
    fn has_anchor(&self, anchor: &str) -> bool {
        let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, '-' | '_');
        let headings = self.prose.lines().filter(|line| line.starts_with('#'));
        headings
            .map(|line| line.trim_start_matches('#').trim())
            .map(|heading| heading.to_lowercase().replace(' ', "-"))
            .any(|heading| heading.chars().filter(is_kept).eq(anchor.chars()))
    }

    fn resolves(&self, link: &str) -> bool {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = match file {
            "" => self.path.clone(),
            _ => self.path.with_file_name(file),
        };
        target.exists() && (anchor.is_empty() || Page::read(target).has_anchor(anchor))
    }
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.relative_links().filter(|link| !page.resolves(link)) {
            broken.push(format!("{}: {link}", page.path.display()));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let pages = Page::all();
    let (readme, docs) = pages.split_first().unwrap();
    for page in docs {
        let link = format!("docs/{}", page.path.file_name().unwrap().display());
        assert!(readme.relative_links().any(|it| it == link), "{link}");
    }
}
