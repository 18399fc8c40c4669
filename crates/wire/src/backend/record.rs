//! Making, reading and updating one record.

use equitri_config::backend::{Prepared, Request, Version};
use equitri_config::delivery::ReferenceAt;
use equitri_protocol::backend::{Hits, ReadFailure, Reading, UpdateOutcome, spelled};
use equitri_protocol::delivery::{CallResult, MAX_REFERENCE_BYTES, Proof, Stakes, Verdict};
use serde_json::Value;
use tokio::time::Instant;

use super::{BackendClient, Payload, Reply};
use crate::target::{not_sent, not_yet};

const NO_RECORD: &str = "the answer does not show the record with this id: check `id`, and the read's `record`";

impl BackendClient<'_> {
    pub async fn create(&self, request: &Prepared, key: &str) -> Result<CallResult, CallResult> {
        let payload = Payload { is_once: true, ..Payload::json(request) };
        let reply =
            self.call_with(request, &payload, &[("idempotency-key", key)], Instant::now() + self.timeout).await?;
        let records = &self.backend.records;
        let record = reply.json().and_then(|json| records.create.record.get(json));
        let named = match &records.new_reference {
            Some(ReferenceAt::Header(name)) => reply.header(name).map(str::to_owned),
            Some(ReferenceAt::Body(place)) => reply.json().and_then(|json| json.pointer(place)).and_then(id_text),
            None => record.and_then(|record| records.id.text(record)),
        };
        let reference = match &records.reference_pattern {
            Some(pattern) => named.and_then(|text| pattern.extract(&text).map(str::to_owned)),
            None => named,
        };
        let reference = reference.filter(|reference| reference.len() <= MAX_REFERENCE_BYTES);
        // Even an answer that shows nothing of the record says that this create has just made it.
        let reading = self.reading(record.filter(|record| record.is_object()).cloned().unwrap_or_default(), &reply);
        let shown_key = self.backend.key_field().and_then(|field| field.at.get(&reading.record));
        let is_ours = reference.is_some() && shown_key.is_some_and(|shown| Hits::is_key(key, shown));
        let outcome = self.judge(&reply, &records.create, Stakes::Action, is_ours);
        Ok(CallResult { reference, record: Some(reading.into()), ..outcome })
    }

    /// `names` are those of [`Backend::names`](equitri_config::backend::Backend::names), with the reference.
    pub async fn read(&self, names: &Value) -> Result<Reading, ReadFailure> {
        let (records, failed) = (&self.backend.records, |outcome| ReadFailure::of(outcome, None, false));
        let request = self.prepare(&records.read, names).map_err(failed)?;
        let reply = self.call(&request, &[]).await.map_err(failed)?;
        let list = records.read_items.as_ref().and_then(|items| reply.items(items));
        let is_it = |record: &&Value| {
            records.id.text(record).is_some_and(|id| id.eq_ignore_ascii_case(&spelled(&names["reference"])))
        };
        let candidates = list.into_iter().flatten().chain(reply.json().filter(|_| records.read_items.is_none()));
        match candidates.filter_map(|it| records.read.record.get(it)).find(is_it) {
            Some(record) => Ok(self.reading(record.clone(), &reply)),
            None => {
                let proof = Proof { verdict: Verdict::Unavailable, remark: (reply.status < 300).then_some(NO_RECORD) };
                // A list of other records may come from a filter that was ignored.
                Err(ReadFailure::of(reply.outcome(proof), Some(&reply.body), list.is_some_and(<[_]>::is_empty)))
            }
        }
    }

    /// It is conditional on the version of `before`, if the backend has versions.
    pub async fn update(&self, names: &Value, fields: &Value, before: &Reading) -> UpdateOutcome {
        let records = &self.backend.records;
        let sending = async {
            let declared = records.update.as_ref().ok_or_else(|| not_sent("the backend has no `update`"))?;
            if before.version.is_none() && !matches!(records.version, Version::AnyETag | Version::None) {
                return Err(not_sent("the record has nothing at `version`"));
            }
            let (mut names, mut fields) = (names.clone(), fields.clone());
            let key = names["key"].as_str().unwrap_or_default();
            records.key_line.iter().for_each(|line| line.insert(&mut fields, key, &before.record));
            names["fields"] = fields;
            names["version"] = before.version.clone().into();
            let condition = before.version.as_deref().filter(|_| !declared.uses("version")).map(|it| ("if-match", it));
            Ok((declared, self.call(&self.prepare(declared, &names)?, condition.as_slice()).await?))
        };
        let (declared, reply) = match sending.await {
            Ok(answered) => answered,
            Err(failure) => return UpdateOutcome::of(failure, false, None),
        };
        let is_it = |record: &&Value| records.id.text(record).is_some_and(|id| id == names["reference"]);
        let record = reply.json().and_then(|json| declared.record.get(json)).filter(is_it);
        let is_conflict = (matches!(reply.status, 409 | 412) && !reply.meets(records.refused_when.as_ref()))
            || reply.meets(records.conflict_when.as_ref());
        let outcome = self.judge(&reply, declared, Stakes::FollowUp, record.is_some());
        UpdateOutcome::of(outcome, is_conflict, record.map(|record| self.reading(record.clone(), &reply)))
    }

    pub(super) fn prepare(&self, request: &Request, names: &Value) -> Result<Prepared, CallResult> {
        self.backend.prepare(request, names, self.test_header.is_some()).map_err(not_yet)
    }

    /// An answer that shows the record is a success, also if that has a member such as `"status": "failed"`.
    pub(super) fn judge(&self, reply: &Reply, request: &Request, stakes: Stakes, shows_record: bool) -> CallResult {
        reply.outcome(match reply.test(request.success_when.as_ref()) {
            _ if reply.meets(self.backend.records.refused_when.as_ref()) => Verdict::Refused.into(),
            None if shows_record => Verdict::Done.into(),
            test => Proof::of_send(stakes, reply.status, &reply.body, test),
        })
    }

    fn reading(&self, record: Value, reply: &Reply) -> Reading {
        let version = match &self.backend.records.version {
            Version::AnyETag => reply.header("etag").filter(|tag| tag.starts_with('"')).map(str::to_owned),
            Version::Header(name) => reply.header(name).map(str::to_owned),
            Version::At(place) => place.text(&record),
            Version::None => None,
        };
        Reading { version, ..self.backend.reading(record) }
    }
}

fn id_text(value: &Value) -> Option<String> {
    equitri_protocol::backend::Place::default().text(value)
}
