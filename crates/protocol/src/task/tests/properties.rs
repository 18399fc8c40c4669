//! What holds for documents of any shape.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::json::change::apply;
use crate::json::diff::diff;

/// Objects with few different keys and values, so that they often clash.
fn document(keys: &'static [&str]) -> impl Strategy<Value = Value> + use<> {
    let object = move |member: BoxedStrategy<Value>| {
        let members = prop::collection::vec((prop::sample::select(keys), member), 0..4);
        members.prop_map(|members| members.into_iter().collect::<Value>())
    };
    let leaf = prop::sample::select(vec![json!(null), json!(1), json!("a"), json!("2026-01-01"), json!([]), json!({})]);
    let value = leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), object(inner)]
    });
    object(value.boxed())
}

const PLAIN: &[&str] = &["a", "b", "", "/~"];
const MEANINGFUL: &[&str] = &["a", "id", "created", "status", "comments", "attachments", "DHid"];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_changes_between_two_documents_lead_from_one_to_the_other(before in document(PLAIN), after in document(PLAIN)) {
        let (shape, mut result) = (Shape::default(), before.clone());
        apply(&mut result, &diff(&before, &after, &shape, &Compare::default()), &shape);
        prop_assert_eq!(result, after);
    }

    #[test]
    fn so_they_do_through_keyed_arrays_apart_from_the_order(before in keyed_lines(), after in keyed_lines()) {
        let keyed = vec![(Pointer::new(["lines"]), Pointer::new(["id"]))];
        let (shape, mut result, mut after) = (Shape::default(), before.clone(), after);
        apply(&mut result, &diff(&before, &after, &shape, &Compare { keyed, ..Compare::default() }), &shape);
        for task in [&mut result, &mut after] {
            task["lines"].as_array_mut().unwrap().sort_by_key(|line| line["id"].as_u64());
        }
        prop_assert_eq!(result, after);
    }

    #[test]
    fn writes_of_any_shape_on_both_sides_end_and_the_copies_agree(
        start in document(MEANINGFUL),
        writes in prop::collection::vec((any::<bool>(), document(MEANINGFUL)), 1..5),
        follower_first in any::<bool>(),
    ) {
        let (mut us, mut hub) = joined(&start);
        for (ours, wanted) in writes {
            let party = if ours { &mut us } else { &mut hub };
            party.put(wanted, false, None).ok();
        }
        if follower_first && us.busy().is_some() {
            us.call(&mut hub);
        }
        converse(&mut hub, &mut us);
        prop_assert_eq!([us.state(), hub.state()], [State::InSync; 2]);
    }

    #[test]
    fn a_change_of_the_master_elsewhere_leaves_all_writes_as_they_are(
        start in document(PLAIN),
        writes in prop::collection::vec(document(PLAIN), 1..5),
    ) {
        let (mut us, mut hub) = joined(&start);
        let ids: Vec<_> = writes.iter().map(|wanted| us.put(wanted.clone(), false, None).unwrap()).collect();
        let expected = with(us.view(), json!({"elsewhere": 1}));
        hub.write(json!({"elsewhere": 1}));
        converse(&mut hub, &mut us);
        prop_assert_eq!(hub.view(), expected);
        prop_assert!(ids.iter().all(|id| us.ending(id) == "confirmed"));
    }

    #[test]
    fn a_crossed_write_overwrites_nothing_and_takes_whole_or_not_at_all(
        start in document(PLAIN), ours in document(PLAIN), theirs in document(PLAIN),
    ) {
        let (mut us, mut hub) = joined(&start);
        let write = us.put(ours.clone(), false, None).unwrap();
        hub.put(theirs.clone(), false, None).unwrap();
        converse(&mut hub, &mut us);
        let result = hub.view();
        prop_assert!(has_changes(&start, &theirs, &result));
        match us.ending(&write) {
            "confirmed" => prop_assert!(has_changes(&start, &ours, &result)),
            ending => prop_assert_eq!((ending, result), ("overruled", theirs)),
        }
    }

    #[test]
    fn a_merge_gives_each_comment_once_and_keeps_the_master_s_order(ours in numbers(), theirs in numbers()) {
        let mut hub = master().holding(5, task(json!({"comments": comments(&ours)})));
        let crossed = task(json!({"comments": comments(&theirs)}));
        hub.receive(5, crossed.clone());
        let list = hub.view()["comments"].take();
        let merged: Vec<_> = list.as_array().unwrap().iter().map(|c| c["id"].as_u64().unwrap() as u8).collect();
        let union: BTreeSet<_> = ours.iter().chain(&theirs).collect();
        prop_assert_eq!((merged.len(), merged.iter().collect::<BTreeSet<_>>()), (union.len(), union));
        prop_assert!(merged.iter().filter(|number| ours.contains(number)).eq(&ours));
        prop_assert!(merged.is_sorted() || !ours.is_sorted() || ours.is_empty());

        let once = hub.serve();
        hub.receive(5, crossed);
        prop_assert_eq!(hub.serve(), once);
    }
}

/// A follower and a master that both hold `start`.
fn joined(start: &Value) -> (Party, Party) {
    let holding = |role| Party::new(Policy { role, ..policy() }).holding(4, start.clone());
    (holding(Role::Follower), holding(Role::Master))
}

/// Whether `result` has each value that `after` has changed, and lacks each that it has removed.
fn has_changes(before: &Value, after: &Value, result: &Value) -> bool {
    let no_members = json!({});
    let mut keys = before.as_object().into_iter().chain(after.as_object()).flat_map(|members| members.keys());
    keys.all(|key| match (before.get(key), after.get(key), result.get(key)) {
        (before, after, _) if without_nulls(before) == without_nulls(after) => true,
        // A removed member is also gone if the object around it is.
        (Some(before @ Value::Object(_)), Some(after @ Value::Object(_)), result) => {
            has_changes(before, after, result.unwrap_or(&no_members))
        }
        (_, Some(after @ Value::Object(_)), Some(result @ Value::Object(_))) => has_changes(&no_members, after, result),
        (_, after, result) => without_nulls(after) == without_nulls(result),
    })
}

/// Null, absent and an object with nothing else in it all say the same.
fn without_nulls(value: Option<&Value>) -> Option<Value> {
    match value? {
        Value::Null => None,
        Value::Array(elements) => Some(elements.iter().map(|element| without_nulls(Some(element))).collect()),
        Value::Object(members) => {
            let members: Value = members.iter().filter_map(|(key, it)| Some((key, without_nulls(Some(it))?))).collect();
            (members != json!({})).then_some(members)
        }
        scalar => Some(scalar.clone()),
    }
}

fn keyed_lines() -> impl Strategy<Value = Value> {
    (numbers(), prop::collection::vec(document(PLAIN), 8)).prop_map(|(ids, lines)| {
        json!({"lines": ids.iter().zip(lines).map(|(id, line)| with(line, json!({"id": id}))).collect::<Value>()})
    })
}

/// Distinct, and often in order.
fn numbers() -> impl Strategy<Value = Vec<u8>> {
    let in_order = || prop::sample::subsequence((0..12).collect::<Vec<u8>>(), 0..8);
    prop_oneof![in_order(), in_order().prop_shuffle()]
}
