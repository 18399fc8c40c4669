//! `[links.NAME]`: one peer, and one of its APIs.

mod file_urls;
mod mismatches;
mod receive;
mod send;
mod unread;
mod validate;

use std::collections::BTreeMap;
use std::time::Duration;

use equitri_protocol::{Id, Pointer, Policy};
use url::Url;

pub use receive::{Indication, SyncMessage};

use crate::read::{Entry, SECOND};
use crate::{ConfigError, ExtraHeader, Files, Inbound, Outbound, Schema, SchemaMode, Tls, Wire, index, policy};

#[derive(Debug)]
pub struct Link {
    pub name: Id,
    /// Its earlier names. A task stays stored under the name that its link had when it came.
    pub formerly: Vec<Id>,
    pub policy: Policy,
    /// By name, the places of the values by which its tasks can be found.
    pub index: BTreeMap<Id, Pointer>,
    /// The peer's base.
    pub url: Url,
    /// Our name in the messages that we send.
    pub system_id: Id,
    /// Our own organisation, where a path or a message names its sender. Default: the task's.
    pub org_id: Option<Id>,
    /// For one whole call, with its token. Default 10 s; at most 25 s, since the gateway waits 30.
    pub timeout: Duration,
    /// Calls to the peer in a second. Default: no limit.
    pub rate_limit: Option<u32>,
    pub accept: Inbound,
    pub auth: Outbound,
    pub headers: Vec<ExtraHeader>,
    pub tls: Option<Tls>,
    pub schema: Option<Schema>,
    pub schema_mode: SchemaMode,
    pub wire: Wire,
    /// Without it, attachments pass through untouched.
    pub files: Option<Files>,
}

impl Link {
    /// Its name, and then its earlier ones.
    pub fn names(&self) -> impl Iterator<Item = &Id> {
        std::iter::once(&self.name).chain(&self.formerly)
    }

    pub(crate) fn read(name: &Id, entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let timeout = table.duration("timeout", SECOND..=25 * SECOND)?.unwrap_or(10 * SECOND);
        let mut policy = policy::read(&table, timeout)?;
        let files = table.get_with("files", |entry| Files::read(entry, &policy.shape.attachments))?;
        if let Some(files) = &files {
            policy.shape.attachments = files.rules.set.clone();
            policy.longest_call = timeout.max(files.fetch_timeout().unwrap_or_default());
        }
        let wire = Wire::read(&table, &policy.shape)?;
        Ok(Self {
            name: name.clone(),
            formerly: table.get("formerly")?.unwrap_or_default(),
            index: index::read(&table)?,
            url: table.require("url", r#""https://peer.example/api""#)?,
            system_id: table.require("system_id", r#""the name by which the peer knows your system""#)?,
            org_id: table.get("org_id")?,
            timeout,
            rate_limit: table.get_with("rate_limit", |entry| entry.integer(1..=1000))?,
            accept: Inbound::read(&table)?,
            auth: table.require("auth", r#"{ token = "env:NAME" }"#)?,
            tls: table.get("tls")?,
            schema: table.get("schema")?,
            schema_mode: table.get("schema_mode")?.unwrap_or_default(),
            headers: ExtraHeader::read_all(&table, &wire.headers)?,
            wire,
            files,
            policy,
        })
    }
}
