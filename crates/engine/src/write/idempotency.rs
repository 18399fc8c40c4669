//! `Idempotency-Key`: the same key and request get the first answer again.

use equitri_protocol::{Id, Timestamp, canonical};
use equitri_store::idempotency::IdempotencyRecord;
use equitri_store::{Commit, Key, Store, StoreError};
use ring::digest::{SHA256, digest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{WriteRefusal, WriteRequest};

const MAX_KEY_CHARS: usize = 255;

pub struct IdempotencyKey {
    /// Each API key has keys of its own.
    scoped: String,
    /// One for each name of the link, the current one first.
    fingerprints: Vec<String>,
}

impl IdempotencyKey {
    /// The fingerprint leaves out what a faithful repeat may have renewed: the preconditions, and the callback's headers.
    pub fn new(key: &str, request: &WriteRequest) -> Result<Self, WriteRefusal> {
        if key.is_empty() || key.len() > MAX_KEY_CHARS || !key.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
            return Err(WriteRefusal::KeyMalformed(MAX_KEY_CHARS));
        }
        let WriteRequest { link, task, actor, edit, test, depends_on, callback, .. } = request;
        let callback = callback.as_ref().map(|callback| (callback.url.as_str(), &callback.template));
        let (kind, body) = edit.as_sent();
        let body = hash(&canonical(body));
        let fingerprint =
            |link: &Id| hash(&json!([task.on(link).to_string(), kind, body, test, depends_on, callback]).to_string());
        Ok(Self { scoped: format!("{actor}/{}", hash(key)), fingerprints: link.names().map(fingerprint).collect() })
    }

    /// Where its answer is stored.
    pub(super) fn place(&self) -> Key {
        IdempotencyRecord::<()>::key_of(&self.scoped)
    }

    pub(super) async fn first_answer<A: Clone + Serialize + DeserializeOwned + Send + Sync>(
        &self,
        store: &Store,
    ) -> Result<Option<A>, WriteRefusal> {
        // The answer is written with the task, and a plain read could see the task changed and no answer yet.
        match store.get_isolated::<IdempotencyRecord<A>>(&self.place()).await? {
            Some(first) if !self.fingerprints.contains(&first.fingerprint) => Err(WriteRefusal::KeyReused),
            first => Ok(first.map(|first| first.value.answer)),
        }
    }

    pub(super) fn remember<A: Clone + Serialize + DeserializeOwned + Send + Sync>(
        &self,
        answer: &A,
        expires: Timestamp,
        commit: &mut Commit,
    ) -> Result<(), StoreError> {
        let (scoped, fingerprint) = (self.scoped.clone(), self.fingerprints[0].clone());
        commit.insert(&IdempotencyRecord { scoped, fingerprint, answer: answer.clone(), expires })
    }
}

fn hash(text: &str) -> String {
    hex::encode(digest(&SHA256, text.as_bytes()))
}
