//! `[links.NAME.wire]`: every path, field and header name of the three messages, in both directions.

mod error;
mod headers;
mod layout;
mod message;
mod path;
pub(crate) mod vocabulary;

use std::path::PathBuf;

use equitri_protocol::{Id, MAX_DOCUMENT_BYTES, Shape, fingerprint};

pub use error::WireError;
pub use headers::{ExtraHeader, Headers};
pub(crate) use layout::{ENVELOPE, Field, Layout};
pub use message::Message;
pub(crate) use path::{ESCAPED, PathIds, PathPattern, Segment, is_literal, split};

use crate::read::{Entry, Table};
use crate::{ConfigError, Place};
use path::Paths;

/// The largest body of an INDICATION or a SYNC.
pub const MAX_MESSAGE_BYTES: usize = 64 * 1024;
/// The largest answer to a FETCH: the largest document, and room for its envelope.
pub const MAX_TASK_BYTES: usize = MAX_DOCUMENT_BYTES + 16 * 1024;

#[derive(Clone, Debug)]
pub struct Wire {
    pub headers: Headers,
    /// Under the link's `url`.
    pub(crate) peer_paths: Paths,
    /// Under `/equitri/{link}`.
    pub(crate) our_paths: Paths,
    pub(crate) indication: Layout,
    pub(crate) task: Layout,
    pub(crate) sync: Layout,
    /// The organisation of every task, where our paths do not name one.
    pub(crate) sole_org: Option<Id>,
    /// The peer's OpenAPI file, and the setting that names it. Only `config check` and `doctor` read it.
    pub(crate) openapi: Option<(PathBuf, Place)>,
}

impl Wire {
    /// The layout of the party at the other end.
    pub fn mirrored(self) -> Self {
        Self { peer_paths: self.our_paths, our_paths: self.peer_paths, ..self }
    }

    /// For a party that has the tasks of one organisation only. Where a path names its caller and not the task's
    /// organisation, every message is then taken to be about `org`.
    pub fn for_one_org(self, org: &Id) -> Self {
        let is_named = self.peer_paths.name_the_tasks_org() && self.our_paths.name_the_tasks_org();
        Self { sole_org: (!is_named).then(|| org.clone()), ..self }
    }

    /// It changes with the settings by which the peer's messages are read.
    pub fn fingerprint(&self) -> u64 {
        fingerprint(&format!("{:?}", (&self.our_paths, &self.indication, &self.task, &self.sync)))
    }

    pub(crate) fn layout(&self, message: Message) -> &Layout {
        match message {
            Message::Indication => &self.indication,
            Message::Fetch => &self.task,
            Message::Sync => &self.sync,
        }
    }

    pub(crate) fn read(link: &Table, shape: &Shape) -> Result<Self, ConfigError> {
        let table = link.table("wire")?;
        let our_org: Option<Id> = link.get("org_id")?;
        let peer_paths = Paths::read(&table, "paths", Paths::default(), our_org.as_ref())?;
        let our_paths = Paths::read(&table, "our_paths", peer_paths.as_called_by_peer(), our_org.as_ref())?;
        let wire = Self {
            headers: Headers::read(&table)?,
            sole_org: our_org.filter(|_| !our_paths.name_the_tasks_org()),
            our_paths,
            peer_paths,
            indication: Layout::read(&table, Message::Indication, shape)?,
            task: Layout::read(&table, Message::Fetch, shape)?,
            sync: Layout::read(&table, Message::Sync, shape)?,
            openapi: table.get_with("openapi", local_file)?,
        };
        if let Some(id) = [Field::OrgId, Field::TaskId].into_iter().find(|id| !wire.indication_has(*id)) {
            let problem = format!("leaves an INDICATION without its {}", id.key());
            return Err(table.error("indication", problem, "give it a place in the body, or in the path"));
        }
        if link.entry("org_id").is_some() && !wire.uses_our_org() {
            let mend = "say where it goes, as {ourOrgId} in wire.paths or as \
                        wire.envelope.sender_org_id = \"/header/from/orgId\", or remove it";
            return Err(link.error("org_id", "would never be sent, since no message names its sender", mend));
        }
        Ok(wire)
    }

    /// Whether both sides can tell this id from an INDICATION.
    fn indication_has(&self, id: Field) -> bool {
        let peer_needs_none = id == Field::OrgId && !self.peer_paths.name_the_tasks_org();
        let we_need_none = id == Field::OrgId && self.sole_org.is_some();
        self.indication.place(id).is_some()
            || ((peer_needs_none || self.peer_paths.indication.carries(id))
                && (we_need_none || self.our_paths.indication.carries(id)))
    }

    fn uses_our_org(&self) -> bool {
        self.sole_org.is_some()
            || Message::ALL.iter().any(|message| self.layout(*message).place(Field::SenderOrgId).is_some())
            || self.peer_paths.segments().chain(self.our_paths.segments()).any(|it| matches!(it, Segment::OurOrgId(_)))
    }
}

fn local_file(entry: &Entry) -> Result<(PathBuf, Place), ConfigError> {
    let name: String = entry.read()?;
    if name.contains("://") {
        return Err(entry.error("does not name a local file", r#"save it beside this file, and write "peer.yaml""#));
    }
    Ok((entry.dir().join(name), entry.place.clone()))
}
