//! The two tables and the forms, beside the manual. Whole pairs are judged by the simulation of the engine.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::tables::{Changes, Finding, Move, ReadBack, Shows};
use super::*;

fn plain() -> Field {
    Field::new(Origin::Task("/a".parse().unwrap()), "/a".parse().unwrap())
}

fn timed(format: &str) -> Field {
    Field { time: TimeFormat::new(format, "Europe/Amsterdam"), ..plain() }
}

#[test]
fn the_first_table() {
    let decide = |task, record, say_the_same| Changes { task, record, say_the_same }.decide();
    assert_eq!(decide(false, false, false), Move::Nothing);
    assert_eq!(decide(false, true, false), Move::Write);
    assert_eq!(decide(true, false, false), Move::Send);
    assert_eq!(decide(true, true, true), Move::Agree);
    assert_eq!(decide(true, true, false), Move::Overrule);
}

#[test]
fn the_second_table() {
    let shows = Shows::TheOldValue { as_a_form: false };
    let old =
        ReadBack { shows, answer_was_lost: false, has_waited: true, is_unsaved: false, answer_showed_ours: false };
    let lost = ReadBack { answer_was_lost: true, ..old };
    for (read_back, finding) in [
        (ReadBack { shows: Shows::WhatWeSent, ..lost }, Finding::Agree),
        (ReadBack { has_waited: false, is_unsaved: true, ..lost }, Finding::ReadAgain),
        (ReadBack { is_unsaved: true, ..lost }, Finding::SendAgain),
        (lost, Finding::Unclear),
        (ReadBack { has_waited: false, ..old }, Finding::ReadAgain),
        (old, Finding::NotTaken),
        (ReadBack { shows: Shows::TheOldValue { as_a_form: true }, ..old }, Finding::Agree),
        (ReadBack { shows: Shows::AForm, ..old }, Finding::Agree),
        (ReadBack { shows: Shows::SomethingElse, has_waited: false, ..old }, Finding::ReadAgain),
        (ReadBack { shows: Shows::SomethingElse, answer_showed_ours: true, ..old }, Finding::Edited),
        (ReadBack { shows: Shows::SomethingElse, ..old }, Finding::Unclear),
    ] {
        assert_eq!(read_back.decide(), finding, "{read_back:?}");
    }
}

#[test]
fn what_is_a_form_of_a_value() {
    use Likeness::*;
    let same = json!([
        ["A & B", "A &amp;amp; B"],
        ["one\ntwo", "<p>one<br>two</p>"],
        ["a  b ", "a b"],
        [1.5, "1,50"],
        [true, "Yes"],
        [null, false],
        [null, ""],
        [null, "01.01.1753"],
        [null, "0001-01-01T00:00:00Z"],
        [null, "<p> </p>"],
        [null, []],
        ["2026-03-04T09:00:00+01:00", "2026-03-04T08:00:00Z"],
        ["2026-03-04T08:00:00Z", "/Date(1772611200000)/"],
    ]);
    let adjusted = json!([
        ["Straße", "STRASSE"],
        [null, 0],
        ["2026-03-04T14:00:00Z", "2026-03-04"],
        [["a", "b"], ["b", "a"]],
        ["2026-03-04T14:00:30Z", "2026-03-04T14:00:00Z"],
        ["1.10", "1.1"],
    ]);
    let rounded = json!([[0.626, 0.63], [0.626, "0.62"], [2.5, 3]]);
    let cut = json!([["Do not drill", "Do not"], ["Do not drill", "DO N..."], ["Tom & Jerry", "<p>Tom &am</p>"]]);
    let others = json!([
        ["Do not drill", ""],
        ["Do not drill", "drill"],
        ["Dam 1", "Dam 12"],
        [0.626, 0.64],
        [120, 12],
        [7, null],
        [null, "pool"],
        [true, false],
        ["2026-03-04T14:00:00Z", "2026-03-05"],
        [["a"], ["a", "b"]],
        ["use the <red> duct", "use the duct"],
        ["2026-03-04T14:00:00Z", "2026-03-04T15:00:00Z"],
    ]);
    for (pairs, likeness) in
        [(same, Some(Same)), (adjusted, Some(Adjusted)), (rounded, Some(Rounded)), (cut, Some(Cut)), (others, None)]
    {
        for pair in pairs.as_array().unwrap() {
            assert_eq!(plain().likeness(&pair[0], &pair[1]), likeness, "{pair}");
        }
    }
}

