//! The operator's `settings.yaml` in every spelling from v0.2.1 to v0.8.0, with the count of its
//! pull request 38.
//!
//! The operator ignores unknown keys and takes a key with no value as absent, so both are accepted.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::cli::spelling::nearest;

type Unknown = BTreeMap<String, IgnoredAny>;

/// A part of the file that can name the keys in it that mean nothing.
pub(super) trait Section {
    fn ignored(&self, _path: &str, _warnings: &mut Vec<String>) {}
}

impl Section for bool {}
impl Section for u16 {}
impl Section for String {}

impl<T: Section> Section for Option<T> {
    fn ignored(&self, path: &str, warnings: &mut Vec<String>) {
        if let Some(inner) = self {
            inner.ignored(path, warnings);
        }
    }
}

impl<T: Section> Section for Vec<T> {
    fn ignored(&self, path: &str, warnings: &mut Vec<String>) {
        for item in self {
            item.ignored(path, warnings);
        }
    }
}

macro_rules! sections {
    ($($section:ident { $($key:literal => $field:ident: $type:ty,)* })*) => {$(
        #[derive(Default, Deserialize)]
        pub(super) struct $section {
            $(#[serde(rename = $key)] pub $field: Option<$type>,)*
            #[serde(flatten)]
            unknown: Unknown,
        }

        impl Section for $section {
            fn ignored(&self, path: &str, warnings: &mut Vec<String>) {
                for key in self.unknown.keys() {
                    let hint = nearest(key, [$($key),*]).map(|key| format!("; did you mean `{key}`?"));
                    let hint = hint.unwrap_or_default();
                    let key = format!("{path}{key}");
                    warnings.push(format!("the unknown key {key:?} is ignored, as the operator ignores it{hint}"));
                }
                $(self.$field.ignored(&format!("{path}{}.", $key), warnings);)*
            }
        }
    )*};
}

sections! {
    File {
        "watchNamespacesByDefault" => watch_by_default: bool,
        "serviceAnnotations" => annotations: Vec<Option<String>>,
        "serviceRegistry" => registry: Registries,
        "cloudMetadata" => cloud: Cloud,
        "namespace" => namespace: Namespace,
        "service" => service: Service,
        "gcloud" => gcloud: Gcloud,
    }
    Namespace {
        "listPolicy" => list_policy: String,
    }
    Service {
        "annotations" => annotations: Vec<Option<String>>,
        "registerPodsCount" => count: Count,
    }
    Count {
        "annotationKey" => key: String,
    }
    Cloud {
        "network" => network: String,
        "subNetwork" => sub_network: String,
    }
    Registries {
        "etcd" => etcd: Etcd,
        "gcpServiceDirectory" => directory: Directory,
        "awsCloudMap" => cloud_map: CloudMap,
    }
    Etcd {
        "endpoints" => endpoints: Vec<Option<Endpoint>>,
        "prefix" => prefix: String,
        "authentication" => authentication: String,
    }
    Endpoint {
        "host" => host: String,
        "port" => port: u16,
    }
    Directory {
        "projectID" => project: String,
        "defaultRegion" => region: String,
    }
    CloudMap {
        "defaultRegion" => region: String,
    }
    Gcloud {
        "serviceDirectory" => directory: OldDirectory,
    }
    OldDirectory {
        "project" => project: String,
        "region" => region: String,
    }
}

/// What `kubectl get configmap cnwan-operator-settings -o yaml` prints.
#[derive(Default, Deserialize)]
pub(super) struct ConfigMap {
    pub kind: Option<String>,
    pub data: Option<BTreeMap<String, String>>,
}

/// A blank value is an absent one.
pub(super) fn filled(value: Option<String>) -> Option<String> {
    value
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}
