//! Each fault that could wipe or freeze a registry, under a leader and a standby.

use headcount_tests::ordeal::{self, Ordeal};

#[test]
fn a_rebuilt_cluster_at_the_same_address_wipes_no_registry() {
    ordeal::swap_the_cluster(&mut Ordeal::start());
}

#[test]
fn a_restored_cluster_is_listed_again() {
    ordeal::restore_the_cluster(&mut Ordeal::start());
}

#[test]
fn a_watch_that_falls_behind_is_stale_and_catches_up_by_a_list() {
    ordeal::throttle_the_link(&mut Ordeal::start());
}

#[test]
fn registries_that_come_back_empty_are_filled_at_the_next_write() {
    ordeal::empty_the_registries(&mut Ordeal::start());
}

#[test]
fn a_forbidden_namespace_keeps_its_entries_and_stops_no_other() {
    ordeal::forbid_a_namespace(&mut Ordeal::start());
}

#[test]
fn the_lease_goes_to_a_replica_that_can_write_and_stays_if_none_can() {
    ordeal::cut_the_leader_off(&mut Ordeal::start());
}

#[test]
fn a_stalled_log_stops_nothing() {
    ordeal::stall_the_log(&mut Ordeal::start());
}
