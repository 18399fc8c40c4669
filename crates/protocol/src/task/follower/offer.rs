//! Making and ending a follower's offer.

use super::Offer;
use crate::json::change::{Change, diff};
use crate::operation::Operation;
use crate::task::contents::FetchedPaths;
use crate::{Contents, Count, Decider, Document, EntryKind, Role, Shape, Trace};

impl Decider<'_> {
    /// The base's count plus one, which makes an offer a compare-and-swap: a master that has moved on
    /// can only merge it.
    pub(in crate::task) fn offer_count(&self) -> Count {
        let refused = self.task.follower().and_then(|follower| follower.refused);
        Count::after(self.task.count.max(refused.filter(|_| self.policy.skip_refused_counts)))
    }

    /// A count that we have announced above the base's needs an offer, even an empty one, or no SYNC could end it.
    pub(in crate::task) fn wants_offer(&self) -> bool {
        let task = &*self.task;
        let promised = task.conversation.as_ref().zip(task.count).is_some_and(|(open, base)| open.count > base);
        task.role() == Role::Follower && task.offer().is_none() && (task.summary.pending_operations > 0 || promised)
    }

    pub(in crate::task) fn may_offer(&self) -> bool {
        let task = &*self.task;
        let outdated = task.inbound.as_ref().is_some_and(|inbound| Some(inbound.count) > task.count);
        let doubtful = self.is_unverified() && (self.policy.read_back || task.inbound.is_some());
        self.wants_offer() && !outdated && !doubtful && !self.at_loop_limit(Some(self.offer_count()))
    }

    pub(in crate::task) fn make_offer(&mut self, contents: &mut Contents) {
        let pending = &contents.pending.operations;
        let operations = fit_for_one_offer(pending, &self.policy.shape);
        // The view is the document just as the backend wrote it, with the order of its keys.
        let whole = contents.view.clone().filter(|_| operations == pending.len());
        let Some(document) = whole.or_else(|| contents.with_operations(operations, &self.policy.shape)) else { return };
        let trace = match pending.first() {
            Some(first) => Trace { test: first.test, correlation_id: Some(first.id.to_string()), ..Trace::default() },
            None => self.task.conversation.as_ref().map(|open| open.trace.clone()).unwrap_or_default(),
        };
        let count = self.offer_count();
        self.log(EntryKind::Offered).message(count, &trace).version(count, &document, contents.base.as_ref());
        // An offer that skips a count is no compare-and-swap, so it goes out as soon after a look as it can.
        let skips = count > Count::after(self.task.count);
        self.announce(count, trace.clone()).look_first = skips;
        if let Some(follower) = self.task.follower_mut() {
            follower.offer = Some(Offer { count, operations, trace, fetched: false, crossed: false, answer: None });
        }
        contents.offer = Some(document);
    }

    /// Ends the offer, and remembers what the master may have taken of it.
    pub(in crate::task) fn end_offer(&mut self, contents: &mut Contents) -> Option<(Offer, Document)> {
        let follower = self.task.follower_mut()?;
        let (offer, document) = follower.offer.take().zip(contents.offer.take())?;
        if offer.answer.as_ref().is_some_and(|answer| answer.refusal.is_some()) {
            follower.refused = follower.refused.max(Some(offer.count));
        }
        self.stop_announcing();
        // Even a refused offer may have been taken: the refusal can be a late answer to an earlier offer with this count.
        if offer.fetched {
            for operation in contents.pending.operations.iter_mut().take(offer.operations) {
                operation.fetched_in.get_or_insert(offer.count);
            }
        }
        if offer.fetched && !offer.crossed {
            let changes = diff(contents.base_value(), document.value(), &self.policy.shape);
            let paths = changes.iter().filter_map(Change::edit).map(|(path, _)| path.clone());
            let fresh = FetchedPaths { count: offer.count, paths: Default::default() };
            contents.pending.fetched_paths.get_or_insert(fresh).paths.extend(paths);
        }
        Some((offer, document))
    }
}

/// How many of the first operations can go together.
fn fit_for_one_offer(pending: &[Operation], shape: &Shape) -> usize {
    let Some((first, later)) = pending.split_first() else { return 0 };
    let mut status_moved = first.moves_status(shape);
    let fits = |operation: &&Operation| {
        // Masters enforce transitions, so they must see each status.
        let second_move = operation.moves_status(shape) && std::mem::replace(&mut status_moved, true);
        !second_move
            && !first.alone
            && !operation.alone
            && operation.test == first.test
            && operation.depends_on.is_none()
    };
    1 + later.iter().take_while(fits).count()
}
