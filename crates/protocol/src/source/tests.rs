//! The rules of `mirror.rs` and docs/guides/sources.md, one scenario each.

use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::{Document, Policy, Timestamp};

/// Each step takes a second, and each patch is taken to be confirmed.
struct Scene {
    mirror: Mirror,
    task: Value,
    replacements: Vec<Replacement>,
    now: Timestamp,
}

impl Scene {
    fn new(task: Value) -> Self {
        Self { mirror: Mirror::default(), task, replacements: Vec::new(), now: Timestamp::default() }
    }

    /// For a version of the master's.
    fn change(&mut self, fields: &Value) {
        self.now = self.now + Duration::from_secs(1);
        let before = Document::new(self.task.clone()).unwrap();
        for (key, value) in fields.as_object().into_iter().flatten() {
            match self.task[key].as_array_mut().filter(|_| key == "comments") {
                Some(comments) => comments.extend(value.as_array().unwrap().clone()),
                None => self.task[key] = value.clone(),
            }
        }
        self.replacements.push(Replacement { at: self.now, before, after: Document::new(self.task.clone()).unwrap() });
    }

    fn read(&mut self, record: Value) -> Reading {
        self.now = self.now + Duration::from_secs(1);
        let background = Background {
            policy: &Policy::default(),
            task: &self.task,
            replacements: &self.replacements,
            patience: Duration::from_secs(900),
            cannot_tell: &|_, _| false,
        };
        let reading = self.mirror.read(&record, &Rank::new(&Value::Null, self.now).unwrap(), &background);
        self.mirror = serde_json::from_str(&json!(self.mirror).to_string()).unwrap();
        reading.patch.iter().for_each(|patch| self.change(patch));
        reading
    }

    fn patch(&mut self, record: Value) -> Value {
        self.read(record).patch.into()
    }
}

#[test]
fn another_spelling_is_no_change() {
    let mut scene = Scene::new(json!({"at": "2026-03-04T08:00:00Z", "hours": 2.5, "lines": [{"id": 1, "price": 9}]}));
    let record =
        json!({"at": "2026-03-04T09:00:00+01:00", "hours": "2.50", "lines": [{"id": 1}], "crew": "", "tags": []});
    assert_eq!(scene.patch(record), Value::Null);
}

#[test]
fn a_form_is_not_written_but_a_shorter_status_is() {
    let mut scene =
        Scene::new(json!({"status": "PLANNED_FIRM", "remark": "Do not drill", "depth": 0.625, "crew": null}));
    let record = json!({"status": "PLANNED", "remark": "DO NOT", "depth": "0.63", "crew": false});
    assert_eq!(scene.patch(record), json!({"status": "PLANNED"}));
}

#[test]
fn each_value_that_the_peer_has_replaced_is_reported_unless_the_sender_repeats_itself() {
    let mut scene = Scene::new(json!({"window": "a"}));
    assert_eq!(scene.read(json!({"window": "a"})), Reading::default());
    scene.change(&json!({"window": "b"}));
    scene.change(&json!({"window": "c"}));
    let outdated = ["a", "b", "b", "a"].map(|window| scene.read(json!({"window": window})).outdated.len());
    assert_eq!((outdated, &scene.task), ([0, 1, 0, 1], &json!({"window": "c"})));
    assert_eq!(scene.patch(json!({"window": "d"})), json!({"window": "d"}));
}

#[test]
fn a_sender_can_set_its_own_edit_back() {
    let mut scene = Scene::new(json!({"window": "a"}));
    for window in ["b", "a", "b", "c", "a"] {
        assert_eq!(scene.patch(json!({"window": window})), json!({"window": window}));
    }
}

#[test]
fn an_object_that_was_removed_can_come_back_as_it_was() {
    let mut scene = Scene::new(json!({}));
    for plan in [json!({"day": 1}), Value::Null, json!({"day": 1})] {
        assert_eq!(scene.patch(json!({"plan": plan})), json!({"plan": plan}));
    }
}

#[test]
fn a_comment_is_added_once_and_the_same_words_can_be_said_again() {
    let comment = |id: Value, text| json!({"id": id, "text": text});
    let mut scene = Scene::new(json!({"comments": [comment(json!(1), "No answer")]}));
    let mut notes = vec![json!({"id": "n1", "text": "No answer\r\n", "author": "api"})];
    assert_eq!(scene.patch(json!({"comments": notes})), Value::Null);
    notes.extend([comment(json!("n2"), "No answer"), comment(json!("n3"), " ")]);
    assert_eq!(scene.patch(json!({"comments": notes})), json!({"comments": [notes[1]]}));
    assert_eq!(scene.patch(json!({"comments": notes})), Value::Null);

    let added = scene.patch(json!({"comments": [comment(json!(1), "Other words")]}));
    assert!(added["comments"][0]["id"].as_str().unwrap().starts_with("1-"), "{added}");
}

#[test]
fn an_order_is_a_number_or_a_time() {
    let rank = |order: Value| Rank::new(&order, Timestamp::default());
    for (earlier, later) in [
        (json!("9"), json!(10)),
        (json!(1.25), json!("1.5")),
        (json!("2026-03-04T10:30:00+01:00"), json!("2026-03-04T10:00:00Z")),
    ] {
        let (earlier, later) = (rank(earlier).unwrap(), rank(later).unwrap());
        assert!(earlier.is_before(&later) && !later.is_before(&earlier));
    }
    assert_eq!(rank(json!("04-03-2026 09:00")), None);
}
