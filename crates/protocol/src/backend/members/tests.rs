//! What the system tests cannot bring about, such as a master that changes a comment or is restored with us.

use super::entry::{Obstacle, State};
use super::*;

const TERMS: MemberTerms = MemberTerms { declaration: "", can_add: true, timeout: Duration::ZERO };

fn sight<'a>(kind: MemberKind, held: &'a [TaskMember], listed: &'a [RecordMember]) -> Sight<'a> {
    let (task_changed, record_saved, settle, now) = Default::default();
    Sight { kind, listed, held, can_add: true, is_closed: false, task_changed, record_saved, settle, now }
}

/// Reviews the comments, each given by its id and its words. Gives the words that go to the record next.
fn next(ledger: &mut Ledger, held: &[(&str, &str)], listed: &[(&str, &str)]) -> Option<String> {
    let in_task =
        |(id, text): &(&str, &str)| TaskMember { id: id.to_string(), text: text.to_string(), ..Default::default() };
    let in_record = |member| {
        let TaskMember { id, text, .. } = in_task(member);
        RecordMember { id, text, is_public: true, ..Default::default() }
    };
    let (held, listed) = (Vec::from_iter(held.iter().map(in_task)), Vec::from_iter(listed.iter().map(in_record)));
    let sight = sight(MemberKind::Comment, &held, &listed);
    let notes = &mut Notes::default();
    ledger.review(&sight, notes);
    ledger.next_addition(&sight, notes, Duration::ZERO).map(|addition| addition.member.text)
}

#[test]
fn a_comment_that_the_master_edits_goes_again_and_one_that_it_only_cuts_does_not() {
    for (words, sent) in [("Gate code 9876", Some("(edited) Gate code 9876")), ("GATE CODE…", None)] {
        let (ledger, listed) = (&mut Ledger::declared(None, &TERMS, Beginning::Doubt), [("1", "Gate code 1234")]);
        assert_eq!(next(ledger, &[("c1", "Gate code 1234")], &listed), None);
        assert_eq!(next(ledger, &[("c1", words)], &listed).as_deref(), sent);
    }
}

#[test]
fn what_the_task_gains_again_after_a_restore_is_not_sent_again() {
    for (shown, reported) in [("Mind the dog", 0), ("By the API: Mind the dog", 1)] {
        let (ledger, listed) = (&mut Ledger::declared(None, &TERMS, Beginning::Doubt), [("1", shown)]);
        next(ledger, &[], &listed);
        ledger.choose(MemberKind::Comment, crate::backend::Keep::Task, None);
        assert_eq!(next(ledger, &[("c1", "Mind the dog")], &listed), None);
        assert_eq!(ledger.differences(MemberKind::Comment).len(), reported);
    }
}

#[test]
fn an_earlier_wording_that_the_task_gains_again_after_a_restore_does_not_come_back_to_its_record() {
    let (ledger, listed) = (&mut Ledger::declared(None, &TERMS, Beginning::Doubt), [("1", "Gate code 9876")]);
    next(ledger, &[], &listed);
    assert_eq!(next(ledger, &[("erp-1", "Mind the dog"), ("erp-1-2", "Gate code 9876")], &listed), None);
    assert_eq!(ledger.in_record[0].state, State::Paired);
}

#[test]
fn a_replica_that_lags_does_not_undo_an_edit_of_a_comment_that_has_yet_to_go_across() {
    let listing = |text: &str| [RecordMember { text: text.to_owned(), is_public: true, ..Default::default() }];
    let (old, new, settle) = (listing("Gate code 1234"), listing("Gate code 9876"), Duration::from_secs(60));
    for beginning in [Beginning::Fresh, Beginning::Doubt] {
        let mut ledger = Ledger::declared(None, &TERMS, beginning);
        for listed in [&old, &new, &old] {
            ledger.review(&Sight { settle, ..sight(MemberKind::Comment, &[], listed) }, &mut Notes::default());
        }
        let entry = &ledger.in_record[0];
        assert_eq!(entry.digest, new[0].digest(MemberKind::Comment));
        assert_eq!(entry.tries().map(|tries| tries.not_before), Some(Timestamp::default() + settle));
        assert_eq!(entry.marked("Gate code 9876"), "Gate code 9876");
    }
}

#[test]
fn a_file_whose_answer_was_lost_is_not_sent_again_beside_one_that_cannot_be_downloaded() {
    let (id, text) = ("f1".to_owned(), "site.txt".to_owned());
    let held = [TaskMember { id, text: text.clone(), file: Some(FileRef::new([7; 32], 5)), ..Default::default() }];
    let listed = [RecordMember { id: "8".to_owned(), text, is_public: true, ..Default::default() }];
    let before = sight(MemberKind::File, &held, &[]);
    let after = Sight { listed: &listed, now: before.now + Duration::from_secs(3600), ..before };
    let (ledger, notes) = (&mut Ledger::declared(None, &TERMS, Beginning::Fresh), &mut Notes::default());
    ledger.review(&before, notes);
    assert!(ledger.next_addition(&before, notes, Duration::ZERO).is_some());

    ledger.review(&after, notes);
    ledger.in_record[0].state = State::Stuck(Obstacle::Late);
    assert_eq!(ledger.next_addition(&after, notes, Duration::ZERO), None);
    assert_eq!(ledger.in_task[0].state, State::Stuck(Obstacle::Unclear));
}
