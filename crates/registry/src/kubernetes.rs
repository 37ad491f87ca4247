//! A BackendCount beside each Service. Once it is created or taken over, only its status is
//! written.
//!
//! kube's client sends the requests. They are built here, not by its `Api`, so that one function
//! limits the rate of each, bounds its time and classifies its faults.

mod resource;

use std::collections::BTreeMap;

use async_trait::async_trait;
use futures_util::future::join_all;
use headcount_core::publish::{Entry, UNCONFIRMED_KEY};
use headcount_core::{Name, Str};
use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use self::resource::{BackendCount, List, Status};
use crate::error::root_cause;
use crate::limits::{check_labels, is_label};
use crate::mirror::{
    Action, Fault, Ledger, Location, Metadata, OWNER_KEY, PlanStep, Reading, Record, Scope, Store,
    Version, Wanted,
};
use crate::rate_limit::{REQUEST_TIMEOUT, RateLimiter};
use crate::{Error, Options};

const GROUP: &str = "/apis/headcount.dev/v1alpha1";
/// The key under which a record holds the UID of its Service.
const UID_KEY: &str = "ownerReference.uid";
const DEFAULT_RATE: f64 = 50.0;
const CONCURRENCY: usize = 16;

pub(crate) struct Kubernetes {
    client: kube::Client,
    owner: Str,
    count_key: Str,
    known: BTreeMap<Name, Known>,
    limiter: RateLimiter,
}

/// What a later write needs to know about an object.
struct Known {
    resource_version: Str,
    service_uid: Str,
    status: Status,
}

impl From<BackendCount> for Known {
    fn from(object: BackendCount) -> Self {
        Known {
            service_uid: object.service_uid(),
            resource_version: object.metadata.resource_version,
            status: object.status,
        }
    }
}

impl Kubernetes {
    pub fn new(options: &Options) -> Result<Self, Error> {
        if let Some(namespace) = options
            .namespaces
            .iter()
            .find(|namespace| !is_label(namespace))
        {
            return Err(Error::usage(format!(
                "{namespace:?} cannot be the name of a namespace; check -n"
            )));
        }
        let no_cluster =
            || Error::usage("the registry `kubernetes` needs a cluster; give a kubeconfig");
        Ok(Kubernetes {
            client: options.kube.clone().ok_or_else(no_cluster)?,
            owner: options.owner.as_str().into(),
            count_key: options.count_key.as_str().into(),
            known: BTreeMap::new(),
            limiter: RateLimiter::new(options, DEFAULT_RATE),
        })
    }

    fn record(&self, owner: &Str, uid: &Str, count: Option<u32>, unconfirmed: bool) -> Record {
        let mut metadata = Metadata::from([
            (OWNER_KEY.into(), owner.clone()),
            (UID_KEY.into(), uid.clone()),
        ]);
        if let Some(count) = count {
            metadata.insert(self.count_key.clone(), count.to_string().into());
        }
        if unconfirmed {
            metadata.insert(UNCONFIRMED_KEY.into(), "true".into());
        }
        Record::new(metadata, None)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<T, Fault> {
        let content = if method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let request = http::Request::builder()
            .method(&method)
            .uri(path)
            .header("content-type", content);
        let request = request.body(body.map(|body| body.to_string().into()).unwrap_or_default());
        let request = request
            .map_err(|error| Fault::Rejected(format!("{path} is not a valid path: {error}")))?;
        self.limiter.acquire().await;
        let cause = match tokio::time::timeout(REQUEST_TIMEOUT, self.client.request(request)).await
        {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(kube::Error::Api(status))) => {
                return Err(classify(&method, status.code, &status.message));
            }
            Ok(Err(error)) => root_cause(&error),
            Err(_) => format!("no answer in {} s", REQUEST_TIMEOUT.as_secs()),
        };
        Err(Error::server(format!(
            "cannot reach the API server: {cause}; check the network and the kubeconfig"
        ))
        .into())
    }

