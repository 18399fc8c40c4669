//! Changes of the configuration, of a task's spelling and of the clock.

use serde_json::{Value, json};

use super::*;
use crate::Pointer;

/// What an action for `line`, keyed by `field`, makes of an earlier one.
fn precedent((earlier, earlier_field): (Value, &str), (line, field): (Value, &str)) -> Precedent {
    let fields = |name: &str| Vec::from_iter((!name.is_empty()).then(|| Pointer::new([name])));
    let (delivery, earlier_fields) = (Delivery::new(id("t", 1), true, Timestamp::default()), fields(earlier_field));
    let purpose = Purpose { test: false, item: Some(&earlier).filter(|it| !it.is_null()), id_fields: &earlier_fields };
    Purpose { test: false, item: Some(&line), id_fields: &fields(field) }
        .precedent(&[KnownAction { delivery: &delivery, purpose }])
}

fn naming(in_use: &[(&str, &[&str])], retired: &[&str]) -> Naming {
    let owned = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
    let in_use = in_use.iter().map(|(name, former)| (name.to_string(), owned(former))).collect();
    Naming { in_use, retired: owned(retired).into_iter().collect() }
}

#[test]
fn a_line_is_the_same_in_any_spelling_of_its_id() {
    let uuid = "0f8fad5b-d9cb-469f-a165-70867728950e";
    for (a, b) in [
        (json!("\u{e9}"), json!("e\u{301}")),
        (json!(7), json!("7")),
        (json!(7), json!(7.0)),
        (json!("a"), json!("a ")),
        (json!(uuid), json!(uuid.to_uppercase())),
    ] {
        assert_eq!(precedent((json!({"id": a}), "id"), (json!({"id": b}), "id")), Precedent::Served, "{a} {b}");
    }
    assert_eq!(precedent((json!({"id": "a"}), "id"), (json!({"id": "A"}), "id")), Precedent::None);
}

#[test]
fn a_line_keeps_its_action_when_the_key_changes_and_a_person_decides_what_is_unclear() {
    let unclear = Precedent::Unclear(id("t", 1));
    for (earlier, line, expected) in [
        ((json!({"id": 1, "code": "x"}), "id"), json!({"id": 1, "code": "x"}), Precedent::Served),
        ((json!({"id": 1}), "id"), json!({"id": 1, "code": "x"}), Precedent::Served),
        ((json!({"id": 1}), "id"), json!({"id": 2, "code": "x"}), Precedent::None),
        ((json!({"id": 1, "code": "x"}), "id"), json!({"id": 1, "code": "y"}), unclear.clone()),
        ((json!({"id": 1}), ""), json!({"id": 1, "code": "x"}), unclear),
        ((Value::Null, ""), json!({"code": "x"}), Precedent::Served),
    ] {
        assert_eq!(precedent(earlier.clone(), (line.clone(), "code")), expected, "{earlier:?} {line}");
    }
}

#[test]
fn a_status_is_selected_in_any_letter_case() {
    let statuses = vec!["received".to_owned(), "geïnd".to_owned()];
    let subscription = Subscription { statuses, is_action: true, ..Subscription::default() };
    let covered = [Some("RECEIVED"), Some("GEÏND"), Some("NEW"), None].map(|status| subscription.covers("l", status));
    assert_eq!(covered, [true, true, false, false]);
    assert!(!subscription.is_obsolete_at(Some("Received")));
}

#[test]
fn only_a_name_that_was_never_beside_a_gone_one_can_be_its_heir() {
    let mut history = NameHistory::default();
    history.enrol(naming(&[("old", &[]), ("other", &[])], &[]).in_use.keys());
    let forgotten = naming(&[("new", &[]), ("other", &[])], &[]);
    history.enrol(forgotten.in_use.keys());
    let gone = |name: &str, heir: &str| vec![GoneName { name: name.into(), heirs: vec![heir.into()] }];
    assert_eq!(history.gone(&forgotten), gone("old", "new"));
    assert_eq!(history.gone(&naming(&[("old", &[]), ("other", &[])], &[])), gone("new", "old"), "a rollback");
    assert_eq!(history.gone(&naming(&[("new", &["old"]), ("other", &[])], &[])), []);
    assert_eq!(history.gone(&naming(&[("new", &[]), ("other", &[])], &["old"])), []);
}

#[test]
fn an_action_yields_to_its_rival_and_hands_over_its_follow_ups() {
    let mut run = Run::new(true, rules(OnUnknown::Manual));
    let mut update = Delivery::new(id("t", 3), false, run.now);
    update.after(Some(run.delivery.id().clone()));
    run.facts.rival = Some(id("t", 2));
    assert_eq!((run.claim(), run.delivery.state()), (None, State::Skipped));
    update.meet(Some(&mut run.delivery), run.now);
    assert_eq!(update.step(run.now), Step::Meet(id("t", 2)));
}

#[test]
fn not_found_at_another_address_is_left_to_a_person() {
    let at = |send, lookup| Address { send: Some(send), lookup };
    for (sent, asked, stuck) in [
        (at(1, Some(1)), at(2, Some(2)), true),
        (at(1, Some(1)), at(1, Some(2)), true),
        (at(1, Some(1)), at(2, Some(1)), true),
        (at(1, None), at(1, Some(2)), false),
    ] {
        let mut run = Run::new(true, rules(OnUnknown::Lookup));
        run.facts.address = sent;
        run.call(Verdict::Unknown);
        run.facts.address = asked;
        run.call(Verdict::NotFound);
        assert_eq!(run.stuck_as(), stuck.then_some(State::Unknown), "{sent:?} {asked:?}");
    }
}

#[test]
fn a_jump_of_the_clock_leaves_one_whole_settle_time() {
    let mut run = Run::new(true, rules(OnUnknown::Lookup));
    run.call(Verdict::Unknown);
    run.now = run.now + 3600 * SECOND;
    assert_eq!([(); 2].map(|()| run.call(Verdict::NotFound)), [(Call::Lookup, 3600), (Call::Lookup, 3660)]);
    assert_eq!(run.call(Verdict::Done).0, Call::Send);
}
