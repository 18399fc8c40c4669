//! Why a delivery needs a person, and who that is.

use super::{Call, DeliveryRecord, Kind, State};
use crate::{AttentionCode, Loss, Mend, Party, Subject};

const FAILED: &[Mend] = &[Mend::Retry, Mend::Skip];
const IN_DOUBT: &[Mend] = &[Mend::Completed, Mend::Send, Mend::Skip];

impl DeliveryRecord {
    /// Whether a person is asked to look for it in its target.
    pub fn may_have_arrived(&self) -> bool {
        self.loss().is_some_and(|loss| loss.mends.contains(&Mend::Completed))
    }

    /// What its task has to show of it. `None` unless it calls for attention.
    pub fn loss(&self) -> Option<Loss> {
        let Self { delivery, target, .. } = self;
        if !delivery.calls_for_attention() {
            return None;
        }
        let it = match self.kind {
            Kind::Action if self.after.is_none() => "the work order",
            Kind::Action => "an addition to the work order",
            Kind::Notice if self.after.is_some() || !delivery.needs_person() => "an update of the work order",
            Kind::Notice | Kind::Callback | Kind::Bus => "a notice",
        };
        let last = delivery.attempts().last().and_then(|attempt| Some((attempt.call, attempt.outcome.as_ref()?)));
        let status = last.and_then(|(_, outcome)| outcome.status);
        let answer = status.map(|status| format!(" It answered {status}.")).unwrap_or_default();
        let (summary, party, advice, mends) = match (delivery.state(), last) {
            (State::Unknown, _) => (
                format!("Nobody knows whether {target} has got {it}."),
                Party::Desk,
                "Look for it in the target, and say what you find. To send it unseen may make it twice.",
                IN_DOUBT,
            ),
            (State::Rejected, Some((Call::Lookup, _))) => (
                format!("Asking {target} whether it already has {it} gave no clear answer.{answer}"),
                Party::Operator,
                "It may exist. Mend the lookup's settings and retry it; or look in the target, and say what you find.",
                &[Mend::Retry, Mend::Completed, Mend::Send, Mend::Skip][..],
            ),
            (State::Rejected, Some((_, outcome))) if outcome.status.is_none() => (
                format!("Our own settings could not make {it} for {target}: {}", outcome.detail),
                Party::Operator,
                "Nothing was sent, and the target is not at fault. Mend the configuration or the task, then retry it.",
                FAILED,
            ),
            (State::Rejected, _) => (
                format!("{target} has refused {it}.{answer}"),
                Party::Backend,
                "Read the target's answer, have the cause mended there or in the task, then retry it.",
                FAILED,
            ),
            (State::Exhausted, _) => (
                format!("{target} was out of order for so long that {it} was given up."),
                Party::Backend,
                "Retry it once the target works again.",
                FAILED,
            ),
            _ => (
                format!("The task has no work order, so {it} was not sent to {target}."),
                Party::Desk,
                "Backfill the order's target, or adopt the order. Dismiss this if the task needs none.",
                &[][..],
            ),
        };
        let (id, state, reason) = (delivery.id(), delivery.state().as_str(), delivery.reason().unwrap_or_default());
        let message = format!("The delivery {id} to {target} is {state}: {reason}.");
        let key = self.key.as_ref().filter(|key| !key.is_empty()).map(|key| format!("Its key is {key}."));
        let mut loss = Loss::new(AttentionCode::DeliveryFailed, Subject::Delivery(id.clone()), &message)
            .in_plain_words(&summary, key.as_deref())
            .mended_by(party, mends);
        loss.advice = Some(advice.to_owned());
        loss.target = Some(target.clone());
        loss.calls = delivery.attempts().last().map(|attempt| attempt.number);
        Some(loss)
    }
}
