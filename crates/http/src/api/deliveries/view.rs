//! A delivery as the API shows it. Of a callback it shows neither the headers nor the path: both may be secrets.

use equitri_config::Config;
use equitri_engine::deliver::{Prospects, Standing};
use equitri_protocol::delivery::{self, Call, DeliveryRecord, Kind, ShadowRequest, State, Verdict};
use equitri_protocol::{Event, TaskKey};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::api::outlook::{OfferedCommand, WaitingBecause};

/// How much of a delivery is shown.
#[derive(Clone, Copy)]
pub struct Detail {
    /// Its latest.
    pub calls: usize,
    pub body_bytes: usize,
}

/// One callback, notice, action or bus event.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// Also the `webhook-id` of its requests.
    id: String,
    /// For `If-Match`, with its quotation marks.
    etag: String,
    /// `action`, `notice`, `callback` or `bus`.
    #[schema(value_type = String)]
    kind: Kind,
    /// `pending`, `in_progress`, `completed`, `unknown`, `rejected`, `exhausted` or `skipped`.
    #[schema(value_type = String)]
    state: State,
    /// A target's name, `callbacks` or `bus`.
    target: String,
    link: String,
    org_id: String,
    task_id: String,
    test: bool,
    /// Its task has been erased.
    erased: bool,
    /// The type of the event that it tells of.
    event: &'static str,
    operation_id: Option<String>,
    /// A callback's scheme, host and port.
    url: Option<String>,
    /// An action's key, as the target gets it. Null once its task is erased, if it was made of the task's content.
    key: Option<String>,
    /// For an action about an element or a file: the fields by which that is known.
    #[schema(value_type = Option<Object>)]
    item: Option<Value>,
    /// The target's name for the result.
    reference: Option<String>,
    /// Why it has stopped, or was skipped.
    reason: Option<String>,
    /// Nothing more happens until it is retried or resolved.
    needs_person: bool,
    /// If it calls for attention: what happened in a planner's words, and who has to do what.
    remedy: Option<String>,
    /// The delivery that has to finish first.
    waits_for: Option<String>,
    /// What keeps it from its next call, unless that is a person: `target_paused`, `target_held`, `target_gone`,
    /// `target_shadow`, `adoption`,
    /// `name_unaccounted`, `earlier_delivery`, `clock_behind`, `rate_limit`, `backoff` or `settling`.
    waiting_because: Option<WaitingBecause>,
    /// Why its latest failed call failed. Null once it has completed.
    last_cause: Option<String>,
    /// How often it was sent in all.
    attempt_count: u32,
    lookup_count: u32,
    /// Past while its target is paused or held.
    #[schema(format = DateTime)]
    next_attempt_at: Option<String>,
    #[schema(format = DateTime)]
    created_at: String,
    #[schema(format = DateTime)]
    changed_at: String,
    /// The times that it was sent.
    attempts: Vec<Attempt>,
    /// The times that its key was looked up.
    lookups: Vec<Attempt>,
    /// What it would have sent, had its target not been in shadow mode.
    request: Option<RecordedRequest>,
    /// What its latest attempt sent, made again from its event. Null in a list, and for a callback or a bus event.
    sent_request: Option<RecordedRequest>,
    /// Whether that is known to be the very same. The settings, or a reference, can have changed since.
    sent_request_is_exact: Option<bool>,
    /// What operators did to it.
    notes: Vec<Note>,
    /// The unfinished deliveries that come after this action. Null in a list.
    follow_ups: Option<usize>,
    /// Those that would be accepted now, of `retry`, `retry_latest`, `resolve_completed`, `resolve_pending`,
    /// `resolve_skipped`, `correct_reference`, `send_again` and `withdraw`. Null in a list.
    commands: Option<Vec<OfferedCommand>>,
    /// In the answer to a command: what will come of it.
    effect: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Attempt {
    /// Counts sends and lookups together, from 1.
    number: u32,
    #[schema(format = DateTime)]
    at: String,
    /// A call to a held target, which uses up no attempt.
    probe: bool,
    /// `done`; `not_found`; `unavailable` (no effect, and may pass); `unknown` (may have had its effect); or
    /// `refused`. Null while it runs.
    #[schema(value_type = Option<String>)]
    outcome: Option<Verdict>,
    /// The HTTP status, if there was an answer.
    status: Option<u16>,
    /// The start of the answer, or why there was none.
    detail: Option<String>,
}

