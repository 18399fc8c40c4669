//! Listing a record's comments or files, and adding one.

use std::collections::HashSet;
use std::io::Write;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use bytes::Bytes;
use equitri_config::backend::{AddStep, Carriage, MemberList, Members, Prepared};
use equitri_protocol::backend::{AddOutcome, Addition, Place, Position, Reading, RecordMember, TaskMember};
use equitri_protocol::delivery::{CallResult, Stakes, Verdict};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use serde_json::Value;
use tokio::time::Instant;

use super::{BackendClient, Payload, Reply};
use crate::multipart::{FilePart, Multipart};
use crate::target::{not_sent, not_yet};

const MAX_PAGES: u32 = 20;
const MAX_MEMBERS: usize = 1000;

/// A file's bytes, as the store gives them.
pub type Content = BoxStream<'static, Result<Bytes, String>>;

/// How far the lists of one kind have been read.
pub struct MemberReader<'a> {
    members: &'a Members,
    /// Those that are yet to be read to their end.
    lists: &'a [MemberList],
    position: Position,
    found: Vec<RecordMember>,
    /// Those in the list that is being read.
    ids: HashSet<String>,
}

impl<'a> MemberReader<'a> {
    pub fn new(members: &'a Members) -> Self {
        Self { members, lists: &members.lists, position: Position::default(), found: Vec::new(), ids: HashSet::new() }
    }

    pub fn is_done(&self) -> bool {
        self.lists.is_empty()
    }

    /// Whether the next step makes a call.
    pub fn calls_next(&self) -> bool {
        matches!(self.lists.first(), Some(MemberList::Apart { .. }))
    }

    /// The oldest first, as far as their ids tell.
    pub fn finish(mut self) -> Vec<RecordMember> {
        if self.found.iter().all(|member| member.id.parse::<u64>().is_ok()) {
            self.found.sort_by_key(|member| member.id.parse::<u64>().ok());
        }
        self.found
    }
}

impl BackendClient<'_> {
    /// Reads one page, or one list within the record. The error is a cause that quotes no member.
    pub async fn read_members(
        &self,
        reader: &mut MemberReader<'_>,
        names: &Value,
        record: &Value,
    ) -> Result<(), String> {
        let Some((list, later)) = reader.lists.split_first() else { return Ok(()) };
        let list_at = |place: &Place, whole: &Value| place.get(whole).and_then(Value::as_array).cloned();
        let (items, next) = match list {
            MemberList::Within(place) => (list_at(place, record).unwrap_or_default(), None),
            MemberList::Apart { listing, each } => {
                let page = self.page(listing, names.clone(), &reader.position).await;
                let page = page.map_err(|failure| failure.unquoted_cause())?;
                let next = reader.position.after(page.records.len(), page.continuation);
                match each {
                    Some(place) => (page.records.iter().filter_map(|it| list_at(place, it)).flatten().collect(), next),
                    None => (page.records, next),
                }
            }
        };
        let (count, known) = (items.len(), reader.ids.len());
        for item in items {
            let is_new = reader.ids.insert(reader.members.id.text(&item).unwrap_or_default());
            let Some(member) = self.backend.member(reader.members, item, &names["reference"])?.filter(|_| is_new)
            else {
                continue;
            };
            match reader.found.iter().find(|earlier| earlier.id == member.id) {
                None => reader.found.push(member),
                Some(earlier) if earlier.text == member.text => {}
                Some(_) => return Err(format!("two of its lists have the id {}", member.id)),
            }
        }
        if reader.found.len() > MAX_MEMBERS || next.as_ref().is_some_and(|next| next.page >= MAX_PAGES) {
            return Err(format!("there are over {MAX_MEMBERS}, or over {MAX_PAGES} pages: the filter may be ignored"));
        }
        // A backend that ignores the page's number gives the same members again.
        match next.filter(|_| count == 0 || reader.ids.len() > known) {
            Some(next) => reader.position = next,
            None => (reader.lists, reader.position, reader.ids) = (later, Position::default(), HashSet::new()),
        }
        Ok(())
    }

    /// Makes each request of `add`, all within the client's timeout. `content` is that of a file.
    pub async fn add(
        &self,
        members: &Members,
        addition: &Addition,
        (names, reading): (&Value, &Reading),
        mut content: Option<Content>,
    ) -> AddOutcome {
        let (deadline, mut all) = (Instant::now() + self.timeout, members.names(&addition.member, addition.is_note));
        names.as_object().into_iter().flatten().for_each(|(name, value)| all[name] = value.clone());
        all["version"] = reading.version.clone().into();
        let mut named = None;
        for step in &members.add {
            let content = content.take_if(|_| step.carriage.is_some());
            let reply = match self.add_step(step, &addition.member, &mut all, content, deadline).await {
                Ok(reply) => reply,
                Err(failure) => return AddOutcome::of(failure, false, None),
            };
            let outcome = self.judge(&reply, &step.request, Stakes::FollowUp, false);
            if outcome.verdict != Verdict::Done {
                return AddOutcome::of(outcome, reply.meets(self.backend.records.conflict_when.as_ref()), None);
            }
            let made = reply.json().and_then(|json| step.request.record.get(json));
            named = named.or(made.and_then(|made| members.id.text(made)).filter(|id| *id != names["reference"]));
            all["answer"] = reply.json().cloned().unwrap_or_default();
        }
        AddOutcome::Taken(named)
    }

    async fn add_step(
        &self,
        step: &AddStep,
        member: &TaskMember,
        names: &mut Value,
        content: Option<Content>,
        deadline: Instant,
    ) -> Result<Reply, CallResult> {
        // A template could not hold a large file, so its hash stands in for it there.
        names["content"] = member.file.as_ref().map(|file| file.sha256()).into();
        let request = self.prepare(&step.request, names)?;
        let payload = match step.carriage.as_ref().zip(content) {
            Some((carriage, content)) => with_file(&request, carriage, member, content).await?,
            None => Payload::json(&request),
        };
        self.call_with(&request, &Payload { is_once: true, ..payload }, &[], deadline).await
    }
}

