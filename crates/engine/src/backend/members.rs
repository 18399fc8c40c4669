//! A run's calls about comments and files.

use equitri_config::backend::Members;
use equitri_protocol::backend::{AddOutcome, Addition, Lists, MemberKind, Reading, RecordMember};
use equitri_protocol::files::FileFailure;
use equitri_store::StoreError;
use equitri_wire::backend::{BackendClient, Content, MemberReader};
use equitri_wire::download::Downloaded;
use equitri_wire::reference_to;
use equitri_wire::target::{not_sent, not_yet};
use futures::{StreamExt, TryStreamExt};
use tokio::sync::SemaphorePermit;
use tokio::time::Instant;

use super::run::{LONGEST_RUN, Run};
use crate::connector::ROOM_FOR_FILES;

/// At worst a file is in memory so many times, which is while its base64 is decoded.
const COPIES_OF_A_FILE: u64 = 4;
const NO_ROOM: &str = "other files were using the memory that it needs";

impl<'a> Run<'a> {
    /// A list that fails holds up neither the other nor the fields.
    pub(super) async fn list(&mut self, reading: &Reading) -> Result<Lists, StoreError> {
        let mut lists = Lists::from_fn(|_| Ok(Vec::new()));
        for kind in MemberKind::BOTH {
            let Some(members) = self.open.members(kind) else { continue };
            let (mut reader, mut read, began) = (MemberReader::new(members), Ok(()), Instant::now());
            while read.is_ok() && !reader.is_done() {
                if began.elapsed() > LONGEST_RUN {
                    read = Err(format!("that takes over {} seconds", LONGEST_RUN.as_secs()));
                    break;
                }
                if reader.calls_next() {
                    self.take_turn().await?;
                }
                read = self.client.read_members(&mut reader, &self.names, &reading.record).await;
            }
            lists[kind] = read.map(|()| reader.finish());
        }
        Ok(lists)
    }

    pub(super) async fn add(&mut self, addition: &Addition, reading: &Reading) -> Result<AddOutcome, StoreError> {
        let Some(members) = self.open.members(addition.kind) else {
            return Ok(AddOutcome::Refused(not_sent("it is gone")));
        };
        for _ in &members.add {
            self.take_turn().await?;
        }
        let Some(file) = &addition.member.file else {
            return Ok(self.add_in_time(self.client, members, addition, reading, None).await);
        };
        let (client, task) = (self.client_for_files(), &self.open.task);
        let Some(_room) = self.room_for(file.size()).await else { return Ok(AddOutcome::NotSent(not_yet(NO_ROOM))) };
        let Some(chunks) = task.connector.files()?.chunks(&task.record.key, file).await? else {
            return Ok(AddOutcome::Refused(not_sent("its bytes are not in our store")));
        };
        let content: Content = chunks.map_err(|_| "our store could not give its bytes".to_owned()).boxed();
        Ok(self.add_in_time(client, members, addition, reading, Some(content)).await)
    }

    /// After a long stall, another worker may have found this call missing, and have made it itself.
    async fn add_in_time(
        &self,
        client: BackendClient<'_>,
        members: &Members,
        addition: &Addition,
        reading: &Reading,
        content: Option<Content>,
    ) -> AddOutcome {
        if self.decided.elapsed() > self.open.target.rules.lease() {
            return AddOutcome::NotSent(not_yet("the worker was held up for too long"));
        }
        client.add(members, addition, (&self.names, reading), content).await
    }

    /// Downloads a file, and stores what comes of that. `false` if the pair is no longer this worker's.
    pub(super) async fn download(&mut self, member: &RecordMember) -> Result<bool, StoreError> {
        let Some((members, files)) = self.open.members(MemberKind::File).zip(self.open.files()) else {
            return Ok(false);
        };
        self.take_turn().await?;
        let limit = files.rules.max_file;
        let room = self.room_for(member.size.unwrap_or(limit).min(limit)).await;
        let downloaded = match room {
            Some(_) => self.client_for_files().download(members, member, &self.names, limit).await,
            None => Err(FileFailure::Passing(NO_ROOM.to_owned())),
        };
        let result = downloaded.as_ref().map(|file| reference_to(&file.bytes)).map_err(Clone::clone);
        let file = downloaded.ok().map(|Downloaded { bytes, content_type }| (bytes.into(), content_type));
        let storing = self.store(|pair, terms, task, _, now| {
            task.download.clone_from(&file);
            pair.downloaded(member, &result, terms, task, now);
        });
        Ok(storing.await?.is_some())
    }

    async fn take_turn(&mut self) -> Result<(), StoreError> {
        self.gate.take_two_turns(false);
        self.gate.admit_reply().await
    }

    fn client_for_files(&self) -> BackendClient<'a> {
        BackendClient { timeout: self.open.files().map_or(self.client.timeout, |files| files.timeout), ..self.client }
    }

    /// `None` if there is none within a call's time.
    async fn room_for(&self, size: u64) -> Option<SemaphorePermit<'a>> {
        let bytes = u32::try_from(size * COPIES_OF_A_FILE).unwrap_or(u32::MAX).min(ROOM_FOR_FILES);
        let room = self.open.task.connector.room_for_files.acquire_many(bytes);
        tokio::time::timeout(self.client.timeout, room).await.ok()?.ok()
    }
}
