use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::{Pointer, SetShape, Shape, Timestamp};

const LONGEST_DOWNLOAD: Duration = Duration::from_secs(30);

fn rules(carrier: Carrier) -> FileRules {
    FileRules {
        set: SetShape { carrier: Some(carrier.clone()), ..Shape::default().attachments },
        carrier,
        name: Some(Pointer::new(["name"])),
        content_type: None,
        size: Some(Pointer::new(["size"])),
        max_file: 100,
        max_task: 250,
        max_count: 3,
        types: Vec::new(),
    }
}

fn inline() -> FileRules {
    rules(Carrier::Inline(Pointer::new(["content"])))
}

fn file(number: u8) -> FileRef {
    FileRef::new([number; 32], 3)
}

/// The rest and the contents, if the text arrives `step` bytes at a time.
fn extract(text: &str, step: usize) -> (Value, Vec<String>) {
    let (mut extractor, mut contents, mut content) = (Extractor::new(&inline(), 10_000), Vec::new(), Vec::new());
    for mut input in text.as_bytes().chunks(step) {
        while let Some(found) = extractor.read(&mut input).unwrap() {
            match found {
                Found::Text(text) => content.extend(text),
                Found::End => {
                    extractor.replace(&file(contents.len() as u8));
                    contents.push(String::from_utf8(std::mem::take(&mut content)).unwrap());
                }
            }
        }
    }
    (serde_json::from_slice(&extractor.finish()).unwrap(), contents)
}

