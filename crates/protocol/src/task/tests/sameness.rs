//! A master that stores what it takes in its own form.

use super::*;

fn paths(texts: &[&str]) -> Vec<Pointer> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

fn comparing(compare: Compare, members: Value) -> Party {
    Party::new(Policy { compare, ..policy() }).holding(4, task(members))
}

fn with_keyed_lines(lines: Value) -> Party {
    let keyed = paths(&["/lines"]).into_iter().zip(paths(&["/id"])).collect();
    comparing(Compare { keyed, ..Compare::default() }, json!({"lines": lines}))
}

fn advancing() -> Party {
    let advances = [("PLANNED".to_owned(), vec!["SCHEDULED".to_owned()])].into();
    comparing(Compare { advances, ..Compare::default() }, json!({}))
}

fn changed(us: &Party) -> Value {
    us.peer_changes().iter().map(|change| json!(change.changed)).collect()
}

#[test]
fn two_dates_that_the_master_stores_in_utc_are_both_confirmed_with_adjustments() {
    let mut us = follower();
    let writes = ["04", "05"].map(|day| us.write(json!({"planned": format!("2026-03-{day}T09:00:00+01:00")})));
    us.deliver_as(task(json!({"planned": "2026-03-04T08:00:00Z"})));
    let second = us.deliver_as(task(json!({"planned": "2026-03-05T08:00:00Z"})));
    assert_eq!(second["planned"], "2026-03-05T09:00:00+01:00");
    assert_eq!(us.adjustments(&writes[0]), json!([["/planned", "2026-03-04T09:00:00+01:00", "2026-03-04T08:00:00Z"]]));
    assert_eq!(writes.map(|write| us.ending(&write)), ["confirmed"; 2]);
    assert_eq!((&us.view()["planned"], changed(&us)), (&json!("2026-03-05T08:00:00Z"), json!([])));
}

#[test]
fn the_same_clock_time_in_another_zone_overrules() {
    let mut us = follower();
    let write = us.write(json!({"planned": "2026-03-04T09:00:00+01:00"}));
    us.deliver_as(task(json!({"planned": "2026-03-04T09:00:00Z"})));
    assert_eq!(
        (us.ending(&write), us.outcome(&write).reason.unwrap().as_str()),
        ("overruled", "the master's version won")
    );
}

#[test]
fn nulls_may_come_and_go() {
    let mut us = Party::new(policy()).holding(4, json!({"crew": "A", "site": {"x": 1}, "gate": null}));
    let write = us.put(json!({"date": null, "gate": {"code": 1}}), false, None).unwrap();
    us.deliver_as(json!({"crew": null, "site": {"x": null}, "gate": {"code": 1, "key": null}, "new": null}));
    assert_eq!((us.ending(&write), changed(&us)), ("confirmed", json!([])));
}

#[test]
fn a_null_that_the_master_fills_with_an_object_does_not_clash_with_a_field_in_it() {
    let mut us = Party::new(policy()).holding(4, json!({"site": null}));
    us.put(json!({}), false, None).unwrap();
    let write = us.write(json!({"site": {"x": 1}}));
    us.receive(5, json!({"site": {"y": null}, "note": "theirs"}));
    assert_eq!((us.ending(&write), &us.deliver().1["site"]["x"]), ("pending", &json!(1)));
}

#[test]
fn a_write_that_only_changes_a_spelling_is_still_sent() {
    let mut us = follower().holding(5, task(json!({"note": "Ring"})));
    let write = us.write(json!({"note": "Ring "}));
    us.receive(6, task(json!({"note": "Ring", "crew": "theirs"})));
    assert_eq!(us.ending(&write), "pending");
    assert_eq!(us.deliver_as(task(json!({"note": "Ring", "crew": "theirs"})))["note"], "Ring ");
    assert_eq!(us.adjustments(&write), json!([["/note", "Ring ", "Ring"]]));
}

#[test]
fn a_master_that_respells_a_value_does_not_overrule_our_change_to_it() {
    let mut us = follower().holding(5, task(json!({"note": "Ring "})));
    let write = us.write(json!({"note": "Knock"}));
    us.receive(6, task(json!({"note": "Ring"})));
    assert_eq!((us.deliver().1["note"].as_str(), us.ending(&write)), (Some("Knock"), "confirmed"));
}

