//! The rules of docs/sources.md, one scenario each.

use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::{Document, Policy, Timestamp};

const PATIENCE: Duration = Duration::from_secs(900);

/// Each step takes a second, and each patch is taken to be confirmed.
struct Scene {
    mirror: Mirror,
    task: Value,
    news: Vec<News>,
    now: Timestamp,
    /// That of the next message.
    order: Value,
}

impl Scene {
    fn new(task: Value) -> Self {
        let mut scene =
            Self { mirror: Mirror::default(), task, news: Vec::new(), now: Timestamp::default(), order: Value::Null };
        scene.peer_changes(json!({}), true);
        scene
    }

    fn peer_changes(&mut self, fields: Value, delivered: bool) {
        self.now = self.now + Duration::from_secs(1);
        let fields = fields.as_object().unwrap();
        self.task.as_object_mut().unwrap().extend(fields.clone());
        self.news.push(News {
            serial: self.now.millis(),
            at: self.now,
            document: Document::new(self.task.clone()).unwrap(),
            changed: fields.keys().map(|key| crate::Pointer::new([key])).collect(),
            reverted: Vec::new(),
            is_first: self.news.is_empty(),
            arrival: if delivered { Arrival::At(self.now) } else { Arrival::NotSent },
        });
    }

    fn read(&mut self, record: Value) -> Reading {
        self.now = self.now + Duration::from_secs(1);
        let rank = Rank::new(&self.order.take(), self.now).unwrap();
        self.consult(|mirror, background| mirror.read(&record, &rank, background))
    }

    fn read_as(&mut self, order: u8, record: Value) -> Reading {
        self.order = json!(order);
        self.read(record)
    }

    /// Why an operation is overruled once the backend has had its time, if one is.
    fn review(&mut self) -> Option<&'static str> {
        self.now = self.now + PATIENCE;
        let now = self.now;
        let reading = self.consult(|mirror, background| mirror.review(background, now));
        assert_eq!(self.mirror.due(PATIENCE), None);
        reading.patch.as_ref().and(reading.cause())
    }

    fn consult(&mut self, ask: impl FnOnce(&mut Mirror, &Background) -> Reading) -> Reading {
        let policy = Policy::default();
        let background = Background {
            policy: &policy,
            task: &self.task,
            news: &self.news,
            patience: PATIENCE,
            cannot_tell: &|_, _| false,
        };
        let reading = ask(&mut self.mirror, &background);
        self.mirror = serde_json::from_str(&json!(self.mirror).to_string()).unwrap();
        for (key, value) in reading.patch.iter().filter_map(Value::as_object).flatten() {
            match self.task[key].as_array_mut().filter(|_| key == "comments") {
                Some(comments) => comments.extend(value.as_array().unwrap().clone()),
                None => self.task[key] = value.clone(),
            }
        }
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
fn echoes_change_nothing_in_whatever_order_they_come() {
    let mut scene = Scene::new(json!({"window": "a"}));
    scene.peer_changes(json!({"window": "b"}), true);
    scene.peer_changes(json!({"window": "c"}), true);
    for window in ["c", "a", "b"] {
        assert_eq!(scene.read(json!({"window": window})).cause(), Some("it shows no change that the backend has made"));
    }
}

#[test]
fn a_backend_that_posts_no_echo_can_set_its_own_edit_back() {
    let mut scene = Scene::new(json!({"window": "a"}));
    for window in ["b", "a", "b", "a"] {
        assert_eq!(scene.patch(json!({"window": window})), json!({"window": window}));
    }
}

#[test]
fn a_change_that_was_never_sent_wins_once_and_is_then_known() {
    let mut scene = Scene::new(json!({"window": "a", "crew": "x"}));
    scene.peer_changes(json!({"window": "b"}), false);
    assert_eq!(scene.patch(json!({"window": "a", "crew": "y"})), json!({"crew": "y"}));
    assert_eq!(scene.patch(json!({"window": "c", "crew": "z"})), json!({}));
    assert_eq!(scene.patch(json!({"window": "d"})), json!({"window": "d"}));
}

#[test]
fn an_edit_back_to_an_earlier_value_that_a_delivery_replaces_is_reported() {
    let mut scene = Scene::new(json!({"window": "a"}));
    scene.read_as(1, json!({"window": "a"}));
    scene.peer_changes(json!({"window": "b"}), true);
    scene.read_as(2, json!({"window": "b"}));
    scene.peer_changes(json!({"window": "c"}), true);
    scene.read_as(4, json!({"window": "c"}));
    assert_eq!(scene.read_as(3, json!({"window": "a"})).patch, None);
    assert!(scene.review().is_some_and(|reason| reason.contains("may have been its own edit")));
}

#[test]
fn late_echoes_are_not_reported() {
    let mut scene = Scene::new(json!({"window": "a"}));
    scene.peer_changes(json!({"window": "b"}), true);
    scene.peer_changes(json!({"window": "c"}), true);
    for (order, window) in [(3, "c"), (1, "a"), (2, "b")] {
        scene.read_as(order, json!({"window": window}));
    }
    assert_eq!(scene.review(), None);
}

#[test]
fn the_trail_of_a_busy_backend_stays_short() {
    let mut scene = Scene::new(json!({"hours": 0}));
    let mut size_after = |hours: std::ops::Range<u32>| {
        hours.for_each(|hours| drop(scene.read(json!({"hours": hours}))));
        json!(scene.mirror).to_string().len()
    };
    let (early, late) = (size_after(100..200), size_after(200..500));
    assert!(late < early + early / 10, "{early}, {late}");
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
