//! Documents of any shape and size.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::change::{apply, diff};

#[test]
fn every_digit_and_the_order_of_keys_come_back_also_after_a_merge() {
    let deep = format!("{}1{}", r#"{"d":"#.repeat(40), "}".repeat(40));
    let members = format!(
        r#""z":1.10,"a":9007199254740993,"big":1234567890123456789012345678901234567890123,"e":"","n":null,"d":{deep}"#
    );
    let (mut us, mut hub) = (Party::new(policy()), Party::new(Policy { role: Role::Master, ..policy() }));
    us.write(format!("{{{members}}}").parse().unwrap());
    converse(&mut us, &mut hub);
    assert_eq!(hub.view().to_string(), format!("{{{members}}}"));

    us.write(r#"{"comments":[{"z":2.50,"id":1}]}"#.parse().unwrap());
    us.write(r#"{"y":0.10}"#.parse().unwrap());
    hub.write(json!({"x": true}));
    us.call(&mut hub);
    converse(&mut us, &mut hub);
    let merged = format!(r#"{{{members},"x":true,"comments":[{{"z":2.50,"id":1}}],"y":0.10}}"#);
    assert_eq!([us.view().to_string(), hub.view().to_string()], [merged.clone(), merged]);
}

/// A merge that compared each comment with each other one would take 400 million steps here.
#[test]
fn ten_thousand_comments_on_each_side_are_merged_in_their_order() {
    let comment = |n| json!({"id": n, "created": Timestamp::from_millis(n).to_string()});
    let (mut us, mut hub) = (follower(), master());
    us.write(json!({"comments": (0..20_000).step_by(2).map(comment).collect::<Value>()}));
    hub.write(json!({"comments": (1..20_000).step_by(2).map(comment).collect::<Value>()}));
    us.call(&mut hub);
    converse(&mut us, &mut hub);
    assert!(us.view()["comments"] == (0..20_000).map(comment).collect::<Value>());
}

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
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn the_changes_between_two_documents_lead_from_one_to_the_other(before in document(PLAIN), after in document(PLAIN)) {
        let (shape, mut result) = (Shape::default(), before.clone());
        apply(&mut result, &diff(&before, &after, &shape), &shape);
        prop_assert_eq!(result, after);
    }

    #[test]
    fn writes_of_any_shape_on_both_sides_end_and_the_copies_agree(
        start in document(MEANINGFUL),
        writes in prop::collection::vec((any::<bool>(), document(MEANINGFUL)), 1..5),
        follower_first in any::<bool>(),
    ) {
        let (mut us, mut hub) = (Party::new(policy()), Party::new(Policy { role: Role::Master, ..policy() }));
        (us, hub) = (us.holding(4, start.clone()), hub.holding(4, start));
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
}
