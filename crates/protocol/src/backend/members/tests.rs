//! What the system tests cannot make a master do, since ours never changes a comment and is never restored with us.

use super::*;

const TERMS: MemberTerms = MemberTerms { declaration: "", can_add: true, timeout: Duration::ZERO };

/// Reviews the comments, each given by its id and its words. Gives the words that go to the record next.
fn next(ledger: &mut Ledger, held: &[(&str, &str)], listed: &[(&str, &str)]) -> Option<String> {
    let in_task =
        |(id, text): &(&str, &str)| TaskMember { id: id.to_string(), text: text.to_string(), ..Default::default() };
    let in_record = |member| {
        let TaskMember { id, text, .. } = in_task(member);
        RecordMember { id, text, is_public: true, ..Default::default() }
    };
    let sight = Sight {
        kind: MemberKind::Comment,
        listed: &Vec::from_iter(listed.iter().map(in_record)),
        held: &Vec::from_iter(held.iter().map(in_task)),
        can_add: true,
        is_closed: false,
        task_changed: None,
        record_saved: None,
        settle: Duration::ZERO,
        now: Timestamp::default(),
    };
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
