//! Gives a reference to one task. Otherwise the follow-ups of one task would change, or cancel, another's order.

use equitri_protocol::TaskKey;
use equitri_protocol::delivery::{DeliveryRecord, GoneNames, Witness};
use equitri_store::{Commit, StoreError};

use crate::connector::Connector;
use crate::names;

/// Adds to the commit that the action's task owns the reference. Gives the task that is in the way, if there is one.
pub(super) async fn claim_reference(
    connector: &Connector,
    action: &DeliveryRecord,
    reference: &str,
    witness: Witness,
    commit: &mut Commit,
) -> Result<Option<TaskKey>, StoreError> {
    let (store, target) = (&connector.store, connector.config.deliveries.target(&action.target));
    if target.and_then(|it| it.action.as_ref()).is_some_and(|it| it.shares_references) || !action.owns_reference() {
        return Ok(None);
    }
    // A person can give a reference while a rename is unexplained, and the target's orders are under two names.
    let gone = if witness == Witness::Person { names::gone(connector).await? } else { GoneNames::default() };
    let is_in_the_way = |other: &DeliveryRecord| {
        other.holds_reference(reference)
            && gone.may_be_one_target(&other.target, &action.target)
            && !store.is_same_task(&other.task, &action.task)
    };
    let (mut ownership, former) = store.reference_ownerships(action, reference, witness).await?;
    for owner in former.iter().chain(ownership.exists().then_some(&ownership)) {
        // An owner whose reference has been corrected has given this one up.
        if let Some(other) = store.owning_action(owner).await?.filter(|other| is_in_the_way(other)) {
            return Ok((!witness.may_share_with(owner.witness)).then_some(other.value.task));
        }
    }
    // Only the index finds an action under such a name, or one that an earlier release has completed.
    if witness != Witness::Send
        && let Some(other) = store.actions_with(reference).await?.into_iter().find(is_in_the_way)
    {
        return Ok(Some(other.task));
    }
    ownership.action = action.id().clone();
    ownership.witness = witness;
    commit.put(&mut ownership).map(|()| None)
}