/// The body is made in one piece of memory, so that the file is never there twice.
async fn with_file(
    request: &Prepared,
    carriage: &Carriage,
    member: &TaskMember,
    mut content: Content,
) -> Result<Payload, CallResult> {
    let file = member.file.as_ref().ok_or_else(|| not_sent("the file's bytes are not there"))?;
    let (content_type, before, after) = match carriage {
        Carriage::Raw => (member.content_type.clone(), String::new(), String::new()),
        Carriage::Multipart { field } => {
            let part = FilePart { field, name: &member.text, content_type: &member.content_type, file };
            let form = Multipart::new(request.body.as_bytes(), &part);
            let form =
                form.ok_or_else(|| not_sent("its body must be an object, whose members are the form's fields"))?;
            (form.content_type, form.before, form.after)
        }
        Carriage::Base64 => {
            // The file's name may quote the hash too, and never has the quotes of a whole value around it.
            let around = request.body.rsplit_once(&format!("\"{}\"", file.sha256()));
            let (before, after) =
                around.ok_or_else(|| not_sent("its body must have {{ content }} as a whole value"))?;
            ("application/json".to_owned(), format!("{before}\""), format!("\"{after}"))
        }
    };
    let size = if *carriage == Carriage::Base64 { file.inline_size() } else { file.size() };
    let mut body = Vec::with_capacity(before.len() + size as usize + after.len());
    body.extend(before.as_bytes());
    {
        // The encoder writes its last bytes when it is dropped.
        let mut writer: Box<dyn Write + Send> = if *carriage == Carriage::Base64 {
            Box::new(EncoderWriter::new(&mut body, &STANDARD))
        } else {
            Box::new(&mut body)
        };
        while let Some(chunk) = content.try_next().await.map_err(not_yet)? {
            writer.write_all(&chunk).map_err(not_yet)?;
        }
    }
    body.extend(after.as_bytes());
    Ok(Payload { bytes: body.into(), content_type, ..Payload::json(request) })
}
