//! Finding and counting a target's deliveries, without a scan.

use equitri_protocol::delivery::{Delivery, DeliveryId, DeliveryRecord, Kind, State};
use equitri_protocol::{Cursor, Id, Timestamp};
use equitri_table::{Index, IndexRange, Partition};

use crate::error::StoreError;
use crate::health::Callee;
use crate::page::{MAX_COUNTED, Page, Paging};
use crate::store::Store;
use crate::work::DuePartition;

#[derive(Clone, Debug, Default)]
pub struct DeliveryFilter {
    pub kind: Option<Kind>,
    pub state: Option<State>,
    pub target: Option<Id>,
    pub task_id: Option<Id>,
    pub link: Option<Id>,
    pub org_id: Option<Id>,
}

/// A target's unfinished deliveries, counted up to 1,000 of each sort.
#[derive(Clone, Copy, Debug)]
pub struct TargetBacklog {
    /// Those that will go on by themselves.
    pub waiting: usize,
    pub unknown: usize,
    pub rejected: usize,
    pub exhausted: usize,
    pub oldest: Option<Timestamp>,
}

/// A target's partitions of the `open` index. An attempt that succeeds never moves between them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DeliveryPartition {
    Waiting,
    Settling,
    Unknown,
    Rejected,
    Exhausted,
    Skipped,
    /// Those of the waiting that stand in the `due` index alone.
    FirstAttempt,
}

impl Store {
    /// A page of the deliveries that may pass the filter. It reads those of `targets`, unless the filter has a task id.
    pub async fn deliveries(
        &self,
        filter: &DeliveryFilter,
        targets: &[String],
        paging: &Paging,
    ) -> Result<Page<DeliveryRecord>, StoreError> {
        use DeliveryPartition::*;
        let mut page = if let Some(task_id) = &filter.task_id {
            let group = DeliveryId::group_of(task_id.as_str());
            let after = paging.position(|text| DeliveryId::parse(text).filter(|id| id.group() == group))?;
            let found = self.range(&group, &group, after.map(|id| id.to_string()), paging.order, paging.limit + 1);
            Page::cut(found.await?, paging.limit, |last| Cursor::new(DeliveryRecord::id(last)))
        } else {
            let of_target = |target: &String| match filter.state {
                None | Some(State::Completed) => self.names.targets.all_of(target).map(listed_in).collect(),
                Some(State::Pending | State::InProgress) => self.partitions_of(target, &[FirstAttempt, Waiting]),
                Some(State::Unknown) => self.partitions_of(target, &[Settling, Unknown]),
                Some(State::Rejected) => self.partitions_of(target, &[Rejected]),
                Some(State::Exhausted) => self.partitions_of(target, &[Exhausted]),
                Some(State::Skipped) => self.partitions_of(target, &[Skipped]),
            };
            self.page(&Vec::from_iter(targets.iter().flat_map(of_target)), paging).await?
        };
        page.items.retain(|record| {
            filter.kind.is_none_or(|kind| kind == record.kind)
                && filter.state.is_none_or(|state| state == record.delivery.state())
                && filter.target.as_ref().is_none_or(|name| self.names.targets.shown(name.as_str()) == record.target)
                && filter.task_id.as_ref().is_none_or(|task_id| *task_id == record.task.task_id)
                && filter.org_id.as_ref().is_none_or(|org_id| *org_id == record.task.org_id)
                && filter.link.as_ref().is_none_or(|link| self.is_same_task(&record.task.on(link), &record.task))
        });
        Ok(page.map(|record| record.value))
    }

    pub async fn target_backlog(&self, target: &str) -> Result<TargetBacklog, StoreError> {
        use DeliveryPartition::*;
        let sorts: [&[_]; 4] = [&[FirstAttempt, Waiting, Settling], &[Unknown], &[Rejected], &[Exhausted]];
        let [waiting, unknown, rejected, exhausted] = sorts.map(|sort| self.partitions_of(target, sort));
        let (waiting, unknown, rejected, exhausted) = futures::try_join!(
            self.times(&waiting),
            self.times(&unknown),
            self.times(&rejected),
            self.times(&exhausted)
        )?;
        Ok(TargetBacklog {
            oldest: [&waiting, &unknown, &rejected, &exhausted].iter().filter_map(|times| times.first().copied()).min(),
            waiting: waiting.len(),
            unknown: unknown.len(),
            rejected: rejected.len(),
            exhausted: exhausted.len(),
        })
    }

    /// The time of the newest event that has a delivery to the target.
    pub async fn last_event(&self, target: &str) -> Result<Option<Timestamp>, StoreError> {
        self.latest_time(&Vec::from_iter(self.names.targets.all_of(target).map(listed_in))).await
    }

    /// The target's first `limit` deliveries that fall due between two times.
    pub async fn due_deliveries(
        &self,
        target: &str,
        times: std::ops::RangeInclusive<Timestamp>,
        limit: usize,
    ) -> Result<Vec<DeliveryId>, StoreError> {
        let partitions = self.due_partitions(&Callee::Target(target.to_owned()), false);
        let range = IndexRange { from: Some(*times.start()), until: Some(*times.end()), ..IndexRange::default() };
        self.delivery_ids(&Vec::from_iter(partitions.iter().map(DuePartition::in_index)), &range, limit).await
    }

    /// The target's rejected and exhausted deliveries, the oldest first: one more than are counted, if there are.
    pub async fn failed_deliveries(&self, target: &str) -> Result<Vec<DeliveryId>, StoreError> {
        let partitions = self.partitions_of(target, &[DeliveryPartition::Rejected, DeliveryPartition::Exhausted]);
        self.delivery_ids(&partitions, &IndexRange::default(), MAX_COUNTED + 1).await
    }

    async fn delivery_ids(
        &self,
        partitions: &[Partition],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<DeliveryId>, StoreError> {
        let entries = self.entries(partitions, range, limit).await?;
        Ok(entries.iter().filter_map(|entry| DeliveryId::parse(&entry.key.sk)).collect())
    }

    fn partitions_of(&self, target: &str, sorts: &[DeliveryPartition]) -> Vec<Partition> {
        self.names.targets.all_of(target).flat_map(|name| sorts.iter().map(|sort| sort.of_target(name))).collect()
    }
}

impl DeliveryPartition {
    pub fn of(delivery: &Delivery) -> Option<Self> {
        Some(match delivery.state() {
            State::Completed => return None,
            State::Pending | State::InProgress => Self::Waiting,
            State::Unknown if delivery.needs_person() => Self::Unknown,
            State::Unknown => Self::Settling,
            State::Rejected => Self::Rejected,
            State::Exhausted => Self::Exhausted,
            State::Skipped => Self::Skipped,
        })
    }

    pub fn of_target(self, target: &str) -> Partition {
        let named = |partition| format!("deliveries/{target}/{partition}");
        match self {
            Self::FirstAttempt => DuePartition::deliveries(target).first_attempts().in_index(),
            Self::Waiting => Index::Open.busy(named("waiting")),
            Self::Settling => Index::Open.quiet(named("settling")),
            Self::Unknown => Index::Open.quiet(named("unknown")),
            Self::Rejected => Index::Open.quiet(named("rejected")),
            Self::Exhausted => Index::Open.quiet(named("exhausted")),
            // In shadow mode, every delivery is.
            Self::Skipped => Index::Open.busy(named("skipped")),
        }
    }
}

pub(super) fn listed_in(target: &str) -> Partition {
    Index::List.busy(format!("deliveries/{target}"))
}
