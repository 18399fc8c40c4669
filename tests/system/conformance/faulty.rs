use futures::future::join_all;

use super::follower::{Fault, Follower};
use super::run::{Relay, Report};
use crate::harness::{Mock, Reply, equitri};

async fn check(fault: Fault) -> Report {
    let relay = Relay::start().await;
    let follower = Follower::start(&relay.mock.url, fault).await;
    let report = relay.check(&follower.mock.url, &["--wait", "1"]).await.report().await;
    for request in follower.mock.received() {
        assert_eq!(request.header("x-gridsz-test"), Some("TRUE"), "{request:?}");
    }
    report
}

/// Each of `rules` is a part of a rule's words, and `cause` a part of what the report says of the first.
#[track_caller]
fn assert_breaks(report: &Report, fault: Fault, rules: &[&str], cause: &str) {
    let broken = report.broken();
    let as_expected = broken.len() == rules.len() && broken.iter().zip(rules).all(|(rule, part)| rule.contains(part));
    assert!(as_expected && report.text.contains(cause), "{fault:?}\n{}{}", report.progress, report.text);
    assert_eq!(report.code, i32::from(!rules.is_empty()));
    assert!(report.xml.contains(&format!(r#"failures="{}""#, rules.len())) && report.xml.contains(cause));
}

#[tokio::test]
async fn each_fault_breaks_its_own_rule_and_no_other() {
    let cases: &[(Fault, &[&str], &str)] = &[
        (Fault::None, &[], ""),
        (Fault::FailsIndications, &["An INDICATION is answered"], "answered 500"),
        (Fault::NeverFetches, &["An INDICATION brings a FETCH"], "no FETCH came within 1 s"),
        (Fault::NeverSyncs, &["gets a SYNC that accepts"], "no SYNC came"),
        (Fault::SyncsAnnouncedCount, &["the count that was fetched"], "fetched version 4, and its SYNC has 2"),
        (Fault::LosesComments, &["fetched back", "Unknown fields", "higher count"], "/comments did not come back"),
        (Fault::DropsUnknownFields, &["Unknown fields"], "/equitriCheck did not come back"),
        (Fault::RoundsNumbers, &["Unknown fields"], "/equitriCheck/large came back changed"),
        (Fault::KeepsFirstVersion, &["higher count replaces"], "it shows version 1, and not 4"),
        (Fault::IgnoresRepeats, &["A repeated INDICATION"], "no FETCH came"),
        (Fault::RetriesSync, &["is not retried"], "one INDICATION brought 3 SYNCs"),
        (Fault::SyncsWithoutTask, &["brings no task"], "it sent a SYNC after"),
        (Fault::TakesOtherIdentity, &["another connection or type"], "a SYNC after a version with another /"),
        (Fault::GivesUpOnTask, &["after a bad one"], "no FETCH came"),
        (Fault::Echoes, &["not announced back"], "nothing but what the master sent"),
        (Fault::InventsTasks, &["gets 404"], "it answered with success"),
        (Fault::NeedsRequestId, &["optional ones may be missing"], "answered 400"),
        (Fault::TakesAnyToken, &["without the right token"], "with a wrong token was answered with success"),
        (Fault::PresentsWrongToken, &["carry its token"], "in its FETCH, the token is not one"),
        (Fault::DropsTestHeader, &["carry the test header"], "its FETCH lacks x-gridsz-test"),
    ];
    let reports = join_all(cases.iter().map(|(fault, ..)| check(*fault))).await;
    for (report, (fault, rules, cause)) in reports.iter().zip(cases) {
        assert_breaks(report, *fault, rules, cause);
    }
}

#[tokio::test]
async fn a_fault_in_announcing_an_edit_is_named() {
    let cases: [(Fault, &str, &[&str], &str); 4] = [
        (Fault::EditsWithoutCounting, "60", &["An edit is announced"], "announced 1"),
        (Fault::NeverRepeats, "2", &["An INDICATION is repeated"], "no second INDICATION came"),
        (Fault::RepeatsAtOnce, "60", &["10 seconds apart"], "ms apart"),
        (Fault::FailsSyncs, "60", &["10 seconds apart", "The master's SYNC"], "answered 500"),
    ];
    let play = async |(fault, wait, rules, cause)| {
        let relay = Relay::start().await;
        let follower = Follower::start(&relay.mock.url, fault).await;
        let mut run = relay.check(&follower.mock.url, &["--edit", "--wait", wait]).await;
        follower.edit(&run.task_to_edit().await).await;
        assert_breaks(&run.report().await, fault, rules, cause);
    };
    join_all(cases.map(play)).await;
}

#[tokio::test]
async fn a_followers_words_stay_text_and_what_it_blocked_is_not_called_kept() {
    let report = check(Fault::Refuses).await;
    assert_eq!(report.broken(), ["A valid version gets a SYNC that accepts it"]);
    assert!(report.text.contains(r#"its SYNC refuses: <b>"no" & \u001b[2J"#), "{}", report.text);
    assert!(report.xml.contains("&lt;b&gt;&quot;no&quot; &amp; \\u001b[2J\u{fffd}\"/>"), "{}", report.xml);
    assert!(report.text.contains("Unknown fields come back unchanged (not observed: a step before it failed)"));
}

#[tokio::test]
async fn a_follower_that_cannot_be_talked_to_gets_no_verdict() {
    for (status, mend) in [(None, "is running"), (Some(401), "EQUITRI_CHECK_TOKEN"), (Some(404), "--config")] {
        let (relay, follower) = (Relay::start().await, Mock::start().await);
        follower.answer(move |_| status.map_or_else(Reply::reset, Reply::status));
        let report = relay.check(&follower.url, &[]).await.report().await;
        assert_eq!((report.code, report.text.as_str()), (2, ""));
        assert!(report.progress.contains(mend) && report.xml.contains("<error "), "{report:?}");
    }
}

#[tokio::test]
async fn a_wrong_argument_is_named_before_any_message_is_sent() {
    let (dir, follower) = (tempfile::tempdir().unwrap(), Mock::start().await);
    std::fs::write(dir.path().join("list.json"), "[]").unwrap();
    let taken = follower.url.trim_start_matches("http://");
    for (token, arguments, cause) in [
        ("", ["--org", "ORG"], "set EQUITRI_CHECK_TOKEN"),
        ("a", ["--task", "list.json"], "the task in list.json"),
        ("a", ["--junit", "missing/junit.xml"], "cannot be written"),
        ("a", ["--listen", taken], "choose another with --listen"),
    ] {
        let mut command = equitri();
        command.current_dir(&dir).env("EQUITRI_CHECK_TOKEN", token).args(["check", &follower.url]).args(arguments);
        let output = command.output().await.unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && message.contains(cause), "{message}");
    }
    assert!(follower.received().is_empty());
}
