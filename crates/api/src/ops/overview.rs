//! The overview, the Service map and a pod's reasons: answers whose size follows from the request,
//! however large the cluster is.

use headcount_core::answer::{self, Grouping};
use headcount_core::{Kind, Name, Only};
use serde::{Deserialize, Serialize};

use super::Viewed;
use crate::error::selector;
use crate::{Error, Op, Session};

pub(super) const USUAL_LIMIT: u32 = 100;

/// Ranks Services, broken ones first, each with its reason in a few words.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Overview {
    /// Parts of a name, a label selector, an IP address, `Node/NAME`, `Zone/NAME` or
    /// `KIND/NAMESPACE/NAME`. Failing that, `KIND/NAME` as kubectl writes it, a Service's host name
    /// or URL, or labels as in a manifest.
    pub search: Option<String>,
    /// Narrows the list, and not the tally, to one state.
    pub only: Option<Only>,
    /// How many Services to skip.
    pub offset: u32,
    /// The most Services to give. The default is 100.
    pub limit: Option<u32>,
    /// The most to give of the pods that the search finds. The default is 100.
    pub pod_limit: Option<u32>,
}

impl Op for Overview {
    type Answer = Viewed<answer::Overview>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let search = selector("label selector", self.search.as_deref())?;
        let caveats = session.view()?.caveats();
        let limit = self.limit.unwrap_or(USUAL_LIMIT);
        let pod_limit = self.pod_limit.unwrap_or(USUAL_LIMIT);
        Ok(Viewed {
            body: session
                .engine
                .overview(&search, self.only, self.offset, limit, pod_limit),
            caveats,
        })
    }
}

/// Gets one Service with its pods in groups, its findings and its recent counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ServiceMap {
    /// It may be left out if only one namespace has the name.
    pub namespace: Option<String>,
    /// The Service's name.
    pub name: String,
    /// The default is by workload.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub group_by: Grouping,
    /// The most members to give of each group. The default is 100.
    pub limit: Option<u32>,
}

impl Op for ServiceMap {
    type Answer = Viewed<answer::ServiceMap>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let (view, name) = session.find(Kind::Service, &self.namespace, &self.name)?;
        let map = view.service_map(&name, self.group_by, self.limit.unwrap_or(USUAL_LIMIT));
        Ok(Viewed::new(view, map.expect("it was just found")))
    }
}

/// Gets what [`Pod`](super::Pod) does, with the findings that say why Services do not count it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct WhyPod {
    /// It may be left out if only one namespace has the name.
    pub namespace: Option<String>,
    /// The pod's name.
    pub name: String,
}

impl Op for WhyPod {
    type Answer = Viewed<answer::PodDetail>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let WhyPod { namespace, name } = self;
        let mut answer = session.call(super::Pod { namespace, name })?;
        let name = Name::new(answer.pod.namespace.clone(), answer.pod.name.clone());
        answer.body = session.view()?.why_pod(&name).expect("it was just found");
        Ok(answer)
    }
}