    /// Creates or patches an object, and returns what it has become.
    async fn write(&self, method: Method, path: &str, body: Value) -> Result<Known, Fault> {
        let object: BackendCount = self.call(method, path, Some(body)).await?;
        Ok(object.into())
    }

    /// The object, if it is as it was seen. A list needs no right that a reconcile does not.
    async fn verify(&self, service: &Name) -> Result<Known, Fault> {
        let mut list: List = self
            .call(Method::GET, &format!("{}limit=1", list_of(service)), None)
            .await?;
        let found = Known::from(list.items.pop().ok_or(Fault::Stale)?);
        let is_same = self
            .known
            .get(service)
            .is_some_and(|known| known.resource_version == found.resource_version);
        if is_same {
            Ok(found)
        } else {
            Err(Fault::Stale)
        }
    }

    /// Returns what the object has become.
    async fn carry_out(&self, service: &Name, step: &PlanStep) -> Result<Option<Known>, Fault> {
        if matches!(step.action, Action::Verify) {
            return self.verify(service).await.map(Some);
        }
        let record = step.record();
        let collection = collection(&service.namespace);
        let path = format!("{collection}/{}", service.name);
        let mut known = if step.seen.is_some() {
            Some(self.known.get(service).ok_or(Fault::Stale)?)
        } else {
            None
        };
        let uid = record.and_then(|record| record.get(UID_KEY));
        let adopted;
        if let Some(old) = known
            && let Some(uid) = uid
            && step.seen.is_some_and(|seen| seen.is_adoptable())
        {
            let mut patch = BackendCount::manifest(service, uid, &self.owner);
            patch["metadata"]["resourceVersion"] = old.resource_version.as_str().into();
            adopted = self.write(Method::PATCH, &path, patch).await?;
            known = Some(&adopted);
        }
        // One that belongs to an earlier Service of this name is about to be collected, so it is
        // replaced. A deletion has no UID, so it takes this branch too.
        if let Some(old) = known
            && uid != Some(&old.service_uid)
        {
            let unchanged = json!({"preconditions": {"resourceVersion": old.resource_version}});
            self.call::<IgnoredAny>(Method::DELETE, &path, Some(unchanged))
                .await?;
            known = None;
        }
        let Some(record) = record else {
            return Ok(None);
        };
        let Some(uid) = uid else {
            return Ok(None);
        };
        let created;
        let known = match known {
            Some(known) => known,
            None => {
                let manifest = BackendCount::manifest(service, uid, &self.owner);
                created = self.write(Method::POST, &collection, manifest).await?;
                &created
            }
        };
        let count = record.count(&self.count_key);
        let mut status = known
            .status
            .next(count, &format!("{:.0}", Timestamp::now()));
        if record.get(UNCONFIRMED_KEY).is_some() {
            status.unconfirmed = Some(true);
        }
        // The version makes the patch conditional: the server answers 409 if the object has
        // changed.
        let patch =
            json!({"metadata": {"resourceVersion": known.resource_version}, "status": status});
        let patched = self
            .write(Method::PATCH, &format!("{path}/status"), patch)
            .await?;
        Ok(Some(patched))
    }
}

fn collection(namespace: &str) -> String {
    format!("{GROUP}/namespaces/{namespace}/backendcounts")
}

/// The start of the URL that lists one object.
fn list_of(service: &Name) -> String {
    format!(
        "{}?fieldSelector=metadata.name%3D{}&",
        collection(&service.namespace),
        service.name
    )
}

fn classify(method: &Method, code: u16, message: &str) -> Fault {
    let says = |next| format!("the API server answered: {}; {next}", message.trim());
    let rights = "grant list, create and delete on backendcounts.headcount.dev, and patch on backendcounts/status; \
        --adopt-from also needs patch on backendcounts";
    let rejected = |next| Fault::Rejected(says(next));
    match (code, method.as_str()) {
        (404, "GET") => Fault::Failed(Error::server(
            "the cluster has no BackendCount resource; install the Helm chart, or apply its \
             crds/backendcounts.yaml",
        )),
        (404, "POST") => rejected("check that the namespace and the BackendCount resource exist"),
        (404 | 409, _) => Fault::Stale,
        // Rights, quotas and admission rules can differ by namespace, so the other Services go on.
        (403, _) if !message.contains("cannot ") => rejected("check the namespace and its quotas"),
        (403, _) => rejected(rights),
        (400 | 422, _) => rejected("check that the BackendCount definition is this version's"),
        (500, _) if message.contains("webhook") => rejected("check that admission webhook"),
        (401, _) => Error::server(says("renew the credentials")).into(),
        _ => Error::server(says("try again later")).into(),
    }
}