#[test]
fn only_the_contents_of_attachments_are_taken_out_however_the_text_is_cut() {
    let text = r#"{"content": "a", "note": "\"attachments\": [{\"content\": \"", "other": {"attachments": [{"content": "b"}]},
        "\u0061ttachments": [{"x": {"content": "c"}, "name": "content", "content": "QQ\/\\", "z": "d"}, ["content", "e"],
        "f", {"content": ["g"]}, {"content": null}, {"content" : "\"é"}], "last": [{"content": "h"}]}"#;
    let mut expected: Value = serde_json::from_str(text).unwrap();
    (expected["attachments"][0]["content"], expected["attachments"][5]["content"]) = (json!(file(0)), json!(file(1)));
    for step in 1..=text.len() {
        assert_eq!(extract(text, step), (expected.clone(), vec![r"QQ\/\\".to_owned(), r#"\"é"#.to_owned()]), "{step}");
    }
}

#[test]
fn what_is_not_content_is_bounded() {
    let text = json!({"attachments": [{"name": "x".repeat(100)}]}).to_string();
    assert!(Extractor::new(&inline(), 100).read(&mut text.as_bytes()).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_outline_with_the_contents_is_the_task_again(
        members in prop::collection::vec((r#"[a"\\{\[,]{0,6}"#, r#"[A"\\\né]{1,6}"#), 0..5),
        step in 1..40_usize,
    ) {
        let members = members.iter().map(|(name, content)| json!({"name": name, "content": content}));
        let task = json!({"note": file(0), "attachments": Vec::from_iter(members)});
        let (rest, contents) = extract(&task.to_string(), step);
        let mut contents = contents.into_iter();
        let text = |part| match part {
            Part::Json(json) => json,
            Part::Content(_) => contents.next().unwrap(),
        };
        let outline = Outline::new(&inline(), rest, |_| true, "NONCE");
        prop_assert_eq!(outline.0.into_iter().map(text).collect::<String>(), task.to_string());
    }
}

#[test]
fn a_reference_has_one_spelling() {
    for file in [file(10), file(10).verbatim()] {
        assert_eq!(file.to_string().parse(), Ok(file.clone()));
        for odd in [file.to_string().replace("0a", "0A"), file.to_string().replace("=3", "=+3"), format!("{file};")] {
            assert!(odd.parse::<FileRef>().is_err(), "{odd}");
        }
    }
}

#[test]
fn every_member_gets_an_id_of_its_own_that_fits_in_a_path() {
    let task = json!({"attachments": [{"id": 7}, {"id": "7", "name": "twin"}, {"id": "a/b"}, {"name": "none"}, 5]});
    let ids: Vec<_> = inline().attachments(&task).into_iter().map(|(attachment, _)| attachment.id).collect();
    assert_eq!((ids[0].as_str(), ids.iter().collect::<std::collections::HashSet<_>>().len()), ("7", 5));
    assert!(ids.iter().all(|id| id.parse::<crate::Id>().is_ok()), "{ids:?}");
}

struct Shelf(Inventory, Timestamp);

impl Shelf {
    fn new() -> Self {
        Self(Inventory::default(), Timestamp::default())
    }

    fn show(&mut self, members: Value, ours: bool) {
        let (rules, task) = (rules(Carrier::Url(Pointer::new(["url"]))), json!({"attachments": members}));
        self.0.review(rules.attachments(&task).into_iter().map(|(it, _)| it).collect(), |_| ours, self.1);
    }

    fn claim(&mut self) -> FileClaim {
        self.1 = self.1.max(self.0.due().unwrap());
        self.0.claim(LONGEST_DOWNLOAD, self.1).unwrap()
    }

    /// Whether the backend is told.
    fn take(&mut self, file: FileRef) -> bool {
        let claim = self.claim();
        self.0.stored(&claim, file).is_some()
    }
}

#[test]
fn the_backend_is_told_of_a_file_once() {
    let mut shelf = Shelf::new();
    shelf.show(json!([{"id": 1, "url": "https://a/1?signed=1"}]), false);
    let (slow, _) = (shelf.claim(), shelf.take(file(1)));
    assert_eq!(shelf.0.stored(&slow, file(1)), None, "a worker that outlived its lease");
    shelf.show(json!([{"id": 1, "url": "https://a/1?signed=2"}]), false);
    shelf.show(json!([]), false);
    shelf.show(json!([{"id": 1, "url": "https://a/1?signed=3"}]), false);
    assert_eq!(shelf.0.due(), None, "a new signature, and a copy that lagged");
    shelf.show(json!([{"id": 2, "url": "https://a/2"}]), false);
    assert!(!shelf.take(file(1)), "the same bytes under a new id");
    shelf.show(json!([{"id": 2, "url": "https://a/2"}, {"id": 3, "url": "https://a/3"}]), false);
    assert!(shelf.take(file(1)), "a second copy beside the first");
    shelf.show(json!([{"id": 2, "url": "https://a/new", "size": 9}]), false);
    assert!(shelf.take(file(2)), "other bytes under the same id");
}

#[test]
fn the_backend_is_not_told_of_its_own_file_under_the_masters_id() {
    let mut shelf = Shelf::new();
    shelf.show(json!([{"id": "ours", "url": file(1)}]), true);
    assert_eq!(shelf.0.due(), None);
    shelf.show(json!([{"id": 90, "url": "https://a/90"}]), false);
    assert!(!shelf.take(file(1)));
    assert!(shelf.0.find("ours").is_some_and(|entry| entry.ours && entry.attachment.id == "90"));
}

#[test]
fn a_passing_failure_calls_a_person_once_and_is_given_up_after_about_a_day() {
    let (mut shelf, mut calls) = (Shelf::new(), Vec::new());
    shelf.show(json!([{"id": 1, "url": "https://a/1"}]), false);
    while shelf.0.due().is_some() {
        let claim = shelf.claim();
        calls.push(shelf.0.failed(&claim, &FileFailure::Passing("it is down".into()), shelf.1));
    }
    assert_eq!((calls.iter().position(|it| *it), calls.iter().filter(|it| **it).count()), (Some(2), 1));
    assert_eq!(shelf.1.since(Timestamp::default()).as_secs() / 3600, 24);
    assert_eq!(shelf.0.losses()[0].message, "The file 1 (1) was not taken: it is down.");
    shelf.show(json!([{"id": 1, "url": "https://a/mended"}]), false);
    assert!(shelf.take(file(1)) && shelf.0.losses().is_empty());
}
