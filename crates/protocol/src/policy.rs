//! The settings of a link that decisions depend on.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::files::Carrier;
use crate::{Compare, Pointer, Retry, RetryMode};

/// The protocol's least time between two INDICATIONs for one task.
pub const MIN_INDICATION_GAP: Duration = Duration::from_secs(10);
/// The protocol's longest wait before an INDICATION is repeated.
pub const MAX_INDICATION_WAIT: Duration = Duration::from_secs(4 * 3600);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Follower,
    Master,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub role: Role,
    pub shape: Shape,
    pub compare: Compare,
    /// Paces repeated INDICATIONs and failed FETCHes.
    pub retry: Retry,
    /// How long one call to the peer can take, which sets a worker's lease.
    pub longest_call: Duration,
    /// Statuses that allow no further change.
    pub final_statuses: Vec<String>,
    /// The statuses that may follow each status. One that is not listed may be followed by any.
    pub transitions: BTreeMap<String, Vec<String>>,
    /// The fields that a task must have in each status.
    pub required: BTreeMap<String, Vec<Pointer>>,
    /// FETCH the master's copy after its SYNC. Without it, a crossed change can be lost.
    pub read_back: bool,
    /// How long a read-back is tried again while the master does not show what it has accepted.
    pub read_back_patience: Duration,
    /// FETCH the master's copy before each offer. Only that shows a master that has gone back to an earlier version.
    pub fetch_before_offer: bool,
    /// Never use a refused count again. Such an offer can overwrite a change of the master.
    pub skip_refused_counts: bool,
    /// FETCH an unfinished task that has been quiet for this long, in case the peer fell silent.
    pub refetch_after: Duration,
    /// The count at which a task is taken to be in a loop.
    pub loop_limit: u32,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            role: Role::Follower,
            shape: Shape::default(),
            compare: Compare::default(),
            retry: Retry { mode: RetryMode::Exponential, interval: Duration::from_secs(60), max: MAX_INDICATION_WAIT },
            longest_call: Duration::from_secs(10),
            final_statuses: Vec::new(),
            transitions: BTreeMap::new(),
            required: BTreeMap::new(),
            read_back: true,
            read_back_patience: Duration::from_secs(15 * 60),
            fetch_before_offer: false,
            skip_refused_counts: false,
            refetch_after: Duration::from_secs(24 * 3600),
            loop_limit: 500,
        }
    }
}

/// Where a task keeps the few fields that the protocol reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub status: Pointer,
    pub task_type: Pointer,
    /// The connection that the task is about: `DHid`. Some peers keep it in another place for each type of task.
    pub connection: Vec<Pointer>,
    pub comments: SetShape,
    /// Within a comment: its words, and the name of whoever wrote them.
    pub comment_text: Pointer,
    pub comment_author: Option<Pointer>,
    /// Within a comment that we make from a backend's: what the peer demands beyond those.
    pub comment_constants: Vec<(Pointer, serde_json::Value)>,
    pub attachments: SetShape,
    /// The places whose values name a task for people, such as its address.
    pub title: Vec<Pointer>,
    /// When the work is to be done. The console alone reads it.
    pub date: Pointer,
}

/// An array that only grows, and whose members are matched by id.
#[derive(Clone, Debug, PartialEq)]
pub struct SetShape {
    pub path: Pointer,
    /// Within a member. Members without it are matched by content.
    pub id: Pointer,
    /// Within a member: the time by which a new one finds its place. Without it, it goes last.
    pub created: Option<Pointer>,
    /// For attachments on a link that has `files`.
    pub carrier: Option<Carrier>,
}

impl Default for Shape {
    fn default() -> Self {
        let at = |key| Pointer::new([key]);
        Self {
            status: at("status"),
            task_type: at("taskType"),
            connection: vec![at("DHid")],
            comments: SetShape { path: at("comments"), id: at("id"), created: Some(at("created")), carrier: None },
            comment_text: at("text"),
            comment_author: Some(at("author")),
            comment_constants: Vec::new(),
            attachments: SetShape { path: at("attachments"), id: at("id"), created: None, carrier: None },
            title: vec![at("address")],
            date: at("planned"),
        }
    }
}
