//! Settles a target's unknown orders by a list of those that it has.

use std::collections::HashMap;

use equitri_config::delivery::Target;
use equitri_protocol::delivery::{DeliveryRecord, Resolution, State};
use equitri_store::deliveries::DeliveryFilter;
use equitri_store::{MAX_COUNTED, Paging, StoreError};
use futures::{FutureExt, StreamExt, stream};

use crate::connector::Connector;
use crate::deliver::{self, DeliveryCommand, DeliveryRefusal};
use crate::jobs::JobRefusal;
use crate::jobs::adoption_file::{FileFaults, ListedOrder, RowFault, read_orders};

const ROWS_AT_ONCE: usize = 8;
/// As many as one request can resolve, well within the gateway's time.
const MAX_RESOLVED: usize = 500;
const MAX_UNMATCHED: usize = 20;
const UNREACHED: &str = "was not reached, though its order exists: send the list again";

pub struct Resolved {
    pub resolved: usize,
    /// The orders that are still unknown.
    pub left: usize,
    /// Rows that name no order which is unknown. An export of all orders has many.
    pub unused: usize,
    /// The first few of those, among which a person can spot a typing error.
    pub unmatched: Vec<RowFault>,
    pub failures: Vec<RowFault>,
}

/// A row only ever says that an order exists. One that the list lacks stays unknown.
pub async fn resolve_by_list(
    connector: &Connector,
    target: &Target,
    list: &[u8],
    actor: &str,
) -> Result<Resolved, JobRefusal> {
    let rows = read_orders(list)?;
    let unknown = in_doubt(connector, target).await?;

    let mut by_name = HashMap::<&str, Vec<&DeliveryRecord>>::new();
    for record in &unknown {
        // A task's id says nothing of which element an order is for, nor of an addition to its order.
        let task_id = Some(record.task.task_id.as_str()).filter(|_| record.item.is_none() && record.after.is_none());
        let key = record.key.as_deref().filter(|key| !key.is_empty() && Some(*key) != task_id);
        key.into_iter().chain(task_id).for_each(|name| by_name.entry(name).or_default().push(record));
    }
    let (mut meant, mut faults, mut first_for) = (Vec::new(), Vec::new(), HashMap::new());
    for row in &rows {
        match by_name.get(row.name.as_str()).map(Vec::as_slice) {
            None => {}
            Some([record]) => match *first_for.entry(record.id()).or_insert(row) {
                first if first.row == row.row => meant.push((row, *record)),
                first if first.reference == row.reference => {}
                first => faults.push(RowFault::new(
                    row.row,
                    format!("has the order of row {}, with another reference", first.row),
                )),
            },
            Some(_) => {
                faults.push(RowFault::new(row.row, "names a task with several unknown orders: give each one's key"))
            }
        }
    }
    FileFaults::check(faults)?;

    let unused = rows.len() - meant.len();
    let unmatched = rows.iter().filter(|row| !by_name.contains_key(row.name.as_str())).take(MAX_UNMATCHED);
    let unmatched = unmatched
        .map(|row| RowFault::new(row.row, format!("has {}, for which no order is in doubt", row.name)))
        .collect();
    let work =
        Vec::from_iter(meant.iter().take(MAX_RESOLVED).map(|(row, it)| resolve(connector, row, it, actor).boxed()));
    let results: Vec<_> = stream::iter(work).buffered(ROWS_AT_ONCE).collect().await;
    let results = results.into_iter().collect::<Result<Vec<_>, _>>()?;
    let resolved = results.iter().filter(|failure| failure.is_none()).count();
    let unreached = meant.iter().skip(MAX_RESOLVED).map(|(row, _)| RowFault::new(row.row, UNREACHED));
    let failures = results.into_iter().flatten().chain(unreached).collect();
    Ok(Resolved { resolved, left: unknown.len() - resolved, unused, unmatched, failures })
}

/// Every one of them, since a person takes those that stay for orders that the list lacks.
async fn in_doubt(connector: &Connector, target: &Target) -> Result<Vec<DeliveryRecord>, StoreError> {
    let (mut records, names) = (Vec::new(), [target.name.to_string()]);
    // A lookup that proves nothing leaves its delivery rejected.
    for state in [State::Unknown, State::Rejected] {
        let filter = DeliveryFilter { state: Some(state), ..DeliveryFilter::default() };
        let mut paging = Paging::oldest(MAX_COUNTED);
        loop {
            let page = connector.store.deliveries(&filter, &names, &paging).await?;
            records.extend(page.items.into_iter().filter(DeliveryRecord::may_have_arrived));
            let Some(next) = page.next else { break };
            paging.after = Some(next);
        }
    }
    Ok(records)
}

/// Gives why the row's order stays unknown, if it does.
async fn resolve(
    connector: &Connector,
    row: &ListedOrder,
    record: &DeliveryRecord,
    actor: &str,
) -> Result<Option<RowFault>, StoreError> {
    let (command, etag) = (Resolution::Completed { reference: Some(row.reference.clone()) }, record.delivery.etag());
    match deliver::command(connector, record.id(), &DeliveryCommand::Resolve(command), |now| now == etag, actor).await {
        Ok(_) => Ok(None),
        Err(DeliveryRefusal::Store(error)) => Err(error),
        Err(refusal) => Ok(Some(RowFault::new(row.row, format!("was not taken, since {refusal}")))),
    }
}
