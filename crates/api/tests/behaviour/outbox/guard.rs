//! The guard against mass deletion.

use super::*;

#[test]
fn the_guard_needs_more_than_half_and_more_than_ten() {
    for (strays, live, allowed, left) in [
        (11, 10, false, 11),
        (11, 11, false, 0),
        (10, 0, false, 0),
        (30, 0, true, 0),
    ] {
        let mut site = Site::with(|_, policy| policy.allow_mass_delete = allowed);
        site.seed_strays(strays);
        for name in (0..live).map(|number| format!("live{number}")) {
            site.registry.seed(&name, 1);
            site.scale(&name, 1);
        }
        site.wait(0);
        assert_eq!(
            site.registry.entries.len(),
            live + left,
            "{strays} of {live}"
        );
        assert_eq!(site.warnings("--allow-mass-delete"), usize::from(left > 0));
    }
}

#[test]
fn what_the_guard_spared_outlasts_later_reconciles_outages_and_failovers() {
    let mut site = Site::new();
    site.seed_strays(12);
    for number in 0..30 {
        site.scale(&format!("wrong{number}"), 1);
    }
    for is_down in [false, true, false] {
        site.is_down = is_down;
        site.wait(10 * WINDOW);
    }
    site.fail_over();
    site.wait(10 * WINDOW);
    assert_eq!(
        (
            site.registry.entries.len(),
            site.engine.status().registries[0].spared
        ),
        (42, 12)
    );

    site.scale("stray3", 2);
    assert_eq!(site.wait(0), "stray3=2");
    site.delete("stray3");
    assert_eq!(site.wait(0), "-stray3");
}

#[test]
fn a_second_start_on_the_wrong_cluster_deletes_nothing_either() {
    let restart = |registry, allowed| {
        let mut site = Site {
            registry,
            ..Site::with(|_, policy| policy.allow_mass_delete = allowed)
        };
        for number in 0..30 {
            site.scale(&format!("wrong{number}"), 1);
        }
        site
    };
    let mut first = restart(Registry::default(), false);
    first.seed_strays(12);
    first.wait(WINDOW);
    let mut second = restart(first.registry, false);
    assert_eq!(
        (second.wait(HOUR), second.warnings("--allow-mass-delete")),
        (String::new(), 1)
    );
    let mut allowed = restart(second.registry, true);
    allowed.wait(0);
    assert_eq!(allowed.registry.entries.len(), 30);
    assert!(
        allowed
            .registry
            .entries
            .values()
            .all(|entry| entry.metadata.is_empty())
    );
}

fn scope(namespace: &str) -> Scope {
    Scope {
        kind: Kind::Service,
        namespace: Some(namespace.into()),
    }
}

impl Site {
    /// Has published so many Services in each of these namespaces.
    fn holding(namespaces: &[&str], each: u32) -> Self {
        let mut site = Site::with(|config, _| {
            config.namespaces = namespaces.iter().map(|&name| name.into()).collect()
        });
        for namespace in namespaces.iter() {
            site.relist(namespace, "s", each);
        }
        site.wait(5_000);
        site
    }

    /// Takes a list of one namespace that holds `PREFIX0` and so on.
    fn relist(&mut self, namespace: &str, prefix: &str, count: u32) {
        let now = self.engine.now();
        self.engine
            .handle_sync(now, &scope(namespace), SyncEvent::ListStarted);
        for number in 0..count {
            self.apply(service(&format!("{namespace}/{prefix}{number}")));
        }
        self.engine
            .handle_sync(now, &scope(namespace), SyncEvent::ListCompleted);
        self.engine
            .handle_sync(now, &scope(namespace), SyncEvent::Live);
    }

    fn lose(&mut self, namespaces: &[&str]) {
        for namespace in namespaces {
            self.engine
                .handle_sync(self.engine.now(), &scope(namespace), SyncEvent::Lost);
        }
    }
}

#[test]
fn a_later_list_is_guarded_as_the_first_is() {
    for (before, after, left) in [(200, 1, 200), (21, 10, 21), (22, 11, 11), (10, 0, 0)] {
        let mut site = Site::holding(&["shop"], before);
        site.relist("shop", "s", after);
        site.wait(0);
        assert_eq!(site.registry.entries.len(), left, "{after} of {before}");
        site.wait(HOUR);
        assert_eq!(
            site.warnings("--allow-mass-delete"),
            usize::from(left > after as usize)
        );
    }
}

#[test]
fn a_list_in_which_the_services_no_longer_match_is_guarded_too() {
    let mut site = Site::holding(&["shop"], 12);
    site.sync(Kind::Service, &[SyncEvent::ListStarted]);
    for number in 0..12 {
        site.apply(with(
            service(&format!("s{number}")),
            "metadata.annotations",
            json!({"headcount.dev/publish": "false"}),
        ));
    }
    site.sync(Kind::Service, &[SyncEvent::ListCompleted, SyncEvent::Live]);
    assert_eq!(site.wait(HOUR), "");
    let state = site.engine.view().service(&name("s0")).unwrap().registries[0].state;
    assert_eq!(state.name(), "spared");
}

#[test]
fn the_other_clusters_services_are_marked_and_leave_when_ours_is_back() {
    let mut site = Site::holding(&["shop"], 12);
    site.relist("shop", "theirs", 5);
    site.wait(0);
    assert_eq!(
        site.registry
            .entries
            .values()
            .filter(|entry| !entry.metadata.is_empty())
            .count(),
        5
    );
    site.relist("shop", "s", 12);
    assert_eq!(site.wait(0), "-theirs0 -theirs1 -theirs2 -theirs3 -theirs4");
}

#[test]
fn small_namespaces_that_are_listed_one_after_the_other_are_weighed_together() {
    let all = ["a", "b", "c", "d"];
    for (others_keep, left) in [(0, 16), (4, 12)] {
        let mut site = Site::holding(&all, 4);
        site.lose(&all);
        site.relist("a", "s", 0);
        assert_eq!(site.wait(HOUR), "");
        for namespace in &all[1..] {
            site.relist(namespace, "s", others_keep);
            site.wait(1);
        }
        assert_eq!(site.registry.entries.len(), left);
    }
}

#[test]
fn a_forbidden_namespace_keeps_its_entries_and_delays_no_deletion_elsewhere() {
    let mut site = Site::holding(&["a", "b"], 20);
    site.lose(&["a", "b"]);
    site.relist("a", "s", 19);
    site.wait(0);
    site.engine.handle_forbidden(site.engine.now(), &scope("b"));
    assert_eq!(site.wait(0), "-s19");
    site.fail_over();
    site.scale("a/new", 2);
    assert_eq!(site.wait(HOUR), "new=2");
}

#[test]
fn a_standby_that_takes_over_guards_what_a_list_removed_and_not_what_a_watch_did() {
    for (is_watched, left) in [(false, 12), (true, 0)] {
        let mut site = Site::holding(&["shop"], 12);
        site.engine.set_standby(site.engine.now(), true);
        if is_watched {
            for number in 0..12 {
                site.delete(&format!("s{number}"));
            }
        }
        site.wait(1);
        site.relist("shop", "s", 0);
        site.wait(WINDOW);
        site.engine.set_standby(site.engine.now(), false);
        site.wait(HOUR);
        assert_eq!(site.registry.entries.len(), left);
    }
}
