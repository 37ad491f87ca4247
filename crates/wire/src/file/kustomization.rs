//! What a kustomization says about the files around it.

use super::FileError;
use super::tree::Tree;
use crate::Utf8Stream;
use crate::utf8::NOT_UTF8;
use crate::yaml::Node;

/// The parts of a `kustomization.yaml` that decide how its files are read. Paths are as written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kustomization {
    /// The namespace of its resources, or empty.
    pub namespace: String,
    /// The labels that it adds to selectors and pod templates alike.
    pub common_labels: Vec<(String, String)>,
    /// The labels that it adds to pod templates alone.
    pub template_labels: Vec<(String, String)>,
    /// Whether it holds a patch itself.
    pub has_inline_patch: bool,
    /// The files and folders of its resources, bases and components.
    pub resources: Vec<String>,
    /// Its patches, and the other files that it reads and does not apply.
    pub inputs: Vec<String>,
}

impl Kustomization {
    /// Reads a whole file. Fields of the wrong type are passed over.
    ///
    /// # Errors
    /// When it is not YAML.
    pub fn read(bytes: &[u8]) -> Result<Self, FileError> {
        let at_start = |message| FileError::at(1, message);
        let mut encoding = Utf8Stream::new();
        let mut text = encoding.feed(bytes).map_err(at_start)?.into_owned();
        text.extend(encoding.finish().map_err(at_start)?);
        let text = str::from_utf8(&text).map_err(|_| at_start(NOT_UTF8.into()))?;
        let root = Tree::new(text.trim_start_matches('\u{feff}'), 0).root()?;
        Ok(root.as_ref().map(Self::from_root).unwrap_or_default())
    }

    fn from_root(root: &Node<'_>) -> Self {
        let listed = |keys: &'static [&str]| keys.iter().flat_map(|key| root.items_of(key));
        let patches = listed(&["patches", "patchesStrategicMerge", "patchesJson6902"])
            .chain(listed(&["replacements", "transformers", "generators"]))
            .map(|patch| patch.get("path").unwrap_or(patch).text());
        let contents = listed(&["configMapGenerator", "secretGenerator"])
            .flat_map(|generator| generator.items_of("files"))
            .filter_map(|file| file.text().rsplit('=').next());
        let selecting = listed(&["labels"])
            .filter(|entry| entry.text_of("includeSelectors") == "true")
            .filter_map(|entry| entry.get("pairs"));
        let templated = listed(&["labels"])
            .filter(|entry| entry.text_of("includeTemplates") == "true")
            .filter_map(|entry| entry.get("pairs"));
        let has_inline_patch = listed(&["patches", "patchesStrategicMerge", "patchesJson6902"])
            .any(|patch| patch.get("patch").is_some() || patch.text().contains('\n'));
        // A configuration sends labels to places that are not known here.
        let is_configured = listed(&["configurations", "crds"]).next().is_some();
        Kustomization {
            namespace: root.text_of("namespace").to_owned(),
            common_labels: selecting
                .chain(root.get("commonLabels"))
                .filter(|_| !is_configured)
                .flat_map(Node::fields)
                .map(|(key, value)| (key.to_string(), value.text().to_owned()))
                .collect(),
            template_labels: templated
                .flat_map(Node::fields)
                .map(|(key, value)| (key.to_string(), value.text().to_owned()))
                .collect(),
            has_inline_patch,
            resources: listed(&["resources", "bases", "components"])
                .map(|path| path.text().to_owned())
                .collect(),
            inputs: patches.chain(contents).map(str::to_owned).collect(),
        }
    }
}