#[test]
fn a_new_task_that_the_master_moves_on_and_assigns_is_confirmed() {
    for number in [1, 2] {
        let mut us = Party::new(policy());
        let write = us.write(task(json!({"assignee": null})));
        us.offer();
        let next = us.write(json!({"crew": "A"}));
        us.sync(1);
        us.fetch(version(number, task(json!({"status": "CONFIRMED", "assignee": "Kim", "sla": 3}))));
        assert_eq!((us.ending(&write), us.attention()), ("confirmed", vec![]));
        assert_eq!(us.adjustments(&write), json!([["/status", "NEW", "CONFIRMED"], ["/assignee", null, "Kim"]]));
        assert_eq!((us.ending(&next), changed(&us)), ("pending", json!([["/status", "/assignee", "/sla"]])));
    }
}

#[test]
fn a_waiting_status_replaces_the_master_s_own_step_only_if_the_link_lists_that_step() {
    for (advanced, ending) in [("SCHEDULED", "pending"), ("ON_HOLD", "overruled")] {
        let mut us = Party::new(advancing().policy);
        let writes = [us.write(task(json!({"status": "PLANNED"}))), us.write(json!({"status": "STARTED"}))];
        us.deliver_as(task(json!({"status": advanced})));
        assert_eq!(writes.map(|write| us.ending(&write)), ["confirmed", ending]);
    }
}

#[test]
fn a_task_that_the_master_had_before_our_creation_keeps_its_own_status_and_overrules() {
    for (crossed, crew) in [(true, "none"), (false, "theirs")] {
        let mut us = Party::new(policy());
        let write = us.write(task(json!({"assignee": null})));
        us.indicate();
        if crossed {
            us.hear(1);
        }
        us.serve();
        us.sync(1);
        us.fetch(version(1, task(json!({"status": "STARTED", "crew": crew}))));
        assert_eq!(us.differences(&write)[0], json!(["/status", "NEW", "STARTED"]));
    }
}

#[test]
fn a_status_holds_if_the_master_has_advanced_it_as_the_link_says() {
    for (theirs, ending) in [("SCHEDULED", "confirmed"), ("planned", "confirmed"), ("ON_HOLD", "overruled")] {
        let mut us = advancing();
        let write = us.write(json!({"status": "PLANNED"}));
        us.offer();
        us.receive(6, task(json!({"status": theirs})));
        assert_eq!(us.ending(&write), ending);
    }
}

#[test]
fn a_status_that_the_master_never_fetched_has_not_advanced() {
    let mut us = advancing();
    let write = us.write(json!({"status": "PLANNED", "crew": "PLANNED"}));
    us.receive(5, task(json!({"status": "SCHEDULED"})));
    assert_eq!(us.differences(&write)[0], json!(["/status", "PLANNED", "SCHEDULED"]));
}

#[test]
fn a_status_that_advances_to_the_one_before_holds_only_once_it_is_accepted() {
    let mut us = advancing().holding(5, task(json!({"status": "SCHEDULED"})));
    let write = us.write(json!({"status": "PLANNED"}));
    us.offer();
    us.receive(6, task(json!({"status": "SCHEDULED", "note": "theirs"})));
    assert_eq!(us.ending(&write), "pending");
    us.deliver_as(task(json!({"status": "SCHEDULED", "note": "theirs"})));
    assert_eq!(us.adjustments(&write), json!([["/status", "PLANNED", "SCHEDULED"]]));
}

#[test]
fn sorted_arrays_and_added_prices_are_adjustments_given_compare() {
    let compare =
        Compare { master_owned: paths(&["/lines/*/price"]), unordered: paths(&["/tags"]), ..Compare::default() };
    let (ours, theirs) =
        (json!({"tags": [2, 1], "lines": [{"n": 1}]}), json!({"tags": [1, 2], "lines": [{"n": 1, "price": 5}]}));
    let mut us = comparing(compare, json!({}));
    let write = us.write(ours.clone());
    us.deliver_as(task(theirs.clone()));
    assert_eq!(us.adjustments(&write), json!([["/tags", [2, 1], [1, 2]], ["/lines/0/price", null, 5]]));
    assert_eq!((us.ending(&write), changed(&us)), ("confirmed", json!([["/lines"]])));

    let mut us = follower();
    let write = us.write(ours);
    us.deliver_as(task(theirs));
    assert_eq!(us.ending(&write), "overruled");
}

