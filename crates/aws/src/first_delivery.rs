//! A worker that has made a delivery goes on to send it. That saves a message and an invocation.
//!
//! The delivery is stored as due all the same. So if the worker stops first, the schedule finds it.

use std::cell::RefCell;

use equitri_engine::work::{WakeUp, Work};
use equitri_protocol::Timestamp;

tokio::task_local! {
    /// Only one, so that a slow target keeps no other waiting.
    static KEPT: RefCell<Option<Work>>;
}

/// Runs the work. If that is a fan-out, it also runs the first delivery that it would send a wake-up for.
pub(crate) async fn run_with_first_delivery<E>(
    work: &Work,
    run: impl AsyncFn(&Work) -> Result<(), E>,
) -> Result<(), E> {
    if !matches!(work, Work::FanOut(..)) {
        return run(work).await;
    }
    let keeping = async { (run(work).await, KEPT.with(RefCell::take)) };
    let (fanned_out, kept) = KEPT.scope(RefCell::default(), keeping).await;
    match kept {
        Some(delivery) => fanned_out.and(run(&delivery).await),
        None => fanned_out,
    }
}

/// Whether the worker that sends this wake-up will see to it itself.
pub(crate) fn keep_for_this_worker(wake_up: &WakeUp, now: Timestamp) -> bool {
    let is_ready = wake_up.at <= now && matches!(wake_up.work, Work::Deliver(_));
    let take =
        |kept: &RefCell<Option<Work>>| *kept.borrow_mut().get_or_insert_with(|| wake_up.work.clone()) == wake_up.work;
    is_ready && KEPT.try_with(take) == Ok(true)
}

#[cfg(test)]
mod tests {
    use equitri_engine::work::DuePartition;
    use equitri_protocol::TaskKey;
    use equitri_protocol::delivery::DeliveryId;

    use super::*;

    #[tokio::test]
    async fn only_the_first_delivery_that_events_make_is_kept() {
        let delivery = |digit: &str| Work::Deliver(DeliveryId::parse(&format!("dlv_{}", digit.repeat(40))).unwrap());
        let (handled, sent, now) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()), Timestamp::default());
        let handle = async |work: &Work| {
            handled.borrow_mut().push(work.clone());
            for work in [delivery("1"), delivery("2")] {
                let wake_up = DuePartition::deliveries("erp").wake_up(work, now);
                sent.borrow_mut().extend((!keep_for_this_worker(&wake_up, now)).then_some(wake_up.work));
            }
            Ok::<_, ()>(())
        };
        let events = Work::FanOut(TaskKey::parse("a/b/c").unwrap(), 1);
        run_with_first_delivery(&events, handle).await.unwrap();
        assert_eq!(handled.take(), [events, delivery("1")]);
        assert_eq!(sent.take(), [delivery("2"), delivery("1"), delivery("2")]);
    }
}
