//! Reads the CN-WAN operator's settings. Which Services they let through is the core's to decide.

mod registry;
mod schema;

use std::collections::BTreeMap;
use std::path::Path;

use headcount_core::{Cnwan, Str};

use self::registry::Registry;
use self::schema::{ConfigMap, File, Section, filled};
use crate::cli::flags::RegistryOptions;
use crate::cli::yaml_file;
use crate::runtime::failure::Failure;
use crate::runtime::terminal::printable;

/// The owner in every entry that the operator wrote.
const OWNER: &str = "cnwan-operator";

/// What a `settings.yaml` asks for.
#[derive(Debug)]
pub struct Settings {
    pub rules: Cnwan,
    pub annotations: Vec<String>,
    count_key: Option<String>,
    pub metadata: BTreeMap<Str, Str>,
    /// A fault here matters only without `--registry`.
    registry: Result<Registry, String>,
    warnings: Vec<String>,
}

impl Settings {
    /// Reads the file, and fills in what the flags leave open about the registries.
    pub fn read(path: &Path, flags: &mut RegistryOptions) -> Result<Self, Failure> {
        let refuse = |problem: String| Failure::usage(format!("{}: {problem}", path.display()));
        let mut settings = yaml_file::load(path)
            .and_then(|text| Self::parse(&text))
            .map_err(refuse)?;
        for warning in &settings.warnings {
            tracing::warn!("{}: {}", path.display(), printable(warning));
        }
        if flags.registries.is_empty() {
            let registry = settings
                .registry
                .as_ref()
                .map_err(|why| refuse(format!("{why}, or give --registry")))?;
            if registry.needs_login && flags.etcd_user()?.is_none() {
                return Err(refuse(
                    "etcd needs a login; give --etcd-user-file and --etcd-password-file".into(),
                ));
            }
            flags.registries.push(registry.address.to_string());
        }
        if flags.count_key.is_none() {
            flags.count_key.clone_from(&settings.count_key);
        }
        settings.rules.counts = flags.count_key.is_some();
        flags.adopt_owner.get_or_insert_with(|| OWNER.to_owned());
        Ok(settings)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let file: File = match yaml_file::parse(text) {
            Ok(ConfigMap {
                kind: Some(kind),
                data,
            }) if kind == "ConfigMap" => {
                match Vec::from_iter(data.unwrap_or_default().into_values()).as_slice() {
                    [text] => yaml_file::parse(text)
                        .map_err(|problem| format!("in the ConfigMap's entry: {problem}"))?,
                    _ => {
                        return Err(
                            "the operator's ConfigMap has one entry, and this one has not".into(),
                        );
                    }
                }
            }
            _ => yaml_file::parse(text)?,
        };
        // Taken at its word, the wrong file would have every entry deleted.
        if file.annotations.is_none()
            && file.service.is_none()
            && file.registry.is_none()
            && file.gcloud.is_none()
        {
            return Err("this has no serviceAnnotations or serviceRegistry; give the operator's settings.yaml".into());
        }
        let mut warnings = Vec::new();
        file.ignored("", &mut warnings);

        let service = file.service.unwrap_or_default();
        let annotations = file.annotations.or(service.annotations);
        if annotations.is_none()
            && let Some(unknown) = warnings.first()
        {
            return Err(format!(
                "serviceAnnotations is missing, which would withdraw every Service, and {unknown}"
            ));
        }
        let annotations: Vec<_> = annotations.into_iter().flatten().flatten().collect();
        if annotations.is_empty() {
            warnings.push(
                "serviceAnnotations is empty, so no Service is registered; list some keys".into(),
            );
        }
        let list_policy = filled(file.namespace.and_then(|namespace| namespace.list_policy));
        let (watch_by_default, list_labels) = match (file.watch_by_default, list_policy.as_deref())
        {
            (Some(watch), _) => (watch, false),
            (None, None) => (false, false),
            (None, Some("allowlist")) => (false, true),
            (None, Some("blocklist")) => (true, true),
            (None, Some(_)) => {
                return Err("namespace.listPolicy must be allowlist or blocklist".into());
            }
        };
        let count_key = filled(service.count.and_then(|count| count.key));

        let cloud = file.cloud.unwrap_or_default();
        let mut metadata = BTreeMap::new();
        for (setting, key, value) in [
            ("network", "cnwan.io/network", cloud.network),
            ("subNetwork", "cnwan.io/sub-network", cloud.sub_network),
        ] {
            let Some(value) = filled(value) else { continue };
            if value.eq_ignore_ascii_case("auto") {
                return Err(format!(
                    "cloudMetadata.{setting} is auto, and Headcount does not ask a metadata server; \
                     write the name, which the operator's entries hold under {key}, or remove the key"
                ));
            }
            metadata.insert(key.into(), value.into());
        }
        Ok(Settings {
            rules: Cnwan {
                watch_by_default,
                list_labels,
                counts: count_key.is_some(),
            },
            annotations,
            count_key,
            metadata,
            registry: registry::read(file.registry.unwrap_or_default(), file.gcloud),
            warnings,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(rest: &str) -> Result<Settings, String> {
        Settings::parse(&format!("serviceAnnotations: [a]\n{rest}"))
    }

    fn address(registry: &str) -> Result<String, String> {
        Ok(with(&format!("serviceRegistry: {registry}"))?
            .registry?
            .address
            .to_string())
    }

    #[test]
    fn a_misspelled_allow_list_is_not_taken_for_an_empty_one() {
        let error = Settings::parse("serviceAnnotation: [a]\nserviceRegistry: {}").unwrap_err();
        assert!(
            error.contains("withdraw every Service") && error.contains("`serviceAnnotations`"),
            "{error}"
        );
    }

    #[test]
    fn the_old_spellings_mean_what_the_new_ones_do() {
        let old = Settings::parse(
            "gcloud: {serviceDirectory: {region: us-east1, project: shop}}\n\
             namespace: {listPolicy: blocklist}\n\
             service: {annotations: [a.io/*], registerPodsCount: {annotationKey: pods}}",
        )
        .unwrap();
        assert_eq!(
            old.rules,
            Cnwan {
                watch_by_default: true,
                list_labels: true,
                counts: true
            }
        );
        assert_eq!(
            (old.annotations, old.count_key),
            (vec!["a.io/*".to_owned()], Some("pods".to_owned()))
        );
        assert_eq!(
            old.registry.unwrap().address.to_string(),
            "servicedirectory://shop/us-east1"
        );
        assert_eq!(old.warnings, [""; 0]);
    }

    #[test]
    fn a_new_spelling_wins_over_an_old_one() {
        let both = with(
            "watchNamespacesByDefault: no\nnamespace: {listPolicy: blocklist}\nservice: {annotations: [b]}",
        );
        let both = both.unwrap();
        assert_eq!(
            (both.rules, both.annotations),
            (Cnwan::default(), vec!["a".to_owned()])
        );
    }

    #[test]
    fn the_registry_is_the_operators() {
        for (registry, expected) in [
            (
                "{etcd: {endpoints: [{host: a}, {host: ''}, {host: a, port: 2379}, {host: '::1', port: 1}]}}",
                "etcd://a:2379,[::1]:1",
            ),
            (
                "{etcd: {endpoints: [{host: a}], prefix: }, awsCloudMap: }",
                "etcd://a:2379",
            ),
            (
                "{etcd: {endpoints: [{host: a}], prefix: ''}}",
                "etcd://a:2379/",
            ),
            (
                "{etcd: {endpoints: [{host: 'https://a'}], prefix: //wan/eu/}}",
                "etcds://a:2379/wan/eu",
            ),
            (
                "{awsCloudMap: {defaultRegion: eu-west-1}}",
                "cloudmap://eu-west-1",
            ),
            (
                "{gcpServiceDirectory: {defaultRegion: us-east1, projectID: 007}}",
                "servicedirectory://007/us-east1",
            ),
        ] {
            assert_eq!(address(registry).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name() {
        for (outcome, word) in [
            (
                address("{gcpServiceDirectory: {}}").err(),
                "metadata server",
            ),
            (
                address("{etcd: {endpoints: [{host: a}]}, awsCloudMap: {defaultRegion: b}}").err(),
                "several",
            ),
            (
                address("{etcd: {endpoints: [{host: a/b}]}}").err(),
                "one name",
            ),
            (
                address("{etcd: {endpoints: [{host: a, port: 70000}]}}").err(),
                "line 2",
            ),
            (address("{}").err(), "no registry"),
            (
                with("cloudMetadata: {subNetwork: Auto}").err(),
                "cloudMetadata.subNetwork is auto",
            ),
            (with("namespace: {listPolicy: denylist}").err(), "blocklist"),
            (
                Settings::parse("").err(),
                "give the operator's settings.yaml",
            ),
            (
                Settings::parse("owner: a").err(),
                "give the operator's settings.yaml",
            ),
        ] {
            assert!(
                outcome.as_ref().is_some_and(|error| error.contains(word)),
                "{word}: {outcome:?}"
            );
        }
    }

    #[test]
    fn an_unknown_key_is_named_and_ignored() {
        let warnings = with("cloudMetadata: {subnetwork: a}").unwrap().warnings;
        assert!(
            matches!(&warnings[..], [w] if w.contains("cloudMetadata.subnetwork") && w.contains("`subNetwork`"))
        );
    }

    #[test]
    fn the_configmap_itself_is_read() {
        let dump = "kind: ConfigMap\nmetadata: {name: x}\ndata:\n  settings.yaml: |\n    serviceAnnotations: [a]\n";
        assert_eq!(Settings::parse(dump).unwrap().annotations, ["a"]);
    }
}
