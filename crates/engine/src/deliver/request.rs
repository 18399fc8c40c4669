//! The URL and the body of a delivery: the same for every attempt, while the configuration is.

use bytes::Bytes;
use equitri_config::Config;
use equitri_config::backend::{Backend, Prepared};
use equitri_config::delivery::{BUS, Destination, Fill, Target};
use equitri_protocol::delivery::{Address, CallResult, DeliveryRecord, Payload};
use equitri_protocol::{Document, Event, OperationState, TaskKey};
use equitri_store::StoreError;
use equitri_wire::target::{pieces_of, secret_url};
use reqwest::Url;
use serde_json::{Map, Value, json};

use super::file_body::with_file;
use super::recipient::read_task;
use crate::connector::Connector;

pub(super) struct Request {
    pub method: &'static str,
    /// It may be shown. [`Materials::url_of`] gives the one to call.
    pub url: Url,
    pub body: Bytes,
    pub content_type: String,
    /// For a body that is a file.
    pub disposition: Option<String>,
}

/// All that a delivery's calls need.
pub(super) struct Materials<'a> {
    pub connector: &'a Connector,
    pub record: DeliveryRecord,
    task: TaskKey,
    /// The task at the event, if the request needs it.
    pub document: Option<Document>,
    /// None for a callback.
    pub target: Option<&'a Target>,
    /// That of the action which it follows.
    pub reference: Option<String>,
    /// The URL that its target keeps as a secret, or the outcome of a call that lacks it.
    secret_url: Option<Result<Url, CallResult>>,
    /// Or why there can be none.
    pub request: Result<Request, String>,
}

impl<'a> Materials<'a> {
    pub async fn unless_for_bus(connector: &'a Connector, record: &DeliveryRecord) -> Result<Option<Self>, StoreError> {
        if record.target == BUS { Ok(None) } else { Self::gather(connector, record).await.map(Some) }
    }

    pub async fn gather(connector: &'a Connector, record: &DeliveryRecord) -> Result<Self, StoreError> {
        let target = connector.config.deliveries.target(&record.target);
        let template = match &record.callback {
            Some(callback) => callback.template.as_deref(),
            None => target.and_then(|target| target.template.as_deref()),
        };
        let keeps_task = target.is_some_and(|target| target.has_task_fields() || target.backend.is_some());
        let reads_task = template.is_some() || keeps_task;
        // The default body has the task only where the event does.
        let needed = if reads_task { record.task_document() } else { record.event.document() };
        let document = read_task(connector, &record.task, needed).await?;
        let reference = match &record.after {
            Some(action) => {
                connector.store.delivery(action).await?.and_then(|it| it.delivery.reference().map(Into::into))
            }
            None => None,
        };
        // A follow-up in shadow mode has no order, and so no reference.
        let is_shown = target.is_some_and(|target| target.shadow) && record.after.is_some();
        let secret_url = match target.and_then(|target| destination(target, record).secret()) {
            Some(secret) => Some(secret_url(secret, &connector.secrets, &connector.config.network).await),
            None => None,
        };
        let mut materials = Self {
            connector,
            record: record.clone(),
            task: record.named_task(),
            // A batch makes its calls side by side, so a parsed task is kept past the request only if it is needed.
            document: document.clone().filter(|_| keeps_task),
            target,
            reference: reference.or_else(|| is_shown.then(|| "REFERENCE".to_owned())),
            secret_url,
            request: Err(String::new()),
        };
        materials.request = match (materials.build_request(template, document), target.and_then(|it| it.file.as_ref()))
        {
            (Ok(request), Some(form)) => with_file(connector, request, record, form, template.is_some()).await?,
            (request, _) => request,
        };
        Ok(materials)
    }

    fn build_request(&self, template: Option<&str>, document: Option<Document>) -> Result<Request, String> {
        let (record, deliveries) = (&self.record, &self.connector.config.deliveries);
        record.defect.clone().map_or(Ok(()), Err)?;
        if let Some(backend) = self.target.and_then(|target| target.backend.as_deref()) {
            return self.create(backend).map(|create| Request::json(create.method, create.url, create.body.into()));
        }
        let (method, url) = match (&record.callback, self.target) {
            // The allow-list may have changed since the write.
            (Some(callback), _) => match deliveries.callbacks.check(&callback.url) {
                Ok(()) => ("POST", callback.url.clone()),
                Err(problem) => return Err(format!("its URL {problem}")),
            },
            (None, Some(target)) => {
                if target.test_url.is_none() && record.event.is_test() && record.key.is_some() {
                    return Err("test_url is gone".into());
                }
                let url = destination(target, record).shown_url(self.fill());
                (target.method, url.map_err(|error| format!("in its URL, {error}"))?)
            }
            (None, None) => return Err("its target is not in the configuration".into()),
        };

        let mut payload = Payload::new(&self.task, record.at, &record.event);
        let extras = [("key", json!(record.key)), ("item", json!(record.item)), ("reference", json!(self.reference))];
        payload
            .data
            .fields
            .extend(extras.into_iter().filter(|(_, it)| !it.is_null()).map(|(name, it)| (name.into(), it)));
        let body = match template {
            Some(name) => {
                let body = deliveries.templates.render(name, template_values(record, payload, document));
                body.map_err(|error| format!("the template {name} {error}"))?.into_bytes()
            }
            None => {
                payload.data.task = document;
                serde_json::to_vec(&payload).map_err(|error| error.to_string())?
            }
        };
        Ok(Request::json(method, url, body))
    }

