//! No input causes a panic, and what we send reads back as it was meant.

use equitri_config::{Config, Link, Message};
use equitri_protocol::{Count, Document, Id, Refusal, TaskKey};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{count, key, link_with, nested_link, now};

const EXAMPLE: &str = include_str!("../../../../examples/nested/equitri.toml");

thread_local! {
    static LINKS: [Link; 2] = [link_with(""), nested_link()];
}

/// Often spelled like a field of the wire, so that it gets in that field's way.
fn json_value() -> impl Strategy<Value = Value> {
    let name = "header|from|orgId|systemId|taskId|inId|updateCount|created|status|reason|.{0,2}";
    let number = "-?[1-9][0-9]{0,30}(\\.[0-9]{1,3})?|[1-3]".prop_map(|text| text.parse().unwrap());
    let leaf =
        prop_oneof![Just(Value::Null), any::<bool>().prop_map(Value::from), number, ".{0,4}".prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 5, move |inner| {
        let members = prop::collection::vec((name, inner.clone()), 0..5).prop_map(Value::from_iter);
        prop_oneof![4 => members, 1 => prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    })
}

fn id() -> impl Strategy<Value = Id> {
    "[ -~]{1,4}|\\PC{1,6}".prop_filter_map("not an id", |text| text.parse().ok())
}

/// `text` with up to 12 bytes, somewhere, replaced by `patch`.
fn damage(text: &str, (at, length, patch): &(Index, usize, Vec<u8>)) -> Vec<u8> {
    let (mut bytes, start) = (text.as_bytes().to_vec(), at.index(text.len()));
    bytes.splice(start..text.len().min(start + length), patch.iter().copied());
    bytes
}

fn damages() -> impl Strategy<Value = (Index, usize, Vec<u8>)> {
    let punctuation = r#"[\[\]{}"=/%.,:#\\\n0-9a-z-]{0,4}"#.prop_map(String::into_bytes);
    (any::<Index>(), 0..12_usize, prop_oneof![punctuation, prop::collection::vec(any::<u8>(), 0..4)])
}

proptest! {
    // PROPTEST_CASES raises the number of cases, for a longer run.
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_configuration_loads_or_names_a_line_in_it(harm in damages()) {
        let text = String::from_utf8_lossy(&damage(EXAMPLE, &harm)).into_owned();
        if let Err(error) = Config::parse(&text, ".") {
            prop_assert!(error.place.line.is_some_and(|line| line <= text.split('\n').count()), "{error}");
        }
    }

    #[test]
    fn a_damaged_message_is_read_or_refused_briefly(harm in damages(), path_harm in damages(), other in json_value()) {
        LINKS.with(|links| for link in links {
            let key = key(link, "WO 1");
            let path = link.url_for(Message::Sync, &key).path().replacen(link.url.path(), "", 1);
            let sound = link.sync_body(&key, count(12), None, Refusal::new(Some("a"), Some("b")).as_ref(), now()).to_string();
            for path in [&path, "indication", &String::from_utf8_lossy(&damage(&path, &path_harm))] {
                for body in [damage(&sound, &harm), other.to_string().into_bytes()] {
                    let errors = [
                        link.read_indication(path, &body).err(),
                        link.read_fetch(path).err(),
                        link.read_sync(path, &body).err(),
                        link.read_task(&body).err(),
                    ];
                    assert!(errors.iter().flatten().all(|error| error.to_string().len() < 200), "{errors:?}");
                }
            }
        });
    }

    #[test]
    fn a_message_reads_back_as_sent(org_id in id(), task_id in id(), n in 1..=Count::MAX.get(), reason in "[a-z].{0,5}") {
        LINKS.with(|links| for link in links {
            // A path that names its caller can only be read back as the caller's.
            let key = TaskKey { link: link.name.clone(), org_id: link.org_id.clone().unwrap_or(org_id.clone()), task_id: task_id.clone() };
            let count = count(n.into());
            let encoded = |message| link.url_for(message, &key).path().replacen(link.url.path(), "", 1);
            let decoded = percent_encoding::percent_decode_str(&encoded(Message::Fetch)).decode_utf8_lossy().into_owned();
            assert_eq!([encoded(Message::Fetch), decoded].map(|path| link.read_fetch(&path).unwrap()), [key.clone(), key.clone()]);

            let body = link.indication_body(&key, count, now()).to_string();
            let indication = link.read_indication(&encoded(Message::Indication), body.as_bytes()).unwrap();
            assert_eq!((&indication.key, indication.count), (&key, count));

            let body = link.sync_body(&key, count, None, Refusal::new(Some(&reason), None).as_ref(), now()).to_string();
            let sync = link.read_sync(&encoded(Message::Sync), body.as_bytes()).unwrap();
            assert_eq!((&sync.key, sync.count, &sync.refusal.unwrap().reason), (&key, count, &reason));
        });
    }

    #[test]
    fn a_write_that_is_taken_is_fetched_back_to_the_letter(written in json_value()) {
        let written = if written.is_object() { written } else { json!({"header": written}) };
        LINKS.with(|links| for link in links {
            let Ok(bare) = link.bare(written.clone()) else { continue };
            let sent = link.task_body(&key(link, "1"), &Document::new(bare.clone()).unwrap(), count(5), now());
            let (fetched_count, fetched) = link.read_task(sent.to_string().as_bytes()).unwrap();
            assert_eq!((fetched_count, fetched.value().to_string()), (count(5), bare.to_string()));
        });
    }
}
