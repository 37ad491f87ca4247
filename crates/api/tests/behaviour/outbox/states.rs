//! What a registry says beside its replies, or fails to say, and what is told of each Service's
//! entry.

use headcount_core::publish::{Found, Job, Outcome, Remarks};

use super::*;
use crate::objects::{endpoint, slice};

impl Site {
    fn job(&mut self, at: u64) -> Option<Job> {
        self.engine.handle_timeout(Time(at));
        self.engine.poll_jobs().pop().map(|(_, job)| job)
    }

    /// Serves the next job, with remarks.
    fn remark(&mut self, adjust: impl FnOnce(&mut Remarks)) {
        let now = self.engine.now();
        let job = self.job(now.0).unwrap();
        let mut remarks = Remarks::default();
        adjust(&mut remarks);
        self.engine.handle_remarks(now, 0, remarks);
        self.engine.handle_reply(now, 0, self.registry.serve(&job));
    }

    fn state(&mut self, service: &str) -> String {
        let entries = self.engine.view().registrations(&name(service));
        entries
            .iter()
            .map(|entry| format!("{}: {}", entry.state.name(), entry.message))
            .collect()
    }

    fn receipts(&mut self) -> Vec<(Option<u32>, bool)> {
        self.engine
            .poll_receipts()
            .iter()
            .map(|receipt| (receipt.count, receipt.removed))
            .collect()
    }
}

#[test]
fn a_job_that_is_never_answered_is_followed_by_a_reconcile_and_its_late_reply_is_ignored() {
    let mut site = Site::publishing(1);
    site.scale("web", 2);
    assert!(matches!(site.job(5_000), Some(Job::Write(_))));
    assert_eq!(
        (site.engine.poll_timeout(), site.job(124_999)),
        (Some(Time(125_000)), None)
    );
    assert_eq!(
        (site.job(125_000), site.job(125_250)),
        (None, Some(Job::Read))
    );
    site.engine
        .handle_reply(Time(125_251), 0, Reply::Outcomes(vec![Outcome::Written]));
    assert_eq!(
        site.engine.poll_timeout(),
        Some(Time(125_250 + 240_000)),
        "a slow registry gets more time"
    );
    site.engine
        .handle_reply(Time(125_252), 0, site.registry.serve(&Job::Read));
    assert_eq!(site.wait(0), "web=2");
}

#[test]
fn a_registry_that_has_lost_records_is_reconciled_at_once() {
    let mut site = Site::publishing(1);
    site.scale("api", 1);
    site.wait(0);
    site.registry.entries.clear();
    site.scale("web", 2);
    site.remark(|remarks| remarks.lost_records = true);
    assert_eq!(site.wait(0), "web=2 api=1");
}

#[test]
fn a_lingering_record_is_removed_again_and_holds_up_no_other_write() {
    let mut site = Site::publishing(1);
    site.receipts();
    site.delete("web");
    site.remark(|remarks| remarks.lingering = vec![name("web")]);
    assert_eq!(site.receipts(), []);
    site.registry.seed("web", 0);
    site.scale("api", 1);
    assert_eq!([site.wait(999), site.wait(1)], ["-web api=1", "-web"]);
    assert_eq!(site.receipts(), [(Some(1), false), (None, true)]);
}

#[test]
fn the_count_of_an_adopted_entry_is_held_for_one_window() {
    let mut site = Site::new();
    site.scale("web", 4);
    site.remark(|remarks| {
        remarks.adoptable = vec![Found {
            service: name("web"),
            count: Some(10),
            unconfirmed: false,
        }]
    });
    assert_eq!([site.wait(WINDOW - 1), site.wait(1)], ["web=10", "web=4"]);
}

#[test]
fn a_count_is_called_written_only_when_it_was() {
    let mut site = Site::new();
    site.registry.foreign.insert(name("taken"));
    site.scale("web", 1);
    site.scale("taken", 1);
    site.engine.handle_timeout(Time(0));
    assert_eq!(site.state("web"), "pending: it waits for its turn");
    site.wait(5_000);
    assert_eq!(
        [site.state("web"), site.state("taken")],
        ["written: ", "conflict: another owner has it"]
    );
    assert_eq!(site.receipts(), [(Some(1), false)]);

    site.is_down = true;
    site.scale("web", 2);
    site.wait(5_000);
    assert_eq!(
        (site.state("web").as_str(), site.receipts()),
        ("failing: no route", vec![])
    );
    site.is_down = false;
    site.wait(HOUR);
    assert_eq!(
        (site.state("web").as_str(), site.receipts()),
        ("written: ", vec![(Some(2), false)])
    );

    site.engine.set_standby(site.engine.now(), true);
    assert!(
        site.state("web")
            .starts_with("pending: this daemon is a standby")
    );
}

#[test]
fn a_dry_run_has_written_nothing() {
    let mut site = Site::with(|_, policy| policy.dry_run = true);
    site.scale("web", 1);
    site.wait(0);
    assert_eq!(
        (site.state("web").as_str(), site.receipts()),
        ("pending: a dry run writes nothing", vec![])
    );
}

#[test]
fn a_backend_is_registered_only_where_it_is_ready() {
    for (family, old) in [("IPv4", "10.0.0.0"), ("IPv6", "fd00::1")] {
        let leaving = with(
            endpoint(1),
            "conditions",
            json!({"ready": false, "serving": true, "terminating": true}),
        );
        let leaving = with(
            slice("old", "web", [with(leaving, "addresses", json!([old]))]),
            "addressType",
            json!(family),
        );
        for addresses in [Addresses::Pods, Addresses::Dns] {
            let mut site = Site::with(|_, policy| policy.addresses = addresses);
            site.apply(with(service("web"), "spec.ipFamilies", json!([family])));
            site.apply(slice("new", "web", [endpoint(1)]));
            site.apply(leaving.clone());
            site.wait(0);
            let entry = &site.registry.entries[&name("web")];
            let sockets = entry.endpoints.iter().map(|socket| socket.address);
            let mut given =
                Vec::from_iter(sockets.chain(entry.hosts.iter().map(|host| host.address)));
            given.dedup();
            assert_eq!(json!(given), json!(["10.0.0.1"]), "{family} {addresses:?}");
        }
    }
}