    /// The request that makes the task's record.
    pub fn create(&self, backend: &Backend) -> Result<Prepared, String> {
        let key = self.record.key.as_ref().filter(|_| self.record.can_make_record());
        let (key, task) = key
            .zip(self.document.as_ref())
            .ok_or("its target has become a backend, which has one record for each task")?;
        backend.create(&self.task, key, task.value(), self.record.event.is_test())
    }

    pub fn fill(&self) -> Fill<'_> {
        let record = &self.record;
        Fill {
            task: &self.task,
            document: self.document.as_ref().map(Document::value),
            item: record.item.as_ref(),
            key: record.key.as_deref(),
            reference: self.reference.as_deref(),
        }
    }

    pub fn address(&self) -> Address {
        let Some(target) = self.target else { return Address::default() };
        let headers = json!(target.plain_headers());
        let digest_of = |url: Url| digest(&format!("{url} {headers}"), &[]);
        // A secret's new value may lead to another system, so it is a new address.
        let send = match &self.secret_url {
            Some(url) => url.clone().ok(),
            None => target.url.shown_url(self.fill()).ok(),
        };
        let lookup = target.action.as_ref().and_then(|action| action.lookup.as_ref()?.url.to_url(self.fill()).ok());
        Address { send: send.map(digest_of), lookup: lookup.map(digest_of) }
    }

    /// Where the request goes. Only a URL that is kept as a secret is shown as something other than HTTP.
    pub fn url_of(&self, request: &Request) -> Result<Url, CallResult> {
        let is_written = ["http", "https"].contains(&request.url.scheme());
        self.secret_url.clone().filter(|_| !is_written).unwrap_or_else(|| Ok(request.url.clone()))
    }

    /// What an answer must not be shown to repeat of a URL that is kept as a secret.
    pub fn secret_pieces(&self) -> Vec<String> {
        self.secret_url.iter().flatten().flat_map(pieces_of).map(String::from).collect()
    }
}

fn destination<'a>(target: &'a Target, record: &DeliveryRecord) -> &'a Destination {
    target.test_url.as_ref().filter(|_| record.event.is_test()).unwrap_or(&target.url)
}

impl Request {
    pub fn json(method: &'static str, url: Url, body: Vec<u8>) -> Self {
        Self { method, url, body: body.into(), content_type: "application/json".to_owned(), disposition: None }
    }

    pub fn fingerprint(&self) -> u64 {
        digest(&format!("{} {}\n", self.method, self.url), &self.body)
    }
}

fn digest(head: &str, body: &[u8]) -> u64 {
    let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
    digest.update(head.as_bytes());
    digest.update(body);
    digest.finish().as_ref().first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
}

/// Whether the target's `when` holds for the record's event, with the task as `document`.
pub(super) fn is_wanted(
    config: &Config,
    target: &Target,
    record: &DeliveryRecord,
    document: Option<&Document>,
) -> Result<bool, String> {
    let Some(when) = &target.when else { return Ok(true) };
    let mut values =
        template_values(record, Payload::new(&record.named_task(), record.at, &record.event), document.cloned());
    values.extend(record.item.clone().map(|item| ("item".to_owned(), item)));
    let templates = &config.deliveries.templates;
    when.holds(templates, &templates.context(values))
}

/// The fields of the default body's `data`, and what that leaves out to stay small.
fn template_values(record: &DeliveryRecord, payload: Payload, document: Option<Document>) -> Map<String, Value> {
    let mut values = payload.data.fields;
    let mut set = |name: &str, value| values.insert(name.to_owned(), value);
    set("id", json!(record.id()));
    set("type", json!(payload.name));
    set("timestamp", json!(payload.timestamp));
    set("task", document.map_or(Value::Null, |document| document.to_value()));
    if let Event::OperationEnded(ending) = &record.event {
        let outcome = &ending.outcome;
        let text = match outcome.state {
            OperationState::Pending => "The write is on its way.",
            OperationState::Confirmed => "Every change took.",
            OperationState::Rejected => "The peer refused the write.",
            OperationState::Overruled => "Some change did not take, because the master's version won.",
            OperationState::Cancelled => "The write was cancelled.",
        };
        let message = outcome.clarification.as_deref().or(outcome.reason.as_deref()).unwrap_or(text);
        let code = outcome.reason.as_deref().filter(|_| outcome.state == OperationState::Rejected);
        let error = json!({"code": code.unwrap_or(outcome.state.as_str()), "message": message});
        set("text", json!(text));
        set("error", if outcome.state == OperationState::Confirmed { Value::Null } else { error });
        set("differences", json!(outcome.differences));
        set("adjustments", json!(outcome.adjustments));
    }
    values
}
