//! The `HEADCOUNT_*` variables. Others use that prefix too, so only a near miss of one of ours is
//! an error.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::{Arg, ArgAction};

use super::setting::Setting;
use crate::cli::spelling::nearest;

const PREFIX: &str = "HEADCOUNT_";
/// kubectl's flags that are common words. A name near one, such as `HEADCOUNT_CLUSTER_ID`, is more
/// likely somebody's own than a typo.
const EXACT_ONLY: [&str; 7] = [
    "as",
    "as-group",
    "cluster",
    "no-headers",
    "server",
    "sort-by",
    "user",
];

/// The values by flag.
pub(super) struct Variables(BTreeMap<String, OsString>);

impl Variables {
    pub fn new<'a>(
        environment: impl IntoIterator<Item = (OsString, OsString)>,
        flags: impl Iterator<Item = &'a Arg>,
    ) -> Result<Self, String> {
        let flags: Vec<_> = flags.filter_map(Arg::get_long).collect();
        let mut values = BTreeMap::new();
        for (name, value) in environment {
            let name = name.to_string_lossy();
            let Some(rest) = name.strip_prefix(PREFIX) else {
                continue;
            };
            if value.to_string_lossy().trim().is_empty() || is_service_link(&name) {
                continue;
            }
            // As in `REGISTRIES` and `LEADER_ELECTION`.
            let stems = [
                Some(rest),
                rest.strip_suffix("IES"),
                rest.strip_suffix("ION"),
            ];
            let meant = stems
                .into_iter()
                .flatten()
                .find_map(|stem| nearest(stem, flags.iter().copied()));
            let Some(flag) = meant else {
                continue;
            };
            if variable(flag) != name {
                if EXACT_ONLY.contains(&flag) {
                    continue;
                }
                return Err(format!(
                    "unknown variable {name}; did you mean {}?",
                    variable(flag)
                ));
            }
            values.insert(flag.to_owned(), value);
        }
        Ok(Variables(values))
    }

    pub fn get(&self, flag: &str) -> Option<&OsString> {
        self.0.get(flag)
    }

    pub fn settings<'a>(&self, flags: impl Iterator<Item = &'a Arg>) -> Vec<Setting> {
        let setting = |flag: &Arg| {
            let long = flag.get_long()?;
            let value = self.get(long)?;
            let repeats = matches!(flag.get_action(), ArgAction::Append);
            let values = match value.to_str() {
                Some(list) if repeats => items(list).map(OsString::from).collect(),
                _ => vec![value.clone()],
            };
            Some(Setting {
                flag: long.to_owned(),
                values,
                origin: variable(long),
            })
        };
        flags.filter_map(setting).collect()
    }
}

fn variable(flag: &str) -> String {
    format!("{PREFIX}{}", flag.to_uppercase().replace('-', "_"))
}

/// Commas cannot separate items, since an etcd address has them. Lines let an item hold spaces.
fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(if list.contains('\n') { '\n' } else { ' ' })
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// Whether Kubernetes gives this name to every pod beside a Service called `headcount` or
/// `headcount-*`.
fn is_service_link(name: &str) -> bool {
    name.ends_with("_SERVICE_HOST") || name.split('_').any(|word| word == "PORT")
}
