//! A near miss is a slip that a person makes, and not any pod that differs in one label.

use headcount_api::answer::Code;
use serde_json::Value;

use crate::findings::check;
use crate::objects::{ready_pod, selecting};

/// What the Service `checkout` is told about a pod, beside other Services with these selectors.
fn near_miss(selector: &str, pod: &str, others: &[&str]) -> Option<String> {
    let mut objects: Vec<Value> = others
        .iter()
        .map(|selector| selecting("other", selector))
        .collect();
    objects.extend([selecting("checkout", selector), ready_pod("a", pod)]);
    let finding = check(&objects)
        .into_iter()
        .find(|finding| finding.service == "checkout")
        .unwrap();
    (finding.code == Code::SelectorNearMiss).then_some(finding.message)
}

#[test]
fn slips_are_near_misses() {
    for (selector, pod) in [
        ("app=checkout", "app=chekout"),
        ("app=checkout", "app=hceckout"),
        ("app=checkout", "app=checkouts"),
        ("app=checkout", "app=chackout"),
        ("app=checkout", "app=CheckOut"),
        ("app=web-ui", "app=web_ui"),
        ("app=web-ui", "app=webUI"),
        ("app=web", "app=wbe"),
        ("app=nginx", "app=nginx-app"),
        ("app=web", "App=web"),
        ("app=web", "ap=web"),
        ("name=web", "app=web"),
        ("app=web", "app.kubernetes.io/name=web"),
        (
            "app=web,release=a",
            "app.kubernetes.io/name=web,app.kubernetes.io/instance=a",
        ),
        ("app=web,tier=front", "app=front,tier=web"),
        ("app=web,version=v1", "app=web,version=v2"),
        ("app=web,color=blue", "app=web,color=green"),
        ("app=web,env=prod", "app=web,env=production"),
        ("app=web,tier=front", "app=web"),
    ] {
        assert!(
            near_miss(selector, pod, &[]).is_some(),
            "{selector} against {pod}"
        );
    }
}

#[test]
fn other_things_are_not() {
    for (selector, pod) in [
        ("app=checkout", "app=search"),
        ("app=web-1", "app=web-2"),
        ("app=web1", "app=web12"),
        ("app=web-a", "app=web-b"),
        ("app=shop-api", "app=shop-app"),
        ("app=cart", "app=card"),
        ("app=db", "app=lb"),
        ("app=web", "app=web-worker"),
        ("app=web", "team=web"),
        ("app=web", "app=proxy,name=web"),
        ("app=web,tier=front", "app=search,tier=front"),
        ("app=web,tier=front", "tier=front"),
        ("app=web,fleet=x", "name=search,fleet=x"),
        ("app=shop,component=api", "app=shop,component=worker"),
        ("app=db,shard=1", "app=db,shard=2"),
        ("app=guestbook,tier=backend", "app=guestbook,tier=frontend"),
        ("app=redis,role=master", "app=redis,role=replica"),
        ("app=redis,instance=cache", "app=redis,instance=queue"),
        (
            "app=web,version=v1,color=blue",
            "app=web,version=v2,color=green",
        ),
    ] {
        assert_eq!(
            near_miss(selector, pod, &[]),
            None,
            "{selector} against {pod}"
        );
    }
}

#[test]
fn pods_that_another_service_selects_are_its_own_unless_they_bear_this_ones_name() {
    assert_eq!(near_miss("app=orders", "app=order", &["app=order"]), None);
    assert_eq!(
        near_miss("app=web,track=canary", "app=web,track=stable", &["app=web"]),
        None
    );
    assert_eq!(
        near_miss(
            "app=checkout,role=primary",
            "app=checkout,role=replica",
            &["app=checkout,role=replica"]
        ),
        None
    );
    assert!(near_miss("app=chekout", "app=checkout", &["app=checkout"]).is_some());
    assert!(near_miss("app=checkout", "app=chekout,env=prod", &["env=prod"]).is_some());
}

#[test]
fn a_second_service_of_the_same_pods_has_near_misses_unless_its_name_shows_that_the_selector_is_meant()
 {
    for (name, selector, other, expected) in [
        (
            "checkout-public",
            "app=chekout",
            "checkout",
            Code::SelectorNearMiss,
        ),
        (
            "checkout-public",
            "app=checkout,version=v1",
            "checkout",
            Code::SelectorNearMiss,
        ),
        ("pay", "app=chekout", "pay-headless", Code::SelectorNearMiss),
        (
            "checkout-v1",
            "app=checkout,version=v1",
            "checkout",
            Code::NoMatchingPods,
        ),
    ] {
        let pod = ready_pod("a", "app=checkout,version=v2");
        let found = check(&[
            selecting(name, selector),
            selecting(other, "app=checkout"),
            pod,
        ]);
        assert_eq!(found[0].code, expected, "{name} with {selector}");
    }
}

#[test]
fn a_value_that_many_keys_have_is_matched_under_its_own_key_alone() {
    let mut objects =
        Vec::from_iter((0..40).map(|n| ready_pod(&format!("p{n}"), &format!("shard-{n}=true"))));
    objects.extend([
        ready_pod("a", "serving=True"),
        ready_pod("b", "servng=true"),
        selecting("web", "serving=true"),
    ]);
    assert_eq!(
        Vec::from_iter(check(&objects).into_iter().flat_map(|finding| finding.pods)),
        ["a"]
    );
}

#[test]
fn the_differing_label_is_given_for_a_page_to_highlight() {
    let labels = |selector, pod| {
        let finding = check(&[selecting("web", selector), ready_pod("a", pod)]).remove(0);
        [finding.wanted, finding.found]
            .map(|label| label.map_or_else(String::new, |label| label.to_string()))
    };
    assert_eq!(
        labels("name=web,tier=front", "app=web,tier=front"),
        ["name=web", "app=web"]
    );
    assert_eq!(labels("app=web,tier=front", "app=web"), ["tier=front", ""]);
}

#[test]
fn a_label_that_many_unlike_pods_share_points_at_none_of_them() {
    let mut objects =
        Vec::from_iter(["a", "b", "c", "d"].map(|id| ready_pod(id, &format!("fleet=x,id={id}"))));
    objects.push(selecting("web", "fleet=x,id=z"));
    assert_eq!(check(&objects)[0].code, Code::NoMatchingPods);
}
