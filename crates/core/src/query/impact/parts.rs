//! An impact in parts. Emptied Services are listed as they are found, and the others after them.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::Name;
use crate::query::answer::{Impact, ServiceImpact};
use crate::query::loss::Lost;
use crate::query::parts::{Effort, ITEM};
use crate::query::{Loss, UnknownLoss, View};

/// How far an impact has been worked out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImpactCursor {
    /// What the losses stood for at the start. Finding that can take a look at every pod.
    lost: Option<Lost>,
    /// The last Service that was examined.
    after: Option<Name>,
    has_examined_all: bool,
    checked: u32,
    /// Those that lose a backend and are not emptied, until they are listed.
    spared: VecDeque<Name>,
    unplaced: Vec<Name>,
}

impl ImpactCursor {
    /// The answer without its items, once no more of these follow.
    pub fn rest(&self, view: View<'_>, namespace: Option<&str>) -> Option<Impact> {
        (self.has_examined_all && self.spared.is_empty()).then(|| Impact {
            checked: self.checked,
            unplaced: self.unplaced.iter().map(Name::to_string).collect(),
            ..view.no_impact(namespace)
        })
    }

    /// The next items of [`View::impact`], which may be none.
    ///
    /// # Errors
    /// As that has.
    pub fn advance(
        &mut self,
        view: View<'_>,
        losses: &[Loss],
        namespace: Option<&str>,
        effort: &mut Effort,
    ) -> Result<Vec<ServiceImpact>, UnknownLoss> {
        let lost = match &self.lost {
            Some(lost) => lost,
            None => self.lost.insert(view.resolve_losses(losses, namespace)?),
        };
        let mut items = Vec::new();
        if !self.has_examined_all {
            let after = self.after.take();
            for (service, size) in view.sized_services(namespace, after.as_ref()) {
                self.checked = self.checked.saturating_add(1);
                let (item, is_unplaced) = view.impact_on(service, lost, losses.is_empty());
                match item {
                    Some(item) if item.emptied => {
                        effort.spend(ITEM);
                        items.push(item);
                    }
                    Some(_) => self.spared.push_back(service.name.clone()),
                    None => {}
                }
                if is_unplaced {
                    self.unplaced.push(service.name.clone());
                }
                effort.spend(2 + size / 4);
                if effort.is_spent() {
                    self.after = Some(service.name.clone());
                    return Ok(items);
                }
            }
            self.has_examined_all = true;
        }
        while let Some(name) = self.spared.pop_front() {
            let service = view.cluster.shown_service(&name);
            let item = service.and_then(|it| view.impact_on(it, lost, losses.is_empty()).0);
            effort.spend(ITEM + item.as_ref().map_or(0, |it| it.ready as usize / 4));
            items.extend(item);
            if effort.is_spent() {
                break;
            }
        }
        Ok(items)
    }
}
