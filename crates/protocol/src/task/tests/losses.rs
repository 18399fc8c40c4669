//! Each loss stands alone, until that very loss is mended or dismissed.

use super::*;
use crate::{Loss, Mend, ShownDifference, Subject};

impl Party {
    fn lost_paths(&self) -> Vec<Vec<String>> {
        self.task.losses().iter().map(|loss| loss.differences.iter().map(|it| it.path.clone()).collect()).collect()
    }

    fn dismiss_alone(&mut self, loss: &Loss) -> Result<&'static str, CommandError> {
        let id = loss.id();
        self.decide(|decider, contents| {
            decider.dismiss(contents, Chosen::One(&id, Some(loss.serial)), "kim", Some("by phone"))
        })
    }

    fn differ(&mut self, fields: &[(&str, &str)]) {
        let shown = |(path, record): &(&str, &str)| {
            ShownDifference::new(path, &json!("ours"), &json!(record), "both have changed")
        };
        self.decide(|decider, _| decider.record_differs(&["erp"], fields.iter().map(shown).collect()));
    }
}

fn comment(id: &str, text: &str) -> Value {
    json!([{"id": id, "text": text}])
}

#[test]
fn a_write_is_mended_part_by_part() {
    let mut us = follower();
    us.write(json!({"status": "PLANNED", "date": "May", "comments": comment("a", "Ring twice")}));
    us.be_refused();
    assert_eq!(us.lost_paths(), [["/status", "/date", "/comments"]]);
    for (members, left) in [
        (json!({"status": "PLANNED"}), vec!["/date", "/comments"]),
        (json!({"comments": comment("b", "Something else")}), vec!["/date", "/comments"]),
        (json!({"date": "June"}), vec!["/comments"]),
    ] {
        us.write(members);
        us.deliver();
        assert_eq!(us.lost_paths(), std::slice::from_ref(&left));
        assert!(us.task.attention()[0].message.contains(&format!("to {} was", left.join(", "))));
    }
    us.write(json!({"comments": comment("c", "Ring twice")}));
    us.deliver();
    assert!(us.attention().is_empty());
}

#[test]
fn a_second_creation_mends_only_what_it_brings() {
    let mut us = Party::new(policy());
    us.put(json!({"status": "NEW", "date": "May"}), false, None).unwrap();
    let (number, _) = us.offer();
    us.refuse(number);
    us.fetch(Fetched::Gone("404".into()));
    us.put(json!({"status": "NEW"}), false, None).unwrap();
    us.deliver();
    assert_eq!(us.lost_paths(), [["/date"]]);
}

#[test]
fn a_part_of_a_lost_value_does_not_mend_the_whole() {
    let mut us = follower().holding(4, task(json!({"slot": "any"})));
    us.write(json!({"slot": ["May", "June"]}));
    us.be_refused();
    us.write(json!({"crew": "A"}));
    us.deliver();
    assert_eq!(us.lost_paths(), [["/slot"]]);
}

#[test]
fn what_was_lost_can_be_written_again() {
    let mut us = follower();
    us.write(json!({"date": "May", "comments": comment("a", "Ring twice")}));
    us.be_refused();
    let loss = us.task.losses()[0].clone();
    assert_eq!(Vec::from_iter(us.task.mends(&loss).into_iter().map(|it| it.0)), [Mend::WriteAgain, Mend::Dismiss]);
    let wanted = us.contents.with_lost_write(&loss, &us.policy.shape).unwrap();
    let again = us.put(wanted, false, None).unwrap();
    us.decide(|decider, contents| decider.take_over(contents, &loss, &again));
    assert!(us.attention().is_empty());
    assert!(us.task.cancel_effect(&us.contents, &again).unwrap().contains("a lost change, which is given up"));
    let (_, offer) = us.be_refused();
    assert_eq!((&offer["date"], &offer["comments"]), (&json!("May"), &comment("a", "Ring twice")));
    assert_eq!(us.task.losses()[0].subject, Subject::Write(again.to_string()));
}

#[test]
fn a_loss_says_that_it_has_more_values_than_it_shows() {
    let mut us = follower();
    us.write(Value::from_iter((0..10).map(|number| (format!("field{number}"), "set"))));
    us.be_refused();
    let loss = &us.task.losses()[0];
    assert!(loss.message.contains("/field7, and 2 more was"), "{}", loss.message);
    assert!(loss.detail.as_ref().unwrap().starts_with("Only 8 of its 10 lost values"));
}

#[test]
fn a_loss_is_dismissed_alone_and_once() {
    let mut us = follower();
    for members in [json!({"crew": "Z"}), json!({"date": "never"})] {
        us.write(members);
        us.be_refused();
    }
    let latest = us.task.losses()[1].clone();
    us.dismiss_alone(&latest).unwrap();
    assert_eq!(
        (us.lost_paths(), us.dismiss_alone(&latest)),
        (vec![vec!["/crew".to_owned()]], Err(CommandError::LossEnded))
    );
    let entry = us.history.iter().find(|entry| entry.kind == EntryKind::Dismissed).unwrap();
    assert_eq!(entry.detail, Some(format!("refused ({}): by phone", latest.subject)));
}

#[test]
fn a_dismissed_loss_returns_only_with_something_new() {
    let mut us = follower();
    us.differ(&[("/date", "May"), ("/crew", "B")]);
    us.dismiss_alone(&us.task.losses()[0].clone()).unwrap();
    us.differ(&[("/date", "May"), ("/crew", "B"), ("/note", "x")]);
    assert_eq!(us.lost_paths(), [["/crew"], ["/note"]]);
    us.differ(&[("/date", "June")]);
    assert_eq!(us.lost_paths(), [["/date"]]);
}

#[test]
fn losses_for_which_there_is_no_room_are_counted_and_shown_in_their_turn() {
    let mut us = follower();
    for number in 0..22 {
        us.write(json!({format!("field{number}"): "x"}));
        us.be_refused();
    }
    assert_eq!(us.task.losses().len(), 21);
    assert!(us.task.losses()[20].message.starts_with("The task has 2 more"));
    for _ in 0..20 {
        us.dismiss_alone(&us.task.losses()[0].clone()).unwrap();
    }
    assert_eq!(us.lost_paths(), [["/field20"], ["/field21"]]);
}

#[test]
fn a_follower_that_accepts_a_version_ends_its_objection_and_no_lost_edit() {
    let mut us = master();
    us.write(json!({"crew": "A"}));
    us.refuse(5);
    let write = Write { id: OperationId::new(9), actor: "backend:erp", test: false, depends_on: None };
    us.decide(|decider, contents| {
        decider.lose_edit(contents, write, &Pointer::new(["status"]), &json!("X"), Some("no"))
    });
    us.write(json!({"crew": "B"}));
    us.sync(6);
    assert_eq!(us.lost_paths(), [["/status"]]);
}