#[async_trait]
impl Store for Kubernetes {
    const COLLECTS_GARBAGE: bool = true;

    fn shape(&mut self, service: &Name, entry: &Entry, _: Wanted) -> Result<Wanted, String> {
        check_labels("Kubernetes", service)?;
        // A Service from a manifest has no UID, and is no reason to replace the object.
        let uid = match self.known.get(service) {
            Some(known) if entry.uid.is_empty() => &known.service_uid,
            _ => &entry.uid,
        };
        let record = self.record(
            &self.owner,
            uid,
            entry.count,
            entry.metadata.contains_key(UNCONFIRMED_KEY),
        );
        Ok(Wanted {
            namespace: None,
            service: Some(record),
            endpoints: Vec::new(),
        })
    }

    fn path(&self, location: &Location) -> String {
        format!(
            "backendcounts/{}",
            location.service().map(Name::to_string).unwrap_or_default()
        )
    }

    fn fits(&self, batch: &[PlanStep], _: &PlanStep) -> bool {
        batch.len() < CONCURRENCY
    }

    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        let lists = match scope {
            Scope::Namespaces([]) => vec![format!("{GROUP}/backendcounts?")],
            Scope::Namespaces(names) => names
                .iter()
                .map(|name| format!("{}?", collection(name)))
                .collect(),
            Scope::Service(service) => vec![list_of(service)],
        };
        let mut known = BTreeMap::new();
        for list in lists {
            let mut token = String::new();
            loop {
                let path = format!(
                    "{list}limit=500&continue={}",
                    byte_serialize(token.as_bytes()).collect::<String>()
                );
                let page: List = self
                    .call(Method::GET, &path, None)
                    .await
                    .map_err(Fault::into_error)?;
                for object in page.items {
                    let service = Name::new(
                        object.metadata.namespace.clone(),
                        object.metadata.name.clone(),
                    );
                    let count = object.status.published;
                    let unconfirmed = object.status.unconfirmed == Some(true);
                    let record = self.record(
                        &object.spec.owner,
                        &object.service_uid(),
                        count,
                        unconfirmed,
                    );
                    let reading = Reading {
                        record,
                        version: 0,
                        irregular: !object.status.is_consistent(),
                    };
                    let is_foreign = ledger.note(Location::Service(service.clone()), &reading);
                    if !is_foreign {
                        known.insert(service, object.into());
                    }
                }
                token = page.metadata.r#continue;
                if token.is_empty() {
                    break;
                }
            }
        }
        match scope {
            Scope::Namespaces(_) => self.known = known,
            Scope::Service(_) => self.known.extend(known),
        }
        Ok(())
    }

    async fn apply(&mut self, steps: &[PlanStep]) -> Vec<Result<Version, Fault>> {
        let services: Vec<_> = steps
            .iter()
            .map(|step| step.location.service().cloned().unwrap_or_default())
            .collect();
        let each = services
            .iter()
            .zip(steps)
            .map(|(name, step)| self.carry_out(name, step));
        let results = join_all(each).await;
        let mut versions = Vec::new();
        for (service, result) in services.into_iter().zip(results) {
            match result {
                Ok(Some(known)) => {
                    self.known.insert(service, known);
                }
                Ok(None) => {
                    self.known.remove(&service);
                }
                Err(fault) => {
                    versions.push(Err(fault));
                    continue;
                }
            }
            // A resource version is opaque text, so `known` keeps it in place of the ledger.
            versions.push(Ok(0));
        }
        versions
    }
}