#[test]
fn each_write_to_a_value_that_the_master_owns_is_sent_unless_the_master_changes_it_first() {
    let mut us = comparing(Compare { master_owned: paths(&["/crew"]), ..Compare::default() }, json!({}));
    let write = us.write(json!({"crew": "a"}));
    us.receive(5, task(json!({"note": "theirs"})));
    assert_eq!(us.ending(&write), "pending");
    let mut us = comparing(us.policy.compare, json!({}));
    let writes = ["a", "b"].map(|crew| us.write(json!({"crew": crew})));
    us.deliver_as(task(json!({"crew": "A"})));
    assert_eq!(us.serve().unwrap().1["crew"], "b");
    us.receive(7, task(json!({"crew": "theirs"})));
    assert_eq!(
        writes.map(|write| us.adjustments(&write)),
        [json!([["/crew", "a", "A"]]), json!([["/crew", "b", "theirs"]])]
    );
    assert_eq!((us.attention(), us.view()["crew"].as_str()), (vec![], Some("theirs")));
}

#[test]
fn an_array_that_is_offered_again_carries_the_master_s_new_prices() {
    let order = |lines| json!({"order": [{"lines": lines}]});
    let compare = Compare { master_owned: paths(&["/order/*/lines/*/price"]), ..Compare::default() };
    let mut us = comparing(compare, order(json!([{"n": 1, "price": 5}, {"n": 1, "price": 7}])));
    us.write(order(json!([{"n": 2, "price": 5}, {"n": 1, "price": 9}, {"n": 3}])));
    us.receive(5, task(order(json!([{"n": 1, "price": 6}, {"n": 1, "price": 8}]))));
    assert_eq!(us.deliver().1, task(order(json!([{"n": 2, "price": 6}, {"n": 1, "price": 9}, {"n": 3}]))));
}

#[test]
fn fetch_only_values_are_taken_out_wherever_they_stand() {
    let compare = Compare { fetch_only: paths(&["/sla", "/lines/*/stock", "/site/x"]), ..Compare::default() };
    let document = Document::new(json!({"sla": 1, "lines": [{"stock": 1, "n": 2}], "site": [{"x": 1}]})).unwrap();
    assert_eq!(
        *Policy { compare, ..policy() }.as_sent(document).value(),
        json!({"lines": [{"n": 2}], "site": [{"x": 1}]})
    );
}

#[test]
fn both_sides_can_add_change_and_remove_elements_of_a_keyed_array() {
    let mut us = with_keyed_lines(json!([{"id": 1, "n": 1}, {"id": 2, "n": 1}, {"id": 3}, {"id": 4}]));
    let write = us.write(json!({"lines": [{"id": 1, "n": 2}, {"id": 2, "n": 1}, {"id": 4}, {"id": "5", "n": 1}]}));
    us.receive(5, task(json!({"lines": [{"id": 6}, {"id": 3}, {"id": 2, "n": 7}, {"id": 1, "n": 1, "by": "x"}]})));
    let merged = json!([{"id": 6}, {"id": 2, "n": 7}, {"id": 1, "n": 2, "by": "x"}, {"id": "5", "n": 1}]);
    assert_eq!((&us.deliver().1["lines"], us.ending(&write)), (&merged, "confirmed"));
    assert_eq!(changed(&us), json!([["/lines"]]));
}

#[test]
fn a_clash_in_a_keyed_array_is_named_by_the_master_s_index() {
    let mut us = with_keyed_lines(json!([{"id": 1, "n": 1}, {"id": 2, "n": 1}]));
    let write = us.write(json!({"lines": [{"id": 1, "n": 2}, {"id": 2, "n": 1, "by": "us"}]}));
    us.receive(5, task(json!({"lines": [{"id": 0}, {"id": 1, "n": 3}]})));
    assert_eq!(us.differences(&write), json!([["/lines/1/n", 2, 3], ["/lines/-/by", "us", null]]));
}

