use equitri_protocol::delivery::{Call, Delivery, DeliveryId, Facts, InterventionError, OnUnknown, Rules};
use equitri_protocol::delivery::{CallResult, DeliveryRecord, Verdict};
use equitri_protocol::health::{Denial, Limits};
use equitri_protocol::{TaskKey, Timestamp};
use equitri_table::Key;

use super::*;
use crate::health::{Callee, HealthRecord};

fn read_as<R: DeserializeOwned>(format: u64, sk: &str, stored: Value) -> R {
    read(&Row { key: Key::new("pk", sk), format, ..Row::default() }, stored.to_string().as_bytes()).unwrap()
}

#[test]
fn an_action_that_was_rejected_for_a_redirect_is_not_simply_sent_again() {
    let (task, now) = (TaskKey::parse("link/ORG/T1").unwrap(), Timestamp::from_millis(1_000_000));
    let rejected_with = |status, format| {
        let mut action = Delivery::new(DeliveryId::adopted(&task, "orders", None), true, now);
        let permit = action.claim(&Rules::default(), &Facts::default(), now).unwrap();
        let refusal = CallResult { status: Some(status), ..CallResult::new(Verdict::Refused, "") };
        action.finish(permit, refusal, &Rules::default(), now);
        let record = DeliveryRecord::bare_action(action, "orders", task.clone(), now, false);
        read_as::<DeliveryRecord>(format, record.id().as_str(), json!(record)).delivery
    };
    let looks_up = Rules { on_unknown: OnUnknown::Lookup, ..Rules::default() };
    for format in [1, 2] {
        assert_eq!(rejected_with(302, format).retry(&Rules::default(), "ann", now), Err(InterventionError::Unsettled));
        assert_eq!(rejected_with(302, format).retry_latest("ann", now), Err(InterventionError::MayHaveActed));
        for (status, call) in [(302, Call::Lookup), (400, Call::Send)] {
            let mut action = rejected_with(status, format);
            action.retry(&looks_up, "ann", now).unwrap();
            assert_eq!(action.claim(&looks_up, &Facts::default(), now).unwrap().call, call);
        }
    }
}

#[test]
fn a_link_keeps_its_pause_its_failure_and_its_waits() {
    let at = Timestamp::from_millis;
    let stored = json!({
        "name": "gridsz", "paused": true, "not_before": 7000, "failing": [5000, "it answered 429"], "next_turn": 9000,
        "late_calls": 3, "slow_until": 0,
    });
    let HealthRecord { callee, mut health } = read_as(2, "link", stored);
    assert_eq!(callee, Callee::Link("gridsz".to_owned()));
    assert_eq!((health.is_paused(), health.hangs()), (true, true));
    assert_eq!((health.failure(), health.asked_to_wait(at(0))), (Some((at(5000), "it answered 429")), Some(at(7000))));
    health.resume(false, at(0));
    assert_eq!(
        health.admit(Limits { per_second: Some(1), ..Limits::default() }, at(0)),
        Err(Denial::NextTurn(at(9000)))
    );
}
