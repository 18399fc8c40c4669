//! Checks a version of a task against the link's schema.

use equitri_protocol::files::FileRef;
use equitri_protocol::{Count, Document, Role, TaskKey, Timestamp};
use serde_json::Value;

use super::Link;
use crate::SchemaViolation;

impl Link {
    /// Checks a version that the peer has sent. A link without a schema accepts every version.
    pub fn check_schema(
        &self,
        key: &TaskKey,
        document: &Document,
        count: Count,
        now: Timestamp,
    ) -> Result<(), SchemaViolation> {
        let peer = if self.policy.role == Role::Master { Role::Follower } else { Role::Master };
        self.check_version(peer, key, document, count, now)
    }

    /// Checks a version that we would send.
    pub fn check_our_version(
        &self,
        key: &TaskKey,
        document: &Document,
        count: Count,
        now: Timestamp,
    ) -> Result<(), SchemaViolation> {
        self.check_version(self.policy.role, key, document, count, now)
    }

    /// The schema sees the task in the form that it has on the wire.
    fn check_version(
        &self,
        author: Role,
        key: &TaskKey,
        document: &Document,
        count: Count,
        now: Timestamp,
    ) -> Result<(), SchemaViolation> {
        let Some(schema) = &self.schema else { return Ok(()) };
        let mut task = self.task_body(key, document, count, now);
        self.replace_file_references(&mut task);
        schema.check(author, &task)
    }

    /// The peer gets base64 or a URL in place of a file reference, so the schema is shown a sample of that.
    fn replace_file_references(&self, task: &mut Value) {
        let Some(files) = &self.files else { return };
        let value = if files.rules.carrier.is_inline() { "ZmlsZQ==" } else { "https://connector.example/file" };
        files.rules.rewrite(task, |text| text.parse::<FileRef>().ok().map(|_| value.to_owned()));
    }
}
