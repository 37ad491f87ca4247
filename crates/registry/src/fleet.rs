//! A fleet's records in etcd: one key for each of an owner's Services.
//!
//! The key names the owner, so owners never meet, and whatever is under our keys is ours to repair.

use async_trait::async_trait;
use headcount_core::fleet::{self, Key};
use headcount_core::publish::{Entry, UNCONFIRMED_KEY};
use headcount_core::{Name, Str};

use crate::address::Servers;
use crate::etcd::{Client, KeyValue, check_segments};
use crate::mirror::{
    Fault, Id, Ledger, Location, Metadata, OWNER_KEY, PlanStep, Reading, Record, Scope, Store,
    Version, Wanted,
};
use crate::{Error, Options};

/// To the mirror, a Service's keys are its endpoints. The former owner's is never wanted, so the
/// write that puts ours deletes it.
const OWN: &str = "own";
const FORMER: &str = "former";
/// Where the mirror's record holds the stored value.
const VALUE_KEY: &str = "headcount.dev/record";

pub(crate) struct Fleet {
    client: Client,
    layout: Layout,
}

struct Layout {
    prefix: String,
    owner: Str,
    former: Option<Str>,
    count_key: Str,
}

impl Fleet {
    pub fn new(servers: &Servers, prefix: &str, options: &Options) -> Result<Self, Error> {
        Ok(Fleet {
            client: Client::new(servers, options)?,
            layout: Layout {
                prefix: prefix.to_owned(),
                owner: options.owner.as_str().into(),
                former: options.adopt_owner.as_deref().map(Str::from),
                count_key: options.count_key.as_str().into(),
            },
        })
    }

    /// Whether neither this owner nor the former one has a heartbeat.
    async fn is_silent(&mut self) -> Result<bool, Error> {
        let Fleet { client, layout } = self;
        let mut is_silent = true;
        for owner in [&layout.owner].into_iter().chain(&layout.former) {
            let key = format!("{}{}", layout.prefix, Key::Heartbeat(owner.clone()));
            client.get(&key, |_| is_silent = false).await?;
        }
        Ok(is_silent)
    }
}

#[async_trait]
impl Store for Fleet {
    fn shape(&mut self, service: &Name, entry: &Entry, _: Wanted) -> Result<Wanted, String> {
        check_segments(service)?;
        let record = fleet::Record::from_entry(entry);
        let value = serde_json::to_string(&record).map_err(|error| error.to_string())?;
        let record = self
            .layout
            .mirrored(&self.layout.owner, &value, Some(&record));
        Ok(Wanted {
            namespace: None,
            service: None,
            endpoints: vec![(Id::Other(OWN.into()), record)],
        })
    }

    fn path(&self, location: &Location) -> String {
        self.layout.key(location)
    }

    fn fits(&self, batch: &[PlanStep], next: &PlanStep) -> bool {
        self.client.fits(batch, next)
    }

    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        let Fleet { client, layout } = self;
        let mut note = |pair: KeyValue| layout.note(&pair, ledger);
        for owner in [&layout.owner].into_iter().chain(&layout.former) {
            let root = format!("{}{}", layout.prefix, Key::records_of(owner));
            match scope {
                Scope::Namespaces([]) => {
                    client
                        .children(root.trim_end_matches('/'), &mut note)
                        .await?;
                }
                Scope::Namespaces(names) => {
                    for name in names {
                        client.children(&format!("{root}{name}"), &mut note).await?;
                    }
                }
                Scope::Service(name) => client.get(&format!("{root}{name}"), &mut note).await?,
            }
        }
        // A silent owner's counts may be of any age, so they must not be held for a window.
        if matches!(scope, Scope::Namespaces(_)) && self.is_silent().await? {
            ledger.forget_counts();
        }
        Ok(())
    }

    async fn apply(&mut self, steps: &[PlanStep]) -> Vec<Result<Version, Fault>> {
        let Fleet { client, layout } = self;
        let value = |_: &Location, record: &Record| record.get(VALUE_KEY).unwrap_or("").to_owned();
        client
            .commit(steps, |location| layout.key(location), value)
            .await
    }
}

impl Layout {
    fn key(&self, location: &Location) -> String {
        let owner = match (location, &self.former) {
            (Location::Endpoint(_, Id::Other(id)), Some(former)) if id == FORMER => former,
            _ => &self.owner,
        };
        let service = location.service().map(Name::to_string).unwrap_or_default();
        format!("{}{}{service}", self.prefix, Key::records_of(owner))
    }

    /// A stored value, beside what the mirror has to know of it.
    fn mirrored(&self, owner: &Str, value: &str, record: Option<&fleet::Record>) -> Record {
        let mut metadata = Metadata::new();
        if let Some(record) = record {
            metadata.insert(self.count_key.clone(), record.count.to_string().into());
            if let Some(mark) = record.metadata.get(UNCONFIRMED_KEY) {
                metadata.insert(UNCONFIRMED_KEY.into(), mark.clone());
            }
        }
        metadata.insert(OWNER_KEY.into(), owner.clone());
        metadata.insert(VALUE_KEY.into(), value.into());
        Record::new(metadata, None)
    }

    fn note(&self, pair: &KeyValue, ledger: &mut Ledger) {
        let key = str::from_utf8(&pair.key).ok();
        let key = key.and_then(|key| Key::parse(key.strip_prefix(&self.prefix)?));
        let Some(Key::Record(owner, service)) = key else {
            return;
        };
        let record: Option<fleet::Record> = serde_json::from_slice(&pair.value).ok();
        let record = record.filter(|record| record.flaw().is_none());
        let value = String::from_utf8_lossy(&pair.value);
        let reading = Reading {
            record: self.mirrored(&owner, &value, record.as_ref()),
            version: pair.mod_revision,
            irregular: record.is_none(),
        };
        let id = if owner == self.owner { OWN } else { FORMER };
        ledger.note(Location::Endpoint(service, Id::Other(id.into())), &reading);
    }
}
