//! A task's record of every message, decision and version.

use serde::{Deserialize, Serialize};

use crate::{Count, Document, OperationId, Timestamp};

const MAX_DETAIL_CHARS: usize = 500;

/// `D` stands for a document: the store puts a reference in its place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry<D = Document> {
    pub at: Timestamp,
    pub kind: EntryKind,
    /// The name of the API key, if the backend or an operator acted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<OperationId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// A call failed, a version was refused, or a write did not take.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    pub trace: Trace,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<D>,
    /// What `document` was made from. The entry before may have another, such as a write that was then refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<D>,
    /// There was nothing before `document`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub creates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    IndicationReceived,
    IndicationSent,
    FetchReceived,
    FetchSent,
    SyncReceived,
    SyncSent,
    Written,
    Offered,
    VersionStored,
    OperationEnded,
    AttentionRaised,
    AttentionCleared,
    Refreshed,
    Resent,
    Released,
    Dismissed,
    /// What a person has said of a loss that they mended.
    Noted,
    FileStored,
    FileRetried,
    Adopted,
    Erased,
    RecordPutRight,
    RecordResolved,
}

/// What the headers of a message say about its conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_time: Option<String>,
}

impl Entry {
    pub(crate) fn new(at: Timestamp, kind: EntryKind) -> Self {
        Self {
            at,
            kind,
            actor: None,
            count: None,
            operation: None,
            detail: None,
            failed: false,
            trace: Trace::default(),
            document: None,
            previous: None,
            creates: false,
        }
    }

    pub(crate) fn by(&mut self, actor: &str) -> &mut Self {
        self.actor = Some(actor.to_owned());
        self
    }

    pub(crate) fn message(&mut self, count: impl Into<Option<Count>>, trace: &Trace) -> &mut Self {
        (self.count, self.trace) = (count.into(), trace.clone());
        self
    }

    pub(crate) fn version(
        &mut self,
        count: impl Into<Option<Count>>,
        document: &Document,
        previous: Option<&Document>,
    ) -> &mut Self {
        (self.count, self.document) = (count.into(), Some(document.clone()));
        (self.previous, self.creates) = (previous.cloned(), previous.is_none());
        self
    }

    pub(crate) fn say(&mut self, detail: impl ToString) -> &mut Self {
        self.detail = Some(clip(&detail.to_string(), MAX_DETAIL_CHARS));
        self
    }

    pub(crate) fn fail(&mut self, cause: Option<impl ToString>) -> &mut Self {
        if let Some(cause) = cause {
            self.say(cause).failed = true;
        }
        self
    }

    pub fn map_document<D, E>(self, mut map: impl FnMut(Document) -> Result<D, E>) -> Result<Entry<D>, E> {
        let Self { at, kind, actor, count, operation, detail, failed, trace, document, previous, creates } = self;
        let (document, previous) = (document.map(&mut map).transpose()?, previous.map(map).transpose()?);
        Ok(Entry { at, kind, actor, count, operation, detail, failed, trace, document, previous, creates })
    }
}

impl Trace {
    /// For a message that follows from this one.
    pub(crate) fn follow(&self) -> Self {
        Self { test: self.test, correlation_id: self.correlation_id.clone(), ..Self::default() }
    }
}

/// Bounds a text from outside, since the record that keeps it must stay small.
pub(crate) fn clip(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