#[test]
fn a_keyed_array_is_one_value_if_its_keys_are_missing_or_shared_or_only_its_order_changes() {
    for lines in [json!([{"id": 1}, {"n": 1}]), json!([{"id": 1}, {"id": 1}]), json!([{"id": 2}, {"id": 1}])] {
        let mut us = with_keyed_lines(json!([{"id": 1}, {"id": 2}]));
        let write = us.write(json!({"lines": lines}));
        us.receive(5, task(json!({"lines": [{"id": 1}]})));
        assert_eq!(us.differences(&write), json!([["/lines", lines, [{"id": 1}]]]));
    }
}

#[test]
fn a_pending_change_to_an_element_outlives_the_keyed_setting() {
    let mut us = with_keyed_lines(Value::Null);
    let write = us.write(json!({"lines": [{"id": 1, "n": 2}]}));
    us.policy = policy();
    us.receive(5, task(json!({"lines": [{"id": 2}]})));
    assert_eq!((&us.deliver().1["lines"], us.ending(&write)), (&json!([{"id": 2}, {"id": 1, "n": 2}]), "confirmed"));
}

#[test]
fn from_the_second_loss_at_one_path_the_remedy_names_a_setting() {
    let mut us = follower();
    let mut remedy_after = |members: Value, stored: Value| {
        us.write(members);
        us.deliver_as(task(stored));
        us.task.attention()[0].remedy.clone()
    };
    assert!(!remedy_after(json!({"crew": "a"}), json!({"crew": "A"})).contains("compare:"));
    assert!(!remedy_after(json!({"tags": [2, 1]}), json!({"tags": [1, 2]})).contains("compare:"));
    assert!(remedy_after(json!({"tags": [4, 3]}), json!({"tags": [3, 4]})).ends_with(r#"unordered = ["/tags"]"#));
}

#[test]
fn a_value_that_a_later_write_of_the_same_offer_replaced_is_no_adjustment() {
    let mut us = Party::new(policy());
    let writes =
        [us.write(task(json!({"note": null}))), us.write(json!({"crew": "A"})), us.write(json!({"crew": "B"}))];
    us.indicate();
    us.receive(1, task(json!({"crew": "B", "note": null})));
    assert_eq!(
        writes.map(|write| (us.ending(&write), us.adjustments(&write))),
        [(); 3].map(|()| ("confirmed", json!([])))
    );
}

#[test]
fn an_empty_object_that_the_master_fills_is_its_change_and_no_adjustment() {
    let mut us = comparing(Compare { master_owned: paths(&["/site"]), ..Compare::default() }, json!({}));
    let write = us.write(json!({"site": {}}));
    us.deliver_as(task(json!({"site": {"x": 1}})));
    assert_eq!(
        (us.ending(&write), us.adjustments(&write), changed(&us)),
        ("confirmed", json!([]), json!([["/site/x"]]))
    );
}

#[test]
fn a_change_does_not_replace_a_list_or_a_text_that_the_master_has_put_in_its_way() {
    for theirs in [json!([1]), json!("text")] {
        let mut us = follower();
        let write = us.write(json!({"site": {"x": 1}}));
        us.receive(6, task(json!({"site": theirs})));
        assert_eq!(us.ending(&write), "overruled");
    }
}

#[test]
fn a_price_follows_its_line_when_we_remove_or_insert_another() {
    let line = |id, price| json!({"id": id, "price": price});
    for (ours, offered) in [
        (json!([line(2, 5)]), json!([line(2, 5)])),
        (json!([line(3, 5)]), json!([line(3, 5)])),
        (json!([line(0, 5), line(1, 5), line(2, 5)]), json!([line(0, 5), line(1, 6), line(2, 5)])),
    ] {
        let compare = Compare { master_owned: paths(&["/lines/*/price"]), ..Compare::default() };
        let mut us = comparing(compare, json!({"lines": [line(1, 5), line(2, 5)]}));
        us.write(json!({"lines": ours}));
        us.receive(5, task(json!({"lines": [line(1, 6), line(2, 5)]})));
        assert_eq!(us.offer().1["lines"], offered);
    }
}
