//! `[links.NAME.wire]`: every path, field and header name of the three messages, in both directions.

mod error;
mod headers;
mod layout;
mod message;
mod path;

use equitri_protocol::{MAX_DOCUMENT_BYTES, Shape};

pub use error::WireError;
pub use headers::Headers;
pub(crate) use layout::{Field, Layout};
pub use message::Message;
pub(crate) use path::{ESCAPED, PathIds};

use crate::ConfigError;
use crate::read::Table;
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
}

impl Wire {
    /// The layout of the party at the other end.
    pub fn mirrored(self) -> Self {
        Self { peer_paths: self.our_paths, our_paths: self.peer_paths, ..self }
    }

    pub(crate) fn read(link: &Table, shape: &Shape) -> Result<Self, ConfigError> {
        let table = link.table("wire", &["paths", "our_paths", "envelope", "indication", "task", "sync", "headers"])?;
        let peer_paths = Paths::read(&table, "paths", None)?;
        let wire = Self {
            headers: Headers::read(&table)?,
            our_paths: Paths::read(&table, "our_paths", Some(&peer_paths))?,
            peer_paths,
            indication: Layout::read(&table, Message::Indication, shape)?,
            task: Layout::read(&table, Message::Fetch, shape)?,
            sync: Layout::read(&table, Message::Sync, shape)?,
        };
        for id in [Field::OrgId, Field::TaskId] {
            let in_paths = [&wire.peer_paths, &wire.our_paths].iter().all(|paths| paths.indication.carries(id));
            if !in_paths && wire.indication.place(id).is_none() {
                let problem = format!("leaves an INDICATION without its {}", id.key());
                return Err(table.error("indication", problem, "give it a place in the body, or in the path"));
            }
        }
        let names_sender = [&wire.indication, &wire.task, &wire.sync].map(|body| body.place(Field::SenderOrgId));
        if link.entry("org_id").is_some() && names_sender.iter().all(Option::is_none) {
            let mend = r#"say where it goes, as in wire.envelope.sender_org_id = "/header/from/orgId", or remove it"#;
            return Err(link.error("org_id", "would never be sent, since no message names its sender", mend));
        }
        Ok(wire)
    }
}
