//! What a backend makes of a comment and of a file.

use std::time::Duration;

use bytes::Bytes;
use equitri_config::backend::Members;
use equitri_protocol::backend::{
    AddOutcome, Addition, MOMENT, MemberKind, Reading, RecordMember, Resemblance, TaskMember, resemblance,
};
use futures::{StreamExt, stream};
use serde_json::Value;

use super::{Grade, Trial, cause};
use crate::backend::MemberReader;
use crate::reference_to;

const COMMENT: &str = "A test by equitri: Søren & Zoë's box is <1 m from the door.\nThis is not real work.";
const FILE_NAME: &str = "equitri-test.txt";
const FILE: &[u8] = b"A test by equitri. This is not real work.\n";
/// So that the record's time can show that it has moved.
const A_SECOND_LATER: Duration = Duration::from_millis(1100);

impl Trial<'_> {
    /// Adds one member, and looks for it. Gives the record as it is afterwards.
    pub(super) async fn member(&mut self, members: &Members, names: &Value, before: Reading) -> Option<Reading> {
        let (kind, subject) = (members.kind, members.kind.plural());
        let earlier = self.list(members, names, &before).await?;
        if members.add.is_empty() {
            self.note(subject, Grade::Ok, "are listed. Without `add`, none goes to the backend");
            return Some(before);
        }
        if members.is_apart() {
            tokio::time::sleep(A_SECOND_LATER).await;
        }
        let addition = Addition { kind, member: sample(kind), is_note: false };
        let content = stream::iter([Ok(Bytes::from_static(FILE))]).boxed();
        let failure = match self.client.add(members, &addition, (names, &before), Some(content)).await {
            AddOutcome::Taken(_) => None,
            AddOutcome::Refused(it) | AddOutcome::Lost(it) | AddOutcome::NotSent(it) => Some(cause(&it)),
        };
        if let Some(cause) = failure {
            self.note(subject, Grade::Fail, format!("`add` fails: {cause}"));
            return Some(before);
        }

        for wait in [Duration::ZERO, MOMENT] {
            tokio::time::sleep(wait).await;
            let after = self.read_quietly(names).await?;
            let listed = self.list(members, names, &after).await?;
            if let Some(new) = listed.iter().find(|member| earlier.iter().all(|old| old.id != member.id)) {
                self.judge_member(members, &addition.member, new, names).await;
                self.judge_poll(members, &before, &after);
                return Some(after);
            }
        }
        self.note(subject, Grade::Fail, "`add` is taken, and nothing new is listed: check `list` and its places");
        self.read_quietly(names).await
    }

    async fn list(&mut self, members: &Members, names: &Value, reading: &Reading) -> Option<Vec<RecordMember>> {
        let mut reader = MemberReader::new(members);
        while !reader.is_done() {
            let read = self.client.read_members(&mut reader, names, &reading.record).await;
            self.passed(members.kind.plural(), read.map_err(|cause| format!("`list` fails: {cause}")))?;
        }
        Some(reader.finish())
    }

    async fn judge_member(&mut self, members: &Members, sent: &TaskMember, shown: &RecordMember, names: &Value) {
        let (kind, subject) = (members.kind, members.kind.plural());
        let (grade, message) = match resemblance(kind, (&sent.text, sent.size), (&shown.text, shown.size)) {
            Some(Resemblance::Same) => (Grade::Ok, format!("ours is added, and listed as {}", shown.id)),
            Some(_) => (Grade::Warn, format!("ours is listed in another form: {:?}", shown.text)),
            None if kind == MemberKind::File => {
                (Grade::Warn, format!("ours is listed as {:?}: check `name`", shown.text))
            }
            None => (
                Grade::Fail,
                format!("ours is listed as {:?}, and would come back: check `text` and `html`", shown.text),
            ),
        };
        self.note(subject, grade, message);
        for name in members.lacks_for_public(&shown.item) {
            let message =
                format!("`public` asks for item.{name}, which ours lacks: make sure that a private one has it");
            self.note(subject, Grade::Warn, message);
        }
        if !shown.is_public {
            self.note(subject, Grade::Warn, "`public` does not hold for ours, so one like it would not go to the peer");
        }
        if kind == MemberKind::File {
            match self.client.download(members, shown, names, u64::from(u16::MAX)).await {
                Ok(file) if file.bytes == FILE => self.note(subject, Grade::Ok, "ours is downloaded whole"),
                Ok(_) => {
                    self.note(subject, Grade::Fail, "ours comes back with other bytes: check `add` and `download`")
                }
                Err(failure) => {
                    self.note(subject, Grade::Fail, format!("ours cannot be downloaded: {}", failure.cause()))
                }
            }
        }
    }

    fn judge_poll(&mut self, members: &Members, before: &Reading, after: &Reading) {
        if !members.is_apart() || members.changed.is_some() || self.client.backend.records.changed.is_none() {
            return;
        }
        let (subject, minutes) = (members.kind.plural(), self.client.backend.records.reread.as_secs().div_ceil(60));
        if after.updated > before.updated {
            return self.note(subject, Grade::Ok, "a new one moves the record's time, so the poll finds it");
        }
        let mend =
            format!("only the reread finds it, within {minutes} min. Add `changed` under `{subject}`, or a webhook");
        self.note(subject, Grade::Warn, format!("a new one does not move the record's time, so {mend}"));
    }
}

fn sample(kind: MemberKind) -> TaskMember {
    let file = reference_to(FILE);
    match kind {
        MemberKind::Comment => {
            TaskMember { text: COMMENT.to_owned(), author: Some("equitri".into()), ..TaskMember::default() }
        }
        MemberKind::File => TaskMember {
            text: FILE_NAME.to_owned(),
            size: Some(file.size()),
            content_type: "text/plain".to_owned(),
            file: Some(file),
            ..TaskMember::default()
        },
    }
}
