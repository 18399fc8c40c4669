//! Documents that are odd or large.

use super::*;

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

/// To scan the object for each member would take four billion steps here.
#[test]
fn ninety_thousand_members_are_removed_and_the_rest_keep_their_order() {
    let numbered = |step| (0..180_000).step_by(step).map(|n| (format!("{n:x}"), 0)).collect::<Value>();
    let mut us = Party::new(policy()).holding(4, numbered(1));
    let write = us.put(numbered(2), false, None).unwrap();
    us.receive(5, with(numbered(1), json!({"note": "theirs"})));
    let [offered, expected] = [us.deliver().1, with(numbered(2), json!({"note": "theirs"}))].map(|it| it.to_string());
    assert!(offered == expected);
    assert_eq!(us.ending(&write), "confirmed");
}

#[test]
fn a_task_whose_comments_all_have_one_id_takes_writes() {
    let comments: Value = (0..20_000).map(|n| json!({"id": 0, "text": n})).collect();
    let mut us = Party::new(policy()).holding(4, task(json!({"comments": comments})));
    us.write(json!({"crew": "A"}));
    assert!(us.deliver().1["comments"] == comments);
}