#[test]
fn lists_within_lists_take_no_longer_than_their_size() {
    let [one, other] = ["a", "b"].map(|leaf| (0..60).fold(json!(leaf), |inner, _| json!([{"in": inner}])));
    assert_eq!(plain().likeness(&one, &other), None);
}

#[test]
fn an_edit_goes_back_in_the_tasks_own_form() {
    let (day, minute) = (timed("%d-%m-%Y"), timed("%d-%m-%Y %H:%M"));
    for (field, before, edit, held, expected) in [
        (&plain(), json!("3"), json!("4,5"), json!(3), json!(4.5)),
        (&plain(), json!(3), json!(4), json!("3"), json!("4")),
        (&plain(), json!("a"), json!("<p>b &amp; c</p>"), json!("a"), json!("b & c")),
        (&plain(), json!("a"), json!(false), json!("a"), Value::Null),
        (&plain(), json!(true), json!(false), json!(true), json!(false)),
        (
            &plain(),
            json!("2026-03-04"),
            json!("2026-03-05"),
            json!("2026-03-04T14:00:00Z"),
            json!("2026-03-05T14:00:00Z"),
        ),
        (
            &plain(),
            Value::Null,
            json!("/Date(1772611200000)/"),
            json!("2026-03-01T09:00:00Z"),
            json!("2026-03-04T08:00:00Z"),
        ),
        (&timed("seconds"), json!(1772611200), json!(0), json!("2026-03-04T08:00:00Z"), Value::Null),
        (&plain(), json!("a"), json!("<p>b<img src=x></p><o:p>c</o:p>"), json!("a"), json!("b\nc")),
        (
            &plain(),
            json!({"id": 7, "town": "EDE", "floor": 2, "door": "a"}),
            json!({"id": 7, "town": "EDE", "floor": "3"}),
            json!({"town": "Ede", "floor": 2, "door": "a"}),
            json!({"town": "Ede", "floor": 3}),
        ),
        // The crew still comes at two by the clock on site.
        (&day, json!("04-03-2026"), json!("02-04-2026"), json!("2026-03-04T13:00:00Z"), json!("2026-04-02T12:00:00Z")),
        (&day, Value::Null, json!("02-04-2026"), Value::Null, json!("2026-04-02")),
        (&minute, Value::Null, json!("02-04-2026 09:30"), Value::Null, json!("2026-04-02T09:30:00+02:00")),
    ] {
        assert_eq!(field.to_task(&edit, &before, &held), Ok(expected), "{edit}");
    }
    assert!(plain().to_task(&json!("deep"), &json!(3), &json!(3)).is_err());
    assert!(plain().to_task(&json!("1,200"), &json!("900"), &json!(900)).is_err());
    assert!(plain().to_task(&json!("2026-03-04 14:00:00"), &Value::Null, &json!("2026-03-04T14:00:00+01:00")).is_err());
    assert!(day.to_task(&json!("next week"), &Value::Null, &Value::Null).is_err());
}

#[test]
fn a_place_is_read_and_written_through_arrays() {
    let [by_id, by_index] = ["/fields/[id=3]/value", "/tags/1"].map(|place| place.parse::<Place>().unwrap());
    let mut record = json!({"fields": [{"id": 1, "value": "a"}]});
    by_id.set(&mut record, json!("b"));
    by_index.set(&mut record, json!("c"));
    assert_eq!(record, json!({"fields": [{"id": 1, "value": "a"}, {"id": 3, "value": "b"}], "tags": [null, "c"]}));
    assert_eq!(by_id.get(&json!({"fields": [{"id": "3", "value": "d"}]})), Some(&json!("d")));
    assert_eq!(by_id.get(&json!({"fields": "none"})), None);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_causes_a_panic_and_each_is_the_same_as_its_html(
        sent in "[a-zß0-9&<>;#/ .,:T+…-]{0,24}",
        shown in "(-?[0-9]{1,22}|/Date\\(-?[0-9]{1,20}\\)/|[0-9]{4}-[0-9]{2}-[0-9]{2}|[a-z0-9&<>;#/ .e…]{0,24})",
    ) {
        let (sent, shown) = (Value::from(sent), Value::from(shown));
        for field in [plain(), timed("seconds"), timed("%d-%m-%Y")] {
            let _ = (field.likeness(&sent, &shown), field.to_record(&shown), field.to_task(&shown, &sent, &sent));
        }
        let words = format!("w {}", spelled(&sent).replace(';', ""));
        prop_assert_eq!(plain().likeness(&words.clone().into(), &text::as_html(&words).into()), Some(Likeness::Same));
    }
}