/// Without its headers, and without long values that are written out in the target's query: they may be secrets.
#[derive(Serialize, ToSchema)]
pub struct RecordedRequest {
    method: String,
    url: String,
    /// The JSON; or, if it is `cut`, its beginning as text.
    body: Value,
    /// The body is longer than 256 KB; in a list, than 4 KB.
    cut: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Note {
    #[schema(format = DateTime)]
    at: String,
    /// The name of an API key.
    actor: String,
    did: String,
}

impl Delivery {
    pub fn new(
        record: DeliveryRecord,
        detail: Detail,
        config: &Config,
        standing: &Standing,
        erased: &[TaskKey],
    ) -> Self {
        let DeliveryRecord { delivery, task, event, .. } = &record;
        let shown = &delivery.attempts()[delivery.attempts().len().saturating_sub(detail.calls)..];
        let attempts = |call| shown.iter().filter(|attempt| attempt.call == call).map(Attempt::from).collect();
        let note = |it: &delivery::Note| Note { at: it.at.to_string(), actor: it.actor.clone(), did: it.did.clone() };
        Self {
            id: delivery.id().to_string(),
            etag: delivery.etag(),
            kind: record.kind,
            state: delivery.state(),
            link: config.shown(task).link.to_string(),
            org_id: task.org_id.to_string(),
            task_id: task.task_id.to_string(),
            test: event.is_test(),
            erased: erased.contains(task),
            remedy: record
                .loss()
                .map(|it| [it.summary(), it.party().sentence(), it.advice.as_deref().unwrap_or_default()].join(" ")),
            event: event.name(),
            operation_id: match event {
                Event::OperationEnded(ending) => Some(ending.operation.to_string()),
                _ => None,
            },
            url: record.callback.as_ref().map(|callback| callback.url.origin().ascii_serialization()),
            item: record.purpose().bare_item().filter(Value::is_object),
            reference: delivery.reference().map(str::to_owned),
            reason: delivery.reason().map(str::to_owned),
            needs_person: delivery.needs_person(),
            waits_for: delivery.awaited().map(ToString::to_string),
            waiting_because: standing.wait_of(&record).map(|it| WaitingBecause { code: it.code, message: it.message }),
            last_cause: delivery.last_cause(standing.now),
            attempt_count: delivery.count(Call::Send),
            lookup_count: delivery.count(Call::Lookup),
            next_attempt_at: delivery.next_call_at().map(|time| time.to_string()),
            created_at: record.at.to_string(),
            changed_at: delivery.changed().to_string(),
            attempts: attempts(Call::Send),
            lookups: attempts(Call::Lookup),
            notes: delivery.notes().iter().map(note).collect(),
            target: config.deliveries.names.shown(&record.target).to_owned(),
            key: record.key.filter(|key| !key.is_empty()),
            request: record.shadow.map(|request| RecordedRequest::new(request, detail.body_bytes)),
            sent_request: None,
            sent_request_is_exact: None,
            follow_ups: None,
            commands: None,
            effect: None,
        }
    }

    pub fn with(self, prospects: Prospects, effect: Option<String>) -> Self {
        let commands =
            prospects.commands.into_iter().map(|(name, effect)| OfferedCommand { name: name.to_owned(), effect });
        Self {
            follow_ups: Some(prospects.follow_ups),
            commands: Some(commands.collect()),
            sent_request_is_exact: prospects.sent.as_ref().map(|sent| sent.is_exact),
            sent_request: prospects.sent.map(|sent| RecordedRequest::new(sent.request, usize::MAX)),
            effect,
            ..self
        }
    }
}

impl RecordedRequest {
    fn new(ShadowRequest { method, url, mut body, cut }: ShadowRequest, most_bytes: usize) -> Self {
        let cut = cut || body.len() > most_bytes;
        body.truncate(body.floor_char_boundary(most_bytes));
        let json = serde_json::from_str(&body).ok().filter(|_| !cut);
        Self { method, url, body: json.unwrap_or(Value::String(body)), cut }
    }
}

impl From<&delivery::Attempt> for Attempt {
    fn from(attempt: &delivery::Attempt) -> Self {
        let outcome = attempt.outcome.as_ref();
        Self {
            number: attempt.number,
            at: attempt.started.to_string(),
            probe: attempt.probe,
            outcome: outcome.map(|outcome| outcome.verdict),
            status: outcome.and_then(|outcome| outcome.status),
            detail: outcome.map(|outcome| outcome.detail.clone()),
        }
    }
}
