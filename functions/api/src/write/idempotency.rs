//! `Idempotency-Key`: the same key and request get the first answer again.

use equitri_connector::store::{Commit, Key, Record, Store, StoreError};
use equitri_connector::web::Problem;
use equitri_protocol::{Timestamp, canonical};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::accept::{Accepted, WriteRequest};

const MAX_KEY_CHARS: usize = 255;

pub struct IdempotencyKey {
    /// Each API key has keys of its own.
    scoped: String,
    fingerprint: String,
}

#[derive(Serialize, Deserialize)]
struct KeyRecord {
    scoped: String,
    fingerprint: String,
    answer: Accepted,
    expires: Timestamp,
}

impl IdempotencyKey {
    /// The fingerprint leaves out what a faithful repeat may have renewed: the preconditions, and the callback's headers.
    pub fn new(key: &str, request: &WriteRequest) -> Result<Self, Problem> {
        if key.is_empty() || key.len() > MAX_KEY_CHARS || !key.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
            let detail = format!("Idempotency-Key must have 1 to {MAX_KEY_CHARS} printable ASCII characters");
            return Err(Problem::bad_request("invalid_idempotency_key", detail));
        }
        let WriteRequest { task, caller, edit, test, depends_on, callback, .. } = request;
        let callback = callback.as_ref().map(|callback| (callback.url.as_str(), &callback.template));
        let (kind, body) = edit.as_sent();
        let meaning = json!([task.to_string(), kind, hash(&canonical(body)), test, depends_on, callback]);
        Ok(Self { scoped: format!("{}/{}", caller.name, hash(key)), fingerprint: hash(&meaning.to_string()) })
    }

    pub async fn first_answer(&self, store: &Store) -> Result<Option<Accepted>, Problem> {
        match store.get::<KeyRecord>(&key_of(&self.scoped)).await? {
            Some(first) if first.fingerprint != self.fingerprint => Err(Problem::unprocessable(
                "idempotency_key_reused",
                "this Idempotency-Key was used for another request",
            )),
            first => Ok(first.map(|first| first.value.answer)),
        }
    }

    pub fn remember(&self, answer: &Accepted, expires: Timestamp, commit: &mut Commit) -> Result<(), StoreError> {
        let (scoped, fingerprint) = (self.scoped.clone(), self.fingerprint.clone());
        commit.put(&KeyRecord { scoped, fingerprint, answer: answer.clone(), expires }, None).map(drop)
    }
}

impl Record for KeyRecord {
    fn key(&self) -> Key {
        key_of(&self.scoped)
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires)
    }
}

fn key_of(scoped: &str) -> Key {
    Key::new(format!("idempotency/{scoped}"), "answer")
}

fn hash(text: &str) -> String {
    hex::encode(digest(&SHA256, text.as_bytes()))
}
