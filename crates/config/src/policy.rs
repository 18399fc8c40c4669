//! The settings of a link that the protocol's decisions depend on.

use std::time::Duration;

use equitri_protocol::{Count, MAX_INDICATION_WAIT, MIN_INDICATION_GAP, Policy, Role};

use crate::ConfigError;
use crate::read::{DAY, Entry, FromEntry, MINUTE, SECOND, Table};

pub(crate) fn read(link: &Table, longest_call: Duration) -> Result<Policy, ConfigError> {
    let default = Policy::default();
    let retry = link.table("retry")?;
    let shape = link.get("fields")?.unwrap_or(default.shape);
    let policy = Policy {
        role: link.get("role")?.unwrap_or(default.role),
        compare: crate::compare::read(link, &shape)?,
        shape,
        retry: retry.retry(default.retry, MIN_INDICATION_GAP..=MAX_INDICATION_WAIT)?,
        longest_call,
        final_statuses: link.get("final_statuses")?.unwrap_or_default(),
        transitions: link.get("transitions")?.unwrap_or_default(),
        required: link.get("required")?.unwrap_or_default(),
        read_back: link.get("read_back")?.unwrap_or(default.read_back),
        read_back_patience: link.duration("read_back_patience", SECOND..=DAY)?.unwrap_or(default.read_back_patience),
        fetch_before_offer: link.get("fetch_before_offer")?.unwrap_or(default.fetch_before_offer),
        skip_refused_counts: link.get("skip_refused_counts")?.unwrap_or(default.skip_refused_counts),
        refetch_after: link.duration("refetch_after", MINUTE..=3650 * DAY)?.unwrap_or(default.refetch_after),
        loop_limit: link.get_with("loop_limit", |n| n.integer(2..=Count::MAX.get()))?.unwrap_or(default.loop_limit),
    };
    for (status, entry) in link.get_with("transitions", Entry::members)?.unwrap_or_default() {
        if policy.final_statuses.iter().any(|last| last.eq_ignore_ascii_case(status)) && !entry.items()?.is_empty() {
            return Err(entry.error("leads out of a final status", "remove it here, or from final_statuses"));
        }
    }
    Ok(policy)
}

impl FromEntry for Role {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.choice(&[("follower", Self::Follower), ("master", Self::Master)])
    }
}
